"""Fits without their analysis, and comparisons of their draws with answers found in other ways."""

import numpy as np
import pytest
from scipy import special

import bayesspec
from bayesspec.engines import registry
from bayesspec.engines.posterior import standard_error
from bayesspec.model.parameters import own_units
from bayesspec.runtime.threads import computing

BINOMIAL, POISSON = {"successes": "y", "trials": "n"}, {"events": "y", "exposure": "n"}
KNOWN_ERROR, WEIGHTED = {"value": "y", "se": "n"}, {"value": "y", "weight": "n"}


def fit(data, outcome, model, engine="sparse", jobs=1, **inference):
    """The posterior, and its draws by the names that people read."""
    inference = {"engine": engine, "draws": 4000} | inference
    plan = bayesspec.load({"data": outcome, "model": model, "inference": inference}).check(data)[1]
    with computing(jobs):
        posterior = registry.fit(plan.example, plan.cases[0].settings)
    return posterior, {**posterior.parameters, **own_units(plan.example, posterior.parameters)}


def assert_mean(posterior, draws, expected, slack=0.0):
    error = standard_error(np.asarray(draws, float), posterior.batches)
    assert np.mean(draws) == pytest.approx(expected, abs=4.5 * error + slack)


def assert_marginal(posterior, draws, grid, log_mass):
    """The draws against a grid's mass, in its middle and in both tails."""
    nodes, inverse = np.unique(grid, return_inverse=True)
    below = np.cumsum(np.bincount(inverse.ravel(), special.softmax(log_mass).ravel()))
    for share in (0.08, 0.5, 0.92):
        at = np.abs(below - share).argmin()
        assert_mean(posterior, draws < (nodes[at] + nodes[at + 1]) / 2, below[at], slack=0.003)
