"""Each term and input on NUTS and on `sparse`, which share no sampling code."""

import numpy as np
import pandas as pd
import pytest
from fitting import agree, run
from scipy.special import expit


def league():
    rng, (player, step) = np.random.default_rng(0), np.divmod(np.arange(96), 8)
    year = 2000 + step + (step > 4)  # with a gap
    form = np.convolve(rng.normal(0, 0.2, 98), np.ones(3), "valid")
    own = rng.normal(0, 0.3, 12)[player] + rng.normal(0, 0.05, 12)[player] * step
    rival, at_bats = (player + rng.integers(1, 12, 96)) % 12, rng.integers(40, 400, 96)
    hits = rng.binomial(at_bats, expit(-1 + 0.3 * np.sin(step) + own + form))
    hidden = np.where(hits < 20, "<20", hits.astype(str))
    columns = {"player": player, "rival": rival, "year": year, "arm": step % 2}
    return pd.DataFrame(columns | {"AB": at_bats, "H": hits, "hidden": hidden})


def each(name, *questions, marks=pytest.mark.exhaustive, **keys):
    return pytest.param(questions, keys, id=name, marks=marks)


def logs(*parameters):
    return [f"log({parameter})" for parameter in parameters]


DRIFT, WALK = "drift(year | player)", "walk(year | player)"


@pytest.mark.parametrize(
    ("questions", "keys"),
    [
        each(
            "walk and versus",
            *logs("sd(walk(year))", "sd(versus(player, rival))"),
            curve="0 + walk(year) + versus(player, rival)",
            prior="none",
            marks=pytest.mark.slow,
        ),
        each("drift", *logs("sd(drift(year))", "half_life(drift(year))"), curve="drift(year)"),
        each(
            "walk and drift, by group",
            *logs(f"sd({DRIFT})", f"half_life({DRIFT})"),
            f"sd({WALK})",
            curve=f"{WALK} + {DRIFT}",
            prior="none",
            draws=16_000,  # NUTS mixes slowly between two terms that share their variance.
        ),
        each("season", *logs("sd(season(year, 6))"), curve="season(year, 6) + (1 | player)"),
        each("bends", *logs("sd(smooth(year | player))"), curve="smooth(year | player)"),
        *(
            each(term, *logs(f"sd({term})"), curve=term, prior="none")
            for term in (f"{kind}(year | versus(player, rival))" for kind in ("walk", "drift"))
        ),
        each("correlated", "cor(player)", "sd(player, year)", curve="year + (1 + year | player)"),
        each("scatter", "scatter(arm)", *logs("precision"), scatter="arm"),
        each("learn_from", "sd(player)", curve="(1 | player)", learn_from="AB >= 100"),
        each("ranges", *logs("precision"), outcome={"successes": "hidden", "trials": "AB"}),
    ],
)
def test_nuts_agrees_with_the_sparse_engine(questions, keys):
    data, keys = league(), keys | {"id": ["player", "year"]}
    nuts, sparse = (run(data, engine=engine, **keys) for engine in ("pymc", "sparse"))
    assert "failed" not in (nuts.status, sparse.status)
    for question in (*questions, "true rate", "P(max true rate > .6)"):
        assert agree(nuts.ask(question), sparse.ask(question)), question
