"""The tables of estimates and of groups."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, COBB, KNOWN_ERROR, POISSON, planted, run
from scipy import special, stats

from bayesspec.analysis import estimates
from bayesspec.analysis.groups import group_tables
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.threads import computing

RNG = np.random.default_rng(3)
MANY = pd.DataFrame(
    {"year": range(600), "age": RNG.normal(size=600), "AB": RNG.integers(1, 300, 600)}
)
MANY["H"] = RNG.binomial(MANY.AB, special.expit(-2.5 + 0.2 * MANY.age + RNG.normal(0, 0.6, 600)))


@pytest.mark.parametrize(
    "keys",
    [{"outcome": o} for o in (BINOMIAL, POISSON, KNOWN_ERROR)] + [{"prior": "none"}],
    ids=str,
)
def test_moments_give_what_draws_give(keys, monkeypatch):
    drawn, draw = [], Simulation.true_linear
    monkeypatch.setattr(Simulation, "true_linear", lambda s, i: drawn.extend(i) or draw(s, i))
    result = run(MANY, curve="age", draws=4000, **keys)
    assert len(drawn) < 150
    true, table = result.study.fits[0].simulation.true(np.arange(200)), result.estimates[:200]
    expected = {"estimate": true.mean(axis=1), "sd": true.std(axis=1)}
    expected |= zip(
        ("lower", "median", "upper"), np.quantile(true, [0.05, 0.5, 0.95], axis=1), strict=True
    )
    for name, values in expected.items():
        errors = (table[name] - values) / table.sd
        assert abs(errors.mean()) < 0.04 and errors.std() < 0.06, name


def test_rows_that_the_parameters_move_are_still_drawn(monkeypatch):
    plain = run(curve="age + age^2").estimates
    monkeypatch.setattr(estimates, "MANY_CELLS", 0)
    pd.testing.assert_frame_equal(run(curve="age + age^2").estimates, plain)


def test_a_fixed_prior_gives_closed_forms_with_the_data_beside_them():
    table = run(
        COBB.assign(name="Cobb"), outcome=BINOMIAL | {"label": "name"}, prior="beta(2, 6)"
    ).estimates
    law = stats.beta(2 + COBB.H, 6 + COBB.AB - COBB.H)
    assert table[["estimate", "sd", "lower"]].T.to_numpy() == pytest.approx(
        np.array([law.mean(), law.std(), law.ppf(0.05)])
    )
    assert (table.label[0], table.successes[0], table.trials[0]) == ("Cobb (1905)", 36, 151)


def test_a_forecast_without_a_mean_gets_its_median():
    data = pd.DataFrame({"year": range(3), "H": [2, 900, 40_000], "AB": 10})
    keys = {"outcome": POISSON, "prior": "log-normal", "forecast": {"rows": [{"year": 9}]}}
    fit = planted(data, hyperpriors={"intercept": 1, "spread": "half_cauchy(2)"}, **keys)
    with computing(1):
        found = estimates.true_value_table(fit, fit.forecast)
    assert found["estimate"] == pytest.approx(np.e, rel=0.15) and np.isnan(found["sd"])


def test_groups_are_tabulated_as_by_hand():
    data = COBB.assign(name=COBB.era.str.upper())
    stated = {"intercept": "normal(-.6, .1)", "age": "normal(0, .01)", "sd(era)": 0.2}
    keys = {"outcome": BINOMIAL | {"label": "name"}, "curve": "age + (1 | era)"}
    fit = planted(data, hyperpriors=stated, draws=1000, **keys)
    with computing(1):
        groups = group_tables(fit)["era"]
    effects, eta = fit.posterior.parameters["1|era"], fit.simulation.linear(np.arange(24))
    weights, line = COBB.AB[8:16], {k: v[1] for k, v in groups.table.columns.items()}
    own, mix = (
        np.average(special.expit(x), 0, weights) for x in (eta[8:16], eta[8:16] - effects[1])
    )
    assert (line["era"], line["label"], line["rows"], line["trials"]) == (
        "b",
        "B",
        8,
        weights.sum(),
    )
    assert line["observed"] == pytest.approx(COBB.H[8:16].sum() / weights.sum())
    assert (line["estimate"], line["expected"]) == pytest.approx((own.mean(), mix.mean()))
    assert line["upper"] == pytest.approx(np.quantile(own, 0.95), abs=1e-3)
    assert line["effect"] == pytest.approx(effects[1].mean())
    assert (line["rank_lower"], line["rank"], line["rank_upper"]) == (1, 2, 3)
    assert groups.members.tolist() == [0] * 8 + [1] * 8 + [2] * 8


def test_each_side_of_versus_counts_its_own_wins():
    games = pd.DataFrame({"year": range(3), "a": [*"xyz"], "b": [*"yzx"], "H": [3, 1, 2], "AB": 4})
    strengths = {"versus(a, b)": [1, 0, -1]}
    with computing(1):
        (groups,) = group_tables(
            planted(games, strengths, curve="versus(a, b)", prior="none")
        ).values()
    table = groups.table.columns
    assert table["successes"].tolist() == [5, 2, 5] and table["rank"].tolist() == [1, 2, 3]
    assert table["estimate"] == pytest.approx(special.expit([1, 0, -1]))
