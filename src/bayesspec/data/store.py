"""Tables as CSV bytes, and the copy of a spec's data that a results folder keeps."""

import csv
import hashlib
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesspec.data import usage
from bayesspec.data.cells import escape, number_texts, text_of
from bayesspec.data.column import Column, dated
from bayesspec.data.dataset import Data
from bayesspec.data.dates import ISO, NOT_DATES
from bayesspec.data.reading.sheet import ROW_NUMBER
from bayesspec.data.table import Table
from bayesspec.data.words import words_within
from bayesspec.spec.outcomes import OUTCOME_KEYS
from bayesspec.spec.schema import DataSpec, FileSpec, Spec

DATA_FILE = "data.csv"
FORECAST_FILE = "forecast_data.csv"


def stored(spec: Spec, data: Data) -> tuple[Spec, dict[str, bytes]]:
    """A spec and the files from which it reads the very same rows.

    It has no steps left to run, but those that a back-test runs again for each time.
    """
    table = data.table if data.unfinished is None else data.unfinished
    files = {DATA_FILE: _table_bytes(table, spec)}
    kept: dict[str, Any] = {
        "id": spec.data.id,
        "label": spec.data.label,
        **{key: getattr(spec.data, key) for key in (*OUTCOME_KEYS, "count")},
    }
    kept |= {"ranges": spec.data.ranges, "skip": usage.NO_SKIP, "names": spec.data.names}
    if data.unfinished is not None:
        kept |= {key: getattr(spec.data, key) for key in ("define", "where", "missing")}
    section = DataSpec.model_validate(_pinned(DATA_FILE, files, table) | kept)
    forecast = spec.forecast
    if forecast is not None and data.extra is not None:
        files[FORECAST_FILE] = _table_bytes(data.extra, spec)
        pinned = _pinned(FORECAST_FILE, files, data.extra)
        forecast = forecast.model_copy(update=dict(FileSpec()) | pinned | {"rows": ()})
    elif forecast is not None and forecast.set:
        forecast = forecast.model_copy(update={"set": usage.forecast_changes(spec)})
    changes = {"data": section, "forecast": forecast, "words": words_within(spec, table)}
    return spec.model_copy(update=changes), files


def _pinned(name: str, files: Mapping[str, bytes], table: Table) -> dict[str, Any]:
    """Reading options that leave nothing to be guessed."""
    digest = hashlib.sha256(files[name]).hexdigest()
    options = {"header_row": 1, "separator": ",", "decimal": ".", "encoding": "utf-8"}
    forms = {
        heading: form
        for heading, column in table.columns.items()
        if (form := _date_format(heading, column))
    }
    return {"file": name, "sha256": digest, "dates": forms, **options}


def _date_format(name: str, column: Column) -> str | None:
    """The cells are stored in ISO form, but the spec's quoted dates keep the original order."""
    if column.doubt == "dates":
        return None
    if column.holds_dates or column.date_format:
        return (column.date_format or ISO) if np.isfinite(column.numbers).any() else NOT_DATES
    return NOT_DATES if dated(column, name, None, None, True).date_format else None


def _table_bytes(table: Table, spec: Spec) -> bytes:
    columns: dict[str, Any] = {name: column.labels for name, column in table.columns.items()}
    is_in_order = np.array_equal(table.row_numbers, np.arange(1, len(table) + 1))
    has_empty_row = np.all([column.blank for column in table.columns.values()], axis=0).any()
    if has_empty_row or not (spec.data.id or is_in_order):
        columns = {ROW_NUMBER: table.row_numbers, **columns}
    return csv_bytes(columns)


def csv_bytes(columns: Mapping[str, Sequence[Any] | np.ndarray]) -> bytes:
    """CSV that keeps every bit of a number, and in which a spreadsheet finds no formula to run."""
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(map(escape, columns))
    writer.writerows(zip(*map(_cell_texts, columns.values()), strict=True))
    content = text.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return content.encode("ascii" if content.isascii() else "utf-8-sig", errors="replace")


def _cell_texts(values: Sequence[Any] | np.ndarray) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return number_texts(values)
    texts = [value if type(value) is str else text_of(value) for value in values]
    escaped = {text: escape(text) for text in set(texts)}
    return [*map(escaped.__getitem__, texts)]
