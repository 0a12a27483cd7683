"""An error is a place, a fact and a remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches


@dataclass(frozen=True)
class Place:
    """A stretch of one line of a spec, or, with `origin` alone, a place such as a file's row."""

    origin: str
    line: int = 0
    column: int = 1
    width: int = 1
    excerpt: str = ""

    def __str__(self) -> str:
        return f"{self.origin}:{self.line}:{self.column}" if self.line else self.origin


class Text(str):
    """A user's words, which remember where they were written so that any stage can point there."""

    place: Place | None = None

    @classmethod
    def at(cls, words: str, place: Place | None) -> "Text":
        text = cls(words)
        text.place = place
        return text


def place_of(text: object, start: int = 0, end: int | None = None) -> Place | None:
    """Where characters `start:end` of a user's words stand, if that is known."""
    if not isinstance(text, Text) or text.place is None:
        return None
    place = text.place
    if end is None or not place.excerpt.startswith(text, place.column - 1):
        return place  # Folded or escaped in the YAML, so offsets do not carry over.
    return replace(place, column=place.column + start, width=max(end - start, 1))


@dataclass(frozen=True)
class Problem:
    fact: str
    remedy: str
    place: Place | None = None


class SpecError(Exception):
    """The spec, the data or the usage is wrong. `problems` holds every mistake that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        from bayesspec.report.problems import describe

        return "\n\n".join(describe(problem) for problem in self.problems)


class FitError(SpecError):
    """An engine could not produce draws at all."""


def mistake(fact: str, remedy: str, place: Place | None = None) -> SpecError:
    return SpecError(Problem(fact, remedy, place))


class Mistakes:
    """Collects the mistakes of independent checks, so that one pass reports them all."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.problems += error.problems

    def raise_any(self) -> None:
        if self.problems:
            raise SpecError(*dict.fromkeys(self.problems))


def listed(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def suggest(word: str, choices: Iterable[str], noun: str) -> str:
    """A remedy for an unknown name: the nearest choice, then all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if not by_folded:
        return f"there are no {noun} here"
    nearest = get_close_matches(word.casefold()[:100], by_folded, n=1)
    opening = f"did you mean `{by_folded[nearest[0]]}`? The" if nearest else "the"
    return f"{opening} {noun} are {listed(by_folded.values(), 20)}"
