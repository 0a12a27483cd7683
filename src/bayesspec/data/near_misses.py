"""New names that look like known ones, mistyped or shortened.

Known names are taken to be distinct, so they show how often distinct names resemble each other in
each way. Where many differ by one letter, a new name that does so is no sign of a slip.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

LETTERS_FOR_SLIPS = (4, 10)  # A name needs so many for one slip, and for two, to be told.
MOST_COMPARED, MOST_SAMPLED, BINS = 20, 300, 61
MOST_NEW = 2_000  # Among more, new names are plainly the rule, and only marks are looked for.
COMMON = 0.1  # a share of known names that resemble another
UNLIKELY = 0.25  # resemblances that chance would give among all the new names

type Way = tuple[str, ...]  # in which two names differ: each slip, or one of these
MARKS, SHORTENED = ("marks",), ("shortened",)

_WORD = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NUMBER = re.compile(r"\d+")
_CODE = re.compile(r"[a-z]\d|\d[a-z]")


@dataclass(frozen=True)
class NearMiss:
    name: str
    match: str
    is_beyond_chance: bool  # among this many new names


@dataclass(frozen=True)
class _Name:
    text: str

    @cached_property
    def words(self) -> list[str]:
        """Without case, accents or punctuation."""
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", self.text.casefold()))
        return _WORD.findall(unicodedata.normalize("NFC", bare))

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        return tuple(run.lstrip("0") for run in _NUMBER.findall(" ".join(self.words)))

    @property
    def keys(self) -> list[tuple]:
        """Two names with a key in common differ only in marks, leading zeros or word order."""
        bare = [_NUMBER.sub("#", word) for word in self.words]
        signs = re.findall(r"[-+<>=#](?!\w)|^[-+<>=]", self.text)  # `A+` is not `A-`.
        return [("".join(order), self.numbers, *signs) for order in (bare, sorted(bare)) if bare]

    @cached_property
    def is_code(self) -> bool:
        """Such as `smithjo01`, in which every character counts."""
        return any(map(_CODE.search, self.words))

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """Its numbers and a last lone letter, as in `Ward C`, where a change is no slip."""
        last = self.words[-1] if len(self.words) > 1 else ""
        return (*self.numbers, *[last] * (len(last) == 1 and last.isascii() and last.isalpha()))


def near_misses(new: Sequence[str], known: Sequence[str]) -> list[NearMiss]:
    """Those of the new names that resemble a known one in a way that known ones seldom do."""
    index, looks_closely = _Index([*map(_Name, known)]), len(new) <= MOST_NEW
    found = {name: ways for name in new if (ways := index.resembling(_Name(name), looks_closely))}
    if not found:
        return []
    sample = index.names[:: -(-len(known) // MOST_SAMPLED)]
    usual = Counter(way for name in sample for way in index.resembling(name, looks_closely))

    def share(way: Way) -> float:
        """Where each of two slips is usual, so are both."""
        return max(usual[way], min(usual[slip,] for slip in way)) / len(sample)

    misses = []
    for name, ways in found.items():
        way = min(ways, key=lambda way: (len(way), share(way)))
        is_beyond_chance = share(way) * len(new) < UNLIKELY
        if way == MARKS or (share(way) < COMMON and (is_beyond_chance or len(way) == 1)):
            misses.append(NearMiss(name, ways[way], is_beyond_chance))
    return sorted(misses, key=lambda miss: not miss.is_beyond_chance)


class _Index:
    def __init__(self, names: list[_Name]) -> None:
        self.names = names
        self.by_key: dict[tuple, list[_Name]] = {}
        self.by_word: dict[str, list[_Name]] = {}
        for name in names:
            for key in name.keys:
                self.by_key.setdefault(key, []).append(name)
            for word in name.words:
                self.by_word.setdefault(word, []).append(name)

    def resembling(self, name: _Name, looks_closely: bool) -> dict[Way, str]:
        """For each way in which it resembles another name, the closest such name."""
        found: list[tuple[Way, _Name]] = []
        found += [(MARKS, other) for key in name.keys for other in self.by_key.get(key, ())]
        if looks_closely and not name.is_code:
            found += [*self._mistyped(name), *self._shortened(name)]
        ways: dict[Way, str] = {}
        for way, other in found:
            if other.text != name.text:
                ways.setdefault(way, other.text)
        return ways

    def _mistyped(self, name: _Name) -> Iterator[tuple[Way, _Name]]:
        """Counts of letters find the few candidates: two slips change them by at most four."""
        counts, squares = self._letter_counts
        own = _letter_counts([name])[0]
        distances = squares - 2 * (counts @ own) + own @ own
        near = np.flatnonzero(distances <= 8)
        found = []
        for at in near[np.argsort(distances[near], kind="stable")[:MOST_COMPARED]]:
            other = self.names[at]
            if other.tags == name.tags and not other.is_code:
                length = max(len(name.letters), len(other.letters))
                allowed = sum(length >= fewest for fewest in LETTERS_FOR_SLIPS)
                if slips := _slips(name.letters, other.letters, allowed):
                    # A slip in `Clinic` is another matter than one in `Clinic Abe`'s own word.
                    changed = {*other.words} - {*name.words}
                    where = "shared" if all(len(self.by_word[w]) > 1 for w in changed) else "own"
                    found.append(
                        (tuple(f"{slip} in {where} word" for slip in sorted(slips)), other)
                    )
        yield from sorted(found, key=lambda pair: len(pair[0]))

    def _shortened(self, name: _Name) -> Iterator[tuple[Way, _Name]]:
        """As `Man United` and `Manchester United FC`, which share a word that few others have."""
        for word in name.words:
            sharing = self.by_word.get(word, [])
            if len(word) >= LETTERS_FOR_SLIPS[0] and len(sharing) <= MOST_COMPARED:
                for other in sharing:
                    if _abridges(name.words, other.words) or _abridges(other.words, name.words):
                        yield SHORTENED, other

    @cached_property
    def _letter_counts(self) -> tuple[NDArray, NDArray]:
        counts = _letter_counts(self.names)
        return counts, np.sum(counts**2, axis=1)


def _letter_counts(names: Sequence[_Name]) -> NDArray:
    """(name, bin of characters)."""
    bins = [
        i * BINS + ord(letter) % BINS for i, name in enumerate(names) for letter in name.letters
    ]
    counts = np.bincount(np.array(bins, int), minlength=len(names) * BINS)
    return counts.reshape(-1, BINS).astype(np.float32)


def _slips(first: str, second: str, most: int) -> list[str] | None:
    """The fewest of Damerau's (1964) four slips that turn one into the other, up to `most`."""
    if first == second:
        return []
    if not most:
        return None
    same = next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    same = min(len(first), len(second)) if same is None else same
    a, b = first[same:], second[same:]
    tries = [("missing", a[1:], b), ("missing", a, b[1:]), ("wrong", a[1:], b[1:])]
    if a[:2] == b[:2][::-1]:
        tries.append(("swapped", a[2:], b[2:]))
    rests = ((slip, _slips(one, other, most - 1)) for slip, one, other in tries)
    return min(([slip, *rest] for slip, rest in rests if rest is not None), key=len, default=None)


def _abridges(short: list[str], full: list[str]) -> bool:
    """Whether each word, in order, begins one of the full name's. A number must be whole."""
    later = iter(full)
    return short != full and all(
        any(other == word or (word.isalpha() and other.startswith(word)) for other in later)
        for word in short
    )
