"""Readings of two columns as a rate: so many out of so many, or over so much."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from bayesspec.data.outcome import looks_like_innings
from bayesspec.data.table import quote_name
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile
from bayesspec.spec.outcomes import KEYS

ROWS_COMPARED = 300
_OUT_OF, _OVER = KEYS["binomial"], KEYS["poisson"]
_TALLIES, _SIZES = names.SUCCESSES | names.EVENTS, names.TRIALS | names.EXPOSURE
_USUAL_SCALES = (1, 9, 100, 1_000, 10_000, 100_000, 1_000_000)


def rates(columns: list[Profile]) -> Iterator[Candidate]:
    yield from _conventional(columns)
    yield from _pairs(columns)
    yield from _wins_and_losses(columns)
    yield from _rebuilt(columns)


def batting_lines(columns: list[Profile]) -> Iterator[Candidate]:
    """How plate appearances ended. This is only ever offered, since hits are what people quote."""
    counts = [column.name for column in columns if column.is_count]
    ends = [name for end in names.BATTING_LINE for name in counts if end.spell(name)]
    for trials in filter(names.PLATE_APPEARANCES.spell, counts if len(ends) > 1 else []):
        yield Candidate({"categories": ends, "trials": trials}, (*ends, trials), Support.ONE_NAME)


def pair(keys: tuple[str, str], count: Profile, size: Profile) -> dict[str, str] | None:
    """The keys of the one column out of, or over, the other; None if the numbers rule that out."""
    if count is size or not (count.is_count and size.is_amount):
        return None
    both = ~np.isnan(count.numbers + size.numbers)
    y, n = count.numbers[both], size.numbers[both]
    # A few rows that break the rule are mistakes in the data, which reading them will name.
    if keys == _OVER:
        fits = both.any() and np.mean((y > 0) & (n == 0)) < 0.05
        return {"events": count.name, "exposure": exposure(size)} if fits else None
    fits = size.is_count and both.any() and np.mean(y > n) < 0.02 and (y < n).any() and n.max() > 1
    return {"successes": count.name, "trials": size.name} if fits else None


def exposure(column: Profile) -> str:
    """A pitcher's rates are for nine innings, which are written in thirds or counted in outs."""
    name = quote_name(column.name)
    if looks_like_innings(column.name, column.column):
        return f"thirds({name}) / 9"
    if names.INNINGS.spell(column.name):
        return f"{name} / {27 if column.name in names.OUTS else 9}"
    return column.name


def _conventional(columns: list[Profile]) -> Iterator[Candidate]:
    for usual in names.CONVENTIONS:
        counts = [c for c in columns if usual.count.spell(c.name)]
        for count, size in product(counts, [c for c in columns if usual.size.spell(c.name)]):
            if keys := pair(usual.keys, count, size):
                yield Candidate(keys, (count.name, size.name), Support.CONVENTION, usual.words)


def _pairs(columns: list[Profile]) -> Iterator[Candidate]:
    quotients = [c for c in columns if not c.is_whole or c.name in names.DERIVED]
    amounts = [column for column in columns if column.is_amount]
    for count, size in permutations(amounts, 2):
        is_unbounded = count.name in names.EVENTS and count.name not in names.ONE_AT_MOST
        out_of = None if is_unbounded or size.name in names.EXPOSURE else pair(_OUT_OF, count, size)
        if size.name in names.FAILURES or not (keys := out_of or pair(_OVER, count, size)):
            continue
        is_tally, is_size = count.name in _TALLIES, size.name in _SIZES
        is_backwards = (
            count.name in _SIZES and not is_tally and size.name not in names.EXPOSURE
        ) or (size.name in _TALLIES and not (is_size or out_of))
        named = (is_tally and (bool(out_of) or count.name in names.EVENTS)) + is_size
        if any(_is_quotient(rate, count, size) for rate in quotients) and (out_of or named):
            evidence = Support.QUOTIENT_AND_NAMES if named == 2 else Support.QUOTIENT
        elif is_backwards or not (out_of or named):
            continue
        elif out_of and named and len(columns) == 2 and count.success is None:
            evidence = Support.NAMES
        elif len(count.name) == len(size.name) == 1 and len(amounts) > 2:
            evidence = Support(min(named, 1))  # Beside other columns, `r` and `n` prove little.
        else:
            evidence = Support(named)
        yield Candidate(keys, (count.name, size.name), evidence)


def _is_quotient(rate: Profile, count: Profile, size: Profile) -> bool:
    """Whether a column is count / size, as a percentage or the like, to its printed digits."""
    shown, y, n = (column.numbers[:ROWS_COMPARED] for column in (rate, count, size))
    rows = (shown > 0) & (y > 0) & (n > 0)
    shown, exact = shown[rows], y[rows] / n[rows]
    if rate is size or len(shown) < 2 or np.ptp(shown) == 0:
        return False
    # Given enough rows, any constant multiple is beyond chance.
    scales = [shown.sum() / exact.sum()] * (len(shown) > 7) + [*_USUAL_SCALES]
    slack = np.minimum(0.51 * 10.0**-rate.decimals + 1e-3 * shown, 0.05 * shown)
    return bool((np.abs(np.outer(scales, exact) - shown) <= slack).mean(axis=1).max() >= 0.9)


def _wins_and_losses(columns: list[Profile]) -> Iterator[Candidate]:
    counts = {c.name: c.numbers for c in columns if c.is_count}
    for wins, losses in permutations(counts, 2):
        is_record = (wins.upper(), losses.upper()) in (("W", "L"), ("YES", "NO"))
        if not is_record and not (wins in names.ONE_AT_MOST and losses in names.FAILURES):
            continue
        decided = counts[wins] + counts[losses]
        whole = (n for n in counts if np.array_equal(counts[n], decided, equal_nan=True))
        trials = next((name for name in whole if name != wins), None)
        keys = {"successes": wins, "trials": trials or f"{quote_name(wins)} + {quote_name(losses)}"}
        evidence = Support.QUOTIENT_AND_NAMES if trials or is_record else Support.NAMES
        words = names.RECORD if wins.lower() in ("w", "wins", "won") else {}
        yield Candidate(keys, (wins, trials or losses), evidence, words)


def _rebuilt(columns: list[Profile]) -> Iterator[Candidate]:
    """Counts that a table gives only as a share of the trials, or in fractions."""
    for count, size in product(columns, [c for c in columns if c.is_count]):
        if count.is_whole or count.filled.min() < 0 or size.name not in names.TRIALS:
            continue
        name, trials = quote_name(count.name), quote_name(size.name)
        if count.is_amount and count.name in names.SUCCESSES:
            successes, evidence = f"round({name})", Support.ONE_NAME
        elif count.filled.max() <= 1 or (count.filled.max() <= 100 and count.name in names.PERCENT):
            share = name if count.filled.max() <= 1 else f"{name} / 100"
            successes, evidence = f"round({share} * {trials})", Support.VALUES
        else:
            continue
        keys = {"successes": successes, "trials": size.name}
        yield Candidate(keys, (count.name, size.name), evidence)
