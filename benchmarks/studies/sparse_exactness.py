"""Whether `sparse` is exact, and whether the Monte Carlo errors that it reports are honest.

    uv run python benchmarks/studies/sparse_exactness.py [SIMULATIONS [SEEDS [MODEL ...]]]

Each model is calibrated: data are drawn from its priors and fitted, and the truth's rank among the
draws must be uniform. One data set is then fitted with many seeds, and the sd of the answers is
divided by their reported error.
"""

import sys
import time

import numpy as np
import pandas as pd

import bayesspec
from bayesspec.checks.calibration import simulate_and_refit
from bayesspec.engines import registry
from bayesspec.engines.posterior import Settings, standard_error
from bayesspec.model.parameters import own_units
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import computing
from bayesspec.runtime.workers import Workers

BINOMIAL, POISSON = {"successes": "y", "trials": "n"}, {"events": "y", "exposure": "n"}
WEIGHTED, KNOWN_ERROR = {"value": "y", "weight": "n"}, {"value": "y", "se": "1 + n / 10"}
# Each is an outcome, a family, a curve, the groups, the rows in each, their size, and other keys.
MODELS = {
    "binary pairs": (BINOMIAL, "none", "x + (1 | g)", 40, 2, 1, {}),
    "three groups": (BINOMIAL, "beta", "(1 | g)", 3, 5, 20, {}),
    "rare events": (POISSON, "none", "(1 | g)", 25, 2, 0.3, {}),
    "correlated": (WEIGHTED, "none", "x + (1 + x | g)", 8, 5, 1, {}),
    "walk and drift": (BINOMIAL, "none", "walk(t | g) + drift(t | g)", 8, 6, 50, {}),
    "logit-normal": (BINOMIAL, "logit-normal", "smooth(x)", 1, 30, 40, {}),
    "student-t": (KNOWN_ERROR, "student-t", "x", 1, 25, 1, {}),
    "scatter": (WEIGHTED, "none", "factor(g)", 10, 4, 1, {}),
    "gamma scatter": (POISSON, "gamma", "factor(g)", 3, 10, 20, {"scatter": "factor(g)"}),
}


def planned(name):
    outcome, family, curve, groups, each, size, keys = MODELS[name]
    rng, g = np.random.default_rng(0), np.repeat(np.arange(groups), each)
    linear = rng.normal(0, 1, groups)[g] + rng.normal(0, 0.3, len(g))
    y = rng.normal(linear)
    if outcome is BINOMIAL:
        y = rng.binomial(size, 1 / (1 + np.exp(-linear)))
    elif outcome is POISSON:
        y = rng.poisson(size * np.exp(linear))
    times = np.tile(np.arange(each), groups)
    data = pd.DataFrame({"g": g, "t": times, "x": rng.normal(size=len(g)), "y": y, "n": size})
    model = {"prior": family, "curve": curve, **keys}
    spec = {"data": outcome, "model": model, "inference": {"engine": "sparse", "draws": 1000}}
    return bayesspec.load(spec).check(data)[1]


def scatter_over_error(plan, seeds):
    """For the chance that each parameter is above its median."""
    model, runs = plan.example, []
    for seed in range(seeds):
        settings = Settings(plan.spec.inference, Stream.seeded(seed), len(model.rows))
        posterior = registry.fit(model, settings)
        runs.append((np.array([*own_units(model, posterior.parameters).values()]), posterior))
    medians = np.median(np.hstack([draws for draws, _ in runs]), axis=1, keepdims=True)
    answers = [np.mean(draws > medians, axis=1) for draws, _ in runs]
    errors = [standard_error(draws > medians, posterior.batches) for draws, posterior in runs]
    return np.std(answers, axis=0, ddof=1) / np.sqrt(np.mean(np.square(errors), axis=0))


def main(simulations=200, seeds=40, *names):
    for name in names or MODELS:
        plan, start = planned(name), time.process_time()
        with computing(1):
            found = simulate_and_refit(
                plan.example, plan.spec.inference, int(simulations), Workers(1)
            )
            seconds = (time.process_time() - start) / int(simulations)
            ratios = scatter_over_error(plan, int(seeds))
        p = min(min(q.p_value for q in found.quantities) * len(found.quantities), 1)
        coverage = np.mean([q.coverage for q in found.quantities])
        print(
            f"{name:15} unfitted {found.untrusted:3}  90% covers {coverage:.3f}  "
            f"least p, Bonferroni {p:.2f}  scatter / error {np.sqrt(np.mean(ratios**2)):.2f}  "
            f"{seconds:.2f} s a fit",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
