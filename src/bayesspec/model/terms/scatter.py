"""`scatter`: log scale = log(the typical row's scale) + centred columns · coefficients."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language.nodes import Node
from bayesspec.model.terms.algebra import Formula, Terms, summands
from bayesspec.model.terms.columns import (
    DesignColumn,
    Predictors,
    UnseenLevel,
    column_sizes,
    columns_of,
)
from bayesspec.model.terms.formula import read_formula


@dataclass(frozen=True)
class Scatter:
    """A factor keeps a column for every level, so that no level is the others' baseline."""

    scale: str  # precision, spread or noise
    predictors: Predictors
    columns: tuple[DesignColumn, ...]
    centre: NDArray
    size: NDArray  # a number's sd, and 1 for a level

    @property
    def formula(self) -> str:
        return " + ".join(dict.fromkeys(column.term.name for column in self.columns))

    @property
    def to_own_units(self) -> NDArray:
        """To slopes in the data's units, and to each level's log ratio to the typical row."""
        own = np.diag(1 / self.size)
        for term in {column.term for column in self.columns}:
            among = np.array([column.term == term for column in self.columns])
            if among.sum() > 1 and np.isclose(self.centre[among].sum(), 1):
                own -= np.outer(among, among * self.centre)
        return own

    def design(self, table: Table) -> NDArray:
        try:
            inputs = self.predictors.read(table)
        except UnseenLevel as error:
            remedy = (
                "`scatter` cannot serve a new level: take that column out of it, "
                "or write `scatter: 1` to give all rows the same"
            )
            raise SpecError(replace(error.problems[0], remedy=remedy)) from None
        raw = self.predictors.values(self.columns, inputs, len(table), False)
        return (raw - self.centre) / self.size


def read_scatter(node: Node, table: Table) -> Terms:
    formula = read_formula(node, table)
    if formula.latents or formula.offsets:
        offsets = (part for part in summands(node) if getattr(part, "function", "") == "offset")
        part = formula.latents[0].written if formula.latents else next(offsets)
        raise part.mistake(
            f"`scatter` cannot take `{part.text}`",
            "use columns, factors and splines, as in `scatter: arm` or `scatter: log(AB)`",
        )
    return formula.common


def fit_scatter(terms: Terms, scale: str, table: Table) -> Scatter:
    terms = replace(terms, has_intercept=False)
    predictors, inputs, _ = Predictors.learn(Formula(terms), table)
    columns = tuple(columns_of(terms, predictors.levels))
    raw = predictors.values(columns, inputs, len(table), centred=False)
    centre, is_level = raw.mean(axis=0), ((raw == 0) | (raw == 1)).all(axis=0)
    size = np.where(is_level, 1.0, column_sizes(raw, centre, columns))
    return Scatter(scale, predictors, columns, centre, size)
