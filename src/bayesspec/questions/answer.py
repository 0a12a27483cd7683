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
from bayesspec.questions.scope import Conditions, Entries, Unstated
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
    """For each row, the probability that it is the extreme and passes the threshold.

    `own` is its probability of passing, whatever the other rows do.
    """

    is_of_highest: bool
    id_columns: tuple[str, ...]
    ids: NDArray
    labels: NDArray
    values: NDArray
    own: NDArray
    split: Mapping[str, float]


@dataclass(frozen=True)
class WeakExtreme:
    """A tiny or extrapolated row that is the extreme in a large share of draws."""

    label: str
    share: float
    size: float | None  # its trials, exposure or the like; None if it is extrapolated


@dataclass(frozen=True)
class Detail:
    """What one entry of an answer has besides its numbers."""

    contributions: Contributions | None = None
    weak_extreme: WeakExtreme | None = None
    threshold: float | None = None
    draws: NDArray | None = None  # of the estimate, or of what is compared with the threshold
    passes: NDArray | None = None  # whether each of those draws is in the event
    subject: Node | None = None  # what they are draws of


def _of_one_entry(name: str) -> Any:
    def read(answer: "Answer") -> float:
        if name in answer.columns and answer.is_single:
            return float(answer.columns[name][0])
        hint = "; it has a value for each of `.rows`" * (name in answer.columns)
        raise AttributeError(f"this answer has no `{name}`{hint}")

    return property(read)


@dataclass(frozen=True, kw_only=True, repr=False)
class Answer(Entries):
    """One entry, or one for each row or group.

    `columns` has `value` and `mcse`; estimates add `sd`, `median`, `mode`, `lower` and `upper`.
    Where only some draws count, `given` is the probability of the condition, `never` that of there
    being no value, and `draws` the number that are left.
    For a single entry these are also attributes, as in `answer.value`.
    """

    question: QuestionSpec
    kind: Literal["probability", "estimate"]
    statistic: Literal["mean", "median"]
    columns: Columns
    details: tuple[Detail, ...] = ()  # one for each entry, unless the entries are rows
    sensitivity: Mapping[str, NDArray] = field(default_factory=dict)  # NaN if not assessed
    conditions: Conditions = field(default_factory=Conditions)
    left_out: tuple[Omission, ...] = ()
    has_q: bool = False
    is_date: bool = False  # its values count days from 1970
    margins: NDArray | None = None  # how far beyond its threshold a nearly certain entry lies
    as_ratio: "Answer | None" = None  # for one on the link's scale, the same in readers' units
    findings: tuple[Any, ...] = ()  # in words, for an answer that `ask` gave

    value, mcse, sd, median, mode = map(_of_one_entry, ("value", "mcse", "sd", "median", "mode"))
    lower, upper, at_edge = map(_of_one_entry, ("lower", "upper", "at_edge"))
    given, never, draws = map(_of_one_entry, ("given", "never", "draws"))

    def __getitem__(self, key: str) -> Any:
        return self.to_json()[key]

    def __repr__(self) -> str:
        found = f"{self.value:.4g} ± {self.mcse:.1g}" if self.is_single else f"{len(self.ids)} rows"
        doubts = (f"\n{f.level}: {f.message} {f.help}" for f in self.findings if f.level != "note")
        return f"<Answer {self.question.ask}: {found}>{''.join(doubts)}"

    @property
    def shown(self) -> "Answer":
        """What a reader sees, to whom a ratio means more than its log."""
        return self.as_ratio or self

    @property
    def is_single(self) -> bool:
        return len(self.ids) == 1 and self.over != "groups"

    @cached_property
    def uncertainties(self) -> NDArray:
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
        if self.findings:
            found["findings"] = [finding.to_json() for finding in self.findings]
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
    parts = (each[listed].tolist() for each in (found.labels, found.values, found.own))
    rows = zip(ids, *parts, strict=True)
    entries = [{"id": i, "label": name, "value": v, "own": own} for i, name, v, own in rows]
    contributions = {"contributions": entries}
    return contributions | ({"split": dict(found.split)} if found.split else {})


def _dates_json(entry: Mapping[str, Any]) -> dict[str, str]:
    names = [n for n in ("value", "median", "mode", "lower", "upper") if entry[n] is not None]
    days = np.array([entry[name] for name in names])
    has_hours = names and 0 < np.ptp(days) < 1
    return dict(zip(names, date_texts(days if has_hours else np.rint(days)), strict=True))


def stack(parts: Sequence[Answer]) -> Answer:
    """The answers of several groups as one."""
    if len(parts) == 1:
        return parts[0]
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

    held = [
        own if all(own in part.conditions.held for part in parts) else Unstated(own.column, np.nan)
        for own in first.conditions.held
    ]
    extrapolated = [text for part in parts for text in part.conditions.extrapolated]
    return replace(
        first,
        ids=np.concatenate([part.ids for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        columns=joined([part.columns for part in parts]),
        details=tuple(detail for part in parts for detail in part.details),
        sensitivity=joined([part.sensitivity for part in parts]),
        conditions=replace(first.conditions, held=held, extrapolated=extrapolated),
        left_out=merged([omission for part in parts for omission in part.left_out]),
        margins=joined([{"margins": part.margins} for part in parts]).get("margins"),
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
