"""What the evaluator needs of a table, and how it blames a row for a missing value."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import Place
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Call, Name, Node

type Mask = NDArray[np.bool_]

_MAY_BE_BLANK = ("lag", "rolling", "first", "last")


class Cells(Protocol):
    """A column: each cell's text, and the number that it spells or NaN."""

    @property
    def numbers(self) -> NDArray: ...
    @property
    def labels(self) -> NDArray: ...
    @property
    def texts(self) -> NDArray | None: ...
    @property
    def blank(self) -> Mask: ...
    @property
    def words(self) -> Mask: ...
    @property
    def kind(self) -> Any: ...
    @property
    def is_ambiguous(self) -> bool: ...
    @property
    def holds_dates(self) -> bool: ...
    def take(self, index: Any) -> Self: ...
    def blanked(self, rows: Mask) -> Self: ...
    def literal(self, text: str, place: Place | None) -> Self: ...


class TableLike(Protocol):
    """A table whose mistakes name the file and the row."""

    @property
    def origin(self) -> str: ...
    @property
    def spelled(self) -> Callable[[str, NDArray, Place | None], str]: ...
    def __len__(self) -> int: ...
    def __contains__(self, name: str) -> bool: ...
    def column(self, name: str, place: Place | None = None) -> Cells: ...
    def numbers(self, name: str, place: Place | None = None) -> NDArray: ...
    def take(self, index: Any) -> Self: ...
    def refuse_words(self, name: str, place: Place | None) -> None: ...
    def refuse_disguised(self, name: str, place: Place | None, is_ordered: bool) -> None: ...
    def refuse(
        self, bad: Mask, fact: Callable[[int], str], remedy: str, place: Place | None
    ) -> None: ...


def refuse_undefined(node: Node, table: TableLike, undefined: Mask) -> None:
    """Raises for the rows where an expression has no value, blaming a cell if one is at fault."""
    if not undefined.any():
        return
    parts = list(node.walk())
    involved = table if any(map(is_aggregate, parts)) else table.take(undefined)
    for part in parts:
        if isinstance(part, Name) and part.name in table:
            column = involved.column(part.name)
            unusable = column.blank | np.isinf(column.numbers)
            involved.take(unusable).numbers(part.name, part.place)
    if any(isinstance(part, Call) and part.function in _MAY_BE_BLANK for part in parts):
        table.refuse(
            undefined,
            lambda row: f"`{node.text}` has no value, as the rows that it needs are not there",
            "make it a column with `data.define`, and leave such rows out with `missing: drop`",
            node.place,
        )
    table.refuse(
        undefined,
        lambda row: f"`{node.text}` is not a finite number",
        "look for a division by zero, or the log or root of too low a number; "
        "`data.skip` or `data.where` can leave such rows out",
        node.place,
    )
