"""The reader's words for rows and values: the spec's `words`, with defaults for the rest."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.row_table import RowTable
from bayesspec.data.levels import NO_CATEGORY
from bayesspec.data.rows import Rows
from bayesspec.data.table import fold
from bayesspec.data.words import level_key
from bayesspec.language.nodes import Name
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.likelihood.measurements import Normal
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.questions.quantities import Quantities
from bayesspec.report.words.formats import DATE, PLAIN, UNGROUPED, Format, day_text
from bayesspec.report.words.language import _, pgettext, said, speaking, spoken
from bayesspec.spec.schema import Spec, WordsSpec

# Smaller rates are written per 100,000 or per million, unless the spec has a format.
SMALL_RATE, TINY_RATE = 1e-3, 1e-5
YEARS = (1000, 2500)
SIDE = "side"  # the grouping of a `versus`
_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True)
class Vocabulary:
    language: str = "en"
    row: str = "row"
    rows: str = "rows"
    value: str | None = None  # "batting average"
    format: Format = PLAIN  # of true, observed and curve values
    better: str | None = None
    column_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # one, and many
    level_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    naming: tuple[str, ...] = ()  # the columns that name a row, unless the spec has a word for it
    id_columns: tuple[str, ...] = ()  # none if rows have labels
    outcome: Likelihood = field(default_factory=Normal)
    count_column: str = ""  # of successes or events
    size_column: str = ""  # of trials
    rating_column: str = ""
    is_margin: bool = False  # whether an outcome is one side's lead over the other
    has_zeros: bool = False
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by factor
    has_intercept: bool = True  # so that a factor's first level is the baseline
    switches: frozenset[str] = frozenset()  # the columns that hold only 0 and 1
    formats: Mapping[str, Format] = field(default_factory=dict)  # of the columns of dates and years
    sides: tuple[str, ...] = ()  # the columns of a `versus`
    quantities: Quantities = field(default_factory=Quantities)
    name_of: Callable[[str, str], str | None] = lambda column, value: None  # "Mike Piazza"

    @classmethod
    def of(cls, spec: Spec, model: Model | None = None) -> "Vocabulary":
        """Only the model knows the link, the factors' levels and which columns are dates."""
        naming = () if spec.words.row else tuple(map(str, spec.data.label or spec.data.id))
        ids = () if spec.data.label else tuple(map(str, spec.data.id))
        plain = replace(cls.of_words(spec.words), naming=naming, id_columns=ids)
        if model is None:
            return plain
        with speaking(plain.language):
            form = plain.format if spec.words.format else _default_format(model)
        return replace(
            plain,
            format=form,
            outcome=model.outcome,
            count_column=str(spec.data.successes or spec.data.events or ""),
            size_column=str(spec.data.trials or ""),
            rating_column=str(spec.data.rating or ""),
            is_margin=model.outcome.link.has_units and bool((model.rows.y < 0).any()),
            has_zeros=model.has_zeros,
            levels=_levels(model),
            has_intercept=model.curve.common.has_intercept,
            sides=tuple(c for t in model.curve.latents if not t.needs_every_column for c in t.by),
            switches=_switches(model),
            quantities=Quantities.of_model(model, spec.questions),
            formats=_column_formats(model),
            name_of=partial(_name_of, model.rows),
        )

    @classmethod
    def of_words(cls, words: WordsSpec) -> "Vocabulary":
        with speaking(words.language):
            row, rows = _nouns(words.row) or (_("row"), _("rows"))
            columns = {fold(name): _nouns(own) for name, own in words.columns.items()}
        return cls(
            language=words.language,
            row=row,
            rows=rows,
            value=str(words.value) if words.value else None,
            format=Format.like(words.format) if words.format else PLAIN,
            better=words.better,
            column_names={name: nouns for name, nouns in columns.items() if nouns},
            level_names={
                fold(column): {level_key(level): str(name) for level, name in own.items()}
                for column, own in words.levels.items()
            },
        )

    @property
    def link(self) -> str:
        return self.outcome.link.name

    @property
    def ratio(self) -> str:
        """What exp(coefficient) is called; empty where a coefficient is a difference."""
        return self.outcome.ratio and self.apart_from_zeros(said(self.outcome.ratio))

    def apart_from_zeros(self, noun: str) -> str:
        """The noun, and where the model has `zeros`, that it leaves them out."""
        if not self.has_zeros:
            return noun
        if self.outcome.is_count:
            return _("{noun} apart from the extra zeros", noun=noun)
        return _("{noun} apart from the zeros", noun=noun)

    @property
    def categories(self) -> tuple[str, ...]:
        return self.outcome.levels.names if self.outcome.levels and self.outcome.is_total else ()

    @property
    def outcome_levels(self) -> list[str]:
        """What readers call each level of a rating, or each category."""
        names = self.outcome.levels.names if self.outcome.levels else ()
        name_of = self.column if self.categories else partial(self.level, self.rating_column)
        return [*map(name_of, names)]

    @property
    def measure(self) -> str:
        """What the outcome is called, by the spec or else by its kind."""
        return self.value or (_("rate") if self.outcome.is_count else _("value"))

    @property
    def counts(self) -> str:
        """What is counted."""
        if self.is_named(self.count_column):
            return self.column(self.count_column)
        return _("successes") if self.outcome.has_trials else _("events")

    @property
    def true_value(self) -> str:
        return _("true {value}", value=self.value or _("value"))

    @property
    def row_heading(self) -> str:
        """For a column of rows' names. "row" says less than the columns that they come from."""
        return " ".join(map(self.column, self.naming)) or self.row

    def column(self, name: str) -> str:
        """What readers call a column, a question, or a grouping such as `team:player`."""
        return self.nouns(name)[0]

    def nouns(self, name: str) -> tuple[str, str]:
        """That, and its plural."""
        if own := self.column_names.get(fold(name)):
            return own[0], own[1]
        if name == SIDE and self.sides:
            return _("side"), _("sides")
        if name == NO_CATEGORY and name in self.categories:
            return (pgettext("a category", "none"),) * 2
        whole = ":".join(map(self.column, name.split(":"))) if ":" in name else str(name)
        return whole, plural(whole)

    def is_named(self, name: str) -> bool:
        return fold(name) in self.column_names

    def level_name(self, column: str, value: str) -> str | None:
        """The spec's word for one of a column's values."""
        columns = self.sides if column == SIDE and self.sides else [column]
        named = (self.level_names.get(fold(each), {}).get(level_key(value)) for each in columns)
        return next(filter(None, named), None)

    def level(self, column: str, value: str) -> str:
        """A value where its column is known, as in a table's cell."""
        return self.level_name(column, value) or day_text(value)

    def condition(self, column: str, value: str) -> str:
        """A value where it must stand alone: "usual catheter", "Mike Piazza", or "site B"."""
        if named := self.level_name(column, value) or self.name_of(column, value):
            return named
        slots = {"column": self.column(column), "value": day_text(value)}
        if _NUMBER.fullmatch(value):
            return pgettext("a number", "{column} {value}", **slots)
        return _("{column} {value}", **slots)

    def names(self, columns: Sequence[str], ids: NDArray, labels: NDArray) -> NDArray:
        """The labels; but rows that have only ids are "Ajax v Celtic" or "chick 35 day 21"."""
        if not (len(columns) and len(ids)) or labels[0] != " ".join(ids[0]):
            return labels
        is_worded = (self.has_level_names(c) or self.format_of(c).is_date for c in columns)
        named = [place for place, own in enumerate(is_worded) if own]
        if named:
            ids = ids.astype(object)
            for place in named:
                ids[:, place] = [*map(cache(partial(self.level, columns[place])), ids[:, place])]
            labels = np.array([*map(" ".join, ids)], object)
        at = [place for place, column in enumerate(columns) if column in self.sides]
        if len(at) == 2 and at[1] == at[0] + 1:
            versus = _("v")
            return np.array([" ".join([*i[: at[1]], versus, *i[at[1] :]]) for i in ids], object)
        headings = [*map(self.column, columns)]
        if _spelled_out(headings, labels[0]) == labels[0]:
            return labels
        return np.array([_spelled_out(headings, label) for label in labels], object)

    def has_level_names(self, column: str) -> bool:
        return fold(column) in self.level_names or (column == SIDE and bool(self.level_names))

    def names_in(self, table: RowTable) -> NDArray:
        """Those of a table's rows or groups."""
        return self.names([*table.names], np.column_stack([*table.names.values()]), table.labels)

    def row_name(self, label: str) -> str:
        """For a row that a finding knows only by its label."""
        ids = label.split(" ") if self.id_columns[1:] else [label]
        if len(ids) != len(self.id_columns):
            return label
        return self.names(self.id_columns, np.array([ids], object), np.array([label], object))[0]

    def counted(self, count: int) -> str:
        return how_many(count, (self.row, self.rows))

    def format_of(self, column: str) -> Format:
        return self.formats.get(column.casefold(), PLAIN)

    def levels_of(self, factor: str) -> tuple[str, ...]:
        return self.levels.get(factor.casefold(), ())


def how_many(count: int, nouns: tuple[str, str]) -> str:
    return _("{count:,} {noun}", count=count, noun=nouns[count != 1])


def naming_template(labels: Collection[str]) -> str:
    """How such labels are given in a sentence, with the slots `noun` and `name` left open.

    Bare codes need their noun, as in "hospital 17". Years do not.
    """
    if all(x.isdecimal() and len(x) == 4 and YEARS[0] < int(x) < YEARS[1] for x in labels):
        return pgettext("a year", "{name}")
    return _("{noun} {name}") if all(x.isdecimal() or len(x) == 1 for x in labels) else "{name}"


def _nouns(given: Sequence[str]) -> tuple[str, ...]:
    """The singular and the plural, of which the spec may give only the first."""
    own = [str(word) for word in given if word]
    return (own[0], own[1] if own[1:] else plural(own[0])) if own else ()


def _spelled_out(columns: Sequence[str], label: str) -> str:
    """A label that is only several numbers, with the column of each."""
    parts = label.split(" ")
    if len(parts) == len(columns) > 1 and all(map(_NUMBER.fullmatch, parts)):
        pairs = zip(columns, parts, strict=True)
        return " ".join(
            pgettext("a number", "{column} {value}", column=c, value=x) for c, x in pairs
        )
    return label


def plural(noun: str) -> str:
    """English's regular plurals. A plural, or a word in another script, is left as it is."""
    head, of, rest = noun.partition(" of ")
    if of:
        return plural(head) + of + rest
    is_plural = noun.endswith("s") and not noun.endswith(("ss", "us"))
    if is_plural or not (spoken().has_plurals and noun[-1:].isascii()):
        return noun
    if len(noun) < 3 or not noun[-1].isalpha() or ":" in noun:  # a column's name, and not a word
        return f"{noun} groups"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def capitalised(text: str) -> str:
    """A name such as wOBA keeps its own capitals."""
    text = said(text)
    if text[1:2].isupper() or not spoken().has_capitals:
        return text
    return text[:1].upper() + text[1:]


def _default_format(model: Model) -> Format:
    outcome, evidence = model.outcome, model.evidence
    if not outcome.is_count or not len(evidence.y):
        return PLAIN
    rate = outcome.pooled(evidence.y, evidence.size)
    if rate >= SMALL_RATE:
        return PLAIN
    return Format.like(_("per 100,000") if rate >= TINY_RATE else _("per million"))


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
