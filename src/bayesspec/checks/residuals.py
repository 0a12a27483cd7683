"""Patterns in the residuals, each of which names a term that the model lacks.

A row's residual is its outcome's position among its replicas, which is uniform and independent
of everything if the model is right (Dunn and Smyth's randomised residual). Each pattern is an
F test of a small regression on those. It is reported if it is far beyond chance, and large.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.cycles import cycles
from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.patterns import (
    AGREEING_SCORE,
    CLEAR,
    INFLATION,
    MARKED,
    MOST_COLUMNS,
    REPEATED_INFLATION,
    REPEATED_SCORE,
    SCORE,
    SLIGHT,
    Candidates,
    Pattern,
    along,
    among,
    between,
    centred,
    codes_of,
    ranks_of,
)
from bayesspec.checks.predictive import Predictive
from bayesspec.checks.serial import runs
from bayesspec.checks.stopping import stopped_by
from bayesspec.checks.terms import factor_term, level_term, process_times
from bayesspec.data.table import Table
from bayesspec.language.quoting import quote_name, quote_text
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns
from bayesspec.model.terms.columns import columns_in
from bayesspec.model.terms.groups import Grouping

FEWEST_ROWS, FEWEST_TO_SMOOTH, FEWEST_TO_COMPARE_SCATTER = 8, 8, 20


def examine_residuals(
    model: Model, found: Predictive, size: str, ahead: Table | None, fits: int = 1
) -> Iterator[Finding]:
    """The strongest pattern of each kind, among the rows that the curve is learned from.

    `size` is how the spec writes trials, exposure or se, and `ahead` has the forecast rows. Among
    several `fits`, a pattern must be that many times as rare by chance (Bonferroni).
    """
    if model.is_fixed or len(found.rows) < FEWEST_ROWS:
        return
    table, residual = model.rows.table.take(found.rows), found.position - found.position.mean()
    numeric, others = (names[:MOST_COLUMNS] for names in curve_columns(model))
    score = among(fits)
    strongest = partial(_strongest, least=score if fits > 1 else 0)
    shape = strongest(_bends(model, table, residual, numeric, ahead))
    units = strongest(_units(model, table, found, {*numeric, *others}, ahead))
    slopes = strongest(_slopes(model, table, residual, numeric, others))
    # A series that wanders also seems to bend or slope, but neighbours stay alike around either.
    bent = [finding.values["column"] for finding in shape]
    rest = _around_bend(residual, table.numbers(bent[0])) if bent else residual
    serial = [] if units else _strongest(runs(model, table, rest, slopes, score))
    for time, by in [(finding.values["column"], finding.values["by"]) for finding in serial]:
        if by:
            slopes = [finding for finding in slopes if (finding.values["group"],) != by]
        elif slopes or (bent and time not in bent):
            serial = []
        else:
            shape = []
    if cycle := strongest(cycles(model, table, residual)):  # It also looks like runs or a bend.
        serial, shape = cycle, [each for each in shape if bent[0] != cycle[0].values["column"]]
    yield from (*serial, *shape, *units, *(slopes or strongest(_cells(model, table, found))))
    if not stopped_by(model):
        yield from strongest(_with_size(model, residual, size))
        yield from strongest(_unequal_scatter(model, table, residual, numeric, others))


def _strongest(candidates: Iterable[tuple[float, Finding]], least: float = 0) -> list[Finding]:
    ranked = sorted(candidates, key=lambda pair: -pair[0])
    return [finding for strength, finding in ranked[:1] if strength > least]


def _bends(
    model: Model, table: Table, residual: NDArray, numeric: list[str], ahead: Table | None
) -> Candidates:
    for name in numeric:
        x = table.numbers(name)
        codes = codes_of(x)
        if codes.max() < 2:
            continue
        ranks, scaled = ranks_of(codes), 2 * (x - x.min()) / np.ptp(x) - 1
        for at, degree in ((scaled, 2), (ranks, 2), (ranks, min(4, codes.max()))):
            if (pattern := along(residual, at, degree, beyond=1)).exceeds(SLIGHT):
                term, replaced = _bend_term(model, name, codes.max() + 1, ahead)
                yield pattern.score, caution("bend", column=name, term=term, replaced=replaced)


def _bend_term(model: Model, name: str, values: int, ahead: Table | None) -> tuple[str, list[str]]:
    """A freer term in a column, and the written terms that it would repeat."""
    table, column = model.rows.table, quote_name(name)
    own = [
        (term.written.text, piece.kind)
        for term in model.curve.formula.common.terms
        for piece in term.pieces
        if len(term.pieces) == 1 and columns_in(piece, table) == {name}
    ]
    is_smooth = any(term.name == f"smooth({name})" for term in model.curve.latents)
    if is_smooth or name in process_times(model):
        return f"walk({column})", []
    if values >= FEWEST_TO_SMOOTH:
        return f"smooth({column})", [text for text, kind in dict(own).items() if kind == "spline"]
    term = level_term(model, name, ahead)
    return term, [*dict(own)] if term.startswith("factor") else []


def _around_bend(residual: NDArray, x: NDArray) -> NDArray:
    basis = np.polynomial.legendre.legvander(ranks_of(codes_of(x)), 4)
    return residual - basis @ np.linalg.lstsq(basis, residual)[0]


def _units(
    model: Model, table: Table, found: Predictive, in_curve: set[str], ahead: Table | None
) -> Candidates:
    """Rows that share an id's value or a label, such as a player's seasons, and are alike.

    Breaking ties at random hides how alike single trials are, so the test is of mid-p values. Those
    of rare events have unequal variances, which can mislead it, so the residuals must agree.
    """
    ids = {table.spelling(name) for name in model.rows.id_columns}
    repeated = among(max(len(ids - in_curve), 1), REPEATED_SCORE)
    # Tukey's λ = 0.14 gives nearly normal scores. Uniform ones mislead the test in few rows.
    scores = found.mid_p**0.14 - (1 - found.mid_p) ** 0.14
    for name in [n for n in table.names if n in ids or not table.is_numeric(n)][:MOST_COLUMNS]:
        members = table.levels(name)[0]
        if name in in_curve or (name not in ids and settles_outcome(model, members)):
            continue
        pattern, second = (between(p - p.mean(), members) for p in (scores, found.position))
        bar = (repeated, REPEATED_INFLATION) if name in ids else (SCORE, INFLATION)
        if pattern.exceeds(MARKED, *bar) and second.score > AGREEING_SCORE:
            yield pattern.score, caution("units", column=name, term=level_term(model, name, ahead))


def settles_outcome(model: Model, members: NDArray) -> bool:
    """Whether groups fix the outcome, or whether it is censored, as a column behind it does."""
    parts = model.evidence.y, (model.evidence.widths > 0) * 1.0
    return any(np.ptp(part) and np.allclose(centred(part, members), 0) for part in parts)


def _cells(model: Model, table: Table, found: Predictive) -> Candidates:
    """Rows that share a group and another group or level: the F test of their interaction.

    Inner labels that every outer group reuses look the same, so nesting is offered too. The
    outer grouping is then the one whose own levels differ more.
    """
    terms = [term for term in model.curve.latents if isinstance(term, Grouping)]
    groups = [term.by[0] for term in terms if len(term.by) == 1]
    plain = {term.by for term in terms} - {term.by for term in terms if term.slopes}
    factors = [name for key in model.curve.predictors.levels for name in columns_in(key, table)]
    levels = {name: table.levels(name)[0] for name in [*groups, *factors] if groups}
    for pair in combinations([*levels][:MOST_COLUMNS], 2):
        if pair[0] not in groups or any({*pair} <= {*term.by} for term in model.curve.latents):
            continue
        first, second = (levels[name] for name in pair)
        cells = codes_of(first * len(first) + second)
        pattern, other = (
            between(centred(centred(p, first), second), cells, int(first.max() + second.max()))
            for p in (found.mid_p, found.position)
        )
        if pattern.exceeds(MARKED) and other.score > AGREEING_SCORE:
            y = model.outcome.observed(model.evidence.y, model.evidence.size)
            ordered = sorted(pair, key=lambda name: -between(y - y.mean(), levels[name]).ratio)
            may_nest = {(name,) for name in pair} <= plain
            outer, inner = map(quote_name, ordered if may_nest else pair)
            yield pattern.score, caution("cells", outer=outer, inner=inner, may_nest=may_nest)


def _slopes(
    model: Model, table: Table, residual: NDArray, numeric: list[str], others: list[str]
) -> Candidates:
    """Groups, or a factor's levels, that differ in a predictor's effect too."""
    for group in dict.fromkeys([*model.traits, *others]):
        members = table.levels(group)[0]
        within = centred(residual, members)
        for name in (*numeric, *others):
            values = table.numbers(name) if name in numeric else table.levels(name)[0]
            if name in (group, *model.traits) or not (name in numeric or values.max() == 1):
                continue
            x = centred(values - values.mean(), members)
            squares, products = np.bincount(members, x * x), np.bincount(members, x * within)
            varies = squares > 1e-9 * values.var()
            share = np.sum(products[varies] ** 2 / squares[varies]) / (within @ within)
            pattern = Pattern(share, int(varies.sum()), len(x) - int(members.max()))
            if pattern.exceeds(MARKED):
                one, by = quote_name(name), quote_name(group)
                if group not in model.traits:
                    one = one if name in numeric else factor_term(table, name)
                    term = f"{one}:{factor_term(table, group)}"
                else:  # One effect, so that no sd or correlation of the group's is named twice.
                    level = table.levels(name)[1][-1]
                    level = level if table.is_numeric(name) else quote_text(level)
                    term = f"(0 + {one if name in numeric else f'I({one} == {level})'} | {by})"
                yield pattern.score, caution("slopes", column=name, group=group, term=term)


def _with_size(model: Model, residual: NDArray, size: str) -> Candidates:
    """Large rows that differ from small ones, as good batters get more at-bats."""
    codes = codes_of(model.evidence.size)
    if (
        size
        and model.family.scales
        and codes.max()
        and (found := along(residual, ranks_of(codes), 1)).exceeds(MARKED)
    ):
        rises = bool(codes @ residual > 0)
        yield (
            found.score,
            caution("size", size=size, rises=rises, term=f"log({size})"),
        )


def _unequal_scatter(
    model: Model, table: Table, residual: NDArray, numeric: list[str], others: list[str]
) -> Candidates:
    """Levene's test: the distance from the middle, by a factor's level or along a predictor."""
    if len(residual) < FEWEST_TO_COMPARE_SCATTER:
        return
    if model.curve.scatter or not any(
        name in model.free_scales for name in (*model.family.scales, "noise")
    ):
        return
    distance = np.abs(residual) - np.abs(residual).mean()
    for name in numeric:
        codes = codes_of(table.numbers(name))
        for degree, term in ((1, "{}"), (3, "spline({}, df=3)"))[
            : 1 + (codes.max() >= FEWEST_TO_SMOOTH)
        ]:
            pattern = along(distance, ranks_of(codes), degree, beyond=degree // 3)
            if pattern.exceeds(CLEAR):
                found = caution("unequal", column=name, term=term.format(quote_name(name)))
                yield pattern.score * degree, found  # The spline has the line within it.
    for name in (name for name in others if name not in model.traits):
        if (pattern := between(distance, table.levels(name)[0])).exceeds(CLEAR):
            yield pattern.score, caution("unequal", column=name, term=factor_term(table, name))
