"""Whether an estimate has a mean that draws can settle on.

With P(|x| > t) ~ t^(−1/k), the mean exists for k < 1, and has a Monte Carlo error only for k < ½.
The expression decides where it can, since that does not depend on the seed; else the draws do.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

TAIL_SHARE = 0.05
SHORTEST_TAIL = 10
# Hill's estimate of k is 0.62 for 1 / gamma(2), which has no variance, and 0.49 for 1 / gamma(3).
HILL_LIMIT = 0.555
# The excesses' 90th centile over their median is 3.3 if they are exponential, and 5.2 at k = ½.
EXCESS_LIMIT = 4.2


class Tail(IntEnum):
    NONE = 0  # the same in every draw
    LIGHT = 1
    OPEN = 2  # for the draws to decide
    HEAVY = 3


def has_long_tail(ordered: NDArray, is_among_many: bool = False) -> NDArray:
    """Whether each row's sorted draws have a tail too long for their mean (Hill 1975).

    Draws that pile up at their median, as a loss does at zero, mislead Hill's estimate, so the
    excesses must be longer than exponential too. Among many rows, some would pass the limit by
    chance, so it is then about two standard errors higher.
    """
    draws, is_long = ordered.shape[1], np.zeros(len(ordered), bool)
    size, median = int(TAIL_SHARE * draws), ordered[:, [draws // 2]]
    if size < SHORTEST_TAIL:
        return is_long
    limit = HILL_LIMIT * (1 + is_among_many * max(2 / np.sqrt(size) - 0.07, 0))
    for tail in (ordered[:, -2 * size :] - median, median - ordered[:, 2 * size - 1 :: -1]):
        start, end = tail[:, size], tail[:, -1]
        with np.errstate(all="ignore"):
            hill = np.log(tail[:, size + 1 :] / start[:, None]).mean(axis=1)
        for row in np.flatnonzero((hill > limit) | (start == 0) & (end > 0)):
            excess = tail[row][tail[row] > tail[row, 0]] - tail[row, 0]
            if len(excess) >= size:
                is_long[row] |= np.divide(*np.quantile(excess, [0.9, 0.5])) > EXCESS_LIMIT
        # A few draws beyond the reach of those estimates can still move the mean by its own sd.
        is_long |= (end > draws / 4 * start) & (start > 0) & (hill < 1)
    return is_long
