"""The table of an answer that has an entry for each row or group."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesspec.messages import Message
from bayesspec.questions.answer import Answer, Contributions
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import FEW_ENTRIES, MOST_ENTRIES
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, ListingColumn, Numbers
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.language import _, pgettext, sentences
from bayesspec.report.words.numerals import one_digit
from bayesspec.report.words.questions import event_of_one_row
from bayesspec.report.words.run import range_heading

CHANCES = {
    "at_edge": Message("at the data's edge"),
    "never": Message("never"),
    "given": Message("chance of the condition"),
}


def kind_of_rows(answer: Answer) -> str:
    return FORECASTS if answer.question.rows == "forecast" else ROWS


def answer_listing(stated: Stated, depends_on_prior: bool) -> Listing:
    """An answer for each row or group. Doubts too small to change a conclusion are details."""
    answer, shown, count = stated.answer, stated.columns, len(stated.answer.ids)
    if answer.kind == "probability":
        columns = _probability_columns(stated, depends_on_prior)
        largest = np.nanmax(shown["value"], initial=0)
        reach = 0, 1 if largest > 0.5 else max(largest, 0.1)
        bars = listings.bars_of(shown["value"], reach=reach)
    else:
        columns = _estimate_columns(stated, depends_on_prior)
        ends = [shown[key] for key in ("lower", "value", "upper")]
        is_ratio = stated.quantity.neutral == 1 and not (ends[0] <= 0).any()
        bars = listings.bars_of(*(np.log(ends) if is_ratio else ends))
    is_of_rows = answer.over == "rows"
    return Listing(
        "",
        kind_of_rows(answer) if is_of_rows else ":".join(answer.id_columns),
        answer.ids,
        stated.names,
        stated.nouns,
        [*columns, *_chance_columns(answer), *_error_columns(stated)],
        stated.order,
        count if count <= FEW_ENTRIES else MOST_ENTRIES,
        stated.question,
        stated.unit,
        bars=bars,
        name_heading=stated.words.row_heading * is_of_rows,
    )


def _probability_columns(stated: Stated, depends_on_prior: bool) -> Iterator[ListingColumn]:
    yield listings.as_percent(_("probability"), stated.columns["value"])
    if ends := stated.under_priors:
        column = listings.as_percent(_("under other priors"), *ends)
        yield replace(column, is_detail=not depends_on_prior)


def _estimate_columns(stated: Stated, depends_on_prior: bool) -> Iterator[ListingColumn]:
    shown, form = stated.columns, stated.format
    places = listings.places_for(form, shown["value"], shown["uncertainty"])
    end_places = 0 if stated.has_whole_ends and form.decimals is None else places
    name = _("median") if stated.answer.statistic == "median" else _("estimate")
    heading = stated.unit if stated.is_ratio else form.heading(name)
    is_whole = stated.has_whole_ends and np.array_equal(shown["value"], shown["value"].round())
    places = (
        end_places if is_whole else min(places, 1) if stated.quantity.sort == "rank" else places
    )
    yield listings.in_format(heading, form.bare, places, shown["value"])
    if not stated.is_constant:
        ends = shown["lower"], shown["upper"]
        yield listings.in_format(range_heading(stated.interval), form.bare, end_places, *ends)
    if under_priors := stated.under_priors:
        column = listings.in_format(_("under other priors"), form.bare, places, *under_priors)
        yield replace(column, is_detail=not depends_on_prior)


def _chance_columns(answer: Answer) -> Iterator[ListingColumn]:
    for key, heading in CHANCES.items():
        if key in answer.columns and (answer.columns[key] > 0).any():
            yield listings.as_percent(_(heading), answer.columns[key])


def _error_columns(stated: Stated) -> Iterator[ListingColumn]:
    if stated.is_constant or stated.is_exact.all():
        return
    is_chance = stated.answer.kind == "probability"
    # An error has one digit, so its logarithm sorts the errors into a few grains.
    error = stated.columns["mcse"] * (100 if is_chance else stated.format.scale)
    least, least_text = (
        (0.05, _("under 0.1")) if is_chance else (1e-300, pgettext("an error", "none"))
    )
    logs = np.log10(error.clip(least))

    def text(log: float) -> str:
        return least_text if 10**log < 2 * least else f"±{one_digit(10**log)}"

    heading = _("Monte Carlo error (points)") if is_chance else _("Monte Carlo error")
    yield ListingColumn(heading, [Numbers(logs, text, 0.01)], is_detail=not stated.is_rough)


def split_at_the_list(listing: Listing, answer: Answer) -> tuple[Listing | None, Listing | None]:
    """The entries that pass at the question's false-discovery rate, and the others."""
    is_on = np.isin(listing.order, answer.passing)
    on, off = (listing.only(listing.order[own]) for own in (is_on, ~is_on))
    titles = _("On the list: {total}", total=on.total), _("Off the list: {total}", total=off.total)
    return (
        replace(on, title=titles[0], prints_whole=True) if is_on.any() else None,
        None if is_on.all() else replace(off, title=titles[1]),
    )


def contribution_listing(stated: Stated, found: Contributions) -> Listing:
    """Each row's part in an answer about the highest or the lowest, beside its own chance."""
    words, slots = stated.words, {"row": stated.words.row, "question": stated.question}
    if found.is_of_highest:
        title = _("Which {row} would be the highest?", **slots)
        part = _("and is also the highest")
    else:
        title = _("Which {row} would be the lowest?", **slots)
        part = _("and is also the lowest")
    event = event_of_one_row(stated.node, words)
    own, share = (
        listings.as_percent(*pair)
        for pair in ((_("its own chance"), found.own), (part, found.values))
    )
    return Listing(
        title,
        kind_of_rows(stated.answer),
        found.ids,
        words.names(found.id_columns, found.ids, found.labels),
        (words.row, words.rows),
        [own, share],
        np.argsort(-found.values, kind="stable"),
        1,
        _("{question} This {row}'s own chance", **slots),
        note=sentences(
            _("Its own chance is the probability that {event}.", event=event) * bool(event),
            _("That can hold for several at once, so only the last column adds up to the answer."),
        ),
        bars=listings.bars_of(found.own, reach=(0, found.own.max())),
        is_searchable=False,
        name_heading=words.row_heading,
    )
