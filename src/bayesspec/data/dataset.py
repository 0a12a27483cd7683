"""A spec's data: read once, taken through the steps, and split into fitted and forecast rows."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from bayesspec.data import steps, usage
from bayesspec.data.bounds import column_bounds
from bayesspec.data.cells import fold
from bayesspec.data.cleaning import (
    clean,
    clean_forecast,
    date_steps,
    reading_steps,
    refuse_misshapen,
)
from bayesspec.data.dates import NOT_DATES
from bayesspec.data.expressions import column_or_expression
from bayesspec.data.forecast import forecast_rows, held_out, held_out_if_known
from bayesspec.data.names import Spellings
from bayesspec.data.reading.files import read_file
from bayesspec.data.reading.frames import read_frame, read_inline
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.record import LARGE_SHARE, Loss, Source, Step, change
from bayesspec.data.requirements import refuse_innings, require_columns, require_rows
from bayesspec.data.rows import Rows, make_rows
from bayesspec.data.stack import for_forecast, sources, spelled_out, stack, widened
from bayesspec.data.table import Table, yaml_key
from bayesspec.errors import SpecError, mistake, place_of
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import TRUTHS, quote_name
from bayesspec.messages import Message
from bayesspec.spec.schema import DataSpec, FileSpec, JoinSpec, Spec, StackSpec

type Joins = list[tuple[JoinSpec, Table]]


@dataclass(frozen=True)
class Data:
    table: Table
    extra: Table | None  # the forecast's own file or rows
    steps: tuple[Step, ...]
    source: Source  # of the main table
    inputs: tuple[Source, ...] = ()  # every file that was read
    losses: tuple[Loss, ...] = ()
    # The table before `define` and `where`, if a back-test must run those again for each time.
    unfinished: Table | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "inputs": [source.to_json() for source in self.inputs],
            "steps": [step.to_json() for step in self.steps],
        }


def read_data(spec: Spec, frame: object = None) -> Data:
    """The table that the spec and all its alternatives share. A frame replaces its source."""
    reader = _Reader(spec)
    sheet, source, data = reader.main(frame)
    merged, reader.steps = reader.steps, []
    joins = [(how, reader.other(how, how.stack)) for how in data.join]
    raw = reader.stacked(sheet.table.take(slice(0)), data.stack)[0]
    require_columns(data, sheet.table, raw, joins)
    table, done = clean(sheet, data)
    require_rows(table, done, data)
    done += date_steps(table, data, sources(usage.all_columns(spec), data.stack))
    table, stacking = reader.stacked(table, data.stack)
    done += stacking
    refuse_innings(spec, [table, *(other for _, other in joins)])
    hidden, unfinished = _hidden_counts(table, spec), table
    for table, step in _prepare(table, joins, reader):  # noqa: B020
        done.append(step)
        require_rows(table, done, data)
        if step.name in ("join", "fill", "sum"):
            unfinished = table
        if step.name != "missing":
            hidden = _hidden_counts(table, spec)
    extra, further = _read_extra(reader, joins, raw, data.stack)
    if extra is not None:
        reader.spellings.refuse_cases([table, extra], _grouping_columns(spec, table))
    return Data(
        reader.used_part(table),
        extra,
        (*merged, *done, *_range_steps(table, spec), *reader.steps, *further),
        source,
        tuple(dict.fromkeys(reader.inputs)),
        (*hidden, *_large_losses(done, sum(loss.rows for loss in hidden))),
        unfinished.only(usage.columns_after_sum(spec))
        if spec.backtest and usage.sums_up_rows(data)
        else None,
    )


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


class _Reader:
    """Reads a spec's tables alike, and keeps the record of them."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.inputs: list[Source] = []
        self.steps: list[Step] = []
        self.spellings = Spellings(spec.data.names)
        undated = [
            pair for how in spec.data.join for pair in how.dates.items() if NOT_DATES in pair
        ]
        self.request = Request(
            wanted=frozenset(map(fold, [*usage.all_columns(spec), *spec.data.dates])),
            as_written=frozenset(usage.naming_only_columns(spec)),
            every_row_is_data=spec.data.skip == usage.NO_SKIP,
            outcomes=frozenset(map(fold, usage.outcome_amounts(spec))),
            stated_dates={fold(name): form for name, form in [*undated, *spec.data.dates.items()]},
            hidden=frozenset(map(fold, spec.data.ranges)),
            allowed=spec.allowed,
        )

    def main(self, frame: object) -> tuple[Sheet, Source, DataSpec]:
        """With the spec's `data`, in which the ranges of `stack` are spelled out."""
        data = self.spec.data
        sheet, source, stacking = self._read(partial(self._source, frame), data.stack)
        self.inputs += [source] if frame is None and data.file is not None else []
        columns = sheet.table.columns.items()
        known = {fold(name): c.date_format for name, c in columns if c.date_format and not c.doubt}
        self.request = replace(self.request, likely_dates=known)
        return sheet, source, data.model_copy(update={"stack": stacking})

    def _source(self, frame: object, request: Request) -> tuple[Sheet, Source]:
        data = self.spec.data
        if frame is not None:
            sheet = read_frame(frame, data, request)
            return sheet, Source(Message("a DataFrame"), _digest(sheet.table))
        if data.file is not None:
            return read_file(data, self.spec.folder, request)
        if data.rows:
            sheet = read_inline(data.rows, "data", data, request)
            return sheet, Source(Message("rows in the spec"), _digest(sheet.table))
        remedy = "under `data`, name a table with `file`, or write its rows with `rows`"
        raise mistake("the spec has no data", remedy)

    def _read(
        self, read: Callable[[Request], tuple[Sheet, Source]], how: StackSpec | None
    ) -> tuple[Sheet, Source, StackSpec | None]:
        request = widened(self.request, how) if how else self.request
        sheet, source = read(request)
        # Only the header shows which columns lie within a range.
        if how and (wider := widened(request, how := spelled_out(how, sheet.table))) != request:
            sheet, source = read(request := wider)
        return replace(sheet, table=self.unified(sheet.table, request)), source, how

    def other(self, file: FileSpec, how: StackSpec | None = None) -> Table:
        sheet, source, how = self._read(partial(read_file, file, self.spec.folder), how)
        everywhere = np.ones(len(sheet.table), dtype=bool)
        refuse_misshapen(sheet, everywhere, place_of(file.file))
        require_rows(sheet.table, [], file)
        self.inputs.append(source)
        table, stacking = self.stacked(sheet.table, how)
        self.steps += [*reading_steps(sheet, source.name), *stacking]
        return table

    def stacked(self, table: Table, how: StackSpec | None) -> tuple[Table, list[Step]]:
        if how is None:
            return table, []
        table, step = stack(table, how, self.request)
        return table, [step]

    def unified(self, table: Table, request: Request) -> Table:
        table, done = self.spellings.unified(table, request.wanted - request.outcomes)
        self.steps += done
        return table

    def used_part(self, table: Table) -> Table:
        """The columns that outlast the steps, each judged on the rows that are left."""
        table = table.only(usage.columns_after_steps(self.spec, table)).retyped()
        return table.with_columns({n: self.request.dated(n, c) for n, c in table.columns.items()})


def _grouping_columns(spec: Spec, table: Table) -> list[str]:
    return [*spec.data.id, *usage.model_columns(spec, table)]


def _digest(table: Table) -> str:
    digest = hashlib.sha256()
    for name, column in table.columns.items():
        texts = [] if column.texts is None else column.texts.tolist()
        digest.update("\0".join([name, *texts]).encode(errors="replace") + column.numbers.tobytes())
    return digest.hexdigest()


def _hidden_counts(table: Table, spec: Spec) -> tuple[Loss, ...]:
    """The rows whose hidden count `blank` has emptied, to be dropped or filled."""
    counts, sizes = _count_columns(table, spec)
    # Without its size, a row could not be fitted as a range either.
    is_sized = ~np.any([np.zeros(len(table), bool), *(c.blank for c in sizes.columns.values())], 0)
    return tuple(
        Loss("hidden-counts", len(texts), len(table), (name,), tuple(dict.fromkeys(texts)))
        for name, column in counts.columns.items()
        if column.withheld is not None and (texts := [*filter(None, column.withheld[is_sized])])
    )


def _range_steps(table: Table, spec: Spec) -> Iterator[Step]:
    for keys, are_counts in ((("successes", "events"), True), (("value",), False)):
        named = table.only(usage.amounts_in(usage.behind_outcome(spec, keys), table))
        for name, column in named.columns.items():
            ends = column_bounds(column, spec.data.ranges, are_counts)
            if ends and (ends[0] < ends[1]).any():
                description = (
                    Message("read {column} as a range of counts", column=name)
                    if are_counts
                    else Message("read {column} as a range of values", column=name)
                )
                yield change("read", description, table, ends[0] < ends[1])


def _large_losses(done: list[Step], hidden: int) -> tuple[Loss, ...]:
    dropping = [step for step in done if step.blanks]
    lost = sum(step.blanks for step in dropping)
    if lost <= hidden or lost - hidden < LARGE_SHARE * (of := lost + done[-1].rows_after):
        return ()
    columns = dict.fromkeys(name for step in dropping for name in step.blank_columns)
    return (Loss("blanks", lost, of, tuple(columns)),)


def _prepare(table: Table, joins: Joins, reader: _Reader) -> Iterator[tuple[Table, Step]]:
    spec, data = reader.spec, reader.spec.data
    for how, other in joins:
        reader.spellings.refuse_cases([table, other], how.on)
        table, step = steps.join(table, other, how, usage.columns_after_join(spec))
        if not step.changed:
            raise steps.no_match(table, other, how)
        yield table, step
    if fills := _blanks_as_ranges(table, spec) | data.fill:
        table, step = steps.fill(table, fills)
        yield table, step
    if data.sum:
        table, step = steps.add_up(table, data.sum, spec)
        yield table, step
    if data.define:
        table, step = steps.define(table, data.define, spec)
        yield table, step
    table, done = reader.spellings.unified(table, [*data.fill, *data.define])
    yield from ((table, step) for step in done)
    reader.spellings.refuse_cases([table], _grouping_columns(spec, table))
    if data.where is not None:
        table, step = steps.where(table, data)
        yield table, step
    if data.count is not None:
        table, step = steps.drop_uncounted(table, data.count)
        yield from [(table, step)] * bool(step.changed)
    needed = _needed_cells(table, spec)
    if data.missing == "drop":
        yield steps.drop_blanks(table, needed)
    else:
        try:
            steps.refuse_blanks(table, needed, data.define)
        except SpecError as error:
            raise _offering_forecast(error, table, spec) from None


def _offering_forecast(error: SpecError, table: Table, spec: Spec) -> SpecError:
    """Rows that lack only their outcome may be still to come, as fixtures are."""
    outcome = [name for name in usage.outcome_columns(spec, table) if name in table]
    others = [name for name in (*spec.data.id, *usage.curve_columns(spec, table)) if name in table]
    blank = [name for name in (*others, *outcome) if table.column(name).blank.any()]
    if spec.forecast or not blank or blank[0] in others:
        return error
    where = yaml_key(f'{quote_name(blank[0])} == ""')
    offer = f"; if they are still to come, add `forecast: {{where: {where}}}`"
    first, *rest = error.problems
    return SpecError(replace(first, remedy=first.remedy + offer), *rest)


def _blanks_as_ranges(table: Table, spec: Spec) -> dict[str, str]:
    """What `ranges: {"": [0, 9]}` fills in: the blanks of the count, and not those of its size."""
    if "" not in spec.data.ranges:
        return {}
    counts, sizes = _count_columns(table, spec)
    return {n: "{} to {}".format(*spec.data.ranges[""]) for n in counts.names if n not in sizes}


def _count_columns(table: Table, spec: Spec) -> tuple[Table, Table]:
    """The columns behind the outcome, and those behind its trials or exposure."""
    counts = usage.amounts_in(usage.behind_outcome(spec, ("successes", "events", "value")), table)
    sizes = usage.names_in(usage.behind_outcome(spec, ("trials", "exposure")), table)
    return table.only(counts), table.only(sizes)


def _needed_cells(table: Table, spec: Spec) -> dict[str, steps.Mask]:
    """For each used column, the rows that need a value.

    A forecast row's outcome can be unknown, and so can whatever is defined from it.
    """
    held, everywhere = held_out_if_known(spec, table), np.ones(len(table), dtype=bool)
    deciding = usage.names_in([spec.forecast.where] if spec.forecast else [], table)
    behind = {*map(fold, usage.names_in(usage.behind_outcome(spec), table))}

    def may_be_unknown(name: str) -> bool:
        texts = usage.with_definitions([quote_name(name)], spec.data.define)
        return not behind.isdisjoint(map(fold, usage.names_in(texts, table)))

    asked = usage.model_columns(spec, table)
    needs = [
        (usage.outcome_columns(spec, table), held != 1),
        ([*spec.data.id, *usage.curve_columns(spec, table)], everywhere),
        (asked, held != 1),
        (filterfalse(may_be_unknown, asked), everywhere),
        (deciding, np.isnan(held)),
        ([spec.backtest.along] if spec.backtest else [], everywhere),
    ]
    needed: dict[str, steps.Mask] = {}
    for names, rows in needs:
        for name in filter(table.__contains__, names):
            needed[name] = needed.get(name, False) | rows
    return needed


def _read_extra(
    reader: _Reader, joins: Joins, raw: Table, how: StackSpec | None
) -> tuple[Table | None, list[Step]]:
    """The forecast's own rows, after those of the steps for which they have the columns."""
    spec, forecast = reader.spec, reader.spec.forecast
    if forecast is None or not (forecast.file or forecast.rows):
        return None, []
    reader.request = widened(reader.request, how) if how else reader.request
    if forecast.file:
        table = reader.other(forecast)
    else:
        table = read_inline(forecast.rows, "forecast", forecast, reader.request).table
        table = reader.unified(table, reader.request)
    table, done = clean_forecast(table, spec.data)
    table, stacking = reader.stacked(table, how and for_forecast(how, table))
    done += stacking
    table = _define_extra(_gather_extra(table, joins, spec), raw, spec)
    names = [*spec.data.id, *usage.curve_columns(spec, table)]
    needed = {name: np.ones(len(table), dtype=bool) for name in names if name in table}
    complete, step = steps.drop_blanks(table, needed)
    if spec.data.missing != "drop" or not len(complete):
        steps.refuse_blanks(table, needed, {})
    done += [step] if step.changed else []
    described = [
        replace(each, description=Message("{step}, in the forecast", step=each.description))
        for each in done
    ]
    return reader.used_part(complete), described


def _gather_extra(table: Table, joins: Joins, spec: Spec) -> Table:
    data = spec.data
    for how, other in joins:
        lacking = [name for name in usage.columns_after_join(spec) if name not in table]
        if all(key in table for key in how.on) and other.only(lacking).names:
            table, _ = steps.join(table, other, how, lacking)
    table, _ = steps.fill(table, {name: text for name, text in data.fill.items() if name in table})
    if summed := [name for name in data.sum if name in table]:
        table, _ = steps.add_up(table, summed, spec)
    return table


def _define_extra(table: Table, raw: Table, spec: Spec) -> Table:
    """A defined column that the rows bring along is kept, unless it redefines a raw one."""
    for name, text in spec.data.define.items():
        if (name not in table or name in raw) and _applies(text, table):
            table, _ = steps.define(table, {name: text}, spec)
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
