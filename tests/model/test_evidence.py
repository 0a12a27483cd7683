"""Ranged counts, `scatter` and `learn_from`, against SciPy and quadrature."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, POISSON, agree, model, near, planted, refusal, run
from scipy import special, stats

from bayesspec.model.arrays import NUMPY, log_rising, normal_score
from bayesspec.model.likelihood.conditional import draw_true
from bayesspec.model.likelihood.derivatives import row_derivatives

HIDDEN = pd.DataFrame(
    {"year": range(5), "H": ["12", "<5", "30", "<10", "7"], "AB": [40, 30, 70, 50, 20]}
)
LOW, HIGH = np.array([12, 0, 30, 0, 7]), np.array([12, 4, 30, 9, 7])
LAWS = {
    "beta": lambda n: stats.betabinom(n, 8 * special.expit(-1), 8 * special.expit(1)),
    "gamma": lambda t: stats.nbinom(8, 8 / (8 + t * np.exp(-1))),
    "none": lambda n: stats.binom(n, special.expit(-1)),
}


@pytest.mark.parametrize("family", LAWS)
def test_a_range_has_the_probability_of_all_its_counts(family):
    keys = {"outcome": POISSON} if family == "gamma" else {}
    evidence, law = model(HIDDEN, prior=family, **keys).evidence, LAWS[family](HIDDEN.AB.to_numpy())
    found = evidence.log_likelihood(np.full((5, 1), -1.0), {"precision": np.array([8.0])})
    expected = np.log(law.cdf(HIGH) - law.cdf(LOW - 1))
    assert found[:, 0] + evidence.log_constant == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("precision", [1e-20, 0.5, 1e9])
def test_a_range_that_reaches_every_trial_is_certain(precision):
    evidence = model(HIDDEN.assign(AB=[40, 4, 70, 9, 20])).evidence
    found = evidence.log_likelihood(np.full((5, 1), -1.0), {"precision": np.array([precision])})
    assert found[[1, 3], 0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("x", [1e-9, 0.3, 4, 11.9, 12, 700, 1e6, 1.1e6, 1e15])
def test_the_log_rising_factorial_is_the_sum_of_its_logs(x):
    expected = np.log(x + np.arange(3000)).cumsum()
    found = log_rising(NUMPY, np.array([x]), np.arange(1.0, 3001))
    assert found == pytest.approx(expected, rel=1e-12, abs=2e-8)


def test_a_ranged_row_under_a_fixed_prior_is_a_mixture_over_its_counts():
    counts = np.arange(5)
    mean = np.average((2 + counts) / 38, weights=stats.betabinom(30, 2, 6).pmf(counts))
    assert near(run(HIDDEN, prior="beta(2, 6)", draws=8000).ask("true rate[year == 1]"), mean)


@pytest.mark.parametrize("trials", [20, 1e8, 1e12])
def test_derivatives_are_those_of_the_digamma_formulas(trials):
    data = pd.DataFrame({"year": range(3), "H": np.array([0.2, 0.3, 0.45]) * trials, "AB": trials})
    evidence, (alpha, beta) = model(data).evidence, 40 * special.expit([-1, 1])
    _, slope, second = row_derivatives(evidence, np.full((3, 1), -1.0), {"precision": 40.0})
    y, rest, rise = data.H.to_numpy(), (data.AB - data.H).to_numpy(), alpha * beta / 40
    first = special.digamma([alpha + y, beta + rest]) - special.digamma([[alpha], [beta]])
    bends = special.polygamma(1, [alpha + y, beta + rest]) - special.polygamma(1, [[alpha], [beta]])
    expected = rise * (first[0] - first[1])
    loose = 5e-3 if trials < 1e9 else 0.3
    assert slope[:, 0] == pytest.approx(expected, rel=loose, abs=3 * loose)
    expected = rise**2 * bends.sum(axis=0) + expected * (beta - alpha) / 40
    assert second[:, 0] == pytest.approx(expected, rel=loose)


@pytest.mark.parametrize(
    ("family", "outcome", "eta", "spread"),
    [
        ("logit-normal", {"successes": "0 * H", "trials": "AB"}, -1.0, 2.0),
        ("log-normal", POISSON, -4.0, 0.3),
        ("student-t", {"value": "4 + H / 1e6", "se": "1"}, 0.0, 0.3),
    ],
)
def test_a_true_value_without_a_conjugate_law_is_drawn_from_its_conditional(
    family, outcome, eta, spread
):
    row = model(prior=family, outcome=outcome).evidence.take(np.array([0]))
    parameters, x = {"spread": spread, "nu": 2.0}, np.linspace(-20, 12, 20_001)
    drawn = draw_true(row, np.full((1, 20_000), eta), parameters, np.random.default_rng(1))
    density = {
        "logit-normal": stats.binom.pmf(0, row.size, special.expit(x)),
        "log-normal": stats.poisson.pmf(row.y, row.size * np.exp(x)),
        "student-t": stats.norm.pdf(row.y, x),
    }[family] * (stats.t(2, eta, spread) if family == "student-t" else stats.norm(eta, spread)).pdf(
        x
    )
    cdf = density.cumsum() / density.sum()
    assert stats.kstest(drawn[0], lambda at: np.interp(at, x, cdf)).pvalue > 1e-4


def test_only_the_chosen_rows_are_learned_from_and_every_row_is_updated():
    chosen = run(curve="age", learn_from="AB >= 500", draws=8000)
    alone = run(COBB[COBB.AB >= 500], curve="age", draws=8000, seed=2)
    assert agree(chosen.ask("curve(age=30)"), alone.ask("curve(age=30)"))
    hits, trials = COBB.H[0], COBB.AB[0]
    assert trials < 500
    by_hand = alone.ask(f"(precision * curve(age=18) + {hits}) / (precision + {trials})")
    found = chosen.ask("true average[year == 1905]")
    assert near(found, by_hand.value, slack=4.5 * by_hand.mcse + 2e-3)


def test_scatter_gives_each_row_its_own_scale():
    values = {"precision": 50, "scatter": [0.5, -0.5]}
    fit = planted(values=values, scatter="half", draws=100)
    expected = 50 * np.exp(np.where(COBB.half == "x", 0.5, -0.5))
    shrinkage = fit.simulation.shrinkage(np.arange(24))[:, 0]
    assert shrinkage == pytest.approx(expected / (expected + COBB.AB))


@pytest.mark.parametrize(
    ("keys", "formula"),
    [
        ({"curve": "era"}, "era"),
        ({"curve": "0 + era"}, "era"),
        ({"curve": "I(age > 30)"}, "(age > 30)"),
        ({"curve": "era", "scatter": "1"}, None),
        ({"curve": "era", "hyperpriors": {"noise": "30"}}, None),
        ({"curve": "era + age"}, None),
        ({"curve": "age"}, None),
    ],
)
def test_a_lone_factor_has_its_own_noise_in_each_level(keys, formula):
    scatter = model(outcome={"value": "H"}, **keys).curve.scatter
    assert (scatter and scatter.formula) == formula


@pytest.mark.parametrize(
    ("keys", "words", "remedied"),
    [
        ({"prior": "none", "scatter": "era"}, "`prior: beta`", {"prior": "beta"}),
        ({"scatter": "(1 | era)"}, "`scatter: arm`", {"scatter": "era"}),
        ({"learn_from": "AB > 9000"}, "loosen", {"learn_from": "AB > 400"}),
        ({"prior": "beta(2, 6)", "learn_from": "AB > 400"}, "`prior: beta`", {"prior": "beta"}),
    ],
)
def test_a_faulty_key_is_refused_and_its_remedy_works(keys, words, remedied):
    assert words in refusal(**keys)
    assert len(model(**keys | remedied).informative) > 10


def test_normal_scores_are_scipys_and_finite_where_a_share_rounds_to_one():
    shares = np.array([1e-12, 0.05, 0.5, 0.975])
    assert normal_score(shares) == pytest.approx(special.ndtri(shares))
    assert 8 < normal_score((1 + np.nextafter(1, 0)) / 2) < 9
