"""Arithmetic that floating point would get wrong: rates next to 0 or 1, and counts rebuilt.

A rate with logit x > 37 rounds to 1, so two such draws tie. Each rate therefore carries a
residual, about −exp(−x), through arithmetic, and comparisons fall back on it where values tie.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.operators import FUNCTIONS, OPERATORS, ROUNDING, whole_if_near
from bayesspec.language.values import At, Linked, Value

LARGEST_LOG = 690
_RISING = ("log", "log10", "exp", "sqrt", "logistic", "abs")
_NOTHING = np.zeros((1, 1))


def with_link(value: Value, link: str, linear: At) -> Value:
    """Rates that also know their draws on the link's scale."""
    if link not in ("logit", "log"):
        return value

    def residual(rows: NDArray) -> NDArray:
        x = linear(rows)
        size = np.maximum(np.abs(x), 20)
        # The second term keeps the order where the first underflows.
        return np.where(size > 20, -np.sign(x) * (np.exp(-size) + 1e-300 / size), 0)

    return replace(value, linked=Linked(link, linear), residual=residual)


def residual_of(value: Value) -> At:
    return value.residual or (lambda _: _NOTHING)


def through(value: Value, move: Callable[[At], At]) -> Value:
    """The same draws at other rows: `move` is applied to them on each of their scales."""
    linked = value.linked and Linked(value.linked.link, move(value.linked.at))
    residual = value.residual and move(value.residual)
    return replace(value, at=move(value.at), linked=linked, residual=residual)


def refined(name: str, result: Value, operands: Sequence[Value]) -> Value:
    """The result of an operator or function, computed so that rounding does not show."""
    if not result.varies:
        return result
    if result.is_discrete and name in OPERATORS:
        return replace(result, at=_on_counts(name, operands))
    first, last = operands[0], operands[-1]
    is_complement = name == "-" and first.is_single and np.array_equal(first.data, [1])  # type: ignore[arg-type]
    if (linked := last.linked) and linked.link == "logit" and is_complement:
        rest = replace(result, at=lambda rows: FUNCTIONS["logistic"](-linked.at(rows)))
        return with_link(rest, "logit", lambda rows: -linked.at(rows))
    if linked and name == linked.link:
        return replace(result, at=linked.at)
    if linked and name == "log":
        result = replace(result, at=lambda rows: _log(linked, rows))
    if name == "/" and first.linked and linked:
        result = replace(result, at=_ratio(result.at, first.linked, linked))
    if not any(value.residual for value in operands):
        return result
    return replace(result, residual=_residual(name, operands))


def _log(linked: Linked, rows: NDArray) -> NDArray:
    return linked.at(rows) if linked.link == "log" else -np.logaddexp(0, -linked.at(rows))


def _ratio(plain: At, above: Linked, below: Linked) -> At:
    """A ratio of rates that may have underflowed to zero."""

    def at(rows: NDArray) -> NDArray:
        ratio = plain(rows)
        if np.isfinite(ratio.sum()):
            return ratio
        return np.exp(np.minimum(_log(above, rows) - _log(below, rows), LARGEST_LOG))

    return at


def _residual(name: str, operands: Sequence[Value]) -> At | None:
    """The result's residual, to first order."""
    a, b = operands[0], operands[-1]
    da, db = residual_of(a), residual_of(b)
    if name in ("+", "-"):
        return lambda rows: OPERATORS[name](da(rows), db(rows))
    if name in ("*", "/"):
        sign = 1 if name == "*" else -1
        return lambda rows: (
            da(rows) * np.copysign(1, b.at(rows)) + sign * db(rows) * np.copysign(1, a.at(rows))
        )
    if name == "^":
        return lambda rows: da(rows) * b.at(rows)
    if name == "negate":
        return lambda rows: -da(rows)
    if name in ("max", "min"):
        return lambda rows: _residual_of_extreme(name == "max", operands, rows)
    return da if name in _RISING else None


def _residual_of_extreme(is_max: bool, operands: Sequence[Value], rows: NDArray) -> NDArray:
    sign = 1 if is_max else -1
    values = sign * np.array(np.broadcast_arrays(*(value.at(rows) for value in operands)), float)
    own = sign * np.array(np.broadcast_arrays(values[0], *(residual_of(v)(rows) for v in operands)))
    return sign * np.where(values == values.max(axis=0), own[1:], -np.inf).max(axis=0)


def _on_counts(operator: str, operands: Sequence[Value]) -> At:
    def at(rows: NDArray) -> NDArray:
        values = [value.at(rows) for value in operands]
        result = OPERATORS[operator](*values)
        if operator in ("+", "-"):
            result = np.where(np.abs(result) < ROUNDING * np.abs(values[0]), 0.0, result)
        return whole_if_near(result)

    return at


def compared(test: np.ufunc, left: Value, right: Value, sides: tuple[At, At]) -> At:
    """A comparison of draws, in which rounding neither makes a tie nor breaks one."""
    has_residual = left.residual or right.residual

    def at(rows: NDArray) -> NDArray:
        x, y = sides[0](rows), sides[1](rows)
        if left.is_discrete or right.is_discrete:
            # A difference of counts keeps the error of the counts, which may be far larger.
            x = np.where(np.abs(1.0 * x - y) < 100 * ROUNDING * np.abs(1.0 * y), y, x)
        holds = test(x, y)
        if has_residual and (tied := x == y).any():
            if left.kind == right.kind == "outcome" and not _is_near_bound(x, tied):
                return holds
            return np.where(tied, test(residual_of(left)(rows), residual_of(right)(rows)), holds)
        return holds

    return at


def _is_near_bound(rates: NDArray, among: NDArray) -> bool:
    return bool((among & ((rates < 1e-300) | (np.abs(1 - rates) < 1e-8))).any())
