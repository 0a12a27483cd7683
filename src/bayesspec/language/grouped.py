"""Work on all the rows of a group, in bounded memory: folds over rows, and passes over draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bayesspec.errors import Problem
from bayesspec.language.context import Context, lazily
from bayesspec.language.nodes import Call, Node
from bayesspec.language.tiles import Tiles, draws_per_tile
from bayesspec.language.values import At, Kind, NoRows, NoWindow, Span, Value, of_data
from bayesspec.runtime.threads import in_order

# A pass over draws holds every row's draws at once, in memory or on disk.
MAX_GATHERED_CELLS = 400_000_000


@dataclass(frozen=True)
class Grouped:
    """The rows that a function sums up, in order of their group."""

    context: Context
    call: Call
    rows: NDArray
    codes: NDArray | None  # the group of each row of the table; None without `per=`
    span: Span | None = None  # of the value that is summed up
    is_eager: bool = True  # whether results are sure to be needed, and so made up front

    @classmethod
    def of(cls, context: Context, call: Call, over: Value, per: Node | None) -> "Grouped":
        is_for_all = over.span is None and (per is not None or not over.varies)
        rows = context.everywhere.rows if is_for_all else over.rows
        span = over.span
        if span and not over.varies:  # A rank among some rows is a column, blank in the others.
            span = Span(context.everywhere.selected, groups=span.groups).without(~span.mask)
        if per is None:
            return cls(context, call, rows, None, span)
        codes = context.group_codes(per)
        return cls(context, call, rows[np.argsort(codes[rows], kind="stable")], codes, span)

    @cached_property
    def starts(self) -> NDArray:
        """Where each group's rows begin."""
        if self.codes is None:
            return np.zeros(min(len(self.rows), 1), int)
        return np.flatnonzero(np.diff(self.codes[self.rows], prepend=-1))

    @cached_property
    def sizes(self) -> NDArray:
        return np.diff(self.starts, append=len(self.rows))

    def by_size(self) -> list[tuple[NDArray, NDArray]]:
        """The groups of each size, and the places of their rows: (group,) and (group, row)."""
        alike = (np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes))
        return [(g, self.starts[g, None] + np.arange(self.sizes[g[0]])) for g in alike]

    def fold(self, ufunc: np.ufunc, over: Value, dtype: DTypeLike = float) -> Callable[[], Tiles]:
        """Each group's rows folded into one, a block of rows at a time."""
        draws, starts = self.context.draws if over.varies else 1, self.starts

        def of_block(values: NDArray, block: slice) -> tuple[int, NDArray]:
            first = int(starts.searchsorted(block.start, "right")) - 1
            inner = starts[first + 1 : starts.searchsorted(block.stop)] - block.start
            if not inner.size:
                return first, ufunc.reduce(values, 0, dtype, keepdims=True)
            if draws == 1:
                return first, ufunc.reduceat(values, [0, *inner], 0, dtype)
            return first, np.array([ufunc.reduce(v, 0, dtype) for v in np.split(values, inner)])

        def compute() -> Tiles:
            totals, last, carried = Tiles(len(starts), draws, dtype), -1, np.empty(0)
            for first, part in over.in_blocks(draws, of_block, self.rows):
                if first == last:
                    part[0] = ufunc(part[0], carried)
                totals.put_rows(first, part)
                last, carried = first + len(part) - 1, part[-1]
            return totals

        return compute

    def by_draws(
        self, over: Value, function: Callable[[NDArray, slice], NDArray], count: int, dtype: Any
    ) -> Callable[[], Tiles]:
        """`function` takes every row of some draws, and their slice; it gives `count` rows."""
        gathered = self.gathered(over)

        def compute() -> Tiles:
            values = gathered()
            found = Tiles(count, values.draws, dtype, draws_per_tile(len(self.rows)))
            work = in_order(lambda tile: function(values.tile(tile), tile), values.tiles)
            for tile, part in zip(values.tiles, work, strict=True):
                found.put_tile(tile, part)
            return found

        return compute

    def gathered(self, over: Value) -> Callable[[], Tiles]:
        rows, draws = len(self.rows), self.context.draws if over.varies else 1
        if rows * draws > MAX_GATHERED_CELLS:
            raise self.call.mistake(
                f"`{self.call.function}` of {rows:,} rows in {draws:,} draws is beyond "
                f"the limit of {MAX_GATHERED_CELLS:,} rows × draws",
                "narrow the question with `where` or `per`, or lower `inference.draws`",
            )

        def compute() -> Tiles:
            dtype = bool if over.varies and over.kind == "truth" else float
            values = Tiles(rows, draws, dtype, draws_per_tile(rows))
            for block, part in over.in_blocks(draws, lambda v, block: (block, v), self.rows):
                values.put_rows(block.start, part)
            return values

        return compute

    def for_groups(
        self, compute: Callable[[], Tiles], like: Value, kind: Kind, of_nothing: float = np.nan
    ) -> Value:
        """One result for each group as a value: a single one, or each row's own group's."""
        if self.codes is None:
            return self._single(compute, like, kind, of_nothing)
        place = np.full(len(self.codes), -1)
        place[self.codes[self.rows[self.starts]]] = np.arange(len(self.starts))
        place = place[self.codes]
        groups = self.span.groups if self.span else None
        span = Span(self.context.everywhere.selected, groups=groups)
        return self._placed(compute, place, span, like, kind, of_nothing)

    def for_rows(self, compute: Callable[[], Tiles], like: Value, kind: Kind) -> Value:
        """One result for each of `rows` as a value."""
        return self._placed(compute, self.places(), self.span_of_rows, like, kind, np.nan)

    @property
    def span_of_rows(self) -> Span:
        return self.span or self.context.everywhere

    def places(self) -> NDArray:
        """For each row of the table, its place in `rows`, or -1."""
        place = np.full(len(self.context.table), -1)
        if self.span and (groups := self.span.groups):
            of_group = np.full(len(groups.ids), -1)
            of_group[groups.codes[self.rows]] = np.arange(len(self.rows))
            return np.where(self.span.mask, of_group[groups.codes], place)
        place[self.rows] = np.arange(len(self.rows))
        return place

    def too_few(self, needed: str = "") -> NoRows:
        if needed:
            fact = f"`{self.call.text}` needs {needed}"
            return NoRows(Problem(fact, "ask about more rows", self.call.place))
        return no_window(self.call)

    def _once[R](self, compute: Callable[[], R]) -> Callable[[], R]:
        return self.context.once(compute) if self.is_eager else lazily(compute)

    def _single(
        self, compute: Callable[[], Tiles], like: Value, kind: Kind, of_nothing: float
    ) -> Value:
        if not self.rows.size:
            is_needed = np.isnan(of_nothing) or self.call.function in ("sum", "all")
            if is_needed and len(self.context.table):
                raise self.too_few()
            return of_data(np.array([of_nothing], float), None, kind, is_single=True)
        first = np.zeros(1, int)
        if not like.varies:
            data = compute().take(first)[0].astype(float)
            return of_data(data, None, kind, is_single=True, has_blanks=like.has_blanks)
        found = self._once(lambda: compute().take(first))
        return Value(lambda _: found(), None, kind, **_manner(like))

    def _placed(
        self,
        compute: Callable[[], Tiles],
        place: NDArray,
        span: Span,
        like: Value,
        kind: Kind,
        of_nothing: float,
    ) -> Value:
        lacking = place < 0
        span = span.without(lacking & span.selected) if np.isnan(of_nothing) else span
        if not like.varies or not self.rows.size:
            data = np.full(len(place), of_nothing, float)
            if self.rows.size:
                data[~lacking] = compute().take(place[~lacking])[:, 0]
            return of_data(data, span, kind, has_blanks=like.has_blanks)
        found = self._once(compute)

        def at(rows: NDArray) -> NDArray:
            values = found().take(place[rows].clip(min=0))
            if lacking[rows].any() and not np.isnan(of_nothing):
                values[lacking[rows]] = of_nothing
            return values

        return Value(at, span, kind, is_single=False, **_manner(like))


def _manner(like: Value) -> dict[str, Any]:
    return {"has_blanks": like.has_blanks, "is_discrete": like.is_discrete}


def with_draws(value: Value, at: At) -> Value:
    """Other draws at the same rows."""
    return replace(value, at=at, data=None, cells=None, linked=None, residual=None)


def no_window(node: Node) -> NoWindow:
    return NoWindow(
        Problem(
            f"no row has the rows before it that `{node.text}` needs",
            "ask about fewer consecutive rows. A gap in `along` ends a run; "
            "`along=rank(-x)` takes rows in the order of `x`, whatever their gaps",
            node.place,
        )
    )
