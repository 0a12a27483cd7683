"""Whether an estimate has a mean that draws can settle on.

With P(|x| > t) ~ t^(−1/k), the mean exists for k < 1, and has a Monte Carlo error only for k < ½.
The expression decides where it can, since that does not depend on the seed. Next comes the spread
of the logarithm of a ratio or a power, which all the draws measure; and last the tail's own draws.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Call, Name, Node, Operation, TrueValue
from bayesspec.questions.evaluate import is_true_value
from bayesspec.questions.scope import Scope

# 1 / x has a variance only if x's beta or gamma law has a shape above 2, a usable one from here.
SETTLED_SHAPE = 2.5
# The spread above its median of −log x, for that shape; see `_upper_sd`.
SETTLED_LOG_SD = 0.8
MOST_MEASURED_ROWS = 200
TAIL_SHARE = 0.05
FEWEST_DRAWS = 200

_BOUNDED = {"rank", "count", "streak", "peak", "trough", "cor", "logistic", "likelihood_at", "mod"}
_TAMING = {"log", "log10", "logit", "sqrt", "min", "median", "if"}
_PARAMETERS = {"coef", "scatter", "half_life"}


class Tail(IntEnum):
    LIGHT = 0
    NARROW = 1  # in the body of its draws, so only a very long tail would count against it
    OPEN = 2
    WIDE = 3  # in the body of its draws, so only a short tail would count for it
    HEAVY = 4


# Limits on two measures of a tail. Hill's estimate is 0.62 for 1 / gamma(2), and 0.49 for
# 1 / gamma(3). The excesses' 90th centile over their median is 3.3 if exponential, 5.2 at k = ½.
LIMITS = {Tail.NARROW: (0.8, 4.2), Tail.OPEN: (0.555, 4.2), Tail.WIDE: (0.46, 3.6)}


def tail_of(node: Node, scope: Scope, named: Mapping[str, Tail], is_fitted: bool = True) -> Tail:
    """Without `is_fitted`, no draw is looked at."""
    is_endless = any(
        part == Name("precision") or (isinstance(part, Call) and part.function == "reliable_at")
        for part in node.walk()
    )
    if is_endless and scope.value(node).kind != "truth":
        return Tail.HEAVY  # Under usual priors, the precision's mean is infinite.
    return _Tails(scope, named, is_fitted).of(node)


@dataclass(frozen=True)
class _Tails:
    scope: Scope
    named: Mapping[str, Tail]
    is_fitted: bool

    def of(self, node: Node) -> Tail:
        scope, value = self.scope, self.scope.value(node)
        if not value.varies or value.kind in ("truth", "date"):
            return Tail.LIGHT
        is_share = scope.simulation.model.outcome.has_trials
        match node:
            case Name("shrinkage", False):
                return Tail.LIGHT
            case TrueValue(()) | Call("future" | "future_count"):
                is_observed = scope.simulation.updated[scope.rows].all()
                return Tail.LIGHT if is_share or is_observed else Tail.OPEN
            case TrueValue() | Name("curve", False) | Call("curve" | "average"):
                return Tail.LIGHT if is_share else Tail.OPEN
            case Name(name):
                return self.named.get(name, Tail.OPEN)
            case Call(function) if function in _BOUNDED:
                return Tail.LIGHT
            case Call("sd", arguments) if not any(map(_is_about_rows, arguments)):
                return Tail.OPEN
            case Call(function) if function in _PARAMETERS:
                return Tail.OPEN
            case Call("exp", (inner,)):
                return self._of_exp(inner, lambda x: x)
            case Operation("/", (above, below)) if scope.value(below).varies:
                return self._of_ratio(node, above, below)
        parts = node.arguments if isinstance(node, Call) else node.children
        worst = max(map(self.of, parts), default=Tail.OPEN)
        match node:
            case Operation("^", (_, power)):
                own = scope.value(power).data
                return worst if own is not None and ((own >= 1) & (own <= 2)).all() else Tail.OPEN
            case Call(function) if function in _TAMING:
                return min(worst, Tail.OPEN)
        return worst

    def _of_ratio(self, ratio: Node, above: Node, below: Node) -> Tail:
        inverse, upper = self._of_exact_inverse(below), self.of(above)
        if inverse is None:
            inverse = self._of_exp(below, lambda x: -np.log(np.abs(x)))
        if inverse == Tail.NARROW and upper <= Tail.OPEN:
            return inverse
        return max(inverse, min(upper, Tail.WIDE))

    def _of_exact_inverse(self, node: Node) -> Tail | None:
        simulation = self.scope.simulation
        if not (simulation.is_exact and simulation.model.outcome.is_count and is_true_value(node)):
            return None
        shapes = simulation.law(self.scope.rows[self.scope.value(node).rows])[0]
        return Tail.HEAVY if shapes.min() < SETTLED_SHAPE else Tail.LIGHT

    def _of_exp(self, node: Node, log: Callable[[NDArray], NDArray]) -> Tail:
        """The tail of exp(log(x)), for the node's draws x."""
        value = self.scope.value(node)
        if not self.is_fitted or len(value.rows) > MOST_MEASURED_ROWS:
            return Tail.OPEN
        with np.errstate(all="ignore"):
            sd = np.max([*value.in_blocks(self.scope.draws, lambda x, _: _upper_sd(log(x)).max())])
        return Tail.WIDE if sd > SETTLED_LOG_SD else Tail.NARROW if sd >= 0 else Tail.OPEN


def _is_about_rows(node: Node) -> bool:
    return any(isinstance(part, TrueValue) or part == Name("curve") for part in node.walk())


def _upper_sd(values: NDArray) -> NDArray:
    """Each row's √(2 E[(x − median)₊²]): the sd of a normal law with as long an upper half."""
    above = np.maximum(values - np.median(values, axis=1, keepdims=True), 0)
    return np.sqrt(2 * np.mean(above**2, axis=1))


def is_unsettled(ordered: NDArray, expected: Tail = Tail.OPEN) -> bool:
    """Whether some row's sorted draws have a tail too long for their mean (Hill 1975).

    Draws that pile up at their median, as a loss does at zero, mislead Hill's estimate, so the
    excesses must be longer than exponential too.
    """
    draws, (hill_limit, excess_limit) = ordered.shape[1], LIMITS[expected]
    if draws < FEWEST_DRAWS:
        return False
    size, median = int(TAIL_SHARE * draws), ordered[:, [draws // 2]]
    for tail in (ordered[:, -2 * size :] - median, median - ordered[:, 2 * size - 1 :: -1]):
        with np.errstate(all="ignore"):
            hill = np.log(tail[:, size + 1 :] / tail[:, [size]]).mean(axis=1)
        # Among many rows, some would pass the limit by chance.
        limit = hill_limit * (1 + (len(ordered) > 1) * max(2 / np.sqrt(size) - 0.07, 0))
        for own in tail[(hill > limit) | (tail[:, size] == 0) & (tail[:, -1] > 0)]:
            excess = own[own > own[0]] - own[0]
            if len(excess) >= size and np.divide(*np.quantile(excess, [0.9, 0.5])) > excess_limit:
                return True
        # A few draws beyond the reach of those estimates can still move the mean by its own sd.
        if (tail[:, -1] > draws / 4 * np.where(tail[:, size] > 0, tail[:, size], np.inf))[
            hill < 1
        ].any():
            return True
    return False
