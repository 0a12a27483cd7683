"""The steps that prepare a table. Each gives the new table and a record of what it did."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.bounds import bounds, column_bounds, ranged_column
from bayesspec.data.cells import fold
from bayesspec.data.column import Codes, Column, differs, group_rows, match_rows
from bayesspec.data.dates import date_texts
from bayesspec.data.expressions import Evaluator, column_or_expression, refuse_undefined
from bayesspec.data.record import Step, change, named, removal
from bayesspec.data.table import Table, shorten, yaml_key
from bayesspec.data.usage import (
    amounts_in,
    behind_outcome,
    columns_after_sum,
    names_in,
    within_calls,
)
from bayesspec.errors import Mistakes, SpecError, listed, mistake, place_of
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import TRUTHS, as_code, quote_text
from bayesspec.messages import Message
from bayesspec.spec.schema import DataSpec, JoinSpec, Spec

type Mask = NDArray[np.bool_]
type Evaluating = Callable[..., Evaluator]


def join(table: Table, other: Table, how: JoinSpec, used: Iterable[str]) -> tuple[Table, Step]:
    keys, other_keys = zip(*(_keys(table, other, name) for name in how.on), strict=True)
    partners = match_rows(keys, other_keys)
    partners[np.any([key == "" for key in keys], axis=0)] = -1
    matched = partners >= 0
    brought = other.only(name for name in used if name not in other.only(how.on))
    _require_one_partner(other, brought.names, how, partners[matched])
    unmatched = int((~matched).sum())
    note = f"from {other.origin}" + (", or blank where no row there matches" if unmatched else "")
    columns = {
        name: replace(column.take(partners).blanked(~matched).retyped(), note=note)
        for name, column in brought.columns.items()
    }
    for name in [name for name in columns if name in table]:
        _require_no_clash(table, name, columns.pop(name), other.origin, how)
    description = Message(
        "added {columns} from {file} by {keys}",
        columns=listed(columns) or Message("no column"),
        file=as_code(other.origin),
        keys=listed(how.on),
    )
    if unmatched:
        description = Message("{step}; {count:,} had no match", step=description, count=unmatched)
    joined = replace(table, known=(*table.known, *other.known)).with_columns(columns)
    step = change("join", description, table, matched)
    return joined, replace(step, first_rows=named(table, ~matched))


def _keys(table: Table, other: Table, name: str) -> list[NDArray[np.object_]]:
    """Each table's keys as text. Dates match however they are spelled."""
    columns = [side.column(name) for side in (table, other)]
    if not all(column.holds_dates for column in columns) or all(c.doubt for c in columns):
        return [column.labels for column in columns]
    for side in (table, other):
        side.take(~side.column(name).words).refuse_words(name, place_of(name))
    return [np.where(c.words, c.labels, np.array(date_texts(c.numbers), object)) for c in columns]


def no_match(table: Table, other: Table, how: JoinSpec) -> SpecError:
    return mistake(
        f"no row of {table.origin} has a match in {other.origin}: one begins with "
        f"{describe(table, how.on, 0)}, the other with {describe(other, how.on, 0)}",
        "keys are compared as text, so `007` is not `7`: write them alike in both tables",
        place_of(how.on[0]),
    )


def _require_one_partner(other: Table, names: Iterable[str], how: JoinSpec, used: Codes) -> None:
    groups, firsts = group_rows([other.labels(key) for key in how.on])
    first = firsts[groups]
    clashes = np.zeros(len(other), dtype=bool)
    for name in names:
        clashes |= differs(other.column(name), other.column(name).take(first))
    other.refuse(
        clashes & np.isin(first, used),
        lambda row: f"{describe(other, how.on, row)} is also in row {other.lines[first[row]]}",
        "a joined table needs one row for each key: remove the repeats, or add a column to `on`",
        place_of(how.on[0]),
    )


def _require_no_clash(table: Table, name: str, joined: Column, origin: str, how: JoinSpec) -> None:
    table.refuse(
        differs(table.column(name), joined) & ~joined.blank,
        lambda row: f"`{name}` is also a column of {origin}, where it has another value",
        f"rename `{name}` in one of the tables, or add it to `on` if rows should match by it",
        place_of(how.file),
    )


def fill(table: Table, fills: Mapping[str, str]) -> tuple[Table, Step]:
    changed = np.zeros(len(table), dtype=bool)
    for name, text in fills.items():
        column = table.column(name)
        blank, filler = column.blank, column.literal(text, place_of(text))
        numbers = np.where(blank, filler.numbers, column.numbers)
        filled = replace(
            column, numbers=numbers, texts=np.where(blank, filler.labels, column.labels)
        )
        table = table.with_columns({table.resolve(name): filled.retyped()})
        changed |= blank
    read = (Message("{value} in {column}", value=x, column=name) for name, x in fills.items())
    description = Message("read a blank as {values}", values=listed(read))
    return table, change("fill", description, table, changed)


def add_up(table: Table, names: Iterable[str], spec: Spec) -> tuple[Table, Step]:
    ids, used = spec.data.id, columns_after_sum(spec, table)
    thirds = within_calls([*behind_outcome(spec), *spec.data.define.values()], "thirds")
    groups, firsts = group_rows([table.labels(name) for name in ids])
    summed = {table.resolve(name): name for name in names}
    remedy = "list it under `data.sum` or `data.id`, or leave rows out beforehand with `data.skip`"
    require_agreement(table, table.only(used).names - summed.keys(), ids, firsts[groups], remedy)
    totals = {}
    for spelling, name in summed.items():
        column = table.column(name)
        if _is_count(name, spec) and (ends := column_bounds(column, spec.data.ranges)):
            total = ranged_column(*(np.bincount(groups, weights=end) for end in ends))
        else:
            table.refuse_words(name, place_of(name), is_count=_is_count(name, spec))
            add = _add_thirds if fold(name) in thirds else np.bincount
            total = Column(add(groups, column.numbers))
        if column.withheld is not None:
            withheld = np.full(len(firsts), "", dtype=object)
            withheld[groups[column.withheld != ""]] = column.withheld[column.withheld != ""]
            total = replace(total, withheld=withheld)
        totals[spelling] = replace(total, note="added up over the rows with this id")
    description = Message(
        "added up {columns} over the rows with the same {ids}",
        columns=listed(summed),
        ids=listed(ids),
    )
    step = change("sum", description, table, np.bincount(groups)[groups] > 1)
    return table.take(firsts).with_columns(totals), replace(step, rows_after=len(firsts))


def _is_count(name: str, spec: Spec) -> bool:
    """Whether the successes or events are made of this column, which may so hold ranges."""
    return fold(name) in map(fold, amounts_in(behind_outcome(spec, ("successes", "events"))))


def _add_thirds(groups: Codes, innings: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums in baseball's notation, in which 6.2 + 3.2 is 10.1."""
    outs = 3 * np.floor(innings) + np.round(innings % 1 * 10, 6)
    if not np.isin((outs - 3 * np.floor(innings))[~np.isnan(outs)], (0, 1, 2)).all():
        return np.bincount(groups, innings)
    whole, rest = np.divmod(np.bincount(groups, outs), 3)
    return (10 * whole + rest) / 10


def require_agreement(
    table: Table, names: Iterable[str], ids: Iterable[str], first: Codes, remedy: str
) -> None:
    """Each row must have, in these columns, what the `first` row with its id has."""

    def require(name: str) -> None:
        table.refuse(
            differs(table.column(name), table.column(name).take(first)),
            lambda row: (
                f"`{name}` is `{shorten(table.cell(name, row))}`, but "
                f"`{shorten(table.cell(name, first[row]))}` in {table.unit} "
                f"{table.lines[first[row]]}, which also has {describe(table, ids, row)}"
            ),
            remedy,
            place_of(next(iter(ids))),
        )

    mistakes = Mistakes()
    for name in sorted(names):
        with mistakes.noted():
            require(name)
    mistakes.raise_any()


def define(
    table: Table, definitions: Mapping[str, str], spec: Spec, evaluating: Evaluating = Evaluator
) -> tuple[Table, Step]:
    for name, text in definitions.items():
        node = column_or_expression(text, table)
        if _is_count(name, spec) and (ends := bounds(node, table, spec.data.ranges)):
            column = ranged_column(*ends)
        else:
            refuse_bare_text(name, text, table)
            omits_blanks = spec.data.missing == "drop"
            column = evaluating(table, aggregates_omit_blanks=omits_blanks).column(node)
        table = table.with_columns({str(name): replace(column, note=f"defined as {text}")})
    made = listed(as_code(f"{name} = {text}") for name, text in definitions.items())
    description = Message("computed {definitions}", definitions=made)
    return table, Step("define", description, len(table), len(table), len(table))


def refuse_bare_text(name: str, text: str, table: Table) -> None:
    """YAML takes one pair of quotes off, so `league: MLB` and `league: "MLB"` name a column."""
    if text in table or text.lower() in TRUTHS or not re.fullmatch(r"[^\W\d][\w ]*", text):
        return
    try:
        node = column_or_expression(text, table)
        if isinstance(node, Name):
            table.resolve(node.name, node.place)
    except SpecError as error:
        (problem,) = error.problems
        as_text = f"for the text itself, write `{yaml_key(name)}: '{quote_text(text)}'`"
        raise SpecError(replace(problem, remedy=f"{as_text}; {problem.remedy}")) from None


def where(table: Table, data: DataSpec, evaluating: Evaluating = Evaluator) -> tuple[Table, Step]:
    text, drops_blanks = data.where or "", data.missing == "drop"
    node = column_or_expression(text, table)
    evaluator = evaluating(table, blank_is_a_label=True, aggregates_omit_blanks=drops_blanks)
    truths = evaluator.truths(node)
    undecided = np.isnan(truths)
    description = Message("kept the rows where {condition}", condition=as_code(text))
    if undecided.any() and drops_blanks:
        description = Message(
            "{step}; a blank left that open in {count:,}, which were dropped",
            step=description,
            count=int(undecided.sum()),
        )
    elif undecided.any():
        refuse_blanks(table, dict.fromkeys(names_in([text], table), undecided), data.define)
        refuse_undefined(node, table, undecided)
    blank = [n for n in table.only(names_in([text], table)).names if table.column(n).blank.any()]
    step = removal("where", description, table, truths != 1)
    step = replace(step, blanks=int(undecided.sum()), blank_columns=tuple(blank))
    return table.take(truths == 1), step


def drop_uncounted(table: Table, count: str) -> tuple[Table, Step]:
    """A row with a count of zero stands for no row."""
    is_none = (
        Evaluator(table, words_are_blank=True).numbers(column_or_expression(count, table)) == 0
    )
    description = Message("left out the rows whose {column} is 0", column=count)
    step = removal("count", description, table, is_none)
    return table.take(~is_none), step


def drop_blanks(table: Table, needed: Mapping[str, Mask]) -> tuple[Table, Step]:
    """`needed` gives, for each column, the rows that must have a value in it."""
    blanks = {table.resolve(name): table.column(name).blank & rows for name, rows in needed.items()}
    dropped = np.any([np.zeros(len(table), dtype=bool), *blanks.values()], axis=0)
    names = tuple(name for name, blank in blanks.items() if blank.any())
    columns = listed(names) or Message("a used column")
    description = Message("left out the rows with a blank in {columns}", columns=columns)
    step = removal("missing", description, table, dropped)
    return table.take(~dropped), replace(step, blanks=step.changed, blank_columns=names)


def refuse_blanks(table: Table, needed: Mapping[str, Mask], definitions: Mapping[str, str]) -> None:
    mistakes = Mistakes()
    for name, rows in needed.items():
        if name in table and (blank := table.column(name).blank & rows).any():
            with mistakes.noted():
                _blame(table.take(blank), name, dict(definitions))
    mistakes.raise_any()


def _blame(blank_rows: Table, name: str, definitions: dict[str, str]) -> None:
    """Raises for a column's blanks, or for the blanks that they were computed from."""
    text = definitions.pop(blank_rows.resolve(name), None)
    for source in names_in([text], blank_rows):
        if source in blank_rows and (blank := blank_rows.column(source).blank).any():
            _blame(blank_rows.take(blank), source, definitions)
    if text is None:
        blank_rows.numbers(name, place_of(name))
    blank_rows.refuse(
        np.ones(len(blank_rows), dtype=bool),
        lambda row: f"`{name}` has no value, as `{text}` cannot be worked out",
        "look for 0 / 0, the log or root of a negative number, or a blank in a row that it sums "
        "up; `missing: drop` under `data` leaves such rows out",
        place_of(text),
    )


def describe(table: Table, names: Iterable[str], row: int) -> str:
    return " and ".join(f"{name} `{shorten(table.cell(name, row))}`" for name in names)
