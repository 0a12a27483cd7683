"""Carry out plans, and put their parts together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.forecast import Scores, mean_scores
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.work import LeftOut, Part, Task, perform
from bayesspec.checks.cautions import examine_answer
from bayesspec.checks.findings import Finding, Status, status_of
from bayesspec.checks.loo import Pointwise
from bayesspec.data.rows import Rows
from bayesspec.engines.posterior import APPROXIMATE_ENGINES
from bayesspec.engines.registry import NUTS_ENGINES
from bayesspec.errors import FitError, Problem, listed, mistake, place_of
from bayesspec.questions.answer import Answer, stack
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_question
from bayesspec.spec.schema import QuestionSpec, Spec

GROUPS_PER_TASK = 24
SECONDS_PER_GROUP = 0.006


@dataclass(frozen=True)
class RowTable:
    """Numbers for some rows. `names` holds the id columns, after any that names their group."""

    names: Columns
    labels: NDArray
    numbers: Columns

    def caption(self, row: int) -> str:
        """The row's label, with the rest of its id where the label would not tell it apart."""
        label, ids = self.labels[row], [column[row] for column in self.names.values()]
        if label == " ".join(ids) or len(ids) == 1:
            return label
        return " ".join(ids) if label in ids[1:] else " ".join([label, *ids[1:]])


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

    @cached_property
    def engine(self) -> str:
        """The engine of the fit, or of most groups."""
        engines = [fit.posterior.engine for fit in self.fits]
        return max(dict.fromkeys(engines), key=engines.count)

    @property
    def is_approximate(self) -> bool:
        return self.engine in APPROXIMATE_ENGINES

    @property
    def status(self) -> Status:
        return status_of(self.findings)


def carry_out(plans: Sequence[Plan], workers: Workers, with_tables: bool = True) -> list[Study]:
    """The first plan is the main one, and any others are its alternatives."""
    tasks = [
        [
            Task(p.blueprint, p.questions, cases, with_tables and p is plans[0], len(plans) > 1)
            for cases in batched(p.cases, 1 if p.engine in NUTS_ENGINES else GROUPS_PER_TASK)
        ]
        for p in plans
    ]
    # A lone fit already uses every core, through threads or chains.
    seconds = SECONDS_PER_GROUP * sum(len(p.cases) for p in plans if p.engine not in NUTS_ENGINES)
    done = iter(workers.map(perform, list(chain(*tasks)), "Fitting", seconds))
    return [
        _assemble(plan, list(chain(*islice(done, len(own)))))
        for plan, own in zip(plans, tasks, strict=True)
    ]


def ask_fits(fits: Sequence[Fit], question: str | Mapping[str, Any]) -> Answer:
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
        fact = f"no group could be fitted; for {first.group.label}: {first.reason}"
        raise FitError(Problem(fact, "fit that group alone, with `data.where`, to see more"))
    answers = _gather_answers(plan.questions, [part.answers for part in parts])
    ahead = [
        (p.fit, p.fit.forecast_rows, p.forecasts)
        for p in parts
        if p.forecasts and p.fit.forecast_rows
    ]
    forecasts = _row_table([(fit, rows, both[0]) for fit, rows, both in ahead])
    findings = [
        *_fit_findings(parts),
        *_left_out_findings(left_out, plan.unforecast),
        *_forecast_findings(forecasts),
        *_unanswered_findings(plan.unanswerable),
        *(found for name, answer in answers.items() for found in examine_answer(name, answer)),
    ]
    loos = [vars(part.loo) for part in parts if part.loo]
    return Study(
        plan.spec,
        tuple(part.fit for part in parts),
        answers,
        tuple(findings),
        left_out,
        _row_table([(p.fit, p.fit.model.rows, p.estimates) for p in parts if p.estimates]),
        tuple(line for part in parts for line in _curve_lines(part)),
        forecasts,
        mean_scores(join_columns([both[1] for _, _, both in ahead])) if ahead else None,
        Pointwise(**join_columns(loos)) if loos else None,
    )


def _curve_lines(part: Part) -> list[CurveLine]:
    group = part.fit.group.value if part.fit.group else None
    return [CurveLine(group, *line) for line in part.curves]


def _row_table(parts: Sequence[tuple[Fit, Rows, Columns]]) -> RowTable | None:
    def names(fit: Fit, rows: Rows) -> Columns:
        ids = dict(zip(map(str, rows.id_columns), rows.ids.T, strict=True))
        if fit.group is None or fit.group.column.casefold() in map(str.casefold, ids):
            return ids
        return {fit.group.column: np.full(len(rows), fit.group.value, object)} | ids

    if not parts:
        return None
    return RowTable(
        join_columns([names(fit, rows) for fit, rows, _ in parts]),
        np.concatenate([rows.labels for _, rows, _ in parts]),
        join_columns([numbers for _, _, numbers in parts]),
    )


def _fit_findings(parts: Sequence[Part]) -> Iterator[Finding]:
    """Under `separately`, each kind of finding is given once, with the groups that it concerns."""
    alike: dict[str, list[tuple[Fit, Finding]]] = defaultdict(list)
    for part in parts:
        for finding in part.findings:
            alike[finding.topic].append((part.fit, finding))
    for found in alike.values():
        labels, first = [fit.group.label for fit, _ in found if fit.group], found[0][1]
        if labels and first.level != "note":
            opening = f"In {len(labels):,} of {len(parts):,} groups ({listed(labels, 5)})."
            first = replace(first, message=f"{opening} For {labels[0]}: {first.message}")
        yield first


def _left_out_findings(left_out: Sequence[LeftOut], unforecast: Sequence[str]) -> Iterator[Finding]:
    advice = "`left_out` in answers.json lists them all, each with its reason."
    for has_failed, what in ((True, "could not be fitted"), (False, "skipped as too small")):
        if groups := [group for group in left_out if group.has_failed == has_failed]:
            message = (
                f"{len(groups):,} {'group' if len(groups) == 1 else 'groups'} {what}: "
                f"{listed((g.group.label for g in groups), 8)}. "
                f"For {groups[0].group.label}: {groups[0].reason.rstrip('.')}."
            )
            yield Finding("failed" if has_failed else "note", "left out", message, advice)
    if unforecast:
        message = f"Groups with no fitted rows get no forecast: {listed(unforecast, 8)}."
        advice = "To forecast new groups, use a group term in place of `separately`."
        yield Finding("caution", "no forecast", message, advice)


def _unanswered_findings(unanswerable: Mapping[str, Problem]) -> Iterator[Finding]:
    for name, problem in unanswerable.items():
        message = f"This model cannot answer `{name}`: {problem.fact}."
        yield Finding("note", "unanswered", message, "The main model's answer stands alone.")


def _forecast_findings(forecasts: RowTable | None) -> Iterator[Finding]:
    if forecasts and (outside := forecasts.numbers["extrapolated"]).any():
        yield Finding(
            "caution",
            "extrapolated",
            f"{outside.sum():,} of {len(outside):,} forecast rows lie beyond the fitted range, "
            f"where the curve is a guess: {listed(forecasts.labels[outside], 5)}.",
            "forecasts.csv marks them as `extrapolated`.",
        )
