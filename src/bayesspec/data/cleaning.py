"""Leaves out the raw rows that are not data: those that `skip` names, and totals."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import dates, usage
from bayesspec.data.cells import fold
from bayesspec.data.expressions import Evaluator, column_or_expression
from bayesspec.data.reading.sheet import Sheet
from bayesspec.data.record import FIRST_ROWS, RowName, Step, change, removal
from bayesspec.data.stack import sources
from bayesspec.data.table import Table, is_among, shorten, yaml_value
from bayesspec.data.totals import Totals, find_totals, says_total
from bayesspec.data.usage import NO_SKIP
from bayesspec.errors import Mistakes, Place, SpecError, listed, place_of
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Node, Operation, String
from bayesspec.language.quoting import as_code, quote_name
from bayesspec.messages import Message
from bayesspec.spec.schema import DataSpec

type Mask = NDArray[np.bool_]

TOTALS_LEFT_OUT = Message("left out totals of other rows")
MOST_TEXTS, LONGEST_ADVICE = 60, 600  # in advice on what to skip


def clean(sheet: Sheet, data: DataSpec) -> tuple[Table, list[Step]]:
    table, place = replace(sheet.table, naming=data.label or data.id), place_of(data.file)
    skipped = _holds(table, data.skip)
    totals = _totals(table, data, skipped)
    mistakes = Mistakes()
    with mistakes.noted():
        refuse_misshapen(sheet, ~skipped, place, data)
    with mistakes.noted():
        _refuse_doubtful_totals(table, totals, data, place)
    mistakes.raise_any()
    steps = [*reading_steps(sheet), *_totals_steps(table, totals)]
    table, skipped = table.take(~totals.certain), skipped[~totals.certain]
    if data.skip not in (None, NO_SKIP):
        description = Message(
            "left out the rows where {condition}", condition=as_code(data.skip or "")
        )
        steps.append(removal("skip", description, table, skipped))
    return table.take(~skipped).retyped(), steps


def clean_forecast(table: Table, data: DataSpec) -> tuple[Table, list[Step]]:
    """A forecast's own rows, less their certain totals. `skip` is about the main table alone."""
    table = replace(table, naming=data.label or data.id)
    totals = _totals(table, data, np.zeros(len(table), dtype=bool))
    return table.take(~totals.certain).retyped(), _totals_steps(table, totals)


def needed_skip(sheet: Sheet, data: DataSpec) -> str | None:
    """The expression for `skip` that leaves out the rows that `clean` would ask about."""
    test = _advice(sheet.table, _totals(sheet.table, data, _holds(sheet.table, data.skip)))
    return _with_own_skip(test, data) if test else None


def reading_steps(sheet: Sheet, file: str = "") -> list[Step]:
    """`file` names any but the main one."""
    rows = len(sheet.table) + sum(map(len, sheet.left_out.values()))
    steps = []
    for what, lines in sheet.left_out.items():
        first = tuple(map(RowName, lines[:FIRST_ROWS]))
        description = (
            Message("left out {what} of `{file}`", what=what, file=file)
            if file
            else Message("left out {what}", what=what)
        )
        steps.append(Step("read", description, rows, rows - len(lines), len(lines), first))
        rows -= len(lines)
    for what, lines in sheet.remarks.items():
        if (changed := np.isin(sheet.table.lines, lines)).any():
            done = Message("{step}, in `{file}`", step=what, file=file) if file else what
            steps.append(change("read", done, sheet.table, changed))
    return steps


def date_steps(table: Table, data: DataSpec, used: list[str]) -> list[Step]:
    """Says how each column was read where its cells left a choice, such as of day and month."""
    stated, steps = set(map(fold, data.dates)), []
    for name, column in table.only(used).columns.items():
        form = None if column.doubt or fold(name) in stated else column.date_format
        if column.note or form not in (None, dates.ISO):
            how = column.note or Message("dates in the form `{form}`", form=form)
            description = Message("read {column} as {what}", column=name, what=how)
            steps.append(Step("read", description, len(table), len(table), len(table)))
    return steps


def refuse_misshapen(
    sheet: Sheet, among: Mask, place: Place | None, data: DataSpec | None = None
) -> None:
    table = sheet.table
    if not (bad := among & np.isin(table.lines, list(sheet.misshapen))).any():
        return
    remedy = "give it one cell for each column, with quotes around a cell that holds the separator"
    if data is not None:
        remedy += f"; if it is not data, {_how_to_skip(_picking(table, bad, ~among), data)}"
    table.refuse(bad, lambda row: f"this row {sheet.misshapen[table.lines[row]]}", remedy, place)


def _holds(table: Table, skip: str | None) -> Mask:
    if skip is None or skip == NO_SKIP:
        return np.zeros(len(table), dtype=bool)
    return _truths(table, column_or_expression(skip, table)) == 1


def _truths(table: Table, node: Node) -> NDArray[np.float64]:
    return Evaluator(table, words_are_blank=True, blank_is_a_label=True).truths(node)


def _totals(table: Table, data: DataSpec, skipped: Mask) -> Totals:
    """The totals, less those that the spec has dealt with itself."""
    none = np.zeros(len(table), dtype=bool)
    if data.skip == NO_SKIP or data.totals == "keep" or len(table) < 2 or not table.names:
        return Totals(none, none, none, none, none, ())
    stated = [data.successes, data.trials, data.events, data.exposure, data.weight]
    texts = usage.with_definitions(list(filter(None, stated)), data.define)
    named = table.only(sources([*usage.names_in(texts), *data.sum], data.stack)).columns
    counts = [n for n, c in named.items() if np.isfinite(c.numbers).any() and not c.holds_dates]
    nodes = [node for text in (data.skip, data.where) for node in usage.nodes_of(text or "0")]
    asked = {node.value for node in nodes if isinstance(node, String) and says_total(node.value)}
    ids = table.only(data.id).names
    kept = ~skipped
    if data.where and not data.sum:
        kept &= ~_fails(table, column_or_expression(data.where, table), data, counts, skipped)
    found = find_totals(table, tuple(counts), ids, bool(data.sum and ids), asked, kept)
    if data.totals == "drop":
        found = found._replace(certain=found.certain | found.unlabelled, unlabelled=none)
    return found._replace(certain=found.certain & ~skipped)


def _fails(table: Table, where: Node, data: DataSpec, counts: list[str], skipped: Mask) -> Mask:
    """The raw rows that `where` will leave out, by those of its parts that can tell."""
    if isinstance(where, Operation) and where.operator == "and":
        return np.any(
            [_fails(table, part, data, counts, skipped) for part in where.operands], axis=0
        )
    unknown = [*data.define, *(data.stack.columns if data.stack else ())]
    # `max(year)` is the same with the totals as without them, and `mean(AB)` is not.
    unknown += counts if any(map(is_aggregate, where.walk())) else []
    fails = np.zeros(len(table), dtype=bool)
    with suppress(SpecError):
        if {*map(fold, usage.names_in([where.text]))}.isdisjoint(map(fold, unknown)):
            fails[~skipped] = _truths(table.take(~skipped), where) == 0
    return fails


def _totals_steps(table: Table, totals: Totals) -> list[Step]:
    steps = []
    if totals.certain.any():
        step = removal("read", TOTALS_LEFT_OUT, table, totals.certain)
        rows = np.flatnonzero(totals.certain)[:FIRST_ROWS]
        first = tuple(RowName(int(table.lines[row]), _label(table, row)) for row in rows)
        steps.append(replace(step, first_rows=first))
    if totals.by_chance.any():
        kept = Message("kept a row that equals a sum of others, as it may by chance")
        rest = ~totals.certain
        steps.append(change("read", kept, table.take(rest), totals.by_chance[rest]))
    return steps


def _label(table: Table, row: int) -> str:
    """What calls a row a total, or else its name."""
    texts = [table.cell(name, row) for name in table.names if not table.is_numeric(name)]
    naming = [table.cell(name, row) for name in table.naming if name in table]
    return shorten(next(filter(says_total, texts), " ".join(naming or texts[:1])))


def _refuse_doubtful_totals(
    table: Table, totals: Totals, data: DataSpec, place: Place | None
) -> None:
    def fact(row: int) -> str:
        if totals.unlabelled[row]:
            return "this looks like a total, since it is a sum of other rows"
        if totals.stints[row]:
            return f"this looks like a total (`{_label(table, row)}`) of other rows with its name"
        return f"this looks like a total or a summary (`{_label(table, row)}`), but no sum shows it"

    doubtful = totals.labelled | totals.unlabelled
    if not (doubtful | totals.stints).any():
        return
    test = _advice(table, totals)
    remedy = _how_to_skip(test, data)
    if totals.stints.any():
        remedy = _remedy_for_stints(table, totals, data, remedy)
    elif totals.unlabelled.any() and len(test or "") not in range(1, LONGEST_ADVICE):
        remedy = "leave out every sum of other rows with `totals: drop` under `data`"
    elif test and 2 * totals.labelled.sum() > len(table):  # They are the table, and not its margin.
        is_taken = data.where or data.sum
        line = _skip_line(f"not ({test})", data) if is_taken else f"where: {yaml_value(test)}"
        remedy = f"such rows may overlap the others, so keep them alone with `{line}` under `data`"
    keeping = "totals: keep" if data.skip else f"skip: {NO_SKIP}"
    remedy += f"; if every row is real, say so with `{keeping}`"
    if doubtful.sum() > 1:
        remedy += "; if some are, skip only the others, and add `totals: keep`"
    table.refuse(doubtful | totals.stints, fact, remedy, place)


def _remedy_for_stints(table: Table, totals: Totals, data: DataSpec, skipping: str) -> str:
    if totals.names:
        skipping = skipping.replace("leave it out", "keep each total and leave out its parts", 1)
        return f"{skipping}; to fit the parts instead, skip the totals"
    counts = listed(dict.fromkeys(usage.names_in(usage.outcome_texts(data).values(), table)))
    return f"{skipping}, and add up its parts with `sum: [{counts}]` and an `id` that they share"


def _advice(table: Table, totals: Totals) -> str | None:
    """A condition that is true of the doubtful rows; or, of a name's total, of its parts."""
    doubtful = totals.labelled | totals.unlabelled
    tests = [_picking(table, doubtful, totals.certain)] if doubtful.any() else []
    if totals.stints.any():
        test = _picking(table, totals.stints, totals.certain, by_label=True)
        names = [*map(quote_name, totals.names)]
        per = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        tests.append(f"not ({test}) and any({test}, per={per})" if test and names else test)
    return None if None in tests else " or ".join(filter(None, tests))


def _picking(table: Table, rows: Mask, spare: Mask, by_label: bool = False) -> str | None:
    """A condition that is true of these rows, and of no others except perhaps the `spare` ones."""
    tests, left = [], rows.copy()
    has_label = {name: any(map(says_total, table.labels(name)[rows])) for name in table.names}
    for name in sorted(table.names, key=lambda name: (not has_label[name], table.is_numeric(name))):
        labels = table.labels(name)
        others = set(labels[~(rows | spare)])
        texts = [
            text
            for text in dict.fromkeys(labels[left])
            if (text not in others or (by_label and says_total(text))) and _can_be_typed(text)
        ]
        if 0 < len(texts) <= MOST_TEXTS and not table.column(name).doubt:
            tests.append(is_among(name, texts))
            left &= ~np.isin(labels, texts)
    return None if left.any() else " or ".join(tests)


def _can_be_typed(text: str) -> bool:
    return shorten(text, 200) == text and not {'"', "'"} <= set(text)


def _with_own_skip(test: str, data: DataSpec) -> str:
    return test if data.skip in (None, NO_SKIP) else f"({data.skip}) or {test}"


def _skip_line(test: str, data: DataSpec) -> str:
    return f"skip: {yaml_value(_with_own_skip(test, data))}"


def _how_to_skip(test: str | None, data: DataSpec) -> str:
    if not test:
        return "delete it, or leave it out with `data.skip`"
    return f"leave it out with `{_skip_line(test, data)}` under `data`"
