"""Tables whose columns come with a type: pandas, Polars, Arrow and Parquet; and a spec's rows."""

import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells
from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.header import ROW_NAMES
from bayesspec.data.reading.sheet import Request, Sheet, assemble, typed_column
from bayesspec.errors import SpecError, mistake, place_of
from bayesspec.spec.schema import FileSpec

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    """One column of a frame. Only a column that is read is converted, so others can be anything."""

    name: str
    is_filled: Mask
    is_text: bool
    values: Callable[[], NDArray | list[Any]]  # an array of numbers, or else Python's own values
    note: str = ""  # what its values were read as, where there was a choice


def read_frame(frame: Any, source: FileSpec, request: Request) -> Sheet:
    library = type(frame).__module__.partition(".")[0]
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        series = of_pandas(frame)
    elif library == "polars" and hasattr(frame, "get_columns"):
        series = [_of_polars(column) for column in frame.get_columns()]
    elif hasattr(frame, "__arrow_c_stream__") and library not in ("pandas", "polars"):
        series = _of_arrow_stream(frame)
    else:
        raise _not_a_table(frame)
    return _read(series, "the DataFrame", source, request)


def read_parquet(file: Contents) -> Sheet:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(io.BytesIO(file.raw))
    about = parquet.metadata
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    # A run of equal values takes no room here, and two bytes a cell as CSV.
    file.require_size(max(unpacked, 2 * about.num_rows * about.num_columns))
    table = parquet.read()
    series = [*map(_of_arrow, table.schema, table.columns)]
    # pandas keeps its index as the last columns or, if that is a range, as a remark.
    for index in reversed((table.schema.pandas_metadata or {}).get("index_columns", ())):
        if isinstance(index, str):
            level = series.pop([each.name for each in series].index(index))
            if not index.startswith("__index_level_"):
                series.insert(0, level)
            elif level.is_text and ROW_NAMES not in [each.name for each in series]:
                series.insert(0, replace(level, name=ROW_NAMES))
        elif index["name"] is not None and index["name"] not in table.column_names:
            numbers = pa.chunked_array([index["start"] + index["step"] * np.arange(len(table))])
            series.insert(0, _of_arrow(pa.field(str(index["name"]), numbers.type), numbers))
    return _read(series, file.name, file.source, file.request)


def read_fittest(file: Contents, frames: Mapping[str, list[Series]], unit: str = "row") -> Sheet:
    """Of a file's frames, the one that suits the spec."""
    titles = [*frames]
    title = file.stated(titles) or file.fittest(titles, lambda t: [[s.name for s in frames[t]]])
    origin = f"{file.name}, {title}" if len(titles) > 1 else file.name
    table = _read(frames[title], origin, file.source, file.request).table
    return Sheet(replace(table, unit=unit), title=title if len(titles) > 1 else None)


def listed_series(name: str, values: list[Any]) -> Series:
    is_filled = np.array([value is not None and value != "" for value in values], dtype=bool)
    return Series(name, is_filled, str in map(type, values), lambda: values)


def read_inline(
    rows: Sequence[Mapping[str, str | None]], section: str, source: FileSpec, request: Request
) -> Sheet:
    tidied = [{cells.tidy(name): cell or "" for name, cell in row.items()} for row in rows]
    header = list(dict.fromkeys(name for row in tidied for name in row))
    columns = {
        at: typed_column(name, [row.get(name, "") for row in tidied], source, request)
        for at, name in enumerate(header)
        if name
    }
    places = [place for row in rows if (place := place_of(next(iter(row), None))) and place.line]
    if len(places) < len(rows):
        lines, unit = list(range(1, len(rows) + 1)), "row"
    else:
        lines, unit = [place.line for place in places], "spec line"
    return Sheet(replace(assemble(columns, header, f"`{section}.rows`", lines, request), unit=unit))


def _read(series: list[Series], origin: str, source: FileSpec, request: Request) -> Sheet:
    if not series:
        raise mistake(f"{origin} has no columns", "give it one column for each thing recorded")
    header = [cells.unescape(cells.tidy(each.name)) for each in series]
    is_filled = np.any([each.is_filled for each in series], axis=0) | (len(series) < 2)
    rows, columns = np.flatnonzero(is_filled), {}
    for at in request.columns_to_read(header, len(rows), lambda at: series[at].is_text):
        try:
            given = _cells(values := series[at].values(), rows)
        except (ArithmeticError, NotImplementedError, TypeError, ValueError) as error:
            if request.wants(header[at]):
                fact = f"{origin}: the column `{header[at]}` cannot be read: {error}"
                raise mistake(fact, "convert it to numbers, dates or text") from None
        else:
            # A time that came with a type was not written with its zone, so no id shows that.
            has_zone = isinstance(values, list) and any(getattr(v, "tzinfo", 0) for v in values)
            asked = replace(request, as_written=frozenset()) if has_zone else request
            column = typed_column(header[at], given, source, asked)
            columns[at] = replace(column, note=column.note or series[at].note)
    return Sheet(assemble(columns, header, origin, (rows + 1).tolist(), request))


def _cells(values: NDArray | list[Any], rows: NDArray[np.intp]) -> NDArray | list[str | float]:
    if isinstance(values, np.ndarray):
        # A short float goes through its shortest digits, so that a float32 0.2 is 0.2.
        is_short = values.dtype.kind == "f" and values.itemsize < 8
        return (values[rows].astype(str) if is_short else values[rows]).astype(float)
    kept = values if len(rows) == len(values) else [values[row] for row in rows.tolist()]
    return [cell if type(cell) in (str, float) else cells.text_of(cell) for cell in kept]


def of_pandas(frame: Any) -> list[Series]:
    levels = [name for name in frame.index.names if name is not None]
    if len(set(levels)) < len(levels):
        raise mistake(
            f"the DataFrame's index has two levels called `{max(levels, key=levels.count)}`",
            "give each its own name with `rename_axis`, or drop one with `droplevel`",
        )
    is_text = frame.index.nlevels == 1 and frame.index.dtype.kind == "O"
    names = [ROW_NAMES] if is_text and not levels else frame.index.names
    index = [
        (name, frame.index.get_level_values(at).to_series())
        for at, name in enumerate(names)
        if name is not None and name not in list(frame.columns)
    ]
    return [_pandas_series(name, series) for name, series in [*index, *frame.items()]]


def _pandas_series(name: object, series: Any) -> Series:
    if re.match(r"period\[Q-(?!DEC)", series.dtype.name):  # A fiscal Q1 is not January's.
        series = series.dt.start_time
    is_filled = series.notna().to_numpy()
    is_text, is_category = series.dtype.kind in "OUT", series.dtype.name == "category"

    def values() -> NDArray | list[Any]:
        if series.dtype.kind == "f" or (is_category and series.cat.categories.dtype.kind == "f"):
            return np.asarray(series.to_numpy(na_value=np.nan))
        if series.dtype.kind in "iu":
            numbers = series.to_numpy(dtype=float, na_value=np.nan)
            if _are_exact(numbers):
                return numbers
        given = series.astype(object).tolist()
        return [cell if known else "" for cell, known in zip(given, is_filled, strict=True)]

    if is_text:
        is_filled = is_filled & np.array(
            [type(c) is not str or c != "" for c in series.tolist()], bool
        )
    parts = name if isinstance(name, tuple) else (name,)
    words = [cells.text_of(part) for part in parts]
    return Series(" ".join(filter(None, words)), is_filled, is_text, values)


def _of_polars(column: Any) -> Series:
    import pyarrow as pa

    if not column.dtype.is_object():
        try:
            table = column.to_frame().to_arrow()
            return _of_arrow(table.field(0), table.column(0))
        except pa.ArrowException:  # Arrow has no 128-bit integers.
            pass
    return Series(column.name, column.is_not_null().to_numpy(), False, column.to_list)


def _of_arrow_stream(frame: Any) -> list[Series]:
    import pyarrow as pa

    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError):
        raise _not_a_table(frame) from None
    return [*map(_of_arrow, table.schema, table.columns)]


def _of_arrow(field: Any, column: Any) -> Series:
    import pyarrow as pa
    from pyarrow import types

    if frequency := _frequency(field):
        import pandas as pd

        counts = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return _pandas_series(
            field.name, pd.Series(pd.PeriodIndex.from_ordinals(counts, freq=frequency))
        )
    kind = column.type.value_type if types.is_dictionary(column.type) else column.type
    is_text = types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)

    def values() -> NDArray | list[Any]:
        plain = column.cast(kind) if types.is_dictionary(column.type) and not is_text else column
        if types.is_floating(kind) or (types.is_integer(kind) and _are_exact(plain.to_numpy())):
            return plain.to_numpy()
        if types.is_timestamp(kind):  # Python has no nanoseconds.
            plain = plain.cast(pa.timestamp("us", kind.tz), safe=False)
        return plain.to_pylist()

    is_filled = ~column.is_null(nan_is_null=types.is_floating(column.type)).to_numpy()
    if is_text:
        is_filled &= np.array(values(), dtype=object) != ""
    return Series(field.name, is_filled, is_text, values)


def _frequency(field: Any) -> str | None:
    """That of pandas' periods. Arrow has their type only once pandas has told it."""
    about = field.metadata or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(about[b"ARROW:extension:metadata"])["freq"]
    return getattr(field.type, "freq", None)


def _are_exact(whole_numbers: NDArray) -> bool:
    """Whole numbers beyond 2^53 are ids, whose last digits a float would lose."""
    return not (np.abs(whole_numbers.astype(float)) >= 2**53).any()


def _not_a_table(given: object) -> SpecError:
    remedy = "pass a pandas, Polars or Arrow table, or name a file in the spec's `data.file`"
    for method in ("collect", "to_frame"):
        if hasattr(given, method):
            remedy = f"make it one with `.{method}()`"
    if isinstance(given, Mapping | list | np.ndarray):
        remedy = "make it one with `pandas.DataFrame(...)`"
    return mistake(f"`data` is a {type(given).__name__}, not a DataFrame", remedy)
