"""Forecasts, and their scores against two baselines where outcomes are known."""

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.tables import true_value_table
from bayesspec.model.simulation import Simulation
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns
from bayesspec.threads import blocks, in_order

PREDICTORS = ("model", "raw", "pooled")
MEASURES = ("squared_error", "log_score", "coverage")
BASELINE_DRAWS = 1000

type Scores = dict[str, dict[str, float]]


def forecast_table(fit: Fit, forecast: Simulation) -> tuple[Columns, Columns]:
    """Each forecast row's numbers; and each measure of each predictor, for the rows with outcomes."""
    rows, true = forecast.rows, true_value_table(fit, forecast)
    sized = np.flatnonzero(rows.size > 0)
    predicted = {name: np.full(len(rows), np.nan) for name in ("lower", "upper", "log_score")}
    forecast.prepared()
    parts = blocks(len(sized), forecast.draws)
    for block, found in zip(
        parts, in_order(lambda b: _predict(fit, forecast, sized[b]), parts), strict=True
    ):
        for name, values in found.items():
            predicted[name][sized[block]] = values
    table = {name: true[name] for name in ("curve", "estimate", "sd", "lower", "upper")}
    table |= {
        fit.model.outcome.keys[1]: rows.size,
        "observed_lower": predicted["lower"],
        "observed_upper": predicted["upper"],
        "observed": true["observed"],
        "extrapolated": forecast.design.outside,
    }
    known = np.flatnonzero(np.isfinite(true["observed"]))
    guesses = {
        "model": {"point": true["estimate"][known]} | {k: v[known] for k, v in predicted.items()}
    }
    guesses |= {
        name: _plug_in(fit, forecast, known, *past)
        for name, past in _pasts(fit, forecast, known).items()
    }
    observed = true["observed"][known]
    measures = {
        f"{name} {measure}": values
        for name, guess in guesses.items()
        for measure, values in zip(
            MEASURES,
            (
                (guess["point"] - observed) ** 2,
                guess["log_score"],
                (guess["lower"] <= observed) & (observed <= guess["upper"]),
            ),
            strict=True,
        )
    }
    return table, measures


def mean_scores(measures: Columns) -> Scores | None:
    if not len(measures["model coverage"]):
        return None
    return {p: {m: float(measures[f"{p} {m}"].mean()) for m in MEASURES} for p in PREDICTORS}


def _predict(fit: Fit, forecast: Simulation, index: NDArray) -> Columns:
    outcome, rows = fit.model.outcome, forecast.rows
    future = np.sort(forecast.future(index, rows.size[index]), axis=1)
    x = np.nan_to_num(outcome.link.forward(forecast.true(index)), posinf=700, neginf=-700)
    logs = outcome.log_likelihood(
        rows.y[index, None], rows.size[index, None], x, forecast.parameters
    )
    score = scipy.special.logsumexp(logs, axis=1) - np.log(forecast.draws)
    return summaries.bounds(future, fit.settings.inference.interval) | {"log_score": score}


def _pasts(fit: Fit, forecast: Simulation, known: NDArray) -> dict[str, tuple[NDArray, NDArray]]:
    """Each baseline's summed outcome and weight: the row's own past, and all rows' together.

    A row's own past is the fitted row that it is, or else its group's rows, or else everyone's.
    """
    model, outcome = fit.model, fit.model.outcome
    y, size = model.rows.y, model.rows.size
    weight = size if outcome.is_count else 1 / outcome.error_variance(y, size, {"noise": 1.0})
    past = np.array([y if outcome.is_count else y * weight, weight])
    pooled = np.tile(past.sum(axis=1, keepdims=True), len(known))
    raw = pooled.copy()
    for fitted, new in reversed([*zip(model.design.groups, forecast.design.groups, strict=True)]):
        groups = max(fitted.index.max(), new.index.max()) + 1
        sums = np.array([np.bincount(fitted.index, part, groups) for part in past])
        own = sums[:, new.index[known]]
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
    for block in blocks(len(known), BASELINE_DRAWS) or [slice(0)]:
        repeated = np.repeat(true[block, None], BASELINE_DRAWS, axis=1)
        future = outcome.observed(
            outcome.simulate(rng, repeated, size[block, None], noise), size[block, None]
        )
        ends.append(summaries.bounds(np.sort(future, axis=1), fit.settings.inference.interval))
    score = outcome.log_likelihood(y, size, outcome.link.forward(true), noise)
    return {"point": total / weight, "log_score": score} | summaries.join_columns(ends)
