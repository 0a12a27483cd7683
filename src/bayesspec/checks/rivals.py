"""Quick fits of other laws to the same rows, by maximum likelihood around the fitted curve.

Only the curve's level and steepness are fitted again, with the law's own scales. If the model is
right, a rival is e^k times as likely in about one run in e^k at most (Markov's inequality).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.law import Law
from bayesspec.model.likelihood.links import LOG, LOGIT
from bayesspec.model.likelihood.marginal import log_marginal
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.scatter import SCATTER

CLEAR_GAIN = 5.0  # in log likelihood
MOST_ROWS, MOST_STEPS, SMALL_GAIN, NUDGE = 3_000, 30, 0.02, 1e-4
STRIDES = 2.0 ** np.arange(1, -8, -1.5)
HELD = {"nu": 4.0}  # Lange, Little and Taylor (1989)


@dataclass(frozen=True)
class Rival:
    evidence: Evidence
    log_likelihood: float
    law: Law  # of each row around its curve: (row, 1)

    @property
    def name(self) -> str:
        return self.evidence.outcome.name


def some_rows(simulation: Simulation) -> NDArray:
    """Positions among the informative rows: all, or a sample that is enough to tell laws apart."""
    rows, rng = len(simulation.model.informative), (simulation.stream / "rivals").generator()
    return np.sort(rng.permutation(rows)[:MOST_ROWS])


def fit_rival(evidence: Evidence, curve: NDArray, simulation: Simulation) -> Rival:
    """`curve` is on the rival's link scale. The fitted `scatter` is kept, up to a factor."""
    evidence = replace(evidence, formulas=tuple(f for f in evidence.formulas if not f.is_share))
    outcome, family = evidence.outcome, evidence.family
    sd = float(np.std(outcome.link.forward(evidence.rough) - curve)) or 1.0
    rough = evidence.rough_scales(sd)
    rough |= {name: family.scale_giving(sd, evidence.pooled) for name in family.scales[:1]}
    links = {name: LOGIT if name == ZEROS else LOG for name in rough if name not in HELD}
    shape = (curve - curve.mean())[:, None]

    def unpacked(points: NDArray) -> tuple[NDArray, dict[str, NDArray]]:
        level, steepness, scatter, *rest = points
        found = {name: np.full(len(level), value) for name, value in HELD.items()}
        for (name, link), x in zip(links.items(), rest, strict=True):
            found[name] = link.inverse(NUMPY, link.forward(rough[name]) + x)
        if evidence.formulas:
            found[SCATTER] = simulation.parameters[SCATTER].mean(axis=1)[:, None] * scatter
        return curve[:, None] + sd * level + shape * steepness, found

    with np.errstate(all="ignore"):
        best, total = _maximise(lambda at: log_marginal(evidence, *unpacked(at)), 3 + len(links))
        eta, parameters = unpacked(best[:, None])
        law = Law(outcome, outcome.link.inverse(NUMPY, eta), evidence.scales(parameters))
    return Rival(evidence, total + float(evidence.log_constant.sum()), law)


def _maximise(logs_at: Callable[[NDArray], NDArray], width: int) -> tuple[NDArray, float]:
    """From zero, by the steps (GᵀG)⁻¹ Gᵀ1 for the rows' gradients G (Berndt and others 1974).

    `logs_at` takes (coordinate, point) to (row, point).
    """
    at, total, nudges = np.zeros(width), -np.inf, NUDGE * np.eye(width)
    for _ in range(MOST_STEPS):
        above, below = np.split(logs_at(at[:, None] + np.c_[nudges, -nudges]), 2, axis=1)
        if not np.isfinite(gradients := (above - below) / (2 * NUDGE)).all():
            break
        step = np.linalg.lstsq(gradients, np.ones(len(gradients)), rcond=1e-6)[0]
        tried = at[:, None] + step[:, None] * np.r_[0, STRIDES]
        totals = np.nan_to_num(logs_at(tried).sum(axis=0), nan=-np.inf, posinf=-np.inf)
        at, total = tried[:, totals.argmax()], float(totals.max())
        if total - totals[0] < SMALL_GAIN:
            break
    return at, total
