"""One model fitted to one set of rows: the whole data, or one group under `separately`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.panel import Variation, panel
from bayesspec.checks.sensitivity import Source, vary_prior
from bayesspec.data.rows import Rows
from bayesspec.engines import registry
from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import FitError, SpecError
from bayesspec.language.values import NoRows
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer, within_group
from bayesspec.questions.asking import Asker
from bayesspec.questions.reading import wording_of
from bayesspec.spec.schema import ModelSpec, QuestionSpec

# Under `separately` with this many rows in all, each group first gets a quarter of the draws.
SHORT_SHARE, FEWEST_ROWS = 4, 1_000
# A short fit's probability stands if its error is this share of the full fit's largest.
PRECISE = 0.8


@dataclass(frozen=True)
class Group:
    column: str
    value: str
    label: str


@dataclass(frozen=True)
class Fit:
    group: Group | None
    model: Model
    forecast_rows: Rows | None
    settings: Settings
    posterior: Posterior
    spec: ModelSpec

    @cached_property
    def simulation(self) -> Simulation:
        return self.simulate(self.posterior.parameters)

    @cached_property
    def forecast(self) -> Simulation | None:
        return self.simulation.forecast(self.forecast_rows) if self.forecast_rows else None

    def simulate(self, parameters: Parameters) -> Simulation:
        return Simulation.posterior(self.model, parameters, self.settings.stream / "simulate")

    def lightened(self) -> "Fit":
        """The same fit without its kept draws of true values."""
        return replace(self)

    def __getstate__(self) -> dict:
        return vars(self.lightened())

    def asker(
        self,
        questions: Mapping[str, QuestionSpec] | None = None,
        weightings: Mapping[str, NDArray] | None = None,
    ) -> Asker:
        """`questions` are those that a question may name."""
        return Asker(
            self.simulation,
            self.forecast,
            self.posterior.batches,
            self.settings.inference.interval,
            weightings or {},
            questions or {},
            separately=self.group.column if self.group else None,
        )

    def answer(
        self, questions: Mapping[str, QuestionSpec], earlier: Mapping[str, QuestionSpec] = {}
    ) -> dict[str, Answer]:
        """The answers, each also under other priors. A group may lack the rows for some.

        A short fit answers the questions for which it is precise enough, and the full fit the
        others. Each is judged alone, so adding a question changes no other answer.
        """
        named = {**earlier, **questions}
        if self.posterior.draws != short_draws(self.model, self.settings, self.group):
            return self._answer(questions, named)
        chances = {name: q for name, q in questions.items() if wording_of(q).is_probability}
        short = self._answer(chances, named)
        limit = PRECISE * 0.5 / np.sqrt(self.settings.draws)
        kept = {name: a for name, a in short.items() if not (a.columns["mcse"] > limit).any()}
        left = {name: q for name, q in questions.items() if name not in kept}
        found = self._full()._answer(left, named) if left else {}
        found |= {name: _with_least_error(a, self.posterior.draws) for name, a in kept.items()}
        return {name: found[name] for name in questions if name in found}

    def _full(self) -> "Fit":
        with suppress(FitError):
            settings = replace(self.settings, stream=self.settings.stream / "full")
            if (posterior := registry.fit(self.model, settings)).is_trusted:
                return replace(self, posterior=posterior, settings=settings)
        return self

    def _answer(
        self, questions: Mapping[str, QuestionSpec], named: Mapping[str, QuestionSpec]
    ) -> dict[str, Answer]:
        if not questions:
            return {}
        own, *refits = self.sources
        asker, answers = self.asker(named, own.weightings), {}
        for name, question in questions.items():
            with suppress(*([NoRows] if self.group else [])):
                answers[name] = asker.answer(question)
        others = {name: dict(answer.sensitivity) for name, answer in answers.items()}
        for source in refits:
            refit = replace(self, model=source.model, posterior=source.posterior)
            asker = refit.asker(named, source.weightings)
            for name, answer in answers.items():
                with suppress(SpecError):  # Infinite under that prior, so not assessed.
                    # A closed form has no draws to weight: it is that of the refit's own prior.
                    others[name] |= asker.reweighted(answer.question, answer) or dict.fromkeys(
                        source.weightings, asker.values(answer.question, answer)
                    )
        return {name: self._finish(answer, others[name]) for name, answer in answers.items()}

    @cached_property
    def panel(self) -> list[Variation]:
        """The other priors to try. Groups under `separately` all get the same ones."""
        if not self.posterior.capabilities.uses_hyperpriors:
            return []
        return panel(self.model, None if self.group else self.posterior.parameters)

    @cached_property
    def sources(self) -> list[Source]:
        """These draws and any refits, with the weights that give the panel's priors."""
        return vary_prior(self.model, self.posterior, self.settings, self.panel)

    def in_group(self, answer: Answer) -> Answer:
        """The answer as this fit's part of one for all groups."""
        return within_group(answer, *vars(self.group).values()) if self.group else answer

    def _finish(self, answer: Answer, others: Mapping[str, NDArray]) -> Answer:
        unknown = np.full(len(answer.ids), np.nan)
        labels = (variation.label for variation in self.panel)
        sensitivity = {label: others.get(label, unknown) for label in labels}
        return self.in_group(replace(answer, sensitivity=sensitivity))


def short_draws(model: Model, settings: Settings, group: Group | None) -> int | None:
    """The draws of a first, short fit, for a group of a large run that states no number."""
    if not group or settings.rows < FEWEST_ROWS or settings.inference.draws or model.is_fixed:
        return None
    engine = ENGINES[registry.choose(model, settings.inference.engine)]
    return None if engine.is_mcmc else settings.draws // SHORT_SHARE


def _with_least_error(answer: Answer, draws: int) -> Answer:
    """An event that no draw of a few showed may still have a chance of about one in that many."""
    mcse = np.maximum(answer.columns["mcse"], 1 / draws)
    return replace(answer, columns=answer.columns | {"mcse": mcse})
