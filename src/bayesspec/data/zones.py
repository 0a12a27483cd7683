"""Times in several zones, put on one clock."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from bayesspec.data.column import Column
from bayesspec.data.dates import PER_DAY, UTC, date_texts
from bayesspec.messages import Message


def in_one_zone(columns: Mapping[str, Column]) -> dict[str, Column]:
    """A table's columns, in UTC if they have more than one zone between them."""
    zoned = {name: (c, c.zones) for name, c in columns.items() if c.zones is not None}
    zoned = {name: pair for name, pair in zoned.items() if not _are_days(*pair)}
    if len({zone for _, zones in zoned.values() for zone in zones} - {None}) < 2:
        return dict(columns)
    return {**columns, **{name: _in_utc(*pair) for name, pair in zoned.items()}}


def _are_days(column: Column, zones: np.ndarray) -> bool:
    """Whether all are midnight in one place, whose clocks may have changed for the summer."""
    return not (column.numbers % 1 > 0).any() and not np.ptp(_hours(set(zones) - {None})) > 1


def _hours(zones: Iterable[object]) -> np.ndarray:
    return np.array([zone if isinstance(zone, float) else np.nan for zone in zones])


def _in_utc(column: Column, zones: np.ndarray) -> Column:
    """A time whose zone is missing or unknown stays text, and is an error where it is used."""
    days = np.round(column.numbers * PER_DAY - _hours(zones) * (PER_DAY // 24)) / PER_DAY
    texts = np.where(np.isnan(days), column.labels, np.array(date_texts(days), dtype=object))
    return replace(
        column, numbers=days, texts=texts, date_format=UTC, note=Message("times in UTC")
    ).retyped()
