"""ψ: the few scales and correlations that the field's precision depends on, as coordinates.

Points are (point, coordinate): the free scales, then the partial correlations as atanh, then the
coefficients of `scatter` and `zeros` if they are few.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.sparse import formulas
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms import correlation

# More coefficients of `scatter` than this are updated apart, given the field.
FEW_SCATTER = 6
THIN_ARC = 2_000  # rows
START_SHARE = 0.4  # of the rows' dispersion, for each sd


@dataclass(frozen=True)
class Scales:
    """A scale's coordinate t is `Prior.unconstrain`, unless the scale has a unit.

    With a unit, sd = unit × sinh t for t > 0. On the log scale an sd that may be zero has a long
    flat tail, and sds that share one variance lie along an L. Here neither is so.

    Many rows pin that variance down, and the L becomes a thin arc. So a `polar` pair of sds has the
    log of its radius and its angle for coordinates.
    """

    model: Model
    units: dict[str, float] = field(default_factory=dict)
    polar: dict[int, float] = field(default_factory=dict)  # each coordinate's unit, on the link

    @cached_property
    def scatter_count(self) -> int:
        count = sum(formulas.widths(self.model))
        return count if count <= FEW_SCATTER else 0

    @cached_property
    def size(self) -> int:
        pairs = sum(len(term.pairs) for term in self.model.curve.latents if term.correlation)
        return len(self.model.free_scales) + pairs + self.scatter_count

    def start(self) -> NDArray:
        model, point = self.model, np.zeros(self.size)
        evidence = model.evidence
        sd = START_SHARE * evidence.dispersion
        guesses = {effect.sd: sd / effect.unit for effect in model.curve.effects}
        for name in model.family.scales[:1]:
            guesses[name] = model.family.scale_giving(sd, evidence.pooled)
        guesses |= evidence.rough_scales(evidence.unit / 2)
        for i, (name, prior) in enumerate(model.free_scales.items()):
            guess = guesses.get(name) or prior.quantile(0.5)
            # `unconstrain` takes a quantile, and so an import that a small fit would notice.
            point[i] = np.log(guess) if prior.bounds == (0, np.inf) else prior.unconstrain(guess)
        return point

    def parameters(self, points: NDArray) -> tuple[dict[str, NDArray], NDArray]:
        """Every scale and correlation at those points, and the log prior of the coordinates."""
        model, (points, log_prior) = self.model, self._unfolded(points)
        coordinates = iter(points.T)
        values = {name: np.full(len(points), held) for name, held in model.held_scales.items()}
        for name in model.free_scales:
            values[name], own = self._scale(name, next(coordinates))
            log_prior += own
        for term in model.curve.latents:
            if term.correlation:
                size, lkj = len(term.effects), model.priors.correlations[term.correlation]
                shapes = correlation.partial_shapes(size, lkj)
                partials = np.tanh([next(coordinates) for _ in shapes])
                log_prior += np.array(shapes) @ np.log1p(-(partials**2))
                factor = correlation.cholesky(NUMPY, size, list(partials))
                values[term.correlation] = np.array(correlation.correlations(factor))
        if self.scatter_count:
            values |= formulas.named(model, gamma := points[:, -self.scatter_count :].copy("F"))
            log_prior += formulas.log_priors(model, gamma).sum(axis=1)
        return values, np.where(np.isfinite(log_prior), log_prior, -np.inf)

    def log_prior(self, points: NDArray) -> NDArray:
        return self.parameters(points)[1]

    def around(self, point: NDArray) -> "Scales":
        """The coordinates in which each sd has its value at `point` for a unit.

        An sd whose prior crowds toward zero stays on the log scale.
        """
        values, units = self.parameters(point[None])[0], {}
        for name in self.model.free_scales.keys() & self._powers.keys():
            unit = float(values[name][0])
            trial = replace(self, units={name: unit})
            *near_zero, usual = trial._scale(name, np.array([1e-6, 1e-3, 0.03, 0.88]))[1]
            if max(near_zero) < usual + 2:
                units[name] = unit
        sizes = {name: self._on_link(name, units[name]) for name in self._mimics if name in units}
        polar = {[*self.model.free_scales].index(name): size for name, size in sizes.items()}
        return replace(self, units=units, polar=polar if len(polar) == 2 else {})

    def converted(self, points: NDArray, source: "Scales") -> NDArray:
        """Points of `source`, which has no units, in these coordinates."""
        values, points = source.parameters(points)[0], points.copy()
        for i, name in enumerate(self.model.free_scales):
            if name in self.units:
                points[:, i] = np.arcsinh((values[name] / self.units[name]) ** self._powers[name])
        if self.polar:
            a, b = (size * np.sinh(points[:, i]) for i, size in self.polar.items())
            points[:, [*self.polar]] = np.c_[np.log(np.hypot(a, b)), np.arctan2(b, a)]
        return points

    def _unfolded(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The points with a polar pair as two coordinates t, and the log of that map's Jacobian."""
        if not self.polar:
            return points, np.zeros(len(points))
        (log_radius, angle), points = points[:, [*self.polar]].T, points.copy()
        sds, sizes = (
            np.exp(log_radius) * [np.cos(angle), np.sin(angle)],
            np.c_[[*self.polar.values()]],
        )
        points[:, [*self.polar]] = np.arcsinh(sds / sizes).T
        logs = 2 * log_radius - np.log(np.hypot(sds, sizes)).sum(axis=0)
        return points, np.where((angle > 0) & (angle < np.pi / 2), logs, -np.inf)

    @property
    def _mimics(self) -> list[str]:
        """A `drift` that fades at once is the rows' own scatter, and one that lasts is a level."""
        model, terms = self.model, self.model.curve.latents
        drift = next((term for term in terms if term.kind == "drift"), None)
        if not drift or len(model.informative) < THIN_ARC or "nu" in model.family.scales:
            return []
        levels = (
            t.effects[0].sd for t in terms if t.kind == "group" and t.grouping == drift.grouping
        )
        rivals = [
            name for name in (*model.family.scales, "noise", *levels) if name in model.free_scales
        ]
        return [drift.effects[0].sd, *rivals[:1]]

    def _on_link(self, name: str, value: float) -> float:
        """The sd that this value of a scale gives a typical row."""
        model, evidence = self.model, self.model.evidence
        if name in model.family.scales:
            return float(np.sqrt(model.family.variance(evidence.pooled, {name: value})))
        return value / np.sqrt(np.median(evidence.size)) if name == "noise" else value

    @cached_property
    def _powers(self) -> dict[str, float]:
        """The scales of which some power is an sd."""
        model = self.model
        own = (name for name in model.outcome.scales if name != "nu")  # noise, or a rating's gaps
        sds = dict.fromkeys([*(e.sd for e in model.curve.effects), *own], 1.0)
        return sds | ({model.family.scales[0]: model.family.power} if model.family.scales else {})

    def _scale(self, name: str, t: NDArray) -> tuple[NDArray, NDArray]:
        prior = self.model.priors.scales[name]
        assert isinstance(prior, Prior)
        if name not in self.units:
            value, log_slope = prior.constrain(t)
            return value, prior.log_density(NUMPY, value) + log_slope
        value = self.units[name] * np.sinh(np.abs(t)) ** (1 / self._powers[name])
        low, high = prior.bounds
        log_prior = prior.log_density(NUMPY, value) + np.log(value / np.tanh(np.abs(t)))
        return value, np.where((t > 0) & (value > low) & (value < high), log_prior, -np.inf)
