"""The sets of rows whose true values a question averages or adds up, and so compares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bayesspec.data.expressions import column_or_expression
from bayesspec.data.rows import Rows
from bayesspec.language.functions import is_selection
from bayesspec.language.nodes import Call, Name, Node, Operation, TrueValue
from bayesspec.questions.quantities import Quantities, is_condition
from bayesspec.questions.reading import with_named, wording_of
from bayesspec.questions.scope import askable
from bayesspec.questions.tails import Tail
from bayesspec.spec.schema import QuestionSpec

_OF_ROWS = {"future", "future_count"}


@dataclass(frozen=True)
class Division:
    """Rows told apart by a condition on their data, or else by each value of a column."""

    columns: tuple[str, ...]
    condition: Node | None = None


def pooled_summaries(question: QuestionSpec, quantities: Quantities) -> Iterator[Call]:
    """Its means, sums and medians of the rows' own values."""

    def is_of_rows(node: Node) -> bool:
        if isinstance(node, Name) and (named := quantities.questions.get(node.name)):
            return not named.per and quantities.of(node).sort == "value"
        return node in (TrueValue(), Name("curve")) or getattr(node, "function", "") in _OF_ROWS

    for part in wording_of(question).node.walk():
        match part:
            case Call("mean" | "sum" | "median", (over,)) if not is_condition(over):
                if any(map(is_of_rows, over.walk())):
                    yield part


def divisions(
    question: QuestionSpec, named: Mapping[str, QuestionSpec], quantities: Quantities, rows: Rows
) -> list[Division]:
    """Those by the outcome are left out: pooling is meant to shrink such differences."""
    used = with_named(question, named)
    summaries = [call for each in used for call in pooled_summaries(each, quantities)]
    if not summaries:
        return []
    table, tests = askable(rows), list[Node]()
    for each in used:
        tests += [Name(name, quoted=True) for name in each.per]
        tests += [column_or_expression(each.where, table)] if each.where else []
        parts = wording_of(each).node.walk() if each is not question else ()
        tests += [part.children[1] for part in parts if is_selection(part)]
    for part in (part for call in summaries for part in call.walk()):
        if is_selection(part) or is_condition(part):
            tests.append(part.children[1] if is_selection(part) else part)
        for key, node in part.keywords if isinstance(part, Call) else ():
            if key == "per":
                tests += [name for name in node.walk() if isinstance(name, Name)]
        # A column of 0 and 1 selects rows as a factor or a weight, too.
        if isinstance(part, Name) and part.name in table:
            tests += [part] if np.isin(table.column(part.name).numbers, (0, 1)).all() else []
    found = []
    for test in (test for whole in tests for test in _simplest(whole)):
        names = [part.name for part in test.walk() if isinstance(part, Name) and part.name in table]
        columns = tuple(dict.fromkeys(map(table.resolve, names)))
        is_by_outcome = any(
            name == "observed" or np.array_equal(table.column(name).numbers, rows.y)
            for name in columns
        )
        if columns and quantities.of(test).tail == Tail.NONE and not is_by_outcome:
            found.append(Division(columns, None if isinstance(test, Name) else test))
    return list(dict.fromkeys(found))


def _simplest(test: Node) -> Iterator[Node]:
    if isinstance(test, Operation) and test.operator in ("and", "or", "not"):
        for part in test.operands:
            yield from _simplest(part)
    else:
        yield test
