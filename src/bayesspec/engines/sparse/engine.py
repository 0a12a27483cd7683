"""The `sparse` engine: it warms up, and then runs until its draws pass their checks."""

import math

import numpy as np

from bayesspec.engines import budget
from bayesspec.engines.mixing import chain_batches
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE, Posterior, Settings
from bayesspec.engines.sparse.crew import Crew
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.run import PROGRESS_STEPS, Run
from bayesspec.engines.sparse.scales import Scales
from bayesspec.engines.sparse.surrogate import first_surrogate
from bayesspec.engines.sparse.tuner import Tuner
from bayesspec.model.likelihood.evidence import SCATTER
from bayesspec.model.model import Model
from bayesspec.runtime.progress import progress

VERY_LARGE = 50_000
FEWEST_SHARED = 1_000  # effective draws that lanes are counted for, since the checks need as many


def fit(model: Model, settings: Settings) -> Posterior:
    asked, chains = settings.inference.draws, settings.inference.chains
    with np.errstate(all="ignore"):  # A wild proposal may overflow, and is then refused.
        with progress("Warming up", None):
            field = Field(model)
            cells = (
                field.cells * settings.rows // len(model.rows)
            )  # of all groups, if there are many
            wanted = math.ceil(asked / 2) if asked else _effective_draws(cells)
            crew = _crew(field, chains, max(wanted, FEWEST_SHARED), settings)
            tuner = Tuner(crew, (settings.stream / "tuning").generator())
            tuner.warm_up()
        with progress("Sampling", PROGRESS_STEPS) as done:
            run = Run(tuner, chains, wanted, asked, done)
            diagnostics = run.until_sound()
        parameters, statistics = run.trace.parameters(), run.trace.statistics()
    made = crew.lanes * run.trace.length // chains
    length = math.ceil(asked / chains) if asked else made
    if length < made:
        kept = (made * np.arange(chains)[:, None] + np.arange(length) * made // length).ravel()
        parameters = {name: draws.take(kept, axis=-1) for name, draws in parameters.items()}
        statistics = {name: draws[kept] for name, draws in statistics.items()}
    batches = chain_batches(chains, length, diagnostics.effective_draws or 0)
    return Posterior("sparse", parameters, batches, diagnostics, chains, statistics)


def _effective_draws(cells: int) -> int:
    """A very large model runs only until it passes its checks."""
    return budget.EFFECTIVE.draws(cells) if cells < VERY_LARGE else ENOUGH_EFFECTIVE


def _crew(field: Field, chains: int, wanted: int, settings: Settings) -> Crew:
    model, scales = field.model, Scales(field.model)
    start = {SCATTER: np.zeros((model.design.scatter.shape[1], 1))}
    start |= scales.parameters(scales.start()[None])[0]
    return Crew(field, scales, first_surrogate(field, start), chains, wanted, settings.stream)
