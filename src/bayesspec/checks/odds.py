"""Whether a predictor shifts the odds of passing every level of a rating alike."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.misfit import curve_moments
from bayesspec.checks.patterns import MOST_COLUMNS, SCORE
from bayesspec.model.arrays import NUMPY, logistic
from bayesspec.model.likelihood.levels import Rating
from bayesspec.model.simulation import Simulation

SMALL_EFFECT = 0.1  # Cohen's w = √(χ² / rows)
FEWEST_EXPECTED, MOST_ROWS = 5, 20_000


def examine_odds(simulation: Simulation, rating: str) -> Iterator[Finding]:
    """The score test of a slope for each cutpoint, one column of the curve at a time.

    It is the sum of squares that those slopes explain in the regression of (1[y = k] − p_k) / √p_k
    on ∇p_k / √p_k. Cutpoints with few rows on either side share their neighbour's.
    """
    model, outcome = simulation.model, simulation.model.outcome
    if not isinstance(outcome, Rating):
        return
    rows = slice(None, None, len(model.informative) // MOST_ROWS + 1)
    y, matrix = model.evidence.y[rows], model.evidence.design.matrix[rows]
    curve = curve_moments(simulation)[0, rows]
    cuts = np.array(outcome.cuts({k: simulation.parameters[k].mean() for k in outcome.scales}))
    columns = model.curve.common.columns
    for column, x in [*zip(columns, matrix.T[matrix.shape[1] - len(columns) :], strict=True)][
        :MOST_COLUMNS
    ]:
        above = logistic(NUMPY, curve - cuts[:, None])
        kept = _well_filled(above, x)
        if len(kept) < 2 or not np.ptp(x):
            continue
        passed = y > outcome.scores[kept, None]
        gain, freedom = _explained(above[kept], passed, np.c_[curve, x, matrix], x), len(kept) - 1
        # Wilson and Hilferty's cube root makes χ² nearly normal.
        score = ((gain / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
        if score > SCORE and gain - freedom > SMALL_EFFECT**2 * len(y):
            levels = dict(zip(outcome.names, outcome.scores.tolist(), strict=True))
            yield caution("odds", term=column.term.name, rating=rating, levels=levels)
            return


def _well_filled(above: NDArray, x: NDArray) -> list[int]:
    """Cutpoints between which enough rows are expected, on each side of the mean of x."""
    sides = np.array([x > x.mean(), x <= x.mean()]).T
    kept, last = list[int](), sides.sum(axis=0)
    for position, passing in enumerate(above @ sides):
        if min(*(last - passing), *passing) >= FEWEST_EXPECTED:
            kept, last = [*kept, position], passing
    return kept


def _explained(above: NDArray, passed: NDArray, common: NDArray, x: NDArray) -> float:
    """`above` and `passed` are (cutpoint, row), and `common` has the columns with one slope."""
    root = np.sqrt(np.maximum(-np.diff(above, axis=0, prepend=1, append=0), 1e-12))
    residual = (np.diff(above - passed, axis=0, prepend=0, append=0) / root).ravel()
    moves = np.eye(len(above))[..., None] * above * (1 - above)
    by_cut = np.diff(moves, axis=1, prepend=0, append=0) / root
    together = by_cut.sum(axis=0) * common.T[:MOST_COLUMNS, None]

    def left(*parts: NDArray) -> float:
        columns = np.concatenate(parts).reshape(-1, len(residual))
        slopes = np.linalg.lstsq(columns @ columns.T, columns @ residual, rcond=1e-10)[0]
        return float(np.sum((residual - slopes @ columns) ** 2))

    return max(left(by_cut, together) - left(by_cut, together, by_cut * x), 0)
