"""Times, ratings, amounts and categories. The fixture `start` checks each spec that is written."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bayesspec.errors import SpecError

EVEN = (np.arange(200) + 0.5) / 200  # A law's quantiles at these have its shape, with no chance.


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


def lifetimes(header, states):
    return table(header, [31, 45, 8, 120, 77, 260], (states * 3)[:6])


@pytest.mark.parametrize(
    ("header", "states", "censored"),
    [
        ("days,died", [1, 0], "died == 0"),
        ("time,delta", [0, 1], "delta == 0"),
        ("tenure,Churn", ["Yes", "No"], 'Churn == "No"'),
        ("follow_up_days,is_censored", [0, 1], "is_censored == 1"),
        ("months,censored", ["no", "yes"], 'censored == "yes"'),
        ("OS_MONTHS,Vital Status", ["Dead", "Alive"], '`Vital Status` == "Alive"'),
    ],
)
def test_a_flag_says_which_times_are_censored(start, header, states, censored):
    spec, _, _ = start(lifetimes(header, states))
    assert (spec.data.value, spec.data.censored) == (header.split(",")[0], censored)
    assert spec.model.likelihood == "weibull" and {"median", "lasting"} <= {*spec.questions}


@pytest.mark.parametrize(
    ("header", "states"),
    [
        ("time,status", [1, 2]),
        ("time,status", [0, 1]),
        ("time,cens", [0, 1]),
        ("time,status", [0, 1, 2]),
    ],
)
def test_a_flag_that_reads_either_way_is_asked_about(command, header, states):
    Path("t.csv").write_text(lifetimes(header, states))
    asked = command("init", "t.csv")
    assert "does not say which rows" in " ".join(asked.err.split())
    offers = [line for line in asked.err.splitlines() if "bayesspec init" in line]
    assert len(offers) > len(states) and not Path("t.yaml").exists()
    for offer in offers:
        assert command(*shlex.split(offer)[1:]).code == 0, offer
        assert ("  censored:" in Path("t.yaml").read_text()) != offer.endswith("none")
        Path("t.yaml").unlink()


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("Q1", ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree")),
        ("pain", ("None", "Mild", "Severe")),
        ("grade", ("F", "C", "B-", "B", "A+")),
        ("result", ("L", "D", "W")),
    ],
)
def test_known_words_are_put_in_order(start, name, levels):
    spec, rows, _ = start(table(name, sorted(levels) * 2))
    assert spec.data.levels == levels and len(rows) == 2 * len(levels)


def test_unknown_words_need_their_order(start):
    moods = table("mood", ["meh", "yay", "ugh"])
    with pytest.raises(SpecError, match=r"(?s)order is not known.*--levels"):
        start(moods, rating="mood")
    _, rows, _ = start(moods, rating="mood", levels=["ugh", "meh", "yay"])
    assert [row[1] for row in rows] == [2, 3, 1]


@pytest.mark.parametrize(
    "content",
    [
        "shop,stars,n\n7,1,4\n7,2,9\n7,3,20\n31,1,8\n31,2,6\n31,3,5\n",
        "shop,1_star,2_star,3_star\nA,4,9,20\nB,8,6,5\n",
    ],
)
def test_counts_of_stars(start, content):
    spec, rows, _ = start(content)
    assert (spec.data.rating, spec.data.count, spec.model.curve) == ("stars", "n", "factor(shop)")
    assert [row[1] for row in rows] == [1, 2, 3] * 2


def test_the_size_behind_an_average_is_no_frequency(start):
    spec, _, notes = start("product,rating,n\np,3.5,40\nq,4,12\nr,4.5,7\n")
    assert spec.data.count is None and "`n` is not used" in notes


def test_results_are_between_sides(start):
    spec, _, _ = start("home,away,result\nAyr,Ely,H\nEly,Rye,D\nRye,Ayr,A\nEly,Ayr,H\n")
    assert (spec.data.levels, spec.model.curve) == (("A", "D", "H"), "versus(home, away)")


@pytest.mark.parametrize(
    ("values", "likelihood", "zeros"),
    [
        (stats.norm(50, 5).ppf(EVEN), None, None),
        ([*stats.norm(50, 5).ppf(EVEN), 900], None, None),
        (stats.gamma(1.2, scale=40).ppf(EVEN), "gamma", None),
        (stats.lognorm(1, scale=40).ppf(EVEN), "log-normal", None),
        ([*stats.lognorm(1, scale=40).ppf(EVEN), *[0] * 300], "log-normal", "1"),
        (stats.lognorm(1, loc=-9, scale=40).ppf(EVEN), None, None),
        (stats.beta(5, 2).ppf(EVEN), "beta", None),
        ([*stats.beta(5, 2).ppf(EVEN), 1], None, None),
    ],
)
def test_the_shape_of_values_gives_their_likelihood(start, values, likelihood, zeros):
    spec, _, notes = start(table("value", np.round(values, 4)))
    assert (spec.model.likelihood, spec.model.zeros) == (likelihood, zeros)
    assert ("Guessed `likelihood" in notes) == bool(likelihood)


def test_a_batting_line_is_offered_as_categories(command):
    Path("t.csv").write_text("name,PA,AB,H,BB,SO,HR\na,600,530,150,61,99,30\nb,90,80,19,7,25,2\n")
    assert command("init", "t.csv").code == 0
    text = Path("t.yaml").read_text()
    assert "successes: H" in text
    Path("t.yaml").unlink()
    offer = text.split("bayesspec ")[1].splitlines()[0]
    assert command(*shlex.split(offer)).code == 0
    assert "categories: [BB, SO, HR]\n  trials: PA" in Path("t.yaml").read_text()


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"likelihood": "gama"}, "did you mean `gamma`"),
        ({"successes": "H", "likelihood": "gamma"}, "do not go together"),
        ({"rating": "H", "weight": "AB"}, "do not go together"),
        ({"levels": ["a", "b"]}, "needs --rating"),
        ({"count": "Freq"}, "no column `Freq`"),
        ({"categories": ["H", "BB"]}, "no column `BB`"),
    ],
)
def test_a_mistaken_option_writes_nothing(start, stated, words):
    with pytest.raises(SpecError, match=words):
        start("name,AB,H\na,9,2\n", **stated)
    assert not Path("t.yaml").exists()
