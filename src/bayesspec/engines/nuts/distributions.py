"""Our priors and families as PyMC's distributions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesspec.model.arrays import Array, Arrays
from bayesspec.model.likelihood.base import Scales
from bayesspec.model.model import Model
from bayesspec.model.priors.distributions import DISTRIBUTIONS
from bayesspec.model.priors.prior import Prior

TENSOR = Arrays(
    log=pt.log,
    log1p=pt.log1p,
    exp=pt.exp,
    sqrt=pt.sqrt,
    softplus=pt.softplus,
    known_range=lambda x: (-np.inf, np.inf),
    expm1=pt.expm1,
    logaddexp=pt.logaddexp,
    where=pt.where,
    stack=pt.stack,
    log_ndtr=lambda z: pm.logcdf(pm.Normal.dist(), z, warn_rvs=False),
    gammainc=pt.gammainc,
    gammaincc=pt.gammaincc,
    betainc=pt.betainc,
)


def log_logistic(name: str, median: Array, beta: Array, dims: Any = None) -> Array:
    return pm.CustomDist(
        name,
        median,
        beta,
        dist=lambda median, beta, size: median * pt.exp(pm.Logistic.dist(0, 1 / beta, size=size)),
        logp=lambda x, *given: DISTRIBUTIONS["log_logistic"].log_density(TENSOR, x, *given),
        support_point=lambda variable, size, median, beta: pt.full_like(variable, median),
        default_transform=pm.distributions.transforms.log,
        class_name="LogLogistic",
        dims=dims,
    )


def scaled_beta(name: str, alpha: Array, beta: Array, upper: Array, dims: Any = None) -> Array:
    return pm.CustomDist(
        name,
        alpha,
        beta,
        upper,
        dist=lambda alpha, beta, upper, size: upper * pm.Beta.dist(alpha, beta, size=size),
        default_transform=pm.distributions.transforms.Interval(0, upper),
        class_name="Beta",
        dims=dims,
    )


# PyMC's name, and its arguments for k times a draw from the distribution.
PRIORS: dict[str, tuple[str, Callable[..., dict[str, Array]]]] = {
    "normal": ("Normal", lambda k, mu, sd: {"mu": k * mu, "sigma": k * sd}),
    "student_t": ("StudentT", lambda k, nu, mu, sd: {"nu": nu, "mu": k * mu, "sigma": k * sd}),
    "logistic": ("Logistic", lambda k, mu, scale: {"mu": k * mu, "s": k * scale}),
    "cauchy": ("Cauchy", lambda k, mu, scale: {"alpha": k * mu, "beta": k * scale}),
    "half_normal": ("HalfNormal", lambda k, sd: {"sigma": k * sd}),
    "half_student_t": ("HalfStudentT", lambda k, nu, sd: {"nu": nu, "sigma": k * sd}),
    "half_cauchy": ("HalfCauchy", lambda k, scale: {"beta": k * scale}),
    "exponential": ("Exponential", lambda k, rate: {"lam": rate / k}),
    "gamma": ("Gamma", lambda k, shape, rate: {"alpha": shape, "beta": rate / k}),
    "inverse_gamma": ("InverseGamma", lambda k, shape, scale: {"alpha": shape, "beta": k * scale}),
    "log_normal": ("LogNormal", lambda k, mu, sd: {"mu": mu + np.log(k), "sigma": sd}),
    "log_logistic": ("LogLogistic", lambda k, median, shape: {"median": k * median, "beta": shape}),
    "pareto": ("Pareto", lambda k, minimum, shape: {"alpha": shape, "m": k * minimum}),
    "beta": ("ScaledBeta", lambda k, a, b: {"alpha": a, "beta": b, "upper": k}),
    "uniform": ("Uniform", lambda k, low, high: {"lower": k * low, "upper": k * high}),
}
NOT_IN_PYMC: dict[str, Callable[..., Array]] = {
    "LogLogistic": log_logistic,
    "ScaledBeta": scaled_beta,
}

# A true value around its curve, for the families that are integrated out: (curve, scales).
TRUE_VALUES: dict[str, Callable[[Array, Scales], Array]] = {
    "beta": lambda p, s: pm.Beta.dist(
        s["precision"] * p + 1e-300, s["precision"] * (1 - p) + 1e-300
    ),
    "gamma": lambda rate, s: pm.Gamma.dist(s["precision"], s["precision"] / rate),
    "normal": lambda mean, s: pm.Normal.dist(mean, s["spread"]),
    "none": lambda curve, s: curve,
}
LINKS = {"logit": pm.math.logit, "log": pt.log, "identity": pt.as_tensor}


def in_pymc(priors: Prior | Sequence[Prior]) -> tuple[str, dict[str, Array]]:
    """The name and arguments of one prior, or of several with the same distribution."""
    each = [priors] if isinstance(priors, Prior) else priors
    name, arguments = PRIORS[each[0].distribution]
    numbers = np.array([(prior.factor, *prior.arguments) for prior in each], float).T
    given = arguments(*(numbers[:, 0] if isinstance(priors, Prior) else numbers))
    return name, {key: np.asarray(value) for key, value in given.items()}


def with_prior(label: str, priors: Prior | Sequence[Prior], dims: Any = None) -> Array:
    """A variable in the open model."""
    name, arguments = in_pymc(priors)
    return (NOT_IN_PYMC.get(name) or getattr(pm, name))(label, **arguments, dims=dims)


def fixed_distances(model: Model, label: str, dims: Any, **typical: Array) -> Array:
    """True values less the curve under a fixed prior with this scale, on the link scale.

    That scale keeps the digits of a rate within rounding of 0 or 1.
    """
    family, link, (held,) = model.family, model.outcome.link, model.priors.coefficients
    design, name = model.evidence.design, family.scales[0]

    def draw(eta: Array, scale: Array, size: Array) -> Array:
        true = TRUE_VALUES[model.family_name](link.inverse(TENSOR, eta), {name: scale})
        return LINKS[link.name](true) - eta

    def log_density(distance: Array, eta: Array, scale: Array) -> Array:
        assert family.log_density is not None
        return family.log_density(TENSOR, eta + distance, eta, {name: scale})

    return pm.CustomDist(
        label,
        held.quantile(0.5) + design.offset,
        typical[name] * (1 if design.factor is None else design.factor[:, 0]),
        dist=draw,
        logp=log_density,
        support_point=lambda variable, *_: pt.zeros_like(variable),
        class_name=model.family_name.title(),
        dims=dims,
    )
