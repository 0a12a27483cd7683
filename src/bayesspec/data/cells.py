"""Single cells: the number that a text spells, and the text that a value is given."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bayesspec.language.quoting import TRUTHS

NO_STORED_VALUE = "#UNCOMPUTED!"  # in place of a formula that a workbook holds no result for
UNCLEAR = "?"  # In place of a decimal mark: nothing says whether it is a point or a comma.

_PADDING = " \t\r\n\v\f\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_ASCII_FORMS = str.maketrans("０１２３４５６７８９．，＋－−–", "0123456789.,+---")
_INNER_MARK = re.compile(r"(?<![^\W\d])[.,]")  # not the point of `kr.`
_GROUP_MARK = re.compile("[, '’\u00a0\u2009\u202f]")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_BARE_LIST = re.compile(r"(?:-?\d+(?:\.\d+)?,)*+", re.ASCII)
_GROUPED = re.compile(
    rf"[+-]?[1-9]\d{{0,2}}(?:(?:,\d\d)*,\d{{3}}|(?:{_GROUP_MARK.pattern}\d{{3}})+)(?:\.\d*)?",
    re.ASCII,
)
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.ASCII | re.IGNORECASE)
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_CURRENCY = (
    r"[A-Z]{0,3}[$¢-¥֏฿₠-⃀\\]|円|元|원|zł|Kč|kr\.?|Fr\.|Ft|Rs\.?"
    "|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|KRW|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|SGD|HKD"
)
# `-$5`, `$-5`, `5 €`, `31%` and the accountant's `($5)`
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:(?P<before>{_CURRENCY}|%) ?(?P<late>\()?)?"
    rf"(?P<digits>[-+]?[\d.,](?:[\d.,'’ ]*\d)?) ?(?P<after>{_CURRENCY}|%|‰)?(?P<close>\))?"
)
_ACCOUNTANTS_ZERO = re.compile(r"(?<=[$£¥€]) *-$|^- *(?=[$£¥€]$)")
MAY_BE_AMOUNT = re.compile(
    r"[- ]*[$£¥€]|[^a-z\d]{0,7}\d|\W*(?:kr|zł|Fr\.|Ft|Rs)|[¼-¾⅐-⅞↉]"
)  # a quick first look
TRIANGLES = ("▲", "△")  # Japanese tables' minus
# `143 1/3` and `61⅓`. Of bare ones only thirds count, since `3/10` is as often a date or a score.
_FRACTION = re.compile(r"(?:(\d+)[ +]|(?=[0-2]/3$)|(?=\d+⁄))(\d\d?)[/⁄](\d\d?)", re.ASCII)
_VULGAR = re.compile(" ?([¼-¾⅐-⅞↉])$")
_PERCENT_EXPONENTS = {"%": -2, "‰": -3}
_NO_VALUE = re.compile(
    r"[-–—−.?_ ]+|#?n[/.]?[ad]\.?|nan|null|none|missing|unknown|not (?:available|applicable)"
    r"|#[a-z/0]+[!?]|no data|:|・+|不明|不詳"
)
_DECOMPOSED = re.compile(".[\u0300-\u036f\u3099\u309a\u1161-\u11ff]+")
_FORMULA = re.compile("'*[-=+@\t\r＝＋－＠]")


@lru_cache(maxsize=4096)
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


def are_bare_numbers(given: Sequence[Any]) -> bool:
    """Whether all are texts such as `-1.5`, which need no tidying and which `float` reads."""
    if {*map(type, given)} != {str}:
        return False
    listing = ",".join(given) + ","
    return listing.count(",") == len(given) and _BARE_LIST.fullmatch(listing) is not None


def amount_in(text: str) -> float:
    """As `number_in`, and also for `31%`, which is 0.31, `$5`, `▲5` and `6 1/3`."""
    if not math.isnan(number := number_in(text)):
        return number
    digits, unit = split_unit(text)
    if math.isnan(number := number_in(digits)):
        return _fraction_in(text)
    # In decimal, since 5.52 / 100 is not the float that 0.0552 is.
    return float(Decimal(repr(number)).scaleb(_PERCENT_EXPONENTS.get(unit, 0)))


def _fraction_in(text: str) -> float:
    spelled = _VULGAR.sub(lambda part: " " + unicodedata.normalize("NFKC", part[1]), text)
    if not (found := _FRACTION.fullmatch(_narrow(spelled).strip())):
        return math.nan
    whole, top, bottom = map(float, found.groups("0"))
    return (whole * bottom + top) / bottom if top < bottom else math.nan


def _narrow(text: str) -> str:
    """Text with ASCII for its wide forms. Raised and circled digits are marks, and stay."""
    if text.isascii() or any(unicodedata.category(letter) == "No" for letter in text):
        return text
    return unicodedata.normalize("NFKC", text).translate(_ASCII_FORMS)


def split_unit(text: str) -> tuple[str, str]:
    """The signed digits of an amount, and its symbol. Other text has no symbol."""
    has_triangle = text.startswith(TRIANGLES)
    narrow = _narrow("-" + text[1:] if has_triangle else text)
    found = _AMOUNT.fullmatch(_ACCOUNTANTS_ZERO.sub("0", narrow))
    if not found or (found["before"] and found["after"]):
        return text, ""
    if not (unit := found["before"] or found["after"] or "") and not has_triangle:
        return text, ""
    if bool(found["open"] or found["late"]) != bool(found["close"]):
        return text, ""
    sign = "-" if found["close"] else found["sign"] or ""
    return sign + found["digits"], unit


def unlike_units(texts: Iterable[str]) -> tuple[str, str] | None:
    """Two cells that cannot be on one scale: `$5` and `€5`, or `5%` and `20`.

    So are `▲5` and `△5`, since beside the other one triangle can mean plus.
    """
    examples: dict[str, str] = {}
    signs: dict[str, str] = {}
    for text in texts:
        if text.startswith(TRIANGLES) and is_number(text):
            signs.setdefault(text[0], text)
        if unit := split_unit(text)[1]:
            examples.setdefault(unit, text)
        elif abs(number_in(text)) > 1:
            examples.setdefault("", text)
    if "%" not in examples:
        examples.pop("", None)
    first, second, *_ = [*(signs if len(signs) > 1 else examples).values(), "", ""]
    return (first, second) if second else None


def means_no_value(text: str) -> bool:
    """Whether a cell is a usual way to say that there is no value, such as `N/A` or `-`."""
    return _NO_VALUE.fullmatch(fold(text)) is not None


def is_number(text: str) -> bool:
    """Whether a text spells a number or an amount, with either decimal mark."""
    return not (math.isnan(amount_in(text)) and math.isnan(amount_in(swap_marks(text))))


def reads_two_ways(text: str) -> bool:
    return _TWO_WAYS.fullmatch(split_unit(text)[0]) is not None


def swap_marks(text: str) -> str:
    return _INNER_MARK.sub(lambda mark: "." if mark[0] == "," else ",", text)


def decimal_mark(text: str) -> str | None:
    """The decimal mark that a number proves: a comma in `0,5` and `1.234.567`, none in `1,234`."""
    if "." not in text and "," not in text:
        return None
    with_point = not math.isnan(amount_in(text))
    with_comma = not math.isnan(amount_in(swap_marks(text)))
    return None if with_point == with_comma else "." if with_point else ","


def decimal_marks(texts: Iterable[str]) -> set[str]:
    return {mark for text in texts if (mark := decimal_mark(text))}


def tidy(text: str) -> str:
    """A cell without its padding, and with ASCII digits and signs if it is a number."""
    text = text.strip(_PADDING)
    if text.isascii():
        return text
    narrow = text.translate(_ASCII_FORMS)
    return narrow if is_number(narrow) and not split_unit(narrow)[1] else text


def as_it_looks(text: str) -> str:
    """Text without the differences that cannot be seen: no-break spaces, and accents set apart."""
    text = text.replace("\u00a0", " ")
    # Composing everything would also replace the variant kanji that some names are written with.
    return _DECOMPOSED.sub(lambda letters: unicodedata.normalize("NFC", letters[0]), text)


def text_of(value: object) -> str:
    """The text of a cell that came with a type, from a workbook or a DataFrame."""
    match value:
        case str():
            return str(value)
        case bytes():
            return value.decode()
        case None:
            return ""
        case bool() | np.bool_():
            return "true" if value else "false"
        case float():
            return number_texts(np.array([value + 0.0]))[0]
        case np.floating():  # Its shortest digits, so that a float32 0.2 is 0.2.
            return text_of(float(str(value)))
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case datetime():
            return value.isoformat(" ")
        case timedelta():  # pandas' and Python's own spellings differ.
            return str(timedelta(seconds=value.total_seconds()))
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
