"""The share of rows that outlast each time, with no law assumed; and whether a law misses it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WIDE_GAP, GAP_SCORE = 0.05, 3.5  # The widest of many gaps passes 3 standard errors too often.
FEWEST = 5  # rows that have ended, and that are still at risk, where a gap is judged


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


def miss_of_law(below: NDArray, is_censored: NDArray) -> float:
    """The widest gap from the Kaplan-Meier curve that is beyond chance and matters, or else 0.

    `below` is each row's fitted cdf at its own time. Under the right law those are a censored
    uniform sample, whatever the predictors (Cox and Snell 1968), whose estimate has the variance
    S² ∫ dΛ / n, with S = 1 − u and Λ = −log S. A law that passes through a step does not miss it.
    """
    found = kaplan_meier(below.clip(0, 1 - 1e-12), is_censored)
    expected, before = 1 - found.times, np.r_[1, found.survival[:-1]]
    gaps = np.abs(expected - expected.clip(found.survival, before))
    error = expected * np.sqrt(np.cumsum(-np.diff(np.log(expected), prepend=0) / found.at_risk))
    is_known = (found.at_risk >= FEWEST) & (np.cumsum(found.events) >= FEWEST)
    return float(gaps[is_known & (gaps > np.maximum(WIDE_GAP, GAP_SCORE * error))].max(initial=0))
