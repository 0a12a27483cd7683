"""The log likelihood of rows given their curve: the one density that engines and checks share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY, Array, Arrays, log_sum_exp
from bayesspec.model.likelihood.counts import CountLaw
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.outcomes import Outcome, Scales
from bayesspec.model.terms.curve import Design

SCATTER = "scatter"  # the parameter with its coefficients: (coefficient, draw)
ALL = slice(None)
NARROW = 40  # Up to this width, adding up a range's counts is quicker than `CountLaw`.
FARTHEST = 100  # Far outside the data, `scatter` would give a scale that overflows.


@dataclass(frozen=True)
class Ranges:
    """The counts that rows may have had, where only a range is known; padded to one width."""

    rows: NDArray
    counts: NDArray  # (ranged row, count)
    log_constants: NDArray  # of each count; minus infinity in the padding


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows with outcomes. Curves and true values are on the link scale, and (..., row, draw)."""

    outcome: Outcome
    family: Family
    y: NDArray  # for a count that is known as a range, one within it
    size: NDArray
    design: Design
    ends: NDArray | None = None  # (2, row): the least and the most that each count may be
    scattered: str | None = None  # the scale that `design.scatter` varies

    def take(self, rows: NDArray | slice) -> "Evidence":
        ends = None if self.ends is None else self.ends[:, rows]
        parts = self.y[rows], self.size[rows], self.design.take(rows), ends
        return Evidence(self.outcome, self.family, *parts, self.scattered)

    @cached_property
    def widths(self) -> NDArray:
        """Of each row's range; 0 for an exact outcome."""
        return np.zeros(len(self.y)) if self.ends is None else self.ends[1] - self.ends[0]

    @cached_property
    def narrow_ranges(self) -> Ranges | None:
        return self.ranges(NARROW)

    def ranges(self, widest: float = np.inf) -> Ranges | None:
        rows = np.flatnonzero((self.widths > 0) & (self.widths <= widest))
        if self.ends is None or not rows.size:
            return None
        low, high = self.ends[:, rows, None]
        counts = low + np.arange(np.max(high - low) + 1)
        constants = self.outcome.log_constant(counts.clip(max=high), self.size[rows, None])
        return Ranges(rows, counts.clip(max=high), np.where(counts <= high, constants, -np.inf))

    @cached_property
    def log_constant(self) -> NDArray:
        """What `log_likelihood` leaves out of each row, since no parameter changes it."""
        return np.where(self.widths > 0, 0, self.outcome.log_constant(self.y, self.size))

    def scales(
        self, parameters: Mapping[str, Array], rows: NDArray | slice = ALL, xp: Arrays = NUMPY
    ) -> dict[str, Array]:
        """The family's and the outcome's scales. One that `scatter` varies is (row, draw)."""
        scales = {name: parameters[name] for name in (*self.family.scales, *self.outcome.scales)}
        if self.scattered:
            shift = self.design.scatter[rows] @ parameters[SCATTER]
            scales[self.scattered] = scales[self.scattered] * xp.exp(
                shift.clip(-FARTHEST, FARTHEST)
            )
        return scales

    def log_kernel(
        self, xp: Arrays, y: Array, size: Array, eta: Array, scales: Scales, given_true: bool
    ) -> Array:
        """log p(y | eta), less a constant.

        `eta` is the curve, and the true value is integrated out. With `given_true`, or where the
        family has no closed form for that, `eta` is the true value.
        """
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
        """`log_kernel` of these rows. For a range, it is the log of the sum over its counts."""
        if self.ends is not None and rows is not ALL:
            return self.take(rows).log_likelihood(eta, parameters, ALL, given_true)
        y, size = self.y[rows, None], self.size[rows, None]
        logs = self.log_kernel(NUMPY, y, size, eta, self.scales(parameters, rows), given_true)
        if self.ends is None:
            return logs
        if self.narrow_ranges:
            each = self.log_count_probabilities(eta, parameters, given_true)
            logs[..., self.narrow_ranges.rows, :] = log_sum_exp(each, axis=0)
        if (wide := np.flatnonzero(self.widths > NARROW)).size:
            law = self.count_law(wide, eta, parameters, given_true)
            logs[..., wide, :] = law.log_probability(*self.ends[:, wide, None])
        return logs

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
