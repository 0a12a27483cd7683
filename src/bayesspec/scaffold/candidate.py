"""One reading of a table's outcome, and how strong the evidence for it is."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any


class Support(IntEnum):
    """Below NAMES, a reading is only ever offered."""

    VALUES = 0  # the numbers allow it
    ONE_NAME = 1
    NAMES = 2  # both names say so, or the table has nothing else
    LIFETIME = 3  # a time and its flag, either of which might pass for an outcome alone
    QUOTIENT = 4  # another column is the one divided by the other
    QUOTIENT_AND_NAMES = 5
    CONVENTION = 6


@dataclass(frozen=True)
class Candidate:
    keys: dict[str, Any]  # the outcome's keys under `data`
    columns: tuple[str, ...]
    evidence: Support
    words: dict[str, str] = field(default_factory=dict)

    @property
    def is_one_trial(self) -> bool:
        return list(self.keys) == ["successes"]

    @property
    def is_plain(self) -> bool:
        """Whether a row is one rating or value, with no known error."""
        return "rating" in self.keys or ("value" in self.keys and "se" not in self.keys)

    @property
    def is_tally(self) -> bool:
        """Whether rows can be added up."""
        return not (self.keys.keys() & {"value", "rating", "censored"} or self.is_one_trial)
