"""Every row, forecast and group that has a view of its own, and which groups each row is in."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.study import Study
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing
from bayesspec.report.words.language import _
from bayesspec.report.words.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Kind:
    """The units of one kind. `within` gives their groups, by kind: (role, unit), -1 for none."""

    in_links: str
    nouns: tuple[str, str]
    ids: NDArray  # (unit, id column)
    names: NDArray
    within: Mapping[str, NDArray] = field(default_factory=dict)

    @cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        return {tuple(ids): place for place, ids in enumerate(self.ids.tolist())}

    def places_of(self, ids: NDArray) -> NDArray:
        """-1 for an id that no unit has."""
        if ids.shape == self.ids.shape and (ids == self.ids).all():
            return np.arange(len(ids))
        return np.array([self._places.get(tuple(each), -1) for each in ids.tolist()], int)

    def with_units(self, ids: NDArray, names: NDArray) -> "Kind":
        is_new = self.places_of(ids) < 0
        if not is_new.any():
            return self
        more = np.concatenate([self.ids, ids[is_new]]), np.r_[self.names, names[is_new]]
        return Kind(self.in_links, self.nouns, *more, self.within)


def kinds_of(
    study: Study,
    groupings: Sequence[GroupedRows],
    listings: Sequence[Listing],
    words: Vocabulary,
    hidden: Collection[str],
) -> dict[str, Kind]:
    """By `Listing.units`, in the order in which a search offers them."""
    kinds = {
        name: replace(kind, within={k: x for k, x in kind.within.items() if k not in hidden})
        for name, kind in _tabled_kinds(study, groupings, words)
        if name not in hidden
    }
    for listing in listings:
        known = kinds.get(listing.units)
        if known is None:
            kinds[listing.units] = Kind(listing.units, listing.nouns, listing.ids, listing.names)
        else:
            kinds[listing.units] = known.with_units(listing.ids, listing.names)
    return kinds


def _tabled_kinds(
    study: Study, groupings: Sequence[GroupedRows], words: Vocabulary
) -> Iterator[tuple[str, Kind]]:
    def kind(name: str, nouns: tuple[str, str], table: RowTable, within: Mapping) -> Kind:
        ids = np.column_stack([*table.names.values()])
        return Kind(name, nouns, ids, words.names_in(table), within)

    for each in groupings:
        yield each.name, kind(each.name, words.nouns(each.name), each.table, {})
    # In a link, a group's kind is its column's name, which could be "row".
    mark = "_" * any(each.name in ("row", "forecast") for each in groupings)
    if study.estimates:
        within = {each.name: each.members for each in groupings}
        yield ROWS, kind(f"{mark}row", (words.row, words.rows), study.estimates, within)
    if study.estimates and study.forecasts:
        within = {each.name: each.forecast_members for each in groupings}
        ids = np.column_stack([*study.forecasts.names.values()])
        same = kind("", ("", ""), study.estimates, {}).places_of(ids)
        within |= {ROWS: same[None]} if study.model.rows.has_id else {}
        yield (
            FORECASTS,
            kind(f"{mark}forecast", (_("forecast"), _("forecasts")), study.forecasts, within),
        )
