"""The model, what was learned about its parameters, and how to get the same numbers again."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.study import Study
from bayesspec.analysis.tables import parameter_table
from bayesspec.checks.prior_alone import prior_draws_of
from bayesspec.checks.sensitivity import varied_parameter
from bayesspec.report import tables, wording
from bayesspec.report.blocks import Block, Columns, Facts, Section, Table, Words
from bayesspec.report.charts import draws
from bayesspec.report.describe import in_symbols, in_words
from bayesspec.report.numerals import number
from bayesspec.store.record import versions

if TYPE_CHECKING:
    from bayesspec.result import Result

MOST_PARAMETERS = 60


def parameter_section(study: Study) -> Section:
    fit = study.fits[0]
    has_none = fit.group or fit.model.has_nothing_to_learn
    blocks = [] if has_none else [Columns([_parameter_table(fit), *_scale_charts(fit)])]
    return Section("parameters", "Parameters", blocks)


def _parameter_table(fit: Fit) -> Table:
    found, link, rows = parameter_table(fit), fit.model.outcome.link, []
    for name, each in islice(found.items(), MOST_PARAMETERS):
        doubt = (each["upper"] - each["lower"]) / 4
        value, low, high = (number(each[key], doubt) for key in ("value", "lower", "upper"))
        rows.append([name, value, f"{low} to {high}" if doubt else "held fixed"])
    note = "Coefficients are for one unit of each term as the data give it."
    note += " The intercept is the curve's mean over the rows." * ("intercept" in found)
    note *= bool(fit.model.curve.common.columns)
    note += f" The curve's parameters are on the {link.name} scale." * (not link.has_units)
    note += " answers.json has the rest." * (len(rows) < len(found))
    headings = ["parameter", "median", tables.range_heading(fit.settings.inference.interval)]
    return Table("What was learned", headings, rows, note.strip())


def _scale_charts(fit: Fit) -> Iterator[Block]:
    name = varied_parameter(fit.model)
    if name and np.ptp(posterior := fit.posterior.parameters[name]) > 0:
        note = (
            f"The {name} decides how far estimates are pulled toward the curve. "
            "Each line is scaled to the same height."
        )
        yield draws.prior_and_posterior(name, prior_draws_of(fit, name), posterior, note)


def model_section(study: Study) -> Section:
    model, spec = study.fits[0].model, study.spec
    blocks: list[Block] = [Words(in_words(model, spec.model.curve))]
    if column := spec.model.separately:
        blocks.append(Words(wording.separately_text(len(study.fits), column)))
    blocks += [Words(symbols, "equation") for symbols in in_symbols(model, spec.model.curve)]
    meanings = [f"{k} is {text}" for k in model.outcome.keys if (text := getattr(spec.data, k))]
    blocks += [Words(f"Here {', and '.join(meanings)}.", "aside"), tables.prior_table(model)]
    return Section("model", "Model", blocks, has_results=False)


def provenance_section(result: "Result") -> Section:
    data = result.data
    facts = {
        "Data": wording.source_text(data.source),
        "SHA-256": data.source.sha256,
        "Fit": wording.method_text(result.study),
        "Versions": ", ".join(f"{name} {version}" for name, version in versions(result).items()),
        "To check it": "run “bayesspec verify” on the results folder",
    }
    steps = [[step.name, step.description, wording.step_rows_text(step)] for step in data.steps]
    done: Block = Words("The rows were used as they were read.", "aside")
    if steps:
        done = Table("What was done to the data", ["step", "what", "rows"], steps, text_columns=3)
    return Section("data", "Data and versions", [Facts(facts), done], has_results=False)
