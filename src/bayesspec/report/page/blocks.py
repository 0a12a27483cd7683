"""The pieces that a report is made of. All their text is plain, and none is markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import NDArray

from bayesspec.report.page.charts.marks import Forest, Plot
from bayesspec.report.tables.listings import Listing, ListingColumn, TextTable
from bayesspec.report.words.findings.notices import Notice


@dataclass(frozen=True)
class Words:
    kind: ClassVar[str] = "words"
    text: str
    tone: str = ""  # heading, equation, sentence, aside, dissent, good, caution or failed


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Columns:
    """Blocks side by side, where the page is wide enough."""

    kind: ClassVar[str] = "columns"
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Fold:
    """Blocks that open on request, and on paper."""

    kind: ClassVar[str] = "fold"
    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Card:
    """A question with its answer."""

    kind: ClassVar[str] = "card"
    question: str
    code: str
    sentence: str
    findings: Sequence[Notice]
    blocks: Sequence["Block"]
    doubts: Mapping[str, str]
    headline: str = ""
    unit: str = ""
    chart: Plot | None = None
    is_wide: bool = True


type Block = Words | Facts | TextTable | Listing | Plot | Forest | Columns | Fold | Card


@dataclass(frozen=True)
class PageSection:
    anchor: str
    title: str
    blocks: Sequence[Block]
    has_results: bool = True  # numbers that inherit the fit's doubts


@dataclass(frozen=True, eq=False)
class View:
    """A block that appears only in the view of one row or group, which the script fills in."""

    block: Plot | Listing
    shown_for: Sequence[str] = ()  # kinds of unit
    subject: str | None = None  # the kind of group that the chart is about, if not the unit itself


@dataclass(frozen=True, eq=False)
class Statements:
    """A sentence for the view of each row or group, which the script puts together.

    A template's `{name}` is the unit's name. Its other slots have one text for all units, or a
    column with a text for each.
    """

    units: str
    ids: NDArray
    templates: Sequence[str]
    choice: NDArray  # each unit's template; -1 for none
    slots: Mapping[str, str | ListingColumn]
    opens: bool = False  # whether it may open the view, as only one can
