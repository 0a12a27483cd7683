"""Readings of a column as a rating, with its levels in order."""

from collections.abc import Iterator

from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile

FEWEST_LEVELS, MOST_LEVELS = 3, 11  # Two are a success or a failure; 0 to 10 is the longest scale.


def ratings(columns: list[Profile]) -> Iterator[Candidate]:
    """Words on a scale often describe a row, so unnamed they are taken only if nothing else is."""
    sized = [c for c in columns if FEWEST_LEVELS <= len(c.states) <= MOST_LEVELS]
    has_rival = any(
        (c.is_quantity and not c.is_frequency)
        or (len(c.states) == 2 and c.name not in names.GROUPS)
        for c in columns
    )
    for column in sized:
        name = column.name
        if levels := word_levels(column):
            is_sure = not has_rival or (names.RATINGS | names.VALUES | names.GRADES).spell(name)
            evidence = Support.NAMES if is_sure else Support.VALUES
            yield Candidate({"rating": name, "levels": levels}, (name,), evidence)
        elif name in names.RATINGS and column.is_quantity and _are_points(column):
            evidence = Support.NAMES if names.RATINGS.make_up(name) else Support.ONE_NAME
            yield Candidate({"rating": name}, (name,), evidence)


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
