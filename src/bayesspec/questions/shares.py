"""`share` and `quantile`: the law of a row's outcomes, given its true value."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import fold
from bayesspec.errors import suggest
from bayesspec.language.arguments import constant
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String
from bayesspec.language.operators import COMPARISONS
from bayesspec.language.values import Value
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.likelihood.law import Law
from bayesspec.model.priors.hyperpriors import level_name
from bayesspec.questions.scope import Scope
from bayesspec.questions.settings import rows_design

OUTCOME = "outcome"
_USAGE = (
    "compare it with numbers, as in `share(outcome > 365)` or `share(outcome < 9 or outcome > 11)`"
)

# Whether outcomes pass, from those outcomes, their level's position if any, and the rows.
type Test = Callable[[NDArray, int | None, NDArray], NDArray]


def share(call: Call, scope: Scope) -> Value:
    """The condition can change only at its thresholds, so the cdf there gives its probability."""
    if len(call.arguments) != 1:
        raise call.mistake("`share` takes one condition on `outcome`", _USAGE)
    outcome, thresholds = scope.simulation.model.outcome, list[Value]()
    test, law = _test(call.arguments[0], scope, thresholds), _laws(call, scope)
    size = _sizes(call, scope)

    def of_levels(rows: NDArray) -> NDArray:
        assert outcome.levels
        levels = enumerate(zip(outcome.levels.scores, law(rows).shares(), strict=True))
        return np.sum([p * test(np.array(score), at, rows) for at, (score, p) in levels], axis=0)

    def of_numbers(rows: NDArray) -> NDArray:
        own, n = law(rows), size[rows, None]
        points = np.sort(np.broadcast_arrays(*(each.at(rows) for each in thresholds)), axis=0)
        befores = np.nextafter(points, -np.inf)
        # In order, the last outcome of each stretch over which the condition stays the same.
        ends = [end for pair in zip(befores, points, strict=True) for end in pair]
        ends = [*np.maximum.accumulate(ends), np.array(np.inf)]
        passes = [1.0 * test(end, None, rows) for end in ends]
        total = np.zeros((len(rows), scope.draws)) + passes[-1]
        for end, (this, following) in zip(ends, pairwise(passes), strict=False):
            if (change := this - following).any():
                total += change * own.cdf(end, n)
        return total.clip(0, 1)

    return Value(of_levels if outcome.levels else of_numbers, scope.everywhere, is_single=False)


def quantile(call: Call, scope: Scope) -> Value:
    usage = "write it as in `quantile(0.5)`, which is the median of each row's outcomes"
    if len(call.arguments) != 1:
        raise call.mistake("`quantile` takes one probability", usage)
    if not 0 < (p := constant(call.arguments[0])) < 1:
        raise call.arguments[0].mistake(f"{p:g} is not between 0 and 1", usage)
    law, size, outcome = _laws(call, scope), _sizes(call, scope), scope.simulation.model.outcome
    return Value(
        lambda rows: law(rows).quantile(p, size[rows, None]),
        scope.everywhere,
        "number" if outcome.is_count else "outcome",
        is_single=False,
        is_discrete=outcome.is_discrete,
    )


def level_position(node: Node, outcome: Likelihood) -> int:
    assert outcome.levels
    names = [*map(fold, outcome.levels.names)]
    if isinstance(node, Number) and not outcome.is_total and node.value in outcome.levels.scores:
        return outcome.levels.scores.index(node.value)
    if fold(name := level_name(node)) not in names:
        raise node.mistake(
            f"there is no level `{name}`", suggest(name, outcome.levels.names, "levels")
        )
    return names.index(fold(name))


def _laws(call: Call, scope: Scope) -> Callable[[NDArray], Law]:
    simulation, own = scope.simulation, scope.rows
    if not call.keywords:
        return lambda rows: simulation.true_law(own[rows])
    design = rows_design(replace(call, arguments=()), scope)
    return lambda rows: simulation.true_law(own[rows], design.take(rows))


def _sizes(call: Call, scope: Scope) -> NDArray:
    """An outcome is one of the row's own trials, exposure, se or weight."""
    outcome, size = scope.simulation.model.outcome, scope.simulation.rows.size[scope.rows]
    if outcome.has_noise:
        return np.where(size > 0, size, 1)
    if np.isnan(size).any() and not outcome.levels:
        raise call.mistake(
            f"`{call.function}` needs each row's {outcome.keys[1]}, and some of these have none",
            f"give `{outcome.keys[1]}` under `forecast`, or ask about `future(...)`",
        )
    return size


def _is_outcome(node: Node) -> bool:
    return isinstance(node, Name) and not node.quoted and node.name.casefold() == OUTCOME


def _test(node: Node, scope: Scope, thresholds: list[Value]) -> Test:
    """The numbers that `outcome` is compared with are added to `thresholds`."""
    match node:
        case Operation("and" | "or" as operator, operands):
            parts = [_test(part, scope, thresholds) for part in operands]
            join = np.logical_and if operator == "and" else np.logical_or
            return lambda *at: reduce(join, (part(*at) for part in parts))
        case Operation("not", (operand,)):
            inner = _test(operand, scope, thresholds)
            return lambda *at: np.logical_not(inner(*at))
        case Operation("in", (subject, *choices)) if _is_outcome(subject):
            equalities = (replace(node, operator="==", operands=(subject, one)) for one in choices)
            return _test(
                replace(node, operator="or", operands=tuple(equalities)), scope, thresholds
            )
        case Operation(operator, (left, right)) if operator in COMPARISONS:
            other, compare = right if _is_outcome(left) else left, COMPARISONS[operator]
            if _is_outcome(left) != _is_outcome(right) and not any(map(_is_outcome, other.walk())):
                pair = _compared(other, operator, scope, thresholds)
                return lambda *at: compare(*pair(*at)[:: 1 if _is_outcome(left) else -1])
    raise node.mistake(f"`{node.text}` is not a condition on `outcome`", _USAGE)


def _compared(node: Node, operator: str, scope: Scope, thresholds: list[Value]) -> Callable:
    """For the arguments of a `Test`, the outcome and `node` as numbers that can be compared."""
    outcome = scope.simulation.model.outcome
    if outcome.levels and isinstance(node, String):
        if outcome.is_total and operator not in ("==", "!="):
            raise node.mistake(
                "categories have no order", "use `==` or `in`, or compare with a score"
            )
        wanted = level_position(node, outcome)
        return lambda _, level, rows: (np.array(level), np.array(wanted))
    value = scope.number(node)
    scope.require_defined(node, value, None)
    thresholds.append(value)
    return lambda y, _, rows: (y, value.at(rows))
