"""The pieces that a report is made of. All their text is plain, and only `Chart.svg` is markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bayesspec.checks.findings import Finding


@dataclass(frozen=True)
class Words:
    kind: ClassVar[str] = "words"
    text: str
    tone: str = ""  # heading, equation, aside, good, caution or failed


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1  # the rest are numbers
    bars: Sequence[float] = ()  # from 0 to 1, drawn in each row's first number
    is_folded: bool = False

    @classmethod
    def of_columns(cls, title: str, columns: Sequence[tuple[str, Sequence[str]]]) -> "Table":
        headings, cells = zip(*columns, strict=True)
        return cls(title, headings, list(zip(*cells, strict=True)))


@dataclass(frozen=True)
class Chart:
    """A wide chart is drawn twice, since shrinking it to a phone would shrink its text."""

    kind: ClassVar[str] = "chart"
    title: str
    svg: str
    wide_svg: str = ""
    legend: Mapping[str, str] = field(default_factory=dict)  # the style sheet's mark: its meaning
    note: str = ""


@dataclass(frozen=True)
class Columns:
    """Blocks side by side, where the page is wide enough."""

    kind: ClassVar[str] = "columns"
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Card:
    """A question with its answer."""

    kind: ClassVar[str] = "card"
    text: str
    expression: str
    headline: str
    sentence: str
    doubts: Mapping[str, str]
    findings: Sequence[Finding]
    blocks: Sequence["Block"]
    is_wide: bool


type Block = Words | Facts | Table | Chart | Columns | Card


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
    has_results: bool = True  # numbers that inherit the fit's doubts
