"""Whether a `value` has the right likelihood: its skew, bounds, zeros, levels and tails.

A mean survives a wrong likelihood far better than a forecast does. So a better one is a caution
only where an answer could change, and otherwise a note.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.misfit import curve_moments
from bayesspec.checks.predictive import Predictive
from bayesspec.checks.rivals import CLEAR_GAIN, Rival, fit_rival, some_rows
from bayesspec.checks.survival import miss_of_law
from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.outcomes import LIKELIHOODS
from bayesspec.model.simulation import Simulation

FEWEST_ROWS, MOST_LEVELS, ROWS_PER_LEVEL = 10, 11, 4
# Zeros are a spike if there are this many, and this many times as many as of any other value.
FEWEST_ZEROS, SPIKE, MANY_ZEROS = 5, 3, 0.1
ODD_SHAPE = 1.5  # a normal score of the residuals' skewness or kurtosis, which earns rivals a fit
COCHRAN = 25  # A mean of n values is nearly normal if n > 25 skewness² (Cochran 1977).
LOPSIDED = 0.2  # Kelly's skewness, of the deciles, which a few outliers do not move
REACH, OTHER_VARIANCE = 2.0, 1.5  # sds of the curve; a ratio of two laws' variances
# Beyond this mean leverage the curve follows the rows, and residuals no longer show their law.
MOST_LEVERAGE = 0.25


def examine_values(simulation: Simulation, found: Predictive, predicts: bool) -> Iterator[Finding]:
    """`predicts` is whether the run says anything of single outcomes."""
    model, evidence = simulation.model, simulation.model.evidence
    outcome, y = model.outcome, evidence.y
    if not outcome.has_noise or model.family.scales or len(y) < FEWEST_ROWS or not np.ptp(y):
        return
    levels, counts = np.unique(y, return_counts=True)
    is_plain = outcome.link.has_units and evidence.ends is None
    is_few = len(levels) <= min(MOST_LEVELS, len(y) / ROWS_PER_LEVEL)
    if is_plain and is_few and not (np.ptp(evidence.size) or (y % 1).any()):
        if np.ptp(y) < MOST_LEVELS:
            matters = predicts or _passes(simulation, levels[0], levels[-1])
            yield _graded(matters, "few levels", levels=levels.tolist())
    elif is_plain and levels[0] == 0 and counts[0] >= max(FEWEST_ZEROS, SPIKE * counts[1:].max()):
        rows = some_rows(simulation)
        if rivals := _rivals(simulation, rows[y[rows] > 0], needs_zeros=True):
            matters = predicts or counts[0] >= MANY_ZEROS * len(y) or _is_fragile(simulation)
            yield _graded(matters, "exact zeros", zeros=counts[0], rows=len(y), law=rivals[0].name)
    elif not outcome.link.has_units or not is_plain or _is_odd(found) or _is_share(y):
        yield from _compare(simulation, predicts)


def _graded(matters: object, kind: str, **values: object) -> Finding:
    return Finding("caution" if matters else "note", kind, values)


def _is_share(y: NDArray) -> bool:
    return bool(y.min() > 0 and y.max() < 1)


def _is_odd(found: Predictive) -> bool:
    """Neyman's smooth test: the third and fourth Legendre polynomials of uniform positions."""
    terms = np.polynomial.legendre.legvander(2 * found.position - 1, 4)[:, 3:] * np.sqrt([7, 9])
    return bool(np.abs(terms.sum(axis=0)).max() > ODD_SHAPE * np.sqrt(len(terms)))


def _compare(simulation: Simulation, predicts: bool) -> Iterator[Finding]:
    model, rows = simulation.model, some_rows(simulation)
    (curve, variance), evidence = curve_moments(simulation)[:, rows], model.evidence.take(rows)
    own = fit_rival(evidence, curve, simulation)
    error = model.outcome.error_variance(own.law.mu, evidence.size[:, None], own.law.scales)
    if not np.isfinite(own.log_likelihood) or np.mean(variance / error[:, 0]) > MOST_LEVERAGE:
        return
    low, middle, high = np.quantile(evidence.y - own.law.mu[:, 0], [0.1, 0.5, 0.9])
    is_lopsided = abs(high + low - 2 * middle) > LOPSIDED * (high - low)
    better = [
        rival
        for rival in _rivals(simulation, rows, needs_zeros=not model.outcome.link.has_units)
        if rival.log_likelihood > own.log_likelihood + CLEAR_GAIN
        and not (is_lopsided and rival.evidence.outcome.link.has_units)
    ]
    is_survival = evidence.ends is not None and np.isinf(evidence.widths).any()
    if (is_survival or not model.outcome.link.has_units) and (miss := _miss(own)):
        law = next((rival.name for rival in better if not _miss(rival)), None)
        yield caution("survival", gap=miss, own=own.name, law=law, is_survival=is_survival)
    elif better:
        outcome, best = model.outcome, better[0]
        low, high = best.evidence.outcome.support
        if outcome.link.has_units and np.isfinite(low) and evidence.ends is None:
            matters = _passes(simulation, low, high) or _is_fragile(simulation)
        else:
            matters = _moves(own, best, variance * len(model.informative) / len(rows))
        bounds = None if (low, high) == outcome.support else (low, high)
        values = {"own": own.name, "law": best.name, "bounds": bounds}
        yield _graded(matters or predicts, "likelihood", has_tails=np.isinf(low), **values)


def _rivals(simulation: Simulation, rows: NDArray, needs_zeros: bool) -> list[Rival]:
    """Every other likelihood that can give these rows, fitted; the best first."""
    model, fitted = simulation.model, curve_moments(simulation)[0, rows]
    own, found = model.evidence.take(rows), []
    for kind in LIKELIHOODS.values():
        is_other = kind.outcome == model.outcome.outcome and kind.name != model.outcome.name
        if not is_other or (needs_zeros and not kind.takes_zeros):
            continue
        evidence, (low, high) = replace(own, outcome=kind()), kind().support
        if own.ends is not None:
            within = evidence.outcome.within(own.ends[0], own.ends[1], own.size)
            evidence = replace(evidence, y=np.where(own.widths > 0, within, own.y))
        if low < evidence.y.min() and evidence.y.max() < high:
            is_same = kind.link is model.outcome.link
            curve = (
                fitted if is_same else _on_link(evidence, model.outcome.link.inverse(NUMPY, fitted))
            )
            found.append(fit_rival(evidence, curve, simulation))
    return sorted(found, key=lambda rival: -rival.log_likelihood)


def _on_link(evidence: Evidence, means: NDArray) -> NDArray:
    """Least squares on another link, with the fitted means to stand for any latent terms."""
    y, forward = evidence.y, evidence.outcome.link.forward
    columns = np.c_[np.ones(len(y)), evidence.design.matrix, forward(means.clip(y.min(), y.max()))]
    return columns @ np.linalg.lstsq(columns, forward(y))[0]


def _miss(rival: Rival) -> float:
    """Only exact and right-censored rows have a Kaplan-Meier curve."""
    evidence = rival.evidence
    if evidence.ends is not None and np.isfinite(evidence.ends[1, evidence.widths > 0]).any():
        return 0.0
    below = rival.law.cdf(evidence.y[:, None], evidence.size[:, None])[:, 0]
    return miss_of_law(below, evidence.widths > 0)


def _passes(simulation: Simulation, low: float, high: float) -> bool:
    """Whether the curve's interval reaches beyond the bounds at any row."""
    curve, variance = curve_moments(simulation)
    reach = REACH * np.sqrt(variance)
    return bool(((curve - reach < low) | (curve + reach > high)).any())


def _is_fragile(simulation: Simulation) -> bool:
    """Whether too few rows stand behind a typical point of the curve, for their skewness."""
    (curve, variance), evidence = curve_moments(simulation), simulation.model.evidence
    residual = evidence.y - curve
    skewness = np.mean(residual**3) / np.mean(residual**2) ** 1.5
    return bool(np.mean(residual**2) / variance.mean() < COCHRAN * skewness**2)


def _moves(own: Rival, other: Rival, variance: NDArray) -> bool:
    """Whether the curve would move by its own sd, or rows would scatter far more or less."""
    forward, size = own.evidence.outcome.link.forward, own.evidence.size[:, None]
    shifts = (forward(other.law.mu) - forward(own.law.mu))[:, 0]
    if np.mean(shifts**2) > variance.mean():
        return True
    marks = (np.arange(1000) + 0.5) / 1000
    first, second = (each.law.take(0).quantile(marks, size[:1]).var() for each in (own, other))
    return bool(max(first / second, second / first) > OTHER_VARIANCE)
