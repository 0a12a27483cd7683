"""An earlier question's answer, draw by draw, as a later question uses it by name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import match_rows
from bayesspec.errors import Problem, SpecError
from bayesspec.language.context import lazily
from bayesspec.language.nodes import Name, Node
from bayesspec.language.parse import MAX_DEPTH, MAX_LENGTH, parse
from bayesspec.language.rounding import through
from bayesspec.language.tiles import Tiles
from bayesspec.language.values import FIRST, At, Groups, NoRows, Span, Value, of_data
from bayesspec.questions.reading import Reading
from bayesspec.questions.scope import Entries, RowSource, Scope
from bayesspec.spec.schema import QuestionSpec

type Parts = Callable[[], Iterator[tuple[Reading, Entries]]]

DEPTH_OF_A_NAME = 4  # Following one takes as much of the stack as that many operators.


@dataclass(frozen=True, eq=False)
class Named:
    source: RowSource
    entries: Entries
    rows: NDArray  # for an answer over rows, their positions in the source
    value: Value  # its `at` takes positions among the entries
    prepare: Callable[[], object]

    @classmethod
    def of(cls, name: Name, parts: Parts) -> "Named":
        """`parts` reads the question in each of its groups, and can do so again."""
        entries, rows, data = [], [], []
        for reading, own in parts():
            if reading.condition is not None:
                raise name.mistake(
                    f"`{name.name}` has a `given`, so it has no value in some draws",
                    "name its two halves as questions of their own, and use `given` here",
                )
            value = reading.value
            entries.append(own)
            rows.append(reading.scope.rows[value.rows])
            data += [] if value.varies else [value.at(value.rows)[:, 0]]
        if any(own.over != entries[0].over for own in entries):
            raise name.mistake(
                f"`{name.name}` has one value in some groups and several in others",
                "sum its selection up with `mean`, `max` or `min`",
            )
        ids, labels = (np.concatenate([getattr(e, k) for e in entries]) for k in ("ids", "labels"))
        every, positions = replace(entries[0], ids=ids, labels=labels), np.concatenate(rows)
        prepare: Callable[[], object] = reading.scope.settle
        if len(data) == len(entries):
            value = of_data(np.concatenate(data), None, value.kind, has_blanks=value.has_blanks)
        elif len(entries) == 1 and not reading.scope.names:
            own_rows = value.rows
            value = through(value, lambda at: lambda wanted: at(own_rows[wanted]))
        else:  # Kept, so that a chain of names costs no more than its links.
            shape = len(ids), reading.scope.draws
            dtype = bool if value.kind == "truth" else float
            prepare = kept = lazily(lambda: _gathered(parts, shape, dtype, lambda v: v.at))
            finer = lazily(lambda: _gathered(parts, shape, float, lambda v: v.residual))
            residual = value.residual and (lambda wanted: finer().take(wanted))
            value = replace(value, at=lambda at: kept().take(at), data=None, linked=None)
            value = replace(value, residual=residual)
        return cls(reading.scope.source, every, positions, replace(value, cells=None), prepare)

    def value_in(self, name: Name, scope: Scope) -> Value:
        """Each of the scope's rows has its own entry's value, or its group's."""
        value = self.value
        scope.once(self.prepare)
        if self.entries.over == "nothing":
            return replace(
                through(value, lambda at: lambda _: at(FIRST)), span=None, is_single=True
            )
        entry = scope.source.remember(self, lambda: self._entry_of_each(scope.source))[scope.rows]
        if (entry < 0).all():
            fact = f"`{name.name}` has no value for any of this question's rows"
            remedy = (
                "give the two questions the same `rows` and `where`; or give the first a `per`, "
                "so that its groups carry over to other rows"
            )
            raise NoRows(Problem(fact, remedy, name.place))
        place, entries = entry.clip(min=0), self.entries
        groups = Groups(place, entries.id_columns, entries.ids, entries.labels)
        span = Span(scope.everywhere.selected, groups=groups if entries.over == "groups" else None)
        span = span.without(entry < 0)
        if value.data is not None:
            data = np.where(entry < 0, np.nan, value.data[place])
            return of_data(data, span, value.kind, has_blanks=value.has_blanks)
        moved = through(value, lambda at: lambda rows: at(place[rows]))
        return replace(moved, span=span, is_single=False)

    def _entry_of_each(self, source: RowSource) -> NDArray:
        """For each of a source's rows, the entry that it is or belongs to, or −1."""
        if self.entries.over == "groups":
            own = [source.table.labels(name) for name in self.entries.id_columns]
            return match_rows(own, [*self.entries.ids.T])
        if source is self.source:
            entry = np.full(len(source.table), -1)
            entry[self.rows] = np.arange(len(self.rows))
            return entry
        rows, columns = source.simulation.rows, len(source.simulation.rows.id_columns)
        if not rows.has_id:
            return np.full(len(rows), -1)
        return match_rows([*rows.ids.T], [*self.entries.ids.T[-columns:]])


def _gathered(
    parts: Parts, shape: tuple[int, int], dtype: type, pick: Callable[[Value], At | None]
) -> Tiles:
    found, start = Tiles(*shape, dtype), 0
    for reading, _ in parts():
        reading.scope.settle()
        value = replace(reading.value, at=pick(reading.value) or (lambda _: np.zeros((1, 1))))
        for block in value.in_blocks(shape[1], lambda values, _: values):
            found.put_rows(start, block)
            start += len(block)
    return found


def refuse_too_involved(node: Node, earlier: Mapping[str, QuestionSpec]) -> None:
    """With its names written out, a question must keep within the limits of any expression."""
    extents: dict[str, tuple[int, int]] = {}

    def extent(part: Node) -> tuple[int, int]:
        if isinstance(part, Name) and part.name in extents:
            return extents[part.name][0], extents[part.name][1] + DEPTH_OF_A_NAME
        sizes, depths = zip((0, 0), *map(extent, part.children), strict=True)
        return 1 + sum(sizes), 1 + max(depths)

    used, names = {}, _names_in(node)
    for name in filter(names.__contains__, reversed([*earlier])):
        with suppress(SpecError):  # Its own check reports it.
            used[name] = parse(earlier[name].ask)
            names.update(_names_in(used[name]))
    for name in reversed(used):
        extents[name] = extent(used[name])
    size, depth = extent(node)
    if size > MAX_LENGTH or depth > MAX_DEPTH:
        raise node.mistake(
            "with the questions that it names written out, this one is too involved",
            f"keep a chain of names to about {MAX_DEPTH // (DEPTH_OF_A_NAME + 2)}",
        )


def _names_in(node: Node) -> set[str]:
    return {part.name for part in node.walk() if isinstance(part, Name)}
