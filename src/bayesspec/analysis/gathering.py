"""A study's findings, gathered from its fits, its tables and its answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import Fits
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.work import LeftOut, Part
from bayesspec.checks.cautions import examine_answer
from bayesspec.checks.coverage import examine_coverage
from bayesspec.checks.findings import Finding, Level, Some, caution, note
from bayesspec.checks.misfit import examine_predictions
from bayesspec.checks.omissions import examine_rows
from bayesspec.checks.predictive import Predictive
from bayesspec.data.record import LARGE_SHARE
from bayesspec.questions.answer import Answer
from bayesspec.questions.summaries import Columns

# Findings that name the key which the rows need, and those that only see them fit badly.
CAUSES = ("frequencies", "weights", "zeros", "exact zeros", "few levels", "survival", "likelihood")
SYMPTOMS = ("outlier", "misfits", "overdispersed", "scattered", "shape")
OF_ANOTHER_LINK = ("exact zeros", "few levels", "likelihood")  # on which scatter may well be even


def without_repeats(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Several checks can see that rows fit badly. One says so: that of the cause, if it is known.

    Heavy tails are not taken for the cause beside a lone outlier, or unequal scatter.
    """
    own = {f.kind: f for f in findings if f.kind in CAUSES or f.level == "caution"}
    law, repeats = own.get("likelihood"), set[str]()
    if law and law.values["has_tails"] and own.keys() & {"outlier", "unequal"}:
        repeats.add(own.pop("likelihood").kind)
    if alike := [own[kind] for kind in (*CAUSES, *SYMPTOMS) if kind in own]:
        first, is_grave = alike[0], any(finding.level == "caution" for finding in alike)
        repeats |= {finding.kind for finding in alike[1:]}
        if is_grave and first.kind in OF_ANOTHER_LINK and first.values.get("bounds", True):
            repeats.add("unequal")
        findings = [replace(f, level="caution") if f is first and is_grave else f for f in findings]
    return tuple(finding for finding in findings if finding.kind not in repeats)


def row_findings(
    fits: Fits, estimates: RowTable | None, predictive: Predictive | None
) -> Iterator[Finding]:
    if estimates is None:
        return
    models = [fit.model for fit in fits]
    if predictive:
        shrinkage = estimates.numbers["shrinkage"]
        yield from examine_predictions(models, predictive, estimates.labels, shrinkage)
    yield from examine_rows(models, estimates.labels)


def answer_findings(fits: Fits, answers: Mapping[str, Answer]) -> Iterator[Finding]:
    variations = {variation.label: variation for variation in fits.panel}
    for name, answer in answers.items():
        yield from examine_answer(name, answer, variations)


def fit_findings(parts: Sequence[Part]) -> Iterator[Finding]:
    """Under `separately`, each kind of finding is given once, with the groups that it concerns."""
    alike: dict[str, list[tuple[Fit, Finding]]] = defaultdict(list)
    for part in parts:
        for finding in part.findings:
            alike[finding.kind].append((part.fit, finding))
    for found in alike.values():
        labels, first = [fit.group.label for fit, _ in found if fit.group], found[0][1]
        is_general = not labels or first.kind == "approximate"
        yield first if is_general else replace(first, groups=Some.of(labels, len(parts)))


def left_out_findings(plan: Plan, left_out: Sequence[LeftOut]) -> Iterator[Finding]:
    for has_failed in (True, False):
        if alike := [out for out in left_out if out.has_failed == has_failed]:
            groups = Some.of([out.group.label for out in alike], len(plan.cases))
            values = {"groups": groups, "first": alike[0]}
            is_many = len(alike) >= LARGE_SHARE * len(plan.cases)
            level: Level = "failed" if has_failed else "caution" if is_many else "note"
            yield Finding(level, "groups left out", values)
    if plan.unforecast:
        yield caution("no forecast", groups=Some.of(plan.unforecast, len(plan.cases)))
    for name, problem in plan.unanswerable.items():
        yield note("unanswered", name=name, problem=problem)


def forecast_findings(forecasts: RowTable | None, measures: Columns | None) -> Iterator[Finding]:
    if measures:
        yield from examine_coverage(
            measures["model coverage"], measures["promised"], is_backtest=False
        )
    if forecasts and (outside := forecasts.numbers["extrapolated"]).any():
        yield caution(
            "forecast extrapolated", rows=Some.of(forecasts.labels[outside], len(outside))
        )
    if forecasts and (is_wild := np.isnan(forecasts.numbers["sd"])).any():
        yield note("no mean", rows=Some.of(forecasts.labels[is_wild], len(is_wild)))
