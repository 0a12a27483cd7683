"""The other priors under which every answer is also given."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines import registry
from bayesspec.engines.budget import REFIT
from bayesspec.engines.posterior import FEWEST_EFFECTIVE, Posterior, Settings
from bayesspec.engines.weights import Weights
from bayesspec.errors import SpecError
from bayesspec.model.arrays import NUMPY, logistic
from bayesspec.model.model import Model
from bayesspec.model.priors.prior import Belief, Prior

FACTOR = 10
# Where a refit is possible, reweighting is used only if it keeps this share of the draws' worth.
GOOD_EFFICIENCY = 0.3
FAR_AND_NEAR = logistic(NUMPY, np.linspace(-30, 30, 61))


@dataclass(frozen=True)
class Variations:
    """By name: weights for the same draws (NaN where not assessed), or a fit of its own."""

    names: tuple[str, ...]
    weightings: dict[str, NDArray]
    refits: dict[str, tuple[Model, Posterior]]


def varied_parameter(model: Model) -> str | None:
    """The parameter that decides how much rows are shrunk."""
    return next(iter([*model.family.scales[:1], *(e.sd for e in model.curve.effects)]), None)


def other_models(model: Model, name: str) -> dict[str, Model]:
    """The model under each other prior on that parameter."""
    priors, used, others = model.priors, model.priors.scales[name], {}
    if name in priors.stated or _is_joint(model, name):
        alone = replace(priors, joint=None) if _is_joint(model, name) else priors
        others[f"default {name} prior"] = alone.with_scale(name, model.defaults.scales[name])
    for change, factor in (("larger", FACTOR), ("smaller", 1 / FACTOR)):
        others[f"{name} {FACTOR}× {change} a priori"] = priors.with_scale(name, used.scaled(factor))
    return {label: model.with_priors(other) for label, other in others.items()}


def vary_prior(model: Model, posterior: Posterior, settings: Settings) -> Variations:
    name = varied_parameter(model)
    if name is None or not posterior.capabilities.uses_hyperpriors:
        return Variations((), {}, {})
    others, weightings, refits = other_models(model, name), {}, {}
    # Under `separately`, three more fits of every group would take most of the run.
    is_alone = settings.rows == len(model.rows) or model.has_nothing_to_learn
    for label, other in others.items():
        weights = _reweight(model, posterior, name, other.priors.scales[name])
        if (
            is_alone
            and registry.refit_engine(other, posterior)
            and not _is_even(weights, posterior)
        ):
            refit = _refit(other, posterior, replace(settings, stream=settings.stream / label))
            if refit and refit.is_trusted:
                refits[label] = other, refit
                continue
        unassessed = np.full(posterior.draws, np.nan)
        weightings[label] = weights.values if weights and _is_usable(weights) else unassessed
    return Variations(tuple(others), weightings, refits)


def _is_joint(model: Model, name: str) -> bool:
    return model.priors.joint is not None and name in model.family.scales


def _refit(model: Model, like: Posterior, settings: Settings) -> Posterior | None:
    draws = REFIT.draws(settings.rows)
    engine = registry.refit_engine(model, like)
    inference = settings.inference.model_copy(update={"engine": engine, "draws": draws})
    try:
        return registry.fit(model, replace(settings, inference=inference))
    except SpecError:  # A prior that the user never stated must not cost them their answer.
        return None


def _is_even(weights: Weights | None, posterior: Posterior) -> bool:
    return bool(
        weights
        and weights.is_harmless
        and weights.effective_draws >= GOOD_EFFICIENCY * posterior.draws
    )


def _is_usable(weights: Weights) -> bool:
    return weights.effective_draws >= FEWEST_EFFECTIVE and weights.has_light_tail


def _reweight(model: Model, posterior: Posterior, name: str, other: Belief) -> Weights | None:
    """Weights that swap one prior for another, unless the draws cannot cover the other."""
    used, draws = model.priors.scales[name], posterior.parameters[name]
    if _is_joint(model, name) or not (isinstance(used, Prior) and isinstance(other, Prior)):
        return None
    (low, high), (other_low, other_high) = used.bounds, other.bounds
    is_pressed_low = other_low < low and draws.min() < 2 * low
    if is_pressed_low or (other_high > high and draws.max() > high / 2):
        return None

    def log_prior(prior: Prior) -> NDArray:
        unit = posterior.parameters[prior.per] if prior.per else 1.0
        inside = (draws / unit >= prior.bounds[0]) & (draws / unit <= prior.bounds[1])
        return np.where(inside, prior.log_density(NUMPY, draws / unit) - np.log(unit), -np.inf)

    logs = log_prior(other) - log_prior(used)
    return Weights.from_logs(logs, _log_bound(used, other)) if np.isfinite(logs).any() else None


def _log_bound(used: Prior, other: Prior) -> float:
    """The largest log weight. A rescaled heavy-tailed prior has a small one, and so no tail."""
    if used.per or other.per or used.bounds != other.bounds:
        return np.inf
    anywhere = used.quantile(FAR_AND_NEAR)
    return float(np.max(other.log_density(NUMPY, anywhere) - used.log_density(NUMPY, anywhere)))
