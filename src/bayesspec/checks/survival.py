"""The share of rows that outlast each time, with no law assumed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class SurvivalCurve:
    """Steps down from 1. Each array has an entry for each distinct time, censored ones included."""

    times: NDArray
    survival: NDArray  # the share that lasts beyond the time
    error: NDArray  # its standard error
    at_risk: NDArray  # the rows that lasted at least that long
    events: NDArray  # those that ended then


def kaplan_meier(
    times: NDArray, is_censored: NDArray, counts: NDArray | None = None
) -> SurvivalCurve:
    """S(t) = Π (1 − d / n) over the times up to t, where d of the n rows at risk end.

    Its variance is Greenwood's, S² Σ d / (n (n − d)). A row that is censored at the time of an
    event is still at risk then. Each row stands for `counts` rows, which are above zero.
    """
    counts = np.ones(len(times)) if counts is None else counts
    distinct, codes = np.unique(times, return_inverse=True)
    events = np.bincount(codes, np.where(is_censored, 0, counts))
    at_risk = np.cumsum(np.bincount(codes, counts)[::-1])[::-1]
    survival, left = np.cumprod(1 - events / at_risk), at_risk - events
    relative = np.cumsum(events / (at_risk * np.where(left > 0, left, np.inf)))
    return SurvivalCurve(distinct, survival, survival * np.sqrt(relative), at_risk, events)
