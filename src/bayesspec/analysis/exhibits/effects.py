"""Effects as people quote them: a ratio of odds or of rates, and a difference in the outcome."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.standing import is_flat
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import Study
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import own_units, thin
from bayesspec.model.population import typical_design
from bayesspec.model.terms.columns import Column, columns_in

MOST_EFFECTS, MOST_ARMS, DRAWS = 60, 4, 10_000
CONTROL = re.compile(r"control|placebo|standard|baseline|usual", re.IGNORECASE)
LARGEST_LOG = 700

type Interval = tuple[float, float, float]  # the median, and the two ends


@dataclass(frozen=True)
class Effect:
    """Of one more unit of a term, or of a level against its baseline; the rest is typical."""

    term: str
    level: str | None
    baseline: str | None
    ratio: Interval | None  # exp of the difference on the link scale, unless that has units
    difference: Interval
    chance_higher: float


def of_terms(study: Study) -> Iterator[Effect]:
    fit = study.fits[0]
    model = fit.model
    if fit.group or not model.curve.common.has_intercept:
        return
    parameters = thin(fit.posterior.parameters, DRAWS)
    named, fewer, table = own_units(model, parameters), fit.simulate(parameters), model.rows.table
    for column in islice(_lone_columns(model), MOST_EFFECTS):
        ((piece, _),) = column.parts
        step, name = named[f"coef({column.name})"], table.spelling(piece.name)
        level = baseline = None
        start: dict[str, NDArray] = {}
        if column.levels:
            level, baseline = column.levels[0], model.curve.predictors.levels[piece][0]
            start = {name: np.array([baseline], object)} if name else {}
        elif name and len(values := np.unique(table.numbers(name))) == 2:
            baseline, level = (table.labels(name)[table.numbers(name) == v][0] for v in values)
            baseline, level = ("no", "yes") if values.tolist() == [0, 1] else (baseline, level)
            start, step = {name: values[:1]}, step * np.ptp(values)
        before = fewer.linear_at(typical_design(model, start))[0]
        yield _effect(fit, piece.name, level, baseline, before, before + step)


def _lone_columns(model: Model) -> Iterator[Column]:
    """Those whose coefficient is the whole effect: not part of a bend or of an interaction."""
    table, formula = model.rows.table, model.curve.formula
    parts = [term.pieces for term in formula.common.terms]
    parts += [frozenset([spec.along]) for spec in formula.latents if spec.along and not spec.by]
    uses = Counter(name for own in parts for name in {n for p in own for n in columns_in(p, table)})
    for column in model.curve.common.columns:
        piece, *others = (piece for piece, _ in column.parts)
        is_straight = piece.kind == "levels" or (piece.kind == "power" and piece.setting == 1)
        if not others and is_straight and all(uses[n] == 1 for n in columns_in(piece, table)):
            yield column


def between_rows(study: Study) -> Iterator[Effect]:
    """Where the rows are a few arms with no curve: each against the control, or else the first."""
    fit = study.fits[0]
    model, rows = fit.model, fit.model.rows
    is_trial = model.outcome.is_count and rows.has_id and 1 < len(rows) <= MOST_ARMS
    if not (is_trial and is_flat(study) and model.family.scales):
        return
    true = fit.simulation.true_linear(np.arange(len(rows)))
    base = next((row for row, label in enumerate(rows.labels) if CONTROL.search(label)), 0)
    for row in (row for row in range(len(rows)) if row != base):
        yield _effect(fit, "", rows.labels[row], rows.labels[base], true[base], true[row])


def _effect(
    fit: Fit, term: str, level: str | None, baseline: str | None, before: NDArray, after: NDArray
) -> Effect:
    """`before` and `after` are draws on the link scale."""
    link, interval = fit.model.outcome.link, fit.settings.inference.interval
    ratios = np.exp((after - before).clip(max=LARGEST_LOG))
    ratio = None if link.has_units else median_and_ends(ratios, interval)
    difference = median_and_ends(link.inverse(NUMPY, after) - link.inverse(NUMPY, before), interval)
    return Effect(term, level, baseline, ratio, difference, float(np.mean(after > before)))


def median_and_ends(draws: NDArray, interval: float) -> Interval:
    median, lower, upper = np.quantile(draws, [0.5, (1 - interval) / 2, (1 + interval) / 2])
    return float(median), float(lower), float(upper)
