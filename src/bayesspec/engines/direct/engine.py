"""The `direct` engine: importance sampling with the true values integrated out."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.direct.grid import follow_posterior, is_cut_short
from bayesspec.engines.direct.joint import log_correction, made_independent
from bayesspec.engines.direct.proposal import HEAVY_TAILS, USUAL_TAILS, Tails, propose
from bayesspec.engines.direct.surface import Modes, Surface
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings, independent_batches
from bayesspec.engines.weights import Weights
from bayesspec.model.model import Model
from bayesspec.model.parameters import draw_from_prior

WANTED_EFFICIENCY = 0.7
MOST_ROUNDS = 8

type Sample = tuple[NDArray, NDArray, Weights]  # scales, coefficients and their weights


def fit(model: Model, settings: Settings) -> Posterior:
    draws, rng = settings.draws, settings.stream.generator()
    if model.has_nothing_to_learn:
        parameters = draw_from_prior(model, rng, draws)
        return Posterior("direct", parameters, independent_batches(draws), Diagnostics())
    surface = Surface(made_independent(model))
    modes = follow_posterior(surface, draws)
    scale, coefficients, weights = _weighted_sample(model, surface, modes, rng, draws)
    ancestors = weights.resample(rng.random(), draws)
    # Copies of one proposal share a batch, so the Monte Carlo error counts the resampling.
    batches = np.flatnonzero(np.diff(ancestors, prepend=-1))[::3]
    effective = min(weights.effective_draws, draws)
    diagnostics = Diagnostics(effective, weights.pareto_k, converged=not is_cut_short(modes))
    parameters = surface.parameters(scale[ancestors], coefficients[:, ancestors])
    return Posterior("direct", parameters, batches, diagnostics)


def _weighted_sample(
    model: Model, surface: Surface, modes: Modes, rng: Generator, draws: int
) -> Sample:
    """Proposes until there are enough effective draws, starting over if a weight stands out."""
    for tails in (USUAL_TAILS, HEAVY_TAILS):
        samples = _growing_samples(model, surface, modes, tails, rng, draws)
        for sample in islice(samples, MOST_ROUNDS):
            weights = sample[2]
            if tails is USUAL_TAILS and not weights.is_harmless:
                break
            if weights.effective_draws >= WANTED_EFFICIENCY * draws and weights.has_light_tail:
                return sample
    return sample


def _growing_samples(
    model: Model, surface: Surface, modes: Modes, tails: Tails, rng: Generator, draws: int
) -> Iterator[Sample]:
    rounds = []
    while True:
        scale, coefficients, log_proposal = propose(modes, tails, rng, draws)
        logs = surface.log_density(scale, coefficients) - log_proposal
        logs += log_correction(model, scale, coefficients, rng)
        if not np.isfinite(logs).any():  # Their weights would all be equal, and look perfect.
            raise RuntimeError("the density cannot be computed at any draw")
        rounds.append((scale, coefficients, logs))
        scale, coefficients, logs = (np.concatenate(part, -1) for part in zip(*rounds, strict=True))
        yield scale, coefficients, Weights.from_logs(logs)
