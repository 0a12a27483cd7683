"""Sentences and lists, as the terminal gives them. The page has the same ones."""

import re

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, spec

import bayesspec
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.discrete import Poisson
from bayesspec.report.words.effects import effect_name
from bayesspec.report.words.formats import DATE
from bayesspec.report.words.units import format_of
from bayesspec.report.words.vocabulary import Vocabulary

BATTING = {"row": "season", "value": "batting average", "format": ".300"}
WARDS = pd.DataFrame(
    {"ward": [f"w{i}" for i in range(40)], "H": 20 + 5 * np.arange(40), "AB": 2000}
)


def said(data=COBB, words=BATTING, **keys):
    result = bayesspec.run(spec(**keys) | {"words": words}, data, jobs=1)
    return result, " ".join(result.to_text(verbose=True).split())


def wards_in(text, start, count=3):
    return re.findall(r"\bw\d+", text[text.index(start) :].partition("90% range")[2])[:count]


def test_seasons_and_averages_are_called_so_and_a_sentence_keeps_its_where():
    asked = {"late": {"ask": "P(max true average >= .4)", "where": "age >= 35"}}
    _, text = said(curve="age + age^2", questions=asked)
    sentence = re.search(r"The probability is .*?\. Under", text)[0]
    assert all(part in sentence for part in (".400", "35", "batting average"))
    assert re.search(r"to be the highest: 1922 \([\d.]+%; its own chance [\d.]+%\)", text)
    assert re.search(r"1911 \.3\d\d \.3\d\d to \.4\d\d \.420", text)
    assert "24 seasons; engine" in text


def test_a_question_without_plain_words_keeps_its_where_too():
    asked = {"odd": {"ask": "sqrt(sum(true average ^ 2)) + 1", "where": "age >= 35"}}
    assert re.search(r"is about 1\.9.*?\), counting only .* at least 35", said(questions=asked)[1])


def test_lists_lead_with_the_better_end_ranks_with_one_and_losses_with_the_least():
    asked = {"rate": "true rate", "place": "rank(true rate)", "loss": "true rate - min(true rate)"}
    words = {"better": "lower", "format": "3.0%"}
    _, text = said(WARDS, words, id="ward", questions=asked)
    for start in ("true rate", "true rate - min", "Estimates ward"):
        assert wards_in(text, start) == ["w0", "w1", "w2"]
    assert wards_in(text, "rank(true rate)", 1) == ["w39"]
    assert re.search(r"lowest for w0 \(1\.\d+%\)", text)


def test_probabilities_that_draws_cannot_order_are_ordered_by_their_estimates():
    asked = {"high": "P(true rate > .03)", "low": "P(true rate < .09)"}
    _, text = said(WARDS, {}, id="ward", questions=asked)
    assert re.search(r"of them, led by w39, the probability is above 99.9% .* led by w0,", text)


@pytest.mark.parametrize(
    ("outcome", "ratio"),
    [
        ({"successes": "H", "trials": "AB"}, "The odds are"),
        ({"events": "H", "exposure": "AB"}, "Events occur"),
    ],
)
def test_a_coefficient_is_given_as_a_ratio_against_a_named_baseline(outcome, ratio):
    data = pd.DataFrame(
        {"year": range(4), "site": list("AABB"), "H": [2000, 2000, 5000, 5000], "AB": 10000}
    )
    asked = {"site": 'coef(site, "B")'}
    _, text = said(data, {}, outcome=outcome, prior="none", curve="site", questions=asked)
    found = re.search(rf"{ratio} about ([\d.]+) times as \w+ for site B as for site A", text)
    assert float(found[1]) == pytest.approx(4 if "odds" in ratio else 2.5, abs=0.02)


def test_differences_lifts_and_tiny_rates_are_in_units_that_people_quote():
    data = pd.DataFrame({"arm": ["A", "B"], "H": [10000, 12000], "AB": 100000})
    a, b = 'true rate[arm == "A"]', 'true rate[arm == "B"]'
    asked = {"gap": f"{b} - {a}", "lift": f"{b} / {a} - 1"}
    _, text = said(data, {"format": "3.0%"}, id="arm", prior="beta(1, 1)", questions=asked)
    assert "about 2.0 points higher for arm B" in text
    assert "about 20% higher for arm B" in text
    _, text = said(data.assign(AB=2e8), {}, id="arm", prior="beta(1, 1)", questions={"a": a})
    assert re.search(r"5\.00? per 100,000", text)


def test_a_peak_on_the_edge_says_so_and_a_date_is_a_date():
    days = pd.date_range("2024-03-01", periods=30)
    data = pd.DataFrame({"day": days, "H": 100 + 5 * np.arange(30), "AB": 2000})
    _, text = said(
        data, {}, id="day", prior="none", curve="day + day^2", questions={"top": "peak(day)"}
    )
    assert re.search(r"about (2\d|30) Mar 2024", text)
    assert "stops where the data stop" in text


def test_a_median_is_said_to_be_one():
    assert "The estimate is a median" in said(questions={"k": "precision"})[1]


def test_a_hidden_count_is_shown_as_its_range():
    data = pd.DataFrame({"year": range(4), "H": ["<5", "12", "20", "9"], "AB": 100})
    _, text = said(data, {})
    assert " 0 to 4 100" in text
    assert "read H as a range of counts (1 of 4 rows" in text


def test_ids_that_are_all_numbers_are_given_with_their_columns():
    data = pd.DataFrame({"ward": [1, 1, 2, 2], "week": [1, 2, 1, 2], "H": [5, 9, 7, 30], "AB": 99})
    asked = {"each": "true rate", "top": "P(max true rate > .3)"}
    _, text = said(data, id=["ward", "week"], prior="beta(1, 1)", questions=asked)
    for place in ("highest for {} (", "to be the highest: {} (", "{} .30"):
        assert place.format("ward 2 week 2") in text


def test_sides_are_not_given_the_first_sides_outcome_and_a_baseline_is_not_listed_twice():
    games = [(a, b, 6 + (a < b), 10) for a in "ABCD" for b in "ABCD" if a != b]
    data = pd.DataFrame(games, columns=["home", "away", "H", "AB"])
    model = {"prior": "none", "curve": "versus(home, away)"}
    keys = spec(id=["home", "away"], draws=800, **model) | {
        "words": {"value": "home win rate"},
        "forecast": {"where": 'home == "A" and away == "B"'},
    }
    result = bayesspec.run(keys, data, jobs=1)
    before, _, sides = " ".join(result.to_text(verbose=True).split()).partition("By side")
    assert "home win rate" not in sides.partition("Estimates")[0]
    assert "such as being at home" in sides
    assert "all rows pooled" in before
    assert "own past" not in before
    assert "rate by side" not in result.to_html()


@pytest.mark.parametrize(("term", "unit"), [("day", "days"), ("day | ward", "days"), ("year", "")])
def test_a_half_life_along_dates_is_in_days(term, unit):
    words = Vocabulary(formats={"day": DATE})
    assert format_of(words.quantities.of(parse(f"half_life(drift({term}))")), words).unit == unit


@pytest.mark.parametrize("ask", ["365 * coef(day)", "coef(day) * 365"])
def test_a_multiple_of_a_coefficient_says_what_it_is_the_ratio_for(ask):
    words = Vocabulary(outcome=Poisson(), formats={"day": DATE})
    assert effect_name(parse(ask), words) == "the rate ratio for 365 more days"
