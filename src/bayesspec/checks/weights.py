"""Weights that are not precisions: counts of rows, and a survey's sampling weights.

A least-squares curve that has the weight w among its terms leaves residuals with Σ w e = 0. So
its weighted mean is the survey's usual estimate Σ w y / Σ w, with Kish's variance σ² Σ w² / (Σ w)².
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.misfit import EXCESSIVE_RATIO, curve_moments
from bayesspec.checks.patterns import REPEATED_SCORE, along, codes_of, ranks_of
from bayesspec.checks.predictive import Predictive
from bayesspec.data.column import group_rows
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.model.simulation import Simulation

FILLED = 0.8  # of the steps from the lowest value to the highest, in a table of frequencies


def examine_weights(simulation: Simulation, found: Predictive, weight: str) -> Iterator[Finding]:
    """Levene's test along the weights, if the sandwich variance is well above the model's too."""
    model, evidence = simulation.model, simulation.model.evidence
    w = evidence.size
    if not (model.outcome.has_noise and weight and np.ptp(w)):
        return
    is_whole = not (w % 1).any()
    if is_whole and _is_tabulated(model):
        yield caution("frequencies", weight=weight, total=int(w.sum()), rows=len(w))
        return
    if model.family.scales or model.is_fixed:
        return
    distance, ranks = np.abs(found.position - 0.5), ranks_of(codes_of(w))
    squares = w * (model.outcome.link.forward(evidence.rough) - curve_moments(simulation)[0]) ** 2
    ratio = float(np.average(squares, weights=w) / squares.mean())
    distance -= distance.mean()
    grows = distance @ ranks > 0 and along(distance, ranks, 1).exceeds(0, REPEATED_SCORE)
    if grows and ratio > EXCESSIVE_RATIO:
        family = next((name for name in model.outcome.families if name != "none"), None)
        terms = _survey_terms(model, weight)
        yield caution("weights", weight=weight, terms=terms, is_whole=is_whole, family=family)


def examine_question_weights(model: Model, names: Sequence[str]) -> Iterator[Finding]:
    """Single observations that a question weights by a column of which the curve knows nothing.

    The mean's variance is then σ² Σ ŵ² / (Σ w)², where ŵ is w projected on the curve's columns.
    """
    evidence, table = model.evidence, model.rows.table.take(model.informative)
    is_single = (evidence.size == 1).all() and not (model.family.scales or model.curve.latents)
    for name in dict.fromkeys(names) if is_single else ():
        if name in table and table.is_numeric(name):
            w, columns = np.nan_to_num(table.column(name).numbers), evidence.design.matrix
            known = columns @ np.linalg.lstsq(columns, w)[0]
            if w @ w > EXCESSIVE_RATIO * (known @ known) and name not in curve_columns(model)[0]:
                weight = quote_name(name)
                yield caution("survey", weight=weight, terms=_survey_terms(model, weight))


def _is_tabulated(model: Model) -> bool:
    """Whether values run in even steps, and each stands once for each set of predictors."""
    y, table = model.evidence.y, model.rows.table.take(model.informative)
    levels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(levels) < 2 or len(levels) - 1 < FILLED * np.ptp(y) / np.diff(levels).min() - 1e-9:
        return False
    keys = [table.labels(name) for names in curve_columns(model) for name in names]
    cells = group_rows(keys)[0] if keys else np.zeros(len(y), int)
    is_once = len(np.unique(cells * len(y) + codes)) == len(y) >= 2 * (cells.max() + 1)
    return len(y) > 3 and bool(is_once or not np.ptp(counts))


def _survey_terms(model: Model, weight: str) -> str:
    """The weight, and its product with each factor, whose levels then have their own means."""
    table = model.rows.table
    weight = weight if weight.strip("`") in table else f"I({weight})"
    terms = [term for term in model.curve.formula.common.terms if term.pieces]
    factors = [t.name for t in terms if all(p in model.curve.predictors.levels for p in t.pieces)]
    return " + ".join([weight, *(f"{weight}:{name}" for name in factors)])
