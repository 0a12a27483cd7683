"""Outcomes that are one of a few levels: a `rating`, and the `categories` of a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import fold, number_texts
from bayesspec.data.column import Column, factorize, read_column
from bayesspec.data.expressions import Evaluator, refuse_undefined
from bayesspec.data.table import Table, shorten, yaml_key
from bayesspec.errors import mistake, place_of, suggest
from bayesspec.language.nodes import Name, Node

MOST_LEVELS = 21
NO_CATEGORY = "none"


@dataclass(frozen=True)
class Levels:
    """A rating's, from the lowest; or the categories, the last of which takes what is left."""

    names: tuple[str, ...]
    scores: tuple[float, ...]


def rating_levels(node: Node, table: Table, stated: Sequence[str] | None) -> Levels:
    """Numbers score themselves, and words 1, 2, 3. Unstated, they are the numbers in the rows."""
    if stated:
        names, numbers = tuple(map(str, stated)), read_column(stated).numbers
        scores = numbers if np.isfinite(numbers).all() else np.arange(1.0, len(names) + 1)
        if len({*map(fold, names)}) < len(names) or any(a >= b for a, b in pairwise(scores)):
            remedy = "list each level once, from the lowest to the highest"
            raise mistake("`levels` is not in order", remedy, place_of(stated[0]))
    else:
        scores = np.unique(_numbers(node, table))
        names = tuple(number_texts(scores))
    if len(names) > MOST_LEVELS:
        raise node.mistake(
            f"`{node.text}` has {len(names):,} levels, and a rating may have {MOST_LEVELS}",
            f"write `value: {node.text}` in place of `rating`, or round it to fewer levels",
        )
    if len(names) < 2:
        remedy = "list the whole scale under `data`, as in `levels: [1, 2, 3, 4, 5]`"
        raise node.mistake(f"`{node.text}` has only one level, `{names[0]}`", remedy)
    return Levels(names, tuple(scores.tolist()))


def _numbers(node: Node, table: Table) -> NDArray:
    column = _column(node, table, is_fitted=True)
    if column.kind == "text" and not np.isfinite(column.numbers).any():
        found = ", ".join(map(yaml_key, [*dict.fromkeys(column.labels)][:MOST_LEVELS]))
        raise node.mistake(
            f"`{node.text}` holds words, whose order is not known",
            f"under `data`, add `levels: [{found}]`, rearranged from the lowest to the highest",
        )
    return table.numbers(node.name, node.place) if isinstance(node, Name) else column.numbers


def _column(node: Node, table: Table, is_fitted: bool) -> Column:
    column = Evaluator(table).column(node)
    if is_fitted:
        refuse_undefined(node, table, column.blank)
    return column


def read_rating(node: Node, table: Table, levels: Levels, is_fitted: bool) -> NDArray:
    """Each row's score. Words match in any letter case, and numbers however they are written."""
    column, stated = _column(node, table, is_fitted), read_column(levels.names).numbers
    codes, texts = factorize(column.labels.tolist())
    by_name = dict(zip(map(fold, levels.names), levels.scores, strict=True))
    scores = np.array([by_name.get(fold(text), np.nan) for text in texts])[codes]
    for number, score in zip(stated, levels.scores, strict=True):
        scores[column.numbers == number] = score
    if (is_unknown := np.isnan(scores) & ~column.blank).any():
        first = shorten(column.labels[is_unknown][0])
        table.refuse(
            is_unknown,
            lambda _: f"`{node.text}` is `{first}`, which is not one of its levels",
            f"{suggest(first, levels.names, 'levels')}; correct the cell, list the whole scale "
            "in `data.levels`, or leave the row out with `data.where`",
            node.place,
        )
    return scores


def category_levels(scores: Mapping[str, float], has_rest: bool) -> Levels:
    """Where every trial ends in one of the categories, there is no level for none."""
    every = [*scores.items(), *[(NO_CATEGORY, 0)] * (has_rest or len(scores) < 2)]
    if len(scores) > MOST_LEVELS or len({score for _, score in every}) < 2:
        raise mistake(
            f"`categories` needs scores that differ, and at most {MOST_LEVELS} columns",
            "write it as in `categories: {wins: 3, draws: 1}`",
            place_of(next(iter(scores))),
        )
    return Levels(tuple(str(name) for name, _ in every), tuple(float(x) for _, x in every))
