"""Turn terms into columns of numbers, with whatever must be learned from the fitted rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.errors import Problem, SpecError, listed
from bayesspec.expressions.evaluate import numbers
from bayesspec.expressions.nodes import Name, Node
from bayesspec.model.formula import Piece, Term, Terms
from bayesspec.model.splines import natural_basis, place_knots

MAX_COLUMNS = 500

type Part = tuple[Piece, int]  # a piece, and which of its levels or spline columns
type Inputs = Mapping[Piece, NDArray]  # by `source`: numbers, or (row, level) indicators


class Unidentified(SpecError):
    """The data cannot support the model. Under `separately`, such a group is skipped."""


def unidentified(fact: str, remedy: str, node: Node) -> Unidentified:
    return Unidentified(Problem(fact, remedy, node.place))


def source(piece: Piece) -> Piece:
    """The untransformed predictor that a piece is made from."""
    return piece if piece.kind == "levels" else Piece("power", piece.subject)


@dataclass(frozen=True)
class Column:
    term: Term
    parts: frozenset[Part]
    levels: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.term.name}[{', '.join(self.levels)}]" if self.levels else self.term.name


@dataclass(frozen=True)
class Predictors:
    """What the fitted rows say about each predictor."""

    levels: Mapping[Piece, tuple[str, ...]]
    typical: Inputs
    ranges: Mapping[Piece, tuple[float, float]]
    knots: Mapping[Piece, NDArray]

    @classmethod
    def learn(cls, pieces: Iterable[Piece], table: Table) -> tuple["Predictors", Inputs]:
        pieces = list(dict.fromkeys(pieces))
        levels = {piece: _learn_levels(piece, table) for piece in pieces if piece.kind == "levels"}
        inputs = {key: _read(key, levels, table) for key in dict.fromkeys(map(source, pieces))}
        typical = {key: values.mean(axis=0) for key, values in inputs.items()}
        ranges = {key: (x.min(), x.max()) for key, x in inputs.items() if key not in levels}
        knots = {
            piece: place_knots(
                varied(piece, inputs[source(piece)], int(piece.setting) + 1), int(piece.setting) + 1
            )
            for piece in pieces
            if piece.kind == "spline"
        }
        return cls(levels, typical, ranges, knots), inputs

    def read(self, table: Table, keys: Iterable[Piece] | None = None) -> dict[Piece, NDArray]:
        return {
            key: _read(key, self.levels, table) for key in (self.typical if keys is None else keys)
        }

    def columns(self, terms: Terms) -> list[Column]:
        """A factor drops its first level wherever a simpler term already stands for that level."""
        present = {term.pieces for term in terms.terms}
        if terms.has_intercept:
            present.add(frozenset())
        columns: list[Column] = []
        for term in terms.terms:
            choices = [
                self._choices(piece, term.pieces - {piece} in present) for piece in term.ordered
            ]
            if all(piece.kind == "levels" for piece in term.pieces):
                present.add(frozenset())
            if len(columns) + math.prod(map(len, choices)) > MAX_COLUMNS:
                raise term.written.mistake(
                    f"with `{term.name}` the curve has more than {MAX_COLUMNS} coefficients",
                    "for a column with many values use a group term, such as `(1 | team)`",
                )
            for choice in product(*choices):
                parts = frozenset(part for part, _ in choice)
                columns.append(Column(term, parts, tuple(label for _, label in choice if label)))
        return columns

    def _choices(self, piece: Piece, drop_first: bool) -> list[tuple[Part, str]]:
        if piece.kind == "levels":
            return [((piece, i), label) for i, label in enumerate(self.levels[piece])][drop_first:]
        if piece.kind == "spline":
            return [((piece, i), str(i + 1)) for i in range(int(piece.setting))]
        return [((piece, 0), "")]

    def values(
        self, columns: Sequence[Column], inputs: Inputs, rows: int, centred: bool
    ) -> NDArray:
        """(row, column). With `centred`, powers are taken of each predictor less its mean."""
        bases = {piece: natural_basis(inputs[source(piece)], k) for piece, k in self.knots.items()}
        matrix = np.ones((rows, len(columns)))
        for position, column in enumerate(columns):
            for piece, index in sorted(column.parts, key=lambda part: part[0].name):
                x = inputs[source(piece)]
                if piece.kind == "power":
                    x = (x - self.typical[source(piece)] if centred else x) ** piece.setting
                elif piece.kind == "hinge":
                    x = np.maximum(x - piece.setting, 0)
                else:
                    x = bases.get(piece, x)[:, index]
                matrix[:, position] *= x
        return matrix

    def uncentring(self, columns: Sequence[Column], has_intercept: bool) -> NDArray | None:
        """T such that raw columns = centred columns · T + constant, if the two span the same curves.

        Powers of a calendar year are collinear to rounding error; those of year less its mean are not.
        """
        position = {column.parts: i for i, column in enumerate(columns)}
        expansion = np.zeros((len(columns), len(columns)))
        for j, column in enumerate(columns):
            for choice in product(*map(self._binomial_terms, column.parts)):
                parts = frozenset(part for part, _ in choice if part)
                if parts in position:
                    expansion[position[parts], j] = math.prod(weight for _, weight in choice)
                elif parts or not has_intercept:
                    return None
        return expansion

    def _binomial_terms(self, part: Part) -> list[tuple[Part | None, float]]:
        piece = part[0]
        if piece.kind != "power":
            return [(part, 1.0)]
        power, mean = int(piece.setting), self.typical[source(piece)]
        return [
            (
                (replace(piece, setting=k), 0) if k else None,
                math.comb(power, k) * mean ** (power - k),
            )
            for k in range(power + 1)
        ]


def varied(piece: Piece, x: NDArray, needed: int) -> NDArray:
    distinct = len(np.unique(x))
    if distinct < needed:
        raise unidentified(
            f"this curve needs {needed} different values of `{piece.subject.text}`, "
            f"and the data have {distinct}",
            "use a simpler curve, such as a straight line",
            piece.subject,
        )
    return x


def _learn_levels(piece: Piece, table: Table) -> tuple[str, ...]:
    assert isinstance(piece.subject, Name)
    levels = table.levels(piece.subject.name, piece.subject.place)[1]
    if len(levels) > MAX_COLUMNS:
        raise piece.subject.mistake(
            f"`{piece.name}` has {len(levels):,} levels, too many for a factor",
            f"use the group term `(1 | {piece.subject.text})`",
        )
    if len(levels) < 2:
        raise unidentified(
            f"`{piece.name}` is the same in every row", "remove it from the curve", piece.subject
        )
    return levels


def _read(key: Piece, levels: Mapping[Piece, tuple[str, ...]], table: Table) -> NDArray:
    if key not in levels:
        return numbers(key.subject, table)
    assert isinstance(key.subject, Name)
    codes, labels = table.levels(key.subject.name, key.subject.place)
    indicators = (np.array(labels, object)[:, None] == np.array(levels[key], object))[codes]
    unseen = np.flatnonzero(~indicators.any(axis=1))
    if unseen.size:
        raise key.subject.mistake(
            f"`{key.name}` is `{labels[codes[unseen[0]]]}` in {table.where_is(unseen[0])}, "
            "and no row with an outcome has that value",
            f"the fitted values are {listed(levels[key])}; "
            f"the group term `(1 | {key.subject.text})` can handle new ones",
        )
    return indicators
