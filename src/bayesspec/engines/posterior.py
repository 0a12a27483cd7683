"""What every engine takes and gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.parameters import Parameters, count_draws
from bayesspec.randomness import Stream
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
    def is_trusted(self) -> bool:
        seen = self.diagnostics
        return (
            seen.converged
            and (seen.effective_draws is None or seen.effective_draws >= self._fewest)
            and (seen.pareto_k is None or seen.pareto_k < MAX_PARETO_K)
            and (seen.r_hat is None or seen.r_hat <= WORST_R_HAT)
            and (seen.divergences or 0) <= WORST_DIVERGENT_SHARE * self.draws
        )

    @property
    def _fewest(self) -> float:
        return FEWEST_EFFECTIVE if self.chains > 1 else min(ENOUGH_EFFECTIVE, self.draws / 2)


def independent_batches(draws: int) -> NDArray:
    return np.arange(0, draws, 4)


def standard_error(values: NDArray, batches: NDArray) -> NDArray:
    """The Monte Carlo error of the mean, by batch means: (..., draw) -> (...)."""
    draws = values.shape[-1]
    sums = np.add.reduceat(values, batches, axis=-1, dtype=float)
    sums -= sums.sum(axis=-1, keepdims=True) * (np.diff(batches, append=draws) / draws)
    squares = np.einsum("...b,...b->...", sums, sums)
    return np.sqrt(squares * len(batches) / max(len(batches) - 1, 1)) / draws
