"""A question about one group gets that group's curve, or says how to ask for it."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, ask, near, planted

from bayesspec.errors import SpecError

PLAYERS = pd.DataFrame(
    {
        "player": [*"abcd"],
        "name": ["Ann", "Bo", "Cy", "Di"],
        "shirt": [1, 2, 1, 2],
        "team": [*"xxyy"],
        "height": [60, 75, 70, 83],
    }
)
SEASONS = PLAYERS.merge(pd.DataFrame({"age": range(20, 41)}), how="cross").assign(
    H=30, AB=100, rest=np.arange(84) % 5
)
HELD = {"intercept": -1, "age": 0.12, "age^2": -0.002}
TEAMS, OWN = np.array([0.008, -0.008]), np.array([0.004, -0.004, 0.012, 0])
# 0.12 + slope − 0.004 · age is zero at the peak.
NESTED_PEAKS = 30 + (TEAMS.repeat(2) + OWN) / 0.004
NAMES = {"names": {"ask": "count(AB > 0)", "where": "name != team and shirt + rest + height > 0"}}


def fit(curve, values=None, **held):
    keys = {"id": ["player", "age"], "questions": NAMES, "draws": 100}
    return planted(SEASONS, values, curve=f"age + age^2 + {curve}", hyperpriors=HELD | held, **keys)


@pytest.mark.parametrize(
    "curve",
    [
        "height + (1 | player)",
        "age:height + (1 | player)",
        "(age | team) + (1 | player)",
        "(age | team/player)",
        "team + (age | player)",
    ],
)
def test_a_groups_curve_passes_through_its_rows(curve):
    made = fit(curve)
    at_rows = ask(made, "curve[age == 25]").columns["value"]
    each = ask(made, {"ask": "curve(age=25, player=player)", "per": "player"})
    assert each.columns["value"] == pytest.approx(at_rows)
    assert ask(made, "curve(age=25, player='c')").value == pytest.approx(at_rows[2])


def test_a_stated_value_overrides_a_groups_own_and_what_varies_in_it_stays_typical():
    made = fit("height + rest + (1 | player)", {"1|player": [0.5, 0, 0, 0]}, height=0.01, rest=0.1)
    odds = "log(curve({0}) / (1 - curve({0})))"
    for stated, gain in (("", 0.5 + 0.01 * (60 - 72)), (", height=80", 0.5 + 0.01 * (80 - 72))):
        own = odds.format(f"age=25, player='a'{stated}")
        assert near(ask(made, f"{own} - {odds.format('age=25')}"), gain, slack=1e-9)


@pytest.mark.parametrize(
    ("curve", "inner"),
    [("(age | team) + (age | player)", "player"), ("(age | team/player)", "team:player")],
)
def test_a_players_peak_includes_the_teams_slope(curve, inner):
    made = fit(curve, {"age|team": TEAMS, f"age|{inner}": OWN})
    assert near(ask(made, {"ask": "peak(age)", "per": "player"}), NESTED_PEAKS, slack=1e-6)
    assert near(ask(made, {"ask": "peak(age)", "per": "team"}), [32, 28], slack=1e-6)
    one = {"ask": "peak(age)", "per": "player", "where": "team == 'y' and name == 'Cy'"}
    assert near(ask(made, one), NESTED_PEAKS[2], slack=1e-6)


@pytest.mark.parametrize("question", ["peak(age)", "P(trough(age) > 30)", "curve(age=30)"])
@pytest.mark.parametrize(
    "limit",
    [
        {"where": "player in ['a', 'b']"},
        {"where": "name == 'Ann'"},
        {"per": "name"},
        {"per": "rest"},
    ],
    ids=str,
)
def test_the_populations_answer_is_not_passed_off_as_a_players(question, limit):
    with pytest.raises(SpecError, match="`per: player`"):
        ask(fit("(age | player)"), {"ask": question, **limit})


def test_a_peak_that_depends_on_a_number_is_not_given_at_its_mean_instead():
    made = fit("age:rest", **{"age:rest": 0.004})
    with pytest.raises(SpecError, match="`per: rest`"):
        ask(made, {"ask": "peak(age)", "where": "rest == 3"})
    assert near(ask(made, {"ask": "peak(age)", "where": "rest == 3", "per": "rest"}), 33, 1e-6)


@pytest.mark.parametrize(
    ("curve", "where"), [("(1 | player)", "player == 'a'"), ("(age | player)", "age > 24")]
)
def test_where_may_narrow_a_peak_that_it_cannot_move(curve, where):
    assert near(ask(fit(curve), {"ask": "peak(age)", "where": where}), 30, slack=1e-6)


@pytest.mark.parametrize(
    "question", ["curve(age=25, shirt=1)", {"ask": "peak(age)", "per": "shirt"}]
)
def test_half_of_a_groups_name_is_refused(question):
    made = fit("(age | team/shirt)")
    with pytest.raises(SpecError, match="only together with `team`"):
        ask(made, question)
    whole = ask(made, "curve(age=25, shirt=1, team='y')")
    assert whole.value == pytest.approx(ask(made, "curve[age == 25 and player == 'c']").value)


def test_two_groups_peaks_can_be_compared():
    held = {"intercept": -1, "age": 0.12, "age^2": -0.002}
    effects = {"1|half": [0.3, -0.3], "age|half": [0.008, -0.02]}
    fit = planted(values=effects, curve="age + age^2 + (age | half)", hyperpriors=held, draws=100)
    assert near(ask(fit, "peak(age, half='x') - peak(age, half='y')"), 32 - 25, slack=1e-6)


def test_the_parameters_and_peaks_of_processes_can_be_asked_for():
    fit = planted(curve="walk(year) + drift(year | half)", draws=100)
    drawn = fit.posterior.parameters
    for name in ("sd(walk(year))", "sd(drift(year | half))", "half_life(drift(year | half))"):
        assert ask(fit, name).details[0].draws.tolist() == drawn[name].tolist()
    highest = 1905 + np.vstack([np.zeros(100), drawn["walk(year)"]]).argmax(axis=0)
    assert ask(fit, "peak(year)").value == pytest.approx(highest.mean())
    with pytest.raises(SpecError, match="per: half"):
        ask(planted(curve="drift(year | half)", draws=100), "peak(year)")


def test_one_groups_peak_follows_its_own_walk():
    fit = planted(curve="half + walk(year | half)", draws=100)
    highest = 1906 + 2 * fit.simulation.linear(np.arange(1, 24, 2)).argmax(axis=0)
    assert ask(fit, "peak(year, half='y')").value == pytest.approx(highest.mean())
    each = ask(fit, {"ask": "peak(year)", "per": "half"})
    assert each.columns["value"][1] == pytest.approx(highest.mean())


def test_the_sd_of_strengths_can_be_asked_for():
    games = COBB.assign(home=[*"abc"] * 8, away=[*"bcacab"] * 4)
    fit, name = planted(games, curve="versus(home, away)", draws=100), "sd(versus(home, away))"
    assert ask(fit, name).details[0].draws.tolist() == fit.posterior.parameters[name].tolist()
