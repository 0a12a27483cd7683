"""Whether an estimate has a mean that draws can settle on.

With P(|x| > t) ~ t^(−1/k), the mean exists for k < 1, and has a Monte Carlo error only for k < ½.
The expression decides where it can, since that does not depend on the seed; the draws otherwise.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Call, Name, Node, Operation, TrueValue
from bayesspec.questions.evaluate import is_true_value
from bayesspec.questions.scope import Scope

# 1 / x has a variance only if x's beta or gamma law has a shape above 2, a usable one from here.
SETTLED_SHAPE = 2.5
# Hill's estimate on this share of draws is 0.62 for 1 / gamma(2), and 0.49 for 1 / gamma(3).
TAIL_SHARE, HILL_LIMIT = 0.05, 0.555
# The 90th centile of the excesses over their median: 3.3 for an exponential tail, 5.2 at k = ½.
EXCESS_LIMIT = 4.2
FEWEST_DRAWS = 200

_BOUNDED = {"rank", "count", "streak", "peak", "trough", "cor", "logistic", "likelihood_at", "mod"}
_PARAMETERS = {"coef", "scatter", "half_life"}


class Tail(IntEnum):
    LIGHT = 0
    OPEN = 1
    HEAVY = 2


def tail_of(node: Node, scope: Scope, named: Mapping[str, Tail]) -> Tail:
    def of(part: Node) -> Tail:
        return tail_of(part, scope, named)

    value = scope.value(node)
    if not value.varies or value.kind in ("truth", "date"):
        return Tail.LIGHT
    is_share = scope.simulation.model.outcome.has_trials
    match node:
        case Name("precision", False) | Call("reliable_at"):
            return Tail.HEAVY  # Under usual priors its mean is infinite.
        case Name("shrinkage", False):
            return Tail.LIGHT
        case TrueValue(()) | Call("future" | "future_count"):
            is_held = scope.simulation.updated[scope.rows].all()
            return Tail.LIGHT if is_share or is_held else Tail.OPEN
        case TrueValue() | Name("curve", False) | Call("curve" | "average"):
            return Tail.LIGHT if is_share else Tail.OPEN
        case Name(name):
            return named.get(name, Tail.OPEN)
        case Call(function) if function in _BOUNDED:
            return Tail.LIGHT
        case Call("sd", arguments) if not any(map(_is_about_rows, arguments)):
            return Tail.OPEN
        case Call(function) if function in _PARAMETERS:
            return Tail.OPEN
        case Operation("/", (above, below)) if scope.value(below).varies:
            return max(of(above), _tail_of_inverse(below, scope), _if_heavy(of(below)))
        case Call("exp", (inner,)):
            return max(of(inner), Tail.OPEN)
        case Operation("^", (base, power)):
            is_mild = (
                own := scope.value(power).data
            ) is not None and 0 <= own.min() <= own.max() <= 2
            return max(of(base), of(power), Tail.LIGHT if is_mild else Tail.OPEN)
    parts = node.arguments if isinstance(node, Call) else node.children
    return max(map(of, parts), default=Tail.OPEN)


def _is_about_rows(node: Node) -> bool:
    return any(isinstance(part, TrueValue) or part == Name("curve") for part in node.walk())


def _if_heavy(tail: Tail) -> Tail:
    return tail if tail == Tail.HEAVY else Tail.LIGHT


def _tail_of_inverse(node: Node, scope: Scope) -> Tail:
    simulation = scope.simulation
    if not (simulation.is_exact and simulation.model.outcome.is_count and is_true_value(node)):
        return Tail.OPEN
    shapes = simulation.law(scope.rows[scope.value(node).rows])[0]
    return Tail.HEAVY if shapes.min() < SETTLED_SHAPE else Tail.LIGHT


def is_unsettled(ordered: NDArray) -> bool:
    """Whether some row's sorted draws have a tail too long for their mean (Hill 1975).

    Draws that pile up at their median, as a loss does at zero, mislead Hill's estimate, so the
    excesses must be longer than exponential too.
    """
    draws = ordered.shape[1]
    if draws < FEWEST_DRAWS:
        return False
    size, median = int(TAIL_SHARE * draws), ordered[:, [draws // 2]]
    for tail in (ordered[:, -2 * size :] - median, median - ordered[:, 2 * size - 1 :: -1]):
        with np.errstate(all="ignore"):
            hill = np.log(tail[:, size + 1 :] / tail[:, [size]]).mean(axis=1)
        # Among many rows, some would pass the limit by chance.
        limit = HILL_LIMIT * (1 + (len(ordered) > 1) * max(2 / np.sqrt(size) - 0.07, 0))
        for own in tail[(hill > limit) | (tail[:, size] == 0) & (tail[:, -1] > 0)]:
            excess = own[own > own[0]] - own[0]
            if len(excess) >= size and np.divide(*np.quantile(excess, [0.9, 0.5])) > EXCESS_LIMIT:
                return True
        # A few draws beyond the reach of those estimates can still move the mean by its own sd.
        if (tail[:, -1] > draws / 4 * np.where(tail[:, size] > 0, tail[:, size], np.inf))[
            hill < 1
        ].any():
            return True
    return False
