"""Every row, forecast and group that has a view of its own, and which groups each row is in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.row_table import RowTable
from bayesspec.report.page import particulars
from bayesspec.report.page.content import Page
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, ListingColumn
from bayesspec.report.words.language import _


@dataclass(frozen=True, eq=False)
class Kind:
    """The units of one kind. `within` gives their groups, by kind: (role, unit), -1 for none."""

    in_links: str
    nouns: tuple[str, str]
    ids: NDArray  # (unit, id column)
    names: NDArray
    within: Mapping[str, NDArray] = field(default_factory=dict)
    particulars: Sequence[ListingColumn] = ()  # of which the last is its size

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
        ids, names = np.concatenate([self.ids, ids[is_new]]), np.r_[self.names, names[is_new]]
        return replace(self, ids=ids, names=names)


def kinds_of(page: Page, listings: Sequence[Listing]) -> dict[str, Kind]:
    """By `Listing.units`, in the order in which a search offers them."""
    hidden = page.hidden
    kinds = {
        name: replace(kind, within={k: x for k, x in kind.within.items() if k not in hidden})
        for name, kind in _tabled_kinds(page)
        if name not in hidden
    }
    for listing in listings:
        known = kinds.get(listing.units)
        if known is None:
            kinds[listing.units] = Kind(listing.units, listing.nouns, listing.ids, listing.names)
        else:
            kinds[listing.units] = known.with_units(listing.ids, listing.names)
    return kinds


def _tabled_kinds(page: Page) -> Iterator[tuple[str, Kind]]:
    study, groupings, words = page.study, page.exhibits.groupings, page.words

    def kind(name: str, nouns: tuple[str, str], table: RowTable) -> Kind:
        return Kind(name, nouns, np.column_stack([*table.names.values()]), words.names_in(table))

    for each in groupings:
        groups = kind(each.name, words.nouns(each.name), each.table)
        yield each.name, replace(groups, particulars=particulars.of_groups(page, each))
    if not study.estimates:
        return
    # In a link, a group's kind is its column's name, which could be "row".
    mark = "_" * any(each.name in ("row", "forecast") for each in groupings)
    rows = kind(f"{mark}row", (words.row, words.rows), study.estimates)
    within = {each.name: each.members for each in groupings}
    yield ROWS, replace(rows, within=within, particulars=particulars.of_rows(page, study.estimates))
    if study.forecasts:
        ahead = kind(f"{mark}forecast", (_("forecast"), _("forecasts")), study.forecasts)
        within = {each.name: each.forecast_members for each in groupings}
        within |= {ROWS: rows.places_of(ahead.ids)[None]} if study.model.rows.has_id else {}
        yield FORECASTS, replace(ahead, within=within)
