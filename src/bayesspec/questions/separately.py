"""Under `separately` each group is a fit of its own, so no question can reach across two."""

from contextlib import suppress

import numpy as np

from bayesspec.data.expressions import Evaluator
from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language.nodes import Call, Node, Operation, TrueValue
from bayesspec.language.parse import parse
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.spec.schema import QuestionSpec


def across_fits(node: Node, column: str, model: Model | None = None) -> SpecError:
    name = quote_name(column)
    slopes = [term.name for term in model.curve.formula.common.terms] if model else []
    term = f"({' + '.join(['1', *slopes])} {'||' if slopes else '|'} {name})"
    return node.mistake(
        f"`{node.text}` needs more than one {column}'s fit, "
        f"but `separately: {column}` fits each alone, so no draw holds two",
        f"use one pooled model: remove `separately`, and add `{term}` to `model.curve`; "
        f"`per: {name}` then gives a question one answer for each",
    )


def refuse_comparing_groups(question: QuestionSpec, table: Table, column: str) -> None:
    """Raises if the question selects rows that exist, but that no one group has all of."""
    node, codes = parse(question.ask), table.levels(column)[0]
    evaluator, groups = Evaluator(table), []
    for part in node.walk():
        named = part.keywords if isinstance(part, Call | TrueValue) else ()
        if any(table.spelling(name) == table.resolve(column) for name, _ in named):
            raise across_fits(node, column)
        if isinstance(part, Operation) and part.operator == "select":
            with suppress(SpecError):  # The question's own check reports it.
                groups.append(set(np.unique(codes[evaluator.truths(part.operands[1]) == 1])))
    if groups and all(groups) and not set.intersection(*groups):
        raise across_fits(node, column)
