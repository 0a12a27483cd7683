"""Each family against a two-dimensional quadrature that shares no code with the engines."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesspec
from bayesspec.engines.direct.grid import follow_posterior
from bayesspec.engines.direct.interpolation import interpolated
from bayesspec.engines.direct.surface import Surface

DATA = Path(__file__).parents[2] / "specs" / "data"
BATTERS = pd.read_csv(DATA / "efron_morris.csv").rename(columns={"H": "y", "AB": "n"})
SHIPS = pd.read_csv(DATA / "ship_damage.csv").query("service > 0")
SHIPS = pd.DataFrame({"y": SHIPS.incidents, "n": SHIPS.service / 1000}).reset_index(drop=True)
SCHOOLS = pd.read_csv(DATA / "eight_schools.csv").rename(columns={"effect": "y", "se": "n"})
BINOMIAL, POISSON = {"successes": "y", "trials": "n"}, {"events": "y", "exposure": "n"}
WIDE = {"intercept": "student_t(3, 0, 2.5)"}
NORMAL = {"value": "y", "se": "n"}


def beta(y, n, eta, k):
    a, b = k * special.expit(eta), k * special.expit(-eta)
    return stats.betabinom.logpmf(y, n, a, b), (a + y) / (k + n)


def gamma(y, t, eta, k):
    rate = k / np.exp(eta)
    return stats.nbinom.logpmf(y, k, rate / (rate + t)), (k + y) / (rate + t)


def normal(y, se, mu, tau):
    return stats.norm.logpdf(y, mu, np.hypot(se, tau)), mu + (y - mu) * tau**2 / (tau**2 + se**2)


def integrated(likelihood, inverse_link, scatter):
    """For a family with no closed form: a third dimension, over the quantiles of its scatter."""
    z = np.linspace(-7, 7, 141)
    offsets, weights = scatter.ppf(stats.norm.cdf(z)), stats.norm.pdf(z)

    def family(y, n, eta, tau):
        true = inverse_link(eta[..., None] + tau[..., None] * offsets)
        joint = likelihood(y, n, true) * weights + 1e-300
        return np.log(joint.sum(-1)), (joint * true).sum(-1) / joint.sum(-1)

    return family


def quadrature(family, data, intercepts, intercept_prior, scales, scale_prior):
    """The posterior means of the intercept, the log scale and the first row's true value."""
    eta, scale = np.meshgrid(np.linspace(*intercepts, 61), np.geomspace(*scales, 81))
    rows = [family(y, n, eta, scale) for y, n in zip(data.y, data.n, strict=True)]
    log = sum(row[0] for row in rows) + intercept_prior.logpdf(eta) + scale_prior.logpdf(scale)
    weights = np.exp(log - log.max()) * scale
    weights[0] /= 2
    return [np.average(x, weights=weights) for x in (eta, np.log(scale), rows[0][1])]


CASES = {
    "beta": (
        BATTERS, BINOMIAL, {"intercept": "logistic(0, 1)", "precision": "log_normal(4, 1.5)"},
        beta, (-1.8, -0.2), stats.logistic(), (1, 1e6), stats.lognorm(1.5, scale=np.exp(4)),
    ),
    "gamma": (
        SHIPS, POISSON, {"intercept": "normal(0, 2)", "precision": "exponential(0.1)"},
        gamma, (0.3, 2), stats.norm(0, 2), (0.2, 300), stats.expon(scale=10),
    ),
    "normal": (
        SCHOOLS, NORMAL, {"intercept": "normal(0, 5)", "spread": "half_cauchy(5)"},
        normal, (-15, 25), stats.norm(0, 5), (1e-4, 200), stats.halfcauchy(0, 5),
    ),
    "logit-normal": (
        BATTERS, BINOMIAL, {"intercept": "normal(-1, 1)", "spread": "half_normal(1)"},
        integrated(stats.binom.pmf, special.expit, stats.norm),
        (-1.7, -0.4), stats.norm(-1, 1), (1e-5, 1.5), stats.halfnorm(),
    ),
    "log-normal": (
        SHIPS, POISSON, {"intercept": "normal(0, 2)", "spread": "half_normal(1)"},
        integrated(lambda y, t, true: stats.poisson.pmf(y, t * true), np.exp, stats.norm),
        (0.1, 1.8), stats.norm(0, 2), (0.1, 1.8), stats.halfnorm(),
    ),
    "student-t": (
        SCHOOLS, NORMAL, {"intercept": "normal(0, 5)", "spread": "half_cauchy(5)", "nu": 4},
        integrated(lambda y, se, true: stats.norm.pdf(y, true, se), lambda x: x, stats.t(4)),
        (-15, 25), stats.norm(0, 5), (1e-4, 100), stats.halfcauchy(0, 5),
    ),
}  # fmt: skip
FITS = [
    *((name, engine) for name in ("beta", "gamma", "normal") for engine in ("direct", "sparse")),
    ("logit-normal", "sparse"),
    ("log-normal", "sparse"),
    ("student-t", "sparse"),
]


def fit(data, outcome, model, engine="direct"):
    spec = {"data": outcome, "model": model, "inference": {"engine": engine, "draws": 8000}}
    return bayesspec.run(spec, data=data, jobs=1)


def assert_agrees(result, scale, expected, slack=0.0):
    questions = ["intercept", f"mean(log({scale}))", "true value[row == 1]"]
    posterior = result.posterior.posterior
    for question, value in zip(questions, expected, strict=True):
        answer = result.ask(question)
        found = np.log(posterior[scale]).mean() if scale in question else answer.value
        assert found == pytest.approx(value, abs=5 * answer.mcse + slack), question


@pytest.mark.parametrize(("name", "engine"), FITS)
def test_a_family_agrees_with_quadrature(name, engine):
    data, outcome, hyperpriors, family, *grid = CASES[name]
    result = fit(data, outcome, {"prior": name, "hyperpriors": hyperpriors}, engine)
    assert not result.study.fits[0].posterior.shortfalls
    assert_agrees(result, list(hyperpriors)[1], quadrature(family, data, *grid))
    if name == "logit-normal":  # Carpenter's case study gives 0.26, with an error of about 0.02.
        assert result.ask("P(max true rate > .35)").value == pytest.approx(0.26, abs=0.05)


@pytest.mark.parametrize(
    ("trials", "precision"), [(10**8, 1e4), (10**8, 3e8), (10**6, 1e7), (3, 0.5)]
)
def test_direct_follows_the_posterior_wherever_it_lies(trials, precision):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"y": rng.binomial(trials, rng.beta(0.3 * precision, 0.7 * precision, 30)), "n": trials}
    )
    result = fit(data, BINOMIAL, {"hyperpriors": WIDE | {"precision": f"log_logistic({trials})"}})
    rate = data.y.mean() / trials
    width = 8 * data.y.std() / trials / np.sqrt(30) / (rate * (1 - rate))
    intercepts = special.logit(rate) + np.array([-width, width])

    def family(y, n, eta, k):  # At such counts the normal limit is exact, and SciPy's sum is noisy.
        if n < 1000:
            return beta(y, n, eta, k)
        mean = special.expit(eta)
        sd = np.sqrt(mean * (1 - mean) * (1 / n + (1 - 1 / n) / (k + 1)))
        return stats.norm.logpdf(y / n, mean, sd), (k * mean + y) / (k + n)

    scales = precision / 30, precision * (1e5 if precision > trials else 30)
    priors = stats.t(3, 0, 2.5), stats.fisk(1, scale=trials)
    expected = quadrature(family, data, intercepts, priors[0], scales, priors[1])
    assert result.status != "failed"
    assert_agrees(result, "precision", expected, slack=0.01 * width)


def test_identical_rows_give_a_huge_precision_and_no_crash():
    result = fit(pd.DataFrame({"y": [150] * 10, "n": 500}), BINOMIAL, {})
    assert result.status == "ok"
    assert result.estimates.estimate.to_numpy() == pytest.approx(0.3, abs=0.001)
    assert result.ask("precision").value > 2000


def test_rows_of_nothing_give_the_long_tailed_posterior():
    data = pd.DataFrame({"y": [0] * 20, "n": 50})
    result = fit(data, BINOMIAL, {"hyperpriors": WIDE | {"precision": "log_logistic(50)"}})
    eta, k = np.meshgrid(-np.geomspace(0.01, 500, 2000), np.geomspace(1e-6, 1e8, 300))
    log = (
        20 * beta(0, 50, eta, k)[0]
        + stats.t.logpdf(eta, 3, 0, 2.5)
        + stats.fisk.logpdf(k, 1, scale=50)
    )
    expected = np.average(eta < -10, weights=np.exp(log) * k * -eta)
    answer = result.ask("P(intercept < -10)")
    assert result.status == "caution"
    assert answer.value == pytest.approx(expected, abs=4 * answer.mcse + 0.003)


def test_one_huge_row_among_small_ones_needs_only_a_small_grid():
    data = pd.DataFrame({"y": [2, 1, 4, 0, 2 * 10**11], "n": [9, 4, 6, 3, 9 * 10**11]})
    result = fit(data, BINOMIAL, {"hyperpriors": WIDE | {"precision": "log_normal(3, 2)"}})

    def family(y, n, eta, k):  # The huge row gives its true value exactly.
        if n < 1000:
            return beta(y, n, eta, k)
        return stats.beta.logpdf(y / n, k * special.expit(eta), k * special.expit(-eta)), None

    priors = stats.t(3, 0, 2.5), stats.lognorm(2, scale=np.exp(3))
    expected = quadrature(family, data, (-3, 1.5), priors[0], (0.1, 2e3), priors[1])
    assert not result.study.fits[0].posterior.shortfalls
    assert len(follow_posterior(Surface(result.study.fits[0].model), 40_000).scale) < 300
    assert_agrees(result, "precision", expected, slack=0.03)


def test_hidden_counts_are_summed_over():
    data = pd.DataFrame({"y": ["<5"] * 6 + ["7", "12", "5", "20"], "n": [2, 3, 1, 5] * 2 + [4, 6]})
    result = fit(data, POISSON, {"hyperpriors": WIDE | {"precision": "exponential(0.2)"}})

    def family(y, t, eta, k):
        parts = [gamma(count, t, eta, k) for count in (range(5) if y == "<5" else [int(y)])]
        logs, means = map(np.array, zip(*parts, strict=True))
        return special.logsumexp(logs, axis=0), np.sum(special.softmax(logs, axis=0) * means, 0)

    priors = stats.t(3, 0, 2.5), stats.expon(scale=5)
    expected = quadrature(family, data, (-1.5, 3), priors[0], (0.05, 100), priors[1])
    assert_agrees(result, "precision", expected)


@pytest.mark.parametrize("roughness", [0, 0.1])
def test_a_polynomial_stands_in_for_many_rows_only_where_it_is_as_good(roughness):
    points, asked = np.random.default_rng(0).standard_t(8, (3, 5000)) * [[1], [1e-3], [50]], []
    smooth = -1e6 - 400 * np.cosh(points[0] / 20 + 30 * points[1]) - (points[2] / 50) ** 2
    logs = smooth + roughness * np.sin(9 * points[0])
    found = interpolated(lambda chosen: asked.extend(chosen) or logs[chosen], points, 1000)
    assert found == pytest.approx(logs, abs=0.01, rel=0)
    assert len(asked) == 5000 if roughness else len(asked) < 600
