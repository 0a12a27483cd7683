"""Refuse a model whose answer would be its hyperprior and nothing else."""

from typing import TYPE_CHECKING

import numpy as np

from bayesspec.errors import Problem, place_of
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.priors.hyperpriors import MAX_CORRELATED
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms.columns import Unidentified, unidentified
from bayesspec.model.terms.curve import Grouping
from bayesspec.spec.schema import ModelSpec

if TYPE_CHECKING:
    from bayesspec.model.model import Model


def refuse_unidentified(model: "Model", spec: ModelSpec) -> None:
    if problem := _scatter_problem(model):
        raise Unidentified(Problem(*problem, place_of(spec.prior) or place_of(spec.curve)))
    seen: set[str] = set()
    for grouping in model.curve.groupings:
        _refuse_malformed(grouping, seen)
        if problem := _group_problem(model, grouping):
            raise unidentified(*problem, grouping.term.written)


def _row_scales(model: "Model") -> list[str]:
    """The learned parameters that say how far single rows lie from the curve."""
    names = (*model.family.scales[:1], *model.outcome.scales)
    return [name for name in names if name in model.free_scales]


def _is_one_trial_each(model: "Model") -> bool:
    return model.outcome.has_trials and model.evidence.size.max() <= 1


def _scatter_problem(model: "Model") -> tuple[str, str] | None:
    scales, evidence = _row_scales(model), model.evidence
    if not scales:
        return None
    rows = len(evidence.y)
    coefficients = sum(isinstance(belief, Prior) for belief in model.priors.coefficients)
    law = next(c for name in model.outcome.families if (c := FAMILIES[name].conjugate))
    fixed = f"a fixed prior such as `{law.name.lower()}(mean=..., sd=...)`"
    instead = "`data.se`" if model.outcome.scales else f"{fixed}, or `prior: none`"
    if rows == 1:
        return f"the {scales[0]} cannot be learned from one row", f"use {instead}"
    if rows <= coefficients:
        return (
            f"a curve with {coefficients} coefficients passes through all {rows} rows, "
            f"so the {scales[0]} is not identified",
            f"use a simpler curve, or {instead}",
        )
    if _is_one_trial_each(model):
        return (
            f"every row is a single trial, so the {scales[0]} is not identified",
            "set `data.id` to the column whose rates you compare, so that trials are counted "
            "by it; or use `prior: none`",
        )
    if len(scales) == 2 and np.ptp(evidence.size) <= 1e-9 * evidence.size.max():
        return (
            "with equal weights, the spread of true values cannot be told from the noise",
            "use `prior: none`, with a group term such as `(1 | player)` if rows repeat; "
            "or give `data.se`",
        )
    if set(scales) & set(model.outcome.scales) and _fits_exactly(model):
        return (
            "the curve passes exactly through every row, so there is no noise to learn",
            "check that the value is not computed from the curve's columns, or give `data.se`",
        )
    return None


def _fits_exactly(model: "Model") -> bool:
    design = model.evidence.design
    y = model.evidence.y - design.offset
    residual = y - design.matrix @ np.linalg.lstsq(design.matrix, y)[0]
    return bool(np.std(residual) <= 1e-10 * np.std(model.evidence.y))


def _refuse_malformed(grouping: Grouping, seen: set[str]) -> None:
    written = grouping.term.written
    if not grouping.effects:
        raise written.mistake("nothing varies in this group term", "write `(1 | group)`")
    if grouping.correlation and len(grouping.effects) > MAX_CORRELATED:
        raise written.mistake(
            f"a group term can correlate at most {MAX_CORRELATED} effects, "
            f"and this has {len(grouping.effects)}",
            "use fewer terms, or `||` for independent effects",
        )
    names = {effect.sd for effect in grouping.effects} | {grouping.correlation or ""} - {""}
    if names & seen:
        raise written.mistake(
            f"`{min(names & seen)}` comes from two group terms",
            f"merge them into one, as in `(1 + x | {grouping.term.name})`",
        )
    seen |= names


def _group_problem(model: "Model", grouping: Grouping) -> tuple[str, str] | None:
    name = grouping.term.name
    if not any(effect.sd in model.free_scales for effect in grouping.effects):
        return None
    if len(grouping.levels) < 2:
        return f"`{name}` has one value, so its sd is not identified", "remove this group term"
    if not grouping.term.varying.has_intercept:
        return None
    if any(column.term.name == name and column.levels for column in model.curve.common.columns):
        return (
            f"`{name}` is both a factor and a group, so its sd is not identified",
            "keep the group term alone",
        )
    if len(grouping.levels) == len(model.informative) and (
        _row_scales(model) or _is_one_trial_each(model)
    ):
        return (
            f"each `{name}` has one row, so its sd cannot be told from the rows' own scatter",
            "remove this group term: the prior already lets each row differ",
        )
    return None
