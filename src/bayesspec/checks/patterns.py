"""F tests of small regressions on residuals, and how strong a pattern must be to be reported."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding

SCORE, AGREEING_SCORE = 3.0, 1.65  # one test in 700 passes by chance, and one in 20
# Dependence that doubles the variance of an estimate.
INFLATION = 2.0
# Rows that share part of their id are repeated measures by design, so less evidence will do.
REPEATED_SCORE, REPEATED_INFLATION = 2.5, 1.5
# The share of the residuals' variance that a pattern must explain.
SLIGHT, CLEAR, MARKED = 0.02, 0.05, 0.1
MOST_COLUMNS = 20


@dataclass(frozen=True)
class Pattern:
    """A regression with `terms` coefficients, which explains a share of the variance."""

    share: float
    terms: int
    rows: int

    @property
    def ratio(self) -> float:
        """The F statistic."""
        return self.share / self.terms / max(1 - self.share, 1e-12) * self._freedom

    @property
    def score(self) -> float:
        """F as a standard normal score, by Paulson's cube-root approximation."""
        first, second, root = 2 / (9 * self.terms), 2 / (9 * self._freedom), self.ratio ** (1 / 3)
        return float(((1 - second) * root - 1 + first) / np.sqrt(second * root**2 + first))

    def exceeds(self, share: float, score: float = SCORE, inflation: float = INFLATION) -> bool:
        if self.terms < 1 or self._freedom < 3 or not self.share > 0:
            return False
        adjusted = 1 - (1 - self.share) * (self.rows - 1) / self._freedom
        return self.score > score and self.ratio > inflation and adjusted > share

    @property
    def _freedom(self) -> int:
        return self.rows - 1 - self.terms


type Candidates = Iterator[tuple[float, Finding]]  # each with its strength


def among(tests: int, score: float = SCORE) -> float:
    """The score that any of several tests passes about as rarely as one passes `score`."""
    return float(np.sqrt(score**2 + 2 * np.log(tests)))


def codes_of(values: NDArray) -> NDArray:
    return np.unique(values, return_inverse=True)[1]


def centred(values: NDArray, members: NDArray) -> NDArray:
    return values - (np.bincount(members, values) / np.bincount(members))[members]


def between(residual: NDArray, members: NDArray, beyond: int = 0) -> Pattern:
    """What groups explain, if `beyond` of their differences are already out of the residuals."""
    within = centred(residual, members)
    share = 1 - (within @ within) / max(residual @ residual, 1e-300)
    return Pattern(share, int(members.max()) - beyond, len(members) - beyond)


def ranks_of(codes: NDArray) -> NDArray:
    """Mid-ranks from −1 to 1, which no single far value can lever."""
    counts = np.bincount(codes)
    return (2 * np.cumsum(counts) - counts)[codes] / len(codes) - 1


def along(residual: NDArray, x: NDArray, degree: int, beyond: int = 0) -> Pattern:
    """What a polynomial in x explains, beyond one of a lower degree."""
    basis = np.linalg.qr(np.polynomial.legendre.legvander(x, degree))[0]
    squares = (residual @ basis) ** 2
    left = residual @ residual - squares[: beyond + 1].sum()
    return Pattern(squares[beyond + 1 :].sum() / left, int(degree - beyond), len(x) - beyond)
