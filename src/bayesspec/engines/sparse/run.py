"""How long the chains run: until their draws are worth what is wanted, and pass their checks."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from bayesspec.engines.mixing import diagnose
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, GOOD_R_HAT, Diagnostics
from bayesspec.engines.sparse.chains import ChainBatch, Transition
from bayesspec.engines.sparse.trace import Trace
from bayesspec.engines.sparse.tuner import FINE_ACCEPTANCE, Tuner

# Steps allowed for each effective draw that is wanted; and in all, toward passing the checks.
# A large model gets as many as a small one, since NUTS, which comes next, is far slower there.
EAGER_STEPS, MOST_WORK = 3, 60_000
MOST_STEPS_A_DRAW = 25  # that the spec asks for
SLOW = 0.15  # effective draws for each step
MOST_KEPT_VALUES = 150_000_000
# A chain must be worth this many draws, or where it started could still show.
FEWEST_EFFECTIVE_A_CHAIN = 15
SHORTEST_WINDOW, FEWEST_MOVES_A_WINDOW = 20, 150
PROGRESS_STEPS = 1000


class Sampling:
    """Many short chains run, and are joined end to end into the few that are `reported`.

    `wanted` counts effective draws. If the spec has `asked` for a number of draws, the run is still
    as long as its checks need, and is thinned to that number afterwards.
    """

    def __init__(
        self,
        tuner: Tuner,
        reported: int,
        wanted: int,
        asked: int | None,
        done: Callable[[int], None],
    ) -> None:
        self.tuner, self.ensemble, self.reported, self.done = tuner, tuner.ensemble, reported, done
        self.wanted, self.asked = wanted, asked or 0
        self.trace = Trace(self.ensemble, asked or 2 * wanted)
        self.stride, self.steps = 1, 0  # steps for each draw that is kept; steps of each chain
        self.work, self.is_slow = 0.0, False  # in usual steps of one chain

    def begin(self) -> None:
        """Runs for as long as the acceptance rates say will do."""
        acceptance = self.tuner.acceptance
        guess = self.wanted * (2 - acceptance) / max(acceptance, 0.8)
        self._extend(max(math.ceil(max(guess, self.asked) / self.ensemble.chains), 2))

    def until_sound(self) -> Diagnostics:
        trace, chains = self.trace, self.ensemble.chains
        affordable = min(MOST_KEPT_VALUES // max(trace.width, 1), 4 * self.wanted)
        longest = max(affordable, 2 * self.asked, 6 * ENOUGH_EFFECTIVE) / chains
        length, is_warm = trace.length, False
        while True:
            self._extend(length)
            seen = self._diagnostics()
            if (growth := self._growth(seen)) <= 1:
                return seen
            is_first = self.steps == length
            self._remedy(seen)
            if is_first and self.is_slow and not is_warm:
                # Chains stuck where warm-up had not been would spoil any length of run. So these
                # steps become warm-up, from which the moves learn of that place.
                self._extend(length + 2 * SHORTEST_WINDOW)
                trace.keep(slice(0))
                self.steps, is_warm = 0, True
                continue
            length = math.ceil(length * min(1.06 * growth, 2))
            if length > longest:
                trace.keep(slice((trace.length - 1) % 2, None, 2))
                self.stride, length = 2 * self.stride, math.ceil(length / 2)

    def _remedy(self, seen: Diagnostics) -> None:
        """Slow mixing, despite what the acceptance rates say, means that a tail is being missed."""
        if (seen.least_effective_draws or 0) < SLOW * self.ensemble.chains * self.steps:
            self.is_slow = True
            slowest = seen.slowest or ""
            if not slowest.startswith(
                (*self.trace.model.free_scales, "cor(", "scatter(", "cut(", "zeros(")
            ):
                self.tuner.lengthen()

    def _diagnostics(self) -> Diagnostics:
        """Keeping n of N draws adds 1/n − 1/N to the variance of a mean, in units of the sd²."""
        watched = self.trace.parameters(only_watched=True)
        seen = diagnose(self.trace.model, watched, self.reported, joined_from=self.ensemble.chains)
        if not self.asked:
            return seen
        loss = 1 / self.asked - 1 / (self.ensemble.chains * self.trace.length)
        bulk, tail = (
            draws and 1 / (1 / draws + loss)
            for draws in (seen.effective_draws, seen.tail_effective_draws)
        )
        return replace(seen, effective_draws=bulk, tail_effective_draws=tail)

    def _growth(self, seen: Diagnostics) -> float:
        """How many times as long the run should be."""
        least = max(seen.least_effective_draws or 0, 1)
        growth = self.wanted / max(seen.effective_draws or 0, 1)
        growth = min(growth, EAGER_STEPS * max(self.wanted, self.asked) / self.work)
        if 0 < self.asked < ENOUGH_EFFECTIVE:  # No run could pass.
            return growth
        enough = max(ENOUGH_EFFECTIVE, FEWEST_EFFECTIVE_A_CHAIN * self.ensemble.chains)
        needed = min(enough, 0.85 * self.asked or enough) / least
        if (seen.r_hat or math.inf) > GOOD_R_HAT:
            needed = max(needed, 1.15)
        allowed: float = MOST_WORK
        if self.asked:
            allowed = min(max(allowed, EAGER_STEPS * self.asked), MOST_STEPS_A_DRAW * self.asked)
        allowed /= self.work
        # Once the budget is within three doublings, a run that needs three budgets is given up.
        is_hopeless = allowed < 2**3 and needed > 3 * allowed
        return 1 if allowed < 1 or is_hopeless else max(growth, needed)

    def _extend(self, length: int) -> None:
        """The moves are tuned again each time that the run has doubled, unless they are fine."""
        trace, stride, ensemble = self.trace, self.stride, self.ensemble
        counter = count(trace.length * stride * len(ensemble.batches))

        def advance(batch: ChainBatch, time: int) -> Transition:
            step = batch.step()
            if (time + 1) % stride == 0:
                trace.record(batch, step)
            self.done(PROGRESS_STEPS * next(counter) // (length * stride * len(ensemble.batches)))
            return step

        while (more := length - trace.length) > 0:
            is_fine = self.tuner.acceptance > FINE_ACCEPTANCE and not self.is_slow
            if not is_fine:
                window = max(self.steps, FEWEST_MOVES_A_WINDOW / ensemble.chains, SHORTEST_WINDOW)
                more = min(more, math.ceil(window / stride))
            made = ensemble.repeat(advance, more * stride)
            self.steps += more * stride
            self.work += more * stride * ensemble.chains * self.tuner.tuning.cost
            if not is_fine and more * stride >= SHORTEST_WINDOW:
                self.tuner.learn(made)
