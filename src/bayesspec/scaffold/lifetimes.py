"""Readings of two columns as a time until an event, and a flag that says whether it came."""

from collections.abc import Iterator
from itertools import product

from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile

MOST_STATES = 4  # of a flag: censored, and a few ways to end
_FLAGS = names.ENDED | names.ONGOING | names.STATUSES


def lifetimes(columns: list[Profile]) -> Iterator[Candidate]:
    """A flag that can be read either way gives equal readings, so that `init` asks."""
    times = [c for c in columns if c.is_amount and c.name in names.DURATIONS]
    flags = [c for c in columns if c.name in _FLAGS and 1 < len(c.states) <= MOST_STATES]
    for time, flag in product(times, flags):
        if len(time.levels) <= len(flag.states):
            continue
        is_named = all(names.LIFETIMES.make_up(column.name) for column in (time, flag))
        # Zeros and ones are a flag, but 0, 1 and 2 `deaths` are a count.
        is_named &= len(flag.states) == 2 or flag.name in names.STATUSES
        evidence = Support.LIFETIME if is_named else Support.ONE_NAME
        for test in _censorings(flag):
            keys = {"value": time.name, "censored": test}
            yield Candidate(keys, (time.name, flag.name), evidence)


def _censorings(flag: Profile) -> list[str]:
    """The conditions that may say that a row's event has not come: one, if the words tell."""
    states = flag.states
    if len(states) > 2:  # Which ways to end count as the event is the user's choice.
        return [flag.test(state, sign) for sign in ("!=", "==") for state in states]
    for state, other in (states, states[::-1]):
        if names.ONGOING.spell(state) or names.ENDED.spell(other):
            return [flag.test(state)]
        if (state, other) == ("0", "1") or (names.YES.spell(other) and names.NO.spell(state)):
            if flag.name in names.ONGOING:
                return [flag.test(other)]
            if flag.name in names.ENDED or flag.name not in names.EITHER_WAY:
                return [flag.test(state)]
    return [flag.test(state) for state in states]
