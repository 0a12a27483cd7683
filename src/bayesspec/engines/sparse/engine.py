"""The `sparse` engine: it warms up, and then runs until its draws pass their checks."""

import math
from contextlib import suppress

import numpy as np

from bayesspec.engines import budget
from bayesspec.engines.mixing import chain_batches
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, Posterior, Settings
from bayesspec.engines.sparse import formulas
from bayesspec.engines.sparse.ensemble import Ensemble
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.run import PROGRESS_STEPS, Sampling
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import first_surrogate
from bayesspec.engines.sparse.tuner import Tuner
from bayesspec.errors import FitError
from bayesspec.model.model import Model
from bayesspec.runtime.progress import progress

VERY_LARGE, VERY_LARGE_IN_BLOCKS = 50_000, 250_000
SLOW_MODE = 0.25  # an eigenvalue whose mode a step turns only half as far as it should
POOR_ACCEPTANCE = 0.4
FEWEST_SHARED = 1_000  # effective draws that chains are counted for, since the checks need as many


def fit(model: Model, settings: Settings) -> Posterior:
    asked, reported = settings.inference.draws, settings.inference.chains
    with np.errstate(all="ignore"):  # A wild proposal may overflow, and is then refused.
        with progress("Warming up", None):
            tuner, wanted = _warmed(Field(model, may_split=True), settings)
        with progress("Sampling", PROGRESS_STEPS) as done:
            run = Sampling(tuner, reported, wanted, asked, done)
            was_poor = _is_poor(tuner)
            run.begin()
            if _is_poor(tuner) and not was_poor:  # Warm-up has too few steps to be sure of that.
                with suppress(FitError):
                    tuner, wanted = _warmed(Field(model), settings)
                    run = Sampling(tuner, reported, wanted, asked, done)
                    run.begin()
            diagnostics = run.until_sound()
        parameters, statistics = run.trace.parameters(), run.trace.statistics()
    made = tuner.ensemble.chains * run.trace.length // reported
    length = math.ceil(asked / reported) if asked else made
    if length < made:
        kept = (made * np.arange(reported)[:, None] + np.arange(length) * made // length).ravel()
        parameters = {name: draws.take(kept, axis=-1) for name, draws in parameters.items()}
        statistics = {name: draws[kept] for name, draws in statistics.items()}
    batches = chain_batches(reported, length, diagnostics.effective_draws or 0)
    return Posterior("sparse", parameters, batches, diagnostics, reported, statistics)


def _effective_draws(cells: int, field: Field) -> int:
    """A very large model runs only until it passes its checks."""
    most = VERY_LARGE_IN_BLOCKS if field.is_split else VERY_LARGE
    return budget.EFFECTIVE.draws(cells) if cells < most else ENOUGH_EFFECTIVE


def _warmed(field: Field, settings: Settings) -> tuple[Tuner, int]:
    """Blocks that serve poorly give way to one factor, unless that is beyond the limits."""
    tuner, wanted = _searched(field, settings)
    if not _is_poor(tuner):
        tuner.warm_up()
    if _is_poor(tuner):
        with suppress(FitError):
            return _warmed(Field(field.model), settings)
    if not tuner.is_warm:
        tuner.warm_up()
    return tuner, wanted


def _is_poor(tuner: Tuner) -> bool:
    """A mixture's moves are often refused under any factor."""
    coupling, is_mixture = tuner.search.density.surrogate.coupling, tuner.ensemble.field.is_mixture
    is_refused = tuner.is_warm and tuner.acceptance < POOR_ACCEPTANCE and not is_mixture
    return coupling is not None and (coupling.slowest < SLOW_MODE or is_refused)


def _searched(field: Field, settings: Settings) -> tuple[Tuner, int]:
    """Chains that know where to start, and the effective draws that are wanted of them."""
    model, scales, inference = field.model, Scales(field.model), settings.inference
    cells = field.cells * settings.rows // len(model.rows)  # of all groups, if there are many
    wanted = math.ceil(inference.draws / 2) if inference.draws else _effective_draws(cells, field)
    start = formulas.named(model, np.zeros((1, sum(formulas.widths(model)))))
    start |= scales.parameters(scales.start()[None])[0]
    surrogate, shared = first_surrogate(field, start), max(wanted, FEWEST_SHARED)
    ensemble = Ensemble(field, scales, surrogate, inference.chains, shared, settings.stream)
    return Tuner(ensemble, (settings.stream / "tuning").generator()), wanted
