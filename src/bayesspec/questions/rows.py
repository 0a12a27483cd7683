"""Which rows a question is asked of, and which that leaves out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import Evaluator, column_or_expression, condition
from bayesspec.errors import Problem, place_of
from bayesspec.language.values import NoRows
from bayesspec.questions.answer import NAMED_ROWS, Omission
from bayesspec.questions.reading import Reading
from bayesspec.questions.scope import Partition, Source
from bayesspec.spec.schema import QuestionSpec

type Group = tuple[tuple[str, ...], NDArray, str]  # its columns, their values, and its label


def row_sets(
    question: QuestionSpec, source: Source, omitted: list[Omission]
) -> Iterator[tuple[NDArray, Group | None]]:
    """The rows that pass `where`, by group. Those with no trials count only if none has any."""
    updated, where = source.simulation.updated, question.where
    is_kept = updated.copy() if updated.any() else ~updated
    if where:
        table = source.table.take(is_kept)
        is_kept[is_kept] = condition(column_or_expression(where, table), table)
    if not is_kept.any():
        remedy = "check the value and its spelling"
        raise NoRows(Problem(f"no row has `{where}`", remedy, place_of(where)))
    if not question.per:
        yield np.flatnonzero(is_kept), None
        return
    groups = source.remember(("per", question.per), lambda: Partition.of(source, question.per))
    for members, values, label in zip(groups.members, groups.ids, groups.labels, strict=True):
        if (rows := members[is_kept[members]]).size:
            yield rows, (groups.columns, values, label)
        else:
            omitted.append(Omission("where" if where else "no rows", 1, (label,), True))


def rows_without_trials(reading: Reading) -> list[Omission]:
    simulation, where = reading.scope.simulation, reading.question.where
    is_skipped = ~simulation.updated
    if is_skipped.all() or not is_skipped.any() or not reading.scope.uses_rows:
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
