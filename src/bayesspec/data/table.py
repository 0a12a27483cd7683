"""Named columns that know which row of which file each cell came from."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells, dates, times
from bayesspec.data.cells import decimal_mark, fold, reads_two_ways
from bayesspec.data.column import Codes, Column, Index, factorize
from bayesspec.data.ranges import hides_a_count, range_in
from bayesspec.errors import Place, Problem, SpecError, listed, mistake, place_of, suggest
from bayesspec.language.quoting import quote_name, quote_text

BLANK_REMEDY = (
    "fill in the cell, say what a blank stands for under `data.fill`, "
    "or leave such rows out with `missing: drop` under `data`"
)
DECIMAL_REMEDY = 'say which mark comes before decimals: `decimal: "."` or `decimal: ","`'


class UnknownColumn(Problem):
    """Stored results know only the columns that their spec used, and so add to its remedy."""


def _as_quoted(text: str, labels: NDArray, place: Place | None) -> str:
    return text


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    origin: str
    lines: Codes  # where each row stands in its origin, as an editor or spreadsheet counts
    row_numbers: Codes  # each row's number among the origin's data rows: the default id
    known: tuple[str, ...]  # every column that was available, used or not
    unit: str = "row"
    naming: tuple[str, ...] = ()  # the columns by which the record of steps names a row
    # A name that a spec quotes, as some of the table's cells spell it.
    spelled: Callable[[str, NDArray, Place | None], str] = _as_quoted

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return self.spelling(name) is not None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def spelling(self, name: str) -> str | None:
        """The column that a name means: exactly, or else ignoring letter case and spaces."""
        if name in self.columns:
            return str(name)
        alike = [other for other in self.columns if fold(other) == fold(name)]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, name: str, place: Place | None = None) -> str:
        if (spelling := self.spelling(name)) is not None:
            return spelling
        fact, place = f"{self.origin} has no column `{name}`", place or place_of(name)
        if alike := [other for other in self.columns if fold(other) == fold(name)]:
            raise mistake(fact, f"write exactly one of {listed(alike)}", place)
        if fold(name) in map(fold, self.known):
            raise mistake(
                f"`{name}` was not kept from {self.origin}, because the spec does not use it",
                "add this to the spec, and run it again",
                place,
            )
        raise SpecError(UnknownColumn(fact, suggest(name, self.known, "columns"), place))

    def column(self, name: str, place: Place | None = None) -> Column:
        return self.columns[self.resolve(name, place)]

    def take(self, index: Index) -> "Table":
        columns = {name: column.take(index) for name, column in self.columns.items()}
        lines, row_numbers = self.lines[index], self.row_numbers[index]
        return replace(self, columns=columns, lines=lines, row_numbers=row_numbers)

    def only(self, names: Iterable[str]) -> "Table":
        """The table with those of the named columns that it has."""
        kept = {self.spelling(name) for name in names}
        return replace(self, columns={n: c for n, c in self.columns.items() if n in kept})

    def with_columns(self, columns: Mapping[str, Column]) -> "Table":
        known = tuple(dict.fromkeys([*self.known, *columns]))
        return replace(self, columns={**self.columns, **columns}, known=known)

    def retyped(self) -> "Table":
        return self.with_columns({name: c.retyped() for name, c in self.columns.items()})

    def is_numeric(self, name: str) -> bool:
        return self.column(name).kind != "text"

    def numbers(self, name: str, place: Place | None = None) -> NDArray[np.float64]:
        column = self.column(name, place)
        if column.is_ambiguous or not np.isfinite(column.numbers).all():
            self.refuse_words(name, place)
            self._refuse_withheld(name, column, place)
            self.refuse(column.blank, self._cell_fact(name, "is blank"), BLANK_REMEDY, place)
            remedy = "correct the cell, or the expression that makes it"
            self.refuse(
                np.isinf(column.numbers), self._cell_fact(name, "is infinite"), remedy, place
            )
        return column.numbers

    def labels(self, name: str, place: Place | None = None) -> NDArray[np.object_]:
        return self.column(name, place).labels

    def levels(self, name: str, place: Place | None = None) -> tuple[Codes, tuple[str, ...]]:
        """Each row's level, and the levels' labels in natural order."""
        column = self.column(name, place)
        codes, labels = factorize(column.labels.tolist())
        if column.kind == "text" or column.doubt == "dates":
            keys: list[tuple] = [(_natural(label), label) for label in labels]
        else:
            values = np.empty(len(labels))
            values[codes] = np.where(np.isnan(column.numbers), np.inf, column.numbers)
            keys = list(zip(values.tolist(), labels, strict=True))
        order = sorted(range(len(labels)), key=keys.__getitem__)
        return np.argsort(order)[codes], tuple(labels[level] for level in order)

    def where_is(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.lines[row]}"

    def cell(self, name: str, row: int) -> str:
        return self.column(name).take(slice(row, row + 1)).labels[0]

    def refuse(
        self, bad: NDArray[np.bool_], fact: Callable[[int], str], remedy: str, place: Place | None
    ) -> None:
        """If any row is bad, raises one mistake that describes the first and counts the others."""
        if not bad.any():
            return
        first = int(bad.argmax())
        # Stacked rows share a line, as can those that are written in the spec.
        _, *others = dict.fromkeys(self.lines[bad].tolist())
        plural = "s" if len(others) > 1 else ""
        likewise = f" (likewise {self.unit}{plural} {listed(others, 5)})"
        described = f"{self.where_is(first)}: {fact(first)}{likewise if others else ''}"
        raise SpecError(Problem(described, remedy, place))

    def refuse_words(self, name: str, place: Place | None, is_count: bool = False) -> None:
        """Raises unless each of the column's cells is blank or plainly one number."""
        column = self.column(name, place)
        if column.doubt:
            self._refuse_doubt(name, column, place)
        if column.kind == "text" and (words := column.words).any():
            remedy = remedy_for_words(name, self.cell(name, int(words.argmax())), column, is_count)
            wanted = "a date" if column.holds_dates else "a number"
            self.refuse(words, self._cell_fact(name, f"is `{{}}`, not {wanted}"), remedy, place)

    def refuse_disguised(self, name: str, place: Place | None, is_ordered: bool = False) -> None:
        """Raises if text that is about to become levels, or to be ordered, stands for numbers."""
        column = self.column(name, place)
        if column.kind != "text" or not column.words.any():
            return
        numbers, words = np.isfinite(column.numbers).sum(), column.labels[column.words]
        is_time = column.date_format in times.READERS
        if (
            is_time
            or numbers >= len(words)
            or (numbers and all(map(_stands_for_a_number, set(words))))
        ):
            try:
                self.refuse_words(name, place)
            except SpecError as error:
                (problem,) = error.problems
                levels = f"; if the cells are levels, write `factor({quote_name(name)})`"
                remedy = problem.remedy + levels * (not is_ordered)
                raise SpecError(replace(problem, remedy=remedy)) from None
        distinct = sorted(set(column.labels) - {""})
        if 2 * sum(map(_spells_a_quantity, distinct)) > len(distinct):
            fact = f"`{name}` holds times, dates or numbers as text, such as `{shorten(words[0])}`"
            remedy = (
                "write them as plain numbers, or give a date's format under `data.dates`; "
                f"if they are levels, write `factor({quote_name(name)})` in a curve, "
                "and list them with `in` in a condition"
            )
            raise mistake(fact, remedy, place)
        is_calendar = all(map(dates.names_a_month_or_day, distinct))
        if is_ordered and (is_calendar or distinct != sorted(distinct, key=_by_numbers)):
            raise mistake(
                f"`{name}` is text, such as `{shorten(words[0])}`, whose order is not alphabetical",
                f"list the values that you mean, as in `{quote_name(name)} in "
                f"[{', '.join(map(quote_text, distinct[:2]))}]`",
                place,
            )

    def _refuse_withheld(self, name: str, column: Column, place: Place | None) -> None:
        if (texts := column.withheld) is not None and (
            hidden := column.blank & (texts != "")
        ).any():
            remedy = remedy_for_words(name, texts[hidden][0], column, is_count=True)
            fact = "`{}` is `{}`, a hidden count, which `blank` reads as no value"
            self.refuse(hidden, lambda row: fact.format(name, texts[row]), remedy, place)

    def _refuse_doubt(self, name: str, column: Column, place: Place | None) -> None:
        labels = column.labels
        if column.doubt == "decimal":
            unclear = np.array([reads_two_ways(text) for text in labels], dtype=bool)
            fact = self._cell_fact(name, "is `{}`, whose mark may set off thousands or decimals")
            self.refuse(unclear, fact, DECIMAL_REMEDY, place)
        elif column.doubt == "units" and (unlike := cells.unlike_units(labels)):
            fact = self._cell_fact(name, f"is `{{}}`, but another cell is `{unlike[0]}`")
            remedy = "write the whole column in one unit, and with one mark for minus"
            self.refuse(labels == unlike[1], fact, remedy, place)
        elif column.doubt == "dates" and len(labels):
            raise mistake(*_two_readings(self.resolve(name), column, self.origin), place)

    def _cell_fact(self, name: str, wording: str) -> Callable[[int], str]:
        note = self.column(name).note
        subject = f"`{name}` ({note})" if note else f"`{name}`"
        return lambda row: f"{subject} {wording.format(shorten(self.cell(name, row)))}"


def shorten(text: str, most: int = 60) -> str:
    line = " ".join(text.splitlines())
    return line if len(line) <= most else line[: most - 1] + "…"


def is_among(name: str, texts: Sequence[str]) -> str:
    """The condition that a column's cell is one of these texts."""
    choices = ", ".join(map(quote_text, texts))
    return f"{quote_name(name)} {f'== {choices}' if len(texts) == 1 else f'in [{choices}]'}"


def yaml_value(expression: str) -> str:
    """An expression as it can be written after a key."""
    is_plain = not (expression.startswith("`") or ": " in expression or " #" in expression)
    return expression if is_plain else "'" + expression.replace("'", "''") + "'"


def yaml_key(name: str) -> str:
    return name if re.fullmatch(r"\w+(?: \w+)*", name) else "'" + name.replace("'", "''") + "'"


def remedy_for_words(name: str, text: str, column: Column, is_count: bool = False) -> str:
    """How to have a cell read. No remedy drops its row, which is often a low or negative one."""
    quoted = json.dumps(text, ensure_ascii=False)  # as YAML reads it back
    as_range = f"`ranges: {{{yaml_key(text)}: [0, 9]}}` under `data`"
    if text == cells.NO_STORED_VALUE:
        return "open the workbook in a spreadsheet and save it, which stores each formula's value"
    if column.date_format == dates.UTC and dates.looks_like_date(text):
        return "other times are in several zones, so give this one its offset, as in 18:30+05:30"
    if re.fullmatch(r"\d+:[0-5]\d(?:\.\d+)?", text) and not column.holds_dates:
        hours, minutes = (f'`dates: {{{yaml_key(name)}: "{form}"}}`' for form in ("h:mm", "m:ss"))
        return f"under `data`, add {hours} if it is hours and minutes, or {minutes}; both give days"
    if column.holds_dates and dates.looks_like_date(text):
        return "write the column's dates in one order of day and month, or correct `data.dates`"
    if re.fullmatch(r"\([\d,]*\d\.\d+\)|[\d.,]+-", text):
        return f"write plain numbers, with a minus in front of a negative one: -{text.strip('()-')}"
    if decimal_mark(text) == ",":
        return 'correct the cell, or if decimals follow a comma, add `decimal: ","`'
    if is_count and hides_a_count(text):
        if range_in(text):
            return "take it out of `blank`, and it is fitted as the range that it spells"
        return f"fit it as a range, with the limits that its publisher gives, such as {as_range}"
    if np.isnan(column.numbers).all() and not column.holds_dates:
        return (
            "use a column of plain numbers here; text is compared in quotes, as in "
            f"{quote_name(name)} == {quote_text(text)}, or used in `factor()`"
        )
    if hides_a_count(text) and not _is_band(text):
        return (
            "a hidden number has no one value, and can only be the `successes`, `events` or "
            "`value`, where it is fitted as a range, which `data.ranges` can state; use another "
            "column here, or write a number in the cell"
        )
    if cells.means_no_value(text):
        remedy = f"under `data`, add `blank: [{quoted}]` if it means no value"
        as_zero = f", and with it `fill: {{{yaml_key(name)}: 0}}` if it means zero"
        return remedy + as_zero * (not column.date_format and set(fold(text)) <= set("-–—−"))
    if is_count:
        return f"write the cell as a plain number; if it hides a count, give its limits: {as_range}"
    if column.date_format or dates.mentions_a_date(text):
        return "write the cell as the column's others are, or give their format under `data.dates`"
    return "write the cell as a plain number, with a minus in front of a negative one"


def _two_readings(name: str, column: Column, origin: str) -> tuple[str, str]:
    written = column.labels[~column.blank].tolist()
    forms = dates.readings(written)
    if dates.are_half_swapped(written, forms[0]):
        return (
            f"{origin}: `{name}` has dates in two forms, as when a spreadsheet has swapped the day "
            "and the month wherever it could",
            "import the column again; or if all are right, add "
            f'`dates: {{{yaml_key(name)}: "{forms[0]}"}}`',
        )
    forms = forms if len(forms) > 1 else [column.date_format or "", *forms]

    def days(text: str) -> list[str]:
        return dates.date_texts(np.array([dates.read_date(text, form)[0] for form in forms]))

    example = max(written[:100], key=lambda text: len(set(days(text)) - {""}))
    choices = [
        f'`dates: {{{yaml_key(name)}: "{form}"}}` if it is {day}'
        for form, day in zip(forms, days(example), strict=True)
        if day
    ]
    return (
        f"{origin}: the dates in `{name}`, such as `{example}`, can be read in more than one way",
        f"under `data`, add {', or '.join(choices)}",
    )


def _stands_for_a_number(text: str) -> bool:
    return cells.means_no_value(text) or (hides_a_count(text) and not _is_band(text))


def _is_band(text: str) -> bool:
    """`3+` and `18-24` are levels as often as not."""
    return range_in(text) is not None and not text.startswith(("<", "≤"))


def _spells_a_quantity(text: str) -> bool:
    """A time of day, a duration, `(8.5)`, `1.2K`, `▼5`, or a date that was not read as one."""
    pattern = r".*\d:\d\d.*|\([\d.,]+\)|[-+$€£]*[\d.,]+ ?(?:[kKMB]|bn)|[▲△▼▽] ?[\d.,]+%?|[\d.,]+-"
    is_date = dates.looks_like_date(text) and not dates.are_codes([text])
    return is_date or dates.mentions_a_date(text) or re.fullmatch(pattern, text) is not None


def _by_numbers(label: str) -> list[str | float]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", label)
    return [float(part) if position % 2 else part for position, part in enumerate(parts)]


def _natural(label: str) -> list[str | tuple[int, str]]:
    """Sorts `a2` before `a10`."""
    parts = re.split(r"([0-9]+)", label.casefold())
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if position % 2 else part
        for position, part in enumerate(parts)
    ]
