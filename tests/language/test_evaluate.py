import numpy as np
import pytest

from bayesspec.data.reading.files import read_inline
from bayesspec.data.reading.sheet import Request
from bayesspec.errors import SpecError
from bayesspec.language.evaluate import column_or_expression, condition, evaluate, numbers
from bayesspec.language.operators import OPERATORS
from bayesspec.language.parse import parse
from bayesspec.spec.schema import FileSpec

COLUMNS = {
    "player": ["cobb", "cobb", "ruth", "ruth"],
    "id": ["007", "7", "10", "2"],
    "year": ["1911", "1912", "1911", "1912"],
    "AB": ["10", "20", "30", "0"],
    "2B": ["1", "4", "4", "0"],
    "gap": ["1", "", "3", "4"],
    "day": ["2020-01-05", "2020-11-01", "2021-02-01", "2019-12-31"],
}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
TABLE = read_inline(ROWS, "data", FileSpec(), Request()).table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2", [2, 2, 2, 2]),
        ("2B", [1, 4, 4, 0]),
        ("-`2B`^2 + ab / 10", [0, -14, -13, 0]),
        ("I(sqrt(abs(-`2B`)))", [1, 2, 2, 0]),
        ("(AB > 10) + (AB > 20)", [0, 1, 2, 0]),
        ("player", ["cobb", "cobb", "ruth", "ruth"]),
        ('id == "007"', [True, False, False, False]),
        ("id == 7", [True, True, False, False]),
        ('year == "1911" and not player != "ruth"', [False, False, True, False]),
        ('id in ["7", 10]', [False, True, True, False]),
        ("0 < AB <= 20", [True, True, False, False]),
        ('day >= "2020-06"', [False, True, True, False]),
        ('gap == ""', [False, True, False, False]),
        ("AB == 20 or gap > 3", [False, True, False, True]),
        ("max AB", [30] * 4),
        ("min(AB, 15)", [10, 15, 15, 0]),
        ("sum(AB, per=player)", [30] * 4),
        ("mean(AB, per=year)", [20, 10, 20, 10]),
        ("count(AB > 0, per=player)", [2, 2, 1, 1]),
        ("count(gap) + count()", [7] * 4),
        ("any(AB == 0, per=player)", [False, False, True, True]),
        ("all(AB > 0, per=player)", [True, True, False, False]),
        ("rank(`2B`)", [3, 1, 1, 4]),
        ("rank(AB, per=player)", [2, 1, 1, 2]),
        ("AB - AB[id == 10]", [-20, -10, 0, -30]),
        ("sum(AB[year == 1911])", [40] * 4),
        ("sum(AB[id == 10] * 2)", [60] * 4),
        ("count(AB < AB[id == 10])", [3] * 4),
        ("max(AB[year == 1912], per=player)", [20, 20, 0, 0]),
        ("sum((AB - mean(AB))[year == 1911])", [10] * 4),
    ],
)
def test_values(text, expected):
    values = evaluate(column_or_expression(text, TABLE), TABLE)
    assert values.tolist() == expected
    assert (values.dtype == bool) == isinstance(expected[0], bool)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (numbers, "log(AB)", "row 4: `log(AB)` is not a finite number"),
        (numbers, "`2B` / AB", "row 4: ``2B` / AB` is not a finite number"),
        (numbers, "gap ^ 0", "row 2: `gap` is blank"),
        (numbers, "sum(gap)", "row 2: `gap` is blank"),
        (numbers, "player + 1", "row 1: `player` is `cobb`, not a number"),
        (numbers, '"a" * 2', "is text"),
        (numbers, "yaer", "did you mean `year`"),
        (numbers, "AB[year == 1911]", "selects 2 rows"),
        (numbers, "AB[year == 1800]", "no row has `year == 1800`"),
        (numbers, "sum(AB, by=player)", "per=column"),
        (numbers, "log(AB, 2)", "takes one value"),
        (numbers, '__import__("os")', "there is no function `__import__`"),
        (numbers, "true average", "only after the fit"),
        (numbers, "P(AB > 1)", "only after the fit"),
        (numbers, "AB:year", "only between the terms of a curve"),
        (numbers, "(1 | player)", "only between the terms of a curve"),
        (condition, "AB", "as in `AB > 0`"),
        (condition, "gap > 1", "row 2: `gap` is blank"),
        (condition, "player > 1", "not a number"),
        (condition, "player == cobb", 'put text in quotes: "cobb"'),
    ],
)
def test_mistakes(read, text, message):
    with pytest.raises(SpecError) as caught:
        read(parse(text), TABLE)
    assert message in str(caught.value)


def test_operators_broadcast_over_draws_and_count_booleans():
    draws = np.array([[True, False], [True, True]])
    assert OPERATORS["+"](draws, draws[0]).tolist() == [[2, 0], [2, 1]]
    assert OPERATORS["negate"](draws[0]).tolist() == [-1, 0]
    assert OPERATORS["in"](np.array([1, 2, 3]), 1, 3).tolist() == [True, False, True]
