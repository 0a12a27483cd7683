"""Rows split into groups by their columns, and what each group is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.data.table import Table
from bayesspec.language.nodes import Name
from bayesspec.model.terms.latent import group_codes


@dataclass(frozen=True)
class Partition:
    """The groups are in their values' natural order."""

    columns: tuple[str, ...]
    codes: NDArray  # each row's group
    ids: NDArray  # (group, column)
    labels: NDArray

    @classmethod
    def of(cls, rows: Rows, names: Sequence[str], table: Table | None = None) -> "Partition":
        """`table` may have further columns of the same rows."""
        table = table or rows.table
        codes = group_codes([*map(Name, names)], table)[0]
        columns, firsts = tuple(map(table.resolve, names)), np.unique(codes, return_index=True)[1]
        ids = np.column_stack([table.labels(name)[firsts] for name in columns])
        is_by_id = {*map(str.casefold, columns)} <= {*map(str.casefold, rows.id_columns)}
        return cls(columns, codes, ids, _labels(rows.shared_labels, is_by_id, ids, codes, firsts))

    @cached_property
    def members(self) -> list[NDArray]:
        """Each group's rows."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.codes))[:-1])


def _labels(
    of_rows: NDArray, is_by_id: bool, ids: NDArray, codes: NDArray, firsts: NDArray
) -> NDArray:
    """Groups take their rows' label if it names them, as a player's name does his seasons."""
    values, names = np.array([*map(" ".join, ids.tolist())], object), of_rows[firsts]
    is_shared = np.bincount(codes, of_rows != names[codes]) == 0
    is_naming = is_shared.mean() > 0.5 and 2 * len(set(names)) > len(names)
    if not (is_naming and (is_by_id or len(firsts) < len(codes))):
        return values
    names = np.where(is_shared, names, values)
    _, which, counts = np.unique(names.astype(str), return_inverse=True, return_counts=True)
    return np.where(counts[which] > 1, names + " (" + values + ")", names)
