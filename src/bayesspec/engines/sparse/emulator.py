"""A cheap stand-in for the log likelihood of the scales ψ, learned from the moves tried in warm-up.

Every move, accepted or not, measures ℓ(ψ') − ℓ(ψ). Regressing those on differences of basis
functions needs far fewer moves than estimating a shape from where the chains have been. The basis
is a quadratic, each coordinate's own skew and tails, and radial bumps for curved ridges.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

BUMP_CENTRES = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
RADIAL_PER_COORDINATE, MOST_RADIAL = 25, 150
QUADRATIC_SD, RADIAL_SD = 3.0, 0.7
NOISE_LEVELS = np.geomspace(0.01, 3, 12)
# Moves that lose more than this, beyond what is usual, count for less and less.
DEEP = 4.0


@dataclass(frozen=True)
class Ellipse:
    """A centre, and the Cholesky factor of a covariance. Points are (point, coordinate)."""

    centre: NDArray
    factor: NDArray

    @classmethod
    def around(cls, points: NDArray, weights: NDArray | None = None) -> "Ellipse":
        covariance = np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0))
        covariance += 1e-9 * np.diag(covariance.diagonal()) + 1e-30 * np.eye(len(covariance))
        return cls(np.average(points, 0, weights), np.linalg.cholesky(covariance))

    @property
    def widths(self) -> NDArray:
        return np.linalg.norm(self.factor, axis=1)

    def whiten(self, points: NDArray) -> NDArray:
        return (points - self.centre) @ np.linalg.inv(self.factor).T

    def colour(self, white: NDArray) -> NDArray:
        return self.centre + white @ self.factor.T


@dataclass(frozen=True)
class Moves:
    origins: NDArray
    targets: NDArray
    gains: NDArray  # in the log posterior
    prior_gains: NDArray  # the part of that which is the log prior's

    @classmethod
    def joined(cls, parts: "list[Moves]") -> "Moves":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, chosen: NDArray | slice) -> "Moves":
        return Moves(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class Emulator:
    ellipse: Ellipse
    radial_centres: NDArray
    weights: NDArray

    def __call__(self, points: NDArray) -> NDArray:
        return self.basis(points) @ self.weights

    def basis(self, points: NDArray) -> NDArray:
        """Each function is scaled by the prior sd of its weight."""
        white, size = self.ellipse.whiten(points), points.shape[1]
        own = (points - self.ellipse.centre) / self.ellipse.widths
        first, second = np.triu_indices(size)
        hyperbola = np.sqrt(1 + own**2)
        bumps = np.exp(-((own[..., None] - BUMP_CENTRES) ** 2) / 3).reshape(len(points), -1)
        centres, length = self.radial_centres, 0.5 + 0.8 * np.sqrt(size)
        squares = (white**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * white @ centres.T
        return np.hstack(
            [
                QUADRATIC_SD * white,
                QUADRATIC_SD / 2 * white[:, first] * white[:, second],
                hyperbola,
                own * hyperbola / 2,
                bumps,
                RADIAL_SD * np.exp(squares * (-0.5 / length**2)),
            ]
        )


def learn(moves: Moves, ellipse: Ellipse) -> Emulator:
    """Ridge regression, with the level of noise that has the greatest marginal likelihood."""
    moves, size = moves.take(np.isfinite(moves.gains)), len(ellipse.centre)
    depth = np.maximum(-moves.gains - np.sqrt(2 * size), 0) / DEEP
    start, end = ellipse.whiten(moves.origins), ellipse.whiten(moves.targets)
    noise = np.sqrt(0.2 + np.mean((end - start) ** 2, axis=1) / 2) * (1 + depth**2)
    # A chain that is still far from the bulk says as little as a move that goes there.
    noise *= 1 + (np.maximum(moves.gains - np.sqrt(2 * size), 0) / DEEP) ** 2
    count = min(RADIAL_PER_COORDINATE * (size - 1), MOST_RADIAL, len(end) // 2)
    centres = _spread_out(end[depth < 1], count)
    blank = Emulator(ellipse, centres, np.zeros(0))
    design = (blank.basis(moves.targets) - blank.basis(moves.origins)) / noise[:, None]
    response = (moves.gains - moves.prior_gains) / noise
    strengths, axes = np.linalg.eigh(design.T @ design)
    projected = axes.T @ (design.T @ response)
    variances = NOISE_LEVELS[:, None] ** 2
    precisions = np.maximum(strengths, 0) + variances
    misfit = (response @ response - np.sum(projected**2 / precisions, axis=1)) / variances[:, 0]
    volume = np.log(precisions / variances).sum(axis=1) + len(response) * np.log(variances[:, 0])
    return replace(blank, weights=axes @ (projected / precisions[np.argmin(misfit + volume)]))


def _spread_out(points: NDArray, count: int) -> NDArray:
    """Some of the points, each as far as can be from those before it."""
    chosen, distances = [], np.full(len(points), np.inf)
    for _ in range(min(count, len(points))):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.sum((points - points[chosen[-1]]) ** 2, axis=1))
    return points[chosen]
