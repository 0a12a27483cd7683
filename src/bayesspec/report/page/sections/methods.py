"""The model, what was learned of it, how to get the same numbers again, and what its words mean."""

from collections.abc import Iterator
from itertools import islice

from bayesspec.report.page.blocks import Block, Columns, Facts, Fold, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.tables.priors import prior_table
from bayesspec.report.words.inputs import input_rows, step_rows
from bayesspec.report.words.model import in_symbols, in_words
from bayesspec.report.words.numerals import number
from bayesspec.report.words.run import method_text, separately_text

MOST_PARAMETERS = 60


def model_section(page: Page) -> PageSection:
    model, spec = page.model, page.run.spec
    blocks: list[Block] = [Words(in_words(model, spec.model.curve, page.words))]
    if column := spec.model.separately:
        blocks.append(Words(separately_text(len(page.study.fits), column)))
    blocks += [Words(symbols, "equation") for symbols in in_symbols(model, spec.model.curve)]
    blocks += [Words(_meanings(page), "aside"), prior_table(model, page.words)]
    if page.study.parameters and not model.has_nothing_to_learn:
        blocks.append(Columns([*map(draws.learning_chart, page.exhibits.learning)]))
        blocks.append(Fold("The parameters, on the model's own scale", [_parameter_table(page)]))
    return PageSection("model", "Model", blocks)


def _meanings(page: Page) -> str:
    outcome, stated = page.model.outcome, vars(page.run.spec.data)
    keys = (*outcome.keys[bool(page.words.categories) :], "censored", "count")
    meanings = [f"{key} is {stated[key]}" for key in keys if stated[key]]
    if levels := outcome.levels:
        scores = (f"{name} {x:g}" for name, x in zip(levels.names, levels.scores, strict=True))
        is_plain = levels.names == tuple(f"{score:g}" for score in levels.scores)
        meanings += [f"the scores are {', '.join(scores)}"] * (not is_plain)
    return f"Here {', and '.join(meanings)}."


def _parameter_table(page: Page) -> TextTable:
    found, link, rows = page.study.parameters, page.model.outcome.link, []
    for name, each in islice(found.items(), MOST_PARAMETERS):
        uncertainty = (each["upper"] - each["lower"]) / 4
        value, low, high = (number(each[key], uncertainty) for key in ("value", "lower", "upper"))
        value += " (median)" * (each["statistic"] == "median" and uncertainty > 0)
        rows.append([name, value, f"{low} to {high}" if uncertainty else "held fixed"])
    note = "Coefficients are for one unit of each term as the data give it."
    mean = "curve's mean" if page.model.has_plain_link else "linear predictor's mean"
    note += f" The intercept is the {mean} over the {page.words.rows}." * ("intercept" in found)
    note *= bool(page.model.curve.common.columns)
    note += f" The curve's parameters are on the {link.name} scale." * (not link.has_units)
    note += " answers.json has the rest." * (len(rows) < len(found))
    return TextTable(
        "What was learned", ["parameter", "estimate", page.range_name], rows, note.strip()
    )


def provenance_section(page: Page) -> PageSection:
    return PageSection("data", "Data", [*_provenance(page)], has_results=False)


def _provenance(page: Page) -> Iterator[Block]:
    run = page.run
    yield TextTable("What was read", ["file", "SHA-256"], input_rows(run.data), text_columns=2)
    if steps := step_rows(run.data):
        headings = ["step", "what", "rows", "the first of them"]
        yield TextTable("What was done to it", headings, steps, text_columns=len(headings))
    else:
        yield Words("The rows were used as they were read.", "aside")
    yield Facts(
        {
            "Fit": method_text(run.study, page.words),
            "Versions": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
            "To check it": "run “bayesspec verify” on the results folder",
        }
    )
