"""What the page's script works with: every unit, listing and live mark, worded and placed already.

The payload is the length of some JSON, that JSON, and the arrays that it points to, deflated and
in base 64. So no label is ever part of the script, or of its markup.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import NDArray

from bayesspec.errors import printable
from bayesspec.report.page.blocks import Statements, View
from bayesspec.report.page.charts.marks import Mark, Plot
from bayesspec.report.page.directory import Kind
from bayesspec.report.page.script_words import script_words
from bayesspec.report.tables.listings import FORECASTS, Listing, ListingColumn
from bayesspec.report.words.language import _, from_to

# The listings share the room for lines that are written out. One may take this much of the rest.
SHARE_OF_ONE, SAMPLE_LINES = 0.9, 50
LONGEST_NAME = 200


@dataclass(frozen=True)
class Rest:
    """The lines of a listing that follow its first, for a reader without scripts."""

    count: int
    title: str = ""
    rows: str = ""


class Live:
    """Numbers the blocks that the script must find, as the template meets them."""

    def __init__(self, kinds: Mapping[str, Kind], statements: Sequence[Statements]) -> None:
        self.kinds, self.statements = kinds, statements
        self.room = 0  # in bytes, for the lines that only a reader without scripts sees
        self._kind_number = {name: number for number, name in enumerate(kinds)}
        self._blocks: dict[type, dict[Any, int]] = {Listing: {}, Plot: {}, Mark: {}, View: {}}
        self._units = cache(lambda listing: kinds[listing.units].places_of(listing.ids))

    def number(self, block: Listing | Plot | Mark | View) -> int:
        known = self._blocks[type(block)]
        return known.setdefault(block, len(known))

    def address(self, kind: str, unit: int) -> str:
        return f"{self._kind_number[kind]} {unit}"

    def rest(self, listing: Listing) -> Rest:
        later = listing.order[listing.first :]
        if not (later.size and self.room):
            return Rest(0)
        size = len(_written(listing, later[:SAMPLE_LINES]).encode()) / len(later[:SAMPLE_LINES])
        picks = later[: int(SHARE_OF_ONE * self.room / size)]
        rows = _written(listing, picks)
        self.room = max(self.room - len(rows.encode()), 0)
        title = _("The other {count:,}", count=len(later))
        if len(picks) < len(later):
            title = _(
                "The next {count:,}. Turn scripts on to see all {total:,}",
                count=len(picks),
                total=len(listing.order),
            )
        return Rest(len(picks), title, Markup(rows))

    @cached_property
    def payload(self) -> str:
        content = {
            "words": script_words(),
            "kinds": [*map(self._kind, self.kinds.values())],
            "listings": [*map(self._listing, self._blocks[Listing])],
            "plots": [*map(self._plot, self._blocks[Plot])],
            "marks": [*map(self._mark, self._blocks[Mark])],
            "views": [*map(self._view, self._blocks[View])],
            "statements": [*map(self._statements, self.statements)],
        }
        return b64encode(zlib.compress(_packed(content), 2)).decode()

    def _kind(self, kind: Kind) -> dict[str, Any]:
        within = [{"kind": self._kind_number[k], "groups": [*v]} for k, v in kind.within.items()]
        keys = map("\t".join, zip(*map(_shown, kind.ids.T), strict=True))
        names = map(_short, _shown(kind.names))
        return {
            "name": printable(kind.in_links),
            "noun": printable(kind.nouns[0]),
            "plural": printable(kind.nouns[1]),
            "keys": {"lines": "\n".join(keys)},
            "names": {"lines": "\n".join(names)},
            "isForecast": kind is self.kinds.get(FORECASTS),
            "within": within,
            "particulars": [*map(_column, kind.particulars)],
        }

    def _entries(self, block: Listing | Statements) -> dict[str, Any]:
        units = self._units(block)
        is_whole = np.array_equal(units, np.arange(len(self.kinds[block.units].ids)))
        return {"kind": self._kind_number[block.units], "units": None if is_whole else units}

    def _statements(self, block: Statements) -> dict[str, Any]:
        slots = {
            key: printable(own) if isinstance(own, str) else _column(own)
            for key, own in block.slots.items()
        }
        said = {"templates": block.templates, "choice": block.choice, "opens": block.opens}
        return self._entries(block) | said | {"slots": slots}

    def _listing(self, listing: Listing) -> dict[str, Any]:
        return self._entries(listing) | {
            "subject": printable(listing.subject),
            "unit": printable(listing.unit),
            "leads": listing.leads_a_view,
            "order": listing.order,
            "isSearchable": listing.is_searchable,
            "printsWhole": listing.prints_whole,
            "columns": [*map(_column, listing.columns)],
            "bars": [] if listing.bars is None else [*listing.bars],
        }

    def _plot(self, plot: Plot) -> dict[str, Any]:
        found: dict[str, Any] = {"targets": plot.targets and self._mark(plot.targets)}
        if not plot.frames:
            return found
        sides = list(zip(*plot.frames, strict=True))
        distinct = {id(axis): axis for side in sides for axis in side}
        place = {key: number for number, key in enumerate(distinct)}
        axes = [[(t.at, printable(t.label), t.hidden) for t in a.ticks] for a in distinct.values()]
        frames = [np.array([place[id(axis)] for axis in side]) for side in sides]
        return found | {"axes": axes, "frames": frames}

    def _mark(self, mark: Mark) -> dict[str, Any]:
        assert mark.owners is not None
        points = mark.visible
        points = np.where(np.isfinite(points).all(axis=0), points, -1).astype(int)
        return {"kind": self._kind_number[mark.owners], "shape": mark.shape, "points": [*points]}

    def _view(self, view: View) -> dict[str, Any]:
        kinds = [self._kind_number[kind] for kind in view.shown_for if kind in self.kinds]
        subject = -1 if view.subject is None else self._kind_number[view.subject]
        return {"kinds": kinds, "subject": subject}


def _shown(texts: NDArray) -> list[str]:
    plain = texts.tolist()
    return plain if "".join(plain).isprintable() else [*map(printable, plain)]


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…"


def _column(column: ListingColumn) -> dict[str, Any]:
    coded = [part.coded for part in column.parts]
    parts = [
        {"codes": codes, "texts": [*map(printable, texts)], "known": len(texts) - 1}
        for codes, texts in coded
    ]
    return {"heading": printable(column.heading), "parts": parts, "isDetail": column.is_detail}


def _written(listing: Listing, picks: NDArray) -> str:
    """Table rows without the end tags, which HTML lets a table do without."""

    def safe(texts: Iterable[str]) -> NDArray:
        return np.array(str(escape("\n".join(texts))).split("\n"), object)

    lines = "<tr><td>" + safe(map(_short, _shown(listing.names[picks])))
    for column in listing.columns:
        coded = (part.coded for part in column.parts)
        ends = [safe(map(printable, texts))[codes[picks]] for codes, texts in coded]
        lines = lines + "<td>" + (np.frompyfunc(from_to, 2, 1)(*ends) if ends[1:] else ends[0])
    return "\n".join(lines) if len(picks) else ""


def _packed(content: Mapping[str, Any]) -> bytes:
    """Equal arrays are stored once. Each starts at a multiple of 4, as typed arrays need."""
    starts: dict[bytes, int] = {}
    size = 0

    def stored(values: NDArray) -> dict[str, Any]:
        nonlocal size
        low, high = values.min(initial=0), values.max(initial=0)
        name = "uint8" if low >= 0 and high < 2**8 else "int16" if high < 2**15 else "int32"
        raw = _padded(values.astype(np.dtype(name).newbyteorder("<")).tobytes(), b"\0")
        if raw not in starts:
            starts[raw], size = size, size + len(raw)
        return {"array": name, "at": starts[raw], "size": len(values)}

    text = json.dumps(content, default=stored, ensure_ascii=False, separators=(",", ":"))
    head = _padded(text.encode(), b" ")
    return b"".join([len(head).to_bytes(4, "little"), head, *starts])


def _padded(raw: bytes, filler: bytes) -> bytes:
    return raw + filler * (-len(raw) % 4)
