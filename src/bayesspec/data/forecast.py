"""The rows that a fit does not see, in each of the four ways that a spec can give them."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import times, usage
from bayesspec.data.column import Column, end_to_end, match_rows
from bayesspec.data.dates import looks_like_date
from bayesspec.data.expressions import (
    Evaluator,
    column_or_expression,
    condition,
    refuse_undefined,
)
from bayesspec.data.outcome import Observations, read_amount
from bayesspec.data.rows import Rows, make_rows, name_rows, refuse_repeated_ids
from bayesspec.data.steps import refuse_bare_text
from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, mistake, place_of
from bayesspec.language.nodes import String
from bayesspec.spec.outcomes import KEYS
from bayesspec.spec.schema import ForecastSpec, Spec

type Mask = NDArray[np.bool_]


def held_out(spec: Spec, table: Table) -> Mask:
    if spec.forecast is None or spec.forecast.where is None:
        return np.zeros(len(table), dtype=bool)
    return condition(column_or_expression(spec.forecast.where, table), table)


def held_out_if_known(spec: Spec, table: Table) -> NDArray:
    """1 where a row is held out, 0 where it is fitted, and NaN where a blank leaves that open."""
    if spec.forecast is None or spec.forecast.where is None:
        return np.zeros(len(table))
    node = column_or_expression(spec.forecast.where, table)
    return Evaluator(table, aggregates_omit_blanks=True).truths(node)


def forecast_rows(
    spec: Spec, table: Table, extra: Table | None, held: Mask, fitted: Rows
) -> Rows | None:
    forecast = spec.forecast
    if forecast is None:
        return None
    y_key, size_key = KEYS[fitted.outcome]
    stated = usage.outcome_texts(forecast)
    if not stated.keys() <= {y_key, size_key, "censored"}:
        stated = {}  # They describe another outcome than this alternative's.
    texts = usage.outcome_texts(spec.data) | stated
    if forecast.from_ is not None or forecast.set:
        rows = _changed_copies(spec, forecast, fitted, stated)
    elif extra is not None:
        rows = make_rows(extra, texts, spec, fitted)
    elif forecast.where is not None:
        _require_names(stated, table)
        _require_some(held, "where", forecast.where)
        rows = make_rows(table.take(held), texts, spec, fitted)
    else:
        _require_names(stated, table)
        if y_key not in stated:
            del texts[y_key]
        rows = make_rows(table, texts, spec, fitted)
        return replace(rows, same_as=np.arange(len(rows)))
    if not fitted.has_id:
        return rows
    return replace(rows, same_as=match_rows([*rows.ids.T], [*fitted.ids.T]))


def with_fitted(ahead: Rows, fitted: Rows) -> Rows:
    """The forecast rows and then the fitted ones, which keep their true values.

    A column that the forecast lacks, as fixtures lack goals, is blank there.
    """

    def column(name: str, own: Column) -> Column:
        everywhere = np.ones(len(ahead), bool)
        blank = own.take(np.zeros(len(ahead), int)).blanked(everywhere)
        return end_to_end(
            [ahead.table.column(name) if name in ahead.table else blank, own]
        ).retyped()

    def joined(first: Any, second: Any) -> Any:
        pairs = {f.name: (getattr(first, f.name), getattr(second, f.name)) for f in fields(first)}
        arrays = {k: v for k, v in pairs.items() if all(isinstance(x, np.ndarray) for x in v)}
        return replace(first, **{name: np.concatenate(pair) for name, pair in arrays.items()})

    def exact(rows: Rows) -> Rows:
        high = rows.y if rows.y_high is None else rows.y_high
        return replace(rows, y=np.where(rows.y == high, rows.y, np.nan), y_high=None)

    past = replace(exact(fitted), same_as=np.arange(len(fitted)), names=fitted.shared_labels)
    columns = {name: column(name, own) for name, own in fitted.table.columns.items()}
    table = replace(joined(ahead.table, fitted.table), columns=columns, known=fitted.table.known)
    return replace(joined(replace(exact(ahead), names=ahead.shared_labels), past), table=table)


def _changed_copies(
    spec: Spec, forecast: ForecastSpec, fitted: Rows, stated: dict[str, str]
) -> Rows:
    table, chosen = fitted.table, np.ones(len(fitted), dtype=bool)
    if forecast.from_ is not None:
        chosen = condition(column_or_expression(forecast.from_, table), table)
        _require_some(chosen, "from", forecast.from_)
    for name, text in usage.forecast_changes(spec).items():
        column = _set_column(name, text, table, chosen)
        table = table.with_columns({table.resolve(name): replace(column, note=f"set to {text}")})
    copies = table.take(chosen).retyped()
    if spec.data.id:
        remedy = "the copies need different ids: narrow `forecast.from`, or change `forecast.set`"
        refuse_repeated_ids(copies, spec.data, remedy)
    size_key = KEYS[fitted.outcome][1]
    size = fitted.size[chosen]
    if (text := stated.get(size_key, getattr(spec.data, size_key))) is not None:
        _require_names({size_key: text}, copies)
        size = read_amount(size_key, text, copies, is_fitted=False)
    unknown = Observations(np.full(len(copies), np.nan), size, levels=fitted.levels)
    return replace(name_rows(copies, unknown, spec), count=fitted.take(chosen).count)


def _set_column(name: str, text: str, table: Table, chosen: Mask) -> Column:
    before, written = table.column(name), text.strip("\"'")
    # As arithmetic, 2024-08-01 would be 2015, and the season 2024/25 would be 81.
    is_spelled = before.holds_dates and looks_like_date(written)
    if reader := times.READERS.get(before.date_format or ""):
        is_spelled = np.isfinite(reader.number(written))
    if is_spelled and text not in table:
        return before.literal(written, place_of(text)).take(np.zeros(len(table), dtype=np.intp))
    refuse_bare_text(name, text, table)
    node = column_or_expression(text, table)
    column = Evaluator(table).column(node)
    refuse_undefined(node, table, column.blank & chosen)
    if isinstance(node, String) and before.kind == "text":
        spelled = table.spelled(node.value, before.labels, node.place)
        return before.literal(spelled, node.place).take(np.zeros(len(table), dtype=np.intp))
    if before.holds_dates and not column.holds_dates:
        remedy = f"write a date, as in 2024-07-01, or a number of days later, as in `{name} + 7`"
        raise node.mistake(f"`{name}` holds dates, and `{text}` is not one", remedy)
    return replace(column, date_format=before.date_format) if before.holds_dates else column


def _require_names(texts: dict[str, str], table: Table) -> None:
    """Only a forecast's own file or rows may lack the columns of its outcome."""
    mistakes = Mistakes()
    for text in texts.values():
        with mistakes.noted():
            Evaluator(table).column(column_or_expression(text, table))
    mistakes.raise_any()


def _require_some(chosen: Mask, key: str, text: str) -> None:
    if not chosen.any():
        remedy = "change it, or check that `data.where` has not removed those rows"
        raise mistake(f"`forecast.{key}` holds for no row", remedy, place_of(text))
