"""Whether two answers to one question would lead a reader to different conclusions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import normal_score
from bayesspec.questions.answer import Answer
from bayesspec.questions.summaries import Columns

# How far an estimate moves, in sds of the other answer; and how much its interval widens.
CHANGED_SDS, DOUBTFUL_SDS, DOUBTFUL_WIDENING = 1.5, 1.0, 1.5
# How far a probability moves. One that is decisive in only one answer needs to move less.
CHANGED_PROBABILITY, DOUBTFUL_PROBABILITY = 0.25, 0.1
DECISIVE, UNDECIDED = 0.975, 0.96  # Monte Carlo error alone does not span the gap.


def aligned(answer: Answer, others: Sequence[Answer]) -> Columns:
    """The others' value, and any interval, for each entry of the answer; NaN if they have none."""
    keys = ["value"] if answer.kind == "probability" else ["value", "lower", "upper"]
    places = {tuple(id_): place for place, id_ in enumerate(answer.ids)}
    found = {key: np.full(len(places), np.nan) for key in keys}
    for other in others:
        for entry, id_ in enumerate(map(tuple, other.ids)):
            for key in keys if id_ in places else ():
                found[key][places[id_]] = other.columns[key][entry]
    return found


def differences(answer: Answer, other: Columns, interval: float) -> tuple[NDArray, NDArray]:
    """For each entry, whether the conclusion changes, and whether it is at least in doubt."""
    here, there = answer.columns["value"], other["value"]
    shift = np.abs(there - here)
    if answer.kind == "probability":
        is_decisive = [np.abs(p - 0.5) > DECISIVE - 0.5 for p in (here, there)]
        is_doubtful = shift > DOUBTFUL_PROBABILITY
        is_changed = (shift > CHANGED_PROBABILITY) | (is_doubtful & np.not_equal(*is_decisive))
        return is_changed, is_doubtful | is_undone(answer, other, None)
    width = other["upper"] - other["lower"]
    sd = width / (2 * normal_score((1 + interval) / 2))
    is_wider = width > DOUBTFUL_WIDENING * (answer.columns["upper"] - answer.columns["lower"])
    is_moved = (shift > DOUBTFUL_SDS * sd) & (sd > 0)
    return is_moved & (shift > CHANGED_SDS * sd), is_moved | is_wider


def is_undone(answer: Answer, other: Columns, neutral: float | None) -> NDArray:
    """Where the answer is decisive, or its interval leaves out `neutral`, and the other is not."""
    if answer.kind == "probability":
        here, there = answer.columns["value"], other["value"]
        return (here > DECISIVE) & (there < UNDECIDED) | (1 - here > DECISIVE) & (
            1 - there < UNDECIDED
        )
    mark, own = np.nan if neutral is None else neutral, answer.columns
    return (own["lower"] > mark) & (other["lower"] < mark) | (own["upper"] < mark) & (
        other["upper"] > mark
    )
