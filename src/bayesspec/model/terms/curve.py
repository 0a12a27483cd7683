"""A formula fitted to rows: bases, centring and levels, which then apply to any other rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.model.terms.algebra import Formula, Piece, Term
from bayesspec.model.terms.columns import (
    Inputs,
    Predictors,
    refuse_too_wide,
    source,
    with_ones,
)
from bayesspec.model.terms.common import Common, fit_common
from bayesspec.model.terms.formula import LATENT_TERMS
from bayesspec.model.terms.latent import Effect, Fitting, LatentTerm, Loading
from bayesspec.model.terms.scatter import SCATTER, ParameterFormula


@dataclass(frozen=True)
class Design:
    matrix: NDArray  # (row, coefficient); the intercept, if any, is first
    offset: NDArray
    loadings: tuple[Loading, ...]  # one for each latent term
    outside: NDArray  # whether a predictor lies beyond its fitted range
    formulas: Mapping[str, NDArray] = field(default_factory=dict)  # each (row, coefficient)
    factor: NDArray | None = None  # (row, 1): on the family's scale, where rows have own priors

    def take(self, rows: NDArray | slice) -> "Design":
        return Design(
            self.matrix[rows],
            self.offset[rows],
            tuple(loading.take(rows) for loading in self.loadings),
            self.outside[rows],
            {name: columns[rows] for name, columns in self.formulas.items()},
            None if self.factor is None else self.factor[rows],
        )


@dataclass(frozen=True)
class Curve:
    formula: Formula
    predictors: Predictors
    common: Common
    latents: tuple[LatentTerm, ...]
    formulas: tuple[ParameterFormula, ...] = ()
    # Where each row has a prior of its own: the rows' offsets, and factors on the family's scale.
    own_priors: Callable[[Table], tuple[NDArray, NDArray]] | None = None

    @property
    def scatter(self) -> ParameterFormula | None:
        return next((each for each in self.formulas if each.name == SCATTER), None)

    @property
    def has_offset(self) -> bool:
        return bool(self.formula.offsets or self.own_priors)

    @property
    def effects(self) -> list[Effect]:
        return [effect for term in self.latents for effect in term.effects]

    def design(self, table: Table) -> Design:
        refuse_too_wide(self.formula, self.predictors.levels, table)
        design = self._design(self.predictors.read(table), table, None)
        if self.own_priors:
            offset, factor = self.own_priors(table)
            return replace(design, offset=offset, factor=factor[:, None])
        return replace(design, formulas={each.name: each.design(table) for each in self.formulas})

    def written_columns(self, table: Table) -> NDArray:
        """The common terms before centring and `transform`; a factor's are mostly zeros."""
        common, inputs = self.common, self.predictors.read(table)
        return self.predictors.values(common.columns, inputs, len(table), common.centred_powers)

    def design_at(self, table: Table, chosen: Sequence[str], groups: Collection[str]) -> Design:
        """The design for `table`'s values of the `chosen` columns, and typical values of the rest.

        A group's terms are zero unless its columns are among `groups`.
        """
        names = {table.resolve(name) for name in chosen}
        design = self._design(self.predictors.at(table, names), table, names, groups)
        formulas = {
            each.name: each.design(table, names)
            if each.is_share
            else np.zeros((len(table), len(each.columns)))
            for each in self.formulas
        }
        return replace(design, formulas=formulas)

    def with_groups_of(self, table: Table, weights: NDArray) -> "Curve":
        """The same curve, whose terms for groups also have nodes for these rows."""
        inputs, every = self.predictors.read(table), np.arange(len(table))
        rows = Fitting(table, self.predictors, inputs, every, weights)
        latents = (term.with_nodes_for(rows) if term.by else term for term in self.latents)
        return replace(self, latents=tuple(latents))

    def without(self, design: Design, columns: Collection[str]) -> Design:
        """The design without the latent terms that are grouped by any of these columns."""
        loadings = (
            Loading.nothing(len(term.effects), len(own.index)) if {*term.by} & {*columns} else own
            for term, own in zip(self.latents, design.loadings, strict=True)
        )
        return replace(design, loadings=tuple(loadings))

    def _design(
        self, inputs: Inputs, table: Table, chosen: set[str] | None, groups: Collection[str] = ()
    ) -> Design:
        rows, common = len(table), self.common
        raw = self.predictors.values(common.columns, inputs, rows, common.centred_powers)
        offset, outside = np.zeros(rows), np.zeros(rows, bool)
        for node in self.formula.offsets:
            offset = offset + inputs[Piece("power", node)]
        for key in self.predictors.ranges.keys() & map(source, self.formula.pieces):
            low, high = self.predictors.ranges[key]
            outside |= (inputs[key] < low) | (inputs[key] > high)

        def load(term: LatentTerm) -> Loading:
            stated = None if chosen is None else (chosen - {*term.by}) | {*groups}
            return term.load(self.predictors, inputs, table, stated)

        return Design(
            with_ones((raw - common.centre) @ common.transform, common.has_intercept),
            offset,
            tuple(map(load, self.latents)),
            outside,
        )


def fit_curve(
    formula: Formula,
    table: Table,
    weights: NDArray | None = None,
    *,
    merges_alike: bool = False,
    stated: Collection[Term] = (),
    states_intercept: bool = False,
) -> Curve:
    """See `Predictors.learn` for `weights` and `merges_alike`, and `fit_common` for the rest."""
    weights = np.ones(len(table)) if weights is None else weights
    rows = Fitting(table, *Predictors.learn(formula, table, weights, merges_alike), weights)
    common = fit_common(formula.common, rows, stated, states_intercept)
    latents = tuple(LATENT_TERMS[spec.kind].fit(spec, rows) for spec in formula.latents)
    return Curve(formula, rows.predictors, common, latents)
