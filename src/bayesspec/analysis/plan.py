"""What a spec asks to have fitted, checked in full before any fitting starts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bayesspec.analysis.fit import Fit, Group
from bayesspec.data.dataset import Data, split_rows
from bayesspec.data.rows import Rows
from bayesspec.engines import choice
from bayesspec.engines.direct import default_draws
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings
from bayesspec.errors import Mistakes, Problem, SpecError
from bayesspec.model.columns import Unidentified
from bayesspec.model.model import Blueprint, Model, read_blueprint
from bayesspec.model.parameters import draw_from_prior
from bayesspec.questions.asking import group_label, groups_of
from bayesspec.questions.values import NoRows
from bayesspec.randomness import Stream
from bayesspec.spec.alternatives import with_alternative
from bayesspec.spec.schema import Spec


@dataclass(frozen=True)
class Case:
    """Rows to be fitted on their own."""

    group: Group | None
    rows: Rows
    forecast_rows: Rows | None
    settings: Settings
    model: Model | None = None  # if it is already built

    def fitted(self, model: Model, posterior: Posterior) -> Fit:
        return Fit(self.group, model, self.forecast_rows, self.settings, posterior)


@dataclass(frozen=True)
class Plan:
    spec: Spec
    blueprint: Blueprint
    cases: tuple[Case, ...]
    example: Model  # the model, or under `separately` that of the first group large enough
    engine: str
    unforecast: tuple[str, ...]  # groups that have forecast rows but no fitted ones


def make_plans(spec: Spec, data: Data) -> tuple[Plan, dict[str, Plan]]:
    """The plans of a spec and of its alternatives."""
    main, others, mistakes = make_plan(spec, data), {}, Mistakes()
    for name in spec.alternatives:
        with mistakes.noted():
            try:
                others[str(name)] = make_plan(with_alternative(spec, name), data)
            except SpecError as error:
                raise SpecError(*(_in_alternative(name, p) for p in error.problems)) from None
    mistakes.raise_any()
    return main, others


def _in_alternative(name: str, problem: Problem) -> Problem:
    remedy = f"{problem.remedy}; an alternative inherits from `model`, and `null` unsets a key"
    return replace(problem, fact=f"in the alternative `{name}`, {problem.fact}", remedy=remedy)


def make_plan(spec: Spec, data: Data) -> Plan:
    rows, forecast_rows = split_rows(spec, data)
    blueprint = read_blueprint(spec.model, rows)
    whole = Case(
        None,
        rows,
        forecast_rows,
        Settings(spec.inference, Stream.seeded(spec.inference.seed), len(rows)),
    )
    cases, unforecast = (
        _separate(whole, spec.model.separately) if spec.model.separately else ([whole], [])
    )
    position, model = _first_buildable(blueprint, cases)
    cases[position] = replace(cases[position], model=model)
    mistakes = Mistakes()
    with mistakes.noted():
        engine = choice.choose(model, spec.inference.engine)
        choice.refuse_too_large(engine, model, whole.settings)
    with mistakes.noted():
        asker = _unfitted(cases[position], model).asker()
        for question in spec.questions.values():
            is_excused = spec.model.separately and (spec.forecast or question.rows == "fitted")
            with mistakes.noted(), suppress(*([NoRows] if is_excused else [])):
                asker.check(question)
    mistakes.raise_any()
    return Plan(spec, blueprint, tuple(cases), model, engine, tuple(unforecast))


def _first_buildable(blueprint: Blueprint, cases: list[Case]) -> tuple[int, Model]:
    refusals = []
    for position, case in enumerate(cases):
        try:
            return position, blueprint.build(case.rows)
        except Unidentified as refusal:
            refusals.append(refusal)
    problem, group = refusals[0].problems[0], cases[0].group
    prefix = f"no group can be fitted; for {group.label}, " if group else ""
    raise SpecError(replace(problem, fact=prefix + problem.fact))


def _unfitted(case: Case, model: Model) -> Fit:
    """A stand-in with the shape of a fit, against which questions can be checked."""
    draws, one = default_draws(case.settings), draw_from_prior(model, np.random.default_rng(0), 1)
    parameters = {name: np.broadcast_to(v, (*v.shape[:-1], draws)) for name, v in one.items()}
    return case.fitted(model, Posterior("direct", parameters, np.zeros(1, int), Diagnostics()))


def _separate(whole: Case, column: str) -> tuple[list[Case], list[str]]:
    rows, later = whole.rows, whole.forecast_rows
    ahead = {value: members for members, value in groups_of(later.table, column)} if later else {}

    def cases() -> Iterator[Case]:
        for members, value in groups_of(rows.table, column):
            own, forecast = rows.take(members), None
            if later and value in ahead:
                forecast = later.take(ahead.pop(value))
                position = np.searchsorted(members, forecast.same_as).clip(max=len(members) - 1)
                same = np.where(members[position] == forecast.same_as, position, -1)
                forecast = replace(forecast, same_as=same)
            settings = replace(whole.settings, stream=whole.settings.stream / "group" / value)
            yield Case(
                Group(str(column), value, group_label(own.labels, value)), own, forecast, settings
            )

    return list(cases()), list(ahead)
