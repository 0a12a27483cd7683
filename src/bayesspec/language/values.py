"""What a piece of an expression stands for: one value, or one for each row, in every draw.

Data are the case of a single draw. They are computed at once, for every row of the table, and a
blank among them is NaN, in conditions too. Draws are computed only when `at` asks for some rows,
so that a question can be checked before the fit and answered in blocks after it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import SpecError
from bayesspec.language.nodes import Node
from bayesspec.language.tables import Cells, Mask
from bayesspec.runtime.threads import blocks, in_order

type At = Callable[[NDArray], NDArray]  # row positions -> (row, draw); either may have length 1
type Kind = Literal["number", "outcome", "date", "truth", "text"]

FIRST = np.zeros(1, int)


class NoRows(SpecError):
    """A selection is empty. Under `per` or `separately`, that group then has no answer."""


class NoWindow(NoRows):
    """No row has the earlier rows that `lag` or `rolling` needs."""


@dataclass(frozen=True, eq=False)
class Groups:
    """Sets of rows that share one value and count once, as an answer for each hospital does."""

    codes: NDArray  # each row's group
    columns: tuple[str, ...]
    ids: NDArray  # (group, column)
    labels: NDArray


@dataclass(frozen=True, eq=False)
class Span:
    """The rows at which there is a value."""

    selected: Mask
    absent: Mask | None = None  # rows that lack what the value needs, as the first lacks a `lag`
    groups: Groups | None = None

    @cached_property
    def mask(self) -> Mask:
        return self.selected if self.absent is None else self.selected & ~self.absent

    @cached_property
    def rows(self) -> NDArray:
        """Their positions; with `groups`, one row stands for each group."""
        rows = np.flatnonzero(self.mask)
        if self.groups is None:
            return rows
        return rows[np.unique(self.groups.codes[rows], return_index=True)[1]]

    def without(self, absent: Mask) -> "Span":
        if not absent.any():
            return self
        return Span(self.selected, absent | ~self.mask & self.selected, self.groups)


@dataclass(frozen=True)
class Linked:
    """Draws on the scale of their link, where rates that round to 0 or 1 are still distinct."""

    link: str
    at: At


@dataclass(frozen=True)
class Value:
    at: At
    span: Span | None = None  # a single value has one only if it comes from one selected row
    kind: Kind = "number"
    is_single: bool = True
    data: NDArray | None = None  # if the same in every draw: for each row of the table, or one
    cells: Cells | None = None  # those data as they were written
    has_blanks: bool = False  # NaN means that no row passed, as in `first`, and is no mistake
    is_discrete: bool = False  # made from counts, so that two can be equal but for rounding
    linked: Linked | None = None
    residual: At | None = None  # what rounding took from the draws; it orders those that tie

    @property
    def varies(self) -> bool:
        return self.data is None

    @property
    def rows(self) -> NDArray:
        return FIRST if self.span is None else self.span.rows

    def single(self) -> NDArray:
        return self.at(self.rows)[0]

    def in_blocks[R](
        self, draws: int, use: Callable[[NDArray, slice], R], rows: NDArray | None = None
    ) -> Iterator[R]:
        """Applies `use` to the values of a few rows at a time and to their slice, in order."""
        wanted = self.rows if rows is None else rows

        def of_block(block: slice) -> R:
            values = self.at(some := wanted[block])
            if len(values) != len(some):
                values = np.broadcast_to(values, (len(some), values.shape[1]))
            return use(values, block)

        return in_order(of_block, blocks(len(wanted), draws if self.varies else 1))


def of_data(
    data: NDArray, span: Span | None, kind: Kind = "number", is_single: bool = False, **rest: Any
) -> Value:
    column = data[:, None]
    at: At = (lambda _: column) if is_single else (lambda rows: column[rows])
    return Value(at, span, kind, is_single, data, **rest)


def of_number(number: float, kind: Kind = "number") -> Value:
    return of_data(np.array([number], float), None, kind, is_single=True)


def common_span(node: Node, operands: Sequence[Value]) -> Span | None:
    """The rows at which all the operands have a value. A single value suits any row."""
    several = [value for value in operands if not value.is_single]
    spans = list({id(value.span): value.span for value in several if value.span}.values())
    if len(spans) < 2:
        return next(iter(spans or (value.span for value in operands if value.span)), None)
    selected = reduce(np.logical_and, (span.selected for span in spans))
    if selected.sum() < min(span.selected.sum() for span in spans):
        raise node.mistake(
            f"the parts of `{node.text}` are about different rows",
            "select one row on each side, or sum each side up with `mean`, `max` or `min`",
        )
    absent = [span.absent for span in spans if span.absent is not None]
    joint = Span(selected, reduce(np.logical_or, absent) if absent else None)
    for groups in (span.groups for span in spans if span.groups):
        if all(_is_alike_within(groups, value, joint.rows) for value in several):
            return Span(selected, joint.absent, groups)
    return joint


def _is_alike_within(groups: Groups, value: Value, rows: NDArray) -> bool:
    own = value.span and value.span.groups
    marks = own.codes if own else value.data
    if marks is None:
        return False
    one_of_each = np.zeros(len(groups.ids), marks.dtype)
    one_of_each[groups.codes[rows]] = marks[rows]
    return np.array_equal(one_of_each[groups.codes[rows]], marks[rows], equal_nan=True)
