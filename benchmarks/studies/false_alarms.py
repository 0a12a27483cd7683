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


def panel(states, years, memory=0.0, slopes=0.0, curve="x + (1 | unit) + factor(k)"):
    """Half the states take up a policy, x, halfway through. It has no effect."""

    def simulate(rng):
        unit, k = np.divmod(np.arange(states * years), years)
        lags = np.abs(np.subtract.outer(range(years), range(years)))
        noise = rng.multivariate_normal(np.zeros(years), memory**lags, states).ravel()
        y = rng.normal(size=states)[unit] + rng.normal(0, slopes, states)[unit] * k + noise
        table = pd.DataFrame({"unit": unit, "k": k, "x": (unit % 2) * (2 * k >= years), "y": y})
        return table, {"value": "y"}, {"curve": curve}

    return simulate


def crossed(first, second, count, cells=0.0, trials=0):
    """Rows that fall at random into the cells of two groupings."""

    def simulate(rng):
        a, b = rng.integers(first, size=count), rng.integers(second, size=count)
        eta = rng.normal(size=first)[a] + rng.normal(size=second)[b]
        eta += rng.normal(0, cells, (first, second))[a, b]
        y = rng.binomial(trials, expit(eta)) if trials else rng.normal(eta)
        table = pd.DataFrame({"unit": range(count), "k": 0, "a": a, "b": b, "y": y, "n": trials})
        model = {"prior": "none", "curve": "(1 | a) + (1 | b)"}
        return table, BINOMIAL if trials else {"value": "y"}, model

    return simulate


def survival(count):
    def simulate(rng):
        table = rows(rng, count)
        wait, end = rng.exponential(np.exp(-table.x)), rng.uniform(0, 3, count)
        return table.assign(y=(wait < end) * 1, n=np.minimum(wait, end)), POISSON, {"prior": "none"}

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
    "half the rows outside `learn_from`": counts(60, precision=50, learn_from="k < 3"),
    "200 survival times": survival(200),
    "a panel of 20 by 10": panel(20, 10),
    "a panel of 40 by 4": panel(40, 4),
    "a panel of 15 by 8, with slopes": panel(15, 8, slopes=0.3, curve="k + (1 + k | unit)"),
    "two groupings, 120 values": crossed(10, 4, 120),
    "two groupings, 400 single trials": crossed(12, 6, 400, trials=1),
}
WRONG = {
    "`none`, 24 counts with 2.5 times the variance": counts(24, precision=180, prior="none"),
    "`none`, 100 rare counts with twice the variance": events(100, 0.005, 1.5, prior="none"),
    "a missed bend, 60 rows": counts(60, precision=100, bend=-1),
    "10 units of 6 rows, with half the variance": values(60, units=1),
    "40 units of 6 single trials, with an sd of 1": counts(240, (1, 2), units=1, prior="none"),
    "noise that grows sevenfold, 100 rows": values(100, fan=1),
    "a series with correlation 0.7, 60 rows": values(60, memory=0.7),
    "a panel of 20 by 10, with correlation 0.8": panel(20, 10, 0.8),
    "a panel of 20 by 10, with correlation 0.5": panel(20, 10, 0.5),
    "a panel of 40 by 4, with correlation 0.8": panel(40, 4, 0.8),
    "two groupings whose cells have half the variance, 120 values": crossed(10, 4, 120, 1),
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
