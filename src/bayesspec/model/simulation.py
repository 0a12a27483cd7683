"""Draws of each row's curve, true value and future outcome, made on demand from parameters.

20,000 draws of 100,000 rows are 16 GB, so true values are kept only while they are few. Each row
has its own random stream, and so gets the same draws whenever and however it is asked for.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.model.arrays import NUMPY
from bayesspec.model.kept import KeptDraws, RecentDraws
from bayesspec.model.likelihood.base import ZEROS, Scales
from bayesspec.model.likelihood.conditional import draw_outcome, draw_true
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.law import Law
from bayesspec.model.model import Model
from bayesspec.model.parameters import (
    LATENT,
    TRUE,
    TRUE_LINEAR,
    Parameters,
    by_link,
    count_draws,
    linear_predictor,
)
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.latent import LatentTerm, Loading
from bayesspec.runtime.randomness import Stream


@dataclass(eq=False)
class Simulation:
    """Methods take row positions or a design, and give (row, draw).

    Under `categories`, what is on the link scale has a first axis for the links.
    """

    model: Model
    parameters: Parameters
    stream: Stream
    rows: Rows
    design: Design
    updated: NDArray  # whether each row's own outcome informs its true value
    fitted: "Simulation | None" = None  # for forecast rows, whose true values they may share
    siblings: int = 1  # the links that share the room for kept draws

    def __post_init__(self) -> None:
        self._own_stream = self.stream / ("forecast" if self.fitted else "fitted")
        self._kept, self._kept_marks = (KeptDraws(self.draws * self.siblings) for _ in range(2))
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

    def written_out(self) -> "Simulation":
        """With a row for each of those that a `count` stands for."""
        copies, fitted = self.rows.copies(), self.fitted and self.fitted.written_out()
        rows = self.rows.repeated(copies)
        if self.fitted:  # A row's copies share the true values of its fitted row's.
            counts, same = self.fitted.rows.frequencies.astype(int), rows.same_as
            own = (np.arange(len(copies)) - copies.searchsorted(copies)) % counts[same]
            rows = replace(
                rows, same_as=np.where(same < 0, -1, (counts.cumsum() - counts)[same] + own)
            )
        parameters = {k: x for k, x in self.parameters.items() if k not in (TRUE, TRUE_LINEAR)}
        model = fitted.model if fitted else self.model.repeated(copies)
        design, updated = self.design.take(copies), self.updated[copies]
        return Simulation(model, parameters, self.stream, rows, design, updated, fitted)

    @cached_property
    def links(self) -> dict[str, "Simulation"]:
        """Under `categories`, that of each link."""
        found = {}
        for name, model in self.model.links.items():
            # Rows that are not updated have no need of the link's own outcomes.
            rows, fitted = model.rows if self.updated.any() else self.rows, self.fitted
            fitted = fitted and fitted.links[name]
            own, updated = (
                by_link(self.model, self.parameters)[name],
                self.updated & (rows.size > 0),
            )
            found[name] = Simulation(
                model,
                own,
                self.stream / name,
                rows,
                self.design,
                updated,
                fitted,
                len(self.model.links),
            )
        return found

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
        """Precision, spread, noise and the like in these rows; each broadcasts to (row, draw)."""
        return {} if self.links else self.evidence.scales(self.parameters, index)

    def scales_at(self, design: Design) -> Scales:
        return {} if self.links else replace(self.evidence, design=design).scales(self.parameters)

    def linear(self, index: NDArray) -> NDArray:
        return self.linear_at(self.design.take(index))

    def linear_at(self, design: Design) -> NDArray:
        if self.links:
            return np.array([link.linear_at(design) for link in self.links.values()])
        return linear_predictor(self.model.curve, design, self.parameters, self._unseen)

    def law_of(self, linear: NDArray, scales: Scales) -> Law:
        return Law(self.model.outcome, self.model.outcome.link.inverse(NUMPY, linear), scales)

    def curve(self, index: NDArray) -> NDArray:
        return self.curve_at(self.design.take(index))

    def curve_at(self, design: Design, linear: NDArray | None = None) -> NDArray:
        """`linear` may be given in place of the design's own."""
        scales = {} if self.model.has_plain_link else self.scales_at(design)
        return self.law_of(self.linear_at(design) if linear is None else linear, scales).mean

    def new_linear(self, index: NDArray, rng: Generator, repeats: tuple[int, ...] = ()) -> NDArray:
        """New true values around the rows' curve, from one stream: (..., *repeats, row, draw)."""
        if self.links:
            return np.array([link.new_linear(index, rng, repeats) for link in self.links.values()])
        eta = self.linear(index)
        eta = np.broadcast_to(eta, (*repeats, *eta.shape))
        return self.model.family.draw_linear(rng, eta, self.scales(index))

    def replicas(self, index: NDArray, rng: Generator, repeats: tuple[int, ...] = ()) -> NDArray:
        """Outcomes of new rows that are like these."""
        law = self.law_of(self.new_linear(index, rng, repeats), self.scales(index))
        return law.draw(rng, self.rows.size[index, None])

    def true(self, index: NDArray) -> NDArray:
        return self._true_mu(index) if self.model.has_plain_link else self.true_law(index).mean

    def true_law(self, index: NDArray, design: Design | None = None) -> Law:
        """Of each row's outcomes, given its true value; or had it had this other design."""
        scales = self._true_scales(index, design)
        if design is None:
            return Law(self.model.outcome, self._true_mu(index), scales)
        return self.law_of(self.linear_under(index, design), scales)

    def _true_mu(self, index: NDArray) -> NDArray:
        if TRUE in self.parameters and not self.fitted:
            return self.parameters[TRUE][index]
        if self.links:
            return np.array([link.true(index) for link in self.links.values()])

        def draw(rows: NDArray) -> NDArray:
            return self.law_of(self.true_linear(rows), {}).mu

        is_worth_keeping = self.model.family.scales and index.size
        return self._kept.take(index, draw) if is_worth_keeping else draw(index)

    def linear_under(self, index: NDArray, design: Design) -> NDArray:
        """A row's true value had its design differed: link(true) + η(changed) − η(as it was)."""
        changed = self.linear_at(design)
        if not self.model.family.scales:
            return changed
        return self.true_linear(index) + (changed - self.linear(index))

    def _true_scales(self, index: NDArray, design: Design | None = None) -> Scales:
        """Under a family a row has a true value of its own, which is zero or is not."""
        scales = self.scales(index) if design is None else self.scales_at(design)
        if not (self.model.has_zeros and self.model.family.scales):
            return scales
        return {**scales, ZEROS: (self._zero_marks(index) < scales[ZEROS]).astype(float)}

    def _zero_marks(self, index: NDArray) -> NDArray:
        return self._kept_marks.take(index, self._draw_marks).reshape(-1, self.draws)

    def _draw_marks(self, index: NDArray) -> NDArray:
        """Numbers that are uniform before the data. A row is zero if its own is below `zeros`.

        Under another share of zeros the same mark serves, so few rows change.
        """
        marks = [(self._own_stream / "zero" / row).generator().random(self.draws) for row in index]
        found = np.reshape(marks, (len(index), self.draws))
        if self.fitted and (shared := self.rows.same_as[index] >= 0).any():
            found[shared] = self.fitted._zero_marks(self.rows.same_as[index][shared])
        if (rows := index[is_updated := self.updated[index]]).size:
            given_true, share = not self.is_conjugate, self.scales(rows)[ZEROS]
            x, own = self.true_linear(rows) if given_true else self.linear(rows), found[is_updated]
            chance = self.evidence.take(rows).chance_of_zero(x, self.parameters, given_true)
            above = share + (1 - share) * (own - chance) / (1 - chance)
            found[is_updated] = np.where(own < chance, share * own / chance, above)
        return found

    def true_linear(self, index: NDArray) -> NDArray:
        """Draws on the link scale, where rates that round to 0 or 1 still differ.

        For a row that is one of the `zeros`, they are what it would be otherwise.
        """
        if TRUE_LINEAR in self.parameters and not self.fitted:
            return self.parameters[TRUE_LINEAR][index]
        if TRUE in self.parameters and not self.fitted:
            return self.model.outcome.link.forward(self.model.outcome.off_bounds(self.true(index)))
        if self.links:
            return np.array([link.true_linear(index) for link in self.links.values()])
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
        curve = self.model.outcome.off_bounds(self.law_of(self.linear(index), {}).mu)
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

    def future_count(self, index: NDArray, size: NDArray, level: int | None = None) -> NDArray:
        """The successes, events, value or score behind `future`; or the count at one level."""
        law, stream = self.true_law(index), self._own_stream / "future"
        futures = np.empty((len(index), self.draws))
        for i, (row, n) in enumerate(zip(index, size, strict=True)):
            rng, own = (stream / row / float(n).hex()).generator(), law.take(i)
            futures[i] = own.draw(rng, n) if level is None else own.tallies(rng, n)[..., level]
        return futures

    def conjugate_arguments(self, index: NDArray) -> tuple[NDArray, NDArray]:
        """The two arguments of each true value's conjugate law under a fixed prior: each (row,)."""
        one = self.some_draws(slice(1))
        arguments = np.array(one._conditional(index, one.linear(index)))[..., 0]
        if self.fitted and (shared := self.rows.same_as[index] >= 0).any():
            arguments[:, shared] = self.fitted.conjugate_arguments(self.rows.same_as[index][shared])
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
                y[i] = draw_outcome(row, eta[i, None], self.parameters, rng)
        posterior = law.update(prior, self.model.outcome, y, self.rows.size[index, None], scales)
        if self.model.has_zeros:  # The outcome of a row that is zero says nothing more.
            updated = updated & (self._zero_marks(index) >= scales[ZEROS])
        if updated.all():
            return posterior
        return [np.where(updated, *pair) for pair in zip(posterior, prior, strict=True)]

    def _unseen(self, term: LatentTerm, loading: Loading, wanted: NDArray) -> NDArray:
        stream = self.stream / "new group" / term.effects[0].name
        return term.extend(loading.unseen, wanted, self.parameters, stream, self._unseen_nodes)
