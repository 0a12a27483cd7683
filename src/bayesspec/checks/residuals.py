"""Patterns in the residuals, each of which names a term that the model lacks.

A row's residual is its outcome's position among its replicas, which is uniform and independent
of everything if the model is right (Dunn and Smyth's randomised residual). Each pattern is an
F test of a small regression on those. It is reported if it is far beyond chance, and large.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.predictive import Predictive
from bayesspec.checks.terms import factor_term, level_term
from bayesspec.data.table import Table
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.model.population import curve_columns

SCORE, AGREEING_SCORE = 3.0, 1.65  # one test in 700 passes by chance, and one in 20
# Dependence that doubles the variance of an estimate.
INFLATION = 2.0
# Rows that share part of their id are repeated measures by design, so less evidence will do.
REPEATED_SCORE, REPEATED_INFLATION = 2.5, 1.5
# The share of the residuals' variance that a pattern must explain.
SLIGHT, CLEAR, MARKED = 0.02, 0.05, 0.1
SERIAL_CORRELATION = 1 / 3  # (1 + r) / (1 − r) is then `INFLATION`
FEWEST_ROWS, FEWEST_TO_SMOOTH, MOST_COLUMNS = 8, 8, 20
FEWEST_TO_COMPARE_SCATTER = 20
# Rows that rise or fall more often than this have been sorted by their outcome.
SORTED_SHARE = 0.85


@dataclass(frozen=True)
class Pattern:
    """A regression with `terms` coefficients, which explains a share of the variance."""

    share: float
    terms: int
    rows: int

    @property
    def ratio(self) -> float:
        """The F statistic."""
        return self.share / self.terms / max(1 - self.share, 1e-12) * self._freedom

    @property
    def score(self) -> float:
        """F as a standard normal score, by Paulson's cube-root approximation."""
        first, second, root = 2 / (9 * self.terms), 2 / (9 * self._freedom), self.ratio ** (1 / 3)
        return float(((1 - second) * root - 1 + first) / np.sqrt(second * root**2 + first))

    def exceeds(self, share: float, score: float = SCORE, inflation: float = INFLATION) -> bool:
        if self.terms < 1 or self._freedom < 3 or not self.share > 0:
            return False
        adjusted = 1 - (1 - self.share) * (self.rows - 1) / self._freedom
        return self.score > score and self.ratio > inflation and adjusted > share

    @property
    def _freedom(self) -> int:
        return self.rows - 1 - self.terms


type Candidates = Iterator[tuple[float, Finding]]  # each with its strength


def examine_residuals(model: Model, found: Predictive, size: str) -> Iterator[Finding]:
    """The strongest pattern of each kind. `size` is how the spec writes trials, exposure or se."""
    if model.is_fixed or len(found.rows) < FEWEST_ROWS:
        return
    table, residual = model.rows.table.take(found.rows), found.position - found.position.mean()
    numeric, others = (names[:MOST_COLUMNS] for names in curve_columns(model))
    shape = _strongest(_bends(table, residual, numeric))
    units = _strongest(_units(model, table, found, {*numeric, *others}))
    slopes = _strongest(_slopes(model, table, residual, numeric, others))
    # A series that wanders also seems to bend, but its neighbours stay alike around any bend.
    bent = [finding.values["column"] for finding in shape]
    rest = _around_bend(residual, table.numbers(bent[0])) if bent else residual
    runs = [] if units or slopes else _strongest(_runs(model, table, rest, numeric))
    runs = [finding for finding in runs if not bent or finding.values["column"] in bent]
    yield from (*(runs or shape), *units, *slopes)
    yield from _strongest(_with_size(model, residual, size))
    yield from _strongest(_unequal_scatter(model, table, residual, numeric, others))


def _strongest(candidates: Iterable[tuple[float, Finding]]) -> list[Finding]:
    return [finding for _, finding in sorted(candidates, key=lambda pair: -pair[0])[:1]]


def _bends(table: Table, residual: NDArray, numeric: list[str]) -> Candidates:
    for name in numeric:
        x = table.numbers(name)
        codes = _codes(x)
        if codes.max() < 2:
            continue
        ranks, scaled = _ranks(codes), 2 * (x - x.min()) / np.ptp(x) - 1
        for at, degree in ((scaled, 2), (ranks, 2), (ranks, min(4, codes.max()))):
            if (pattern := _along(residual, at, degree, beyond=1)).exceeds(SLIGHT):
                function = "smooth" if codes.max() >= FEWEST_TO_SMOOTH - 1 else "factor"
                term = f"{function}({quote_name(name)})"
                yield pattern.score, caution("bend", column=name, term=term)


def _around_bend(residual: NDArray, x: NDArray) -> NDArray:
    basis = np.polynomial.legendre.legvander(_ranks(_codes(x)), 4)
    return residual - basis @ np.linalg.lstsq(basis, residual)[0]


def _units(model: Model, table: Table, found: Predictive, in_curve: set[str]) -> Candidates:
    """Rows that share an id's value or a label, such as a player's seasons, and are alike.

    Breaking ties at random hides how alike single trials are, so the test is of mid-p values. Those
    of rare events have unequal variances, which can mislead it, so the residuals must agree.
    """
    ids = {table.spelling(name) for name in model.rows.id_columns}
    for name in [n for n in table.names if n in ids or not table.is_numeric(n)][:MOST_COLUMNS]:
        members = table.levels(name)[0]
        # A column that settles the outcome is the one that it was read from.
        is_outcome = name not in ids and np.allclose(_centred(model.evidence.y, members), 0)
        if name in in_curve or is_outcome:
            continue
        pattern, second = (_between(p - p.mean(), members) for p in (found.mid_p, found.position))
        bar = (REPEATED_SCORE, REPEATED_INFLATION) if name in ids else (SCORE, INFLATION)
        if pattern.exceeds(MARKED, *bar) and second.score > AGREEING_SCORE:
            yield pattern.score, caution("units", column=name, term=level_term(table, name))


def _slopes(
    model: Model, table: Table, residual: NDArray, numeric: list[str], others: list[str]
) -> Candidates:
    """Groups, or a factor's levels, that differ in a predictor's effect too."""
    for group in dict.fromkeys([*model.traits, *others]):
        members = table.levels(group)[0]
        within = _centred(residual, members)
        for name in (*numeric, *others):
            values = table.numbers(name) if name in numeric else table.levels(name)[0]
            if name in (group, *model.traits) or not (name in numeric or values.max() == 1):
                continue
            x = _centred(values - values.mean(), members)
            squares, products = np.bincount(members, x * x), np.bincount(members, x * within)
            varies = squares > 1e-9 * values.var()
            share = np.sum(products[varies] ** 2 / squares[varies]) / (within @ within)
            pattern = Pattern(share, int(varies.sum()), len(x) - int(members.max()))
            if pattern.exceeds(MARKED):
                one, by = quote_name(name), quote_name(group)
                one = one if name in numeric else factor_term(table, name)
                is_pooled = group in model.traits
                term = f"(0 + {one} | {by})" if is_pooled else f"{one}:{factor_term(table, group)}"
                yield pattern.score, caution("slopes", column=name, group=group, term=term)


def _runs(model: Model, table: Table, residual: NDArray, numeric: list[str]) -> Candidates:
    """Neighbours that miss the curve on one side: along a predictor or an id, or in the file."""
    rows = len(residual)
    steps = np.diff(model.outcome.observed(model.evidence.y, model.evidence.size))
    is_sorted = max(np.mean(steps > 0), np.mean(steps < 0)) > SORTED_SHARE * np.mean(steps != 0)
    ids = [n for n in model.rows.id_columns if n in table and table.is_numeric(n) and not is_sorted]
    times = (
        name for name in (*numeric, *ids) if len(np.unique(table.column(name).numbers)) == rows
    )
    orders: dict[str | None, NDArray] = {n: np.argsort(table.column(n).numbers) for n in times}
    # Single trials are often written with the successes first.
    is_free = not (is_sorted or model.curve.latents) and np.mean(steps == 0) < SORTED_SHARE
    if is_free and len(model.priors.coefficients) > 1:
        orders[None] = np.arange(rows)
    for name, order in orders.items():
        correlation = residual[order[1:]] @ residual[order[:-1]] / (residual @ residual)
        if correlation > max(SERIAL_CORRELATION, SCORE / np.sqrt(rows)):
            term = name and f"drift({quote_name(name)})"
            found = caution("runs", column=name, correlation=correlation, term=term)
            yield correlation + (name is not None), found


def _with_size(model: Model, residual: NDArray, size: str) -> Candidates:
    """Large rows that differ from small ones, as good batters get more at-bats."""
    codes = _codes(model.evidence.size)
    if (
        size
        and model.family.scales
        and codes.max()
        and (found := _along(residual, _ranks(codes), 1)).exceeds(MARKED)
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
        name in model.free_scales for name in (*model.family.scales, *model.outcome.scales)
    ):
        return
    distance = np.abs(residual) - np.abs(residual).mean()
    for name in numeric:
        codes = _codes(table.numbers(name))
        for degree, term in ((1, "{}"), (3, "spline({}, df=3)"))[
            : 1 + (codes.max() >= FEWEST_TO_SMOOTH)
        ]:
            pattern = _along(distance, _ranks(codes), degree, beyond=degree // 3)
            if pattern.exceeds(CLEAR):
                found = caution("unequal", column=name, term=term.format(quote_name(name)))
                yield pattern.score * degree, found  # The spline has the line within it.
    for name in (name for name in others if name not in model.traits):
        if (pattern := _between(distance, table.levels(name)[0])).exceeds(CLEAR):
            yield pattern.score, caution("unequal", column=name, term=factor_term(table, name))


def _codes(values: NDArray) -> NDArray:
    return np.unique(values, return_inverse=True)[1]


def _centred(values: NDArray, members: NDArray) -> NDArray:
    return values - (np.bincount(members, values) / np.bincount(members))[members]


def _between(residual: NDArray, members: NDArray) -> Pattern:
    within = _centred(residual, members)
    return Pattern(1 - (within @ within) / (residual @ residual), int(members.max()), len(members))


def _ranks(codes: NDArray) -> NDArray:
    """Mid-ranks from −1 to 1, which no single far value can lever."""
    counts = np.bincount(codes)
    return (2 * np.cumsum(counts) - counts)[codes] / len(codes) - 1


def _along(residual: NDArray, x: NDArray, degree: int, beyond: int = 0) -> Pattern:
    """What a polynomial in x explains, beyond one of a lower degree."""
    basis = np.linalg.qr(np.polynomial.legendre.legvander(x, degree))[0]
    squares = (residual @ basis) ** 2
    left = residual @ residual - squares[: beyond + 1].sum()
    return Pattern(squares[beyond + 1 :].sum() / left, int(degree - beyond), len(x) - beyond)
