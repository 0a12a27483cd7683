"""The terms that all rows share, on a basis in which default priors ignore units and origin."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.terms.algebra import Term, Terms
from bayesspec.model.terms.columns import DesignColumn, column_sizes, columns_of, unidentified
from bayesspec.model.terms.latent import Fitting

# A column that the others explain to within this share of its size adds nothing of its own.
COLLINEAR = 1e-6


@dataclass(frozen=True)
class Common:
    """Engines see the intercept's column of ones, then (columns − centre) · transform."""

    has_intercept: bool
    columns: tuple[DesignColumn, ...]
    centred_powers: bool
    centre: NDArray
    transform: NDArray
    to_own_units: NDArray  # coefficients of the engines' columns -> those of the terms as written
    mean_row: NDArray  # of the engines' columns; `intercept` is the curve there


def fit_common(
    terms: Terms, rows: Fitting, stated: Collection[Term] = (), states_intercept: bool = False
) -> Common:
    """Columns without a stated prior are made orthogonal, and are taken out of those with one.

    With U the unstated columns and S the stated, U a + S b = Q a′ + (S − Q Qᵀ S) b, where Q is an
    orthonormal basis of U. So b keeps its meaning and its prior, and the defaults on a′ describe
    the curve's shape, whatever b is.
    """
    predictors, count = rows.predictors, len(rows.table)
    columns = tuple(columns_of(terms, predictors.levels))
    uncentring = predictors.uncentring(columns, terms.has_intercept)
    every = predictors.values(columns, rows.inputs, count, uncentring is not None)
    raw = every if len(rows.counted) == count else every[rows.counted]
    centre = raw.mean(axis=0) * terms.has_intercept
    size = column_sizes(raw, centre, columns)
    triangle = _independent_parts((raw - centre) / size, columns, count) * size
    written = triangle if uncentring is None else triangle @ uncentring
    is_stated = np.array([column.term in stated for column in columns], bool)
    basis, own = _basis(written, is_stated)
    transform, mean = np.linalg.solve(triangle, basis), every.mean(axis=0) * terms.has_intercept
    centre = mean if states_intercept else centre
    mean_row = (mean - centre) @ transform
    return Common(
        terms.has_intercept, columns, uncentring is not None, centre, transform, own, mean_row
    )


def _basis(written: NDArray, is_stated: NDArray) -> tuple[NDArray, NDArray]:
    """The engines' columns, and the map from their coefficients to those of the written ones.

    `written` has the terms as they are written, in the coordinates of an orthonormal basis.
    """
    if not is_stated.any():
        return np.eye(len(written)), np.linalg.inv(written)
    order, free = np.argsort(is_stated, kind="stable"), int(np.sum(~is_stated))
    rotation, triangle = np.linalg.qr(written[:, order])
    signs = np.sign(np.diag(triangle))
    rotation, triangle = rotation * signs, triangle * signs[:, None]
    size = np.linalg.norm(triangle[free:, free:], axis=0)
    basis, own = np.eye(len(order)), np.zeros_like(triangle)
    basis[free:, free:] = triangle[free:, free:] / size
    own[free:, free:] = np.diag(1 / size)
    own[:free, :free] = np.linalg.inv(triangle[:free, :free])
    own[:free, free:] = -own[:free, :free] @ triangle[:free, free:] / size
    back = np.argsort(order)
    return (rotation @ basis)[:, back], own[back][:, back]


def _independent_parts(standard: NDArray, columns: Sequence[DesignColumn], rows: int) -> NDArray:
    """R, with a positive diagonal, such that columns · R⁻¹ are orthogonal with variance 1."""
    triangle = np.linalg.qr(standard / np.sqrt(len(standard)), mode="r")
    diagonal = np.diag(triangle)
    for position, column in enumerate(columns):
        if position >= len(diagonal) or abs(diagonal[position]) < COLLINEAR:
            raise unidentified(
                f"in these {rows:,} rows, `{column.name}` is only a combination of "
                "the terms before it",
                "remove one of them, or use a simpler curve",
                column.term.written,
            )
    return triangle * np.sign(diagonal)[:, None]
