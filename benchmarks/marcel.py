"""Project next season's hits, strikeouts, home runs and walks, and score them against Marcel.

    uv run python benchmarks/marcel.py [choose] [score]

`choose` compares the candidates on seasons before 2015. `score` takes the one that won, `CHOSEN`,
to 2015-19 and 2022-25. No fit sees anything of the season that it projects but who played in it.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from lahman import batting_lines

import bayesspec

RATES = {"H": "AB", "SO": "PA", "HR": "PA", "BB": "PA"}
CHOOSING_YEARS = (2011, 2014)
SCORING_YEARS = (*range(2015, 2020), *range(2022, 2026))
FEWEST_AT_BATS, SEASONS_FITTED, DRAWS, PRIOR_TRIALS = 100, 8, 600, 200
MARCEL_WEIGHTS, MARCEL_TRIALS, MARCEL_PEAK = (5, 4, 3), 1200, 29


@dataclass(frozen=True)
class Model:
    prior: str
    curve: str


LEAGUE = "age + age^2 + walk(year)"
TALENT = "height + (1 | player) + drift(year | player)"
CANDIDATES = {
    "fixed talent": Model("beta", f"{LEAGUE} + (1 | player)"),
    "drift": Model("none", f"{LEAGUE} + drift(year | player)"),
    "height": Model("none", f"{LEAGUE} + {TALENT}"),
    "other rates": Model("none", f"{LEAGUE} + {TALENT} + other_1 + other_2 + other_3"),
}
CHOSEN = "other rates"

lines = cache(batting_lines)


def targets(year: int) -> pd.DataFrame:
    """The regulars of that year who had batted in the three before."""
    table = lines()
    known = table[table.year.between(year - 3, year - 1)].player
    return table[(table.year == year) & (table.AB >= FEWEST_AT_BATS) & table.player.isin(known)]


def marcel(year: int, event: str) -> tuple[np.ndarray, np.ndarray]:
    """Marcel's projection, and the same scaled so that its league is last season's."""
    table, wanted = lines(), targets(year)
    past = table[table.year.between(year - 3, year - 1)]
    events, trials = past[event].astype(float), past[RATES[event]].astype(float)
    league = events.groupby(past.year).sum() / trials.groupby(past.year).sum()
    weight = (year - past.year).map(dict(enumerate(MARCEL_WEIGHTS, 1)))
    parts = pd.DataFrame({"y": events, "n": trials, "expected": past.year.map(league) * trials})
    sums = parts.mul(weight, axis=0).groupby(past.player).sum()
    rate = (sums.y + MARCEL_TRIALS * sums.expected / sums.n) / (sums.n + MARCEL_TRIALS)
    years_to_peak = MARCEL_PEAK - (past.age - past.year + year).groupby(past.player).first()
    gain = 1 + years_to_peak * np.where(years_to_peak > 0, 0.006, 0.003)
    rate = rate / gain if event == "SO" else rate * gain
    last = past.year == year - 1
    scale = league[year - 1] / np.average(rate[past.player[last]], weights=trials[last])
    projected = rate[wanted.player].to_numpy(float)
    return projected, projected * scale


def earlier_rate(rows: pd.DataFrame, event: str, year: int) -> np.ndarray:
    """The log of each row's rate in its three seasons before, shrunk toward the league's."""
    past = lines().query("year < @year").set_index(["player", "year"])[[event, "PA"]].astype(float)
    league = np.divide(*past.query("year >= @year - @SEASONS_FITTED").sum())
    events, trials = sum(
        weight
        / MARCEL_WEIGHTS[0]
        * past.reindex(pd.MultiIndex.from_arrays([rows.player, rows.year - back])).fillna(0).values
        for back, weight in enumerate(MARCEL_WEIGHTS, 1)
    ).T
    return np.log((events / league + PRIOR_TRIALS) / (trials + PRIOR_TRIALS))


def project(year: int, event: str, model: Model) -> pd.DataFrame:
    table = lines()
    rows = pd.concat([table[table.year.between(year - SEASONS_FITTED, year - 1)], targets(year)])
    others = enumerate((other for other in RATES if other != event), 1)
    rows = rows.assign(**{f"other_{n}": earlier_rate(rows, other, year) for n, other in others})
    spec = {
        "data": {"id": ["player", "year"], "successes": event, "trials": RATES[event]},
        "model": {"prior": model.prior, "curve": model.curve},
        "forecast": {"where": f"year == {year}"},
        "inference": {"engine": "sparse", "draws": DRAWS},
    }
    result = bayesspec.run(spec, data=rows)
    if topics := sorted({finding.topic for finding in result.findings}):
        print(f"{event}, {year}: {result.status}: {', '.join(topics)}", file=sys.stderr)
    return result.forecasts.set_index("player").loc[targets(year).player]


def errors(years: Iterable[int], event: str, model: Model) -> pd.DataFrame:
    """For each projected season, three squared errors and whether the 90% interval held it."""
    found = []
    for year in years:
        wanted, ours = targets(year), project(year, event, model)
        seen = (wanted[event] / wanted[RATES[event]]).to_numpy(float)
        plain, scaled = marcel(year, event)
        projected = {"ours": ours.estimate.to_numpy(), "marcel": plain, "scaled": scaled}
        inside = (ours.observed_lower - 1e-9 <= seen) & (seen <= ours.observed_upper + 1e-9)
        columns = {name: (rates - seen) ** 2 for name, rates in projected.items()}
        found.append(pd.DataFrame(columns | {"inside": inside, "player": ours.index}))
        print(f"{event}, {year}: {ratio(found[-1]):.3f}", file=sys.stderr, flush=True)
    return pd.concat(found, ignore_index=True)


def ratio(found: pd.DataFrame, baseline: str = "marcel") -> float:
    return found.ours.sum() / found[baseline].sum()


def standard_error(found: pd.DataFrame) -> float:
    """Of the ratio, by the delta method, with each player's seasons as one cluster."""
    residuals = (found.ours - ratio(found) * found.marcel).groupby(found.player).sum()
    return float(np.sqrt((residuals**2).sum()) / found.marcel.sum())


def choose() -> None:
    print(f"| model | {' | '.join(RATES)} | mean |\n{'|---' * (len(RATES) + 2)}|")
    for name, model in CANDIDATES.items():
        ratios = [ratio(errors(CHOOSING_YEARS, event, model)) for event in RATES]
        cells = (f"{value:.3f}" for value in (*ratios, np.mean(ratios)))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def score() -> None:
    print("| rate | seasons | of Marcel's squared error | of scaled Marcel's | coverage |")
    print("|---" * 5 + "|")
    ratios = []
    for event, trials in RATES.items():
        found = errors(SCORING_YEARS, event, CANDIDATES[CHOSEN])
        ratios.append((ratio(found), ratio(found, "scaled")))
        against = f"{ratios[-1][0]:.3f} ± {standard_error(found):.3f} | {ratios[-1][1]:.3f}"
        cells = f"{event} / {trials} | {len(found):,} | {against} | {found.inside.mean():.1%}"
        print(f"| {cells} |", flush=True)
    print("| mean | | {:.3f} | {:.3f} | |".format(*np.mean(ratios, axis=0)))


if __name__ == "__main__":
    for step in sys.argv[1:] or ("choose", "score"):
        {"choose": choose, "score": score}[step]()
