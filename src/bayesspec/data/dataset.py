"""A spec's data: read once, taken through the steps, and split into fitted and forecast rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesspec.data import steps, usage
from bayesspec.data.cells import TRUTHS, fold
from bayesspec.data.cleaning import TOTAL, Step, clean, refuse_misshapen
from bayesspec.data.column import Column
from bayesspec.data.forecast import forecast_rows, held_out
from bayesspec.data.reading.files import Source, digest_of, read_file, read_frame, read_inline
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.rows import Rows, make_rows
from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, Problem, SpecError, Text, mistake, place_of
from bayesspec.language.evaluate import column_or_expression, is_aggregate
from bayesspec.language.nodes import Name
from bayesspec.spec.schema import DataSpec, FileSpec, JoinSpec, Spec

if TYPE_CHECKING:
    from pandas import DataFrame

type Joins = list[tuple[JoinSpec, Table]]


@dataclass(frozen=True)
class Data:
    table: Table
    extra: Table | None  # the forecast's own file or rows
    steps: tuple[Step, ...]
    source: Source


def read_data(spec: Spec, frame: "DataFrame | None" = None) -> Data:
    """The table that the spec and all its alternatives share. A frame replaces its source."""
    request = Request(
        wanted=frozenset(map(fold, usage.all_columns(spec))),
        as_written=frozenset(usage.naming_only_columns(spec)),
        every_row_is_data=spec.data.skip == usage.NO_SKIP,
    )
    sheet, source = _read_main(spec, frame, request)
    joins = [(how, _read_other(how, spec, request)) for how in spec.data.join]
    _require_columns(spec.data, sheet.table, joins)
    table, done = clean(sheet, spec.data)
    _require_rows(table, done, spec.data)
    for table, step in _prepare(table, joins, spec):  # noqa: B020
        done.append(step)
        _require_rows(table, done, spec.data)
    extra = _read_extra(spec, request, joins, sheet.table)
    return Data(_used_part(table, spec), extra, tuple(done), source)


def split_rows(spec: Spec, data: Data) -> tuple[Rows, Rows | None]:
    """The rows to fit, and the rows to forecast."""
    held = held_out(spec, data.table)
    if held.all():
        raise mistake(
            "`forecast.where` holds out every row, which leaves none to fit",
            "make it true only of the rows to forecast, as in `where: year == max(year)`",
            place_of(spec.forecast and spec.forecast.where),
        )
    fitted = make_rows(data.table.take(~held), usage.outcome_texts(spec.data), spec)
    return fitted, forecast_rows(spec, data.table, data.extra, held, fitted)


def _read_main(spec: Spec, frame: "DataFrame | None", request: Request) -> tuple[Sheet, Source]:
    data = spec.data
    if frame is not None:
        sheet, name = read_frame(frame, "the DataFrame", data, request), "a DataFrame"
    elif data.file is not None:
        return read_file(data, spec.folder, request)
    elif data.rows:
        sheet, name = read_inline(data.rows, "data", data, request), "rows in the spec"
    else:
        remedy = "under `data`, name a table with `file`, or write its rows with `rows`"
        raise mistake("the spec has no data", remedy)
    return sheet, Source(name, digest_of(sheet.table))


def _read_other(source: FileSpec, spec: Spec, request: Request) -> Table:
    sheet, _ = read_file(source, spec.folder, request)
    everywhere = np.ones(len(sheet.table), dtype=bool)
    refuse_misshapen(sheet, everywhere, place_of(source.file), can_skip=False)
    _require_rows(sheet.table, [], source)
    return sheet.table


def _require_columns(data: DataSpec, table: Table, joins: Joins) -> None:
    """Reports together all the unknown names and faulty expressions under `data`."""
    mistakes, table = Mistakes(), table.take(slice(0))

    def require(names: list[str | None], expressions: list[str | None]) -> None:
        for name in filter(None, names):
            with mistakes.noted():
                table.resolve(name)
        for text in filter(None, expressions):
            with mistakes.noted():
                require(_bare_names(text, table), [])

    require([], [None if data.skip == usage.NO_SKIP else data.skip])
    for how, other in joins:
        require([*how.on], [])
        new = {name: column for name, column in other.columns.items() if name not in table}
        table = replace(table, known=(*table.known, *other.known)).with_columns(new)
    if data.sum and not data.id:
        fact, remedy = "`sum` adds up the rows with one id", "name the id's columns with `data.id`"
        mistakes.problems.append(
            Problem(f"{fact}, and there is none", remedy, place_of(data.sum[0]))
        )
    require([*data.fill, *data.sum, *(data.id if data.sum else ())], [])
    for name, text in data.define.items():
        require([], [text])
        table = table.with_columns({str(name): Column(np.empty(0))})
    require([*data.id, data.label], [data.where, *usage.outcome_texts(data).values()])
    mistakes.raise_any()


def _bare_names(text: str, table: Table) -> list[str | None]:
    """An expression's column names, less those that may be `true` or text that lacks quotes."""
    root = column_or_expression(text, table)
    compared = {
        id(choice)
        for node in root.walk()
        if getattr(node, "operator", "") in ("==", "!=", "in")
        for choice in node.children[1:]
    }
    return [
        Text.at(node.name, node.place)
        for node in root.walk()
        if isinstance(node, Name) and id(node) not in compared and node.name.lower() not in TRUTHS
    ]


def _require_rows(table: Table, done: list[Step], source: FileSpec) -> None:
    if len(table):
        return
    if not done or done[-1].name == "read" or not done[-1].rows_before:
        remedy = "add a row for each observation, below the row of column names"
        raise mistake(f"{table.origin} has no rows of data", remedy, place_of(source.file))
    last = done[-1]
    remedy = f"loosen or remove `data.{last.name}`; text is compared exactly, letter case included"
    if any(step.description.endswith(TOTAL) for step in done):
        remedy += "; to fit rows that are totals of others, pick them with `where` and `skip: none`"
    raise mistake(
        f"no rows are left: `{last.name}` removed all {last.rows_before:,} ({last.description})",
        remedy,
        place_of(getattr(source, last.name)),
    )


def _prepare(table: Table, joins: Joins, spec: Spec) -> Iterator[tuple[Table, Step]]:
    data = spec.data
    for how, other in joins:
        table, step = steps.join(table, other, how, usage.columns_after_join(spec))
        if not step.changed:
            raise steps.no_match(table, other, how)
        yield table, step
    if data.fill:
        table, step = steps.fill(table, data.fill)
        yield table, step
    if data.sum:
        table, step = steps.add_up(table, data.sum, data.id, usage.columns_after_sum(spec, table))
        yield table, step
    if data.define:
        table, step = steps.define(table, data.define, data.missing == "drop")
        yield table, step
    if data.where is not None:
        table, step = steps.where(table, data)
        yield table, step
    needed = _needed_cells(table, spec)
    if data.missing == "drop":
        yield steps.drop_blanks(table, needed)
    else:
        steps.refuse_blanks(table, needed, data.define)


def _needed_cells(table: Table, spec: Spec) -> dict[str, steps.Mask]:
    """For each used column, the rows that need a value. A forecast row's outcome can be unknown."""
    everywhere = np.ones(len(table), dtype=bool)
    fitted = ~held_out(spec, table, blanks_are_fitted=True)
    always = [
        *usage.naming_columns(spec),
        *usage.model_columns(spec, table),
        *usage.names_in([spec.forecast.where] if spec.forecast else [], table),
    ]
    needed = dict.fromkeys(usage.outcome_columns(spec, table), fitted)
    needed |= dict.fromkeys(always, everywhere)
    return {name: rows for name, rows in needed.items() if name in table}


def _used_part(table: Table, spec: Spec) -> Table:
    return table.only(usage.columns_after_steps(spec, table)).retyped()


def _read_extra(spec: Spec, request: Request, joins: Joins, raw: Table) -> Table | None:
    """The forecast's own rows, after those of the steps for which they have the columns."""
    forecast, data = spec.forecast, spec.data
    if forecast is None or not (forecast.file or forecast.rows):
        return None
    if forecast.file:
        table = _read_other(forecast, spec, request)
    else:
        table = read_inline(forecast.rows, "forecast", forecast, request).table
    table = _define_extra(_gather_extra(table, joins, spec), raw, data)
    names = [*usage.naming_columns(spec), *usage.curve_columns(spec, table)]
    needed = {name: np.ones(len(table), dtype=bool) for name in names if name in table}
    if data.missing == "drop" and len(complete := steps.drop_blanks(table, needed)[0]):
        return _used_part(complete, spec)
    steps.refuse_blanks(table, needed, {})
    return _used_part(table, spec)


def _gather_extra(table: Table, joins: Joins, spec: Spec) -> Table:
    data = spec.data
    for how, other in joins:
        lacking = [name for name in usage.columns_after_join(spec) if name not in table]
        if all(key in table for key in how.on) and other.only(lacking).names:
            table, _ = steps.join(table, other, how, lacking)
    table, _ = steps.fill(table, {name: text for name, text in data.fill.items() if name in table})
    if summed := [name for name in data.sum if name in table]:
        table, _ = steps.add_up(table, summed, data.id, usage.columns_after_sum(spec, table))
    return table


def _define_extra(table: Table, raw: Table, data: DataSpec) -> Table:
    """A defined column that the rows bring along is kept, unless it redefines a raw one."""
    for name, text in data.define.items():
        if (name not in table or name in raw) and _applies(text, table):
            table, _ = steps.define(table, {name: text}, data.missing == "drop")
        elif name in table and name in raw:
            raise mistake(
                f"`{name}` is redefined in a way that {table.origin} cannot follow",
                "give the defined column a name of its own, and list it in the forecast rows",
                place_of(name),
            )
    return table


def _applies(text: str, table: Table) -> bool:
    """A mean or a sum over the forecast rows would not be the one that the fit saw."""
    try:
        node = column_or_expression(text, table)
    except SpecError:
        return False  # A name such as `2B`, of a column that only the fitted rows have.
    names = [part.name for part in node.walk() if isinstance(part, Name)]
    is_complete = all(name in table or name.lower() in TRUTHS for name in names)
    return is_complete and not any(map(is_aggregate, node.walk()))
