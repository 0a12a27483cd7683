"""Draws of a model's parameters, and what follows from them directly."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.links import tagged, untagged
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import Joint
from bayesspec.model.terms import correlation
from bayesspec.model.terms.curve import Curve, Design
from bayesspec.model.terms.latent import LatentTerm, Loading

# Draws run along the last axis. The keys are `COEFFICIENTS`, every scale, every effect, every
# correlation, each formula's coefficients, and, where true values were sampled,
# `LATENT`: those on the link scale.
type Parameters = Mapping[str, NDArray]
# Gives the values at some positions among a loading's unseen nodes: (effect, position, draw).
type Unseen = Callable[[LatentTerm, Loading, NDArray], NDArray]

COEFFICIENTS = "coefficients"
LATENT = "latent"
# A stored run may bring every row's true values, and those on the link scale where they round.
TRUE, TRUE_LINEAR = "true", "true linear"


def count_draws(parameters: Parameters) -> int:
    return parameters[COEFFICIENTS].shape[-1]


def thin(parameters: Parameters, most: int) -> Parameters:
    step = -(-count_draws(parameters) // most)
    return {name: draws[..., ::step] for name, draws in parameters.items()}


def by_link(model: Model, parameters: Parameters) -> dict[str, Parameters]:
    coefficients = np.split(parameters[COEFFICIENTS], len(model.links))
    return {
        category: {COEFFICIENTS: own, **untagged(parameters, category)}
        for category, own in zip(model.links, coefficients, strict=True)
    }


def joined(each: Mapping[str, Parameters]) -> Parameters:
    """The inverse of `by_link`."""
    rest = {k: {n: x for n, x in own.items() if n != COEFFICIENTS} for k, own in each.items()}
    return {COEFFICIENTS: np.vstack([own[COEFFICIENTS] for own in each.values()]), **tagged(rest)}


def linear_predictor(
    curve: Curve, design: Design, parameters: Parameters, unseen: Unseen | None = None
) -> NDArray:
    """The curve on the link scale: (row, draw)."""
    eta = design.matrix @ parameters[COEFFICIENTS]
    if curve.has_offset:
        eta += design.offset[:, None]
    for term, loading in zip(curve.latents, design.loadings, strict=True):
        values = [parameters[effect.name] for effect in term.effects]
        if loading.unseen:
            assert unseen is not None
            nodes, index = np.unique(loading.index, return_inverse=True)
            seen, new = np.split(nodes, [np.searchsorted(nodes, term.size)])
            values = [x[seen] for x in values]
            if new.size:
                drawn = unseen(term, loading, new - term.size)
                values = [np.concatenate(pair) for pair in zip(values, drawn, strict=True)]
            loading = Loading(index.reshape(loading.index.shape), loading.weights)
        eta += loading.times(values)
    return eta


def own_units(model: Model, parameters: Parameters) -> dict[str, NDArray]:
    """The parameters that people read, named as questions name them: each (draw,)."""
    if model.links:
        each = by_link(model, parameters)
        return tagged({name: own_units(link, each[name]) for name, link in model.links.items()})
    common, coefficients, named = model.curve.common, parameters[COEFFICIENTS], {}
    others = coefficients[int(common.has_intercept) :]
    if common.has_intercept:
        named["intercept"] = coefficients[0] + common.mean_row @ others
    slopes = common.to_own_units @ others
    named |= {f"coef({c.name})": draws for c, draws in zip(common.columns, slopes, strict=True)}
    named |= {name: parameters[name] for name in model.priors.scales}
    named |= model.outcome.derived(parameters)
    for formula in model.curve.formulas:
        names = (f"{formula.key}({column.name})" for column in formula.columns)
        named |= zip(names, formula.to_own_units @ parameters[formula.name], strict=True)
    for term in model.curve.latents:
        if term.correlation:
            named |= zip(correlation_names(term), parameters[term.correlation], strict=True)
    return named


def correlation_names(term: LatentTerm) -> list[str]:
    pairs = [[effect.name.removesuffix(f"|{term.name}") for effect in pair] for pair in term.pairs]
    return [f"cor({term.name}, {first}, {second})" for first, second in pairs]


def draw_from_prior(model: Model, rng: Generator, draws: int) -> Parameters:
    if model.links:
        return joined({k: draw_from_prior(link, rng, draws) for k, link in model.links.items()})
    priors = model.priors
    coefficients = [prior.draw(rng, draws) for prior in priors.coefficients]
    drawn = {COEFFICIENTS: np.reshape(coefficients, (len(coefficients), draws))}
    drawn |= {name: prior.draw(rng, draws) for name, prior in priors.scales.items()}
    for formula in model.curve.formulas:
        drawn[formula.name] = priors.formulas[formula.name].draw(rng, (len(formula.columns), draws))
    if priors.joint:
        count, scales = len(priors.coefficients), model.family.scales[:1]
        shape = count + len(scales), draws
        joint = draw_joint_deviations(priors.joint, *shape, rng)
        joint += priors.joint.mean.draw(rng, shape)
        drawn[COEFFICIENTS] = joint[:count]
        drawn |= zip(scales, np.exp(joint[count:].clip(-200, 200)), strict=True)
    for term in model.curve.latents:
        if name := term.correlation or "":
            factor = _draw_lkj(len(term.effects), priors.correlations[name], rng, draws)
            drawn[name] = np.array(correlation.correlations(factor))
        drawn |= zip((e.name for e in term.effects), term.draw(drawn, rng), strict=True)
    return drawn


def _draw_lkj(size: int, lkj: float, rng: Generator, draws: int) -> correlation.Triangle:
    shapes = correlation.partial_shapes(size, lkj)
    return correlation.cholesky(NUMPY, size, [2 * rng.beta(k, k, draws) - 1 for k in shapes])


def draw_joint_deviations(joint: Joint, size: int, draws: int, rng: Generator) -> NDArray:
    """sd · L z, by which parameters under a joint prior differ from their means: (size, draw)."""
    factor = _draw_lkj(size, joint.lkj, rng, draws)
    standard = correlation.correlate(factor, list(rng.standard_normal((size, draws))))
    return joint.sd.draw(rng, (size, draws)) * np.array(standard)
