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
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import SpecError
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer, within_group
from bayesspec.questions.asking import Asker
from bayesspec.questions.values import NoRows
from bayesspec.spec.schema import ModelSpec, QuestionSpec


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
            is_one_of_many=self.group is not None,
        )

    def answer(
        self, questions: Mapping[str, QuestionSpec], earlier: Mapping[str, QuestionSpec] = {}
    ) -> dict[str, Answer]:
        """The answers, each also under other priors. A group may lack the rows for some."""
        if not questions:
            return {}
        (own, *refits), named = self.sources, {**earlier, **questions}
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
                    others[name] |= asker.answer(answer.question).sensitivity or dict.fromkeys(
                        source.weightings, asker.values(answer.question)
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
