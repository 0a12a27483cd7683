"""The tables of a fit's population: its curve, and its parameters."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.estimates import centre
from bayesspec.analysis.fit import Fit
from bayesspec.engines.budget import CURVE
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import own_units, thin
from bayesspec.model.population import curve_columns, typical_design
from bayesspec.model.terms.columns import columns_in
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns

CURVE_POINTS, FEWEST_SMOOTH_POINTS, MOST_TIMES = 60, 15, 1_000


def curve_draws(fit: Fit) -> int:
    """The curve varies less than true values do, so fewer draws give it as precisely."""
    return CURVE.draws(fit.settings.rows)


def curve_tables(fit: Fit) -> Iterator[tuple[str, NDArray, Columns]]:
    """For each predictor: its name, some of its values, and the curve there with its interval.

    A curve without predictors gives one point, under the name "".
    """
    model, interval = fit.model, fit.settings.inference.interval
    fewer = fit.simulate(thin(fit.posterior.parameters, curve_draws(fit)))
    table = model.rows.table.take(model.informative)
    points = {name: _grid(name, table.numbers(name), fit) for name in _shared_columns(model)}
    for key, levels in model.curve.predictors.levels.items():
        if column := table.spelling(key.name):  # A factor of an expression is no column.
            points[column] = np.array(levels, object)
    for name, at in (points or {"": np.array([""], object)}).items():
        design = typical_design(model, {name: at} if name else {})
        curve = np.sort(model.outcome.link.inverse(NUMPY, fewer.linear_at(design)), axis=1)
        yield name, at, {"curve": centre(curve, model)} | summaries.bounds(curve, interval)


def _shared_columns(model: Model) -> list[str]:
    """The numeric predictors, less times along which only single groups change."""
    table, formula = model.rows.table, model.curve.formula
    pieces = [piece for term in formula.common.terms for piece in term.pieces]
    pieces += [t.spec.along for t in model.curve.latents if t.spec.along and not t.by]
    shared = {name for piece in pieces for name in columns_in(piece, table)}
    of_groups = (t.spec.along for t in model.curve.latents if t.spec.along and t.by)
    private = {name for piece in of_groups for name in columns_in(piece, table)} - shared
    return [name for name in curve_columns(model)[0] if name not in private]


def _grid(name: str, values: NDArray, fit: Fit) -> NDArray:
    """The observed values if they are enough, else points that follow both range and mass."""
    distinct = np.unique(values)
    is_switch, draws_smoothly = len(distinct) == 2, len(distinct) >= FEWEST_SMOOTH_POINTS
    # Under `separately`, more points for every group would cost more than they show.
    if _is_a_time(name, fit.model):  # A process turns at every time.
        return distinct[:: -(-len(distinct) // MOST_TIMES)]
    if len(distinct) <= CURVE_POINTS and (is_switch or draws_smoothly or fit.group):
        return distinct
    shares = np.linspace(0, 1, CURVE_POINTS // 2)
    even = np.linspace(distinct[0], distinct[-1], len(shares))
    return np.union1d(even, np.quantile(values, shares, method="nearest"))


def _is_a_time(name: str, model: Model) -> bool:
    chains = (t.spec.along for t in model.curve.latents if t.parents is not None and not t.by)
    return any(name in columns_in(along, model.rows.table) for along in chains if along)


def parameter_table(fit: Fit) -> dict[str, dict[str, float]]:
    """Each parameter's median with its Monte Carlo error, and its interval."""
    named = own_units(fit.model, fit.posterior.parameters)
    draws = np.array(list(named.values()), float).reshape(len(named), fit.posterior.draws)
    columns = summaries.median_and_error(draws, fit.posterior.batches)
    columns |= summaries.bounds(np.sort(draws, axis=1), fit.settings.inference.interval)
    return {name: {k: float(v[i]) for k, v in columns.items()} for i, name in enumerate(named)}
