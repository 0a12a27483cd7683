"""Whether LOO agrees with refitting the model without each row in turn.

    uv run python benchmarks/studies/loo_against_refits.py [CASE ...]

Each case has invented rows, a model with a latent term, and a simpler rival. A refit keeps the
model's priors and bases, and scores its row by the mean likelihood over its draws. The error of
the gap between the two models should be under a tenth of that gap.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

import bayesspec
from bayesspec.checks.loo import log_predictive, pointwise
from bayesspec.engines import registry
from bayesspec.engines.posterior import standard_error
from bayesspec.runtime.threads import computing

ROWS, GROUPS = 48, 12
BINOMIAL, POISSON = {"successes": "y", "trials": "n"}, {"events": "y", "exposure": "n"}
VALUE, KNOWN_ERROR = {"value": "y"}, {"value": "y", "se": "1 / sqrt(n)"}
# Each is an outcome, a row's size, the truth, a family and curve, and those of the rival.
CASES = {
    "intercepts": (BINOMIAL, 200, "pairs", "none", "(1 | pair)", "beta", "1"),
    "binary pairs": (BINOMIAL, 1, "far pairs", "none", "(1 | pair)", "none", "1"),
    "rare events": (POISSON, 1, "far pairs", "none", "(1 | pair)", "gamma", "1"),
    "slopes": (VALUE, 25, "slopes", "none", "x + (1 + x | g)", "none", "x"),
    "versus": (BINOMIAL, 20, "sides", "none", "versus(g, rival)", "beta", "1"),
    "smooth": (POISSON, 100, "wave", "none", "smooth(x)", "gamma", "x"),
    "smooths": (POISSON, 100, "waves", "none", "smooth(x | half)", "gamma", "smooth(x)"),
    "season": (VALUE, 25, "cycle", "none", "season(row, 20)", "none", "1"),
    "changing sides": (VALUE, 25, "form", "none", "drift(t | versus(g, rival))", "none", "1"),
    "walk": (VALUE, 25, "walk", "none", "walk(row)", "none", "row"),
    "walks": (POISSON, 50, "walks", "none", "(1 | g) + walk(t | g)", "gamma", "1"),
    "drift": (BINOMIAL, 500, "walks", "none", "drift(t | g)", "beta", "1"),
    "logit-normal": (BINOMIAL, 200, "pairs", "logit-normal", "(1 | pair)", "beta", "1"),
    "student-t": (KNOWN_ERROR, 100, "wild pairs", "student-t", "(1 | pair)", "normal", "1"),
    "factor": (KNOWN_ERROR, 25, "pairs", "none", "factor(pair)", "normal", "1"),
    "own noises": (VALUE, 25, "pairs", "none", "factor(pair)", "none", "1"),
}


def invented(outcome, size, truth):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    g, t = np.divmod(row, ROWS // GROUPS)
    x, rival = rng.normal(size=ROWS), (g + rng.integers(1, GROUPS, ROWS)) % GROUPS
    level, slope, steps = rng.normal(size=(3, ROWS))
    linear = {
        "pairs": level[row // 2] + 0.1 * steps,
        "far pairs": 2 * level[row // 2],
        "wild pairs": level[row // 2] + 0.15 * rng.standard_t(2, ROWS),
        "slopes": level[g] + slope[g] * x,
        "sides": level[g] - level[rival],
        "wave": np.sin(2 * x),
        "waves": np.sin(2 * x + row % 2),
        "cycle": np.sin(row * np.pi / 10) ** 3,
        "form": level[g] - level[rival] + 0.3 * t * (slope[g] - slope[rival]),
        "walk": np.cumsum(steps) / 2,
        "walks": level[g] + 0.25 * steps.reshape(GROUPS, -1).cumsum(axis=1).ravel(),
    }[truth]
    y = rng.normal(linear, size**-0.5)
    if outcome is BINOMIAL:
        y = rng.binomial(size, special.expit(linear))
    elif outcome is POISSON:
        y = rng.poisson(size * np.exp(linear))
    columns = {"row": row, "pair": row // 2, "g": g, "t": t, "rival": rival, "x": x}
    return pd.DataFrame(columns | {"half": row % 2, "y": y, "n": size})


def refitted(model, row, settings):
    without = replace(model, learns=np.arange(ROWS) != row)
    posterior = registry.fit(without, replace(settings, stream=settings.stream / row))
    likelihood = np.exp(log_predictive(model, posterior.parameters, np.array([row]))[0])
    mean = likelihood.mean()
    return np.log(mean), standard_error(likelihood, posterior.batches) / mean


def all_refitted(model, settings):
    """The sum of the rows' scores, and its Monte Carlo error."""
    found, errors = np.transpose([refitted(model, row, settings) for row in range(ROWS)])
    return found.sum(), np.linalg.norm(errors)


def scores(data, outcome, family, curve):
    """LOO, its unreliable rows and its seconds; then the same score by refitting, and its error."""
    spec = {"data": outcome, "model": {"prior": family, "curve": curve}}
    plan = bayesspec.load(spec).check(data)[1]
    model, settings = plan.example, plan.cases[0].settings
    posterior, start = registry.fit(model, settings), time.process_time()
    found = pointwise(model, posterior, settings)
    seconds = time.process_time() - start
    unreliable = np.sum(~found.is_reliable)
    return found.log_score.sum(), unreliable, seconds, *all_refitted(model, settings)


def main(*names):
    print("| case | LOO | refits | gap by LOO | by refits | error | unreliable rows | seconds |")
    print("|---" * 8 + "|")
    for name in names or CASES:
        outcome, size, truth, *models = CASES[name]
        data = invented(outcome, size, truth)
        with computing(1):
            loo, unreliable, seconds, exact, error = scores(data, outcome, *models[:2])
            rival, doubted, _, exact_rival, _ = scores(data, outcome, *models[2:])
        gap, exact_gap = loo - rival, exact - exact_rival
        print(
            f"| {name} | {loo:.1f} | {exact:.1f} ± {error:.1f} | {gap:.1f} | {exact_gap:.1f} "
            f"| {gap / exact_gap - 1:+.1%} | {unreliable + doubted} | {seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
