"""Natural cubic splines, which are straight beyond their outer knots."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SMOOTH_KNOTS = 10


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

    def __call__(self, x: NDArray) -> NDArray:
        return _with_constant(x, self.knots) @ self.mix


def _with_constant(x: NDArray, knots: NDArray) -> NDArray:
    return np.column_stack([np.ones_like(x), natural_basis(x, knots)])
