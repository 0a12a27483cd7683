"""Named columns that know which row of which file each cell came from."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.cells import decimal_mark, fold, reads_two_ways
from bayesspec.data.column import Codes, Column, Index, factorize
from bayesspec.errors import Place, Problem, SpecError, listed, mistake, place_of, suggest

BLANK_REMEDY = (
    "fill in the cell, say what a blank stands for under `data.fill`, "
    "or leave such rows out with `missing: drop` under `data`"
)
DECIMAL_REMEDY = 'say which mark comes before decimals: `decimal: "."` or `decimal: ","`'


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    origin: str
    lines: Codes  # where each row stands in its origin, as an editor or spreadsheet counts
    row_numbers: Codes  # each row's number among the origin's data rows: the default id
    known: tuple[str, ...]  # every column that was available, used or not
    unit: str = "row"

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
        raise mistake(fact, suggest(name, self.known, "columns"), place)

    def column(self, name: str, place: Place | None = None) -> Column:
        return self.columns[self.resolve(name, place)]

    def take(self, index: Index) -> "Table":
        columns = {name: column.take(index) for name, column in self.columns.items()}
        lines, row_numbers = self.lines[index], self.row_numbers[index]
        return Table(columns, self.origin, lines, row_numbers, self.known, self.unit)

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
            self.refuse(column.blank, self._cell_fact(name, "is blank"), BLANK_REMEDY, place)
            remedy = "correct the cell, or leave the row out with `data.where`"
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
        if column.kind == "text":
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
        first, *others = np.flatnonzero(bad).tolist()
        plural = "s" if len(others) > 1 else ""
        likewise = f" (likewise {self.unit}{plural} {listed(self.lines[others], 5)})"
        described = f"{self.where_is(first)}: {fact(first)}{likewise if others else ''}"
        raise SpecError(Problem(described, remedy, place))

    def refuse_words(self, name: str, place: Place | None) -> None:
        """Raises unless each of the column's cells is blank or plainly one number."""
        column = self.column(name, place)
        if column.is_ambiguous:
            unclear = np.array([reads_two_ways(text) for text in column.labels], dtype=bool)
            fact = self._cell_fact(name, "is `{}`, whose mark may set off thousands or decimals")
            self.refuse(unclear, fact, DECIMAL_REMEDY, place)
        if column.kind == "text" and (words := column.words).any():
            remedy = _remedy_for_words(name, self.cell(name, int(words.argmax())), column)
            self.refuse(words, self._cell_fact(name, "is `{}`, not a number"), remedy, place)

    def _cell_fact(self, name: str, wording: str) -> Callable[[int], str]:
        note = self.column(name).note
        subject = f"`{name}` ({note})" if note else f"`{name}`"
        return lambda row: f"{subject} {wording.format(shorten(self.cell(name, row)))}"


def shorten(text: str, most: int = 60) -> str:
    line = " ".join(text.splitlines())
    return line if len(line) <= most else line[: most - 1] + "…"


def quote_name(name: str) -> str:
    """A column's name as an expression must spell it."""
    is_reserved = name.lower() in {"and", "or", "not", "in", "true", "max", "min"}
    return name if name.isidentifier() and not is_reserved else f"`{name}`"


def quote_text(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def skip_setting(name: str, *texts: str) -> str:
    """The line of YAML that leaves out the rows whose cell in a column is one of these texts."""
    choices = ", ".join(map(quote_text, texts))
    test = f"{quote_name(name)} {f'== {choices}' if len(texts) == 1 else f'in [{choices}]'}"
    if test.startswith("`") or ": " in test or " #" in test:
        test = "'" + test.replace("'", "''") + "'"
    return f"skip: {test}"


def _remedy_for_words(name: str, text: str, column: Column) -> str:
    if decimal_mark(text) == ",":
        return 'correct the cell, or if decimals follow a comma, add `decimal: ","`'
    if np.isnan(column.numbers).all():
        return (
            "use a column of plain numbers here; text is compared in quotes, as in "
            f"{quote_name(name)} == {quote_text(shorten(text))}, or used in `factor()`"
        )
    return (
        f"correct the cell; or under `data`, add `blank: [{quote_text(shorten(text))}]` if it "
        f"means no value, or `{skip_setting(name, shorten(text))}` to leave the row out"
    )


def _natural(label: str) -> list[str | tuple[int, str]]:
    """Sorts `a2` before `a10`."""
    parts = re.split(r"([0-9]+)", label.casefold())
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if position % 2 else part
        for position, part in enumerate(parts)
    ]
