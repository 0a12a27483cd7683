"""Held-out rows that are censored, and back-tests of the outcomes that have parts."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesspec
from bayesspec.analysis.forecast import shares_units
from bayesspec.errors import SpecError

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"year": np.arange(240) // 60, "x": RNG.normal(size=240)})
LIFE = np.exp(ROWS.x) * RNG.weibull(2, 240)
ROWS = ROWS.assign(t=LIFE.clip(upper=1.5), going=(LIFE > 1.5) * 1, guess=np.exp(ROWS.x))
ROWS = ROWS.assign(a=RNG.poisson(3, 240), b=RNG.poisson(3, 240), n=30)
TIMES, WEIBULL = {"value": "t", "censored": "going == 1"}, {"likelihood": "weibull", "curve": "x"}
LAST = ROWS[ROWS.year == 3]


def run(data, model, **sections):
    given = {"data": data, "model": model, "inference": {"draws": 1000}} | sections
    return bayesspec.run(given, ROWS, jobs=1)


def test_a_censored_time_is_scored_by_its_chance_of_lasting():
    result = run(TIMES, WEIBULL, forecast={"where": "year == 3"})
    fit = result.study.fits.only
    mean, noise = fit.forecast.true(np.arange(60)), fit.posterior.parameters["noise"]
    law = stats.weibull_min(1 / noise, scale=mean / special.gamma(1 + noise))
    t, going = LAST.t.to_numpy()[:, None], LAST.going.to_numpy()[:, None]
    expected = np.log(np.where(going, law.sf(t), law.pdf(t)).mean(axis=1)).mean()
    scores = result.to_json()["scores"]
    assert scores["model"]["log_score"] == pytest.approx(expected)
    assert scores["model"]["log_score"] > scores["pooled"]["log_score"]
    assert all(own["squared_error"] is own["coverage"] is None for own in scores.values())
    assert "no squared error" in str(result) and "nan" not in str(result)


def test_a_censored_count_is_scored_by_its_tail():
    data = {"events": "min(a, 4)", "exposure": 1, "censored": "a >= 4"}
    result = run(data, {"prior": "gamma(3, 1)"}, forecast={"where": "year == 3"})
    law = stats.nbinom(3, 0.5)
    expected = np.where(LAST.a >= 4, law.logsf(3), law.logpmf(LAST.a)).mean()
    assert result.to_json()["scores"]["model"]["log_score"] == pytest.approx(expected, abs=0.02)


def test_a_back_test_of_censored_times_is_decided_by_log_scores(tmp_path):
    others = {"flat": {"curve": "1"}, "naive": {"censored": None}}
    backtest = {"along": "year", "at": [2, 3], "against": "guess"}
    result = run(TIMES, WEIBULL, alternatives=others, backtest=backtest)
    found = result.to_json()["backtest"]
    assert {*found} == {"model", "flat", "raw", "pooled"} and found["model"]["rows"] == 120
    gap = found["model"]["log_score"] - found["flat"]["log_score"]
    assert (found["flat"]["difference"], found["flat"]["verdict"]) == (pytest.approx(gap), "worse")
    assert found["model"]["squared_error"] is found["model"]["coverage"] is None
    assert "a log score" in str(result) and "leaves out `guess`" in str(result)
    result.save(tmp_path / "out")
    assert bayesspec.verify(tmp_path / "out", seed=7, jobs=1).agrees
    assert "minus the mean log score" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (TIMES, WEIBULL | {"curve": "going"}),
        ({"categories": ["a", "b"], "trials": "n"}, {"curve": "b"}),
        ({"rating": "going"}, {"curve": "going:x"}),
        ({"value": "a"}, {"likelihood": "gamma", "zeros": "I(a > 2)"}),
    ],
)
def test_no_part_of_an_outcome_predicts_it_in_a_back_test(data, model):
    with pytest.raises(SpecError, match="own outcome"):
        run(data, model, backtest={"along": "year", "last": 1})


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        (
            {"categories": ["a", "b"], "trials": "n"},
            {"categories": ["b", "a"], "trials": "n"},
            True,
        ),
        (
            {"categories": ["a", "b"], "trials": "n"},
            {"categories": ["a", "c"], "trials": "n"},
            False,
        ),
        ({"rating": "a"}, {"value": "a"}, False),
        (TIMES, {"value": "t"}, False),
        ({"value": "a", "zeros": 1}, {"value": "a"}, False),
        ({"value": "a", "zeros": 1}, {"value": "a", "zeros": "x"}, True),
        ({"events": "a", "exposure": 1, "zeros": 1}, {"events": "a", "exposure": 1}, True),
        ({"value": "a", "se": "n", "zeros": 1}, {"value": "a", "se": "n"}, True),
    ],
)
def test_log_scores_are_compared_only_for_the_same_event(first, second, is_shared):
    def spec(keys):
        data = {key: text for key, text in keys.items() if key != "zeros"}
        return bayesspec.load({"data": data, "model": {"zeros": keys.get("zeros")}}).spec

    assert shares_units(spec(first), spec(second)) == is_shared
