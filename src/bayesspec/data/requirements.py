"""What a table must have before a spec's steps can mean anything."""

from dataclasses import replace

import numpy as np

from bayesspec.data import usage
from bayesspec.data.cells import fold
from bayesspec.data.cleaning import TOTALS_LEFT_OUT
from bayesspec.data.column import Column
from bayesspec.data.expressions import column_or_expression
from bayesspec.data.outcome import looks_like_innings
from bayesspec.data.record import Step
from bayesspec.data.stack import advice_to_stack
from bayesspec.data.steps import refuse_bare_text
from bayesspec.data.table import Table, UnknownColumn
from bayesspec.errors import Mistakes, Problem, Text, mistake, place_of
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import TRUTHS, quote_name
from bayesspec.spec.schema import DataSpec, FileSpec, JoinSpec, Spec


def require_columns(
    data: DataSpec, wide: Table, table: Table, joins: list[tuple[JoinSpec, Table]]
) -> None:
    """Reports together all the unknown names and faulty expressions under `data`.

    `wide` is the table before `stack`, and `table` after it.
    """
    mistakes, stacked, table = Mistakes(), table, wide

    def require(names: list[str | None], expressions: list[str | None]) -> None:
        for name in filter(None, names):
            with mistakes.noted():
                table.resolve(name)
        for text in filter(None, expressions):
            with mistakes.noted():
                require(_bare_names(text, table), [])

    for name in usage.names_in([data.skip], wide):
        if name in stacked and name not in wide:
            remedy = "`skip` sees the file's own columns; choose among stacked rows with `where`"
            raise mistake(f"`{name}` is made by `stack`, which runs later", remedy, place_of(name))
    require([], [None if data.skip == usage.NO_SKIP else data.skip])
    table = stacked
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
        with mistakes.noted():
            refuse_bare_text(name, text, table)
            require([], [text])
        table = table.with_columns({str(name): Column(np.empty(0))})
    texts = usage.outcome_texts(data) | {"categories": None}
    named = [*data.id, *data.label, *data.dates, *(data.categories or ())]
    require(named, [data.where, data.count, *texts.values()])
    if not data.stack and any(isinstance(each, UnknownColumn) for each in mistakes.problems):
        mistakes.problems += advice_to_stack(wide)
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


def require_rows(table: Table, done: list[Step], source: FileSpec) -> None:
    if len(table):
        return
    if not done or done[-1].name == "read" or not done[-1].rows_before:
        remedy = "add a row for each observation, below the row of column names"
        raise mistake(f"{table.origin} has no rows of data", remedy, place_of(source.file))
    last = done[-1]
    remedy = f"loosen or remove `data.{last.name}`; text is compared exactly, letter case included"
    if any(step.description == TOTALS_LEFT_OUT for step in done):
        remedy += "; to fit totals, pick them with `where`, and add `totals: keep`"
    raise mistake(
        f"no rows are left: `{last.name}` removed all {last.rows_before:,} ({last.description})",
        remedy,
        place_of(getattr(source, last.name)),
    )


def refuse_innings(spec: Spec, tables: list[Table]) -> None:
    """Raises if the outcome takes baseball's 6.1 innings for six and a tenth."""
    if spec.data.sha256 and spec.data.skip == usage.NO_SKIP:
        return  # A results folder's own copy, which was judged when it was whole.
    texts = usage.behind_outcome(spec, ("trials", "exposure", "weight"))
    texts += [text for text in usage.behind_outcome(spec, ("value", "se")) if "/" in text]
    converted = usage.within_calls(usage.behind_outcome(spec))
    for table in tables:
        for name in usage.amounts_in(texts, table):
            if (
                name in table
                and fold(name) not in converted
                and looks_like_innings(name, column := table.column(name))
            ):
                spelled = quote_name(table.resolve(name))
                example = table.cell(name, int((column.numbers % 1 > 0).argmax()))
                raise mistake(
                    f"`{name}` looks like innings, in which the decimal of {example} counts thirds",
                    f"write `thirds({spelled})` in its place; or `I({spelled})` if they are tenths",
                    place_of(name),
                )
