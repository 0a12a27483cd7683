"""Shipped specs and awkward data, against publications and quadrature."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, SPECS, WEIGHTED, BetaGrid, answer, near, run, table
from scipy import special, stats

import bayesspec


def shipped(name, *settings):
    return bayesspec.run(bayesspec.load(SPECS / f"{name}.yaml", settings), jobs=1)


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_spec_passes_its_checks(path):
    assert not bayesspec.load(path).check()[1].unanswerable


def test_efron_and_morris_match_quadrature_and_carpenters_case_study():
    result = shipped("efron_morris", "inference.draws=10000")
    grid = BetaGrid(table("efron_morris"), stats.pareto(1.5), stats.logistic())
    assert near(result.answers["anyone_350"], grid.any_above(0.35))
    assert near(result.ask("true value"), grid.true_means())
    assert near(result.answers["anyone_350"], 0.59, slack=0.03)
    assert result.estimates.estimate[0] == pytest.approx(0.32, abs=0.006)
    assert near(result.ask("precision"), 65, slack=4)


def test_eight_schools_match_posteriordb():
    answers = shipped("eight_schools", "inference.draws=10000").answers
    published = {"overall": (4.41, 3.31), "differences": (3.60, 3.20), "school_a": (6.15, 5.62)}
    for name, (mean, sd) in published.items():
        assert near(answers[name], mean, slack=0.06)
        assert answers[name].sd == pytest.approx(sd, rel=0.06)


def test_career_averages_match_david_robinson():
    careers = {"data": table("careers"), "id": "player", "draws": 100}
    fit = run(engine="empirical-bayes", **careers)
    mean, precision = special.expit(fit.ask("intercept").value), fit.ask("precision").value
    assert (mean * precision, (1 - mean) * precision) == pytest.approx((74.6, 222.1), abs=0.06)
    q = answer("P(true average >= .300)", prior="beta(78.661, 224.875)", **careers).q
    assert (np.sum(q < 0.05), np.sum(q < 0.01)) == (103, 68)
    assert near(shipped("several_batters").answers["piazza_over_aaron"], 0.607, slack=5e-4)


def test_unknown_noise_matches_quadrature():
    result, y = run(outcome=WEIGHTED, hyperpriors={"noise": "exponential(1)"}), COBB.H / COBB.AB
    noise, mean = np.linspace(0.2, 3, 2000), np.average(y, weights=COBB.AB)
    logs = -23 * np.log(noise) - np.sum(COBB.AB * (y - mean) ** 2) / (2 * noise**2) - noise
    assert near(result.ask("noise"), special.softmax(logs) @ noise, slack=1e-3)
    assert near(result.ask("intercept"), mean, slack=1e-4)


def seasons(hits, trials):
    return pd.DataFrame({"year": range(len(hits)), "H": hits, "AB": trials})


def test_identical_seasons_stay_at_their_rate():
    estimates = run(seasons([150] * 10, 500)).estimates
    assert estimates.estimate.tolist() == pytest.approx([0.3] * 10, abs=0.002)


@pytest.mark.parametrize(("hits", "noun"), [(0, "Successes"), (50, "Failures")])
def test_rows_without_events_give_finite_answers_and_a_caution(hits, noun):
    result = run(seasons([hits] * 20, 50), questions={"q": "max true value"}, engine="direct")
    assert np.isfinite(result.estimates.drop(columns="year").to_numpy()).all()
    assert any(f.message.startswith(f"{noun} are very rare") for f in result.findings)


def test_huge_rows_keep_their_own_rates():
    rates = stats.beta(300, 700).ppf((np.arange(30) + 0.5) / 30)
    result = run(seasons(np.rint(rates * 1e8), 10**8))
    assert near(result.ask("true value"), rates, slack=1e-6)
    assert result.estimates.sd.tolist() == pytest.approx(
        np.sqrt(rates * (1 - rates) / 1e8), rel=0.1
    )
    assert result.ask("precision").value == pytest.approx(1000, rel=0.1)
