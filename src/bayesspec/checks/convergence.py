"""Findings about one fit: whether its draws, and the data behind them, can be relied on."""

from collections.abc import Iterator

from bayesspec.checks.findings import Finding, caution, note
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, Posterior
from bayesspec.model.arrays import median
from bayesspec.model.model import Model

# Under `prior: none` rows share all their information, so only the total count matters.
FEWEST_EVENTS_IN_ALL = 5


def examine_fit(model: Model, posterior: Posterior, is_alone: bool = True) -> Iterator[Finding]:
    run = {
        "draws": posterior.draws,
        "chains": posterior.chains,
        "slowest": posterior.diagnostics.slowest,
    }
    for shortfall in posterior.shortfalls:
        values = {"found": shortfall.found, "limit": shortfall.limit, **run}
        yield Finding("failed" if shortfall.is_fatal else "caution", shortfall.check, values)
    effective = posterior.diagnostics.least_effective_draws
    if is_alone and effective and effective < ENOUGH_EFFECTIVE and not posterior.shortfalls:
        yield note("short run", effective=effective, enough=ENOUGH_EFFECTIVE)
    if posterior.is_approximate:
        yield note("approximate", engine=posterior.engine)
    yield from _rare_events(model)


def _rare_events(model: Model) -> Iterator[Finding]:
    outcome, evidence = model.outcome, model.evidence
    if not outcome.is_count or not len(evidence.y):
        return
    rate, counted_as = outcome.pooled(evidence.y, evidence.size), outcome.keys[0]
    if outcome.has_trials and rate > 0.5:
        rate, counted_as = 1 - rate, "failures"
    expected = rate * median(evidence.size) if model.family.scales else None
    if rate * evidence.size.sum() < FEWEST_EVENTS_IN_ALL if expected is None else expected < 1:
        values = {"counted_as": counted_as, "expected": expected, "fewest": FEWEST_EVENTS_IN_ALL}
        yield caution("rare events", **values)
