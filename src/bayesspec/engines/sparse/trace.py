"""The draws that chains have made, and the parameters that they stand for."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.mixing import WATCHED_VALUES
from bayesspec.engines.sparse import formulas
from bayesspec.engines.sparse.chains import ChainBatch, Transition
from bayesspec.engines.sparse.ensemble import Ensemble
from bayesspec.model.parameters import COEFFICIENTS, LATENT
from bayesspec.runtime.threads import blocks

# Beyond this many draws of group effects, single precision halves the memory that they take.
LARGE = 5_000_000

type Draw = dict[str, NDArray]  # each (chain, ...)


@dataclass
class Trace:
    ensemble: Ensemble
    expected_draws: int

    def __post_init__(self) -> None:
        self.nodes = self.ensemble.field.effect_nodes()
        self.model = self.ensemble.field.model
        self.width = sum(map(len, self.nodes.values()))
        self._type = np.float32 if self.width * self.expected_draws > LARGE else np.float64
        self.width += self.ensemble.field.rows * self.model.samples_true_values
        self.draws: list[list[Draw]] = [[] for _ in self.ensemble.batches]

    @property
    def length(self) -> int:
        """Of each chain."""
        return len(self.draws[0])

    def record(self, batch: ChainBatch, step: Transition) -> None:
        position = batch.position
        draw = {
            "points": batch.given.points.copy(),
            "gamma": batch.given.scatter.copy(),
            COEFFICIENTS: batch.density.coefficients(position.x),
            "lp": position.log_density + batch.given.factor.log_determinant,
            "acceptance_rate": (step.scales + step.field) / 2,
        }
        for name, nodes in self.nodes.items():
            draw[name] = position.x.take(nodes, axis=1).astype(self._type, copy=False)
        if self.model.samples_true_values:
            draw[LATENT] = batch.true
        self.draws[self.ensemble.batches.index(batch)].append(draw)

    def keep(self, chosen: slice) -> None:
        self.draws = [own[chosen] for own in self.draws]

    def statistics(self) -> dict[str, NDArray]:
        return {name: self._gathered(name) for name in ("lp", "acceptance_rate")}

    def parameters(self, only_watched: bool = False) -> dict[str, NDArray]:
        """Chain after chain. Of each long parameter, `only_watched` takes what `diagnose` would."""
        coefficients = self.ensemble.field.coefficients
        points = self._gathered("points")
        found = self.ensemble.batches[0].density.scales.parameters(points.T)[0]
        found |= formulas.named(self.model, self._gathered("gamma").T)
        found[COEFFICIENTS] = np.repeat(coefficients.held[:, None], points.shape[1], axis=1)
        found[COEFFICIENTS][coefficients.is_free] = self._gathered(COEFFICIENTS)
        for name in (*self.nodes, *[LATENT] * self.model.samples_true_values):
            step = math.ceil(self.draws[0][0][name].shape[1] / WATCHED_VALUES)
            found[name] = self._gathered(name, slice(None, None, step if only_watched else 1))
        return found

    def _gathered(self, name: str, chosen: slice = slice(None)) -> NDArray:
        """(..., draw)."""
        example = self.draws[0][0][name]
        if example.ndim == 1:
            return np.concatenate([np.ravel([d[name] for d in own], "F") for own in self.draws])
        chains, size = example[:, chosen].shape
        gathered = np.empty((size, len(self.draws), chains, self.length), example.dtype)
        for batch, own in enumerate(self.draws):
            whole = np.array([draw[name][:, chosen] for draw in own])
            for block in blocks(
                size, chains * self.length
            ):  # Transposing is quick within the cache.
                gathered[block, batch] = whole[..., block].T
        return gathered.reshape(size, self.ensemble.chains * self.length)
