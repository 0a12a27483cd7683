"""The HTML report: one file, with nothing to fetch, and one script that its hash allows."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache, partial
from hashlib import sha256
from html import unescape
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from bayesspec.analysis.exhibits import Exhibits
from bayesspec.analysis.run import Run
from bayesspec.errors import printable
from bayesspec.report.page.blocks import Block, Card, Columns, Fold, PageSection
from bayesspec.report.page.content import Page
from bayesspec.report.page.directory import Kind, kinds_of
from bayesspec.report.page.payload import Live
from bayesspec.report.page.sections import (
    answers,
    backtest,
    comparisons,
    diagnostics,
    estimates,
    methods,
    views,
)
from bayesspec.report.page.sections.glossary import glossary_section
from bayesspec.report.page.sections.statements import statements_of
from bayesspec.report.tables.listings import FORECASTS, Listing
from bayesspec.report.words.language import _, ngettext, pgettext, said, speaking
from bayesspec.report.words.run import UNTRUSTED, method_text

MOST_CHARACTERS, MOST_IN_A_CELL = 4000, 200
SCRIPTS = (
    "data",
    "matching",
    "tables",
    "charts",
    "context",
    "save",
    "view",
    "finder",
    "address",
    "start",
)
FEWEST_TO_FIND = 7
SMALL_PAGE, LEAST_WRITTEN, MOST_WRITTEN = 4_500_000, 200_000, 3_000_000  # bytes
_MARKUP = re.compile(r"<(script|style)[^<]*(?:<(?!/\1)[^<]*)*|<[^>]*>")
# A left-to-right mark here keeps a Hebrew or Arabic name from turning the numbers after it round.
_AFTER_RIGHT_TO_LEFT = re.compile(r"(?<=[\u0590-\u08ff])(?=[:,]? [(\d])")


def render(run: Run, exhibits: Exhibits) -> str:
    with speaking(run.spec.words.language):
        return _rendered(Page(run, exhibits))


def _rendered(page: Page) -> str:
    run = page.run
    sections = [section for section in _sections(page) if section.blocks]
    own_views = list(views.views_of(page))
    blocks = [*(b for section in sections for b in section.blocks), *(v.block for v in own_views)]
    kinds = kinds_of(page, [*_listings(blocks)])
    script, live = _script(), Live(kinds, [*statements_of(page)])
    fill = partial(
        _template().render,
        language=page.words.language,
        title=said(run.title),
        description=run.spec.description,
        method=method_text(run.study, page.words),
        untrusted=said(UNTRUSTED) if run.status == "failed" else "",
        is_approximate=run.study.is_approximate,
        findings=[notice for notice in page.notices if notice.answer is None],
        finder=_finder_text([kind for name, kind in kinds.items() if name != FORECASTS]),
        sections=sections,
        views=own_views,
        live=live,
        script=script,
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
    )
    # A first pass shows which terms the page uses, and how much room its listings have left.
    draft = fill()
    sections.append(glossary_section(page, _text_of(draft)))
    live.room = min(max(SMALL_PAGE - len(draft.encode()), LEAST_WRITTEN), MOST_WRITTEN)
    return fill()


def _text_of(page: str) -> str:
    return unescape(_MARKUP.sub(" ", page))


def _sections(page: Page) -> list[PageSection]:
    fitted, later = [*estimates.sections(page)], comparisons.forecast_section(page)
    asked = [answer.question.rows for answer in page.study.answers.values()]
    return [
        answers.answer_section(page),
        backtest.backtest_section(page),
        *([later, *fitted] if {*asked} == {"forecast"} else [*fitted, later]),
        comparisons.alternative_section(page),
        diagnostics.check_section(page),
        methods.model_section(page),
        methods.provenance_section(page),
    ]


def _listings(blocks: Iterable[Block]) -> Iterator[Listing]:
    for block in blocks:
        if isinstance(block, Listing):
            yield block
        elif isinstance(block, Card | Columns | Fold):
            yield from _listings(block.blocks)


def _finder_text(kinds: list[Kind]) -> str:
    many = [kind.nouns[0] for kind in kinds if len(kind.names) >= FEWEST_TO_FIND]
    if len({*many[:1], *many[-1:]}) > 1:
        return _("Find any {group} or {row}", group=many[0], row=many[-1])
    return _("Find any {row}", row=many[0]) if many else ""


@cache
def _script() -> str:
    folder = files("bayesspec.report.page") / "templates" / "scripts"
    return "\n".join(['"use strict";', *((folder / f"{n}.js").read_text("utf-8") for n in SCRIPTS)])


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("bayesspec.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_readable,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    environment.install_gettext_callables(_, ngettext, pgettext=pgettext)  # type: ignore[attr-defined]
    environment.filters |= {"cell": _cell, "with_code": _with_code}
    return environment.get_template("page.html")


def _readable(value: object, most: int = MOST_CHARACTERS) -> object:
    """Applies to everything that the template prints."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _AFTER_RIGHT_TO_LEFT.sub("\u200e", printable(value[:most])) + "…" * (len(value) > most)


def _cell(text: str) -> object:
    return _readable(text, MOST_IN_A_CELL)


def _with_code(text: str) -> Markup:
    """Findings quote a spec's keys in backticks."""
    parts = enumerate(str(_readable(text)).split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if i % 2 else escape(p) for i, p in parts)
