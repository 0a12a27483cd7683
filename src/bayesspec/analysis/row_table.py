"""A table with a line for each row or group: its names, its numbers, and the data behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.data.rows import Rows
from bayesspec.model.likelihood.outcomes import OUTCOMES
from bayesspec.questions.answer import side_by_side
from bayesspec.questions.summaries import Columns, join_columns


@dataclass(frozen=True)
class RowTable:
    names: Columns  # the id columns, after any that names the group under `separately`
    labels: NDArray
    numbers: Columns
    data: Columns = field(default_factory=dict)  # the outcome, under the spec's keys

    @property
    def columns(self) -> Columns:
        """Everything, as a CSV file or a DataFrame holds it. Labels that are ids are left out."""
        joined = np.array([*map(" ".join, zip(*self.names.values(), strict=True))], object)
        is_named = not any(
            np.array_equal(self.labels, ids) for ids in (joined, *self.names.values())
        )
        label = {"label": self.labels} if is_named else {}
        return side_by_side(self.names, label | self.numbers | self.data)


def row_table(parts: Sequence[tuple[Fit, Rows, Columns]]) -> RowTable | None:
    """The numbers of each fit's rows, one fit after another."""
    if not parts:
        return None
    has_ranges = any(rows.y_high is not None for _, rows, _ in parts)
    return RowTable(
        join_columns([_names(fit, rows) for fit, rows, _ in parts]),
        np.concatenate([rows.labels for _, rows, _ in parts]),
        join_columns([numbers for _, _, numbers in parts]),
        join_columns([_data(rows, has_ranges) for _, rows, _ in parts]),
    )


def _names(fit: Fit, rows: Rows) -> Columns:
    ids = dict(zip(map(str, rows.id_columns), rows.ids.T, strict=True))
    if fit.group is None or fit.group.column.casefold() in map(str.casefold, ids):
        return ids
    return {fit.group.column: np.full(len(rows), fit.group.value, object)} | ids


def _data(rows: Rows, has_ranges: bool) -> Columns:
    y_key, size_key = OUTCOMES[rows.outcome].keys
    high = {f"{y_key}_high": rows.y if rows.y_high is None else rows.y_high} if has_ranges else {}
    return {y_key: rows.y} | high | {size_key: rows.size}
