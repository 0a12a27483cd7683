"""Carry out plans, and put their parts together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched, chain, islice
from typing import Any

from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.forecast import Scores, mean_scores
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.row_table import RowTable, row_table
from bayesspec.analysis.tables import parameter_table
from bayesspec.analysis.work import LeftOut, Part, Task, perform
from bayesspec.checks.cautions import examine_answer
from bayesspec.checks.findings import Finding, Some, Status, caution, note, status_of
from bayesspec.checks.loo import Pointwise
from bayesspec.checks.predictive import Predictive, check_predictions
from bayesspec.checks.sensitivity import varied_parameter
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import FitError, Problem, mistake, place_of
from bayesspec.questions.answer import Answer, stack
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_question
from bayesspec.spec.schema import QuestionSpec, Spec

GROUPS_PER_TASK = 24
SECONDS_PER_GROUP = 0.006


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
    groups: Mapping[str, RowTable] = field(default_factory=dict)  # by grouping
    # By grouping, the place in its table of each row of `estimates`.
    members: Mapping[str, NDArray] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, dict[str, float]]:
        """Each parameter's median, its Monte Carlo error and its interval; none for many fits."""
        return {} if self.fits[0].group else parameter_table(self.fits[0])

    @cached_property
    def predictive(self) -> Predictive | None:
        return check_predictions(self.fits)

    @property
    def varied(self) -> tuple[str, ...]:
        """The scales whose priors the answers were tried without."""
        return tuple(filter(None, [varied_parameter(self.fits[0].model)]))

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
    tasks = [
        [
            Task(p.blueprint, p.questions, cases, with_tables and p is plans[0], len(plans) > 1)
            for cases in batched(p.cases, 1 if ENGINES[p.engine].is_mcmc else GROUPS_PER_TASK)
        ]
        for p in plans
    ]
    # A lone fit already uses every core, through threads or chains.
    seconds = SECONDS_PER_GROUP * sum(len(p.cases) for p in plans if not ENGINES[p.engine].is_mcmc)
    done = iter(workers.map(perform, list(chain(*tasks)), "Fitting", seconds))
    return [
        _assemble(plan, list(chain(*islice(done, len(own)))))
        for plan, own in zip(plans, tasks, strict=True)
    ]


def ask_and_examine(
    fits: Sequence[Fit],
    question: str | Mapping[str, Any],
    earlier: Mapping[str, QuestionSpec] | None = None,
) -> tuple[Answer, tuple[Finding, ...]]:
    answer = ask_fits(fits, question, earlier)
    return answer, tuple(examine_answer("ask", answer))


def ask_fits(
    fits: Sequence[Fit],
    question: str | Mapping[str, Any],
    earlier: Mapping[str, QuestionSpec] | None = None,
) -> Answer:
    """A new question's answer. It may use the names of `earlier` questions."""
    asked = {"answer": load_question(question)}
    parts = [(fit.lightened() if fit.group else fit).answer(asked) for fit in fits]
    return _gather_answers(asked, parts)["answer"]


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
    answers = _gather_answers(plan.questions, [part.answers for part in parts])
    ahead = [
        (p.fit, p.fit.forecast_rows, p.forecasts)
        for p in parts
        if p.forecasts and p.fit.forecast_rows
    ]
    forecasts = row_table([(fit, rows, both[0]) for fit, rows, both in ahead])
    findings = [
        *_fit_findings(parts),
        *_left_out_findings(plan, left_out),
        *_forecast_findings(forecasts),
        *(found for name, answer in answers.items() for found in examine_answer(name, answer)),
    ]
    loos = [vars(part.loo) for part in parts if part.loo]
    return Study(
        plan.spec,
        tuple(part.fit for part in parts),
        answers,
        tuple(findings),
        left_out,
        row_table([(p.fit, p.fit.model.rows, p.estimates) for p in parts if p.estimates]),
        tuple(line for part in parts for line in _curve_lines(part)),
        forecasts,
        mean_scores(join_columns([both[1] for _, _, both in ahead])) if ahead else None,
        Pointwise(**join_columns(loos)) if loos else None,
    )


def _cause(out: LeftOut) -> str:
    is_error = isinstance(out.cause, Problem)
    return out.cause.fact if is_error else f"its fit failed the check of {out.cause.kind}"


def _curve_lines(part: Part) -> list[CurveLine]:
    group = part.fit.group.value if part.fit.group else None
    return [CurveLine(group, *line) for line in part.curves]


def _fit_findings(parts: Sequence[Part]) -> Iterator[Finding]:
    """Under `separately`, each kind of finding is given once, with the groups that it concerns."""
    alike: dict[str, list[tuple[Fit, Finding]]] = defaultdict(list)
    for part in parts:
        for finding in part.findings:
            alike[finding.kind].append((part.fit, finding))
    for found in alike.values():
        labels, first = [fit.group.label for fit, _ in found if fit.group], found[0][1]
        is_general = not labels or first.kind == "approximate"
        yield first if is_general else replace(first, groups=Some.of(labels, len(parts)))


def _left_out_findings(plan: Plan, left_out: Sequence[LeftOut]) -> Iterator[Finding]:
    for has_failed in (True, False):
        if alike := [out for out in left_out if out.has_failed == has_failed]:
            groups = Some.of([out.group.label for out in alike], len(plan.cases))
            values = {"groups": groups, "first": alike[0]}
            yield Finding("failed" if has_failed else "note", "groups left out", values)
    if plan.unforecast:
        yield caution("no forecast", groups=Some.of(plan.unforecast, len(plan.cases)))
    for name, problem in plan.unanswerable.items():
        yield note("unanswered", name=name, problem=problem)


def _forecast_findings(forecasts: RowTable | None) -> Iterator[Finding]:
    if forecasts and (outside := forecasts.numbers["extrapolated"]).any():
        yield caution(
            "forecast extrapolated", rows=Some.of(forecasts.labels[outside], len(outside))
        )
