"""A table of wordings, and the phrases that several of them share."""

from collections.abc import Callable

from bayesspec.checks.findings import Some
from bayesspec.errors import listed

type Said = tuple[str, str]  # a message and its help
type Wording = Callable[..., Said]

MOST_NAMED = 5


class Wordings(dict[str, tuple[str, Wording]]):
    """Each kind's public topic, and the function that words it from the finding's values."""

    def of(self, kind: str, topic: str | None = None) -> Callable[[Wording], Wording]:
        def register(wording: Wording) -> Wording:
            self[kind] = topic or kind, wording
            return wording

        return register


def some_of(some: Some, noun: str) -> str:
    return f"{len(some):,} of {some.total:,} {noun} ({listed(some.labels, MOST_NAMED)})"
