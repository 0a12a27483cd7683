"""Check that passing over rows changes no answer, and that a headline does not follow the seed.

uv run python benchmarks/studies/shortcuts.py
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesspec
from bayesspec.questions import reach

ROWS, SEEDS = 5000, 12
SHARES = {"successes": "y", "trials": "n"}
RATES = {"events": "y", "exposure": "n"}


def rows(spread: float, level: float) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    team, n = rng.integers(0, 100, ROWS), rng.integers(1, 2000, ROWS)
    true = expit(level + rng.normal(0, spread, 100)[team] + rng.normal(0, spread, ROWS))
    found = pd.DataFrame({"team": team, "n": n, "y": rng.binomial(n, true), "se": 0.4 / np.sqrt(n)})
    return found.assign(value=rng.normal(true, found.se))


MODELS = {
    "beta": (rows(0.2, -1), SHARES, {}),
    "beta, rare": (rows(0.8, -7), SHARES, {}),
    "gamma, rare, groups": (rows(0.5, -6), RATES, {"curve": "(1 | team)"}),
    "none, rare, groups": (rows(0.8, -8), SHARES, {"prior": "none", "curve": "(1 | team)"}),
    "logit-normal": (rows(0.4, -3), SHARES, {"prior": "logit-normal"}),
    "normal": (rows(0.1, -1), {"value": "value", "se": "se"}, {}),
}


def passing_over() -> None:
    print("model, and the draws of each question that differ when every row is drawn")
    for name, (data, outcome, model) in MODELS.items():
        spec = {"data": outcome, "model": model, "inference": {"draws": 1000}}
        result = bayesspec.run(spec, data, jobs=1)
        low, high = result.estimates.estimate.quantile([0.01, 0.99])
        questions = ["max true value", "min true value"]
        questions += [f"count(true value > {high:.9f})", f"count(true value < {low:.9f})"]
        found = []
        for reach.FEWEST_ROWS in (200, 10**9):
            found.append([result.ask(question).details[0].draws for question in questions])
        print(f"{name:22}", [int((~np.isclose(a, b)).sum()) for a, b in zip(*found, strict=True)])


def headlines() -> None:
    print(f"successes in arm A; medians of a lift and of an odds ratio, among {SEEDS} seeds")
    for successes in (0, 1, 2, 3, 5, 10):
        data = pd.DataFrame({"arm": ["A", "B"], "y": [successes, 12], "n": 300})
        spec = {"data": SHARES | {"id": "arm"}, "model": {"prior": "none", "curve": "arm"}}
        spec["questions"] = {"lift": 'curve(arm="B") / curve(arm="A") - 1'}
        spec["questions"]["odds"] = "exp(coef(arm))"
        seeded = (spec | {"inference": {"seed": seed}} for seed in range(SEEDS))
        runs = [bayesspec.run(own, data, jobs=1).answers.values() for own in seeded]
        print(successes, np.sum([[a.statistic == "median" for a in run] for run in runs], axis=0))


if __name__ == "__main__":
    passing_over()
    headlines()
