"""Which rows a question is asked of, and which that leaves out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import Evaluator, column_or_expression, condition
from bayesspec.errors import Problem, place_of
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.values import NoRows
from bayesspec.questions.answer import NAMED_ROWS, Omission
from bayesspec.questions.partition import Partition
from bayesspec.questions.quantities import Quantities, is_condition
from bayesspec.questions.reading import Reading
from bayesspec.questions.scope import RowSource
from bayesspec.questions.tails import Tail
from bayesspec.spec.schema import QuestionSpec

type PerGroup = tuple[tuple[str, ...], NDArray, str]  # its columns, their values, and its label


def taking_part(source: RowSource, weights: Iterable[Node]) -> NDArray:
    """The rows with trials or exposure, if any has; and the others that have a stated weight."""
    updated = source.simulation.updated
    if updated.all() or not updated.any():
        return np.ones(len(updated), bool)
    lenient = Evaluator(source.table, aggregates_omit_blanks=True)
    return np.any([updated, *(lenient.numbers(weight) > 0 for weight in weights)], axis=0)


def stated_weights(nodes: Iterable[Node], quantities: Quantities) -> Iterator[Node]:
    """The data by which these questions weight the model's values.

    `mean(x, weight=N)`, `sum(x * N)` and `sum(future_count(N))` all say that a row stands for N.
    """

    def is_data(node: Node) -> bool:
        own = quantities.of(node)
        is_column = any(isinstance(part, Name) and part.name != "observed" for part in node.walk())
        return own.tail == Tail.NONE and is_column and not is_condition(node)

    for call in (part for node in nodes for part in node.walk() if isinstance(part, Call)):
        is_summary = call.function in ("mean", "sum") and bool(call.arguments)
        if is_summary and quantities.of(call.arguments[0]).tail == Tail.NONE:
            continue
        factors = [node for key, node in call.keywords if key == "weight"]
        for part in call.arguments[0].walk() if is_summary else ():
            is_product = getattr(part, "operator", "") == "*"
            if is_product or getattr(part, "function", "") == "future_count":
                factors += part.children
        if is_summary or call.function == "average":
            yield from filter(is_data, factors)


def row_sets(
    question: QuestionSpec, source: RowSource, among: NDArray, omitted: list[Omission]
) -> Iterator[tuple[NDArray, PerGroup | None]]:
    """The rows `among` those that take part which pass `where`, by group."""
    is_kept, where = among.copy(), question.where
    if where:
        table = source.table.take(is_kept)
        is_kept[is_kept] = condition(column_or_expression(where, table), table)
    if not is_kept.any():
        remedy = "check the value and its spelling"
        raise NoRows(Problem(f"no row has `{where}`", remedy, place_of(where)))
    if not question.per:
        yield np.flatnonzero(is_kept), None
        return
    groups = source.remember(
        ("per", question.per),
        lambda: Partition.of(source.simulation.rows, question.per, source.table),
    )
    for members, values, label in zip(groups.members, groups.ids, groups.labels, strict=True):
        if (rows := members[is_kept[members]]).size:
            yield rows, (groups.columns, values, label)
        else:
            omitted.append(Omission("where" if where else "no rows", 1, (label,), True))


def rows_without_trials(reading: Reading, among: NDArray) -> list[Omission]:
    simulation, where = reading.scope.simulation, reading.question.where
    is_skipped = ~among
    if not is_skipped.any() or not reading.scope.uses_rows:
        return []
    if where:
        table = reading.scope.source.table
        lenient = Evaluator(table, aggregates_omit_blanks=True)
        is_skipped &= lenient.truths(column_or_expression(where, table)) == 1
    labels = simulation.rows.labels[is_skipped]
    return [Omission("no trials", len(labels), (*labels[:NAMED_ROWS],))] if labels.size else []


def absent_rows(reading: Reading) -> list[Omission]:
    value = reading.value
    if value.is_single or value.span is None or value.span.absent is None:
        return []
    absent = replace(value.span, selected=value.span.selected & value.span.absent, absent=None)
    if value.span.groups or not absent.rows.size:  # The answer that it names has said why.
        return []
    is_short = bool({"lag()", "rolling()"} & reading.wording.words)
    labels = reading.scope.entries(value, absent.rows[:NAMED_ROWS]).labels
    return [Omission("no window" if is_short else "no value", len(absent.rows), (*labels,))]
