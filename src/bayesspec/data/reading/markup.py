"""Web pages, as a browser shows their tables, and Excel's XML of 2003."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import fromstring

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from bayesspec.data.dates import SERIAL_1904
from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.grids import HIDDEN, Grid, read_grids
from bayesspec.data.reading.sheet import Sheet
from bayesspec.messages import Message

MAX_COLSPAN = 1_000  # HTML's own limit
_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
_NEVER_SHOWN = "[hidden], script, style, del, s, strike, rt"
_DISPLAY = re.compile(r"(?<![\w-])(display|visibility)\s*:\s*(\w+)", re.IGNORECASE)
_COMMENT_OR_AT_RULE = re.compile(
    r"/\*.*?(?:\*/|$)|<!--|-->|@[^{};@]*\{(?:[^{}]|\{[^{}]*\})*+\}", re.S
)


class _Cell(NamedTuple):
    value: str | float
    across: int = 1
    down: int = 1
    column: int = 0  # the first at which it can stand


def read_page(file: Contents) -> Sheet:
    page = LexborHTMLParser(file.text)
    unseen = _unseen(page)
    for block in page.css("table :is(br, p, div, li, td td)"):
        block.insert_before(" ")
    tables = {str(number): table for number, table in enumerate(page.css("table"), start=1)}
    return read_grids(
        file, [*tables], lambda t: _table(file, tables[t], unseen), noun=Message("table")
    )


def _unseen(page: LexborHTMLParser) -> dict[int, bool]:
    """The elements that the page's own styles hide, that are struck out, or that mark a note.

    Each has whether it also gives up its place.
    """
    styles = _COMMENT_OR_AT_RULE.sub("", " ".join(style.text() for style in page.css("style")))
    styled = [(node, "display: none") for node in page.css(_NEVER_SHOWN)]
    for selector, _, rules in (rule.partition("{") for rule in styles.split("}")):
        with suppress(SelectolaxError):  # A browser too passes over a selector that it lacks.
            styled += [
                (node, rules) for node in (_DISPLAY.search(rules) and page.css(selector)) or ()
            ]
    styled += [(node, node.attrs.sget("style")) for node in page.css("[style]")]
    last = {
        (node.mem_id, key): how
        for node, css in styled
        for key, how in _DISPLAY.findall(css.lower())
    }
    # A raised number before a slash is the top of a fraction.
    marks = (s for s in page.css("sup") if not (s.next and s.next.text().startswith(("/", "⁄"))))
    unseen = {node: False for (node, _), how in last.items() if how in ("hidden", "collapse")}
    unseen |= {node: True for (node, _), how in last.items() if how == "none"}
    return unseen | {node.mem_id: True for node in marks}


def _table(file: Contents, table: Any, unseen: dict[int, bool]) -> Grid:
    """A browser puts the head first and the foot last. No cell spans beyond its own section."""
    lines: list[list[_Cell]] = []
    hidden, trimmed = [], {}

    def text(node: Any) -> str:
        if node.mem_id not in unseen:
            gap = " " * (node.tag == "sup")
            return node.text_content or gap + "".join(map(text, node.iter(include_text=True)))
        if node.text().strip():
            trimmed[len(lines)] = True
        return ""

    for section in (s for tag in ("thead", "tbody", "tfoot") for s in _children(table, tag)):
        rows = _children(section, "tr")
        for at, row in enumerate(rows):
            line, left = [], len(rows) - at
            if row.mem_id in unseen or section.mem_id in unseen:
                hidden.append(len(lines))
            else:
                for cell in _children(row, "td", "th"):
                    words, given = " ".join(text(cell).split()), cell.attributes
                    across = min(_whole(given.get("colspan"), 1) or 1, MAX_COLSPAN)
                    down = min(_whole(given.get("rowspan"), 1) or left, left)
                    line += [] if unseen.get(cell.mem_id) else [_Cell(words, across, down)]
            lines.append(line)
    return replace(
        _laid_out(file, lines, "a table"),
        remarks={
            Message("read cells without footnote marks, and hidden or struck-out text"): [*trimmed]
        },
        left_out={Message("rows that the page hides"): hidden},
    )


def _children(node: Any, *tags: str) -> list[Any]:
    return [child for child in node.iter() if child.tag in tags]


def read_excel_xml(file: Contents) -> Sheet:
    book = fromstring(file.text.lstrip())
    sheets = {sheet.get(f"{_EXCEL}Name", ""): sheet for sheet in book.iterfind("{*}Worksheet")}
    if book.find(".//{*}Date1904") is not None:
        file = replace(file, request=replace(file.request, serial=SERIAL_1904))

    def load(title: str) -> Grid:
        lines: list[list[_Cell]] = []
        hidden = []
        for row in sheets[title].iterfind("{*}Table/{*}Row"):
            at = _whole(row.get(f"{_EXCEL}Index"), 1) - 1
            file.require_span(at, 1, len(file.text), f"sheet {title}")
            lines += [[]] * (at - len(lines))
            hidden += [len(lines)] * (row.get(f"{_EXCEL}Hidden") == "1")
            lines.append([*_excel_cells(row)])
        return replace(
            _laid_out(file, lines, f"sheet {title}", is_full=True), remarks={HIDDEN: hidden}
        )

    return read_grids(file, [*sheets], load)


def _excel_cells(row: Any) -> Iterator[_Cell]:
    for cell in row.iterfind("{*}Cell"):
        data = cell.find("{*}Data")
        value: Any = "" if data is None else "".join(data.itertext())
        if value and data.get(f"{_EXCEL}Type") == "Number":
            with suppress(ValueError):
                value = float(value)
        elif value and data.get(f"{_EXCEL}Type") == "DateTime":  # A time alone is on day 0.
            value = value.removeprefix("1899-12-31T").removesuffix("T00:00:00.000")
        across, down, index = (
            _whole(cell.get(_EXCEL + key), 0) for key in ("MergeAcross", "MergeDown", "Index")
        )
        yield _Cell(value, across + 1, down + 1, index - 1)


def _whole(text: str | None, default: int) -> int:
    return int(digits[1]) if text and (digits := re.match(r"\s*([0-9]{1,9})", text)) else default


def _laid_out(
    file: Contents, lines: Iterable[list[_Cell]], whose: str, is_full: bool = False
) -> Grid:
    """HTML's table model: a cell takes the next place that no cell from above reaches into.

    In a grid that `is_full`, a row that stops short has blanks; in a page, it may have shifted.
    """
    rows, merges = [], []
    taken: list[int] = []  # for each column, the first row in which it is free
    for at, line in enumerate(lines):
        row: list[str | float] = []
        for cell in line:
            left = max(len(row), cell.column)
            while left < len(taken) and taken[left] > at:
                left += 1
            if (right := left + cell.across) > len(taken):
                file.require_span(at + 1, right, len(file.text), whose)
                taken += [0] * (right - len(taken))
            row += [*[""] * (left - len(row)), cell.value, *[""] * (cell.across - 1)]
            if cell.down > 1:
                taken[left:right] = [at + cell.down] * cell.across
                merges.append((at, left, at + cell.down - 1))
        file.require_span(at + 1, len(taken), len(file.text), whose)
        reach = max(
            (c + 1 for c in range(len(row), len(taken)) if is_full or taken[c] > at), default=0
        )
        rows.append(row + [""] * (reach - len(row)))
    return Grid(lambda: rows, merges)
