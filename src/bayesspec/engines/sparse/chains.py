"""A batch of Markov chains that take their steps together on one thread."""

from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.sparse import hmc
from bayesspec.engines.sparse.density import Density, Slope
from bayesspec.engines.sparse.emulator import Moves
from bayesspec.engines.sparse.mixture import draw_distances, redrawn
from bayesspec.engines.sparse.proposal import Proposal
from bayesspec.engines.sparse.scatter import ScatterDensity, ScatterMove

SETTLING_MOVES = 2
PROPOSED_AT_ONCE = 40


@dataclass(frozen=True)
class Tuning:
    proposal: Proposal | None  # if there is any ψ
    scatter: ScatterMove | None  # if its coefficients are many
    steps: int
    slope: Slope
    local_share: float = 0.0  # of the moves of ψ, which are those of a random walk
    turns: int = 1  # quarter turns in half of the trajectories

    @property
    def cost(self) -> float:
        """Of a step, in units of a usual one."""
        kicks = self.steps * (1 + self.turns) / 2 + (self.scatter.steps if self.scatter else 0)
        return max((3 + kicks) / 5, 1)


@dataclass(frozen=True)
class Transition:
    """What one step tried, and its chances of acceptance: each (chain,)."""

    moves: Moves | None
    scales: NDArray
    field: NDArray
    scatter: NDArray


class ChainBatch:
    def __init__(self, density: Density, rng: Generator) -> None:
        self.density, self.rng = density, rng
        self.true = np.zeros(0)  # on the link scale, where they are sampled
        self._proposed: list[tuple[NDArray, NDArray]] = []

    def start(self, points: NDArray, scatter: NDArray, mixing: NDArray) -> None:
        """From the surrogate's own draws, of which a few are tried, as any one may be far out."""
        density = self.density
        self.given = density.given(points, scatter, mixing)
        z = self.rng.standard_normal((density.chains, density.field.size))
        self.position = density.at(self.given, z)
        for _ in range(SETTLING_MOVES):
            self._move_field(0, Slope.EXACT)
        if (is_lost := np.isinf(self.position.log_density)).any():
            self.position = _merged(self.position, density.at(self.given, 0 * z), is_lost)

    def tune(self, tuning: Tuning) -> None:
        self.tuning, self._proposed = tuning, []
        if tuning.proposal:
            self._log_proposal = tuning.proposal.log_density(self.given.points)

    def step(self) -> Transition:
        tuning, certain = self.tuning, np.ones(self.density.chains)
        moves, scales = self._move_scales(tuning.proposal) if tuning.proposal else (None, certain)
        turns = tuning.turns if self.rng.random() < 0.5 else 1
        field = self._move_field(tuning.steps, tuning.slope, turns)
        scatter = self._move_scatter(tuning.scatter) if tuning.scatter else certain
        if self.density.field.is_mixture:
            self._move_mixing()
        elif self.density.field.model.row_effect:
            self.true = self.position.linear + self.density.field.offset
        return Transition(moves, scales, field, scatter)

    def _move_scales(self, proposal: Proposal) -> tuple[Moves, NDArray]:
        """New ψ with the same z: the one-block update of Knorr-Held and Rue (2002)."""
        density, before = self.density, self.given
        if self.rng.random() < self.tuning.local_share:
            points = proposal.nudged(before.points, self.rng)
            log_proposal, correction = proposal.log_density(points), 0.0
        else:
            points, log_proposal = self._next_proposed(proposal)
            correction = self._log_proposal - log_proposal
        given = density.given(points, before.scatter, before.mixing)
        position = density.at(given, self.position.z)
        gains = position.log_density - self.position.log_density
        moves = Moves(
            before.points.copy(), points.copy(), gains, given.log_prior - before.log_prior
        )
        chance = hmc.acceptance(gains + correction)
        is_accepted = self.rng.random(len(chance)) < chance
        self.given = _merged(before, given, is_accepted)
        self.position = _merged(self.position, position, is_accepted)
        self._log_proposal = np.where(is_accepted, log_proposal, self._log_proposal)
        return moves, chance

    def _next_proposed(self, proposal: Proposal) -> tuple[NDArray, NDArray]:
        if not self._proposed:
            chains = self.density.chains
            steps = max(PROPOSED_AT_ONCE // chains, 8)
            points, logs = proposal.draw(self.rng, steps * chains)
            self._proposed = list(zip(np.split(points, steps), np.split(logs, steps), strict=True))
        return self._proposed.pop()

    def _move_field(self, steps: int, slope: Slope, turns: int = 1) -> NDArray:
        kick = partial(self.density.kick, self.given, kind=slope)
        z, kinetic_loss = hmc.trajectory(
            self.position.z, kick, steps, self.rng, self.density.walls(self.given), turns
        )
        position = self.density.at(self.given, z)
        chance = hmc.acceptance(position.log_density - self.position.log_density + kinetic_loss)
        self.position = _merged(self.position, position, self.rng.random(len(chance)) < chance)
        return chance

    def _move_scatter(self, move: ScatterMove) -> NDArray:
        target = ScatterDensity(self.density, self.given, self.position)
        scatter, chance = move.made(target, self.rng)
        x = target.carried(scatter)
        self._condition_on(x, self.given.points.copy(), scatter, self.given.mixing.copy())
        return chance

    def _move_mixing(self) -> None:
        field, given, proposal = self.density.field, self.given, self.tuning.proposal
        eta = self.position.linear + field.offset
        distances = draw_distances(field.evidence, given.parameters, eta, self.rng)
        state, axes = (given.points, given.scatter), proposal.envelope.axes if proposal else None
        points, mixing = redrawn(field, self.density.scales, state, distances, self.rng, axes)
        self._condition_on(self.position.x, points, given.scatter.copy(), mixing)
        self.true = eta + distances
        if proposal:
            self._log_proposal = proposal.log_density(self.given.points)

    def _condition_on(self, x: NDArray, points: NDArray, scatter: NDArray, mixing: NDArray) -> None:
        """The field x, standardised anew."""
        density = self.density
        given = density.given(points, scatter, mixing)
        position = density.at(given, density.standardised(given, x))
        is_sound = np.isfinite(position.log_density)
        self.given = _merged(self.given, given, is_sound)
        self.position = _merged(self.position, position, is_sound)


def _merged[T](old: T, new: T, is_accepted: NDArray) -> T:
    """`new`, with the old state written back into the chains that refused it."""
    if not is_accepted.any():
        return old
    if not is_accepted.all():
        _restore(old, new, np.flatnonzero(~is_accepted))
    return new


def _restore(old: Any, new: Any, chains: NDArray) -> None:
    if isinstance(new, np.ndarray):
        new[chains] = old[chains]
    elif isinstance(new, dict):  # Parameters end in the axis of chains.
        for name in new:
            new[name][..., chains] = old[name][..., chains]
    else:
        parts = (vars(whole).values() if is_dataclass(whole) else whole for whole in (old, new))
        for before, after in zip(*parts, strict=True):
            _restore(before, after, chains)
