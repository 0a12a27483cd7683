"""The table of groups: one line for each hospital, player or team that the model tells apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.row_table import RowTable
from bayesspec.engines.budget import CURVE, Budget
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import thin
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.latent import LatentTerm, Loading, group_codes
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import blocks, in_order

GROUP_DRAWS = Budget(5_000_000, 250, 4_000)  # Every group's draws are held at once, to be ranked.


@dataclass(frozen=True)
class Groups:
    table: RowTable
    members: NDArray  # each row's group; for `versus`, its first side


def group_tables(fit: Fit) -> dict[str, Groups]:
    """By grouping. Terms that are grouped by the same columns share a table."""
    terms = {term.by: term for term in fit.model.curve.latents if term.by}
    return {
        ":".join(by) if term.needs_every_column else term.name: (
            _of_grouping if term.needs_every_column else _of_sides
        )(fit, term)
        for by, term in terms.items()
    }


def group_columns(groups: Mapping[str, RowTable]) -> Columns:
    """The tables of all groupings, one below another."""

    def columns(grouping: str, table: RowTable) -> Columns:
        ids = [*map(":".join, zip(*table.names.values(), strict=True))]
        names = {"grouping": np.full(len(ids), grouping, object), "id": np.array(ids, object)}
        return names | {"label": table.labels} | table.numbers | table.data

    return join_columns([columns(grouping, table) for grouping, table in groups.items()])


def average_curve(fit: Fit) -> Columns:
    """The curve averaged over all of a fit's rows: its line in the table under `separately`."""
    simulation, rows = _simulation(fit, 1), np.arange(len(fit.model.rows))
    weights = _shares(fit.model, np.zeros_like(rows))
    parts = (weights[b] @ simulation.curve(rows[b]) for b in blocks(len(rows), simulation.draws))
    return _estimate(sum(parts, np.zeros((1, 1))), fit.settings.inference.interval)


def separate_groups(fits: Sequence[Fit], averages: Sequence[Columns]) -> Groups:
    groups = [fit.group for fit in fits if fit.group]
    members = np.repeat(np.arange(len(fits)), [len(fit.model.rows) for fit in fits])
    y, size = (
        np.concatenate(part) for part in zip(*(_outcomes(f.model) for f in fits), strict=True)
    )
    counts, data = _totals(fits[0].model, members, y, size)
    names = {groups[0].column: np.array([group.value for group in groups], object)}
    labels = np.array([group.label for group in groups], object)
    return Groups(RowTable(names, labels, counts | join_columns(list(averages)), data), members)


def _of_grouping(fit: Fit, term: LatentTerm) -> Groups:
    model, interval = fit.model, fit.settings.inference.interval
    members, levels = group_codes(term.spec.by, model.rows.table)
    simulation, order = _simulation(fit, len(levels)), np.argsort(members, kind="stable")
    shares, inverse = _shares(model, members), model.outcome.link.inverse
    without = simulation.with_design(_without(model, term))

    def of_block(block: slice) -> tuple[NDArray, ...]:
        rows = order[block]
        eta, rest = simulation.linear(rows), without.linear(rows)
        present, starts = np.unique(members[rows], return_index=True)
        parts = inverse(NUMPY, eta), inverse(NUMPY, rest).mean(axis=1, keepdims=True), eta - rest
        return present, *(np.add.reduceat(shares[rows, None] * part, starts) for part in parts)

    estimate, effect = np.zeros((2, len(levels), simulation.draws))
    expected = np.zeros((len(levels), 1))
    for present, *parts in in_order(of_block, blocks(len(order), simulation.draws)):
        for total, part in zip((estimate, expected, effect), parts, strict=True):
            total[present] += part
    counts, data = _totals(model, members, *_outcomes(model))
    numbers = counts | {"expected": expected[:, 0]} | _estimate(estimate, interval)
    first = order[np.searchsorted(members[order], np.arange(len(levels)))]
    names = {column: model.rows.table.labels(column)[first] for column in term.by}
    labels = _labels(model, members, first, levels)
    return Groups(RowTable(names, labels, numbers | _effects(effect, interval), data), members)


def _without(model: Model, term: LatentTerm) -> Design:
    """The design less this grouping's own terms. `team` keeps those of `team:player`."""
    pairs = zip(model.curve.latents, model.design.loadings, strict=True)
    loadings = (
        Loading.nothing(len(other.effects), len(model.rows)) if other.by == term.by else loading
        for other, loading in pairs
    )
    return replace(model.design, loadings=tuple(loadings))


def _of_sides(fit: Fit, term: LatentTerm) -> Groups:
    """Each side's estimate is against an average side, with nothing else to help either."""
    model, interval, link = fit.model, fit.settings.inference.interval, fit.model.outcome.link
    strength = _simulation(fit, term.size).parameters[term.effects[0].name]
    sides = model.design.loadings[model.curve.latents.index(term)].index
    y, size = _outcomes(model)
    # What the second side saw: the failures, or the margin reversed. Its events are not known.
    mirrored = size - y if model.outcome.has_trials else -y if link.has_units else y * np.nan
    is_seen = sides.T.ravel() < term.size
    both = sides.T.ravel(), np.append(y, mirrored), np.tile(size, 2)
    counts, data = _totals(model, *(part[is_seen] for part in both))
    numbers = counts | {"expected": link.inverse(NUMPY, np.zeros(term.size))}
    numbers |= _estimate(link.inverse(NUMPY, strength), interval) | _effects(strength, interval)
    labels = np.array(term.levels, object)
    members = np.where(sides[:, 0] < term.size, sides[:, 0], -1)
    return Groups(RowTable({"side": labels}, labels, numbers, data), members)


def _simulation(fit: Fit, groups: int) -> Simulation:
    draws = min(CURVE.draws(fit.settings.rows), GROUP_DRAWS.draws(groups))
    return fit.simulate(thin(fit.posterior.parameters, draws))


def _outcomes(model: Model) -> tuple[NDArray, NDArray]:
    """Each row's outcome and size. A count that is known as a range has no one value."""
    rows = model.rows
    y = rows.y if rows.y_high is None else np.where(rows.y == rows.y_high, rows.y, np.nan)
    return np.where(rows.size > 0, y, 0), rows.size


def _weights(model: Model, size: NDArray) -> NDArray:
    return np.where(size > 0, model.outcome.weights(size), 0)


def _shares(model: Model, members: NDArray) -> NDArray:
    """Each row's share of its group, by trials or exposure; equal where the group has none."""
    weights = _weights(model, model.rows.size)
    weights = np.where(np.bincount(members, weights)[members] > 0, weights, 1)
    return weights / np.bincount(members, weights)[members]


def _totals(model: Model, members: NDArray, y: NDArray, size: NDArray) -> tuple[Columns, Columns]:
    """Each group's number of rows and observed value; and its summed counts, if they are counts."""
    outcome, weights = model.outcome, _weights(model, size)
    total = np.bincount(members, y if outcome.is_count else y * weights)
    weight = np.bincount(members, size if outcome.is_count else weights)
    data = dict(zip(outcome.keys, (total, weight), strict=True)) if outcome.is_count else {}
    return {"rows": np.bincount(members), "observed": total / weight}, data


def _labels(model: Model, members: NDArray, first: NDArray, levels: Sequence[str]) -> NDArray:
    """A group's name is that of its rows, if they share one that is not just a row's id."""
    rows = model.rows
    names = rows.shared_labels
    is_shared = np.bincount(members, names != names[first][members]) == 0
    is_named = (np.bincount(members) > 1) | (names[first] != [*map(" ".join, rows.ids[first])])
    is_own = is_shared.mean() > 0.5 and len(set(names[first])) > len(levels) / 2
    return np.where(is_shared & is_named & is_own, names[first], np.array(levels, object))


def _estimate(draws: NDArray, interval: float) -> Columns:
    moments = {"estimate": draws.mean(axis=1), "sd": draws.std(axis=1)}
    return moments | summaries.bounds(np.sort(draws, axis=1), interval)


def _effects(effect: NDArray, interval: float) -> Columns:
    """The effect on the link scale, and its rank, where 1 is the highest."""
    ranks = np.empty(effect.shape, np.int32)
    places = np.arange(1, len(effect) + 1, dtype=np.int32)[:, None]
    np.put_along_axis(ranks, np.argsort(-effect, axis=0), places, axis=0)
    ranks.sort(axis=1)
    numbers: Columns = {}
    middles = {"effect": effect.mean(axis=1), "rank": ranks[:, ranks.shape[1] // 2]}
    for name, ordered in (("effect", np.sort(effect, axis=1)), ("rank", ranks)):
        ends = summaries.bounds(ordered, interval)
        numbers |= {name: middles[name]} | {f"{name}_{end}": ends[end] for end in ends}
    return numbers
