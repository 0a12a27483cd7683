"""Each spec of docs/recipes.md, as it is written there, on simulated data with a known truth."""

import re
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from fitting import answer
from scipy import stats
from scipy.special import expit

import bayesspec

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text()
RECIPES = dict(re.findall(r"^## (.*?)\n.*?```yaml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


def answers(recipe, data):
    result = bayesspec.run(yaml.safe_load(RECIPES[recipe]), data, jobs=1)
    assert result.status != "failed"
    return result.answers


def errors(found, truth):
    """In the answer's own sds."""
    return (found.columns["value"] - truth) / found.columns["sd"]


def are_calibrated(found, truth):
    """Whether the errors of an answer for each group are as large as its sds say."""
    order = found.ids[:, 0].astype(int)
    return 0.6 < np.sqrt(np.mean(errors(found, truth[order]) ** 2)) < 1.4


def fixtures(teams, rounds=1):
    home, away = np.transpose([*permutations(range(teams), 2)] * rounds)
    dates = pd.date_range("2000-01-01", periods=len(home)).strftime("%Y-%m-%d")
    return pd.DataFrame({"home": home, "away": away, "date": dates})


@pytest.mark.slow
def test_post_stratification_undoes_a_sample_of_the_old():
    rng, (region, young) = np.random.default_rng(1), np.divmod(np.arange(80), 2)
    rate = expit(-0.6 + young + rng.normal(0, 0.4, 40)[region])
    asked, people = np.where(young, 15 * (region % 4 > 0), 150), rng.integers(1000, 9000, 80)
    columns = {"region": region, "age": np.where(young, "young", "old"), "people": people}
    data = pd.DataFrame(columns | {"asked": asked, "agree": rng.binomial(asked, rate)})
    found, truth = answers("Post-stratification", data), np.average(rate, weights=people)
    assert abs(errors(found["everyone"], truth)) < 3
    assert errors(found["everyone"], data.agree.sum() / asked.sum()) > 5
    by_region = np.bincount(region, rate * people) / np.bincount(region, people)
    assert are_calibrated(found["by_region"], by_region)


@pytest.mark.slow
def test_park_factors_are_told_from_the_home_sides_strength():
    rng, data = np.random.default_rng(2), fixtures(30)
    attack, defence, park = rng.normal(0, 0.2, (3, 30))
    for side, other, edge in (("home", "away", 0.1), ("away", "home", 0)):
        linear = 1.5 + edge + attack[data[side]] + defence[data[other]] + park[data.home]
        data[f"{side}_goals"] = rng.poisson(np.exp(linear))
    found = answers("Park factors", data)["factor"]
    assert are_calibrated(found, np.exp(park))
    assert np.corrcoef(found.columns["value"], park[found.ids[:, 0].astype(int)])[0, 1] > 0.9


@pytest.mark.slow
def test_platoon_splits_are_nearer_the_truth_than_raw_ones():
    rng, (batter, same) = np.random.default_rng(3), np.divmod(np.arange(300), 2)
    level, slope = rng.normal(-1, 0.15, 150), rng.normal(-0.15, 0.12, 150)
    rate = expit(level[batter] + slope[batter] * (same - 0.5))
    data = pd.DataFrame({"batter": batter, "same_hand": same, "AB": 1500})
    data["H"] = rng.binomial(1500, rate)
    found, truth = answers("Platoon splits", data), rate[::2] - rate[1::2]
    assert abs(errors(found["league"], truth.mean())) < 3
    assert are_calibrated(found["own"], truth)
    raw = -np.diff(data.H)[::2] / 1500
    assert np.std(found["own"].columns["value"] - truth) < np.std(raw - truth)


@pytest.mark.slow
def test_a_series_has_the_chance_of_one_that_stops_at_four_wins():
    strength, games = {"A": 0.3, "B": 0.0, "C": -0.4, "D": 0.1}, 100_000
    chances = {(a, b): expit(0.4 + strength[a] - strength[b]) for a, b in permutations(strength, 2)}
    rows = [(*sides, round(games * chance), games) for sides, chance in chances.items()]

    def series(won=0, lost=0):
        if 4 in (won, lost):
            return won == 4
        chance = chances["A", "B"] if "AABBABA"[won + lost] == "A" else 1 - chances["B", "A"]
        return chance * series(won + 1, lost) + (1 - chance) * series(won, lost + 1)

    data = pd.DataFrame(rows, columns=["home", "away", "wins", "games"])
    found = answers("A playoff series", data)["series"]
    assert found.value == pytest.approx(series(), abs=4 * found.mcse)


def test_a_future_count_written_twice_is_one_draw():
    asked = "P((future_count(1) + future_count(1))[year == 1911] == 1)"
    assert answer(asked, draws=200).value == 0


@pytest.mark.slow
@pytest.mark.parametrize("boost", [0, 0.5])
def test_a_hot_hand_is_found_only_where_there_is_one(boost):
    rng, data = np.random.default_rng(4), fixtures(40, 2)
    data[["home", "away"]] = rng.permutation(data[["home", "away"]])
    strength, hot, effects, wins = rng.normal(0, 0.6, 40), np.zeros(40), [], []
    for sides in data[["home", "away"]].to_numpy():
        linear = strength[sides] - [2, 2.3]  # Draws take what is left.
        home, away = expit(linear + boost * hot[sides])
        luck = rng.random()
        hot[sides] = luck < home, luck > 1 - away
        wins.append(hot[sides])
        effects.append(expit(linear + boost) - expit(linear))
    data[["home_goals", "away_goals"]] = wins
    found = answers("The hot hand", data)["hot_hand"]
    assert abs(errors(found, np.mean(effects))) < 3
    assert found.columns["sd"] < 0.02


@pytest.mark.slow
def test_difference_in_differences_has_the_interval_of_a_test_on_states():
    rng, treated = np.random.default_rng(5), np.arange(60) % 2
    swings = rng.multivariate_normal(np.zeros(4), 0.7 ** abs(np.c_[:4] - np.r_[:4]), 60)
    y = (
        swings
        + rng.normal(3 * treated, 1)[:, None]
        + [0, 1, 3, 2]
        + np.outer(treated, [0, 0, 2, 2])
    )
    data = pd.DataFrame(y, columns=["2020", "2021", "2022", "2023"])
    found = answers("Difference in differences", data.assign(state=range(60), treated=treated))
    changes = y @ [-0.5, -0.5, 0.5, 0.5]
    se = np.hypot(stats.sem(changes[::2]), stats.sem(changes[1::2]))
    assert abs(errors(found["effect"], 2)) < 3
    assert found["effect"].columns["sd"] == pytest.approx(se, rel=0.25)
