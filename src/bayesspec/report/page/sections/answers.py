"""Each question with its answer, and what lies behind it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesspec.checks.panel import Variation
from bayesspec.questions.answer import Contributions
from bayesspec.report.page.blocks import Block, Card, Columns, Fold, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.answers import contribution_listing, kind_of_rows, split_at_the_list
from bayesspec.report.tables.listings import Listing, TextTable
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.conclusions import conclusion
from bayesspec.report.words.findings.notices import depends_on_prior
from bayesspec.report.words.language import _, sentences
from bayesspec.report.words.numerals import FINEST_SHARE, percent
from bayesspec.report.words.priors import prior_name
from bayesspec.report.words.remarks import dissent, remarks, sources

MOST_SOURCES, MOST_PARTS = 5, 12
# These keep a page with hundreds of questions, or with many long answers, small.
LINES_IN_ALL, FEWEST_LINES = 1500, 3
ENTRIES_IN_FULL, MAIN_COLUMNS = 250_000, 2


def answer_section(page: Page) -> PageSection:
    cards = [_card(page, stated, not place) for place, stated in enumerate(page.answers)]
    return PageSection("answers", _("Answers"), cards)


def _card(page: Page, stated: Stated, is_first: bool) -> Card:
    findings = page.notices_of(stated)
    others: list[Block] = [Words(text, "dissent") for text in dissent(page.run, stated)]
    asides: list[Block] = [Words(text, "aside")] if (text := remarks(stated)) else []
    # With neither plain words nor the author's, only the code says what was asked.
    code = "" if stated.subject or stated.answer.question.text else stated.code
    card = Card(stated.heading, code, conclusion(stated), findings, [], {})
    if not stated.answer.is_single:
        return replace(card, blocks=[*others, *_entries(page, stated), *asides])
    found, behind = page.exhibits.histograms.get(stated.name), [*_behind(page, stated)]
    is_open = is_first and bool(stated.contributions or depends_on_prior(findings))
    if behind:
        titles = " · ".join(block.title for block in behind[:2])
        folded = behind if behind[1:] else [replace(behind[0], title="")]
        asides.append(Columns(behind) if is_open else Fold(titles, folded))
    doubts = stated.prior_range | stated.error
    return replace(
        card,
        blocks=[*others, *asides],
        doubts=doubts | (sources(stated) if _shows_rows(page, stated) and not is_open else {}),
        headline=stated.headline(form=stated.format.bare),
        unit=stated.unit,
        chart=draws.answer_chart(stated, found, page.range_name) if found else None,
        is_wide=is_first,
    )


def _entries(page: Page, stated: Stated) -> list[Block]:
    listing, answers = page.answer_listing(stated), page.study.answers.values()
    first = min(listing.first, max(LINES_IN_ALL // len(answers), FEWEST_LINES))
    if sum(len(answer.ids) for answer in answers) > ENTRIES_IN_FULL and first < len(listing.order):
        note = _(
            "`answers.json` also has each one's Monte Carlo error, and its value under other "
            "priors."
        )
        listing = replace(listing, columns=listing.columns[:MAIN_COLUMNS], bars=None, note=note)
    listing = replace(listing, first=first)
    if not stated.answer.question.fdr:
        return [listing]
    passing, rest = split_at_the_list(listing, stated.answer)
    folded = [Fold(rest.title, [replace(rest, title="")])] if rest else []
    return [*filter(None, [passing]), *folded]


def _shows_rows(page: Page, stated: Stated) -> bool:
    return kind_of_rows(stated.answer) not in page.hidden


def _behind(page: Page, stated: Stated) -> Iterator[TextTable | Listing]:
    if (found := stated.contributions) and _shows_rows(page, stated):
        yield replace(contribution_listing(stated, found), first=min(MOST_SOURCES, len(found.ids)))
    if under_priors := _under_priors(page, stated):
        yield under_priors
    if found and found.split:
        yield _by_part(found)


def _by_part(found: Contributions) -> TextTable:
    parts = sorted(found.split.items(), key=lambda part: -part[1])[:MOST_PARTS]
    shares = np.array([value for _name, value in parts])
    note = _("The largest {count} of {total:,}.", count=MOST_PARTS, total=len(found.split))
    return TextTable(
        _("The same, by part"),
        [_("part"), _("probability")],
        [[name, percent(value)] for name, value in parts],
        note * (len(found.split) > MOST_PARTS),
        bars=listings.bars_of(shares, reach=(0, shares.max())).T.tolist(),
    )


def _under_priors(page: Page, stated: Stated) -> TextTable | None:
    answer, alone = stated.answer, page.exhibits.prior_alone
    notes = [_("The prior is what the model assumes before it sees the data.")]
    panel: dict[str, Variation] = {each.label: each for each in page.study.fits.panel}
    lines = [(_("the prior used here"), answer.columns["value"][0])]
    lines += [(prior_name(panel[k], page.words), x[0]) for k, x in answer.sensitivity.items()]
    cells = [[label, stated.text(value)] for label, value in lines]
    values = [value for _label, value in lines]
    if alone and stated.name in alone.values:
        # With no such draw among n, a probability is very likely under 3 / n.
        share, finest = float(alone.values[stated.name][0]), max(3 / alone.draws, FINEST_SHARE)
        text = stated.text(share) if np.isnan(share) else percent(share, finest)
        cells.append([_("no data: the prior alone"), text])
        values.append(share)
        if alone.draws < 1000:
            notes.append(_("The last line is rough: only {count} draws.", count=alone.draws))
    if len(cells) == 1 or stated.is_constant:
        return None
    is_chance = answer.kind == "probability"
    return TextTable(
        _("How much does the prior matter?"),
        [_("assuming"), _("probability") if is_chance else _("estimate")],
        cells,
        sentences(*notes),
        bars=listings.bars_of(np.array(values), reach=(0, 1)).T.tolist() if is_chance else [],
    )
