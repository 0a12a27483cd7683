"""Leaves out the raw rows that are not data: those that `skip` names, and totals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import group_rows
from bayesspec.data.reading.sheet import Sheet
from bayesspec.data.table import Table, shorten, skip_setting
from bayesspec.data.totals import Verdict, find_totals
from bayesspec.data.usage import NO_SKIP
from bayesspec.errors import Mistakes, Place, listed, place_of
from bayesspec.language.evaluate import Evaluator, column_or_expression
from bayesspec.spec.schema import DataSpec

type Mask = NDArray[np.bool_]

TOTAL = "a total of other rows"


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    rows_before: int
    rows_after: int
    changed: int


def removal(name: str, description: str, before: int, removed: int) -> Step:
    return Step(name, description, before, before - removed, removed)


def clean(sheet: Sheet, data: DataSpec) -> tuple[Table, list[Step]]:
    table, place = sheet.table, place_of(data.file)
    skipped = _skipped(table, data.skip)
    verdicts = _verdicts(table, data)
    verdicts[skipped] = 0
    mistakes = Mistakes()
    with mistakes.noted():
        refuse_misshapen(sheet, ~skipped, place, can_skip=True)
    with mistakes.noted():
        _refuse_likely_totals(table, verdicts == Verdict.LIKELY, place)
    mistakes.raise_any()
    totals = verdicts == Verdict.CERTAIN
    left_out = sheet.left_out | {TOTAL: table.lines[totals].tolist()}
    rows = len(table) - int(totals.sum())
    steps = _reading_steps(left_out, rows)
    if len(kept := table.lines[verdicts == Verdict.POSSIBLE]):
        remark = "equal to the sum of other rows, which can be chance; `skip` leaves a total out"
        steps.append(removal("read", f"kept {_rows(kept.tolist())}: {remark}", rows, 0))
    if data.skip not in (None, NO_SKIP):
        description = f"left out the rows where {data.skip}"
        steps.append(removal("skip", description, rows, int(skipped.sum())))
    return table.take(~(skipped | totals)).retyped(), steps


def refuse_misshapen(sheet: Sheet, among: Mask, place: Place | None, can_skip: bool) -> None:
    table = sheet.table
    if not (bad := among & np.isin(table.lines, list(sheet.misshapen))).any():
        return
    remedy = "give it one cell for each column, with quotes around a cell that holds the separator"
    if can_skip:
        remedy += f"; if it is not data, {_how_to_skip(table, bad)}"
    table.refuse(bad, lambda row: f"this row {sheet.misshapen[table.lines[row]]}", remedy, place)


def _skipped(table: Table, skip: str | None) -> Mask:
    if skip is None or skip == NO_SKIP:
        return np.zeros(len(table), dtype=bool)
    evaluator = Evaluator(table, words_are_blank=True, blank_is_a_label=True)
    return evaluator.truths(column_or_expression(skip, table)) == 1


def _verdicts(table: Table, data: DataSpec) -> NDArray[np.intp]:
    verdicts = np.zeros(len(table), dtype=np.intp)
    if data.skip != NO_SKIP and len(table):
        counts = [data.successes, data.trials, data.events, data.exposure, data.weight, *data.sum]
        groups = group_rows([table.labels(name) for name in data.id])[0] if data.sum else None
        found = find_totals(
            table, filter(None, counts), filter(None, [*data.id, data.label]), groups
        )
        verdicts[list(found)] = list(found.values())
    return verdicts


def _refuse_likely_totals(table: Table, likely: Mask, place: Place | None) -> None:
    if likely.any():
        table.refuse(
            likely,
            lambda row: "this looks like a total or a summary of other rows",
            f"{_how_to_skip(table, likely)}; if every row is real, say so with `skip: {NO_SKIP}`",
            place,
        )


def _how_to_skip(table: Table, rows: Mask) -> str:
    """Advice that leaves out these rows and no others."""
    for name, column in table.columns.items():
        texts = list(dict.fromkeys(column.labels[rows]))
        can_be_typed = len(texts) <= 5 and all(shorten(text, 200) == text for text in texts)
        if can_be_typed and set(texts).isdisjoint(column.labels[~rows]):
            return f"leave it out with `{skip_setting(name, *texts)}` under `data`"
    return "delete it, or leave it out with `data.skip`"


def _reading_steps(left_out: dict[str, list[int]], rows_after: int) -> list[Step]:
    rows = rows_after + sum(map(len, left_out.values()))
    steps = []
    for why, lines in left_out.items():
        if lines:
            steps.append(removal("read", f"left out {_rows(lines)}: {why}", rows, len(lines)))
            rows -= len(lines)
    return steps


def _rows(lines: list[int]) -> str:
    return f"row{'s' if len(lines) > 1 else ''} {listed(lines, 8)}"
