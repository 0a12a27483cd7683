"""The outcomes that a table could hold, and the one, if any, that the evidence singles out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesspec.data.usage import names_in
from bayesspec.scaffold import asking, rates
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile
from bayesspec.scaffold.estimates import estimates
from bayesspec.scaffold.lifetimes import lifetimes
from bayesspec.scaffold.ratings import ratings, word_levels
from bayesspec.spec.outcomes import KEYS, OUTCOME_KEYS, outcome_of

MOST_COLUMNS = 40  # The search over pairs stops at this many columns.
LEAST_POINTS = 20  # in a match, on average
_ROLES = {
    "successes": names.ONE_AT_MOST,
    "trials": names.TRIALS,
    "events": names.EVENTS,
    "exposure": names.EXPOSURE | names.INNINGS,
    "value": names.VALUES,
}


def candidates(columns: list[Profile]) -> list[Candidate]:
    """The best supported first."""
    quantities = [c for c in columns if c.is_quantity]
    quantities.sort(key=lambda c: not _is_familiar(c.name))
    quantities = quantities[:MOST_COLUMNS]
    varied = [column for column in quantities if column.success is None]
    precise = [*estimates(varied)]
    rated = [*ratings(columns)]
    scaled = {each.columns[0] for each in rated if each.evidence >= Support.NAMES}
    taken = scaled | {each.columns[0] for each in precise}
    found = [
        *lifetimes(columns),
        *rated,
        *rates.batting_lines(quantities),
        *rates.rates([c for c in quantities if c.name not in scaled]),
        *precise,
        *_single_trials(columns, varied),
        *(
            each
            for each in _plain(varied)
            if "value" not in each.keys or each.columns[0] not in taken
        ),
        *_last_resorts(columns),
    ]
    return _best_first(found)


def settled(found: list[Candidate]) -> Candidate | None:
    """The one reading that the evidence singles out."""
    if not found or found[0].evidence < Support.NAMES:
        return None
    has_rival = len(found) > 1 and found[1].evidence == found[0].evidence < Support.CONVENTION
    return None if has_rival else found[0]


def completions(stated: Mapping[str, Any], columns: list[Profile]) -> list[Candidate]:
    """The readings that agree with the outcome keys that the user gave."""
    by_name, keys = {column.name: column for column in columns}, dict(stated)
    used = tuple(n for n in dict.fromkeys(names_in(texts_of(keys))) if n in by_name)
    if "censored" in keys:
        return _censored(keys, used, columns)
    if "rating" in keys:
        return [Candidate(_with_levels(keys, by_name.get(keys["rating"])), used, Support.NAMES)]
    if "categories" in keys:
        return _with_trials(keys, used, columns)
    if size := by_name.get(keys.get("exposure", "")):
        keys["exposure"] = rates.exposure(size)
    found = [
        each
        for each in candidates(columns)
        if keys.items() <= each.keys.items()
        or (keys == {"value": each.columns[0]} and "se" in each.keys)
    ]
    (key, text), *others = keys.items()
    given, pair = by_name.get(text), KEYS[outcome_of(keys) or "weighted"]
    if others or (
        key == "successes" and not (given and given.is_numeric and given.success is None)
    ):
        if not others and given and given.success:
            keys = {key: given.success}
        words = next((each.words for each in found if each.keys == keys), {})
        return [Candidate(keys, used, Support.CONVENTION, words)]
    alone = {"events": keys | {"exposure": "1"}, "value": keys}.get(key)
    if key in ("value", "se"):
        found = [
            replace(each, evidence=max(each.evidence, Support.NAMES)) if key == "value" else each
            for each in found
            if each.keys.keys() & {"se", "weight", "censored"}
        ]
    elif given:
        found += _partners(given, key, pair, columns)
    if alone and not (key == "value" and found):
        found.append(Candidate(alone, used, Support.NAMES if key == "value" else Support.VALUES))
    return _best_first(found)


def texts_of(stated: Mapping[str, Any]) -> list[str]:
    """The columns and expressions among the outcome's keys."""
    single = (key for key in OUTCOME_KEYS if key not in ("levels", "categories"))
    return [*stated.get("categories", ()), *(stated[key] for key in single if key in stated)]


def _censored(
    keys: dict[str, Any], used: tuple[str, ...], columns: list[Profile]
) -> list[Candidate]:
    """The readings of the other keys, or else of each amount, under a condition or `none`."""
    text = keys.pop("censored")
    test = next((c.success for c in columns if c.name == text and not c.is_numeric), None) or text
    added = {} if text == "none" else {"censored": test}
    if "value" in keys:
        found = [Candidate(keys, (), Support.NAMES)]
    elif keys:
        found = completions(keys, columns)
    else:
        named = {c: Support.NAMES for c in columns if c.name in names.DURATIONS}
        found = [
            Candidate({"value": c.name}, (c.name,), named.get(c, Support.VALUES))
            for c in columns
            if c.is_quantity and c.name not in used
        ]
    return _best_first(
        [
            replace(
                each,
                keys=each.keys | added,
                columns=(*dict.fromkeys(each.columns + used),),
            )
            for each in found
        ]
    )


def _with_levels(keys: dict[str, Any], rating: Profile | None) -> dict[str, Any]:
    if "levels" in keys or not rating or rating.is_numeric:
        return keys
    if not (levels := word_levels(rating)):
        raise asking.which_order(rating)
    return keys | {"levels": levels}


def _with_trials(
    keys: dict[str, Any], used: tuple[str, ...], columns: list[Profile]
) -> list[Candidate]:
    """Categories out of each column of trials that holds them all, or else out of their sum."""
    total = np.sum([c.numbers for c in columns if c.name in used], axis=0)
    sizes = [c for c in columns if c.is_count and c.name in names.TRIALS and c.name not in used]
    found = [
        Candidate(keys | {"trials": size.name}, (*used, size.name), Support.NAMES)
        for size in sizes
        if "trials" not in keys and not (total > size.numbers).any()
    ]
    return found or [Candidate(keys, used, Support.NAMES)]


def scoring(score: Profile) -> Candidate:
    """A side's score in a match. Goals are events, but points come several at a time."""
    are_events = score.is_whole and score.is_never_negative and score.filled.mean() < LEAST_POINTS
    keys = {"events": score.name, "exposure": "1"} if are_events else {"value": score.name}
    return Candidate(keys, (score.name,), Support.NAMES)


def _partners(
    given: Profile, key: str, pair: tuple[str, str], columns: list[Profile]
) -> Iterator[Candidate]:
    """The user's word counts as one column's name, so that the other's settles it."""
    (missing,) = set(pair) - {key}
    for other in columns:
        count, size = (given, other) if key == pair[0] else (other, given)
        if other.is_quantity and (keys := rates.pair(pair, count, size)):
            evidence = Support.NAMES if other.name in _ROLES.get(missing, ()) else Support.VALUES
            yield Candidate(keys, (count.name, size.name), evidence)


def _best_first(found: list[Candidate]) -> list[Candidate]:
    best: dict[tuple[str, ...], Candidate] = {}
    for each in sorted(found, key=lambda each: -each.evidence):
        best.setdefault((*each.keys, *map(str, each.keys.values())), each)
    return list(best.values())


def _is_familiar(name: str) -> bool:
    return any(name in role for role in _ROLES.values())


def _single_trials(columns: list[Profile], quantities: list[Profile]) -> Iterator[Candidate]:
    flags = [column for column in columns if column.success]
    others = [column for column in quantities if not column.is_frequency]
    for flag in flags:
        is_alone = len(flags) == 1 and not others and flag.name not in names.GROUPS
        is_sure = is_alone or (names.FLAGS.spell(flag.name) and len(flag.name) > 1)
        evidence = Support.NAMES if is_sure else Support(flag.name in names.FLAGS)
        yield Candidate({"successes": str(flag.success)}, (flag.name,), evidence)


def _plain(columns: list[Profile]) -> Iterator[Candidate]:
    """One column alone: a measurement, or a count for which every row had the same exposure."""
    for column in columns:
        name, is_alone = column.name, len(columns) == 1
        if column.is_count and name in names.EVENTS:
            evidence = Support.NAMES if is_alone and name not in names.FREQUENCIES else None
            yield Candidate(
                {"events": name, "exposure": "1"}, (name,), evidence or Support.ONE_NAME
            )
            continue
        is_named = names.VALUES.spell(name)
        # Whole numbers under an unknown name may be a code or a count.
        is_sure = (is_alone and not column.is_whole) or (is_named and (is_alone or len(name) > 1))
        is_sure &= name not in names.RATIOS  # They are seldom equally precise.
        evidence = Support.NAMES if is_sure else Support(is_named)
        yield Candidate({"value": name}, (name,), evidence)


def _last_resorts(columns: list[Profile]) -> Iterator[Candidate]:
    """Columns that usually describe a row, and either of two words that may mean a success."""
    for column in columns:
        if column.is_numeric and column.name in names.TRAITS:
            yield Candidate({"value": column.name}, (column.name,), Support.VALUES)
        if len(column.numbers) > 3 and not column.success and column.name not in names.GROUPS:
            evidence = Support(column.name in names.FLAGS)
            for test in column.conditions.values():
                yield Candidate({"successes": test}, (column.name,), evidence)
