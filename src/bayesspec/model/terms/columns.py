"""Turn terms into columns of numbers, with whatever must be learned from the fitted rows."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import Evaluator, numbers
from bayesspec.data.table import Table
from bayesspec.errors import Problem, SpecError, listed, mistake
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Call, Name, Node, Number, Operation
from bayesspec.model.terms.algebra import Formula, Piece, Term, Terms
from bayesspec.model.terms.splines import natural_basis, place_knots

MAX_COLUMNS = 500
# Building the design holds about five copies of it, at 8 bytes a cell.
MAX_DESIGN_CELLS = 50_000_000

type Part = tuple[Piece, int]  # a piece, and which of its levels or spline columns
type Levels = Mapping[Piece, tuple[str, ...]]
type Inputs = Mapping[Piece, NDArray]  # by `source`: numbers, or (row, level) indicators


class Unidentified(SpecError):
    """The data cannot support the model. Under `separately`, such a group is skipped."""


class UnseenLevel(SpecError):
    """A factor has a value that no fitted row has."""


def unidentified(fact: str, remedy: str, node: Node) -> Unidentified:
    return Unidentified(Problem(fact, remedy, node.place))


def source(piece: Piece) -> Piece:
    """The untransformed predictor that a piece is made from."""
    return piece if piece.kind == "levels" else Piece("power", piece.subject)


@dataclass(frozen=True)
class DesignColumn:
    term: Term
    parts: frozenset[Part]
    levels: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.term.name}[{', '.join(self.levels)}]" if self.levels else self.term.name


@dataclass(frozen=True)
class Predictors:
    """What the fitted rows say about each predictor."""

    levels: Levels
    means: Inputs  # what powers and group slopes are centred on
    typical: Inputs  # each predictor with its columns of numbers at their means, and text mixed
    column_means: Mapping[str, float]  # what a column is held at where a question does not state it
    ranges: Mapping[Piece, tuple[float, float]]
    knots: Mapping[Piece, NDArray]
    subjects: Mapping[Piece, Node]  # with summaries such as `mean(age)` held at their fitted values

    @classmethod
    def learn(
        cls,
        formula: Formula,
        table: Table,
        weights: NDArray | None = None,
        merges_alike: bool = False,
    ) -> tuple["Predictors", Inputs, NDArray]:
        """The predictors, their values in every row, and the rows that set centres and knots.

        With `merges_alike`, rows that agree in every predictor and group count once, so that
        splitting a row in two changes nothing. `weights` are for the typical values.
        """
        pieces = list(dict.fromkeys(formula.pieces))
        subjects = {source(p): _hold_summaries(p.subject, table) for p in formula.inputs}
        levels = {p: _learn_levels(p, subjects[p], table) for p in pieces if p.kind == "levels"}
        refuse_too_wide(formula, levels, table)
        inputs = {key: _read(key, subject, levels, table) for key, subject in subjects.items()}
        counted = _distinct_rows(formula, inputs, table) if merges_alike else np.arange(len(table))
        means = {key: x[counted].mean(axis=0) for key, x in inputs.items()}
        weights = np.ones(len(table)) if weights is None else weights
        ranges = {key: (x.min(), x.max()) for key, x in inputs.items() if key not in levels}
        names = (name for key in ranges for name in sorted(columns_in(key, table)))
        behind = {name: table.column(name) for name in names if table.is_numeric(name)}
        column_means = {name: _mean(own.numbers, weights) for name, own in behind.items()}
        at_means = table.with_columns(
            {
                name: replace(own, numbers=np.full(len(table), column_means[name]), texts=None)
                for name, own in behind.items()
            }
        )
        typical = {key: weights @ inputs[key] / weights.sum() for key in levels}
        for key in ranges:
            x = Evaluator(at_means).numbers(subjects[key])
            # `thirds(IP)` has no value at the mean of IP.
            typical[key] = np.float64(_mean(x if np.isfinite(x).all() else inputs[key], weights))
        splines = (piece for piece in pieces if piece.kind == "spline")
        knots = {piece: _learn_knots(piece, inputs[source(piece)][counted]) for piece in splines}
        return cls(levels, means, typical, column_means, ranges, knots, subjects), inputs, counted

    def at(self, table: Table, chosen: Collection[str] | None) -> dict[Piece, NDArray]:
        """`read`; but if some columns are `chosen`, what depends on none of them is typical."""
        if chosen is None:
            return self.read(table)
        inputs = {
            key: np.broadcast_to(value, (len(table), *np.shape(value)))
            for key, value in self.typical.items()
        }
        return inputs | self.read(table, [k for k in inputs if {*chosen} & columns_in(k, table)])

    def read(self, table: Table, keys: Iterable[Piece] | None = None) -> dict[Piece, NDArray]:
        keys = self.subjects if keys is None else keys
        return {key: _read(key, self.subjects[key], self.levels, table) for key in keys}

    def values(
        self, columns: Sequence[DesignColumn], inputs: Inputs, rows: int, centred: bool
    ) -> NDArray:
        """(row, column). With `centred`, powers are taken of each predictor less its mean."""
        bases = {piece: natural_basis(inputs[source(piece)], k) for piece, k in self.knots.items()}
        matrix = np.ones((rows, len(columns)))
        for position, column in enumerate(columns):
            for piece, index in sorted(column.parts, key=lambda part: part[0].name):
                x = inputs[source(piece)]
                if piece.kind == "power":
                    x = (x - self.means[source(piece)] if centred else x) ** piece.setting
                elif piece.kind == "hinge":
                    x = np.maximum(x - piece.setting, 0)
                else:
                    x = bases.get(piece, x)[:, index]
                matrix[:, position] *= x
        return matrix

    def uncentring(self, columns: Sequence[DesignColumn], has_intercept: bool) -> NDArray | None:
        """T such that raw columns = centred columns · T + constant, if there is one.

        Powers of a calendar year are collinear to rounding error, until its mean is taken off.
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
        power, mean = int(piece.setting), self.means[source(piece)]
        return [
            (
                (replace(piece, setting=k), 0) if k else None,
                math.comb(power, k) * mean ** (power - k),
            )
            for k in range(power + 1)
        ]


def columns_of(terms: Terms, levels: Levels) -> list[DesignColumn]:
    """A factor drops its first level wherever a simpler term already stands for that level."""
    present = {term.pieces for term in terms.terms}
    if terms.has_intercept:
        present.add(frozenset())
    columns: list[DesignColumn] = []
    for term in terms.terms:
        factors = {piece for piece in term.pieces if piece.kind == "levels"}
        reduced = {piece for piece in factors if term.pieces - {piece} in present}
        choices = [_choices(piece, levels)[piece in reduced :] for piece in term.ordered]
        # Where all cells of `a:b` are kept, they add up to the term without its factors.
        is_redundant = bool(factors) and not reduced and term.pieces - factors in present
        present.add(term.pieces - factors)
        if len(columns) + math.prod(map(len, choices)) > MAX_COLUMNS:
            raise term.written.mistake(
                f"with `{term.name}` the curve has more than {MAX_COLUMNS} coefficients",
                "for a column with many values use a group term, such as `(1 | team)`",
            )
        for choice in product(*choices):
            parts = frozenset(part for part, _ in choice)
            if not is_redundant or any(index for piece, index in parts if piece in factors):
                columns.append(
                    DesignColumn(term, parts, tuple(label for _, label in choice if label))
                )
    return columns


def _choices(piece: Piece, levels: Levels) -> list[tuple[Part, str]]:
    if piece.kind == "levels":
        return [((piece, i), label) for i, label in enumerate(levels[piece])]
    if piece.kind == "spline":
        return [((piece, i), str(i + 1)) for i in range(int(piece.setting))]
    return [((piece, 0), "")]


def refuse_too_wide(formula: Formula, levels: Levels, table: Table) -> None:
    width = sum(t.has_intercept + len(columns_of(t, levels)) for t in formula.every_terms)
    if len(table) * width > MAX_DESIGN_CELLS:
        raise mistake(
            f"the curve's {width:,} columns × the {len(table):,} rows of {table.origin} "
            f"is beyond the limit of {MAX_DESIGN_CELLS:,}",
            "use fewer terms, or a group term such as `(1 | team)` in place of a factor; "
            "or add rows up with `data.sum`",
        )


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


def column_sizes(raw: NDArray, centre: NDArray, columns: Sequence[DesignColumn]) -> NDArray:
    """Each column's root mean square about its centre. One that does not vary is refused."""
    size = np.sqrt(np.mean((raw - centre) ** 2, axis=0))
    for column, spread, mean in zip(columns, size, centre, strict=True):
        if not np.isfinite(spread):
            raise column.term.written.mistake(
                f"`{column.name}` is too large to compute", "divide the column by a large number"
            )
        if spread <= 1e-12 * abs(mean):
            raise unidentified(
                f"`{column.name}` is the same in every fitted row",
                "remove it from the curve",
                column.term.written,
            )
    return size


def with_ones(matrix: NDArray, wanted: bool) -> NDArray:
    return np.column_stack([np.ones(len(matrix)), matrix]) if wanted else matrix


def columns_in(piece: Piece, table: Table) -> set[str]:
    names = (node.name for node in piece.subject.walk() if isinstance(node, Name))
    return {spelling for name in names if (spelling := table.spelling(name))}


def _mean(x: NDArray, weights: NDArray) -> float:
    """Rounding must not put the mean of equal values outside their range."""
    return float(np.clip(weights @ x / weights.sum(), x.min(), x.max()))


def _distinct_rows(formula: Formula, inputs: Inputs, table: Table) -> NDArray:
    keys = [x if x.ndim == 1 else x.argmax(axis=1) for x in inputs.values()]
    keys += [table.levels(name)[0] for spec in formula.latents for name in spec.columns(table)]
    if not keys:
        return np.arange(1)
    order = np.lexsort(keys)
    is_new = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
    return np.sort(order[np.append(True, is_new)])


def _levels(subject: Node, table: Table) -> tuple[NDArray, tuple[str, ...]]:
    if isinstance(subject, Name):
        return table.levels(subject.name, subject.place)
    distinct, codes = np.unique(numbers(subject, table), return_inverse=True)
    return codes, tuple(f"{value + 0.0:.15g}" for value in distinct)


def _learn_levels(piece: Piece, subject: Node, table: Table) -> tuple[str, ...]:
    levels = _levels(subject, table)[1]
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


def _learn_knots(piece: Piece, x: NDArray) -> NDArray:
    count = int(piece.setting) + 1
    return place_knots(varied(piece, x, count), count)


def _hold_summaries(node: Node, table: Table) -> Node:
    """Forecast rows and `curve(age=30)` must see the fitted rows' `mean(age)`, not their own."""
    if is_aggregate(node):
        values = numbers(node, table)
        if np.ptp(values) or (isinstance(node, Call) and node.keywords):
            raise node.mistake(
                f"`{node.text}` depends on other rows, so it has no value for a new one",
                "make it a column with `data.define`, and use that column in the curve",
            )
        return Number(values[0], source=node.source, start=node.start, end=node.end)
    if isinstance(node, Operation):
        return replace(node, operands=tuple(_hold_summaries(n, table) for n in node.operands))
    if isinstance(node, Call):
        return replace(node, arguments=tuple(_hold_summaries(n, table) for n in node.arguments))
    return node


def _read(key: Piece, subject: Node, levels: Levels, table: Table) -> NDArray:
    if key not in levels:
        return numbers(subject, table)
    codes, labels = _levels(subject, table)
    indicators = (np.array(labels, object)[:, None] == np.array(levels[key], object))[codes]
    unseen = np.flatnonzero(~indicators.any(axis=1))
    if unseen.size:
        fact = (
            f"`{key.name}` is `{labels[codes[unseen[0]]]}` in {table.where_is(unseen[0])}, "
            "and no row that the curve learns from has that value"
        )
        name = key.subject.text
        remedy = f"the fitted values are {listed(levels[key])}; `(1 | {name})` in the factor's "
        remedy += "place can handle new ones"
        if isinstance(subject, Name) and table.is_numeric(subject.name):
            remedy += f", and so can `walk({name})` if it is a time"
        raise UnseenLevel(Problem(fact, remedy, key.subject.place))
    return indicators
