"""What every likelihood declares. Each is one row of `outcomes.LIKELIHOODS`.

Throughout, `y` is the successes, events, value or score, and `size` the trials, exposure, se or
weight. `x` is a true value on the link scale, and `mu` its inverse link. That is the true value
itself, except for outcomes with levels, whose `mean` follows from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.data.levels import Levels
from bayesspec.data.rows import Rows
from bayesspec.model.arrays import NUMPY, Array, Arrays
from bayesspec.model.likelihood.links import Link
from bayesspec.model.priors.prior import Prior
from bayesspec.spec.outcomes import KEYS, Outcome

type Scales = Mapping[str, Array]  # precision, spread, nu, noise, zeros: whichever the model has

ZEROS = "zeros"
NEVER = -1e30  # the log of no probability; an infinity would spoil gradients


@dataclass(frozen=True)
class BambiFamily:
    """One of Bambi's families, and how its parameters follow from ours."""

    name: str
    parent: str = "mu"  # the inverse link of the curve
    other: str = ""  # Bambi's name for our `precision`, or for a row's scale σ
    power: float = 1  # to which ours is raised
    with_zeros: str = ""  # the family that also has `psi`, the share that is not zero
    of_one_trial: str = ""
    takes_weights: bool = False  # Bambi's `weighted` mistakes the arguments of the others.
    is_of_logs: bool = False  # Bambi's parent is the mean of log y, where ours is that of y


@dataclass(frozen=True)
class Likelihood(ABC):
    name: ClassVar[str]
    outcome: ClassVar[Outcome]  # the keys of `data` that it is for
    symbols: ClassVar[str]
    in_words: ClassVar[str] = ""  # what a reader must be told of the law
    link: ClassVar[Link]
    ratio: ClassVar[str] = ""  # what exp(coefficient) is called, unless the link has units
    families: ClassVar[tuple[str, ...]] = ("none",)  # the first is the default
    in_bambi: ClassVar[Mapping[str, BambiFamily]] = {}  # by the family that it integrates out

    is_count: ClassVar[bool] = False  # of successes or events
    has_trials: ClassVar[bool] = False  # whole ones, each a success or a failure
    is_total: ClassVar[bool] = False  # `y` is a sum over `size`, so rows can be added up
    is_discrete: ClassVar[bool] = False
    is_gaussian: ClassVar[bool] = False  # its log density is a quadratic in x
    has_noise: ClassVar[bool] = False  # a learned scale, which `scatter` can vary
    has_known_error: ClassVar[bool] = False  # a row's own data give its interval
    has_size: ClassVar[bool] = True  # a spec can state its second key
    is_lifetime: ClassVar[bool] = False  # people read it as a survival curve
    takes_zeros: ClassVar[bool] = False

    levels: Levels | None = None

    @property
    def keys(self) -> tuple[str, str]:
        return KEYS[self.outcome]

    @property
    def support(self) -> tuple[float, float]:
        """Of a true value."""
        return self.link.support

    # Its own parameters

    @property
    def scales(self) -> tuple[str, ...]:
        return ()

    def default_scales(self, unit: float, size: NDArray, has_ranges: bool) -> dict[str, Prior]:
        """`unit` is a large step on the link scale."""
        return {}

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        """Where a search starts, if rows scatter by about `sd` on the link scale."""
        return {}

    def derived(self, scales: Scales) -> dict[str, Array]:
        """Other parameters that people read, by name."""
        return {}

    # Its law

    @abstractmethod
    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        """The log likelihood, less `log_constant`."""

    def log_constant(self, y: Array, size: Array) -> Array:
        return np.zeros_like(y)

    def log_likelihood(self, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return self.log_kernel(NUMPY, y, size, x, scales) + self.log_constant(y, size)

    def log_at_zero(self, y: Array, size: Array) -> Array:
        """The log likelihood if the true value is zero."""
        return np.where(y == 0, 0.0, NEVER)

    @abstractmethod
    def cdf(self, y: Array, size: Array, mu: Array, scales: Scales) -> Array:
        """P(outcome ≤ y), for any number y."""

    @abstractmethod
    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        """The least outcome at which `cdf` reaches p."""

    @abstractmethod
    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array: ...

    @abstractmethod
    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        """`simulate`, as a variable of the module `pm`."""

    def mean(self, mu: Array, scales: Scales) -> Array:
        """The true value."""
        return mu

    def mean_over(self, x: Array, variance: Array, scales: Scales) -> Array:
        """The mean of the true value, if x is normal with this variance."""
        return self.mean(self.link.inverse(NUMPY, self.link.of_normal_mean(x, variance)), scales)

    # Its observations

    def refuse_impossible(self, rows: Rows, text: str, has_zeros: bool) -> None:
        """Raises for an outcome that it cannot give. `text` is the outcome as the spec has it."""
        return

    def observations(self, rows: Rows) -> NDArray:
        """What `log_kernel` takes as y: (..., row)."""
        return rows.y

    def observed(self, y: Array, size: Array) -> Array:
        return y / size if self.is_total else y

    def weights(self, size: Array) -> Array:
        """How much of the population each row is: its trials, exposure or weight, or else 1."""
        return size

    def summands(self, rows: Rows) -> NDArray:
        """What adds up over rows, (part, row). The first sum over the second is their mean."""
        if self.is_total:
            return np.array([rows.y, rows.size])
        weights = 1 / self.relative_variance(0.5, rows.size)
        return np.array([rows.y * weights, weights])

    def suggested(self, sums: NDArray, scales: Scales) -> NDArray:
        """The `mu` that sums of `summands` suggest, under which no outcome is impossible."""
        return self.rough(sums[0], sums[1])

    def mirrored(self, y: NDArray, size: NDArray) -> NDArray:
        """What the second side of a `versus` saw; NaN where that is not known."""
        return -y if self.link.has_units else y * np.nan

    def within(self, low: NDArray, high: NDArray, size: NDArray) -> NDArray:
        """An outcome in each range, for starting points and default priors."""
        return low

    # Rough values, from which engines start and default priors are scaled

    def rough(self, y: Array, size: Array) -> Array:
        """The `mu` that a row suggests, kept off the bounds."""
        return y

    def pooled(self, y: Array, size: Array) -> float:
        """The one `mu` that all rows together suggest."""
        rough = self.rough(y, size)
        return float(np.average(rough, weights=1 / self.relative_variance(rough.mean(), size)))

    def centre(self, y: NDArray, size: NDArray) -> float:
        """Of the intercept's default prior."""
        return 0.0

    @abstractmethod
    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        """Of x given one row: the inverse of Fisher's information, or nearly."""

    def relative_variance(self, mu: Array, size: Array) -> Array:
        """The error variance, in units of the squared noise where that is a parameter."""
        return self.error_variance(mu, size, dict.fromkeys(self.scales, 1.0))

    def shift(self, y: Array, size: Array, scales: Scales) -> Array | None:
        """Where the x that suits a row best moves with the scales, if it does; up to a constant."""
        return None

    def off_bounds(self, mu: Array) -> Array:
        """Values at which the link is finite, since a drawn rate can round to 0 or 1."""
        return np.clip(mu, *self.link.inside) if self.link.inside else mu
