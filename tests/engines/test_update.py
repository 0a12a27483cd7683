"""Rows outside `learn_from` update their own groups, as exact conditionals say."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, KNOWN_ERROR, near, run, spec
from scipy import integrate, special, stats

import bayesspec

RNG = np.random.default_rng(2)
ROWS = pd.DataFrame({"year": range(48), "g": np.arange(48) // 6, "t": np.arange(48) % 6, "AB": 30})
ROWS = ROWS.assign(room=ROWS.year // 3, H=np.where(ROWS.g == 7, 1, RNG.binomial(30, 0.4, 48)))
SAME_GROUP = np.equal.outer(*[ROWS.g.to_numpy()] * 2)
T = ROWS.t.to_numpy()
COVARIANCES = {
    "(1 | g)": ({"sd(g)": 0.1}, 0.01 * SAME_GROUP),
    "(1 | g) + (1 | room)": (
        {"sd(g)": 0.2, "sd(room)": 0.2},
        0.04 * SAME_GROUP + 0.04 * np.equal.outer(*[ROWS.room.to_numpy()] * 2),
    ),
    "(1 | g) + walk(t | g)": (
        {"sd(g)": 0.1, "sd(walk(t | g))": 0.05},
        SAME_GROUP * (0.01 + 0.0025 * np.minimum.outer(T, T)),
    ),
    "(1 | g) + (1 | t)": (
        {"sd(g)": 0.1, "sd(t)": 0.03},
        0.01 * SAME_GROUP + 0.0009 * np.equal.outer(T, T),
    ),
}


@pytest.mark.parametrize("curve", COVARIANCES)
def test_with_the_population_held_it_is_the_gaussian_conditional(curve):
    held, prior = COVARIANCES[curve]
    keys = {"prior": "none", "curve": curve, "hyperpriors": held | {"intercept": 0.4}}
    result = run(ROWS, outcome=KNOWN_ERROR, learn_from="g != 7 and year != 0", **keys)
    gain = prior @ np.linalg.inv(prior + np.eye(48) * 0.23 / 30)
    found = result.ask("true value")
    assert near(found, 0.4 + gain @ (ROWS.H.to_numpy() / 30 - 0.4), slack=0.002)
    assert found.columns["sd"] == pytest.approx(np.sqrt(np.diag(prior - gain @ prior)), rel=0.1)


@pytest.mark.parametrize("prior", ["none", "beta", "logit-normal"])
def test_a_group_of_counts_matches_quadrature(prior):
    scale = {"beta": {"precision": 20}, "logit-normal": {"spread": 0.5}}.get(prior, {})
    held = {"intercept": -0.4, "sd(g)": 1} | scale
    keys = {"prior": prior, "curve": "(1 | g)", "hyperpriors": held, "draws": 1000}
    found = run(ROWS, learn_from="g != 7", **keys).ask("logit(curve(g=7))")
    x, z = np.linspace(-8, 2, 401), np.linspace(-6, 6, 121)
    p = special.expit(x)
    one = {
        "none": stats.binom.pmf(1, 30, p),
        "beta": stats.betabinom.pmf(1, 30, 20 * p, 20 * (1 - p)),
        "logit-normal": stats.binom.pmf(1, 30, special.expit(x[:, None] + z / 2))
        @ stats.norm.pdf(z),
    }[prior]
    density = one**6 * stats.norm.pdf(x, -0.4)
    mean, square = (
        integrate.trapezoid(x**k * density) / integrate.trapezoid(density) for k in (1, 2)
    )
    assert near(found, mean) and found.sd == pytest.approx(np.sqrt(square - mean**2), rel=0.1)


def test_the_population_is_that_of_the_learning_rows_and_the_result_is_stored_whole(tmp_path):
    given = spec(BINOMIAL, curve="(1 + t || g)", learn_from="g != 7", draws=400)
    result, other = (
        bayesspec.run(given, ROWS.assign(H=ROWS.H.where(ROWS.g < 7, H)), jobs=1) for H in (1, 25)
    )
    assert result.to_json()["parameters"] == other.to_json()["parameters"]
    asked = "curve(g=7)"
    assert result.ask(asked).value < 0.35 < 0.45 < other.ask(asked).value
    stored = bayesspec.open_results(result.save(tmp_path / "results"), jobs=1)
    assert stored.ask(asked).value == pytest.approx(result.ask(asked).value)
