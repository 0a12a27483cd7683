"""A stored run's fits: its draws, with the models that they were drawn under."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain

import numpy as np

from bayesspec.analysis.fits import GROUPS_PER_TASK, SECONDS_PER_GROUP, Fits
from bayesspec.analysis.plan import Case, cases_of
from bayesspec.analysis.work import fit_case
from bayesspec.data.dataset import Data, split_rows
from bayesspec.engines.posterior import Posterior
from bayesspec.errors import SpecError
from bayesspec.model.links import tagged
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, TRUE, TRUE_LINEAR, draw_from_prior
from bayesspec.model.template import ModelTemplate, read_template
from bayesspec.questions.asking import Asker
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.workers import Workers
from bayesspec.spec.schema import Spec
from bayesspec.store import format_1
from bayesspec.store.earlier_questions import EarlierAsker
from bayesspec.store.meaning import restored
from bayesspec.store.netcdf import StoredDraws


@dataclass(frozen=True)
class StoredFits:
    format: int
    contents: StoredDraws

    @property
    def asker_type(self) -> type[Asker]:
        """What gives questions the meaning that they had in the run."""
        return EarlierAsker if self.format <= 2 else Asker

    def as_stored(
        self, template: ModelTemplate, case: Case, alternative: str | None = None
    ) -> Case:
        """The case with the model that the run fitted to it, if it fitted one."""
        return replace(case, model=self._model(template, case, alternative))

    def _model(self, template: ModelTemplate, case: Case, alternative: str | None) -> Model | None:
        group = _value(case)
        if self.format > 1:
            meaning = self.contents.meanings.get((alternative, group))
            return restored(template, case.rows, meaning) if meaning else None
        posterior = self.contents.posteriors.get(group)
        noise = posterior.parameters.get("noise") if posterior else None
        try:
            return format_1.model_as_built(
                template, case.rows, None if noise is None else float(np.median(noise))
            )
        except SpecError:
            if posterior and not alternative:
                raise
            return None  # The run left this group out.

    def cases(self, spec: Spec, data: Data) -> list[tuple[Case, Posterior | None]]:
        """Each of the main fits' rows and model, and its draws if they were kept."""
        template = read_template(spec.model, split_rows(spec, data)[0])
        by_group, found = {_value(case): case for case in cases_of(spec, data, self.asker_type)}, []
        for group, posterior in self.contents.posteriors.items():
            case = self.as_stored(template, by_group[group])
            if not case.model:
                raise ValueError("these draws have no model")
            found.append((case, _matched(case.model, posterior)))
        return found


def fitted(cases: Sequence[tuple[Case, Posterior | None]], workers: Workers) -> Fits:
    """Draws that were not kept are made again, from the same model and seed."""
    missing = [case for case, posterior in cases if posterior is None]
    tasks, seconds = list(batched(missing, GROUPS_PER_TASK)), SECONDS_PER_GROUP * len(missing)
    again = chain(*workers.map(_draw_again, tasks, "Drawing", seconds)) if tasks else iter(())
    return Fits(case.fitted(_model(case), posterior or next(again)) for case, posterior in cases)


def _draw_again(cases: Sequence[Case]) -> list[Posterior]:
    return [fit_case(case, _model(case)).posterior for case in cases]


def _model(case: Case) -> Model:
    assert case.model is not None
    return case.model


def _value(case: Case) -> str | None:
    return case.group.value if case.group else None


def _matched(model: Model, posterior: Posterior | None) -> Posterior | None:
    """Refuses draws that are not this model's, and priors that cannot be drawn from."""
    example = draw_from_prior(model, Stream.seeded(0).generator(), 1)
    if posterior is None:
        return None
    parameters = dict(posterior.parameters)
    # True values are the curve, or else they do not give what lies behind them.
    if not (model.family.scales and model.has_plain_link):
        parameters = {k: x for k, x in parameters.items() if k not in (TRUE, TRUE_LINEAR)}
    shapes = {name: values.shape[:-1] for name, values in example.items()}
    shapes |= {name: (len(model.rows),) for name in (TRUE, TRUE_LINEAR) if name in parameters}
    if LATENT in parameters or model.family.log_marginal is None:
        each = {name: {LATENT: (len(x.informative),)} for name, x in model.links.items()}
        shapes |= tagged(each) or {LATENT: (len(model.informative),)}
    for name, shape in shapes.items():
        if parameters[name].shape != (*shape, posterior.draws):
            raise ValueError(f"the draws of {name} are not those of this model")
    return replace(posterior, parameters=parameters)
