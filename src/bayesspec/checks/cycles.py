"""A yearly, weekly or daily cycle that the residuals have along a column of dates."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import caution
from bayesspec.checks.patterns import SLIGHT, Candidates, Pattern
from bayesspec.data.table import Table
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.model.terms.columns import columns_in

PERIODS = {"year": 365.25, "week": 7.0, "day": 1.0}  # in days
# The 97% point of F(2, 4), which the ratio below follows wherever the spectrum is smooth.
PEAK_RATIO = 10.0


def cycles(model: Model, table: Table, residual: NDArray) -> Candidates:
    """A peak of the periodogram, against its neighbours at the frequencies 1 / period ± 1 / span.

    A series that wanders is strong at every low frequency, and so has no such peak.
    """
    specs = [term.spec for term in model.curve.latents]
    taken = {(n, s.period) for s in specs if s.along for n in columns_in(s.along, table)}
    for name in (name for name in table.names if table.column(name).kind == "date"):
        days = table.column(name).numbers
        span, step = np.ptp(days), np.diff(np.unique(days))  # NaN, and no cycle, with a blank
        for unit, period in PERIODS.items():
            if (name, period) in taken or not (span > 1.9 * period > 4 * np.median(step)):
                continue
            own, *beside = (_wave(residual, days, 1 / period + k / span) for k in (0, -1, 1))
            if own.exceeds(SLIGHT) and own.share > PEAK_RATIO * np.mean([p.share for p in beside]):
                term = f"season({quote_name(name)}, {period:g})"
                yield own.score, caution("cycle", column=name, unit=unit, term=term)


def _wave(residual: NDArray, x: NDArray, frequency: float) -> Pattern:
    angles = 2 * np.pi * frequency * x
    waves = np.column_stack([np.cos(angles), np.sin(angles)])
    waves -= waves.mean(axis=0)
    explained = waves @ np.linalg.lstsq(waves, residual)[0]
    return Pattern(explained @ explained / (residual @ residual), 2, len(x))
