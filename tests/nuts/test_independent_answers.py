"""NUTS against answers that share no code with it. Each test compiles one model."""

import numpy as np
import pandas as pd
import pytensor
import pytest
from fitting import SPECS, agree, run, table
from scipy import integrate, interpolate, special, stats

import bayesspec
from bayesspec.engines.nuts import engine as nuts

SCHOOLS = table("eight_schools")
EFFECTS, ERRORS = SCHOOLS.effect.to_numpy(), SCHOOLS.se.to_numpy()


def fit(data, model, engine="pymc", **inference):
    spec = {
        "data": {"value": "effect", "se": "se"},
        "model": model,
        "inference": {"engine": engine, "draws": 2000, "tune": 300, **inference},
    }
    result = bayesspec.run(spec, data=data, jobs=1)
    assert result.study.fits[0].posterior.is_trusted
    return result


def assert_near(answer, expected, error=0.0):
    assert answer.value == pytest.approx(expected, abs=4.5 * np.hypot(answer.mcse, error))


def bends_covariance(x, knots):
    """Of a natural spline whose prior is exp(−∫ f″²), less its line, with a mean variance of 1."""
    cardinal = interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    fine = np.linspace(knots[0], knots[-1], 4001)
    second = cardinal(fine, 2)
    penalty = integrate.simpson(second[:, :, None] * second[:, None, :], x=fine, axis=0)
    line = np.column_stack([np.ones_like(x), x])
    bends = cardinal(x) - line @ np.linalg.lstsq(line, cardinal(x))[0]
    covariance = bends @ np.linalg.pinv(penalty, rcond=1e-9) @ bends.T
    return covariance / np.diag(covariance).mean()


@pytest.mark.slow
def test_a_smooth_in_bambi_agrees_with_dense_algebra():
    x = np.linspace(0, 6, 25)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.5, len(x))
    hyperpriors = {"intercept": "normal(0, 2)", "x": "normal(0, 1)"}
    hyperpriors["sd(smooth(x))"] = "half_normal(1)"
    result = fit(
        pd.DataFrame({"x": x, "effect": y, "se": 0.5}),
        {"prior": "none", "curve": "smooth(x)", "hyperpriors": hyperpriors},
        engine="bambi",
    )

    bends = bends_covariance(x, np.quantile(x, np.linspace(0, 1, 10)))
    sds, noise = np.linspace(0.005, 4, 400), 0.25 * np.eye(len(x))
    signals = [4 + np.outer(x - 3, x - 3) + sd**2 * bends for sd in sds]
    logs = [stats.multivariate_normal.logpdf(y, cov=signal + noise) for signal in signals]
    weights = special.softmax(logs + stats.halfnorm.logpdf(sds))
    curves = [signal @ np.linalg.solve(signal + noise, y) for signal in signals]
    assert_near(result.ask("P(sd(smooth(x)) < 0.6)"), weights[sds < 0.6].sum(), 0.002)
    for row in (0, 6, 24):
        assert_near(result.ask(f"curve(x={x[row]})"), (weights @ curves)[row])


@pytest.mark.parametrize(
    ("engine", "draws"), [pytest.param("pymc", 2000, marks=pytest.mark.slow), ("direct", 40_000)]
)
def test_a_joint_hyperprior_agrees_with_weighted_draws_from_it(engine, draws):
    joint = "multinormal(mean=normal(0, 1), sd=half_normal(3), cor=lkj(0.7))"
    result = fit(
        SCHOOLS, {"hyperpriors": {"joint": joint}}, engine, draws=draws, target_accept=0.95
    )

    rng, draws = np.random.default_rng(0), 200_000
    rho, (first, other) = 2 * rng.beta(0.7, 0.7, draws) - 1, rng.normal(size=(2, draws))
    correlated = [first, rho * first + np.sqrt(1 - rho**2) * other]
    mu, log_tau = rng.normal(size=(2, draws)) + 3 * np.abs(rng.normal(size=(2, draws))) * correlated
    total = np.hypot(ERRORS[:, None], np.exp(log_tau))
    weights = special.softmax(stats.norm.logpdf(EFFECTS[:, None], mu, total).sum(axis=0))
    for question, values in {
        "P(intercept > 2)": mu > 2,
        "P(spread > 2)": log_tau > np.log(2),
        "P(intercept > 2 and spread < 0.2)": (mu > 2) & (log_tau < np.log(0.2)),
    }.items():
        expected = weights @ values
        assert_near(result.ask(question), expected, np.linalg.norm(weights * (values - expected)))


@pytest.mark.slow
def test_student_t_true_values_agree_with_quadrature():
    hyperpriors = {"intercept": "normal(0, 5)", "spread": "half_cauchy(5)", "nu": 4}
    result = fit(SCHOOLS, {"prior": "student-t", "hyperpriors": hyperpriors})

    mu, tau = np.meshgrid(np.linspace(-15, 25, 41), np.geomspace(1e-3, 100, 61))
    z = np.linspace(-6, 6, 161)
    true = mu[..., None] + tau[..., None] * stats.t.ppf(stats.norm.cdf(z), 4)
    joints = [
        stats.norm.pdf(y, true, se) * stats.norm.pdf(z)
        for y, se in zip(EFFECTS, ERRORS, strict=True)
    ]
    weights = np.prod([joint.sum(axis=-1) for joint in joints], axis=0)
    weights *= stats.norm.pdf(mu, 0, 5) * stats.halfcauchy.pdf(tau, 0, 5) * tau
    first = (joints[0] * true).sum(axis=-1) / joints[0].sum(axis=-1)
    assert_near(result.ask("intercept"), np.average(mu, weights=weights))
    assert_near(result.ask("true value[row == 1]"), np.average(first, weights=weights))
    assert_near(result.ask("mean(log(spread))"), np.average(np.log(tau), weights=weights))


def cobb(draws, tune, jobs=1):
    """The quick tests share this model, since nutpie takes long to compile one."""
    settings = ["inference.engine=pymc", f"inference.draws={draws}", f"inference.tune={tune}"]
    return bayesspec.run(bayesspec.load(SPECS / "ty_cobb.yaml", settings), jobs=jobs)


@pytest.mark.slow
def test_cobb_agrees_with_quadrature():
    result = cobb(2000, 300)
    assert result.study.fits[0].posterior.is_trusted
    # The figures are for flat priors on the coefficients, which the defaults move a little.
    assert_near(result.answers["ever_400"], 0.821, 0.001)
    assert_near(result.answers["peak_age"], 29.78, 0.006)
    assert_near(result.ask("precision"), 532, 1)
    seen = result.posterior["sample_stats"]
    assert seen["diverging"].sum() == result.study.fits[0].posterior.diagnostics.divergences
    assert seen["energy"].shape == seen["reached_max_treedepth"].shape == (4, 500)


@pytest.mark.exhaustive
@pytest.mark.parametrize("engine", ["pymc", "bambi"])
@pytest.mark.parametrize("precision", ["log_logistic(500)", "pareto(1, 1.5)"])
def test_a_career_that_allows_any_large_precision_does_not_diverge(engine, precision):
    seasons = table("seasons").query("player == 'carewro01'")
    keys = {"curve": "age + age^2", "hyperpriors": {"precision": precision}, "draws": 8000}
    sampled, exact = (run(seasons, engine=name, **keys) for name in (engine, "direct"))
    assert sampled.study.fits[0].posterior.diagnostics.divergences == 0
    for question in ("log(precision)", "P(max true average >= .360)"):
        assert agree(sampled.ask(question), exact.ask(question))


@pytest.mark.slow
def test_a_run_starts_again_with_smaller_steps_at_its_first_divergence(monkeypatch):
    accepts = []

    def chains(density, effort, *rest, real=nuts._chains):
        for points, seen in real(density, effort, *rest):
            accepts.append(effort.target_accept)
            yield points, seen | {"diverging": np.full(len(points), len(accepts) == 2)}

    monkeypatch.setattr(nuts, "_chains", chains)
    result = cobb(200, 100, jobs=3)
    assert accepts == [0.9] * 2 + [0.99] * 4
    assert result.study.fits[0].posterior.diagnostics.divergences == 0


@pytest.mark.slow
def test_draws_do_not_depend_on_the_number_of_cores():
    one, three = (cobb(200, 100, jobs).study.fits[0].posterior for jobs in (1, 3))
    np.testing.assert_equal(one.parameters, three.parameters)


@pytest.mark.slow
def test_two_for_ten_is_the_conjugate_posterior_whatever_a_user_has_set():  # Beta(4, 14)
    settings = ["inference.engine=pymc", "inference.draws=2000", "inference.tune=300"]
    with pytensor.config.change_flags(floatX="float32", numba__cache=False):
        result = bayesspec.run(bayesspec.load(SPECS / "one_batter.yaml", settings), jobs=1)
        assert pytensor.config.floatX == "float32"
    assert_near(result.answers["average"], 4 / 18)
    assert_near(result.answers["hits_300"], 0.20191)
