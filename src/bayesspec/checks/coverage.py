"""Whether held-out outcomes fall inside their intervals as often as those promise."""

from collections.abc import Iterator

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution, note

FALSE_ALARM_RATE = 0.005  # on each side
# Misses are far from their promise at these multiples of it: 85% and 96.7% for a 90% interval.
MANY_MISSES, FEW_MISSES = 1.5, 1 / 3


def examine_coverage(
    is_inside: NDArray, promised: NDArray, *, is_backtest: bool
) -> Iterator[Finding]:
    """A binomial test of the misses, where they are also far from the number expected.

    `promised` is each interval's own probability, which for counts is above the nominal one.
    `is_inside` is NaN for an outcome that is censored or a range.
    """
    if not (rows := len(is_inside)):
        return
    if ranges := int(np.isnan(is_inside).sum()):  # The others are no fair sample of the outcomes.
        yield note("log score alone", ranges=ranges, rows=rows, is_backtest=is_backtest)
        return
    misses, rate = rows - int(is_inside.sum()), 1 - float(promised.mean())
    if misses >= max(MANY_MISSES * rate * rows, 1):
        chance = scipy.special.bdtrc(misses - 1, rows, rate)
    elif misses <= FEW_MISSES * rate * rows:
        chance = scipy.special.bdtr(misses, rows, rate)
    else:
        return
    if chance < FALSE_ALARM_RATE:
        yield caution(
            "coverage", inside=rows - misses, rows=rows, promised=1 - rate, is_backtest=is_backtest
        )
