"""Whether rows lie further from the curve than the model allows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, caution
from bayesspec.checks.predictive import Predictive
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.threads import blocks

# Fewer misfits than this share of the rows are only noted: large real data always have some.
NOTABLE_SHARE = 0.001
# A fixed prior that has less weight than this in a row's estimate may miss it, and do no harm.
HARMLESS_SHRINKAGE = 0.1
# Scatter is excessive at a normal score with p = 0.005, if it also narrows intervals by a tenth.
EXCESSIVE_SCORE, EXCESSIVE_RATIO = 2.58, 1.25
DISPERSION_DRAWS = 200


def examine_predictions(
    model: Model, found: Predictive, labels: NDArray, shrinkage: NDArray
) -> Iterator[Finding]:
    """`labels` and `shrinkage` are those of all the fits' rows."""
    misfits = found.rows[found.misfits]
    if model.is_fixed:
        misfits = misfits[shrinkage[misfits] > HARMLESS_SHRINKAGE]
    remedy = {"family": _wider_family(model), "is_fixed": model.is_fixed}
    is_scattered = found.has_too_many_unusual and not model.is_fixed
    if misfits.size:
        is_notable = is_scattered or len(misfits) >= NOTABLE_SHARE * len(found.rows)
        values = {"rows": Some.of(labels[misfits], len(found.rows))} | remedy
        yield Finding("caution" if is_notable else "note", "misfits", values)
    elif is_scattered:
        yield caution(
            "scattered", unusual=found.unusual, rows=len(found.rows), family=remedy["family"]
        )


def examine_dispersion(simulation: Simulation) -> Iterator[Finding]:
    """Pearson's test, where no learned scale can take up extra scatter.

    With z a row's residual in units of its error and h its leverage, X² = Σ w z² has mean
    Σ w (1 − h) and variance Σ w² (1 − h) (2 + κ). A count of variance V has an excess kurtosis κ
    of at most 1 / V, and w = 2 / (2 + κ) keeps tiny counts from deciding the test.
    """
    model = simulation.model
    outcome, evidence = model.outcome, model.evidence
    if model.family.scales or outcome.scales:
        return
    mean, spread = _curve_moments(simulation)
    true = outcome.off_bounds(outcome.link.inverse(NUMPY, mean))
    error = outcome.error_variance(true, evidence.size, {})
    # For a count, the variance on the link scale is also 1 / V.
    kurtosis = error if outcome.is_count else np.zeros(len(true))
    residual = evidence.y - true * evidence.size if outcome.is_count else evidence.y - true
    squares = residual**2 * error if outcome.is_count else residual**2 / error
    # One trial cannot scatter more than it must, and a range has no one residual.
    is_usable = (evidence.size > 1) | (not outcome.has_trials)
    is_usable &= evidence.y == model.rows.y[model.informative]
    weight = np.where(is_usable, 2 / (2 + kurtosis), 0)
    expected = np.sum(weight * np.maximum(1 - spread / error, 0))
    if expected < 1:
        return
    ratio = float(np.sum(weight * squares) / expected)
    # X² / expected is nearly χ² / ν with ν = expected, and its cube root nearly normal.
    score = (ratio ** (1 / 3) - 1 + 2 / (9 * expected)) / np.sqrt(2 / (9 * expected))
    if score > EXCESSIVE_SCORE and ratio > EXCESSIVE_RATIO:
        yield caution("overdispersed", ratio=ratio, family=_wider_family(model))


def _curve_moments(simulation: Simulation) -> NDArray:
    """The posterior mean and variance of each informative row's curve, on the link scale."""
    few = simulation.with_parameters(thin(simulation.parameters, DISPERSION_DRAWS))
    index = simulation.model.informative

    def of_block(block: slice) -> NDArray:
        eta = few.linear(index[block])
        return np.array([eta.mean(axis=1), eta.var(axis=1)])

    return np.concatenate([*map(of_block, blocks(len(index), DISPERSION_DRAWS))], axis=1)


def _wider_family(model: Model) -> str | None:
    """A family under which rows may lie further from the curve, if there is one."""
    families = model.outcome.families
    if model.is_fixed:
        return model.family_name
    if not (model.family.scales or model.outcome.scales):
        return families[0]
    return "student-t" if "student-t" in families and model.family_name != "student-t" else None
