"""Choosing an engine, judging its draws, and the compile cache."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import bayesspec
from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.engine import diagnose
from bayesspec.engines.posterior import Diagnostics, Posterior, standard_error
from bayesspec.engines.weights import Weights

SPECS = Path(__file__).parents[2] / "specs"
COBB = SPECS / "ty_cobb.yaml"
GROUPED = "model.curve=age + (1 | era)", "data.define.era=(age > 25) + (age > 33)"


@pytest.mark.parametrize(
    ("settings", "engine"),
    [
        ((), "direct"),
        (GROUPED, "bambi"),
        (("model.curve=smooth(age)",), "bambi"),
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


@pytest.mark.parametrize("size", [10, 1000])
def test_a_ridge_is_made_round(size):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(size, 2)))[0]
    curvature = np.eye(size) + axes * [400, -0.98] @ axes.T
    plain = Coordinates.scaled(np.zeros(size), np.ones(size))
    stretch = plain.rounded(lambda x: -curvature @ x, np.ones(size, bool)).variables(np.eye(size))
    assert np.linalg.eigvalsh(stretch @ curvature @ stretch) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("engine", ["bambi"])
def test_the_compile_cache_serves_other_data_holds_none_and_changes_no_answer(tmp_path, engine):
    cache, rng = tmp_path / "cache", np.random.default_rng(0)
    spec = tmp_path / "spec.yaml"
    spec.write_text("data: {value: y, se: se}\nmodel: {prior: none, curve: x + (1 | g)}\n")
    tables = [
        pd.DataFrame(
            {
                "y": rng.normal(size=n),
                "se": 1.0,
                "x": rng.normal(size=n),
                "g": np.arange(n) % groups,
            }
        )
        for n, groups in ((40, 8), (57, 11))
    ]

    def run(table, jobs):
        table.to_csv(tmp_path / "data.csv", index=False)
        options = ["--data", tmp_path / "data.csv", "--engine", engine, "--jobs", jobs]
        command = [
            sys.executable,
            "-m",
            "bayesspec",
            "run",
            spec,
            "--json",
            "--no-report",
            *options,
        ]
        flags = {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
        done = subprocess.run(command, env=os.environ | flags, capture_output=True, check=True)
        return json.loads(done.stdout), {p: p.read_bytes() for p in cache.rglob("*.nb?")}

    cold, compiled = run(tables[0], "2")
    assert compiled
    assert run(tables[1], "2")[1] == compiled
    assert run(tables[0], "1")[0] == cold
    model = bayesspec.load(spec).check(tables[0])[1].example
    secrets = [*model.rows.y, *model.design.matrix[:, 1], model.priors.coefficients[0].arguments[1]]
    everything = b"".join(compiled.values())
    assert not any(np.float64(value).tobytes() in everything for value in secrets)
