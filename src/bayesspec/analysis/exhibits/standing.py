"""How rows and groups stand against each other: forest plots, ranks and funnel plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.study import Study
from bayesspec.analysis.tables import curve_line
from bayesspec.model.arrays import normal_score
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.model import Model
from bayesspec.questions.summaries import Columns
from bayesspec.spec.load import load_question

FEWEST_RANKED, MOST_RANKED = 4, 1000
FEWEST_IN_A_FUNNEL, FUNNEL_POINTS = 15, 50
# The usual limits: about two and three standard errors (Spiegelhalter 2005).
FUNNEL_COVERAGES = (0.95, 0.998)
ALIKE = 0.01  # Expected values within this share of each other are one value.


@dataclass(frozen=True)
class Pooled:
    """The level that all rows share, and where the true value of a new row would lie."""

    level: Columns
    new_row: Columns | None


@dataclass(frozen=True)
class Funnel:
    """Outcomes against their precision, and the limits within which luck alone would keep them.

    If each has its own expected value, `x` is its expected count and `y` is observed / expected.
    """

    x: NDArray
    y: NDArray
    is_ratio: bool
    centre: float
    at: NDArray
    limits: dict[float, tuple[NDArray, NDArray]]  # by coverage
    is_outside: NDArray  # of the widest limits
    hidden: int  # how many have a count that is known only as a range, and so have no point


def own_intervals(study: Study) -> Columns | None:
    """What each row's data say alone: value ± z se, or the score interval of a count.

    The score interval holds the rates r with (y/n − r)² ≤ z² V(r) / n, where V is r (1 − r) for
    successes (Wilson 1927) and r for events.
    """
    outcome, rows = study.model.outcome, study.estimates
    if rows is None or not _has_known_luck(study.model):
        return None
    z = normal_score((1 + study.spec.inference.interval) / 2)
    observed, size = rows.numbers["observed"], rows.data[outcome.keys[1]]
    if not outcome.is_count:
        return {"lower": observed - z * size, "upper": observed + z * size}
    k = z**2 / np.where(size > 0, size, np.nan)
    a, b = 1 + k * outcome.has_trials, observed + k / 2
    reach = np.sqrt(np.maximum(b**2 - a * observed**2, 0))
    return {"lower": (b - reach) / a, "upper": (b + reach) / a}


def _has_known_luck(model: Model) -> bool:
    """Whether the size of a row says how far its outcome can stray, as `zeros` in counts do not."""
    return model.outcome.has_known_error and not (model.has_zeros and model.outcome.is_count)


def is_flat(study: Study) -> bool:
    """Whether all rows are pulled toward one level."""
    curve = study.model.curve
    varies = curve.common.columns or curve.latents or any(f.is_share for f in curve.formulas)
    return not (study.fits.column or varies or curve.has_offset)


def pooled(study: Study) -> Pooled | None:
    fit, model, first = study.fits[0], study.model, np.arange(1)
    if model.is_fixed or study.estimates is None or not is_flat(study):
        return None
    level, new_row = curve_line(fit, {}), None
    if model.family.scales and not (model.curve.scatter or model.has_zeros):
        rng, simulation = (fit.settings.stream / "new row").generator(), fit.simulation
        true = simulation.curve_at(model.design.take(first), simulation.new_linear(first, rng))
        found = fit.summarise(true, like="curve()")
        new_row = {end: found[end] for end in ("lower", "upper")}
    return Pooled({"estimate": level.pop("curve")} | level, new_row)


def ranks(study: Study) -> Columns | None:
    """Each row's answer to `rank(true value)`; blank for a row with no data."""
    fit, model = study.fits.only, study.model
    is_few = FEWEST_RANKED <= len(model.observed) <= MOST_RANKED and model.rows.count is None
    if fit is None or not (model.family.scales and is_few):
        return None
    found = fit.asker().numbers(load_question("rank(true value)"), with_spread=True)
    table = np.full((3, len(model.rows)), np.nan)
    table[:, model.observed] = [found[name] for name in ("value", "lower", "upper")]
    return dict(zip(("rank", "rank_lower", "rank_upper"), table, strict=True))


def funnels(study: Study, groupings: Sequence[GroupedRows]) -> dict[str | None, Funnel]:
    """For the model's first named groups; or, with none and no predictor, for the rows (None)."""
    outcome, rows = study.model.outcome, study.estimates
    if rows is None or not _has_known_luck(study.model) or study.fits.column:
        return {}
    named = [g for g in groupings if g.is_modelled and g.values is None and not g.along]
    if named and outcome.is_count:
        name, table = named[0].name, named[0].table
        found = _funnel(outcome, table, table.numbers["expected"])
        return {name: found} if found else {}
    found = _funnel(outcome, rows, np.ones(len(rows.labels))) if is_flat(study) else None
    return {None: found} if found else {}


def _funnel(outcome: Likelihood, table: RowTable, expected: NDArray) -> Funnel | None:
    observed, size = table.numbers["observed"], table.data[outcome.keys[1]]
    known = np.isfinite(observed) & np.isfinite(expected)
    if known.sum() < FEWEST_IN_A_FUNNEL or size[known].max() < 1.5 * size[known].min():
        return None
    is_ratio = bool(np.ptp(expected[known]) > ALIKE * expected[known].max())
    is_hidden = np.isnan(observed) & (size > 0)
    centres, counted = expected if is_ratio else observed, known
    if is_hidden.any() and not is_ratio:  # Hidden counts are the low ones: the rest would mislead.
        centres, counted = table.numbers["estimate"], known | is_hidden
    weights = outcome.weights(size) * table.data.get("count", 1)
    rate = float(np.average(centres[counted], weights=weights[counted]))
    # A unit with its own rate is judged as one with that expected count at the mean rate.
    like = size * expected / rate if is_ratio else size
    at = np.geomspace(like[known].min() / 1.1, like[known].max() * 1.1, FUNNEL_POINTS)
    limits = {share: _limits(outcome, rate, at, share) for share in FUNNEL_COVERAGES}
    if outcome.has_trials and not is_ratio:
        limits = {share: (low, np.minimum(high, 1)) for share, (low, high) in limits.items()}
    y = observed * rate / expected if is_ratio else observed
    low, high = (np.interp(like, at, end) for end in limits[FUNNEL_COVERAGES[-1]])
    unit = rate if is_ratio else 1
    limits = {share: (low / unit, high / unit) for share, (low, high) in limits.items()}
    is_outside = (y < low) | (y > high)
    x, hidden = like * unit, int(is_hidden.sum())
    return Funnel(x, y / unit, is_ratio, rate / unit, at * unit, limits, is_outside, hidden)


def _limits(
    outcome: Likelihood, rate: float, size: NDArray, share: float
) -> tuple[NDArray, NDArray]:
    """Quantiles of the observed value. Those of a count are interpolated between whole numbers."""

    def quantile(q: float) -> NDArray:
        if not outcome.is_count:
            return rate + normal_score(q) * size
        if not outcome.has_trials:
            count = scipy.special.pdtrik(q, size * rate)
            return np.where(count > 0, count + 0.5, 0) / size
        count = scipy.special.bdtrik(q, size, rate)
        return np.where(count > 1e-6, count + 0.5, 0) / size

    return quantile((1 - share) / 2), quantile((1 + share) / 2)
