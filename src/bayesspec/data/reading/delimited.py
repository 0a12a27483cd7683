"""Text whose cells are parted by commas, tabs, semicolons or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.sheet import TITLE_ROWS, Request, Row, Sheet, find_header, read_sheet
from bayesspec.errors import mistake, place_of
from bayesspec.spec.schema import FileSpec

SEPARATORS = ",\t;|"

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(file: Contents) -> Sheet:
    name, source, request = file.name, file.source, file.request
    csv.field_size_limit(2**30)
    text = file.text.removesuffix("\x1a")  # DOS programs end a file with it.
    declared = None if source.header_row == (1,) else _SEPARATOR_LINE.match(text)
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
    at, matches = find_header(rows, request)
    width = len(rows[at])
    return matches, Counter(map(len, rows[at:]))[width] if width > 1 else 0, max(map(len, rows))


def _records(text: str, separator: str, name: str, source: FileSpec) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    finished, last_line, written = 0, 0, None
    while True:
        try:
            for row in reader:
                finished, last_line = finished + 1, reader.line_num
                yield row
            return
        except csv.Error as error:
            if reader.line_num > last_line + 1 or "expected after" not in str(error):
                raise mistake(
                    f"{name}, row {finished + 1}: a cell opens with a quote but "
                    "does not end with one",
                    "close the quote at the end of the cell; "
                    'a quote inside a cell is doubled: "a ""b"" c"',
                    place_of(source.file),
                ) from None
        # A stray quote within one line, as in the notes of some exports, cannot swallow other rows.
        written = written or io.StringIO(text, newline="").readlines()
        yield next(csv.reader([written[last_line]], delimiter=separator, skipinitialspace=True))
        finished, last_line = finished + 1, reader.line_num
