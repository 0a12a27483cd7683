"""The model, what was learned of it, and how to get the same numbers again."""

from collections.abc import Iterator
from itertools import islice

from bayesspec.errors import listed
from bayesspec.language.quoting import as_code
from bayesspec.report.page.blocks import Block, Columns, Facts, Fold, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.tables.priors import prior_table
from bayesspec.report.words.answers import state
from bayesspec.report.words.findings.table import name_text
from bayesspec.report.words.inputs import input_rows, step_rows
from bayesspec.report.words.language import _, from_to, pgettext, said, sentences, with_aside
from bayesspec.report.words.model import in_symbols, in_words
from bayesspec.report.words.numerals import number
from bayesspec.report.words.run import method_text, separately_text

MOST_PARAMETERS = 60


def model_section(page: Page) -> PageSection:
    model, spec = page.model, page.run.spec
    blocks: list[Block] = [Words(in_words(model, spec.model.curve, page.words))]
    if column := spec.model.separately:
        blocks.append(Words(separately_text(len(page.study.fits), page.words.column(column))))
    blocks += [Words(symbols, "equation") for symbols in in_symbols(model, spec.model.curve)]
    blocks += [Words(_meanings(page), "aside"), prior_table(model, page.words)]
    if page.study.parameters and not model.has_nothing_to_learn:
        blocks.append(Columns([*map(draws.learning_chart, page.exhibits.learning)]))
        title = _("The parameters, on the model's own scale")
        blocks.append(Fold(title, [_parameter_table(page)]))
    if page.exhibits.traces:
        blocks.append(_chains(page))
    if page.study.answers:
        blocks.append(_question_table(page))
    return PageSection("model", _("Model"), blocks)


def _chains(page: Page) -> Fold:
    text = _("Each colour is one chain. Chains that agree overlap in an even band, with no drift.")
    if slowest := page.study.fits[0].posterior.diagnostics.slowest:
        which = _("The slowest to mix was {parameter}.", parameter=name_text(slowest))
        text = sentences(text, which)
    charts = Columns([*map(draws.trace_chart, page.exhibits.traces)])
    return Fold(_("The chains"), [Words(text, "aside"), charts])


def _meanings(page: Page) -> str:
    outcome, stated = page.model.outcome, vars(page.run.spec.data)
    keys = (*outcome.keys[bool(page.words.categories) :], "censored", "count")
    meanings = [
        _("`{symbol}` is {meaning}", symbol=key, meaning=as_code(str(stated[key])))
        for key in keys
        if stated[key]
    ]
    parts = [_("Here {meanings}.", meanings=meanings)] if meanings else []
    levels = outcome.levels
    if levels and levels.names != tuple(f"{score:g}" for score in levels.scores):
        scores = [
            _("{level} {score:g}", level=name, score=score)
            for name, score in zip(page.words.outcome_levels, levels.scores, strict=True)
        ]
        parts.append(_("The scores are {scores}.", scores=scores))
    return sentences(*parts)


def _parameter_table(page: Page) -> TextTable:
    rows = []
    for name, each in islice(page.study.parameters.items(), MOST_PARAMETERS):
        uncertainty = (each["upper"] - each["lower"]) / 4
        value, low, high = (number(each[key], uncertainty) for key in ("value", "lower", "upper"))
        if each["statistic"] == "median" and uncertainty > 0:
            value = with_aside(value, _("median"))
        rows.append([as_code(name), value, from_to(low, high) if uncertainty else _("held fixed")])
    headings, note = (
        [_("parameter"), _("estimate"), page.range_name],
        sentences(*_scale_notes(page)),
    )
    return TextTable(_("What was learned"), headings, rows, note, has_code=True)


def _scale_notes(page: Page) -> Iterator[str]:
    model, found, rows = page.model, page.study.parameters, page.words.rows
    if model.curve.common.columns:
        yield _("Coefficients are for one unit of each term as the data give it.")
        if "intercept" in found and model.has_plain_link:
            yield _("The intercept is the curve's mean over the {rows}.", rows=rows)
        elif "intercept" in found:
            yield _("The intercept is the linear predictor's mean over the {rows}.", rows=rows)
    if not model.outcome.link.has_units:
        yield _("The curve's parameters are on the `{link}` scale.", link=model.outcome.link.name)
    if len(found) > MOST_PARAMETERS:
        yield _("`answers.json` has the rest.")


def _question_table(page: Page) -> TextTable:
    each = (state(page.study, name, page.words) for name in page.study.answers)
    rows = [[stated.heading, as_code(stated.code)] for stated in each]
    headings = [_("question"), _("as it was asked")]
    return TextTable(_("The questions"), headings, rows, text_columns=2, has_code=True)


def provenance_section(page: Page) -> PageSection:
    return PageSection("data", _("Data"), [*_provenance(page)], has_results=False)


def _provenance(page: Page) -> Iterator[Block]:
    run = page.run
    headings, files = [_("file"), "SHA-256"], input_rows(run.data)
    yield TextTable(_("What was read"), headings, files, text_columns=2, has_code=True)
    if steps := step_rows(run.data):
        headings = [
            pgettext("a table of steps", "step"),
            pgettext("a table of steps", "what"),
            pgettext("a table of steps", "rows"),
            _("the first of them"),
        ]
        yield TextTable(_("What was done to it"), headings, steps, text_columns=4, has_code=True)
    else:
        yield Words(_("The rows were used as they were read."), "aside")
    versions = [f"`{name} {version}`" for name, version in run.versions.items()]
    yield Facts(
        {
            pgettext("how it was fitted", "Fit"): method_text(run.study, page.words),
            _("Versions"): said(listed(versions, len(versions))),
            _("To check it"): _("run `bayesspec verify` on the results folder"),
        }
    )
