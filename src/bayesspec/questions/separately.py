"""Under `separately` each group is a fit of its own, so no question can reach across two."""

from collections.abc import Iterator

import numpy as np

from bayesspec.data.column import group_rows
from bayesspec.data.expressions import Evaluator
from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language.functions import is_selection
from bayesspec.language.nodes import Call, Name, Node, TrueValue
from bayesspec.language.parse import parse
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.spec.schema import QuestionSpec

_SUMMARIES = ("max", "min", "mean", "median", "sum", "sd")


def across_fits(node: Node, column: str, model: Model) -> SpecError:
    """`model` is one group's. A lone row needs no group term, and a fixed prior can have none."""
    name, remedy = quote_name(column), "use one pooled model: remove `separately`"
    if len(model.rows) > 1 and not model.is_fixed:
        written = {term.written.text: term for term in model.curve.formula.common.terms}
        slopes = [  # Of a smooth, only the straight part can stand in a group term.
            f"I({term.ordered[0].subject.text})" if text.startswith("smooth(") else text
            for text, term in written.items()
        ]
        term = f"({' + '.join(['1', *slopes])} {'||' if slopes else '|'} {name})"
        remedy += f", and add `{term}` to `model.curve`"
    return node.mistake(
        f"`{node.text}` needs more than one {column}'s fit, "
        f"but `separately: {column}` fits each alone, so no draw holds two",
        f"{remedy}; `per: {name}` then gives a question one answer for each",
    )


def refuse_comparing_groups(
    question: QuestionSpec, table: Table, column: str, model: Model
) -> None:
    """Raises if the question sets rows against each other that are never in one fit."""
    node = parse(question.ask)
    try:
        is_across = (
            _names_a_group(node, table, column)
            or _selects_apart(node, table, column)
            or any(_are_alone(per, table, column) for per in _compared_within(question, node))
        )
    except SpecError:
        return  # A mistake of another kind, which the question's own check reports.
    if is_across:
        raise across_fits(node, column, model)


def _names_a_group(node: Node, table: Table, column: str) -> bool:
    calls = (part for part in node.walk() if isinstance(part, Call | TrueValue))
    named = (name for call in calls for name, _ in call.keywords)
    return table.resolve(column) in map(table.spelling, named)


def _selects_apart(node: Node, table: Table, column: str) -> bool:
    """Whether each selection finds rows, but no group has some of every selection's."""
    codes, groups = table.levels(column)[0], []
    for part in node.walk():
        if is_selection(part):
            groups.append(set(np.unique(codes[Evaluator(table).truths(part.operands[1]) == 1])))
    return bool(groups) and all(groups) and not set.intersection(*groups)


def _compared_within(question: QuestionSpec, node: Node) -> Iterator[list[str]]:
    """For each rank, or summary that true values are set against, the columns of its `per`."""
    mentions = sum(isinstance(part, TrueValue) for part in node.walk())
    for call in (part for part in node.walk() if isinstance(part, Call)):
        is_summary = call.function in _SUMMARIES and len(call.arguments) == 1 and mentions > 1
        if (call.function == "rank" or is_summary) and TrueValue() in call.walk():
            per = [part for key, value in call.keywords if key == "per" for part in value.walk()]
            yield [*question.per, *(part.name for part in per if isinstance(part, Name))]


def _are_alone(per: list[str], table: Table, column: str) -> bool:
    """Whether rows that share the `per` columns exist, but only in different fits."""
    keys = [np.zeros(len(table), object), *map(table.labels, per)]
    return (
        len(group_rows(keys)[1]) < len(group_rows([*keys, table.labels(column)])[1]) == len(table)
    )
