"""Why PyMC or Bambi cannot fit a model, if they cannot. Neither is imported to find out."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.likelihood.base import BambiFamily
from bayesspec.model.model import Model

# Bambi holds a dense rows × groups matrix for every group effect.
BAMBI_CELLS = 25_000_000
BAMBI_TERMS = 40
BAMBI_KINDS = ("group", "smooth", "season")
WIDEST_RANGE = 1_000


def pymc_obstacle(model: Model) -> str | None:
    if model.outcome.is_count and model.evidence.widths.max(initial=0) > WIDEST_RANGE:
        return f"NUTS adds up a range's counts one by one, and one has over {WIDEST_RANGE:,}"
    if model.rows.count is not None and model.samples_true_values:
        return "it would sample one true value for all the rows of a `count`"
    is_idle = model.has_nothing_to_learn and not model.samples_true_values
    return "every parameter is held fixed, so there is nothing to sample" if is_idle else None


def bambi_obstacle(model: Model) -> str | None:
    curve, rows = model.curve, len(model.informative)
    if reason := _outcome_obstacle(model):
        return reason
    for term in curve.latents:
        if term.kind not in BAMBI_KINDS:
            return f"Bambi has no `{term.kind}` term"
        if term.by and term.spec.along:
            return f"Bambi has no `{term.kind}` for each group"
        if term.correlation:
            return "Bambi has no correlated group terms (`||` makes them independent)"
    if model.priors.joint:
        return "Bambi has no joint hyperprior"
    if curve.scatter and has_row_term(model):
        return f"Bambi cannot vary `{curve.scatter.scale}` from row to row"
    if (terms := len(curve.formula.common.terms)) > BAMBI_TERMS:
        return f"Bambi would compile {terms} terms one by one"
    cells = rows * (sum(effect.size for effect in curve.effects) + rows * has_row_term(model))
    if cells > BAMBI_CELLS:
        return f"Bambi would build a dense group matrix of {cells:,} cells"
    return pymc_obstacle(model)


def _outcome_obstacle(model: Model) -> str | None:
    family, evidence = bambi_family(model), model.evidence
    if model.has_zeros and not family.with_zeros:
        return f"Bambi has no family that adds zeros to its `{family.name}`"
    if evidence.count is not None and has_row_term(model):
        return "Bambi would sample one true value for all the rows of a `count`"
    if model.outcome.is_count or not evidence.widths.any():
        return None
    if model.has_zeros:
        return f"Bambi cannot censor its `{family.with_zeros}`"
    if "interval" in censoring(model):
        return "Bambi censors a value on one side only, and a range here has two ends or none"
    return None


def bambi_family(model: Model) -> BambiFamily:
    return model.outcome.in_bambi["none" if has_row_term(model) else model.family_name]


def censoring(model: Model) -> NDArray:
    """Of each value, in the words of Bambi's `censored`."""
    assert model.evidence.ends is not None
    (low, high), (least, most) = model.evidence.ends, model.outcome.support
    has_low, has_high = low > least, high < most
    kinds = [low == high, has_low == has_high, has_low]
    return np.select(kinds, ["none", "interval", "right"], "left")


def has_row_term(model: Model) -> bool:
    """Whether Bambi needs `(1 | row)`, having no family with these true values integrated out."""
    return model.samples_true_values or model.family.is_normal_on_link
