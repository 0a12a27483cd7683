"""The population's curve, or a group's: chosen values of some columns, typical ones of the rest."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Column, numbers_column, read_column
from bayesspec.model.model import Model
from bayesspec.model.terms.curve import Design, columns_in


def curve_columns(model: Model) -> tuple[list[str], list[str]]:
    """The numeric columns that the curve depends on, and its factors and groups."""
    table, predictors = model.rows.table, model.curve.predictors
    measured = [name for key in predictors.ranges for name in sorted(columns_in(key, table))]
    grouped = [name for key in predictors.levels for name in columns_in(key, table)]
    grouped += [name for g in model.curve.groupings for name in g.term.columns(table)]
    numeric = [name for name in measured if name in table and table.is_numeric(name)]
    other = [name for name in (*measured, *grouped) if name in table and name not in numeric]
    return list(dict.fromkeys(numeric)), list(dict.fromkeys(other))


def shaping_columns(model: Model, column: str) -> set[str]:
    """The other columns that change the curve's shape along `column`, and not just its level."""
    table, formula = model.rows.table, model.curve.formula
    shaping = set()
    grouped = [(group.varying, group.columns(table)) for group in formula.groups]
    for terms, by in [(formula.common, []), *grouped]:
        for term in terms.terms:
            within = {name for piece in term.pieces for name in columns_in(piece, table)}
            if column in within:
                shaping |= within.union(by)
    return shaping - {column}


def with_traits(model: Model, named: Collection[str]) -> set[str]:
    """The columns whose values are settled once the named ones are."""
    return set(named).union(*(model.traits[n].columns for n in named if n in model.traits))


def missing_partners(model: Model, column: str, named: Collection[str]) -> list[str]:
    """What else must be named before `column` has any effect, as `team` in `(1 | team:player)`."""
    table, curve = model.rows.table, model.curve
    if any(column in columns_in(piece, table) for piece in curve.formula.pieces):
        return []
    settled = with_traits(model, named)
    keys = (set(g.term.columns(table)) for g in curve.groupings)
    return min((sorted(key - settled) for key in keys if column in key), key=len, default=[])


def typical_design(model: Model, chosen: Mapping[str, NDArray], per: str | None = None) -> Design:
    """In `year + (1 | year)` a chosen year is on the trend, unless answers are `per` year."""
    count, numeric = len(next(iter(chosen.values()), [0])), curve_columns(model)[0]
    fitted = (
        model.rows.table.take(model.informative) if model.informative.size else model.rows.table
    )
    means = {name: numbers_column(np.full(count, fitted.numbers(name).mean())) for name in numeric}
    stated = {
        name: numbers_column(values) if values.dtype == float else read_column(values.tolist())
        for name, values in chosen.items()
    }
    groups = {name: stated[name] for name in stated if name not in numeric or name == per}
    traits = {name: own for name, own in _traits(model, groups) if name not in stated}
    table = fitted.take(np.zeros(count, int)).with_columns(means | traits | stated)
    asked = replace(table, origin="the question")
    return model.curve.design_at(asked, [*stated, *traits], [*groups, *traits])


def _traits(model: Model, groups: Mapping[str, Column]) -> Iterator[tuple[str, Column]]:
    """A group's curve has that group's own traits, and not the population's typical ones."""
    for group, column in groups.items():
        traits = model.traits.get(group)
        if traits and (row := traits.first_rows.get(column.labels[0])) is not None:
            rows = np.full(len(column.labels), row)
            yield from ((name, model.rows.table.column(name).take(rows)) for name in traits.columns)
