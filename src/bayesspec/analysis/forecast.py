"""Forecasts, and their scores against two baselines where outcomes are known."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.row_table import true_value_table
from bayesspec.checks.findings import Finding, Some, caution
from bayesspec.checks.times import examine_trend, time_columns
from bayesspec.data.column import group_rows
from bayesspec.data.rows import Rows
from bayesspec.data.usage import outcome_texts
from bayesspec.engines import budget
from bayesspec.errors import SpecError, listed, mistake
from bayesspec.model.arrays import log_sum_exp
from bayesspec.model.likelihood.law import Law
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.model.simulation import Simulation
from bayesspec.model.template import MOST_WRITTEN_OUT
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns
from bayesspec.runtime.threads import blocks, in_order
from bayesspec.spec.outcomes import KEYS
from bayesspec.spec.schema import Spec

PREDICTORS = ("model", "raw", "pooled")
MEASURES = ("squared_error", "log_score", "coverage")
SIZES = {size for _, size in KEYS.values()}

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
    """Whether each row has a predictor of `scatter` or `zeros` beyond its fitted range."""
    is_outside = np.zeros(len(forecast.rows), bool)
    for name, own in forecast.design.formulas.items():
        fitted = forecast.model.design.formulas[name]
        is_outside |= ((own < fitted.min(axis=0)) | (own > fitted.max(axis=0))).any(axis=1)
    return is_outside


def mean_scores(measures: Columns) -> Scores | None:
    if not len(measures["model coverage"]):
        return None
    return {p: {m: float(measures[f"{p} {m}"].mean()) for m in MEASURES} for p in PREDICTORS}


def are_same_outcomes(first: NDArray, second: NDArray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-9, 0, equal_nan=True)


def shares_units(first: Spec, second: Spec) -> bool:
    """Whether log scores can be compared: a count's probability is not a rate's density."""
    return _scored_event(first) == _scored_event(second)


def _scored_event(spec: Spec) -> tuple:
    """A censored row and a hurdle's zero have a probability, where another model has a density."""
    data = spec.data
    texts = {k: x for k, x in outcome_texts(data).items() if k not in (*SIZES, "categories")}
    is_hurdle = bool(spec.model.zeros and data.value and not data.se)
    return texts, {*(data.categories or ())}, is_hurdle


def examine_forecast(forecast: Simulation) -> Iterator[Finding]:
    for category, link in forecast.links.items() or [(None, forecast)]:
        yield from (replace(each, category=category) for each in examine_trend(link))
    # Sharing an id with a fitted row silences any change to the curve's columns.
    shared, model = np.flatnonzero(forecast.rows.same_as >= 0), forecast.model
    before, after = model.design.take(forecast.rows.same_as[shared]), forecast.design.take(shared)
    changed = shared[~np.isclose(before.matrix, after.matrix).all(axis=1)]
    if model.family.scales and changed.size:
        yield caution("shared id", rows=Some.of(forecast.rows.labels[changed], len(forecast.rows)))


def _measures(fit: Fit, forecast: Simulation, predicted: Columns, observed: NDArray) -> Columns:
    """A row that is known only as a range has a log score, and NaN for the other measures."""
    known = np.flatnonzero(np.isfinite(observed) | _is_range(forecast.rows))
    guesses = {"model": {name: values[known] for name, values in predicted.items()}}
    for name, past in _pasts(fit, forecast, known).items():
        guesses[name] = _plug_in(fit, forecast, known, past)
    actual = observed[known]
    measures = {"row": known, "observed": actual, "promised": predicted["promised"][known]}
    for name, guess in guesses.items():
        measures |= {f"{name} {key}": guess[key] for key in ("point", "lower", "upper")}
        measures[f"{name} squared_error"] = (guess["point"] - actual) ** 2
        measures[f"{name} log_score"] = guess["log_score"]
        is_inside = (guess["lower"] <= actual) & (actual <= guess["upper"])
        measures[f"{name} coverage"] = np.where(np.isnan(actual), np.nan, is_inside)
    copies = forecast.rows.take(known).copies(MOST_WRITTEN_OUT) if known.size else known
    return measures if forecast.rows.count is None else {k: x[copies] for k, x in measures.items()}


def _predict_all(fit: Fit, forecast: Simulation) -> Columns:
    """Each row's interval for its observed value, and its log score; NaN for a row with no size."""
    sized = np.flatnonzero(forecast.rows.size > 0)
    parts = [sized[block] for block in blocks(len(sized), forecast.draws)]
    names = ("lower", "upper", "promised", "log_score")
    predicted = {name: np.full(len(forecast.rows), np.nan) for name in names}
    for index, found in zip(parts, in_order(partial(_predict, fit, forecast), parts), strict=True):
        for name, values in found.items():
            predicted[name][index] = values
    return predicted


def _predict(fit: Fit, forecast: Simulation, index: NDArray) -> Columns:
    future = forecast.future(index, forecast.rows.size[index])
    logs = log_scores(forecast.true_law(index), forecast.rows, index)
    score = log_sum_exp(logs, axis=1) - np.log(forecast.draws)
    return _interval(fit, future) | {"log_score": score}


def _is_range(rows: Rows) -> NDArray:
    return np.zeros(len(rows), bool) if rows.y_high is None else rows.y_high > rows.y


def log_scores(law: Law, rows: Rows, index: NDArray) -> NDArray:
    """The log density of each outcome, or the log probability of its range: (row, draw)."""
    y, size = law.outcome.observations(rows)[..., index, None], rows.size[index, None]
    if rows.y_high is None:
        return law.log_density(y, size)
    high = rows.y_high[index, None]
    below = y - 1 if law.outcome.is_discrete else np.nextafter(y, -np.inf)
    # A difference of cdfs has no digits below this.
    chance = np.maximum(law.cdf(high, size) - law.cdf(below, size), np.finfo(float).eps)
    exact = law.log_density(np.where(high > y, 1.0 if law.outcome.is_discrete else 0.5, y), size)
    return np.where(high > y, np.log(chance), exact)


def _interval(fit: Fit, draws: NDArray) -> Columns:
    """Its ends, and the probability that it holds, which is more than asked for if draws tie."""
    found = summaries.spread(np.sort(draws, axis=1), fit.settings.inference.interval)
    lower, upper = found["lower"], found["upper"]
    promised = ((lower[:, None] <= draws) & (draws <= upper[:, None])).mean(axis=1)
    return {"lower": lower, "upper": upper, "promised": promised}


def _pasts(fit: Fit, forecast: Simulation, known: NDArray) -> dict[str, NDArray]:
    """Each baseline's sums of `Likelihood.summands`: the row's own past, and all rows' together.

    A row's own past is the fitted row that it is, or else its closest kin, or else everyone's.
    """
    model = fit.model
    past = model.outcome.summands(replace(model.rows, y=fit.simulation.evidence.y))
    past *= model.rows.frequencies
    pooled = np.tile(past.sum(axis=1, keepdims=True), len(known))
    raw = pooled.copy()
    for by in _kinships(model, forecast.rows):
        keys = [np.r_[model.rows.table.labels(n), forecast.rows.table.labels(n)] for n in by]
        members, wanted = np.split(group_rows(keys)[0], [len(model.rows)])
        own = np.array([np.bincount(members, part, len(keys[0])) for part in past])
        raw = np.where(own[1, wanted[known]] > 0, own[:, wanted[known]], raw)
    same = forecast.rows.same_as[known]
    raw = np.where((same >= 0) & (past[1, same] > 0), past[:, same], raw)
    return {"raw": raw, "pooled": pooled}


def _kinships(model: Model, ahead: Rows) -> list[tuple[str, ...]]:
    """Sets of columns whose values a row may share with fitted ones, the closest last.

    That is all of the id but time; before it the curve's groups; and first each part of the id.
    """
    table, times = model.rows.table, time_columns(model)
    ids = [table.resolve(name) for name in model.rows.id_columns if model.rows.has_id]
    if not {*ids} & {*times}:  # A predictor such as age then tells a unit's rows apart.
        times = curve_columns(model)[0]
    levels = {name: {*table.labels(name)} for name in ids if name not in times}
    lasting = [name for name, seen in levels.items() if seen & {*ahead.table.labels(name)}]
    sides = {name for t in model.curve.latents if not t.needs_every_column for name in t.by}
    parts = [(n,) for n in sorted(lasting, key=lambda n: -len(levels[n])) if n not in sides]
    groups = [term.by for term in reversed(model.curve.latents) if term.needs_every_column]
    return [by for by in (*parts, *groups, tuple(lasting)) if by]


def _plug_in(fit: Fit, forecast: Simulation, known: NDArray, past: NDArray) -> Columns:
    """A forecast that takes the past mean for the true one. It has the model's own noise."""
    outcome, rng = fit.model.outcome, (forecast.stream / "baseline").generator()
    size = forecast.rows.size[known]
    names = (*outcome.scales, *["zeros"] * fit.simulation.evidence.is_hurdle)
    scales = {name: np.median(forecast.parameters[name]) for name in names}
    mu, ends = outcome.suggested(past, scales), []
    for block in blocks(len(known), budget.BASELINE) or [slice(0)]:
        law = Law(outcome, np.repeat(mu[..., block, None], budget.BASELINE, axis=-1), scales)
        ends.append(
            _interval(fit, outcome.observed(law.draw(rng, size[block, None]), size[block, None]))
        )
    score = log_scores(Law(outcome, mu[..., None], scales), forecast.rows, known)[:, 0]
    return {"point": past[0] / past[1], "log_score": score} | summaries.join_columns(ends)
