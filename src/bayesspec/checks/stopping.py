"""Rows that were watched until their outcome came, as in survival data.

Their exposure or trials are then the outcome itself. The likelihood is still right, but a curve
in the size conditions on the outcome, and replicas of the count at that size are not like it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.patterns import codes_of
from bayesspec.checks.survival import FEWEST, miss_of_law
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


def examine_stopping(model: Model, curve: NDArray, written: tuple[str, str]) -> Iterator[Finding]:
    """A predictor that follows a size which the outcome has set; or a risk that changes with time.

    `curve` is on the link scale, and `written` has the count and the size as the spec has them.
    """
    if not stopped_by(model):
        return
    evidence = model.evidence
    is_timed = not model.outcome.has_trials and evidence.y.max() == 1
    keys = {"value": written[1], "censored": f"({written[0]}) == 0"} if is_timed else None
    sizes, table = codes_of(model.evidence.size), model.rows.table
    for name in curve_columns(model)[0]:
        x = table.column(name).numbers[model.informative]
        if any(np.array_equal(codes_of(sign * x), sizes) for sign in (1, -1)):
            yield caution("stopped", column=name, size=model.outcome.keys[1], keys=keys)
            return
    if is_timed and not (model.family.scales or model.has_zeros or model.curve.latents):
        expected = np.exp(curve) * evidence.size
        # Had rows been watched for a set time, some would have had a second event.
        seconds = np.sum(1 - np.exp(-expected) * (1 + expected))
        if seconds > FEWEST and (gap := miss_of_law(-np.expm1(-expected), evidence.y == 0)):
            yield caution("steady risk", gap=gap, keys=keys)
