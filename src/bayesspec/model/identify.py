"""Refuse a model whose answer would be its hyperprior and nothing else."""

from typing import TYPE_CHECKING

import numpy as np

from bayesspec.errors import Problem, place_of
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms.columns import Unidentified, unidentified
from bayesspec.model.terms.latent import LatentTerm
from bayesspec.spec.schema import ModelSpec

if TYPE_CHECKING:
    from bayesspec.model.model import Model


def refuse_unidentified(model: "Model", spec: ModelSpec) -> None:
    if problem := _scatter_problem(model):
        raise Unidentified(Problem(*problem, place_of(spec.prior) or place_of(spec.curve)))
    seen: set[str] = set()
    is_scattered = bool(_row_scales(model)) or _is_one_trial_each(model)
    for term in model.curve.latents:
        _refuse_repeated(term, seen)
        if any(effect.sd in model.free_scales for effect in term.effects):
            problem = term.refusal(is_scattered, len(model.informative)) or _as_factor(model, term)
            if problem:
                raise unidentified(*problem, term.spec.written)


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
