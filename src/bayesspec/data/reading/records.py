"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from bayesspec.data.reading.contents import Contents
from bayesspec.data.reading.frames import Series, listed_series, read_fittest
from bayesspec.data.reading.sheet import Sheet

type Record = dict[str, Any]

_NEXT_VALUE = re.compile(r"(?:\s|//.*)*+(?=\S)")


def read_json(file: Contents) -> Sheet:
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_int=_integer)
    values, end = [], 0
    while start := _NEXT_VALUE.match(file.text, end):
        value, end = decoder.raw_decode(file.text, start.end())
        values.append(value)
    if not (tables := dict(_tables(values[0] if len(values) == 1 else values, ""))):
        remedy = 'write one, as in [{"id": "a", "n": 9}]; in pandas, with `orient="records"`'
        raise file.mistake("is JSON with no list of records", remedy)
    series = {path or "top": _series(file, records) for path, records in tables.items()}
    return read_fittest(file, series, unit="record")


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(found := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"an object has `{max(found, key=names.count)}` twice")
    return found


def _integer(digits: str) -> float | str:
    """A long one is an id, whose last digits a float would lose."""
    return float(digits) if len(digits) < 16 else digits


def _tables(value: Any, path: str) -> Iterator[tuple[str, list[Record]]]:
    """Each table, with the keys that lead to it: records, rows under a header, or columns."""
    parts = dict(enumerate(value, start=1)) if isinstance(value, list) else value
    kinds = {*map(type, parts.values())} - {type(None)} if isinstance(parts, dict) else set()
    if isinstance(value, list) and kinds == {dict}:
        yield path, [record or {} for record in value]
    elif kinds == {list} and all(p and type(p[0]) not in (dict, list) for p in parts.values()):
        is_by_row = isinstance(value, list)
        header, *rows = value if is_by_row else [value, *zip_longest(*value.values())]
        yield path, [_object([*zip(map(str, header), row, strict=True)]) for row in rows]
    elif kinds:
        for key, part in parts.items():
            yield from _tables(part, f"{path}.{key}" if path else str(key))


def _series(file: Contents, records: list[Record]) -> list[Series]:
    flat = [dict(_fields(each)) if dict in map(type, each.values()) else each for each in records]
    names = dict.fromkeys(name for record in flat for name in record)
    file.require_span(len(flat), len(names), len(file.text), "its records")
    return [listed_series(name, [record.get(name) for record in flat]) for name in names]


def _fields(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{"a": {"b": 1}}` has the field `a.b`."""
    for key, value in record.items():
        yield from (
            _fields(value, f"{prefix}{key}.") if type(value) is dict else [(prefix + key, value)]
        )
