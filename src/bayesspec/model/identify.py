"""Refuse a model whose answer would be its hyperprior and nothing else, or that nobody means."""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import Problem, place_of
from bayesspec.language.quoting import quote_name
from bayesspec.messages import Message
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.priors.prior import Held, Prior
from bayesspec.model.terms.algebra import Piece
from bayesspec.model.terms.columns import Unidentified, unidentified
from bayesspec.model.terms.latent import LatentTerm, group_codes
from bayesspec.model.terms.processes import Drift, Walk
from bayesspec.spec.schema import ModelSpec

if TYPE_CHECKING:
    from bayesspec.model.model import Model


def refuse_uninformative(model: "Model") -> None:
    """Rows from which not even the default priors can be set."""
    evidence = model.evidence
    if not len(evidence.y):
        fact = "no trial is left for one of the `categories`, since those before it took them all"
        raise Unidentified(Problem(fact, "remove the categories that never occur"))
    if not evidence.y[evidence.telling].size:
        fact = "every value is zero, so nothing shows how large the others are"
        raise Unidentified(Problem(fact, "for the share of zeros alone, write `successes: x > 0`"))
    if evidence.unit == 0:
        fact = "every row has the same value, so there is no noise to learn from"
        raise Unidentified(Problem(fact, "give each row's standard error in `data.se`"))


def refuse_unidentified(model: "Model", spec: ModelSpec) -> None:
    if problem := _scatter_problem(model):
        raise Unidentified(Problem(*problem, place_of(spec.prior) or place_of(spec.curve)))
    seen: set[str] = set()
    is_scattered = bool(_row_scales(model)) or is_one_outcome_each(model)
    for term in model.curve.latents:
        _refuse_repeated(term, seen)
        if any(effect.sd in model.free_scales for effect in term.effects):
            problem = term.refusal(is_scattered, len(model.informative)) or _as_factor(model, term)
            if problem:
                raise unidentified(*problem, term.spec.written)
    _refuse_size_as_offset(model)
    _refuse_winner_first(model)
    for term in sorted(model.curve.latents, key=lambda term: -len(term.levels)):
        if isinstance(term, Walk) and len(term.levels) > 1 and term.needs_every_column:
            _refuse_common_start(model, term)


def spans(basis: NDArray, codes: NDArray) -> bool:
    """Whether the columns can give each set of rows its own level.

    Random values for the sets lie in the span of the columns only if every set's indicator does.
    """
    marks = np.random.default_rng(0).standard_normal(codes.max() + 1)[codes]
    return bool(np.allclose(basis @ np.linalg.lstsq(basis, marks)[0], marks, atol=1e-6))


def without_family(model: "Model") -> str:
    """The remedy `prior: none`, with the keys that cannot stand beside it."""
    own, defaults = model.priors.scales, model.defaults.scales
    keys = [f"hyperpriors.{name}" for name in model.family.scales if own[name] != defaults[name]]
    keys += ["scatter"] * bool(model.curve.scatter and not model.outcome.has_noise)
    return reduce(and_remove, keys, Message("write `prior: none`"))


def and_remove(remedy: str, key: str) -> Message:
    return Message("{remedy}, and remove `model.{key}`", remedy=remedy, key=key)


def _refuse_size_as_offset(model: "Model") -> None:
    """A column of logarithms may be rounded, so a hundredth of their spread is allowed."""
    logs, curve, key = np.log(model.evidence.size), model.curve, model.outcome.keys[1]
    for node in curve.formula.offsets if model.outcome.is_count and np.ptp(logs) else ():
        (offset,) = curve.predictors.read(model.rows.table, [Piece("power", node)]).values()
        if np.std(offset[model.informative] - logs) < np.std(logs) / 100:
            raise node.mistake(
                f"`data.{key}` already multiplies the rate, so this offset counts it twice",
                f"remove `offset({node.text})` from `model.curve`",
            )


def _refuse_winner_first(model: "Model") -> None:
    """Where one column always has the winner, an intercept would explain every game."""
    sides = next((term for term in model.curve.latents if term.spec.has_sides), None)
    shares = model.evidence.y / model.evidence.size
    low, high = model.outcome.support
    is_one_sided = model.outcome.is_discrete and (shares.min() == high or shares.max() == low)
    is_one_sided &= high < np.inf
    is_default = model.priors.coefficients[:1] == model.defaults.coefficients[:1]
    if sides and is_one_sided and model.curve.common.has_intercept and is_default:
        raise unidentified(
            f"the side in `{sides.by[int(shares[0] == low)]}` always wins, so an intercept would "
            "explain every game, and strengths none",
            "write `0 +` at the start of `model.curve`",
            sides.spec.written,
        )


def _refuse_common_start(model: "Model", walk: Walk) -> None:
    """A walk is zero in its group's first row, so some other term must give the group's level.

    Holding the intercept at a value says that one start for all is meant.
    """
    if model.curve.common.has_intercept and isinstance(model.priors.coefficients[0], Held):
        return
    table = model.rows.table.take(model.informative)
    own = group_codes(walk.spec.by, table)[0]
    for term in model.curve.latents:
        is_drift = isinstance(term, Drift) and term.needs_every_column
        if is_drift or (term.spec.varying and term.spec.varying.has_intercept):
            finer = group_codes(term.spec.by, table)[0]
            if len(np.unique(finer * len(own) + own)) == finer.max() + 1:
                return
    if not spans(model.evidence.design.matrix, own):
        raise walk.spec.written.mistake(
            f"`{walk.name}` starts every `{walk.spec.name}` at one and the same level",
            f"add `(1 | {':'.join(map(quote_name, walk.by))})` to `model.curve`, "
            "which gives each its own",
        )


def _row_scales(model: "Model") -> list[str]:
    """The learned parameters that say how far single rows lie from the curve."""
    names = (*model.family.scales[:1], "noise")
    return [name for name in names if name in model.free_scales]


def is_one_trial_each(model: "Model") -> bool:
    return model.outcome.has_trials and model.evidence.size.max() <= 1


def is_one_outcome_each(model: "Model") -> bool:
    """Whether each row is one trial or one rating, which cannot show how far it strays."""
    return is_one_trial_each(model) or bool(model.outcome.levels)


def _scatter_problem(model: "Model") -> tuple[str, str] | None:
    scales, evidence = _row_scales(model), model.evidence
    if not scales:
        return None
    rows, has_noise = len(evidence.y[evidence.telling]), model.outcome.has_noise
    coefficients = sum(isinstance(belief, Prior) for belief in model.priors.coefficients)
    instead = "give `data.se`" if has_noise else without_family(model)
    if rows == 1:
        laws = (FAMILIES[name].conjugate for name in model.outcome.families if not has_noise)
        fixed = (
            f"use a fixed prior such as `{c.name.lower()}(mean=..., sd=...)`; or "
            for c in laws
            if c
        )
        return f"the {scales[0]} cannot be learned from one row", next(fixed, "") + instead
    if rows <= coefficients:
        return (
            f"a curve with {coefficients} coefficients passes through all {rows} rows, "
            f"so the {scales[0]} is not identified",
            f"use a simpler curve; or {instead}",
        )
    if is_one_trial_each(model):
        return (
            f"every row is a single trial, so the {scales[0]} is not identified",
            "set `data.id` to the column whose rates you compare, so that trials are counted "
            f"by it; or {instead}",
        )
    if len(scales) == 2 and np.ptp(evidence.size) <= 1e-9 * evidence.size.max():
        return (
            "with equal weights, the spread of true values cannot be told from the noise",
            f"{without_family(model)}, with a group term such as `(1 | player)` if rows repeat; "
            "or give `data.se`",
        )
    if "noise" in scales and evidence.ends is None and _fits_exactly(model):
        return (
            "the curve passes exactly through every row, so there is no noise to learn",
            "check that the value is not computed from the curve's columns, or give `data.se`",
        )
    return None


def _fits_exactly(model: "Model") -> bool:
    evidence = model.evidence.take(model.evidence.telling)
    design, x = evidence.design, model.outcome.link.forward(evidence.y)
    y = x - design.offset
    residual = y - design.matrix @ np.linalg.lstsq(design.matrix, y)[0]
    return bool(np.std(residual) <= 1e-10 * np.std(x))


def _refuse_repeated(term: LatentTerm, seen: set[str]) -> None:
    names = {effect.sd for effect in term.effects} | {term.correlation or ""} - {""}
    if names & seen:
        raise term.spec.written.mistake(
            f"`{min(names & seen)}` comes from two group terms",
            f"merge them into one, as in `(1 + x | {term.name})`",
        )
    seen |= names


def _as_factor(model: "Model", term: LatentTerm) -> tuple[str, str] | None:
    factors = {column.term.name for column in model.curve.common.columns if column.levels}
    if term.spec.varying and term.spec.varying.has_intercept and term.name in factors:
        fact = f"`{term.name}` is both a factor and a group, so its sd is not identified"
        return fact, "keep the group term alone"
    return None
