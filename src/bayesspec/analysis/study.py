"""Carry out plans, and put their parts together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched, chain, islice
from typing import Any

from numpy.typing import NDArray

from bayesspec.analysis import gathering
from bayesspec.analysis.contrasts import examine_contrasts
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.forecast import Scores, mean_scores
from bayesspec.analysis.groups import Groups, separate_groups
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.row_table import RowTable, row_table
from bayesspec.analysis.tables import parameter_table
from bayesspec.analysis.work import Details, LeftOut, Part, Task, perform
from bayesspec.checks.findings import Finding, Status, status_of
from bayesspec.checks.loo import Pointwise
from bayesspec.checks.predictive import Predictive, join_predictions
from bayesspec.data.table import Table
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import FitError, Problem, mistake, place_of
from bayesspec.language.quoting import quote_name
from bayesspec.questions.answer import Answer, stack
from bayesspec.questions.separately import refuse_comparing_groups
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import cores
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_question
from bayesspec.spec.schema import QuestionSpec, Spec

NEW = ""  # No question of a spec has this name.
GROUPS_PER_TASK = 24
SECONDS_PER_GROUP, SECONDS_PER_CHAINS = 0.006, 0.3


@dataclass(frozen=True)
class CurveLine:
    """The population's curve along one predictor, with the others at their typical values."""

    group: str | None
    predictor: str
    at: NDArray
    numbers: Columns


@dataclass(frozen=True)
class Study:
    """One spec's model, fitted and questioned. An alternative has no estimates or curves."""

    spec: Spec
    fits: tuple[Fit, ...]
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
    members: Mapping[str, NDArray]  # by grouping, the line in its table of each row of `estimates`

    @cached_property
    def parameters(self) -> dict[str, dict[str, float]]:
        """Each parameter's median, its Monte Carlo error and its interval; none for many fits."""
        return {} if self.fits[0].group else parameter_table(self.fits[0])

    @property
    def varied(self) -> tuple[str, ...]:
        """The scales whose priors the answers were also given without."""
        variations = self.fits[0].panel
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
    tasks = [_tasks(plan, with_tables and plan is plans[0], len(plans) > 1) for plan in plans]
    seconds = sum(map(_seconds, plans))
    done = iter(workers.map(perform, list(chain(*tasks)), "Fitting", seconds))
    return [
        _assemble(plan, list(chain(*islice(done, len(own)))))
        for plan, own in zip(plans, tasks, strict=True)
    ]


def _tasks(plan: Plan, with_details: bool, with_loo: bool) -> list[Task]:
    groups = batched(plan.cases, 1 if ENGINES[plan.engine].is_mcmc else GROUPS_PER_TASK)
    size = _size(plan)
    return [
        Task(plan.blueprint, plan.questions, own, with_details, with_loo, size) for own in groups
    ]


def _seconds(plan: Plan) -> float:
    """What workers could share. A lone fit already uses every core, and NUTS is slow to load."""
    engine = ENGINES[plan.engine]
    if engine.compiles or len(plan.cases) == 1:
        return 0
    return len(plan.cases) * (SECONDS_PER_CHAINS if engine.is_mcmc else SECONDS_PER_GROUP)


def _size(plan: Plan) -> str:
    """The size as a curve would write it; empty if the spec states none."""
    text, table = getattr(plan.spec.data, plan.example.outcome.keys[1]), plan.example.rows.table
    return "" if text is None else quote_name(text) if text in table else str(text)


def ask_and_examine(
    fits: Sequence[Fit],
    question: str | Mapping[str, Any],
    earlier: Mapping[str, QuestionSpec] | None = None,
    whole: Table | None = None,
    refuses: bool = True,
) -> tuple[Answer, tuple[Finding, ...]]:
    """A new question's answer and its findings.

    It may use the names of `earlier` questions. `whole` has the rows of all the fits. Unless it
    `refuses`, a comparison that pooling distorts gets only a caution.
    """
    asked, earlier = {NEW: load_question(question)}, earlier or {}
    if whole is not None and asked[NEW].rows == "fitted" and (group := fits[0].group):
        refuse_comparing_groups(asked[NEW], whole, group.column, fits[0].model)
    tasks, seconds = list(batched(fits, GROUPS_PER_TASK)), SECONDS_PER_GROUP * len(fits)
    work = partial(_answer_each, asked, earlier)
    parts = list(chain(*Workers(cores()).map(work, tasks, "Answering", seconds)))
    answers = _gather_answers(asked, parts)
    findings = (
        *gathering.answer_findings(fits, answers, parts),
        *examine_contrasts(fits, answers, earlier, refuses),
    )
    return answers[NEW], tuple(replace(finding, answer="ask") for finding in findings)


def ask_fits(
    fits: Sequence[Fit],
    question: str | Mapping[str, Any],
    earlier: Mapping[str, QuestionSpec] | None = None,
    whole: Table | None = None,
    refuses: bool = True,
) -> Answer:
    return ask_and_examine(fits, question, earlier, whole, refuses)[0]


def _answer_each(
    questions: Mapping[str, QuestionSpec], earlier: Mapping[str, QuestionSpec], fits: Sequence[Fit]
) -> list[dict[str, Answer]]:
    return [(fit.lightened() if fit.group else fit).answer(questions, earlier) for fit in fits]


def _gather_answers(
    questions: Mapping[str, QuestionSpec], parts: Sequence[Mapping[str, Answer]]
) -> dict[str, Answer]:
    answers = {}
    for name, question in questions.items():
        own = [part[name] for part in parts if name in part]
        if not own:
            fact = "no group has the rows that this question selects"
            raise mistake(fact, "check the values and their spelling", place_of(question.ask))
        answers[str(name)] = stack(own)
    return answers


def _assemble(plan: Plan, outcomes: Sequence[Part | LeftOut]) -> Study:
    parts = [part for part in outcomes if isinstance(part, Part)]
    left_out = tuple(part for part in outcomes if isinstance(part, LeftOut))
    if not parts:
        first = next(group for group in left_out if group.has_failed)
        fact = f"no group could be fitted; for {first.group.label}: {_cause(first)}"
        raise FitError(Problem(fact, "fit that group alone, with `data.where`, to see more"))
    fits, answered = tuple(part.fit for part in parts), [part.answers for part in parts]
    answers = _gather_answers(plan.questions, answered)
    details = [(part.fit, part.details) for part in parts if part.details]
    estimates = row_table([(fit, fit.model.rows, own.estimates) for fit, own in details])
    predictive = join_predictions([(len(fit.model.rows), own.predictive) for fit, own in details])
    ahead = [
        (p.fit, p.fit.forecast_rows, p.forecasts)
        for p in parts
        if p.forecasts and p.fit.forecast_rows
    ]
    forecasts = row_table([(fit, rows, both[0]) for fit, rows, both in ahead])
    findings = [
        *gathering.fit_findings(parts),
        *gathering.row_findings(fits, estimates, predictive),
        *gathering.left_out_findings(plan, left_out),
        *gathering.forecast_findings(forecasts),
        *gathering.answer_findings(fits, answers, answered),
        *(examine_contrasts(fits, answers, plan.questions) if details else ()),
    ]
    groups, loos = _groups(details), [vars(part.loo) for part in parts if part.loo]
    return Study(
        plan.spec,
        fits,
        answers,
        gathering.without_repeats(findings),
        left_out,
        estimates,
        tuple(CurveLine(_value(fit), *line) for fit, own in details for line in own.curves),
        forecasts,
        mean_scores(join_columns([both[1] for _, _, both in ahead])) if ahead else None,
        Pointwise(**join_columns(loos)) if loos else None,
        predictive,
        {name: own.table for name, own in groups.items()},
        {name: own.members for name, own in groups.items()},
    )


def _value(fit: Fit) -> str | None:
    return fit.group.value if fit.group else None


def _groups(details: Sequence[tuple[Fit, Details]]) -> dict[str, Groups]:
    if not details:
        return {}
    fit, first = details[0]
    if fit.group is None:
        return first.groups
    averages = [own.average for _, own in details]
    return {fit.group.column: separate_groups([fit for fit, _ in details], averages)}


def _cause(out: LeftOut) -> str:
    if isinstance(out.cause, Problem):
        return out.cause.fact
    return f"its fit failed the check of {out.cause.kind}"
