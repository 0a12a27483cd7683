"""A finding is a record that the terminal, the report and `answers.json` all show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

type Level = Literal["note", "caution", "failed"]
type Status = Literal["ok", "caution", "failed"]


@dataclass(frozen=True)
class Finding:
    level: Level
    topic: str
    message: str
    help: str
    answer: str | None = None  # the question that it concerns; None for all of them

    def to_json(self) -> dict[str, str]:
        return {key: str(value) for key, value in vars(self).items() if value is not None}


def status_of(findings: Iterable[Finding]) -> Status:
    levels = {finding.level for finding in findings}
    return "failed" if "failed" in levels else "caution" if "caution" in levels else "ok"
