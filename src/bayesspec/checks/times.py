"""Forecasts through time: later rows in the fit, and a trend that the curve does not carry on."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.terms import process_times
from bayesspec.data.column import group_rows
from bayesspec.data.rows import Rows
from bayesspec.data.table import Table, yaml_key
from bayesspec.data.usage import names_in, with_definitions
from bayesspec.errors import mistake, place_of
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters
from bayesspec.model.population import common_columns
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.columns import columns_in
from bayesspec.model.terms.processes import Drift, Walk
from bayesspec.questions.scope import observed_values
from bayesspec.spec.schema import Spec

TREND_SCORE = 2.58  # A process with no trend passes it less than once in 100.
_NAMES_A_TIME = re.compile(
    r"(?:^|[\W_])(?:year|season|quarter|month|week|day|date|time|period)(?:id)?$|年度?$", re.I
)


def time_columns(model: Model) -> list[str]:
    """Those that a `walk` or a `drift` runs along, that hold dates, or that are named as times."""
    table, along = model.rows.table, process_times(model)
    return [
        name
        for name in filter(table.is_numeric, table.names)
        if name in along or table.column(name).date_format or _NAMES_A_TIME.search(name)
    ]


def examine_order(spec: Spec, model: Model, fitted: Rows, held: Rows | None) -> Iterator[Finding]:
    """Scored rows that come before fitted ones are filled in, which is easier than forecasting.

    That is refused where they are chosen by a time in which the curve has a term.
    """
    if not (held and spec.forecast):
        return
    scored = held.table.take(np.isfinite(observed_values(held)) & (held.same_as < 0))
    where, table = spec.forecast.where, fitted.table.take(fitted.size > 0)
    choosing = {*map(table.spelling, names_in(with_definitions([where or ""], spec.data.define)))}
    apart = [spec.model.separately] if spec.model.separately else []
    for time in (name for name in time_columns(model) if name in scored):
        terms = _groupings_of_terms(model, time)
        units = [[name for name in spec.data.id if table.spelling(name) != time]]
        groupings = terms or units * (time in choosing)
        is_early = np.any([_precedes(scored, table, time, [*by, *apart]) for by in groupings], 0)
        if not is_early.any():
            continue
        times = scored.column(time).numbers[is_early]
        first = scored.labels(time)[is_early][times.argmin()]
        backtest = f"backtest: {{along: {yaml_key(time)}, at: [{first}]}}"
        if terms and time in choosing:
            raise mistake(
                f"rows after {time} {first} are fitted, and the curve has a term in `{time}`, so "
                "the held-out rows would be filled in and not forecast, which flatters the score",
                f"replace `forecast` with `{backtest}`, which fits only the rows before. To fill "
                "in a gap on purpose, leave its outcomes blank",
                place_of(where),
            )
        yield caution("filled in", time=time, first=first, backtest=backtest)
        return


def _groupings_of_terms(model: Model, time: str) -> list[tuple[str, ...]]:
    """For each term in a time, the columns of the groups within which later rows inform it."""
    found: list[tuple[str, ...]] = [()] if time in common_columns(model) else []
    for term in model.curve.latents:
        varying = term.spec.varying.terms if term.spec.varying else ()
        pieces = [term.spec.along, *(piece for each in varying for piece in each.pieces)]
        if any(piece and time in columns_in(piece, model.rows.table) for piece in pieces):
            found.append(term.by if term.needs_every_column else ())
    return found


def _precedes(rows: Table, others: Table, time: str, by: list[str]) -> NDArray:
    """Whether each row is earlier than one of the others of its group."""
    keys = [np.r_[rows.labels(name), others.labels(name)] for name in by if name in rows]
    groups, firsts = group_rows(keys or [np.zeros(len(rows) + len(others), object)])
    latest = np.full(len(firsts), -np.inf)
    np.fmax.at(latest, groups[len(rows) :], others.column(time).numbers)
    return rows.column(time).numbers < latest[groups[: len(rows)]]


def examine_trend(forecast: Simulation) -> Iterator[Finding]:
    """A `walk` stays where it ended and a `drift` returns, whichever way they have been going."""
    model, table = forecast.model, forecast.rows.table
    for term in model.curve.latents:
        if not (isinstance(term, Walk | Drift) and term.needs_every_column):
            continue
        is_ahead = model.curve.predictors.read(table, [term.time])[term.time]
        is_ahead = is_ahead > term.timeline.times.max()
        has_slope = columns_in(term.time, table) & common_columns(model)
        if is_ahead.any() and not has_slope:
            score = trend_score(term, forecast.parameters)
            if abs(score) > TREND_SCORE:
                time = term.time.subject.text
                yield caution("trend", time=time, term=term.name, rises=score > 0)
                return


def trend_score(term: Walk | Drift, parameters: Parameters) -> float:
    """The score test of a slope in time, averaged over the draws: Σ w z / √Σ w².

    z = (x − φ x_parent) / (s · sd) are the process's standard normal steps, and a slope would move
    them in proportion to w = (t − φ t_parent) / s, with the times t centred.
    """
    effect, line = term.effects[0], term.timeline
    few = {name: draws[..., :: -(-draws.shape[-1] // 200)] for name, draws in parameters.items()}
    x, gaps = few[effect.name], line.gaps[term.points, None]
    times = (line.times - line.times.mean())[term.points, None]
    pull, step = term.transition(NUMPY, few)
    z = (x - pull * x[term.parents]) / (step * few[effect.sd])
    w = (times - term.over(NUMPY, gaps, few)[0] * (times - gaps)) / step
    return float(np.mean((w * z).sum(axis=0) / np.sqrt((w * w).sum(axis=0))))
