"""A curve's terms in Bambi's formula language, over the data's own columns.

Bambi's formulas run Python, so no text of a spec goes into one. A column is named by an identifier
made from its name. Whatever has no plain spelling there, such as `hinge(age, 30)`, becomes a call
of a function that we hand to Bambi, and that computes it from the columns as the other engines do.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesspec.data.column import Column, read_column
from bayesspec.data.dates import as_datetimes
from bayesspec.data.expressions import numbers
from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.parse import parse
from bayesspec.model.terms.algebra import Piece, Terms
from bayesspec.model.terms.columns import Predictors, columns_in, source
from bayesspec.model.terms.latent import LatentTerm, group_codes
from bayesspec.model.terms.splines import natural_basis

# Words that mean something else to formulae, to Bambi or to xarray, or that we use ourselves.
RESERVED = frozenset(
    {"True", "False", "None", "Intercept", "chain", "draw", "index", "basis", "row", "true"}
    | {"mu", "p", "kappa", "alpha", "sigma", "precision", "noise", "scatter"}
    | {"nu", "psi", "zeros", "threshold", "cutpoint"}
)
# A predictor this many sds from zero, such as a year, is centred before it is raised to a power.
FAR = 20


def identifier(name: str, taken: Collection[str]) -> str:
    word = "_".join("".join(c if c.isalnum() else " " for c in name).split())
    word = word if word[:1].isalpha() else f"x{word}"
    while word in taken:
        word += "_"
    return word


class FormulaNames:
    """The columns and functions that a formula may name."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns: dict[str, Any] = {}
        self.functions: dict[str, Callable] = {}
        # For a column that we computed: those that it came from, and their function.
        self.recipes: dict[str, tuple[list[str], Callable]] = {}
        # How the formula takes each column of numbers. It may take one both ways.
        self._as_levels: set[str] = set()
        self._as_numbers: set[str] = set()
        self._names: dict[str, str] = {}
        self._calls: dict[Any, str] = {}
        for name in sorted(table.names, key=lambda name: name != identifier(name, ())):
            self._names[name] = self.new_column(name, _series(table, name))

    def frame(self) -> pd.DataFrame:
        """The columns. Numbers that are only levels are categories, or `interpret` tries others."""
        levels = self._as_levels - self._as_numbers
        return pd.DataFrame(self.columns).astype(dict.fromkeys(levels, "category"))

    def new_column(self, name: str, values: Any) -> str:
        word = identifier(name, {*RESERVED, *self.columns})
        self.columns[word] = values
        return word

    def column_of(self, values: NDArray, written: str | None, otherwise: str) -> str:
        """The column that is `written` if it holds these numbers, or else a new one."""
        name = self.table.spelling(written.strip("`")) if written else None
        if name and np.array_equal(self.columns[self._names[name]], values):
            self._as_numbers.add(self._names[name])
            return self._names[name]
        word = self.new_column(otherwise, _whole_if_possible(values))
        if written and not name:
            self._note_recipe(word, parse(written))
        return word

    def _note_recipe(self, word: str, node: Node) -> None:
        """How any row's own columns give this one, if they do."""
        names = sorted(columns_in(Piece("power", node), self.table))
        if names and not any(map(is_aggregate, node.walk())):
            function = self._function(names, partial(numbers, node))
            with suppress(SpecError):
                if np.array_equal(numbers(node, self.table), self.columns[word]):
                    self.recipes[word] = [self._names[name] for name in names], function

    def means(self, piece: Piece) -> dict[str, float]:
        """Of the columns of numbers behind a piece."""
        words = (self._names[name] for name in columns_in(piece, self.table))
        return {w: self.columns[w].mean() for w in words if self.columns[w].dtype.kind in "if"}

    def terms(self, terms: Terms, predictors: Predictors, may_centre: bool) -> list[str]:
        products = (
            ":".join(self.piece(piece, predictors, may_centre) for piece in term.ordered)
            for term in terms.terms
        )
        return ["1" if terms.has_intercept else "0", *products]

    def piece(self, piece: Piece, predictors: Predictors, may_centre: bool = False) -> str:
        key, names = source(piece), sorted(columns_in(piece, self.table))
        word = self._names[names[0]] if isinstance(piece.subject, Name) else None

        def read(table: Table) -> NDArray:
            return predictors.read(table, [key])[key]

        if piece.kind == "levels":
            if word and (plain := self._as_factor(word, f"C({word})")):
                return plain
            levels = predictors.levels[piece]
            return self.call("factor", names, lambda t: _factor(read(t).argmax(1), levels), piece)
        if piece.kind == "hinge":
            return self.call("hinge", names, lambda t: np.fmax(read(t) - piece.setting, 0), piece)
        if piece.kind == "spline":
            knots = predictors.knots[piece]
            return self.call("spline", names, lambda t: natural_basis(read(t), knots), piece)
        if not word or self.columns[word].dtype.kind not in "if":
            # The parser let through only the functions of our own language.
            stem = piece.subject.function if isinstance(piece.subject, Call) else "value"
            word = self.call(f"{stem}_of", names, read, key)
        self._as_numbers.add(word)
        x = read(self.table)
        if piece.setting == 1:
            return word
        word = f"center({word})" if may_centre and abs(x.mean()) > FAR * x.std() else word
        overflows = np.abs(x).max() ** piece.setting > 2**50  # if it were computed in integers
        return f"I({word} ** {(float if overflows else int)(piece.setting)})"

    def groups(self, term: LatentTerm) -> str:
        if len(term.by) == 1 and (plain := self._as_factor(*[self._names[term.by[0]]] * 2)):
            return plain

        def labels(table: Table) -> pd.Categorical:
            codes, found = group_codes(term.spec.by, table)
            levels = [*dict.fromkeys([*term.levels, *found])]
            return pd.Categorical(np.array(found, object)[codes], levels, ordered=True)

        return self.call("groups", term.by, labels, term.by)

    def effect(self, term: LatentTerm, position: int, predictors: Predictors) -> str:
        """What one of a latent term's effects multiplies."""
        pieces = [term.spec.along] if term.spec.along else []
        pieces += [p for own in getattr(term, "slopes", ()) for p in own.term.ordered]
        names = sorted({name for piece in pieces for name in columns_in(piece, self.table)})
        knots = {piece: own for piece, own in predictors.knots.items() if piece in pieces}
        predictors = replace(predictors, knots=knots)

        def weights(table: Table) -> NDArray:
            inputs = predictors.read(table, map(source, pieces))
            found = term.load(predictors, inputs, table, None).weights[position]
            return found[:, 0] if term.by else found

        fitted = weights(self.table)
        if (fitted == 1).all():
            return "1"
        for word in map(self._names.__getitem__, names if term.by else ()):
            x = self.columns[word]
            if x.dtype.kind in "if" and np.allclose(x - x.mean(), fitted, 1e-10, 1e-10 * x.std()):
                self._as_numbers.add(word)
                return f"center({word})"
        return self.call("slope" if term.by else term.kind, [*names, *term.by], weights, object())

    def call(
        self, stem: str, names: Iterable[str], compute: Callable[[Table], Any], key: Any
    ) -> str:
        """A call, on those columns, of a function that computes from a table of them."""
        names = [*dict.fromkeys(names)]
        if key not in self._calls:
            alike = sum(name.startswith(stem) for name in self.functions)
            word = identifier(f"{stem} {alike + 1 if alike else ''}", self.functions)
            self.functions[word] = self._function(names, compute)
            self._calls[key] = f"{word}({', '.join(self._names[name] for name in names)})"
        return self._calls[key]

    def _function(self, names: Sequence[str], compute: Callable[[Table], Any]) -> Callable:
        def function(*columns: Any) -> Any:
            pairs = zip(names, map(np.asarray, columns), strict=True)
            given = {name: _column(self.table.column(name), values) for name, values in pairs}
            rows = np.arange(1, len(columns[0]) + 1)
            return compute(Table(given, "the data", rows, rows, tuple(names)))

        return function

    def _as_factor(self, word: str, of_numbers: str) -> str | None:
        if isinstance(self.columns[word], pd.Categorical):
            return word
        if self.columns[word].dtype.kind not in "if":
            return None
        self._as_levels.add(word)
        return of_numbers


def _series(table: Table, name: str) -> Any:
    """Text keeps our order of levels, and so our baseline. So do codes such as 7 and 007."""
    column, (codes, labels) = table.column(name), table.levels(name)
    if column.kind == "date":
        return as_datetimes(column.numbers)
    if column.kind == "text" or len(labels) > len(np.unique(column.numbers)):
        return _factor(codes, labels)
    return _whole_if_possible(column.numbers)


def _factor(codes: NDArray, levels: Iterable[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, list(levels), ordered=True)


def _whole_if_possible(values: NDArray) -> NDArray:
    is_whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
    return values.astype(np.int64) if is_whole else values


def _column(fitted: Column, values: NDArray) -> Column:
    """The inverse of `_series`, for any rows. A number keeps the label that it was fitted under."""
    if values.dtype.kind not in "biuf" and fitted.kind != "date":
        return read_column([str(value) for value in values])
    if fitted.kind == "date":
        values = (pd.to_datetime(values) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    column = replace(fitted, numbers=np.asarray(values, float), texts=None, withheld=None)
    known = dict(zip(fitted.numbers, fitted.labels, strict=True))
    labels = [known.get(*pair) for pair in zip(column.numbers, column.labels, strict=True)]
    return replace(column, texts=np.array(labels, object))
