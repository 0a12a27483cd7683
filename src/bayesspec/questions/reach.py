"""Which rows could reach a level, so that the others need no draws.

A few of the draws give each true value's mean m and, generously, its variance v. Beta and gamma
laws are sub-gamma (Boucheron, Lugosi and Massart 2013, section 2.4), so at a distance d

    P(true ≥ m + d) ≤ exp(−d² / (2 (v + c d))),    c = v / (m's distance from the bound behind it).

A row is passed over only if, by this bound, it would change under a hundredth of one draw.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.values import Value
from bayesspec.model.parameters import COEFFICIENTS, TRUE
from bayesspec.model.simulation import Simulation
from bayesspec.questions.scope import Scope, Source
from bayesspec.runtime.threads import blocks, in_order

EVEN_DRAWS = 40
# The sd among so few draws is inflated, for its own error and for tails longer than normal.
INFLATION = 1.5
NEGLIGIBLE_DRAWS = 0.01
FEWEST_ROWS, FEWEST_DRAWS, LEADERS = 200, 400, 24


@dataclass(frozen=True)
class Reach:
    mean: NDArray
    variance: NDArray  # infinite for a row that no outcome holds in place
    support: tuple[float, float]
    negligible: float

    def chance(self, rows: NDArray, level: NDArray | float, is_above: bool) -> NDArray:
        """At least the probability that each row's true value is at or beyond the level."""
        mean, variance = self.mean[rows], self.variance[rows]
        distance = np.maximum(level - mean if is_above else mean - level, 0)
        room = np.abs(mean - self.support[not is_above])
        with np.errstate(all="ignore"):
            chance = np.exp(-(distance**2) / (2 * variance * (1 + distance / room)))
        return np.where(np.isnan(chance) | (variance == 0), 1.0, chance)


def reach_of(source: Source) -> Reach | None:
    """None where it would cost more than it saves."""
    simulation = source.simulation
    is_large = len(simulation.rows) >= FEWEST_ROWS or source.separately
    is_drawn = TRUE not in simulation.parameters and simulation.updated.any()
    if not (is_large and is_drawn and simulation.draws >= FEWEST_DRAWS):
        return None
    return source.remember("reach", lambda: _measure(simulation))


def _measure(simulation: Simulation) -> Reach:
    model, parameters = simulation.model, simulation.parameters
    scalars = [*(parameters[name] for name in model.priors.scales), *parameters[COEFFICIENTS][:4]]
    extremes = [pick(draws) for draws in scalars for pick in (np.argmin, np.argmax)]
    even = np.linspace(0, simulation.draws - 1, 1 if simulation.is_exact else EVEN_DRAWS)
    some = np.concatenate([even, [] if simulation.is_exact else extremes]).astype(int)
    few = simulation.with_parameters({name: draws[..., some] for name, draws in parameters.items()})
    law, index = model.family.conjugate, np.arange(len(simulation.rows))

    def moments(block: slice) -> NDArray:
        if law and few.is_conjugate:
            means, variances = law.moments(*few.conditional(index[block]))
            within = variances.max(axis=1)
        else:
            means, within = few.true(index[block]), 0.0
        return np.array([means[:, : len(even)].mean(axis=1), within + INFLATION**2 * means.var(1)])

    mean, variance = np.hstack(list(in_order(moments, blocks(len(index), len(some)))))
    variance = np.where(simulation.updated, variance, np.inf)
    return Reach(mean, variance, model.outcome.link.support, NEGLIGIBLE_DRAWS / simulation.draws)


def screened(test: Value, threshold: Value, is_above: bool, scope: Scope) -> Value:
    """A comparison of true values with data, drawn only for the rows that it leaves in doubt."""

    def in_doubt() -> tuple[NDArray, NDArray] | None:
        if (reach := reach_of(scope.source)) is None:
            return None
        levels = scope.spread_out(threshold)
        passes, fails = (reach.chance(scope.rows, levels, way) for way in (is_above, not is_above))
        return np.minimum(passes, fails) > reach.negligible, passes > fails

    screen = scope.once(in_doubt)

    def at(rows: NDArray) -> NDArray:
        if (found := screen()) is None or (is_open := found[0][rows]).all():
            return test.at(rows)
        holds = np.repeat(found[1][rows, None], scope.draws, axis=1)
        if is_open.any():
            holds[is_open] = test.at(rows[is_open])
        return holds

    return replace(test, at=at)


def contenders(true: Value, is_max: bool, level: float | None, scope: Scope) -> NDArray:
    """The rows that could be the extreme; with a `level`, in a draw in which it passes that."""
    rows, sign = true.rows, 1 if is_max else -1
    if (level is None and len(rows) < 4 * LEADERS) or (reach := reach_of(scope.source)) is None:
        return rows
    own = scope.rows[rows]
    leaders = np.argsort(-sign * reach.mean[own])[: LEADERS if level is None else 1]
    if level is None:
        # The leaders' extreme is below its minimum in no draw, its 1st centile in 1%, and so on.
        floor = np.sort((sign * true.at(rows[leaders])).max(axis=0))
        shares = np.array([0, 0.001, 0.01, 0.1, 0.5])
        levels = sign * floor[(shares * len(floor)).astype(int), None]
        chances = np.diff(shares, append=1) @ reach.chance(own, levels, is_max)
    else:
        chances = reach.chance(own, level, is_max)
    order = np.argsort(chances)
    is_needed = np.empty(len(rows), bool)
    is_needed[order] = np.cumsum(chances[order]) > reach.negligible
    is_needed[leaders] = True
    return rows[is_needed]
