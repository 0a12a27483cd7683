"""One contract for every pair of an outcome and a family."""

import fitting
import numpy as np
import pytest
from scipy import integrate, special, stats

from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.likelihood.outcomes import LIKELIHOODS

WITH_FAMILIES = ("binomial", "poisson", "known-error", "normal")
OUTCOMES = {LIKELIHOODS[name].outcome: LIKELIHOODS[name]() for name in WITH_FAMILIES}
SCALES = {"precision": 30.0, "spread": 0.4, "nu": 4.0, "noise": 1.5}
ETA, Y, SIZE = -0.8, 7.0, 20.0
CURVE = special.expit(ETA)
PAIRS = [(name, family) for name, row in OUTCOMES.items() for family in row.families]
SCATTERED = [pair for pair in PAIRS if FAMILIES[pair[1]].scales]
CONJUGATE = [pair for pair in PAIRS if FAMILIES[pair[1]].conjugate]
KEYS = {
    "binomial": fitting.BINOMIAL,
    "poisson": fitting.POISSON,
    "known-error": fitting.KNOWN_ERROR,
    "weighted": fitting.WEIGHTED,
}
LIKELIHOODS = {
    "binomial": lambda true: stats.binom(SIZE, true),
    "poisson": lambda true: stats.poisson(SIZE * true),
    "known-error": lambda true: stats.norm(true, SIZE),
    "weighted": lambda true: stats.norm(true, 1.5 / np.sqrt(SIZE)),
}
LAWS = {
    "beta": stats.beta(30 * CURVE, 30 * (1 - CURVE)),
    "gamma": stats.gamma(30, scale=np.exp(ETA) / 30),
    "normal": stats.norm(ETA, 0.4),
    "log-normal": stats.lognorm(0.4, scale=np.exp(ETA)),
    "logit-normal": stats.johnsonsb(-ETA / 0.4, 1 / 0.4),
    "student-t": stats.t(4, ETA, 0.4),
}
X = np.linspace(-12, 12, 24_001)


def likelihood(name, true):
    law = LIKELIHOODS[name](true)
    return law.pmf(Y) if OUTCOMES[name].is_count else law.pdf(Y)


def joint(name, family):
    """True values along `X`, and their density times the likelihood."""
    true = OUTCOMES[name].link.inverse(NUMPY, X)
    return true, LAWS[family].pdf(true) * np.gradient(true, X) * likelihood(name, true)


@pytest.mark.parametrize("name", OUTCOMES)
def test_likelihood_and_simulation_match_scipy(name):
    outcome = OUTCOMES[name]
    found = outcome.log_likelihood(Y, SIZE, outcome.link.forward(0.3), SCALES)
    assert found == pytest.approx(np.log(likelihood(name, 0.3)), abs=1e-7)
    drawn = outcome.simulate(np.random.default_rng(1), np.full(20_000, 0.3), SIZE, SCALES)
    law = LIKELIHOODS[name](0.3)
    assert drawn.mean() == pytest.approx(law.mean(), abs=0.03 * law.std())
    assert drawn.std() == pytest.approx(law.std(), rel=0.03)


@pytest.mark.parametrize(("name", "family"), SCATTERED)
def test_density_and_draws_follow_the_family(name, family):
    link, row, x = OUTCOMES[name].link, FAMILIES[family], np.array([-1.5, -0.8, 0.2])
    slope = (link.inverse(NUMPY, x + 1e-5) - link.inverse(NUMPY, x - 1e-5)) / 2e-5
    expected = LAWS[family].logpdf(link.inverse(NUMPY, x)) + np.log(slope)
    assert row.log_density(NUMPY, x, ETA, SCALES) == pytest.approx(expected, abs=1e-6)
    drawn = row.draw(np.random.default_rng(1), np.full(5000, ETA), SCALES, link)
    assert stats.kstest(drawn, LAWS[family].cdf).pvalue > 1e-4


@pytest.mark.parametrize(("name", "family"), CONJUGATE)
def test_marginal_and_update_match_quadrature(name, family):
    outcome, row, (true, density) = OUTCOMES[name], FAMILIES[family], joint(name, family)
    mass, law = integrate.trapezoid(density, X), row.conjugate
    marginal = row.log_marginal(NUMPY, outcome, Y, SIZE, ETA, SCALES)
    assert marginal + outcome.log_constant(Y, SIZE) == pytest.approx(np.log(mass), abs=1e-5)
    updated = law.update(law.around(ETA, SCALES), outcome, Y, SIZE, SCALES)
    mean = np.average(true, weights=density)
    variance = np.average((true - mean) ** 2, weights=density)
    assert law.moments(*updated) == pytest.approx((mean, variance), rel=1e-5)
    below = np.interp(mean, true, density.cumsum() / density.sum())
    assert law.cdf(mean, *updated) == pytest.approx(below, abs=2e-3)
    assert law.quantile(law.cdf(mean, *updated), *updated) == pytest.approx(mean)
    peak = true[np.argmax(density / np.gradient(true, X))]
    assert law.mode(*updated) == pytest.approx(peak, abs=1e-3)


@pytest.mark.parametrize(("name", "family"), CONJUGATE)
@pytest.mark.parametrize("precision", [1e12, 1e16, 1e30, 1e100])
def test_a_huge_precision_gives_the_plain_likelihood(name, family, precision):
    outcome, row = OUTCOMES[name], FAMILIES[family]
    scales = SCALES | {"precision": precision, "spread": precision**-0.5}
    marginal = row.log_marginal(NUMPY, outcome, Y, SIZE, ETA, scales)
    assert marginal == pytest.approx(outcome.log_kernel(NUMPY, Y, SIZE, ETA, scales), abs=1e-7)
    drawn = row.draw(np.random.default_rng(1), np.full(50, ETA), scales, outcome.link)
    assert drawn == pytest.approx(outcome.link.inverse(NUMPY, ETA), abs=1e-5)


@pytest.mark.parametrize(("name", "family"), SCATTERED)
def test_the_default_prior_on_scatter_is_the_same_in_every_family(name, family):
    rows, link = fitting.COBB, OUTCOMES[name].link
    fit = fitting.planted(outcome=KEYS[name], prior=family)
    rate = (rows.H.sum() + 0.5) / rows.AB.sum()
    tau = np.sqrt(FAMILIES[family].variance(rate, fit.posterior.parameters))
    law = stats.fisk(1, scale=2.5 * np.std(link.forward(rows.H / rows.AB), ddof=1))
    assert stats.kstest(tau, law.cdf).pvalue > 1e-4


def test_rates_that_round_to_one_still_differ_on_the_link_scale():
    drawn = FAMILIES["beta"].conjugate.draw_linear(
        np.random.default_rng(1), *np.full((2, 4000), [[50], [0.005]])
    )
    assert len(np.unique(drawn)) == 4000 and (drawn > 40).mean() > 0.5
    expected = special.digamma(50) - special.digamma(0.005)
    assert drawn.mean() == pytest.approx(expected, abs=4.5 * drawn.std() / np.sqrt(4000))
