"""Numbers as people should read them."""

import math

import numpy as np

FINEST_SHARE = 0.001


def percent(probability: float, finest: float = FINEST_SHARE) -> str:
    """A sampled probability of 0 or 1 only shows that the event is rare or common."""
    if probability < finest:
        return f"below {100 * finest:.3g}%"
    if probability > 1 - finest:
        return f"above {100 - 100 * finest:.3g}%"
    return f"{probability:.1%}" if not 0.095 < probability < 0.985 else f"{probability:.0%}"


def number(value: float, doubt: float | None = None) -> str:
    """Three significant digits, or as many as suit an uncertainty of `doubt`."""
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    size = _magnitude(value)
    digits = 3
    if doubt and math.isfinite(doubt):
        reaching_doubt = size - _magnitude(doubt) + 1
        digits = min(max(min(digits, reaching_doubt + 1), reaching_doubt, 1), 15)
    if not -6 < size < 15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - size, 0)}f}"


def one_digit(value: float) -> str:
    """For an error, whose own second digit means nothing: 0.00003, not 3.2e-05."""
    if not 1e-9 < value < 1e15:
        return f"{value:.1g}"
    return np.format_float_positional(value, precision=1, fractional=False, trim="-")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))
