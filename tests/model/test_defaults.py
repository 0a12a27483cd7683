"""Default priors yield to the data, and no harmless change of spec or data moves an answer."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, KNOWN_ERROR, POISSON, agree, model, near, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

QUICK = settings(max_examples=5, derandomize=True, database=None, deadline=None)
CURVES = st.sampled_from(["x + z", "x*z", "x + x^2 + z", "spline(x, 3) + z", "x*side + z"])
STATED = st.sampled_from([{}, {"z": "normal(0.2, 0.1)"}, {"z": "0.3"}])


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    x, trials = rng.normal(size=12), rng.integers(20, 400, 12)
    z = 0.8 * x + rng.normal(size=12)
    hits = rng.binomial(trials, special.expit(-1 + 0.5 * x + 0.2 * z))
    columns = {"x": x, "z": z, "side": ["l", "r"] * 6, "H": hits, "AB": trials}
    return pd.DataFrame({"year": range(12), **columns})


def true_values(data, question="true value", **keys):
    return run(data, **keys).ask({"ask": question, "where": "year < 12"})


@QUICK
@given(tables(), CURVES, STATED, st.integers(0, 11))
def test_splitting_a_rows_trials_changes_nothing(data, curve, stated, row):
    part = data.iloc[[row]].assign(year=12, H=data.H[row] // 2, AB=data.H[row] // 2 + 1)
    split = pd.concat([data, part], ignore_index=True)
    split.loc[row, ["H", "AB"]] -= part[["H", "AB"]].iloc[0]
    keys = {"prior": "none", "curve": curve, "hyperpriors": stated}
    whole, parts = model(data, **keys), model(split, **keys)
    assert parts.design.matrix[:12] == pytest.approx(whole.design.matrix)
    first, second = run(data, **keys), run(split, **keys)
    assert agree(first.ask("true value"), second.ask({"ask": "true value", "where": "year < 12"}))
    assert agree(first.ask("curve(z=1)"), second.ask("curve(z=1)"))
    assert agree(second.ask("intercept"), second.ask("mean(log(curve / (1 - curve)))"))


@QUICK
@given(tables(), CURVES, st.booleans(), st.sampled_from(["beta", "none"]))
def test_swapping_successes_for_failures_mirrors_every_value(data, curve, is_stated, prior):
    keys = {"curve": curve, "prior": prior}
    stated = [{"z": f"normal({mean}, 0.1)"} if is_stated else {} for mean in (0.2, -0.2)]
    swapped = data.assign(H=data.AB - data.H)
    assert agree(
        true_values(data, hyperpriors=stated[0], **keys),
        true_values(swapped, "1 - true value", hyperpriors=stated[1], **keys),
    )


@QUICK
@given(tables(), CURVES, STATED, st.sampled_from([(2000, 1), (0, 1e-6), (-50, 1e4)]))
def test_shifting_or_rescaling_a_predictor_changes_nothing(data, curve, stated, change):
    # With `x:z`, the coefficient of `z` is its slope at x = 0, which a shift does change.
    keys = {"curve": curve, "hyperpriors": {} if curve == "x*z" and change[0] else stated}
    moved = data.assign(x=(data.x + change[0]) * change[1])
    assert agree(true_values(data, **keys), true_values(moved, **keys))


@pytest.mark.parametrize("term", ["year", "year^2", "AB", "half", "year:half", "intercept"])
def test_a_vague_prior_on_one_term_changes_nothing(term):
    keys = {"curve": "year + year^2 + AB + year*half", "id": "age"}
    plain, stated = (run(hyperpriors=own, **keys) for own in ({}, {term: "normal(0, 1e4)"}))
    for question in ("true value", "curve", "coef(year^2)"):
        assert agree(plain.ask(question), stated.ask(question))


def test_a_steep_slope_overrules_the_default_as_quadrature_says():
    dose, hits = np.array([-2.0, -1, 0, 1, 2]), np.array([0, 0, 9, 20, 20])
    data = pd.DataFrame({"year": range(5), "x": dose, "H": hits, "AB": 20})
    level, slope = np.meshgrid(np.linspace(-4, 4, 161), np.geomspace(0.5, 3000, 600))
    rates = special.expit((level + slope * dose[:, None, None]).clip(-30, 30))
    weights = stats.binom.pmf(hits[:, None, None], 20, rates).prod(axis=0) * slope
    weights *= stats.t.pdf(level, 3, 0, 2.5) * stats.t.pdf(slope * dose.std(), 3, 0, 2.5)
    expected = weights[slope > 6].sum() / weights.sum()
    found = run(data, prior="none", curve="x", draws=8000).ask("P(coef(x) > 6)")
    assert expected > 0.3 and near(found, expected, slack=0.005)


@pytest.mark.parametrize("outcome", [None, POISSON, KNOWN_ERROR])
def test_three_large_unlike_rows_leave_their_mean_as_uncertain_as_students_t(outcome):
    """With negligible errors the exact interval is Student's, with two degrees of freedom."""
    data = pd.DataFrame({"year": range(3), "H": [20_000, 26_000, 32_000], "AB": 100_000})
    result = run(data, draws=20_000, **{"outcome": outcome} if outcome else {})
    link = result.study.fits[0].model.outcome.link
    observed = link.forward(data.H / data.AB)
    low, high = stats.t.interval(0.9, 2, observed.mean(), stats.sem(observed))
    found = result.ask("intercept")
    assert 0.85 < (found.upper - found.lower) / (high - low) < 1.5


def test_unstated_predictors_are_held_at_their_mean_weighted_by_trials():
    result, age = run(curve="age + half", prior="none"), np.average(COBB.age, weights=COBB.AB)
    assert result.ask('curve(half="x")').value == pytest.approx(
        result.ask(f'curve(half="x", age={age})').value
    )
