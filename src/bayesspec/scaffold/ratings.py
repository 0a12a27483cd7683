"""Readings of a column as a rating, with its levels in order."""

from collections.abc import Iterator

from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile

FEWEST_LEVELS, MOST_LEVELS = 3, 11  # Two are a success or a failure; 0 to 10 is the longest scale.
MOST_AMOUNTS = 2  # beside a column that is named as a rating


def ratings(columns: list[Profile]) -> Iterator[Candidate]:
    """A scale often only describes a row, so it is taken only if the table has little else."""
    amounts = [c for c in columns if c.is_quantity and not c.is_frequency]
    has_flag = any(len(c.states) == 2 and c.name not in names.GROUPS for c in columns)
    for column in (c for c in columns if FEWEST_LEVELS <= len(c.states) <= MOST_LEVELS):
        name, others = column.name, sum(c is not column for c in amounts)
        if levels := word_levels(column):
            keys = {"rating": name, "levels": levels}
            is_named = (names.RATINGS | names.VALUES | names.GRADES).make_up(name)
        elif name in names.RATINGS and column.is_quantity and _are_points(column):
            keys, is_named = {"rating": name}, names.RATINGS.make_up(name)
        else:
            continue
        is_sure = others <= MOST_AMOUNTS if is_named else bool(levels) and not (others or has_flag)
        yield Candidate(keys, (name,), Support.NAMES if is_sure else Support(is_named))


def word_levels(column: Profile) -> list[str]:
    """Its words from the lowest to the highest, if one known scale has a step for each."""
    for scale in (*names.SCALES, *[names.LETTERS] * (column.name in names.GRADES)):
        steps = {scale.get(names.step_of(word)): word for word in column.states}
        if None not in steps and len(steps) == len(column.states):
            return [steps[step] for step in sorted(steps, key=lambda step: step or 0)]
    return []


def _are_points(column: Profile) -> bool:
    """Whole or half points, of at most ten."""
    return not (column.filled % 0.5).any() and bool(abs(column.filled).max() <= 10)
