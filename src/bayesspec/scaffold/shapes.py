"""Tables that hold several observations in a row: years, the sides of a match, a trial's arms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesspec.data.cells import fold
from bayesspec.data.reading.sheet import Request
from bayesspec.data.stack import sources, spelled_out, stack, time_in
from bayesspec.data.table import Table
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.columns import Profile, profiles
from bayesspec.spec.schema import StackSpec

type Pair = tuple[Profile, Profile]


@dataclass(frozen=True)
class Shape:
    kind: Literal["times", "match", "trial", "stars"]
    stack: StackSpec

    @property
    def has_sides(self) -> bool:
        return self.kind in ("match", "trial")

    def stacked(self, table: Table) -> Table:
        """Without the columns that add up the stacked ones, which would pass for their trials."""
        parts = ([table.column(n).numbers for n in own] for own in self.stack.columns.values())
        sums = [np.nansum(numbers, axis=0) for numbers in parts if not self.has_sides]
        kept = [
            name
            for name, column in table.columns.items()
            if name in sources(self.stack.columns, self.stack)
            or not any(np.allclose(column.numbers, each) for each in sums)
        ]
        return stack(table.only(kept), self.stack, Request())[0]

    def keys(self, table: Table) -> dict[str, object]:
        """The step as a spec has it, with a range wherever one means just those columns."""
        columns: dict[str, object] = {}
        for name, own in self.stack.columns.items():
            span = StackSpec(name=name, columns={name: (f"{own[0]}..{own[-1]}",)})
            is_range = len(own) > 2 and ".." not in "".join(own)
            is_range = is_range and spelled_out(span, table).columns[name] == own
            columns[name] = [*(span.columns[name] if is_range else own)]
        labels = {"labels": [*self.stack.labels]} if self.stack.labels else {}
        return {"stack": {"name": self.stack.name, **labels, "columns": columns}}


def find_shape(table: Table) -> Shape | None:
    columns = profiles(table)
    for shape in (*_by_stars(columns), *_sided(columns), *_by_time(columns)):
        how = shape.stack
        taken = {*map(fold, table.known)} - {*map(fold, sources(how.columns, how))}
        free = {n: f"{how.name}_{n}" if fold(n) in taken else n for n in (how.name, *how.columns)}
        renamed = {free[name]: own for name, own in how.columns.items()}
        return Shape(
            shape.kind, how.model_copy(update={"name": free[how.name], "columns": renamed})
        )
    return None


def opponents(columns: list[Profile]) -> Pair | None:
    """The columns that name the two sides of a match."""
    pairs = (pair for sides in names.SIDES for pair in _pairs(columns, sides).values())
    return next(filter(_are_opponents, pairs), None)


def _by_stars(columns: list[Profile]) -> Iterator[Shape]:
    """A count for each number of stars, under headings such as `1_star` or `Stars 5`."""
    found = {}
    for column in (c for c in columns if c.is_whole and c.is_never_negative):
        match sorted(names.words_of(column.name)):
            case [digits, word] if digits.isdecimal() and word in ("star", "stars"):
                found[digits] = column.name
    if len(found) > 2:
        counts = {"n": tuple(found.values())}
        yield Shape("stars", StackSpec(name="stars", labels=tuple(found), columns=counts))


def _by_time(columns: list[Profile]) -> Iterator[Shape]:
    """Headings that differ only in a year or a date."""
    series: dict[tuple[str, ...], dict[str, Profile]] = defaultdict(dict)
    for column in columns:
        time, words = time_in(column.name)
        if time:
            series[words].setdefault(time, column)
    series = {w: own for w, own in series.items() if any(c.is_numeric for c in own.values())}
    longest = max(series.values(), key=len, default={})
    times = [time for time, column in longest.items() if not column.column.blank.all()]
    if len(times) < 2:
        return
    stacked = {}
    for words, own in series.items():
        if own.keys() >= {*times}:
            filled = [c for c in own.values() if c.is_numeric]
            are_counts = all(c.is_whole and c.is_never_negative for c in filled)
            name = "_".join(words) or ("events" if are_counts else "value")
            stacked[name] = tuple(own[time].name for time in times)
    name = "year" if all(len(time) == 4 for time in times) else "period"
    yield Shape("times", StackSpec(name=name, columns=stacked))


def _sided(columns: list[Profile]) -> Iterator[Shape]:
    for sides in names.SIDES:
        pairs = _pairs(columns, sides)
        numbers = {
            n or "score": p
            for n, p in pairs.items()
            if all(c.is_numeric and c.filled.any() for c in p)
        }
        stacked = {name: tuple(column.name for column in pair) for name, pair in numbers.items()}
        labels = tuple(side.split()[0] for side in sides)
        if numbers and (teams := next(filter(_are_opponents, pairs.values()), None)):
            if scores := [name for name in stacked if name in names.SCORES]:
                stacked = {(score := min(scores, key=len)): stacked[score]}
            home, away = (column.name for column in teams)
            stacked = {"team": (home, away), "opponent": (away, home), **stacked}
            name = "venue" if labels[0] == "home" else "side"
            yield Shape("match", StackSpec(name=name, labels=labels, columns=stacked))
        elif len(numbers) > 1 and any(name in names.TRIALS | names.FAILURES for name in numbers):
            yield Shape("trial", StackSpec(name="arm", labels=labels, columns=stacked))


def _pairs(columns: list[Profile], sides: tuple[str, str]) -> dict[str, Pair]:
    """The columns whose names differ only in the side, by the rest of their name."""
    found: list[dict[str, Profile]] = [{}, {}]
    for column in columns:
        name = names.SPELLED_OUT.get(column.name, column.name)
        for side, own in zip(sides, found, strict=True):
            for word in side.split():
                words = names.words_of(
                    name.replace(word, f" {word} ") if word >= "\u3000" else name
                )
                if word in words:
                    own.setdefault("_".join(w for w in words if w != word), column)
    return {name: (first, found[1][name]) for name, first in found[0].items() if name in found[1]}


def _are_opponents(pair: Pair) -> bool:
    """Whether two columns draw on one set of names, and no row has a name twice."""
    home, away = (column.column for column in pair)
    is_named = not any(c.is_numeric or c.column.holds_dates or len(c.levels) < 2 for c in pair)
    are_shared = not {*pair[0].levels}.isdisjoint(pair[1].levels)
    return is_named and are_shared and not ((home.labels == away.labels) & ~home.blank).any()
