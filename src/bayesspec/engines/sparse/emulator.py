"""A cheap stand-in for the log likelihood of the scales ψ, learned from the moves tried in warm-up.

Every move, accepted or not, measures ℓ(ψ') − ℓ(ψ). Regressing those on differences of basis
functions needs far fewer moves than estimating a shape from where the chains have been. The basis
is a quadratic, each coordinate's own skew and tails, and radial bumps for curved ridges.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.sparse.shape import Shape

BUMP_CENTRES = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
RADIAL_PER_COORDINATE, MOST_RADIAL = 25, 150
QUADRATIC_SD, RADIAL_SD = 3.0, 0.7
NOISE_LEVELS = np.geomspace(0.01, 3, 12)
# Moves that lose more than this, beyond what is usual, count for less and less.
DEEP = 4.0
SURE, PESSIMISM = 0.7, 3.0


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
class Basis:
    shape: Shape
    radial_centres: NDArray

    def __call__(self, points: NDArray) -> NDArray:
        """Each function is scaled by the prior sd of its weight."""
        white, size = self.shape.whiten(points), points.shape[1]
        own = (points - self.shape.centre) / self.shape.widths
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


@dataclass(frozen=True)
class Emulator:
    basis: Basis
    typical: NDArray  # the basis where chains have been
    weights: NDArray
    errors: NDArray  # errors · errorsᵀ is the weights' covariance

    def __call__(self, points: NDArray) -> NDArray:
        """It expects the worst where it is unsure, since polynomials extrapolate wildly."""
        basis = self.basis(points) - self.typical
        sd = np.linalg.norm(basis @ self.errors, axis=1)
        return basis @ self.weights - PESSIMISM * np.maximum(sd - SURE, 0)


def learn(moves: Moves, shape: Shape) -> Emulator:
    moves, size = moves.take(np.isfinite(moves.gains)), len(shape.centre)
    usual = np.sqrt(2 * size)  # the sd of a gain between two draws from the posterior, or so
    start, end = shape.whiten(moves.origins), shape.whiten(moves.targets)
    count = min(RADIAL_PER_COORDINATE * (size - 1), MOST_RADIAL, len(end) // 2)
    basis = Basis(shape, _spread_out(end[moves.gains > -usual - DEEP], count))
    before = basis(moves.origins)
    design, gains = basis(moves.targets) - before, moves.gains
    lengths = np.sqrt(0.2 + np.mean((end - start) ** 2, axis=1) / 2)
    noise = lengths * (1 + (np.maximum(np.abs(gains) - usual, 0) / DEEP) ** 2)
    weights, errors = _ridge(design, gains - moves.prior_gains, noise)
    # How deep a deep place is does not matter, but it must not be taken for a high one.
    is_overrated = design @ weights + moves.prior_gains > np.maximum(gains + DEEP, -usual - DEEP)
    if is_overrated.any():
        gains = np.where(is_overrated, np.maximum(gains, -usual - 2 * DEEP), gains)
        weights, errors = _ridge(
            design, gains - moves.prior_gains, np.where(is_overrated, 3, noise)
        )
    return Emulator(basis, before[len(before) // 2 :].mean(axis=0), weights, errors)


def _ridge(design: NDArray, response: NDArray, noise: NDArray) -> tuple[NDArray, NDArray]:
    """Standard normal weights, given the multiple of `noise` with the most marginal likelihood."""
    design, response = design / noise[:, None], response / noise
    strengths, axes = np.linalg.eigh(design.T @ design)
    projected = axes.T @ (design.T @ response)
    variances = NOISE_LEVELS[:, None] ** 2
    precisions = np.maximum(strengths, 0) + variances
    misfit = (response @ response - np.sum(projected**2 / precisions, axis=1)) / variances[:, 0]
    volume = np.log(precisions / variances).sum(axis=1) + len(response) * np.log(variances[:, 0])
    best = np.argmin(misfit + volume)
    return axes @ (projected / precisions[best]), axes * np.sqrt(variances[best] / precisions[best])


def _spread_out(points: NDArray, count: int) -> NDArray:
    """Some of the points, each as far as can be from those before it."""
    chosen, distances = [], np.full(len(points), np.inf)
    for _ in range(min(count, len(points))):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.sum((points - points[chosen[-1]]) ** 2, axis=1))
    return points[chosen]
