"""The rows that one answer is about."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import numbers_column
from bayesspec.data.rows import Rows
from bayesspec.data.table import Table
from bayesspec.model.likelihood.outcomes import OUTCOMES
from bayesspec.model.simulation import Simulation
from bayesspec.questions.values import Value


@dataclass(frozen=True)
class Scope:
    simulation: Simulation
    rows: NDArray  # positions, ascending
    per: str | None = None  # the column that is the same in all these rows
    extrapolated: list[str] = field(default_factory=list)  # pieces beyond the fitted range
    _steps: list[Callable[[], object]] = field(default_factory=list)

    @cached_property
    def table(self) -> Table:
        return askable(self.simulation.rows).take(self.rows)

    def of_data(self, values: NDArray) -> Value:
        """A value for each of the scope's rows that is the same in every draw."""
        return Value(
            lambda rows: values[self.positions(rows), None],
            self.rows,
            "truth" if values.dtype == bool else "number",
            varies=False,
        )

    def positions(self, rows: NDArray) -> NDArray:
        return np.searchsorted(self.rows, rows)

    def once[R](self, compute: Callable[[], R]) -> Callable[[], R]:
        """Defers a result that many blocks of rows share until `settle`."""
        remembered = cache(compute)
        self._steps.append(remembered)
        return remembered

    def settle(self) -> None:
        """Computes the shared results, inner ones first, before threads ask for them."""
        for step in self._steps:
            step()


def groups_of(table: Table, column: str) -> Iterator[tuple[NDArray, str]]:
    """The rows that have each of a column's values, in the values' natural order."""
    codes, values = table.levels(column)
    order = np.argsort(codes, kind="stable")
    return zip(np.split(order, np.cumsum(np.bincount(codes))[:-1]), values, strict=True)


def group_label(labels: NDArray, value: str) -> str:
    """A group takes its rows' label if they all have the same one, as a player's seasons do."""
    return labels[0] if len(labels) > 1 and (labels == labels[0]).all() else value


def askable(rows: Rows) -> Table:
    """The table, with what else a condition may mention."""
    extra = {"observed": OUTCOMES[rows.outcome].observed(rows.y, rows.size)}
    if not rows.has_id:
        extra["row"] = rows.table.row_numbers
    missing = {name: values for name, values in extra.items() if name not in rows.table.columns}
    return rows.table.with_columns({name: numbers_column(v) for name, v in missing.items()})
