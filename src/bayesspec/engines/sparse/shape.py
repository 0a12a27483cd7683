"""The rough shape of a cloud of points, (point, coordinate), as a map that makes it round.

Sds that share one variance lie along an arc, which no ellipse fits. So after turning to the
principal axes, each later axis loses its polynomial regression on the leading ones. That shear
keeps volumes, and is undone one axis at a time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEADING_AXES = 2
STRAIGHT_BEYOND = 3.0  # sds from the centre


@dataclass(frozen=True)
class Shape:
    centre: NDArray
    axes: NDArray  # axes · axesᵀ is the covariance
    bends: NDArray | None = None  # (polynomial, axis)
    thickness: NDArray | float = 1.0  # each axis's sd about its bend

    @classmethod
    def around(cls, points: NDArray, weights: NDArray | None = None) -> "Shape":
        weights = np.ones(len(points)) if weights is None else weights
        weights, size = weights / weights.sum(), points.shape[1]
        centre = weights @ points
        covariance = (points - centre).T * weights @ (points - centre)
        sds = np.sqrt(covariance.diagonal()) + 1e-12
        variances, directions = np.linalg.eigh(covariance / np.outer(sds, sds))
        straight = cls(centre, (sds[:, None] * directions * np.sqrt(variances.clip(1e-9)))[:, ::-1])
        white, effective = straight.whiten(points), 1 / (weights @ weights)
        polynomials = _polynomials(white)
        bends, thickness = np.zeros((polynomials.shape[1], size)), np.ones(size)
        for axis in range(1, size):
            known = polynomials[:, : _count_polynomials(axis)] * np.sqrt(weights)[:, None]
            own = white[:, axis] * np.sqrt(weights)
            bend = np.linalg.lstsq(known, own)[0]
            left = np.sum((own - known @ bend) ** 2) + len(bend) / effective
            if left < 0.95 - 2 * len(bend) / effective:  # Chance alone would seldom gain so much.
                bends[: len(bend), axis], thickness[axis] = bend, np.sqrt(left)
        return cls(centre, straight.axes, bends, thickness) if bends.any() else straight

    @property
    def widths(self) -> NDArray:
        return np.linalg.norm(self.axes, axis=1)

    def whiten(self, points: NDArray) -> NDArray:
        white = (points - self.centre) @ np.linalg.inv(self.axes).T
        if self.bends is None:
            return white
        return (white - _polynomials(white) @ self.bends) / self.thickness

    def colour(self, white: NDArray) -> NDArray:
        bent = thin = white * self.thickness
        if self.bends is not None:
            for _ in range(LEADING_AXES):  # Each pass settles one more of the leading axes.
                bent = thin + _polynomials(bent) @ self.bends
        return self.centre + bent @ self.axes.T


def _polynomials(white: NDArray) -> NDArray:
    """Of the first axis, and then of the first two."""
    leading = white[:, :LEADING_AXES].clip(-STRAIGHT_BEYOND, STRAIGHT_BEYOND)
    a, b = leading[:, 0], leading[:, -1]
    return np.column_stack([np.ones(len(a)), a, a * a, a**3, b, a * b, b * b])


def _count_polynomials(axis: int) -> int:
    return 4 if axis == 1 else 7
