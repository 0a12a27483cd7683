"""A formula fitted to rows: bases, centring and levels, which then apply to any other rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.language.nodes import Name
from bayesspec.model.terms.columns import (
    Column,
    Inputs,
    Predictors,
    columns_of,
    refuse_too_wide,
    source,
    unidentified,
    varied,
)
from bayesspec.model.terms.formula import Formula, GroupTerm, Piece, Terms
from bayesspec.model.terms.splines import SmoothBasis

# A column that the others explain to within this share of its size adds nothing of its own.
COLLINEAR = 1e-6


@dataclass(frozen=True)
class Effect:
    """Many coefficients that share one learned sd: a group's intercepts or slopes, or a smooth."""

    name: str
    sd: str
    size: int
    unit: float  # the typical size of what the coefficients multiply


@dataclass(frozen=True)
class Smooth:
    predictor: Piece
    basis: SmoothBasis
    effect: Effect


@dataclass(frozen=True)
class Grouping:
    term: GroupTerm
    levels: tuple[str, ...]
    slopes: tuple[Column, ...]
    centre: NDArray
    effects: tuple[Effect, ...]

    @property
    def correlation(self) -> str | None:
        return f"cor({self.term.name})" if self.term.correlated and len(self.effects) > 1 else None

    @property
    def pairs(self) -> list[tuple[Effect, Effect]]:
        return list(combinations(self.effects, 2))


@dataclass(frozen=True)
class Membership:
    """Each row's group, and what that group's effects multiply. Unseen groups come last."""

    index: NDArray
    values: NDArray
    unseen: tuple[str, ...] = ()


@dataclass(frozen=True)
class Design:
    matrix: NDArray  # (row, coefficient); the intercept, if any, is first
    offset: NDArray
    smooths: tuple[NDArray, ...]
    groups: tuple[Membership, ...]
    outside: NDArray  # whether a predictor lies beyond its fitted range

    def take(self, rows: NDArray) -> "Design":
        return Design(
            self.matrix[rows],
            self.offset[rows],
            tuple(basis[rows] for basis in self.smooths),
            tuple(Membership(m.index[rows], m.values[rows], m.unseen) for m in self.groups),
            self.outside[rows],
        )


@dataclass(frozen=True)
class Common:
    """The terms that all rows share. Engines see (columns − centre) · transform."""

    has_intercept: bool
    columns: tuple[Column, ...]
    centred_powers: bool
    centre: NDArray
    transform: NDArray
    to_own_units: NDArray  # coefficients of the engines' columns -> those of the terms as written


@dataclass(frozen=True)
class Curve:
    formula: Formula
    predictors: Predictors
    common: Common
    smooths: tuple[Smooth, ...]
    groupings: tuple[Grouping, ...]

    @property
    def effects(self) -> list[Effect]:
        grouped = [effect for grouping in self.groupings for effect in grouping.effects]
        return [*(smooth.effect for smooth in self.smooths), *grouped]

    @property
    def group_intercepts(self) -> list[Effect]:
        return [g.effects[0] for g in self.groupings if g.term.varying.has_intercept]

    def design(self, table: Table) -> Design:
        refuse_too_wide(self.formula, self.predictors.levels, table)
        return self._design(self.predictors.read(table), table, self.groupings)

    def design_at(self, table: Table, chosen: Sequence[str], groups: Collection[str]) -> Design:
        """The design for `table`'s values of the `chosen` columns, and typical values of the rest.

        Group terms are zero unless their columns are among `groups`.
        """
        names = {table.spelling(name) for name in chosen}
        inputs = {
            key: np.broadcast_to(value, (len(table), *np.shape(value)))
            for key, value in self.predictors.typical.items()
        }
        touched = [key for key in inputs if names & columns_in(key, table)]
        groupings = [g for g in self.groupings if {*g.term.columns(table)} <= {*groups}]
        return self._design(inputs | self.predictors.read(table, touched), table, groupings)

    def _design(self, inputs: Inputs, table: Table, applied: Sequence[Grouping]) -> Design:
        rows, common = len(table), self.common
        raw = self.predictors.values(common.columns, inputs, rows, common.centred_powers)
        offset, outside = np.zeros(rows), np.zeros(rows, bool)
        for node in self.formula.offsets:
            offset = offset + inputs[Piece("power", node)]
        for key in self.predictors.ranges.keys() & map(source, self.formula.pieces):
            low, high = self.predictors.ranges[key]
            outside |= (inputs[key] < low) | (inputs[key] > high)
        memberships = tuple(
            self._membership(grouping, inputs, table)
            if any(grouping is other for other in applied)
            else Membership(np.zeros(rows, int), np.zeros((rows, len(grouping.effects))))
            for grouping in self.groupings
        )
        return Design(
            _with_ones((raw - common.centre) @ common.transform, common.has_intercept),
            offset,
            tuple(smooth.basis(inputs[smooth.predictor]) for smooth in self.smooths),
            memberships,
            outside,
        )

    def _membership(self, grouping: Grouping, inputs: Inputs, table: Table) -> Membership:
        codes, labels = _levels(grouping.term.by, table)
        position = {label: i for i, label in enumerate(grouping.levels)}
        index = np.array([position.setdefault(label, len(position)) for label in labels], int)
        slopes = self.predictors.values(grouping.slopes, inputs, len(table), centred=True)
        values = _with_ones(slopes - grouping.centre, grouping.term.varying.has_intercept)
        return Membership(index[codes], values, tuple(position)[len(grouping.levels) :])


def columns_in(piece: Piece, table: Table) -> set[str]:
    names = (node.name for node in piece.subject.walk() if isinstance(node, Name))
    return {spelling for name in names if (spelling := table.spelling(name))}


def fit_curve(formula: Formula, table: Table, orthogonal: bool) -> Curve:
    predictors, inputs = Predictors.learn(formula, table)
    common = _fit_common(formula.common, predictors, inputs, len(table), orthogonal)
    smooths = tuple(_fit_smooth(piece, inputs[piece]) for piece in formula.smooths)
    groupings = tuple(_fit_grouping(term, predictors, inputs, table) for term in formula.groups)
    return Curve(formula, predictors, common, smooths, groupings)


def _with_ones(matrix: NDArray, wanted: bool) -> NDArray:
    return np.column_stack([np.ones(len(matrix)), matrix]) if wanted else matrix


def _fit_common(
    terms: Terms, predictors: Predictors, inputs: Inputs, rows: int, orthogonal: bool
) -> Common:
    columns = tuple(columns_of(terms, predictors.levels))
    uncentring = predictors.uncentring(columns, terms.has_intercept)

    def standardise(centred_powers: bool) -> tuple[NDArray, NDArray, NDArray]:
        raw = predictors.values(columns, inputs, rows, centred_powers)
        centre = raw.mean(axis=0) * terms.has_intercept
        size = _sizes(raw, centre, columns)
        return (raw - centre) / size, centre, size

    standard, centre, size = standardise(uncentring is not None)
    triangle = _independent_parts(standard, columns)
    if not orthogonal:
        _, centre, size = standardise(False)
        return Common(terms.has_intercept, columns, False, centre, *[np.diag(1 / size)] * 2)
    transform = np.linalg.inv(triangle) / size[:, None]
    own = transform if uncentring is None else np.linalg.solve(uncentring, transform)
    return Common(terms.has_intercept, columns, uncentring is not None, centre, transform, own)


def _sizes(raw: NDArray, centre: NDArray, columns: Sequence[Column]) -> NDArray:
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


def _independent_parts(standard: NDArray, columns: Sequence[Column]) -> NDArray:
    """R, with a positive diagonal, such that columns · R⁻¹ are orthogonal with variance 1."""
    triangle = np.linalg.qr(standard / np.sqrt(len(standard)), mode="r")
    diagonal = np.diag(triangle)
    for position, column in enumerate(columns):
        if position >= len(diagonal) or abs(diagonal[position]) < COLLINEAR:
            raise unidentified(
                f"in these {len(standard):,} rows, `{column.name}` is only a combination of "
                "the terms before it",
                "remove one of them, or use a simpler curve",
                column.term.written,
            )
    return triangle * np.sign(diagonal)[:, None]


def _fit_smooth(piece: Piece, x: NDArray) -> Smooth:
    basis = SmoothBasis.fitted_to(varied(piece, x, 4))
    name = f"smooth({piece.name})"
    return Smooth(piece, basis, Effect(name, f"sd({name})", basis.mix.shape[1], 1.0))


def _levels(by: Sequence[Name], table: Table) -> tuple[NDArray, tuple[str, ...]]:
    codes, labels = table.levels(by[0].name, by[0].place)
    for column in by[1:]:
        inner, names = table.levels(column.name, column.place)
        pairs, codes = np.unique(codes * len(names) + inner, return_inverse=True)
        labels = tuple(f"{labels[pair // len(names)]}:{names[pair % len(names)]}" for pair in pairs)
    return codes, labels


def _fit_grouping(
    term: GroupTerm, predictors: Predictors, inputs: Inputs, table: Table
) -> Grouping:
    levels = _levels(term.by, table)[1]
    slopes = tuple(columns_of(term.varying, predictors.levels))
    raw = predictors.values(slopes, inputs, len(table), centred=True)
    is_numeric = np.array([not column.levels for column in slopes], bool)
    centre = raw.mean(axis=0) * (is_numeric | term.varying.has_intercept)
    units: Mapping[str, float] = dict(
        zip((column.name for column in slopes), _sizes(raw, centre, slopes), strict=True)
    )
    effects = [
        Effect(f"{name}|{term.name}", f"sd({term.name}, {name})", len(levels), unit)
        for name, unit in units.items()
    ]
    if term.varying.has_intercept:
        effects.insert(0, Effect(f"1|{term.name}", f"sd({term.name})", len(levels), 1.0))
    return Grouping(term, levels, slopes, centre, tuple(effects))
