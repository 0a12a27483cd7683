"""Run NUTS through nutpie, for a model from either builder."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
import nutpie
import pyarrow
import pymc as pm
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from bayesspec.engines.nuts.graph import Graph
from bayesspec.engines.nuts.native import POINT
from bayesspec.engines.nuts.sampler import Sampler, compile_sampler
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, Parameters, own_units
from bayesspec.runtime.progress import progress
from bayesspec.runtime.threads import computing, cores

LONG_CHAIN = 4_000
# R-hat is computed for every scalar parameter, and for this many values of each longer one.
WATCHED_VALUES = 30
# Beyond this many draws of one group effect, single precision halves the memory that they take.
LARGE = 5_000_000
# Up to this many rows, a run can afford small steps; and a second try, if the first falls short.
CHEAP_ROWS, RETRIED_ROWS = 2_000, 20_000

# PyTensor's settings are global, and a Dask worker runs tasks on several threads.
_compiling = threading.Lock()


@dataclass(frozen=True)
class Effort:
    chains: int
    draws: int  # in each chain
    tune: int
    target_accept: float


def sample(
    engine: str, build: Callable[[Graph], pm.Model], model: Model, settings: Settings
) -> Posterior:
    # Entered again, to limit the BLAS that was loaded along with PyMC.
    with computing(cores()):
        with _compiling, progress("Compiling", None):
            graph = Graph(model)
            sampler = compile_sampler(build(graph), graph)
        effort = _first_effort(settings, len(sampler.native.coordinates.centre))
        posterior = _run(engine, model, sampler, effort, settings)
        greater = _greater_effort(effort, posterior, settings)
        if greater == effort or len(model.rows) > RETRIED_ROWS:
            return posterior
        return _run(engine, model, sampler, greater, settings)


def _first_effort(settings: Settings, coordinates: int) -> Effort:
    inference, is_cheap = settings.inference, settings.rows <= CHEAP_ROWS
    is_tiny = settings.rows <= 100 and coordinates <= 30
    draws = inference.draws or (40_000 if is_tiny else 12_000 if settings.rows <= 500 else 4_000)
    return Effort(
        inference.chains,
        math.ceil(draws / inference.chains),
        (1000 if is_cheap else 300) if inference.tune is None else max(inference.tune, 1),
        inference.target_accept or (0.9 if is_cheap else 0.8),
    )


def _greater_effort(effort: Effort, posterior: Posterior, settings: Settings) -> Effort:
    """Smaller steps after divergences, and more draws after slow mixing, unless the spec says."""
    checks = {shortfall.check for shortfall in posterior.shortfalls}
    if "divergences" in checks and settings.inference.target_accept is None:
        effort = replace(effort, target_accept=0.99 if settings.rows <= CHEAP_ROWS else 0.95)
    if checks - {"divergences"} and settings.inference.draws is None:
        effort = replace(effort, draws=max(effort.draws, min(3 * effort.draws, LONG_CHAIN)))
    return effort


def _run(
    engine: str, model: Model, sampler: Sampler, effort: Effort, settings: Settings
) -> Posterior:
    parameters: dict[str, NDArray] = {}
    divergences, total, position = 0, effort.chains * effort.draws, 0
    for points, divergent in _chains(sampler, effort, settings):
        divergences += divergent
        for part in np.array_split(points, math.ceil(points.size / LARGE)):
            for name, values in sampler.parameters(part).items():
                if name not in parameters:
                    is_large = values[0].size * total > LARGE and name != LATENT
                    shape = (*values.shape[1:], total)
                    parameters[name] = np.empty(shape, np.float32 if is_large else float)
                parameters[name][..., position : position + len(part)] = values.T
            position += len(part)
        del points, part  # They hold a whole chain in memory.
    diagnostics = diagnose(model, parameters, effort.chains, divergences)
    batches = _batches(effort, diagnostics.effective_draws or total)
    return Posterior(engine, parameters, batches, diagnostics, effort.chains)


def _chains(sampler: Sampler, effort: Effort, settings: Settings) -> Iterator[tuple[NDArray, int]]:
    """Each chain's points, (draw, coordinate), and its number of divergences.

    Chains run one for each core at a time, since nutpie keeps every step, warm-up included.
    """
    compiled, steps = sampler.native.for_nutpie(), [0] * effort.chains
    with progress("Sampling", effort.chains * (effort.tune + effort.draws)) as done:

        def start(chain: int) -> Any:
            def note(seen: Sequence[Any]) -> None:
                steps[chain] = seen[0].finished_draws
                done(sum(steps))

            return nutpie.sample(
                compiled,
                draws=effort.draws,
                tune=effort.tune,
                chains=1,
                seed=int((settings.stream / chain).generator().integers(2**62)),
                target_accept=effort.target_accept,
                progress_bar=False,
                progress_callback=note,
                return_raw_trace=True,
                # A blocking call would swallow Ctrl-C, and return a short chain as if whole.
                blocking=False,
            )

        for wave in batched(range(effort.chains), cores()):
            with ExitStack() as running:
                chains = [start(chain) for chain in wave]
                for chain in chains:
                    running.push(lambda failure, *_, chain=chain: failure and chain.cancel())
                for chain in chains:
                    yield _after_warm_up(chain.wait(), effort.tune)


def _after_warm_up(trace: Any, tune: int) -> tuple[NDArray, int]:
    draws, statistics = (pyarrow.record_batch(only)[tune:] for (only,) in trace.get_arrow_trace())
    points = draws[POINT].flatten().to_numpy().reshape(len(draws), -1)
    return points, sum(statistics["diverging"].to_pylist())


def diagnose(model: Model, parameters: Parameters, chains: int, divergences: int) -> Diagnostics:
    series = list(own_units(model, parameters).items())
    long = {effect.name: effect.name for effect in model.curve.effects} | {LATENT: "true values"}
    for name in (name for name in long if name in parameters):
        step = math.ceil(len(parameters[name]) / WATCHED_VALUES)
        series += [(long[name], values) for values in parameters[name][::step]]
    series = [(name, values) for name, values in series if np.ptp(values) != 0]
    if not series or not all(np.isfinite(values).all() for _, values in series):
        return Diagnostics(0, None, math.inf, divergences)
    draws = np.array([values for _, values in series], float).reshape(len(series), chains, -1)
    r_hat = np.nan_to_num(array_stats.rhat(draws), nan=math.inf, posinf=math.inf)
    effective = np.nan_to_num(array_stats.ess(draws, method="bulk"))
    slowest = series[int(effective.argmin())][0]
    return Diagnostics(float(effective.min()), None, float(r_hat.max()), divergences, slowest)


def _batches(effort: Effort, effective_draws: float) -> NDArray:
    """Runs within a chain, each much longer than the slowest parameter's memory."""
    length = max(20 * effort.chains * effort.draws / effective_draws, 40)
    count = min(max(int(effort.draws / length), 4), effort.draws)
    starts = np.arange(count) * effort.draws // count
    return (np.arange(effort.chains)[:, None] * effort.draws + starts).ravel()
