"""The priors that a spec leaves unstated: weak, and heavy-tailed so that strong data overrule them.

benchmarks/studies/default_priors.py has the simulations by which they were chosen.
"""

import math
from collections import Counter

from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.priors.hyperpriors import Hyperpriors
from bayesspec.model.priors.prior import Belief, Prior
from bayesspec.model.terms.curve import Curve

WIDE = 2.5
FREEDOM = 3.0
DEFAULT_LKJ = 2.0
SCATTER_SD = 1.5  # of the log of a ratio of sds


def default_priors(evidence: Evidence, curve: Curve) -> Hyperpriors:
    outcome, family, unit = evidence.outcome, evidence.family, WIDE * evidence.unit
    scales: dict[str, Belief] = {}
    if family.scales:
        # τ is log-logistic with shape 1: flat at zero, with the tail of a Cauchy.
        median = family.scale_giving(WIDE * evidence.dispersion, evidence.pooled)
        scales[family.scales[0]] = Prior("log_logistic", (median, abs(family.power)))
    scales |= family.other_defaults
    scales |= outcome.default_scales(unit, evidence.size, evidence.ends is not None)
    if evidence.has_zeros:
        scales[ZEROS] = Prior("uniform", (0.0, 1.0))
    for term in curve.latents:
        scales |= term.default_scales(unit)
    correlations = {term.correlation: DEFAULT_LKJ for term in curve.latents if term.correlation}
    scatter_sd = SCATTER_SD / abs(family.power if family.scales else 1)
    formulas = {
        each.name: Prior("student_t", (FREEDOM, 0.0, WIDE))
        if each.is_share
        else Prior("normal", (0.0, scatter_sd))
        for each in curve.formulas
    }
    coefficients = _coefficients(evidence, curve, unit)
    return Hyperpriors(coefficients, scales, correlations, formulas=formulas)


def _coefficients(evidence: Evidence, curve: Curve, unit: float) -> tuple[Prior, ...]:
    """A term's columns share its variance, so a factor's levels vary as far however many.

    A wide term's tails are lighter: hundreds of heavy ones would make it matter in which order the
    levels come, and would let each level without events run off on its own.
    """
    outcome, common, design = evidence.outcome, curve.common, evidence.design
    weights = outcome.weights(evidence.size) / outcome.weights(evidence.size).sum()
    level = outcome.centre(evidence.y[evidence.telling], evidence.size[evidence.telling]) - float(
        weights @ design.offset
    )
    counts = Counter(column.term for column in common.columns)
    widths = [counts[column.term] for column in common.columns]

    def prior(width: int, centre: float, scale: float) -> Prior:
        return Prior("student_t", (max(FREEDOM, width / 3), centre, scale))

    if not common.has_intercept:  # The terms must then carry the overall level between them.
        pairs = zip(widths, (weights @ design.matrix).tolist(), strict=True)
        return tuple(prior(width, level * share, unit) for width, share in pairs)
    # A few rows that happen to agree give a small `s`, which must not pin down their mean.
    intercept = prior(1, level, 4 * unit if outcome.link.has_units else max(unit, WIDE))
    return intercept, *(prior(width, 0.0, unit / math.sqrt(width)) for width in widths)
