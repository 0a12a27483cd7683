"""The distribution that `direct` draws from before weighting.

The scale comes from the grid's marginal, and the coefficients from a Student-t around their mode
at that scale.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.direct.surface import Modes
from bayesspec.engines.weights import Weights
from bayesspec.model.arrays import NUMPY
from bayesspec.runtime.threads import blocks

SLICES_PER_CELL = 8


@dataclass(frozen=True)
class Tails:
    """A share of the draws is made wide, so that a long-tailed posterior gives no huge weight."""

    share: float
    freedom: float
    stretch: float


USUAL_TAILS = Tails(0.05, 2, 1.5)
HEAVY_TAILS = Tails(0.5, 1, 2)


def propose(
    modes: Modes, tails: Tails, rng: Generator, draws: int
) -> tuple[NDArray, NDArray, NDArray]:
    """Scales, coefficients, and the log density that they were drawn with, up to a constant."""
    positions, edges, log_density = _slices(modes)
    widths = np.diff(edges)
    shares = sum(
        share * Weights.from_logs(log_density * power + np.log(widths)).values
        for share, power in ((1 - tails.share, 1), (tails.share, 0.5))
    )
    chosen = rng.permutation(np.repeat(np.arange(len(widths)), rng.multinomial(draws, shares)))
    scale = edges[chosen] + widths[chosen] * rng.random(draws)
    centres, factors = _between(modes.coefficients, positions), _between(modes.factor, positions)
    standard, log_standard = _student_mixture(rng, tails, centres.shape[1], draws)
    coefficients = centres.T.take(chosen, axis=1)
    for block in blocks(draws, factors[0].size):
        own = factors.transpose(1, 2, 0).take(chosen[block], axis=2)
        coefficients[:, block] += np.einsum("ijd,jd->id", own, standard[:, block])
    log_volume = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    log_slice = np.log(shares / widths) - log_volume
    return scale, coefficients, log_slice[chosen] + log_standard


def _slices(modes: Modes) -> tuple[NDArray, NDArray, NDArray]:
    """Thin slices of the grid: each one's position among the nodes, their edges, their density."""
    if len(modes.scale) == 1:
        return np.zeros(1), np.arange(2.0), np.zeros(1)
    marks = np.arange((len(modes.scale) - 1) * SLICES_PER_CELL + 1) / SLICES_PER_CELL
    positions = (marks[1:] + marks[:-1]) / 2
    below = np.maximum(modes.log_marginal - modes.log_marginal.max(), -1000)
    return positions, _between(modes.scale, marks), _between(below, positions)


def _between(values: NDArray, positions: NDArray) -> NDArray:
    """Linear interpolation along the first axis."""
    lower = positions.astype(int)
    share = (positions - lower).reshape(-1, *[1] * (values.ndim - 1))
    return (1 - share) * values[lower] + share * values[np.minimum(lower + 1, len(values) - 1)]


def _student_mixture(
    rng: Generator, tails: Tails, size: int, draws: int
) -> tuple[NDArray, NDArray]:
    """Draws from a mixture of a nearly normal and a wide multivariate t, and their log density."""
    narrow = Tails(1 - tails.share, 10 + 4 * size, 1)

    def radii(part: Tails, count: int) -> NDArray:
        return part.stretch * np.sqrt(part.freedom / rng.chisquare(part.freedom, count))

    def density(part: Tails) -> NDArray:
        nu, width = part.freedom, part.freedom * part.stretch**2
        constant = math.lgamma((nu + size) / 2) - math.lgamma(nu / 2) - size / 2 * math.log(width)
        return math.log(part.share) + constant - (nu + size) / 2 * np.log1p(squares / width)

    stretch, is_wide = radii(narrow, draws), rng.random(draws) < tails.share
    stretch[is_wide] = radii(tails, int(is_wide.sum()))
    points = rng.standard_normal((size, draws)) * stretch
    squares = np.einsum("id,id->d", points, points)
    wide = density(tails)
    return points, wide + NUMPY.softplus(density(narrow) - wide)
