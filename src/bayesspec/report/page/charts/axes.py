"""A chart's axes: where a value lies on the plot, and which values are labelled."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rich.cells import cell_len

from bayesspec.report.words.formats import EPOCH, Format, moment
from bayesspec.report.words.language import Language, _, pgettext, spoken

SIDE = 1000  # A plot is a square of this many units, which the page stretches to fit.
MOST_TICKS, MARGIN = 7, 0.04
# The narrowest plot, in pixels, of each of the style sheet's three sizes.
WIDTHS = {"s": 190, "m": 340, "l": 560}
LETTER_WIDTH, LABEL_GAP = 8, 10
MONTH_STEPS, DAY_STEPS, DAYS_A_MONTH = (1, 2, 3, 6), (1, 2, 7, 14), 30.44


@dataclass(frozen=True)
class Tick:
    value: float
    label: str
    at: int = 0
    detail: str = ""  # a second line, such as the year of an age
    hidden: str = ""  # the classes of the sizes at which it would touch its neighbours


@dataclass(frozen=True)
class Scale:
    """From values to a plot's units. The ends can be arrays, with one pair for each value."""

    low: float | NDArray
    high: float | NDArray
    is_log: bool = False

    def place(self, values: ArrayLike) -> NDArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            at, low, high = (
                np.log(part) if self.is_log else np.asarray(part, float)
                for part in (values, self.low, self.high)
            )
            return SIDE * (at - low) / (high - low)


@dataclass(frozen=True)
class Axis(Scale):
    ticks: tuple[Tick, ...] = ()

    def with_details(self, details: Mapping[float, str]) -> "Axis":
        ticks = [replace(tick, detail=details.get(tick.value, "")) for tick in self.ticks]
        return replace(self, ticks=_spaced(ticks))

    def labelled(self, labels: Mapping[float, str]) -> "Axis":
        ticks = [
            Tick(value, text, round(float(self.place(value)))) for value, text in labels.items()
        ]
        return replace(self, ticks=_spaced([tick for tick in ticks if 0 <= tick.at <= SIDE]))


def axis_over(
    parts: Iterable[ArrayLike], form: Format, is_whole: bool = False, is_log: bool = False
) -> Axis:
    """An axis that holds all the finite values, with a margin."""
    values = np.concatenate([np.ravel(np.asarray(part, float)) for part in parts])
    values = values[np.isfinite(values) & ((values > 0) | (not is_log))]
    low, high = (float(values.min()), float(values.max())) if values.size else (1.0, 1.0)
    return axis_between(low, high, form, is_whole, is_log)


def axis_between(
    low: float, high: float, form: Format, is_whole: bool = False, is_log: bool = False
) -> Axis:
    if is_log:
        margin = (high / low if high > low * (1 + 1e-9) else 1.1) ** MARGIN
        return _log_axis(low / margin, high * margin, form)
    is_point = high - low <= 1e-12 * abs(high)
    margin = (1 if is_whole or not low else abs(low) / 10) if is_point else MARGIN * (high - low)
    # Rounded ends let thousands of groups share a few axes.
    grain = 2.0 ** math.floor(math.log2(margin))
    ends = math.floor((low - margin) / grain) * grain, math.ceil((high + margin) / grain) * grain
    return _linear_axis(*ends, form, is_whole, spoken())


def spans_orders(values: NDArray) -> bool:
    """Whether a log scale shows them better: all are positive, and most crowd near the least."""
    values = values[np.isfinite(values)]
    if not values.size or values.min() <= 0:
        return False
    return bool(values.max() > 100 * values.min() and values.mean() > 1.5 * np.median(values))


def row_by_row(axes: Sequence[Axis], owners: NDArray) -> Scale:
    """The scale that places each value on its owner's axis."""
    low, high = np.array([(axis.low, axis.high) for axis in axes]).T
    return Scale(low[owners], high[owners], axes[0].is_log)


@lru_cache(4096)
def _linear_axis(low: float, high: float, form: Format, is_whole: bool, language: Language) -> Axis:
    """`language` is that being spoken, by which the cache keeps labels apart."""
    if not form.is_date:
        return Axis(low, high).labelled(_round_labels(low, high, form, is_whole))
    # A date is wide, and at the very end of the axis it would stick out of the chart.
    last = high - MARGIN / 2 * (high - low)
    return Axis(low, high).labelled({k: v for k, v in _date_labels(low, high).items() if k < last})


def _round_labels(low: float, high: float, form: Format, is_whole: bool) -> dict[float, str]:
    step = _round_step((high - low) * form.scale / MOST_TICKS) / form.scale
    step, largest = max(step, 1) if is_whole else step, max(-low, high)
    return {value: form.tick(value, step, largest) for value in _multiples(low, high, step)}


def _log_axis(low: float, high: float, form: Format) -> Axis:
    if high < 8 * low:
        return Axis(low, high, True).labelled(_round_labels(low, high, form, False))
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    leads = (1, 2, 5) if high < 1500 * low else (1,)
    powers = range(first, last + 1, -(-(last - first) // MOST_TICKS))
    values = [lead * 10.0**power for power in powers for lead in leads]
    return Axis(low, high, True).labelled({v: form.tick(v, v, v) for v in values})


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(lead * power for lead in (1, 2, 5, 10) if lead * power >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _date_labels(low: float, high: float) -> dict[float, str]:
    """The starts of years, months, days or hours, whichever give a few labels."""
    least = (high - low) / MOST_TICKS
    if least < 0.5:
        hours = next(step for step in (1, 3, 6, 12) if step >= 24 * least)
        times = {at: moment(at + 1e-7) for at in _multiples(low, high, hours / 24)}
        return {at: f"{t:%H:%M}" if t.hour else _day(t) for at, t in times.items()}
    if least <= DAY_STEPS[-1]:
        days = _multiples(low, high, next(step for step in DAY_STEPS if step >= least))
        return {at: _day(moment(at)) for at in days}
    months = next((step for step in MONTH_STEPS if step * DAYS_A_MONTH >= least), None)
    text = _month if months else _year
    step = months or 12 * max(_round_step(least / (12 * DAYS_A_MONTH)), 1)
    first, last = (12 * t.year + t.month - 1 for t in (moment(low), moment(high)))
    starts = [datetime(int(m) // 12, int(m) % 12 + 1, 1) for m in _multiples(first, last, step)]
    return {(start - EPOCH).days: text(start) for start in starts}


def _day(date: datetime) -> str:
    # Translators: on an axis, as "5 Mar". {date.month} is the month's number.
    return _("{date.day} {date:%b}", date=date)


def _month(date: datetime) -> str:
    # Translators: on an axis, as "Mar 2024". {date.month} is the month's number.
    return _("{date:%b} {date.year}", date=date)


def _year(date: datetime) -> str:
    return pgettext("a year on an axis", "{date.year}", date=date)


def _spaced(ticks: Sequence[Tick]) -> tuple[Tick, ...]:
    """At each size, keeps every label, or every second or third, so that none touch."""
    letters = max(
        (cell_len(text) for tick in ticks for text in (tick.label, tick.detail)), default=0
    )
    gap = min((abs(b.at - a.at) for a, b in pairwise(ticks)), default=SIDE) or 1
    needed = (LETTER_WIDTH * letters + LABEL_GAP) * SIDE / gap
    strides = {size: math.ceil(needed / width) for size, width in WIDTHS.items()}
    # Zero, or the 1 of a ratio, is never the one to go.
    kept = next((i for value in (0, 1) for i, t in enumerate(ticks) if t.value == value), 0)
    return tuple(
        replace(tick, hidden=" ".join(f"not-{s}" for s, n in strides.items() if (i - kept) % n))
        for i, tick in enumerate(ticks)
    )
