"""The groups that a reader may look up: the model's, the questions', and those in the rows' ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.groups import data_of_groups
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.study import Study
from bayesspec.data.rows import Rows
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.questions.partition import Partition

type Roles = tuple[tuple[str, ...], ...]

MOST_TRACKED, MOST_PREDICTORS = 2, 3
# A column orders a group's rows if at least this share of them have a value of their own in it.
DISTINCT_SHARE = 0.8


@dataclass(frozen=True)
class Along:
    """A column's numbers in the fitted rows and in the forecast rows."""

    name: str
    fitted: NDArray
    forecast: NDArray


@dataclass(frozen=True)
class GroupedRows:
    """`members` gives each fitted row's group: (role, row), as a game has two teams. -1 is none."""

    roles: Roles  # the columns that name a group in each role
    table: RowTable
    members: NDArray
    forecast_members: NDArray
    is_modelled: bool
    along: Along | None  # what each group's own chart runs along
    values: NDArray | None  # the groups as numbers, if they are years or dates

    @property
    def name(self) -> str:
        return ":".join(self.table.names)

    def is_named_by(self, columns: Sequence[str]) -> bool:
        wanted = [column.casefold() for column in columns]
        return any(wanted == [column.casefold() for column in role] for role in self.roles)


def fitted_rows(study: Study) -> list[Rows]:
    return [fit.model.rows for fit in study.fits]


def forecast_rows(study: Study) -> list[Rows]:
    return [fit.forecast_rows for fit in study.fits if fit.forecast_rows]


def labels_in(parts: Sequence[Rows], column: str) -> NDArray:
    """Blank for rows that lack the column, as forecast rows may."""
    own = [r.table.labels(column) if column in r.table else np.full(len(r), "") for r in parts]
    return np.concatenate([np.empty(0, object), *own])


def along(study: Study, column: str) -> Along | None:
    """None unless the column holds numbers or dates."""

    def numbers(parts: Sequence[Rows]) -> NDArray:
        own = [
            r.table.column(column).numbers if column in r.table else np.full(len(r), np.nan)
            for r in parts
        ]
        return np.concatenate([np.empty(0), *own])

    table = study.model.rows.table
    if column not in table or not table.is_numeric(column):
        return None
    return Along(column, numbers(fitted_rows(study)), numbers(forecast_rows(study)))


def predictors(study: Study) -> dict[str, Along | NDArray]:
    """The curve's first columns, as numbers or as labels, unless a row's id already has them."""
    model = study.model
    ids, (measured, named) = {*map(str.casefold, model.rows.id_columns)}, curve_columns(model)
    columns = filter(None, [study.spec.model.separately, *measured, *named])
    names = [str(name) for name in columns if name.casefold() not in ids]
    return {
        name: (name in measured and along(study, name)) or labels_in(fitted_rows(study), name)
        for name in names[:MOST_PREDICTORS]
    }


def switches(model: Model) -> list[str]:
    """The curve's numeric columns that have only two values."""
    table = model.rows.table
    return [name for name in curve_columns(model)[0] if len(np.unique(table.numbers(name))) == 2]


def is_time(study: Study, column: Along) -> bool:
    """Whether it holds dates or calendar years."""
    x = column.fitted
    is_date = study.model.rows.table.column(column.name).kind == "date"
    return is_date or bool(((x > 1500) & (x < 2200)).all())


def groupings_of(study: Study) -> tuple[GroupedRows, ...]:
    found: list[GroupedRows] = []
    for roles, table in _candidates(study) if study.estimates else ():
        if not any(each.is_named_by(roles[0]) for each in found):
            may_track = sum(bool(each.along) for each in found) < MOST_TRACKED
            found.append(_grouping(study, roles, table, may_track))
    # Years are the backdrop, and not what a reader looks up first.
    return tuple(sorted(found, key=lambda each: each.values is not None))


def _candidates(study: Study) -> Iterator[tuple[Roles, RowTable | None]]:
    assert study.estimates is not None
    model, ids = study.model, tuple(study.estimates.names)
    sides = {term.grouping: term.by for term in model.curve.latents if term.spec.has_sides}
    for name, table in study.groups.items():
        yield tuple((column,) for column in sides.get(name, ())) or (tuple(table.names),), table
    asked = [answer.id_columns for answer in study.answers.values() if answer.over == "groups"]
    # The first part of an id names a group, unless it is the year of a season.
    first = along(study, ids[0])
    in_id = [ids[:1]] if len(ids) > 1 and not (first and is_time(study, first)) else []
    factors = [(name,) for name in curve_columns(model)[1]]
    for columns in (*asked, *in_id, *factors):
        if all(column in model.rows.table for column in columns):
            yield (tuple(map(str, columns)),), None


def _grouping(study: Study, roles: Roles, table: RowTable | None, may_track: bool) -> GroupedRows:
    columns, is_modelled = roles[0], table is not None
    table = table or data_of_groups(study.model, study.rows, Partition.of(study.rows, columns))
    place = {key: i for i, key in enumerate(zip(*table.names.values(), strict=True))}

    def members_of(parts: Sequence[Rows]) -> NDArray:
        keys = (zip(*(labels_in(parts, c) for c in role), strict=True) for role in roles)
        return np.array([[place.get(key, -1) for key in own] for own in keys], int)

    members, values = members_of(fitted_rows(study)), None
    if len(columns) == 1 and (own := along(study, columns[0])) and is_time(study, own):
        values = np.full(len(place) + 1, np.nan)
        values[members[0]] = own.fitted
        values = values[:-1]
    is_tracked = may_track and values is None and len(roles) == 1
    order = _ordering(study, columns, members[0]) if is_tracked else None
    later = members_of(forecast_rows(study))
    return GroupedRows(roles, table, members, later, is_modelled, order, values)


def _ordering(study: Study, columns: Sequence[str], members: NDArray) -> Along | None:
    """Time if the rows' ids hold it, or else a predictor in which a group's rows differ."""
    assert study.estimates is not None
    in_ids = [found for name in study.estimates.names if (found := along(study, name))]
    in_curve = [along(study, name) for name in curve_columns(study.model)[0]]
    for column in [*(c for c in in_ids if is_time(study, c)), *filter(None, in_curve)]:
        values, codes = np.unique(column.fitted, return_inverse=True)
        distinct = len(np.unique(members * len(values) + codes))
        is_spread = distinct >= max(DISTINCT_SHARE * len(members), 1.5 * (members.max() + 1))
        if column.name not in columns and len(values) > 2 and is_spread:
            return column
    return None
