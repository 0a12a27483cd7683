"""The `pymc` engine, which builds a `pymc.Model` for any spec."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesspec.engines.nuts import engine as nuts
from bayesspec.engines.nuts.graph import TENSOR, Graph, plain_name, shared
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.arrays import Array
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS
from bayesspec.model.priors.hyperpriors import Joint
from bayesspec.model.terms import correlation
from bayesspec.model.terms.curve import Effect, Grouping, Membership


def fit(model: Model, settings: Settings) -> Posterior:
    return nuts.sample("pymc", build, model, settings)


def build(graph: Graph) -> pm.Model:
    model, design = graph.model, graph.model.evidence.design
    with pm.Model(check_bounds=False) as built:
        joint, grouped = model.priors.joint, (e for g in model.curve.groupings for e in g.effects)
        sds = {effect: graph.scale(_unused(effect.sd), effect.sd) for effect in grouped}
        coefficients, scales = _joint(graph, joint) if joint else (_coefficients(graph, sds), {})
        graph.parameters[COEFFICIENTS] = coefficients
        _name_coefficients(model, coefficients)
        for name in (*model.family.scales, *model.outcome.scales):
            if name not in scales:
                scales[name] = graph.scale(name, name)
        matrix = pm.Data("design", design.matrix, shape=(None, design.matrix.shape[1]))
        eta = matrix @ coefficients + pm.Data("offset", design.offset)
        for smooth, basis in zip(model.curve.smooths, design.smooths, strict=True):
            eta += shared(basis) @ graph.smooth(_unused(smooth.effect.name), smooth.effect)
        for grouping, members in zip(model.curve.groupings, design.groups, strict=True):
            eta += _group_term(graph, grouping, members, [sds[e] for e in grouping.effects])
        graph.observe(model.outcome.keys[0], eta, scales)
    return built


def _unused(parameter: str) -> str:
    return plain_name(parameter, pm.modelcontext(None).named_vars)


def _coefficients(graph: Graph, sds: Mapping[Effect, Array]) -> Array:
    curve, parts = graph.model.curve, []
    if start := int(curve.common.has_intercept):
        parts.append(graph.intercept("basis_0", {e: sds[e] for e in curve.group_intercepts})[None])
    for _, run in groupby(graph.model.priors.coefficients[start:]):
        stop = start + len(list(run))
        parts.append(graph.coefficients(f"basis_{len(parts)}", slice(start, stop)))
        start = stop
    return pt.concatenate(parts)


def _name_coefficients(model: Model, coefficients: Array) -> None:
    """For those who fit the model themselves: coefficients in the data's own units."""
    common = model.curve.common
    if common.has_intercept:
        pm.Deterministic("intercept", coefficients[0])
    if common.columns:
        pm.modelcontext(None).add_coord("term", [column.name for column in common.columns])
        slopes = coefficients[int(common.has_intercept) :]
        pm.Deterministic("coef", shared(common.to_own_units) @ slopes, dims="term")


def _lkj(graph: Graph, name: str, size: int, lkj: float) -> correlation.Triangle:
    shapes = np.array(correlation.partial_shapes(size, lkj))
    if not shapes.size:
        return [[1.0]]
    graph.starts[name] = np.zeros(len(shapes)), 0.3
    partials = 2 * pm.Beta(name, shapes, shapes) - 1
    return correlation.cholesky(TENSOR, size, partials)


def _group_term(graph: Graph, grouping: Grouping, members: Membership, sds: list[Array]) -> Array:
    effects = grouping.effects
    names: list[str] = []
    for effect in effects:
        taken = {*pm.modelcontext(None).named_vars, *names}
        names.append(plain_name(f"effect {effect.name}", taken))
    if name := grouping.correlation:
        lkj, size = graph.model.priors.correlations[name], len(effects)
        factor = _lkj(graph, _unused(f"partial {name}"), size, lkj)
        pairs = pt.stack(correlation.correlations(factor))
        graph.parameters[name] = pm.Deterministic(_unused(name), pairs)
        padded = pt.stack([pt.stack([*row, *[0.0] * (size - len(row))]) for row in factor])
        root = pt.stack(sds)[:, None] * padded
        values = graph.effects(names, effects, root)
    else:
        values = graph.independent_effects(names, effects, sds)
    index, columns = shared(members.index), map(np.ascontiguousarray, members.values.T)
    return sum(own[index] * shared(column) for own, column in zip(values, columns, strict=True))


def _joint(graph: Graph, joint: Joint) -> tuple[Array, dict[str, Array]]:
    """θ = mean + sd · L z. The data pin θ down, so θ and z are sampled and the mean follows."""
    pilot, names = graph.pilot, graph.model.family.scales[:1]
    count = len(pilot.coefficients)
    size = count + len(names)
    start = [*pilot.coefficients, *(np.log(pilot.scales[name]) for name in names)]
    step = [*np.sqrt(np.diag(pilot.covariance)).clip(max=pilot.unit), *[0.3] * len(names)]
    graph.starts["theta"] = np.array(start), np.array(step)
    graph.starts["joint_z"] = np.zeros(size), 1.0
    theta, z = pm.Flat("theta", shape=size), pm.Normal("joint_z", shape=size)
    sd = graph.variable("joint_sd", joint.sd, joint.sd.quantile(np.full(size, 0.5)))
    factor = _lkj(graph, "joint_partial_cor", size, joint.lkj)
    mean = theta - sd * pt.stack(correlation.correlate(factor, z))
    pm.Potential("joint_mean", joint.mean.log_density(TENSOR, mean).sum())
    return theta[:count], {name: pm.Deterministic(name, pt.exp(theta[count])) for name in names}
