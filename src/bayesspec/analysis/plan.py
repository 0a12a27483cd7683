"""What a spec asks to have fitted, checked in full before any fitting starts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bayesspec.analysis.fit import Fit, Group
from bayesspec.checks.findings import Finding
from bayesspec.checks.new_groups import examine_new_groups
from bayesspec.checks.times import examine_order
from bayesspec.data.dataset import Data, split_rows
from bayesspec.data.rows import Rows
from bayesspec.data.usage import outcome_texts
from bayesspec.engines import registry
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import Mistakes, Problem, SpecError, mistake
from bayesspec.language.values import NoRows
from bayesspec.model.model import Model
from bayesspec.model.parameters import draw_from_prior
from bayesspec.model.priors.prior import Held, Prior
from bayesspec.model.template import ModelTemplate, read_template
from bayesspec.model.terms.columns import Unidentified
from bayesspec.questions.asking import Asker
from bayesspec.questions.partition import Partition
from bayesspec.questions.separately import refuse_comparing_groups
from bayesspec.runtime.randomness import Stream
from bayesspec.spec.alternatives import with_alternative
from bayesspec.spec.schema import ModelSpec, QuestionSpec, Spec

UNIT_RANGE = Prior("uniform", (0.0, 1.0))


@dataclass(frozen=True)
class Case:
    """Rows to be fitted on their own."""

    group: Group | None
    rows: Rows
    forecast_rows: Rows | None
    settings: Settings
    spec: ModelSpec
    asker_type: type[Asker]
    model: Model | None = None  # if it is already built

    def fitted(self, model: Model, posterior: Posterior) -> Fit:
        return Fit(
            self.group,
            model,
            self.forecast_rows,
            self.settings,
            posterior,
            self.spec,
            self.asker_type,
        )


@dataclass(frozen=True)
class Plan:
    spec: Spec
    rows: Rows
    template: ModelTemplate
    cases: tuple[Case, ...]
    example: Model  # the model, or under `separately` that of the first group large enough
    engine: str
    unforecast: tuple[str, ...]  # groups that have forecast rows but no fitted ones
    # An alternative may lack what a question is about, as a flat curve lacks a peak.
    unanswerable: Mapping[str, Problem]
    findings: tuple[Finding, ...] = ()  # those that need no fit

    @property
    def questions(self) -> dict[str, QuestionSpec]:
        return {k: v for k, v in self.spec.questions.items() if k not in self.unanswerable}

    @property
    def shown(self) -> dict[str, QuestionSpec]:
        return {name: question for name, question in self.questions.items() if question.show}


def make_plans(
    spec: Spec, data: Data, asker_type: type[Asker] = Asker
) -> tuple[Plan, dict[str, Plan]]:
    """The plans of a spec and of its alternatives."""
    main, others, mistakes = make_plan(spec, data, asker_type), {}, Mistakes()
    for name in spec.alternatives:
        try:
            changed = with_alternative(spec, name)
            others[str(name)] = make_plan(changed, data, asker_type, excuses_questions=True)
        except SpecError as error:
            mistakes.problems += [_in_alternative(name, problem) for problem in error.problems]
    mistakes.raise_any()
    return main, others


def _in_alternative(name: str, problem: Problem) -> Problem:
    remedy = f"{problem.remedy}; an alternative inherits from `model`, and `null` unsets a key"
    return replace(problem, fact=f"in the alternative `{name}`, {problem.fact}", remedy=remedy)


def make_plan(
    spec: Spec, data: Data, asker_type: type[Asker], excuses_questions: bool = False
) -> Plan:
    """An alternative may be unable to answer a question, and a stored run has its answers."""
    whole = _whole(spec, data, asker_type)
    cases, unforecast = _separate(whole, spec.model.separately)
    template = read_template(spec.model, whole.rows)
    text = outcome_texts(spec.data)[template.outcome.keys[0]]
    for rows in filter(None, (whole.rows, whole.forecast_rows)):
        template.outcome.refuse_impossible(rows, text, has_zeros=bool(spec.model.zeros))
    position, model = _first_buildable(template, cases)
    example = cases[position] = replace(cases[position], model=model)
    mistakes = Mistakes()
    with mistakes.noted():
        engine = registry.choose(model, spec.inference.engine)
        registry.refuse_too_large(engine, model, whole.settings)
        _refuse_too_many_forecasts(whole)
    with mistakes.noted():
        findings = tuple(examine_order(spec, model, whole.rows, whole.forecast_rows))
        findings += tuple(examine_new_groups(spec, model, whole.rows, whole.forecast_rows))
    with mistakes.noted():
        faults = _faults_of_questions(spec, example, model, whole)
        if not excuses_questions:
            mistakes.problems += chain(*faults.values())
    mistakes.raise_any()
    unanswerable = {name: problems[0] for name, problems in faults.items()}
    return Plan(
        spec,
        whole.rows,
        template,
        tuple(cases),
        model,
        engine,
        tuple(unforecast),
        unanswerable,
        findings,
    )


def cases_of(spec: Spec, data: Data, asker_type: type[Asker]) -> list[Case]:
    """The whole data, or each group under `separately`, with no model built yet."""
    return _separate(_whole(spec, data, asker_type), spec.model.separately)[0]


def _whole(spec: Spec, data: Data, asker_type: type[Asker]) -> Case:
    rows, forecast_rows = split_rows(spec, data)
    settings = Settings(spec.inference, Stream.seeded(spec.inference.seed), len(rows))
    return Case(None, rows, forecast_rows, settings, spec.model, asker_type)


def _faults_of_questions(
    spec: Spec, case: Case, model: Model, whole: Case
) -> dict[str, tuple[Problem, ...]]:
    asker, faults = _unfitted(case, model).asker(spec.questions), {}
    for name, question in spec.questions.items():
        try:
            rows = whole.forecast_rows if question.rows == "forecast" else whole.rows
            if case.group and rows:
                refuse_comparing_groups(question, rows.table, case.group.column, model)
            asker.check(question)
        except SpecError as error:
            may_be_elsewhere = case.group and (spec.forecast or question.rows == "fitted")
            if not (isinstance(error, NoRows) and may_be_elsewhere):
                faults[name] = error.problems
    return faults


def _refuse_too_many_forecasts(case: Case) -> None:
    rows, draws = len(case.forecast_rows or ()), case.settings.draws
    if rows * draws > registry.MAX_CELLS:
        raise mistake(
            f"{rows:,} forecast rows × {draws:,} draws "
            f"is beyond the limit of {registry.MAX_CELLS:,}",
            "lower `inference.draws`, or forecast fewer rows",
        )


def _first_buildable(template: ModelTemplate, cases: list[Case]) -> tuple[int, Model]:
    refusals = []
    for position, case in enumerate(cases):
        try:
            return position, template.build(case.rows)
        except Unidentified as refusal:
            refusals.append(refusal)
    problem, group = refusals[0].problems[0], cases[0].group
    prefix = f"no group can be fitted; for {group.label}, " if group else ""
    raise Unidentified(replace(problem, fact=prefix + problem.fact))


def _unfitted(case: Case, model: Model) -> Fit:
    """A stand-in with the shape of a fit, against which questions can be checked."""
    # Held values, since a prior's quantiles need SciPy, whose import is a fifth of a small run.
    coefficients, scales = model.priors.coefficients, dict.fromkeys(model.priors.scales, Held(1.0))
    zeros, formulas = (
        (Held(0.0),) * len(coefficients),
        dict.fromkeys(model.priors.formulas, UNIT_RANGE),
    )
    held = replace(model.priors, coefficients=zeros, scales=scales, formulas=formulas)
    one = draw_from_prior(model.with_priors(held), np.random.default_rng(0), 1)
    draws = case.settings.draws
    parameters = {name: np.broadcast_to(v, (*v.shape[:-1], draws)) for name, v in one.items()}
    return case.fitted(model, registry.stand_in(parameters))


def _separate(whole: Case, column: str | None) -> tuple[list[Case], list[str]]:
    """The cases, and the groups that have forecast rows but no fitted ones."""
    if column is None:
        return [whole], []
    rows, later = whole.rows, whole.forecast_rows
    groups, ahead = Partition.of(rows, [column]), {}
    if later:
        theirs = Partition.of(later, [column])
        ahead = dict(zip(theirs.ids[:, 0], theirs.members, strict=True))

    def cases() -> Iterator[Case]:
        for members, (value,), label in zip(groups.members, groups.ids, groups.labels, strict=True):
            own, forecast = rows.take(members), None
            if later and value in ahead:
                forecast = later.take(ahead.pop(value))
                position = np.searchsorted(members, forecast.same_as).clip(max=len(members) - 1)
                same = np.where(members[position] == forecast.same_as, position, -1)
                forecast = replace(forecast, same_as=same)
            settings = replace(whole.settings, stream=whole.settings.stream / "group" / value)
            group = Group(str(column), value, label)
            yield replace(whole, group=group, rows=own, forecast_rows=forecast, settings=settings)

    return list(cases()), list(ahead)
