"""`walk` and `drift` at times that the fit did not see, against their covariance functions."""

import numpy as np
import pandas as pd
import pytest
from fitting import model, planted

from bayesspec.model.kept import RecentDraws
from bayesspec.model.terms.processes import Process
from bayesspec.runtime.randomness import Stream

FITTED = np.array([2.0, 3.5, 11.0])
TABLE = pd.DataFrame({"year": range(6), "t": [*FITTED] * 2, "g": [*"aaabbb"], "H": 9, "AB": 30})
NEW = np.array([-4.3, 1.0, 2.7, 4.0, 10.9, 12.0, 12.1, 40.0])
STREAM = Stream.seeded(1)


def process(kind, draws):
    term = model(TABLE, prior="none", curve=f"(1 | g) + {kind}(t | g)").curve.latents[-1]
    parameters = {f"sd({term.name})": np.full(draws, 2.0)}
    parameters[f"half_life({term.name})"] = np.full(draws, 5.0)
    parameters[term.name] = term.draw(parameters, np.random.default_rng(0))[0]
    return term, parameters


@pytest.mark.parametrize("kind", ["walk", "drift"])
@pytest.mark.parametrize("group", ["a", "new"])
def test_new_times_have_the_covariance_of_the_process(kind, group):
    term, parameters = process(kind, 20_000)
    x = term.extend(
        [(group, t) for t in NEW], np.arange(len(NEW)), parameters, STREAM, RecentDraws()
    )[0]
    times, start = NEW, NEW[0]
    if group == "a":
        fitted = parameters[term.name][: term.size // 2]
        x, times, start = np.vstack([x, fitted]), np.r_[NEW, FITTED[-len(fitted) :]], FITTED[0]
    apart, out = np.abs(times[:, None] - times), np.abs(times - start)
    expected = 4 * ((out[:, None] + out - apart) / 2 if kind == "walk" else 2 ** (-apart / 5))
    error = np.sqrt(2 * np.outer(*[np.diag(expected)] * 2) / 20_000)
    assert (np.abs(np.cov(x) - expected) <= 4.5 * error).all()


@pytest.mark.parametrize("kind", ["walk", "drift"])
def test_a_node_has_the_same_draws_in_any_company_and_takes_few_steps(kind, monkeypatch):
    term, parameters = process(kind, 5)
    nodes = [(group, 12 + step / 2) for group in "ab" for step in range(1000)]
    together = term.extend(nodes, np.arange(len(nodes)), parameters, STREAM, RecentDraws())
    bridge, steps = Process._bridge, []
    monkeypatch.setattr(Process, "_bridge", lambda *given: steps.append(1) or bridge(*given))
    for at in (0, 777, 1999):
        alone = term.extend(nodes[at : at + 1], np.arange(1), parameters, STREAM, RecentDraws())
        assert np.array_equal(alone[:, 0], together[:, at])
    assert len(steps) < 3 * 2 * np.log2(1000)


def test_a_forecast_too_large_to_keep_draws_each_node_about_once(monkeypatch):
    rows = [{"year": 9 + i, "t": 12 + i // 2, "g": "ab"[i % 2]} for i in range(600)]
    keys = {"prior": "none", "curve": "(1 | g) + drift(t | g)", "forecast": {"rows": rows}}
    whole = planted(TABLE, draws=100, **keys).forecast.linear(np.arange(600))
    monkeypatch.setattr("bayesspec.model.kept.MOST_KEPT_CELLS", 8 * 100 * 100)
    bridge, steps = Process._bridge, []
    monkeypatch.setattr(Process, "_bridge", lambda *given: steps.append(1) or bridge(*given))
    forecast = planted(TABLE, draws=100, **keys).forecast
    parts = [forecast.linear(block) for block in np.split(np.arange(600), 60)]
    assert np.concatenate(parts) == pytest.approx(whole) and len(steps) < 700
    steps.clear()
    assert forecast.linear(np.arange(10)) == pytest.approx(whole[:10]) and steps
