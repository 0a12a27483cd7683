"""Answers that need no draws, because under a fixed prior each true value has a known law."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.nodes import Call, Node
from bayesspec.questions import summaries
from bayesspec.questions.contributions import passing_extreme
from bayesspec.questions.evaluate import Inequality, is_true_value
from bayesspec.questions.reading import Reading
from bayesspec.questions.summaries import Columns

# Where a count's probabilities are below this, they are dropped.
NEGLIGIBLE = 1e-18


def closed_form(reading: Reading, interval: float) -> Columns | None:
    """A true value; the probability that it, or any, or all pass a threshold; or how many do."""
    scope, subject = reading.scope, reading.subject
    law = scope.simulation.model.family.conjugate
    if law is None or not scope.simulation.is_exact or reading.condition is not None:
        return None
    if is_true_value(subject):
        arguments = scope.simulation.conjugate_arguments(scope.rows[reading.value.rows])
        return summaries.closed_form(law, arguments, interval)
    if reading.wording.is_probability and (found := _tails(subject, reading)) is not None:
        return {"value": found[0], "mcse": np.zeros(len(found[0])), "margin": found[1]}
    if reading.wording.is_probability and (chance := _any_or_all(subject, reading)) is not None:
        return {"value": np.array([chance]), "mcse": np.zeros(1)}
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


def passing_chances(reading: Reading) -> NDArray | None:
    """For an exact `P(max true value > t)` or its kin, each row's own probability of passing."""
    scope, test = reading.scope, reading.scope.inequality(reading.subject)
    extreme = test and scope.extreme(test.subject)
    if not (test and extreme and _are_independent(reading) and reading.value.is_single):
        return None
    each = Inequality(extreme.arguments[0], test.threshold, test.is_above)
    found = _beyond(each, scope.value(each.subject).rows, reading)
    return None if found is None else found[0]


def _are_independent(reading: Reading) -> bool:
    """Forecast rows may share one true value, and a condition ties rows together."""
    simulation = reading.scope.simulation
    return simulation.is_exact and simulation.fitted is None and reading.condition is None


def _tails(event: Node, reading: Reading) -> tuple[NDArray, NDArray] | None:
    test = reading.scope.inequality(event)
    return None if test is None else _beyond(test, reading.scope.value(event).rows, reading)


def _beyond(test: Inequality, rows: NDArray, reading: Reading) -> tuple[NDArray, NDArray] | None:
    """For each row of `true value > t`: its probability, and how far the mean lies beyond t."""
    scope, law = reading.scope, reading.scope.simulation.model.family.conjugate
    true, level = scope.value(test.subject), scope.value(test.threshold)
    if law is None or not is_true_value(test.subject) or level.varies or level.has_blanks:
        return None
    arguments = scope.simulation.conjugate_arguments(
        scope.rows[true.rows if true.is_single else rows]
    )
    threshold = level.at(rows)[:, 0]
    below, margin = law.cdf(threshold, *arguments), law.moments(*arguments)[0] - threshold
    return (1 - below, margin) if test.is_above else (below, -margin)


def _any_or_all(event: Node, reading: Reading) -> float | None:
    """Π p for all rows, and 1 − Π (1 − p) for any: `min x > t` is all, and `max x > t` any."""
    if (chances := passing_chances(reading)) is not None:
        needs_all = passing_extreme(event, reading.scope) is None
    elif (chances := _counted_chances(reading, ("any", "all"))) is not None:
        needs_all = getattr(event, "function", "") == "all"
    else:
        return None
    with np.errstate(divide="ignore"):
        return float(chances.prod() if needs_all else abs(np.expm1(np.log1p(-chances).sum())))


def _counted_chances(reading: Reading, functions: tuple[str, ...] = ("count",)) -> NDArray | None:
    """Each row's probability of passing, in `count(true value > t)` or one of these functions."""
    match reading.subject:
        case Call(function, (event,), ()) if function in functions and _are_independent(reading):
            test = reading.scope.inequality(event)
            if test and not reading.scope.value(test.subject).is_single:
                found = _tails(event, reading)
                return None if found is None else found[0]
    return None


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
