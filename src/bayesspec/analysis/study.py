"""Carry out plans, and put their parts together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis import gathering
from bayesspec.analysis.contrasts import examine_contrasts, refuse_distorted
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import GROUPS_PER_TASK, SECONDS_PER_GROUP, Fits, Questions, with_ratios
from bayesspec.analysis.forecast import Scores, mean_scores
from bayesspec.analysis.groups import separate_groups
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.row_table import RowTable, row_table
from bayesspec.analysis.tables import parameter_table
from bayesspec.analysis.work import Details, LeftOut, Part, Task, perform
from bayesspec.checks.findings import Finding, Status, status_of
from bayesspec.checks.loo import Pointwise
from bayesspec.checks.predictive import Predictive, join_predictions
from bayesspec.data.rows import Rows
from bayesspec.data.table import Table
from bayesspec.data.usage import behind_outcome, names_in, outcome_texts
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import FitError, Problem
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.questions.answer import Answer
from bayesspec.questions.separately import refuse_comparing_groups
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_question
from bayesspec.spec.schema import Spec

NEW = ""  # No question of a spec has this name.
SECONDS_PER_CHAINS = 0.3
NOT_OF_FORECASTS = ("median", "mode", "shrinkage")


@dataclass(frozen=True)
class CurveLine:
    """The population's curve along one predictor, with the others at their typical values."""

    group: str | None
    predictor: str
    at: NDArray
    numbers: Columns


@dataclass(frozen=True, kw_only=True)
class Study:
    """One spec's model, fitted and questioned. An alternative has no estimates or curves."""

    spec: Spec
    rows: Rows  # of all the fits, in the data's order
    fits: Fits
    answers: Mapping[str, Answer]
    findings: tuple[Finding, ...]
    left_out: tuple[LeftOut, ...]
    estimates: RowTable | None
    curves: tuple[CurveLine, ...]
    forecasts: RowTable | None
    scores: Scores | None
    loo: Pointwise | None
    predictive: Predictive | None
    groups: Mapping[str, RowTable]  # by grouping

    @property
    def model(self) -> Model:
        return self.fits.model

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each parameter's estimate, its Monte Carlo error and its interval; none for many fits."""
        return parameter_table(self.fits.only) if self.fits.only else {}

    @property
    def varied(self) -> tuple[str, ...]:
        """The scales whose priors the answers were also given without."""
        variations = self.fits.panel
        return tuple(dict.fromkeys(v.parameter for v in variations if v.subject != "coefficients"))

    @cached_property
    def engine(self) -> str:
        """The engine of the fit, or of most groups."""
        engines = [fit.posterior.engine for fit in self.fits]
        return max(dict.fromkeys(engines), key=engines.count)

    @property
    def is_approximate(self) -> bool:
        return ENGINES[self.engine].is_approximate

    @property
    def status(self) -> Status:
        return status_of(self.findings)


def carry_out(plans: Sequence[Plan], workers: Workers, with_tables: bool = True) -> list[Study]:
    """The first plan is the main one, and any others are its alternatives."""
    tasks = [tasks_of(plan, with_tables and plan is plans[0], len(plans) > 1) for plan in plans]
    seconds = sum(map(seconds_of, plans))
    done = iter(workers.map(perform, list(chain(*tasks)), "Fitting", seconds))
    return [
        _assemble(plan, list(chain(*islice(done, len(own)))))
        for plan, own in zip(plans, tasks, strict=True)
    ]


def tasks_of(plan: Plan, with_details: bool, with_loo: bool) -> list[Task]:
    groups = batched(plan.cases, 1 if ENGINES[plan.engine].is_mcmc else GROUPS_PER_TASK)
    named = plan.questions
    asked = with_ratios(plan.shown, plan.example, named)
    first, second = (_written(plan, key) for key in plan.example.outcome.keys)
    y, n = (
        {*names_in(behind_outcome(plan.spec, [key]), plan.rows.table)}
        for key in plan.example.outcome.keys
    )
    shared = with_details, with_loo, (first, second), sorted(y - n)
    return [Task(plan.template, asked, named, own, *shared) for own in groups]


def seconds_of(plan: Plan) -> float:
    """What workers could share. A lone fit already uses every core, and NUTS is slow to load."""
    engine = ENGINES[plan.engine]
    if engine.compiles or len(plan.cases) == 1:
        return 0
    return len(plan.cases) * (SECONDS_PER_CHAINS if engine.is_mcmc else SECONDS_PER_GROUP)


def _written(plan: Plan, key: str) -> str:
    """A key of the outcome as a curve would write it; empty if the spec states none."""
    text, table = outcome_texts(plan.spec.data).get(key), plan.example.rows.table
    return "" if text is None else quote_name(text) if text in table else str(text)


def ask_and_examine(
    fits: Fits, question: str | Mapping[str, Any], named: Questions, whole: Table
) -> tuple[Answer, tuple[Finding, ...]]:
    """A new question's answer and its findings. `whole` has the rows of all the fits."""
    asked = load_question(question)
    if fits.column and asked.rows == "fitted":
        refuse_comparing_groups(asked, whole, fits.column, fits.model)
    answers = fits.answer({NEW: asked}, named)
    findings = [*gathering.answer_findings(fits, answers), *examine_contrasts(fits, answers, named)]
    return answers[NEW], tuple(replace(finding, answer="ask") for finding in findings)


def _assemble(plan: Plan, outcomes: Sequence[Part | LeftOut]) -> Study:
    parts = [part for part in outcomes if isinstance(part, Part)]
    left_out = tuple(part for part in outcomes if isinstance(part, LeftOut))
    if not parts:
        first = next(group for group in left_out if group.has_failed)
        fact = f"no group could be fitted; for {first.group.label}: {_cause(first)}"
        raise FitError(Problem(fact, "fit that group alone, with `data.where`, to see more"))
    fits, named = Fits(part.fit for part in parts), plan.questions
    asked = with_ratios(plan.shown, plan.example, named)
    answers = fits.gather(asked, named, [part.answers for part in parts])
    details = [(part.fit, part.details) for part in parts if part.details]
    estimates = row_table([(fit, fit.model.rows, own.estimates) for fit, own in details])
    predictive = join_predictions([(len(fit.model.rows), own.predictive) for fit, own in details])
    ahead = [
        (p.fit, p.fit.forecast_rows, p.forecasts)
        for p in parts
        if p.forecasts and p.fit.forecast_rows
    ]
    forecasts = row_table([(fit, rows, both[0]) for fit, rows, both in ahead], NOT_OF_FORECASTS)
    measures = join_columns([both[1] for _, _, both in ahead]) if ahead else None
    findings = [
        *plan.findings,
        *gathering.fit_findings(parts),
        *gathering.row_findings(fits, estimates, predictive),
        *gathering.left_out_findings(plan, left_out),
        *gathering.forecast_findings(forecasts, measures),
        *gathering.answer_findings(fits, answers),
        *(examine_contrasts(fits, answers, plan.questions) if details else ()),
    ]
    refuse_distorted(findings)
    lost = {out.group for out in left_out}
    unfitted = [n for case in plan.cases if case.group in lost for n in case.rows.table.row_numbers]
    loos = [vars(part.loo) for part in parts if part.loo]
    return Study(
        spec=plan.spec,
        rows=plan.rows.take(~np.isin(plan.rows.table.row_numbers, unfitted))
        if left_out
        else plan.rows,
        fits=fits,
        answers=answers,
        findings=gathering.without_repeats(findings),
        left_out=left_out,
        estimates=estimates,
        curves=tuple(CurveLine(_value(fit), *line) for fit, own in details for line in own.curves),
        forecasts=forecasts,
        scores=mean_scores(measures) if measures else None,
        loo=Pointwise(**join_columns(loos)) if loos else None,
        predictive=predictive,
        groups=_groups(fits, [own for _, own in details]),
    )


def _value(fit: Fit) -> str | None:
    return fit.group.value if fit.group else None


def _groups(fits: Fits, details: Sequence[Details]) -> dict[str, RowTable]:
    if details and fits.column:
        return {fits.column: separate_groups(fits, [own.average for own in details])}
    return details[0].groups if details else {}


def _cause(out: LeftOut) -> str:
    if isinstance(out.cause, Problem):
        return out.cause.fact
    return f"its fit failed the check of {out.cause.kind}"
