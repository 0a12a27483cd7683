"""Reads the tables of format 2 as release 0.2 did, which took fewer cells for numbers or dates.

tests/store/format_2 holds it to the release's numbers.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesspec.data import dates
from bayesspec.data.column import Column, as_dates, read_column
from bayesspec.data.dataset import Data
from bayesspec.data.table import Table
from bayesspec.errors import Place
from bayesspec.spec.schema import Spec
from bayesspec.store.format_1 import read_tables

_SINCE_NUMBERS = re.compile("[▲△/⁄¼-¾⅐-⅞↉]")


class _Table(Table):
    def refuse_disguised(self, name: str, place: Place | None, is_ordered: bool = False) -> None:
        """Text that the run took for levels stays so, whatever it looks like today."""
        if is_ordered:
            super().refuse_disguised(name, place, is_ordered)


def data_as_read(spec: Spec) -> Data:
    return read_tables(spec, _column, _Table)


def _column(texts: Sequence[str], form: str | None) -> Column:
    """The folder's spec has a format for each column that held dates, and zones were ignored."""
    column = read_column(texts)
    if form and form != dates.NOT_DATES:
        has_bare_week = re.search("%[UVW]", form) and not re.search("%[aAuw]", form)
        return as_dates(column, dates.ISO if has_bare_week else form, keeps_text=True)
    was_text = np.array([_SINCE_NUMBERS.search(text) is not None for text in texts], dtype=bool)
    return replace(column, numbers=np.where(was_text, np.nan, column.numbers)).retyped()
