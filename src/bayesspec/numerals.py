"""Numbers as people should read them."""

import math


def percent(probability: float, is_exact: bool = False) -> str:
    """A sampled probability of 0 or 1 only shows that the event is rare or common."""
    if probability < 0.001:
        return "0%" if is_exact and probability == 0 else "below 0.1%"
    if probability > 0.999:
        return "100%" if is_exact and probability == 1 else "above 99.9%"
    return f"{probability:.1%}" if not 0.095 < probability < 0.985 else f"{probability:.0%}"


def number(value: float, doubt: float | None = None) -> str:
    """Three significant digits, or as many as it takes to show an uncertainty of `doubt`."""
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(value)))
    digits = 3
    if doubt and math.isfinite(doubt):
        digits = min(max(digits, size - math.floor(math.log10(doubt)) + 1), 15)
    if not -6 < size < 15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - size, 0)}f}"
