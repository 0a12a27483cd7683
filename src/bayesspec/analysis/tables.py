"""The tables of a fit: each row's estimate, and the population's curve."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.engines.budget import CURVE
from bayesspec.model.arrays import NUMPY
from bayesspec.model.parameters import own_units, thin
from bayesspec.model.population import curve_columns, typical_design
from bayesspec.model.simulation import Simulation
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns
from bayesspec.runtime.threads import blocks, in_order

CURVE_POINTS, FEWEST_SMOOTH_POINTS = 60, 15
SUMMARY_ORDER = ("sd", "median", "mode", "lower", "upper")


def curve_draws(fit: Fit) -> int:
    """The curve varies less than true values do, so fewer draws give it as precisely."""
    return CURVE.draws(fit.settings.rows)


def true_value_table(fit: Fit, simulation: Simulation) -> Columns:
    """observed, curve, estimate, sd, median, mode, lower, upper and shrinkage, for each row."""
    rows, index = simulation.rows, np.arange(len(simulation.rows))
    interval, law = fit.settings.inference.interval, fit.model.family.conjugate
    fewer = simulation.with_parameters(thin(simulation.parameters, curve_draws(fit)))

    def of_true(block: slice) -> Columns:
        true = simulation.true(index[block])
        return {"value": true.mean(axis=1)} | summaries.spread(true, interval)

    def of_curve(block: slice) -> Columns:
        curve = fewer.curve(index[block])
        shrinkage = fewer.shrinkage(index[block], curve)
        return {"curve": curve.mean(axis=1), "shrinkage": shrinkage.mean(axis=1)}

    if simulation.is_exact and law:
        true = summaries.closed_form(law, simulation.law(index), interval)
        fewer = simulation.some_draws(slice(1))
    else:
        simulation.prepared()
        true = summaries.join_columns(list(in_order(of_true, blocks(len(index), simulation.draws))))
    around = summaries.join_columns(list(in_order(of_curve, blocks(len(index), fewer.draws))))
    observed = np.where(rows.size > 0, fit.model.outcome.observed(rows.y, rows.size), np.nan)
    return (
        {"observed": observed, "curve": around["curve"], "estimate": true["value"]}
        | {name: true[name] for name in SUMMARY_ORDER}
        | {"shrinkage": around["shrinkage"]}
    )


def curve_tables(fit: Fit) -> Iterator[tuple[str, NDArray, Columns]]:
    """For each predictor: its name, some of its values, and the curve there with its interval.

    A curve without predictors gives one point, under the name "".
    """
    model, interval = fit.model, fit.settings.inference.interval
    fewer = fit.simulate(thin(fit.posterior.parameters, curve_draws(fit)))
    table = model.rows.table.take(model.informative)
    points = {name: _grid(table.numbers(name), fit) for name in curve_columns(model)[0]}
    for key, levels in model.curve.predictors.levels.items():
        points[table.resolve(key.name)] = np.array(levels, object)
    for name, at in (points or {"": np.array([""], object)}).items():
        design = typical_design(model, {name: at} if name else {})
        curve = np.sort(model.outcome.link.inverse(NUMPY, fewer.linear_at(design)), axis=1)
        yield name, at, {"curve": curve.mean(axis=1)} | summaries.bounds(curve, interval)


def _grid(values: NDArray, fit: Fit) -> NDArray:
    """The observed values if they are enough, else points that follow both range and mass."""
    distinct = np.unique(values)
    is_switch, draws_smoothly = len(distinct) == 2, len(distinct) >= FEWEST_SMOOTH_POINTS
    # Under `separately`, more points for every group would cost more than they show.
    if len(distinct) <= CURVE_POINTS and (is_switch or draws_smoothly or fit.group):
        return distinct
    shares = np.linspace(0, 1, CURVE_POINTS // 2)
    even = np.linspace(distinct[0], distinct[-1], len(shares))
    return np.union1d(even, np.quantile(values, shares, method="nearest"))


def parameter_table(fit: Fit) -> dict[str, dict[str, float]]:
    """Each parameter's median with its Monte Carlo error, and its interval."""
    named = own_units(fit.model, fit.posterior.parameters)
    draws = np.array(list(named.values()), float)
    columns = summaries.median_and_error(draws, fit.posterior.batches)
    columns |= summaries.bounds(np.sort(draws, axis=1), fit.settings.inference.interval)
    return {name: {k: float(v[i]) for k, v in columns.items()} for i, name in enumerate(named)}
