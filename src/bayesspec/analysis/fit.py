"""One model fitted to one set of rows: the whole data, or one group under `separately`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesspec.checks.sensitivity import Variations, vary_prior
from bayesspec.data.rows import Rows
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import SpecError
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer, within_group
from bayesspec.questions.asking import Asker
from bayesspec.questions.values import NoRows
from bayesspec.spec.schema import QuestionSpec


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

    def asker(self, variations: Variations | None = None) -> Asker:
        return Asker(
            self.simulation,
            self.forecast,
            self.posterior.batches,
            self.settings.inference.interval,
            variations.weightings if variations else {},
            is_one_of_many=self.group is not None,
        )

    def answer(self, questions: Mapping[str, QuestionSpec]) -> dict[str, Answer]:
        """The answers, each also under other priors. A group may lack the rows for some."""
        if not questions:
            return {}
        variations = vary_prior(self.model, self.posterior, self.settings)
        asker, answers = self.asker(variations), {}
        for name, question in questions.items():
            with suppress(*([NoRows] if self.group else [])):
                answers[name] = asker.answer(question)
        others = {name: dict(answer.sensitivity) for name, answer in answers.items()}
        for label, (model, posterior) in variations.refits.items():
            asker = replace(self, model=model, posterior=posterior).asker()
            for name, answer in answers.items():
                with suppress(SpecError):  # Infinite under that prior, so not assessed.
                    others[name][label] = asker.values(answer.question)
        return {name: self._finish(a, others[name], variations) for name, a in answers.items()}

    def _finish(self, answer: Answer, others: Mapping, variations: Variations) -> Answer:
        unknown = np.full(len(answer.ids), np.nan)
        sensitivity = {label: others.get(label, unknown) for label in variations.names}
        answer = replace(answer, sensitivity=sensitivity)
        return within_group(answer, *vars(self.group).values()) if self.group else answer
