"""The other priors under which every answer is also given."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines import choice, surface
from bayesspec.engines.posterior import FEWEST_EFFECTIVE, MAX_PARETO_K, Posterior, Settings
from bayesspec.engines.weights import Weights
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors import Belief, Prior

FACTOR = 10
MOST_REFIT_DRAWS, FEWEST_REFIT_DRAWS, REFIT_CELLS = 16_000, 1_000, 10_000_000
# Where a refit is possible, reweighting is used only if it keeps this share of the draws' worth.
GOOD_EFFICIENCY = 0.3


@dataclass(frozen=True)
class Variations:
    """By name: weights for the same draws (NaN where not assessed), or a fit of its own."""

    names: tuple[str, ...]
    weightings: dict[str, NDArray]
    refits: dict[str, tuple[Model, Posterior]]


def varied_parameter(model: Model) -> str | None:
    """The parameter that decides how much rows are shrunk."""
    return next(iter([*model.family.scales[:1], *(e.sd for e in model.curve.effects)]), None)


def other_priors(model: Model) -> dict[str, Belief]:
    name = varied_parameter(model)
    if name is None:
        return {}
    used = model.priors.scales[name]
    default = {f"default {name} prior": model.defaults.scales[name]}
    return (default if name in model.priors.stated or model.priors.joint else {}) | {
        f"{name} {FACTOR}× larger a priori": used.scaled(FACTOR),
        f"{name} {FACTOR}× smaller a priori": used.scaled(1 / FACTOR),
    }


def vary_prior(model: Model, posterior: Posterior, settings: Settings) -> Variations:
    name = varied_parameter(model)
    if name is None or posterior.engine == "empirical-bayes":
        return Variations((), {}, {})
    others, weightings, refits = other_priors(model), {}, {}
    # Under `separately`, three more fits of every group would take most of the run.
    is_alone = settings.rows == len(model.rows) or model.has_nothing_to_learn
    for label, belief in others.items():
        changed = model.with_priors(model.priors.with_scale(name, belief))
        weights = _reweight(model, posterior, name, belief)
        if is_alone and not surface.obstacle(changed) and not _is_even(weights, posterior):
            refit = _refit(changed, posterior, replace(settings, stream=settings.stream / label))
            if refit.is_trusted:
                refits[label] = changed, refit
                continue
        is_usable = weights and _is_usable(weights)
        weightings[label] = (
            weights.values if weights and is_usable else np.full(posterior.draws, np.nan)
        )
    return Variations(tuple(others), weightings, refits)


def _refit(model: Model, like: Posterior, settings: Settings) -> Posterior:
    draws = int(np.clip(REFIT_CELLS // settings.rows, FEWEST_REFIT_DRAWS, MOST_REFIT_DRAWS))
    engine = like.engine if like.is_approximate else "direct"
    inference = settings.inference.model_copy(update={"engine": engine, "draws": draws})
    return choice.fit(model, replace(settings, inference=inference))


def _is_even(weights: Weights | None, posterior: Posterior) -> bool:
    return bool(
        weights
        and weights.is_harmless
        and weights.effective_draws >= GOOD_EFFICIENCY * posterior.draws
    )


def _is_usable(weights: Weights) -> bool:
    return weights.effective_draws >= FEWEST_EFFECTIVE and (weights.pareto_k or 0) < MAX_PARETO_K


def _reweight(model: Model, posterior: Posterior, name: str, other: Belief) -> Weights | None:
    """Weights that swap one prior for another, unless the draws cannot cover the other."""
    used, draws = model.priors.scales[name], posterior.parameters[name]
    is_joint = model.priors.joint and name in model.family.scales
    if is_joint or not (isinstance(used, Prior) and isinstance(other, Prior)):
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
    return Weights.from_logs(logs) if np.isfinite(logs).any() else None
