"""Tables: small ones of plain text, and listings, which have a line for every row or group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesspec.report.words.formats import PLAIN, Format
from bayesspec.report.words.language import _, from_to
from bayesspec.report.words.numerals import FINEST_SHARE, percent
from bayesspec.report.words.vocabulary import how_many

type Bar = Sequence[int]  # percentages: a bar's end, or the low end, dot and high end of a span

SHORT_NAME, PHONE_LINE = 28, 36  # in letters
# The kinds of unit that a listing can have, besides the groups of some columns.
ROWS, FORECASTS = " rows", " forecasts"  # A column's name cannot start with a space.


@dataclass(frozen=True)
class TextTable:
    kind: ClassVar[str] = "table"
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1  # the rest are numbers
    bars: Sequence[Bar] = ()
    has_code: bool = False  # in backticks

    @classmethod
    def of_columns(cls, title: str, columns: Sequence[tuple[str, Sequence[str]]]) -> "TextTable":
        headings, cells = zip(*columns, strict=True)
        return cls(title, headings, list(zip(*cells, strict=True)))

    @property
    def is_wordy(self) -> bool:
        """Whether, on a phone, a name needs a line to itself."""
        names, room = [row[0] for row in self.rows], PHONE_LINE - self.letters(0) - self.letters(1)
        words = " ".join(names).split()
        return any(len(name) > SHORT_NAME for name in names) or any(len(w) > room for w in words)

    def letters(self, place: int) -> int:
        """The width that a column of numbers needs, counted from the first such."""
        column = slice(self.text_columns + place, self.text_columns + place + 1)
        heading, cells = "".join(self.headings[column]), (c for r in self.rows for c in r[column])
        return max(len(heading) // 3 + 2, *map(len, [*heading.split(), *cells, ""]))


@dataclass(frozen=True, eq=False)
class Numbers:
    """Values and their wording. All values within one `grain` are worded alike."""

    values: NDArray
    text: Callable[[float], str]
    grain: float

    def texts(self, picks: NDArray) -> list[str]:
        return [
            "" if np.isnan(value) else self.text(value) for value in self.values[picks].tolist()
        ]

    @cached_property
    def coded(self) -> tuple[NDArray, list[str]]:
        """Each value's place among the distinct texts, which rise with it and end with a blank.

        This words a few thousand values where there may be a hundred thousand.
        """
        known = ~np.isnan(self.values)
        values = self.values[known]
        firsts, bins = np.unique(values // self.grain, return_index=True, return_inverse=True)[1:]
        place: dict[str, int] = {}
        places = [place.setdefault(self.text(v), len(place)) for v in values[firsts].tolist()]
        codes = np.full(len(known), len(place))
        codes[known] = np.array(places, int)[bins]
        return codes, [*place, ""]


@dataclass(frozen=True)
class ListingColumn:
    heading: str
    parts: Sequence[Numbers]  # one, or the two ends of a range
    is_detail: bool = False  # left out of a narrow table, and of the brief terminal

    def texts(self, picks: NDArray) -> list[str]:
        ends = zip(*(part.texts(picks) for part in self.parts), strict=True)
        return [from_to(texts[0], texts[-1]) for texts in ends]

    @property
    def is_blank(self) -> bool:
        return bool(np.isnan(self.parts[0].values).all())


def in_format(heading: str, form: Format, places: int, *parts: ArrayLike) -> ListingColumn:
    text, grain = partial(form.fixed, places=places), 10.0**-places / form.scale / 2
    return ListingColumn(heading, [Numbers(np.asarray(part, float), text, grain) for part in parts])


def as_percent(heading: str, *parts: NDArray) -> ListingColumn:
    return ListingColumn(heading, [Numbers(part, percent, FINEST_SHARE / 2) for part in parts])


def as_levels(heading: str, codes: NDArray, levels: Sequence[str]) -> ListingColumn:
    return ListingColumn(
        heading, [Numbers(codes.astype(float), lambda code: levels[int(code)], 0.5)]
    )


def as_ranges(
    heading: str, form: Format, places: int, low: NDArray, high: NDArray
) -> ListingColumn:
    """Values, of which some are known only between two ends or beyond one. They sort by the low."""
    ends = np.round(np.array([low, high]) * form.scale, places) / form.scale
    is_known, codes = ~np.isnan(low), np.full(len(low), np.nan)
    pairs, codes[is_known] = np.unique(ends.T[is_known], axis=0, return_inverse=True)
    numbers = Numbers(codes, lambda code: range_text(form, places, *pairs[int(code)]), 0.5)
    return ListingColumn(heading, [numbers])


def range_text(form: Format, places: int, low: float, high: float) -> str:
    first, last = form.fixed(low, places), form.fixed(high, places)
    if np.isinf([low, high]).any():
        if np.isfinite(low):
            return _("at least {value}", value=first)
        return _("at most {value}", value=last)
    return from_to(first, last)


def as_given(heading: str, *parts: NDArray, form: Format = PLAIN) -> ListingColumn:
    """Data, with the decimals that they have."""
    known = parts[0][np.isfinite(parts[0])]
    most = max(PLAIN.places(float(np.abs(known[known != 0]).min(initial=np.inf))), 1)
    is_enough = (np.allclose(known, known.round(n), 1e-9, 0) for n in range(most))
    places = next((n for n, enough in enumerate(is_enough) if enough), most)
    if len(parts) == 2 and np.isinf(parts).any():
        return as_ranges(heading, form, places, *parts)
    return in_format(heading, form, places, *parts)


def places_for(form: Format, values: NDArray, uncertainties: NDArray | None = None) -> int:
    """The decimals for a whole column, which suit its smaller and more precise values."""

    def small(numbers: NDArray | None, share: float) -> float:
        known = np.empty(0) if numbers is None else np.abs(numbers[np.isfinite(numbers)])
        return float(np.quantile(known[known > 0], share)) if known.any() else 0.0

    return form.places(small(values, 0.5), small(uncertainties, 0.25))


def bars_of(*ends: NDArray, reach: tuple[float, float] | None = None) -> NDArray:
    """Values as percentages of the way across a cell: (end, entry)."""
    values = np.array(ends, float)
    if not reach:  # Every dot is within the cell, but a few very wide spans are cut.
        known = [each[np.isfinite(each)] for each in values]
        usual = [np.quantile(each, [0.02, 0.98]) for each in known if each.size]
        inside = np.concatenate([known[len(known) // 2], *usual, [] if usual else [0]])
        reach = inside.min(), inside.max()
    low, high = reach
    shares = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
    return np.rint(100 * shares).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Listing:
    """Only its first lines are worded at once. The page's script can search and sort them all."""

    kind: ClassVar[str] = "listing"
    title: str
    units: str  # ROWS, FORECASTS, or a grouping's name
    ids: NDArray  # (entry, id column)
    names: NDArray
    nouns: tuple[str, str]
    columns: Sequence[ListingColumn]
    order: NDArray
    first: int  # the lines that are shown at first
    subject: str = ""  # its heading in the view of one row or group
    unit: str = ""  # of the first column
    note: str = ""
    bars: NDArray | None = None
    is_searchable: bool = True
    leads_a_view: bool = False
    name_heading: str = ""
    prints_whole: bool = False  # however long it is

    @property
    def headings(self) -> list[str]:
        return [self.name_heading or self.nouns[0], *(column.heading for column in self.columns)]

    def head(self, count: int) -> TextTable:
        picks = self.order[:count]
        cells = zip(self.names[picks], *(c.texts(picks) for c in self.columns), strict=True)
        bars = [] if self.bars is None else self.bars[:, picks].T.tolist()
        return TextTable(self.title, self.headings, list(cells), self.note, bars=bars)

    @property
    def total(self) -> str:
        return how_many(len(self.order), self.nouns)

    def extent(self, count: int) -> str:
        text = _("The first {count:,} of {total}.", count=count, total=self.total)
        return text if count < len(self.order) else ""

    def only(self, entries: NDArray) -> "Listing":
        """These entries, in this order."""
        columns = [
            replace(c, parts=[replace(part, values=part.values[entries]) for part in c.parts])
            for c in self.columns
        ]
        return replace(
            self,
            ids=self.ids[entries],
            names=self.names[entries],
            columns=columns,
            order=np.arange(len(entries)),
            first=min(self.first, len(entries)),
            bars=None if self.bars is None else self.bars[:, entries],
        )
