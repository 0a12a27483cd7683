"""What belongs to a group as a whole: a player's height, a ward's hospital."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayesspec.data.table import Table


@dataclass(frozen=True)
class Traits:
    columns: frozenset[str]  # those that vary within none of the groups
    first_rows: Mapping[str, int]  # by the group's label


def traits_of(table: Table, group: str) -> Traits:
    codes, labels = table.levels(group)
    first = np.unique(codes, return_index=True)[1]
    cells = {name: table.labels(name) for name in table.names}
    constant = (name for name, own in cells.items() if (own == own[first][codes]).all())
    return Traits(frozenset(constant), dict(zip(labels, first.tolist(), strict=True)))
