"""Held-out rows in time: what is fitted around them, their baselines, trends and coverage."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from fitting import COBB, refusal, run, spec

import bayesspec
from bayesspec.checks.coverage import examine_coverage

STEPS = np.random.default_rng(8).normal(size=36)
SERIES = {"outcome": {"value": "y", "se": "0.3"}, "prior": "none", "draws": 500}


def kinds(result):
    return {finding.kind for finding in result.run.findings}


def series(slope):
    return pd.DataFrame({"year": np.arange(1980, 2016), "y": np.cumsum(slope + STEPS)})


@pytest.mark.parametrize("curve", ["walk(year)", "year", "(1 | half) + drift(year | half)"])
def test_later_rows_in_the_fit_are_refused_with_the_back_test_to_write(curve):
    text = refusal(curve=curve, forecast={"where": "year == 1920"})
    (written,) = re.findall(r"`(backtest: .*?)`", text)
    assert yaml.safe_load(written) == {"backtest": {"along": "year", "at": [1920]}}
    assert bayesspec.load(spec(curve=curve) | yaml.safe_load(written)).check(COBB)


def test_filling_in_is_otherwise_a_caution_and_each_groups_last_row_is_a_forecast():
    assert "filled in" in kinds(run(forecast={"where": "year == 1920"}, draws=200))
    assert "filled in" in kinds(run(curve="year", forecast={"where": "AB < 400"}, draws=200))
    last = {"where": "year == max(year, per=era)"}
    assert (
        not bayesspec.load(spec(curve="drift(year | era)", forecast=last)).check(COBB)[1].findings
    )
    unknown = COBB.assign(H=COBB.H.where(COBB.year != 1920))
    gap = spec(curve="walk(year)", forecast={"where": "year == 1920"})
    assert not bayesspec.load(gap).check(unknown)[1].findings


def test_the_raw_baseline_is_the_past_of_the_rows_that_share_all_of_the_id_but_time():
    rows = pd.MultiIndex.from_product([[*"abcd"], [1, 2, 3], ["rare", "common"]])
    rows = rows.to_frame(index=False, name=["who", "k", "event"]).query("who != 'd' or k == 3")
    rows["H"] = np.random.default_rng(1).binomial(100, np.where(rows.event == "rare", 0.1, 0.6))
    keys = {"id": ["who", "k", "event"], "curve": "event", "forecast": {"where": "k == 3"}}
    found = run(rows.assign(AB=100), draws=200, **keys).to_json()["scores"]["raw"]
    past, held = rows.query("k < 3"), rows.query("k == 3")
    own = held.join(past.groupby(["who", "event"]).H.mean().rename("own"), ["who", "event"]).own
    own = own.fillna(held.event.map(past.groupby("event").H.mean()))  # for the newcomer
    assert found["squared_error"] == pytest.approx((((own - held.H) / 100) ** 2).mean())


@pytest.mark.parametrize("term", ["walk(year)", "drift(year)"])
def test_a_trend_under_a_process_is_a_caution_whose_remedy_carries_it_on(term):
    keys = SERIES | {"forecast": {"where": "year > 2009"}}
    flat = run(series(2), curve=term, **keys)
    (curve,) = (re.findall("`(.*)`", f.help)[0] for f in flat.findings if "risen" in f.message)
    assert curve == f"year + {term}"
    sloped = run(series(2), curve=curve, **keys)
    assert "trend" not in kinds(sloped)
    y, slope = series(2).y, np.diff(sloped.forecasts.estimate).mean()
    assert slope == pytest.approx((y[29] - y[0]) / 29, abs=0.3)
    assert "trend" not in kinds(run(series(0), curve=term, **keys))


@pytest.mark.parametrize(
    "held",
    [{"forecast": {"where": "year > 2009"}}, {"backtest": {"along": "year", "at": [2004, 2010]}}],
)
def test_outcomes_that_fall_outside_their_ranges_are_a_caution(held):
    given, steady = spec({"value": "y"}, draws=500) | held, series(0).assign(y=STEPS)
    assert "coverage" not in kinds(bayesspec.run(given, steady, jobs=1))
    shifted = steady.assign(y=STEPS + 5 * (steady.year > 2009))
    assert "coverage" in kinds(bayesspec.run(given, shifted, jobs=1))


@pytest.mark.parametrize(
    ("inside", "rows", "promised", "is_far"),
    [
        (1, 5, 0.9, True),
        (3, 5, 0.9, False),
        (800, 1000, 0.9, True),
        (8800, 10_000, 0.9, False),
        (200, 200, 0.9, True),
        (200, 200, 0.995, False),
        (20, 20, 1.0, False),
    ],
)
def test_coverage_is_judged_against_what_the_intervals_hold(inside, rows, promised, is_far):
    found = examine_coverage(np.arange(rows) < inside, np.full(rows, promised), is_backtest=False)
    assert bool([*found]) == is_far


def test_an_alternatives_held_out_score_is_beside_the_models():
    others = {"aging": {"curve": "age + age^2"}, "other": {"successes": "AB - H"}}
    result = run(forecast={"where": "year > 1925"}, alternatives=others, draws=500)
    score = result.to_json()["alternatives"]["aging"]["scores"]["model"]["squared_error"]
    table = " ".join(repr(result).partition("How good")[2].split())
    assert float(re.search(r"aging (\S+)", table)[1]) == pytest.approx(score, rel=0.01)
    assert "other rows or outcomes: other." in table
