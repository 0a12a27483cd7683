"""Which rows could reach a level, so that the others need no draws.

A few of the draws give each true value's mean m and, generously, its variance v. Its tail beyond x
is then taken to be that of the beta, gamma or normal law with those moments, which is at most about

    exp(−w² / 2) / min(w, |x − m| / √v),

where w² is that law's deviance (Lugannani and Rice 1980):

    beta     2 (m (1 − m) / v − 1) (m log(m / x) + (1 − m) log((1 − m) / (1 − x)))
    gamma    2 (m² / v) (x / m − 1 − log(x / m))
    normal   (x − m)² / v

Rows are passed over only if they could be expected to change under a hundredth of one draw; for
the extreme of thousands of rows, one draw. Either is far below the Monte Carlo error.
"""

from collections.abc import Callable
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
FEWEST_ROWS, FEWEST_DRAWS, LEADERS, MANY_ROWS = 200, 400, 24, 2000
# Shares of draws; the extreme is taken to lie at the lower end of each stretch between two.
STRETCHES = np.array([0, 0.001, 0.01, 0.03, 0.1, 0.25, 0.5])


DEVIANCES: dict[str, Callable[[NDArray, NDArray, NDArray], NDArray]] = {
    "logit": lambda x, m, v: (
        2 * (m * (1 - m) / v - 1) * (m * np.log(m / x) + (1 - m) * np.log((1 - m) / (1 - x)))
    ),
    "log": lambda x, m, v: 2 * m**2 / v * (x / m - 1 - np.log(x / m)),
    "identity": lambda x, m, v: (x - m) ** 2 / v,
}


@dataclass(frozen=True)
class Reach:
    mean: NDArray
    variance: NDArray  # NaN for a row that must always be drawn
    link: str
    negligible: float

    def chance(self, rows: NDArray, level: NDArray | float, is_above: bool) -> NDArray:
        """At least the probability that each row's true value is at or beyond the level."""
        mean, variance = self.mean[rows], self.variance[rows]
        with np.errstate(all="ignore"):
            z = (level - mean if is_above else mean - level) / np.sqrt(variance)
            deviance = DEVIANCES[self.link](np.asarray(level), mean, variance)
            chance = np.exp(-deviance / 2) / np.minimum(np.sqrt(deviance), z)
            return np.where((z > 1) & (deviance > 1) & (deviance < np.inf), chance, 1.0)


def reach_of(source: Source) -> Reach | None:
    """None where it would cost more than it saves."""
    simulation = source.simulation
    is_large = len(simulation.rows) >= FEWEST_ROWS or source.separately
    is_drawn = TRUE not in simulation.parameters and simulation.updated.any()
    is_long = simulation.draws >= FEWEST_DRAWS and not simulation.is_drawn_together
    if not (is_large and is_drawn and is_long):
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
    variance = np.where(simulation.updated, variance, np.nan)
    return Reach(mean, variance, model.outcome.link.name, NEGLIGIBLE_DRAWS / simulation.draws)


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


def contenders(
    true: Value, is_max: bool, level: float | None, needs_winners: bool, scope: Scope
) -> NDArray:
    """The rows that could be the extreme; with a `level`, in a draw in which it passes that.

    Without `needs_winners`, one row that passes the level in a draw is enough for that draw.
    """
    rows, sign, is_few = true.rows, 1 if is_max else -1, len(true.rows) < 4 * LEADERS
    if (level is None and is_few) or (reach := reach_of(scope.source)) is None:
        return rows
    order = np.argsort(-sign * reach.mean[scope.rows[rows]])
    if level is None or not is_few:
        return _winners(true, sign, rows[order], level, needs_winners, scope)
    is_needed = _is_needed(reach.chance(scope.rows[rows], level, is_max), reach.negligible)
    is_needed[order[0]] = True
    return rows[is_needed]


def _winners(
    true: Value, sign: int, rows: NDArray, level: float | None, needs_winners: bool, scope: Scope
) -> NDArray:
    """Draws the likeliest rows, drops those that cannot beat them, and so on in larger rounds."""
    reach, floor = reach_of(scope.source), -np.inf if level is None else sign * level
    assert reach is not None
    best, winners = np.full(scope.draws, -np.inf), np.zeros(scope.draws, int)
    negligible = reach.negligible if len(rows) < MANY_ROWS else 1 / scope.draws
    drawn, size, is_tied = [], LEADERS, False
    while rows.size:
        some, rows, size = rows[:size], rows[size:], 2 * size
        drawn.append(some)
        for values, block in true.in_blocks(scope.draws, lambda x, at: (sign * x, at), some):
            top = values.max(axis=0)
            is_tied |= bool((top == best).any() or np.count_nonzero(values == top) > len(top))
            is_new = np.flatnonzero(top > best)
            best[is_new], winners[is_new] = top[is_new], some[block][values[:, is_new].argmax(0)]
        if needs_winners or level is None:
            levels = np.sort(best)[(STRETCHES * len(best)).astype(int), None].clip(min=floor)
            shares = np.diff(STRETCHES, append=1)
        else:
            levels, shares = np.array([[floor]]), np.array([np.mean(best <= floor)])
        chances = shares @ reach.chance(scope.rows[rows], sign * levels, sign > 0)
        likeliest = np.argsort(-chances)
        rows = rows[likeliest[_is_needed(chances, negligible)[likeliest]]]
    return np.unique(np.concatenate(drawn) if is_tied else winners)


def _is_needed(chances: NDArray, negligible: float) -> NDArray:
    """All but the least likely rows, whose chances together are negligible."""
    order, is_needed = np.argsort(chances), np.empty(len(chances), bool)
    is_needed[order] = np.cumsum(chances[order]) > negligible
    return is_needed
