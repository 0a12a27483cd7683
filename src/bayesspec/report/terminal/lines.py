"""Lines and tables for a terminal. Users' words pass through `printable`, and are never markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bayesspec.errors import printable
from bayesspec.report.tables import listings

type Lines = Iterator[RenderableType]

NAME_WIDTH, SHORT_HEADING, GAP, FEWEST_COLUMNS = 44, 18, 2, 3
_JAPANESE = re.compile("[\u3000-\u30ff]")
# One wide letter or a run of narrow ones, with the brackets and stops that cling to it.
_UNBROKEN = re.compile(r"[（「［]*(?:[!-\u2e7f]+|.)[、。：）」］？ー]* *")


def line(words: str, style: str = "", indent: int = 0) -> RenderableType:
    shown = printable(words)
    text = Unspaced(shown, style) if _JAPANESE.search(shown) else Text(shown, style)
    return Padding(text, (0, 0, 0, indent), expand=False)


@dataclass(frozen=True)
class Unspaced:
    """Japanese, which rich would break inside a number, or just before a full stop."""

    words: str
    style: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Lines:
        lines = [""]
        for piece in _UNBROKEN.findall(self.words):
            if lines[-1] and cell_len(lines[-1] + piece.rstrip()) > options.max_width:
                lines.append("")
            lines[-1] += piece
        yield from (Text(each.rstrip(), self.style) for each in lines)


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1
) -> RenderableType:
    """Names and headings wrap where the terminal is narrow, and numbers do not."""
    made = Table(box=None, header_style="dim", pad_edge=False)
    for position, heading in enumerate(headings):
        justify: JustifyMethod = "left" if position < text_columns else "right"
        widest = max(map(cell_len, [*heading.split(), *(row[position] for row in rows), ""]))
        least = widest if position >= text_columns else None
        made.add_column(Text(printable(heading)), justify=justify, overflow="fold", min_width=least)
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return Padding(made, (0, 0, 0, 2), expand=False)


def show(lines: Iterable[RenderableType], console: Console | None = None) -> None:
    console = console or Console(highlight=False, emoji=False)
    if console.legacy_windows:  # It takes no escape codes, so rich must draw each line itself.
        for renderable in lines:
            console.print(renderable)
        return
    with console.capture() as captured:
        for renderable in lines:
            console.print(renderable)
    text = "".join(f"{each.rstrip()}\n" for each in captured.get().splitlines())
    console.file.write(text)
    console.file.flush()


@dataclass(frozen=True)
class FittedTable:
    """A table with as many of its first columns as fit, since a terminal would break numbers."""

    made: listings.TextTable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Lines:
        headings, rows = self.made.headings, self.made.rows
        columns = zip(headings, *rows, strict=True)
        name, *widths = (
            max(map(cell_len, [head[:SHORT_HEADING], *cells])) for head, *cells in columns
        )
        ends = accumulate((width + GAP for width in widths), initial=GAP + min(name, NAME_WIDTH))
        count = max(sum(end <= options.max_width for end in ends), FEWEST_COLUMNS)
        yield table(headings[:count], [row[:count] for row in rows])
