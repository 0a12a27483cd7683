"""The `laplace` and `empirical-bayes` engines, which stop at the mode."""

from dataclasses import replace

import numpy as np

from bayesspec.engines.direct import engine as direct
from bayesspec.engines.direct.grid import follow_posterior
from bayesspec.engines.direct.surface import Modes, StoppingRule, Surface
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings, independent_batches
from bayesspec.model.model import Model

ZOOMS = 7
PRECISE = StoppingRule(1e-9)
# How far the scale is searched from its rough value. A likelihood can rise for ever.
REACH = 25


def laplace(model: Model, settings: Settings) -> Posterior:
    """One normal around the joint mode of the coefficients and the log of the scale."""
    if model.has_nothing_to_learn:
        return replace(direct.fit(model, settings), engine="laplace")
    surface, rng = Surface(model), settings.stream.generator()
    draws = settings.draws
    peak = _peak(surface)
    step = 0.1 * _rough_width(follow_posterior(surface, draws))
    around = surface.modes(peak.scale + step * np.array([-1, 0, 1]), peak.coefficients, PRECISE)
    curvature = -np.diff(around.height, 2)[0] / step**2 if surface.scale else np.inf
    shift = rng.standard_normal(draws) / np.sqrt(max(curvature, 1e-2))
    tilt = (around.coefficients[2] - around.coefficients[0]) / (2 * step)
    scatter = peak.factor[0] @ rng.standard_normal((len(tilt), draws))
    coefficients = peak.coefficients.T + tilt[:, None] * shift + scatter
    parameters = surface.parameters(peak.scale + shift, coefficients)
    diagnostics = Diagnostics(converged=bool(peak.converged[0] and curvature > 1e-2))
    return Posterior("laplace", parameters, independent_batches(draws), diagnostics)


def empirical_bayes(model: Model, settings: Settings) -> Posterior:
    """The parameters that maximise the marginal likelihood, treated as known."""
    if model.has_nothing_to_learn:
        return replace(direct.fit(model, settings), engine="empirical-bayes")
    surface, draws = Surface(model, with_priors=False), settings.draws
    peak = _peak(surface)
    parameters = surface.parameters(peak.scale.repeat(draws), peak.coefficients.T.repeat(draws, 1))
    diagnostics = Diagnostics(converged=bool(peak.converged[0]))
    return Posterior("empirical-bayes", parameters, independent_batches(draws), diagnostics)


def _peak(surface: Surface) -> Modes:
    """The joint mode, by zooming in on the best scale."""
    scale, coefficients = surface.start()
    reach = float(REACH)
    for _ in range(ZOOMS if surface.scale else 0):
        modes = surface.modes(scale + np.linspace(-reach, reach, 21), coefficients, PRECISE)
        best = modes.height.argmax()
        scale, coefficients, reach = modes.scale[best], modes.coefficients[best], reach / 8
    return surface.modes(np.array([scale]), coefficients, PRECISE)


def _rough_width(modes: Modes) -> float:
    return float(np.diff(modes.scale).min(initial=1.0))
