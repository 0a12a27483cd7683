"""Cautions beside an answer: only what could change a reader's conclusion."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, caution
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import wording_of

PROBABILITY_SHIFT = 0.1
# An estimate may move by this share of its interval's width, about one sd at 90%.
INTERVAL_SHIFT = 0.3
LIKELY_AT_EDGE = 0.2


def examine_answer(name: str, answer: Answer) -> Iterator[Finding]:
    for check in (_moves_with_prior, _is_carried, _peaks_at_edge, _extrapolates, _mixes_origins):
        if found := check(answer):
            yield replace(found, answer=name)


def range_under_priors(answer: Answer) -> tuple[NDArray, NDArray]:
    """Each entry's lowest and highest value among the priors that were assessed."""
    values = np.array([answer.columns["value"], *answer.sensitivity.values()])
    return np.nanmin(values, axis=0), np.nanmax(values, axis=0)


def _among(answer: Answer, flagged: NDArray) -> dict[str, Any]:
    entries = None if answer.is_single else Some.of(answer.labels[flagged], len(answer.ids))
    return {"entries": entries, "over": answer.over}


def _moves_with_prior(answer: Answer) -> Finding | None:
    value, (low, high) = answer.columns["value"], range_under_priors(answer)
    shift = np.maximum(high - value, value - low)
    if answer.kind == "probability":
        allowed = np.full(len(value), PROBABILITY_SHIFT)
    else:
        width = answer.columns["upper"] - answer.columns["lower"]
        allowed = np.where(width > 0, INTERVAL_SHIFT * width, np.inf)
    flagged = np.flatnonzero(shift > allowed)
    if not flagged.size:
        return None
    flagged = flagged[np.argsort(-(shift / allowed)[flagged], kind="stable")]
    worst = flagged[0]
    doubt = None if answer.kind == "probability" else answer.doubts[worst]
    values = value[worst], low[worst], high[worst]
    return caution("prior", values=values, doubt=doubt, **_among(answer, flagged))


def _is_carried(answer: Answer) -> Finding | None:
    carriers = {i: detail.carrier for i, detail in enumerate(answer.details) if detail.carrier}
    if not carriers:
        return None
    flagged = np.array(sorted(carriers, key=lambda i: -carriers[i].share))
    return caution("carried", **vars(carriers[flagged[0]]), **_among(answer, flagged))


def _peaks_at_edge(answer: Answer) -> Finding | None:
    at_edge = answer.columns.get("at_edge", np.zeros(1))
    flagged = np.flatnonzero(at_edge >= LIKELY_AT_EDGE)
    return (
        caution("edge", chance=at_edge.max(), **_among(answer, flagged)) if flagged.size else None
    )


def _extrapolates(answer: Answer) -> Finding | None:
    return caution("extrapolated", point=answer.extrapolated[0]) if answer.extrapolated else None


def _mixes_origins(answer: Answer) -> Finding | None:
    mixes = {"intercept", "coef()"} <= wording_of(answer.question).words
    return caution("intercept") if mixes else None
