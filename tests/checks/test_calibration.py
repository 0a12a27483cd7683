from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesspec
from bayesspec.checks.calibration import _judge
from bayesspec.engines import registry
from bayesspec.engines.posterior import Diagnostics
from bayesspec.model.parameters import COEFFICIENTS, draw_from_prior

TABLE = pd.DataFrame(
    {"x": np.arange(12), "y": [9, 14, 7, 18, 12, 22, 11, 25, 16, 30, 19, 21], "n": 80, "se": 4}
)
TABLE["hidden"] = TABLE.y.astype(str).where(TABLE.y > 7, "<8")
BINOMIAL = {"successes": "y", "trials": "n"}
# A posterior of twice the width covers 99.9%, which fewer simulations cannot tell from 90%.
ENOUGH = 200
MODELS = {
    "beta": (BINOMIAL, {"prior": "beta", "curve": "x"}),
    "gamma": ({"events": "y", "exposure": "n"}, {"prior": "gamma", "curve": "x"}),
    "normal": ({"value": "y", "se": "se"}, {"prior": "normal", "curve": "x"}),
    "none": (BINOMIAL, {"prior": "none", "curve": "x"}),
    "unknown noise": ({"value": "y"}, {"prior": "none", "curve": "x"}),
    "ranges": (BINOMIAL | {"successes": "hidden"}, {"prior": "beta"}),
    "learn_from": (BINOMIAL, {"prior": "beta", "learn_from": "x > 3"}),
    "fixed": (BINOMIAL, {"prior": "beta(2, 6)"}),
}


def calibrate(name, simulations):
    data, model = MODELS[name]
    spec = {"data": data, "model": model, "inference": {"engine": "direct"}}
    return bayesspec.calibrate(spec, TABLE, simulations=simulations, jobs=1)


def assert_nominal(found):
    assert found.is_calibrated
    counted = found.simulations - found.untrusted
    assert counted >= 0.8 * found.simulations
    for quantity in found.quantities:
        assert quantity.coverage == pytest.approx(0.9, abs=4 * np.sqrt(0.9 * 0.1 / counted))


@pytest.fixture
def tamper(monkeypatch):
    """Replaces every fit with `change(model, posterior)`."""

    def install(change, fit=registry.fit):
        monkeypatch.setattr(registry, "fit", lambda model, how: change(model, fit(model, how)))

    return install


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_direct_is_calibrated(name):
    assert_nominal(calibrate(name, ENOUGH))


def stretched(by, names):
    def change(model, posterior):
        draws = {name: posterior.parameters[name] for name in names}
        wider = {name: by * x + (1 - by) * x.mean(-1, keepdims=True) for name, x in draws.items()}
        return replace(posterior, parameters=posterior.parameters | wider)

    return change


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 2])
def test_sparse_is_calibrated_with_a_process_and_scatter(width, tamper):
    """Few fits are affordable, so all quantities' ranks are pooled. Of uniform ranks 40% lie in
    the four outer bins; at twice the width, 9% do."""
    tamper(stretched(width, [COEFFICIENTS, "walk(x)", "scatter", "noise", "sd(walk(x))"]))
    model = {"prior": "none", "curve": "walk(x)", "scatter": "x"}
    model["hyperpriors"] = {"noise": "log_normal(2, .1)", "sd(walk(x))": "log_normal(0, .1)"}
    spec = {"data": {"value": "y"}, "model": model, "inference": {"draws": 400}}
    found = bayesspec.calibrate(spec, TABLE, simulations=30, jobs=1)
    assert found.engine == "sparse" and (found.is_calibrated or width > 1)
    assert {"sd(walk(x))", "scatter(x)"} <= {quantity.name for quantity in found.quantities}
    bins = np.sum([quantity.histogram for quantity in found.quantities], axis=0)
    error = np.sqrt(0.4 * 0.6 / (4 * 30))  # The four parameters' ranks are nearly independent.
    assert (abs(0.6 - bins[2:-2].sum() / bins.sum()) < 3.5 * error) == (width == 1)


@pytest.mark.parametrize("width", [0.5, 2])
def test_a_sampler_that_is_too_narrow_or_too_wide_is_caught(width, tamper):
    tamper(stretched(width, [COEFFICIENTS]))
    found = calibrate("beta", ENOUGH)
    assert not found.is_calibrated
    assert {"intercept", "coef(x)"} <= {quantity.name for quantity in found.suspects}


def test_a_sampler_that_ignores_the_data_is_caught(tamper):
    rng = np.random.default_rng(1)
    tamper(lambda model, fit: replace(fit, parameters=draw_from_prior(model, rng, fit.draws)))
    assert "log likelihood" in [quantity.name for quantity in calibrate("none", 40).suspects]


def test_there_is_no_pass_when_most_fits_fail(tamper):
    def fail_mostly(model, posterior):
        return replace(posterior, diagnostics=Diagnostics(converged=model.rows.y.sum() % 4 == 0))

    tamper(fail_mostly)
    found = calibrate("none", 40)
    assert (found.suspects, found.is_calibrated) == ([], False)


@pytest.mark.parametrize("power", [0.6, 1.6])
def test_the_test_of_uniform_ranks_is_scipys(power):
    inner = 0.05 + 0.9 * np.linspace(0.01, 0.99, 90) ** power
    ranks = np.concatenate([np.linspace(0, 0.04, 5), inner, np.linspace(0.96, 1, 5)])
    expected = 2 * stats.kstest(ranks, "uniform").pvalue
    assert _judge("x", ranks, 0.9).p_value == pytest.approx(expected, rel=1e-3)


def test_an_interval_that_always_holds_the_truth_is_too_wide():
    ranks = np.linspace(0.051, 0.949, 100)
    assert _judge("x", ranks, 0.9).p_value == pytest.approx(4 * 0.9**100)
