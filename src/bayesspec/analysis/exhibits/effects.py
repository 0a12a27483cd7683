"""Effects as people quote them: a ratio of odds or of rates, and a difference in the outcome."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, permutations, product

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.standing import is_flat
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import Study
from bayesspec.model.model import Model
from bayesspec.model.parameters import own_units
from bayesspec.model.population import shaping_columns, typical_design
from bayesspec.model.terms.columns import DesignColumn, columns_in
from bayesspec.model.terms.curve import Design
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
    by_category: Mapping[str, Interval]  # under `categories`, each one's ratio in place of that
    difference: Interval
    chance_higher: float  # that the difference is above 0
    within: tuple[str, str] | None = None  # a factor with which this one interacts, and its level


def of_terms(study: Study) -> Iterator[EffectSize]:
    fit, model = study.fits.only, study.model
    if fit is None or not model.curve.common.has_intercept:
        return
    named = [own_units(part.model, part.posterior.parameters) for part in fit.parts.values()]
    table = model.rows.table
    for column in islice(_lone_columns(model), MOST_EFFECTS):
        ((piece, _),) = column.parts
        step = np.array([own[f"coef({column.name})"] for own in named])
        name = table.spelling(piece.name)
        level = baseline = None
        ends: dict[str, NDArray] = {}
        if column.levels:
            level, baseline = column.levels[0], model.curve.predictors.levels[piece][0]
            ends = {name: np.array([baseline, level], object)} if name else {}
        elif name and len(values := np.unique(table.numbers(name))) == 2:
            baseline, level = _two_names(model, name)
            ends, step = {name: values}, step * np.ptp(values)
        elif name and name in _columns_of_zeros(model):
            ends = {name: model.curve.predictors.column_means[name] + np.arange(2.0)}
        if ends or not columns_in(piece, table) & _columns_of_zeros(model):
            design = typical_design(model, ends).take(np.array([0, -1]))
            linear = fit.simulation.linear_at(design)
            linear[..., 1, :] = linear[..., 0, :] + step
            yield _effect(fit, piece.name, level, baseline, design, linear)
    for (name, levels), (other, segments) in _crossed_factors(study):
        baseline, *rest = levels
        for segment, level in product(segments, rest):
            chosen = {name: [levels[baseline], levels[level]], other: [segments[segment]] * 2}
            design = typical_design(model, {k: _cells(v) for k, v in chosen.items()})
            found = _effect(fit, name, level, baseline, design, fit.simulation.linear_at(design))
            yield replace(found, within=(other, segment))


def _columns_of_zeros(model: Model) -> set[str]:
    formulas = (each.predictors for each in model.curve.formulas if each.is_share)
    pieces = (piece for own in formulas for piece in (*own.ranges, *own.levels))
    return {name for piece in pieces for name in columns_in(piece, model.rows.table)}


def _two_names(model: Model, column: str) -> list[str]:
    """Of the least and the greatest value of a column that has only those two."""
    labels, numbers = model.rows.table.labels(column), model.rows.table.numbers(column)
    ends = [numbers.argmin(), numbers.argmax()]
    return ["0", "1"] if numbers[ends].tolist() == [0, 1] else labels[ends].tolist()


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
        pair = np.array([base, row])
        design = model.design.take(pair)
        yield _effect(fit, "", rows.labels[row], rows.labels[base], design, true[pair])


def _effect(
    fit: Fit, term: str, level: str | None, baseline: str | None, design: Design, linear: NDArray
) -> EffectSize:
    """Of the design's second row against its first. `linear` is their draws on the link scale."""
    model, steps = fit.model, np.diff(linear, axis=-2).reshape(-1, fit.posterior.draws)
    each = (
        [] if model.outcome.link.has_units else [tuple(ratios(fit, x[None])[:, 0]) for x in steps]
    )
    gap = np.diff(fit.simulation.curve_at(design, linear), axis=0)
    return EffectSize(
        term,
        level,
        baseline,
        ratio=each[0] if each and not model.links else None,
        by_category=dict(zip(model.links, each, strict=False)),
        difference=tuple(_ends(fit.summarise(gap, like="curve() - curve()"))[:, 0]),
        # Rates that round to 0 or 1 still differ on the link scale.
        chance_higher=float(np.mean((steps if model.has_plain_link else gap) > 0)),
    )


def ratios(fit: Fit, logs: NDArray) -> NDArray:
    """(entry, draw) of log ratios -> (estimate, low, high; entry)."""
    return _ends(
        fit.summarise(np.exp(logs.clip(max=LARGEST_LOG)), like="exp(intercept)", as_one=True)
    )


def _ends(found: Columns) -> NDArray:
    return np.array([found[name] for name in ("value", "lower", "upper")])
