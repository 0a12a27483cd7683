"""Whether rows lie further from the curve than the model allows."""

import math
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, caution
from bayesspec.checks.patterns import SCORE
from bayesspec.checks.predictive import (
    FALSE_ALARM_RATE,
    Predictive,
    distance_from_uniform,
    total_gaps,
)
from bayesspec.checks.stopping import stopped_by
from bayesspec.engines import budget
from bayesspec.language.quoting import quote_name
from bayesspec.model.arrays import NUMPY
from bayesspec.model.identify import is_one_trial_each
from bayesspec.model.model import Model
from bayesspec.model.parameters import thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.threads import blocks

# Fewer misfits than this share of the rows are only noted: large real data always have some.
NOTABLE_SHARE = 0.01
# A fixed prior that has less weight than this in a row's estimate may miss it, and do no harm.
HARMLESS_SHRINKAGE = 0.1
# Scatter is excessive at a normal score with p = 0.005, if it also narrows intervals by a tenth.
EXCESSIVE_SCORE, EXCESSIVE_RATIO = 2.58, 1.25
# One row is an outlier if it has this share of all squared residuals, far beyond chance.
OUTLIER_SHARE, OUTLIER_RATE = 0.25, 0.002
# One row levers a slope if it has this share of its predictor's sum of squares.
LEVER_SHARE, FEWEST_TO_LEVER = 0.7, 10
MANY_LEVELS, FEWEST_EVENTS, FEWEST_VALUES = 20, 5, 3  # the last two are for a typical level
# A distance between distribution functions that matters, and √rows times one at p = 0.001.
SHAPE_DISTANCE, SHAPE_SCORE = 0.08, 1.95

_MOMENTS = WeakKeyDictionary[Simulation, NDArray]()  # Several checks need them.


def examine_predictions(
    models: Sequence[Model], found: Predictive, labels: NDArray, shrinkage: NDArray
) -> Iterator[Finding]:
    """`labels` and `shrinkage` are those of all the fits' rows."""
    model, misfits = models[0], found.rows[found.misfits]
    if model.is_fixed:
        misfits = misfits[shrinkage[misfits] > HARMLESS_SHRINKAGE]
    learns = np.concatenate([np.isin(np.arange(len(m.rows)), m.informative) for m in models])
    worst = misfits if misfits.size else found.rows[found.by_surprise[: found.unusual]]
    # No family that is learned from the other rows would serve those outside `learn_from`.
    is_outside = bool(2 * learns[worst].sum() < len(worst))
    remedy = {"family": _wider_family(model), "is_outside": is_outside}
    is_scattered = found.has_too_many_unusual and not model.is_fixed
    if misfits.size:
        # A few gross misfits widen the learned scatter, until too few other rows are unusual.
        is_gross = found.has_too_few_unusual and not (model.curve.latents or model.is_fixed)
        is_notable = is_scattered or is_gross or len(misfits) >= NOTABLE_SHARE * len(found.rows)
        values = {
            "rows": Some.of(labels[misfits], len(found.rows)),
            "is_fixed": model.is_fixed,
        } | remedy
        yield Finding("caution" if is_notable else "note", "misfits", values)
    elif is_scattered:
        yield caution("scattered", unusual=found.unusual, rows=len(found.rows), **remedy)


def examine_outside(simulation: Simulation, term: str | None) -> Iterator[Finding]:
    """Rows outside `learn_from` whose total lies off the curve. `term` would tell them apart.

    They share the curve's uncertainty, so the total is replicated under each draw of it.
    """
    model, stream = simulation.model, simulation.stream / "outside"
    if (rows := np.setdiff1d(model.observed, model.informative)).size:
        gaps = total_gaps(model, simulation.parameters, rows, stream)
        is_rare = min(np.mean(gaps >= 0), np.mean(gaps <= 0)) < FALSE_ALARM_RATE / 2
        if is_rare and abs(gaps.mean()) > SCORE * gaps.std():
            yield caution("outside", rows=len(rows), is_above=bool(gaps.mean() < 0), term=term)


def examine_dispersion(simulation: Simulation) -> Iterator[Finding]:
    """Pearson's test, where no learned scale can take up extra scatter.

    With z a row's residual in units of its error and h its leverage, X² = Σ w z² has mean
    Σ w (1 − h) and variance Σ w² (1 − h) (2 + κ). A count of variance V has an excess kurtosis κ
    of at most 1 / V, and w = 2 / (2 + κ) keeps tiny counts from deciding the test.
    """
    model = simulation.model
    outcome, evidence = model.outcome, model.evidence
    if model.family.scales or not outcome.has_known_error or stopped_by(model):
        return
    mean, spread = curve_moments(simulation)
    true = outcome.off_bounds(outcome.link.inverse(NUMPY, mean))
    error = outcome.error_variance(true, evidence.size, {})
    # For a count, the variance on the link scale is also 1 / V.
    kurtosis = error if outcome.is_count else np.zeros(len(true))
    residual = evidence.y - true * evidence.size if outcome.is_count else evidence.y - true
    squares = residual**2 * error if outcome.is_count else residual**2 / error
    # One trial cannot scatter more than it must, and a range has no one residual.
    is_usable = (evidence.size > 1) | (not outcome.has_trials)
    is_usable &= evidence.widths == 0
    if model.has_zeros:  # Given that a count is not zero, `zeros` has no part in it.
        rest = np.maximum(1 - outcome.cdf(0 * true, evidence.size, true, {}), 1e-9)
        centre = true * evidence.size / rest
        variance = np.maximum(1 / error / rest - centre**2 * (1 - rest), 1e-9)
        squares, kurtosis = (evidence.y - centre) ** 2 / variance, 1 / variance
        is_usable &= evidence.y > 0
    weight = np.where(is_usable, 2 / (2 + kurtosis), 0)
    expected = np.sum(weight * np.maximum(1 - spread / error, 0))
    if expected < 1:
        return
    ratio = float(np.sum(weight * squares) / expected)
    # X² / expected is nearly χ² / ν with ν = expected, and its cube root nearly normal.
    score = (ratio ** (1 / 3) - 1 + 2 / (9 * expected)) / np.sqrt(2 / (9 * expected))
    if score > EXCESSIVE_SCORE and ratio > EXCESSIVE_RATIO:
        yield caution("overdispersed", ratio=ratio, family=_wider_family(model))


def examine_outlier(simulation: Simulation) -> Iterator[Finding]:
    """A row so far out that it inflates the learned noise, and so hides from its replicas.

    With e the scaled residuals, h the leverages and ν = n − Σ h, a row's share s = e² / (1 − h) /
    Σ e² is Beta(½, (ν − 1) / 2), so that −(ν − 1.5) log(1 − s) is nearly χ² with one degree of
    freedom. This is the test of the largest studentised residual, with Bonferroni's correction.
    """
    model, evidence = simulation.model, simulation.model.evidence
    if model.family.scales or not (model.outcome.has_noise and evidence.is_gaussian):
        return
    few = thin(simulation.parameters, budget.DISPERSION)
    error = model.outcome.error_variance(0.0, evidence.size[:, None], evidence.scales(few))
    (mean, variance), error = curve_moments(simulation), error.mean(axis=1)
    leverage, squares = np.minimum(variance / error, 0.5), (evidence.y - mean) ** 2 / error
    shares, freedom = squares / (1 - leverage) / squares.sum(), len(mean) - np.sum(variance / error)
    worst = int(shares.argmax())
    # The leverages are rough, so a share near 1 is taken without them.
    share = min(shares[worst], max(squares[worst] / squares.sum(), 0.95), 1 - 1e-12)
    score = np.sqrt(-max(freedom - 1.5, 0) * np.log1p(-share))
    if share > OUTLIER_SHARE and len(mean) * math.erfc(score / math.sqrt(2)) < OUTLIER_RATE:
        label = model.rows.labels[model.informative[worst]]
        yield caution("outlier", label=str(label), share=float(share))


def examine_leverage(model: Model) -> Iterator[Finding]:
    """A row so far along a predictor that it alone sets the slope, and so always fits."""
    rows, columns = model.informative, model.curve.common.columns
    numeric = [i for i, column in enumerate(columns) if not column.levels]
    if len(rows) < FEWEST_TO_LEVER or not numeric:
        return
    weights = model.outcome.weights(model.evidence.size)
    weights = np.minimum(weights, np.median(weights))
    values = model.curve.written_columns(model.rows.table.take(rows))[:, numeric]
    squares = weights[:, None] * (values - np.average(values, 0, weights)) ** 2
    for position, x, own in zip(numeric, values.T, squares.T, strict=True):
        pieces = columns[position].term.pieces
        is_plain = all(piece.kind == "power" and piece.setting == 1 for piece in pieces)
        if is_plain and own.max() > LEVER_SHARE * own.sum() and len(np.unique(x)) > 2:
            label, name = model.rows.labels[rows[own.argmax()]], columns[position].name
            table = model.rows.table
            is_positive = name in table and bool(table.column(name).numbers.min() > 0)
            yield caution("lever", label=str(label), column=name, is_positive=is_positive)
            return


def examine_levels(model: Model) -> Iterator[Finding]:
    """A factor with many levels and little data in each, whose extremes are mostly luck."""
    outcome, evidence, table = model.outcome, model.evidence, model.rows.table
    for piece, levels in model.curve.predictors.levels.items():
        is_common = any(piece in term.pieces for term in model.curve.formula.common.terms)
        if len(levels) < MANY_LEVELS or not is_common or not (name := table.spelling(piece.name)):
            continue
        members = table.take(model.informative).levels(name)[0]
        if outcome.is_count:
            rate = outcome.pooled(evidence.y, evidence.size)
            rate = min(rate, 1 - rate) if outcome.has_trials else rate
            is_thin = float(rate * np.median(np.bincount(members, evidence.size))) < FEWEST_EVENTS
        else:
            is_few = int(np.median(np.bincount(members))) < FEWEST_VALUES
            is_thin = is_few and not outcome.has_known_error
        if is_thin:
            yield caution(
                "levels", column=name, levels=len(levels), term=f"(1 | {quote_name(name)})"
            )


def examine_shape(model: Model, found: Predictive) -> Iterator[Finding]:
    """Kolmogorov and Smirnov's test of the rows' positions, for runs that predict outcomes."""
    distance = distance_from_uniform(found.position)
    # Latent terms follow the rows, and a fixed prior need not describe them.
    is_telling = not (model.curve.latents or model.is_fixed)
    if is_telling and distance > max(SHAPE_DISTANCE, SHAPE_SCORE / np.sqrt(len(found.rows))):
        yield caution("shape", distance=distance)


def curve_moments(simulation: Simulation) -> NDArray:
    """The posterior mean and variance of each informative row's curve, on the link scale."""
    if simulation not in _MOMENTS:
        _MOMENTS[simulation] = _curve_moments(simulation)
    return _MOMENTS[simulation]


def _curve_moments(simulation: Simulation) -> NDArray:
    few = simulation.with_parameters(thin(simulation.parameters, budget.DISPERSION))
    index = simulation.model.informative

    def of_block(block: slice) -> NDArray:
        eta = few.linear(index[block])
        return np.array([eta.mean(axis=1), eta.var(axis=1)])

    return np.concatenate([*map(of_block, blocks(len(index), budget.DISPERSION))], axis=1)


def _wider_family(model: Model) -> str | None:
    """A family under which rows may lie further from the curve, if there is one."""
    families = model.outcome.families
    if len(model.informative) < 2 or is_one_trial_each(model) or stopped_by(model):
        return None
    if model.is_fixed:
        return model.family_name
    if not model.family.scales and model.outcome.has_known_error:
        return families[0]
    return "student-t" if "student-t" in families and model.family_name != "student-t" else None
