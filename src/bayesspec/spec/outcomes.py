"""Which outcome keys go together."""

from collections.abc import Collection

# The first key of each is the outcome itself; those after it say how much a row weighs.
BINOMIAL = ("successes", "trials")
POISSON = ("events", "exposure")
NORMAL_WITH_SE = ("value", "se")
NORMAL = ("value", "weight")
LIKELIHOODS = (BINOMIAL, POISSON, NORMAL, NORMAL_WITH_SE)
OUTCOME_KEYS = tuple(dict.fromkeys(key for keys in LIKELIHOODS for key in keys))


def likelihood_of(keys: Collection[str]) -> tuple[str, str] | None:
    """The first likelihood that takes all of `keys`."""
    return next((pair for pair in LIKELIHOODS if set(keys) <= set(pair)), None)


def changed_outcome[T](base: dict[str, T], changes: dict[str, T | None]) -> dict[str, T]:
    """`changes` on top of those keys of `base` that can go with them; None unsets."""
    given = {key: value for key, value in changes.items() if value is not None}
    kept = {
        key: value
        for key, value in base.items()
        if key not in changes and likelihood_of([key, *given])
    }
    return kept | given
