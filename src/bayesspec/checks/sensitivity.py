"""Draws under each prior of the panel: by reweighting draws that exist, or else by a refit.

Draws under a prior p become draws under a prior q with the weights q(θ) / p(θ). A refit also
serves the priors that come after it, so few are needed.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.panel import Variation
from bayesspec.engines import registry
from bayesspec.engines.budget import MCMC_REFIT, REFIT
from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.posterior import FEWEST_EFFECTIVE, Posterior, Settings
from bayesspec.engines.weights import Weights
from bayesspec.errors import SpecError
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, Parameters
from bayesspec.model.priors.hyperpriors import Hyperpriors
from bayesspec.model.priors.prior import Belief, Prior

# Weights that keep this many effective draws, or this share of them, are as good as a refit.
PLENTY_EFFECTIVE, GOOD_EFFICIENCY = 2_500, 0.25
# A refit by MCMC takes about as long as the fit.
MOST_MCMC_REFITS, MOST_MCMC_ROWS = 2, 20_000
# Under a Pareto tail of shape k, the heaviest share f of the draws has f^(1 − k) of the weight.
# This allows k up to 0.54; beyond it, the other prior may favour values that no draw reached.
OUTER_SHARE, MOST_OUTER_WEIGHT = 0.01, 0.12


@dataclass(frozen=True)
class WeightedDraws:
    """A fit, with the weights that turn its draws into those under some other priors."""

    model: Model
    posterior: Posterior
    weightings: dict[str, NDArray] = field(default_factory=dict)
    # The log density of each of its own priors that has been needed, by the parameters' name.
    log_priors: dict[Hashable, NDArray] = field(default_factory=dict)


def vary_prior(
    model: Model, posterior: Posterior, settings: Settings, variations: Sequence[Variation]
) -> list[WeightedDraws]:
    """The fit itself, then any refits. A prior that none has weights for is not assessed."""
    sources, is_alone = [WeightedDraws(model, posterior)], settings.rows == len(model.rows)
    for variation in variations:
        best, weights = _best_weights(sources, variation.priors)
        is_usable = weights is not None and _worth(weights, best.posterior) >= FEWEST_EFFECTIVE
        # Under `separately`, more fits of every group would take most of the run.
        is_cheap = is_alone and not posterior.capabilities.is_mcmc
        if not (is_usable and (not is_cheap or _is_plenty(weights))):
            other = model.with_priors(variation.priors)
            own = replace(settings, stream=settings.stream / variation.label)
            if refit := _refit(other, posterior, own, len(sources) - 1):
                sources.append(best := WeightedDraws(other, refit))
                weights, is_usable = Weights.from_logs(np.zeros(refit.draws)), True
        if weights is not None and is_usable:
            best.weightings[variation.label] = weights.values
    return sources


def refit(model: Model, like: Posterior, settings: Settings) -> Posterior | None:
    """A shorter fit of a changed model, if an engine can make one that passes its checks."""
    engine = registry.refit_engine(model, like)
    if engine is None:
        return None
    draws = REFIT.draws(settings.rows)
    draws = min(draws, MCMC_REFIT if ENGINES[engine].is_mcmc else max(like.draws, REFIT.fewest))
    inference = settings.inference.model_copy(
        update={"engine": engine, "draws": draws, "tune": None}
    )
    try:
        posterior = registry.fit(model, replace(settings, inference=inference))
    except SpecError:  # A model that the user never stated must not cost them their answer.
        return None
    return posterior if posterior.is_trusted else None


def _refit(model: Model, like: Posterior, settings: Settings, made: int) -> Posterior | None:
    engine = registry.refit_engine(model, like)
    is_costly = made >= MOST_MCMC_REFITS or settings.rows > MOST_MCMC_ROWS
    if engine is None or (ENGINES[engine].is_mcmc and is_costly):
        return None
    return refit(model, like, settings)


def _best_weights(
    sources: list[WeightedDraws], priors: Hyperpriors
) -> tuple[WeightedDraws, Weights | None]:
    """The first source that has plenty of effective draws under those priors, or else the best."""
    found: list[tuple[WeightedDraws, Weights]] = []
    for source in sources:
        if weights := _reweight(source, priors):
            if _is_plenty(weights):
                return source, weights
            found.append((source, weights))
    return max(found, key=lambda pair: pair[1].effective_draws) if found else (sources[0], None)


def _is_plenty(weights: Weights | None) -> bool:
    if weights is None:
        return False
    return weights.effective_draws >= min(PLENTY_EFFECTIVE, GOOD_EFFICIENCY * len(weights.values))


def _worth(weights: Weights, posterior: Posterior) -> float:
    """Effective draws, counting both the weights and the correlation within chains."""
    effective = posterior.diagnostics.effective_draws or posterior.draws
    return weights.effective_draws * min(effective / posterior.draws, 1)


def _reweight(source: WeightedDraws, other: Hyperpriors) -> Weights | None:
    """Weights that swap one prior for another, unless the draws do not cover the other."""
    used, parameters = source.model.priors, source.posterior.parameters
    if used.joint or other.joint:
        return None
    logs = np.zeros(parameters[COEFFICIENTS].shape[-1])
    for name, before, after, draws in _changes(used, other, parameters):
        if not (isinstance(before, Prior) and isinstance(after, Prior)):
            return None
        if _is_hemmed_in(before, after, draws):
            return None
        if name not in source.log_priors:
            source.log_priors[name] = _log_prior(before, draws)
        logs += _log_prior(after, draws) - source.log_priors[name]
    if not np.isfinite(logs).any():
        return None
    weights = Weights.from_logs(logs)
    outer = max(int(OUTER_SHARE * len(logs)), 1)
    heaviest = np.partition(weights.values, -outer)[-outer:].sum()
    return weights if heaviest <= MOST_OUTER_WEIGHT else None


def _changes(
    used: Hyperpriors, other: Hyperpriors, parameters: Parameters
) -> list[tuple[Hashable, Belief, Belief, NDArray]]:
    """Each change of prior, with the draws that it concerns: (parameter, draw)."""
    alike: dict[tuple[Belief, Belief], list[int]] = {}
    for position, pair in enumerate(zip(used.coefficients, other.coefficients, strict=True)):
        alike.setdefault(pair, []).append(position)
    changes: list[tuple[Hashable, Belief, Belief, NDArray]] = [
        (tuple(at), *pair, parameters[COEFFICIENTS][at])
        for pair, at in alike.items()
        if pair[0] != pair[1]
    ]
    for name, before in used.scales.items():
        if before != other.scales[name]:
            changes.append((name, before, other.scales[name], parameters[name][None]))
    return changes


def _is_hemmed_in(used: Prior, other: Prior, draws: NDArray) -> bool:
    """Whether the draws press against a bound that the other prior does not have."""
    if used.bounds == other.bounds:
        return False
    (low, high), (other_low, other_high), reach = used.bounds, other.bounds, np.ptp(draws) / 10
    is_near_low = draws.min() < (2 * low if low > 0 else low + reach)
    return bool(
        (other_low < low and is_near_low) or (other_high > high and draws.max() > high - reach)
    )


def _log_prior(prior: Prior, draws: NDArray) -> NDArray:
    (low, high), logs = prior.bounds, prior.log_density(NUMPY, draws)
    if prior.is_bounded:
        logs = np.where((draws >= low) & (draws <= high), logs, -np.inf)
    return logs.sum(axis=0)
