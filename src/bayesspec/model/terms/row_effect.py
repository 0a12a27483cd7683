"""Each row's own distance from the curve, under `logit-normal` and `log-normal`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import Array, Arrays
from bayesspec.model.terms.latent import Effect, Gaussian, Loading, Values
from bayesspec.model.terms.scatter import SCATTER


@dataclass(frozen=True, eq=False)
class RowEffect(Gaussian):
    """It has a node for each fitted row, and is no part of the curve."""

    scatter: NDArray | None  # (row, coefficient)

    @classmethod
    def of_rows(cls, rows: int, scatter: NDArray | None) -> Self:
        return cls("row", (Effect("row effect", "spread", rows, 1.0),), scatter)

    @property
    def loading(self) -> Loading:
        return Loading(np.arange(self.size)[:, None], np.ones((1, self.size, 1)))

    def transition(self, xp: Arrays, parameters: Values) -> tuple[Array, Array]:
        if self.scatter is None:
            return 0.0, 1.0
        return 0.0, xp.exp(self.scatter @ parameters[SCATTER])
