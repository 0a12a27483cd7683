"""What every engine takes and gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.parameters import Parameters, count_draws
from bayesspec.runtime.randomness import Stream
from bayesspec.spec.schema import InferenceSpec

APPROXIMATE_ENGINES = frozenset({"laplace", "empirical-bayes"})
# Importance weights have a usable mean while their tail's Pareto k is below this.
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


@dataclass(frozen=True)
class Diagnostics:
    """Whichever of these an engine has. `slowest` names the parameter that mixed worst."""

    effective_draws: float | None = None
    pareto_k: float | None = None
    r_hat: float | None = None
    divergences: int | None = None
    slowest: str | None = None
    converged: bool = True  # whether the search for the mode ended at one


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

    @property
    def draws(self) -> int:
        return count_draws(self.parameters)

    @property
    def is_approximate(self) -> bool:
        return self.engine in APPROXIMATE_ENGINES

    @property
    def shortfalls(self) -> list[Shortfall]:
        seen, found = self.diagnostics, []
        if not seen.converged:
            found.append(Shortfall("mode", 0, 0, is_fatal=True))
        if seen.effective_draws is not None:
            is_chained = self.chains > 1
            enough = ENOUGH_EFFECTIVE if is_chained else min(ENOUGH_EFFECTIVE, self.draws / 2)
            if seen.effective_draws < enough:
                is_fatal = not is_chained or seen.effective_draws < FEWEST_EFFECTIVE
                found.append(Shortfall("effective draws", seen.effective_draws, enough, is_fatal))
        if seen.pareto_k is not None and seen.pareto_k >= MAX_PARETO_K:
            found.append(Shortfall("Pareto k", seen.pareto_k, MAX_PARETO_K, is_fatal=True))
        if seen.r_hat is not None and seen.r_hat > GOOD_R_HAT:
            found.append(Shortfall("R-hat", seen.r_hat, GOOD_R_HAT, seen.r_hat > WORST_R_HAT))
        if seen.divergences:
            is_fatal = seen.divergences > WORST_DIVERGENT_SHARE * self.draws
            found.append(Shortfall("divergences", seen.divergences, 0, is_fatal))
        return found

    @property
    def is_trusted(self) -> bool:
        return not any(shortfall.is_fatal for shortfall in self.shortfalls)


def independent_batches(draws: int) -> NDArray:
    return np.arange(0, draws, 4)


def standard_error(values: NDArray, batches: NDArray) -> NDArray:
    """The Monte Carlo error of the mean, by batch means: (..., draw) -> (...)."""
    draws = values.shape[-1]
    sums = np.add.reduceat(values, batches, axis=-1, dtype=float)
    sums -= sums.sum(axis=-1, keepdims=True) * (np.diff(batches, append=draws) / draws)
    squares = np.einsum("...b,...b->...", sums, sums)
    return np.sqrt(squares * len(batches) / max(len(batches) - 1, 1)) / draws
