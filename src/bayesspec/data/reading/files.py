"""Each source of a table: delimited text, a workbook, Parquet, a DataFrame or rows in the spec."""

import csv
import hashlib
import io
import re
import stat
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesspec.data import cells
from bayesspec.data.column import Column, numbers_column
from bayesspec.data.reading.sheet import (
    TITLE_ROWS,
    Request,
    Row,
    Sheet,
    assemble,
    find_header,
    read_sheet,
    text_column,
)
from bayesspec.data.table import Table
from bayesspec.errors import SpecError, listed, mistake, place_of, suggest
from bayesspec.runtime.decoding import decode
from bayesspec.spec.schema import FileSpec

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MAX_FILE_BYTES = 2**30
SEPARATORS = ",\t;|"

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAVE_AGAIN = "export it again as CSV, xlsx or Parquet, with no password"


@dataclass(frozen=True)
class Source:
    name: str
    sha256: str  # of the file's bytes, or else of the cells that were read
    encoding: str | None = None


def read_file(source: FileSpec, folder: Path, request: Request) -> tuple[Sheet, Source]:
    name = PureWindowsPath(source.file or "").name  # It knows both kinds of slash.
    raw = _read_bytes(source, folder)
    digest = hashlib.sha256(raw).hexdigest()
    if source.sha256 is not None and source.sha256.strip().lower() != digest:
        raise mistake(
            f"the data changed: {name} is not the file that `sha256` describes",
            f"restore the original file, or accept this one with `sha256: {digest}`",
            place_of(source.sha256),
        )
    suffix = Path(name).suffix.lower()
    if raw.startswith(b"PAR1") or suffix == ".parquet":
        return _read_parquet(raw, name, source, request), Source(name, digest)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix == ".xlsx":
        return _read_workbook(raw, name, source, request), Source(name, digest)
    text, encoding = _decode(raw, name, source)
    return _read_text(text, name, source, request), Source(name, digest, encoding)


def _read_bytes(source: FileSpec, folder: Path) -> bytes:
    given, place = source.file or "", place_of(source.file)
    if re.match(r"[a-zA-Z][\w+.-]+://", given):
        remedy = "download the file, put it beside the spec, and give its name"
        raise mistake(f"`{given}` is a URL, and bayesspec never fetches data", remedy, place)
    path = folder / given
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise mistake(f"`{given}` is {kind}", "name a CSV, TSV, xlsx or Parquet file", place)
        if status.st_size > MAX_FILE_BYTES:
            remedy = "export only the columns that the spec uses, or save it as Parquet"
            raise mistake(f"`{given}` is larger than the limit of 1 GiB", remedy, place)
        with path.open("rb") as file:
            return file.read(status.st_size)
    except FileNotFoundError:
        raise mistake(f"there is no file `{given}`", _where_to_look(path), place) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        remedy = "check the path and the file's permissions"
        raise mistake(f"`{given}` cannot be read: {reason}", remedy, place) from None


def _where_to_look(path: Path) -> str:
    suffixes = {".csv", ".tsv", ".xlsx", ".parquet", path.suffix.lower()}
    nearby = sorted(p.name for p in path.parent.glob("*.*") if p.suffix.lower() in suffixes)
    rule = "a path starts from the folder that holds the spec"
    return f"{suggest(path.name, nearby, 'tables there')}; {rule}" if nearby else rule


def _decode(raw: bytes, name: str, source: FileSpec) -> tuple[str, str]:
    try:
        return decode(raw, source.encoding)
    except LookupError:
        fact = f"there is no text encoding called `{source.encoding}`"
        remedy = "common ones are utf-8, utf-16, cp1252, cp1250, cp932 and gbk"
    except ValueError:
        fact = f"{name} is not text in {source.encoding or 'any of the usual encodings'}"
        remedy = "save it as CSV in UTF-8, or name its encoding, as in `encoding: cp1250`"
    raise mistake(fact, remedy, place_of(source.encoding or source.file))


def _read_text(text: str, name: str, source: FileSpec, request: Request) -> Sheet:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = text.removesuffix("\x1a")  # DOS programs end a file with it.
    declared = None if source.header_row == 1 else _SEPARATOR_LINE.match(text)
    if declared:
        text = text[declared.end() :]
    separator = _stated_separator(source) or (declared and declared[1])
    separator = separator or max(SEPARATORS, key=lambda each: _fitness(text, each, request))
    return read_sheet(_records(text, separator, name, source), name, source, request, separator)


def _stated_separator(source: FileSpec) -> str | None:
    if source.separator is None:
        return None
    separator = _SEPARATOR_WORDS.get(source.separator.lower(), str(source.separator))
    if len(separator) != 1 or separator in '"\r\n':
        raise mistake(
            f"`{source.separator}` cannot separate cells",
            'give one character in quotes, as in `separator: ";"`, or `separator: tab`',
            place_of(source.separator),
        )
    return separator


def _fitness(text: str, separator: str, request: Request) -> tuple[int, int, int]:
    """How many wanted names a separator reveals, and how well its rows then fit the header."""
    opening = io.StringIO(text[:1_000_000], newline="")
    rows = list(islice(csv.reader(opening, delimiter=separator), TITLE_ROWS)) or [[]]
    at, matches = find_header(rows, request.wanted)
    width = len(rows[at])
    return matches, Counter(map(len, rows[at:]))[width] if width > 1 else 0, max(map(len, rows))


def _records(text: str, separator: str, name: str, source: FileSpec) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    finished = 0
    try:
        for finished, row in enumerate(reader, start=1):  # noqa: B007
            yield row
    except csv.Error:
        raise mistake(
            f"{name}, row {finished + 1}: a cell opens with a quote but does not end with one",
            'close the quote at the end of the cell; a quote inside a cell is doubled: "a ""b"" c"',
            place_of(source.file),
        ) from None


def _read_workbook(raw: bytes, name: str, source: FileSpec, request: Request) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        tables = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in tables if sheet.visible == SheetVisibleEnum.Visible]
        if source.sheet is not None:
            names = [_stated_sheet([sheet.name for sheet in tables], name, source.sheet)]
        grids = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in names}
    except CalamineError as error:
        raise _damaged(name, "a workbook", error, source) from None
    title = _choose_sheet(
        {title: _rows(grid) for title, grid in grids.items()}, name, source, request
    )
    origin = f"{name}, sheet {title}" if len(tables) > 1 else name
    return read_sheet(_rows(grids[title]), origin, source, request, None)


def _rows(grid: Any) -> Iterator[Row]:
    for row in grid.iter_rows() if grid.height else ():
        yield [cell if type(cell) in (str, float) else cells.text_of(cell) for cell in row]


def _stated_sheet(titles: list[str], name: str, stated: str) -> str:
    for title in sorted(titles, key=lambda title: title != stated):
        if cells.fold(title) == cells.fold(stated):
            return title
    remedy = suggest(stated, titles, "sheets")
    raise mistake(f"{name} has no sheet `{stated}`", remedy, place_of(stated))


def _choose_sheet(
    grids: Mapping[str, Iterator[Row]], name: str, source: FileSpec, request: Request
) -> str:
    """The one sheet that has the most of the wanted columns."""
    openings = {title: list(islice(rows, TITLE_ROWS)) for title, rows in grids.items()}
    scores = {
        title: (find_header(rows, request.wanted)[1], bool(rows))
        for title, rows in openings.items()
    }
    best = [title for title in scores if scores[title] == max(scores.values())]
    if not best or (len(best) > 1 and scores[best[0]][0]):
        raise mistake(
            f"{name} has {len(best)} sheets with the columns that the spec uses",
            f"name one with `sheet`: {listed(best)}",
            place_of(source.file),
        )
    return best[0]


def _read_parquet(raw: bytes, name: str, source: FileSpec, request: Request) -> Sheet:
    import pandas as pd
    from pyarrow import ArrowException

    try:
        frame = pd.read_parquet(io.BytesIO(raw), dtype_backend="numpy_nullable")
        return read_frame(frame, name, source, request)  # Damaged text shows only here.
    except (ArrowException, OSError, LookupError, TypeError, ValueError) as error:
        raise _damaged(name, "Parquet", error, source) from None


def _damaged(name: str, form: str, error: Exception, source: FileSpec) -> SpecError:
    fact = f"{name} cannot be read as {form}: {str(error).strip()[:200]}"
    return mistake(fact, _SAVE_AGAIN, place_of(source.file))


def read_frame(frame: "DataFrame", origin: str, source: FileSpec, request: Request) -> Sheet:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    header = [cells.tidy(cells.text_of(name)) for name in frame.columns]
    is_filled = frame.notna().any(axis=1).to_numpy() | (len(header) < 2)
    frame, lines = frame[is_filled], (np.flatnonzero(is_filled) + 1).tolist()
    columns = [
        (header[at], _typed_column(header[at], frame.iloc[:, at], source, request))
        for at in request.columns_to_read(header, len(frame))
    ]
    table = assemble(columns, header, origin, lines, source, request)
    return Sheet(table)


def _typed_column(name: str, series: "Series", source: FileSpec, request: Request) -> Column:
    if series.dtype.kind in "iuf" and not source.blank:
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        # Whole numbers beyond 2^53 are ids, whose last digits a float would lose.
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return numbers_column(numbers)
    given = series.astype(object).where(series.notna(), "").tolist()
    texts = [cell if type(cell) is str else cells.text_of(cell) for cell in given]
    return text_column(name, texts, source, request, ".")


def read_inline(
    rows: Sequence[Mapping[str, str | None]], section: str, source: FileSpec, request: Request
) -> Sheet:
    tidied = [{cells.tidy(name): cell or "" for name, cell in row.items()} for row in rows]
    header = list(dict.fromkeys(name for row in tidied for name in row))
    columns = [
        (name, text_column(name, [row.get(name, "") for row in tidied], source, request, "."))
        for name in (header[at] for at in request.columns_to_read(header, len(rows)))
    ]
    places = [place for row in rows if (place := place_of(next(iter(row), None))) and place.line]
    if len(places) < len(rows):
        lines, unit = list(range(1, len(rows) + 1)), "row"
    else:
        lines, unit = [place.line for place in places], "spec line"
    return Sheet(assemble(columns, header, f"`{section}.rows`", lines, source, request, unit))


def digest_of(table: Table) -> str:
    digest = hashlib.sha256()
    for name, column in table.columns.items():
        texts = [] if column.texts is None else column.texts.tolist()
        digest.update("\0".join([name, *texts]).encode(errors="replace") + column.numbers.tobytes())
    return digest.hexdigest()
