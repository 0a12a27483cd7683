"""The rows that a model sees: a checked outcome, a name for each row, and the other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import usage
from bayesspec.data.column import Codes, Index, group_rows
from bayesspec.data.outcome import read_outcome
from bayesspec.data.steps import describe, require_agreement
from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, listed, place_of
from bayesspec.spec.outcomes import Outcome, outcome_of
from bayesspec.spec.schema import DataSpec, Spec


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    table: Table
    outcome: Outcome
    y: NDArray[np.float64]  # successes, events or value; NaN where a forecast row's is unknown
    size: NDArray[np.float64]  # trials, exposure, se or weight; likewise
    id_columns: tuple[str, ...]
    has_id: bool
    ids: NDArray[np.object_]  # (row, id column)
    labels: NDArray[np.object_]  # where rows share a label, with what tells their ids apart
    same_as: Codes  # for a forecast row, the fitted row whose true value it shares, or -1
    # Where some count is known only as a range, `y` is each row's low end and this its high end.
    y_high: NDArray[np.float64] | None = None
    names: NDArray[np.object_] | None = None  # the labels with nothing added, if that differs

    @property
    def shared_labels(self) -> NDArray[np.object_]:
        """The labels as the data have them, which name a player and not one of his seasons."""
        return self.labels if self.names is None else self.names

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: Index) -> "Rows":
        return Rows(
            self.table.take(index),
            self.outcome,
            self.y[index],
            self.size[index],
            self.id_columns,
            self.has_id,
            self.ids[index],
            self.labels[index],
            self.same_as[index],
            None if self.y_high is None else self.y_high[index],
            None if self.names is None else self.names[index],
        )


def _outcome(data: DataSpec) -> Outcome:
    return outcome_of(usage.outcome_texts(data)) or "weighted"


def make_rows(table: Table, texts: Mapping[str, str], spec: Spec, is_fitted: bool = True) -> Rows:
    """`texts` are the outcome's expressions by key. Forecast rows can leave the outcome unknown."""
    data, outcome = spec.data, _outcome(spec.data)
    counts_trials = outcome == "binomial" and "trials" not in texts
    mistakes = Mistakes()
    with mistakes.noted():
        y, size, high = read_outcome(table, outcome, texts, is_fitted, data.ranges)
    if data.id and not counts_trials:
        with mistakes.noted():
            refuse_repeated_ids(table, data)
    mistakes.raise_any()
    if data.id and counts_trials:
        table, y, size = _count_trials(table, y, spec)
    return replace(name_rows(table, y, size, spec), y_high=high)


def name_rows(table: Table, y: NDArray, size: NDArray, spec: Spec) -> Rows:
    data = spec.data
    numbered = [] if data.id else [np.array([*map(str, table.row_numbers.tolist())], dtype=object)]
    parts = [table.labels(name) for name in data.id] or numbered
    labels = names = _joined(parts)
    if shown := [table.labels(name) for name in data.label if name in table]:
        given = _joined(shown)
        names = np.where(given == "", names, given)
        labels = _told_apart(names, parts if data.id else ["row " + numbered[0]])
    return Rows(
        table,
        _outcome(data),
        y,
        size,
        id_columns=tuple(map(str, data.id)) or ("row",),
        has_id=bool(data.id),
        ids=np.column_stack(parts),
        labels=labels,
        same_as=np.full(len(table), -1),
        names=None if labels is names else names,
    )


def _joined(parts: list[NDArray[np.object_]]) -> NDArray[np.object_]:
    joined = parts[0]
    for part in parts[1:]:
        joined = joined + np.where((joined == "") | (part == ""), part, " " + part)
    return joined


def _told_apart(labels: NDArray[np.object_], ids: list[NDArray[np.object_]]) -> NDArray[np.object_]:
    """`Cobb (1911)`: a shared label, with the parts of the id that differ among its rows."""
    groups, firsts = group_rows([labels])
    if len(firsts) == len(labels):
        return labels
    varies = [np.bincount(groups, part != part[firsts[groups]])[groups] > 0 for part in ids]
    added = _joined([np.where(mask, part, "") for mask, part in zip(varies, ids, strict=True)])
    return np.where(added == "", labels, labels + " (" + added + ")")


def refuse_repeated_ids(table: Table, data: DataSpec, remedy: str | None = None) -> None:
    groups, firsts = group_rows([table.labels(name) for name in data.id])
    first = firsts[groups]
    table.refuse(
        first != np.arange(len(table)),
        lambda row: (
            f"{describe(table, data.id, row)} is also in {table.unit} {table.lines[first[row]]}"
        ),
        remedy or _remedy_for_repeats(table, data),
        place_of(data.id[0]),
    )


def _remedy_for_repeats(table: Table, data: DataSpec) -> str:
    widen = "add a column to `data.id` that tells such rows apart"
    if data.value is not None:
        return f"{widen}, or if they are parts of one row, add them up with `data.sum`"
    parts = dict.fromkeys(usage.names_in(usage.outcome_texts(data).values(), table))
    return f"if they are parts of one row, add `sum: [{listed(parts)}]` under `data`; or {widen}"


def _count_trials(table: Table, y: NDArray, spec: Spec) -> tuple[Table, NDArray, NDArray]:
    """One row for each id, with its successes and its trials."""
    groups, firsts = group_rows([table.labels(name) for name in spec.data.id])
    described = [*usage.naming_columns(spec), *usage.model_columns(spec, table)]
    table = table.only([*described, *usage.copying_columns(spec, table)])
    remedy = "rows with one id are counted as one row: add this column to `data.id`, or remove `id`"
    require_agreement(table, table.names, spec.data.id, firsts[groups], remedy)
    known = ~np.isnan(y)
    trials = np.bincount(groups, weights=known)
    successes = np.bincount(groups, weights=np.where(known, y, 0.0))
    unknown = np.where(trials > 0, 0.0, np.nan)
    return table.take(firsts), successes + unknown, trials + unknown
