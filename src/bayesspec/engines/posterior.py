"""What every engine takes and gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines import budget
from bayesspec.engines.capabilities import ENGINES, Engine
from bayesspec.model.parameters import Parameters, count_draws
from bayesspec.runtime.randomness import Stream
from bayesspec.spec.schema import InferenceSpec

MAX_PARETO_K = 0.7
FEWEST_EFFECTIVE = 100
ENOUGH_EFFECTIVE = 400
GOOD_R_HAT = 1.01
WORST_R_HAT = 1.05
WORST_DIVERGENT_SHARE = 0.005


@dataclass(frozen=True)
class Settings:
    inference: InferenceSpec
    stream: Stream
    rows: int  # in the whole run, which decides how many draws it can afford

    @property
    def draws(self) -> int:
        """How many to make, where they are nearly independent."""
        return self.inference.draws or budget.FIT.draws(self.rows)

    def of_link(self, category: str) -> "Settings":
        return replace(self, stream=self.stream / "category" / category)


@dataclass(frozen=True)
class Diagnostics:
    """Whichever of these an engine has. `slowest` names the parameter that mixed worst."""

    effective_draws: float | None = None
    pareto_k: float | None = None
    r_hat: float | None = None
    divergences: int | None = None
    slowest: str | None = None
    converged: bool = True  # whether the search for the mode ended at one
    tail_effective_draws: float | None = None  # for the ends of a 90% interval

    @property
    def least_effective_draws(self) -> float | None:
        """In the bulk or in the tails, whichever has fewer."""
        known = (self.effective_draws, self.tail_effective_draws)
        return min((draws for draws in known if draws is not None), default=None)


@dataclass(frozen=True)
class Shortfall:
    check: str
    found: float
    limit: float
    is_fatal: bool


@dataclass(frozen=True)
class Posterior:
    """Equally weighted draws, chain after chain."""

    engine: str
    parameters: Parameters
    batches: NDArray  # where each run of draws starts that is independent of the other runs
    diagnostics: Diagnostics
    chains: int = 1
    # What the sampler saw at each draw, under ArviZ's names for `sample_stats`: each (draw,).
    statistics: Mapping[str, NDArray] = field(default_factory=dict)

    @property
    def capabilities(self) -> Engine:
        return ENGINES[self.engine]

    @property
    def draws(self) -> int:
        return count_draws(self.parameters)

    @property
    def is_approximate(self) -> bool:
        return self.capabilities.is_approximate

    @property
    def shortfalls(self) -> list[Shortfall]:
        seen, found = self.diagnostics, []
        if not seen.converged:
            found.append(Shortfall("mode", 0, 0, is_fatal=True))
        if (effective := seen.least_effective_draws) is not None:
            is_chained = self.chains > 1
            enough = ENOUGH_EFFECTIVE if is_chained else min(ENOUGH_EFFECTIVE, self.draws / 2)
            if effective < enough:
                is_fatal = not is_chained or effective < FEWEST_EFFECTIVE
                found.append(Shortfall("effective draws", effective, enough, is_fatal))
        if seen.pareto_k is not None and seen.pareto_k >= (limit := pareto_k_limit(self.draws)):
            found.append(Shortfall("Pareto k", seen.pareto_k, limit, is_fatal=True))
        if seen.r_hat is not None and seen.r_hat > GOOD_R_HAT:
            found.append(Shortfall("R-hat", seen.r_hat, GOOD_R_HAT, seen.r_hat > WORST_R_HAT))
        if seen.divergences:
            is_fatal = seen.divergences > WORST_DIVERGENT_SHARE * self.draws
            found.append(Shortfall("divergences", seen.divergences, 0, is_fatal))
        return found

    @property
    def is_trusted(self) -> bool:
        return not any(shortfall.is_fatal for shortfall in self.shortfalls)


def pareto_k_limit(draws: int) -> float:
    """Weights are usable while their tail's shape is below this (Vehtari et al. 2024)."""
    return min(1 - 1 / math.log10(max(draws, 11)), MAX_PARETO_K)


def independent_batches(draws: int) -> NDArray:
    return np.arange(0, draws, 4)


def standard_error(values: NDArray, batches: NDArray) -> NDArray:
    """The Monte Carlo error of the mean, by batch means: (..., draw) -> (...)."""
    draws = values.shape[-1]
    sums = np.add.reduceat(values, batches, axis=-1, dtype=float)
    sums -= sums.sum(axis=-1, keepdims=True) * (np.diff(batches, append=draws) / draws)
    squares = np.einsum("...b,...b->...", sums, sums)
    return np.sqrt(squares * len(batches) / max(len(batches) - 1, 1)) / draws
