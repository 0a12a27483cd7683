"""A linear change of coordinates under which the posterior is nearly round.

NUTS learns a scale for each coordinate, but not ridges, such as the one along which the intercept
rises while every group's effect falls. Those are the extreme axes of the density's curvature.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

MOST_AXES = 40
# An axis whose curvature is within this factor of 1 is round enough.
ROUND_ENOUGH = 2.0
MOST_STRETCH = 1e4
DIFFERENCE_STEP = 0.01


@dataclass(frozen=True)
class Coordinates:
    """variables = centre + step × (point + Σ gain × axis × (axis · point))."""

    centre: NDArray
    step: NDArray
    axes: NDArray  # (axis, coordinate), orthonormal
    gains: NDArray

    @classmethod
    def scaled(cls, centre: NDArray, step: NDArray) -> "Coordinates":
        return cls(centre, step, np.zeros((1, len(centre))), np.zeros(1))

    def variables(self, points: NDArray) -> NDArray:
        return self.centre + self.step * (points + (points @ self.axes.T * self.gains) @ self.axes)

    def rounded(self, gradient: Callable[[NDArray], NDArray], among: NDArray) -> "Coordinates":
        """Stretched so that the curvature at the centre is 1 along its extreme axes.

        `among` marks the coordinates in which the density is close to quadratic.
        """
        at_centre, size = gradient(np.zeros(len(among)))[among], int(among.sum())

        def bend(direction: NDArray) -> NDArray:
            point = np.zeros(len(among))
            point[among] = DIFFERENCE_STEP * direction.ravel()
            return np.nan_to_num((at_centre - gradient(point)[among]) / DIFFERENCE_STEP)

        curvatures, directions = _extreme_axes(bend, size)
        is_extreme = (curvatures > 0) & (np.abs(np.log(np.abs(curvatures))) > np.log(ROUND_ENOUGH))
        if not is_extreme.any():
            return self
        axes = np.zeros((is_extreme.sum(), len(among)))
        axes[:, among] = directions.T[is_extreme]
        stretch = np.minimum(curvatures[is_extreme] ** -0.5, MOST_STRETCH)
        return replace(self, axes=axes, gains=stretch - 1)


def _extreme_axes(bend: Callable[[NDArray], NDArray], size: int) -> tuple[NDArray, NDArray]:
    if size <= 6 * MOST_AXES:
        matrix = np.array([bend(direction) for direction in np.eye(size)]).reshape(size, size)
        return np.linalg.eigh((matrix + matrix.T) / 2)
    operator = LinearOperator((size, size), bend, dtype=float)
    start = np.random.default_rng(0).standard_normal(size)
    return eigsh(operator, MOST_AXES, which="BE", v0=start, tol=0.05)
