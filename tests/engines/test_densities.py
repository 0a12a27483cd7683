"""The engines share one posterior: their log densities are equal at random points."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytensor
import pytest
from scipy import special

import bayesspec
from bayesspec.engines.direct.surface import Surface
from bayesspec.engines.nuts import bambi, pymc
from bayesspec.engines.nuts.graph import TENSOR, Graph
from bayesspec.model.arrays import NUMPY, log_gamma, log_rising

COBB = pd.read_csv(Path(__file__).parents[2] / "specs" / "data" / "ty_cobb.csv")
COBB["era"] = COBB.year // 5
RATE, EVENTS = {"successes": "H", "trials": "AB"}, {"events": "H", "exposure": "AB"}
VALUE, WEIGHTED = {"value": "H / AB", "se": "0.5 / sqrt(AB)"}, {"value": "H / AB", "weight": "AB"}
QUADRATIC = {"curve": "age + age^2"}
INTEGRATED = [
    (RATE, QUADRATIC | {"hyperpriors": {"precision": "pareto(1, 1.5)"}}),
    (RATE, {"prior": "none", "curve": "0 + factor(era)"}),
    (EVENTS, {"curve": "spline(age, df=3) + offset(age / 100)"}),
    (VALUE, QUADRATIC | {"hyperpriors": {"age^2": "uniform(-1, 0)", "age": 0.03}}),
    (WEIGHTED, QUADRATIC),
]
SAMPLED = [
    (RATE, {"prior": "beta(2, 6)"}),
    (RATE, {"prior": "logit-normal", "curve": "smooth(age)"}),
    (EVENTS, {"curve": "age + (1 + age || era)", "hyperpriors": {"sd(era, age)": 0.01}}),
    (VALUE, {"prior": "student-t"}),
    (WEIGHTED, {"prior": "normal"}),
]


def model_of(outcome, model):
    return bayesspec.load({"data": outcome, "model": model}).check(COBB)[1].example


def evaluate(expressions, given):
    mode = pytensor.compile.Mode(linker="py", optimizer="minimum_compile")
    return pytensor.function([*given], expressions, mode=mode, on_unused_input="ignore")(
        *given.values()
    )


def at_points(builder, model, shifts):
    """The log density and the parameters, with every variable shifted from its start."""
    graph = Graph(model)
    built = bambi.build(graph).backend.model if builder == "bambi" else pymc.build(graph)
    outputs = [built.logp(), *built.replace_rvs_by_values([*graph.parameters.values()])]
    for shift in shifts:
        point = {
            built.rvs_to_values[rv]: np.asarray(
                graph.starts[rv.name][0] + shift * graph.starts[rv.name][1]
            )
            for rv in built.free_RVs
        }
        density, *values = evaluate(outputs, point)
        yield float(density), dict(zip(graph.parameters, values, strict=True))


SHIFTS = np.random.default_rng(0).normal(0, 2, 3)


@pytest.mark.parametrize(("outcome", "spec"), INTEGRATED + SAMPLED)
def test_bambi_and_pymc_build_the_same_density(outcome, spec):
    model = model_of(outcome, spec)
    for one, other in zip(*(at_points(b, model, SHIFTS) for b in ("bambi", "pymc")), strict=True):
        assert np.isfinite(one[0])
        assert one[0] == pytest.approx(other[0], rel=1e-10)
        assert one[1].keys() == other[1].keys()
        for name, values in one[1].items():
            assert values == pytest.approx(other[1][name])


@pytest.mark.parametrize(("outcome", "spec"), INTEGRATED)
def test_direct_has_that_density_too(outcome, spec):
    model = model_of(outcome, spec)
    surface, evidence = Surface(model), model.evidence
    constant = model.outcome.log_constant(evidence.y, evidence.size).sum()
    for density, found in at_points("pymc", model, SHIFTS):
        pairs = zip(model.priors.coefficients, found["coefficients"], surface.free, strict=True)
        coefficients = np.array([[prior.unconstrain(x)] for prior, x, is_free in pairs if is_free])
        scale = [prior.unconstrain(found[name]) for name, prior in model.free_scales.items()]
        assert surface.log_density(
            np.array(scale or [0.0]), coefficients
        ) + constant == pytest.approx(density, rel=1e-9)


@pytest.mark.parametrize("x", [1e-200, 1e-8, 0.3, 3.999, 4.0, 50.0, 1e6, 1e12, 1e30, 1e120])
def test_the_rising_factorial_is_stable_for_any_precision(x):
    exact = np.log(x + np.arange(500)).sum()
    symbolic = evaluate(log_rising(TENSOR, pytensor.tensor.as_tensor(np.float64(x)), 500.0), {})
    assert log_rising(NUMPY, np.float64(x), 500.0) == pytest.approx(exact, rel=1e-12, abs=1e-8)
    assert symbolic == pytest.approx(exact, rel=1e-12, abs=1e-8)
    assert log_rising(NUMPY, np.float64(x), 0.0) == 0
    assert log_gamma(NUMPY, np.float64(x)) == pytest.approx(special.gammaln(x), rel=1e-12, abs=1e-8)
