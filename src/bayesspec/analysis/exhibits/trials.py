"""Groups that each compare the same two arms, as the studies of a meta-analysis do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.effects import EffectSize, ratios
from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.study import Study
from bayesspec.model.arrays import normal_score
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.population import design_with

MOST_TRIALS = 300
UNSEEN = "\0"  # the name of no fitted group


@dataclass(frozen=True)
class Trials:
    """Ratios of odds or of rates. Each array is (estimate, low, high; ...)."""

    grouping: str
    effect: EffectSize  # the pooled one
    own: NDArray  # from each group's counts alone; NaN where neither arm has any
    estimates: NDArray
    new: NDArray  # in a group that has not been seen


def trials(
    study: Study, groupings: Sequence[GroupedRows], effects: Sequence[EffectSize]
) -> Trials | None:
    """None unless each group of the first grouping is one row of each of two levels."""
    fit = study.fits[0]
    model, rows, interval = fit.model, fit.model.rows, fit.settings.inference.interval
    grouping = next((each for each in groupings if each.is_modelled), None)
    if not (grouping and model.outcome.is_count and len(grouping.roles) == 1):
        return None
    if model.has_zeros or rows.count is not None:  # A study's counts are then no 2 × 2 table.
        return None
    count = len(grouping.table.labels)
    if len(rows) != 2 * count or count > MOST_TRIALS or rows.y_high is not None:
        return None
    for effect in (e for e in effects if e.level and not e.within and e.term in rows.table):
        codes, levels = rows.table.levels(effect.term)
        cells = codes * count + grouping.members[0]
        if len(levels) == 2 and len(np.unique(cells)) == len(rows):
            arms = np.argsort(cells).reshape(2, count)
            first, second = fit.simulation.true_linear(np.arange(len(rows)))[arms]
            unseen = {column: np.array([UNSEEN], object) for column in grouping.roles[0]}
            eta = fit.simulation.linear_at(design_with(model, rows.table.take(arms[:, 0]), unseen))
            return Trials(
                grouping.name,
                effect,
                _own_ratios(model.outcome, rows.y[arms], rows.size[arms], interval),
                ratios(fit, second - first),
                ratios(fit, eta[1:] - eta[:1])[:, 0],
            )
    return None


def _own_ratios(outcome: Likelihood, y: NDArray, size: NDArray, interval: float) -> NDArray:
    """exp(log ratio ± z √Σ 1/cell), for counts that are (arm, group) (Woolf 1955).

    A table with an empty cell has ½ added to each. That is for the picture: the fit needs none.
    """
    cells = np.array([y, size - y] if outcome.has_trials else [y])
    is_blank = (cells.sum(axis=1) == 0).any(axis=0) | (size == 0).any(axis=0)
    cells = cells + 0.5 * (cells == 0).any(axis=(0, 1))
    logs = np.log(cells[0] / (cells[1] if outcome.has_trials else np.where(size > 0, size, 1)))
    reach = normal_score((1 + interval) / 2) * np.sqrt((1 / cells).sum(axis=(0, 1)))
    return np.where(is_blank, np.nan, np.exp(logs[1] - logs[0] + np.outer([0, -1, 1], reach)))
