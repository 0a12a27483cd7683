"""Draws of each row's curve, true value and future outcome, made on demand from parameters.

20,000 draws of 100,000 rows are 16 GB, so true values are kept only while they are few. Each row
has its own random stream, and so gets the same draws whenever and however it is asked for.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.parameters import (
    LATENT,
    Parameters,
    count_draws,
    draw_group_effects,
    linear_predictor,
)
from bayesspec.model.terms.curve import Design
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order

KEPT_CELLS = 100_000_000


@dataclass(frozen=True)
class Simulation:
    """Every method takes row positions and gives (row, draw)."""

    model: Model
    parameters: Parameters
    stream: Stream
    rows: Rows
    design: Design
    updated: NDArray  # whether each row's own outcome informs its true value
    fitted: "Simulation | None" = None  # for forecast rows, whose true values they may share

    @classmethod
    def posterior(cls, model: Model, parameters: Parameters, stream: Stream) -> "Simulation":
        return cls(model, parameters, stream, model.rows, model.design, model.rows.size > 0)

    @classmethod
    def prior(cls, model: Model, parameters: Parameters, stream: Stream) -> "Simulation":
        """True values that ignore their rows' outcomes."""
        return cls(
            model, parameters, stream, model.rows, model.design, np.zeros(len(model.rows), bool)
        )

    def forecast(self, rows: Rows) -> "Simulation":
        design, updated = self.model.curve.design(rows.table), np.zeros(len(rows), bool)
        return Simulation(self.model, self.parameters, self.stream, rows, design, updated, self)

    @property
    def draws(self) -> int:
        return count_draws(self.parameters)

    def with_parameters(self, parameters: Parameters) -> "Simulation":
        fitted = self.fitted and self.fitted.with_parameters(parameters)
        return replace(self, parameters=parameters, fitted=fitted)

    def some_draws(self, draws: slice) -> "Simulation":
        return self.with_parameters({k: v[..., draws] for k, v in self.parameters.items()})

    @property
    def is_exact(self) -> bool:
        """Whether `law` gives each row's true value in closed form."""
        return self.model.is_fixed and LATENT not in self.parameters

    def linear(self, index: NDArray) -> NDArray:
        return self.linear_at(self.design.take(index))

    def linear_at(self, design: Design) -> NDArray:
        return linear_predictor(self.model.curve, design, self.parameters, self._unseen(design))

    def curve(self, index: NDArray) -> NDArray:
        return self.model.outcome.link.inverse(NUMPY, self.linear(index))

    def true(self, index: NDArray) -> NDArray:
        return self._draw_true(index) if self._kept is None else self._kept[index]

    def shrinkage(self, index: NDArray, curve: NDArray | None = None) -> NDArray:
        """The curve's weight in each row's estimate: v / (v + τ²)."""
        curve = self.model.outcome.off_bounds(self.curve(index) if curve is None else curve)
        size = self.rows.size[index]
        if self.fitted:  # A forecast row has only the data of the fitted row that it is.
            same = self.rows.same_as[index]
            size = np.where(same >= 0, self.fitted.rows.size[same], 0)
        size = size[:, None]
        error = self.model.outcome.error_variance(curve, size, self.parameters)
        weight = 1 / (1 + self.model.family.variance(curve, self.parameters) / error)
        return np.broadcast_to(np.where(size > 0, weight, 1.0), curve.shape)

    def future(self, index: NDArray, size: NDArray) -> NDArray:
        """The outcome that each row would show at that size."""
        outcome, stream = self.model.outcome, self._own_stream / "future"
        futures = [
            outcome.simulate((stream / row / float(n).hex()).generator(), true, n, self.parameters)
            for row, true, n in zip(index, self.true(index), size, strict=True)
        ]
        return outcome.observed(np.array(futures, float), size[:, None])

    def law(self, index: NDArray) -> tuple[NDArray, NDArray]:
        """The conjugate law's two arguments, where the prior is fixed: each (row,)."""
        law = self.model.family.conjugate
        assert law is not None
        first = {name: draws[..., :1] for name, draws in self.parameters.items()}
        eta = linear_predictor(self.model.curve, self.design.take(index), first)
        one, two = (part[:, 0].copy() for part in self._conditional(index, eta, first))
        if self.fitted and (shared := self.rows.same_as[index] >= 0).any():
            one[shared], two[shared] = self.fitted.law(self.rows.same_as[index][shared])
        return one, two

    @cached_property
    def _own_stream(self) -> Stream:
        return self.stream / ("forecast" if self.fitted else "fitted")

    @cached_property
    def _latent_position(self) -> NDArray:
        return np.cumsum(self.updated) - 1

    @cached_property
    def _kept(self) -> NDArray | None:
        if len(self.rows) * self.draws > KEPT_CELLS:
            return None
        kept, index = np.empty((len(self.rows), self.draws)), np.arange(len(self.rows))

        def fill(block: slice) -> None:
            kept[block] = self._draw_true(index[block])

        list(in_order(fill, blocks(len(index), self.draws)))
        return kept

    def prepared(self) -> "Simulation":
        """Itself, with the kept draws made now, before several threads could each make them."""
        if self.fitted:
            self.fitted.prepared()
        _ = self._kept
        return self

    def _conditional(self, index: NDArray, eta: NDArray, scales: Parameters) -> Any:
        law, updated = self.model.family.conjugate, self.updated[index, None]
        assert law is not None
        prior = law.around(eta, scales)
        y, size = self.rows.y[index, None], self.rows.size[index, None]
        posterior = law.update(prior, self.model.outcome, y, size, scales)
        if updated.all():
            return posterior
        return [np.where(updated, *pair) for pair in zip(posterior, prior, strict=True)]

    def _draw_true(self, index: NDArray) -> NDArray:
        family, link, eta = self.model.family, self.model.outcome.link, self.linear(index)
        if not family.scales:
            return link.inverse(NUMPY, eta)
        sampled = LATENT in self.parameters
        if family.conjugate and not sampled:
            first, second = self._conditional(index, eta, self.parameters)
        true = np.empty_like(eta)
        for i, row in enumerate(index):
            if self.fitted and self.rows.same_as[row] >= 0:
                true[i] = self.fitted.true(self.rows.same_as[row : row + 1])[0]
            elif sampled and self.updated[row]:
                true[i] = link.inverse(NUMPY, self.parameters[LATENT][self._latent_position[row]])
            elif family.conjugate and not sampled:
                rng = (self._own_stream / row).generator()
                true[i] = family.conjugate.draw(rng, first[i], second[i])
            else:
                rng = (self._own_stream / row).generator()
                true[i] = family.draw(rng, eta[i], self.parameters, link)
        return true

    def _unseen(self, design: Design) -> Parameters:
        """Effects of the new groups in `design`, each drawn from a stream named after it."""
        effects: dict[str, Any] = {}
        for grouping, members in zip(self.model.curve.groupings, design.groups, strict=True):
            beyond = members.index - len(grouping.levels)
            stream = self.stream / "new group" / grouping.effects[0].name
            drawn = {
                int(new): draw_group_effects(
                    grouping, self.parameters, (stream / members.unseen[new]).generator(), 1
                )
                for new in np.unique(beyond[beyond >= 0])
            }
            for effect in grouping.effects if drawn else ():
                effects[effect.name] = np.concatenate(
                    [drawn[new][effect.name] for new in beyond[beyond >= 0]]
                )
        return effects
