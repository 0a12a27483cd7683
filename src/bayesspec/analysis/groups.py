"""The table of groups: one line for each hospital, player or team that the model tells apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import Fits
from bayesspec.analysis.row_table import RowTable
from bayesspec.data.rows import Rows
from bayesspec.engines import budget
from bayesspec.model.arrays import median
from bayesspec.model.model import Model
from bayesspec.model.parameters import thin
from bayesspec.model.population import typical_design
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.latent import LatentTerm, Loading, memberships
from bayesspec.questions.partition import Partition
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import blocks, in_order


def group_tables(fit: Fit) -> dict[str, RowTable]:
    """By grouping. Terms that are grouped by the same columns share a table."""
    sharing: dict[str, list[LatentTerm]] = {}
    for term in fit.model.curve.latents:
        if term.by:
            sharing.setdefault(term.grouping, []).append(term)
    plain = {name: terms for name, terms in sharing.items() if terms[0].needs_every_column}
    groups = [Partition.of(fit.model.rows, terms[0].by) for terms in plain.values()]
    shares = [_shares(fit.model, each.codes) for each in groups]
    curves = _averages(fit, fit.simulation.design, groups, shares) if groups else []
    found = {
        name: _of_grouping(fit, plain[name], group, own, curve)
        for name, group, own, curve in zip(plain, groups, shares, curves, strict=True)
    }
    return {name: found.get(name) or _of_sides(fit, terms) for name, terms in sharing.items()}


def group_columns(groups: Mapping[str, RowTable]) -> Columns:
    """The tables of all groupings, one below another."""

    def columns(grouping: str, table: RowTable) -> Columns:
        ids = [*map(":".join, zip(*table.names.values(), strict=True))]
        names = {"grouping": np.full(len(ids), grouping, object), "id": np.array(ids, object)}
        return names | {"label": table.labels} | table.numbers | table.data

    return join_columns([columns(grouping, table) for grouping, table in groups.items()])


def average_curve(fit: Fit) -> Columns:
    """The curve averaged over all of a fit's rows: its line under `separately`, and its draws."""
    rows = np.arange(len(fit.model.rows))
    weights, curve = _shares(fit.model, np.zeros_like(rows)), fit.simulation.curve
    parts = (weights[b] @ curve(rows[b]) for b in blocks(len(rows), fit.posterior.draws))
    draws = sum(parts, np.zeros((1, 1)))
    return _estimate(fit, draws) | {"draws": draws.astype(np.float32)}


def separate_groups(fits: Fits, averages: Sequence[Columns]) -> RowTable:
    groups = [fit.group for fit in fits if fit.group]
    members = np.repeat(np.arange(len(fits)), [len(fit.model.rows) for fit in fits])
    outcomes = np.concatenate([_outcomes(fit.model.rows) for fit in fits], axis=1)
    counts, data = _totals(fits.model, members, *outcomes)
    names = {groups[0].column: np.array([group.value for group in groups], object)}
    labels = np.array([group.label for group in groups], object)
    numbers = join_columns([{k: v for k, v in own.items() if k != "draws"} for own in averages])
    typical = median(numbers["estimate"])
    numbers["chance_higher"] = np.array([np.mean(own["draws"] > typical) for own in averages])
    return RowTable(names, labels, counts | numbers, data)


def data_of_groups(model: Model, rows: Rows, groups: Partition) -> RowTable:
    """The groups' names and data, with no estimates."""
    counts, data = _totals(model, groups.codes, *_outcomes(rows))
    return RowTable(
        dict(zip(groups.columns, groups.ids.T, strict=True)), groups.labels, counts, data
    )


def _averages(
    fit: Fit, design: Design, groupings: Sequence[Partition], shares: Sequence[NDArray]
) -> list[NDArray]:
    """Each grouping's mean curves, (group, draw), from one pass over the rows."""
    simulation, sizes = fit.simulation, [len(each.ids) for each in groupings]
    starts = np.cumsum(sizes) - sizes
    members = np.array([each.codes for each in groupings]) + starts[:, None]
    order, stacked = np.argsort(members[np.argmax(sizes)], kind="stable"), np.array(shares)

    def of_block(block: slice) -> tuple[NDArray, NDArray]:
        rows = order[block]
        present, codes = np.unique(members[:, rows].T, return_inverse=True)
        entries = stacked[:, rows].T.ravel(), codes.ravel(), np.arange(len(rows) + 1) * len(sizes)
        weights = scipy.sparse.csc_array(entries, (len(present), len(rows)))
        return present, weights @ simulation.curve_at(design.take(rows))

    totals = np.zeros((sum(sizes), simulation.draws))
    for present, part in in_order(of_block, blocks(len(order), simulation.draws)):
        totals[present] += part
    return np.split(totals, starts[1:])


def _of_grouping(
    fit: Fit, terms: Sequence[LatentTerm], groups: Partition, shares: NDArray, estimate: NDArray
) -> RowTable:
    model, members = fit.model, groups.codes
    weights = scipy.sparse.csr_array((shares, (members, np.arange(len(members)))))
    without = _without(model, terms[0])
    if model.links:  # Categories have no one link scale, so their effect is on the score itself.
        effect = estimate - _averages(fit, without, [groups], [shares])[0]
    else:
        effect = sum(
            (weights @ own.matrix(term.size))
            @ np.vstack([fit.posterior.parameters[each.name] for each in term.effects])
            for term, own in zip(model.curve.latents, model.design.loadings, strict=True)
            if term in terms
        )
    table = data_of_groups(model, model.rows, groups)
    numbers = {"expected": weights @ _mean_curves(fit.simulation, without)}
    numbers |= _estimate(fit, estimate) | _effects(fit, effect)
    return replace(table, numbers=table.numbers | numbers)


def _mean_curves(simulation: Simulation, design: Design) -> NDArray:
    """Each row's posterior mean. Rows that agree in several draws are alike, and computed once."""
    few = simulation.with_parameters(thin(simulation.parameters, budget.ALIKE))
    keys = few.curve_at(design).sum(axis=1)
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    parts = in_order(
        lambda block: simulation.curve_at(design.take(firsts[block])).mean(axis=1),
        blocks(len(firsts), simulation.draws),
    )
    return np.concatenate([*parts])[which]


def _without(model: Model, term: LatentTerm) -> Design:
    """The design less this grouping's own terms. `team` keeps those of `team:player`."""
    pairs = zip(model.curve.latents, model.design.loadings, strict=True)
    loadings = (
        Loading.nothing(len(t.effects), len(model.rows)) if t.grouping == term.grouping else own
        for t, own in pairs
    )
    return replace(model.design, loadings=tuple(loadings))


def _of_sides(fit: Fit, terms: Sequence[LatentTerm]) -> RowTable:
    """Each side's estimate is against an average side, with nothing else to help either.

    A strength that changes is averaged over the side's games.
    """
    model, term, typical = fit.model, terms[0], typical_design(fit.model, {})
    each = [
        np.sum([own.of_each_group.times([part.posterior.parameters[own.name]]) for own in terms], 0)
        for part in fit.parts.values()
    ]
    strength = np.array(each) if model.links else each[0]
    known = {label: place for place, label in enumerate(term.levels)}
    sides = memberships(term.spec, model.rows.table, known)[0].ravel()
    y, size, count = _outcomes(model.rows)
    both = sides, np.append(y, model.outcome.mirrored(y, size)), *np.tile([size, count], 2)
    counts, data = _totals(model, *(part[sides < len(known)] for part in both))
    estimate, even = (fit.simulation.curve_at(typical, x) for x in (strength, 0 * strength))
    numbers = counts | {"expected": even.mean(axis=1)} | _estimate(fit, estimate)
    numbers |= _effects(fit, estimate - even if model.links else strength)
    labels = np.array(term.levels, object)
    return RowTable({"side": labels}, labels, numbers, data)


def _outcomes(rows: Rows) -> tuple[NDArray, NDArray, NDArray]:
    """Each row's outcome, size and count. An outcome that is known as a range has no one value."""
    y = rows.y if rows.y_high is None else np.where(rows.y == rows.y_high, rows.y, np.nan)
    return np.where(rows.size > 0, y, 0), rows.size, rows.frequencies


def _shares(model: Model, members: NDArray) -> NDArray:
    """Each row's share of its group, by trials or exposure; equal where the group has none."""
    weights = model.weights(model.rows)
    weights = np.where(np.bincount(members, weights)[members] > 0, weights, model.rows.frequencies)
    return weights / np.bincount(members, weights)[members]


def _totals(
    model: Model, members: NDArray, y: NDArray, size: NDArray, count: NDArray
) -> tuple[Columns, Columns]:
    """Each group's number of rows and observed value; and its sums, if outcomes add up."""
    outcome = model.outcome
    weights = np.where(size > 0, outcome.weights(size), 0) * count
    total = np.bincount(members, y * (count if outcome.is_total else weights))
    weight = np.bincount(members, size * count if outcome.is_total else weights)
    data = {outcome.keys[0]: total} if outcome.is_count else {}
    data |= {outcome.keys[1]: weight} if outcome.is_total else {}
    return {"rows": np.bincount(members, count).astype(int), "observed": total / weight}, data


def _estimate(fit: Fit, draws: NDArray) -> Columns:
    found = fit.summarise(draws, like="curve", as_one=True)
    return {"estimate": found["value"]} | {name: found[name] for name in ("sd", "lower", "upper")}


def _effects(fit: Fit, effect: NDArray) -> Columns:
    """The effect on the link scale, its rank (1 is the highest), its ratio, and P(effect > 0)."""
    ranks = np.empty(effect.shape, np.float32)
    places = np.arange(1, len(effect) + 1)[:, None]
    np.put_along_axis(ranks, np.argsort(-effect, axis=0), places, axis=0)
    quantities = {"effect": (effect, "intercept"), "rank": (ranks, "rank(curve)")}
    if not (fit.model.outcome.link.has_units or fit.model.links):
        quantities["ratio"] = np.exp(effect), "exp(intercept)"
    numbers: Columns = {}
    for name, (draws, like) in quantities.items():
        found = fit.summarise(draws, like, as_one=True)
        numbers |= {name: found["value"]} | {f"{name}_{e}": found[e] for e in ("lower", "upper")}
    return numbers | {"chance_higher": np.mean(effect > 0, axis=1)}
