import numpy as np
import pandas as pd
import pytest
from fitting import COBB, KNOWN_ERROR, POISSON, WEIGHTED, ask, near, planted, refusal, run, table
from scipy import special, stats

from bayesspec.model.parameters import LATENT

BATTERS = table("efron_morris")
LATER = {"successes": "later_H", "trials": "later_AB"}


def topics(result):
    return {finding.topic for finding in result.findings}


def test_a_later_outcome_is_scored_as_by_hand():
    result = run(BATTERS, id="player", prior="beta(20, 55)", forecast=LATER, draws=10_000)
    hits, trials = BATTERS.later_H, BATTERS.later_AB
    alpha, beta = 20 + BATTERS.H, 55 + 45 - BATTERS.H
    pooled = BATTERS.H.sum()
    guesses = {
        "model": (alpha / 120, stats.betabinom(trials, alpha, beta)),
        "raw": (BATTERS.H / 45, stats.binom(trials, (BATTERS.H + 0.5) / 46)),
        "pooled": (pooled / 810, stats.binom(trials, (pooled + 0.5) / 811)),
    }
    for name, (point, law) in guesses.items():
        scores, (low, high) = result.to_json()["scores"][name], law.interval(0.9)
        assert scores["squared_error"] == pytest.approx(np.mean((point - hits / trials) ** 2))
        assert scores["log_score"] == pytest.approx(law.logpmf(hits).mean(), abs=0.02)
        assert scores["coverage"] == pytest.approx(hits.between(low, high).mean(), abs=0.12)
    upper = guesses["model"][1].ppf(0.95) / trials
    assert result.forecasts.observed_upper.tolist() == pytest.approx(upper.tolist(), abs=0.015)


@pytest.mark.parametrize("outcome", [POISSON, KNOWN_ERROR, WEIGHTED], ids=str)
def test_held_out_rows_are_unseen_by_the_fit(outcome):
    keys = {"outcome": outcome, "curve": "age + age^2"}
    held, alone = run(forecast={"where": "year > 1925"}, **keys), run(COBB[:21], **keys)
    pd.testing.assert_frame_equal(held.estimates, alone.estimates)
    assert held.forecasts.curve[2] == pytest.approx(alone.ask("curve(age=41)").value)
    observed, scores = (COBB.H / COBB.AB)[21:], held.to_json()["scores"]
    error = np.mean((held.forecasts.estimate - observed.to_numpy()) ** 2)
    assert scores["model"]["squared_error"] == pytest.approx(error)
    pooled = COBB.H[:21].sum() / COBB.AB[:21].sum()
    assert scores["pooled"]["squared_error"] == pytest.approx(np.mean((pooled - observed) ** 2))


def test_a_new_row_is_a_new_draw_and_a_known_id_shares_its_true_value():
    rows = [{"year": 1911}, {"year": 1950}]
    result = run(hyperpriors={"intercept": -0.5, "precision": 200}, forecast={"rows": rows})
    true = result.ask({"ask": "true value", "rows": "forecast"}).columns
    assert true["value"][0] == result.ask("true value[year == 1911]").value
    law = stats.beta(200 * special.expit(-0.5), 200 * special.expit(0.5))
    assert true["value"][1] == pytest.approx(law.mean(), abs=4 * true["mcse"][1])
    assert true["sd"][1] == pytest.approx(law.std(), rel=0.07)
    assert "scores" not in result.to_json()


def test_row_numbers_never_match():
    found = run(id=None, prior="beta(2, 6)", forecast={"rows": [{"AB": 10}]}).forecasts
    assert found.estimate[0] == pytest.approx(0.25)


def test_changed_copies_follow_the_curve_unless_they_keep_their_id():
    copies = {"from": "year == 1911", "set": {"age": "age + 10", "year": "year + 100"}}
    moved = run(curve="age", forecast=copies)
    assert near(
        moved.ask({"ask": "true value", "rows": "forecast"}), moved.ask("curve(age=34)").value
    )
    assert "shared id" not in topics(moved)
    assert "shared id" in topics(run(curve="age", forecast=copies | {"set": {"age": "age + 10"}}))


def test_a_spline_beyond_its_range_is_flagged_and_the_same_alone_or_in_a_grid():
    def forecast(*ages):
        rows = [{"year": age, "age": age} for age in ages]
        return run(COBB[2:13], curve="spline(age, df=3)", forecast={"rows": rows})

    alone, grid = forecast(40), forecast(25, 30, 35, 40)
    assert alone.forecasts.curve[0] == pytest.approx(grid.forecasts.curve[3])
    assert grid.forecasts.extrapolated.tolist() == [False, False, True, True]
    assert "extrapolated" in topics(alone)


def test_a_predictor_that_is_also_an_offset_is_still_flagged():
    forecast = {"rows": [{"year": 1, "AB": 5000}]}
    keys = {"outcome": {"events": "H", "exposure": "1"}, "forecast": forecast, "draws": 200}
    assert run(curve="log(AB) + offset(log(AB))", **keys).forecasts.extrapolated[0]
    assert not run(curve="offset(log(AB))", **keys).forecasts.extrapolated[0]


def test_unseen_groups_are_independent_and_each_keeps_its_correlated_effects():
    rows = [(1, "new", 29.5), (2, "other", 29.5), (3, "new", 30.5), (4, "a", 29.5)]
    fit = planted(
        values={"cor(era)": [0.6], "1|era": [7, 8, 9]},
        outcome=KNOWN_ERROR,
        prior="none",
        curve="(1 + age | era)",
        hyperpriors={"intercept": 0, "sd(era, age)": 3, "sd(era)": 2},
        forecast={"rows": [dict(zip(("year", "era", "age"), row, strict=True)) for row in rows]},
    )
    new, other, older, seen = fit.forecast.true(np.arange(4))
    assert (new.std(), other.std(), (older - new).std()) == pytest.approx((2, 2, 3), rel=0.05)
    assert np.corrcoef(new, [other, older - new])[0, 1:] == pytest.approx([0, 0.6], abs=0.06)
    assert seen == pytest.approx(7)
    assert ask(fit, {"ask": "true value[year == 2]", "rows": "forecast"}).value == other.mean()


def test_an_unseen_level_of_a_factor_is_refused():
    assert "(1 | era)" in refusal(curve="era", forecast={"rows": [{"year": 1, "era": "d"}]})


def test_sampled_true_values_belong_to_the_rows_that_have_trials():
    data = COBB[:3].assign(H=[30, 0, 40], AB=[100, 0, 100])
    keys = {"prior": "logit-normal", "hyperpriors": {"intercept": -1, "spread": 0.5}}
    fit = planted(data, forecast={"rows": [{"year": 1907}]}, **keys)
    sampled = {LATENT: special.logit([[0.3], [0.4]]).repeat(4000, axis=1)}
    forecast = fit.forecast.with_parameters(fit.posterior.parameters | sampled)
    first, unplayed, last = forecast.fitted.true(np.arange(3))
    assert first == pytest.approx(0.3) and last == pytest.approx(0.4)
    assert stats.kstest(special.logit(unplayed), stats.norm(-1, 0.5).cdf).pvalue > 1e-4
    assert forecast.true(np.arange(1))[0] == pytest.approx(0.4)
