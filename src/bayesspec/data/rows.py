"""The rows that a model sees: a checked outcome, a name for each row, and the other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import usage
from bayesspec.data.column import Codes, Index, group_rows
from bayesspec.data.levels import Levels
from bayesspec.data.outcome import Observations, read_amount, read_outcome
from bayesspec.data.steps import describe, require_agreement
from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, listed, place_of
from bayesspec.spec.outcomes import Outcome, outcome_of
from bayesspec.spec.schema import DataSpec, Spec


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    table: Table
    outcome: Outcome
    y: NDArray[
        np.float64
    ]  # successes, events, value or score; NaN where a forecast row's is unknown
    size: NDArray[np.float64]  # trials, exposure, se or weight; likewise
    id_columns: tuple[str, ...]
    has_id: bool
    ids: NDArray[np.object_]  # (row, id column)
    labels: NDArray[np.object_]  # where rows share a label, with what tells their ids apart
    same_as: Codes  # for a forecast row, the fitted row whose true value it shares, or -1
    # Where some outcome is known only as a range, `y` is each row's low end and this its high end.
    y_high: NDArray[np.float64] | None = None
    names: NDArray[np.object_] | None = None  # the labels with nothing added, if that differs
    levels: Levels | None = None  # of a rating, or of categories
    tallies: NDArray[np.float64] | None = None  # (row, category)
    count: NDArray[np.float64] | None = None  # how many rows like it each stands for

    @property
    def shared_labels(self) -> NDArray[np.object_]:
        """The labels as the data have them, which name a player and not one of his seasons."""
        return self.labels if self.names is None else self.names

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: Index) -> "Rows":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: x[index] for name, x in parts.items() if isinstance(x, np.ndarray)
        }
        return replace(self, table=self.table.take(index), **arrays)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        return np.ones(len(self)) if self.count is None else self.count

    def copies(self, most: float = np.inf) -> Codes:
        """The row behind each row of the table written out, or of one like it of about `most`."""
        share = min(most / self.frequencies.sum(), 1)
        return np.repeat(np.arange(len(self)), np.ceil(self.frequencies * share).astype(int))

    def repeated(self, copies: Codes) -> "Rows":
        """These rows, each with its share of the count among its copies."""
        count = (self.frequencies / np.bincount(copies, minlength=len(self)).clip(1))[copies]
        return replace(self.take(copies), count=None if (count == 1).all() else count)


def _outcome(data: DataSpec) -> Outcome:
    return outcome_of(usage.outcome_texts(data)) or "weighted"


def make_rows(
    table: Table, texts: Mapping[str, str], spec: Spec, fitted: Rows | None = None
) -> Rows:
    """`texts` are the outcome's expressions by key.

    Forecast rows come with the `fitted` ones, and can leave the outcome unknown.
    """
    data, outcome, is_fitted = spec.data, _outcome(spec.data), fitted is None
    counts_trials = outcome == "binomial" and "trials" not in texts
    mistakes, count = Mistakes(), None
    with mistakes.noted():
        found = read_outcome(
            table, outcome, texts, data, is_fitted, fitted.levels if fitted else None
        )
    with mistakes.noted():
        if data.count:
            count = np.nan_to_num(read_amount("count", data.count, table, is_fitted), nan=1)
    if data.id and not counts_trials:
        with mistakes.noted():
            refuse_repeated_ids(table, data)
    mistakes.raise_any()
    if data.id and counts_trials:
        return name_rows(*_count_trials(table, found.y, count, spec), spec)
    return replace(name_rows(table, found, spec), count=count)


def name_rows(table: Table, found: Observations, spec: Spec) -> Rows:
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
        id_columns=tuple(map(str, data.id)) or ("row",),
        has_id=bool(data.id),
        ids=np.column_stack(parts),
        labels=labels,
        same_as=np.full(len(table), -1),
        names=None if labels is names else names,
        **vars(found),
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
    if data.rating is not None:
        return f"{widen}, or remove `id`, since a row is one rating"
    if data.value is not None:
        return f"{widen}, or if they are parts of one row, add them up with `data.sum`"
    parts = dict.fromkeys(usage.names_in(usage.outcome_texts(data).values(), table))
    return f"if they are parts of one row, add `sum: [{listed(parts)}]` under `data`; or {widen}"


def _count_trials(
    table: Table, y: NDArray, count: NDArray | None, spec: Spec
) -> tuple[Table, Observations]:
    """One row for each id, with its successes and its trials."""
    groups, firsts = group_rows([table.labels(name) for name in spec.data.id])
    described = [*usage.naming_columns(spec), *usage.model_columns(spec, table)]
    table = table.only([*described, *usage.copying_columns(spec, table)])
    remedy = "rows with one id are counted as one row: add this column to `data.id`, or remove `id`"
    require_agreement(table, table.names, spec.data.id, firsts[groups], remedy)
    known = ~np.isnan(y) * (1 if count is None else count)
    trials = np.bincount(groups, weights=known)
    successes = np.bincount(groups, weights=np.nan_to_num(y) * known)
    unknown = np.where(trials > 0, 0.0, np.nan)
    return table.take(firsts), Observations(successes + unknown, trials + unknown)
