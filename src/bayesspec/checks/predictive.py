"""A posterior predictive check: could the fitted model have produced each row's outcome?

A row is replicated with a new true value around the curve. Its own true value has already moved
toward its outcome, and would excuse any outlier.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, linear_predictor
from bayesspec.runtime.threads import blocks, in_order

UNUSUAL_SHARE = 0.1
# Where the model is right, this is also the share of reports that name a row in vain.
FALSE_DISCOVERY_RATE = 0.05
# Every round draws about this many replicas a row, for the rows that are still in doubt.
REPLICAS_A_ROW, FEWEST_CELLS, MOST_FIRST_REPLICAS = 40, 400_000, 4000
MOST_ROUNDS, MOST_PARAMETER_DRAWS = 6, 1000
# A row that this many replicas have outdone is no outlier at that round's resolution.
ENOUGH_BEYOND = 2.5


class Fit(Protocol):
    @property
    def model(self) -> Model: ...
    @property
    def posterior(self) -> Posterior: ...
    @property
    def settings(self) -> Settings: ...


@dataclass(frozen=True)
class Predictive:
    """One value for each row that has an outcome."""

    rows: NDArray  # positions among all the fits' rows, one fit after another
    mid_p: NDArray  # the share of replicas below the outcome, ties counted as half
    position: NDArray  # the same with ties broken at random, so uniform if the model is right
    unusual: int  # rows outside the middle 90% of their replicas

    @property
    def tail(self) -> NDArray:
        """The chance of an outcome at least this far out, in either direction."""
        return 2 * np.minimum(self.mid_p, 1 - self.mid_p)

    @property
    def expected(self) -> float:
        return UNUSUAL_SHARE * len(self.rows)

    @property
    def has_too_many_unusual(self) -> bool:
        return self.unusual > self.expected + self._margin

    @property
    def has_too_few_unusual(self) -> bool:
        return self.unusual < self.expected - self._margin

    @property
    def _margin(self) -> float:
        """Beyond chance, and also enough to matter however many rows there are."""
        return max(3 * self.expected**0.5, self.expected / 4)

    @property
    def by_surprise(self) -> NDArray:
        return np.argsort(self.tail, kind="stable")

    @property
    def misfits(self) -> NDArray:
        """The entries that chance does not explain, worst first (Benjamini and Hochberg)."""
        order = self.by_surprise
        allowed = FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / len(order)
        passing = np.flatnonzero(self.tail[order] <= allowed)
        return order[: passing.max(initial=-1) + 1]


def check_predictions(fits: Sequence[Fit]) -> Predictive | None:
    """None if no row has an outcome."""
    starts = np.cumsum([0, *(len(fit.model.rows) for fit in fits)])
    rows = np.concatenate([at + f.model.informative for at, f in zip(starts, fits, strict=False)])
    if not rows.size:
        return None
    cells = max(REPLICAS_A_ROW * len(rows), FEWEST_CELLS)
    first = min(cells // len(rows) // 20 * 20, MOST_FIRST_REPLICAS)
    tally = _tally(fits, starts, rows, first, 0)
    (below, tied, total), rough = tally, _mid_p(tally)
    jitter = (fits[0].settings.stream / "predictive ties").generator().random(len(rows))
    position = (below + jitter * (tied + 1)) / (total + 1)
    for turn in range(1, MOST_ROUNDS):
        beyond = np.minimum(below + tied / 2, total - below - tied / 2)
        in_doubt = np.flatnonzero((beyond < ENOUGH_BEYOND) & (total < REPLICAS_A_ROW * len(rows)))
        if not in_doubt.size:
            break
        tally[:, in_doubt] += _tally(fits, starts, rows[in_doubt], cells // len(in_doubt), turn)
    unusual = np.sum(np.minimum(rough, 1 - rough) < UNUSUAL_SHARE / 2)
    return Predictive(rows, _mid_p(tally), position, int(unusual))


def _mid_p(tally: NDArray) -> NDArray:
    """The outcome counts as one more tie, which keeps the share off 0 and 1."""
    below, tied, total = tally
    return (below + (tied + 1) / 2) / (total + 1)


def _tally(
    fits: Sequence[Fit], starts: NDArray, rows: NDArray, replicas: int, turn: int
) -> NDArray:
    """Replicas below each row's outcome, equal to it, and in all: (3, row)."""
    shares = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    parts = [
        _replicate(fit, own - start, replicas, turn)
        for fit, start, own in zip(fits, starts, shares, strict=False)
        if own.size
    ]
    return np.concatenate(parts, axis=1)


def _replicate(fit: Fit, rows: NDArray, replicas: int, turn: int) -> NDArray:
    model, stream = fit.model, fit.settings.stream / "predictive" / turn
    draws = min(replicas, MOST_PARAMETER_DRAWS)
    picks = np.linspace(0, fit.posterior.draws - 1, draws).astype(int)
    parameters = {k: v[..., picks] for k, v in fit.posterior.parameters.items() if k != LATENT}
    repeats = replicas // draws

    def of_block(block: slice) -> NDArray:
        index, rng = rows[block], (stream / block.start).generator()
        eta = linear_predictor(model.curve, model.design.take(index), parameters)
        eta = np.broadcast_to(eta, (repeats, *eta.shape))
        true = model.family.draw(rng, eta, parameters, model.outcome.link)
        replica = model.outcome.simulate(rng, true, model.rows.size[index, None], parameters)
        y = model.rows.y[index, None]
        below, tied = (replica < y).sum(axis=(0, 2)), (replica == y).sum(axis=(0, 2))
        return np.array([below, tied, np.full(len(index), repeats * draws)])

    return np.concatenate(list(in_order(of_block, blocks(len(rows), replicas))), axis=1)
