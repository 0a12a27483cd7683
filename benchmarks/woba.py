"""Back-test the gallery's wOBA projection against Marcel's.

    uv run python benchmarks/woba.py [choose] [score]

`choose` compares curves on 2011 and 2014. `score` takes the spec's own to 2015-19 and 2022-25.
"""

import sys

import pandas as pd
from lahman import ROOT, plate_appearances
from marcel import marcel_of

import bayesspec

SPEC = ROOT / "specs" / "woba.yaml"
LEAGUE = "age + age^2 + walk(year)"
CANDIDATES = {
    "drift": f"{LEAGUE} + drift(year | player)",
    "level": f"{LEAGUE} + height + (1 | player) + drift(year | player)",
}


def backtest(years: list[int], *settings: str) -> pd.DataFrame:
    """Each season is forecast from the five before, for those with 200 plate appearances in it."""
    table = plate_appearances(2000).reset_index(drop=True)
    scores = bayesspec.load(SPEC).spec.data.categories
    total = sum(score * table[name].astype(float) for name, score in scores.items())
    plain, scaled = marcel_of(table, total, table.PA.astype(float))
    table = table.assign(marcel=plain, scaled_marcel=scaled, has_batted=plain.notna())
    steps = [
        "forecast=null",
        "questions=null",
        "data.where=year > max(year[PA >= 0]) - 5",
        "backtest={along: year, against: [marcel, scaled_marcel]}",
        f"backtest.at={years}",
        f"backtest.where=PA >= 200 and has_batted and year in {years}",
        "inference={engine: sparse, draws: 600}",
    ]
    result = bayesspec.run(
        bayesspec.load(SPEC, [*steps, *settings]), table[table.year <= years[-1]]
    )
    for finding in result.findings:
        print(f"{finding.level}: {finding.message}", file=sys.stderr)
    found = result.backtest_scores
    marcels = found.squared_error["marcel"]
    return found.assign(ratio=found.squared_error / marcels, se=found.difference_se / marcels)


def choose() -> None:
    others = (f"alternatives.{name}.curve={curve}" for name, curve in CANDIDATES.items())
    print(backtest([2011, 2014], *others)[["rows", "ratio", "se", "coverage"]].round(3))


def score() -> None:
    years = [*range(2015, 2020), *range(2022, 2026)]
    print(backtest(years)[["rows", "ratio", "se", "coverage"]].round(3))


if __name__ == "__main__":
    for step in sys.argv[1:] or ("choose", "score"):
        {"choose": choose, "score": score}[step]()
