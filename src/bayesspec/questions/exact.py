"""Answers that need no draws, because under a fixed prior each true value has a known law."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Call, Node
from bayesspec.questions import summaries
from bayesspec.questions.evaluate import is_true_value
from bayesspec.questions.reading import Reading
from bayesspec.questions.summaries import Columns

# Where a count's probabilities are below this, they are dropped.
NEGLIGIBLE = 1e-18


def closed_form(reading: Reading, interval: float) -> Columns | None:
    """A true value, the probability that it passes a threshold, or the number of rows that do."""
    scope, subject = reading.scope, reading.subject
    law = scope.simulation.model.family.conjugate
    if law is None or not scope.simulation.is_exact or reading.condition is not None:
        return None
    if is_true_value(subject):
        arguments = scope.simulation.law(scope.rows[reading.value.rows])
        return summaries.closed_form(law, arguments, interval)
    if reading.wording.is_probability and (found := _tails(subject, reading)) is not None:
        return {"value": found[0], "mcse": np.zeros(len(found[0])), "margin": found[1]}
    if (chances := _counted_chances(reading)) is not None:
        return _count(chances, interval)
    return None


def even_draws(reading: Reading) -> NDArray | None:
    """An exact count's quantiles, which stand in for its draws in a chart."""
    if (chances := _counted_chances(reading)) is None:
        return None
    start, probabilities = _poisson_binomial(chances)
    shares = (np.arange(reading.scope.draws) + 0.5) / reading.scope.draws
    return start + np.searchsorted(np.cumsum(probabilities), shares).astype(float)


def _tails(event: Node, reading: Reading) -> tuple[NDArray, NDArray] | None:
    """For each row of `true value > t`: its probability, and how far the mean lies beyond t."""
    scope, test = reading.scope, reading.scope.ordering(event)
    if test is None or not is_true_value(test.subject):
        return None
    if (level := scope.value(test.threshold)).varies or level.has_blanks:
        return None
    law, true = scope.simulation.model.family.conjugate, scope.value(test.subject)
    assert law is not None
    rows = scope.value(event).rows
    arguments = scope.simulation.law(scope.rows[true.rows if true.is_single else rows])
    threshold = level.at(rows)[:, 0]
    below, margin = law.cdf(threshold, *arguments), law.moments(*arguments)[0] - threshold
    return (1 - below, margin) if test.is_above else (below, -margin)


def _counted_chances(reading: Reading) -> NDArray | None:
    scope, subject = reading.scope, reading.subject
    # Forecast rows may share one true value, and are then not independent.
    is_independent = scope.simulation.is_exact and scope.simulation.fitted is None
    if not (is_independent and isinstance(subject, Call) and reading.condition is None):
        return None
    if subject.function != "count" or subject.keywords or not subject.arguments:
        return None
    test = scope.ordering(subject.arguments[0])
    if test is None or scope.value(test.subject).is_single:
        return None
    found = _tails(subject.arguments[0], reading)
    return None if found is None else found[0]


def _count(chances: NDArray, interval: float) -> Columns:
    start, probabilities = _poisson_binomial(chances)
    shares = [0.5, (1 - interval) / 2, (1 + interval) / 2]
    median, lower, upper = start + np.searchsorted(np.cumsum(probabilities), shares)
    found = {
        "value": chances.sum(),
        "mcse": 0,
        "sd": np.sqrt(chances @ (1 - chances)),
        "median": median,
        "mode": start + probabilities.argmax(),
        "lower": lower,
        "upper": upper,
    }
    return {name: np.array([number], float) for name, number in found.items()}


def _poisson_binomial(chances: NDArray) -> tuple[int, NDArray]:
    """The least count that matters, and the probability of each from there, by convolution."""
    if len(chances) <= 64:
        start, probabilities = 0, np.ones(1)
        for chance in chances[chances > NEGLIGIBLE]:
            probabilities = np.convolve(probabilities, [1 - chance, chance])
    else:
        (start, first), (more, second) = map(_poisson_binomial, np.array_split(chances, 2))
        start, probabilities = start + more, np.convolve(first, second)
    kept = np.flatnonzero(probabilities > NEGLIGIBLE)
    return start + int(kept[0]), probabilities[kept[0] : kept[-1] + 1]
