"""Numbers as people should read them."""

import math

import numpy as np

from bayesspec.report.words.language import _

FINEST_SHARE = 0.001
MISSING = "–"


def percent(probability: float, finest: float = FINEST_SHARE) -> str:
    """A sampled probability of 0 or 1 only shows that the event is rare or common."""
    if math.isnan(probability):
        return MISSING
    if probability < finest:
        return _("below {share}", share=f"{100 * finest:.3g}%")
    if probability > 1 - finest:
        return _("above {share}", share=f"{100 - 100 * finest:.3g}%")
    return f"{probability:.1%}" if not 0.095 < probability < 0.985 else f"{probability:.0%}"


def number(value: float, uncertainty: float | None = None) -> str:
    """Three significant digits, or as many as suit an uncertainty of `uncertainty`."""
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if not -6 < magnitude(value) < 15:
        return f"{value:.{_digits(value, uncertainty) - 1}e}"
    return f"{value:,.{decimals_for(value, uncertainty)}f}"


def decimals_for(value: float, uncertainty: float | None = None) -> int:
    """The decimals that `number` gives."""
    if not value or not math.isfinite(value):
        return 0
    return max(_digits(value, uncertainty) - 1 - magnitude(value), 0)


def _digits(value: float, uncertainty: float | None) -> int:
    if not uncertainty or not math.isfinite(uncertainty):
        return 3
    reaching_doubt = magnitude(value) - magnitude(uncertainty) + 1
    return min(max(min(3, reaching_doubt + 1), reaching_doubt, 1), 15)


def one_digit(value: float) -> str:
    """For an error, whose own second digit means nothing: 0.00003, not 3.2e-05."""
    if not math.isfinite(value):
        return MISSING
    if not 1e-9 < value < 1e15:
        return f"{value:.1g}"
    return np.format_float_positional(value, precision=1, fractional=False, trim="-")


def magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))
