"""How often the checks of fit speak up: for right models, and for some common wrong ones.

uv run python benchmarks/studies/false_alarms.py [SIMULATIONS]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesspec
from bayesspec.report.findings import WORDINGS

BINOMIAL = {"successes": "y", "trials": "n"}
POISSON = {"events": "y", "exposure": "n"}


def rows(rng, count, size=(50, 500)):
    """A predictor, a unit with six rows, and a number of trials."""
    x, n = rng.uniform(-1, 1, count), rng.integers(*size, count)
    return pd.DataFrame({"unit": np.arange(count) // 6, "k": np.arange(count) % 6, "x": x, "n": n})


def counts(count, size=(50, 500), precision=1e9, bend=0.0, units=0.0, **model):
    def simulate(rng):
        table = rows(rng, count, size)
        level = rng.normal(0, units, count)[table.unit]
        curve = expit(-1 + 0.5 * table.x + bend * table.x**2 + level)
        true = rng.beta(precision * curve, precision * (1 - curve))
        return table.assign(y=rng.binomial(table.n, true)), BINOMIAL, model

    return simulate


def events(count, rate, precision=1e9, **model):
    def simulate(rng):
        table = rows(rng, count)
        true = rate * np.exp(table.x) * rng.gamma(precision, 1 / precision, count)
        return table.assign(y=rng.poisson(table.n * true)), POISSON, model

    return simulate


def values(count, units=0.0, fan=0.0, memory=0.0, known=False, **model):
    def simulate(rng):
        table = rows(rng, count)
        noise = rng.normal(0, np.exp(fan * table.x))
        if memory:
            table["x"] = np.linspace(-1, 1, count)
            for row in range(1, count):
                noise[row] += memory * noise[row - 1]
        y = table.x + rng.normal(0, units, count)[table.unit] + noise
        return table.assign(y=y), {"value": "y"} | ({"se": "0.7"} if known else {}), model

    return simulate


RIGHT = {
    "beta, 8 rows": counts(8, precision=50),
    "beta, 24 rows": counts(24, precision=50),
    "beta, 300 rows": counts(300, precision=50),
    "`none`, 24 counts": counts(24, prior="none"),
    "`none`, 300 single trials": counts(300, (1, 2), prior="none"),
    "`none`, 100 rare counts": events(100, 0.002, prior="none"),
    "gamma, 100 rare counts": events(100, 0.005, precision=2),
    "normal, 12 known errors": values(12, known=True),
    "learned noise, 60 rows": values(60),
}
WRONG = {
    "`none`, 24 counts with 2.5 times the variance": counts(24, precision=180, prior="none"),
    "`none`, 100 rare counts with twice the variance": events(100, 0.005, 1.5, prior="none"),
    "a missed bend, 60 rows": counts(60, precision=100, bend=-1),
    "10 units of 6 rows, with half the variance": values(60, units=1),
    "40 units of 6 single trials, with an sd of 1": counts(240, (1, 2), units=1, prior="none"),
    "noise that grows sevenfold, 100 rows": values(100, fan=1),
    "a series with correlation 0.7, 60 rows": values(60, memory=0.7),
}


def kinds_found(simulate, seed):
    table, outcome, model = simulate(np.random.default_rng(seed))
    spec = {
        "data": outcome | {"id": ["unit", "k"]},
        "model": {"curve": "x"} | model,
        "inference": {"draws": 500, "seed": seed},
    }
    findings = bayesspec.run(spec, table, jobs=1).study.findings
    return [f.kind for f in findings if f.level != "note" and WORDINGS[f.kind][0] == "fit"]


if __name__ == "__main__":
    simulations = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| model | is | cautioned | for |\n|---|---|---|---|")
    for verdict, worlds in (("right", RIGHT), ("wrong", WRONG)):
        for name, simulate in worlds.items():
            found = [kinds_found(simulate, seed) for seed in range(simulations)]
            kinds = Counter(kind for each in found for kind in each).most_common()
            share, causes = np.mean([*map(bool, found)]), ", ".join(f"{k} {n}" for k, n in kinds)
            print(f"| {name} | {verdict} | {share:.1%} | {causes} |", flush=True)
