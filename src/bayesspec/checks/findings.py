"""A finding is data: a kind and its values. `report/words/findings/` words each kind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from bayesspec.errors import Problem

type Level = Literal["note", "caution", "failed"]
type Status = Literal["ok", "caution", "failed"]


@dataclass(frozen=True)
class Some:
    """Some rows or groups out of `total`, by label, the most notable first."""

    labels: tuple[str, ...]
    total: int

    @classmethod
    def of(cls, labels: Sequence[str] | NDArray, total: int) -> "Some":
        return cls(tuple(map(str, labels)), total)

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Finding:
    level: Level
    kind: str
    values: Mapping[str, Any] = field(default_factory=dict)
    answer: str | None = None  # the question that it concerns; None for all of them
    groups: Some | None = None  # under `separately`, those it concerns; `values` are the first's
    category: str | None = None  # under `categories`, the one that it concerns
    refusal: Problem | None = None  # if it is grave enough to withhold the answer


def note(kind: str, **values: Any) -> Finding:
    return Finding("note", kind, values)


def caution(kind: str, **values: Any) -> Finding:
    return Finding("caution", kind, values)


class Graded(Protocol):
    @property
    def level(self) -> Level: ...


def status_of(findings: Iterable[Graded]) -> Status:
    levels = {finding.level for finding in findings}
    return "failed" if "failed" in levels else "caution" if "caution" in levels else "ok"
