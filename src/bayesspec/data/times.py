"""Times that are numbers and not dates: years as seasons and eras spell them, and durations."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import mul
from typing import NamedTuple

from bayesspec.data import dates
from bayesspec.data.cells import fold
from bayesspec.messages import Message

YEAR, DURATION = "year", "duration"

_YEAR = re.compile(
    r"(?:fy ?)?(?P<first>(?:1[5-9]|2[01])?\d\d)(?: ?[-/–] ?(?P<next>\d\d|\d{4}))?"
    " ?(?:年度?|season|シーズン)?"
)
_ASIDE = re.compile(r" ?\([^()]*\)")  # as in `2019(令和元)年`
_NAMES_A_YEAR = re.compile("year|season|fy|年")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+])?(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)?)?")
_UNITS = {
    "d|days?|日": 86_400,
    "h|hrs?|hours?|時間": 3600,
    "m|mins?|minutes?|分": 60,
    "s|secs?|秒": 1,
}
# `1h 30m`, and ISO's `PT1H30M`, in which an M before the T counts months.
_SPELLED = re.compile(
    "(?:p(?!\\d+m))?" + "".join(rf"(?:t?(\d+(?:\.\d+)?) ?(?:{u}) ?)?" for u in _UNITS)
)


def year_in(text: str) -> float:
    """2019 for `2019/20`, `FY2019` and `令和元年度`: the year in which it starts. Else NaN."""
    found = _YEAR.fullmatch(dates.without_era(_ASIDE.sub("", fold(text))))
    if not found or not (found["next"] or len(found["first"]) == 4 or found[0][0] == "f"):
        return math.nan
    year = int(found["first"])
    year += 0 if year > 99 else 2000 if 2000 + year <= dates.LAST_SHORT_YEAR else 1900
    return year if not found["next"] or str(year + 1).endswith(found["next"]) else math.nan


def days_in(text: str, pair: int = 0) -> float:
    """The days that `1:30:00`, `2 days 01:30:00` or `1h 30m` lasts. Else NaN.

    `pair` is the seconds that the last field of `1:30` counts, if that is known.
    """
    if (spelled := _SPELLED.fullmatch(text.lower())) and any(spelled.groups()):
        return sum(map(mul, map(float, spelled.groups("0")), _UNITS.values())) / 86_400
    if not text or not (found := _CLOCK.fullmatch(text)):
        return 0.0 if text == "0" else math.nan
    days, sign, first, second, third, fraction = found.groups("")
    seconds = 60 * float(first or 0) + float(second or 0)
    if third:
        seconds = 60 * seconds + float(third + fraction)
    elif first:
        seconds = (seconds + float(fraction or 0)) * (pair or math.nan)
    return (86_400 * float(days or 0) + (-seconds if sign == "-" else seconds)) / 86_400


class Reader(NamedTuple):
    number: Callable[[str], float]
    meaning: str


DURATIONS = Message("durations, in days")
# By the format that `data.dates` gives.
READERS = {
    YEAR: Reader(year_in, Message("starting years")),
    DURATION: Reader(days_in, DURATIONS),
    "h:mm": Reader(partial(days_in, pair=60), DURATIONS),
    "m:ss": Reader(partial(days_in, pair=1), DURATIONS),
}


def format_of(name: str, words: Sequence[str]) -> str | None:
    """The format that most of a column's words have, if it is one of these."""
    # `7 days` alone is as often a level, and `R2` and `11/12` are years only under such a name.
    lengths = [text for text in words if math.isfinite(days_in(text))]
    if 2 * len(lengths) > len(words) and any(re.search(r"^P|\d[^\d.]+\d", t) for t in lengths):
        return DURATION
    is_named = _NAMES_A_YEAR.search(fold(name))
    years = {t for t in words if (is_named or re.search(r"\d{4}|FY|[^ -~]", t)) and year_in(t) > 0}
    others = [text for text in words if text not in years]
    # `2011-12` is a month beside `2012-01`.
    return (
        YEAR
        if 2 * len(others) < len(words) and not any(map(dates.looks_like_date, others))
        else None
    )
