"""From a grid of cells, as people lay them out, to a table: the header, the rows and the rest."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells, times
from bayesspec.data.column import Column, dated, differs, numbers_column, read_column, sample_words
from bayesspec.data.dates import NOT_DATES, SERIAL
from bayesspec.data.ranges import hides_a_count
from bayesspec.data.reading.header import column_names, fractions_apart, heading_rows
from bayesspec.data.table import Table
from bayesspec.data.zones import in_one_zone
from bayesspec.errors import listed, mistake, place_of
from bayesspec.messages import Message
from bayesspec.spec.schema import FileSpec

type Row = Sequence[Any]  # texts, and from a workbook also floats

ROW_NUMBER = "_row"  # In a stored table: the default ids, which its own row numbers are not.
SAMPLE_ROWS = 1_000
SMALL_ROWS = 500
SAMPLE_CELLS = 20_000
TITLE_ROWS = 100
OPENING_ROWS = 30
TEXT_COLUMNS = 8

_REPEAT, _NOTE = Message("repeats of the header"), Message("notes")
_FOOTNOTE = re.compile(r"^[#*†※©(（]|: |：|^[-=_]{3}|:$|^(?i:notes?|sources?)\b|(?:\S+ ){7}")
_COPY_NUMBER = re.compile(r" \(\d+\)$")


class Merged(float):
    """A number in a merged cell, seen from a row below its first. It labels that row too."""


class MergedText(str):
    """The same, where the number is text, as on a web page."""


@dataclass(frozen=True)
class Request:
    """What a spec needs from a table. Names are folded."""

    wanted: frozenset[str] = frozenset()
    as_written: frozenset[str] = frozenset()  # ids and labels, in which `1,5` is no number
    every_row_is_data: bool = False
    outcomes: frozenset[str] = frozenset()  # amounts: never dates, and not repeated by a merge
    stated_dates: Mapping[str, str] = field(default_factory=dict)
    likely_dates: Mapping[str, str] = field(default_factory=dict)  # as the main table has them
    hidden: frozenset[str] = frozenset()  # cells that `ranges` explains, whatever `blank` says
    allowed: tuple[Path, ...] | None = None  # see `Spec.allowed`
    serial: str = SERIAL  # how the workbook counts its days

    def wants(self, name: str) -> bool:
        return cells.fold(name) in self.headings

    @cached_property
    def headings(self) -> frozenset[str]:
        """The wanted names as a header has them, where `SO (2)` is the second `SO`."""
        return self.wanted | {_COPY_NUMBER.sub("", name) for name in self.wanted}

    def columns_to_read(
        self, header: Sequence[str], rows: int, is_text: Callable[[int], bool]
    ) -> list[int]:
        """Other columns only help to spot totals, so of a large table's only a few are read."""
        named = [at for at, name in enumerate(header) if name]
        if not self.wanted or (rows < SMALL_ROWS and rows * len(named) < SAMPLE_CELLS):
            return named
        texts = [] if self.every_row_is_data else islice(filter(is_text, named), TEXT_COLUMNS)
        used = (at for at in named if header[at] == ROW_NUMBER or self.wants(header[at]))
        return sorted({*named[:1], *used, *texts})

    def dated(self, name: str, column: Column, source: FileSpec | None = None) -> Column:
        key = cells.fold(name)
        own = {cells.fold(each): form for each, form in source.dates.items()} if source else {}
        stated = own.get(key) or self.stated_dates.get(key)
        if not stated and key in self.outcomes:
            is_duration = times.format_of(name, sample_words(column)) == times.DURATION
            stated = times.DURATION if is_duration else NOT_DATES
        likely = self.likely_dates.get(key)
        return dated(column, name, stated, likely, key in self.as_written, self.serial)


@dataclass(frozen=True)
class Sheet:
    table: Table
    left_out: dict[str, list[int]] = field(default_factory=dict)  # what they were -> their lines
    misshapen: dict[int, str] = field(default_factory=dict)  # line -> what is wrong with it
    remarks: dict[str, list[int]] = field(default_factory=dict)  # what was done -> to which lines
    title: str | None = None  # where the file holds other tables
    header_row: tuple[int, ...] = ()


def find_header(rows: Sequence[Row], request: Request) -> tuple[int, int]:
    """The index of the header, and how many of the wanted names it holds."""
    filled = [[text for cell in row if (text := _name(cell))] for row in rows[:TITLE_ROWS]]
    wanted = request.headings - {"1"}  # as in `exposure: 1`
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
    sample = list(islice(grid, SAMPLE_ROWS + max(source.header_row, default=0)))
    rows = _heading_rows(sample, origin, source, request)
    at, heading = rows[-1], _texts(sample[row] for row in rows)
    body = sample[at + 1 :]
    header = column_names(heading, _texts(body[:OPENING_ROWS]))
    apart = fractions_apart(header, _texts(body[:OPENING_ROWS]))
    if apart:
        body = [_with_fractions(row, apart) for row in body]
        grid = (_with_fractions(row, apart) for row in grid)
    chosen = request.columns_to_read(header, len(body), lambda at: _is_text(body, at))
    reading = _Reading(header, heading, chosen, request, body)
    reading.read(enumerate(chain(body, grid), start=at + 2))
    titles = [row + 1 for row in range(at) if row not in rows and any(map(_name, sample[row]))]
    left_out = {Message("what is above the header"): titles, **reading.left_out}
    likely = _likely_decimal(body, separator)
    columns = {
        at: typed_column(header[at], given, source, request, likely)
        for at, given in reading.columns()
    }
    table = assemble(columns, header, origin, reading.lines, request)
    left_out = {why: lines for why, lines in left_out.items() if lines}
    remarks: dict[str, list[int]] = {
        Message("read {column} with the thirds beside it", column=header[at - 1]): reading.lines
        for at in apart
    }
    return Sheet(table, left_out, reading.misshapen, remarks, header_row=tuple(r + 1 for r in rows))


def _with_fractions(row: Row, apart: list[int]) -> Row:
    joined = [*row]
    for at in apart:
        if at < len(row) and (end := _name(row[at])):
            joined[at - 1 : at + 1] = _name(row[at - 1]) + " " * ("/" in end) + end, ""
    return joined


def typed_column(
    name: str, given: Row | NDArray, source: FileSpec, request: Request, likely: str = "."
) -> Column:
    """Cells, or an array of numbers, as a column. Every source ends here, so they all agree."""
    key = cells.fold(name)
    if isinstance(given, np.ndarray):
        column = numbers_column(given)
    else:
        if key in request.outcomes and {Merged, MergedText} & set(map(type, given)):
            given = ["" if type(cell) in (Merged, MergedText) else cell for cell in given]
        decimal = "." if key in request.as_written else source.decimal
        blanks = _blanks(source, request, key)
        column = read_column(given, blanks, decimal, likely)
        column = (
            replace(column, withheld=_withheld(given, blanks))
            if key in request.outcomes
            else column
        )
    codes = [cells.number_in(text) for text in _blanks(source, request, key)]
    if (is_code := np.isin(column.numbers, codes)).any() and column.kind != "truth":
        if key in request.as_written:  # `blank: [0]` leaves the id `00` alone.
            is_code &= np.isin(column.labels, source.blank)
        column = column.blanked(is_code)
    return (
        request.dated(name, column, source) if request.wants(name) or not request.wanted else column
    )


def _blanks(source: FileSpec, request: Request, key: str) -> set[str]:
    hidden = request.hidden if key in request.outcomes else ()
    texts = (text for text in source.blank if cells.fold(text) not in hidden)
    return {cells.as_it_looks(cells.tidy(text)) for text in texts}


def _withheld(given: Row, blanks: set[str]) -> NDArray[np.object_] | None:
    """The text of each cell that hides a count and that `blank` has emptied."""
    if not (hiding := set(filter(hides_a_count, blanks))):
        return None
    return np.array([text if text in hiding else "" for text in map(_name, given)], dtype=object)


def assemble(
    columns: Mapping[int, Column],
    header: Sequence[str],
    origin: str,
    lines: Sequence[int],
    request: Request,
) -> Table:
    """`columns` are those that were read, by their position in the header."""
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        positions.setdefault(name, []).append(at)
    positions.pop("", None)
    named: dict[str, Column] = {}
    for name, places in positions.items():
        copies = [columns[at] for at in places if at in columns]
        named |= _copies(name, copies, origin, request) if copies else {}
    row_numbers = np.arange(1, len(lines) + 1)
    stored = named.pop(ROW_NUMBER, None)
    if stored is not None and (np.abs(stored.numbers) < 2**53).all():
        row_numbers = stored.numbers.astype(np.intp)
    unread = [name for name, places in positions.items() if columns.keys().isdisjoint(places)]
    known = [name for name in positions if name in named or name in unread]
    known += [name for name in named if name not in positions]
    return Table(
        in_one_zone(named), origin, np.array(lines, dtype=np.intp), row_numbers, tuple(known)
    )


def _copies(name: str, copies: list[Column], origin: str, request: Request) -> dict[str, Column]:
    """Columns with one name are `name (1)`, `name (2)` and so on, and `name` too if they agree."""
    if len(copies) == 1:
        return {name: copies[0]}
    numbered = {f"{name} ({number})": copy for number, copy in enumerate(copies, start=1)}
    if not any(differs(copies[0], copy).any() for copy in copies[1:]):
        chosen = {each: c for each, c in numbered.items() if cells.fold(each) in request.wanted}
        return {name: copies[0], **chosen}
    if cells.fold(name) in request.wanted:
        raise mistake(
            f"{origin} has {len(copies)} columns called `{name}`, and they differ",
            f"choose one, counting from the left: {listed(f'`{each}`' for each in numbered)}; "
            "inside an expression, keep the backticks",
        )
    return numbered


def _is_text(body: list[Row], at: int) -> bool:
    """Whether a column's first cells are mostly words."""
    filled = [text for row in body[:50] if at < len(row) and (text := _name(row[at]))]
    return 2 * sum(map(cells.is_number, filled)) < len(filled)


def _heading_rows(sample: list[Row], origin: str, source: FileSpec, request: Request) -> list[int]:
    if not any(_name(cell) for row in sample for cell in row):
        remedy = "give it a row of column names, then one row for each observation"
        raise mistake(f"{origin} is empty", remedy, place_of(source.file))
    for line in source.header_row:
        if line > len(sample) or not any(map(_name, sample[line - 1])):
            raise mistake(
                f"`header_row` is {line}, but that row of {origin} is empty",
                f"the column names seem to be in row {find_header(sample, request)[0] + 1}",
                place_of(source.file),
            )
    if source.header_row:
        return sorted({line - 1 for line in source.header_row})
    at = find_header(sample, request)[0]
    if not (
        rows := [at] if request.wanted else heading_rows(_texts(sample[: at + OPENING_ROWS]), at)
    ):
        raise mistake(
            f"{origin}, row {at + 1}: this looks like data, and no row above it names the columns",
            f"add a row of names; or if these are the names, say so with `header_row: {at + 1}`",
            place_of(source.file),
        )
    return rows


def _texts(rows: Iterable[Row]) -> list[list[str]]:
    return [[*map(_name, row)] for row in rows]


def _name(cell: object) -> str:
    return cells.unescape(cells.tidy(cells.text_of(cell)))


def _likely_decimal(body: list[Row], separator: str | None) -> str:
    """The decimal mark for a column whose own cells, such as `1,234`, do not show it."""
    sample = {c for c in islice(chain.from_iterable(body), SAMPLE_CELLS) if isinstance(c, str)}
    if separator == "," and {*"".join(sample)}.isdisjoint(",，"):
        return "."
    proved = cells.decimal_marks(map(cells.tidy, sample))
    if separator == ",":
        return cells.UNCLEAR if proved == {","} else "."
    return proved.pop() if len(proved) == 1 else cells.UNCLEAR


class _Reading:
    """One pass over the rows below a header, which keeps only the chosen columns' cells."""

    def __init__(
        self,
        header: list[str],
        heading: list[list[str]],
        chosen: list[int],
        request: Request,
        sample: list[Row],
    ) -> None:
        self.header, self.chosen, self.request = header, chosen, request
        self.named = [at for at, name in enumerate(header) if name]
        self.heading = [self._folded(row) for row in heading]
        self.least_width = self._least_width(sample)
        self.cells: list[Any] = []
        self.lines: list[int] = []
        self.left_out: dict[str, list[int]] = {_REPEAT: [], _NOTE: []}
        self.misshapen: dict[int, str] = {}
        self.possible_footnotes: set[int] = set()

    def read(self, rows: Iterable[tuple[int, Row]]) -> None:
        first, second = (self.named * 2)[:2]
        width, unusual = (
            len(self.header),
            {"", self.header[first].lower(), *(row[0] for row in self.heading)},
        )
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
            if self._folded(row) in self.heading:
                self.left_out[_REPEAT].append(line)
                return False
            # A comma in a note parts it into cells.
            is_prose = len(row) != width and not any(cells.is_number(_name(c)) for c in row)
            if (is_lone or is_prose) and self._reads_as_footnote(line, filled[0]):
                self.possible_footnotes.add(line)
        if len(row) < self.least_width or any(map(_name, row[width:])):
            self.misshapen[line] = f"has {len(row)} cells, but the header has {width}"
        return True

    def _folded(self, row: Row) -> list[str]:
        return [cells.fold(_name(row[at])) if at < len(row) else "" for at in self.named]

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
