"""The mean of a true value over what would differ from one draw of the population to another."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from numpy.typing import NDArray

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


def population_mean(simulation: Simulation, design: Design, averaged: Sequence[NDArray]) -> NDArray:
    """g(E g⁻¹(η + σ z)), on the link scale, for standard normal z: (row, draw).

    η lacks the `averaged` effects. σ² is their variance, plus that of the row's own scatter where
    the family has the curve as its median, not its mean.
    """
    model, parameters = simulation.model, simulation.parameters
    eta = simulation.linear_at(without_effects(design, averaged))
    variances = [
        term.variance(loading.weights[:, :, 0] * own[:, None], parameters)
        for term, loading, own in zip(model.curve.latents, design.loadings, averaged, strict=True)
        if own.any()
    ]
    if model.family.is_normal_on_link:
        scales = replace(model.evidence, design=design).scales(parameters)
        variances.append(model.family.variance(eta, scales))
    return model.outcome.link.of_normal_mean(eta, sum(variances)) if variances else eta
