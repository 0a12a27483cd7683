"""A spec as a `pymc.Model`: plain, non-centred, and with the names that questions use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesspec.engines.nuts import engine
from bayesspec.engines.nuts.coordinates import DISTANCE, ROWS, joint_names, partial, standard
from bayesspec.engines.nuts.distributions import (
    TENSOR,
    TRUE_VALUES,
    fixed_distances,
    with_prior,
)
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.arrays import Array
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, correlation_names, linear_predictor
from bayesspec.model.priors.hyperpriors import Joint, coefficient_names
from bayesspec.model.priors.prior import Belief, Held, Prior
from bayesspec.model.terms import correlation
from bayesspec.model.terms.latent import LatentTerm
from bayesspec.model.terms.scatter import ParameterFormula


def fit(model: Model, settings: Settings) -> Posterior:
    return engine.sample("pymc", target, model, settings)


def target(model: Model) -> engine.Target:
    def read(values: Mapping[str, Array]) -> dict[str, Array]:
        return named(model, values, range(len(model.priors.coefficients)))

    return engine.Target(build(model), read, model.samples_true_values)


def build(model: Model) -> pm.Model:
    """Each link of `categories` is a part whose names start with its category, as `HR::coef`."""
    if not model.links:
        return _part(model)
    with pm.Model() as built:
        for category, link in model.links.items():
            _part(link, label(category))
    return built


def _part(model: Model, name: str = "") -> pm.Model:
    priors, design = model.priors, model.evidence.design
    with pm.Model(name) as built:
        _dimension(_row(), (" ".join(id_) for id_ in model.rows.ids[model.informative]))
        if priors.joint:
            parameters = _joint(model, priors.joint)
        else:
            parameters = {COEFFICIENTS: basis(model, range(len(priors.coefficients)))}
        _in_own_units(model, parameters[COEFFICIENTS])
        parameters[COEFFICIENTS] = parameters[COEFFICIENTS][:, None]
        parameters |= {name: scale(model, name) for name in priors.scales if name not in parameters}
        for formula in model.curve.formulas:
            parameters[formula.name] = coefficients_of(model, formula)[:, None]
        for term in model.curve.latents:
            parameters |= _latent(model, term, parameters)
        if priors.coefficients:
            dims = _row(), _dimension("column", coefficient_names(model.curve))
            design = replace(design, matrix=pm.Data("design", design.matrix, dims=dims))
        eta = linear_predictor(model.curve, design, parameters)[:, 0]
        scales = model.evidence.scales(parameters, xp=TENSOR)
        scales = {name: value[:, 0] if value.ndim else value for name, value in scales.items()}
        _observe(model, _true_values(model, eta, scales), scales)
    return built


def label(name: str) -> str:
    """xarray reads a slash as a path, and PyMC a colon at either end as a prefix."""
    return name.replace("/", "÷").strip(":")


def named(model: Model, values: Mapping[str, Array], positions: Iterable[int]) -> dict[str, Array]:
    """The sampler's values under the names of the variables that this module makes."""
    blocks = {name: values[COEFFICIENTS][own] for name, own in _blocks(model, positions).items()}
    return {label(name): value for name, value in values.items()} | blocks


def basis(model: Model, positions: Iterable[int]) -> Array:
    """The coefficients of the standardised columns: those held, and those at `positions`."""
    beliefs, names = model.priors.coefficients, coefficient_names(model.curve)
    coefficients = pt.as_tensor(
        np.array([b.value if isinstance(b, Held) else 0.0 for b in beliefs])
    )
    for name, own in _blocks(model, positions).items():
        dims = _dimension(f"{name}_term", (names[position] for position in own))
        block = _once(name, [beliefs[position] for position in own], dims)
        coefficients = block if len(own) == len(beliefs) else coefficients[own].set(block)
    return coefficients


def scale(model: Model, name: str) -> Array:
    return _once(label(name), model.priors.scales[name])


def coefficients_of(model: Model, formula: ParameterFormula) -> Array:
    dims = _dimension(f"{formula.key}_term", (column.name for column in formula.columns))
    return _once(formula.name, model.priors.formulas[formula.name], dims)


def _once(name: str, belief: Belief | Sequence, dims: str | None = None) -> Array:
    """The open model's variable of that name, made if it is not there yet."""
    if isinstance(belief, Held):
        return pt.constant(np.float64(belief.value))
    made = pm.modelcontext(None)
    return made[name] if made.name_for(name) in made.named_vars else with_prior(name, belief, dims)


def _blocks(model: Model, positions: Iterable[int]) -> dict[str, list[int]]:
    """Coefficients whose priors have the same distribution make one variable."""
    blocks: dict[str, list[int]] = {}
    for position in positions:
        if isinstance(prior := model.priors.coefficients[position], Prior):
            blocks.setdefault(f"basis_{prior.distribution}", []).append(position)
    return {"basis": blocks.popitem()[1]} if len(blocks) == 1 else blocks


def _dimension(name: str, labels: Iterable[str]) -> str:
    name = label(name).replace(",", "")  # nutpie lists dimensions with commas.
    pm.modelcontext(None).add_coord(name, list(labels))
    return name


def _row() -> str:
    """The dimension of the open part's rows. A link lacks those that have no trials left."""
    return pm.modelcontext(None).name_for("row").replace(",", "")


def _in_own_units(model: Model, coefficients: Array) -> None:
    common = model.curve.common
    slopes = coefficients[int(common.has_intercept) :]
    if common.has_intercept:
        pm.Deterministic("intercept", coefficients[0] + pt.sum(common.mean_row * slopes))
    if common.columns:
        dims = _dimension("term", (column.name for column in common.columns))
        pm.Deterministic("coef", common.to_own_units @ slopes, dims=dims)


def _lkj(name: str, size: int, lkj: float, pairs: Iterable[str]) -> correlation.Triangle:
    """The Cholesky factor of an LKJ matrix, from each pair's (partial correlation + 1) / 2."""
    if size == 1:
        return [[1.0]]
    shapes = np.array(correlation.partial_shapes(size, lkj))
    dims = _dimension(f"{name}_pair", pairs)
    partials = 2 * pm.Beta(label(partial(name)), shapes, shapes, dims=dims) - 1
    factor = correlation.cholesky(TENSOR, size, partials)
    pm.Deterministic(label(name), pt.stack(correlation.correlations(factor)), dims=dims)
    return factor


def _latent(model: Model, term: LatentTerm, parameters: Mapping[str, Array]) -> dict[str, Array]:
    """Each effect's values, as a column."""
    dims, factor = _dimension(f"{term.name}_level", term.labels), None
    if name := term.correlation:
        lkj = model.priors.correlations[name]
        factor = _lkj(name, len(term.effects), lkj, correlation_names(term))
    z = [pm.Normal(label(standard(effect.name)), dims=dims)[:, None] for effect in term.effects]
    return {
        effect.name: pm.Deterministic(label(effect.name), values[:, 0], dims=dims)[:, None]
        for effect, values in zip(
            term.effects, term.colour(TENSOR, z, parameters, factor), strict=True
        )
    }


def _joint(model: Model, joint: Joint) -> dict[str, Array]:
    """(coefficients, log scale) = mean + sd · L z."""
    names, count = joint_names(model), len(model.priors.coefficients)
    dims = _dimension("joint_term", names)
    mean, sd = _once("joint_mean", joint.mean, dims), _once("joint_sd", joint.sd, dims)
    pairs = (f"{a}, {b}" for i, a in enumerate(names) for b in names[i + 1 :])
    factor = _lkj("joint_cor", len(names), joint.lkj, pairs)
    z = pm.Normal(standard("joint"), dims=dims)
    theta = mean + sd * pt.stack(correlation.correlate(factor, z))
    scales = {name: pm.Deterministic(name, pt.exp(theta[count])) for name in names[count:]}
    return {COEFFICIENTS: theta[:count], **scales}


def _true_values(model: Model, eta: Array, scales: Mapping[str, Array]) -> Array:
    """On the link scale where they are sampled, and otherwise the curve."""
    inverse = model.outcome.link.inverse
    if not model.samples_true_values:
        return eta
    if "nu" in scales:
        distance = scales["spread"] * pm.StudentT(standard(ROWS), scales["nu"], dims=_row())
    elif "spread" in scales:
        distance = scales["spread"] * pm.Normal(standard(ROWS), dims=_row())
    else:
        distance = fixed_distances(model, DISTANCE, _row(), precision=scale(model, "precision"))
    pm.Deterministic("true", inverse(TENSOR, eta + distance), dims=_row())
    return eta + distance


def _observe(model: Model, centre: Array, scales: Mapping[str, Array]) -> None:
    """The likelihood. Its density is the other engines', which is stable for any precision."""
    evidence, outcome, names = model.evidence, model.outcome, list(scales)
    is_sampled, ranges = model.samples_true_values, evidence.ranges()
    mixing = model.family.conjugate.name if model.family.conjugate and not is_sampled else ""

    def draw(centre: Array, size: Array, *values: Array) -> Array:
        given, mu = dict(zip(names, values, strict=False)), outcome.link.inverse(TENSOR, centre)
        mu = mu if is_sampled else TRUE_VALUES[model.family_name](mu, given)
        if ZEROS not in given:
            return outcome.in_pymc(pm, mu, size, given)
        kept = pm.Bernoulli.dist(1 - given[ZEROS] + 0 * centre)
        if outcome.is_gaussian:
            return outcome.in_pymc(pm, kept * mu, size, given)
        return kept * outcome.in_pymc(pm, mu, size, given)

    def log_density(y: Array, centre: Array, size: Array, *values: Array) -> Array:
        """Rows are columns here, as they are in the other engines."""
        given = {
            k: x if all(x.broadcastable) else x[:, None] for k, x in zip(names, values, strict=True)
        }
        given = {name: x.squeeze() if x.ndim == 1 else x for name, x in given.items()}
        y, centre, size = y.astype(size.dtype)[:, None], centre[:, None], size[:, None]
        logs = evidence.log_kernel(TENSOR, y, size, centre, given, is_sampled)
        for rows, own in evidence.of_value_ranges(TENSOR, centre, given, is_sampled):
            logs = logs[rows].set(own)
        if ranges:
            ranged = {name: x[ranges.rows] if x.ndim else x for name, x in given.items()}
            rest = size[ranges.rows], centre[ranges.rows], ranged, is_sampled
            each = evidence.log_kernel(TENSOR, pt.as_tensor(ranges.counts), *rest)
            logs = logs[ranges.rows].set(
                pt.logsumexp(each + ranges.log_constants, 1, keepdims=True)
            )
        return evidence.completed(TENSOR, logs, given)[:, 0] + evidence.log_constant

    y = evidence.y.astype(int) if outcome.is_count else evidence.y
    pm.CustomDist(
        outcome.keys[0],
        centre,
        pm.Data(outcome.keys[1], evidence.size, dims=_row()),
        *scales.values(),
        dist=draw,
        logp=log_density,
        observed=y,
        class_name=mixing + ("Normal" if outcome.is_gaussian else type(outcome).__name__),
        dims=_row(),
    )
