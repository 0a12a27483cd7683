"""Cautions beside an answer: only what could change a reader's conclusion."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution, note
from bayesspec.checks.panel import Variation
from bayesspec.engines.posterior import FEWEST_EFFECTIVE
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import wording_of

PROBABILITY_SHIFT = 0.1
# An estimate may move by this share of its interval's width, about one sd at 90%.
INTERVAL_SHIFT = 0.3
# Weak priors on coefficients are meant to do nothing, so half as much is too much.
CURVE_SHIFT = 0.15
LIKELY_AT_EDGE = 0.2


def examine_answer(
    name: str, answer: Answer, variations: Mapping[str, Variation]
) -> Iterator[Finding]:
    """`variations` are the other priors that were tried, by label."""
    checks = (_has_weak_extreme, _peaks_at_edge, _extrapolates, _mixes_origins, _rests_on_few_draws)
    found = [_moves_with_prior(answer, variations), *(check(answer) for check in checks)]
    # Rows without trials have one note for the whole run.
    omissions = (out for out in answer.left_out if out.reason != "no trials")
    found += [note("omitted", **vars(out)) for out in omissions]
    yield from (replace(finding, answer=name) for finding in found if finding)


def range_under_priors(answer: Answer) -> tuple[NDArray, NDArray]:
    """Each entry's lowest and highest value among the priors that were assessed."""
    values = np.array([answer.columns["value"], *answer.sensitivity.values()])
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _moves_with_prior(answer: Answer, variations: Mapping[str, Variation]) -> Finding | None:
    if not answer.sensitivity:
        return None
    value, causes = answer.columns["value"], [variations.get(key) for key in answer.sensitivity]
    # Among many entries, some would pass the limit by Monte Carlo error alone.
    noise = answer.columns["mcse"] * np.sqrt(2 * np.log(len(value)))
    shifts = np.abs(np.array([*answer.sensitivity.values()]) - value) - noise
    if answer.kind == "probability":
        excess = shifts / PROBABILITY_SHIFT
    else:
        width = answer.columns["upper"] - answer.columns["lower"]
        is_curve = [[bool(cause and cause.subject == "coefficients")] for cause in causes]
        allowed = np.where(is_curve, CURVE_SHIFT, INTERVAL_SHIFT) * np.where(
            width > 0, width, np.inf
        )
        excess = shifts / allowed
    excess = np.nan_to_num(excess)
    flagged = np.flatnonzero(excess.max(axis=0) > 1)
    if not flagged.size:
        return None
    flagged = flagged[np.argsort(-excess.max(axis=0)[flagged], kind="stable")]
    worst, (low, high) = flagged[0], range_under_priors(answer.shown)
    cause = causes[excess[:, worst].argmax()]
    return caution(
        "prior",
        about=answer,
        entries=flagged,
        ends=(low[worst], high[worst]),
        subject=cause.subject if cause else "rows",
        parameter=cause.parameter if cause else None,
    )


def _rests_on_few_draws(answer: Answer) -> Finding | None:
    """Only the draws that meet a `given`, or in which `first` finds a row, count."""
    draws = answer.columns.get("draws", np.empty(0))
    # That no draw ever has such a row is the answer itself.
    is_never = answer.columns.get("never", np.zeros(len(draws))) == 1
    flagged = np.flatnonzero((draws < FEWEST_EFFECTIVE) & ~is_never)
    if not flagged.size:
        return None
    found = caution("few draws", draws=int(draws[flagged].min()), about=answer, entries=flagged)
    return found if answer.is_single or "given" in answer.columns else replace(found, level="note")


def _has_weak_extreme(answer: Answer) -> Finding | None:
    weak = {
        i: detail.weak_extreme for i, detail in enumerate(answer.details) if detail.weak_extreme
    }
    if not weak:
        return None
    flagged = np.array(sorted(weak, key=lambda i: -weak[i].share))
    return caution("carried", **vars(weak[flagged[0]]), about=answer, entries=flagged)


def _peaks_at_edge(answer: Answer) -> Finding | None:
    at_edge = answer.columns.get("at_edge", np.zeros(1))
    flagged = np.flatnonzero(at_edge >= LIKELY_AT_EDGE)
    return (
        caution("edge", chance=at_edge.max(), about=answer, entries=flagged)
        if flagged.size
        else None
    )


def _extrapolates(answer: Answer) -> Finding | None:
    points = answer.conditions.extrapolated
    return caution("extrapolated", point=points[0]) if points else None


def _mixes_origins(answer: Answer) -> Finding | None:
    mixes = {"intercept", "coef()"} <= wording_of(answer.question).words
    return caution("intercept") if mixes else None
