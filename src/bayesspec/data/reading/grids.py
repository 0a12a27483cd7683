"""Cells in rows and columns, of which a workbook or a web page can hold several sets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from bayesspec.data import cells
from bayesspec.data.reading.contents import Contents, TooWide
from bayesspec.data.reading.sheet import TITLE_ROWS, Merged, MergedText, Row, Sheet, read_sheet
from bayesspec.messages import Message

SHEET = Message("sheet")
HIDDEN = Message("kept the rows that the workbook hides")


@dataclass(frozen=True)
class Grid:
    """Rows and columns count from 0."""

    rows: Callable[[], Iterable[Row]]
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # top, left and bottom
    remarks: dict[str, list[int]] = field(default_factory=dict)  # what was done -> to which rows
    left_out: dict[str, list[int]] = field(default_factory=dict)  # what they were -> the rows


def read_grids(
    file: Contents,
    titles: Sequence[str],
    load: Callable[[str], Grid],
    hidden: Sequence[str] = (),
    noun: str = SHEET,
) -> Sheet:
    """The table in the grid that suits the spec. A `hidden` one is read only if it is named."""
    load, too_wide = cache(load), []

    def opening(title: str) -> list[Row]:
        try:
            return list(islice(load(title).rows(), TITLE_ROWS))
        except TooWide as error:
            too_wide.append((title, error))
            return []

    title = file.stated(titles) or file.fittest([t for t in titles if t not in hidden], opening)
    grid, origin = load(title), f"{file.name}, {noun} {title}" if len(titles) > 1 else file.name
    sheet = read_sheet(_unmerged(grid), origin, file.source, file.request, None)
    if too_wide and not any(map(file.request.wants, sheet.table.known)):
        raise too_wide[0][1]
    unread = {
        Message(
            "did not look at {noun} {title}, which spans too many cells", noun=noun, title=title
        )
        for title, error in too_wide
    }
    return replace(
        sheet,
        title=title if len(titles) > 1 else None,
        left_out=sheet.left_out | _lines(grid.left_out),
        remarks=sheet.remarks
        | _lines(grid.remarks)
        | dict.fromkeys(sorted(unread), sheet.table.lines.tolist()),
    )


def _lines(rows: Mapping[str, list[int]]) -> dict[str, list[int]]:
    return {what: [row + 1 for row in each] for what, each in rows.items() if each}


def _unmerged(grid: Grid) -> Iterator[Row]:
    """The rows, with each merged cell repeated down its first column."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for top, left, bottom in grid.merges:
        starts.setdefault(top, []).append((left, bottom))
    carried: dict[int, tuple[int, str | float]] = {}
    for at, row in enumerate(grid.rows()):
        if carried := {column: cell for column, cell in carried.items() if at <= cell[0]}:
            row = [carried[c][1] if c in carried else cell for c, cell in enumerate(row)]
        for left, bottom in starts.get(at, ()):
            if left < len(row):
                carried[left] = bottom, _repeated(row[left])
        yield row


def _repeated(cell: str | float) -> str | float:
    if isinstance(cell, float):
        return Merged(cell)
    return MergedText(cell) if cells.is_number(cells.tidy(cell)) else cell
