import pytest

from bayesspec.data.expressions import Evaluator, column_or_expression, condition, numbers
from bayesspec.data.reading.frames import read_inline
from bayesspec.data.reading.sheet import Request
from bayesspec.errors import SpecError
from bayesspec.language.parse import parse
from bayesspec.spec.schema import FileSpec

COLUMNS = {
    "player": ["cobb", "cobb", "ruth", "ruth"],
    "id": ["007", "7", "10", "2"],
    "year": ["1911", "1912", "1911", "1912"],
    "AB": ["10", "20", "30", "0"],
    "2B": ["1", "4", "4", "0"],
    "gap": ["1", "", "3", "4"],
    "share": ["5%", "20%", "100%", "10%"],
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
        ('day >= "2020-06-01"', [False, True, True, False]),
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
        ('if(rank(AB[AB > 10]) == "", 0, rank(AB[AB > 10]))', [0, 2, 1, 0]),
        ("rank(AB, per=player)", [2, 1, 1, 2]),
        ("AB - AB[id == 10]", [-20, -10, 0, -30]),
        ("sum(AB[year == 1911])", [40] * 4),
        ("sum(AB[id == 10] * 2)", [60] * 4),
        ("count(AB < AB[id == 10])", [3] * 4),
        ("max(AB[year == 1912], per=player)", [20, 20, 0, 0]),
        ("sum((AB - mean(AB))[year == 1911])", [10] * 4),
        ("sum(1, per=player) + sum(mean(AB))", [62] * 4),
        ("round(AB / 4)", [3, 5, 8, 0]),
        ("round(-2.675, 2) + round(AB + 45, -2)", [97.32, 97.32, 97.32, -2.68]),
        ("floor(.29 * 100) + ceil(.07 * 100)", [36] * 4),
        ("mod(year, 10) + mod(-1, 3) + log10(100)", [5, 6, 5, 6]),
        ("logit(.5) + logistic(0)", [0.5] * 4),
        ("3 * thirds(6 + `2B` / 20 * (`2B` > 1))", [18, 20, 20, 18]),
        ("if(AB > 0, `2B` / AB, -1)", [0.1, 0.2, 4 / 30, -1]),
        ('if(gap == "", 0, gap)', [1, 0, 3, 4]),
        ('if(AB > 15, "full", player)', ["cobb", "full", "full", "ruth"]),
        ("if(AB > 15, AB < 25, true)", [True, True, False, True]),
        ("100 * year(day) + month(day)", [202001, 202011, 202102, 201912]),
        ("weekday(day)", [7, 7, 1, 2]),
        ('day - "2020-01-01"', [4, 305, 397, -1]),
        ('year(if(AB > 0, day, "1999-01-01"))', [2020, 2020, 2021, 1999]),
        ("day - min(day)", [5, 306, 398, 0]),
        ('day + 1 == "1 Jan 2020"', [False, False, False, True]),
        ('day + .5 <= "2020-01-05"', [True, False, False, True]),
        ('max(day, per=player) in ["2020-11-01"]', [True, True, False, False]),
        ('share > "10%"', [False, True, True, False]),
        ("median(AB) + median(AB, per=year)", [35, 25, 35, 25]),
        ("sd(AB, per=year)^2", pytest.approx([200] * 4)),
        ("mean(`2B` / AB, weight=AB)", pytest.approx([0.15] * 4)),
        ("mean(`2B`, weight=AB, per=player)", [3, 3, 4, 4]),
        ("count(per=[year, AB > 5])", [2, 1, 2, 1]),
        ("first(year, AB < 25, per=player)", [1911, 1911, 1912, 1912]),
        ("last(year, AB > 25)", [1911] * 4),
        ("year >= first(year, AB > 25, per=player)", [False, False, True, True]),
        ("lag(player, along=day)", ["ruth", "cobb", "cobb", ""]),
        ('if(lag(AB, along=year, per=player) == "", 0, AB)', [0, 20, 0, 0]),
        ("mean(AB - lag(AB, along=year, per=player))", [-10] * 4),
        ("max(rolling(AB, 2, along=year, per=player))", [15] * 4),
        ("streak(AB > 5, along=year, per=player)", [2, 2, 1, 1]),
    ],
)
def test_values(text, expected):
    column = Evaluator(TABLE).column(column_or_expression(text, TABLE))
    assert (column.labels if column.kind == "text" else column.numbers).tolist() == expected
    assert (column.kind == "truth") == (type(expected) is list and isinstance(expected[0], bool))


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
        (numbers, "thirds(AB + .5)", "innings end in .0, .1 or .2"),
        (numbers, "year(AB)", "takes a date"),
        (numbers, "lag(AB, along=year)", "per=player"),
        (numbers, "lag(AB, along=day)", "row 4: `lag(AB, along=day)` has no value"),
        (numbers, "rolling(AB, 2)", "needs `along`"),
        (numbers, "rolling(AB, 1.5, along=day)", "not a number of rows"),
        (numbers, "max(rolling(AB, 3, along=year, per=player))", "no row has the rows before"),
        (numbers, "mean(AB, weight=-AB)", "is negative"),
        (numbers, "AB given year > 1", "P(a given b)"),
        (condition, "day > 2020", "date"),
        (condition, "day > AB", "is a date, and `AB` is not"),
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
