"""Does the aging slope's 90% interval hold the truth in leagues that cut players?

    uv run python benchmarks/studies/survivor_bias.py [LEAGUES]

Batters enter at 22 to 28 and lose 0.025 a year on the logit scale. Most are cut after a season
below .235. Talent also changes: in one world the change lasts, and in the other it fades.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import bayesspec

SLOPE, LEVEL_SD, STEP_SD, FORM_SD, HALF_LIFE = -0.025, 0.12, 0.07, 0.12, 2.0
PLAYERS, MOST_SEASONS, CUT_BELOW, CHANCE_OF_CUT = 150, 12, 0.235, 0.8
WORLDS = ("lasts", "fades")
LEVELS, WALK, DRIFT = "age + (1 | player)", "walk(age | player)", "drift(age | player)"
# The terms that made each world are a control: their intervals should miss by chance alone.
CURVES = {
    (world, name): curve
    for world, own in zip(WORLDS, (WALK, DRIFT), strict=True)
    for name, curve in {
        "fixed talent": LEVELS,
        "the true term": f"{LEVELS} + {own}",
        "walk and drift": f"{LEVELS} + {WALK} + {DRIFT}",
    }.items()
}


def changes(world: str, rng: np.random.Generator) -> np.ndarray:
    """Each player's departure from his own level: (player, season)."""
    shocks = rng.standard_normal((PLAYERS, MOST_SEASONS))
    if world == "lasts":
        return STEP_SD * (shocks.cumsum(axis=1) - shocks[:, :1])
    kept = 0.5 ** (1 / HALF_LIFE)
    for season in range(1, MOST_SEASONS):
        shocks[:, season] = kept * shocks[:, season - 1] + np.sqrt(1 - kept**2) * shocks[:, season]
    return FORM_SD * shocks


def league(world: str, rng: np.random.Generator) -> pd.DataFrame:
    age = rng.integers(22, 29, (PLAYERS, 1)) + np.arange(MOST_SEASONS)
    level = logit(0.265) + rng.normal(0, LEVEL_SD, (PLAYERS, 1))
    at_bats = rng.integers(200, 600, age.shape)
    hits = rng.binomial(at_bats, expit(level + SLOPE * (age - 27) + changes(world, rng)))
    is_cut = (hits / at_bats < CUT_BELOW) & (rng.random(age.shape) < CHANCE_OF_CUT)
    plays = is_cut.cumsum(axis=1) - is_cut == 0
    columns = {"player": np.indices(age.shape)[0], "age": age, "AB": at_bats, "H": hits}
    return pd.DataFrame({name: values[plays] for name, values in columns.items()})


def slope(table: pd.DataFrame, curve: str) -> tuple[float, float, float]:
    spec = {
        "data": {"id": ["player", "age"], "successes": "H", "trials": "AB"},
        "model": {"prior": "none", "curve": curve},
        "questions": {"slope": "coef(age)"},
        "inference": {"engine": "sparse", "draws": 600},
    }
    answer = bayesspec.run(spec, data=table, jobs=1).answers["slope"]
    return answer.value, answer.lower, answer.upper


def main(leagues: int) -> None:
    found: dict[tuple[str, str], list] = {key: [] for key in CURVES}
    for number in range(leagues):
        for (world, name), slopes in found.items():
            table = league(world, np.random.default_rng([WORLDS.index(world), number]))
            slopes.append(slope(table, CURVES[world, name]))
            print(number, world, name, *slopes[-1], sep=",", file=sys.stderr, flush=True)
    print("| change | model | mean slope | 90% intervals that hold it |\n|---|---|---|---|")
    for (world, name), slopes in found.items():
        value, lower, upper = np.transpose(slopes)
        mean = f"{value.mean():.4f} ± {value.std(ddof=1) / np.sqrt(leagues):.4f}"
        held = np.sum((lower <= SLOPE) & (upper >= SLOPE))
        print(f"| {world} | {name} | {mean} | {held} of {leagues} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
