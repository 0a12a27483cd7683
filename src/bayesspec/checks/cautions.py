"""Cautions beside an answer: only what could change a reader's conclusion."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding
from bayesspec.errors import listed
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import wording_of
from bayesspec.report.numerals import number, percent

PROBABILITY_SHIFT = 0.1
# An estimate may move by this share of its interval's width, about one sd at 90%.
INTERVAL_SHIFT = 0.3
LIKELY_AT_EDGE = 0.2


def examine_answer(name: str, answer: Answer) -> Iterator[Finding]:
    for check in (_moves_with_prior, _is_carried, _peaks_at_edge, _extrapolates, _mixes_origins):
        if found := check(answer):
            yield Finding("caution", *found, answer=name)


def range_under_priors(answer: Answer) -> tuple[NDArray, NDArray]:
    """Each entry's lowest and highest value among the priors that were assessed."""
    values = np.array([answer.columns["value"], *answer.sensitivity.values()])
    return np.nanmin(values, axis=0), np.nanmax(values, axis=0)


def _among(answer: Answer, flagged: NDArray) -> str:
    if answer.is_single:
        return ""
    noun = "rows" if answer.over == "rows" else "groups"
    names = listed(answer.labels[flagged], 5)
    return f"For {len(flagged):,} of {len(answer.ids):,} {noun} ({names}), "


def _sentence(opening: str, rest: str) -> str:
    return opening + rest if opening else rest[0].upper() + rest[1:]


def _moves_with_prior(answer: Answer) -> tuple[str, str, str] | None:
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
    show = percent if answer.kind == "probability" else partial(number, doubt=answer.doubts[worst])
    subject = "it" if answer.is_single else f"for {answer.labels[worst]} it"
    rest = (
        f"this answer depends on the prior: {subject} is {show(value[worst])} here, and ranges "
        f"from {show(low[worst])} to {show(high[worst])} under the other priors tried."
    )
    advice = "The data do not settle how much rows differ. Quote the range, or defend the prior."
    return "prior", _sentence(_among(answer, flagged), rest), advice


def _is_carried(answer: Answer) -> tuple[str, str, str] | None:
    carriers = {i: detail.carrier for i, detail in enumerate(answer.details) if detail.carrier}
    if not carriers:
        return None
    flagged = np.array(sorted(carriers, key=lambda i: -carriers[i].share))
    worst = carriers[flagged[0]]
    rest = (
        f"this answer leans on a row that {worst.reason}: {worst.label} is the extreme "
        f"in {percent(worst.share)} of draws."
    )
    advice = "Give the question a `where` that leaves such rows out, such as a minimum size."
    return "carried", _sentence(_among(answer, flagged), rest), advice


def _peaks_at_edge(answer: Answer) -> tuple[str, str, str] | None:
    at_edge = answer.columns.get("at_edge", np.zeros(1))
    flagged = np.flatnonzero(at_edge >= LIKELY_AT_EDGE)
    if not flagged.size:
        return None
    rest = (
        "the curve may not turn within the observed range: the chance that this point is only "
        f"an end of the range is {'up to ' * (len(flagged) > 1)}{percent(at_edge.max())}."
    )
    advice = "Read it as a bound. A straight line never turns; `x + x^2` and `smooth(x)` can."
    return "edge", _sentence(_among(answer, flagged), rest), advice


def _extrapolates(answer: Answer) -> tuple[str, str, str] | None:
    if not answer.extrapolated:
        return None
    message = (
        f"`{answer.extrapolated[0]}` lies beyond the fitted range, where the curve is a guess."
    )
    return "extrapolated", message, "Ask within the range of the data."


def _mixes_origins(answer: Answer) -> tuple[str, str, str] | None:
    if not {"intercept", "coef()"} <= wording_of(answer.question).words:
        return None
    message = "`intercept` is the curve's mean over the fitted rows, not its value at zero."
    advice = "Measure each term from its mean, as in `coef(x) * (30 - mean(x))`, or use `curve`."
    return "intercept", message, advice
