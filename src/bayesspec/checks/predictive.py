"""A posterior predictive check: could the fitted model have produced each row's outcome?

A row is replicated with a new true value around the curve. Its own true value has already moved
toward its outcome, and would excuse any outlier. Every row gets a few replicas, and a row that
lies beyond all of its own gets ten times as many, again and again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.stopping import as_waiting_times
from bayesspec.engines import budget
from bayesspec.engines.posterior import Settings
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, Parameters, count_draws
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order

UNUSUAL_SHARE = 0.1
GROWTH, MOST_ROUNDS, MOST_CELLS_A_ROUND, MOST_PARAMETER_DRAWS = 10, 7, 200_000, 500
# Rows are misfits if chance would so rarely put as many as far out, and if at most this share of
# them are there by chance.
FALSE_ALARM_RATE, FALSE_DISCOVERY_RATE = 0.005, 0.1


@dataclass(frozen=True)
class Predictive:
    """One value for each row that has an outcome."""

    rows: NDArray  # positions among all the fits' rows, one fit after another
    mid_p: NDArray  # the share of replicas below the outcome, ties counted as half
    position: NDArray  # the same with ties broken at random, so uniform if the model is right

    def among(self, rows: NDArray) -> "Predictive":
        kept = np.isin(self.rows, rows)
        return Predictive(self.rows[kept], self.mid_p[kept], self.position[kept])

    @property
    def tail(self) -> NDArray:
        """The chance of an outcome at least this far out, in either direction."""
        return 2 * np.minimum(self.mid_p, 1 - self.mid_p)

    @property
    def unusual(self) -> int:
        """The number of rows outside the middle 90% of their replicas."""
        return int(np.sum(np.abs(self.position - 0.5) > (1 - UNUSUAL_SHARE) / 2))

    @property
    def expected(self) -> float:
        return UNUSUAL_SHARE * len(self.rows)

    @property
    def has_too_many_unusual(self) -> bool:
        """Beyond chance, and also enough to matter however many rows there are."""
        is_many = self.unusual > 1.5 * self.expected
        return is_many and bool(chance_of_so_many(self.unusual, self.expected) < FALSE_ALARM_RATE)

    @property
    def has_too_few_unusual(self) -> bool:
        return self.unusual < self.expected - max(3 * self.expected**0.5, self.expected / 4)

    @cached_property
    def by_surprise(self) -> NDArray:
        return np.argsort(self.tail, kind="stable")

    @cached_property
    def misfits(self) -> NDArray:
        """The entries that chance does not explain, worst first."""
        count = np.arange(1, len(self.rows) + 1)
        expected = len(self.rows) * self.tail[self.by_surprise]
        is_beyond_chance = chance_of_so_many(count, expected) < FALSE_ALARM_RATE
        passing = np.flatnonzero(is_beyond_chance & (expected <= FALSE_DISCOVERY_RATE * count))
        return self.by_surprise[: passing.max(initial=-1) + 1]


def chance_of_so_many(count: NDArray | int, expected: NDArray | float) -> NDArray:
    """Chernoff's bound on k or more rare events where λ < k are expected: e^(k − λ) (λ / k)^k."""
    return np.exp(count - expected + count * np.log(expected / count))


def distance_from_uniform(shares: NDArray) -> float:
    """Kolmogorov's distance, less the half step of 1 / 2n that even a perfect sample has."""
    return float(np.abs(np.sort(shares) - (np.arange(len(shares)) + 0.5) / len(shares)).max())


def join_predictions(parts: Sequence[tuple[int, Predictive | None]]) -> Predictive | None:
    """The checks of several fits, each given with its number of rows, as one."""
    starts = np.cumsum([0, *(rows for rows, _ in parts)])
    found = [
        (start + part.rows, part.mid_p, part.position)
        for start, (_, part) in zip(starts, parts, strict=False)
        if part
    ]
    return Predictive(*map(np.concatenate, zip(*found, strict=True))) if found else None


def replicate(model: Model, parameters: Parameters, settings: Settings) -> Predictive | None:
    """None if no row has an outcome."""
    rows, stream = model.observed, settings.stream / "predictive"
    if not rows.size:
        return None
    tally = _tally(model, parameters, rows, budget.REPLICAS.draws(settings.rows) - 1, stream / 0)
    below, tied, total = tally
    position = (below + (stream / "ties").generator().random(len(rows)) * (tied + 1)) / (total + 1)
    # With this many, one row that is beyond them all is a misfit by itself.
    enough = 3 * settings.rows / FALSE_ALARM_RATE
    for turn in range(1, MOST_ROUNDS):
        beyond = np.minimum(below, total - below - tied) + tied
        in_doubt = np.flatnonzero((beyond == 0) & (total < enough))
        if not in_doubt.size:
            break
        replicas = min(GROWTH * int(total[in_doubt].max()), MOST_CELLS_A_ROUND // len(in_doubt) + 1)
        tally[:, in_doubt] += _tally(model, parameters, rows[in_doubt], replicas, stream / turn)
    # The outcome counts as one more tie, which keeps the share off 0 and 1.
    return Predictive(rows, (below + (tied + 1) / 2) / (total + 1), position)


def _tally(
    model: Model, parameters: Parameters, rows: NDArray, replicas: int, stream: Stream
) -> NDArray:
    """Replicas below each row's outcome, equal to it or within its range, and in all: (3, row)."""
    draws = replicas if replicas < budget.REPLICAS.most else MOST_PARAMETER_DRAWS
    repeats, simulate = replicas // draws, _replicator(model, parameters, draws, stream)

    def of_block(block: slice) -> NDArray:
        gaps = simulate(rows[block], repeats, block.start)
        return np.array([(gaps < 0).sum(axis=(0, 2)), (gaps == 0).sum(axis=(0, 2))])

    counts = np.concatenate(list(in_order(of_block, blocks(len(rows), replicas))), axis=1)
    return np.array([*as_waiting_times(model, rows, *counts), np.full(len(rows), repeats * draws)])


def total_gaps(model: Model, parameters: Parameters, rows: NDArray, stream: Stream) -> NDArray:
    """By how much the rows' replicated total exceeds their own, in each draw of the parameters."""
    simulate = _replicator(model, parameters, MOST_PARAMETER_DRAWS, stream)
    size, outcome = model.rows.size[rows], model.outcome
    weights = np.ones(len(rows)) if outcome.is_total else 1 / outcome.relative_variance(0.5, size)
    parts = blocks(len(rows), MOST_PARAMETER_DRAWS)
    return np.sum([weights[part] @ simulate(rows[part], 1, part.start)[0] for part in parts], 0)


def _replicator(
    model: Model, parameters: Parameters, draws: int, stream: Stream
) -> Callable[[NDArray, int, int], NDArray]:
    """How far replicas of some rows lie above their outcomes or ranges: (repeat, row, draw)."""
    picks = np.linspace(0, count_draws(parameters) - 1, draws).astype(int)
    some = {name: values[..., picks] for name, values in parameters.items() if name != LATENT}
    simulation, y = Simulation.posterior(model, some, stream), model.rows.y
    y_high = y if model.rows.y_high is None else model.rows.y_high

    def simulate(index: NDArray, repeats: int, key: int) -> NDArray:
        replica = simulation.replicas(index, (stream / key).generator(), (repeats,))
        return replica - replica.clip(y[index, None], y_high[index, None])

    return simulate
