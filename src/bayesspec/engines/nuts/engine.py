"""NUTS (Hoffman and Gelman 2014) through nutpie, on a model from either builder."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from numpy.typing import NDArray

from bayesspec.engines.mixing import chain_batches, diagnose
from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.density import POINT, CompiledDensity, compile_density
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.arrays import Array
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT
from bayesspec.runtime.progress import progress
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import cores

# The points after warm-up, (draw, coordinate), and the sampler's statistics.
type Chain = tuple[NDArray, dict[str, NDArray]]

LONG_CHAIN = 4_000
# Beyond this many draws of one effect, single precision halves the memory that they take.
LARGE = 5_000_000
# nutpie keeps a running chain's points, warm-up included. Chains at once hold at most this many.
RUNNING_NUMBERS = 250_000_000
# Up to this many rows, a run can afford small steps; and another try, if one falls short.
CHEAP_ROWS, RETRIED_ROWS = 2_000, 20_000
# ArviZ's name for each of nutpie's statistics that is kept.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "tree_depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "acceptance_rate": "mean_tree_accept",
}
# These overrule a user's own. With fastmath, a cold and a warm cache give different draws.
PYTENSOR_FLAGS = {"floatX": "float64", "warn_float64": "ignore", "numba__fastmath": False}

# PyTensor's settings and compiled functions are shared, and a Dask worker has several threads.
_running = threading.Lock()


@dataclass(frozen=True)
class Target:
    built: pm.Model
    # From `Coordinates.values` to the value of each of its variables, by name. Any such map that
    # is linear keeps the posterior.
    read: Callable[[Mapping[str, Array]], Mapping[str, Array]]
    has_rows: bool  # whether it has a variable for each row's true value


@dataclass(frozen=True)
class Effort:
    chains: int
    draws: int  # in each chain
    tune: int
    target_accept: float


class _Diverged(Exception):
    """The run needs smaller steps, so its other chains are not worth making."""


def sample(
    engine: str, translate: Callable[[Model], Target], model: Model, settings: Settings
) -> Posterior:
    with _running, pytensor.config.change_flags(**PYTENSOR_FLAGS):
        with progress("Compiling", None):
            target = translate(model)
            frame = Coordinates(model, target.has_rows)
            density = compile_density(target.built, target.read(frame.values), frame)
            at_centre = density.parameters(np.zeros(density.size))
        shapes = {name: values.shape for name, values in at_centre.items()}
        run = partial(_run, engine, model, density, shapes, settings)
        effort, inference = _first_effort(settings, density.size), settings.inference
        may_retry = len(model.rows) <= RETRIED_ROWS
        try:
            posterior = run(effort, may_diverge=not may_retry or bool(inference.target_accept))
        except _Diverged:
            effort = replace(effort, target_accept=0.99 if settings.rows <= CHEAP_ROWS else 0.95)
            posterior = run(effort)
        is_slow = any(shortfall.check != "divergences" for shortfall in posterior.shortfalls)
        if may_retry and is_slow and inference.draws is None and effort.draws < LONG_CHAIN:
            return run(replace(effort, draws=min(3 * effort.draws, LONG_CHAIN)))
        return posterior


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


def _run(
    engine: str,
    model: Model,
    density: CompiledDensity,
    shapes: Mapping[str, tuple[int, ...]],
    settings: Settings,
    effort: Effort,
    may_diverge: bool = True,
) -> Posterior:
    total, steps = effort.chains * effort.draws, effort.tune + effort.draws
    parameters = {
        name: np.empty(
            (*shape, total),
            np.float32 if math.prod(shape) * total > LARGE and name != LATENT else float,
        )
        for name, shape in shapes.items()
    }
    traces = []
    with (
        progress("Sampling", effort.chains * steps) as done,
        closing(_chains(density, effort, settings.stream, done)) as chains,
    ):
        for chain, (points, seen) in enumerate(chains):
            if seen["diverging"].any() and not may_diverge:
                raise _Diverged
            for draw, point in enumerate(points, chain * effort.draws):
                for name, values in density.parameters(point).items():
                    parameters[name][..., draw] = values
            traces.append(seen)
    statistics = {name: np.concatenate([seen[name] for seen in traces]) for name in traces[0]}
    diagnostics = diagnose(model, parameters, effort.chains, int(statistics["diverging"].sum()))
    batches = chain_batches(effort.chains, effort.draws, diagnostics.effective_draws or 0)
    return Posterior(engine, parameters, batches, diagnostics, effort.chains, statistics)


def _chains(
    density: CompiledDensity, effort: Effort, stream: Stream, done: Callable[[int], None]
) -> Generator[Chain]:
    """In order, with one running on each core, as far as memory allows."""
    at_once = min(cores(), RUNNING_NUMBERS // (density.size * (effort.tune + effort.draws)))
    finished, running = [0] * effort.chains, deque[Any]()

    def note(chain: int, reports: Sequence[nutpie.ChainProgress]) -> None:
        finished[chain] = reports[0].finished_draws
        done(sum(finished))

    try:
        for chain in range(effort.chains):
            sampler = nutpie.sample(
                density.model,
                draws=effort.draws,
                tune=effort.tune,
                chains=1,
                seed=int((stream / chain).generator().integers(2**62)),
                target_accept=effort.target_accept,
                save_warmup=False,
                progress_bar=False,
                progress_callback=partial(note, chain),
                # A blocking call would swallow Ctrl-C, and return a short chain as if whole.
                blocking=False,
            )
            running.append(sampler)
            while running and (len(running) >= at_once or chain == effort.chains - 1):
                trace = running[0].wait()
                running.popleft()
                yield _chain(trace)
    finally:
        for sampler in running:
            sampler.cancel()


def _chain(trace: Any) -> Chain:
    seen = trace["sample_stats"]
    statistics = {name: seen[own].to_numpy()[0] for name, own in STATISTICS.items() if own in seen}
    return trace["posterior"][POINT].to_numpy()[0], statistics
