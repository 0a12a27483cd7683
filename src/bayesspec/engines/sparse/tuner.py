"""Tuning the moves: in rounds of warm-up, whose draws are dropped, and a few times afterwards."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayesspec.engines.sparse import hmc
from bayesspec.engines.sparse.chains import Transition, Tuning
from bayesspec.engines.sparse.density import Slope
from bayesspec.engines.sparse.emulator import Moves
from bayesspec.engines.sparse.ensemble import Ensemble
from bayesspec.engines.sparse.proposal import CLOUD, Proposal
from bayesspec.engines.sparse.search import Search
from bayesspec.engines.sparse.shape import Shape

FEWEST_ROUNDS, MOST_ROUNDS, SHORTEST_ROUND = 2, 6, 8
GOOD_ACCEPTANCE, FINE_ACCEPTANCE = 0.7, 0.85
# The share of proposals that ignore the emulator: while it learns, and afterwards.
EXPLORING, DEFENSIVE = 0.2, 0.04
# With fewer rows, the likelihood's own slope is cheap, and it holds far from the mode too.
MANY_ROWS = 1_000
MOST_ROUGH_STEPS, MOST_TURNS = 4, 9
CHEAP_ACCEPTANCE = 0.72  # Below it, kicks that touch every row are worth their cost.
VAGUE = 0.2  # a variance on the link scale, over which a count's likelihood is far from normal


class Tuner:
    def __init__(self, ensemble: Ensemble, rng: Generator) -> None:
        self.ensemble, self.rng, self.search = ensemble, rng, Search(ensemble, rng)
        self._laplace, self._mode = self.search.run(), np.zeros(0)
        self.history: list[Moves] = []
        self.acceptance = 0.0  # of the kind of move that had the least, in the last steps
        self.is_warm = False

    def warm_up(self) -> None:
        """Leaves every batch tuned, and in the bulk of the posterior."""
        ensemble, is_large = self.ensemble, self.ensemble.field.rows > MANY_ROWS
        proposal, self.is_warm = self._first_proposal(self._laplace), True
        evidence, size = ensemble.field.evidence, len(self.search.point)
        is_bounded = ensemble.field.coefficients.is_bounded
        steps = int(not is_large or is_bounded) if evidence.is_gaussian else 2
        slope = Slope.POLYNOMIAL if is_large else Slope.EXACT
        if ensemble.field.is_split:
            steps, slope = MOST_ROUGH_STEPS, Slope.OF_NODES
        self._start(Tuning(proposal, self.search.scatter_move, steps, slope))
        length = max(math.ceil((30 + size * (size + 4)) / ensemble.chains), SHORTEST_ROUND)
        for round_ in range(1, MOST_ROUNDS + 1):
            made = ensemble.repeat(lambda batch, _: batch.step(), length)
            scales, *others = _acceptances(made)
            is_good = round_ >= FEWEST_ROUNDS and min(scales, *others) > GOOD_ACCEPTANCE
            self.learn(made, is_exploring=not is_good and round_ < MOST_ROUNDS)
            if is_good:
                return
            if round_ == FEWEST_ROUNDS and scales < GOOD_ACCEPTANCE and self._sites_move():
                self._let_surrogate_follow()

    def _sites_move(self) -> bool:
        """Whether rows say so little that the normal which fits each best changes with ψ.

        With `zeros` their weights can be nearly nothing, and a trend in those would run wild.
        """
        evidence, sds = self.ensemble.field.evidence, self.search.density.surrogate.rows.sds
        return (
            evidence.outcome.is_discrete
            and not evidence.has_zeros
            and bool(np.mean(sds**2) > VAGUE)
        )

    def learn(self, made: list[list[Transition]], is_exploring: bool = False) -> None:
        """From each batch's last steps."""
        (scales, field, scatter), tuning = _acceptances(made), self.tuning
        self.acceptance, steps = min(scales, field, scatter), hmc.adapted(tuning.steps, field)
        if steps <= MOST_ROUGH_STEPS or tuning.slope >= self.search.density.surest:
            tuning = replace(tuning, steps=steps)
        elif tuning.slope != Slope.OF_NODES or field < CHEAP_ACCEPTANCE:
            tuning = replace(tuning, slope=Slope(tuning.slope + 1))
        if tuning.scatter:
            tuning = replace(tuning, scatter=tuning.scatter.adapted(scatter))
        if tuning.proposal:
            times = zip(*made, strict=True)
            self.history.append(Moves.joined([s.moves for time in times for s in time if s.moves]))
            stray, moves = EXPLORING if is_exploring else DEFENSIVE, Moves.joined(self.history)
            proposal = tuning.proposal.improved(moves, len(self.history[0].gains), self.rng, stray)
            local_share = float(np.interp(scales, [0.1, FINE_ACCEPTANCE], [0.4, 0.02]))
            tuning = replace(
                tuning, proposal=proposal, local_share=local_share * (not is_exploring)
            )
        self._tune(tuning)

    def lengthen(self) -> None:
        """Longer trajectories, for values with heavy tails, such as a level with no successes."""
        turns, steps = min(3 * self.tuning.turns, MOST_TURNS), max(self.tuning.steps, 1)
        self._tune(replace(self.tuning, turns=turns, steps=steps, slope=Slope.EXACT))

    def _first_proposal(self, mode: Shape) -> Proposal | None:
        """Laplace's approximation, in the coordinates that the chains use from now on."""
        if not len(mode.centre):
            return None
        field, logarithmic = self.ensemble.field, self.ensemble.batches[0].density.scales
        scales = logarithmic.around(mode.centre)
        self.ensemble.reparameterise(scales)
        self._mode = scales.converted(mode.centre[None], logarithmic)
        cloud = mode.colour(self.rng.standard_normal((CLOUD, len(mode.centre))))
        envelope = Shape.around(scales.converted(cloud, logarithmic))
        return Proposal(scales.log_prior, envelope, step_cost=field.cells)

    def _let_surrogate_follow(self) -> None:
        """Where rows say little, as binary ones in small groups do, it must move with ψ."""
        assert self.tuning.proposal
        self.search.follow(self.tuning.proposal.envelope, self.history[-1].origins)
        self.history = []
        self._start(replace(self.tuning, slope=Slope.EXACT))

    def _start(self, tuning: Tuning) -> None:
        for batch in self.ensemble.batches:
            chains, proposal = batch.density.chains, tuning.proposal
            points = proposal.near_centre(self.rng, chains) if proposal else np.zeros((chains, 0))
            if self.ensemble.field.is_mixture:  # Its rows' weights may be impossible at another ν.
                points[:] = self._mode
            batch.start(points, *self.search.others())
        self._tune(tuning)

    def _tune(self, tuning: Tuning) -> None:
        self.tuning = tuning
        for batch in self.ensemble.batches:
            batch.tune(tuning)


def _acceptances(made: list[list[Transition]]) -> list[float]:
    """Of moves of ψ, of the field, and of many coefficients of `scatter`."""
    chances = [(step.scales, step.field, step.scatter) for own in made for step in own]
    return np.mean(chances, axis=(0, 2)).tolist()
