"""The names in a forecast that no fitted row has. Each is listed, and a likely slip is refused."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, caution, note
from bayesspec.data.names import spelling_key
from bayesspec.data.near_misses import NearMiss, near_misses
from bayesspec.data.rows import Rows
from bayesspec.data.table import Table, shorten
from bayesspec.errors import Problem, SpecError
from bayesspec.model.model import Model
from bayesspec.model.terms.latent import LatentTerm, group_codes
from bayesspec.spec.schema import Spec

EVERY_NAME = "all"
MOST_REFUSED = 10


@dataclass(frozen=True)
class Names:
    """A forecast's column, and the fitted rows' columns in which its names are looked up."""

    column: str
    among: tuple[str, ...]
    within: tuple[str, ...] = ()  # for an id, its other parts, which must match too


def examine_new_groups(
    spec: Spec, model: Model, fitted: Rows, ahead: Rows | None
) -> Iterator[Finding]:
    """Raises for a near miss, unless it was held out of the data with its outcome.

    Such a row was not typed for the forecast, and is more often a newcomer than a slip.
    """
    if ahead is None:
        return
    terms = {term.grouping: term for term in model.curve.latents if term.by}
    columns = [
        Names(column, (column,) if term.needs_every_column else term.by)
        for term in terms.values()
        for column in term.by
    ]
    if spec.model.separately:
        columns.append(Names(apart := fitted.table.resolve(spec.model.separately), (apart,)))
    grouped = {names.column for names in columns}
    ids = [names for names in _ids(model, fitted, ahead) if names.column not in grouped]
    misses = {each: _near_misses(spec, each, fitted, ahead) for each in [*columns, *ids]}
    _refuse_slips(spec, misses, fitted, ahead)
    new = {name: _new_groups(term, fitted, ahead) for name, term in terms.items()}
    for groups in dict.fromkeys(filter(None, new.values())):
        groupings = [name for name in new if new[name] == groups]
        yield note("new groups", groupings=groupings, groups=groups)
    for names in ids:
        is_new = _is_comparable(names, fitted, ahead) & (ahead.same_as < 0)
        # Without text or a shared row, the id is a time or a serial number, and new by nature.
        if is_new.any() and (_has_names(ahead.table, names.column) or ahead.same_as.max() >= 0):
            yield note("new ids", rows=Some.of(ahead.labels[is_new], len(ahead)))
            break
    if alike := {miss.name: miss for found in misses.values() for miss in found}:
        level = caution if any(miss.is_beyond_chance for miss in alike.values()) else note
        yield level("near misses", pairs=[(miss.name, miss.match) for miss in alike.values()])


def _ids(model: Model, fitted: Rows, ahead: Rows) -> list[Names]:
    """The parts of the id, if forecast rows take their true values by it."""
    if not (fitted.has_id and model.family.scales):
        return []
    parts = [fitted.table.resolve(name) for name in fitted.id_columns]
    return [Names(own, (own,), tuple(part for part in parts if part != own)) for own in parts]


def _new_groups(term: LatentTerm, fitted: Rows, ahead: Rows) -> Some:
    def groups(table: Table) -> dict[str, None]:
        sets = [term.spec.by] if term.needs_every_column else [[side] for side in term.spec.by]
        return dict.fromkeys(label for by in sets for label in group_codes(by, table)[1])

    known, asked = groups(fitted.table.take(fitted.size > 0)), groups(ahead.table)
    return Some.of([label for label in asked if label not in known], len(asked))


def _has_names(table: Table, column: str) -> bool:
    return not (table.is_numeric(column) or table.column(column).holds_dates)


def _is_comparable(names: Names, fitted: Rows, ahead: Rows) -> NDArray:
    """Whether a forecast row would find a fitted one under another name."""
    if not names.within:
        return np.ones(len(ahead), bool)
    known = {*zip(*map(fitted.table.labels, names.within), strict=True)}
    own = zip(*map(ahead.table.labels, names.within), strict=True)
    return np.array([each in known for each in own])


def _near_misses(spec: Spec, names: Names, fitted: Rows, ahead: Rows) -> list[NearMiss]:
    declared = {spelling_key(name or "") for name in (spec.forecast.new if spec.forecast else ())}
    if EVERY_NAME in declared or not _has_names(fitted.table, names.column):
        return []
    known = dict.fromkeys(name for column in names.among for name in fitted.table.labels(column))
    asked = dict.fromkeys(ahead.table.labels(names.column)[_is_comparable(names, fitted, ahead)])
    new = [name for name in asked if name not in known]
    return [
        miss
        for miss in (near_misses(new, [*known]) if new else ())
        # Whether case and spacing tell names apart is for `data.names` to say.
        if spelling_key(miss.name) not in declared
        and spelling_key(miss.name) != spelling_key(miss.match)
    ]


def _refuse_slips(
    spec: Spec, misses: dict[Names, list[NearMiss]], fitted: Rows, ahead: Rows
) -> None:
    table, facts = ahead.table, dict[str, str]()
    is_typed = np.isnan(ahead.y) | bool(
        spec.forecast and (spec.forecast.file or spec.forecast.rows)
    )
    for names, found in misses.items():
        for miss in (miss for miss in found if miss.is_beyond_chance):
            has_it = table.labels(names.column) == miss.name
            if is_typed[has_it].all():
                facts.setdefault(
                    miss.name,
                    f"{table.where_is(int(has_it.argmax()))}: no fitted row has the "
                    f"`{names.column}` `{shorten(miss.name)}`, which is close to "
                    f"`{shorten(miss.match)}`",
                )
    if facts:
        written = json.dumps([*facts][:MOST_REFUSED], ensure_ascii=False)
        remedy = (
            "write it as the fitted rows do; or list the names that are really new under "
            f"`forecast`, as in `new: {written}`"
        )
        raise SpecError(*[Problem(fact, remedy) for fact in facts.values()][:MOST_REFUSED])


def new_groups(findings: Iterable[Finding]) -> dict[str, list[str]]:
    """Every new name that the findings tell of, by its grouping or under `id`."""
    found: dict[str, tuple[str, ...]] = {}
    for finding in findings:
        if finding.kind == "new groups":
            found |= dict.fromkeys(finding.values["groupings"], finding.values["groups"].labels)
        elif finding.kind == "new ids":
            found["id"] = finding.values["rows"].labels
    return {name: [*labels] for name, labels in found.items()}
