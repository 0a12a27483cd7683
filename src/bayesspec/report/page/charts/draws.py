"""Charts of draws: an answer's distribution, prior against posterior, traces and replicas."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.distributions import (
    ChainTraces,
    Histogram,
    Learning,
    Replicas,
    Update,
)
from bayesspec.checks.predictive import UNUSUAL_SHARE, Predictive
from bayesspec.language.nodes import Node
from bayesspec.report.page.charts.axes import SIDE, Axis, axis_over
from bayesspec.report.page.charts.captions import on_log_scale, one_text
from bayesspec.report.page.charts.marks import Mark, Plot, bars, level, mark, upright
from bayesspec.report.page.content import Page
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.effects import ratio_name
from bayesspec.report.words.formats import PERCENT, PLAIN, WHOLE
from bayesspec.report.words.language import _, pgettext
from bayesspec.report.words.model import law_text, parameter_name
from bayesspec.report.words.units import format_of

HEADROOM, GAP_BETWEEN_COUNTS = 1.06, 0.14


def answer_chart(stated: Stated, found: Histogram, range_name: str) -> Plot:
    """The draws of an estimate, or of what an event is about, with the event's own draws lit."""
    detail, is_estimate = stated.answer.details[0], stated.answer.kind == "estimate"
    subject: Node = stated.node if is_estimate else detail.subject or stated.node
    quantity = stated.words.quantities.of(subject)
    is_ratio = quantity.sort == "log ratio"
    form = stated.format if is_estimate else format_of(quantity, stated.words)
    shown = (lambda values: np.exp(np.clip(values, -700, 700))) if is_ratio else np.asarray
    edges = shown(found.edges)
    across = axis_over([edges], form, found.is_discrete, found.is_log or is_ratio)
    up = axis_over([0, found.shares], PERCENT)
    up = replace(up, low=0.0).labelled(
        {t.value: t.label for t in up.ticks[:: 1 + (len(up.ticks) > 4)]}
    )
    x, gap = across.place(edges), GAP_BETWEEN_COUNTS * found.is_discrete
    # Translators: in a legend, the draws in which the event happens, and then the others.
    meaning, rest = _("yes: {probability}", probability=stated.headline()), _("no")
    if is_estimate:
        meaning, rest = _("the {range}", range=range_name), ""
    marks = [
        bars("rest", x, up.place(found.shares), gap, rest),
        bars("estimate", x, up.place(found.lit), gap, meaning),
    ]
    if detail.threshold is not None and not found.is_discrete:
        value = float(shown(detail.threshold))
        name = form.text(value) if is_ratio else form.exact(value)
        marks.append(upright("threshold", across.place(value), name))
    is_named = is_ratio or stated.is_ratio
    along = (
        ratio_name(subject, stated.words) if is_named else form.heading(stated.name_for(subject))
    )
    y = up if found.is_discrete else None
    return Plot(_("Plausible values"), across, y, marks, along, height="low")


def _density(
    style: str, across: Axis, x: NDArray, heights: NDArray, meaning: str
) -> Iterator[Mark]:
    at = across.place(x)
    if style == "estimate":
        yield mark("area", "band", at, heights, 0, meaning=meaning)
    yield mark("line", style, at, heights, meaning=meaning)


def learning_chart(found: Learning) -> Plot:
    across = axis_over([found.prior[0]], PLAIN, is_log=True)
    (x, after), (wider, before) = found.posterior, found.prior
    marks = [
        *_density("estimate", across, x, after * SIDE / HEADROOM, _("posterior: after the data")),
        *_density("prior", across, wider, before * SIDE / HEADROOM, _("prior: before the data")),
    ]
    name, note = parameter_name(found.name), _("Each line is scaled to the same height.")
    # Translators: the name is a parameter's, as the spec writes it: "sd(player)".
    title = _("What the data say about {parameter}", parameter=name)
    if found.name.isalpha():
        title = _("What the data say about the {parameter}", parameter=name)
    return Plot(title, across, None, marks, on_log_scale(name), note=note)


def update_chart(page: Page, found: Update, title: str) -> Plot:
    """Under a fixed prior: the prior, one row's likelihood, and its posterior."""
    model, form, rows = page.model, page.words.format, page.rows.numbers
    across, unit = axis_over([found.x], form), SIDE / HEADROOM / found.tallest
    prior = _("prior, {law}", law=law_text(model, *found.prior_arguments))
    posterior = _("posterior, {law}", law=law_text(model, *found.arguments))
    marks = [
        *_density("estimate", across, found.x, found.posterior * unit, posterior),
        *_density("prior", across, found.x, found.prior * unit, prior),
    ]
    if found.likelihood is not None:
        marks += _density("likelihood", across, found.x, found.likelihood * unit, _("likelihood"))
    marks.append(upright("threshold", across.place(page.thresholds), page.threshold_name))
    mean, median, mode = (
        form.text(rows[key][found.row], rows["sd"][found.row])
        for key in ("estimate", "median", "mode")
    )
    note = _(
        "Posterior mean {mean}, median {median}, mode {mode}.", mean=mean, median=median, mode=mode
    )
    return Plot(title, across, None, marks, page.value_name, note=note)


def trace_chart(found: ChainTraces) -> Plot:
    values = found.chains
    is_log = bool(values.min() > 0 and values.max() > 30 * values.min())
    across, up = axis_over([found.at], WHOLE, True), axis_over([values], PLAIN, is_log=is_log)
    up = up.labelled({t.value: t.label for t in up.ticks[:: 1 + (len(up.ticks) > 4)]})
    marks = [
        mark("line", f"trace hue-{hue}", across.place(found.at), up.place(chain))
        for hue, chain in enumerate(values)
    ]
    along = pgettext("of a sampler", "draw")
    return Plot(parameter_name(found.name), across, up, marks, along, height="low")


def replica_chart(page: Page, found: Replicas, check: Predictive) -> Plot:
    title, words = _("Where outcomes fall among their replicas"), page.words
    measure = _("percentile")
    if found.scores is None:
        across, up = axis_over([0, 100], WHOLE), axis_over([0, found.shares], PERCENT)
        up = replace(up, low=0.0).labelled({tick.value: tick.label for tick in up.ticks})
        edges = across.place(np.linspace(0, 100, len(found.shares) + 1))
        flat = level("rule", up.place(1 / len(found.shares)), _("what a perfect model would give"))
        marks = [bars("rest", edges, up.place(found.shares), 0.05), flat]
        return Plot(title, across, up, marks, measure, _("share of {nouns}", nouns=words.rows))
    up = axis_over([found.scores, [*found.percentiles]], PLAIN)
    up = up.labelled({score: f"{percentile:g}" for score, percentile in found.percentiles.items()})
    x, y = (np.arange(len(found.scores)) + 0.5) * SIDE / len(found.scores), up.place(found.scores)
    low, high = (z for z, p in found.percentiles.items() if min(p, 100 - p) == 50 * UNUSUAL_SHARE)
    marks = [
        mark(
            "area",
            "band",
            [0, SIDE],
            up.place(low),
            up.place(high),
            meaning=_("9 in 10 should lie here"),
        ),
        mark("dots", "estimate small", x, y, meaning=one_text(words.row)),
        mark("dots", "alert", x[check.misfits], y[check.misfits], meaning=_("fits badly")),
    ]
    along = _("{rows}, in the data's order", rows=words.rows)
    if page.model.rows.count is not None:
        along = _("{rows}, each as often as its count", rows=words.rows)
    return Plot(title, Axis(0, 1), up, marks, along, measure)
