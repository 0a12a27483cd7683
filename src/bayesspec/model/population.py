"""The population's curve, or a group's: chosen values of some columns, typical ones of the rest."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Column, numbers_column, read_column
from bayesspec.data.table import Table
from bayesspec.model.model import Model
from bayesspec.model.terms.algebra import Piece
from bayesspec.model.terms.columns import Predictors, columns_in
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.smooth import Penalised


def _predictors(model: Model, with_scatter: bool = False) -> list[Predictors]:
    """The curve includes the zeros, and so depends on the columns of their formula."""
    formulas = (each for each in model.curve.formulas if each.is_share or with_scatter)
    return [model.curve.predictors, *(each.predictors for each in formulas)]


def curve_columns(model: Model, with_scatter: bool = False) -> tuple[list[str], list[str]]:
    """The numeric columns that the curve depends on, and its factors and groups."""
    table, each = model.rows.table, _predictors(model, with_scatter)
    measured = [n for own in each for key in own.ranges for n in sorted(columns_in(key, table))]
    grouped = [name for own in each for key in own.levels for name in columns_in(key, table)]
    grouped += [name for term in model.curve.latents for name in term.by]
    numeric = [name for name in measured if name in table and table.is_numeric(name)]
    other = [name for name in (*measured, *grouped) if name in table and name not in numeric]
    return list(dict.fromkeys(numeric)), list(dict.fromkeys(other))


def factors(model: Model) -> dict[str, tuple[str, ...]]:
    """The levels of each column that is a factor of the curve. That of an expression is none."""
    pairs = (pair for own in _predictors(model) for pair in own.levels.items())
    return {name: levels for key, levels in pairs if (name := model.rows.table.spelling(key.name))}


def common_columns(model: Model) -> set[str]:
    """Those of the terms that all rows share."""
    pieces = (piece for term in model.curve.formula.common.terms for piece in term.pieces)
    return {name for piece in pieces for name in columns_in(piece, model.rows.table)}


def shaping_columns(model: Model, column: str) -> set[str]:
    """The other columns that change the curve's shape along `column`, and not just its level."""
    table, shaping = model.rows.table, set()
    parts: list[tuple[frozenset[Piece], tuple[str, ...]]]
    parts = [(term.pieces, ()) for term in model.curve.formula.common.terms]
    for latent in model.curve.latents:
        varying, along = latent.spec.varying, latent.spec.along
        parts += [(term.pieces, latent.by) for term in (varying.terms if varying else ())]
        parts += [(frozenset({along}), latent.by)] if along else []
    for pieces, by in parts:
        within = {name for piece in pieces for name in columns_in(piece, table)}
        if column in within:
            shaping |= within.union(by)
    return shaping - {column}


def with_traits(model: Model, named: Collection[str]) -> set[str]:
    """The columns whose values are settled once the named ones are."""
    return set(named).union(*(model.traits[n].columns for n in named if n in model.traits))


def missing_partners(model: Model, column: str, named: Collection[str]) -> list[str]:
    """What else must be named before `column` has any effect, as `team` in `(1 | team:player)`."""
    table, curve = model.rows.table, model.curve
    if any(column in columns_in(piece, table) for piece in curve.formula.inputs):
        return []
    settled = with_traits(model, named)
    keys = [
        {*term.by} if term.needs_every_column else {*term.by} & {column} for term in curve.latents
    ]
    return min((sorted(key - settled) for key in keys if column in key), key=len, default=[])


def typical_design(model: Model, chosen: Mapping[str, NDArray], per: str | None = None) -> Design:
    """The curve at chosen values of some columns, and at the weighted means of the rest.

    In `year + (1 | year)` a chosen year is on the trend, unless answers are `per` year. In
    `sex + smooth(age | sex)` a sex names its group, even if it is coded as a number.
    """
    count, numeric = len(next(iter(chosen.values()), [0])), curve_columns(model)[0]
    table = model.rows.table
    means = {
        name: np.full(count, mean)
        for own in reversed(_predictors(model))
        for name, mean in own.column_means.items()
    }
    stated = _columns(table, chosen)
    bent = (term.by for term in model.curve.latents if isinstance(term, Penalised))
    trends = {*numeric} - {per, *chain(*bent)}
    groups = {name: stated[name] for name in stated if name not in trends}
    traits = {name: own for name, own in _traits(model, groups) if name not in stated}
    first = np.full(count, model.informative[0] if model.informative.size else 0)
    asked = table.take(first).with_columns(_columns(table, means) | traits | stated)
    asked = replace(asked, origin="the question")
    return model.curve.design_at(asked, [*stated, *traits], [*groups, *traits])


def design_with(model: Model, table: Table, chosen: Mapping[str, NDArray]) -> Design:
    """The design of these rows, had some columns each had one value. Other columns are kept."""
    stated = _columns(table, {name: np.resize(cell, len(table)) for name, cell in chosen.items()})
    traits = {name: own for name, own in _traits(model, stated) if name not in stated}
    return model.curve.design(replace(table.with_columns(traits | stated), origin="the question"))


def _columns(table: Table, chosen: Mapping[str, NDArray]) -> dict[str, Column]:
    def column(name: str, values: NDArray) -> Column:
        own = table.column(name)
        if values.dtype == float:
            made = numbers_column(values)
            return replace(made, kind=own.kind) if own.kind == "date" else made
        # A date that is a factor's level may also be a time, which its text alone is not.
        rows = {label: row for row, label in enumerate(own.labels)} if own.kind == "date" else {}
        if rows.keys() >= {*values}:
            return own.take(np.array([rows[label] for label in values], int))
        return read_column(values.tolist())

    return {name: column(name, values) for name, values in chosen.items()}


def _traits(model: Model, groups: Mapping[str, Column]) -> Iterator[tuple[str, Column]]:
    """A group's curve has that group's own traits, and not the population's typical ones."""
    for group, column in groups.items():
        traits = model.traits.get(group)
        if traits and (row := traits.first_rows.get(column.labels[0])) is not None:
            rows = np.full(len(column.labels), row)
            yield from ((name, model.rows.table.column(name).take(rows)) for name in traits.columns)
