"""A table's heading: which rows it is, where no spec says, and the names that it gives."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from bayesspec.data import cells
from bayesspec.data.ranges import hides_a_count

type Texts = Sequence[str]

ROW_NAMES = "rownames"  # R and pandas write them under an empty heading.
MOST_ROWS = 3

_FRACTION = re.compile(r"\.[12]|[12]/3|[⅓⅔]")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")


def column_names(heading: Sequence[Texts], body: Sequence[Texts]) -> list[str]:
    """Each column's words from the top down. A column that has cells and no words is numbered."""
    names = _joined(heading)
    named = [at for at, name in enumerate(names) if name]
    for at in range(named[-1]):
        if not names[at] and any(row[at] for row in body if at < len(row)):
            has_row_names = at == named[0] - 1 and ROW_NAMES not in names
            names[at] = ROW_NAMES if has_row_names else f"column {at + 1}"
    return names


def fractions_apart(header: Texts, body: Sequence[Texts]) -> list[int]:
    """The unnamed columns that only end the number before them, as `143` and `.1` for innings."""
    columns = zip(header, zip_longest(*body, fillvalue=""), strict=False)
    return [
        at
        for at, (name, texts) in enumerate(columns)
        if at and name in ("", f"column {at + 1}") and any(texts)
        if all(_FRACTION.fullmatch(text) for text in texts if text)
        if all(row[at - 1].isdigit() or not row[at - 1] for row in body if row[at:] and row[at])
    ]


def _joined(heading: Sequence[Texts]) -> list[str]:
    """An upper cell also stands over the blanks to its right, as a merged cell does."""
    names: list[str] = []
    above: Texts = ()
    for own in zip_longest(*heading, fillvalue=""):
        top = next((level for level, text in enumerate(own) if text), 0)
        above = (*above[:top], *own[top:]) if len({*above}) > 1 else own
        names.append(" ".join(dict.fromkeys(filter(None, above))))
    return names


def heading_rows(rows: Sequence[Texts], widest: int) -> list[int]:
    """The heading's rows, about the first row of full width. There are none if all are data.

    It is the cells over the columns of numbers that tell a heading from data. Further rows are
    taken only if the names are not yet whole, or if they cannot be data.
    """
    columns = [[*filter(None, each)] for each in zip_longest(*rows[widest + 1 :], fillvalue="")]
    numeric = [
        at for at, own in enumerate(columns) if 2 * sum(map(cells.is_number, own)) > len(own)
    ]
    amounts = [at for at in numeric if not all(map(_YEAR.fullmatch, columns[at][-3:]))] or numeric

    def over(row: int) -> list[str]:
        texts = (rows[row][at] for at in amounts if 0 <= row < len(rows) and at < len(rows[row]))
        return [
            text
            for text in texts
            if text and not (cells.means_no_value(text) or hides_a_count(text))
        ]

    def is_amount(text: str) -> bool:
        return cells.is_number(text) and not _YEAR.fullmatch(text)

    def is_heading(row: int) -> bool:
        return bool(over(row)) and not any(map(is_amount, over(row)))

    def is_whole(found: list[int]) -> bool:
        names = dict(enumerate(_joined([rows[row] for row in found])))
        return len({names.get(at) for at in numeric if at} - {"", None}) == len({*numeric} - {0})

    found = [widest]
    if over(widest) and all(map(cells.is_number, over(widest))) and not is_heading(widest):
        found = [row for row in range(widest) if is_heading(row)][-1:]
    while found and len(found) < MOST_ROWS:
        first, last = found[0], found[-1]
        names_each = len({*over(last + 1)}) == len(amounts) > 1
        if is_heading(last + 1) and (
            names_each or not is_whole(found) or rows[last + 1][0] in ("", rows[last][0])
        ):
            found.append(last + 1)
        elif is_heading(first - 1) and not is_whole(found):
            found.insert(0, first - 1)
        else:
            break
    return found
