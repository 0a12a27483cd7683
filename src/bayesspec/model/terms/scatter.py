"""A formula for a parameter: on its link, the typical row's value + centred columns · coefficients.

`scatter` is one for the log of a precision, spread or noise, and `zeros` for the logit of a share.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.errors import SpecError
from bayesspec.language.nodes import Node
from bayesspec.model.arrays import Array, Arrays
from bayesspec.model.terms.algebra import Formula, Terms, summands
from bayesspec.model.terms.columns import (
    DesignColumn,
    Predictors,
    UnseenLevel,
    column_sizes,
    columns_of,
)
from bayesspec.model.terms.formula import read_formula

# The parameters with the formulas' coefficients, (coefficient, draw), by their keys in a spec.
SCATTER = "scatter"
COEFFICIENTS_OF = {"scatter": SCATTER, "zeros": "zeros_coef"}
FARTHEST = 100  # Far outside the data, a formula would give a scale that overflows.


@dataclass(frozen=True)
class ParameterFormula:
    """A factor keeps a column for every level, so that no level is the others' baseline."""

    key: str  # in the spec
    scale: str  # precision, spread, noise or zeros
    predictors: Predictors
    columns: tuple[DesignColumn, ...]
    centre: NDArray
    size: NDArray  # a number's sd, and 1 for a level

    @property
    def name(self) -> str:
        return COEFFICIENTS_OF[self.key]

    @property
    def is_share(self) -> bool:
        """Whether it is on the logit scale; and so changes the mean, as no `scatter` does."""
        return self.name != SCATTER

    def moved(self, xp: Arrays, typical: Array, shift: Array) -> Array:
        factor = xp.exp(shift.clip(-FARTHEST, FARTHEST))
        return typical * factor / (1 - typical + typical * factor if self.is_share else 1)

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

    def design(self, table: Table, chosen: Collection[str] | None = None) -> NDArray:
        """If some columns are `chosen`, the others are at their typical values."""
        try:
            inputs = self.predictors.at(table, chosen)
        except UnseenLevel as error:
            remedy = (
                f"`{self.key}` cannot serve a new level: take that column out of it, "
                f"or write `{self.key}: 1` to give all rows the same"
            )
            raise SpecError(replace(error.problems[0], remedy=remedy)) from None
        raw = self.predictors.values(self.columns, inputs, len(table), False)
        return (raw - self.centre) / self.size


def read_parameter_formula(key: str, node: Node, table: Table) -> Terms:
    formula = read_formula(node, table)
    if formula.latents or formula.offsets:
        offsets = (part for part in summands(node) if getattr(part, "function", "") == "offset")
        part = formula.latents[0].written if formula.latents else next(offsets)
        raise part.mistake(
            f"`{key}` cannot take `{part.text}`",
            f"use columns, factors and splines, as in `{key}: arm` or `{key}: log(AB)`",
        )
    return formula.common


def fit_parameter_formula(key: str, terms: Terms, scale: str, table: Table) -> ParameterFormula:
    terms = replace(terms, has_intercept=False)
    predictors, inputs, _ = Predictors.learn(Formula(terms), table)
    columns = tuple(columns_of(terms, predictors.levels))
    raw = predictors.values(columns, inputs, len(table), centred=False)
    centre, is_level = raw.mean(axis=0), ((raw == 0) | (raw == 1)).all(axis=0)
    size = np.where(is_level, 1.0, column_sizes(raw, centre, columns))
    return ParameterFormula(key, scale, predictors, columns, centre, size)
