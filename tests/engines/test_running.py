"""Choosing an engine, judging its draws, and the compile cache."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import bayesspec
from bayesspec.engines.mixing import diagnose
from bayesspec.engines.posterior import Diagnostics, Posterior, standard_error
from bayesspec.engines.weights import Weights

SPECS = Path(__file__).parents[2] / "specs"
COBB = SPECS / "ty_cobb.yaml"
GROUPED = "model.curve=age + (1 | era)", "data.define.era=(age > 25) + (age > 33)"


@pytest.mark.parametrize(
    ("settings", "engine"),
    [
        ((), "direct"),
        (GROUPED, "pymc"),
        (("model.curve=smooth(age)",), "pymc"),
        ((*GROUPED, "model.curve=(1 + age | era)"), "pymc"),
    ],
)
def test_auto_takes_the_first_engine_that_fits(settings, engine):
    assert bayesspec.load(COBB, settings).check()[1].engine == engine


@pytest.mark.parametrize(
    ("spec", "engine", "reason"),
    [
        ("league_aging", "bambi", "no correlated group terms"),
        ("cobb_joint", "bambi", "no joint hyperprior"),
        ("cobb_smooth", "direct", "a group term or a smooth"),
        ("cobb_joint", "laplace", "joint hyperprior"),
    ],
)
def test_an_engine_that_cannot_fit_says_why_and_names_one_that_can(spec, engine, reason):
    path = SPECS / f"{spec}.yaml"
    with pytest.raises(bayesspec.SpecError, match=reason) as refusal:
        bayesspec.load(path, [f"inference.engine={engine}"]).check()
    advised = refusal.value.problems[0].remedy.split("`")[1]
    assert bayesspec.load(path, [f"inference.engine={advised}"]).check()[1].engine == advised


def posterior_with(**seen):
    return Posterior(
        "pymc", {"coefficients": np.zeros((1, 4000))}, np.arange(9), Diagnostics(**seen), 4
    )


@pytest.mark.parametrize(
    ("seen", "shortfalls", "is_trusted"),
    [
        ({"effective_draws": 900, "r_hat": 1.004, "divergences": 0}, [], True),
        ({"r_hat": 1.02}, ["R-hat"], True),
        ({"r_hat": 1.2}, ["R-hat"], False),
        ({"effective_draws": 250}, ["effective draws"], True),
        ({"effective_draws": 50}, ["effective draws"], False),
        ({"divergences": 2}, ["divergences"], True),
        ({"divergences": 200}, ["divergences"], False),
        ({"pareto_k": 0.9}, ["Pareto k"], False),
    ],
)
def test_diagnostics_are_graded(seen, shortfalls, is_trusted):
    posterior = posterior_with(**seen)
    assert [shortfall.check for shortfall in posterior.shortfalls] == shortfalls
    assert posterior.is_trusted == is_trusted


def test_a_stuck_chain_is_noticed_and_its_parameter_named():
    model, rng = bayesspec.load(COBB).check()[1].example, np.random.default_rng(0)
    precision = rng.normal(500, 10, 4000) + np.repeat([0, 0, 0, 40], 1000)
    seen = diagnose(
        model, {"coefficients": rng.normal(size=(3, 4000)), "precision": precision}, 4, 0
    )
    assert seen.r_hat > 1.2
    assert seen.slowest == "precision"


@pytest.mark.parametrize("k", [0.5, 0.9])
def test_pareto_k_recovers_the_tail_of_the_weights(k):
    logs = -k * np.log(np.random.default_rng(0).random(200_000))
    assert Weights.from_logs(logs).pareto_k == pytest.approx(k, abs=0.15)


def test_batch_means_allow_for_autocorrelation():
    chains = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(200, 8000)))
    errors = standard_error(chains, np.arange(0, 8000, 200))
    assert errors.mean() == pytest.approx(1 / (1 - 0.8) / np.sqrt(8000), rel=0.05)
