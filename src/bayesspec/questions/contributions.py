"""Which rows a maximum or a minimum comes from."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import column_or_expression, condition
from bayesspec.language.nodes import Call, Node, Operation
from bayesspec.language.rounding import compared
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Contributions, WeakExtreme
from bayesspec.questions.evaluate import Inequality, QuestionEvaluator
from bayesspec.questions.scope import Scope
from bayesspec.spec.schema import QuestionSpec

# A row is tiny if its sampling variance is this many times the median row's.
TINY = 10
# Tiny or extrapolated rows carry an answer if they give this much of it, and this much in all.
WEAK_SHARE, WEAK_PROBABILITY = 0.25, 0.05


def passing_extreme(event: Node, scope: QuestionEvaluator) -> Inequality | None:
    """The comparison, if it is `max x >= t` or `min x <= t`, which rows contribute to."""
    test = scope.inequality(event)
    extreme = test and scope.extreme(test.subject)
    if not (test and extreme and scope.value(event).is_single):
        return None
    return test if (extreme.function == "max") == test.is_above else None


def shares_of_extreme(extreme: Call, passes: NDArray, scope: Scope) -> NDArray:
    """P(row is the extreme and the draw passes): (row,). Tied rows share a draw equally.

    `passes` is each draw's share of the answer.
    """
    over, best = scope.value(extreme.arguments[0]), scope.value(extreme)
    if not passes.any():
        return np.zeros(len(over.rows))
    is_best = replace(over, at=compared(np.equal, over, best, (over.at, best.at)))

    def shares(weights: NDArray) -> tuple[NDArray, NDArray]:
        def of_block(marks: NDArray, _: slice) -> tuple[NDArray, NDArray]:
            marks = np.broadcast_to(marks, (len(marks), scope.draws))
            return marks @ weights, marks.sum(axis=0)

        parts, ties = [], np.zeros(scope.draws)
        for part, count in is_best.in_blocks(scope.draws, of_block):
            parts.append(part)
            ties += count
        return np.concatenate(parts), ties

    own, ties = shares(passes)
    return own if ties.max() <= 1 else shares(passes / ties.clip(1))[0]


def split_masks(question: QuestionSpec, scope: Scope) -> dict[str, NDArray]:
    """For each part of the question's `split`, which of the scope's rows belong to it."""
    if question.split is None:
        return {}
    if isinstance(question.split, dict):
        return {
            str(name): condition(column_or_expression(test, scope.table), scope.table)
            for name, test in question.split.items()
        }
    codes, values = scope.table.levels(question.split)
    return {value: codes == code for code, value in enumerate(values)}


def own_chances(event: Operation, extreme: Call, met: NDArray, scope: Scope) -> NDArray:
    """P(row passes the threshold | the condition is `met`): (row,)."""
    (over,), weights = extreme.arguments, met / max(met.sum(), 1)
    each = replace(event, operands=tuple(over if x == extreme else x for x in event.operands))

    def of_block(passes: NDArray, _: slice) -> NDArray:
        return np.broadcast_to(passes, (len(passes), scope.draws)) @ weights

    return np.concatenate(
        [*scope.value(each).in_blocks(scope.draws, of_block, scope.value(over).rows)]
    )


def contributions(
    question: QuestionSpec, scope: Scope, extreme: Call, shares: NDArray, own: NDArray
) -> Contributions:
    over = scope.value(extreme.arguments[0])
    named, masks = scope.entries(over, over.rows), split_masks(question, scope)
    everywhere = np.zeros(len(scope.table))
    everywhere[over.rows] = shares
    return Contributions(
        is_of_highest=extreme.function == "max",
        id_columns=named.id_columns,
        ids=named.ids,
        labels=named.labels,
        values=shares,
        own=own,
        split={name: float(everywhere[members].sum()) for name, members in masks.items()},
    )


def weak_extreme(simulation: Simulation, rows: NDArray, shares: NDArray) -> WeakExtreme | None:
    model, size = simulation.model, simulation.rows.size[rows]
    if not model.informative.size or shares.sum() < WEAK_PROBABILITY:
        return None
    error = model.outcome.relative_variance(0.5, size)
    usual = np.median(model.outcome.relative_variance(0.5, model.evidence.size))
    outside = simulation.design.outside[rows]
    doubtful = shares * (outside | ((error >= TINY * usual) & simulation.updated[rows]))
    if doubtful.sum() < max(WEAK_PROBABILITY, WEAK_SHARE * shares.sum()):
        return None
    worst = int(doubtful.argmax())
    own_size = None if outside[worst] else float(size[worst])
    named = simulation.rows
    label, id_ = named.labels[rows[worst]], " ".join(named.ids[rows[worst]])
    is_plain = label == id_ or label != named.shared_labels[rows[worst]]
    return WeakExtreme(label if is_plain else f"{label} ({id_})", float(shares[worst]), own_size)
