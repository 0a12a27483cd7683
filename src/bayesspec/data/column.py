"""One column: each cell's text as it was written, and the number that the text spells."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells, dates
from bayesspec.errors import Place, mistake
from bayesspec.language.quoting import TRUTHS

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
    note: str = ""  # for messages: the step that made the column
    date_format: str | None = None  # as the dates were written, which quoted dates follow
    withheld: NDArray[np.object_] | None = None  # where a blank was a hidden count, its text

    @property
    def is_ambiguous(self) -> bool:
        return self.doubt is not None

    @property
    def holds_dates(self) -> bool:
        """True also where a word among the dates makes the column text."""
        return self.kind == "date" or self.date_format is not None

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
        if not self.holds_dates or not text.strip():
            return cell
        read = _as_dates(cell, self.date_format or dates.ISO, keeps_text=self.doubt == "dates")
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
    """A column as dates, if most of its cells are dates or its format is `stated`.

    Where the cells allow two readings, `likely` decides, or else the column is left in doubt.
    """
    if column.doubt == "dates":  # Fewer rows, such as 1/1/2024 alone, may leave no doubt.
        column = replace(read_column(column.labels.tolist()), note=column.note)
    if stated == dates.NOT_DATES or column.holds_dates:
        return column
    words = column.labels[column.words] if column.kind == "text" else np.empty(0, dtype=object)
    numbers = np.isfinite(column.numbers).sum()
    if stated or len(words) <= numbers:
        form = stated or dates.compact_format(name, column.numbers, likely)
        form = serial if form == dates.SERIAL else form
        return _as_dates(column, form, keeps_text) if form else column
    sample = words[:: len(words) // DATE_SAMPLE + 1].tolist()
    if 2 * sum(map(dates.looks_like_date, sample)) < len(sample) or dates.are_codes(words):
        return column
    forms = dates.readings(distinct := set(words))
    if dates.are_half_swapped(distinct, forms[0]):
        return replace(_as_dates(column, forms[0], keeps_text=True), doubt="dates")
    if len(forms) == 1 or (likely and dates.order_of(likely) in map(dates.order_of, forms)):
        return _as_dates(column, forms[0] if len(forms) == 1 else likely or "", keeps_text)
    return replace(_as_dates(column, forms[0], keeps_text=True), doubt="dates")


def _as_dates(column: Column, form: str, keeps_text: bool) -> Column:
    codes, written = factorize(column.labels.tolist())
    found = [dates.read_date(text, form) for text in written]
    days = np.array([reading[0] for reading in found], dtype=float)
    if not keeps_text:
        labels = zip(found, dates.date_texts(days), written, strict=True)
        written = [period or day or text for (_, period), day, text in labels]
    texts = np.array(written, dtype=object)
    return Column(days, texts, note=column.note, date_format=form).retyped().take(codes)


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
