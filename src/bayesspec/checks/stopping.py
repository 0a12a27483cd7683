"""Rows that were watched until their outcome came, as in survival data.

Their exposure or trials are then the outcome itself. The likelihood is still right, but a curve
in the size conditions on the outcome, and replicas of the count at that size are not like it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.patterns import codes_of
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns


def stopped_by(model: Model) -> str | None:
    """The count that is at most one in every row, or the same in all, while sizes differ."""
    y, size, outcome = model.evidence.y, model.evidence.size, model.outcome
    if not (outcome.is_count and size.size and np.ptp(size)):
        return None
    counts = {"events": y} | ({"failures": size - y} if outcome.has_trials else {})
    return next((name for name, n in counts.items() if n.max() <= 1 or not np.ptp(n)), None)


def as_waiting_times(model: Model, rows: NDArray, below: NDArray, tied: NDArray) -> NDArray:
    """The replicas below and tied, if a row that ended in an event is placed by its length.

    A replica with the same count r has waited as long only if its last event is on the last of
    the n trials, which has the chance r / n, and never in continuous time.
    """
    side, y, size = stopped_by(model), model.rows.y[rows], model.rows.size[rows]
    if side is None:
        return np.array([below, tied])
    count = y if side == "events" else size - y
    sooner = tied * np.where(count > 0, 1 - model.outcome.has_trials * count / size, 0)
    return np.array([below + sooner * (side == "failures"), tied - sooner])


def examine_stopping(model: Model) -> Iterator[Finding]:
    """A predictor that rises and falls with a size which the outcome has set."""
    if not stopped_by(model):
        return
    sizes, table = codes_of(model.evidence.size), model.rows.table
    for name in curve_columns(model)[0]:
        x = table.column(name).numbers[model.informative]
        if any(np.array_equal(codes_of(sign * x), sizes) for sign in (1, -1)):
            yield caution("stopped", column=name, size=model.outcome.keys[1])
