"""Each question with its answer, and what lies behind it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesspec.report.page.blocks import Block, Card, Columns, Fold, PageSection, Words
from bayesspec.report.page.charts import draws
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, TextTable
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.numerals import FINEST_SHARE, percent

MOST_SOURCES, MOST_PARTS = 5, 12
# These keep a page with hundreds of questions, or with many long answers, small.
LINES_IN_ALL, FEWEST_LINES = 1500, 3
ENTRIES_IN_FULL, MAIN_COLUMNS = 250_000, 2
PRIOR_MEANING = "The prior is what the model assumes before it sees the data."


def answer_section(page: Page) -> PageSection:
    names = list(page.study.answers)
    cards = [_card(page, state(page.study, n, page.words), n == names[0]) for n in names]
    return PageSection("answers", "Answers", cards)


def _card(page: Page, stated: Stated, is_first: bool) -> Card:
    findings = [notice for notice in page.notices if notice.answer == stated.name]
    remarks: list[Block] = [Words(" ".join(said), "aside")] if (said := stated.remarks) else []
    code = stated.code if stated.code != stated.heading else ""
    card = Card(stated.heading, code, stated.sentence, findings, remarks, {})
    if not stated.answer.is_single:
        return replace(card, blocks=[_entries(page, stated), *remarks])
    found, behind = page.exhibits.histograms.get(stated.name), [*_behind(page, stated)]
    if behind:
        is_open = is_first and bool(stated.contributions or "prior" in [f.topic for f in findings])
        titles = " · ".join(block.title for block in behind[:2])
        folded = behind if behind[1:] else [replace(behind[0], title="")]
        remarks.append(Columns(behind) if is_open else Fold(titles, folded))
    return replace(
        card,
        blocks=remarks,
        doubts=stated.doubts | (stated.sources if _shows_rows(page, stated) else {}),
        headline=stated.headline(form=stated.format.bare),
        unit=stated.unit,
        chart=draws.answer_chart(stated, found, page.range_name) if found else None,
        is_wide=is_first,
    )


def _entries(page: Page, stated: Stated) -> Listing:
    listing, answers = page.answer_listing(stated), page.study.answers.values()
    first = min(listing.first, max(LINES_IN_ALL // len(answers), FEWEST_LINES))
    if sum(len(answer.ids) for answer in answers) > ENTRIES_IN_FULL and first < len(listing.order):
        note = (
            "answers.json also has each one's Monte Carlo error, and its value under other priors."
        )
        listing = replace(listing, columns=listing.columns[:MAIN_COLUMNS], bars=None, note=note)
    return replace(listing, first=first)


def _units(stated: Stated) -> str:
    return FORECASTS if stated.answer.question.rows == "forecast" else ROWS


def _shows_rows(page: Page, stated: Stated) -> bool:
    return _units(stated) not in page.hidden


def _behind(page: Page, stated: Stated) -> Iterator[TextTable | Listing]:
    if (found := stated.contributions) and _shows_rows(page, stated):
        nouns = page.words.row, page.words.rows
        yield Listing(
            f"The likeliest {nouns[1]}",
            _units(stated),
            found.ids,
            found.labels,
            nouns,
            [listings.as_percent("probability", found.values)],
            np.argsort(-found.values, kind="stable"),
            min(MOST_SOURCES, len(found.values)),
            f"{stated.heading} This {nouns[0]}'s share",
            note=f"Each {nouns[0]}'s chance of being the one. They add up to the answer.",
            bars=listings.bars_of(found.values, reach=(0, found.values.max())),
            is_searchable=False,
            name_heading=page.words.row_heading,
        )
    if under_priors := _under_priors(page, stated):
        yield under_priors
    if found and found.split:
        parts = sorted(found.split.items(), key=lambda part: -part[1])[:MOST_PARTS]
        shares = np.array([value for _, value in parts])
        yield TextTable(
            "The same, by part",
            ["part", "probability"],
            [[name, percent(value)] for name, value in parts],
            f"The largest {MOST_PARTS} of {len(found.split):,}." * (len(found.split) > MOST_PARTS),
            bars=listings.bars_of(shares, reach=(0, shares.max())).T.tolist(),
        )


def _under_priors(page: Page, stated: Stated) -> TextTable | None:
    answer, alone, note = stated.answer, page.exhibits.prior_alone, PRIOR_MEANING
    values = {"the prior used here": answer.columns["value"], **answer.sensitivity}
    cells = {label: stated.text(value[0]) for label, value in values.items()}
    if alone and stated.name in alone.values:
        label = "no data: the prior alone"
        values[label] = alone.values[stated.name]
        # With no such draw among n, a probability is very likely under 3 / n.
        share, finest = float(values[label][0]), max(3 / alone.draws, FINEST_SHARE)
        cells[label] = stated.text(share) if np.isnan(share) else percent(share, finest)
        note += f" The last line is rough: only {alone.draws} draws." * (alone.draws < 1000)
    if len(values) == 1 or stated.is_constant:
        return None
    shares = listings.bars_of(np.concatenate([*values.values()]), reach=(0, 1)).T.tolist()
    bars = shares if answer.kind == "probability" else []
    title = "How much does the prior matter?"
    return TextTable(title, ["with", answer.kind], list(cells.items()), note, bars=bars)
