"""Which columns name a row, which to show to people, and which rows belong together."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from bayesspec.data.column import Codes
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.columns import Profile

MOST_CANDIDATES, MOST_PARTS = 10, 4


def identifiers(columns: list[Profile]) -> list[Profile]:
    """The columns that could be part of a name, the likeliest first."""
    usable = [
        column
        for column in columns
        if len(column.levels) > 1 and not column.column.blank.any() and not column.is_measured
        if not column.is_row_number or column.name in names.UNITS or column.filled.min() > 1
        if not column.is_numeric or column.name not in names.SERIALS
    ]
    return sorted(usable, key=_likelihood)


def unique_id(columns: list[Profile]) -> list[Profile]:
    """The fewest columns that tell all rows apart; none if there are no such columns."""
    if not columns or not are_unique(columns):
        return []
    return next(filter(are_unique, _choices(columns)), [])


def label_for(id_parts: Sequence[Profile], columns: list[Profile]) -> list[Profile]:
    """A name to show in place of a code: one that is the same wherever the id is."""
    if any(_is_name(part) and part.name in names.PROPER_NAMES for part in id_parts):
        return []
    kind = names.PROPER_NAMES if any(map(_is_name, id_parts)) else names.PROPER_NAMES | names.UNITS
    texts = [c for c in columns if _is_name(c) and c.name in kind and not c.column.blank.any()]
    if id_parts:
        count = _groups(id_parts).max()
        texts = [c for c in texts if _groups([*id_parts, c]).max() == count]
    halves = [
        [c for c in texts if c.name in half] for half in (names.FIRST_NAMES, names.LAST_NAMES)
    ]
    if all(halves):
        return [halves[0][0], halves[1][0]]
    named = [c for c in texts if c not in id_parts and c.name not in names.FIRST_NAMES]
    named.sort(key=lambda c: c.name not in names.PROPER_NAMES)
    units = max((len(part.levels) for part in id_parts), default=2)
    return [c for c in named if 2 * len(c.levels) > units][:1]


def id_of_stints(columns: list[Profile]) -> list[Profile]:
    """Where a `stint` column splits a traded player's season: the columns that name the season."""
    stints = [c for c in columns if c.name in names.STINTS]
    others = [c for c in columns if c.name not in names.STINTS | names.CLUBS]
    found = (parts for parts in _choices(others) if stints and are_unique([*parts, stints[0]]))
    return next(found, [])


def groupings(columns: list[Profile]) -> list[Profile]:
    """The columns by which single trials or measurements could be compared; the likeliest kind."""
    repeated = [c for c in columns if 2 * len(c.levels) <= _length([c])]
    for kind in (names.ARMS, names.UNITS):
        if found := [c for c in repeated if c.name in kind]:
            return found
    return repeated


def count_groups(parts: Sequence[Profile]) -> int:
    return int(_groups(parts).max()) + 1 if parts else 0


def _choices(columns: list[Profile]) -> Iterator[list[Profile]]:
    for size in range(1, MOST_PARTS + 1):
        for parts in combinations(columns[:MOST_CANDIDATES], size):
            yield list(parts)


def are_unique(parts: Sequence[Profile]) -> bool:
    return count_groups(parts) == _length(parts)


def _groups(parts: Sequence[Profile]) -> Codes:
    groups = parts[0].codes
    for part in parts[1:]:
        groups = np.unique(groups * (part.codes.max() + 1) + part.codes, return_inverse=True)[1]
    return groups


def _length(parts: Sequence[Profile]) -> int:
    return len(parts[0].numbers)


def _is_name(column: Profile) -> bool:
    is_named = column.name in names.PROPER_NAMES or column.name in names.UNITS
    return is_named and not (column.is_numeric or (column.is_code and column.name != "rownames"))


def _likelihood(column: Profile) -> tuple[int, int]:
    """A unit's own code is surer than its name, which two may share."""
    is_unit = column.name in names.UNITS | names.PROPER_NAMES
    is_unit = is_unit and column.name not in names.CLUBS
    kinds = (
        column.is_code and not column.is_time and column.name not in names.CLUBS | names.SERIALS,
        is_unit,
        column.is_time,
        column.name in names.GROUPS,
        not column.is_numeric,
        True,
    )
    return kinds.index(True), 0 if column.is_time else -len(column.levels)
