"""What the model would answer before it saw any outcome."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.engines.budget import PRIOR_ALONE
from bayesspec.engines.posterior import independent_batches
from bayesspec.errors import SpecError
from bayesspec.model.parameters import Parameters, draw_from_prior
from bayesspec.model.simulation import Simulation
from bayesspec.questions.asking import Asker
from bayesspec.spec.schema import QuestionSpec


@dataclass(frozen=True)
class PriorAlone:
    draws: int
    values: Mapping[str, NDArray]  # by question, for those that the prior can answer


def ask_the_prior(
    fit: Fit, questions: Mapping[str, QuestionSpec], named: Mapping[str, QuestionSpec] = {}
) -> PriorAlone:
    """`named` are all the questions that these may name."""
    everyone = Simulation.prior(fit.model, _draw(fit), fit.settings.stream / "prior alone")
    asker = Asker(
        fitted=_with_outcomes(everyone),
        forecast=everyone.forecast(fit.forecast_rows) if fit.forecast_rows else None,
        batches=independent_batches(everyone.draws),
        interval=fit.settings.inference.interval,
        questions=named,
    )
    values = {}
    for name, question in questions.items():
        with suppress(SpecError):  # A wide prior can make a quantity infinite.
            values[name] = asker.numbers(question)["value"]
    return PriorAlone(everyone.draws, values)


def prior_draws_of(fit: Fit, scale: str) -> NDArray:
    """Even quantiles where the scale has a prior of its own, which draw a smoother curve."""
    belief = fit.model.priors.scales[scale]
    if fit.model.priors.joint:
        return _draw(fit)[scale]
    return belief.quantile((np.arange(PRIOR_ALONE.most) + 0.5) / PRIOR_ALONE.most)


def _draw(fit: Fit) -> Parameters:
    draws = PRIOR_ALONE.draws(len(fit.model.rows))
    return draw_from_prior(fit.model, (fit.settings.stream / "prior draws").generator(), draws)


def _with_outcomes(simulation: Simulation) -> Simulation:
    """Questions leave out rows with no trials or exposure, so the prior's answers do too."""
    kept = simulation.model.observed
    if len(kept) in (0, len(simulation.rows)):
        return simulation
    rows, design = simulation.rows.take(kept), simulation.design.take(kept)
    return replace(simulation, rows=rows, design=design, updated=simulation.updated[kept])
