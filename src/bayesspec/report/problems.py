"""A problem as plain text: the fact, the place with carets under it, and the remedy."""

import unicodedata

from rich.cells import cell_len

from bayesspec.errors import Place, Problem

EXCERPT_CHARACTERS = 100
SENTENCE_CHARACTERS = 1_000

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def describe(problem: Problem) -> str:
    lines = [f"error: {_sentence(problem.fact)}"]
    if problem.place is not None:
        lines.append(f"  --> {_sentence(str(problem.place))}")
        if problem.place.excerpt:
            lines += _excerpt(problem.place)
    if problem.remedy:
        lines.append(f"help: {_sentence(problem.remedy)}")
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
