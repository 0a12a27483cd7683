"""How often 90% intervals hold the truth on a few rows, for each outcome and candidate prior.

    uv run python benchmarks/studies/outcome_priors.py [SIMULATIONS] [WORLD ...]

Half of the rows have x = 0 and half x = 1. The truth is fixed, and far from the priors' centres.
"""

import sys

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesspec
from bayesspec.errors import SpecError

EFFECT, CUTS = 0.7, np.array([-3, -2.4, -1.4, 0.3])


def positive(law, kept=1.0, limit=np.inf):
    def draw(rng, x):
        y = 50 * np.exp(EFFECT * x) * law.rvs(len(x), random_state=rng) / law.mean()
        return np.minimum(y * (rng.random(len(x)) < kept), limit)

    return draw, 50 * kept


def rating(cuts):
    def draw(rng, x):
        return 1 + np.digitize(EFFECT * x + rng.logistic(size=len(x)), cuts)

    return draw, 1 + special.expit(-cuts).sum()


def shares(rng, x):
    mean = special.expit(-1.5 + EFFECT * x)
    return rng.beta(6 * mean, 6 * (1 - mean))


def inflated(rng, x):
    return rng.poisson(3 * np.exp(EFFECT * x)) * (rng.random(len(x)) < 0.6)


VALUE, TIMES = {"value": "y"}, {"value": "y", "censored": "y >= 60"}
LIGHT_NOISE, GAPS = {"noise": "half_normal(1)"}, {"gap": "half_normal(1)"}
# (draw, true mean at x = 0), data, model, a rival to the default hyperpriors
WORLDS = {
    "gamma": (positive(stats.gamma(0.7)), VALUE, {"likelihood": "gamma"}, LIGHT_NOISE),
    "log-normal": (positive(stats.lognorm(1.8)), VALUE, {"likelihood": "log-normal"}, LIGHT_NOISE),
    "weibull": (
        positive(stats.weibull_min(0.6), limit=60),
        TIMES,
        {"likelihood": "weibull"},
        LIGHT_NOISE,
    ),
    "student-t": (
        (lambda rng, x: 50 + EFFECT * x + rng.standard_t(3, len(x)), 50),
        VALUE,
        {"likelihood": "student-t"},
        None,
    ),
    "beta": ((shares, special.expit(-1.5)), VALUE, {"likelihood": "beta"}, LIGHT_NOISE),
    "rating": (rating(CUTS), {"rating": "y", "levels": [1, 2, 3, 4, 5]}, {}, GAPS),
    "wide rating": (rating(np.array([-2.0, 2.0])), {"rating": "y", "levels": [1, 2, 3]}, {}, GAPS),
    "hurdle": (
        positive(stats.gamma(2), kept=0.4),
        VALUE,
        {"likelihood": "gamma", "zeros": 1},
        {"zeros": "beta(1, 4)"},
    ),
    "inflated": (
        (inflated, 1.8),
        {"events": "y", "exposure": "1"},
        {"prior": "none", "zeros": 1},
        {"zeros": "beta(1, 4)"},
    ),
}


def coverage(world, rows, priors, simulations):
    """Of the mean at x = 0, and of the effect. A table that is refused has no interval."""
    (draw, mean), data, model, _ = WORLDS[world]
    spec = {
        "data": data,
        "model": model | {"curve": "x", "hyperpriors": priors},
        "questions": {"mean": "curve(x=0)", "effect": "coef(x)"},
        "inference": {"draws": 1000, "interval": 0.9},
    }
    rng, x, hits = np.random.default_rng(rows), np.arange(rows) % 2, []
    for _ in range(simulations):
        try:
            result = bayesspec.run(spec, pd.DataFrame({"x": x, "y": draw(rng, x)}), jobs=1)
        except SpecError:
            continue
        pairs = zip(result.answers.values(), (mean, EFFECT), strict=True)
        hits.append([found.lower <= truth <= found.upper for found, truth in pairs])
    return ", ".join(f"{share:.1%}" for share in np.mean(hits, axis=0)) + f" of {len(hits)}"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    for world in sys.argv[2:] or WORLDS:
        rival = WORLDS[world][-1]
        cells = [coverage(world, rows, {}, count) for rows in (12, 40)]
        cells += [f"{rival}: {coverage(world, 12, rival, count)}"] if rival else []
        print(f"| {world} |", " | ".join(cells), "|", flush=True)
