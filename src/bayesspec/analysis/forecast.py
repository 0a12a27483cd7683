"""Forecasts, and their scores against two baselines where outcomes are known."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.row_table import true_value_table
from bayesspec.checks.findings import Finding, Some, caution
from bayesspec.engines import budget
from bayesspec.errors import SpecError, listed, mistake
from bayesspec.model.arrays import log_sum_exp
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.latent import group_codes
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns
from bayesspec.runtime.threads import blocks, in_order

PREDICTORS = ("model", "raw", "pooled")
MEASURES = ("squared_error", "log_score", "coverage")

type Scores = dict[str, dict[str, float]]


def forecast_table(fit: Fit, forecast: Simulation) -> tuple[Columns, Columns]:
    """Each forecast row's numbers; and each predictor's measures, for the rows with outcomes."""
    is_outside = forecast.design.outside | _has_outside_scatter(forecast)
    try:
        true, predicted = true_value_table(fit, "forecast"), _predict_all(fit, forecast)
    except SpecError as error:  # Only draws that overflow can fail these questions.
        if not is_outside.any():
            raise
        raise mistake(
            "a forecast is too large to compute, so far beyond the fitted range of `curve` or "
            f"`scatter`; the rows beyond it are {listed(forecast.rows.labels[is_outside])}",
            "forecast nearer to the data, or remove the predictor in which they lie so far out",
        ) from error
    table = {name: column for name, column in true.items() if name != "observed"} | {
        fit.model.outcome.keys[1]: forecast.rows.size,
        "observed_lower": predicted["lower"],
        "observed_upper": predicted["upper"],
        "observed": true["observed"],
        "extrapolated": is_outside,
    }
    predicted["point"] = true["estimate"]
    return table, _measures(fit, forecast, predicted, true["observed"])


def _has_outside_scatter(forecast: Simulation) -> NDArray:
    """Whether each row has a predictor of `scatter` beyond its fitted range."""
    fitted, own = forecast.model.design.scatter, forecast.design.scatter
    return ((own < fitted.min(axis=0)) | (own > fitted.max(axis=0))).any(axis=1)


def mean_scores(measures: Columns) -> Scores | None:
    if not len(measures["model coverage"]):
        return None
    return {p: {m: float(measures[f"{p} {m}"].mean()) for m in MEASURES} for p in PREDICTORS}


def examine_forecast(forecast: Simulation) -> Iterator[Finding]:
    """Sharing an id with a fitted row silences any change to the curve's columns."""
    shared, model = np.flatnonzero(forecast.rows.same_as >= 0), forecast.model
    before, after = model.design.take(forecast.rows.same_as[shared]), forecast.design.take(shared)
    changed = shared[~np.isclose(before.matrix, after.matrix).all(axis=1)]
    if model.family.scales and changed.size:
        yield caution("shared id", rows=Some.of(forecast.rows.labels[changed], len(forecast.rows)))


def _measures(fit: Fit, forecast: Simulation, predicted: Columns, observed: NDArray) -> Columns:
    known = np.flatnonzero(np.isfinite(observed))
    guesses = {"model": {name: values[known] for name, values in predicted.items()}}
    for name, past in _pasts(fit, forecast, known).items():
        guesses[name] = _plug_in(fit, forecast, known, *past)
    measures, actual = {}, observed[known]
    for name, guess in guesses.items():
        measures[f"{name} squared_error"] = (guess["point"] - actual) ** 2
        measures[f"{name} log_score"] = guess["log_score"]
        measures[f"{name} coverage"] = (guess["lower"] <= actual) & (actual <= guess["upper"])
    return measures


def _predict_all(fit: Fit, forecast: Simulation) -> Columns:
    """Each row's interval for its observed value, and its log score; NaN for a row with no size."""
    sized = np.flatnonzero(forecast.rows.size > 0)
    parts = [sized[block] for block in blocks(len(sized), forecast.draws)]
    predicted = {k: np.full(len(forecast.rows), np.nan) for k in ("lower", "upper", "log_score")}
    for index, found in zip(parts, in_order(partial(_predict, fit, forecast), parts), strict=True):
        for name, values in found.items():
            predicted[name][index] = values
    return predicted


def _predict(fit: Fit, forecast: Simulation, index: NDArray) -> Columns:
    outcome, rows = fit.model.outcome, forecast.rows
    future = forecast.future(index, rows.size[index])
    x = outcome.link.forward(outcome.off_bounds(forecast.true(index)))
    logs = outcome.log_likelihood(
        rows.y[index, None], rows.size[index, None], x, forecast.scales(index)
    )
    score = log_sum_exp(logs, axis=1) - np.log(forecast.draws)
    return _interval(fit, future) | {"log_score": score}


def _interval(fit: Fit, draws: NDArray) -> Columns:
    found = summaries.spread(np.sort(draws, axis=1), fit.settings.inference.interval)
    return {end: found[end] for end in ("lower", "upper")}


def _pasts(fit: Fit, forecast: Simulation, known: NDArray) -> dict[str, tuple[NDArray, NDArray]]:
    """Each baseline's summed outcome and weight: the row's own past, and all rows' together.

    A row's own past is the fitted row that it is, or else its group's rows, or else everyone's.
    """
    model, outcome = fit.model, fit.model.outcome
    y, size = fit.simulation.evidence.y, model.rows.size
    weight = size if outcome.is_count else 1 / outcome.relative_variance(y, size)
    past = np.array([y if outcome.is_count else y * weight, weight])
    pooled = np.tile(past.sum(axis=1, keepdims=True), len(known))
    raw = pooled.copy()
    for term in reversed([t for t in model.curve.latents if t.by and t.needs_every_column]):
        members, levels = group_codes(term.spec.by, model.rows.table)
        codes, labels = group_codes(term.spec.by, forecast.rows.table)
        places = {label: place for place, label in enumerate(levels)}
        new = np.array([places.get(label, len(levels)) for label in labels])[codes]
        own = np.array([np.bincount(members, part, len(levels) + 1) for part in past])[
            :, new[known]
        ]
        raw = np.where(own[1] > 0, own, raw)
    same = forecast.rows.same_as[known]
    raw = np.where((same >= 0) & (past[1, same] > 0), past[:, same], raw)
    return {"raw": (raw[0], raw[1]), "pooled": (pooled[0], pooled[1])}


def _plug_in(
    fit: Fit, forecast: Simulation, known: NDArray, total: NDArray, weight: NDArray
) -> Columns:
    """A forecast that takes the past rate for the true one."""
    outcome, rng = fit.model.outcome, (forecast.stream / "baseline").generator()
    y, size = forecast.rows.y[known], forecast.rows.size[known]
    # A rate of exactly 0 would score minus infinity at the first event.
    true = outcome.rough(total, weight) if outcome.is_count else total / weight
    noise = {name: np.median(forecast.parameters[name]) for name in outcome.scales}
    ends = []
    for block in blocks(len(known), budget.BASELINE) or [slice(0)]:
        repeated = np.repeat(true[block, None], budget.BASELINE, axis=1)
        future = outcome.observed(
            outcome.simulate(rng, repeated, size[block, None], noise), size[block, None]
        )
        ends.append(_interval(fit, future))
    score = outcome.log_likelihood(y, size, outcome.link.forward(true), noise)
    return {"point": total / weight, "log_score": score} | summaries.join_columns(ends)
