"""A table's outcome as two checked arrays: `y`, and the `size` that says how noisy it is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.bounds import bounds, is_range
from bayesspec.data.cells import fold, number_texts, reads_two_ways
from bayesspec.data.column import Column
from bayesspec.data.expressions import (
    Evaluator,
    column_or_expression,
    condition,
    numbers,
    refuse_undefined,
)
from bayesspec.data.levels import Levels, category_levels, rating_levels, read_rating
from bayesspec.data.table import Table, shorten, yaml_value
from bayesspec.data.usage import amounts_of
from bayesspec.errors import Mistakes, SpecError, mistake, place_of
from bayesspec.language.nodes import Name, Node, Operation, String
from bayesspec.language.quoting import TRUTHS, quote_name, quote_text
from bayesspec.spec.outcomes import COUNT_KEYS, KEYS, Outcome
from bayesspec.spec.schema import DataSpec

type Floats = NDArray[np.float64]

MAX_COUNT = 1e12
_INNINGS = re.compile(r"^(?:ip|inn)\b|innings|投球回")
_REMEDIES_FOR_FRACTIONS = {
    "count": "`count` is a number of rows; a survey's weight belongs in a question, as in "
    "`average(weight=w)`",
    "categories": "give the number of trials that ended in it, and not their share",
}
_CORRECT = "correct the cell, or leave the row out with `data.where`"


@dataclass(frozen=True)
class Observations:
    y: Floats
    size: Floats
    y_high: Floats | None = None  # if some outcome is known only as a range
    levels: Levels | None = None
    tallies: Floats | None = None  # (row, category)


def read_outcome(
    table: Table,
    outcome: Outcome,
    texts: Mapping[str, str],
    data: DataSpec,
    is_fitted: bool,
    levels: Levels | None = None,
) -> Observations:
    """Without an expression `y` is unknown and `size` is 1. Only a forecast row may be blank.

    A forecast's `levels` are those of the fitted rows.
    """
    y_key, size_key = KEYS[outcome]
    unknown = np.full(len(table), np.nan)
    found, mistakes = Observations(unknown, np.ones(len(table)), levels=levels), Mistakes()
    with mistakes.noted():
        if y_key in texts and (node := _node(texts[y_key], table, is_fitted)):
            found = _outcomes(found, node, table, y_key, texts, data, is_fitted)
            if y_key in ("successes", "events"):
                _check_range(y_key, node, table, found.y, texts.get("trials", "1"))
    if size_key in texts:
        found = replace(found, size=unknown)
        with mistakes.noted():
            if node := _node(texts[size_key], table, is_fitted):
                found = replace(found, size=_amounts(size_key, node, table, is_fitted))
                _check_range(size_key, node, table, found.size, "1")
    with mistakes.noted():
        _check_together(outcome, table, found, texts)
    mistakes.raise_any()
    if data.categories and outcome == "categories" and is_fitted:
        assert found.tallies is not None
        has_rest = bool((found.tallies.sum(axis=1) < found.size).any())
        found = replace(found, levels=category_levels(data.categories, has_rest))
    found = replace(found, y=np.where(np.isnan(found.size), np.nan, found.y))
    return _with_ranges(found, table, y_key, texts, is_fitted)


def read_amount(key: str, text: str, table: Table, is_fitted: bool) -> Floats:
    """Trials, an exposure, an se, a weight, a count, or one category."""
    if not (node := _node(text, table, is_fitted)):
        return np.full(len(table), np.nan)
    _check_range(key, node, table, values := _amounts(key, node, table, is_fitted), "1")
    return values


def _amounts(key: str, node: Node, table: Table, is_fitted: bool) -> Floats:
    values = _values(node, table, is_fitted)
    return _without_rounding_error(values) if key in COUNT_KEYS else values


def _outcomes(
    found: Observations,
    node: Node,
    table: Table,
    key: str,
    texts: Mapping[str, str],
    data: DataSpec,
    is_fitted: bool,
) -> Observations:
    if key == "rating":
        levels = found.levels or rating_levels(node, table, data.levels)
        return replace(found, y=read_rating(node, table, levels, is_fitted), levels=levels)
    if key == "categories":
        return _categories(found, node, table, data.categories or {}, is_fitted)
    if key == "successes" and "trials" not in texts:
        return replace(found, y=_one_trial(node, table, is_fitted))
    y, high = _low_and_high(node, table, is_fitted, data, key in COUNT_KEYS)
    return replace(found, y=y, y_high=high)


def _categories(
    found: Observations, node: Node, table: Table, scores: Mapping[str, float], is_fitted: bool
) -> Observations:
    """`node` is the sum of their columns. Without `trials`, that is the number of trials."""
    if len(names := amounts_of(node)) != len(scores):
        fact = f"the forecast has {len(names)} categories, and the data {len(scores)}"
        raise node.mistake(fact, "list a column for each, in the same order")
    tallies = np.column_stack([read_amount("categories", name, table, is_fitted) for name in names])
    y = tallies @ np.array([*scores.values()], float)
    return replace(found, y=y, size=tallies.sum(axis=1), tallies=tallies)


def _with_ranges(
    found: Observations, table: Table, key: str, texts: Mapping[str, str], is_fitted: bool
) -> Observations:
    """Censored rows become ranges too, and each range keeps within what is possible."""
    y, size, high = found.y, found.size, found.y if found.y_high is None else found.y_high
    most = size if key == "successes" else np.where(size > 0, np.inf, 0)
    high = np.minimum(high, most) if key in COUNT_KEYS and found.y_high is not None else high
    if key in COUNT_KEYS and is_fitted and found.y_high is not None:
        table.refuse(
            high > MAX_COUNT,
            lambda row: f"`{texts[key]}` is known only to be {_shown(y[row])} or more",
            "give the cell's text a highest count too, as in `ranges: {'>100': [101, 500]}`",
            place_of(texts[key]),
        )
    if "censored" in texts and (node := _node(texts["censored"], table, is_fitted)):
        is_censored = condition(node, table) if is_fitted else Evaluator(table).truths(node) == 1
        if is_fitted and is_censored.all():
            raise node.mistake(
                f"`{node.text}` holds in every row, so no outcome was seen to end",
                "`censored` marks the rows that were still going when last seen; check its coding",
            )
        high = np.where(
            is_censored, np.minimum(most, MAX_COUNT) if key in COUNT_KEYS else np.inf, high
        )
    return replace(found, y_high=high if (high > y).any() else None)


def _low_and_high(
    node: Node, table: Table, is_fitted: bool, data: DataSpec, is_count: bool
) -> tuple[Floats, Floats | None]:
    """The lowest number that each row allows, and the highest unless all are exact."""
    for text, ends in data.ranges.items():
        if is_count and any(end % 1 or not 0 <= end <= MAX_COUNT for end in ends):
            remedy = "give the lowest and the highest count that it can stand for, as in `[0, 9]`"
            raise mistake(f"the range for `{text}` is not one of counts", remedy, place_of(text))
    if (found := bounds(node, table, data.ranges, is_count)) is None:
        for name in filter(table.__contains__, amounts_of(node)):
            unexplained = table.take(~is_range(table.column(name), data.ranges, is_count))
            unexplained.refuse_words(name, place_of(name), is_count=is_count)
        values = _values(node, table, is_fitted)
        return _without_rounding_error(values) if is_count else values, None
    if is_fitted:
        refuse_undefined(node, table, np.isnan(found[0]))
    if not is_count:
        return found
    low, high = map(_without_rounding_error, found)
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

    noun = "rows" if key == "count" else key
    if key == "se":
        refuse(values <= 0, "but a standard error is above 0")
    elif key != "value":
        refuse(values < 0, f"but {noun} cannot be negative")
    if key in COUNT_KEYS:
        refuse(values > MAX_COUNT, "and the limit for a count is 1e12")
        if (fractional := (values > 0) & (values % 1 > 0)).any():
            remedy = _REMEDIES_FOR_FRACTIONS.get(key) or _remedy_for_fraction(
                key, node, values, trials
            )
            refuse(fractional, f"but {noun} are counted in whole numbers", remedy)
    mistakes.raise_any()


def _remedy_for_draws(count: str, trials: str) -> str:
    doubled = "2" if trials == "1" else yaml_value(f"2 * ({trials})")
    successes = yaml_value(f"2 * ({count})")
    remedy = f"if a draw counts as half, write `successes: {successes}` and `trials: {doubled}`"
    rating = (
        f"; better, since a game is one outcome and not two, write `rating: {yaml_value(count)}` "
        "and `levels: [0, 0.5, 1]` in place of `successes` and any `trials`"
    )
    return remedy + rating * (trials == "1")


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
    outcome: Outcome, table: Table, found: Observations, texts: Mapping[str, str]
) -> None:
    y_text, size_text = (texts.get(key) for key in KEYS[outcome])
    y, size, remedy = found.y, found.size, "check that the two columns are not swapped"
    if found.tallies is not None:
        y, remedy = (
            found.tallies.sum(axis=1),
            "take out of each category any other that it includes",
        )
        bad, rule = (y > size) & (size >= 0), "each trial ends in one category at most"
    elif outcome == "binomial" and size_text is not None:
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
        f"{remedy}; or {_CORRECT}",
        place_of(y_text),
    )


def _shown(value: float) -> str:
    return number_texts(np.array([value]))[0]
