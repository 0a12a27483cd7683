"""Single cells: the number that a text spells, and the text that a value is given."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

TRUTHS = {"false": 0.0, "true": 1.0}
UNCLEAR = "?"  # In place of a decimal mark: nothing says whether it is a point or a comma.

_PADDING = " \t\r\n\v\f\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_ASCII_FORMS = str.maketrans("０１２３４５６７８９．，＋－−–", "0123456789.,+---")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_GROUP_MARK = re.compile("[, '’\u00a0\u2009\u202f]")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(
    rf"[+-]?[1-9]\d{{0,2}}(?:(?:,\d\d)*,\d{{3}}|(?:{_GROUP_MARK.pattern}\d{{3}})+)(?:\.\d*)?",
    re.ASCII,
)
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.ASCII | re.IGNORECASE)
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_FORMULA = re.compile("'*[-=+@\t\r＝＋－＠]")


def fold(name: str) -> str:
    """A name without the differences that people do not mean: case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def number_in(text: str) -> float:
    """The number that a text spells with a decimal point, or NaN."""
    if _PLAIN.fullmatch(text) or _INFINITE.fullmatch(text):
        return float(text)
    if _GROUPED.fullmatch(text):
        return float(_GROUP_MARK.sub("", text))
    return TRUTHS.get(text.lower(), math.nan)


def is_number(text: str) -> bool:
    """Whether a text spells a number with either decimal mark."""
    return not (math.isnan(number_in(text)) and math.isnan(number_in(swap_marks(text))))


def reads_two_ways(text: str) -> bool:
    return _TWO_WAYS.fullmatch(text) is not None


def swap_marks(text: str) -> str:
    return text.translate(_SWAPPED_MARKS)


def decimal_mark(text: str) -> str | None:
    """The decimal mark that a number proves: a comma in `0,5` and `1.234.567`, none in `1,234`."""
    if "." not in text and "," not in text:
        return None
    with_point = not math.isnan(number_in(text))
    with_comma = not math.isnan(number_in(swap_marks(text)))
    return None if with_point == with_comma else "." if with_point else ","


def decimal_marks(texts: Iterable[str]) -> set[str]:
    return {mark for text in texts if (mark := decimal_mark(text))}


def tidy(text: str) -> str:
    """A cell without its padding, and with ASCII digits and signs if it is a number."""
    text = text.strip(_PADDING)
    if text.isascii():
        return text
    narrow = text.translate(_ASCII_FORMS)
    return narrow if is_number(narrow) else text


def text_of(value: object) -> str:
    """The text of a cell that came with a type, from a workbook or a DataFrame."""
    match value:
        case str():
            return str(value)
        case None:
            return ""
        case bool() | np.bool_():
            return "true" if value else "false"
        case float():
            return number_texts(np.array([value + 0.0]))[0]
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def number_texts(numbers: NDArray[np.float64]) -> list[str]:
    """The shortest texts that read back to the same bits, without `.0`; NaN is blank."""
    # The JSON writer prints floats several times faster than `repr`.
    listing = to_json(numbers.tolist()).decode()[1:-1] + ","
    return listing.replace(".0,", ",").replace("NaN", "").split(",")[: len(numbers)]


def escape(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _PLAIN.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text
