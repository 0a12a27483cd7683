"""Warm-up: rounds of steps, after each of which the moves are tuned. None of its draws is kept."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayesspec.engines.sparse import hmc
from bayesspec.engines.sparse.chains import Step, Tuning
from bayesspec.engines.sparse.crew import Crew
from bayesspec.engines.sparse.emulator import Ellipse, Moves
from bayesspec.engines.sparse.proposal import CLOUD, Proposal
from bayesspec.engines.sparse.search import Search

FEWEST_ROUNDS, MOST_ROUNDS, SHORTEST_ROUND = 3, 7, 7
GOOD_ACCEPTANCE = 0.6
# The share of proposals that ignore the emulator: while it learns, and afterwards.
EXPLORING, DEFENSIVE = 0.25, 0.04
# With fewer rows, the likelihood's own slope is cheap, and it holds far from the mode too.
MANY_ROWS = 2_000
MOST_POLYNOMIAL_STEPS = 4


def warm_up(crew: Crew, rng: Generator) -> float:
    """Leaves every team tuned and in the bulk. Returns the share of moves that were accepted."""
    search, is_large = Search(crew, rng), crew.field.rows > MANY_ROWS
    proposal = _first_proposal(crew, search.run(), rng)
    steps = 2 if crew.field.model.outcome.is_count else int(not is_large)
    tuning = Tuning(proposal, search.scatter_move, steps, by_polynomial=is_large)
    size = len(search.point)
    for team in crew.teams:
        lanes = team.density.lanes
        points = proposal.near_centre(rng, lanes) if proposal else np.zeros((lanes, 0))
        team.start(points, np.tile(search.scatter, (lanes, 1)))
    length = max(math.ceil((24 + size * (size + 3)) / crew.lanes), SHORTEST_ROUND)
    history: list[Moves] = []
    for round_ in range(1, MOST_ROUNDS + 1):
        for team in crew.teams:
            team.tune(tuning)
        made = crew.repeat(lambda team, _: team.step(), length)
        steps_made = [step for time in zip(*made, strict=True) for step in time]
        scales, field, scatter = _acceptances(steps_made)
        is_last = round_ == MOST_ROUNDS or (
            round_ >= FEWEST_ROUNDS and min(scales, field, scatter) > GOOD_ACCEPTANCE
        )
        tuning = _retuned(tuning, field, scatter)
        if proposal:
            history.append(Moves.joined([step.moves for step in steps_made if step.moves]))
            visited = np.vstack([moves.origins for moves in history[-2:]])[-CLOUD:]
            stray = DEFENSIVE if is_last else EXPLORING
            proposal = proposal.improved(Moves.joined(history), visited, rng, stray)
            local_share = float(np.interp(scales, [0.1, 0.6], [0.5, 0.06])) * is_last
            tuning = replace(tuning, proposal=proposal, local_share=local_share)
        if is_last:
            break
    for team in crew.teams:
        team.tune(tuning)
    return min(scales, field, scatter)


def _first_proposal(crew: Crew, mode: Ellipse, rng: Generator) -> Proposal | None:
    """Laplace's approximation, in the coordinates that the chains use from now on."""
    if not len(mode.centre):
        return None
    logarithmic = crew.teams[0].density.scales
    scales = logarithmic.around(mode.centre)
    for team in crew.teams:
        team.density.scales = scales
    cloud = mode.colour(rng.standard_normal((CLOUD, len(mode.centre))))
    return Proposal(scales.log_prior, Ellipse.around(scales.converted(cloud, logarithmic)))


def _acceptances(steps: list[Step]) -> list[float]:
    return np.mean([(s.scales, s.field, s.scatter) for s in steps], axis=(0, 2)).tolist()


def _retuned(tuning: Tuning, field: float, scatter: float) -> Tuning:
    steps = hmc.adapted(tuning.steps, field)
    if tuning.by_polynomial and steps > MOST_POLYNOMIAL_STEPS:
        return replace(tuning, by_polynomial=False)
    return replace(tuning, steps=steps, scatter=tuning.scatter and tuning.scatter.adapted(scatter))
