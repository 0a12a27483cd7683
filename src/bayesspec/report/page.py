"""The HTML report: one file, with no script and nothing to fetch."""

from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from bayesspec.errors import printable
from bayesspec.report import wording
from bayesspec.report.blocks import Section
from bayesspec.report.charts.canvas import drawing
from bayesspec.report.sections import answers, comparisons, diagnostics, estimates, methods

if TYPE_CHECKING:
    from bayesspec.result import Result

MOST_CHARACTERS, MOST_IN_A_CELL = 4000, 200


def render(result: "Result") -> str:
    with drawing():
        sections = [section for section in _sections(result) if section.blocks]
    study = result.study
    return _template().render(
        title=result.title,
        description=result.spec.description,
        method=wording.method_text(study),
        untrusted=wording.UNTRUSTED if result.status == "failed" else "",
        is_approximate=study.is_approximate,
        findings=[finding for finding in result.findings if finding.answer is None],
        sections=sections,
    )


def _sections(result: "Result") -> list[Section]:
    study = result.study
    return [
        answers.answer_section(study),
        estimates.estimate_section(study),
        answers.explanation_section(study),
        comparisons.forecast_section(study),
        comparisons.alternative_section(result),
        diagnostics.check_section(study),
        methods.parameter_section(study),
        methods.model_section(study),
        methods.provenance_section(result),
    ]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("bayesspec.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_readable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "with_code": _with_code}
    return environment.get_template("page.html")


def _readable(value: object, most: int = MOST_CHARACTERS) -> object:
    """Applies to everything that the template prints."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return printable(value[:most]) + "…" * (len(value) > most)


def _cell(text: str) -> object:
    return _readable(text, MOST_IN_A_CELL)


def _with_code(advice: str) -> Markup:
    """Advice quotes a spec's keys in backticks."""
    parts = enumerate(printable(advice).split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if i % 2 else escape(p) for i, p in parts)
