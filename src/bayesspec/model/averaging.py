"""The mean of a true value over what would differ from one draw of the population to another."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.likelihood.law import less_zeros
from bayesspec.model.model import Model
from bayesspec.model.population import common_columns, with_traits
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.latent import Loading


def averaged_effects(
    model: Model, changed: Collection[str], named: Collection[str]
) -> list[NDArray]:
    """For each latent term, which effects depend on a `changed` column, in groups not `named`.

    In `machine + (1 | worker:machine)` a worker names the group, and the machine is a treatment.
    """
    table, settled = model.rows.table, with_traits(model, named)
    treatments = common_columns(model)
    return [
        term.depending_on(changed, table) & (not ({*term.by} - treatments or {*term.by}) <= settled)
        for term in model.curve.latents
    ]


def without_effects(design: Design, effects: Sequence[NDArray]) -> Design:
    loadings = list(design.loadings)
    for at, dropped in enumerate(effects):
        own = loadings[at]
        kept = replace(own, weights=own.weights * ~dropped[:, None, None])
        loadings[at] = Loading.nothing(len(dropped), len(own.index)) if dropped.all() else kept
    return replace(design, loadings=tuple(loadings))


def population_linear(
    simulation: Simulation, design: Design, averaged: Sequence[NDArray]
) -> NDArray:
    """g(E g⁻¹(η + σ z)), on the link scale, for standard normal z: (row, draw)."""
    if simulation.links:
        return np.array([population_linear(x, design, averaged) for x in simulation.links.values()])
    eta, variance = _moments(simulation, design, averaged)
    return eta if variance is None else simulation.model.outcome.link.of_normal_mean(eta, variance)


def population_mean(simulation: Simulation, design: Design, averaged: Sequence[NDArray]) -> NDArray:
    """The mean true value over z. The links of `categories` are independent, and so multiply."""
    if simulation.links:
        return simulation.curve_at(design, population_linear(simulation, design, averaged))
    (eta, variance), scales = _moments(simulation, design, averaged), simulation.scales_at(design)
    if variance is None:
        return simulation.curve_at(design, eta)
    return less_zeros(simulation.model.outcome.mean_over(eta, variance, scales), scales)


def _moments(
    simulation: Simulation, design: Design, averaged: Sequence[NDArray]
) -> tuple[NDArray, NDArray | None]:
    """η, which lacks the `averaged` effects; and σ², if there is any.

    That is their variance, plus that of the row's own scatter where the family has the curve as
    its median, not its mean.
    """
    model, parameters = simulation.model, simulation.parameters
    eta = simulation.linear_at(without_effects(design, averaged))
    variances = [
        term.variance(loading.weights[:, :, 0] * own[:, None], parameters)
        for term, loading, own in zip(model.curve.latents, design.loadings, averaged, strict=True)
        if own.any()
    ]
    if model.family.is_normal_on_link:
        variances.append(model.family.variance(eta, simulation.scales_at(design)))
    return eta, sum(variances[1:], variances[0]) if variances else None
