"""Files that hold several grids: workbooks, and the web pages that sites send as workbooks."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from bayesspec.data import cells
from bayesspec.data.reading.sheet import (
    TITLE_ROWS,
    Merged,
    Request,
    Row,
    Sheet,
    damaged,
    find_header,
    read_sheet,
)
from bayesspec.errors import listed, mistake, place_of, suggest
from bayesspec.spec.schema import FileSpec

type Grid = Callable[[], Iterator[Row]]

MAX_SPAN = 1_000  # HTML's own limit on `colspan`
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*))?'
)


def read_workbook(
    raw: bytes, name: str, source: FileSpec, request: Request
) -> tuple[Sheet, str | None]:
    """The table, and the title of its sheet if there are others."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        tables = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in tables if sheet.visible == SheetVisibleEnum.Visible]
        if source.sheet is not None:
            titles = [_stated_sheet([sheet.name for sheet in tables], name, source.sheet)]
        merges = b"opendocument.spreadsheet" not in raw[:200]  # The library has none for ods.
        sheets = {t: book.get_sheet_by_name(t, load_merged_cells=merges) for t in titles}
        grids: dict[str, Grid] = {t: partial(_rows, sheet, {}) for t, sheet in sheets.items()}
        title = _choose_sheet(grids, name, source, request)
        uncomputed = _uncomputed_cells(raw, title)
    except (CalamineError, zipfile.BadZipFile, SyntaxError) as error:
        raise damaged(name, "a workbook", error, source) from None
    origin = f"{name}, sheet {title}" if len(tables) > 1 else name
    sheet = read_sheet(_rows(sheets[title], uncomputed), origin, source, request, None)
    return sheet, title if len(tables) > 1 else None


def _rows(sheet: Any, uncomputed: Mapping[int, list[int]]) -> Iterator[Row]:
    """A sheet's rows from A1 on, with an error cell as its text, as a CSV export has it."""
    from python_calamine import CellError, MergedCellsNotLoaded, MergedCellsNotSupported

    def plain(cell: object) -> str | float:
        if type(cell) is int:
            return float(cell)
        return cell.value if isinstance(cell, CellError) else cells.text_of(cell)

    merges: dict[int, list[tuple[int, int]]] = {}
    try:
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merges.setdefault(top, []).append((left, bottom))
    except (MergedCellsNotLoaded, MergedCellsNotSupported):
        pass
    carried: dict[int, tuple[int, Any]] = {}
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid += [[]] * (max(uncomputed, default=0) + 1 - len(grid)) if uncomputed else []
    for at, given in enumerate(grid):
        row = [cell if type(cell) in (str, float) else plain(cell) for cell in given]
        for column in uncomputed.get(at, ()):
            row += [""] * (column + 1 - len(row))
            row[column] = cells.NO_STORED_VALUE
        for column, (bottom, cell) in carried.items():
            if at <= bottom and column < len(row):
                row[column] = cell
        for column, bottom in merges.get(at, ()):
            if column < len(row):
                carried[column] = bottom, _repeated(row[column])
        yield row


def _repeated(cell: str | float) -> str | float:
    return Merged(cell) if isinstance(cell, float) else cell


def _uncomputed_cells(raw: bytes, title: str) -> dict[int, list[int]]:
    """For each row of an xlsx sheet, the formulas that a program wrote and nothing has computed.

    They would read as blanks, or as the zeros that stand in until a spreadsheet opens the file.
    """
    from xml.etree.ElementTree import fromstring

    if not raw.startswith(b"PK"):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(raw))
    try:
        book = archive.read("xl/workbook.xml")
        sheet = next(s for s in fromstring(book).iterfind(".//{*}sheet") if s.get("name") == title)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.get("Target", "") for each in links if each.get("Id") == link)
        formulas = _FORMULA_CELL.findall(
            archive.read(target[1:] if target[:1] == "/" else f"xl/{target}")
        )
    except (KeyError, StopIteration):  # It is not xlsx, but ods or xlsb.
        return {}
    are_stand_ins = b"fullCalcOnLoad" in book and all(v in (b"", b"0") for *_, v in formulas)
    found: dict[int, list[int]] = {}
    for letters, row, attributes, value in formulas:
        if (are_stand_ins or not value) and b't="str"' not in attributes and 0 < int(row) <= 2**20:
            column = sum((code - 64) * 26**at for at, code in enumerate(reversed(letters[:3])))
            found.setdefault(int(row) - 1, []).append(column - 1)
    return found


def is_page(text: str) -> bool:
    return bool(re.match(r"\s*<[!?a-zA-Z]", text) and re.search(r"<(?:ss:)?table\b", text, re.I))


def read_page(text: str, name: str, source: FileSpec, request: Request) -> tuple[Sheet, str | None]:
    """As `read_workbook`, for HTML and for Excel's XML of 2003. Tables are known by number."""
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = etree.fromstring(text.encode(errors="replace"), parser)
    tables = [] if page is None else list(page.iter("table", "ss:table"))
    for element in page.iter("br", "script", "style") if tables else ():
        element.text = " "
    grids: dict[str, Grid] = {
        str(number): partial(_table_rows, table) for number, table in enumerate(tables, start=1)
    }
    if source.sheet is not None:
        stated = _stated_sheet(list(grids), name, source.sheet)
        grids = {stated: grids[stated]}
    title = _choose_sheet(grids, name, source, request)
    origin = f"{name}, table {title}" if len(tables) > 1 else name
    sheet = read_sheet(grids[title](), origin, source, request, None)
    return sheet, title if len(tables) > 1 else None


def _table_rows(table: Any) -> Iterator[Row]:
    carried: dict[int, tuple[int, str | float]] = {}  # column -> last row, and the cell
    for at, line in enumerate(table.xpath("tr | row | */tr")):
        found = {column: cell for column, (bottom, cell) in carried.items() if at <= bottom}
        column = 0
        for element in line.xpath("td | th | cell"):
            column = max(column, _whole(element, "ss:index") - 1)
            while column in found:
                column += 1
            found[column] = cell = " ".join("".join(element.itertext()).split())
            if below := max(_whole(element, "rowspan") - 1, _whole(element, "ss:mergedown")):
                carried[column] = at + below, _repeated(float(cell) if _is_count(cell) else cell)
            across = max(_whole(element, "colspan") - 1, _whole(element, "ss:mergeacross"))
            found |= dict.fromkeys(range(column + 1, column + across + 1), "")
        yield [found.get(column, "") for column in range(max(found, default=-1) + 1)]


def _whole(element: Any, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", element.get(attribute, ""))
    return min(int(digits[1]), MAX_SPAN) if digits else 0


def _is_count(text: str) -> bool:
    return re.fullmatch("0|[1-9][0-9]{0,14}", text) is not None


def _stated_sheet(titles: list[str], name: str, stated: str) -> str:
    for title in sorted(titles, key=lambda title: title != stated):
        if cells.fold(title) == cells.fold(stated):
            return title
    remedy = suggest(stated, titles, "sheets")
    raise mistake(f"{name} has no sheet `{stated}`", remedy, place_of(stated))


def _choose_sheet(grids: Mapping[str, Grid], name: str, source: FileSpec, request: Request) -> str:
    """The one sheet that has the most of the wanted columns; with none wanted, the fullest."""
    if len(grids) == 1:
        return next(iter(grids))
    openings = {title: list(islice(grid(), TITLE_ROWS)) for title, grid in grids.items()}
    scores = {title: find_header(rows, request)[1] for title, rows in openings.items()}
    best = [title for title in scores if scores[title] == max(scores.values())]
    if not best or (len(best) > 1 and scores[best[0]]):
        raise mistake(
            f"{name} has {len(best)} sheets with the columns that the spec uses",
            f"name one with `sheet`: {listed(best)}",
            place_of(source.file),
        )
    return max(best, key=lambda title: sum(cell != "" for row in openings[title] for cell in row))
