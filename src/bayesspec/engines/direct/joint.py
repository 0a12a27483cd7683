"""A joint hyperprior, whose density `direct` estimates afresh at each draw.

Under it θ = mean + u, with u = sd · L z. Its density is E_u Π p(θᵢ − uᵢ), where p is the prior of
each mean. An average over a few draws of u is unbiased, and importance sampling with unbiased
weights is still exact (Andrieu and Roberts 2009, Annals of Statistics 37).
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import draw_joint_deviations
from bayesspec.model.priors.hyperpriors import Joint
from bayesspec.model.priors.prior import Prior

DEVIATIONS = 12  # draws of u for each θ


def made_independent(model: Model) -> Model:
    """The model with a rough prior on each θ alone, which only shapes the proposal."""
    if (joint := model.priors.joint) is None:
        return model
    each = _marginal(joint)
    coefficients, (centre, width) = (each,) * len(model.priors.coefficients), each.arguments
    priors = replace(model.priors, joint=None, coefficients=coefficients)
    for name in model.family.scales[:1]:  # Its logarithm then has the prior `each`.
        priors = priors.with_scale(name, Prior("log_logistic", (float(np.exp(centre)), 1 / width)))
    return model.with_priors(priors)


def log_correction(
    model: Model, log_scale: NDArray, coefficients: NDArray, rng: Generator
) -> NDArray:
    """What turns a log density under `made_independent` into one under the model's own priors."""
    if (joint := model.priors.joint) is None:
        return np.zeros(len(log_scale))
    theta = np.vstack([coefficients, log_scale]) if model.family.scales else coefficients
    total = np.full(len(log_scale), -np.inf)
    for _ in range(DEVIATIONS):
        means = theta - draw_joint_deviations(joint, len(theta), len(log_scale), rng)
        total = np.logaddexp(total, joint.mean.log_density(NUMPY, means).sum(axis=0))
    return total - _marginal(joint).log_density(NUMPY, theta).sum(axis=0)


def _marginal(joint: Joint) -> Prior:
    """A logistic law with about the quartiles of one θ."""
    low, centre, high = joint.mean.quantile(np.array([0.25, 0.5, 0.75]))
    half_range = math.hypot((high - low) / 2, 0.67 * joint.sd.quantile(0.5))
    return Prior("logistic", (float(centre), half_range / math.log(3)))
