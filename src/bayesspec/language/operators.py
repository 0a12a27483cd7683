"""The operators and row-wise functions of expressions, on arrays of data and of draws alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Arithmetic on a few numbers errs by less than this share of their size.
ROUNDING = 1e-13


def _on_floats(function: Callable[..., NDArray]) -> Callable[..., NDArray]:
    """Counts booleans as 0 and 1, and leaves log(0) or 1/0 for the caller to find and explain."""

    def apply(*operands: Any) -> NDArray:
        with np.errstate(all="ignore"):
            return function(*(np.asarray(operand, dtype=float) for operand in operands))

    return apply


def whole_if_near(x: NDArray) -> NDArray:
    """162 × (91 / 162) is 91.00000000000001 in floating point, and 91 to the user."""
    whole = np.rint(x)
    return np.where(np.abs(x - whole) <= np.minimum(ROUNDING * np.abs(x), 1e-3), whole, x)


def _round(x: NDArray, digits: NDArray | float = 0.0) -> NDArray:
    """Halves go away from zero, as in a spreadsheet."""
    up, down = 10 ** np.maximum(np.rint(digits), 0), 10 ** np.maximum(-np.rint(digits), 0)
    return np.sign(x) * np.floor(whole_if_near(np.abs(x) * up / down + 0.5)) * down / up


def _thirds(innings: NDArray) -> NDArray:
    """6.1 is 6⅓ and 6.2 is 6⅔, as are 6.33 and 6.67. Any other fraction gives NaN."""
    whole, part = np.divmod(np.abs(innings), 1)
    outs = np.select(
        [np.abs(part - at) < 0.005 for at in (0, 0.1, 0.2, 1 / 3, 2 / 3, 1)],
        [0, 1, 2, 1, 2, 3],
        np.nan,
    )
    return np.sign(innings) * (3 * whole + outs) / 3


def _calendar(unit: str) -> Callable[[NDArray], NDArray]:
    """Days since 1970 to whole years or months since then."""

    def count(days: NDArray) -> NDArray:
        dates = np.floor(np.nan_to_num(days).clip(-1e9, 1e9)).astype("datetime64[D]")
        return np.where(np.isfinite(days), dates.astype(f"datetime64[{unit}]").astype(int), np.nan)

    return count


years_since_1970, months_since_1970 = _calendar("Y"), _calendar("M")

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": _on_floats(np.add),
    "-": _on_floats(np.subtract),
    "*": _on_floats(np.multiply),
    "/": _on_floats(np.divide),
    "^": _on_floats(np.power),
    "negate": _on_floats(np.negative),
}
COMPARISONS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": _on_floats(np.log),
    "log10": _on_floats(np.log10),
    "exp": _on_floats(np.exp),
    "sqrt": _on_floats(np.sqrt),
    "abs": _on_floats(np.abs),
    "logit": _on_floats(lambda p: np.log(p) - np.log1p(-p)),
    "logistic": _on_floats(lambda x: 1 / (1 + np.exp(-x))),
    "round": _on_floats(_round),
    "floor": _on_floats(lambda x: np.floor(whole_if_near(x))),
    "ceil": _on_floats(lambda x: np.ceil(whole_if_near(x))),
    "thirds": _on_floats(_thirds),
}
DATE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "year": _on_floats(lambda days: years_since_1970(days) + 1970),
    "month": _on_floats(lambda days: months_since_1970(days) % 12 + 1),
    "weekday": _on_floats(lambda days: (np.floor(days) + 3) % 7 + 1),  # ISO: Monday is 1
}
remainder = _on_floats(np.mod)
