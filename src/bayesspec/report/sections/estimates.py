"""The rows and their true values: the report's main charts, and the table of estimates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import CurveLine, RowTable, Study
from bayesspec.report import tables, wording
from bayesspec.report.blocks import Block, Chart, Columns, Section, Words
from bayesspec.report.charts import rows as charts
from bayesspec.report.paraphrase import thresholds

LEADING_GROUPS, MOST_PREDICTORS, MOST_FACTORS, MOST_UPDATES, MOST_LISTED = 4, 2, 4, 6, 50


@dataclass(frozen=True)
class Fitted:
    """One fit with its own part of the study's tables."""

    fit: Fit
    estimates: RowTable
    curves: list[CurveLine]

    @property
    def lines(self) -> list[CurveLine]:
        return [curve for curve in self.curves if curve.at.dtype != object]

    @property
    def factors(self) -> list[CurveLine]:
        return [curve for curve in self.curves if curve.at.dtype == object and curve.predictor]


def estimate_section(study: Study) -> Section:
    if study.estimates is None:
        return Section("estimates", "Estimates", [])
    scale = charts.Scale(
        _outcome_name(study),
        wording.share_text(study.spec.inference.interval),
        thresholds(study.answers.values()),
    )
    if study.fits[0].group:
        blocks = list(_group_blocks(study, scale))
    else:
        blocks = list(_fit_blocks(_fitted(study, 0), scale))
    table = tables.estimate_table(study, study.estimates, MOST_LISTED)
    blocks.append(replace(table, title="The estimates as a table", is_folded=len(table.rows) > 8))
    return Section("estimates", "Estimates", blocks)


def _outcome_name(study: Study) -> str:
    outcome = study.fits[0].model.outcome
    first, second = (getattr(study.spec.data, key) for key in outcome.keys)
    if not outcome.is_count:
        return str(first)
    if second is None:
        return f"share with {first}"
    return " / ".join(part if " " not in part else f"({part})" for part in (first, second))


def _fitted(study: Study, position: int) -> Fitted:
    assert study.estimates is not None
    fit, every = study.fits[position], study.estimates
    start = sum(len(other.model.rows) for other in study.fits[:position])
    own = slice(start, start + len(fit.model.rows))
    names, numbers = ({k: v[own] for k, v in part.items()} for part in (every.names, every.numbers))
    curves = [curve for curve in study.curves if curve.group == (fit.group and fit.group.value)]
    return Fitted(fit, RowTable(names, every.labels[own], numbers), curves)


def _fit_blocks(fitted: Fitted, scale: charts.Scale) -> Iterator[Block]:
    fit, count = fitted.fit, len(fitted.estimates.labels)
    if fit.model.is_fixed and count == 1:
        yield charts.update("From prior to posterior", fit, 0, scale, is_wide=True)
        return
    for line in fitted.lines[:MOST_PREDICTORS]:
        yield _along(f"Observed and true values by {line.predictor}", fitted, line, scale, True)
    if not fitted.lines:
        yield _ranked("Observed and true values, from highest to lowest", fitted, scale, True)
    if fit.model.family.scales:
        yield Words(_shrinkage_text(fitted), "aside")
    if fitted.factors:
        yield Columns([charts.by_level(curve, scale) for curve in fitted.factors[:MOST_FACTORS]])
    if fit.model.is_fixed:
        leaders = charts.ranked_rows(fitted.estimates.numbers["estimate"])[:MOST_UPDATES]
        which = f", for the highest {len(leaders)} rows" * (len(leaders) < count)
        yield Words(f"From prior to posterior{which}", "heading")
        caption = fitted.estimates.caption
        yield Columns([charts.update(caption(i), fit, i, scale, False) for i in leaders])


def _shrinkage_text(fitted: Fitted) -> str:
    model, weight = fitted.fit.model, np.median(fitted.estimates.numbers["shrinkage"])
    centre = "the prior" if model.is_fixed else "the curve" if fitted.lines else "that level"
    text = (
        f"An observed value is partly luck, so each estimate is pulled toward {centre}: "
        f"{weight:.0%} of the way for a typical row, and further for a row with less data."
    )
    if fitted.lines and (len(fitted.curves) > 1 or model.curve.groupings):
        text += (
            " The line drawn is for a typical row; each row's own curve also has its other terms."
        )
    return text


def _along(title: str, fitted: Fitted, line: CurveLine, scale: charts.Scale, wide: bool) -> Chart:
    x = fitted.fit.model.rows.table.numbers(line.predictor)
    return charts.along_curve(title, x, fitted.estimates.numbers, line, scale, wide)


def _ranked(title: str, fitted: Fitted, scale: charts.Scale, is_wide: bool) -> Chart:
    table = fitted.estimates
    picks = charts.ranked_rows(table.numbers["estimate"])
    names, numbers = [*map(table.caption, picks)], {k: v[picks] for k, v in table.numbers.items()}
    return charts.ranked(title, names, numbers, len(table.labels), scale, is_wide)


def _group_blocks(study: Study, scale: charts.Scale) -> Iterator[Block]:
    positions, reason = _leading_groups(study)
    if len(positions) < len(study.fits):
        yield Words(f"Of {len(study.fits):,} separate fits, these {len(positions)} {reason}.")
    yield Columns([_group_chart(_fitted(study, position), scale) for position in positions])


def _group_chart(fitted: Fitted, scale: charts.Scale) -> Chart:
    assert fitted.fit.group is not None
    title = fitted.fit.group.label
    if fitted.lines:
        return _along(title, fitted, fitted.lines[0], scale, wide=False)
    return _ranked(title, fitted, scale, is_wide=False)


def _leading_groups(study: Study) -> tuple[list[int], str]:
    position = {fit.group.value: i for i, fit in enumerate(study.fits) if fit.group}
    for answer in study.answers.values():
        if answer.over == "groups":
            values = answer.ids[np.argsort(-answer.columns["value"], kind="stable"), 0]
            leaders = [position[value] for value in dict.fromkeys(values)]
            return leaders[:LEADING_GROUPS], f"rank highest on {wording.wording_of(answer)}"
    return list(position.values())[:LEADING_GROUPS], "come first"
