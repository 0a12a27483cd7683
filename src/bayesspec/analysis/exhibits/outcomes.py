"""The fitted law of outcomes beside the observed one: survival curves, and stacked shares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import switches
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.row_table import category_counts, share_column
from bayesspec.analysis.study import Study
from bayesspec.checks.survival import SurvivalCurve, kaplan_meier
from bayesspec.data.rows import Rows
from bayesspec.engines import budget
from bayesspec.model.likelihood.law import Law
from bayesspec.model.parameters import thin
from bayesspec.model.population import curve_columns, factors
from bayesspec.questions.summaries import Columns

MOST_CURVES, MOST_STACKS, TIMES = 6, 12, 30
QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Cohort:
    """The rows of one fit that have one level of the main factor."""

    name: str
    fit: Fit
    index: NDArray
    start: int = 0  # of the fit's rows, in the table of estimates

    @property
    def rows(self) -> Rows:
        return self.fit.model.rows.take(self.index)


@dataclass(frozen=True)
class Survival:
    """By cohort: `mean(share(outcome > time))` with its interval, and the Kaplan-Meier curve."""

    factor: str
    times: NDArray
    fitted: dict[str, Columns]
    observed: dict[str, SurvivalCurve]  # none if a range is other than "at least"


@dataclass(frozen=True)
class Shares:
    """By cohort: the share at each level. Under `zeros`, the levels are stretches of outcomes."""

    factor: str
    fitted: dict[str, NDArray]
    observed: dict[str, NDArray]  # none if they cannot be told
    cuts: tuple[float, ...] = ()  # the top of each stretch but the last; the first is 0


def cohorts(study: Study, most: int) -> tuple[str, list[Cohort]]:
    """By the curve's first factor, switch or grouping with few levels; or else one, of all rows.

    Under `separately` they are the first fits.
    """
    if study.fits.column:
        starts = np.cumsum([0, *(len(fit.model.rows) for fit in study.fits)]).tolist()
        pairs = [*zip(study.fits, starts, strict=False)][:most]
        found = [Cohort(f.group.label, f, f.model.observed, at) for f, at in pairs if f.group]
        return study.fits.column, found
    fit, model = study.fits[0], study.model
    table, index = model.rows.table.take(model.observed), model.observed
    for name in (*factors(model), *switches(model), *curve_columns(model)[1]):
        codes, levels = table.levels(name)
        if len(levels) <= most:
            return name, [Cohort(x, fit, index[codes == code]) for code, x in enumerate(levels)]
    return "", [Cohort("", fit, index)]


def survival(study: Study) -> Survival | None:
    """For lifetimes, and for any values of which some are censored."""
    model, rows = study.model, study.rows
    is_censored = _is_censored(rows)
    is_wanted = model.outcome.is_lifetime or (model.outcome.has_noise and is_censored.any())
    if study.estimates is None or not is_wanted:
        return None
    factor, each = cohorts(study, MOST_CURVES)
    ends = np.concatenate([own.fit.simulation.evidence.y[own.index] for own in each])
    first = ends.min() if model.outcome.link.has_units else 0
    even, usual = np.linspace(first, ends.max(), TIMES), np.linspace(0, 1, TIMES // 2)
    times = np.union1d(even, np.quantile(ends, usual))

    def beyond(law: Law, size: NDArray) -> list[NDArray]:
        return [1 - law.cdf(time, size) for time in times]

    fitted = {c.name: c.fit.summarise(_averaged(c, beyond), like="shrinkage") for c in each}
    if (_is_ranged(rows) & ~is_censored).any():
        return Survival(factor, times, fitted, {})
    seen = {own.name: own.rows for own in each}
    observed = {k: kaplan_meier(r.y, _is_censored(r), r.frequencies) for k, r in seen.items()}
    return Survival(factor, times, fitted, observed)


def _is_ranged(rows: Rows) -> NDArray:
    return np.zeros(len(rows), bool) if rows.y_high is None else rows.y_high > rows.y


def _is_censored(rows: Rows) -> NDArray:
    return np.zeros(len(rows), bool) if rows.y_high is None else np.isposinf(rows.y_high)


def _averaged(cohort: Cohort, shares: Callable[[Law, NDArray], list[NDArray]]) -> NDArray:
    """Some shares, averaged over the cohort's rows: (share, draw).

    Many rows are stood for by a few, evenly spaced in the order of their curves.
    """
    simulation, index, weights = cohort.fit.simulation, cohort.index, cohort.rows.frequencies
    if len(index) > (most := budget.CHARTED_ROWS):
        means = {name: x.mean(axis=-1, keepdims=True) for name, x in simulation.parameters.items()}
        order = np.argsort(simulation.with_parameters(means).curve(index)[:, 0], kind="stable")
        places = (np.arange(most) + 0.5) / most * weights.sum()
        picks = order[np.cumsum(weights[order]).searchsorted(places)]
        index, times = np.unique(index[picks], return_counts=True)
        weights = times.astype(float)
    few = simulation.with_parameters(thin(simulation.parameters, budget.CHARTED_DRAWS))
    found = shares(few.true_law(index), few.rows.size[index, None])
    return np.array([weights @ each for each in found]) / weights.sum()


def shares(study: Study) -> Shares | None:
    model = study.model
    if study.estimates is None or model.has_plain_link:
        return None
    factor, each = cohorts(study, MOST_STACKS)
    if levels := model.outcome.levels:
        true = np.array([study.estimates.numbers[share_column(name)] for name in levels.names])
        fitted = {c.name: true[:, c.start + c.index] @ model.weights(c.rows) for c in each}
        return Shares(factor, _as_shares(fitted), _as_shares({c.name: _tallies(c) for c in each}))
    if model.outcome.is_gaussian:  # An estimate is never zero, though its true value may be.
        fitted = {own.name: _averaged(own, _signs).mean(axis=1) for own in each}
        return Shares(factor, fitted, {})
    return _zeros_and_the_rest(factor, each, study.rows)


def _as_shares(amounts: dict[str, NDArray]) -> dict[str, NDArray]:
    return {name: own / own.sum() for name, own in amounts.items()}


def _tallies(cohort: Cohort) -> NDArray:
    rows = cohort.rows
    assert rows.levels
    is_rating = rows.tallies is None
    each = rows.y[:, None] == rows.levels.scores if is_rating else category_counts(rows)
    return rows.frequencies @ each


def _signs(law: Law, size: NDArray) -> list[NDArray]:
    return [law.mean == 0, law.mean < 0, law.mean > 0]


def _zeros_and_the_rest(factor: str, each: list[Cohort], rows: Rows) -> Shares:
    """The rest is cut near its quartiles, unless ranges would straddle the cuts."""
    is_ranged, rest, cuts = _is_ranged(rows), rows.y > 0, [0.0]
    if rest.any() and not is_ranged.any():
        y, weights = rows.y[rest], rows.frequencies[rest]
        ends = np.quantile(y, QUARTILES, weights=weights, method="inverted_cdf")
        cuts += sorted({end for end in (float(f"{x:.2g}") for x in ends) if end < y.max()})

    def below(law: Law, size: NDArray) -> list[NDArray]:
        return [law.cdf(np.float64(cut), size) for cut in cuts]

    def counted(own: Rows) -> NDArray:
        return np.bincount(np.searchsorted(cuts, own.y), own.frequencies, len(cuts) + 1)

    fitted = {c.name: np.diff(_averaged(c, below).mean(axis=1), prepend=0, append=1) for c in each}
    observed = {} if (is_ranged & ~rest).any() else {own.name: counted(own.rows) for own in each}
    return Shares(factor, fitted, _as_shares(observed), tuple(cuts))
