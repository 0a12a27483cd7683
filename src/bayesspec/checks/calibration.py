"""Simulation-based calibration: draw the truth from the prior, simulate, refit, and rank it.

If the engine is right, the truth is as likely to take any rank among posterior draws (Talts et al.
2018).
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.checks.predictive import distance_from_uniform
from bayesspec.data.rows import Rows
from bayesspec.engines import budget, registry
from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.posterior import Settings
from bayesspec.errors import FitError, mistake
from bayesspec.model.links import tagged
from bayesspec.model.model import Model
from bayesspec.model.parameters import TRUE_LINEAR, draw_from_prior, own_units, thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.workers import Workers
from bayesspec.spec.schema import InferenceSpec

RANK_BINS = 10
WATCHED_ROWS, JUDGING_ROWS = 50, 150
FALSE_ALARM_RATE = 0.001
LARGEST_OUTCOME, FARTHEST_LINEAR = 1e9, 30
MOST_ATTEMPTS, MOST_WRITTEN_OUT = 400, 1_000
FARTHEST_LEVEL, WIDEST = 2.5, 3  # on the link scale, and as a multiple of the real scatter
MCMC_COST = 20  # as a multiple of the time of `direct`
FEWEST_SIMULATIONS, SIMULATIONS_PER_TASK = 20, 5


@dataclass(frozen=True)
class RankedQuantity:
    name: str
    coverage: float  # the share of simulations whose interval held the truth
    histogram: tuple[int, ...]  # of the truth's rank
    p_value: float  # the smaller of the coverage test's and the uniformity test's, doubled


@dataclass(frozen=True)
class Calibration:
    engine: str
    simulations: int
    untrusted: int  # fits that failed their own checks, and are not counted
    interval: float
    quantities: tuple[RankedQuantity, ...]

    @property
    def suspects(self) -> list[RankedQuantity]:
        return [q for q in self.quantities if q.p_value < FALSE_ALARM_RATE / len(self.quantities)]

    @property
    def is_calibrated(self) -> bool:
        most_are_counted = self.untrusted <= self.simulations / 2
        return most_are_counted and bool(self.quantities) and not self.suspects


def simulate_and_refit(
    model: Model, inference: InferenceSpec, simulations: int, workers: Workers
) -> Calibration:
    if simulations < FEWEST_SIMULATIONS:
        fact = f"{simulations} simulations are too few to judge by"
        raise mistake(fact, f"ask for {FEWEST_SIMULATIONS} or more")
    engine = registry.choose(model, inference.engine)
    if model.rows.count is not None:  # Its rows' copies would each have an outcome of their own.
        model = model.repeated(model.rows.copies(MOST_WRITTEN_OUT))
    able = ENGINES[engine]
    draws = inference.draws or (budget.MCMC_CALIBRATION if able.is_mcmc else budget.CALIBRATION)
    inference = inference.model_copy(update={"engine": engine, "draws": draws})
    tasks = list(batched(range(simulations), SIMULATIONS_PER_TASK))
    # NUTS would have to be loaded by every worker, and uses all cores as it is.
    each = (0.008 + len(model.rows) / 5e4) * (MCMC_COST if able.is_mcmc else 1)
    seconds = 0 if able.compiles else simulations * each
    done = workers.map(partial(_trials, model, inference), tasks, "Simulating", seconds)
    trials = [ranks for ranks in chain(*done) if ranks is not None]
    ranks: dict[str, list[float]] = defaultdict(list)
    for name, rank in chain(*(trial.items() for trial in trials)):
        ranks[name].append(rank)
    quantities = tuple(_judge(name, np.array(r), inference.interval) for name, r in ranks.items())
    return Calibration(
        engine, simulations, simulations - len(trials), inference.interval, quantities
    )


def _judge(name: str, ranks: NDArray, interval: float) -> RankedQuantity:
    covered = int(np.sum(np.abs(ranks - 0.5) <= interval / 2))
    histogram = np.histogram(ranks, RANK_BINS, (0, 1))[0]
    # Each test's p is twice that of its nearer side, which spares importing `scipy.stats`.
    count = len(ranks)
    distance = distance_from_uniform(ranks) + 0.5 / count
    uniformity = 2 * scipy.special.smirnov(count, distance)  # Kolmogorov and Smirnov's
    too_few = scipy.special.bdtr(covered, count, interval)
    too_many = scipy.special.bdtr(count - covered, count, 1 - interval)
    p_value = min(2 * uniformity, 4 * min(too_few, too_many), 1)
    return RankedQuantity(name, covered / len(ranks), tuple(histogram.tolist()), float(p_value))


def _trials(
    model: Model, inference: InferenceSpec, numbers: Sequence[int]
) -> list[dict[str, float] | None]:
    stream = Stream.seeded(inference.seed) / "calibrate"
    return [_trial(model, Settings(inference, stream / n, len(model.rows))) for n in numbers]


def _trial(model: Model, settings: Settings) -> dict[str, float] | None:
    """Each quantity's rank, from 0 to 1."""
    if model.links:
        each = {name: _trial(link, settings.of_link(name)) for name, link in model.links.items()}
        trusted = {name: ranks for name, ranks in each.items() if ranks is not None}
        return tagged(trusted) if len(trusted) == len(each) else None
    simulated, truth = _simulate(model, settings.stream)
    try:
        posterior = registry.fit(simulated, settings)
    except FitError:
        return None
    if not posterior.is_trusted:
        return None
    parameters = thin(posterior.parameters, budget.RANKED)
    drawn = _quantities(
        simulated, Simulation.posterior(simulated, parameters, settings.stream / "true")
    )
    rng, ranks = (settings.stream / "ties").generator(), {}
    for name, (actual,) in _quantities(simulated, truth).items():
        if np.any(drawn[name] != actual):
            below, ties = np.sum(drawn[name] < actual), np.sum(drawn[name] == actual)
            ranks[name] = float((below + rng.random() * (ties + 1)) / (len(drawn[name]) + 1))
    return ranks


def _simulate(model: Model, stream: Stream) -> tuple[Model, Simulation]:
    """The model with simulated outcomes, and the truth behind them.

    Heavy-tailed priors often give outcomes that are nothing like the real ones, which would test
    the engine on another problem, and slowly. Those are drawn again. Choosing by the data alone
    leaves ranks uniform.
    """
    rows, y, linear = model.informative, model.rows.y.copy(), np.zeros((len(model.rows), 1))
    # Most attempts are refused, so many are made at once, and a few rows judge for all.
    is_judge = np.arange(len(rows)) % max(len(rows) // JUDGING_ROWS, 1) == 0
    judges, rest = rows[is_judge], rows[~is_judge]
    cells = len(judges) + sum(effect.size for effect in model.curve.effects)
    at_once = budget.ATTEMPTS.draws(cells)
    for first in range(0, MOST_ATTEMPTS, at_once):
        rng = (stream / "truth" / first).generator()
        truths = Simulation.prior(model, draw_from_prior(model, rng, at_once), stream / first)
        tried_linear, tried_y, is_taken = _draw_outcomes(truths, judges, rng)
        # Stated priors may make the real data unlikely, so later attempts take any.
        if first < MOST_ATTEMPTS / 2 and not model.is_fixed:
            is_taken &= _are_alike(model, tried_y, is_judge)
        for attempt in np.flatnonzero(is_taken):
            truth = truths.some_draws(slice(attempt, attempt + 1))
            linear[rest], rest_y, is_computable = _draw_outcomes(truth, rest, rng)
            if is_computable[0]:
                linear[judges, 0] = tried_linear[:, attempt]
                y[judges], y[rest] = tried_y[:, attempt], rest_y[:, 0]
                known = {TRUE_LINEAR: linear} if rows.size else {}
                truth = truth.with_parameters({**truth.parameters, **known})
                return replace(model, rows=_reported(model.rows, y)), truth
    raise mistake("the priors imply impossibly large counts", "state narrower `model.hyperpriors`")


def _draw_outcomes(
    truths: Simulation, rows: NDArray, rng: Generator
) -> tuple[NDArray, NDArray, NDArray]:
    """True values on the link scale, outcomes, and whether each draw can be computed with."""
    if not rows.size:
        return np.empty((0, truths.draws)), np.empty((0, truths.draws)), np.ones(truths.draws, bool)
    # All rows from one stream: `truths.true` would start a generator for each.
    outcome, scales = truths.model.outcome, truths.scales(rows)
    linear = truths.new_linear(rows, rng)
    is_finite = np.isfinite(linear).all(axis=0)
    y = truths.law_of(np.where(is_finite, linear, 0), scales).draw(
        rng, truths.rows.size[rows, None]
    )
    is_finite &= np.isfinite(y).all(axis=0)
    return linear, y, is_finite & ((y.max(axis=0) <= LARGEST_OUTCOME) | (not outcome.is_count))


def _are_alike(model: Model, y: NDArray, among: NDArray) -> NDArray:
    """Whether each draw's outcomes have roughly the real ones' level, and no more scatter."""
    outcome, real = model.outcome, model.evidence.take(among)
    is_telling = y > 0 if real.is_hurdle else np.ones(y.shape, bool)
    theirs = outcome.link.forward(outcome.rough(y, real.size[:, None]))
    count = np.maximum(is_telling.sum(axis=0), 1)
    level = np.sum(theirs, axis=0, where=is_telling) / count
    sd = np.sqrt(np.sum((theirs - level) ** 2, axis=0, where=is_telling) / count)
    shift = level - outcome.link.forward(real.rough).mean()
    is_near = outcome.link.has_units | (np.abs(shift) < FARTHEST_LEVEL)
    return is_near & (sd < WIDEST * real.dispersion) & (2 * count >= len(real.y[real.telling]))


def _reported(rows: Rows, y: NDArray) -> Rows:
    """A row whose real count is known as a range hides any count in that range."""
    if rows.y_high is None:
        return replace(rows, y=y)
    is_hidden = (y >= rows.y) & (y <= rows.y_high)
    low, high = (np.where(is_hidden, end, y) for end in (rows.y, rows.y_high))
    return replace(rows, y=low, y_high=high)


def _quantities(model: Model, simulation: Simulation) -> dict[str, NDArray]:
    """The log likelihood is among them: a sampler that ignored the data would pass the rest.

    True values are on the link scale, where those that round to 0 or 1 still differ.
    """
    rows = (model.informative if model.informative.size else np.arange(1))[:WATCHED_ROWS]
    true, evidence = simulation.true_linear(rows), model.evidence_of(model.rows, model.design)
    # Beyond this, rounding in the likelihood would decide the rank.
    x = true if not model.outcome.is_discrete else true.clip(-FARTHEST_LINEAR, FARTHEST_LINEAR)
    logs = evidence.log_likelihood(x, simulation.parameters, rows, given_true=True)
    return own_units(model, simulation.parameters) | {
        "first true value": true[0],
        "highest true value": true.max(axis=0),
        "log likelihood": logs.sum(axis=0),
    }
