"""An error is a place, a fact and a remedy."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches

from bayesspec.messages import Message

EXCERPT_CHARACTERS = 100
SENTENCE_CHARACTERS = 1_000

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
# What a Japanese or Chinese keyboard gives for YAML's punctuation.
FULL_WIDTH = dict(zip("、､，；：［］【】｛｝", ",,,,:[][]{}", strict=True))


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
    choices: tuple[str, ...] = ()  # commands to copy, so each is shown whole on its own line


class SpecError(Exception):
    """The spec, the data or the usage is wrong. `problems` holds every mistake that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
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
    words = [name if isinstance(name, Message) else str(name) for name in names]
    if len(words) > most:
        return Message("{names} and {count:,} more", names=words[:most], count=len(words) - most)
    return Message("{names}", names=words)


def full_width_mark(text: str) -> str | None:
    """A comma if there is one, since brackets can be part of a name."""
    return next((mark for mark in FULL_WIDTH if mark in text), None)


def about_full_width(mark: str) -> str:
    name = unicodedata.name(mark).lower().replace("fullwidth", "full-width")
    name = "Japanese comma" if "ideographic" in name else name
    return f"`{mark}` is a {name}, which YAML takes for text"


def suggest(word: str, choices: Iterable[str], noun: str) -> str:
    """A remedy for an unknown name: the nearest choice, then all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if not by_folded:
        return f"there are no {noun} here"
    nearest = get_close_matches(word.casefold()[:100], by_folded, n=1)
    opening = f"did you mean `{by_folded[nearest[0]]}`? The" if nearest else "the"
    if (mark := full_width_mark(word)) and not (nearest and mark in nearest[0]):
        opening = f"{about_full_width(mark)}; a list is written `[a, b]`. The"
    return f"{opening} {noun} are {listed(by_folded.values(), 20)}"


def describe(problem: Problem) -> str:
    """A problem as plain text: the fact, the place with carets under it, and the remedy."""
    lines = [f"error: {_sentence(problem.fact)}"]
    if problem.place is not None:
        lines.append(f"  --> {_sentence(str(problem.place))}")
        if problem.place.excerpt:
            lines += _excerpt(problem.place)
    if problem.remedy:
        is_pasted = re.search(r"`\w+: ", problem.remedy)  # A line for the spec must stay whole.
        lines.append(f"help: {(printable if is_pasted else _sentence)(problem.remedy)}")
    lines += [f"  {printable(choice)}" for choice in problem.choices]
    return "\n".join(lines)


def printable(text: str) -> str:
    """One line that cannot steer a terminal: breaks become spaces, other controls are spelled."""
    return text if text.isprintable() else "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if character in "\t\n\r":
        return " "
    if character in _DIRECTION_MARKS or unicodedata.category(character) in _UNSAFE_CATEGORIES:
        return character.encode("unicode_escape").decode()
    return character


def _sentence(text: str) -> str:
    half = SENTENCE_CHARACTERS // 2
    return printable(text if len(text) <= 2 * half else f"{text[:half]}…{text[-half:]}")


def _excerpt(place: Place) -> list[str]:
    from rich.cells import cell_len

    before, marked, after = map(printable, _around_the_caret(place))
    number = f"{place.line or '':>4}"
    carets = " " * cell_len(before) + "^" * max(cell_len(marked), 1)
    return [f"{number} | {before}{marked}{after}".rstrip(), f"{' ' * len(number)} | {carets}"]


def _around_the_caret(place: Place) -> tuple[str, str, str]:
    """The line in three parts, of which the second is marked, clipped if the line is long."""
    line, start = place.excerpt, place.column - 1
    first = max(0, min(start - EXCERPT_CHARACTERS // 3, len(line) - EXCERPT_CHARACTERS))
    last = first + EXCERPT_CHARACTERS
    end = min(start + place.width, last)
    return (
        ("…" if first else "") + line[first:start],
        line[start:end],
        line[end:last] + ("…" if last < len(line) else ""),
    )
