"""An answer, as the terminal, the report, `answers.json` and Python all see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.dates import date_texts
from bayesspec.errors import mistake, place_of
from bayesspec.language.nodes import Node
from bayesspec.questions.scope import Entries, Held, Over
from bayesspec.questions.summaries import Columns, q_values
from bayesspec.spec.schema import QuestionSpec

if TYPE_CHECKING:
    import pandas as pd

# With more rows than this, those that contribute nothing are not listed.
LISTED_IN_FULL = 200
# Draws cannot order probabilities above this.
NEARLY_CERTAIN = 0.999
NAMED_ROWS = 20


@dataclass(frozen=True)
class Omission:
    """Groups or rows that have no part in an answer. Of rows, only the first few are named."""

    reason: Literal["no rows", "where", "no trials", "no window", "no value"]
    count: int
    labels: tuple[str, ...]
    are_groups: bool = False


@dataclass(frozen=True)
class Contributions:
    """For each row, the probability that it is the extreme and passes the threshold."""

    id_columns: tuple[str, ...]
    ids: NDArray
    labels: NDArray
    values: NDArray
    split: Mapping[str, float]


@dataclass(frozen=True)
class Carrier:
    """A tiny or extrapolated row that is the extreme in a large share of draws."""

    label: str
    share: float
    reason: str


@dataclass(frozen=True)
class Detail:
    """What one entry of an answer has besides its numbers."""

    contributions: Contributions | None = None
    carrier: Carrier | None = None
    threshold: float | None = None
    draws: NDArray | None = None  # of the estimate, or of what is compared with the threshold
    passes: NDArray | None = None  # whether each of those draws is in the event
    subject: Node | None = None  # what they are draws of


@dataclass(frozen=True)
class Answer:
    """One entry, or one for each row or group.

    `columns` has `value` and `mcse`; estimates add `sd`, `median`, `mode`, `lower` and `upper`.
    Where only some draws count, `given` is the probability of the condition, `never` that of there
    being no value, and `draws` the number that are left.
    For a single entry these are also attributes, as in `answer.value`.
    """

    question: QuestionSpec
    kind: Literal["probability", "estimate"]
    statistic: Literal["mean", "median"]
    over: Over
    id_columns: tuple[str, ...]
    ids: NDArray  # (entry, id column)
    labels: NDArray
    columns: Columns
    details: tuple[Detail, ...] = ()  # one for each entry, unless the entries are rows
    sensitivity: Mapping[str, NDArray] = field(default_factory=dict)  # NaN if not assessed
    extrapolated: tuple[str, ...] = ()
    has_q: bool = False
    is_date: bool = False  # its values count days from 1970
    held: tuple[Held, ...] = ()  # by `curve(...)`
    typical: tuple[str, ...] = ()  # the groupings whose terms `curve(...)` set to zero
    left_out: tuple[Omission, ...] = ()
    compared_by: tuple[str, ...] = ()  # the columns between whose values it compares sets of rows
    # Not for show: how far beyond its threshold a nearly certain entry lies, and each median's
    # Monte Carlo error where another group's draws may yet show that the mean does not settle.
    margins: NDArray | None = None
    median_errors: NDArray | None = None

    def __getattr__(self, name: str) -> float:
        columns = self.__dict__.get("columns", {})
        if name in columns and self.is_single:
            return float(columns[name][0])
        hint = "; it has a value for each of `.rows`" if name in columns else ""
        raise AttributeError(f"this answer has no `{name}`{hint}")

    def __getitem__(self, key: str) -> Any:
        return self.to_json()[key]

    def __repr__(self) -> str:
        found = f"{self.value:.4g} ± {self.mcse:.1g}" if self.is_single else f"{len(self.ids)} rows"
        return f"<Answer {self.question.ask}: {found}>"

    @property
    def is_single(self) -> bool:
        return len(self.ids) == 1 and self.over != "groups"

    @cached_property
    def doubts(self) -> NDArray:
        """About one sd of each estimate, which decides how many of its digits mean something."""
        value, lower, upper = (self.columns[name] for name in ("value", "lower", "upper"))
        width = upper - lower
        if self.statistic == "median":  # The long tail says nothing of the digits that matter.
            nearer = 2 * np.minimum(upper - value, value - lower)
            return np.where(nearer > 0, nearer, width) / 4
        return np.where(width > 0, width / 4, self.columns["sd"])

    @property
    def mean_is_outside(self) -> NDArray:
        """Where a mean lies outside its interval, as the expected loss of a safe choice does."""
        if self.kind == "probability" or self.statistic == "median":
            return np.zeros(len(self.ids), bool)
        value, lower, upper = (self.columns[name] for name in ("value", "lower", "upper"))
        return np.abs(value - value.clip(lower, upper)) > 1e-9 * np.abs(value)

    def order(self, better: str | None = None) -> NDArray:
        """The entries, best first. Those that are nearly certain go by their estimates."""
        values = self.columns["value"]
        if self.kind == "estimate":
            return np.argsort(values if better == "lower" else -values, kind="stable")
        margins = np.zeros(len(values)) if self.margins is None else np.nan_to_num(self.margins)
        return np.lexsort((-values, -margins, -values.clip(max=NEARLY_CERTAIN)))

    @property
    def q(self) -> NDArray:
        return q_values(self.columns["value"])

    @property
    def passing(self) -> NDArray:
        """The entries within the question's false-discovery rate, most probable first."""
        if not self.question.fdr:
            return np.empty(0, int)
        order = self.order()
        return order[self.q[order] < self.question.fdr]

    @property
    def numbers(self) -> Columns:
        return self.columns | ({"q": self.q} if self.has_q else {})

    @property
    def rows(self) -> "pd.DataFrame":
        return data_frame(
            dict(zip(map(str, self.id_columns), self.ids.T, strict=True)), self.numbers
        )

    def to_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"ask": str(self.question.ask), "kind": self.kind}
        if self.question.text:
            found["text"] = str(self.question.text)
        if self.kind == "estimate":
            found["statistic"] = self.statistic
        numbers = {name: plain(values) for name, values in self.numbers.items()}
        entries = [
            dict(zip(numbers, row, strict=True)) for row in zip(*numbers.values(), strict=True)
        ]
        for entry, detail in zip(entries, self.details, strict=False):
            entry |= _contributions_json(detail.contributions, in_full=self.is_single)
        for entry in entries if self.is_date else ():
            entry["dates"] = _dates_json(entry)
        if self.is_single:
            found |= entries[0]
        if self.over != "nothing":
            ids = id_mappings(self.id_columns, self.ids)
            named = zip(ids, self.labels.tolist(), entries, strict=True)
            found["rows"] = [{"id": id_, "label": label} | entry for id_, label, entry in named]
        if self.question.fdr:
            found |= {"fdr": self.question.fdr, "passing": [ids[i] for i in self.passing]}
            found["passing_labels"] = self.labels[self.passing].tolist()
        if self.left_out:
            found["left_out"] = [
                {"reason": part.reason, "groups" if part.are_groups else "rows": part.count}
                | {"labels": list(part.labels)}
                for part in self.left_out
            ]
        if self.sensitivity:
            found["sensitivity"] = [
                {"name": name}
                | ({"value": plain(v)[0]} if self.is_single else {"values": plain(v)})
                for name, v in self.sensitivity.items()
            ]
        return found


def plain(values: NDArray) -> list[float | None]:
    """Numbers as JSON can hold them."""
    numbers = values.astype(object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()


def id_mappings(columns: Sequence[str], ids: NDArray) -> list[dict[str, str]]:
    names = [str(column) for column in columns]
    return [dict(zip(names, row, strict=True)) for row in ids.tolist()]


def side_by_side(names: Columns, numbers: Columns) -> Columns:
    """Id columns, then numbers. An id named like a number, such as `curve`, becomes `id curve`."""
    return {f"id {name}" if name in numbers else name: ids for name, ids in names.items()} | numbers


def data_frame(names: Columns, numbers: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(side_by_side(names, numbers))


def _contributions_json(found: Contributions | None, in_full: bool) -> dict[str, Any]:
    if found is None:
        return {}
    listed = (found.values > 0) | (in_full and len(found.values) <= LISTED_IN_FULL)
    ids = id_mappings(found.id_columns, found.ids[listed])
    rows = zip(ids, found.labels[listed].tolist(), found.values[listed].tolist(), strict=True)
    contributions = {"contributions": [{"id": i, "label": name, "value": v} for i, name, v in rows]}
    return contributions | ({"split": dict(found.split)} if found.split else {})


def _dates_json(entry: Mapping[str, Any]) -> dict[str, str]:
    names = [n for n in ("value", "median", "mode", "lower", "upper") if entry[n] is not None]
    days = np.array([entry[name] for name in names])
    has_hours = names and 0 < np.ptp(days) < 1
    return dict(zip(names, date_texts(days if has_hours else np.rint(days)), strict=True))


def within_group(answer: Answer, column: str, value: str, label: str) -> Answer:
    """The answer as one group's part of a larger one."""
    entries = Entries(answer.over, answer.id_columns, answer.ids, answer.labels)
    return replace(answer, **vars(entries.within([column], [value], label)))


def stack(parts: Sequence[Answer]) -> Answer:
    """The answers of several groups as one. If any is a median, all are."""
    if len(parts) == 1:
        return parts[0]
    if any(part.statistic == "median" for part in parts):
        parts = [_by_median(part) for part in parts]
    first = parts[0]
    if any(part.over != first.over or part.id_columns != first.id_columns for part in parts):
        raise mistake(
            "this question picks out one row in some groups and several in others",
            "sum the selection up with `mean`, `max` or `min`, or use `where`",
            place_of(first.question.ask),
        )

    def joined(tables: list[Mapping[str, NDArray | None]]) -> Columns:
        names = dict.fromkeys(n for table in tables for n in table if table[n] is not None)
        return {
            name: np.concatenate(
                [
                    np.full(len(part.ids), np.nan) if (own := table.get(name)) is None else own
                    for part, table in zip(parts, tables, strict=True)
                ]
            )
            for name in names
        }

    hidden = joined([{"margins": p.margins, "median_errors": p.median_errors} for p in parts])
    return replace(
        first,
        ids=np.concatenate([part.ids for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        columns=joined([part.columns for part in parts]),
        details=tuple(detail for part in parts for detail in part.details),
        sensitivity=joined([part.sensitivity for part in parts]),
        extrapolated=tuple(dict.fromkeys(text for part in parts for text in part.extrapolated)),
        held=tuple(
            own if all(own in part.held for part in parts) else Held(own.column, np.nan)
            for own in first.held
        ),
        left_out=merged([omission for part in parts for omission in part.left_out]),
        compared_by=tuple(dict.fromkeys(name for part in parts for name in part.compared_by)),
        margins=hidden.get("margins"),
        median_errors=hidden.get("median_errors"),
    )


def merged(omissions: Sequence[Omission]) -> tuple[Omission, ...]:
    """One omission for each reason."""
    alike: dict[tuple, list[Omission]] = {}
    for omission in omissions:
        alike.setdefault((omission.reason, omission.are_groups), []).append(omission)
    found = []
    for (reason, are_groups), own in alike.items():
        labels = tuple(label for omission in own for label in omission.labels)
        count = sum(omission.count for omission in own)
        found.append(
            Omission(reason, count, labels[: None if are_groups else NAMED_ROWS], are_groups)
        )
    return tuple(found)


def _by_median(answer: Answer) -> Answer:
    """A part whose mean is sound. Other priors move its median as far as they move its mean."""
    if answer.statistic == "median":
        return answer
    columns = answer.columns
    shift = columns["median"] - columns["value"]
    errors = columns["mcse"] if answer.median_errors is None else answer.median_errors
    return replace(
        answer,
        statistic="median",
        columns=columns | {"value": columns["median"], "mcse": errors, "sd": shift * np.nan},
        sensitivity={name: values + shift for name, values in answer.sensitivity.items()},
    )
