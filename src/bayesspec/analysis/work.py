"""Everything that is computed for one case. This is what a worker process runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit, Group
from bayesspec.analysis.forecast import examine_forecast, forecast_table
from bayesspec.analysis.groups import average_curve, group_tables
from bayesspec.analysis.plan import Case
from bayesspec.analysis.row_checks import Asked, examine_rows
from bayesspec.analysis.row_table import RowTable, true_value_table
from bayesspec.analysis.tables import curve_tables
from bayesspec.checks import loo
from bayesspec.checks.convergence import examine_fit
from bayesspec.checks.findings import Finding
from bayesspec.checks.predictive import Predictive, replicate
from bayesspec.engines import budget, registry
from bayesspec.errors import FitError, Problem, SpecError
from bayesspec.model.model import Model
from bayesspec.model.parameters import thin
from bayesspec.model.template import ModelTemplate
from bayesspec.model.terms.columns import Unidentified
from bayesspec.questions.answer import Answer
from bayesspec.questions.summaries import Columns
from bayesspec.spec.schema import QuestionSpec

LARGEST_CURVE = 1e150  # Its square must still be a number.


@dataclass(frozen=True)
class Task:
    template: ModelTemplate
    questions: Mapping[str, QuestionSpec]
    named: Mapping[str, QuestionSpec]  # those that they may name
    cases: Sequence[Case]
    with_details: bool
    with_loo: bool
    written: tuple[str, str]  # the outcome and its size, as a curve would write them
    outcome: Sequence[str]  # the columns behind the successes, events or value, but not the size


@dataclass(frozen=True)
class Details:
    """What only the main model of a run gets: its tables, and the checks of its rows."""

    estimates: Columns
    curves: tuple[tuple[str, NDArray, Columns], ...]
    groups: dict[str, RowTable]
    average: Columns  # under `separately`, its line in the table of groups
    predictive: Predictive | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Part:
    fit: Fit
    answers: dict[str, Answer]
    findings: tuple[Finding, ...]
    details: Details | None
    forecasts: tuple[Columns, Columns] | None
    loo: loo.Pointwise | None


@dataclass(frozen=True)
class LeftOut:
    """A group that was too small for the model, or whose fit failed."""

    group: Group
    cause: Problem | Finding
    has_failed: bool


def perform(task: Task) -> list[Part | LeftOut]:
    return [_guarded(task, case) if case.group else _part(task, case) for case in task.cases]


def _guarded(task: Task, case: Case) -> Part | LeftOut:
    """One group's failure does not lose the others."""
    assert case.group is not None
    try:
        part = _part(task, case)
    except SpecError as error:
        return LeftOut(case.group, error.problems[0], not isinstance(error, Unidentified))
    failures = [finding for finding in part.findings if finding.level == "failed"]
    return LeftOut(case.group, failures[0], has_failed=True) if failures else part


def _refuse_overflow(fit: Fit) -> None:
    few = fit.simulation.with_parameters(thin(fit.posterior.parameters, budget.OVERFLOW))
    curve = few.curve(np.arange(len(few.rows)))
    if not (np.abs(curve) < LARGEST_CURVE).all():
        fact = "the fitted curve runs beyond the numbers that can be computed"
        raise FitError(Problem(fact, "look for a hyperprior or an offset of an extreme size"))


def fit_case(case: Case, model: Model) -> Fit:
    return case.fitted(model, registry.fit(model, case.settings))


def _part(task: Task, case: Case) -> Part:
    model = case.model or task.template.build(case.rows)
    fit = fit_case(case, model)
    _refuse_overflow(fit)
    # A point estimate has seen every row, and has no draws to reweight as if it had not.
    with_loo = task.with_loo and fit.posterior.capabilities.uses_hyperpriors
    findings = [*examine_fit(model, fit.posterior, is_alone=not case.group)]
    if fit.forecast:
        findings += examine_forecast(fit.forecast)
    answers = fit.answer(task.questions, task.named)
    details = _details(fit, task) if task.with_details else None
    return Part(
        answers=answers,
        findings=(*findings, *(details.findings if details else ())),
        details=details,
        forecasts=forecast_table(fit, fit.forecast) if fit.forecast else None,
        loo=loo.pointwise(model, fit.posterior, case.settings) if with_loo else None,
        fit=fit if details and not case.group else fit.lightened(),
    )


def _details(fit: Fit, task: Task) -> Details:
    single, copies = fit.as_single_rows()
    predictive = replicate(single.model, fit.posterior.parameters, single.settings)
    findings: dict[str, Finding] = {}
    asked = Asked(
        task.questions,
        task.written,
        task.outcome,
        fit.model.rows.count is not None,
        len(single.parts),
    )
    # Among many fits, some would show a pattern by chance.
    for category, part in single.parts.items() if predictive and not fit.group else ():
        own = (
            replicate(part.model, part.posterior.parameters, part.settings)
            if category
            else predictive
        )
        for finding in examine_rows(part, own, asked) if own else ():
            findings.setdefault(finding.kind, replace(finding, category=category))
    return Details(
        true_value_table(fit, "fitted"),
        tuple(curve_tables(fit)),
        {} if fit.group else group_tables(fit),
        average_curve(fit) if fit.group else {},
        predictive and replace(predictive, rows=copies[predictive.rows]),
        tuple(findings.values()),
    )
