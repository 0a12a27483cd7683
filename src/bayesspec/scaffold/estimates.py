"""Readings of a column as an estimate, with what says how precise it is."""

import re
from collections.abc import Iterator

import numpy as np

from bayesspec.data.table import quote_name
from bayesspec.model.arrays import normal_score
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile


def estimates(columns: list[Profile]) -> Iterator[Candidate]:
    yield from _with_errors(columns)
    yield from _with_intervals(columns)
    yield from _with_weights(columns)


def _with_errors(columns: list[Profile]) -> Iterator[Candidate]:
    """A measurement with its standard error, its variance, or its sd and sample size."""
    positive = [c.name for c in columns if c.filled.min() > 0]
    errors: dict[str, tuple[str, ...]] = {
        name: (name,) for name in positive if name in names.ERRORS
    }
    errors |= {f"sqrt({quote_name(n)})": (n,) for n in positive if n in names.VARIANCES}
    found = errors or {
        f"{quote_name(sd)} / sqrt({quote_name(size)})": (sd, size)
        for sd in positive
        if sd in names.DEVIATIONS
        for size in positive
        if size in names.SAMPLE_SIZES
    }
    for se, used in found.items():
        values = [c.name for c in columns if c.name not in used and c.name not in names.ERRORS]
        for value in values:
            is_its_own = {*names.words_of(value)} < {*names.words_of(used[0])}
            is_named = is_its_own or value in names.VALUES or len(values) == 1
            evidence = Support.QUOTIENT_AND_NAMES if is_named else Support.ONE_NAME
            yield Candidate({"value": value, "se": se}, (value, *used), evidence)


def _with_intervals(columns: list[Profile]) -> Iterator[Candidate]:
    """An estimate in the middle of its interval; or, as a ratio is, in the middle of its logs."""
    lows, highs = ([c for c in columns if c.name in end] for end in (names.LOWER, names.UPPER))
    for low, high in zip(lows[:1], highs, strict=False):
        level = re.search(r"(?<![\d.])[89]\d(?:\.\d+)?(?!\d)", low.name)
        width = 2 * normal_score(0.5 + float(level[0] if level else 95) / 200)
        for value in (c for c in columns if c not in (*lows, *highs)):
            ends = np.array([low.numbers, value.numbers, high.numbers])
            ends = ends[:, np.isfinite(ends).all(axis=0) & (ends[0] < ends[2])]
            if not ends.size or (np.diff(ends, axis=0) >= 0).all(axis=0).mean() < 0.9:
                continue
            is_ratio = ends.min() > 0 and _lopsidedness(np.log(ends)) < _lopsidedness(ends)
            used = value.name, low.name, high.name
            middle, lower, upper = (
                f"log({quote_name(n)})" if is_ratio else quote_name(n) for n in used
            )
            keys = {
                "value": middle if is_ratio else value.name,
                "se": f"({upper} - {lower}) / {width:.3g}",
            }
            yield Candidate(keys, used, Support.NAMES)


def _lopsidedness(ends: np.ndarray) -> float:
    low, middle, high = ends
    return float(np.mean(np.abs(low + high - 2 * middle) / (high - low)))


def _with_weights(columns: list[Profile]) -> Iterator[Candidate]:
    """A mean or a ratio counts for as much as what it was taken over. Which that is, is asked."""
    sizes = [c for c in columns if c.is_amount and c.name in names.WEIGHTS and c.filled.min() > 0]
    for value in (c for c in columns if c.name in names.RATIOS):
        for size in (c for c in sizes if c is not value):
            keys = {"value": value.name, "weight": size.name}
            yield Candidate(keys, (value.name, size.name), Support.ONE_NAME)
