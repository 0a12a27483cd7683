"""A prior on one parameter, and how a spec writes it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bayesspec.errors import suggest
from bayesspec.language.arguments import LARGEST_ARGUMENT, bind, constant
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.operators import FUNCTIONS
from bayesspec.model.arrays import NUMPY, Array, Arrays, logistic
from bayesspec.model.priors.distributions import DISTRIBUTIONS, SIGNED_ARGUMENTS


@dataclass(frozen=True)
class Prior:
    """The law of `factor` times a draw from `distribution(*arguments)`."""

    distribution: str
    arguments: tuple[float, ...]
    factor: float = 1.0

    @cached_property
    def bounds(self) -> tuple[float, float]:
        low, high = DISTRIBUTIONS[self.distribution].support(*self.arguments)
        return low * self.factor, high * self.factor

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.bounds[0])

    @property
    def is_flat_at_zero(self) -> bool:
        """Whether it is for any positive number, and neither shuns nor crowds zero."""
        if self.bounds != (0, math.inf):
            return False
        tiny = self.quantile(0.5) * np.array([1e-9, 1e-8])
        return bool(np.ptp(self.log_density(NUMPY, tiny)) < 1e-3)

    def scaled(self, factor: float) -> "Prior":
        return replace(self, factor=self.factor * factor)

    def log_density(self, xp: Arrays, x: Array) -> Array:
        density = DISTRIBUTIONS[self.distribution].log_density
        return density(xp, x / self.factor, *self.arguments) - xp.log(self.factor)

    def quantile(self, p: Array) -> Array:
        return self.factor * DISTRIBUTIONS[self.distribution].quantile(p, *self.arguments)

    def draw(self, rng: Generator, shape: int | tuple[int, ...]) -> Array:
        draw = DISTRIBUTIONS[self.distribution].draw
        if draw is None:
            return self.quantile(rng.random(shape))
        return self.factor * draw(rng, shape, *self.arguments)

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The parameter at a point of the whole line, and the log of that map's slope."""
        low, high = self.bounds
        if math.isinf(low):
            return free, 0.0
        if math.isinf(high):
            return low + np.exp(free), free
        log_slope = math.log(high - low) + free - 2 * NUMPY.softplus(free)
        return low + (high - low) * logistic(NUMPY, free), log_slope

    def unconstrain(self, x: Array) -> Array:
        """The inverse of `constrain`. A value outside the support is first moved inside."""
        low, high = self.bounds
        if math.isinf(low):
            return x
        inside = np.where((x > low) & (x < high), x, self.quantile(np.where(x <= low, 0.05, 0.95)))
        above = np.log(np.maximum(inside - low, 1e-300))
        return above if math.isinf(high) else above - np.log(high - inside)

    def __str__(self) -> str:
        optional = DISTRIBUTIONS[self.distribution].optional
        shown = self.arguments
        if optional and shown[-len(optional) :] == optional:
            shown = shown[: -len(optional)]
        call = f"{self.distribution}({', '.join(f'{value:.6g}' for value in shown)})"
        factor = "" if math.isclose(self.factor, 1) else f"{self.factor:.4g}"
        return " × ".join(part for part in (factor, call) if part)


@dataclass(frozen=True)
class Held:
    """A parameter that is held at one value."""

    value: float

    def scaled(self, factor: float) -> "Held":
        return Held(self.value * factor)

    def quantile(self, p: Array) -> Array:
        return np.full(np.shape(p), self.value)

    def draw(self, rng: Generator, shape: int | tuple[int, ...]) -> Array:
        return np.full(shape, self.value)

    def __str__(self) -> str:
        return f"{self.value:.6g}"


type Belief = Prior | Held


def positive(node: Node, name: str) -> float:
    value = constant(node)
    if value < 1 / LARGEST_ARGUMENT:
        raise node.mistake(f"`{name}` must be above zero, not {value:g}", "give a positive number")
    return value


def read_prior(node: Node) -> Belief:
    if isinstance(node, Name):
        node = Call(node.name, source=node.source, start=node.start, end=node.end)
    if not isinstance(node, Call) or node.function in FUNCTIONS.keys() - DISTRIBUTIONS.keys():
        return Held(constant(node))
    if node.function not in DISTRIBUTIONS:
        remedy = suggest(node.function, DISTRIBUTIONS, "distributions")
        raise node.mistake(f"there is no distribution `{node.function}` for this parameter", remedy)
    row = DISTRIBUTIONS[node.function]
    values = dict(zip(reversed(row.arguments), reversed(row.optional), strict=False))
    for name, given in bind(node, row.arguments, len(row.optional)).items():
        values[name] = constant(given) if name in SIGNED_ARGUMENTS else positive(given, name)
    prior = Prior(node.function, tuple(values[name] for name in row.arguments))
    if prior.bounds[0] >= prior.bounds[1]:
        raise node.mistake(f"`{node.text}` allows no value", "put the lower end first")
    return prior


def read_positive_prior(node: Node, parameter: str) -> Belief:
    belief = read_prior(node)
    if isinstance(belief, Held):
        return Held(positive(node, parameter))
    if belief.bounds[0] < 0:
        raise node.mistake(
            f"`{parameter}` is positive, but `{node.text}` allows negative values",
            "use `log_normal(mu, sd)` for a normal prior on its logarithm, or `half_normal(sd)`",
        )
    return belief


def read_lkj(node: Node) -> float:
    if not isinstance(node, Call) or node.function != "lkj":
        raise node.mistake(
            f"`{node.text}` is not a prior for correlations", "write `lkj(eta)`, such as `lkj(2)`"
        )
    return positive(bind(node, ["eta"])["eta"], "eta")
