"""Likelihoods of a measured `value`. Each has the true value as its mean.

A row's scale is σ = noise / √weight, or its `se`.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.data.cells import number_texts
from bayesspec.data.rows import Rows
from bayesspec.errors import place_of
from bayesspec.messages import Message
from bayesspec.model.arrays import NUMPY, Array, Arrays, log_gamma, logistic
from bayesspec.model.likelihood.base import ZEROS, BambiFamily, Likelihood, Scales
from bayesspec.model.likelihood.links import IDENTITY, LOG, LOGIT
from bayesspec.model.priors.distributions import normal, student_t
from bayesspec.model.priors.prior import Prior
from bayesspec.spec.outcomes import Outcome

TINY = 1e-300
DEGREES_OF_FREEDOM = Prior("gamma", (2.0, 0.1))  # Juárez and Steel (2010)


class Measurement(Likelihood):
    outcome: ClassVar[Outcome] = "weighted"
    has_noise = True

    @property
    def scales(self) -> tuple[str, ...]:
        return ("noise",)

    def sigma(self, size: Array, scales: Scales) -> Array:
        return scales["noise"] / size**0.5

    def default_scales(self, unit: float, size: NDArray, has_ranges: bool) -> dict[str, Prior]:
        """Censored values hide how far they scatter, so there the tail is heavy."""
        scale = unit * math.sqrt(np.median(size))
        heavy, light = Prior("half_student_t", (3.0, scale)), Prior("half_normal", (scale,))
        return {"noise": heavy if has_ranges else light}

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        usual = self.relative_variance(self.pooled(y, size), np.median(size))
        return {"noise": sd / math.sqrt(usual)}

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        return scales["noise"] ** 2 / size

    def centre(self, y: NDArray, size: NDArray) -> float:
        return float(self.link.forward(y.mean()))

    @abstractmethod
    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        """log P(outcome > y), or else log P(outcome < y), for y within the support."""

    def log_between(
        self, xp: Arrays, low: Array, high: Array, size: Array, x: Array, scales: Scales
    ) -> Array:
        """A difference of the two tails on the side where they are smaller, and keep digits."""
        below, within, beyond, above = (
            self.log_tail(xp, end, size, x, scales, is_upper)
            for is_upper in (False, True)
            for end in (low, high)
        )
        is_low = within < beyond
        whole, rest = xp.where(is_low, within, beyond), xp.where(is_low, below, above)
        return whole + xp.log(TINY - xp.expm1((rest - whole).clip(-np.inf, 0)))

    def cdf(self, y: Array, size: Array, mu: Array, scales: Scales) -> Array:
        (low, high), x = self.support, self.link.forward(self.off_bounds(mu))
        inside = np.where((y > low) & (y < high), y, 0.5)
        inner = np.exp(self.log_tail(NUMPY, inside, size, x, scales, is_upper=False))
        return np.where(y <= low, 0, np.where(y >= high, 1, inner))

    def suggested(self, sums: NDArray, scales: Scales) -> NDArray:
        mean = sums[0] / sums[1]
        if ZEROS not in scales:
            return mean
        usual = sums[0].sum() / sums[1].sum()  # for rows whose past is all zeros
        return self.off_bounds(np.where(mean > 0, mean, usual) / (1 - scales[ZEROS]))

    def within(self, low: NDArray, high: NDArray, size: NDArray) -> NDArray:
        """The middle, or the one end that is finite. A time censored at 0 gets a usual one."""
        low, high = np.clip([low, high], *self.support)
        y = np.where(np.isinf(low), high, np.where(np.isinf(high), low, (low + high) / 2))
        usual = y[np.isfinite(y) & (y > self.support[0])]
        is_vacuous = (low == self.support[0]) & np.isinf(high)
        return np.where(is_vacuous, np.median(usual) if usual.size else 1.0, y)

    def refuse_impossible(self, rows: Rows, text: str, has_zeros: bool) -> None:
        (low, high), y, top = self.support, rows.y, rows.y if rows.y_high is None else rows.y_high
        is_zero = (y == 0) & (top == 0) & (low == 0)
        is_outside = ((top <= low) | (y >= high)) & ~is_zero
        span = f"above {low:g}" + f" and below {high:g}" * math.isfinite(high)
        other = "correct the cell; or remove `model.likelihood`, since `normal` takes any value"
        if math.isfinite(high):
            other = (
                "divide a percentage by 100; give a share of a known number as `successes` and "
                "`trials`; or move the shares just off the bounds, with "
                f"`value: ({text}) * 0.998 + 0.001`"
            )
        zeros = "add `zeros: 1` under `model`, which says that some share of the rows is zero"
        zeros += "; or, if a zero is too small to measure, say so in `ranges: {0: [0, 0.5]}`"
        for is_bad, remedy in ((is_outside, other), (is_zero & (not has_zeros), zeros)):
            rows.table.refuse(
                is_bad & (rows.size > 0),
                lambda row: (
                    f"`{text}` is {number_texts(np.fmin(y, top)[row : row + 1])[0]}, "
                    f"but under `likelihood: {self.name}` a value is {span}"
                ),
                remedy,
                place_of(text),
            )


class Normal(Measurement):
    name = "normal"
    symbols = "value ~ Normal(true, noise / √weight)"
    link = IDENTITY
    families: ClassVar[tuple[str, ...]] = ("none", "normal")
    is_gaussian = True
    in_bambi: ClassVar = {"none": BambiFamily("gaussian", other="sigma", takes_weights=True)}

    def sigma(self, size: Array, scales: Scales) -> Array:
        return self.error_variance(0.0, size, scales) ** 0.5

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return normal(xp, y, x, self.sigma(size, scales))

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        return xp.log_ndtr((x - y if is_upper else y - x) / self.sigma(size, scales))

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return mu + self.sigma(size, scales) * scipy.special.ndtri(p)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        return rng.normal(mu, self.sigma(size, scales))

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        return pm.Normal.dist(mu, self.sigma(size, scales))


class KnownError(Normal):
    name = "known-error"
    outcome = "known-error"
    symbols = "value ~ Normal(true, se)"
    families = ("normal", "student-t", "none")
    has_noise = False
    has_known_error = takes_zeros = True

    @property
    def scales(self) -> tuple[str, ...]:
        return ()

    def default_scales(self, unit: float, size: NDArray, has_ranges: bool) -> dict[str, Prior]:
        return {}

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        return {}

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        return size**2

    def log_at_zero(self, y: Array, size: Array) -> Array:
        return normal(NUMPY, y, 0.0, size)

    def weights(self, size: Array) -> Array:
        return np.ones_like(size)


class StudentT(Measurement):
    name = "student-t"
    symbols = "value ~ StudentT(nu, true, noise / √weight)"
    in_words = Message("Outcomes follow a Student-t distribution, so outliers count for less.")
    link = IDENTITY
    in_bambi: ClassVar = {"none": BambiFamily("t", other="sigma")}

    @property
    def scales(self) -> tuple[str, ...]:
        return "noise", "nu"

    def default_scales(self, unit: float, size: NDArray, has_ranges: bool) -> dict[str, Prior]:
        return super().default_scales(unit, size, has_ranges) | {"nu": DEGREES_OF_FREEDOM}

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        """The median distance from the median, which outliers do not inflate."""
        robust = 1.5 * float(np.median(np.abs(y - np.median(y))))
        return super().rough_scales(y, size, min(robust or sd, sd)) | {"nu": 5.0}

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return student_t(xp, y, scales["nu"], x, self.sigma(size, scales))

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        """P(T > |t|) = ½ I(ν / (ν + t²); ν / 2, ½), with I the incomplete beta function."""
        t, nu = (x - y if is_upper else y - x) / self.sigma(size, scales), scales["nu"]
        outer = xp.betainc(nu / 2, 0.5, nu / (nu + t**2)) / 2
        return xp.log(xp.where(t < 0, outer, 1 - outer) + TINY)

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return mu + self.sigma(size, scales) * scipy.special.stdtrit(scales["nu"], p)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        return mu + self.sigma(size, scales) * rng.standard_t(scales["nu"], np.shape(mu))

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        return pm.StudentT.dist(scales["nu"], mu=mu, sigma=self.sigma(size, scales))


class Positive(Measurement):
    link = LOG
    ratio = Message("ratio of means")
    takes_zeros = True

    def log_constant(self, y: Array, size: Array) -> Array:
        """Kernels are densities of log y."""
        return -np.log(np.where(y > 0, y, 1))


class LogNormal(Positive):
    name = "log-normal"
    symbols = Message("log(value) ~ Normal(log(true) − σ² / 2, σ), with σ = noise / √weight")
    in_bambi: ClassVar = {
        "none": BambiFamily(
            "lognormal",
            other="sigma",
            with_zeros="hurdle_lognormal",
            takes_weights=True,
            is_of_logs=True,
        )
    }
    in_words = Message(
        "Outcomes are log-normal: the true value is their mean, which is above their median."
    )

    def shift(self, y: Array, size: Array, scales: Scales) -> Array:
        return self.sigma(size, scales) ** 2 / 2

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        return normal(xp, xp.log(y), x - self.shift(y, size, scales), self.sigma(size, scales))

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        z = (xp.log(y) - x + self.shift(y, size, scales)) / self.sigma(size, scales)
        return xp.log_ndtr(-z if is_upper else z)

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        sigma = self.sigma(size, scales)
        return mu * np.exp(sigma * scipy.special.ndtri(p) - sigma**2 / 2)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        sigma = self.sigma(size, scales)
        return mu * np.exp(sigma * rng.standard_normal(np.shape(mu)) - sigma**2 / 2) + TINY

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        sigma = self.sigma(size, scales)
        return pm.LogNormal.dist(pm.math.log(mu) - sigma**2 / 2, sigma)


class Gamma(Positive):
    name = "gamma"
    symbols = Message("value ~ Gamma(k, k / true), with k = weight / noise²")
    in_bambi: ClassVar = {
        "none": BambiFamily("gamma", other="alpha", power=-2, with_zeros="hurdle_gamma")
    }
    in_words = Message(
        "Outcomes follow a gamma distribution, whose sd is in proportion to its mean."
    )

    def rough_scales(self, y: NDArray, size: NDArray, sd: float) -> dict[str, float]:
        """Var log y is about 1 / k for a large shape k, and 1 / k² for a small one."""
        return super().rough_scales(y, size, min(sd, math.sqrt(sd)))

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        shape, z = self.sigma(size, scales) ** -2, xp.log(y) - x
        return shape * (z - xp.exp(z)) + (shape * xp.log(shape) - log_gamma(xp, shape))

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        shape, tail = self.sigma(size, scales) ** -2, xp.gammaincc if is_upper else xp.gammainc
        return xp.log(tail(shape, shape * y * xp.exp(-x)) + TINY)

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        shape = self.sigma(size, scales) ** -2
        return mu * (scipy.special.gammaincinv(shape, p) / shape)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        shape = self.sigma(size, scales) ** -2
        return mu * rng.standard_gamma(shape, np.shape(mu)) / shape + TINY

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        shape = self.sigma(size, scales) ** -2
        return pm.Gamma.dist(shape, shape / mu)


class Weibull(Positive):
    """value = λ E^σ for a standard exponential E, whose mean is λ Γ(1 + σ)."""

    name = "weibull"
    symbols = Message("value ~ Weibull(shape 1 / σ, mean true), with σ = noise / √weight")
    in_bambi: ClassVar = {
        "none": BambiFamily("weibull", other="alpha", power=-1, takes_weights=True)
    }
    in_words = Message(
        "Times follow a Weibull distribution, whose mean is the true value. "
        "If the noise is below 1, the risk rises with time."
    )
    ratio = Message("ratio of mean times")
    is_lifetime = True

    def shift(self, y: Array, size: Array, scales: Scales, xp: Arrays = NUMPY) -> Array:
        return log_gamma(xp, 1 + self.sigma(size, scales))

    def _log_exponential(self, xp: Arrays, y: Array, size: Array, x: Array, s: Scales) -> Array:
        return (xp.log(y) - x + self.shift(y, size, s, xp)) / self.sigma(size, s)

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        z = self._log_exponential(xp, y, size, x, scales)
        return z - xp.exp(z) - xp.log(self.sigma(size, scales))

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        log_survival = -xp.exp(self._log_exponential(xp, y, size, x, scales))
        return log_survival if is_upper else xp.log(TINY - xp.expm1(log_survival))

    def _from_exponential(self, e: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return mu * np.exp(self.sigma(size, scales) * np.log(e) - self.shift(e, size, scales))

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return self._from_exponential(-np.log1p(-p), size, mu, scales)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        e = rng.standard_exponential(np.shape(mu))
        return self._from_exponential(e, size, mu, scales) + TINY

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        sigma = self.sigma(size, scales)
        return pm.Weibull.dist(1 / sigma, mu / pm.math.gamma(1 + sigma))


class Beta(Measurement):
    name = "beta"
    symbols = Message("value ~ Beta(k × true, k × (1 − true)), with k = weight / noise²")
    in_words = Message("Outcomes lie between 0 and 1, and follow a beta distribution.")
    ratio = Message("odds ratio")
    link = LOGIT
    in_bambi: ClassVar = {"none": BambiFamily("beta", other="kappa", power=-2, takes_weights=True)}
    takes_zeros = True

    def error_variance(self, mu: Array, size: Array, scales: Scales) -> Array:
        """The information is (k μ (1 − μ))² (ψ′(a) + ψ′(b)), and ψ′(a) ≈ 1 / a + 1 / a²."""
        product = mu * (1 - mu)
        return 1 / (product * size / scales["noise"] ** 2 + 1 - 2 * product)

    def relative_variance(self, mu: Array, size: Array) -> Array:
        return 1 / (mu * (1 - mu) * size)

    def _shapes(self, mu: Array, rest: Array, size: Array, scales: Scales) -> tuple[Array, Array]:
        precision = self.sigma(size, scales) ** -2
        return precision * mu + TINY, precision * rest + TINY

    def log_kernel(self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales) -> Array:
        a, b = self._shapes(logistic(xp, x), logistic(xp, -x), size, scales)
        log_beta = log_gamma(xp, a) + log_gamma(xp, b)
        log_beta -= log_gamma(xp, self.sigma(size, scales) ** -2)
        return (a - 1) * xp.log(y) + (b - 1) * xp.log1p(-y) - log_beta

    def log_tail(
        self, xp: Arrays, y: Array, size: Array, x: Array, scales: Scales, is_upper: bool
    ) -> Array:
        a, b = self._shapes(logistic(xp, x), logistic(xp, -x), size, scales)
        return xp.log((xp.betainc(b, a, 1 - y) if is_upper else xp.betainc(a, b, y)) + TINY)

    def quantile(self, p: Array, size: Array, mu: Array, scales: Scales) -> Array:
        return scipy.special.betaincinv(*self._shapes(mu, 1 - mu, size, scales), p)

    def simulate(self, rng: Generator, mu: Array, size: Array, scales: Scales) -> Array:
        return self.off_bounds(rng.beta(*self._shapes(mu, 1 - mu, size, scales)))

    def in_pymc(self, pm: Any, mu: Array, size: Array, scales: Scales) -> Array:
        return pm.Beta.dist(*self._shapes(mu, 1 - mu, size, scales))
