"""The tables of a fit's population: its curve, and its parameters."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.model.model import Model
from bayesspec.model.parameters import own_units
from bayesspec.model.population import common_columns, curve_columns, factors, typical_design
from bayesspec.model.terms.columns import columns_in
from bayesspec.questions.summaries import Columns, error

CURVE_POINTS, FEWEST_SMOOTH_POINTS, MOST_TIMES = 60, 15, 1_000


def curve_tables(fit: Fit) -> Iterator[tuple[str, NDArray, Columns]]:
    """For each predictor: its name, some of its values, and the curve there with its interval.

    A curve without predictors gives one point, under the name "".
    """
    model = fit.model
    table = model.rows.table.take(model.informative)
    points = {name: _grid(name, table.numbers(name), fit) for name in _shared_columns(model)}
    points |= {name: np.array(levels, object) for name, levels in factors(model).items()}
    for name, at in (points or {"": np.array([""], object)}).items():
        yield name, at, curve_line(fit, {name: at} if name else {})


def curve_line(fit: Fit, chosen: Mapping[str, NDArray]) -> Columns:
    """The answer to `curve(...)` at each of some points: `curve`, `lower` and `upper`.

    Along a line, all points get medians if one needs them; a change of statistic would be a kink.
    """
    is_line = any(at.dtype != object and len(at) > 2 for at in chosen.values())
    draws = fit.simulation.curve_at(typical_design(fit.model, chosen))
    found = fit.summarise(draws, like="curve()", as_one=is_line)
    return {"curve": found["value"], "lower": found["lower"], "upper": found["upper"]}


def _shared_columns(model: Model) -> list[str]:
    """The numeric predictors, less times along which only single groups change."""
    shared, private = common_columns(model), set[str]()
    for term in model.curve.latents:
        if term.spec.along:
            (private if term.by else shared).update(columns_in(term.spec.along, model.rows.table))
    return [name for name in curve_columns(model)[0] if name not in private - shared]


def _grid(name: str, values: NDArray, fit: Fit) -> NDArray:
    """The observed values if they are enough, else points that follow both range and mass."""
    distinct = np.unique(values)
    is_switch, draws_smoothly = len(distinct) == 2, len(distinct) >= FEWEST_SMOOTH_POINTS
    # Under `separately`, more points for every group would cost more than they show.
    if _is_a_time(name, fit.model):  # A process or a cycle turns too often for a coarse grid.
        return distinct[:: -(-len(distinct) // MOST_TIMES)]
    if len(distinct) <= CURVE_POINTS and (is_switch or draws_smoothly or fit.group):
        return distinct
    shares = np.linspace(0, 1, CURVE_POINTS // 2)
    even = np.linspace(distinct[0], distinct[-1], len(shares))
    return np.union1d(even, np.quantile(values, shares, method="nearest"))


def _is_a_time(name: str, model: Model) -> bool:
    terms = (t for t in model.curve.latents if t.parents is not None or t.spec.period)
    times = (term.spec.along for term in terms if not term.by)
    return any(name in columns_in(time, model.rows.table) for time in times if time)


def parameter_table(fit: Fit) -> dict[str, dict[str, Any]]:
    """Each parameter as the question of its name is answered."""
    batches, table = fit.posterior.batches, dict[str, dict[str, Any]]()
    for name, draws in own_units(fit.model, fit.posterior.parameters).items():
        values = np.array([draws], float)
        found = fit.summarise(
            values, like="precision" if name.split("[")[0] == "precision" else "intercept"
        )
        is_median = np.isnan(found.pop("sd")[0])
        found["mcse"] = error(values, batches, np.sort(values) if is_median else None)
        table[name] = {key: float(x[0]) for key, x in found.items()}
        table[name]["statistic"] = "median" if is_median else "mean"
    return table
