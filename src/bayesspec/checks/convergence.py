"""Findings about one fit: whether its draws, and the data behind them, can be relied on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesspec.checks.findings import Finding, caution, note
from bayesspec.checks.stopping import stopped_by
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, Posterior
from bayesspec.model.arrays import median
from bayesspec.model.identify import spans, without_family
from bayesspec.model.model import Model
from bayesspec.model.template import MOST_WRITTEN_OUT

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
    for category, part in model.links.items() or [(None, model)]:
        yield from (replace(each, category=category) for each in _rare_events(part))


def _rare_events(model: Model) -> Iterator[Finding]:
    if model.rows.count is not None:
        model = model.repeated(model.rows.copies(MOST_WRITTEN_OUT))
    outcome, evidence = model.outcome, model.evidence
    if not outcome.is_count or not len(evidence.y):
        return
    rate, counted_as = outcome.pooled(evidence.y, evidence.size), outcome.keys[0]
    if outcome.has_trials and rate > 0.5:
        rate, counted_as = 1 - rate, "failures"
    expected = rate * median(evidence.size) if model.family.scales else None
    if rate * evidence.size.sum() >= FEWEST_EVENTS_IN_ALL if expected is None else expected >= 1:
        return
    # A curve without a level, such as `0 + versus(winner, loser)`, does not learn from the total.
    level = np.zeros(len(evidence.y), int)
    if not (model.family.scales or spans(evidence.design.matrix, level)):
        return
    # With one event at most, nothing shows how rows differ, and the curve alone is well known.
    is_single = expected and not model.is_fixed and (evidence.y.max() <= 1 or stopped_by(model))
    values = {"counted_as": counted_as, "expected": expected, "fewest": FEWEST_EVENTS_IN_ALL}
    yield caution("rare events", remedy=without_family(model) if is_single else None, **values)
