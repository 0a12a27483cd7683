"""Findings about one fit: whether its draws, and the data behind them, can be relied on."""

from collections.abc import Iterator

import numpy as np

from bayesspec.checks.findings import Finding, Level
from bayesspec.engines.posterior import Posterior, Shortfall
from bayesspec.model.model import Model

# Under `prior: none` rows share all their information, so only the total count matters.
FEWEST_EVENTS_IN_ALL = 5

APPROXIMATIONS = {
    "laplace": "they take the posterior to be normal around its mode",
    "empirical-bayes": "they treat the fitted curve and precision or spread as known, "
    "and use no hyperprior, so intervals are too narrow",
}


def examine_fit(model: Model, posterior: Posterior) -> Iterator[Finding]:
    for shortfall in posterior.shortfalls:
        level: Level = "failed" if shortfall.is_fatal else "caution"
        yield Finding(level, shortfall.check, *_wording(shortfall, posterior))
    if posterior.is_approximate:
        yield Finding(
            "note",
            "approximate",
            f"These numbers are approximate: {APPROXIMATIONS[posterior.engine]}.",
            "The engine `auto` gives the exact answer.",
        )
    yield from _rare_events(model)


def _wording(shortfall: Shortfall, posterior: Posterior) -> tuple[str, str]:
    found, limit, slowest = shortfall.found, shortfall.limit, posterior.diagnostics.slowest
    longer = "Raise `inference.draws` and `inference.tune`, or simplify the model."
    other = longer if posterior.chains > 1 else "Use the engine `auto` or `pymc`."
    return {
        "mode": (
            "The posterior has no clear peak, or runs beyond the numbers that can be computed.",
            "State firmer `model.hyperpriors`, and use the engine `auto`.",
        ),
        "effective draws": (
            f"The {posterior.draws:,} draws are worth only {found:,.0f} independent ones"
            + (f" for {slowest}" if slowest else "")
            + f"; at least {limit:,.0f} are needed.",
            other,
        ),
        "Pareto k": (
            f"A few draws carry most of the weight: Pareto k is {found:.2f}, above {limit}.",
            other,
        ),
        "R-hat": (f"The chains disagree: R-hat is {found:.3f}, above {limit}.", longer),
        "divergences": (
            f"{found:,.0f} of {posterior.draws:,} draws diverged, so part of the posterior "
            "may have been missed.",
            "Raise `inference.target_accept` toward 1, or state firmer `model.hyperpriors`.",
        ),
    }[shortfall.check]


def _rare_events(model: Model) -> Iterator[Finding]:
    outcome, evidence = model.outcome, model.evidence
    if not outcome.is_count or not len(evidence.y):
        return
    rate, noun = outcome.pooled(evidence.y, evidence.size), outcome.keys[0]
    if outcome.has_trials and rate > 0.5:
        rate, noun = 1 - rate, "failures"
    if model.family.scales and (expected := rate * np.median(evidence.size)) < 1:
        fact = f"a typical row is expected to have only {expected:.2g}"
    elif not model.family.scales and rate * evidence.size.sum() < FEWEST_EVENTS_IN_ALL:
        fact = f"all rows together have fewer than {FEWEST_EVENTS_IN_ALL}"
    else:
        return
    yield Finding(
        "caution",
        "rare events",
        f"{noun.capitalize()} are very rare: {fact}. The prior, more than the data, "
        "decides the estimates.",
        "Combine rows into larger ones, or state a prior that you can defend.",
    )
