"""The files of Stata, SPSS, SAS and R, with their labels, missing values and dates."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesspec.data import cells
from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.frames import Series, listed_series, of_pandas, read_fittest
from bayesspec.data.reading.sheet import Sheet
from bayesspec.errors import listed
from bayesspec.messages import Message

type Labels = Mapping[Any, str]

CODE = "_code"  # `sex_code` is the column `sex` without its labels
# Stata counts periods from 1960. Each of its years has 52 weeks, of which the last is long.
_STATA_PERIODS: dict[str, Callable[[int], str]] = {
    "%tm": lambda n: f"{1960 + n // 12}-{n % 12 + 1:02}",
    "%tq": lambda n: f"{1960 + n // 4}-Q{n % 4 + 1}",
    "%th": lambda n: f"{1960 + n // 2}-{6 * (n % 2) + 1:02}",
    "%tw": lambda n: str(date(1960 + n // 52, 1, 1) + timedelta(weeks=n % 52)),
}
_SPSS_DURATIONS = ("TIME", "DTIME", "MTIME", "HHMM", "MMSS")  # SAS's too; they count seconds
_R_UNITS: dict[str, Any] = {"secs": "s", "mins": "m", "hours": "h", "days": "D", "weeks": "W"}


def read_stat(function: str, file: Contents) -> Sheet:
    import pyreadstat

    encoding = {"encoding": str(file.source.encoding)} if file.source.encoding else {}

    def read(**options: Any) -> Any:
        return getattr(pyreadstat, function)(io.BytesIO(file.raw), **options, **encoding)

    about = read(metadataonly=True)[1]
    file.require_size(8 * (about.number_rows or 0) * about.number_columns)
    frame, forms = read()[0], about.original_variable_types
    # As times of day, they would start again after 24 hours.
    if timed := [name for name in frame if (forms[name] or "").startswith(_SPSS_DURATIONS)]:
        seconds = read(usecols=timed, disable_datetime_conversion=True)[0]
        frame[timed] = seconds[timed].apply(pd.to_timedelta, unit="s")
    for name, form in forms.items():
        if period := _STATA_PERIODS.get((form or "")[:3]):
            frame[name] = frame[name].astype("Int64").astype(object).map(period, "ignore")
    return read_fittest(file, {"": [*_labelled(file, frame, about.variable_value_labels)]})


def _labelled(file: Contents, frame: Any, labels: Mapping[str, Labels]) -> Iterator[Series]:
    """A column is its labels if each of its values has one, unless the outcome counts with it."""
    for series in of_pandas(frame):
        name, given = series.name, labels.get(series.name, {})
        if given and file.request.wants(name + CODE) and name + CODE not in frame:
            yield replace(series, name=name + CODE)
        values = sorted(frame[name].dropna().unique().tolist()) if given else []
        known = [(cells.text_of(value), given[value]) for value in values if value in given]
        pairs = listed((Message("{code} is {label}", code=c, label=text) for c, text in known), 6)
        if not pairs:
            yield series
        elif given.keys() >= {*values} and cells.fold(name) not in file.request.outcomes:
            words = listed_series(name, [*map(given.get, frame[name].tolist())])
            yield replace(
                words, note=Message("labels, whose codes are {column}", column=name + CODE)
            )
        else:
            yield replace(series, note=Message("codes, of which {pairs}", pairs=pairs))


def read_r(file: Contents) -> Sheet:
    import rdata

    def expand(constructor: Any, state: Any) -> Any:
        file.require_size(8 * state.value[0])  # `1:1e9` is stored as three numbers.
        return constructor(state)

    compact = rdata.parser.DEFAULT_ALTREP_MAP
    checked = {key: partial(expand, f) for key, f in compact.items() if key.startswith(b"compact")}
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D").array,
        "POSIXct": _moments,
        "difftime": lambda n, given: pd.to_timedelta(_floats(n), _R_UNITS[given["units"][0]]).array,
        "integer64": lambda bits, _: pd.array(
            [n if n > -(2**63) else None for n in bits.view(int)]
        ),
        "haven_labelled": _Labelled,
    }
    with warnings.catch_warnings(action="ignore"):  # It warns of each class that it passes over.
        parsed = rdata.parser.parse_data(file.raw, altrep_constructor_dict={**compact, **checked})
        encoding = file.source.encoding or parsed.extra.encoding or "utf-8"
        convert = rdata.conversion.SimpleConverter(classes, default_encoding=encoding).convert
        frames = {
            name: convert(each)
            for name, each in _objects(parsed.object, convert)
            if each.info.type.name == "VEC"
            and "data.frame" in rdata.conversion.convert_attrs(each, convert).get("class", ())
        }
    if not frames:
        remedy = "in R, make it one with `as.data.frame()`, and save that with `saveRDS()`"
        raise file.mistake("is a file of R's with no data frame", remedy)
    return read_fittest(file, {name: [*_labelled(file, f, f.attrs)] for name, f in frames.items()})


def _objects(node: Any, convert: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
    """The objects of a workspace, which is a linked list, or the one object of an rds file."""
    if node.info.type.name != "LIST":
        yield "", node
    while node.info.type.name == "LIST":
        yield convert(node.tag), node.value[0]
        node = node.value[1]


def _floats(numbers: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(numbers).astype(float), np.nan)


def _moments(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    return pd.to_datetime(_floats(seconds), unit="s", utc=True).round("ms").tz_convert(zone).array


class _Labelled:
    """A column as haven imports it from Stata, SPSS or SAS."""

    def __init__(self, codes: Any, attributes: Mapping[str, Any]) -> None:
        self.codes = pd.Series(codes if codes.dtype.kind in "OU" else _floats(codes))
        self.codes = self.codes.mask(self.codes.isin([*attributes.get("na_values", ())]))
        if "na_range" in attributes:
            self.codes = self.codes.mask(self.codes.between(*attributes["na_range"]))
        named: Any = attributes.get("labels")
        has_names = hasattr(named, "dim_0")
        self.labels = {code: word for word, code in named.to_series().items()} if has_names else {}


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Any:
    """A frame, whose `attrs` are its value labels. A matrix or a frame within it is no column."""
    from rdata.conversion import dataframe_constructor

    if len(columns) < len(attributes["names"]):
        raise ValueError("two of a data frame's columns have the same name")
    labelled = {name: each for name, each in columns.items() if isinstance(each, _Labelled)}
    plain = {**columns, **{name: each.codes.array for name, each in labelled.items()}}
    flat = {name: each for name, each in plain.items() if getattr(each, "ndim", 0) == 1}
    frame = dataframe_constructor(flat, attributes)
    frame.attrs = {name: each.labels for name, each in labelled.items()}
    return frame
