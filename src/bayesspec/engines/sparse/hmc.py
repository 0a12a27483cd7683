"""Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal 2014).

The log density is −½|z|² + remainder(z). Under the first part alone the dynamics are an exact
rotation, so only the remainder kicks, and a quarter turn gives a nearly independent draw. The kick
may be any function of z: the move stays reversible, and is accepted on the true density.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

STEP_COUNTS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
LOW_ACCEPTANCE, HIGH_ACCEPTANCE = 0.88, 0.99
# This share of moves take short steps, which can leave a place where the density is steep.
SHORT_SHARE, SHORT = 0.02, 0.25
MOST_BOUNCES = 60


@dataclass(frozen=True)
class Walls:
    """The bounds normals · z > limits: (chain, wall, node) and (chain, wall)."""

    normals: NDArray
    limits: NDArray

    def rotate(self, z: NDArray, velocity: NDArray, angle: NDArray) -> tuple[NDArray, NDArray]:
        """The rotation, reflected wherever it meets a wall (Pakman and Paninski 2014).

        Along a normal, z moves as r cos(t − phase), so it leaves at t = phase + acos(limit / r).
        """
        chains = np.arange(len(z))
        for _ in range(MOST_BOUNCES):
            place, speed = np.matvec(self.normals, z), np.matvec(self.normals, velocity)
            leaving = np.arctan2(speed, place) + np.arccos(self.limits / np.hypot(place, speed))
            leaving = np.where(np.isnan(leaving), np.inf, leaving.clip(min=0))
            turn = np.minimum(leaving.min(axis=1, keepdims=True), angle)
            z, velocity = _rotate(z, velocity, turn)
            if not (angle := angle - turn).any():
                return z, velocity
            normal = self.normals[chains, leaving.argmin(axis=1)] * (angle > 0)
            along = np.vecdot(normal, velocity) / np.vecdot(normal, normal).clip(min=1e-300)
            velocity -= 2 * along[:, None] * normal
        return np.where(angle > 0, np.nan, z), velocity


def trajectory(
    z: NDArray,
    kick: Callable[[NDArray], NDArray],
    steps: int,
    rng: Generator,
    walls: Walls | None = None,
    turns: int = 1,
) -> tuple[NDArray, NDArray]:
    """Where each chain's z ends, and how much kinetic energy it has lost: (chain, node), (chain,).

    It makes about `turns` quarter turns, in `steps` steps each.
    """
    velocity = rng.standard_normal(z.shape)
    before = np.vecdot(velocity, velocity)
    angle = math.pi / 2 * turns * rng.uniform(0.9 if turns == 1 else 0.5, 1.25, (len(z), 1))
    angle[rng.random(len(z)) < SHORT_SHARE] *= SHORT
    rotate = walls.rotate if walls else _rotate
    steps *= turns
    step = angle / max(steps, 1)
    z, velocity = rotate(z, velocity, step / 2 if steps else step)
    for left in reversed(range(steps)):
        velocity += step * kick(z)
        z, velocity = rotate(z, velocity, step if left else step / 2)
    return z, (before - np.vecdot(velocity, velocity)) / 2


def _rotate(z: NDArray, velocity: NDArray, angle: NDArray) -> tuple[NDArray, NDArray]:
    cosine, sine = np.cos(angle), np.sin(angle)
    return cosine * z + sine * velocity, cosine * velocity - sine * z


def adapted(steps: int, acceptance: float) -> int:
    low = LOW_ACCEPTANCE if steps < 3 else LOW_ACCEPTANCE - 0.01 * steps  # More steps cost more.
    change = (acceptance < 0.3) + (acceptance < low)
    change -= acceptance > HIGH_ACCEPTANCE and steps > 1
    return STEP_COUNTS[min(STEP_COUNTS.index(steps) + change, len(STEP_COUNTS) - 1)]


def acceptance(log_ratio: NDArray) -> NDArray:
    """Metropolis's probability. A move to where the density cannot be computed has none."""
    return np.fmax(np.exp(np.minimum(log_ratio, 0)), 0)
