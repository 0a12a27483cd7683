"""The tables of estimates and of groups."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, COBB, POISSON, planted, run
from scipy import special, stats

from bayesspec.analysis.groups import group_tables
from bayesspec.runtime.threads import computing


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
    found = run(data, hyperpriors={"intercept": 1, "spread": "half_cauchy(2)"}, **keys).forecasts
    assert abs(np.log(found.estimate[0]) - 1) < 1 and np.isnan(found.sd[0])


def test_groups_are_tabulated_as_by_hand():
    data = COBB.assign(name=COBB.era.str.upper())
    stated = {"intercept": "normal(-.6, .1)", "age": "normal(0, .01)", "sd(era)": 0.2}
    keys = {"outcome": BINOMIAL | {"label": "name"}, "curve": "age + (1 | era)"}
    fit = planted(data, hyperpriors=stated, draws=1000, **keys)
    with computing(1):
        groups = group_tables(fit)["era"]
    effects, eta = fit.posterior.parameters["1|era"], fit.simulation.linear(np.arange(24))
    weights, line = COBB.AB[8:16], {k: v[1] for k, v in groups.columns.items()}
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
    assert (line["rank_lower"], line["rank"], line["rank_upper"]) == pytest.approx(
        (1, 2, 3), abs=0.1
    )


def test_each_side_of_versus_counts_its_own_wins():
    games = pd.DataFrame({"year": range(3), "a": [*"xyz"], "b": [*"yzx"], "H": [3, 1, 2], "AB": 4})
    strengths = {"versus(a, b)": [1, 0, -1]}
    with computing(1):
        (groups,) = group_tables(
            planted(games, strengths, curve="versus(a, b)", prior="none")
        ).values()
    table = groups.columns
    assert table["successes"].tolist() == [5, 2, 5] and table["rank"].tolist() == [1, 2, 3]
    assert table["estimate"] == pytest.approx(special.expit([1, 0, -1]))
