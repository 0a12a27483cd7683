"""A grid over the scale that follows the posterior, however narrow or far away it is."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.direct.surface import Modes, StoppingRule, Surface

FIRST_NODES = np.array(
    [-16, -11, -7, -5, -3.5, -2.5, -1.7, -1, -0.4, 0.2, 0.8, 1.5, 2.3, 3.3, 5, 7, 11, 16, 22, 30]
)
# The grid ends where the log density has fallen this far.
NEGLIGIBLE = 12
# Beyond this, the square of a scale would overflow.
FARTHEST = 300
MOST_ROUNDS = 40
# Rounding error can make a density look rough at every spacing. The grid only shapes a proposal, so
# it then stops being refined.
MOST_REFINED_NODES = 150
# In the log density. With few draws, a rougher proposal costs less than a finer grid.
INTERPOLATION_ERROR, ROUGH_ERROR, FEW_DRAWS = 0.1, 0.4, 2_500
USUAL, ROUGH = StoppingRule(0.02), StoppingRule(0.02, short_step=0.2, hope=5, hopeless=NEGLIGIBLE)


def follow_posterior(surface: Surface, draws: int) -> Modes:
    is_cheap = draws <= FEW_DRAWS and len(surface.matrix) < 100
    tolerance, model = ROUGH_ERROR if is_cheap else INTERPOLATION_ERROR, surface.model
    # A stated prior may be so narrow that its curvature changes within a short step.
    is_smooth = model.priors.coefficients == model.defaults.coefficients
    search = ROUGH if is_cheap and is_smooth else USUAL
    centre, coefficients = surface.start()
    if surface.scale is None:
        return surface.modes(np.zeros(1), coefficients, USUAL)
    prior = surface.scale[1]
    nodes = centre + FIRST_NODES
    # A prior far from the data can hold a second mode.
    favoured = float(prior.unconstrain(prior.quantile(0.5)))
    if not nodes[0] - 1 < favoured < nodes[-1] + 1:
        nodes = np.append(nodes, favoured)
    modes = surface.modes(np.unique(nodes.clip(-FARTHEST, FARTHEST)), coefficients, search)
    for _ in range(MOST_ROUNDS):
        wanted = _wanted_nodes(modes.scale, modes.log_marginal, tolerance)
        if not wanted.size:
            break
        modes = modes.merged(surface.modes(wanted, modes.near(wanted), search))
    return modes


def is_cut_short(modes: Modes) -> bool:
    """Whether the posterior goes on beyond the grid."""
    density = modes.log_marginal
    return len(density) > 1 and max(density[0], density[-1]) > density.max() - NEGLIGIBLE


def _wanted_nodes(nodes: NDArray, log_density: NDArray, tolerance: float) -> NDArray:
    """More nodes beyond an end that still matters, and wherever a straight line fits badly."""
    below = np.maximum(log_density - log_density.max(), -1e6)
    widths = np.diff(nodes)
    curvatures = np.abs(np.diff(np.diff(below) / widths)) / (widths[1:] + widths[:-1]) * 2
    curvatures = np.maximum(np.append(curvatures, 0), np.append(0, curvatures))
    importance = np.exp(np.maximum(below[1:], below[:-1]) / 2)
    errors = curvatures * widths**2 / 8 * importance * (widths > 1e-9)
    worst = np.argsort(-errors)[: max(MOST_REFINED_NODES - len(nodes), 0) // 4]
    coarse = worst[errors[worst] > tolerance]
    wanted = [(nodes[:-1][coarse, None] + widths[coarse, None] * [1 / 3, 2 / 3]).ravel()]
    for end, direction in ((0, -1), (-1, 1)):
        if below[end] > -NEGLIGIBLE:
            reach = max(widths[end], 2) * np.array([1, 2, 3.5])
            wanted.append((nodes[end] + direction * reach).clip(-FARTHEST, FARTHEST))
    return np.array(sorted({*np.concatenate(wanted).tolist()} - {*nodes.tolist()}))
