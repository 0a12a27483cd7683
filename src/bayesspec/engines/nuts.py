"""Run NUTS through nutpie, for a model from either builder."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import nutpie
import pymc as pm
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from bayesspec.engines.graph import Graph
from bayesspec.engines.native import POINT
from bayesspec.engines.posterior import (
    ENOUGH_EFFECTIVE,
    GOOD_R_HAT,
    Diagnostics,
    Posterior,
    Settings,
)
from bayesspec.engines.sampler import Sampler, compile_sampler
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, Parameters, own_units
from bayesspec.progress import progress
from bayesspec.threads import cores

CAREFUL_ACCEPT = 0.99
# R-hat is computed for every scalar parameter, and for this many values of each longer one.
WATCHED_VALUES = 30
# Beyond this many draws of one parameter, single precision halves the memory and loses nothing.
LARGE = 10_000_000
# A run of at most this many rows is repeated, with more care, if its first try falls short.
CHEAP_ROWS = 5_000


@dataclass(frozen=True)
class Plan:
    chains: int
    draws: int  # in each chain
    tune: int
    target_accept: float


def sample(engine: str, built: pm.Model, graph: Graph, settings: Settings) -> Posterior:
    sampler, model = compile_sampler(built, graph), graph.model
    plan = _first_plan(model, settings, sampler.compiled.n_dim)
    posterior = _run(engine, model, sampler, plan, settings)
    better = _better_plan(plan, posterior.diagnostics, settings)
    if better != plan and len(model.rows) <= CHEAP_ROWS:
        return _run(engine, model, sampler, better, settings)
    return posterior


def _first_plan(model: Model, settings: Settings, coordinates: int) -> Plan:
    inference = settings.inference
    is_tiny = settings.rows <= 100 and coordinates <= 30
    draws = inference.draws or (40_000 if is_tiny else 12_000 if settings.rows <= 1000 else 4_000)
    return Plan(
        inference.chains,
        math.ceil(draws / inference.chains),
        (1000 if settings.rows <= CHEAP_ROWS else 400)
        if inference.tune is None
        else inference.tune,
        inference.target_accept or (0.9 if settings.rows <= CHEAP_ROWS else 0.8),
    )


def _better_plan(plan: Plan, seen: Diagnostics, settings: Settings) -> Plan:
    """Smaller steps after divergences and more draws after slow mixing, unless the spec set them."""
    if seen.divergences and settings.inference.target_accept is None:
        plan = replace(plan, target_accept=CAREFUL_ACCEPT)
    mixed = (seen.r_hat or 1) < GOOD_R_HAT and (seen.effective_draws or 0) >= ENOUGH_EFFECTIVE
    if not mixed and settings.inference.draws is None:
        plan = replace(plan, draws=max(plan.draws, 4000))
    return plan


def _run(engine: str, model: Model, sampler: Sampler, plan: Plan, settings: Settings) -> Posterior:
    parameters: dict[str, NDArray] = {}
    divergences, total, position = 0, plan.chains * plan.draws, 0
    for points, divergent in _chains(sampler, plan, settings):
        divergences += divergent
        for part in np.array_split(points, math.ceil(points.size / LARGE)):
            for name, values in sampler.parameters(part).items():
                if name not in parameters:
                    is_large = values[0].size * total > LARGE and name != LATENT
                    shape = (*values.shape[1:], total)
                    parameters[name] = np.empty(shape, np.float32 if is_large else float)
                parameters[name][..., position : position + len(part)] = values.T
            position += len(part)
    diagnostics = _diagnose(model, parameters, plan.chains, divergences)
    batches = _batches(plan, diagnostics.effective_draws or total)
    return Posterior(engine, parameters, batches, diagnostics, plan.chains)


def _chains(sampler: Sampler, plan: Plan, settings: Settings) -> Iterator[tuple[NDArray, int]]:
    """Each chain's points, (draw, coordinate), and its number of divergences."""
    with progress("Sampling", plan.chains * (plan.tune + plan.draws)) as done:
        running = nutpie.sample(
            sampler.compiled,
            draws=plan.draws,
            tune=plan.tune,
            chains=plan.chains,
            cores=min(cores(), plan.chains),
            seed=int(settings.stream.generator().integers(2**62)),
            target_accept=plan.target_accept,
            adaptation=os.environ.get("ADAPT", "diag"),
            progress_bar=False,
            progress_callback=lambda chains: done(sum(chain.finished_draws for chain in chains)),
            return_raw_trace=True,
            # A blocking call would swallow Ctrl-C and return short chains as if they were whole.
            blocking=False,
        )
        try:
            trace = running.wait()
        except BaseException:
            running.cancel()
            raise
    import pyarrow

    for draws, statistics in zip(*trace.get_arrow_trace(), strict=True):
        draws, statistics = pyarrow.record_batch(draws), pyarrow.record_batch(statistics)
        points = draws[POINT].flatten().to_numpy().reshape(len(draws), -1)
        if os.environ.get("ADAPT"):
            print(
                np.mean(statistics["n_steps"][plan.tune :]),
                np.mean(statistics["n_steps"][: plan.tune]),
            )
        yield points[plan.tune :], sum(statistics["diverging"].to_pylist()[plan.tune :])


def _diagnose(model: Model, parameters: Parameters, chains: int, divergences: int) -> Diagnostics:
    watched = own_units(model, parameters)
    long = {effect.name: effect.name for effect in model.curve.effects} | {LATENT: "true values"}
    series = list(watched.items())
    for name in long.keys() & parameters.keys():
        step = math.ceil(len(parameters[name]) / WATCHED_VALUES)
        series += [(long[name], values) for values in parameters[name][::step]]
    series = [(name, values) for name, values in series if np.ptp(values) > 0]
    draws = np.array([values for _, values in series], float).reshape(len(series), chains, -1)
    if not series or not np.isfinite(draws).all():
        return Diagnostics(0, None, math.inf, divergences)
    r_hat = np.nan_to_num(array_stats.rhat(draws), nan=math.inf)
    effective = np.nan_to_num(array_stats.ess(draws, method="bulk"))
    if os.environ.get("ADAPT"):
        print([(n, round(e)) for (n, _), e in zip(series, effective) if n in watched or e < 300])
    slowest = series[int(effective.argmin())][0]
    return Diagnostics(float(effective.min()), None, float(r_hat.max()), divergences, slowest)


def _batches(plan: Plan, effective_draws: float) -> NDArray:
    """Runs within a chain, each much longer than the slowest parameter's memory."""
    length = max(20 * plan.chains * plan.draws / effective_draws, 40)
    count = max(int(plan.draws / length), 4)
    starts = np.arange(count) * plan.draws // count
    return (np.arange(plan.chains)[:, None] * plan.draws + starts).ravel()
