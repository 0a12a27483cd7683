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
from bayesspec.model.kept import KeptDraws, RecentDraws
from bayesspec.model.likelihood.conditional import draw_count, draw_true
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.outcomes import Scales
from bayesspec.model.model import Model
from bayesspec.model.parameters import (
    LATENT,
    TRUE,
    TRUE_LINEAR,
    Parameters,
    count_draws,
    linear_predictor,
)
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.latent import LatentTerm, Loading
from bayesspec.runtime.randomness import Stream


@dataclass(eq=False)
class Simulation:
    """Every method takes row positions and gives (row, draw)."""

    model: Model
    parameters: Parameters
    stream: Stream
    rows: Rows
    design: Design
    updated: NDArray  # whether each row's own outcome informs its true value
    fitted: "Simulation | None" = None  # for forecast rows, whose true values they may share

    def __post_init__(self) -> None:
        self._own_stream = self.stream / ("forecast" if self.fitted else "fitted")
        self._kept = KeptDraws(self.draws)
        self._unseen_nodes = RecentDraws()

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
        return self.model.is_fixed and self.is_conjugate and self.model.rows.y_high is None

    @property
    def is_conjugate(self) -> bool:
        """Whether each row's true value has a conjugate law, given a draw's parameters."""
        return self.model.family.conjugate is not None and LATENT not in self.parameters

    @cached_property
    def evidence(self) -> Evidence:
        """The likelihood of all these rows, by their own positions."""
        return self.model.evidence_of(self.rows, self.design)

    def scales(self, index: NDArray) -> Scales:
        """Precision, spread, nu and noise in these rows; each broadcasts to (row, draw)."""
        return self.evidence.scales(self.parameters, index)

    def linear(self, index: NDArray) -> NDArray:
        return self.linear_at(self.design.take(index))

    def linear_at(self, design: Design) -> NDArray:
        return linear_predictor(self.model.curve, design, self.parameters, self._unseen)

    def curve(self, index: NDArray) -> NDArray:
        return self.model.outcome.link.inverse(NUMPY, self.linear(index))

    def true(self, index: NDArray) -> NDArray:
        if TRUE in self.parameters and not self.fitted:
            return self.parameters[TRUE][index]

        def draw(rows: NDArray) -> NDArray:
            return self.model.outcome.link.inverse(NUMPY, self.true_linear(rows))

        is_worth_keeping = self.model.family.scales and index.size
        return self._kept.take(index, draw) if is_worth_keeping else draw(index)

    def true_linear(self, index: NDArray) -> NDArray:
        """The same draws on the link scale, where rates that round to 0 or 1 still differ."""
        if TRUE_LINEAR in self.parameters and not self.fitted:
            return self.parameters[TRUE_LINEAR][index]
        if TRUE in self.parameters and not self.fitted:
            return self.model.outcome.link.forward(self.model.outcome.off_bounds(self.true(index)))
        family, eta = self.model.family, self.linear(index)
        if not family.scales:
            return eta
        law = family.conjugate if self.is_conjugate else None
        first, second = self._conditional(index, eta) if law else (eta, eta)
        true = np.empty_like(eta)
        for i, row in enumerate(index):
            if self.fitted and self.rows.same_as[row] >= 0:
                true[i] = self.fitted.true_linear(self.rows.same_as[row : row + 1])[0]
            elif not law and self._latent_position[row] >= 0:
                true[i] = self.parameters[LATENT][self._latent_position[row]]
            else:
                rng, one = (self._own_stream / row).generator(), index[i : i + 1]
                if law:
                    true[i] = law.draw_linear(rng, first[i], second[i])
                elif self.updated[row]:
                    true[i] = draw_true(self.evidence.take(one), eta[i, None], self.parameters, rng)
                else:
                    true[i] = family.draw_linear(rng, eta[i, None], self.scales(one))
        return true

    def shrinkage(self, index: NDArray) -> NDArray:
        """The curve's weight in each row's estimate: v / (v + τ²)."""
        curve = self.model.outcome.off_bounds(self.curve(index))
        size, scales = self.rows.size[index], self.scales(index)
        if self.fitted:  # A forecast row has only the data of the fitted row that it is.
            same = self.rows.same_as[index]
            size = np.where(same >= 0, self.fitted.rows.size[same], 0)
        size = size[:, None]
        error = self.model.outcome.error_variance(curve, np.where(size > 0, size, 1), scales)
        weight = 1 / (1 + self.model.family.variance(curve, scales) / error)
        return np.broadcast_to(np.where(size > 0, weight, 1.0), curve.shape)

    def future(self, index: NDArray, size: NDArray) -> NDArray:
        """The rate or value that each row would show at that size."""
        return self.model.outcome.observed(self.future_count(index, size), size[:, None])

    def future_count(self, index: NDArray, size: NDArray) -> NDArray:
        """The successes, events or value behind `future`."""
        outcome, stream, futures = self.model.outcome, self._own_stream / "future", self.true(index)
        for i, (row, n) in enumerate(zip(index, size, strict=True)):
            rng = (stream / row / float(n).hex()).generator()
            futures[i] = outcome.simulate(rng, futures[i, None], n, self.scales(index[i : i + 1]))
        return futures

    def law(self, index: NDArray) -> tuple[NDArray, NDArray]:
        """The two arguments of each true value's conjugate law under a fixed prior: each (row,)."""
        one = self.some_draws(slice(1))
        arguments = np.array(one._conditional(index, one.linear(index)))[..., 0]
        if self.fitted and (shared := self.rows.same_as[index] >= 0).any():
            arguments[:, shared] = self.fitted.law(self.rows.same_as[index][shared])
        return arguments[0], arguments[1]

    @cached_property
    def _latent_position(self) -> NDArray:
        """Each row's place among the true values that the engine sampled, or −1."""
        position, sampled = np.full(len(self.rows), -1), self.model.informative
        if LATENT in self.parameters and self.updated.any():
            position[sampled] = np.arange(len(sampled))
        return position

    def _conditional(self, index: NDArray, eta: NDArray) -> Any:
        law, updated = self.model.family.conjugate, self.updated[index, None]
        assert law is not None
        scales, y = self.scales(index), self.rows.y[index, None]
        prior = law.around(eta, scales)
        if not updated.any():
            return prior
        if self.evidence.ends is not None:
            y = np.repeat(y, self.draws, axis=1)
            for i in np.flatnonzero(self.evidence.widths[index] * updated[:, 0]):
                rng = (self._own_stream / "count" / index[i]).generator()
                row = self.evidence.take(index[i : i + 1])
                y[i] = draw_count(row, eta[i, None], self.parameters, rng)
        posterior = law.update(prior, self.model.outcome, y, self.rows.size[index, None], scales)
        if updated.all():
            return posterior
        return [np.where(updated, *pair) for pair in zip(posterior, prior, strict=True)]

    def _unseen(self, term: LatentTerm, loading: Loading, wanted: NDArray) -> NDArray:
        stream = self.stream / "new group" / term.effects[0].name
        return term.extend(loading.unseen, wanted, self.parameters, stream, self._unseen_nodes)
