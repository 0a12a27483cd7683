"""What every function of the language works with: a table, the draws, and typed arguments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import SpecError
from bayesspec.language.nodes import Name, Node, Number, String, listed_in
from bayesspec.language.quoting import quote_text
from bayesspec.language.spacing import Spacing
from bayesspec.language.tables import Cells, TableLike, refuse_undefined
from bayesspec.language.values import At, Kind, Span, Value, common_span, of_data, of_number
from bayesspec.runtime.randomness import Stream


def lazily[R](compute: Callable[[], R]) -> Callable[[], R]:
    """Computes on the first call, once, however many threads ask."""
    lock = RLock()
    found: list[R] = []

    def remembered() -> R:
        with lock:
            if not found:
                found.append(compute())
        return found[0]

    return remembered


@dataclass(eq=False)
class Context(ABC):
    table: TableLike
    words_are_blank: bool = False  # else text among numbers is a mistake
    blank_is_a_label: bool = False  # else a blank is neither equal nor unequal to "AL"
    aggregates_omit_blanks: bool = False
    draws: int = 1
    frequencies: NDArray | None = None  # how many rows each stands for, in a sum
    _steps: list[Callable[[], object]] = field(default_factory=list, init=False)

    @abstractmethod
    def value(self, node: Node) -> Value: ...

    @abstractmethod
    def read(self, texts: Sequence[str]) -> Cells:
        """Texts as a column of a file would hold them."""

    @abstractmethod
    def cells(self, value: Value) -> Cells:
        """Data as a column."""

    def ties(self) -> Stream:
        """The randomness that orders tied draws."""
        return Stream.seeded(0)

    def spacing(self, along: Node) -> Spacing:
        """How far apart consecutive rows are."""
        value = self.known(along)
        return Spacing.of(self.spread_out(value), value.kind == "date")

    @cached_property
    def everywhere(self) -> Span:
        return Span(np.ones(len(self.table), dtype=bool))

    def once[R](self, compute: Callable[[], R]) -> Callable[[], R]:
        """Defers a result that many blocks of rows share until `settle`."""
        self._steps.append(remembered := lazily(compute))
        return remembered

    def settle(self) -> None:
        """Computes the shared results, inner ones first, each on every core."""
        for step in self._steps:
            step()

    def of_cells(self, cells: Cells, is_single: bool = False) -> Value:
        span = None if is_single else self.everywhere
        return of_data(cells.numbers, span, cells.kind, is_single, cells=cells)

    def spread_out(self, value: Value) -> NDArray:
        """Data for each row of the table."""
        assert value.data is not None
        return value.data.repeat(len(self.table)) if value.is_single else value.data

    def number(self, node: Node, value: Value | None = None) -> Value:
        value = value or self.value(node)
        cells = value.cells
        if cells is None or not (cells.kind == "text" or cells.is_ambiguous):
            return value
        is_excused = self.words_are_blank and not (cells.is_ambiguous or is_all_words(cells))
        if isinstance(node, Name) and not is_excused:
            self.table.refuse_words(node.name, node.place)
        elif not is_excused and (cells.is_ambiguous or cells.words.any()):
            raise node.mistake(
                f"`{node.text}` is text, and a number is needed here",
                "text can be compared with `==`, `!=` and `in`; write numbers without quotes",
            )
        return replace(value, kind="date" if cells.holds_dates else "number")

    def truth(self, node: Node) -> Value:
        value = self.value(node)
        if value.kind == "truth":
            return value
        cells = value.cells
        if isinstance(node, Name) and cells and np.isin(cells.numbers[~cells.blank], (0, 1)).all():
            return replace(value, kind="truth")
        example = "> 0.3" if value.kind == "outcome" else "> 0"
        if value.kind in ("text", "date") and not value.varies:
            example = f"== {quote_text(self.cells(value).labels[0])}"
        raise node.mistake(
            f"`{node.text}` is not a condition",
            f"compare it with something, as in `{node.text} {example}`",
        )

    def known(self, node: Node, as_number: bool = True) -> Value:
        """A value that must be the same in every draw."""
        value = self.value(node)
        if value.varies:
            raise node.mistake(
                f"`{node.text}` differs from draw to draw, and the data's own columns are needed",
                "use a column here, or arithmetic on columns",
            )
        return self.number(node, value) if as_number else value

    def beside(self, node: Node, other: Node) -> Value:
        """A node's value; a quoted one is read as the column beside it spells its cells."""
        value = self.value(node)
        if not isinstance(node, String) or not node.value or isinstance(other, String | Number):
            return value
        manner = self.value(other).cells or self.dates_in(other)
        return self.of_cells(manner.literal(node.value, node.place), True) if manner else value

    def dates_in(self, node: Node) -> Cells | None:
        """The column that a node's dates come from, if its values are dates."""
        value = self.value(node)
        if value.cells and value.cells.holds_dates:
            return value.cells
        names = (p.name for p in node.walk() if isinstance(p, Name) and p.name in self.table)
        dated = (cells for cells in map(self.table.column, names) if cells.holds_dates)
        return next(dated, self.cells(of_number(0, "date"))) if value.kind == "date" else None

    def group_codes(self, per: Node | None) -> NDArray:
        """Each row's group under `per=column` or `per=[column, column]`."""
        codes = np.zeros(len(self.table), dtype=np.intp)
        for node in listed_in(per):
            labels = self.cells(self.known(node, as_number=False)).labels.tolist()
            code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
            own = np.fromiter(map(code_of.__getitem__, labels), np.intp, len(labels))
            codes = np.unique(codes * len(code_of) + own, return_inverse=True)[1]
        return codes

    def combine(
        self,
        node: Node,
        function: Callable[..., NDArray],
        operands: Sequence[Value],
        kind: Kind = "number",
        **rest: Any,
    ) -> Value:
        """A function of some values, row by row and draw by draw."""
        span, is_single = common_span(node, operands), all(v.is_single for v in operands)
        rest = {
            "has_blanks": any(value.has_blanks for value in operands),
            "is_discrete": any(value.is_discrete for value in operands),
        } | rest
        if not any(value.varies for value in operands):
            with np.errstate(all="ignore"):
                data = np.asarray(function(*(value.data for value in operands)), float)
            if span and span.absent is not None:
                span = replace(span, absent=span.absent & np.isnan(data))
            return of_data(data, span, kind, is_single, **rest)
        for value in operands:
            self.require_defined(node, value, span)
        sources = [value.at for value in operands]
        return Value(
            lambda rows: function(*(at(rows) for at in sources)), span, kind, is_single, **rest
        )

    def require_defined(self, node: Node, value: Value, span: Span | None) -> None:
        """Raises if data that meet the draws are blank or infinite."""
        if value.data is None or value.has_blanks or np.isfinite(value.data).all():
            return
        undefined = ~np.isfinite(self.spread_out(value))
        refuse_undefined(node, self.table, undefined & span.mask if span else undefined)


def checked(node: Node, value: Value) -> At:
    """A value's draws, for a use in which a NaN would otherwise pass unseen."""
    if value.has_blanks or not value.varies:
        return value.at

    def at(rows: NDArray) -> NDArray:
        values = value.at(rows)
        if values.dtype.kind == "f" and values.size and np.isnan(values.min()):
            raise undefined_in_draws(node)
        return values

    return at


def undefined_in_draws(node: Node) -> SpecError:
    return node.mistake(
        f"`{node.text}` has no value in some posterior draws",
        "look for 0 / 0, or the log or root of something that can be negative",
    )


def is_all_words(cells: Cells) -> bool:
    return cells.kind == "text" and bool(np.isnan(cells.numbers).all())
