"""One model fitted to one set of rows: the whole data, or one group under `separately`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.panel import Variation, panel
from bayesspec.checks.sensitivity import WeightedDraws, vary_prior
from bayesspec.data.rows import Rows
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import SpecError
from bayesspec.language.parse import parse
from bayesspec.language.values import NoRows
from bayesspec.model.model import Model
from bayesspec.model.parameters import by_link
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer
from bayesspec.questions.asking import Asker
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.summaries import Columns, summarise
from bayesspec.spec.schema import ModelSpec, QuestionSpec

MOST_CHECKED = 20_000
AS_RATIO = "\0ratio"  # ends the name of the question that asks for `exp` of another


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
    asker_type: type[Asker] = Asker  # a stored run may need an earlier release's

    @cached_property
    def simulation(self) -> Simulation:
        stream = self.settings.stream / "simulate"
        return Simulation.posterior(self.model, self.posterior.parameters, stream)

    @cached_property
    def forecast(self) -> Simulation | None:
        return self.simulation.forecast(self.forecast_rows) if self.forecast_rows else None

    @property
    def parts(self) -> dict[str | None, "Fit"]:
        """Under `categories`, each link's own fit; and else this one, under None."""
        if not self.model.links:
            return {None: self}
        each = by_link(self.model, self.posterior.parameters)
        return {
            name: replace(
                self,
                model=link,
                posterior=replace(self.posterior, parameters=each[name]),
                settings=self.settings.of_link(name),
            )
            for name, link in self.model.links.items()
        }

    def as_single_rows(self) -> tuple["Fit", NDArray]:
        """For checks: the table written out in a random order, or a sample of it; and its rows."""
        count, rng = self.model.rows.count, (self.settings.stream / "copies").generator()
        if count is None:
            return self, np.arange(len(self.model.rows))
        ends = np.cumsum(count).astype(np.int64)
        chosen = rng.choice(ends[-1], min(ends[-1], max(MOST_CHECKED, len(count))), replace=False)
        copies = ends.searchsorted(chosen, "right")
        settings = replace(self.settings, rows=self.settings.rows * len(copies) // len(count))
        return replace(self, model=self.model.repeated(copies), settings=settings), copies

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
        return self.asker_type(
            fitted=self.simulation,
            forecast=self.forecast,
            batches=self.posterior.batches,
            interval=self.settings.inference.interval,
            weightings=weightings or {},
            questions=questions or {},
            separately=self.group.column if self.group else None,
        )

    def summarise(self, draws: NDArray, like: str, as_one: bool = False) -> Columns:
        """(entry, draw) in the numbers that a question `like` this one would give for them."""
        tail = self._quantities.of(parse(like)).tail
        return summarise(draws, self.settings.inference.interval, tail, as_one)

    @cached_property
    def _quantities(self) -> Quantities:
        return Quantities.of_model(self.model, {}, has_data=True)

    def answer(
        self,
        questions: Mapping[str, QuestionSpec],
        named: Mapping[str, QuestionSpec],
        by_median: bool = False,
    ) -> dict[str, Answer]:
        """The answers, each also under other priors. A group may lack the rows for some."""
        if not questions:
            return {}
        own, *refits = self.weighted_draws
        asker, answers = self.asker(named, own.weightings), {}
        for name, question in questions.items():
            excused = [SpecError] if name.endswith(AS_RATIO) else [NoRows] if self.group else []
            with suppress(*excused):
                answers[name] = asker.answer(question, by_median)
        others = {name: dict(answer.sensitivity) for name, answer in answers.items()}
        for refit in refits:
            fit = replace(self, model=refit.model, posterior=refit.posterior)
            asker = fit.asker(named, refit.weightings)
            for name, answer in answers.items():
                with suppress(SpecError):  # Infinite under that prior, so not assessed.
                    found = asker.numbers(answer.question, by_median=answer.statistic == "median")
                    # A closed form has no draws to weight: it is that of the refit's own prior.
                    values = found["others"].T if "others" in found else repeat(found["value"])
                    others[name] |= zip(refit.weightings, values, strict=False)
        return {name: self._finish(answer, others[name]) for name, answer in answers.items()}

    @cached_property
    def panel(self) -> list[Variation]:
        """The other priors to try. Groups under `separately` all get the same ones."""
        if not self.posterior.capabilities.uses_hyperpriors:
            return []
        return panel(self.model, None if self.group else self.posterior.parameters)

    @cached_property
    def weighted_draws(self) -> list[WeightedDraws]:
        """These draws and any refits, with the weights that give the panel's priors."""
        return vary_prior(self.model, self.posterior, self.settings, self.panel)

    def in_group(self, answer: Answer) -> Answer:
        """The answer as this fit's part of one for all groups."""
        group = self.group
        return answer.within([group.column], [group.value], group.label) if group else answer

    def _finish(self, answer: Answer, others: Mapping[str, NDArray]) -> Answer:
        unknown = np.full(len(answer.ids), np.nan)
        labels = (variation.label for variation in self.panel)
        sensitivity = {label: others.get(label, unknown) for label in labels}
        return self.in_group(replace(answer, sensitivity=sensitivity))
