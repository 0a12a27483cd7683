"""What an answer has besides its numbers: draws to chart, the rows behind it, and its margins."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Node, Operation
from bayesspec.questions.answer import NEARLY_CERTAIN, Detail
from bayesspec.questions.contributions import (
    contributions,
    own_chances,
    passing_extreme,
    shares_of_extreme,
    weak_extreme,
)
from bayesspec.questions.evaluate import Inequality, QuestionEvaluator
from bayesspec.questions.exact import even_draws, passing_chances
from bayesspec.questions.reading import Reading

FEWEST_PASSING = 20


def detail(reading: Reading, value: float) -> Detail:
    """Of a single value. One group among many is never charted, so it keeps no draws."""
    scope, condition = reading.scope, reading.condition
    met = np.ones(scope.draws, bool) if condition is None else condition.single().astype(bool)
    found = Detail() if scope.per or scope.source.separately else _draws(reading, met)
    test = scope.inequality(reading.subject)
    if test and not (level := scope.value(test.threshold)).varies:
        found = replace(found, threshold=float(level.single()[0]))
    extreme = scope.extreme(test.subject if test else reading.subject)
    is_passing = passing_extreme(reading.subject, scope) is not None
    is_listed = reading.wording.is_probability and is_passing
    if extreme is None or not (scope.value(extreme).varies or is_listed):
        return found
    # `max x < t` leans on the same rows as `max x >= t`.
    passes = met & (reading.value.single() == is_passing) if test else met
    shares = shares_of_extreme(extreme, passes / max(met.sum(), 1), scope)
    if is_listed:
        assert isinstance(reading.subject, Operation)
        own = passing_chances(reading)
        if own is None:
            own = own_chances(reading.subject, extreme, met, scope)
        else:
            # The answer is exact, so the draws only share it out. In so rare an event that few
            # draws show it, rows hardly ever pass together, and their own chances do that better.
            shares = own if passes.sum() < FEWEST_PASSING else shares
            shares = shares * (value / shares.sum()) if shares.any() else shares
        listed = contributions(reading.question, scope, extreme, shares, own)
        found = replace(found, contributions=listed)
    over = scope.value(extreme.arguments[0])
    if over.span and over.span.groups:
        return found
    return replace(
        found, weak_extreme=weak_extreme(scope.simulation, scope.rows[over.rows], shares)
    )


def _draws(reading: Reading, met: NDArray) -> Detail:
    scope, node = reading.scope, reading.subject
    if (even := even_draws(reading)) is not None:
        return Detail(draws=even, subject=node)
    subject, threshold = _charted(node, scope)
    value = scope.value(subject)
    if value.kind == "truth" or not value.varies:
        return Detail()
    draws = value.single().astype(float)
    kept = met & np.isfinite(draws)
    passes = None if subject is node else reading.value.single().astype(bool)[kept]
    return Detail(None, None, threshold, draws[kept] if kept.any() else None, passes, subject)


def _charted(node: Node, scope: QuestionEvaluator) -> tuple[Node, float | None]:
    """The quantity whose draws show an event, and the threshold on it."""
    match node:
        case Operation("<" | "<=" | ">" | ">=" | "==" | "!=", (left, right)):
            if scope.value(left).kind == "truth":
                return node, None
            for subject, other in ((left, right), (right, left)):
                if not scope.value(other).varies:
                    return subject, float(scope.value(other).single()[0])
            return Operation(
                "-", (left, right), source=node.source, start=node.start, end=node.end
            ), 0
        case Operation("in", (subject, *_)):
            return subject, None
        case Operation("and" | "or" | "not", parts):
            subjects = [_charted(part, scope)[0] for part in parts]
            if all(subject == subjects[0] for subject in subjects):
                return subjects[0], None
    return node, None


def margins(reading: Reading, probabilities: NDArray) -> NDArray | None:
    """For each nearly certain entry, how far beyond its threshold the subject's mean lies."""
    scope, certain = reading.scope, np.flatnonzero(probabilities >= NEARLY_CERTAIN)
    if not certain.size or (test := _first_ordering(reading.subject, scope)) is None:
        return None
    gap = scope.combine(
        test.subject, np.subtract, [*map(scope.value, (test.subject, test.threshold))]
    )
    means = gap.in_blocks(scope.draws, lambda x, _: x.mean(axis=1), reading.value.rows[certain])
    found = np.full(len(probabilities), np.nan)
    found[certain] = np.concatenate(list(means)) * (1 if test.is_above else -1)
    return found


def _first_ordering(node: Node, scope: QuestionEvaluator) -> Inequality | None:
    if isinstance(node, Operation) and node.operator == "and":
        return next(filter(None, (_first_ordering(part, scope) for part in node.operands)), None)
    test = scope.inequality(node)
    is_numeric = test and all(
        scope.value(n).kind != "truth" for n in (test.subject, test.threshold)
    )
    return test if test and is_numeric and scope.value(test.subject).varies else None
