"""One reading of a table's outcome, and how strong the evidence for it is."""

from dataclasses import dataclass, field
from enum import IntEnum


class Support(IntEnum):
    """Below NAMES, a reading is only ever offered."""

    VALUES = 0  # the numbers allow it
    ONE_NAME = 1
    NAMES = 2  # both names say so, or the table has nothing else
    QUOTIENT = 3  # another column is the one divided by the other
    QUOTIENT_AND_NAMES = 4
    CONVENTION = 5


@dataclass(frozen=True)
class Candidate:
    keys: dict[str, str]  # the outcome's keys under `data`
    columns: tuple[str, ...]
    evidence: Support
    words: dict[str, str] = field(default_factory=dict)

    @property
    def is_one_trial(self) -> bool:
        return list(self.keys) == ["successes"]
