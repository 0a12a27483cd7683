"""An answer, as the terminal, the report, `answers.json` and Python all see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import mistake, place_of
from bayesspec.questions.summaries import Columns, join_columns, q_values
from bayesspec.spec.schema import QuestionSpec

if TYPE_CHECKING:
    import pandas as pd

type Over = Literal["nothing", "rows", "groups"]

# With more rows than this, those that contribute nothing are not listed.
LISTED_IN_FULL = 200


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


@dataclass(frozen=True)
class Answer:
    """One entry, or one for each row or group.

    `columns` has `value` and `mcse`; estimates add `sd`, `median`, `mode`, `lower` and `upper`.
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
        width = self.columns["upper"] - self.columns["lower"]
        return np.where(width > 0, width / 4, self.columns["sd"])

    @property
    def q(self) -> NDArray:
        return q_values(self.columns["value"])

    @property
    def passing(self) -> NDArray:
        """The entries within the question's false-discovery rate, most probable first."""
        if not self.question.fdr:
            return np.empty(0, int)
        order = np.argsort(-self.columns["value"], kind="stable")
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
        if self.is_single:
            found |= entries[0]
        if self.over != "nothing":
            ids = id_mappings(self.id_columns, self.ids)
            found["rows"] = [{"id": id_} | entry for id_, entry in zip(ids, entries, strict=True)]
        if self.question.fdr:
            found |= {"fdr": self.question.fdr, "passing": [ids[i] for i in self.passing]}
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
    pairs = zip(
        id_mappings(found.id_columns, found.ids[listed]), found.values[listed].tolist(), strict=True
    )
    contributions = {"contributions": [{"id": id_, "value": value} for id_, value in pairs]}
    return contributions | ({"split": dict(found.split)} if found.split else {})


def within_group(answer: Answer, column: str, value: str, label: str) -> Answer:
    """The answer as one group's part of a larger one."""
    if column.casefold() in map(str.casefold, answer.id_columns):
        return answer
    ids = np.column_stack([np.full(len(answer.ids), value, object), answer.ids])
    labels = np.array([f"{label} {inner}".strip() for inner in answer.labels], object)
    details = tuple(replace(detail, draws=None) for detail in answer.details)
    over: Over = "rows" if answer.over == "rows" else "groups"
    id_columns = (column, *answer.id_columns)
    return replace(
        answer, over=over, id_columns=id_columns, ids=ids, labels=labels, details=details
    )


def stack(parts: Sequence[Answer]) -> Answer:
    first = parts[0]
    if any(part.over != first.over for part in parts):
        raise mistake(
            "this question picks out one row in some groups and several in others",
            "sum the selection up with `mean`, `max` or `min`, or use `where`",
            place_of(first.question.ask),
        )
    names = dict.fromkeys(name for part in parts for name in part.sensitivity)
    sensitivity = [
        {name: part.sensitivity.get(name, np.full(len(part.ids), np.nan)) for name in names}
        for part in parts
    ]
    return replace(
        first,
        ids=np.concatenate([part.ids for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        columns=join_columns([part.columns for part in parts]),
        details=tuple(detail for part in parts for detail in part.details),
        sensitivity=join_columns(sensitivity),
        extrapolated=tuple(dict.fromkeys(text for part in parts for text in part.extrapolated)),
    )
