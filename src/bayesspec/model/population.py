"""The population's curve: chosen values of some predictors, and typical values of the rest."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import numbers_column, read_column
from bayesspec.model.curve import Design, columns_in
from bayesspec.model.model import Model


def curve_columns(model: Model) -> tuple[list[str], list[str]]:
    """The numeric columns that the curve depends on, and its factors and groups."""
    table, predictors = model.rows.table, model.curve.predictors
    measured = [name for key in predictors.ranges for name in sorted(columns_in(key, table))]
    grouped = [name for key in predictors.levels for name in columns_in(key, table)]
    grouped += [table.resolve(by.name) for g in model.curve.groupings for by in g.term.by]
    numeric = [name for name in measured if name in table and table.is_numeric(name)]
    other = [name for name in (*measured, *grouped) if name in table and name not in numeric]
    return list(dict.fromkeys(numeric)), list(dict.fromkeys(other))


def typical_design(model: Model, chosen: Mapping[str, NDArray], per: str | None = None) -> Design:
    """In `year + (1 | year)` a chosen year is on the trend, unless answers are `per` year."""
    count, numeric = len(next(iter(chosen.values()), [0])), curve_columns(model)[0]
    groups = [name for name in chosen if name not in numeric or name == per]
    fitted = (
        model.rows.table.take(model.informative) if model.informative.size else model.rows.table
    )
    columns = {
        name: numbers_column(np.full(count, fitted.numbers(name).mean())) for name in numeric
    }
    columns |= {
        name: numbers_column(values) if values.dtype == float else read_column(values.tolist())
        for name, values in chosen.items()
    }
    table = fitted.take(np.zeros(count, int)).with_columns(columns)
    return model.curve.design_at(replace(table, origin="the question"), list(chosen), groups)
