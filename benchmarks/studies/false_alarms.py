"""How often the checks of fit speak up: for right models, and for some common wrong ones.

uv run python benchmarks/studies/false_alarms.py [SIMULATIONS] [PART OF A NAME ...]
"""

import sys
from collections import Counter
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import bayesspec
from bayesspec.report.words.findings.notices import WORDINGS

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


LAWS = {
    "normal": stats.norm(0, 1),
    "student-t": stats.t(3),
    "gamma": stats.gamma(1.5),
    "log-normal": stats.lognorm(1),
    "weibull": stats.weibull_min(1.5),
}


def amounts(count, law, end=None, zeros=None, units=0.0, weighted=False, formula=None, **model):
    """Values of one law; censored at times up to `end`, or zero with the logit `zeros` in x."""

    def simulate(rng):
        table, data = rows(rng, count), {"value": "y"}
        eta = 0.5 * table.x + rng.normal(0, units, count)[table.unit]
        if law == "beta":
            y = rng.beta(8 * expit(eta + 1), 8 * expit(-eta - 1))
        elif law in ("normal", "student-t"):
            table["n"] = rng.lognormal(0, 1, count) if weighted else 1
            y = 5 + eta + LAWS[law].rvs(count, rng) / np.sqrt(table.n) ** (weighted is True)
        else:
            y = np.exp(eta) * LAWS[law].rvs(count, rng)
        if zeros:
            y = y * (rng.random(count) > expit(np.polyval(zeros, table.x)))
        if end:
            seen = rng.uniform(0, end, count)
            table["state"], y = np.where(y > seen, "going", "ended"), np.minimum(y, seen)
            data["censored"] = 'state == "going"'
        data |= {"weight": "n"} if weighted else {}
        hurdle = {"zeros": formula or ("x" if zeros[0] else 1)} if zeros else {}
        return table.assign(y=y), data, {"likelihood": law} | hurdle | model

    return simulate


def cured(count):
    """Two rows in five never end."""

    def simulate(rng):
        table, data, model = amounts(count, "weibull", end=6)(rng)
        is_cured = rng.random(count) < 0.4
        table.loc[is_cured, "state"], table.loc[is_cured, "y"] = (
            "going",
            rng.uniform(0, 6, is_cured.sum()),
        )
        return table, data, model

    return simulate


def inflated(simulate, share):
    def with_zeros(rng):
        table, data, model = simulate(rng)
        return table.assign(y=table.y * (rng.random(len(table)) > share)), data, model

    return with_zeros


def effects(count, nulls=0.0, **model):
    def simulate(rng):
        true = rng.normal(0, 3, count) * (rng.random(count) > nulls)
        table = rows(rng, count).assign(y=rng.normal(true))
        return table, {"value": "y", "se": "1"}, {"curve": "1"} | model

    return simulate


def ratings(count, fan=0.0, tabulated=False):
    def simulate(rng):
        table = rows(rng, count).assign(x=rng.integers(3, size=count) - 1)
        latent = 0.5 * table.x + rng.logistic(0, np.exp(fan * table.x))
        table["y"] = np.searchsorted([-2, -1, 0, 1.5], latent) + 1
        if not tabulated:
            return table, {"rating": "y"}, {}
        table = table.groupby(["x", "y"]).size().reset_index(name="n")
        return table, {"rating": "y", "count": "n", "id": ["x", "y"]}, {}

    return simulate


def categories(count, precision=60):
    def simulate(rng):
        table = rows(rng, count)
        left = table.n
        for name, level in zip("abcd", (-2, -1, -3, -1), strict=True):
            curve = expit(level + 0.3 * table.x)
            table[name] = rng.binomial(left, rng.beta(precision * curve, precision * (1 - curve)))
            left = left - table[name]
        return table, {"categories": {"a": 0.7, "b": 0, "c": 2, "d": 0.9}, "trials": "n"}, {}

    return simulate


def projected(count):
    def simulate(rng):
        table = rows(rng, count).assign(p=rng.uniform(0.2, 0.3, count))
        y = rng.binomial(table.n, rng.beta(200 * table.p, 200 * (1 - table.p)))
        return table.assign(y=y), BINOMIAL, {"curve": "1", "prior": "beta(200 * p, 200 * (1 - p))"}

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
    **{f"{law}, {n} values": amounts(n, law) for law in (*LAWS, "beta") for n in (15, 150)},
    "gamma, 20 units of 6 values": amounts(120, "gamma", units=0.5, curve="x + (1 | unit)"),
    "normal, 100 values with precisions": amounts(100, "normal", weighted=True),
    "normal, 100 censored values": amounts(100, "normal", end=12),
    **{f"weibull, {n} censored times": amounts(n, "weibull", end=3) for n in (25, 300)},
    "log-normal, 100 censored times": amounts(100, "log-normal", end=4),
    "a hurdle, 30 values": amounts(30, "gamma", zeros=(0, 0)),
    "a hurdle with a predictor, 400 values": amounts(400, "log-normal", zeros=(1.5, 1)),
    "inflated `none`, 60 counts": inflated(events(60, 0.01, prior="none", zeros=1), 0.3),
    "inflated gamma, 200 counts": inflated(events(200, 0.02, 3, zeros=1), 0.3),
    "100 effects, none null": effects(100),
    "100 effects, most null": effects(100, 0.8, zeros=1),
    **{f"{n} ratings": ratings(n) for n in (25, 300)},
    "2,000 ratings with `count`": ratings(2000, tabulated=True),
    **{f"four categories, {n} rows": categories(n) for n in (15, 100)},
    "a prior for each of 60 rows": projected(60),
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
    "normal for 40 log-normal values": amounts(40, "log-normal", likelihood="normal"),
    "normal for 100 shares": amounts(100, "beta", likelihood="normal"),
    "normal for 150 values with 3 degrees of freedom": amounts(
        150, "student-t", likelihood="normal"
    ),
    "log-normal for 200 gamma values": amounts(200, "gamma", likelihood="log-normal"),
    "gamma for 200 log-normal values": amounts(200, "log-normal", likelihood="gamma"),
    "weibull for 300 censored log-normal times": amounts(
        300, "log-normal", 6, likelihood="weibull"
    ),
    "weibull for 300 times, of which 40% never end": cured(300),
    "survey weights as precisions, 100 values": amounts(100, "normal", weighted="survey"),
    "gamma for 200 counts, 30% of them extra zeros": inflated(events(200, 0.03, 5), 0.3),
    "one share of zeros for 400 values, whose logit runs from 0 to 2": amounts(
        400, "gamma", zeros=(1, 1), formula=1
    ),
    "a normal prior for 200 effects, 90% of them null": effects(200, 0.9),
    "500 ratings whose spread doubles": ratings(500, fan=0.35),
}


def kinds_found(simulate, seed):
    table, outcome, model = simulate(np.random.default_rng(seed))
    spec = {
        "data": {"id": ["unit", "k"]} | outcome,
        "model": {"curve": "x"} | model,
        # These bring in the checks that only forecasts and thresholds get.
        "questions": {"next": "mean(future(1))", "high": "count(true value > median(curve))"},
        "inference": {"draws": 500, "seed": seed},
    }
    findings = bayesspec.run(spec, table, jobs=1).study.findings
    return [f.kind for f in findings if f.level != "note" and WORDINGS[f.kind][0] == "fit"]


if __name__ == "__main__":
    simulations = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| model | is | cautioned | for |\n|---|---|---|---|")
    for verdict, worlds in (("right", RIGHT), ("wrong", WRONG)):
        for name, simulate in worlds.items():
            if not any(part in f"{verdict} {name}" for part in sys.argv[2:] or [""]):
                continue
            found = [kinds_found(simulate, crc32(name.encode()) + n) for n in range(simulations)]
            kinds = Counter(kind for each in found for kind in each).most_common()
            share, causes = np.mean([*map(bool, found)]), ", ".join(f"{k} {n}" for k, n in kinds)
            print(f"| {name} | {verdict} | {share:.1%} | {causes} |", flush=True)
