"""Cycles, each group's bends and changing strengths, from the spec to the answers."""

import numpy as np
import pandas as pd
import pytest
from fitting import ask, model, near, planted, run
from scipy.special import expit

import bayesspec
from bayesspec.analysis.groups import group_tables

MEASURED = {"value": "y", "se": "0.5"}


def days(level, count=150, step=7, seed=0):
    day = pd.date_range("2021-01-01", periods=count, freq=f"{step}D")
    elapsed = np.arange(count) * step
    noise = np.random.default_rng(seed).normal(0, 0.5, count)
    return pd.DataFrame({"day": day, "y": level(elapsed) + noise})


def yearly(elapsed):
    return 10 + 2 * np.cos(2 * np.pi * elapsed / 365.25)


def growth():
    age, sex = np.tile(np.arange(30.0), 2), np.repeat(["f", "m"], 30)
    true = np.where(sex == "f", 20 - (age - 10) ** 2 / 30, 25 - (age - 20) ** 2 / 20)
    noise = np.random.default_rng(1).normal(0, 0.5, 60)
    return pd.DataFrame({"age": age, "sex": sex, "y": true + noise})


def games():
    rng, week = np.random.default_rng(2), np.repeat(np.arange(20), 3)
    home, away = np.array([rng.permutation(6) for _ in range(20)]).reshape(-1, 2).T
    strength = np.outer(np.linspace(-1, 1, 20), [2, -2, 0, 0, 0, 0])
    y = 0.3 + strength[week, home] - strength[week, away] + rng.normal(0, 0.5, 60)
    names = np.array([*"ABCDEF"])
    return pd.DataFrame({"week": week, "home": names[home], "away": names[away], "y": y})


def test_a_missed_cycle_is_named_and_its_remedy_forecasts_the_next_year():
    keys = {"outcome": {"value": "y"}, "id": "day", "draws": 600}
    (finding,) = (f for f in run(days(yearly), curve="day", **keys).findings if f.topic == "fit")
    assert "Add `season(day, 365.25)`" in finding.help
    forecast = {"rows": [{"day": "2025-01-01"}, {"day": "2025-07-02"}]}
    result = run(days(yearly), curve="season(day, 365.25)", forecast=forecast, **keys)
    assert not [f for f in result.findings if f.topic == "fit"]
    assert result.forecasts.estimate.to_numpy() == pytest.approx([12, 8], abs=0.4)
    assert not result.forecasts.extrapolated.any()
    # The peak is at New Year, where the draws could be split between two ends of the range.
    peak = result.ask("peak(day)")
    assert abs((peak.value - 18628 + 100) % 365.25 - 100) < 25 and peak.sd < 25


@pytest.mark.parametrize("seed", range(3))
def test_a_series_that_wanders_is_not_offered_a_cycle(seed):
    steps = np.random.default_rng(seed + 10).normal(0, 0.5, 150)
    result = run(days(lambda _: steps.cumsum()), outcome={"value": "y"}, id="day", draws=500)
    advice = " ".join(finding.help for finding in result.findings)
    assert "drift(day)" in advice and "season" not in advice


def test_a_cycle_is_averaged_over_where_its_time_is_not_stated():
    rows = days(yearly, 40).assign(arm=["a", "b"] * 20)
    fit = planted(rows, outcome=MEASURED, id="day", curve="arm + season(day, 100)", draws=200)
    each = [ask(fit, f'{kind}(arm="a")') for kind in ("curve", "average")]
    assert each[0].value == pytest.approx(each[1].value) and each[0].sd == pytest.approx(each[1].sd)


@pytest.mark.parametrize(
    ("curve", "terms"),
    [
        ("smooth(age | sex)", ["smooth(age)", "smooth(age | sex)", "sex"]),
        ("sex + smooth(age) + smooth(age | sex)", ["smooth(age)", "smooth(age | sex)"]),
        ("(1 + age | sex) + smooth(age | sex)", ["smooth(age)", "smooth(age | sex)", "sex"]),
    ],
)
def test_each_groups_bends_bring_what_the_curve_lacks(curve, terms):
    built = model(growth(), outcome=MEASURED, id=["sex", "age"], prior="none", curve=curve)
    assert [term.name for term in built.curve.latents] == terms


def test_a_group_that_is_coded_as_a_number_has_its_own_curve():
    rows = growth().assign(sex=lambda rows: (rows.sex == "m") * 1)
    keys = {"outcome": MEASURED, "id": ["sex", "age"], "prior": "none", "draws": 200}
    fit = planted(rows, curve="sex + smooth(age | sex)", **keys)
    own = ask(fit, "curve[sex == 1 and age == 3]")
    assert ask(fit, "curve(sex=1, age=3)").value == pytest.approx(own.value)


def test_a_sides_line_in_the_table_is_its_curve_against_an_average_side():
    rows = games().assign(H=1, AB=2)
    curve = "0 + walk(week | versus(home, away)) + drift(week | versus(home, away))"
    fit = planted(rows, id=["week", "home"], prior="none", curve=curve, draws=200)
    (table,) = group_tables(fit).values()
    asked = [ask(fit, f'curve(home="{side}")').value for side in table.labels]
    assert table.numbers["estimate"] == pytest.approx(asked)
    assert (table.numbers["rows"] == 20).all()
    own, other = (ask(fit, f'curve({side}="A", week=7)').value for side in ("home", "away"))
    assert own + other == pytest.approx(1)
    first = rows.iloc[0]
    match = ask(fit, f'curve(home="{first.home}", away="{first.away}", week=0)')
    assert near(match, expit(fit.simulation.linear(np.arange(1))).mean())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "keys", "truths"),
    [
        (
            growth,
            {"curve": "smooth(age | sex)", "id": ["sex", "age"]},
            {'peak(age, sex="f")': 10, 'peak(age, sex="m")': 20, 'curve(age=0, sex="m")': 5},
        ),
        *(
            (
                games,
                {"curve": f"{kind}(week | versus(home, away))", "id": ["week", "home"]},
                {'curve(home="A", away="B", week=19)': 4.3, 'curve(home="A", week=0)': -1.7},
            )
            for kind in ("walk", "drift")
        ),
    ],
)
def test_a_stored_fit_answers_near_the_truth(rows, keys, truths, tmp_path):
    run(rows(), outcome=MEASURED, prior="none", **keys).save(tmp_path / "results")
    stored = bayesspec.open_results(tmp_path / "results")
    for question, truth in truths.items():
        found = stored.ask(question)
        assert abs(found.value - truth) < 3 * found.sd and found.sd < abs(truth) / 2
