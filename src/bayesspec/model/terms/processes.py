"""Change through time, for all rows or each group or side: `walk` lasts, and `drift` fades.

Both are Gaussian Markov processes. Over a gap Δ, x′ = φ x + s · sd · z, with

    walk     φ = 1                    s² = Δ           x = 0 in the (group's) first row
    drift    φ = 2^(−Δ / half-life)   s² = 1 − φ²      stationary (Ornstein-Uhlenbeck)

which is exact for any gap, so times may be uneven. Under `versus`, a row has the first side's x
less the second's (Glickman and Stern 1998), and a walk starts from that side's lasting strength.
"""

import math
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.language.arguments import bind
from bayesspec.language.nodes import Call
from bayesspec.model.arrays import NUMPY, Array, Arrays
from bayesspec.model.kept import RecentDraws
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms.algebra import LatentSpec, Piece, groupings, split_at_bar
from bayesspec.model.terms.columns import Inputs, Predictors, columns_in, unidentified
from bayesspec.model.terms.groups import Versus, refuse_unlike_sides
from bayesspec.model.terms.latent import (
    Effect,
    Fitting,
    LatentTerm,
    Loading,
    Values,
    memberships,
)
from bayesspec.runtime.randomness import Stream

# Times that agree to this share of their size are one: 0.1 + 0.2 is 0.3.
TIME_DIGITS = 40  # bits
FINEST_STEP = 2**-16  # New times are rounded to this share of 1, or of a shorter typical gap.
FOR_EVER = 1e200  # the gap before a group's first time

type Known = tuple[float, NDArray]  # a distance in time, and the draws of the process there


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct (group, time) points of the fitted rows, by group and then by time."""

    groups: NDArray
    times: NDArray
    weights: NDArray  # of each point's rows

    @cached_property
    def is_first(self) -> NDArray:
        return np.diff(self.groups, prepend=-1) > 0

    @cached_property
    def gaps(self) -> NDArray:
        return np.where(self.is_first, FOR_EVER, np.diff(self.times, prepend=0))

    @cached_property
    def typical_gap(self) -> float:
        return float(np.median(self.gaps[~self.is_first]))

    @cached_property
    def typical_span(self) -> float:
        """From first time to last, averaged over the groups that have several."""
        spans = np.bincount(self.groups, np.where(self.is_first, 0, self.gaps))
        return float(spans[spans > 0].mean())

    def of_group(self, group: int) -> NDArray:
        return np.arange(*np.searchsorted(self.groups, [group, group + 1]))


@dataclass(frozen=True, eq=False)
class Process(LatentTerm):
    """Its unseen nodes are (group's label, time). A time that is not stated is averaged over."""

    starts_at_zero: ClassVar[bool]

    time: Piece
    timeline: Timeline

    @classmethod
    def read(cls, node: Call, table: Table) -> list[LatentSpec]:
        along, by = split_at_bar(bind(node, ["time"])["time"], table)
        if isinstance(by, Call) and by.function == Versus.kind:
            (sides,) = Versus.read(by, table)
            changing = replace(sides, kind=cls.kind, written=node, along=along)
            return [sides, changing] if cls.starts_at_zero else [changing]
        return [LatentSpec(cls.kind, node, g, along=along) for g in (groupings(by) if by else [()])]

    @classmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        assert spec.along is not None
        if spec.has_sides:
            refuse_unlike_sides(spec, rows.table)
        known: dict[str, int] = {}
        groups, levels = memberships(spec, rows.table, known)[0], tuple(known)
        points, inverse = _points(groups, rows.inputs[spec.along])
        weights = np.bincount(inverse.ravel(), np.tile(rows.weights, len(groups)))
        timeline, name = Timeline(points.real.astype(int), points.imag, weights), spec.call
        if timeline.is_first.all():
            whose = f"no `{spec.name}` has" if spec.by else "the rows do not have"
            whose = "no side has" if spec.has_sides else whose
            fact = f"{whose} two values of `{spec.along.name}`, so no change can be seen"
            raise unidentified(fact, f"remove `{name}`", spec.written)
        size = len(points) - cls.starts_at_zero * len(levels)
        unit = math.sqrt(timeline.typical_span) if cls.starts_at_zero else 1.0
        effect, by = Effect(name, f"sd({name})", size, unit), tuple(spec.columns(rows.table))
        return cls(name, (effect,), spec, spec.along, timeline, by=by, levels=levels * bool(by))

    @abstractmethod
    def over(self, xp: Arrays, gap: Array, parameters: Values) -> tuple[Array, Array]:
        """φ and s² over a gap of time."""

    @cached_property
    def points(self) -> NDArray:
        """Each node's position in the timeline."""
        return np.flatnonzero(~(self.timeline.is_first & self.starts_at_zero))

    @cached_property
    def _nodes(self) -> NDArray:
        """Each point's node, or −1 where the process is zero."""
        nodes = np.full(len(self.timeline.times), -1)
        nodes[self.points] = np.arange(self.size)
        return nodes

    @cached_property
    def _group_of(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self.levels or ("",))}

    @property
    def groups(self) -> NDArray:
        return self.timeline.groups[self.points]

    @property
    def labels(self) -> tuple[str, ...]:
        groups, times = self.timeline.groups[self.points], self.timeline.times[self.points]
        names = [f"{label} " for label in self.levels] or [""]
        return tuple(f"{names[g]}{time:.12g}" for g, time in zip(groups, times, strict=True))

    @cached_property
    def parents(self) -> NDArray:
        before = np.where(self.timeline.is_first, -1, np.roll(self._nodes, 1))[self.points]
        return np.where(before >= 0, before, np.arange(self.size))

    def transition(self, xp: Arrays, parameters: Values) -> tuple[Array, Array]:
        gaps, follows = self._links
        phi, variance = self.over(xp, gaps, parameters)
        return phi * follows, xp.sqrt(variance)

    @cached_property
    def _links(self) -> tuple[NDArray, NDArray]:
        follows = self.parents != np.arange(self.size)
        return self.timeline.gaps[self.points, None], follows[:, None] * 1.0

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        known = dict(self._group_of)
        groups, signs = memberships(self.spec, table, known, stated)
        if not signs.size:
            return Loading.nothing(1, len(table))
        if stated is not None and not columns_in(self.time, table) & {*stated}:
            each = [self._averaged(own, tuple(known)) for own in groups]
            weights = [sign * own.weights for sign, own in zip(signs, each, strict=True)]
            index = np.hstack([own.index for own in each])
            return Loading(index, np.concatenate(weights, axis=2), each[0].unseen)
        points, inverse = _points(groups, inputs[self.time])
        fitted = self.timeline.groups + 1j * self.timeline.times
        at = np.searchsorted(fitted, points).clip(max=len(fitted) - 1)
        is_new = fitted[at] != points
        nodes = np.where(is_new, self.size + np.cumsum(is_new) - 1, self._nodes[at])[inverse]
        names = tuple(known)
        unseen = tuple((names[int(point.real)], float(point.imag)) for point in points[is_new])
        return Loading(nodes.T.clip(0), (nodes.T >= 0)[None] * signs, unseen)

    @property
    def of_each_group(self) -> Loading:
        return self._averaged(np.arange(len(self.levels)), self.levels)

    def _averaged(self, groups: NDArray, names: tuple[str, ...]) -> Loading:
        """Each row's group at its mean over that group's fitted rows."""
        own = {group: self.timeline.of_group(group) for group in np.unique(groups).tolist()}
        slots = max(1, *map(len, own.values()))
        index, weights = np.zeros((len(groups), slots), int), np.zeros((1, len(groups), slots))
        for group, points in own.items():
            shares = self.timeline.weights[points] / self.timeline.weights[points].sum()
            index[groups == group, : len(points)] = self._nodes[points].clip(0)
            weights[0, groups == group, : len(points)] = shares * (self._nodes[points] >= 0)
        is_new = groups >= len(self._group_of)
        index[is_new, 0], weights[0, is_new, 0] = (
            groups[is_new] - len(self._group_of) + self.size,
            1,
        )
        return Loading(index, weights, tuple((name, 0.0) for name in names[len(self._group_of) :]))

    def extend(
        self,
        unseen: Sequence[Any],
        wanted: NDArray,
        parameters: Values,
        stream: Stream,
        kept: RecentDraws,
    ) -> NDArray:
        """By Lévy's construction, as in the virtual Brownian tree of Li et al. (2020).

        From a known time, the distance doubles until it passes the new one, and that bracket is
        halved. Each point on the way has its own stream. So a node takes a few steps, and its
        values do not depend on which others are asked for.
        """
        sd, unit = parameters[self.effects[0].sd], min(self.timeline.typical_gap, 1)
        values = np.empty((1, len(wanted), len(sd)))
        for i, at in enumerate(wanted):
            label, time = unseen[at]
            origin, start, (gap, end) = self._around(unseen, at, parameters, stream / label)
            target = round(abs(time - origin) / unit / FINEST_STEP) * FINEST_STEP
            (low, left), (high, right) = (0.0, start), (gap / unit, end)
            while low < target < high:
                middle = low + min(max(low, 1), _power_of_two_below(high - low))
                own = stream / repr((label, origin, middle, time > origin))
                sides = (unit * (middle - low), left), (unit * (high - middle), right)
                x = kept.take(own, self._bridge, *sides, parameters, own)
                if middle <= target:
                    low, left = middle, x
                else:
                    high, right = middle, x
            values[0, i] = left if target == low else right
        return values

    def _around(
        self, unseen: Sequence[Any], at: int, parameters: Values, stream: Stream
    ) -> tuple[float, NDArray, Known]:
        """A known time next to an unseen node, the values there, and what is known beyond it."""
        (label, time), effect = unseen[at], self.effects[0]
        points = self.timeline.of_group(self._group_of.get(label, -1))
        known, zero = self.timeline.times[points], np.zeros(len(parameters[effect.sd]))
        if not len(known) and self.starts_at_zero:
            first = bisect_left(unseen, True, hi=at, key=lambda node: node[0] == label)
            return unseen[first][1], zero, (FOR_EVER, zero)
        if not len(known):
            x = parameters[effect.sd] * stream.generator().standard_normal(len(zero))
            return float(self.timeline.times[-1]), x, (FOR_EVER, zero)
        after = int(np.searchsorted(known, time))
        near = slice(max(after - 1, 0), after + 1)
        start, *end = (
            parameters[effect.name][n] if n >= 0 else zero for n in self._nodes[points[near]]
        )
        beyond = (float(np.ptp(known[near])), end[0]) if end else (FOR_EVER, zero)
        return float(known[near][0]), start, beyond

    def _bridge(self, before: Known, after: Known, parameters: Values, stream: Stream) -> NDArray:
        """Draws of x between x₁ and x₂.

        In units of the sd, it has the precision 1 / s₁² + φ₂² / s₂² and, times that, the mean
        φ₁ x₁ / s₁² + φ₂ x₂ / s₂². Both processes look the same backward in time.
        """
        (phi_1, variance_1), (phi_2, variance_2) = (
            self.over(NUMPY, gap, parameters) for gap, _ in (before, after)
        )
        precision = 1 / variance_1 + phi_2**2 / variance_2
        pull = phi_1 / variance_1 * before[1] + phi_2 / variance_2 * after[1]
        sd = parameters[self.effects[0].sd]
        return pull / precision + sd / np.sqrt(precision) * stream.generator().standard_normal(
            len(sd)
        )


@dataclass(frozen=True, eq=False)
class Walk(Process):
    kind, starts_at_zero = "walk", True

    def over(self, xp: Arrays, gap: Array, parameters: Values) -> tuple[Array, Array]:
        return 1.0, gap


@dataclass(frozen=True, eq=False)
class Drift(Process):
    kind, starts_at_zero = "drift", False

    @property
    def half_life(self) -> str:
        return f"half_life({self.name})"

    def over(self, xp: Arrays, gap: Array, parameters: Values) -> tuple[Array, Array]:
        phi = xp.exp(gap * (-math.log(2) / parameters[self.half_life]))
        return phi, (1 + 1e-12) - phi * phi

    def default_scales(self, unit: float) -> dict[str, Prior]:
        """A priori the half-life is from a quarter of a gap to four spans, at 95%.

        Much shorter ones look like single rows' scatter, and much longer ones like a constant.
        """
        low, high = (
            math.log(self.timeline.typical_gap / 4),
            math.log(4 * self.timeline.typical_span),
        )
        half_life = Prior("log_normal", ((low + high) / 2, max((high - low) / 4, 0.5)))
        return super().default_scales(unit) | {self.half_life: half_life}


def _power_of_two_below(x: float) -> float:
    return math.ldexp(0.5, math.frexp(math.nextafter(x, 0))[1])


def _points(groups: NDArray, times: NDArray) -> tuple[NDArray, NDArray]:
    """Distinct group + i · time, which NumPy sorts by group and then by time; and each row's."""
    mantissa, exponent = np.frexp(times)
    rounded = np.ldexp(np.round(np.ldexp(mantissa, TIME_DIGITS)), exponent - TIME_DIGITS)
    return np.unique(groups + 1j * rounded, return_inverse=True)
