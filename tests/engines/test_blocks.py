"""A factor in blocks gives what one factor gives, for every family and kind of design."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from engines.exact import BINOMIAL, KNOWN_ERROR, POISSON, assert_marginal, assert_mean, fit
from scipy import special

import bayesspec
from bayesspec.engines.posterior import standard_error
from bayesspec.engines.sparse import engine, field

CROSSED = "x + (1 | a) + (1 | b)"


def simulated(rows=600, levels=24):
    rng = np.random.default_rng(rows)
    a, b, c = rng.integers(levels, size=(3, rows))
    x, n = rng.normal(size=rows), rng.integers(3, 12, rows)
    effects = rng.normal(0, 0.5, (4, levels))
    eta = 0.3 * x + effects[0, a] + effects[1, b] + effects[2, a] * x / 2 + rng.normal(0, 0.4, rows)
    columns = {
        "a": a,
        "b": b,
        "c": c,
        "x": x,
        "n": n,
        "team": a % 6,
        "t": rng.integers(4, size=rows),
    }
    columns |= {
        "rival": (a + rng.integers(1, levels, rows)) % levels,
        "arm": rng.choice([*"AB"], rows),
    }
    columns |= {"y": rng.binomial(n, special.expit(eta)), "se": rng.uniform(0.3, 1, rows)}
    columns |= {"v": rng.normal(eta, columns["se"]), "amount": rng.gamma(3, np.exp(eta) / 3)}
    return pd.DataFrame(columns | {"stars": np.digitize(eta + rng.logistic(size=rows), [-1, 0, 1])})


@pytest.fixture
def in_blocks(monkeypatch):
    def split():
        monkeypatch.setattr(field, "SMALL_FACTOR", 0)
        monkeypatch.setattr(field, "FACTOR_A_ROW", 0)
        monkeypatch.setattr(field, "WELL_CONNECTED", 0)
        monkeypatch.setattr(engine, "_is_poor", lambda *_: False)

    return split


NONE, VALUE, ERRORS = {"prior": "none"}, {"value": "v"}, {"value": "v", "se": "se"}
CASES = {
    "slopes": (BINOMIAL, NONE | {"curve": "x + (1 + x | a) + (1 | b)"}),
    "nested": (VALUE, {"curve": f"{CROSSED} + (1 | team)"}),
    "versus": (POISSON, NONE | {"curve": "x + versus(a, rival)"}),
    "beta": (BINOMIAL, {}),
    "logit-normal": (BINOMIAL, {"prior": "logit-normal"}),
    "rating": ({"rating": "stars"}, {}),
    "three groupings": (BINOMIAL, NONE | {"curve": f"{CROSSED} + (1 | c)"}),
    "drift": (VALUE, {"curve": f"{CROSSED} + drift(t | a)"}),
    "gamma": (POISSON, {}),
    "log-normal": (POISSON, {"prior": "log-normal"}),
    "normal": (ERRORS, {}),
    "student-t": (ERRORS, {"prior": "student-t"}),
    "scatter": (VALUE, {"scatter": "arm"}),
    "censored": ({"value": "amount", "censored": "x > 1"}, {"likelihood": "weibull"}),
    "zeros": ({"events": "y * (c > 5)", "exposure": "n"}, NONE | {"zeros": 1}),
    "bounded": (VALUE, {"hyperpriors": {"x": "uniform(0.3, 1)"}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_blocks_agree_with_one_factor(case, in_blocks):
    outcome, model = CASES[case]
    arguments = simulated(), outcome, {"curve": CROSSED} | model
    whole, expected = fit(*arguments, draws=1600)
    in_blocks()
    split, found = fit(*arguments, draws=1600)
    assert split.is_trusted
    for name, draws in expected.items():
        for theirs, ours in zip(*(np.atleast_2d(x)[:3] for x in (draws, found[name])), strict=True):
            pairs = (theirs, ours), (np.abs(theirs - theirs.mean()), np.abs(ours - theirs.mean()))
            for known, own in pairs:
                error = standard_error(known, whole.batches)
                assert_mean(split, own, known.mean(), slack=3 * error + 1e-12)


def test_blocks_agree_with_dense_algebra(in_blocks):
    in_blocks()
    data = simulated(200, 15).assign(y=lambda rows: rows.v, n=0.7)
    hyperpriors = {"sd(a)": "half_normal(1)", "sd(b)": 0.5, "intercept": "normal(0, 2)"}
    model = {"prior": "none", "curve": "(1 | a) + (1 | b)", "hyperpriors": hyperpriors}
    posterior, draws = fit(data, KNOWN_ERROR, model)

    a, b = (np.equal.outer(*[data[name].to_numpy()] * 2) for name in "ab")
    sds = (np.arange(100) + 0.5) * 0.02
    covariances = np.multiply.outer(sds**2, a) + 0.25 * b + 4 + 0.49 * np.eye(200)
    solved = np.linalg.solve(covariances, data.y.to_numpy())
    log = -(solved @ data.y.to_numpy() + np.linalg.slogdet(covariances)[1] + sds**2) / 2
    assert_marginal(posterior, draws["sd(a)"], sds, log)
    assert_mean(posterior, draws["intercept"], special.softmax(log) @ (4 * solved.sum(axis=1)))


def field_of(data, curve):
    plan = bayesspec.load({"data": VALUE, "model": {"curve": curve}}).check(data)[1]
    return field.Field(plan.example, may_split=True)


def test_only_a_factor_that_would_fill_in_is_split_and_nested_groups_stay_together():
    data = simulated(30_000, 3_000).assign(team=lambda rows: rows.a % 100)
    assert not field_of(data, "(1 | a) + (1 | team)").is_split
    split = field_of(data, "(1 | a) + (1 | b) + (1 | team)")
    a, b, team = (len({*split.ordering.blocks[nodes]}) for nodes in split.term_nodes)
    assert (a, b, team) == (100, data.b.nunique(), 100)


@pytest.mark.slow
@pytest.mark.parametrize("missed", [0, 3], ids=["seen in warm-up", "seen only after it"])
def test_a_barely_connected_design_goes_back_to_one_factor(in_blocks, monkeypatch, missed):
    is_poor, made, looks = engine._is_poor, [], count()
    in_blocks()
    monkeypatch.setattr(engine, "_is_poor", lambda tuner: next(looks) >= missed and is_poor(tuner))
    monkeypatch.setattr(
        engine, "Field", lambda *a, **k: made.append(field.Field(*a, **k)) or made[-1]
    )
    rng, a = np.random.default_rng(0), np.repeat(np.arange(300), 8)
    b = a + (rng.random(len(a)) < 0.15)
    v = rng.normal(size=300)[a] + rng.normal(size=301)[b] + rng.normal(0, 0.1, len(a))
    data = pd.DataFrame({"a": a, "b": b, "v": v})
    posterior, _ = fit(data, VALUE, {"curve": "(1 | a) + (1 | b)"}, draws=800)
    assert [each.is_split for each in made] == [True, False]
    assert posterior.is_trusted
