"""The `sparse` engine: it warms up, and then runs until its draws pass their checks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from bayesspec.engines import budget
from bayesspec.engines.mixing import chain_batches, diagnose
from bayesspec.engines.posterior import (
    ENOUGH_EFFECTIVE,
    GOOD_R_HAT,
    Diagnostics,
    Posterior,
    Settings,
)
from bayesspec.engines.sparse.chains import Step, Team
from bayesspec.engines.sparse.crew import Crew
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import first_surrogate
from bayesspec.engines.sparse.trace import Trace
from bayesspec.engines.sparse.tuner import FINE_ACCEPTANCE, Tuner
from bayesspec.model.likelihood.evidence import SCATTER
from bayesspec.model.model import Model
from bayesspec.runtime.progress import progress

# Steps allowed for each effective draw: toward the number wanted, and toward passing the checks.
EAGER_STEPS, MOST_STEPS = 3, 40
MOST_KEPT_VALUES = 100_000_000
# A lane must be worth this many draws, or where it started could still show.
FEWEST_EFFECTIVE_A_LANE = 15
FIRST_STEPS = 150
PROGRESS_STEPS = 1000


def fit(model: Model, settings: Settings) -> Posterior:
    asked, chains = settings.inference.draws, settings.inference.chains
    wanted = math.ceil(asked / 2) if asked else budget.effective_draws(settings.rows)
    with np.errstate(all="ignore"):  # A wild proposal may overflow, and is then refused.
        with progress("Warming up", None):
            crew = _crew(model, chains, wanted, settings)
            tuner = Tuner(crew, (settings.stream / "tuning").generator())
            tuner.warm_up()
        with progress("Sampling", PROGRESS_STEPS) as done:
            run = Run(crew, tuner, chains, wanted, asked, done)
            diagnostics = run.until_sound()
        parameters, statistics = run.trace.parameters(), run.trace.statistics()
    length = crew.lanes * run.trace.length // chains
    batches = chain_batches(chains, length, diagnostics.effective_draws or 0)
    return Posterior("sparse", parameters, batches, diagnostics, chains, statistics)


def _crew(model: Model, chains: int, wanted: int, settings: Settings) -> Crew:
    field, scales = Field(model), Scales(model)
    start = {SCATTER: np.zeros((model.design.scatter.shape[1], 1))}
    start |= scales.parameters(scales.start()[None])[0]
    return Crew(field, scales, first_surrogate(field, start), chains, wanted, settings.stream)


@dataclass
class Run:
    """A chain of the result is several lanes, end to end.

    Where the spec asks for a number of draws, or memory is short, a longer run is thinned.
    """

    crew: Crew
    tuner: Tuner
    chains: int
    wanted: int  # effective draws
    asked: int | None  # draws
    done: Callable[[int], None]

    def __post_init__(self) -> None:
        self.trace, self.stride = Trace(self.crew, self.asked or 2 * self.wanted), 1
        self.steps = 0  # of each lane

    def until_sound(self) -> Diagnostics:
        trace, lanes = self.trace, self.crew.lanes
        efficiency = max(self.tuner.acceptance, 0.8) / (2 - self.tuner.acceptance)
        longest = max(min(MOST_KEPT_VALUES // max(trace.width, 1), 4 * self.wanted), 1000) // lanes
        length = min(math.ceil(self.wanted / efficiency / lanes), longest)
        if self.asked:
            longest = length = math.ceil(self.asked / lanes)
        while True:
            self._extend(length)
            seen = diagnose(trace.model, trace.parameters(only_watched=True), self.chains)
            growth = self._growth(seen)
            if growth <= 1:
                return seen
            length = longest if self.asked else math.ceil(length * growth)
            if self.asked or length > longest:
                trace.keep(slice((trace.length - 1) % 2, None, 2))
                self.stride, length = 2 * self.stride, length if self.asked else -(-length // 2)
                length = min(length, longest)

    def _growth(self, seen: Diagnostics) -> float:
        """How many times as long the run should be."""
        lanes, effective = self.crew.lanes, max(seen.effective_draws or 0, 1)
        steps = lanes * self.trace.length * self.stride
        enough = max(ENOUGH_EFFECTIVE, FEWEST_EFFECTIVE_A_LANE * lanes)
        if self.asked and self.asked < 2 * enough:  # No run could pass for certain.
            return 2 if effective < self.asked / 3 and self.stride < EAGER_STEPS else 1
        growth = enough / max(seen.least_effective_draws or 0, 1)
        if (seen.r_hat or math.inf) > GOOD_R_HAT:
            growth = max(growth, 1.2)
        if steps < EAGER_STEPS * self.wanted and not self.asked:
            growth = max(growth, min(self.wanted / effective, EAGER_STEPS * self.wanted / steps))
        if growth <= 1 or steps > MOST_STEPS * max(self.wanted, ENOUGH_EFFECTIVE):
            return 1
        return min(1.06 * growth, 2)

    def _extend(self, length: int) -> None:
        """The moves are tuned again each time that the run has doubled, unless they are fine."""
        trace, stride, crew = self.trace, self.stride, self.crew
        counter = count(trace.length * stride * len(crew.teams))

        def advance(team: Team, time: int) -> Step:
            step = team.step()
            if (time + 1) % stride == 0:
                trace.record(team, step)
            self.done(PROGRESS_STEPS * next(counter) // (length * stride * len(crew.teams)))
            return step

        while (more := length - trace.length) > 0:
            is_fine = self.tuner.acceptance > FINE_ACCEPTANCE
            if not is_fine:
                more = min(more, math.ceil(max(self.steps, FIRST_STEPS / crew.lanes, 20) / stride))
            made = crew.repeat(advance, more * stride)
            self.steps += more * stride
            if not is_fine and more * stride >= 20:
                self.tuner.learn(made)
