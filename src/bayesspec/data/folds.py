"""A back-test's folds: the data as they stood before each time, and the rows that came next."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import steps, usage
from bayesspec.data.cells import fold
from bayesspec.data.dataset import Data
from bayesspec.data.dates import date_texts
from bayesspec.data.expressions import Evaluator, column_or_expression
from bayesspec.data.table import Table
from bayesspec.errors import mistake, place_of
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.values import Value
from bayesspec.spec.schema import BacktestSpec, Spec

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fold:
    start: float
    label: str  # of its start
    past: Table
    ahead: Table  # the rows to score
    unknowable: int  # further rows to score, which the steps lose without later outcomes


def make_folds(spec: Spec, backtest: BacktestSpec, data: Data) -> list[Fold]:
    _refuse_unrepeatable(spec, data)
    whole = _complete(data.table, spec)
    for name in backtest.against:
        whole.refuse_words(name, place_of(name))
    times, is_wanted = whole.numbers(backtest.along), _is_wanted(whole, backtest)
    starts, labels = _starts(backtest, whole, is_wanted)
    ends, folds = [*starts[1:], _last_end(backtest, starts, whole)], []
    for start, end, label in zip(starts, ends, labels, strict=True):
        table, is_later = _as_of(start, end, spec, backtest.along, data)
        ahead = table.take(is_later & _is_wanted(table, backtest)).retyped()
        wanted = whole.row_numbers[is_wanted & (start <= times) & (times < end)]
        lost = int(np.sum(~np.isin(wanted, ahead.row_numbers)))
        folds.append(Fold(start, str(label), table.take(~is_later).retyped(), ahead, lost))
        _require_rows(folds[-1], backtest, label, whole)
    return folds


def _complete(table: Table, spec: Spec) -> Table:
    """The rows that could be fitted. Those of a forecast may still lack their outcome."""
    used = [*spec.data.id, *usage.outcome_columns(spec, table), *usage.curve_columns(spec, table)]
    needed = {name: np.ones(len(table), bool) for name in used if name in table}
    return steps.drop_blanks(table, needed)[0]


def _is_wanted(table: Table, backtest: BacktestSpec) -> Mask:
    if backtest.where is None or not len(table):
        return np.ones(len(table), bool)
    evaluator = Evaluator(table, blank_is_a_label=True, aggregates_omit_blanks=True)
    return evaluator.truths(column_or_expression(backtest.where, table)) == 1


def _starts(backtest: BacktestSpec, whole: Table, is_wanted: Mask) -> tuple[NDArray, list[str]]:
    """Each fold's first time, in order, as a number and as it is written."""
    column = whole.column(backtest.along).take(is_wanted)
    if backtest.last:
        if not is_wanted.any():
            fact = "`backtest.where` holds for no row with an outcome"
            raise mistake(fact, "loosen it, or remove it", place_of(backtest.where))
        times, firsts = np.unique(column.numbers, return_index=True)
        return times[-backtest.last :], [*column.labels[firsts[-backtest.last :]]]
    times = np.array([column.literal(text, place_of(text)).numbers[0] for text in backtest.at])
    for text, time in zip(backtest.at, times, strict=True):
        if not np.isfinite(time):
            remedy = f"write it as that column does, such as {whole.labels(backtest.along)[-1]}"
            raise mistake(f"`{text}` is not a value of `{backtest.along}`", remedy, place_of(text))
    times, firsts = np.unique(times, return_index=True)
    return times, [backtest.at[first] for first in firsts]


def _last_end(backtest: BacktestSpec, starts: NDArray, table: Table) -> float:
    """The last fold is as long as the one before it. A lone one has one time of the data."""
    column = table.column(backtest.along)
    if len(starts) == 1 or backtest.last:
        later = np.unique(column.numbers[column.numbers >= starts[-1]])
        return later[1] if len(later) > 1 else np.inf
    if column.kind == "date":
        days = np.array(date_texts(np.floor(starts[-2:])), "datetime64[D]")
        months = days.astype("datetime64[M]")
        if months[0] < months[1] and days[0] - months[0] == days[1] - months[1]:
            firsts = (months + np.diff(months)).astype(days.dtype)  # Months differ in length.
            return starts[-1] + np.diff(firsts).astype(float)[0]
    step = starts[-1] - starts[-2]
    return starts[-1] + step * (1 - 1e-9)  # 0.2 + 0.1 is above 0.3.


def _require_rows(made: Fold, backtest: BacktestSpec, written: str, whole: Table) -> None:
    column, place = whole.column(backtest.along), place_of(written) or place_of(backtest.along)
    first, last = column.labels[[column.numbers.argmin(), column.numbers.argmax()]]
    when, span = f"{backtest.along} {made.label}", f"the outcomes run from {first} to {last}"
    if not len(made.past):
        remedy = "lower `backtest.last`" if backtest.last else "start `backtest.at` later"
        raise mistake(
            f"no row comes before {when}, so none can be fitted", f"{remedy}; {span}", place
        )
    if made.unknowable and not len(made.ahead):
        raise mistake(
            f"no row from {when} on can be forecast, because `data.define` or `data.where` sums up "
            "values that were not yet known",
            "sum up earlier rows only, as in `lag(rolling(x, 3, along=year), along=year)`",
            place,
        )
    if not len(made.ahead):
        remedy = (
            f"take it out of `backtest.at`{', or loosen `backtest.where`' * bool(backtest.where)}"
        )
        raise mistake(f"there is no row to score at {when}", f"{remedy}; {span}", place)


def _refuse_unrepeatable(spec: Spec, data: Data) -> None:
    """Only `define` and `where` are run again for each fold."""
    for node in filter(is_aggregate, usage.nodes_of(spec.data.skip or "")):
        raise node.mistake(
            f"`{node.text}` would let later rows decide what a back-test fits",
            "move this condition to `data.where`, with `not` before it",
        )
    for name in spec.data.define:  # Stored results would redefine the forecast's column twice.
        if data.unfinished is not None and data.extra is not None and name in data.unfinished:
            fact = (
                f"`{name}` is redefined, which a back-test beside new forecast rows cannot follow"
            )
            raise mistake(fact, "give the defined column a name of its own", place_of(name))


def _as_of(start: float, end: float, spec: Spec, along: str, data: Data) -> tuple[Table, Mask]:
    """The rows before `end`, of which no step has seen beyond `start`; and which are later."""
    if data.unfinished is None:
        table = _complete(data.table.take(data.table.column(along).numbers < end), spec)
        return table, table.column(along).numbers >= start
    timing = usage.with_definitions([along], spec.data.define)
    defining = {name: text for name, text in spec.data.define.items() if text in timing}
    times = steps.define(data.unfinished, defining, spec)[0].column(along).numbers
    table = data.unfinished.take(times < end)
    blind = partial(
        _Blind, later=times[times < end] >= start, foreseen=_foreseen(spec, along, data)
    )
    later = data.unfinished.row_numbers[times >= start]
    lenient = spec.model_copy(update={"data": spec.data.model_copy(update={"missing": "drop"})})
    if np.any(times < start):
        hindsight = steps.define(table, spec.data.define, lenient)[0]
        table = steps.define(table, spec.data.define, lenient, blind)[0]
        table = _with_later_outcomes(table, hindsight, np.isin(table.row_numbers, later), spec)
        table = steps.where(table, lenient.data, blind)[0] if spec.data.where else table
        table = _complete(table.only(data.table.names), spec)
    else:
        table = data.table.take(slice(0))
    return table, np.isin(table.row_numbers, later)


def _with_later_outcomes(table: Table, hindsight: Table, is_later: Mask, spec: Spec) -> Table:
    """An outcome such as `x - mean(x, per=year)` is scored as it turned out. No fit sees these."""
    predictors = table.only(usage.curve_columns(spec, table)).names
    for name in {*table.only(usage.outcome_columns(spec, table)).names} - {*predictors}:
        is_open = is_later & ~np.isfinite(table.column(name).numbers)
        if name in spec.data.define and is_open.any() and table.is_numeric(name):
            numbers = np.where(is_open, hindsight.column(name).numbers, table.column(name).numbers)
            table = table.with_columns(
                {name: replace(table.column(name), numbers=numbers, texts=None)}
            )
    return table


@dataclass(eq=False)
class _Blind(Evaluator):
    """Its summaries, such as `mean` and `lag`, find the later rows blank, but for what is foreseen.

    So a forecast row has its own predictors, and of other rows only what was known before it.
    """

    later: Mask = field(kw_only=True)
    foreseen: set[str] = field(kw_only=True)

    def meaning(self, node: Node) -> Value:
        if not is_aggregate(node):
            return super().meaning(node)
        calls = (call for call in node.walk() if isinstance(call, Call))
        keys = (key for call in calls for word, key in call.keywords if word in ("per", "along"))
        shown = self.foreseen | {
            fold(n.name) for k in keys for n in k.walk() if isinstance(n, Name)
        }
        columns = self.table.columns.items()
        hidden = {name: own.blanked(self.later) for name, own in columns if fold(name) not in shown}
        return Evaluator(
            self.table.with_columns(hidden),
            blank_is_a_label=self.blank_is_a_label,
            aggregates_omit_blanks=True,
        ).value(node)


def _foreseen(spec: Spec, along: str, data: Data) -> set[str]:
    """The columns, folded, that a forecast row brings along: its id, time and predictors."""
    table, definitions = data.table, spec.data.define
    timing = usage.names_in(usage.with_definitions([along], definitions))
    given = read_in_own_row([*spec.data.id, *usage.predictor_texts(spec)], definitions, table)
    return given - read_in_own_row(usage.behind_outcome(spec), definitions, table) | {
        *map(fold, timing)
    }


def read_in_own_row(texts: Iterable[str], definitions: Mapping[str, str], table: Table) -> set[str]:
    """The columns, folded, whose cell in a row the texts read for that row, outside summaries."""
    known = {*map(fold, table.known)}

    def names(node: Node) -> Iterator[str]:
        if isinstance(node, Name):
            yield fold(node.name)
        for child in () if is_aggregate(node) else node.children:
            yield from names(child)

    def read(text: str) -> set[str]:
        roots = usage.nodes_of(text)[:1]
        return known & ({fold(text)} if fold(text) in known else {*chain(*map(names, roots))})

    found = {name for text in texts for name in read(text)}
    for name, text in reversed([*definitions.items()]):
        found |= read(text) if fold(name) in found else set()
    return found


def refuse_outcome_as_predictor(spec: Spec, keys: tuple[str, str], table: Table) -> None:
    """`keys` are those of the outcome and its size. A predictor may use a part of the outcome."""
    definitions, stated = spec.data.define, usage.outcome_texts(spec.data)
    size = read_in_own_row([stated.get(keys[1], "")], definitions, table)
    # Each category is an outcome, and so is whether a row was censored.
    texts = [*(spec.data.categories or [stated.get(keys[0], "")]), stated.get("censored", "")]
    outcomes = (read_in_own_row([text], definitions, table) - size for text in texts)
    sources = [own - {*map(fold, definitions)} or own for own in outcomes if own]
    for text in usage.predictor_texts(spec):
        if any(own <= read_in_own_row([text], definitions, table) for own in sources):
            raise mistake(
                f"`{text}` is worked out from a row's own outcome, which no forecast can know",
                "use the outcome of the row before, as in `define: {before: 'lag(x, along=year)'}`",
                place_of(text),
            )
