"""Draws of a model's parameters, and what follows from them directly."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import Joint
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms import correlation
from bayesspec.model.terms.curve import Curve, Design, Grouping

# Draws run along the last axis. The keys are `COEFFICIENTS`, every scale, every effect, every
# correlation, and, where true values were sampled, `LATENT`: those on the link scale.
type Parameters = Mapping[str, NDArray]

COEFFICIENTS = "coefficients"
LATENT = "latent"


def count_draws(parameters: Parameters) -> int:
    return parameters[COEFFICIENTS].shape[-1]


def thin(parameters: Parameters, most: int) -> Parameters:
    step = -(-count_draws(parameters) // most)
    return {name: draws[..., ::step] for name, draws in parameters.items()}


def linear_predictor(
    curve: Curve, design: Design, parameters: Parameters, unseen: Parameters | None = None
) -> NDArray:
    """The curve on the link scale: (row, draw). `unseen` has a row for each row in a new group."""
    eta = design.matrix @ parameters[COEFFICIENTS]
    if curve.formula.offsets:
        eta += design.offset[:, None]
    for smooth, basis in zip(curve.smooths, design.smooths, strict=True):
        eta += basis @ parameters[smooth.effect.name]
    for grouping, members in zip(curve.groupings, design.groups, strict=True):
        is_new = members.index >= len(grouping.levels)
        for effect, values in zip(grouping.effects, members.values.T, strict=True):
            draws = parameters[effect.name][np.where(is_new, 0, members.index)]
            if is_new.any():
                assert unseen is not None
                draws[is_new] = unseen[effect.name]
            eta += values[:, None] * draws
    return eta


def own_units(model: Model, parameters: Parameters) -> dict[str, NDArray]:
    """The parameters that people read, named as questions name them: each (draw,)."""
    common, coefficients = model.curve.common, parameters[COEFFICIENTS]
    named = {"intercept": coefficients[0]} if common.has_intercept else {}
    slopes = common.to_own_units @ coefficients[int(common.has_intercept) :]
    named |= {f"coef({c.name})": draws for c, draws in zip(common.columns, slopes, strict=True)}
    named |= {name: parameters[name] for name in model.priors.scales}
    for grouping in model.curve.groupings:
        if grouping.correlation:
            named |= zip(correlation_names(grouping), parameters[grouping.correlation], strict=True)
    return named


def correlation_names(grouping: Grouping) -> list[str]:
    group = grouping.term.name
    terms = [[effect.name.removesuffix(f"|{group}") for effect in pair] for pair in grouping.pairs]
    return [f"cor({group}, {first}, {second})" for first, second in terms]


def draw_group_effects(
    grouping: Grouping, parameters: Parameters, rng: Generator, groups: int
) -> dict[str, NDArray]:
    """Effects of groups that nothing is known about: each (group, draw)."""
    size, draws = len(grouping.effects), count_draws(parameters)
    standard: Sequence[NDArray] = list(rng.standard_normal((size, groups, draws)))
    if grouping.correlation:
        matrices = np.tile(np.eye(size), (draws, 1, 1))
        rows, columns = np.triu_indices(size, 1)
        matrices[:, columns, rows] = parameters[grouping.correlation].T * (1 - 1e-6)
        factor = np.linalg.cholesky(matrices).transpose(1, 2, 0)
        standard = correlation.correlate([list(row) for row in factor], standard)
    return {e.name: parameters[e.sd] * z for e, z in zip(grouping.effects, standard, strict=True)}


def draw_from_prior(model: Model, rng: Generator, draws: int) -> Parameters:
    priors = model.priors
    drawn = {COEFFICIENTS: np.array([p.quantile(rng.random(draws)) for p in priors.coefficients])}
    drawn |= {name: prior.quantile(rng.random(draws)) for name, prior in priors.scales.items()}
    for name, prior in priors.scales.items():
        if isinstance(prior, Prior) and prior.per:
            drawn[name] = drawn[name] * drawn[prior.per]
    if priors.joint:
        count, scales = len(priors.coefficients), model.family.scales[:1]
        joint = _draw_joint(priors.joint, count + len(scales), rng, draws)
        drawn[COEFFICIENTS] = joint[:count]
        drawn |= zip(scales, np.exp(joint[count:].clip(-200, 200)), strict=True)
    for effect in (smooth.effect for smooth in model.curve.smooths):
        drawn[effect.name] = drawn[effect.sd] * rng.standard_normal((effect.size, draws))
    for grouping in model.curve.groupings:
        if name := grouping.correlation or "":
            factor = _draw_lkj(len(grouping.effects), priors.correlations[name], rng, draws)
            drawn[name] = np.array(correlation.correlations(factor))
        drawn |= draw_group_effects(grouping, drawn, rng, len(grouping.levels))
    return drawn


def _draw_lkj(size: int, lkj: float, rng: Generator, draws: int) -> correlation.Triangle:
    shapes = correlation.partial_shapes(size, lkj)
    return correlation.cholesky(NUMPY, size, [2 * rng.beta(k, k, draws) - 1 for k in shapes])


def _draw_joint(joint: Joint, size: int, rng: Generator, draws: int) -> NDArray:
    factor = _draw_lkj(size, joint.lkj, rng, draws)
    standard = correlation.correlate(factor, list(rng.standard_normal((size, draws))))
    mean, sd = (prior.quantile(rng.random((size, draws))) for prior in (joint.mean, joint.sd))
    return mean + sd * np.array(standard)
