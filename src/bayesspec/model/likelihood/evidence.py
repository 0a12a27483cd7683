"""The log likelihood of rows given their curve: the one density that engines and checks share."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY, Array, Arrays, log_sum_exp, median
from bayesspec.model.likelihood.base import NEVER, ZEROS, Likelihood, Scales
from bayesspec.model.likelihood.counts import CountLaw
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.law import is_hurdle, with_zeros
from bayesspec.model.likelihood.measurements import KnownError, Measurement
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.scatter import ParameterFormula

ALL = slice(None)
NARROW = 40  # Up to this width, adding up a range's counts is quicker than `CountLaw`.
SILENT = 1e-6  # the weight of a row that says nothing of the curve


@dataclass(frozen=True)
class Ranges:
    """The counts that rows may have had, where only a range is known; padded to one width."""

    rows: NDArray
    counts: NDArray  # (ranged row, count)
    log_constants: NDArray  # of each count; minus infinity in the padding


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows with outcomes. Curves and true values are on the link scale, and (..., row, draw)."""

    outcome: Likelihood
    family: Family
    y: NDArray  # for an outcome that is known as a range, one within it
    size: NDArray
    design: Design
    ends: NDArray | None = None  # (2, row): the least and the most that each outcome may be
    formulas: tuple[ParameterFormula, ...] = ()
    has_zeros: bool = False
    count: NDArray | None = None  # of the rows that each stands for: a factor on its log density

    def take(self, rows: NDArray | slice) -> "Evidence":
        return replace(
            self,
            y=self.y[rows],
            size=self.size[rows],
            design=self.design.take(rows),
            ends=None if self.ends is None else self.ends[:, rows],
            count=None if self.count is None else self.count[rows],
        )

    @property
    def is_gaussian(self) -> bool:
        """Whether the log likelihood is a quadratic in the true values."""
        return self.outcome.is_gaussian and self.ends is None and not self.has_zeros

    @property
    def is_hurdle(self) -> bool:
        return self.has_zeros and is_hurdle(self.outcome)

    @property
    def scale_names(self) -> tuple[str, ...]:
        return *self.family.scales, *self.outcome.scales, *[ZEROS] * self.has_zeros

    # Rough values, from which engines start and default priors are scaled

    @cached_property
    def telling(self) -> NDArray | slice:
        """The rows that say something of the curve, as a hurdle's zeros do not."""
        return self.y > 0 if self.is_hurdle else ALL

    @cached_property
    def weights(self) -> NDArray:
        """Each row's information about its curve, as a multiple of one ordinary row's."""
        weights = np.full(len(self.y), SILENT)
        weights[self.telling] = 1
        return weights if self.count is None else weights * self.count

    @cached_property
    def pooled(self) -> float:
        return self.outcome.pooled(self.y[self.telling], self.size[self.telling])

    @cached_property
    def rough(self) -> NDArray:
        rough = self.outcome.rough(self.y, self.size)
        return np.where(self.y > 0, rough, self.pooled) if self.is_hurdle else rough

    @cached_property
    def dispersion(self) -> float:
        """On the link scale, the larger of the observed values' sd and a median row's error."""
        outcome = self.outcome
        observed = outcome.link.forward(self.rough[self.telling])
        spread = float(np.std(observed, ddof=1)) if np.ptp(observed) else 0.0
        if not outcome.has_noise:
            errors = outcome.relative_variance(self.pooled, self.size)
            return max(spread, math.sqrt(median(errors)))
        # Values that are censored at one time would all look alike.
        return spread if self.ends is None or outcome.link.has_units else max(spread, 1.0)

    @property
    def unit(self) -> float:
        """`s`: the dispersion of measurements, and 1 for counts and levels."""
        return 1.0 if self.outcome.is_discrete else self.dispersion

    def rough_scales(self, sd: float) -> dict[str, float]:
        """The likelihood's own parameters, if rows scatter by about `sd` on the link scale."""
        found = self.outcome.rough_scales(self.y[self.telling], self.size[self.telling], sd)
        if self.has_zeros:  # Each zero that the curve could also have given counts as half.
            could = np.abs(self.y) < 2 * self.size if self.outcome.is_gaussian else self.y == 0
            zeros = could.sum() * (0.5 if self.outcome.is_count else 1)
            found[ZEROS] = float(zeros + 0.5) / (len(self.y) + 1)
        return found

    # The density

    @cached_property
    def widths(self) -> NDArray:
        """Of each row's range; 0 for an exact outcome."""
        return np.zeros(len(self.y)) if self.ends is None else self.ends[1] - self.ends[0]

    @cached_property
    def narrow_ranges(self) -> Ranges | None:
        return self.ranges(NARROW)

    def ranges(self, widest: float = np.inf) -> Ranges | None:
        rows = np.flatnonzero((self.widths > 0) & (self.widths <= widest))
        if self.ends is None or not (rows.size and self.outcome.is_count):
            return None
        low, high = self.ends[:, rows, None]
        counts = low + np.arange(np.max(high - low) + 1)
        constants = self.outcome.log_constant(counts.clip(max=high), self.size[rows, None])
        return Ranges(rows, counts.clip(max=high), np.where(counts <= high, constants, -np.inf))

    @cached_property
    def log_constant(self) -> NDArray:
        """What `log_likelihood` leaves out of each row, since no parameter changes it."""
        logs = np.where(self.widths > 0, 0, self.outcome.log_constant(self.y, self.size))
        return logs if self.count is None else logs * self.count

    @cached_property
    def log_at_zero(self) -> NDArray:
        """Each row's log likelihood if its true value is zero."""
        logs = self.outcome.log_at_zero(self.y, self.size)
        if self.ends is not None and not self.outcome.is_gaussian:
            return np.where(self.ends[0] <= 0, 0.0, NEVER)
        for rows, own in self.of_value_ranges(NUMPY, np.zeros((len(logs), 1)), {}, True):
            logs[rows] = own[:, 0]
        return logs

    def scales(
        self, parameters: Mapping[str, Array], rows: NDArray | slice = ALL, xp: Arrays = NUMPY
    ) -> dict[str, Array]:
        """Those that differ from row to row are (row, draw)."""
        scales = {name: parameters[name] for name in self.scale_names}
        for formula in self.formulas:
            shift = self.design.formulas[formula.name][rows] @ parameters[formula.name]
            scales[formula.scale] = formula.moved(xp, scales[formula.scale], shift)
        if self.design.factor is not None:
            scales[self.family.scales[0]] = scales[self.family.scales[0]] * self.design.factor[rows]
        return scales

    def log_kernel(
        self, xp: Arrays, y: Array, size: Array, eta: Array, scales: Scales, given_true: bool
    ) -> Array:
        """log p(y | eta), less a constant, if the row's true value is not zero.

        `eta` is the curve, and the true value is integrated out. With `given_true`, or where the
        family has no closed form for that, `eta` is the true value.
        """
        if self.is_hurdle:
            logs = self.outcome.log_kernel(xp, xp.where(y > 0, y, 0.5), size, eta, scales)
            return xp.where(y > 0, logs, NEVER)
        if given_true or self.family.log_marginal is None:
            return self.outcome.log_kernel(xp, y, size, eta, scales)
        return self.family.log_marginal(xp, self.outcome, y, size, eta, scales)

    def log_likelihood(
        self,
        eta: NDArray,
        parameters: Mapping[str, Array],
        rows: NDArray | slice = ALL,
        given_true: bool = False,
    ) -> NDArray:
        """Of these rows, less `log_constant`."""
        if self.ends is not None and rows is not ALL:
            return self.take(rows).log_likelihood(eta, parameters, ALL, given_true)
        scales = self.scales(parameters, rows)
        logs = self._log_unless_zero(eta, parameters, scales, rows, given_true)
        return self.completed(NUMPY, logs, scales, rows)

    def completed(
        self, xp: Arrays, logs: Array, scales: Scales, rows: NDArray | slice = ALL
    ) -> Array:
        """The log likelihood, from that of one row whose true value is not zero."""
        if self.has_zeros:
            logs = with_zeros(xp, logs, self.log_at_zero[rows, None], scales[ZEROS])
        return logs if self.count is None else logs * self.count[rows, None]

    def chance_of_zero(
        self, eta: NDArray, parameters: Mapping[str, Array], given_true: bool = False
    ) -> NDArray:
        """That each row's true value is zero, given its outcome."""
        scales = self.scales(parameters)
        rest = self._log_unless_zero(eta, parameters, scales, ALL, given_true)
        rest = rest + np.log1p(-scales[ZEROS]) - np.log(scales[ZEROS])
        return np.exp(-NUMPY.softplus(rest - self.log_at_zero[:, None]))

    def _log_unless_zero(
        self,
        eta: NDArray,
        parameters: Mapping[str, Array],
        scales: Scales,
        rows: NDArray | slice,
        given_true: bool,
    ) -> NDArray:
        """`log_kernel`; or for a range, the log of its probability."""
        y, size = self.y[rows, None], self.size[rows, None]
        # With one weight for all, what depends on the noise alone is computed once.
        logs = self.log_kernel(
            NUMPY, y, size[:1] if self._is_even else size, eta, scales, given_true
        )
        if self.ends is None:
            return logs
        if self.narrow_ranges:
            each = self.log_count_probabilities(eta, parameters, given_true)
            logs[..., self.narrow_ranges.rows, :] = log_sum_exp(each, axis=0)
        if self.outcome.is_count and (wide := np.flatnonzero(self.widths > NARROW)).size:
            law = self.count_law(wide, eta, parameters, given_true)
            logs[..., wide, :] = law.log_probability(*self.ends[:, wide, None])
        for own, of_ranges in self.of_value_ranges(NUMPY, eta, scales, given_true):
            logs[..., own, :] = of_ranges
        return logs

    @cached_property
    def _is_even(self) -> bool:
        return self.outcome.has_noise and bool((self.size == self.size[:1]).all())

    def of_value_ranges(
        self, xp: Arrays, eta: Array, scales: Scales, given_true: bool
    ) -> Iterator[tuple[NDArray, Array]]:
        """Sets of rows whose value is a range, each with the log of its probability."""
        outcome, size = self.outcome, self.size[:, None]
        if self.ends is None or not isinstance(outcome, Measurement):
            return
        if self.family.conjugate and not given_true:  # The two normal errors add up.
            variance = outcome.error_variance(eta, size, scales) + self.family.variance(eta, scales)
            outcome, size = KnownError(), xp.sqrt(variance)
        low, high = self.ends
        has_low, has_high = low > outcome.support[0], high < outcome.support[1]
        for lower, upper in ((True, False), (False, True), (True, True), (False, False)):
            rows = np.flatnonzero((high > low) & (has_low == lower) & (has_high == upper))
            if not rows.size:
                continue
            own = size[:1] if self._is_even and outcome is self.outcome else size[rows]
            given = own, eta[..., rows, :], {k: _of_rows(x, rows) for k, x in scales.items()}
            if lower and upper:
                yield rows, outcome.log_between(xp, low[rows, None], high[rows, None], *given)
            elif lower or upper:
                yield (
                    rows,
                    outcome.log_tail(xp, (low if lower else high)[rows, None], *given, lower),
                )
            else:
                yield rows, 0 * given[1]

    def count_law(
        self, rows: NDArray, eta: NDArray, parameters: Mapping[str, Array], given_true: bool = False
    ) -> CountLaw:
        family = self.family if self.family.conjugate and not given_true else FAMILIES["none"]
        size, scales = self.size[rows, None], self.scales(parameters, rows)
        return CountLaw(self.outcome, family, size, eta[..., rows, :], scales)

    def log_count_probabilities(
        self, eta: NDArray, parameters: Mapping[str, Array], given_true: bool = False
    ) -> NDArray:
        """Of each count in the narrow ranges: (count, ..., ranged row, draw)."""
        ranges = self.narrow_ranges
        assert ranges is not None
        rows = ranges.rows
        size, own, scales = self.size[rows, None], eta[..., rows, :], self.scales(parameters, rows)
        counts, law = ranges.counts.T[..., None], self.family.conjugate
        logs = np.empty((len(counts), *own.shape))
        # A conjugate law gives each count from the one before, with one logarithm in place of six.
        ratio = law and not given_true and law.count_ratio
        prior = law.around(own, scales) if law and ratio else (own, own)
        kernel = 0.0
        for step, (y, constant) in enumerate(zip(counts, ranges.log_constants.T, strict=True)):
            if ratio and step:
                kernel += np.log(ratio(prior, y - 1, size))
            else:
                kernel = self.log_kernel(NUMPY, y, size, own, scales, given_true)
            np.add(kernel, constant[:, None], out=logs[step])
        return logs


def _of_rows(scale: Array, rows: NDArray) -> Array:
    return scale[rows] if getattr(scale, "ndim", 0) == 2 else scale
