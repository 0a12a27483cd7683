"""Natural cubic splines, which are straight beyond their outer knots, and periodic ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SMOOTH_KNOTS = 10
MOST_HARMONICS = 12


def place_knots(x: NDArray, count: int) -> NDArray:
    """At quantiles of `x`, or of its distinct values where ties would merge two knots."""
    shares = np.linspace(0, 1, count)
    knots = np.quantile(x, shares)
    return knots if np.all(np.diff(knots) > 0) else np.quantile(np.unique(x), shares)


def natural_basis(x: NDArray, knots: NDArray) -> NDArray:
    """A straight line, then the bends: (row,) -> (row, knots − 1).

    A natural spline is a line plus Σ δ |x − knot|³, where δ is orthogonal to every line.
    Second differences over the knots span those δ.
    """
    x, knots = ((values - knots[0]) / (knots[-1] - knots[0]) for values in (x, knots))
    slopes = np.diff(np.eye(len(knots)), axis=1) / np.diff(knots)
    return np.column_stack([x, np.abs(x[:, None] - knots) ** 3 @ np.diff(slopes, axis=1)])


@dataclass(frozen=True)
class SmoothBasis:
    """Bends whose independent, equal-variance weights penalise ∫ f″².

    On the fitted rows they are orthogonal to each other and to a line. Their variances sum to 1.
    """

    knots: NDArray
    mix: NDArray

    @classmethod
    def fitted_to(cls, x: NDArray) -> "SmoothBasis":
        knots = place_knots(x, min(SMOOTH_KNOTS, len(np.unique(x))))
        slopes = np.diff(natural_basis(knots, knots)[:, 1:], axis=0) / np.diff(knots)[:, None]
        penalty = np.diff(slopes, axis=0)
        whiten = np.linalg.inv(np.linalg.cholesky(penalty)).T
        full = _with_constant(x, knots)
        bends = full[:, 2:] @ whiten
        mix = np.vstack([-np.linalg.lstsq(full[:, :2], bends)[0], whiten])
        _, sizes, rotation = np.linalg.svd(full @ mix, full_matrices=False)
        # Stored weights must mean the same on every machine, so the signs are pinned.
        signs = np.sign(rotation @ np.exp(np.arange(len(sizes)) / 3))
        return cls(knots, mix @ rotation.T * signs * np.sqrt(len(x) / np.sum(sizes**2)))

    def with_slope(self, x: NDArray) -> "SmoothBasis":
        """A centred line too, which has half of the variance on the fitted rows `x`."""
        line = np.zeros(len(self.mix))
        line[:2] = self.knots[0] - x.mean(), self.knots[-1] - self.knots[0]
        return SmoothBasis(self.knots, np.column_stack([line / x.std(), self.mix]) / np.sqrt(2))

    @property
    def width(self) -> int:
        return self.mix.shape[1]

    def __call__(self, x: NDArray) -> NDArray:
        return _with_constant(x, self.knots) @ self.mix


@dataclass(frozen=True)
class CyclicBasis:
    """Harmonics whose independent, equal-variance weights penalise ∫ f″² around a cycle.

    The k-th has an amplitude in proportion to 1 / k², as in a periodic cubic spline (Wahba 1990,
    chapter 2). Their variances over a cycle sum to 1, and their mean over the fitted rows is 0.
    """

    frequencies: NDArray
    amplitudes: NDArray
    centre: NDArray

    @classmethod
    def fitted_to(cls, x: NDArray, period: float) -> "CyclicBasis | None":
        """With the harmonics that the distinct phases of `x` can show, if there are any."""
        phases = np.unique(np.round(x / period % 1, 6) % 1)
        k = np.arange(1.0, min(len(phases) // 2, MOST_HARMONICS) + 1)
        if not k.size:
            return None
        plain = cls(2 * np.pi * k / period, k**-2 / np.linalg.norm(k**-2), np.zeros(2 * len(k)))
        return cls(plain.frequencies, plain.amplitudes, plain(x).mean(axis=0))

    @property
    def width(self) -> int:
        return len(self.centre)

    def __call__(self, x: NDArray) -> NDArray:
        angles = x[:, None] * self.frequencies
        waves = np.hstack([np.cos(angles) * self.amplitudes, np.sin(angles) * self.amplitudes])
        return waves - self.centre


def _with_constant(x: NDArray, knots: NDArray) -> NDArray:
    return np.column_stack([np.ones_like(x), natural_basis(x, knots)])
