"""Both builders' log densities against SciPy's and dense algebra, with nothing compiled."""

from unittest.mock import Mock

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from fitting import BINOMIAL, COBB, KNOWN_ERROR, POISSON, WEIGHTED, model
from pytensor.graph import rewrite_graph
from translations import HIDDEN, ROWS, discrepancies, evaluator

from bayesspec.engines.nuts import bambi, density, pymc
from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.density import log_density
from bayesspec.engines.nuts.distributions import PRIORS, TENSOR, with_prior
from bayesspec.engines.nuts.obstacles import bambi_obstacle
from bayesspec.model.arrays import NUMPY, log_rising
from bayesspec.model.priors.distributions import DISTRIBUTIONS
from bayesspec.model.priors.prior import Prior

STATED = {"age^2": "uniform(-1, 0.5)", "age": 0.03, "half": "logistic(0, 2)"}
CASES = {
    "years": (BINOMIAL, {"curve": "year + year^2", "hyperpriors": {"precision": "pareto(1, 2)"}}),
    "cells": (BINOMIAL, {"prior": "none", "curve": "0 + era:half"}),
    "functions": (
        POISSON,
        {"curve": "spline(age, df=2) + hinge(day, 19760):half + log(AB) + offset(age / 100)"},
    ),
    "stated": (KNOWN_ERROR, {"curve": "age + age^2 + half", "hyperpriors": STATED}),
    "welch": (WEIGHTED, {"curve": "factor(code)"}),
    "fixed": (POISSON, {"prior": "gamma(2, 6)"}),
    "smooth": (BINOMIAL, {"prior": "logit-normal", "curve": "smooth(age)"}),
    "groups": (
        POISSON,
        {"curve": "(1 + age + half || era) + (1 | code:half)", "hyperpriors": {"sd(era, age)": 1}},
    ),
    "student-t": (KNOWN_ERROR, {"prior": "student-t", "learn_from": "AB > 400"}),
    "ranges": ({**BINOMIAL, "successes": "hidden", **HIDDEN}, {"scatter": "log(AB)"}),
    "sampled ranges": (
        {**POISSON, "events": "hidden", **HIDDEN},
        {"prior": "log-normal", "scatter": "half"},
    ),
    "correlated": (WEIGHTED, {"prior": "normal", "curve": "(1 + age + half | era)"}),
    "processes": (BINOMIAL, {"curve": "era + walk(day) + drift(age | half) + walk(year | era)"}),
    "versus": (BINOMIAL, {"prior": "none", "curve": "0 + versus(era, rival)"}),
    "season": (POISSON, {"curve": "season(day, 45)"}),
    "bends and sides": (
        BINOMIAL, {"prior": "none", "curve": "smooth(age | half) + walk(day | versus(era, rival))"},
    ),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_nuts_samples_the_posterior_of_the_other_engines(case):
    outcome, keys = CASES[case]
    made = model(ROWS, outcome=outcome, **keys)
    for builder in [pymc] if bambi_obstacle(made) else [pymc, bambi]:
        first, second = discrepancies(made, builder.target(made))
        assert first == pytest.approx(second, abs=1e-4), builder.__name__


@pytest.mark.parametrize("builder", [pymc, bambi])
def test_compiled_code_holds_no_data_and_so_serves_any(builder, monkeypatch):
    compiled = []
    monkeypatch.setattr(density, "_compiled", {})
    monkeypatch.setattr(density, "_compile", lambda *graph: compiled.append(graph) or (Mock(), 0))
    for rows in (ROWS, COBB.assign(AB=COBB.AB + 7), COBB.assign(era=COBB.year // 4)):
        made = model(rows, outcome=KNOWN_ERROR, curve="age + age^2 + (1 | era)")
        target = builder.target(made)
        frame = Coordinates(made, target.has_rows)
        density.compile_density(target.built, target.read(frame.values), frame)
    # nutpie fixes the number of unknowns, so more groups compile again, from the same graph.
    assert len(compiled) == len({size for size, *_ in compiled})
    assert len({density._structure(*graph) for _, *graph in compiled}) == 1


def test_one_row_is_a_model_in_bambi():
    made = model(COBB[:1], prior="beta(2, 6)")
    first, second = discrepancies(made, bambi.target(made))
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_every_prior_has_the_same_density_in_pymc(name):
    assert name in PRIORS
    prior = Prior(name, (1.5, 2.5, 0.7)[: len(DISTRIBUTIONS[name].arguments)], factor=3.0)
    x = prior.quantile(np.array([0.1, 0.8]))
    with pm.Model():
        found = evaluator([], pm.logp(with_prior("x", prior), x))()
    assert found == pytest.approx(prior.log_density(NUMPY, x), abs=1e-7)


@pytest.mark.parametrize("outcome", [BINOMIAL, POISSON])
@pytest.mark.parametrize("precision", [1e9, 1e14, 1e19])
def test_bambis_overdispersed_counts_reach_their_limit(outcome, precision):
    def density_under(**keys):
        built = bambi.build(model(ROWS, outcome=outcome, **keys)).backend.model
        intercept = pt.dscalar()  # A constant would be folded before the stable forms are found.
        logs = log_density(built, {"Intercept": intercept})
        return evaluator([intercept], rewrite_graph(logs, ["canonicalize", "stabilize"]))(-1)

    held = {"hyperpriors": {"precision": precision}}
    assert density_under(**held) == pytest.approx(density_under(prior="none"), abs=1e-3)


@pytest.mark.parametrize("x", [1e-200, 0.3, 4.0, 1e12, 1e120])
def test_the_symbolic_rising_factorial_is_stable_for_any_precision(x):
    found = evaluator([], log_rising(TENSOR, pytensor.tensor.as_tensor(np.float64(x)), 500.0))()
    assert found == pytest.approx(np.log(x + np.arange(500)).sum(), rel=1e-12, abs=1e-8)
