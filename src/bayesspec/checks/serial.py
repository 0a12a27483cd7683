"""Serial correlation: neighbours in time that miss the curve on one side, within groups or not."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.patterns import (
    INFLATION,
    MOST_COLUMNS,
    REPEATED_INFLATION,
    Candidates,
    centred,
    codes_of,
)
from bayesspec.data.table import Table
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.model.terms.latent import group_codes

# Rows that rise or fall more often than this have been sorted by their outcome.
SORTED_SHARE = 0.85


def runs(
    model: Model, table: Table, residual: NDArray, slopes: list[Finding], score: float
) -> Candidates:
    """Groups whose slopes differ also show runs, so those of `slopes` are taken out first."""
    sloping: dict[tuple, str] = {(each.values["group"],): each.values["column"] for each in slopes}
    for time, by, members in _series(model, table):
        times = codes_of(table.column(time).numbers) if time else np.arange(len(residual))
        order = np.unique(members * len(times) + times, return_index=True)[1]
        if 2 * len(order) <= len(times):
            continue  # Most times are tied, so rows have no one order.
        x: NDArray = np.zeros(len(times))
        if name := sloping.get(by):
            x = table.numbers(name) if table.is_numeric(name) else table.levels(name)[0]
        correlation, error = serial_correlation(residual[order], members[order], x[order])
        # A group's own slopes already allow for most of what runs would do to an interval.
        is_guarded = any(t.by == by and getattr(t, "slopes", ()) for t in model.curve.latents)
        is_guarded |= name == time
        inflation = REPEATED_INFLATION if by and not is_guarded else INFLATION  # (1 + r) / (1 − r)
        if correlation > max((inflation - 1) / (inflation + 1), score * error):
            within = ":".join(map(quote_name, by))
            term = time and f"drift({quote_name(time)}{f' | {within}' if by else ''})"
            found = caution("runs", column=time, by=by, correlation=correlation, term=term)
            yield correlation + (time is not None), found


def serial_correlation(residual: NDArray, members: NDArray, x: NDArray) -> tuple[float, float]:
    """1 − d / 2 around each group's line in x, and its sd by chance. Rows are in order.

    d is the panel Durbin-Watson ratio Σ (e_t − e_t−1)² / Σ e² (Bhargava, Franzini and
    Narendranathan 1982). Centring T rows biases their plain correlation by −1 / (T − 1), so each
    sum is divided by its mean under independence: 2 (T − 1) − Σ Δx² / Σ x² above, and the
    degrees of freedom ν below. The variance is von Neumann's, Σ (T − 2) / (ν (ν + 2)).
    """
    e, x, follows = centred(residual, members), centred(x, members), np.diff(members) == 0
    length = np.sqrt(np.bincount(members, x * x))
    is_sloped = length > 1e-9 * length.max()
    x = x / np.where(is_sloped, length, np.inf)[members]
    e = e - x * np.bincount(members, x * e)[members]
    freedom, groups = follows.sum() - is_sloped.sum(), len(length)
    surplus = np.maximum(np.bincount(members) - is_sloped - 2, 0).sum()
    if not surplus or not e.any():
        return 0.0, np.inf
    steps = np.sum(np.diff(e)[follows] ** 2) / np.sum(2 - np.diff(x)[follows] ** 2)
    # A level for each time ties the groups together, and leaves one fewer that is free.
    variance = surplus / (freedom * (freedom + 2)) * groups / max(groups - 1, 1)
    return float(1 - steps * freedom / (e @ e)), float(np.sqrt(variance))


def _series(model: Model, table: Table) -> Iterator[tuple[str | None, tuple[str, ...], NDArray]]:
    """Each time, or None for the file's order, with grouping columns and each row's group."""
    steps = np.diff(model.outcome.observed(model.evidence.y, model.evidence.size))
    is_sorted = max(np.mean(steps > 0), np.mean(steps < 0)) > SORTED_SHARE * np.mean(steps != 0)
    numeric, others = (names[:MOST_COLUMNS] for names in curve_columns(model))
    ids = [table.resolve(name) for name in model.rows.id_columns if name in table]
    latents = model.curve.latents
    groupings = [term.by for term in latents if term.needs_every_column]
    groupings += [(name,) for name in (*others, *ids)]
    members = cache(lambda by: group_codes([*map(Name, by)], table)[0])
    for time in filter(table.is_numeric, dict.fromkeys([*numeric, *others, *ids])):
        rest = tuple(name for name in ids if name != time) if time in ids else ()
        taken = [term.by for term in latents if term.name.startswith(f"drift({time}")]
        # In sorted rows, a lone id may be the outcome's rank.
        taken += [()] * bool(is_sorted and time not in numeric)
        for by in dict.fromkeys([(), *groupings, rest]):
            if time not in by and by not in taken:
                yield time, by, members(by)
    # Single trials are often written with the successes first.
    is_free = not (is_sorted or latents) and np.mean(steps == 0) < SORTED_SHARE
    if is_free and len(model.priors.coefficients) > 1:
        yield None, (), members(())
