"""A model's PyMC variables, which the `bambi` and `pymc` engines each assemble."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayesspec.engines.nuts.transforms import Folded, Standardised, unconstraining
from bayesspec.engines.nuts.whitening import whiten
from bayesspec.engines.pilot import pilot_fit
from bayesspec.model.arrays import Array, Arrays
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT
from bayesspec.model.priors.prior import Belief, Held, Prior
from bayesspec.model.terms.curve import Effect

TENSOR = Arrays(pt.log, pt.log1p, pt.exp, pt.sqrt, pt.softplus, lambda x, floor: False)
PILOT_ROUNDS = 30
# The code to compile grows with the cube of the number of effects that are whitened together.
MOST_WHITENED = 4


def shared(value: Any) -> Array:
    """Numbers that come from the data stay out of compiled code, and so out of its cache."""
    return pytensor.shared(np.asarray(value))


class Graph:
    """Makes variables in the open `pm.Model`, and notes what a sampler needs to know of them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.pilot = pilot_fit(model, PILOT_ROUNDS)
        # By variable name, where to start and how far is far, on the unconstrained scale.
        self.starts: dict[str, tuple[Array, Array]] = {}
        # The model's parameters, by their own names.
        self.parameters: dict[str, Array] = {}
        # By effect: how far a group intercept's values must move to make up for the intercept.
        self._making_up: dict[str, Array] = {}

    def variable(self, name: str, belief: Belief, start: Array = None, step: Array = 1.0) -> Array:
        """A variable with that prior, shaped like `start`."""
        start = belief.quantile(0.5) if start is None else start
        if isinstance(belief, Held):
            return pt.full(np.shape(start), shared(belief.value))
        self.starts[name] = belief.unconstrain(start), 0.3 if belief.is_bounded else step
        inside = belief.constrain(self.starts[name][0])[0]
        return _with_prior(name, belief, inside, unconstraining(belief))

    def coefficients(self, name: str, positions: int | slice) -> Array:
        """One coefficient, or a run of them that share a prior."""
        belief = np.array(self.model.priors.coefficients, object)[positions]
        step = np.sqrt(np.diag(self.pilot.covariance))[positions].clip(max=self.pilot.unit)
        start = self.pilot.coefficients[positions]
        return self.variable(name, np.ravel(belief)[0], start, step)

    def intercept(self, name: str, group_sds: Mapping[Effect, Array]) -> Array:
        """Beside group intercepts, it is only as well known as their mean: to sd / √groups."""
        belief, start = self.model.priors.coefficients[0], self.pilot.coefficients[0]
        if not group_sds or isinstance(belief, Held) or belief.is_bounded:
            return self.coefficients(name, 0)
        parts = {
            effect.name: sd**2 / shared(float(effect.size)) for effect, sd in group_sds.items()
        }
        variance = shared(self.pilot.covariance[0, 0]) + sum(parts.values())
        self.starts[name], centre = (np.zeros(()), 1.0), shared(start)
        intercept = _with_prior(name, belief, start, Standardised(), centre, pt.sqrt(variance))
        self._making_up = {k: (centre - intercept) * part / variance for k, part in parts.items()}
        return intercept

    def scale(self, name: str, parameter: str) -> Array:
        """Made once, however often it is asked for."""
        if name in pm.modelcontext(None).named_vars:
            return self.parameters[parameter]
        belief, start = self.model.priors.scales[parameter], self.pilot.scales.get(parameter)
        if isinstance(belief, Prior) and belief.per:
            ratio = start and start / self.pilot.scales[belief.per]
            return self.variable(f"{name}_per_{belief.per}", belief, ratio)
        is_sd = any(effect.sd == parameter for effect in self.model.curve.effects)
        if is_sd and isinstance(belief, Prior) and belief.is_flat_at_zero:
            unit = min(self.pilot.scales[parameter], belief.quantile(0.9))
            self.starts[name] = np.arcsinh(1.0), 0.3
            self.parameters[parameter] = _with_prior(name, belief, unit, Folded(), shared(unit))
        else:
            self.parameters[parameter] = self.variable(name, belief, start)
        return self.parameters[parameter]

    def effects(
        self, names: Sequence[str], effects: Sequence[Effect], root: Array, **shape: Any
    ) -> list[Array]:
        """The values of effects whose covariance is root · rootᵀ; see `whitening`."""
        rough, size = [self.pilot.effects[effect.name] for effect in effects], len(effects)
        information = np.array([[r.information[e.name] for e in effects] for r in rough])
        at_zero = [r.slope for r in rough] + (information * [r.values for r in rough]).sum(axis=1)
        score = shared(at_zero) + shared(information[0]) * self._making_up.get(effects[0].name, 0)
        factor, shift = whiten(size, root, shared(information.reshape(size**2, -1)), score)
        z: dict[int, Array] = {}
        for i in reversed(range(size)):
            centre = sum(factor[later][i] * z[later] for later in z) - shift[i]
            self.starts[f"{names[i]}_z"] = np.zeros(effects[i].size), 1.0
            sampled = pm.Normal(f"{names[i]}_z", centre, factor[i][i], **shape)
            z[i] = (sampled - centre) / factor[i][i]
        values = root @ pt.stack([z[i] for i in range(size)])
        for i, (name, effect) in enumerate(zip(names, effects, strict=True)):
            self.parameters[effect.name] = pm.Deterministic(name, values[i], dims=shape.get("dims"))
        return [self.parameters[effect.name] for effect in effects]

    def independent_effects(
        self, names: Sequence[str], effects: Sequence[Effect], sds: Sequence[Array], **shape: Any
    ) -> list[Array]:
        values = []
        for together in batched(zip(names, effects, sds, strict=True), MOST_WHITENED):
            own_names, own_effects, own_sds = zip(*together, strict=True)
            root = pt.stack(own_sds) * np.eye(len(own_sds))
            values += self.effects(own_names, own_effects, root, **shape)
        return values

    def smooth(self, name: str, effect: Effect) -> Array:
        sd = self.scale(f"{name}_sigma", effect.sd)
        dims = f"{name}_basis"  # Bambi drops from its draws whatever has an unnamed dimension.
        pm.modelcontext(None).add_coord(dims, range(effect.size))
        return self.independent_effects([name], [effect], [sd], shape=effect.size, dims=dims)[0]

    def observe(self, name: str, eta: Array, scales: Mapping[str, Array], **dims: Any) -> Array:
        """The likelihood, given the curve on the link scale."""
        model, outcome, family = self.model, self.model.outcome, self.model.family
        y, size = model.evidence.y, model.evidence.size
        scales = dict(scales)
        for parameter, belief in model.free_scales.items():
            if belief.per:
                ratio = scales[parameter] * scales[belief.per]
                scales[parameter] = pm.Deterministic(parameter, ratio)
        self.parameters |= scales
        names = list(scales)
        sampled = model.samples_true_values
        centre = self._true_values(eta, scales, dims) if sampled else eta

        def log_density(y: Array, centre: Array, size: Array, rest: Array, *values: Array) -> Array:
            given = dict(zip(names, values, strict=True))
            if sampled or family.log_marginal is None:
                return outcome.log_kernel(TENSOR, y, size, centre, given) + rest
            return family.log_marginal(TENSOR, outcome, y, size, centre, given) + rest

        def draw(centre: NDArray, sizes: NDArray, _: Any, *values: NDArray, **how: Any) -> NDArray:
            given, rng = dict(zip(names, values, strict=True)), how["rng"]
            centre = np.broadcast_to(centre, how["size"] or sizes.shape)
            true = (
                outcome.link.inverse(np, centre)  # type: ignore[arg-type]
                if sampled
                else family.draw(rng, centre, given, outcome.link)
            )
            return outcome.simulate(rng, true, sizes, given)

        return pm.CustomDist(
            name,
            centre,
            shared(size),
            shared(outcome.log_constant(y, size)),
            *scales.values(),
            logp=log_density,
            random=draw,
            observed=pm.Data(f"{name}_data", y, **dims),
            class_name=model.family_name.replace("-", "_"),
            **dims,
        )

    def _true_values(self, eta: Array, scales: Mapping[str, Array], dims: Mapping) -> Array:
        """True values on the link scale, sampled as distances from their rough conditional mean."""
        family, link, names = self.model.family, self.model.outcome.link, list(scales)
        error = shared(self.pilot.error_variance)
        weight = 1 / (1 + error / family.variance(link.inverse(TENSOR, eta), scales))
        mean, sd = eta + weight * (shared(self.pilot.working) - eta), pt.sqrt(weight * error)

        def log_density(z: Array, eta: Array, mean: Array, sd: Array, *values: Array) -> Array:
            assert family.log_density is not None
            given = dict(zip(names, values, strict=True))
            return family.log_density(TENSOR, mean + sd * z, eta, given) + pt.log(sd)

        def draw(eta: NDArray, mean: NDArray, sd: NDArray, *values: NDArray, **how: Any) -> NDArray:
            given = dict(zip(names, values, strict=True))
            true = family.draw(how["rng"], np.broadcast_to(eta, mean.shape), given, link)
            return (link.forward(true) - mean) / sd

        if dims:  # Bambi's `predict` drops whatever has its own dimension for rows.
            pm.modelcontext(None).add_coord("row", range(len(self.pilot.working)))
            dims = {"dims": "row"}
        self.starts["true_z"] = np.zeros(len(self.pilot.working)), 1.0
        z = pm.CustomDist(
            "true_z", eta, mean, sd, *scales.values(), logp=log_density, random=draw, **dims
        )
        self.parameters[LATENT] = mean + sd * z
        pm.Deterministic("true", link.inverse(TENSOR, self.parameters[LATENT]), **dims)
        return self.parameters[LATENT]


def _with_prior(name: str, prior: Prior, start: Array, transform: Any, *its_inputs: Array) -> Array:
    numbers = (prior.factor, *prior.arguments)

    def given(inputs: Sequence[Array]) -> Prior:
        return replace(prior, factor=inputs[0], arguments=tuple(inputs[1 : len(numbers)]))

    return pm.CustomDist(
        name,
        *(shared(float(number)) for number in numbers),
        *its_inputs,
        logp=lambda x, *inputs: given(inputs).log_density(TENSOR, x),
        random=lambda *inputs, rng, size: given(inputs).quantile(rng.random(size)),
        support_point=lambda *_: shared(start),
        default_transform=transform,
        shape=np.shape(start),
        class_name=prior.distribution,
    )


def plain_name(parameter: str, taken: Collection[str]) -> str:
    """An unused identifier for a parameter such as `sd(player, age^2)`."""
    words = "".join(c if c.isascii() and c.isalnum() else " " for c in parameter).split()
    name = "_".join(words) or "x"
    name = f"x{name}" if name[0].isdigit() else name
    return f"{name}_{len(taken)}" if name in taken else name
