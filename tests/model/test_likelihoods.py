"""One contract for every row of the table of likelihoods, against SciPy."""

import math

import numpy as np
import pytest
from scipy import special, stats

from bayesspec.data.levels import Levels
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.law import Law
from bayesspec.model.likelihood.outcomes import LIKELIHOODS

MU, SIZE, SIGMA, ZEROS = 0.4, 4.0, 0.6, 0.3
SCALES = {"noise": SIGMA * 2, "nu": 5.0, "gap(b)": 1.2}
LEVELS = Levels(("a", "b", "c"), (1.0, 2.0, 5.0))
ABOVE = special.expit(special.logit(MU) + np.array([0.6, -0.6]))
LAWS = {
    "binomial": stats.binom(int(SIZE), MU),
    "poisson": stats.poisson(SIZE * MU),
    "known-error": stats.norm(MU, SIZE),
    "normal": stats.norm(MU, SIGMA),
    "student-t": stats.t(5, MU, SIGMA),
    "log-normal": stats.lognorm(SIGMA, scale=MU * math.exp(-(SIGMA**2) / 2)),
    "gamma": stats.gamma(SIGMA**-2, scale=MU * SIGMA**2),
    "weibull": stats.weibull_min(1 / SIGMA, scale=MU / math.gamma(1 + SIGMA)),
    "beta": stats.beta(MU / SIGMA**2, (1 - MU) / SIGMA**2),
    "rating": stats.rv_discrete(values=([1, 2, 5], -np.diff([1, *ABOVE, 0]))),
}
SHARES = np.array([0.02, 0.35, 0.5, 0.8, 0.97])[:, None]
MEASURED = [name for name, each in LIKELIHOODS.items() if each.has_noise]
WITH_ZEROS = [name for name in LAWS if LIKELIHOODS[name].takes_zeros and name != "known-error"]


def law(name, draws=1, **scales):
    outcome = LIKELIHOODS[name](LEVELS)
    scales |= {key: SCALES[key] for key in outcome.scales}
    own = {key: np.full(draws, value) for key, value in scales.items()}
    size = np.full((1, 1), 1.0 if name == "rating" else SIZE)
    return Law(outcome, np.full((1, draws), MU), own), size


def log_density(name, y):
    return (LAWS[name].logpmf if LIKELIHOODS[name].is_discrete else LAWS[name].logpdf)(y)


def test_every_likelihood_is_here():
    assert {*LAWS, "categories"} == {*LIKELIHOODS}


@pytest.mark.parametrize("name", LAWS)
def test_density_cdf_quantile_and_mean(name):
    (own, size), y = law(name), LAWS[name].ppf(SHARES)
    assert own.quantile(SHARES, size) == pytest.approx(y)
    assert own.cdf(y, size) == pytest.approx(LAWS[name].cdf(y))
    assert own.log_density(y, size) == pytest.approx(log_density(name, y))
    assert own.mean.item() == pytest.approx(own.outcome.observed(LAWS[name].mean(), SIZE))
    assert own.cdf(np.array([[-1e9], [1e9]]), size).ravel() == pytest.approx([0, 1])


@pytest.mark.parametrize(
    ("name", "scales"), [*((n, {}) for n in LAWS), *((n, {"zeros": ZEROS}) for n in WITH_ZEROS)]
)
def test_draws_follow_the_cdf(name, scales):
    (own, size), y = law(name, 40_000, **scales), LAWS[name].ppf(SHARES)
    drawn = own.draw(np.random.default_rng(1), size)
    assert np.mean(drawn <= y, axis=1) == pytest.approx(own.cdf(y, size)[:, 0], abs=0.011)


@pytest.mark.parametrize("name", WITH_ZEROS)
def test_zeros_are_a_mixture(name):
    (own, size), y = law(name, zeros=ZEROS), np.r_[[[0]], LAWS[name].ppf(SHARES[2:])]
    rest = np.exp(log_density(name, y)) * ((y > 0) | LIKELIHOODS[name].is_discrete)
    with np.errstate(divide="ignore", invalid="ignore"):
        assert np.exp(own.log_density(y, size)) == pytest.approx(
            ZEROS * (y == 0) + (1 - ZEROS) * np.nan_to_num(rest)
        )
    assert own.mean.item() == pytest.approx((1 - ZEROS) * MU)
    assert own.quantile(SHARES[0], size) == 0
    assert own.quantile(ZEROS + (1 - ZEROS) * SHARES, size) == pytest.approx(LAWS[name].ppf(SHARES))


@pytest.mark.parametrize("name", MEASURED)
def test_ranges_keep_their_digits_far_in_the_tails(name):
    (own, size), exact = law(name), LAWS[name]
    x = own.outcome.link.forward(own.mu)
    for low, high, share in [
        (exact.ppf(1e-12), exact.ppf(3e-12), 2e-12),
        (exact.ppf(0.3), exact.ppf(0.9), 0.6),
        (exact.isf(3e-12), exact.isf(1e-12), 2e-12),
    ]:
        found = own.outcome.log_between(NUMPY, np.array(low), np.array(high), size, x, own.scales)
        assert found.item() == pytest.approx(math.log(share), abs=1e-6)


def test_a_chain_of_binomials_is_the_multinomial():
    own = Law(LIKELIHOODS["categories"](LEVELS), np.array([[[0.2]], [[0.5]]]), {})
    shares, y = [0.2, 0.4, 0.4], np.array([3.0, 1.0])[:, None, None]
    assert own.shares().ravel() == pytest.approx(shares)
    assert own.mean.item() == pytest.approx(np.dot(shares, LEVELS.scores))
    found = own.log_density(y, np.array([[10.0]])).item()
    assert found == pytest.approx(stats.multinomial(10, shares).logpmf([3, 1, 6]))
