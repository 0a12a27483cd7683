"""The table of groups."""

from collections.abc import Mapping

import numpy as np

from bayesspec.analysis.row_table import RowTable
from bayesspec.questions.summaries import Columns, join_columns


def group_columns(groups: Mapping[str, RowTable]) -> Columns:
    """The tables of all groupings, one below another."""

    def columns(grouping: str, table: RowTable) -> Columns:
        ids = [*map(":".join, zip(*table.names.values(), strict=True))]
        names = {"grouping": np.full(len(ids), grouping, object), "id": np.array(ids, object)}
        return names | {"label": table.labels} | table.numbers | table.data

    return join_columns([columns(grouping, table) for grouping, table in groups.items()])
