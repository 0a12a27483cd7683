"""Dates as people spell them, held as days since 1970-01-01, with a fraction for the time of day.

A spelling is reduced to its fields, which `strptime` reads in each order that they allow. The
order of a column is the one that suits the most of its cells.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

ISO = "%Y-%m-%d"
NOT_DATES = "none"  # as a format: the column only looks like dates
SERIAL = "serial"  # as a format: a spreadsheet's count of days, in which 25569 is 1970-01-01
SERIAL_1904 = "serial1904"  # the same in a workbook that counts from 1904, as old Macs did
UTC = "utc"  # as a format: each time is moved from its own zone to UTC
LAST_SHORT_YEAR = 2039  # 39 is 2039, and 40 is 1940

_EPOCH, _MILLISECOND, PER_DAY = datetime(1970, 1, 1), timedelta(milliseconds=1), 86_400_000
_SERIAL_OF_1970 = {SERIAL: 25569, SERIAL_1904: 24107}
# How each month's name starts in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = [
    r"jan(?:uary?|uari|v|vier|eiro|ner)?|ene(?:ro)?|gen(?:naio)?",
    r"feb(?:r|ruary?|ruari|rero|braio)?|fev(?:r|rier|ereiro)?",
    r"mar(?:ch|z|s|zo|co)?|mrz|maart|mrt",
    r"apr(?:ile?)?|a[vb]r(?:il)?",
    r"ma[yi]o?|mag(?:gio)?|mei",
    r"jun(?:e|io?|ho)?|juin|giu(?:gno)?",
    r"jul(?:y|io?|ho)?|juil(?:l|let)?|lug(?:lio)?",
    r"aug(?:ust|ustus)?|aout|ago(?:sto)?",
    r"sep(?:t|tember|ti?embre)?|set(?:tembre|embro)?",
    r"o[ck]t(?:ober|obre|ubre)?|ott(?:obre)?|out(?:ubro)?",
    r"nov(?:ember|i?embre|embro)?",
    r"de[cz](?:ember|embre|embro)?|dic(?:i?embre)?",
]
_MONTH = re.compile("|".join(f"({names})" for names in _MONTHS))
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_FILLER = re.compile(rf"\b(?:{_WEEKDAY}|of|de|at)\b|(?<=\d)(?:st|nd|rd|th|er)\b|\(\w\)|\w曜日?")
_FIELD = re.compile(r"\d+|[^\W\d_年月日년월일]+")
_MARKS = re.compile(r"[\w\s\-/.,']+")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_CLOCK = re.compile(
    r"(?:(?<=\d)t|[\s,_]+)(\d\d?)(?::|時)(\d\d)分?(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?P<zone>z|utc|[a-z]{1,3}[sd]?t)?\s*(?:([+-]\d\d??):?(\d\d)?(?::\d\d)?)?$"
)
# Hours ahead of UTC. The American names are those of RFC 5322.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "jst": 9, "kst": 9,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
# The year before each Japanese era's first, by its name and its letter.
_ERAS = {
    "令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867,
    "r": 2018, "h": 1988, "s": 1925, "t": 1911, "m": 1867,
}  # fmt: skip
_ERA_YEAR = re.compile(rf"^({'|'.join(_ERAS)}) ?(\d\d?(?!\d)|元)")
_ERA_DATE = re.compile(r"[^a-z]|.\d+(?:年|[-/.]\d+[-/.])")  # `H28.4` could be any code.
_SPAN = re.compile(r"\d\d(\d\d)[-/–](\d\d)")
_ORDERS = ("mdy", "dmy", "ymd")
# The fields of a spelling: y is a year of four digits, b a month's name, n one or two digits.
# Each gives formats that need no choice, or a format for each order of day, month and year.
_SHAPES: dict[str, str | dict[str, str]] = {
    "ynn": "%Y %m %d", "nby": "%d %m %Y", "bny": "%m %d %Y", "ybn": "%Y %m %d",
    "nbn": "%d %m %y", "bnn": "%m %d %y",
    "yn": "%Y %m", "ny": "%m %Y", "by": "%m %Y", "yb": "%Y %m",
    "nny": {"mdy": "%m %d %Y", "dmy": "%d %m %Y"},
    "nnn": {"mdy": "%m %d %y", "dmy": "%d %m %y", "ymd": "%y %m %d"},
}  # fmt: skip
# q and w are the letters of `2024-Q3` and `2024-W27`, to which a weekday can be added.
_PERIODS = ("yqn", "qny", "nqy", "ywn", "wny", "ywnn")
_LETTERS = {"q": "q", "w": "w", "wk": "w", "week": "w", "kw": "w"}
_NAMES_A_WEEK = re.compile(r"week(?!day|end|ly)|wk|woche|週", re.IGNORECASE)
_OPEN_SHAPES = ("bn", "nb")  # `Jul-24` is a month of 2024, or a day with no year.
_ALSO_WORDS = re.compile(r"\b(?:set|gen|out|mag|ago|lug)\b")  # `Set 1` is not in September.

type Reading = tuple[float, str | None]  # days, and the label of a month, quarter or week


def date_texts(days: NDArray[np.float64]) -> list[str]:
    """ISO dates, with the time of day where there is one. A number that is no date is blank."""
    texts = np.datetime_as_string(as_datetimes(days, "ms")).tolist()
    return [
        text.replace("NaT", "").replace("T", " ").removesuffix(".000").removesuffix(" 00:00:00")
        for text in texts
    ]


def as_datetimes(days: NDArray[np.float64], unit: str = "s") -> NDArray[np.datetime64]:
    milliseconds = np.where(np.abs(days) < 1e9, np.round(np.multiply(days, PER_DAY)), np.nan)
    return milliseconds.astype("datetime64[ms]").astype(f"datetime64[{unit}]")


def looks_like_date(text: str) -> bool:
    day = _split(text)[0]
    return bool(_by_order(day)) or _fields(day)[0] in _OPEN_SHAPES


def without_era(text: str) -> str:
    """`2019年5月` for `令和元年5月`. The text is in lower case."""
    return _ERA_YEAR.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text)


def has_era(text: str) -> bool:
    return _ERA_YEAR.match(_plain(text)) is not None


def zone_of(text: str) -> float | str | None:
    """A time's hours ahead of UTC; or its zone's name, if that is unknown."""
    if not (time := _CLOCK.search(_plain(text))):
        return None
    name, hours, minutes = time.groups()[-3:]
    if hours:
        return float(hours) + float(hours[0] + (minutes or "0")) / 60
    return float(_ZONES[name]) if name in _ZONES else name


def names_a_month_or_day(text: str) -> bool:
    return bool(_MONTH.fullmatch(text.lower()) or re.fullmatch(_WEEKDAY, text.lower()))


def are_codes(texts: Iterable[str]) -> bool:
    """`2009-10` is a season among `2010-11` and `2011-12`, and some other code beside `2009-14`."""
    spans = [(int(match[1]), int(match[2])) for text in texts if (match := _SPAN.fullmatch(text))]
    are_seasons = bool(spans) and all((year + 1) % 100 == second for year, second in spans)
    return are_seasons or any(second > 12 for _, second in spans)


def mentions_a_date(text: str) -> bool:
    """Whether text that is not one date holds one, as `Jul 1 - Jul 7` and `7/1` do."""
    words = re.findall(r"\b[^\W\d]+(?=\W{0,2}\d)", _ALSO_WORDS.sub("", text.lower()))
    has_month = any(map(_MONTH.fullmatch, words))
    return has_month or bool(re.search(r"^\d\d?/\d\d?$|\d[/.]\d\d?[/.]\d\d|\d[年月]", text))


def readings(texts: Iterable[str]) -> list[str]:
    """The formats that suit a column's cells best. Several mean that the cells do not decide."""
    found = {text: _by_order(text) for text in {_split(text)[0] for text in texts}}
    if spelled := sorted(t for t in found if not found[t] and _fields(t)[0] in _OPEN_SHAPES):
        choices = ("%b %y", "%b %d") if _fields(spelled[0])[0] == "bn" else ("%y %b", "%d %b")
        return [_like(spelled[0], choice) for choice in choices]
    open_texts = sorted(text for text, orders in found.items() if 0 < len(orders) < 3) or sorted(
        text for text, orders in found.items() if len(set(orders.values())) > 1
    )
    if not open_texts:
        return [ISO]
    suited = Counter(order for orders in found.values() for order in orders)
    best = [order for order in _ORDERS if suited[order] == max(suited.values())]
    outcomes = {tuple(orders.get(order) for orders in found.values()): order for order in best}
    formats: list[str] = []
    for order in sorted(outcomes.values(), key=_ORDERS.index):
        example = next(text for text in open_texts if order in found[text])
        forms = _SHAPES[_fields(example)[0]]
        formats.append(_like(example, forms[order] if isinstance(forms, dict) else forms))
    return formats


def read_date(text: str, form: str) -> Reading:
    """A cell in a column's format, or in any other spelling with that order. NaN if it is none."""
    if form in _SERIAL_OF_1970 and re.fullmatch(r"\d{5}(?:\.\d+)?", text, re.ASCII):
        return round((float(text) - _SERIAL_OF_1970[form]) * PER_DAY) / PER_DAY, None
    if form == UTC:
        zone, (days, period) = zone_of(text) or 0, read_date(text, ISO)
        ahead = math.nan if isinstance(zone, str) else zone / 24
        return round((days - ahead) * PER_DAY, 0) / PER_DAY, period
    day, clock = _split(text)
    found, order = _by_order(day), order_of(form)
    if not (order in found or form == ISO or _ISO_DAY.match(text)):
        if moment := _strptime(text, form):
            return _days(moment), _label(moment, form)
        if re.search("%[UVW]", form) and _fields(day)[0] == "yn":  # It is no month either.
            return math.nan, None
    elif order in found:
        found = {order: found[order]}
    if len(set(found.values())) != 1 or (order and order not in found):
        return math.nan, None
    days, period = next(iter(found.values()))
    return (days * PER_DAY + clock) / PER_DAY, period


def _label(moment: datetime, form: str) -> str | None:
    """That of the ISO week or the month, if the format gives no day."""
    if re.search("%[dejaAuw]", form):
        return None
    if "%V" in form:
        return moment.strftime("%G-W%V")
    return moment.isoformat()[:7] if re.search("%[mbB]", form) else None


def are_half_swapped(texts: Iterable[str], form: str) -> bool:
    """Whether a spreadsheet seems to have taken 1/7 for January 7th, and left 13/7 as text."""
    days = {_split(text)[0] for text in texts} if order_of(form) else set()
    stored = {day for day in days if _ISO_DAY.match(day)}
    could_swap = all(int(day[8:10]) <= 12 for day in stored)
    could_not = all(len(_by_order(day)) < 2 for day in days - stored)
    return bool(stored and could_swap and could_not)


@lru_cache
def order_of(form: str) -> str | None:
    """The order of month, day and year that a format gives to a date such as `7/1/2024`."""
    letters = re.findall("%-?([dmy])", re.sub("%[bB]", "%m", form))
    order = "".join(letters) + "y" * (not form.startswith("%Y") and "%Y" in form)
    return order if order in _ORDERS else None


def week_format(name: str, texts: Callable[[], Iterable[str]]) -> str | None:
    """The format of `2024-07` or 202407 under a name that says week. Others are months."""
    if not _NAMES_A_WEEK.search(name):
        return None
    found = [re.fullmatch(r"(?:19|20)\d\d([-/ ]?)[0-5]?\d", text) for text in set(texts()) if text]
    marks = [week[1] for week in found if week and len(week[0]) > 5]
    return f"%G{min(marks)}%V" if 2 * len(marks) > len(found) else None


def compact_format(name: str, numbers: NDArray[np.float64], likely: str | None) -> str | None:
    """The format of numbers such as 20240701 or 45474. A few need a name that says date."""
    filled = numbers[~np.isnan(numbers)]
    is_named = re.search("date|day|month|period|week|ym|datum|日|月", name, re.IGNORECASE)
    for form, scale, enough in (("%Y%m%d", 1e4, 5), ("%Y%m", 1e2, 2)):
        if len(filled) and filled.min() > 1900 * scale and filled.max() < 2100 * scale:
            distinct = np.unique(filled).tolist()
            are_dates = all(n % 1 == 0 and _strptime(f"{n:.0f}", form) for n in distinct)
            if are_dates and (is_named or form == likely or len(distinct) >= enough):
                return form
    is_date = len(filled) and re.search(r"(?<![a-z])date(?![a-z])|^day$|datum|日付", name.lower())
    return SERIAL if is_date and 30_000 < filled.min() <= filled.max() < 55_000 else None


@lru_cache(maxsize=2**16)
def _by_order(text: str) -> dict[str, Reading]:
    """The day that a text is under each order in which it is one."""
    if _ISO_DAY.fullmatch(text):
        with suppress(ValueError):
            return dict.fromkeys(_ORDERS, (_days(datetime.fromisoformat(text)), None))
    shape, fields = _fields(text)
    if shape in _PERIODS:
        return dict.fromkeys(_ORDERS, period) if (period := _period(shape, fields)) else {}
    forms = _SHAPES.get(shape, {})
    found: dict[str, Reading] = {}
    for order, form in (dict.fromkeys(_ORDERS, forms) if isinstance(forms, str) else forms).items():
        if moment := _strptime(" ".join(fields), form):
            found[order] = _days(moment), None if "%d" in form else moment.isoformat()[:7]
    return found


def _period(shape: str, fields: Sequence[str]) -> Reading | None:
    """A quarter or an ISO week, as its first day."""
    year, count = int(fields[shape.index("y")]), int(fields[shape.index("n")])
    with suppress(ValueError):
        if "q" in shape:
            return _days(datetime(year, 3 * count - 2, 1)), f"{year}-Q{count}"
        if shape == "ywnn":
            return _days(datetime.fromisocalendar(year, count, int(fields[-1]))), None
        return _days(datetime.fromisocalendar(year, count, 1)), f"{year}-W{count:02}"
    return None


def _plain(text: str) -> str:
    """A spelling in lower case, with no accents or wide letters, and with its time last."""
    if len(text) > 60:
        return ""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = re.sub(r"第?(\d+)週", r"w\1", unicodedata.normalize("NFC", text))
    text = text.lower()
    if text[-5:-4] == " ":  # `date` prints the year last.
        text = re.sub(r"( \d\d:\d\d:\d\d(?: [a-z]{3,4})?)( \d{4})$", r"\2\1", text)
    # pandas writes a week as its first and last days.
    return text[:10] if text[10:11] == "/" and _ISO_DAY.fullmatch(text[11:]) else text


def _split(text: str) -> tuple[str, int]:
    """A spelling without its time of day, and that time in milliseconds."""
    text = _plain(text)
    if not (time := _CLOCK.search(text)):
        return text, 0
    hours = int(time[1]) % 12 + 12 * (time[4] == "p") if time[4] else int(time[1])
    seconds = 3600 * hours + 60 * int(time[2]) + float(time[3] or 0)
    return text[: time.start()], round(1000 * seconds)


def _fields(text: str) -> tuple[str, list[str]]:
    """A day's shape, and its fields with months as numbers."""
    if not any(map(str.isdigit, text)):
        return "", []
    text = without_era(text) if _ERA_DATE.match(text) else text
    text = re.sub(r"^(\d{4})m(?=\d)", r"\1-", text)
    text = _FILLER.sub(" ", text).strip()
    fields, shape = _FIELD.findall(text), ""
    for at, field in enumerate(fields):
        if month := _MONTH.fullmatch(field):
            fields[at] = str(month.lastindex)
        is_year = field.isdigit() and len(field) == 4 and "1500" < field < "2200"
        is_short = field.isdigit() and len(field) < 3
        shape += "b" if month else "y" if is_year else "n" if is_short else _LETTERS.get(field, "?")
    if shape in _OPEN_SHAPES and _ALSO_WORDS.search(text):
        return "", []
    is_number = len(fields) == 2 and re.fullmatch(r"\d+[., ]\d+", text)
    is_spaced = shape == "nnn" and not re.search(r"[-/.年년]", text)
    if is_number or is_spaced or not _MARKS.fullmatch(text):
        return "", []
    return shape, fields


@lru_cache(maxsize=2**14)
def _strptime(text: str, form: str) -> datetime | None:
    form = form.replace("%-", "%")
    if not re.search("%[YyGcx]", form):  # A leap year, so that every day exists.
        text, form = f"2000 {text}", f"%Y {form}"
    if re.search("%[UVW]", form):
        form = form.replace("%Y", "%G") if "%V" in form else form.replace("%G", "%Y")
        if not re.search("%[aAuw]", form):  # Without a weekday, `strptime` ignores the week.
            text, form = f"{text} {0 if '%U' in form else 1}", f"{form} %w"
    try:
        moment = datetime.strptime(text, form)
        if "%V" in form and moment.strftime("%G") not in text:  # a week 53 that the year lacks
            return None
        is_late = "%y" in form and moment.year > LAST_SHORT_YEAR
        return moment.replace(year=moment.year - 100) if is_late else moment
    except (ValueError, re.error):
        return None


def _days(moment: datetime) -> float:
    return round((moment.replace(tzinfo=None) - _EPOCH) / _MILLISECOND) / PER_DAY


def _like(example: str, form: str) -> str:
    """A format, with the mark that an example has between its fields."""
    mark = re.search("[-/. ]", example)
    return form.replace(" ", mark[0] if mark else " ")
