"""What each column of an unknown table could be, from its name and its cells."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import means_no_value, number_texts
from bayesspec.data.column import Codes, Column, factorize
from bayesspec.data.outcome import MAX_COUNT
from bayesspec.data.ranges import hides_a_count, range_in
from bayesspec.data.table import Table, quote_name
from bayesspec.language.quoting import quote_text
from bayesspec.scaffold import vocabulary as names

MOST_STRAY_WORDS = 4  # More kinds of text than this among numbers make a column one of text.
_FOR_A_PERIOD = re.compile(r"(?i)(km|miles|hours).per.(day|week|month|year)$")
# `Rp300,525`, `1.234,50 TL`, `1.2K` or `0:41:07`, where that was not read as a number
_AMOUNT = re.compile(
    r"\D{0,4}(?:\d{1,3}(?:[.,' ]\d{3})+(?:[.,]\d+)?|\d+[.,]\d\d?|\d+:\d\d:\d\d)\D{0,4}"
)
_LEADING_ZERO = re.compile(r"0\d+")


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    column: Column

    @property
    def numbers(self) -> NDArray[np.float64]:
        return self.column.numbers

    @cached_property
    def filled(self) -> NDArray[np.float64]:
        return self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def codes(self) -> Codes:
        return factorize(self.column.labels.tolist())[0]

    @cached_property
    def levels(self) -> list[str]:
        return [text for text in dict.fromkeys(self.column.labels.tolist()) if text]

    @cached_property
    def stray_words(self) -> list[str]:
        """The texts that stand where a number might, less ranges such as `<5`."""
        texts = dict.fromkeys(self.column.labels[self.column.words].tolist())
        return [text for text in texts if range_in(text) is None]

    @cached_property
    def gap_words(self) -> list[str]:
        """The texts that plainly stand for no value. A slip such as `1O` is not among them."""
        found = [word for word in self.stray_words if means_no_value(word) or hides_a_count(word)]
        # Where there are no numbers, `C` is a grade, `D` a draw and `None` a level.
        return [w for w in found if len(self.filled) or not re.fullmatch("(?i)[a-z]|none", w)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, perhaps among `N/A` and its kin."""
        if self.column.holds_dates or not len(self.filled) or np.isinf(self.filled).any():
            return False
        unknown = list(set(self.stray_words) - set(self.gap_words))
        are_few = np.isin(self.column.labels, unknown).sum() <= len(self.filled) if unknown else 1
        return len(unknown) <= MOST_STRAY_WORDS and bool(are_few)

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not (self.filled % 1).any()

    @property
    def is_never_negative(self) -> bool:
        return bool((self.filled >= 0).all())

    @cached_property
    def is_row_number(self) -> bool:
        """1, 2, 3 and so on, in any order; or rising in steps that are nearly all 1."""
        if not self.is_whole or len(self.filled) < 3 or self.name in _OUTCOMES:
            return False
        steps, ordered = np.diff(self.filled), np.sort(self.filled)
        is_shuffled = ordered[0] in (0, 1) and (np.diff(ordered) == 1).all()
        return bool(is_shuffled or ((steps >= 0).all() and np.mean(steps == 1) > 0.7))

    @cached_property
    def is_code(self) -> bool:
        words = names.words_of(self.name)
        if self.name in names.CODES and self.name not in names.DERIVED:
            return True
        is_numbered = len(words) > 1 and words[-1] in names.NUMBERED
        if is_numbered and self.name not in _OUTCOMES:
            return True
        return self.is_whole and any(map(_LEADING_ZERO.fullmatch, self.levels))

    @cached_property
    def is_time(self) -> bool:
        if self.column.holds_dates:
            return True
        is_amount = self.is_numeric and (self.name in _OUTCOMES or self.name in names.DERIVED)
        return self.name in names.TIMES and not is_amount and (self.is_whole or not self.is_numeric)

    @cached_property
    def is_quantity(self) -> bool:
        """Whether its numbers measure or count something, and do not merely name or describe."""
        is_group = self.is_whole and (names.GROUPS | names.STINTS).spell(self.name)
        is_trait = self.name in names.TRAITS and self.name not in _OUTCOMES | names.DERIVED
        is_label = self.is_code or self.is_row_number or self.is_time
        # Zeros and ones may be rare events, out of the trials in another column.
        is_trait |= self.success is not None and self.name not in names.ONE_AT_MOST | names.EVENTS
        return self.is_numeric and not (is_label or is_group or is_trait)

    @cached_property
    def is_measured(self) -> bool:
        """Whether it holds amounts, which never name a row, even as text or as a trait."""
        if self.is_quantity or self.is_code or self.column.holds_dates:
            return self.is_quantity
        texts = self.levels[:50]
        if self.name in names.MEASURED | names.DERIVED and self.name not in names.GROUPS:
            return all(re.search(r"\d", text) or means_no_value(text) for text in texts)
        is_repeated = 2 * len(self.levels) <= len(self.numbers)  # as doses are
        amounts = sum(map(bool, map(_AMOUNT.fullmatch, texts)))
        return not is_repeated and (
            2 * amounts > len(texts) or (self.is_numeric and not self.is_whole)
        )

    @cached_property
    def is_amount(self) -> bool:
        """Whether it could be an exposure."""
        is_derived = self.name in names.DERIVED and not _FOR_A_PERIOD.search(self.name)
        return self.is_quantity and self.is_never_negative and not is_derived

    @cached_property
    def is_count(self) -> bool:
        is_countable = self.is_whole and (
            self.name not in names.MEASURED or self.name in names.BANDS
        )
        return self.is_amount and is_countable and bool(self.filled.max() <= MAX_COUNT)

    @property
    def is_frequency(self) -> bool:
        """Whether it could say how many rows like it each row stands for."""
        is_tally = self.is_whole and self.is_never_negative
        return is_tally and names.FREQUENCIES.spell(self.name)

    @cached_property
    def decimals(self) -> int:
        """How many digits its numbers have after the point, up to six."""
        values = self.filled
        return next((d for d in range(6) if np.allclose(values, values.round(d), 0, 1e-9)), 6)

    @cached_property
    def success(self) -> str | None:
        """If each row is one trial: the expression that says that it succeeded."""
        if self.is_numeric:
            is_flag = np.array_equal(np.unique(self.filled), [0, 1]) and not self.is_code
            return self.name if is_flag else None
        wins = [text for text in self.conditions if names.YES.spell(text)]
        wins = ["W"] if set(self.conditions) == {"W", "L"} else wins
        return self.conditions[wins[0]] if len(wins) == 1 else None

    @cached_property
    def conditions(self) -> dict[str, str]:
        """For a column of two words: the test for each."""
        is_pair = not self.is_numeric and len(self.states) == 2 and "`" not in self.name
        return {text: self.test(text) for text in self.states} if is_pair else {}

    @cached_property
    def states(self) -> list[str]:
        """Its levels, less those that stand for no value; numbers rise."""
        if self.is_numeric:
            return [*number_texts(np.unique(self.filled))]
        gaps = set(self.gap_words)
        return [text for text in self.levels if text not in gaps]

    def literal(self, state: str) -> str:
        return state if self.is_numeric else quote_text(state)

    def test(self, state: str, sign: str = "==") -> str:
        return f"{quote_name(self.name)} {sign} {self.literal(state)}"


_OUTCOMES = names.SUCCESSES | names.EVENTS | names.TRIALS | names.EXPOSURE


def profiles(table: Table) -> list[Profile]:
    return [Profile(name, column) for name, column in table.columns.items()]
