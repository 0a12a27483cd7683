"""The outcomes, and the keys that state each."""

from collections.abc import Collection
from typing import Literal

type Outcome = Literal["binomial", "poisson", "weighted", "known-error", "rating", "categories"]

# The first key of each is the outcome itself; the second says how much a row weighs.
KEYS: dict[Outcome, tuple[str, str]] = {
    "binomial": ("successes", "trials"),
    "poisson": ("events", "exposure"),
    "weighted": ("value", "weight"),
    "known-error": ("value", "se"),
    "rating": ("rating", "weight"),  # always 1, as a rule sees to
    "categories": ("categories", "trials"),
}
# The keys that say more about an outcome, and the outcomes that take each.
QUALIFIERS: dict[str, tuple[Outcome, ...]] = {
    "censored": ("weighted", "known-error", "binomial", "poisson"),
    "levels": ("rating",),
}
OUTCOME_KEYS = (*dict.fromkeys(key for keys in KEYS.values() for key in keys), *QUALIFIERS)
COUNT_KEYS = ("successes", "trials", "events", "categories", "count")


def outcome_of(keys: Collection[str]) -> Outcome | None:
    """The first outcome that takes all of `keys`."""

    def takes(name: Outcome, key: str) -> bool:
        return key in KEYS[name] or name in QUALIFIERS.get(key, ())

    return next((name for name in KEYS if all(takes(name, key) for key in keys)), None)


def changed_outcome[T](base: dict[str, T], changes: dict[str, T | None]) -> dict[str, T]:
    """`changes` on top of those keys of `base` that can go with them; None unsets."""
    given = {key: value for key, value in changes.items() if value is not None}
    kept = {
        key: value
        for key, value in base.items()
        if key not in changes and outcome_of([key, *given])
    }
    if not ({*kept} - {*QUALIFIERS} or {*given} <= {*base}):  # They were about another outcome.
        return given
    return kept | given
