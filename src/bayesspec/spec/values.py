"""The kinds of value that a spec's keys take. YAML gives them all as text."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from numbers import Number, Real
from os import PathLike
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Discriminator,
    PlainSerializer,
    PlainValidator,
    Tag,
    WithJsonSchema,
)


def _words(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Number | PathLike | date):
        return str(value)
    raise ValueError("a single value")


def _cell(value: Any) -> str | None:
    is_nan = isinstance(value, float) and value != value
    return None if value is None or is_nan else _words(value)


def _number(value: Any) -> Any:
    """Reads `1e3`, `.9` and full-width digits, and keeps every digit of a long seed."""
    if isinstance(value, bool):
        raise ValueError("a number")
    if isinstance(value, str):
        with suppress(ArithmeticError, ValueError):
            number = Decimal(unicodedata.normalize("NFKC", value))
            return int(number) if abs(number) < 1e30 and number % 1 == 0 else float(number)
    return value


def _is_usable(number: Any) -> bool:
    return isinstance(number, Real) and abs(float(number)) <= 1e30


def _range(value: Any) -> tuple[float, float]:
    ends = [_number(end) for end in value] if isinstance(value, list | tuple) else []
    if len(ends) != 2 or not all(map(_is_usable, ends)) or ends[0] > ends[1]:
        raise ValueError("a range")
    return ends[0], ends[1]


def _scores(value: Any) -> dict[str, float]:
    """A list scores its first 1, and the others 0."""
    if isinstance(value, Mapping):
        scores = {_words(name): _number(score) for name, score in value.items()}
    else:
        names = value if isinstance(value, list | tuple) else [value]
        scores = {_words(name): int(not position) for position, name in enumerate(names)}
        scores = scores if len(scores) == len(names) else {}
    if not scores or not all(map(_is_usable, scores.values())):
        raise ValueError("some scores")
    return scores


def _listed(value: Any) -> Any:
    return (value,) if isinstance(value, str | Number | Mapping) else value


def one_or_more(item: Any) -> BeforeValidator:
    """Lets a list of one be written without its brackets."""
    return BeforeValidator(_listed, json_schema_input_type=item | list[item])


# Unlike `str`, this keeps a `Text`, and so the place where it was written.
Words = Annotated[
    str,
    PlainValidator(_words),
    PlainSerializer(str, return_type=str),
    WithJsonSchema({"type": ["string", "number", "boolean"]}),
]
Cell = Annotated[
    str | None,
    PlainValidator(_cell),
    PlainSerializer(str, return_type=str, when_used="unless-none"),
    WithJsonSchema({"type": ["string", "number", "boolean", "null"]}),
]
WordsOrMapping = Annotated[
    Annotated[Words, Tag("<words>")] | Annotated[dict[Words, Words], Tag("<mapping>")],
    Discriminator(lambda value: "<mapping>" if isinstance(value, Mapping) else "<words>"),
]
Names = Annotated[tuple[Words, ...], one_or_more(Cell)]
Range = Annotated[
    tuple[float, float],
    PlainValidator(_range),
    PlainSerializer(list, return_type=list[float]),
    WithJsonSchema({"type": "array", "minItems": 2, "maxItems": 2}),
]
Scores = Annotated[
    dict[str, float],
    PlainValidator(_scores),
    PlainSerializer(dict, return_type=dict[str, float]),
    WithJsonSchema({"type": ["object", "array", "string"]}),
]
Rows = tuple[dict[Words, Cell], ...]
AS_NUMBER = BeforeValidator(_number)
