"""Effects as people quote them: a ratio of odds or of rates, and a difference in the outcome."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, permutations, product

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.standing import is_flat
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import Study
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import own_units
from bayesspec.model.population import shaping_columns, typical_design
from bayesspec.model.terms.columns import DesignColumn, columns_in
from bayesspec.questions.summaries import Columns

MOST_EFFECTS, MOST_WITHIN, MOST_ARMS = 60, 12, 4
CONTROL = re.compile(r"control|placebo|standard|baseline|usual", re.IGNORECASE)
LARGEST_LOG = 700

type Interval = tuple[float, ...]  # the estimate, and the two ends
type Factor = tuple[str, dict[str, str | float]]  # a column, and its values by their names


@dataclass(frozen=True)
class EffectSize:
    """Of one more unit of a term, or of a level against its baseline; the rest is typical."""

    term: str
    level: str | None
    baseline: str | None
    ratio: Interval | None  # exp of the difference on the link scale, unless that has units
    difference: Interval
    chance_higher: float
    within: str | None = None  # the level of another factor, with which this one interacts


def of_terms(study: Study) -> Iterator[EffectSize]:
    fit, model = study.fits.only, study.model
    if fit is None or model.links or not model.curve.common.has_intercept:
        return
    named, table = own_units(model, fit.posterior.parameters), model.rows.table
    for column in islice(_lone_columns(model), MOST_EFFECTS):
        ((piece, _),) = column.parts
        step, name = named[f"coef({column.name})"], table.spelling(piece.name)
        level = baseline = None
        start: dict[str, NDArray] = {}
        if column.levels:
            level, baseline = column.levels[0], model.curve.predictors.levels[piece][0]
            start = {name: np.array([baseline], object)} if name else {}
        elif name and len(values := np.unique(table.numbers(name))) == 2:
            baseline, level = _two_names(model, name)
            start, step = {name: values[:1]}, step * np.ptp(values)
        before = fit.simulation.linear_at(typical_design(model, start))[0]
        yield _effect(fit, piece.name, level, baseline, before, before + step)
    for (name, levels), (other, segments) in _crossed_factors(study):
        baseline, *rest = levels
        for segment, level in product(segments, rest):
            chosen = {name: [levels[baseline], levels[level]], other: [segments[segment]] * 2}
            design = typical_design(model, {k: _cells(v) for k, v in chosen.items()})
            found = _effect(fit, name, level, baseline, *fit.simulation.linear_at(design))
            yield replace(found, within=f"{other} {segment}")


def _two_names(model: Model, column: str) -> list[str]:
    """Of the least and the greatest value of a column that has only those two."""
    labels, numbers = model.rows.table.labels(column), model.rows.table.numbers(column)
    ends = [numbers.argmin(), numbers.argmax()]
    return ["no", "yes"] if numbers[ends].tolist() == [0, 1] else labels[ends].tolist()


def _cells(values: list[str | float]) -> NDArray:
    return np.array(values, object if isinstance(values[0], str) else float)


def _crossed_factors(study: Study) -> Iterator[tuple[Factor, Factor]]:
    """Each factor whose effect depends on one other factor alone, with that other."""
    model, factors = study.model, list[Factor]()
    for line in (line for line in study.curves if line.predictor):
        name, at = line.predictor, line.at.tolist()
        if line.at.dtype == object:
            factors.append((name, dict(zip(at, at, strict=True))))
        elif len(at) == 2:
            factors.append((name, dict(zip(_two_names(model, name), at, strict=True))))
    for (name, levels), (other, segments) in permutations(factors, 2):
        is_few = (len(levels) - 1) * len(segments) <= MOST_WITHIN
        if is_few and shaping_columns(model, name) == {other}:
            yield (name, levels), (other, segments)


def _lone_columns(model: Model) -> Iterator[DesignColumn]:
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


def between_rows(study: Study) -> Iterator[EffectSize]:
    """Where the rows are a few arms with no curve: each against the control, or else the first."""
    fit = study.fits[0]
    model, rows = fit.model, fit.model.rows
    is_trial = model.outcome.is_count and rows.has_id and 1 < len(rows) <= MOST_ARMS
    if not (is_trial and is_flat(study) and model.family.scales and model.has_plain_link):
        return
    true = fit.simulation.true_linear(np.arange(len(rows)))
    base = next((row for row, label in enumerate(rows.labels) if CONTROL.search(label)), 0)
    for row in (row for row in range(len(rows)) if row != base):
        yield _effect(fit, "", rows.labels[row], rows.labels[base], true[base], true[row])


def _effect(
    fit: Fit, term: str, level: str | None, baseline: str | None, before: NDArray, after: NDArray
) -> EffectSize:
    """`before` and `after` are draws on the link scale."""
    link = fit.model.outcome.link
    ratio = None if link.has_units else tuple(ratios(fit, (after - before)[None])[:, 0])
    gap = link.inverse(NUMPY, after) - link.inverse(NUMPY, before)
    difference = tuple(_ends(fit.summarise(gap[None], like="curve() - curve()"))[:, 0])
    return EffectSize(term, level, baseline, ratio, difference, float(np.mean(after > before)))


def ratios(fit: Fit, logs: NDArray) -> NDArray:
    """(entry, draw) of log ratios -> (estimate, low, high; entry)."""
    return _ends(
        fit.summarise(np.exp(logs.clip(max=LARGEST_LOG)), like="exp(intercept)", as_one=True)
    )


def _ends(found: Columns) -> NDArray:
    return np.array([found[name] for name in ("value", "lower", "upper")])
