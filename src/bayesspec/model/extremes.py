"""Refuses numbers so large or so small that a fit's arithmetic would overflow."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.model.terms.algebra import Formula
from bayesspec.spec.outcomes import KEYS

LARGEST = 1e30  # A large fit keeps its draws in single precision, which ends at 3e38.
DIVISORS = ("se", "exposure")  # A tiny one matters even beside ordinary ones.


def refuse_extremes(rows: Rows, formula: Formula) -> None:
    table = rows.table
    for key, values in zip(KEYS[rows.outcome], (rows.y, rows.size), strict=True):
        _refuse(rows, f"data.{key}", values, key in DIVISORS)
    for piece in formula.inputs:
        name = table.spelling(piece.name)
        if name and piece.kind != "levels" and table.is_numeric(name):
            _refuse(rows, name, table.numbers(name))


def _refuse(rows: Rows, name: str, values: NDArray, is_divisor: bool = False) -> None:
    sizes = np.abs(np.nan_to_num(values, neginf=0))  # A range may be open below.
    is_tiny = (sizes > 0) & ((sizes if is_divisor else sizes.max(initial=0)) < 1 / LARGEST)
    rows.table.refuse(
        is_tiny | (sizes > LARGEST),
        lambda row: (
            f"`{name}` is {values[row]:.3g}, which is too "
            f"{'small' if is_tiny[row] else 'large'} to compute with"
        ),
        "correct the cell; or change the column's units, by multiplying it in `data.define`, so "
        f"that it lies between {1 / LARGEST:g} and {LARGEST:g}",
        None,
    )
