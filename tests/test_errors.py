import pytest

from bayesspec.errors import Place, Problem, SpecError, describe, printable


def excerpt(line, word):
    place = Place("spec.yaml", 6, line.index(word) + 1, len(word), line)
    return describe(Problem("fact", "remedy", place)).splitlines()[2:4]


def test_layout():
    place = Place("ty_cobb.yaml", 6, 14, 4, "  successes: Hits")
    problem = Problem("ty_cobb.csv has no column `Hits`", "the columns are year, age, AB, H", place)
    assert describe(problem).splitlines() == [
        "error: ty_cobb.csv has no column `Hits`",
        "  --> ty_cobb.yaml:6:14",
        "   6 |   successes: Hits",
        "     |              ^^^^",
        "help: the columns are year, age, AB, H",
    ]


def test_problems_without_a_line_or_a_place():
    error = SpecError(Problem("a", "b", Place("cobb.csv, row 3")), Problem("c", "d"))
    assert str(error) == "error: a\n  --> cobb.csv, row 3\nhelp: b\n\nerror: c\nhelp: d"


def test_choices_are_whole_lines():
    problem = Problem("a", "try one", choices=("x" * 2000, "y\x1b"))
    assert describe(problem).splitlines()[2:] == ["  " + "x" * 2000, "  y\\x1b"]


def test_carets_allow_for_wide_characters():
    assert excerpt("打率: 安打数", "安打数")[1] == "     |       ^^^^^^"


@pytest.mark.parametrize(
    "line", ["a" * 5000 + "WORD" + "b" * 5000, "WORD" + "b" * 500, "\x1b[2J\tWORD"]
)
def test_carets_stay_under_the_word_in_a_clipped_or_escaped_line(line):
    shown, carets = excerpt(line, "WORD")
    assert len(shown) < 120
    assert shown[carets.index("^") : len(carets)] == "WORD"


def test_a_huge_fact_is_clipped():
    assert len(describe(Problem("x" * 100_000, "remedy"))) < 1100


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("髙橋　Peña [bold] ≥", "髙橋　Peña [bold] ≥"),
        ("\x1b[31mred\x9b", "\\x1b[31mred\\x9b"),
        ("a\nb\tc\r", "a b c "),
        ("\u202eevil", "\\u202eevil"),
        ("\udc80", "\\udc80"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown
