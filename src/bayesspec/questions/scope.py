"""The rows that one answer is about."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import numbers_column
from bayesspec.data.expressions import Evaluator
from bayesspec.data.rows import Rows
from bayesspec.data.table import Table
from bayesspec.language.nodes import Name, Node
from bayesspec.language.rounding import with_link
from bayesspec.language.spacing import Spacing
from bayesspec.language.values import At, Value
from bayesspec.model.likelihood.outcomes import likelihood_of
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.curve import Design
from bayesspec.runtime.randomness import Stream

type Over = Literal["nothing", "rows", "groups"]

# One group's few seasons can all be two years apart by chance.
FEWEST_TIMES_IN_A_GROUP = 5


@dataclass(frozen=True)
class Unstated:
    """A predictor that a question did not state: at its mean, or with None, averaged over."""

    column: str
    value: float | None  # NaN where each group has its own


@dataclass
class Conditions:
    """What the pieces of a question say of the conditions that they are for."""

    held: list[Unstated] = field(default_factory=list)
    typical: list[str] = field(default_factory=list)  # groupings whose terms are at zero
    averaged: list[str] = field(default_factory=list)  # groupings, over their distribution
    extrapolated: list[str] = field(default_factory=list)  # the pieces beyond the fitted range


@dataclass(frozen=True)
class Entries:
    """What an answer's numbers are for."""

    over: Over
    id_columns: tuple[str, ...]
    ids: NDArray  # (entry, id column)
    labels: NDArray

    def within(self, columns: Sequence[str], values: Iterable[str], label: str) -> Self:
        """The same entries as one group's among others."""
        known = {*map(str.casefold, self.id_columns)}
        new = {c: v for c, v in zip(columns, values, strict=True) if c.casefold() not in known}
        if not new:
            return self
        ids = np.hstack([np.array([[*new.values()]] * len(self.ids), object), self.ids])
        labels = np.array([f"{label} {inner}".strip() for inner in self.labels], object)
        over: Over = "rows" if self.over == "rows" else "groups"
        return replace(self, over=over, id_columns=(*new, *self.id_columns), ids=ids, labels=labels)


@dataclass(eq=False)
class RowSource:
    """The fitted rows or the forecast ones, and what all the questions about them share."""

    simulation: Simulation
    separately: str | None = None  # the column of which they are one group
    _known: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def table(self) -> Table:
        return askable(self.simulation.rows)

    def remember[R](self, key: Hashable, compute: Callable[[], R]) -> R:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]


@dataclass(eq=False, kw_only=True)
class Scope(Evaluator):
    """Its values count rows within `table`; `rows` gives their positions in the simulation."""

    source: RowSource
    rows: NDArray
    per: tuple[str, ...] = ()  # the columns that are the same in all these rows
    conditions: Conditions = field(default_factory=Conditions)
    edges: list[Callable[[], NDArray]] = field(default_factory=list)  # see `at_edge`
    category: str | None = None  # whose parameters are meant, as in `precision[HR]`

    @property
    def simulation(self) -> Simulation:
        return self.source.simulation

    @property
    def uses_rows(self) -> bool:
        """Whether what has been evaluated depends on which rows there are."""
        is_averaged = any(getattr(n, "function", "") == "average" for n, _ in self._values.values())
        return is_averaged or any(value.span for _, value in self._values.values())

    def release(self) -> None:
        """Frees the draws now; values and their scope refer to one another."""
        self._values.clear()
        self._steps.clear()

    def ties(self) -> Stream:
        return self.simulation.stream / "ties" / int(self.rows[0])

    def spacing(self, along: Node) -> Spacing:
        """That of all the rows, so that one which `where` leaves out makes a gap."""
        table = self.source.table
        if any(isinstance(part, Name) and part.name not in table for part in along.walk()):
            return super().spacing(along)

        def of_all_rows() -> Spacing:
            times = Evaluator(table).column(along)
            fewest = FEWEST_TIMES_IN_A_GROUP if self.source.separately else 3
            return Spacing.of(times.numbers, times.kind == "date", fewest)

        return self.source.remember(("spacing", along), of_all_rows)

    def of_rows(self, draws: At, **rest: Any) -> Value:
        """A value for each row, from a function of the simulation's row positions."""
        rows = self.rows
        return Value(lambda at: draws(rows[at]), self.everywhere, is_single=False, **rest)

    def of_true(self, at: At, linear: At, is_single: bool = False) -> Value:
        """True values or curves. Where a link alone gives them, they keep its scale's digits."""
        value = Value(at, None if is_single else self.everywhere, "outcome", is_single)
        model = self.simulation.model
        return with_link(value, model.outcome.link.name, linear) if model.has_plain_link else value

    def of_design(self, design: Callable[[NDArray], Design]) -> Value:
        """The curve, from a function that gives some rows' design."""
        simulation = self.simulation
        return self.of_true(
            lambda rows: simulation.curve_at(design(rows)),
            lambda rows: simulation.linear_at(design(rows)),
        )

    def entries(self, value: Value, rows: NDArray) -> Entries:
        if value.span and (groups := value.span.groups):
            own = groups.codes[rows]
            return Entries("groups", groups.columns, groups.ids[own], groups.labels[own])
        named, own = self.simulation.rows, self.rows[rows]
        return Entries("rows", named.id_columns, named.ids[own], named.labels[own])


def observed_values(rows: Rows) -> NDArray:
    """NaN where there are no trials, or the outcome is known only as a range."""
    is_known = (rows.size > 0) & (True if rows.y_high is None else rows.y_high == rows.y)
    with np.errstate(all="ignore"):
        return np.where(is_known, likelihood_of(rows).observed(rows.y, rows.size), np.nan)


def askable(rows: Rows) -> Table:
    """The table, with what else a condition may mention."""
    extra = {"observed": observed_values(rows)}
    if not rows.has_id:
        extra["row"] = rows.table.row_numbers
    missing = {name: values for name, values in extra.items() if name not in rows.table.columns}
    return rows.table.with_columns({name: numbers_column(v) for name, v in missing.items()})
