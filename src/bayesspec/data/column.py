"""One column: each cell's text as it was written, and the number that the text spells."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells, dates, times
from bayesspec.errors import Place, mistake, place_of
from bayesspec.language.quoting import TRUTHS
from bayesspec.messages import Message

type Index = NDArray[np.integer] | NDArray[np.bool_] | slice
type Codes = NDArray[np.intp]

DATE_SAMPLE = 40


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    numbers: NDArray[np.float64]  # NaN for a blank or for text; for a date, days since 1970
    texts: NDArray[np.object_] | None = None  # None where the numbers were never text
    kind: Literal["number", "truth", "date", "text"] = "number"
    # What the cells leave open: `1,234`, `7/1/2024`, or `5%` beside `20`.
    doubt: Literal["decimal", "dates", "units"] | None = None
    note: str = ""  # for messages: the step that made the column, or what it was read as
    date_format: str | None = None  # as its dates or times were written, which quoted ones follow
    withheld: NDArray[np.object_] | None = None  # where a blank was a hidden count, its text
    zones: NDArray[np.object_] | None = None  # of each time, until `in_one_zone` has seen them

    @property
    def is_ambiguous(self) -> bool:
        return self.doubt is not None

    @property
    def holds_dates(self) -> bool:
        """True also where a word among the dates makes the column text."""
        return self.kind == "date" or self.date_format not in (None, *times.READERS)

    @property
    def labels(self) -> NDArray[np.object_]:
        if self.texts is not None:
            return self.texts
        distinct, codes = np.unique(self.numbers, return_inverse=True)
        texts = (dates.date_texts if self.kind == "date" else cells.number_texts)(distinct + 0.0)
        if self.kind == "truth":
            texts = [{"0": "false", "1": "true"}.get(text, text) for text in texts]
        return np.array(texts, dtype=object)[codes]

    @property
    def blank(self) -> NDArray[np.bool_]:
        blank = np.isnan(self.numbers)
        if self.texts is not None and blank.any():
            blank[blank] = self.texts[blank] == ""
        return blank

    @property
    def words(self) -> NDArray[np.bool_]:
        """The cells that are neither blank nor a number."""
        return np.isnan(self.numbers) & ~self.blank

    def take(self, index: Index) -> "Column":
        texts = None if self.texts is None else self.texts[index]
        manner = self.kind, self.doubt, self.note, self.date_format
        withheld = None if self.withheld is None else self.withheld[index]
        return type(self)(self.numbers[index], texts, *manner, withheld)

    def literal(self, text: str, place: Place | None = None) -> "Column":
        """One cell that a spec writes, read as this column's cells are."""
        cell = read_column([text])
        if self.date_format in times.READERS:
            return as_dates(cell, self.date_format, keeps_text=True)
        if not self.holds_dates or not text.strip():
            return cell
        read = as_dates(cell, self.date_format or dates.ISO, keeps_text=self.doubt == "dates")
        is_word = self.kind == "text" and not dates.looks_like_date(text)
        if read.kind == "date" or is_word or self.doubt:
            return read if read.kind == "date" else cell
        raise mistake(
            f"`{text}` is not plainly one date",
            'write a date in quotes, year first, as in "2024-07-01"; '
            "`year(...)` and `month(...)` give a date's parts",
            place,
        )

    def blanked(self, rows: NDArray[np.bool_]) -> "Column":
        texts = None if self.texts is None else np.where(rows, "", self.texts)
        return replace(self, numbers=np.where(rows, np.nan, self.numbers), texts=texts)

    def retyped(self) -> "Column":
        """The column judged on the cells that it holds now, as if no others had been there."""
        if self.texts is None:
            return self
        column = self if self._is_still_in_doubt() else replace(self, doubt=None)
        if self.words.any():
            return replace(column, kind="text")
        if self.holds_dates:
            return replace(column, kind="date")
        filled = self.texts[~np.isnan(self.numbers)]
        is_truth = len(filled) and all(text.lower() in TRUTHS for text in filled)
        return replace(column, kind="truth" if is_truth else "number")

    def _is_still_in_doubt(self) -> bool:
        if self.doubt == "decimal":
            return any(map(cells.reads_two_ways, self.labels))
        return self.doubt != "units" or cells.unlike_units(set(self.labels)) is not None


@np.errstate(invalid="ignore")  # R's NA is a NaN that signals.
def numbers_column(numbers: NDArray) -> Column:
    # Adding zero turns -0.0 into 0.0, which is how it is printed and stored.
    return Column(numbers + 0.0, kind="truth" if numbers.dtype == bool else "number")


def read_column(
    given: Sequence[str | float],
    blanks: Collection[str] = (),
    decimal: str | None = ".",
    likely: str = ".",
) -> Column:
    """Cells (texts and floats) to a column whose texts spell its numbers with a decimal point.

    Without a stated `decimal`, the column's own cells decide, and then the file's `likely` mark.
    """
    codes, distinct = factorize(given)
    is_bare = cells.are_bare_numbers(distinct)
    written: list[Any] = distinct
    if not is_bare:
        written = [cells.unescape(cells.tidy(c)) if isinstance(c, str) else "" for c in distinct]
    if not "".join(written).isascii():
        written = [*map(cells.as_it_looks, written)]
    if blanks:
        written = ["" if text in blanks else text for text in written]
    mark, is_ambiguous = _notation(written, decimal, likely)
    if mark == ",":
        written = [_with_point(text) for text in written]
    read = float if is_bare and not blanks and mark == "." else cells.number_in
    numbers = np.fromiter(map(read, written), float, len(written))
    doubt: Any = "decimal" if is_ambiguous else None
    for at in np.flatnonzero(np.isnan(numbers)).tolist():
        if cells.MAY_BE_AMOUNT.match(written[at]):
            numbers[at] = cells.amount_in(written[at])
            doubt = doubt or "units"  # until `retyped` finds that they are alike
    texts = np.array(written, dtype=object)
    typed = [at for at, cell in enumerate(distinct) if not isinstance(cell, str)]
    numbers[typed] = [distinct[at] for at in typed]
    numbers += 0.0
    texts[typed] = cells.number_texts(numbers[typed])
    return Column(numbers, texts, doubt=doubt).retyped().take(codes)


def dated(
    column: Column,
    name: str,
    stated: str | None,
    likely: str | None,
    keeps_text: bool,
    serial: str = dates.SERIAL,
) -> Column:
    """A column as dates or times, if most of its cells are such or its format is `stated`.

    Where the cells allow two readings, `likely` decides, or else the column is left in doubt.
    """
    if column.doubt == "dates":  # Fewer rows, such as 1/1/2024 alone, may leave no doubt.
        column = replace(read_column(column.labels.tolist()), note=column.note)
    if stated == dates.NOT_DATES or column.holds_dates or column.date_format:
        return column
    if stated:
        read = as_dates(column, serial if stated == dates.SERIAL else stated, keeps_text)
        if read.words.any() and np.isnan(read.numbers).all():
            example = read.labels[read.words][0]
            raise mistake(
                f"no cell of `{name}`, such as `{example}`, is in the form `{stated}`",
                'correct the format, as in "%d/%m/%Y" for 31/12/2024 or "%G-%V" for week 2024-27',
                place_of(stated),
            )
        return read
    sample = sample_words(column)
    form = likely if likely in (dates.UTC, *times.READERS) else None
    form = form or dates.week_format(name, lambda: column.labels)
    form = form or (None if likely else times.format_of(name, sample))
    if form:
        return as_dates(column, form, keeps_text)
    words = column.labels[column.words] if column.kind == "text" else np.empty(0, dtype=object)
    if len(words) <= np.isfinite(column.numbers).sum():
        form = dates.compact_format(name, column.numbers, likely)
        form = serial if form == dates.SERIAL else form
        return as_dates(column, form, keeps_text) if form else column
    if 2 * sum(map(dates.looks_like_date, sample)) < len(sample) or (
        not likely and dates.are_codes(words)
    ):
        return column
    forms = dates.readings(distinct := set(words))
    if dates.are_half_swapped(distinct, forms[0]):
        return replace(as_dates(column, forms[0], keeps_text=True), doubt="dates")
    if len(forms) == 1 or (likely and dates.order_of(likely) in map(dates.order_of, forms)):
        return as_dates(column, forms[0] if len(forms) == 1 else likely or "", keeps_text)
    return replace(as_dates(column, forms[0], keeps_text=True), doubt="dates")


def sample_words(column: Column) -> list[str]:
    words = column.labels[column.words] if column.kind == "text" else np.empty(0)
    return words[:: len(words) // DATE_SAMPLE + 1].tolist()


def as_dates(column: Column, form: str, keeps_text: bool) -> Column:
    """A column read in one of the formats of `data.dates`. Years and durations keep their text."""
    codes, written = factorize(column.labels.tolist())
    if reader := times.READERS.get(form):
        numbers = np.array([*map(reader.number, written)], dtype=float)
        read = Column(numbers, np.array(written, object), note=reader.meaning, date_format=form)
        return read.retyped().take(codes)
    found = [dates.read_date(text, form) for text in written]
    days = np.array([reading[0] for reading in found], dtype=float)
    zones = np.array(
        [dates.zone_of(t) if ":" in t and form != dates.UTC else None for t in written], object
    )
    has_eras = any(map(dates.has_era, written[:DATE_SAMPLE]))
    note = column.note or (Message("dates in Japanese eras") if has_eras else "")
    if not keeps_text:
        labels = zip(found, dates.date_texts(days), written, strict=True)
        written = [period or day or text for (_, period), day, text in labels]
    read = Column(days, np.array(written, object), note=note, date_format=form)
    return replace(read.retyped().take(codes), zones=zones[codes] if {*zones} - {None} else None)


def _notation(texts: list[str], decimal: str | None, likely: str) -> tuple[str, bool]:
    """The decimal mark of a column, and whether cells such as `1,234` are left in doubt."""
    if decimal == "." or ((decimal or likely) == "." and "," not in "".join(texts)):
        return ".", False
    filled = [text for text in texts if text]
    if 2 * sum(map(cells.is_number, filled)) < len(filled):
        return ".", False
    proved = cells.decimal_marks(filled)
    mark = decimal or ("." if "." in proved else "," if proved else likely)
    in_doubt = mark == cells.UNCLEAR or (mark == "," and "." in proved)
    return mark, in_doubt and any(map(cells.reads_two_ways, filled))


def _with_point(text: str) -> str:
    has_comma = cells.reads_two_ways(text) or cells.decimal_mark(text) == ","
    return cells.swap_marks(text) if has_comma else text


def differs(column: Column, other: Column) -> NDArray[np.bool_]:
    """The rows in which two columns have neither the same text nor the same number."""
    if column.texts is None or other.texts is None:
        return (column.numbers != other.numbers) & ~(column.blank & other.blank)
    return (column.texts != other.texts) & (column.numbers != other.numbers)


def factorize[T: Hashable](values: Sequence[T]) -> tuple[Codes, list[T]]:
    """A code for each value, and the distinct values in order of first appearance."""
    distinct = list(dict.fromkeys(values))
    code_of = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(code_of.__getitem__, values), np.intp, len(values)), distinct


def group_rows(keys: Sequence[NDArray[np.object_]]) -> tuple[Codes, Codes]:
    """Each row's group by its labels, and each group's first row, in order of first appearance."""
    codes, _ = factorize(keys[0].tolist())
    for key in keys[1:]:
        further, distinct = factorize(key.tolist())
        codes, _ = factorize((codes * len(distinct) + further).tolist())
    return codes, np.unique(codes, return_index=True)[1]


def match_rows(
    wanted: Sequence[NDArray[np.object_]], among: Sequence[NDArray[np.object_]]
) -> Codes:
    """For each wanted row, the first row with the same labels among the others, or -1."""
    codes, firsts = group_rows([np.concatenate(pair) for pair in zip(among, wanted, strict=True)])
    found = firsts[codes[len(among[0]) :]]
    return np.where(found < len(among[0]), found, -1)


def end_to_end(parts: list[Column]) -> Column:
    """One column. What is in doubt about any part is in doubt about it."""
    manner = max(parts, key=lambda part: (part.is_ambiguous, part.holds_dates))
    texts = withheld = None
    if any(part.texts is not None for part in parts):
        texts = np.concatenate([part.labels for part in parts])
    if any(part.withheld is not None for part in parts):
        nothing = np.full(len(manner.numbers), "", dtype=object)
        withheld = np.concatenate([nothing if p.withheld is None else p.withheld for p in parts])
    numbers = np.concatenate([part.numbers for part in parts])
    return replace(manner, numbers=numbers, texts=texts, withheld=withheld)
