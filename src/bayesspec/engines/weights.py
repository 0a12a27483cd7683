"""Importance weights, and whether they can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.pareto import pareto_smoothed
from bayesspec.engines.posterior import pareto_k_limit

# No draw can dominate while none weighs more than this many times the average.
HARMLESS_WEIGHT = 20


@dataclass(frozen=True)
class Weights:
    values: NDArray  # they sum to 1
    is_bounded: bool = False  # whether no draw at all could have weighed much more than these

    @classmethod
    def from_logs(cls, logs: NDArray, log_bound: float = np.inf) -> "Weights":
        logs = np.where(np.isfinite(logs), logs, -1e300)
        weights = np.exp(logs - (top := logs.max()))
        return cls(weights / weights.sum(), log_bound - top < np.log(HARMLESS_WEIGHT))

    @cached_property
    def effective_draws(self) -> float:
        return float(1 / (self.values @ self.values))

    @property
    def is_harmless(self) -> bool:
        return bool(self.values.max() * len(self.values) <= HARMLESS_WEIGHT)

    @property
    def has_light_tail(self) -> bool:
        return self.is_bounded or (self.pareto_k or 0) < pareto_k_limit(len(self.values))

    @cached_property
    def pareto_k(self) -> float | None:
        """The tail's shape, or None where the weights are too even to have a tail."""
        if self.is_harmless:
            return None
        return float(pareto_smoothed(np.log(np.maximum(self.values, 1e-300))[None])[1][0])

    def resample(self, offset: float, draws: int) -> NDArray:
        """Systematic resampling: the position of each new draw's ancestor, in order."""
        marks = (offset + np.arange(draws)) / draws
        return np.searchsorted(np.cumsum(self.values), marks).clip(max=len(self.values) - 1)
