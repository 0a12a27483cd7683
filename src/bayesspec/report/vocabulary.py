"""The reader's words for rows and values: the spec's `words`, with defaults for the rest."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.language.nodes import Name
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.likelihood.measurements import Normal
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.questions.quantities import Quantities
from bayesspec.report.formats import DATE, PLAIN, UNGROUPED, Format
from bayesspec.spec.schema import Spec, WordsSpec

# Smaller rates are written per 100,000 or per million, unless the spec has a format.
SMALL_RATE, TINY_RATE = 1e-3, 1e-5
YEARS = (1000, 2500)
_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True)
class Vocabulary:
    row: str = "row"
    rows: str = "rows"
    value: str | None = None  # "batting average"
    format: Format = PLAIN  # of true, observed and curve values
    better: str | None = None
    naming: str = ""  # the columns that name a row
    id_columns: tuple[str, ...] = ()  # none if rows have labels
    outcome: Likelihood = field(default_factory=Normal)
    has_zeros: bool = False
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by factor
    has_intercept: bool = True  # so that a factor's first level is the baseline
    switches: frozenset[str] = frozenset()  # the columns that hold only 0 and 1
    columns: Mapping[str, Format] = field(default_factory=dict)  # those of dates and of years
    sides: frozenset[str] = frozenset()  # the columns of a `versus`
    quantities: Quantities = field(default_factory=Quantities)
    name_of: Callable[[str, str], str | None] = lambda column, value: None  # "Mike Piazza"

    @classmethod
    def of(cls, spec: Spec, model: Model | None = None) -> "Vocabulary":
        """Only the model knows the link, the factors' levels and which columns are dates."""
        naming = " ".join(spec.data.label or spec.data.id)
        ids = () if spec.data.label else tuple(map(str, spec.data.id))
        plain = replace(cls.of_words(spec.words), naming=naming, id_columns=ids)
        if model is None:
            return plain
        return replace(
            plain,
            format=plain.format if spec.words.format else _default_format(model),
            outcome=model.outcome,
            has_zeros=model.has_zeros,
            levels=_levels(model),
            has_intercept=model.curve.common.has_intercept,
            sides=frozenset(
                c for t in model.curve.latents if not t.needs_every_column for c in t.by
            ),
            switches=_switches(model),
            quantities=Quantities.of_model(model, spec.questions),
            columns=_column_formats(model),
            name_of=partial(_name_of, model.rows),
        )

    @classmethod
    def of_words(cls, words: WordsSpec) -> "Vocabulary":
        row, *rest = [str(word) for word in words.row if word] or ["row"]
        return cls(
            row,
            rest[0] if rest else plural(row),
            str(words.value) if words.value else None,
            Format.like(words.format) if words.format else PLAIN,
            words.better,
        )

    @property
    def link(self) -> str:
        return self.outcome.link.name

    @property
    def ratio(self) -> str:
        """What exp(coefficient) is called; empty where a coefficient is a difference."""
        return self.outcome.ratio and self.outcome.ratio + self.apart_from_zeros

    @property
    def apart_from_zeros(self) -> str:
        extra = "extra " * self.outcome.is_count
        return f" apart from the {extra}zeros" * self.has_zeros

    @property
    def categories(self) -> tuple[str, ...]:
        return self.outcome.levels.names if self.outcome.levels and self.outcome.is_total else ()

    @property
    def true_value(self) -> str:
        return f"true {self.value or 'value'}"

    def heading_of(self, noun: str) -> str:
        """For a column of names. "row" says less than the column that they come from."""
        return self.naming or noun if noun == "row" else noun

    def names(self, columns: Sequence[str], ids: NDArray, labels: NDArray) -> NDArray:
        """The labels; but rows that have only ids are "Ajax v Celtic" or "chick 35 day 21"."""
        if len(columns) < 2 or not len(ids) or labels[0] != " ".join(ids[0]):
            return labels
        at = [place for place, column in enumerate(columns) if column in self.sides]
        if len(at) == 2 and at[1] == at[0] + 1:
            return np.array([" ".join([*i[: at[1]], "v", *i[at[1] :]]) for i in ids], object)
        if _spelled_out(columns, labels[0]) == labels[0]:
            return labels
        return np.array([_spelled_out(columns, label) for label in labels], object)

    def row_name(self, label: str) -> str:
        return _spelled_out(self.id_columns, label)

    def counted(self, count: int) -> str:
        return f"{count:,} {self.row if count == 1 else self.rows}"

    def format_of(self, column: str) -> Format:
        return self.columns.get(column.casefold(), PLAIN)

    def levels_of(self, factor: str) -> tuple[str, ...]:
        return self.levels.get(factor.casefold(), ())


def _spelled_out(columns: Sequence[str], label: str) -> str:
    """A label that is only several numbers, with the column of each."""
    parts = label.split(" ")
    if len(parts) == len(columns) > 1 and all(map(_NUMBER.fullmatch, parts)):
        return " ".join(map(" ".join, zip(columns, parts, strict=True)))
    return label


def plural(noun: str) -> str:
    """English's regular plurals. A plural, or a word in another script, is left as it is."""
    if not noun[-1:].isascii() or (noun.endswith("s") and not noun.endswith(("ss", "us"))):
        return noun
    if len(noun) < 3 or not noun[-1].isalpha() or ":" in noun:  # a column's name, and not a word
        return f"{noun} groups"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _default_format(model: Model) -> Format:
    outcome, evidence = model.outcome, model.evidence
    if not outcome.is_count or not len(evidence.y):
        return PLAIN
    rate = outcome.pooled(evidence.y, evidence.size)
    if rate >= SMALL_RATE:
        return PLAIN
    return Format.like("per 100,000" if rate >= TINY_RATE else "per million")


def _name_of(rows: Rows, column: str, value: str) -> str | None:
    """The name that all the rows with this id share."""
    table = rows.table
    if not rows.has_id or table.spelling(column) != table.spelling(rows.id_columns[0]):
        return None
    names = {*rows.shared_labels[rows.ids[:, 0] == value]}
    return names.pop() if len(names) == 1 and value not in names else None


def _levels(model: Model) -> dict[str, tuple[str, ...]]:
    return {
        (piece.subject.name if isinstance(piece.subject, Name) else piece.name).casefold(): levels
        for piece, levels in model.curve.predictors.levels.items()
    }


def _switches(model: Model) -> frozenset[str]:
    table, measured = model.rows.table, curve_columns(model)[0]
    return frozenset(n.casefold() for n in measured if np.isin(table.numbers(n), (0, 1)).all())


def _column_formats(model: Model) -> dict[str, Format]:
    table, formats = model.rows.table, {}
    for name in filter(table.is_numeric, table.names):
        values = table.column(name).numbers
        if table.column(name).kind == "date":
            formats[name.casefold()] = DATE
        elif ((values > YEARS[0]) & (values < YEARS[1])).all():
            formats[name.casefold()] = UNGROUPED
    return formats
