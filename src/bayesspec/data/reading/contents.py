"""What every format's reader is given, and the limits that hold for them all."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bayesspec.data import cells
from bayesspec.data.reading.sheet import Request, Row, find_header
from bayesspec.data.table import yaml_key
from bayesspec.errors import SpecError, listed, mistake, place_of, suggest
from bayesspec.spec.schema import FileSpec

MAX_BYTES = 2**30
MAX_SPAN = 5_000_000  # cells, in a sheet that has fewer bytes than that
TABLE_NAME = re.compile(
    r"\.(?:[ct]sv|xls[xmb]?|ods|html?|parquet|jsonl?|ndjson|dta|z?sav|sas7bdat|xpt|rd(?:s|a|ata))"
    r"(?:\.gz|\.bz2|\.xz)?$",
    re.IGNORECASE,
)


class TooWide(SpecError):
    """A sheet spans far more cells than its file writes out."""


@dataclass(frozen=True)
class Contents:
    name: str
    raw: bytes
    source: FileSpec
    request: Request
    text: str = ""  # once it is decoded

    def mistake(self, fact: str, remedy: str) -> SpecError:
        return mistake(f"{self.name} {fact}", remedy, place_of(self.source.file))

    def require_size(self, unpacked: float) -> None:
        if unpacked > MAX_BYTES:
            remedy = "export only the rows and columns that the spec uses"
            raise self.mistake("is larger than the limit of 1 GiB, once it is unpacked", remedy)

    def require_span(self, rows: int, columns: int, size: int, whose: str) -> None:
        """Refuses a grid of `size` bytes that a far cell, a repeat or a merge would blow up."""
        if rows * columns > max(MAX_SPAN, size):
            error = self.mistake(
                f"spans {rows:,} rows and {columns:,} columns in {whose}, "
                f"which is beyond the limit of {MAX_SPAN:,} cells",
                "delete the rows and columns that are outside the table, or save the table as CSV",
            )
            raise TooWide(*error.problems)

    def stated(self, titles: Sequence[str]) -> str | None:
        """The table that `sheet` names, by its title or else by its number."""
        if (stated := self.source.sheet) is None:
            return None
        named = {str(number): title for number, title in enumerate(titles, start=1)}
        named |= {cells.fold(title): title for title in titles}
        if title := (str(stated) if stated in titles else named.get(cells.fold(stated))):
            return title
        remedy = suggest(stated, titles, "sheets")
        raise mistake(f"{self.name} has no sheet `{stated}`", remedy, place_of(stated))

    def fittest(self, titles: Sequence[str], opening: Callable[[str], Sequence[Row]]) -> str:
        """The one table that has the most of the wanted columns; with none wanted, the fullest."""
        if not titles:
            raise self.mistake("holds no table", "save the table alone, as CSV")
        if len(titles) == 1:
            return titles[0]
        openings = {title: opening(title) for title in titles}
        scores = {title: find_header(rows, self.request)[1] for title, rows in openings.items()}
        best = [title for title in scores if scores[title] == max(scores.values())]
        if len(best) > 1 and scores[best[0]]:
            raise self.mistake(
                f"has {len(best)} sheets with the columns that the spec uses",
                f"name one with `sheet`: {listed(map(yaml_key, best))}",
            )
        return max(best, key=lambda title: sum(c != "" for row in openings[title] for c in row))
