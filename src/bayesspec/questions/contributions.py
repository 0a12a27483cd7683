"""Which rows a maximum or a minimum comes from."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import column_or_expression, condition
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Carrier, Contributions, Detail
from bayesspec.questions.scope import Scope, groups_of
from bayesspec.questions.values import Value
from bayesspec.spec.schema import QuestionSpec

# A row is tiny if its sampling variance is this many times the median row's.
TINY = 10
# Tiny or extrapolated rows carry an answer if they give this much of it, and this much in all.
CARRIED_SHARE, CARRIED_PROBABILITY = 0.25, 0.05


def detail(question: QuestionSpec, scope: Scope, value: Value, is_probability: bool) -> Detail:
    """What a single value has besides its numbers."""
    test, subject, threshold = value.comparison, value, None
    if test and not test.threshold.varies:
        subject, threshold = test.subject, float(test.threshold.single()[0])
    draws = subject.single() if subject.kind != "truth" and subject.varies else None
    extreme, is_listed = (
        test.subject if test else value,
        is_probability and value.is_passing_extreme,
    )
    if extreme.extreme is None or not (extreme.varies or is_listed):
        return Detail(threshold=threshold, draws=draws)
    # `max x < t` leans on the same rows as `max x >= t`.
    passes = value.single() == value.is_passing_extreme if test else np.ones(1)
    rows, shares = (
        extreme.extreme.over.rows,
        shares_of_extreme(extreme, passes, scope.simulation.draws),
    )
    assert rows is not None
    listed = contributions(question, scope, rows, shares) if is_listed else None
    return Detail(listed, carrier(scope.simulation, rows, shares), threshold, draws)


def shares_of_extreme(extreme: Value, passes: NDArray, draws: int) -> NDArray:
    """P(row is the extreme and the draw passes): (row,). Tied rows share a draw equally."""
    assert extreme.extreme is not None
    over, best = extreme.extreme.over, extreme.single()

    def shares(weights: NDArray) -> tuple[NDArray, NDArray]:
        def of_block(values: NDArray) -> tuple[NDArray, NDArray]:
            is_best = np.broadcast_to(values == best, (len(values), draws))
            return is_best @ weights, is_best.sum(axis=0)

        parts, ties = [], np.zeros(draws)
        for part, count in over.in_blocks(draws, of_block):
            parts.append(part)
            ties += count
        return np.concatenate(parts), ties

    weights = np.broadcast_to(passes / draws, draws)
    found, ties = shares(weights)
    return found if ties.max() == 1 else shares(weights / ties)[0]


def split_masks(question: QuestionSpec, scope: Scope) -> dict[str, NDArray]:
    """For each part of the question's `split`, which of the scope's rows belong to it."""
    if question.split is None:
        return {}
    if isinstance(question.split, dict):
        return {
            str(name): condition(column_or_expression(test, scope.table), scope.table)
            for name, test in question.split.items()
        }
    return {label: members for members, label in groups_of(scope.table, question.split)}


def contributions(
    question: QuestionSpec, scope: Scope, rows: NDArray, shares: NDArray
) -> Contributions:
    named, everywhere = scope.simulation.rows, np.zeros(len(scope.rows))
    everywhere[scope.positions(rows)] = shares
    split = {name: float(everywhere[m].sum()) for name, m in split_masks(question, scope).items()}
    return Contributions(named.id_columns, named.ids[rows], named.labels[rows], shares, split)


def carrier(simulation: Simulation, rows: NDArray, shares: NDArray) -> Carrier | None:
    model, size = simulation.model, simulation.rows.size[rows]
    if not model.informative.size:
        return None
    error = model.outcome.relative_variance(0.5, size)
    usual = np.median(model.outcome.relative_variance(0.5, model.evidence.size))
    outside = simulation.design.outside[rows]
    doubtful = shares * (outside | ((error >= TINY * usual) & simulation.updated[rows]))
    if doubtful.sum() < max(CARRIED_PROBABILITY, CARRIED_SHARE * shares.sum()):
        return None
    worst = int(doubtful.argmax())
    reason = (
        "lies beyond the fitted range"
        if outside[worst]
        else f"has very little data ({model.outcome.keys[1]}: {size[worst]:g})"
    )
    named = simulation.rows
    label, id_ = named.labels[rows[worst]], " ".join(named.ids[rows[worst]])
    return Carrier(label if label == id_ else f"{label} ({id_})", float(shares[worst]), reason)
