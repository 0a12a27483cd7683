"""When one row directly follows another, and when there is a gap between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.operators import months_since_1970

# So large a share of at least so many distances is a pattern, and no chance.
MOST, FEWEST_DISTANCES = 0.75, 5


@dataclass(frozen=True)
class Spacing:
    """The step from one row to the next: a year, four years, a week, a month."""

    step: float
    in_months: bool = False
    is_uneven: bool = False  # whether most distances are gaps, so that the step means little

    @classmethod
    def of(cls, times: NDArray, are_dates: bool, fewest: int = 3) -> "Spacing":
        """The largest step that divides every distance between whole times.

        It is 1 with under `fewest` distinct times, which could share a divisor by chance. Times
        with fractions take their smallest distance. But a distance that most neighbours share is
        the step, whatever the others are.
        """
        times = np.unique(times[np.isfinite(times)])
        in_months = are_dates and _are_monthly(times)
        if in_months:
            times = months_since_1970(times)
        distances = np.diff(times)
        if (distances != np.rint(distances)).any() or (distances > 2**53).any():
            step = float(distances.min())
        else:
            step = float(np.gcd.reduce(distances.astype(int))) if len(times) >= fewest else 1.0
        if len(distances) < FEWEST_DISTANCES:
            return cls(step, in_months)
        usual = float(np.median(distances))
        if np.isclose(distances, usual, atol=0).mean() >= MOST:
            return cls(usual, in_months)
        return cls(step, in_months, bool(np.mean(distances >= 1.5 * step) > MOST))

    def follows(self, times: NDArray) -> NDArray:
        """For times in order, whether each but the first is one step after the one before."""
        return np.diff(months_since_1970(times) if self.in_months else times) < 1.5 * self.step


def _are_monthly(days: NDArray) -> bool:
    """Whether all fall on one day of the month, or all on the last."""
    months = months_since_1970(days)
    starts = months.astype(int).astype("datetime64[M]").astype("datetime64[D]").astype(int)
    are_last = (months_since_1970(days + 1) > months).all() and (np.diff(months) > 0).all()
    return len(days) > 1 and bool(np.ptp(days - starts) == 0 or are_last)
