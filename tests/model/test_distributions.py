import numpy as np
import pytest
from scipy import stats

from bayesspec.language.parse import parse
from bayesspec.model.arrays import NUMPY
from bayesspec.model.priors.distributions import DISTRIBUTIONS
from bayesspec.model.priors.prior import read_prior

REFERENCES = {
    "normal(-1, 2)": stats.norm(-1, 2),
    "student_t(3, -1, 2)": stats.t(3, -1, 2),
    "student_t(sd=2, nu=.7, mu=1)": stats.t(0.7, 1, 2),
    "logistic(-1, 2)": stats.logistic(-1, 2),
    "cauchy(-1, 2)": stats.cauchy(-1, 2),
    "half_normal(2)": stats.halfnorm(0, 2),
    "half_cauchy(2)": stats.halfcauchy(0, 2),
    "half_student_t(1, 3)": stats.halfcauchy(0, 3),
    "exponential(2)": stats.expon(0, 0.5),
    "gamma(.5, 2)": stats.gamma(0.5, scale=0.5),
    "inverse_gamma(3, 2)": stats.invgamma(3, scale=2),
    "log_normal(log(500), 2)": stats.lognorm(2, scale=500),
    "log_logistic(500)": stats.fisk(1, scale=500),
    "log_logistic(5, 2)": stats.fisk(2, scale=5),
    "pareto(2, 1.5)": stats.pareto(1.5, scale=2),
    "beta(2, 5)": stats.beta(2, 5),
    "uniform(-1, 2)": stats.uniform(-1, 3),
}
SHARES = np.array([1e-4, 0.05, 0.3, 0.5, 0.9, 1 - 1e-4])


def test_every_distribution_has_a_reference():
    assert {text.split("(")[0] for text in REFERENCES} == set(DISTRIBUTIONS)


@pytest.mark.parametrize("factor", [1, 10])
@pytest.mark.parametrize(("text", "reference"), REFERENCES.items(), ids=list(REFERENCES))
def test_density_quantile_and_support_match_scipy(text, reference, factor):
    prior, x = read_prior(parse(text)).scaled(factor), reference.ppf(SHARES)
    expected = reference.logpdf(x) - np.log(factor)
    assert prior.log_density(NUMPY, factor * x) == pytest.approx(expected, abs=1e-7)
    assert prior.quantile(SHARES) == pytest.approx(factor * x, rel=1e-7)
    assert prior.bounds == tuple(factor * end for end in reference.support())


@pytest.mark.parametrize("text", ["normal(0, 1)", "pareto(2, 1.5)", "uniform(-1, 2)"])
def test_the_map_to_the_whole_line_has_the_stated_slope_and_inverse(text):
    prior, free = read_prior(parse(text)), np.linspace(-3, 3, 7)
    x, log_slope = prior.constrain(free)
    slope = (prior.constrain(free + 1e-6)[0] - prior.constrain(free - 1e-6)[0]) / 2e-6
    assert slope == pytest.approx(np.exp(log_slope), rel=1e-6)
    assert prior.unconstrain(x) == pytest.approx(free)


@pytest.mark.parametrize("text", REFERENCES)
def test_draws_follow_scipys_law(text):
    drawn = read_prior(parse(text)).scaled(3).draw(np.random.default_rng(1), 4000)
    assert stats.kstest(drawn / 3, REFERENCES[text].cdf).pvalue > 1e-4
