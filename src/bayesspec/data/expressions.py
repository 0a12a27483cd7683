"""Expressions on a table alone: one value for each row.

A blank is NaN, in conditions too, and spreads to whatever depends on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import Column, read_column
from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language import evaluate as language
from bayesspec.language.nodes import Name, Node
from bayesspec.language.parse import parse
from bayesspec.language.tables import Mask, refuse_undefined
from bayesspec.language.values import Value

__all__ = [
    "Evaluator",
    "column_or_expression",
    "condition",
    "numbers",
    "refuse_undefined",
]

type Floats = NDArray[np.float64]


@dataclass(eq=False)
class Evaluator(language.BaseEvaluator):
    table: Table

    def column(self, node: Node) -> Column:
        value = self._whole(node, self.value(node))
        cells = self.cells(value)
        return cells.take(np.zeros(len(self.table), int)) if value.is_single else cells

    def numbers(self, node: Node) -> Floats:
        return self.spread_out(self._whole(node, self.number(node))) + 0.0

    def truths(self, node: Node) -> Floats:
        """1 where a condition holds, 0 where it does not, and NaN where a blank leaves it open."""
        return self.spread_out(self._whole(node, self.truth(node)))

    def read(self, texts: Sequence[str]) -> Column:
        return read_column(texts)

    def cells(self, value: Value) -> Column:
        if isinstance(value.cells, Column):
            return value.cells
        assert value.data is not None
        # Adding zero turns -0.0 into 0.0, which is how it is printed and stored.
        return Column(value.data + 0.0, kind="number" if value.kind == "outcome" else value.kind)

    def _whole(self, node: Node, value: Value) -> Value:
        if value.varies:
            self.known(node)
        if value.span and not value.is_single and not value.span.selected.all():
            raise node.mistake(
                f"`{node.text}` selects {value.span.selected.sum():,} rows, "
                "and a single value is needed",
                "narrow the selection to one row, or sum it up, as in `mean(x[condition])`",
            )
        return value


def column_or_expression(text: str, table: Table) -> Node:
    """Text that is a column's name, such as `2B` or `At bats`, is that column."""
    if text in table:
        return Name(str(text), quoted=True, source=text, end=len(text))
    try:
        return parse(text)
    except SpecError:
        if all(word.isalnum() for word in text.split()) and not {"and", "or"} & {*text.split()}:
            table.resolve(text)  # Plain words were meant as a name.
        raise


def numbers(node: Node, table: Table) -> Floats:
    if isinstance(node, Name) and node.name in table:
        return table.numbers(node.name, node.place)
    values = Evaluator(table).numbers(node)
    refuse_undefined(node, table, ~np.isfinite(values))
    return values


def condition(node: Node, table: Table) -> Mask:
    truths = Evaluator(table).truths(node)
    refuse_undefined(node, table, np.isnan(truths))
    return truths == 1
