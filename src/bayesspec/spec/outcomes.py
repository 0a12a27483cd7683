"""The four outcomes, and the keys that state each."""

from collections.abc import Collection
from typing import Literal

type Outcome = Literal["binomial", "poisson", "weighted", "known-error"]

# The first key of each is the outcome itself; the second says how much a row weighs.
KEYS: dict[Outcome, tuple[str, str]] = {
    "binomial": ("successes", "trials"),
    "poisson": ("events", "exposure"),
    "weighted": ("value", "weight"),
    "known-error": ("value", "se"),
}
OUTCOME_KEYS = tuple(dict.fromkeys(key for keys in KEYS.values() for key in keys))
COUNT_KEYS = ("successes", "trials", "events")


def outcome_of(keys: Collection[str]) -> Outcome | None:
    """The first outcome that takes all of `keys`."""
    return next((name for name, pair in KEYS.items() if set(keys) <= set(pair)), None)


def changed_outcome[T](base: dict[str, T], changes: dict[str, T | None]) -> dict[str, T]:
    """`changes` on top of those keys of `base` that can go with them; None unsets."""
    given = {key: value for key, value in changes.items() if value is not None}
    kept = {
        key: value
        for key, value in base.items()
        if key not in changes and outcome_of([key, *given])
    }
    return kept | given
