"""The rows that one answer is about."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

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
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.outcomes import OUTCOMES
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream

type Over = Literal["nothing", "rows", "groups"]

# One group's few seasons can all be two years apart by chance.
FEWEST_TIMES_IN_A_GROUP = 5


@dataclass(frozen=True)
class Held:
    """A predictor that a question did not state: at its mean, or with None, averaged over."""

    column: str
    value: float | None  # NaN where each group has its own


@dataclass(frozen=True)
class Entries:
    """What an answer's numbers are for."""

    over: Over
    id_columns: tuple[str, ...]
    ids: NDArray  # (entry, id column)
    labels: NDArray

    def within(self, columns: Sequence[str], values: Iterable[str], label: str) -> "Entries":
        """The same entries as one group's among others."""
        known = {*map(str.casefold, self.id_columns)}
        new = {c: v for c, v in zip(columns, values, strict=True) if c.casefold() not in known}
        if not new:
            return self
        ids = np.hstack([np.array([[*new.values()]] * len(self.ids), object), self.ids])
        labels = np.array([f"{label} {inner}".strip() for inner in self.labels], object)
        over: Over = "rows" if self.over == "rows" else "groups"
        return Entries(over, (*new, *self.id_columns), ids, labels)


@dataclass(eq=False)
class Source:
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

    source: Source
    rows: NDArray
    per: tuple[str, ...] = ()  # the columns that are the same in all these rows
    # What the pieces of the question have to say of themselves.
    extrapolated: list[str] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    typical: list[str] = field(default_factory=list)  # groupings whose terms are at zero
    edges: list[Callable[[], NDArray]] = field(default_factory=list)  # see `at_edge`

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

    def of_linear(self, linear: At, is_single: bool = False, at: At | None = None) -> Value:
        """Values on the outcome's scale, from their draws on the link's."""
        link = self.simulation.model.outcome.link
        at = at or (lambda rows: link.inverse(NUMPY, linear(rows)))
        span = None if is_single else self.everywhere
        return with_link(Value(at, span, "outcome", is_single), link.name, linear)

    def entries(self, value: Value, rows: NDArray) -> Entries:
        if value.span and (groups := value.span.groups):
            own = groups.codes[rows]
            return Entries("groups", groups.columns, groups.ids[own], groups.labels[own])
        named, own = self.simulation.rows, self.rows[rows]
        return Entries("rows", named.id_columns, named.ids[own], named.labels[own])


@dataclass(frozen=True)
class Partition:
    """The groups of a question's `per`, in their values' natural order."""

    columns: tuple[str, ...]
    members: list[NDArray]
    ids: NDArray  # (group, column)
    labels: list[str]

    @classmethod
    def of(cls, source: Source, names: Sequence[str]) -> "Partition":
        table, codes = source.table, np.zeros(len(source.table), int)
        for name in names:
            own, values = table.levels(name)
            codes = np.unique(codes * len(values) + own, return_inverse=True)[1]
        members, columns = _members(codes), tuple(map(table.resolve, names))
        firsts = np.array([rows[0] for rows in members])
        ids = np.column_stack([table.labels(name)[firsts] for name in columns])
        labels = _group_labels(source.simulation.rows, columns, ids, codes, firsts)
        return cls(columns, members, ids, labels)


def _group_labels(
    rows: Rows, columns: Sequence[str], ids: NDArray, codes: NDArray, firsts: NDArray
) -> list[str]:
    """Groups take their rows' label if it names them, as a player's name does his seasons."""
    values, names = [" ".join(parts) for parts in ids.tolist()], rows.shared_labels[firsts].tolist()
    is_by_id = {*map(str.casefold, columns)} <= {*map(str.casefold, rows.id_columns)}
    if (
        2 * len(set(names)) <= len(names)
        or not (is_by_id or len(firsts) < len(codes))
        or (rows.shared_labels != rows.shared_labels[firsts][codes]).any()
    ):
        return values
    _, which, counts = np.unique(names, return_inverse=True, return_counts=True)
    shared = zip(names, values, counts[which] > 1, strict=True)
    return [f"{name} ({value})" if is_shared else name for name, value, is_shared in shared]


def _members(codes: NDArray) -> list[NDArray]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def groups_of(table: Table, column: str) -> Iterator[tuple[NDArray, str]]:
    """The rows that have each of a column's values, in the values' natural order."""
    codes, values = table.levels(column)
    return zip(_members(codes), values, strict=True)


def group_label(labels: NDArray, value: str) -> str:
    """A group takes its rows' label if they all have the same one, as a player's seasons do."""
    return labels[0] if len(labels) > 1 and (labels == labels[0]).all() else value


def observed_values(rows: Rows) -> NDArray:
    """NaN where there are no trials, or the count is known only as a range."""
    with np.errstate(all="ignore"):
        observed = OUTCOMES[rows.outcome].observed(rows.y, rows.size)
    return observed if rows.y_high is None else np.where(rows.y_high > rows.y, np.nan, observed)


def askable(rows: Rows) -> Table:
    """The table, with what else a condition may mention."""
    extra = {"observed": observed_values(rows)}
    if not rows.has_id:
        extra["row"] = rows.table.row_numbers
    missing = {name: values for name, values in extra.items() if name not in rows.table.columns}
    return rows.table.with_columns({name: numbers_column(v) for name, v in missing.items()})
