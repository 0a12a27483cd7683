"""The operators and functions of expressions, on arrays of data and of posterior draws alike."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _on_floats(function: Callable[..., NDArray]) -> Callable[..., NDArray]:
    """Counts booleans as 0 and 1, and leaves log(0) or 1/0 for the caller to find and explain."""

    def apply(*operands: Any) -> NDArray:
        with np.errstate(all="ignore"):
            return function(*(np.asarray(operand, dtype=float) for operand in operands))

    return apply


def _is_among(subject: Any, *choices: Any) -> NDArray:
    nowhere = np.zeros(np.shape(subject), dtype=bool)
    return reduce(np.logical_or, (np.equal(subject, choice) for choice in choices), nowhere)


OPERATORS: dict[str, Callable[..., Any]] = {
    "+": _on_floats(np.add),
    "-": _on_floats(np.subtract),
    "*": _on_floats(np.multiply),
    "/": _on_floats(np.divide),
    "^": _on_floats(np.power),
    "negate": _on_floats(np.negative),
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "in": _is_among,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": _on_floats(np.log),
    "exp": _on_floats(np.exp),
    "sqrt": _on_floats(np.sqrt),
    "abs": _on_floats(np.abs),
}
