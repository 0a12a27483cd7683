"""The record of what was read, and of what each step did to it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table, shorten

FIRST_ROWS = 5
LARGE_SHARE = 0.2


@dataclass(frozen=True)
class Source:
    name: str  # with no folder
    sha256: str  # of the file's bytes, or else of the cells that were read
    encoding: str | None = None
    example: str | None = None  # where the encoding is a guess, a word as it was read
    sheet: str | None = None  # where the file has several

    def to_json(self) -> dict[str, str]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class RowName:
    row: int  # as an editor or a spreadsheet counts
    label: str = ""


@dataclass(frozen=True)
class Loss:
    """Rows that were left out for want of a value, to an extent that can bias the answers."""

    kind: Literal["blanks", "hidden-counts"]
    rows: int
    of: int
    columns: tuple[str, ...]
    texts: tuple[str, ...] = ()  # the cells that stood for hidden counts


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    rows_before: int
    rows_after: int
    changed: int
    first_rows: tuple[RowName, ...] = ()  # of those that it left out or changed
    blanks: int = 0  # how many of them it left out for a blank
    blank_columns: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "step": self.name,
            "description": self.description,
            "rows_before": self.rows_before,
            "rows_after": self.rows_after,
            "changed": self.changed,
            "first_rows": [{"row": row.row, "label": row.label} for row in self.first_rows],
        }


def removal(name: str, description: str, table: Table, removed: NDArray[np.bool_]) -> Step:
    count = int(removed.sum())
    return Step(name, description, len(table), len(table) - count, count, named(table, removed))


def change(name: str, description: str, table: Table, changed: NDArray[np.bool_]) -> Step:
    return Step(
        name, description, len(table), len(table), int(changed.sum()), named(table, changed)
    )


def named(table: Table, rows: NDArray[np.bool_]) -> tuple[RowName, ...]:
    """The first few of some rows, by their place and their label or id."""
    first = table.take(np.flatnonzero(rows)[:FIRST_ROWS])
    parts = [first.labels(name) for name in table.naming if name in table]
    return tuple(
        RowName(line, shorten(" ".join(filter(None, words))))
        for line, *words in zip(first.lines.tolist(), *parts, strict=True)
    )
