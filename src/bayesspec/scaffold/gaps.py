"""The keys that a table's untidy parts call for: `skip`, `blank`, `ranges` and `missing`."""

from typing import Any

import numpy as np

from bayesspec.data.cleaning import needed_skip
from bayesspec.data.expressions import Evaluator, column_or_expression
from bayesspec.data.ranges import hides_a_count
from bayesspec.data.reading.sheet import Sheet
from bayesspec.data.table import Table
from bayesspec.data.totals import says_total
from bayesspec.errors import listed
from bayesspec.scaffold.candidate import Candidate
from bayesspec.scaffold.columns import Profile
from bayesspec.spec.schema import DataSpec

type Keys = dict[str, Any]


def skip_for_totals(sheet: Sheet, section: DataSpec) -> Keys:
    """Only where no real row can be meant: `All Saints`, or a chance sum, is left to the user."""
    if not (skip := needed_skip(sheet, section)):
        return {}
    table = sheet.table
    evaluator = Evaluator(table, words_are_blank=True, blank_is_a_label=True)
    skipped = evaluator.truths(column_or_expression(skip, table)) == 1
    is_total = np.any([_says_total(table, name) for name in table.names], axis=0)
    has_row_below = np.maximum.accumulate(~(is_total | skipped)[::-1])[::-1]
    # Of a traded player, the total is kept and the stints go. Any other total must end the table.
    are_stints = "any(" in skip and (is_total & ~skipped).any()
    is_sure = np.where(is_total, ~has_row_below, are_stints)
    return {"skip": skip} if is_sure[skipped].all() else {}


def keys_for_gaps(outcome: Candidate, columns: list[Profile]) -> tuple[Keys, list[str]]:
    """What to do about outcome cells that hold no number, and sentences that say so."""
    used = [column for column in columns if column.name in outcome.columns]
    ranges, notes = _ranges(outcome, used)
    words = [w for c in used for w in c.gap_words if w not in ranges]
    keys: Keys = {"blank": list(dict.fromkeys(words))} if words else {}
    if words:
        notes.append(f"Cells that say {listed(f'`{w}`' for w in keys['blank'])} count as blank.")
    keys |= {"ranges": ranges} if ranges else {}
    return keys | ({"missing": "drop"} if has_gap(outcome, columns, keys).any() else {}), notes


def has_gap(outcome: Candidate, columns: list[Profile], keys: Keys) -> np.ndarray:
    """The rows that have no outcome, once `blank` is applied."""
    gaps = np.zeros(len(columns[0].numbers), dtype=bool)
    for each in columns:
        if each.name in outcome.columns:
            gaps |= each.column.blank | np.isin(each.column.labels, keys.get("blank", []))
    return gaps


def _ranges(outcome: Candidate, used: list[Profile]) -> tuple[dict[str, list[int]], list[str]]:
    """Publishers hide the counts below some limit, so the smallest that is shown bounds them."""
    name = outcome.keys.get("events") or (
        "trials" in outcome.keys and outcome.keys.get("successes")
    )
    count = next((column for column in used if column.name == name), None)
    if count is None or not (count.filled > 0).any():
        return {}, []
    has_size = np.all([np.isfinite(c.numbers) | (c is count) for c in used], axis=0)
    texts = set(count.column.labels[has_size])
    hidden = [word for word in count.stray_words if hides_a_count(word) and word in texts]
    low, high = int(count.filled.min() == 0), int(count.filled[count.filled > 0].min()) - 1
    if not hidden or high < max(low, 1):
        return {}, []
    note = (
        f"Guessed that {listed(f'`{word}`' for word in hidden)} hides a count of {low} to {high}, "
        f"since the smallest shown is {high + 1}. Put the publisher's own limits under `ranges`."
    )
    return {word: [low, high] for word in hidden}, [note]


def _says_total(table: Table, name: str) -> np.ndarray:
    if table.is_numeric(name):
        return np.zeros(len(table), dtype=bool)
    labels = table.labels(name)
    return np.isin(labels, list(filter(says_total, set(labels)))) & (labels != labels[0]).any()
