"""One column: each cell's text as it was written, and the number that the text spells."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import cells

type Index = NDArray[np.integer] | NDArray[np.bool_] | slice
type Codes = NDArray[np.intp]


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    numbers: NDArray[np.float64]  # NaN for a blank or for text
    texts: NDArray[np.object_] | None = None  # None where the numbers were never text
    kind: Literal["number", "truth", "text"] = "number"
    is_ambiguous: bool = False  # holds `1,234`, and nothing says which number that is
    note: str = ""  # for messages: the step that made the column

    @property
    def labels(self) -> NDArray[np.object_]:
        if self.texts is not None:
            return self.texts
        distinct, codes = np.unique(self.numbers, return_inverse=True)
        texts = cells.number_texts(distinct + 0.0)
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
        return Column(self.numbers[index], texts, self.kind, self.is_ambiguous, self.note)

    def blanked(self, rows: NDArray[np.bool_]) -> "Column":
        texts = None if self.texts is None else np.where(rows, "", self.texts)
        return replace(self, numbers=np.where(rows, np.nan, self.numbers), texts=texts)

    def retyped(self) -> "Column":
        """The column judged on the cells that it holds now, as if no others had been there."""
        if self.texts is None:
            return self
        ambiguous = self.is_ambiguous and any(map(cells.reads_two_ways, self.texts))
        if self.words.any():
            return replace(self, kind="text", is_ambiguous=ambiguous)
        filled = self.texts[~np.isnan(self.numbers)]
        is_truth = len(filled) and all(text.lower() in cells.TRUTHS for text in filled)
        return replace(self, kind="truth" if is_truth else "number", is_ambiguous=ambiguous)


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
    written = [cells.unescape(cells.tidy(c)) if isinstance(c, str) else "" for c in distinct]
    if blanks:
        written = ["" if text in blanks else text for text in written]
    mark, is_ambiguous = _notation(written, decimal, likely)
    if mark == ",":
        written = [_with_point(text) for text in written]
    numbers = np.fromiter(map(cells.number_in, written), float, len(written))
    texts = np.array(written, dtype=object)
    typed = [at for at, cell in enumerate(distinct) if not isinstance(cell, str)]
    numbers[typed] = [distinct[at] for at in typed]
    numbers += 0.0
    texts[typed] = cells.number_texts(numbers[typed])
    return Column(numbers, texts, is_ambiguous=is_ambiguous).retyped().take(codes)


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
