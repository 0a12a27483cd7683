"""xlsx, xlsb, xls and ods. Calamine reads the values, and we look up what it does not tell.

It lays out every cell up to the farthest, so a sheet's span is checked before it does.
"""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from bayesspec.data import cells
from bayesspec.data.dates import SERIAL_1904
from bayesspec.data.reading.archives import member_bytes, open_zip
from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.grids import HIDDEN, Grid, read_grids
from bayesspec.data.reading.sheet import Row, Sheet

_FILLED = rb"""["'][^<>]{0,200}(?<!/)>\s*<[^/]"""  # the rest of a cell that has more than a style
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^<>]* hidden="(?:1|true)")[^<>]* r="(\d+)"')
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*))?'
)
_ODS_VALUES = {"office:value-type", "office:value"}
# As xlsx, ods and xls say that day 0 is in 1904. In xls, two records follow each other.
_FROM_1904 = re.compile(rb'date1904="(?:1|true)"|null-date[^<>]*"1904|\x22\0\x02\0\x01\0\x0e\0\x02')


@dataclass
class _Layout:
    """What a sheet's XML says beside its values. Rows and columns count from 0."""

    hidden: list[int] = field(default_factory=list)
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # only of ods
    uncomputed: dict[int, list[int]] = field(default_factory=dict)  # row -> columns


def read_workbook(file: Contents) -> Sheet:
    archive = open_zip(file) if file.raw.startswith(b"PK") else None
    names = archive.namelist() if archive else []
    main = next((name for name in ("xl/workbook.xml", "content.xml") if name in names), None)
    settings = member_bytes(archive, main) if archive and main else file.raw
    layouts = _ods_layouts(file, settings) if main == "content.xml" else {}
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.raw))

    def load(title: str) -> Grid:
        layout = layouts.get(title, _Layout())
        if archive and main == "xl/workbook.xml":
            layout = _xlsx_layout(file, archive, settings, title)
        sheet = book.get_sheet_by_name(title, load_merged_cells=not layouts)
        ranges = () if layouts else sheet.merged_cell_ranges
        merges = layout.merges + [(top, left, bottom) for (top, left), (bottom, _) in ranges]
        return Grid(partial(_rows, sheet, layout.uncomputed), merges, {HIDDEN: layout.hidden})

    if _FROM_1904.search(settings):
        file = replace(file, request=replace(file.request, serial=SERIAL_1904))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
    return read_grids(file, [sheet.name for sheet in sheets], load, hidden)


def _rows(sheet: Any, uncomputed: Mapping[int, list[int]]) -> Iterator[Row]:
    """A sheet's rows from A1 on, with an error cell as its text, as a CSV export has it."""
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid += [[]] * (max(uncomputed, default=-1) + 1 - len(grid))
    for at, given in enumerate(grid):
        row = [cell if type(cell) in (str, float) else _plain(cell) for cell in given]
        for column in uncomputed.get(at, ()):
            row += [""] * (column + 1 - len(row))
            row[column] = cells.NO_STORED_VALUE
        yield row


def _plain(cell: object) -> str | float:
    if type(cell) is int:
        return float(cell)
    return cell.value if isinstance(cell, CellError) else cells.text_of(cell)


def _xlsx_layout(file: Contents, archive: ZipFile, book: bytes, title: str) -> _Layout:
    sheet = next(s for s in fromstring(book).iterfind(".//{*}sheet") if s.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(member_bytes(archive, "xl/_rels/workbook.xml.rels"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    xml = member_bytes(archive, target[1:] if target[:1] == "/" else f"xl/{target}")
    if filled := re.findall(rb""" r=["']([A-Z]{1,3})\d+""" + _FILLED, xml):
        right = max(set(filled), key=_column)
        bottom = max(map(int, re.findall(rb""" r=["'][A-Z]+(\d+)""" + _FILLED, xml)))
        whose = f"sheet {title}, whose cells reach {right.decode()}{bottom}"
        file.require_span(bottom, _column(right) + 1, len(xml), whose)
    layout = _Layout([int(row) - 1 for row in _HIDDEN_ROW.findall(xml)])
    # A formula that nothing has computed would read as a blank, or as a zero that stands in.
    formulas = _FORMULA_CELL.findall(xml)
    are_stand_ins = b"fullCalcOnLoad" in book and all(v in (b"", b"0") for *_, v in formulas)
    for letters, row, attributes, value in formulas:
        if (are_stand_ins or not value) and b't="str"' not in attributes:
            layout.uncomputed.setdefault(int(row) - 1, []).append(_column(letters[:3]))
    return layout


def _column(letters: bytes) -> int:
    return sum((code - 64) * 26**at for at, code in enumerate(reversed(letters))) - 1


def _ods_layouts(file: Contents, xml: bytes) -> dict[str, _Layout]:
    """Each sheet's layout. A row or a cell can stand for any number of copies of itself."""
    layouts: dict[str, _Layout] = {}
    title, rows, column, width, is_hidden = "", range(0), 0, 0, False

    def start(tag: str, given: dict[str, str]) -> None:
        nonlocal title, rows, column, width, is_hidden
        if tag == "table:table":
            title, rows, width = given.get("table:name", ""), range(0), 0
            layouts[title] = _Layout()
        elif tag == "table:table-row":
            rows = range(rows.stop, rows.stop + int(given.get("table:number-rows-repeated", 1)))
            column, is_hidden = 0, given.get("table:visibility", "visible") != "visible"
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            left, column = column, column + int(given.get("table:number-columns-repeated", 1))
            if any(key.startswith(("office:", "table:formula")) for key in given):
                width, layout = max(width, column), layouts[title]
                file.require_span(rows.stop, width, len(xml), f"sheet {title}")
                layout.hidden += rows if is_hidden else ()
                is_hidden = False
                if "table:formula" in given and not given.keys() & _ODS_VALUES:
                    layout.uncomputed.setdefault(rows.start, []).append(left)
                if (down := int(given.get("table:number-rows-spanned", 1))) > 1:
                    layout.merges.append((rows.start, left, rows.start + down - 1))

    parser = ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml, True)
    return layouts
