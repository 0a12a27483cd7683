"""A table's outcome as two checked arrays: `y`, and the `size` that says how noisy it is."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.bounds import bounds, is_range
from bayesspec.data.cells import fold, number_texts, reads_two_ways
from bayesspec.data.column import Column
from bayesspec.data.expressions import (
    Evaluator,
    column_or_expression,
    numbers,
    refuse_undefined,
)
from bayesspec.data.ranges import Ranges
from bayesspec.data.table import Table, shorten, yaml_value
from bayesspec.data.usage import amounts_of
from bayesspec.errors import Mistakes, SpecError, place_of
from bayesspec.language.nodes import Name, Node, Operation, String
from bayesspec.language.quoting import TRUTHS, quote_name, quote_text
from bayesspec.spec.outcomes import COUNT_KEYS, KEYS, Outcome

type Floats = NDArray[np.float64]

MAX_COUNT = 1e12
_INNINGS = re.compile(r"^(?:ip|inn)\b|innings|投球回")
_CORRECT = "correct the cell, or leave the row out with `data.where`"


def read_outcome(
    table: Table, outcome: Outcome, texts: Mapping[str, str], is_fitted: bool, ranges: Ranges
) -> tuple[Floats, Floats, Floats | None]:
    """`y`, `size`, and the high end of `y` if some count is known only as a range.

    Without an expression `y` is unknown and `size` is 1. Only a forecast row may be blank.
    """
    y_key, size_key = KEYS[outcome]
    is_one_trial = outcome == "binomial" and size_key not in texts
    found = {y_key: np.full(len(table), np.nan), size_key: np.ones(len(table))}
    mistakes, high = Mistakes(), None
    for key in [key for key in found if key in texts]:
        found[key] = np.full(len(table), np.nan)
        with mistakes.noted():
            if not (node := _node(texts[key], table, is_fitted)):
                continue
            if is_one_trial:
                found[key] = _one_trial(node, table, is_fitted)
            elif key == y_key and key in COUNT_KEYS:
                found[key], high = _counts(node, table, is_fitted, ranges)
            else:
                found[key] = _values(node, table, is_fitted)
            if key in COUNT_KEYS:
                found[key] = _without_rounding_error(found[key])
            _check_range(key, node, table, found[key], texts.get("trials", "1"))
    y, size = found.values()
    with mistakes.noted():
        _check_together(outcome, table, y, size, texts)
    mistakes.raise_any()
    y = np.where(np.isnan(size), np.nan, y)
    if high is None:
        return y, size, None
    high = np.minimum(high, size if outcome == "binomial" else np.where(size > 0, high, 0))
    if not is_fitted:  # A forecast is scored only against an exact outcome.
        return np.where(high == y, y, np.nan), size, None
    table.refuse(
        high > MAX_COUNT,
        lambda row: f"`{texts[y_key]}` is known only to be {_shown(y[row])} or more",
        "give the cell's text a highest count too, as in `ranges: {'>100': [101, 500]}`",
        place_of(texts[y_key]),
    )
    return y, size, high if (high > y).any() else None


def _counts(
    node: Node, table: Table, is_fitted: bool, ranges: Ranges
) -> tuple[Floats, Floats | None]:
    """The lowest count that each row allows, and the highest unless all are exact."""
    if (ends := bounds(node, table, ranges)) is None:
        for name in filter(table.__contains__, amounts_of(node)):
            unexplained = table.take(~is_range(table.column(name), ranges))
            unexplained.refuse_words(name, place_of(name), is_count=True)
        return _values(node, table, is_fitted), None
    if is_fitted:
        refuse_undefined(node, table, np.isnan(ends[0]))
    low, high = map(_without_rounding_error, ends)
    # `n - failures` can reach below zero at one end of a range.
    return np.where(high > low, np.ceil(np.maximum(low, 0)), low), np.floor(high)


def looks_like_innings(name: str, column: Column) -> bool:
    """Whether a column's decimals are only .1 and .2, as baseball writes thirds of an inning."""
    values = np.unique(column.numbers[np.isfinite(column.numbers)])
    tenths = np.round(values % 1 * 10, 6)
    if column.holds_dates or not tenths.any() or not np.isin(tenths, (0, 1, 2)).all():
        return False
    is_beyond_chance = np.count_nonzero(tenths) > 4 and {1, 2} <= {*tenths}
    return is_beyond_chance or _INNINGS.search(fold(name)) is not None


def _node(text: str, table: Table, is_fitted: bool) -> Node | None:
    """None where forecast rows lack a column that the expression needs."""
    try:
        node = column_or_expression(text, table)
    except SpecError:
        if is_fitted:
            raise
        return None
    names = (part.name for part in node.walk() if isinstance(part, Name))
    is_complete = all(name in table or name.lower() in TRUTHS for name in names)
    return node if is_fitted or is_complete else None


def _values(node: Node, table: Table, is_fitted: bool) -> Floats:
    if is_fitted:
        return numbers(node, table)
    values = Evaluator(table).numbers(node)
    refuse_undefined(node, table, np.isinf(values))
    return values


def _without_rounding_error(counts: Floats) -> Floats:
    """0.07 * 100 is 7.000000000000001 in floating point, and 7 to the user."""
    whole = np.round(counts)
    return np.where(np.isclose(counts, whole, rtol=1e-14, atol=1e-9), whole, counts)


def _one_trial(node: Node, table: Table, is_fitted: bool) -> Floats:
    column = Evaluator(table).column(node)
    if is_fitted:
        refuse_undefined(node, table, column.blank)
    _refuse_other_spellings(node, table)
    labels = column.labels
    example = f"== {quote_text(shorten(labels[0]))}" if column.kind == "text" else "> 0"
    subject = quote_name(node.name) if isinstance(node, Name) else node.text
    remedy = f"add `trials` to say what it is out of, or write a condition: `{subject} {example}`"
    if np.isin(column.numbers[~column.blank], (0, 0.5, 1)).all():
        remedy = _remedy_for_draws(subject, "1")
    table.refuse(
        ~np.isin(column.numbers, (0, 1)) & ~column.blank,
        lambda row: f"`{node.text}` is `{shorten(labels[row])}`, but one trial gives 0 or 1",
        remedy,
        node.place,
    )
    return column.numbers


def _refuse_other_spellings(node: Node, table: Table) -> None:
    """`Yes` would count as a failure of `converted == "yes"`."""
    for part in node.walk():
        if not isinstance(part, Operation) or part.operator not in ("==", "!=", "in"):
            continue
        subject, *others = part.operands
        stated = {other.value for other in others if isinstance(other, String)}
        if not isinstance(subject, Name) or not stated:
            continue
        labels, folded = table.labels(subject.name), set(map(fold, stated))
        if alike := sorted(text for text in set(labels) - stated if fold(text) in folded):
            choices = ", ".join(map(quote_text, [*sorted(stated), *alike]))
            test = "not in" if part.operator == "!=" else "in"
            raise part.mistake(
                f"{table.where_is(labels.tolist().index(alike[0]))}: `{subject.name}` is "
                f"`{alike[0]}`, which differs from the condition's text only in how it is written",
                f"list each spelling: `{subject.text} {test} [{choices}]`",
            )


def _check_range(key: str, node: Node, table: Table, values: Floats, trials: str) -> None:
    mistakes = Mistakes()

    def refuse(bad: NDArray[np.bool_], rule: str, remedy: str = _CORRECT) -> None:
        with mistakes.noted():
            table.refuse(
                bad,
                lambda row: f"`{node.text}` is {_shown(values[row])}, {rule}",
                remedy,
                node.place,
            )

    if key == "se":
        refuse(values <= 0, "but a standard error is above 0")
    elif key != "value":
        refuse(values < 0, f"but {key} cannot be negative")
    if key in COUNT_KEYS:
        refuse(values > MAX_COUNT, "and the limit for a count is 1e12")
        if (fractional := (values > 0) & (values % 1 > 0)).any():
            remedy = _remedy_for_fraction(key, node, values, trials)
            refuse(fractional, f"but {key} are counted in whole numbers", remedy)
    mistakes.raise_any()


def _remedy_for_draws(count: str, trials: str) -> str:
    doubled = "2" if trials == "1" else yaml_value(f"2 * ({trials})")
    successes = yaml_value(f"2 * ({count})")
    return f"if a draw counts as half, write `successes: {successes}` and `trials: {doubled}`"


def _remedy_for_fraction(key: str, node: Node, values: Floats, trials: str) -> str:
    """Rounding is offered only if it moves the total by under a quarter of its Poisson sd."""
    count, values = (
        quote_name(node.name) if isinstance(node, Name) else node.text,
        values[values > 0],
    )
    remedy = "a rate must first be multiplied by what it is out of, and a measurement is a `value`"
    if abs(np.sum(np.floor(values + 0.5) - values)) < np.sqrt(values.sum()) / 4:
        rounded = f"`{key}: round({count})`"
        remedy = f"for a count that was shared out or estimated, write {rounded}; {remedy}"
    elif key == "successes" and not (2 * values % 1).any():
        return _remedy_for_draws(count, trials)
    if reads_two_ways(_shown(values[values % 1 > 0][0])):
        return f'{remedy}; if the point sets off thousands, add `decimal: ","`'
    return remedy


def _check_together(
    outcome: Outcome, table: Table, y: Floats, size: Floats, texts: Mapping[str, str]
) -> None:
    y_text, size_text = (texts.get(key) for key in KEYS[outcome])
    if outcome == "binomial" and size_text is not None:
        bad, rule = (y > size) & (size >= 0), "there cannot be more successes than trials"
    elif outcome == "poisson":
        bad, rule = (y > 0) & (size == 0), "there can be no events without exposure"
    else:
        return
    table.refuse(
        bad,
        lambda row: (
            f"`{y_text}` is {_shown(y[row])} and `{size_text}` is {_shown(size[row])}, but {rule}"
        ),
        "check that the two columns are not swapped; or " + _CORRECT,
        place_of(y_text),
    )


def _shown(value: float) -> str:
    return number_texts(np.array([value]))[0]
