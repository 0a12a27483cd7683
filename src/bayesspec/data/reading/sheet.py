"""From a grid of cells, as people lay them out, to a table: the header, the rows and the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from bayesspec.data import cells
from bayesspec.data.column import Column, read_column
from bayesspec.data.table import Table
from bayesspec.errors import mistake, place_of
from bayesspec.spec.schema import FileSpec

type Row = Sequence[Any]  # texts, and from a workbook also floats

ROW_NUMBER = "_row"  # In a stored table: the default ids, which its own row numbers are not.
SAMPLE_ROWS = 1_000
SMALL_ROWS = 500
SAMPLE_CELLS = 20_000
TITLE_ROWS = 100

_REPEAT, _NOTE = "a repeat of the header", "a note"
_FOOTNOTE = re.compile("^[#*†※©(（]|: |：")


@dataclass(frozen=True)
class Request:
    """What a spec needs from a table. Names are folded."""

    wanted: frozenset[str] = frozenset()
    as_written: frozenset[str] = frozenset()  # ids and labels, in which `1,5` is no number
    every_row_is_data: bool = False

    def columns_to_read(self, header: Sequence[str], rows: int) -> list[int]:
        """Other columns only help to spot a totals row, so a large table does without them."""
        wanted = self.wanted | {ROW_NUMBER}
        named = [at for at, name in enumerate(header) if name]
        if not self.wanted or (rows < SMALL_ROWS and rows * len(named) < SAMPLE_CELLS):
            return named
        return [at for at in named if at == named[0] or cells.fold(header[at]) in wanted]


@dataclass(frozen=True)
class Sheet:
    table: Table
    left_out: dict[str, list[int]] = field(default_factory=dict)  # what they were -> their lines
    misshapen: dict[int, str] = field(default_factory=dict)  # line -> what is wrong with it


def find_header(rows: Sequence[Row], wanted: frozenset[str]) -> tuple[int, int]:
    """The index of the header, and how many of the wanted names it holds."""
    filled = [[text for cell in row if (text := _name(cell))] for row in rows[:TITLE_ROWS]]
    matches = [len(wanted.intersection(map(cells.fold, row))) for row in filled]
    if any(matches):
        # Of equals the first, unless it is a title that happens to be a column's name.
        best = max(range(len(filled)), key=lambda at: (matches[at], len(filled[at]) > 1))
        return best, matches[best]
    usual = max(Counter(len(row) for row in filled if row).items(), key=_cells, default=(0, 0))[0]
    return next((at for at, row in enumerate(filled) if len(row) > max(usual - 2, usual / 2)), 0), 0


def _cells(width_and_count: tuple[int, int]) -> int:
    return width_and_count[0] * width_and_count[1]


def read_sheet(
    grid: Iterator[Row], origin: str, source: FileSpec, request: Request, separator: str | None
) -> Sheet:
    sample = list(islice(grid, SAMPLE_ROWS + (source.header_row or 0)))
    at = _header_index(sample, origin, source, request)
    header, body = [_name(cell) for cell in sample[at]], sample[at + 1 :]
    reading = _Reading(header, request.columns_to_read(header, len(body)), request, body)
    reading.read(enumerate(chain(body, grid), start=at + 2))
    titles = [line for line, row in enumerate(sample[:at], start=1) if any(map(_name, row))]
    left_out = {"above the header": titles, **reading.left_out}
    likely = _likely_decimal(body, separator)
    columns = [
        (header[at], text_column(header[at], given, source, request, likely))
        for at, given in reading.columns()
    ]
    table = assemble(columns, header, origin, reading.lines, source, request)
    return Sheet(table, {why: at for why, at in left_out.items() if at}, reading.misshapen)


def text_column(name: str, given: Row, source: FileSpec, request: Request, likely: str) -> Column:
    decimal = "." if cells.fold(name) in request.as_written else source.decimal
    return read_column(given, {cells.tidy(text) for text in source.blank}, decimal, likely)


def assemble(
    columns: Sequence[tuple[str, Column]],
    header: Sequence[str],
    origin: str,
    lines: Sequence[int],
    source: FileSpec,
    request: Request,
    unit: str = "row",
) -> Table:
    for name, count in Counter(header).items():
        if name and count > 1 and cells.fold(name) in request.wanted:
            raise mistake(
                f"{origin} has {count} columns called `{name}`",
                "rename or remove all but one of them",
                place_of(source.file),
            )
    named = dict(columns)
    row_numbers = np.arange(1, len(lines) + 1)
    stored = named.pop(ROW_NUMBER, None)
    if stored is not None and (np.abs(stored.numbers) < 2**53).all():
        row_numbers = stored.numbers.astype(np.intp)
    known = tuple(dict.fromkeys(name for name in header if name not in ("", ROW_NUMBER)))
    return Table(named, origin, np.array(lines, dtype=np.intp), row_numbers, known, unit)


def _header_index(sample: list[Row], origin: str, source: FileSpec, request: Request) -> int:
    if not any(_name(cell) for row in sample for cell in row):
        remedy = "give it a row of column names, then one row for each observation"
        raise mistake(f"{origin} is empty", remedy, place_of(source.file))
    if source.header_row is None:
        return find_header(sample, request.wanted)[0]
    if source.header_row > len(sample) or not any(map(_name, sample[source.header_row - 1])):
        raise mistake(
            f"`header_row` is {source.header_row}, but that row of {origin} is empty",
            f"the column names seem to be in row {find_header(sample, request.wanted)[0] + 1}",
            place_of(source.file),
        )
    return source.header_row - 1


def _name(cell: object) -> str:
    return cells.unescape(cells.tidy(cells.text_of(cell)))


def _likely_decimal(body: list[Row], separator: str | None) -> str:
    """The decimal mark for a column whose own cells, such as `1,234`, do not show it."""
    sample = islice(chain.from_iterable(body), SAMPLE_CELLS)
    proved = cells.decimal_marks(cells.tidy(c) for c in set(sample) if isinstance(c, str))
    if separator == ",":
        return cells.UNCLEAR if proved == {","} else "."
    return proved.pop() if len(proved) == 1 else cells.UNCLEAR


class _Reading:
    """One pass over the rows below a header, which keeps only the chosen columns' cells."""

    def __init__(
        self, header: list[str], chosen: list[int], request: Request, sample: list[Row]
    ) -> None:
        self.header, self.chosen, self.request = header, chosen, request
        self.named = [at for at, name in enumerate(header) if name]
        self.least_width = self._least_width(sample)
        self.cells: list[Any] = []
        self.lines: list[int] = []
        self.left_out: dict[str, list[int]] = {_REPEAT: [], _NOTE: []}
        self.misshapen: dict[int, str] = {}
        self.possible_footnotes: set[int] = set()

    def read(self, rows: Iterable[tuple[int, Row]]) -> None:
        first, second = (self.named * 2)[:2]
        width, unusual = len(self.header), {"", self.header[first].lower()}
        # With a single index, itemgetter would give a cell and not a tuple of cells.
        pick = itemgetter(*self.chosen, first)
        for line, row in rows:
            is_plainly_data = (
                len(row) == width
                and (lead := str(row[first]).strip(" \t\u00a0\u3000\ufeff").lower()) not in unusual
                and lead[0] != "#"
                and str(row[second]).strip()
            )
            if is_plainly_data or self._is_data(line, row):
                self.cells += pick(row if len(row) >= width else [*row, *[""] * width])
                self.lines.append(line)
        while self.lines and self.lines[-1] in self.possible_footnotes:
            self.left_out[_NOTE].append(self.lines.pop())
        self.left_out[_NOTE].sort()

    def columns(self) -> Iterator[tuple[int, list[Any]]]:
        step = len(self.chosen) + 1
        end = step * len(self.lines)
        return ((at, self.cells[start:end:step]) for start, at in enumerate(self.chosen))

    def _is_data(self, line: int, row: Row) -> bool:
        filled = list(islice(filter(None, map(_name, row)), 2))
        if not filled:
            return False
        width = len(self.header)
        if not self.request.every_row_is_data:
            is_lone = len(filled) == 1 and len(self.named) > 1
            if filled[0].startswith("# ") and (is_lone or len(row) != width):
                self.left_out[_NOTE].append(line)
                return False
            if self._repeats_header(row):
                self.left_out[_REPEAT].append(line)
                return False
            if is_lone and self._reads_as_footnote(line, filled[0]):
                self.possible_footnotes.add(line)
        if len(row) < self.least_width or any(map(_name, row[width:])):
            self.misshapen[line] = f"has {len(row)} cells, but the header has {width}"
        return True

    def _repeats_header(self, row: Row) -> bool:
        return len(row) > self.named[-1] and all(
            cells.fold(_name(row[at])) == cells.fold(self.header[at]) for at in self.named
        )

    def _reads_as_footnote(self, line: int, text: str) -> bool:
        is_set_apart = bool(self.lines) and self.lines[-1] < line - 1
        continues_one = line - 1 in self.possible_footnotes
        looks_like_one = is_set_apart or continues_one or _FOOTNOTE.search(text) is not None
        return looks_like_one and not cells.is_number(text)

    def _least_width(self, sample: list[Row]) -> int:
        """A row may stop before remarks. Before a number, its other cells could have shifted."""
        width = len(self.header)
        whole = [row for row in sample if len(row) >= width]
        for at in reversed(self.named):
            if any(cells.is_number(_name(row[at])) for row in whole):
                return at + 1
        return 0
