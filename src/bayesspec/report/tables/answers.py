"""The table of an answer that has an entry for each row or group."""

from collections.abc import Iterator

import numpy as np

from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import FEW_ENTRIES, MOST_ENTRIES, NO_OR_YES
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, ListingColumn, Numbers
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.numerals import one_digit
from bayesspec.report.words.run import range_heading

CHANCES = {"at_edge": "at the data's edge", "never": "never", "given": "chance of the condition"}


def answer_listing(stated: Stated) -> Listing:
    """An answer for each row or group."""
    answer, shown, count = stated.answer, stated.columns, len(stated.answer.ids)
    if answer.kind == "probability":
        columns, largest = _probability_columns(stated), np.nanmax(shown["value"], initial=0)
        bars = listings.bars_of(
            shown["value"], reach=(0, 1 if largest > 0.5 else max(largest, 0.1))
        )
    else:
        columns = _estimate_columns(stated)
        ends = [shown[key] for key in ("lower", "value", "upper")]
        is_ratio = stated.quantity.neutral == 1 and not (ends[0] <= 0).any()
        bars = listings.bars_of(*(np.log(ends) if is_ratio else ends))
    units = FORECASTS if answer.question.rows == "forecast" else ROWS
    return Listing(
        "",
        units if answer.over == "rows" else ":".join(answer.id_columns),
        answer.ids,
        stated.words.names(answer.id_columns, answer.ids, answer.labels),
        stated.nouns,
        [*columns, *_doubt_columns(stated)],
        stated.order,
        count if count <= FEW_ENTRIES else MOST_ENTRIES,
        stated.question,
        stated.unit,
        bars=bars,
        name_heading=stated.words.row_heading if answer.over == "rows" else "",
    )


def _probability_columns(stated: Stated) -> Iterator[ListingColumn]:
    answer = stated.answer
    yield listings.as_percent("probability", stated.columns["value"])
    if answer.question.fdr:
        passes = np.isin(np.arange(len(answer.ids)), answer.passing)
        yield listings.as_levels("passes", passes, NO_OR_YES)
    if stated.under_priors:
        yield listings.as_percent("under other priors", *stated.under_priors)


def _estimate_columns(stated: Stated) -> Iterator[ListingColumn]:
    shown, form = stated.columns, stated.format
    places = listings.places_for(form, shown["value"], shown["uncertainty"])
    end_places = 0 if stated.has_whole_ends and form.decimals is None else places
    name = "median" if stated.answer.statistic == "median" else "estimate"
    heading = stated.unit if stated.asked.as_ratio else form.heading(name)
    is_whole = stated.has_whole_ends and np.array_equal(shown["value"], shown["value"].round())
    places = (
        end_places if is_whole else min(places, 1) if stated.quantity.sort == "rank" else places
    )
    yield listings.in_format(heading, form.bare, places, shown["value"])
    if not stated.is_constant:
        ends = shown["lower"], shown["upper"]
        yield listings.in_format(range_heading(stated.interval), form.bare, end_places, *ends)
    if stated.under_priors:
        yield listings.in_format("under other priors", form.bare, places, *stated.under_priors)


def _doubt_columns(stated: Stated) -> Iterator[ListingColumn]:
    own, is_chance = stated.answer.columns, stated.answer.kind == "probability"
    for key, heading in CHANCES.items():
        if key in own and (own[key] > 0).any():
            yield listings.as_percent(heading, own[key])
    if stated.is_constant or stated.is_exact.all():
        return
    # An error has one digit, so its logarithm sorts the errors into a few grains.
    error = stated.columns["mcse"] * (100 if is_chance else stated.format.scale)
    least, least_text = (0.05, "under 0.1") if is_chance else (1e-300, "none")
    logs = np.log10(error.clip(least))

    def text(log: float) -> str:
        return least_text if 10**log < 2 * least else f"±{one_digit(10**log)}"

    yield ListingColumn("Monte Carlo error" + " (points)" * is_chance, [Numbers(logs, text, 0.01)])
