"""The `direct` engine: importance sampling with the true values integrated out.

The scale is proposed from a grid's marginal, and the coefficients from a Student-t around their
mode at that scale. Weighting by the true density makes the result exact.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.grid import follow_posterior, is_cut_short
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings, independent_batches
from bayesspec.engines.surface import Modes, Surface
from bayesspec.engines.weights import Weights
from bayesspec.model.model import Model
from bayesspec.model.parameters import draw_from_prior
from bayesspec.threads import blocks

# At 40,000 draws no probability has a Monte Carlo error above 0.003; at 3,000, none above 0.011.
MOST_DRAWS = 40_000
FEWEST_DRAWS = 3_000
AFFORDABLE_CELLS = 40_000_000
SLICES_PER_CELL = 8
# The share of proposals made wide, so that heavy tails in the posterior cannot give huge weights.
WIDE_SHARE = 0.05
WIDE_FREEDOM, WIDE_STRETCH = 2.0, 1.5
WANTED_EFFICIENCY = 0.7
MOST_ROUNDS = 6


def default_draws(settings: Settings) -> int:
    affordable = AFFORDABLE_CELLS // settings.rows // 1000 * 1000
    return settings.inference.draws or min(max(affordable, FEWEST_DRAWS), MOST_DRAWS)


def fit(model: Model, settings: Settings) -> Posterior:
    draws, rng = default_draws(settings), settings.stream.generator()
    if model.has_nothing_to_learn:
        parameters = draw_from_prior(model, rng, draws)
        return Posterior("direct", parameters, independent_batches(draws), Diagnostics())
    surface = Surface(model)
    modes = follow_posterior(surface)
    rounds = []
    for _ in range(MOST_ROUNDS):
        scale, coefficients, log_proposal = _propose(modes, rng, draws)
        rounds.append(
            (scale, coefficients, surface.log_density(scale, coefficients) - log_proposal)
        )
        scale, coefficients, logs = (np.concatenate(part, -1) for part in zip(*rounds, strict=True))
        weights = Weights.from_logs(logs)
        # Pareto k is noisy with few draws, so a bad one is first met with more of them.
        if weights.effective_draws >= WANTED_EFFICIENCY * draws and weights.has_light_tail:
            break
    ancestors = weights.resample(rng.random(), draws)
    # Copies of one proposal share a batch, so the Monte Carlo error counts the resampling.
    batches = np.flatnonzero(np.diff(ancestors, prepend=-1))[::3]
    diagnostics = Diagnostics(
        min(weights.effective_draws, draws), weights.pareto_k, converged=not is_cut_short(modes)
    )
    parameters = surface.parameters(scale[ancestors], coefficients[:, ancestors])
    return Posterior("direct", parameters, batches, diagnostics)


def _propose(modes: Modes, rng: Generator, draws: int) -> tuple[NDArray, NDArray, NDArray]:
    """Scales, coefficients, and the log density that they were drawn with, up to a constant."""
    positions, edges, log_density = _slices(modes)
    widths = np.diff(edges)
    shares = sum(
        share * Weights.from_logs(log_density * power + np.log(widths)).values
        for share, power in ((1 - WIDE_SHARE, 1), (WIDE_SHARE, 0.5))
    )
    chosen = np.searchsorted(np.cumsum(shares), rng.random(draws)).clip(max=len(widths) - 1)
    scale = edges[chosen] + widths[chosen] * rng.random(draws)
    centres, roots = _between(modes.coefficients, positions), _between(modes.root, positions)
    standard, log_standard = _heavy_tailed(rng, centres.shape[1], draws)
    coefficients = centres[chosen].T
    for block in blocks(draws, roots[0].size):
        coefficients[:, block] += np.einsum("dij,jd->id", roots[chosen[block]], standard[:, block])
    log_volume = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    log_slice = np.log(shares / widths) - log_volume
    return scale, np.ascontiguousarray(coefficients), log_slice[chosen] + log_standard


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


def _heavy_tailed(rng: Generator, size: int, draws: int) -> tuple[NDArray, NDArray]:
    """Draws from a mixture of a nearly normal and a wide multivariate t, and their log density."""
    narrow = 10.0 + 4 * size
    wide = rng.random(draws) < WIDE_SHARE
    freedom = np.where(wide, WIDE_FREEDOM, narrow)
    stretch = np.where(wide, WIDE_STRETCH, 1) * np.sqrt(freedom / rng.chisquare(freedom))
    points = rng.standard_normal((size, draws)) * stretch
    squares = np.einsum("id,id->d", points, points)

    def log_t(share: float, nu: float, sd: float) -> NDArray:
        constant = (
            math.lgamma((nu + size) / 2) - math.lgamma(nu / 2) - size / 2 * math.log(nu * sd**2)
        )
        return math.log(share) + constant - (nu + size) / 2 * np.log1p(squares / (nu * sd**2))

    parts = log_t(1 - WIDE_SHARE, narrow, 1), log_t(WIDE_SHARE, WIDE_FREEDOM, WIDE_STRETCH)
    return points, np.logaddexp(*parts)
