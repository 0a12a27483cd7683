"""The sentences of each row's and group's view: what it comes to, and what it lacks.

There may be a hundred thousand, so these are templates, which the page's script fills in.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import GroupedRows
from bayesspec.analysis.row_table import RowTable
from bayesspec.report.page.blocks import Statements
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import are_sides, best_first, observed_column, rank_from_best
from bayesspec.report.tables.listings import FORECASTS, ROWS, ListingColumn
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.formats import WHOLE
from bayesspec.report.words.language import _, with_aside, with_unit
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.questions import condition_text, limits_of
from bayesspec.report.words.run import share_text
from bayesspec.report.words.vocabulary import naming_template

type Slots = Mapping[str, str | ListingColumn]

# Keeps the slots of a sentence open while another is put inside it.
OPEN = {key: f"{{{key}}}" for key in ("rank", "total", "share", "range", "limits")}


def statements_of(page: Page) -> Iterator[Statements]:
    """Of those that may open a unit's view, the first does."""
    if page.study.estimates is None:
        return
    groupings = page.exhibits.groupings
    for kind, table in ((ROWS, page.rows), (FORECASTS, page.study.forecasts)):
        if table and kind not in page.hidden:
            yield _of_rows(page, kind, table)
    for grouping in (each for each in groupings if each.is_modelled):
        yield _standing(page, grouping)
        yield from _like_for_like(page, grouping)
    for stated in (each for each in page.answers if not each.answer.is_single):
        yield from _of_answer(page, stated)
    yield from (_observed(page, each) for each in groupings if not each.is_modelled)
    yield from _no_forecast(page)


def _made(
    units: str,
    ids: NDArray,
    names: NDArray,
    noun: str,
    templates: Sequence[str],
    choice: NDArray | int,
    slots: Slots,
    opens: bool = True,
) -> Statements:
    """Units whose names are bare codes get their noun."""
    name = naming_template(names)
    texts = [template.replace("{name}", name) for template in templates]
    choice = np.broadcast_to(choice, len(ids)).astype(int)
    return Statements(units, ids, texts, choice, {"noun": noun, **slots}, opens)


def _of_table(
    page: Page,
    kind: str,
    table: RowTable,
    templates: Sequence[str],
    choice: NDArray | int,
    slots: Slots,
    opens: bool = True,
) -> Statements:
    noun = page.words.row if kind in (ROWS, FORECASTS) else page.words.column(kind)
    ids, names = np.column_stack([*table.names.values()]), page.words.names_in(table)
    return _made(kind, ids, names, noun, templates, choice, slots, opens)


def _estimates(page: Page, table: RowTable) -> dict[str, str | ListingColumn]:
    numbers, form = table.numbers, page.words.format
    uncertainties = (numbers["upper"] - numbers["lower"]) / 4
    places = listings.places_for(form, numbers["estimate"], uncertainties)
    slots: dict[str, str | ListingColumn] = {
        "true": page.words.true_value,
        "share": share_text(page.run.spec.inference.interval),
        "value": listings.in_format("", form, places, numbers["estimate"]),
        "range": listings.in_format("", form.bare, places, numbers["lower"], numbers["upper"]),
        "observed": observed_column(table, page.study, form, places),
    }
    if "expected" in numbers:
        slots["expected"] = listings.in_format("", form, places, numbers["expected"])
    return slots


def _of_rows(page: Page, kind: str, table: RowTable) -> Statements:
    templates = [
        _("For {name}, the {true} is about {value} ({share} range: {range})."),
        _(
            "For {name}, the {true} is about {value} ({share} range: {range}), "
            "where {observed} was observed."
        ),
    ]
    if kind == FORECASTS:
        templates = [
            _("For {name}, the {true} is forecast to be about {value} ({share} range: {range})."),
            _(
                "For {name}, the {true} was forecast to be about {value} ({share} range: {range}), "
                "and {observed} was then observed."
            ),
        ]
    is_seen = np.isfinite(table.numbers["observed"]) & page.has_observed(table)
    return _of_table(page, kind, table, templates, is_seen, _estimates(page, table))


def _standing(page: Page, grouping: GroupedRows) -> Statements:
    """How likely a group is to lie on its side of a typical one, its rank, and if that is clear."""
    words, table, interval = page.words, grouping.table, page.run.spec.inference.interval
    higher = table.numbers["chance_higher"]
    chance, count = np.maximum(higher, 1 - higher), len(higher)
    ranks = np.empty(count)
    ranks[best_first(table.numbers.get("effect", table.numbers["estimate"]), words)] = range(count)
    *claims, place = _claims(page, grouping)
    slots: dict[str, str | ListingColumn] = {}
    if "rank" in table.numbers:
        ends = (rank_from_best(table.numbers, end, words) for end in ("_lower", "_upper"))
        slots["range"] = listings.in_format("", WHOLE, 0, *ends)
        place = with_aside(place, _("and could truly be {range}"))
    frames = [
        _("{claim}; {place}, but chance alone could explain the gap."),
        _("{claim}; {place}, and chance alone is unlikely to explain the gap."),
    ]
    templates = [frame.format(claim=claim, place=place) for frame in frames for claim in claims]
    slots |= {
        "chance": listings.as_percent("", chance),
        "rank": listings.in_format("", WHOLE, 0, ranks + 1),
        "total": f"{count:,}",
        "measure": words.measure,
    }
    choice = 2 * (chance > (1 + interval) / 2) + (higher > 0.5)
    return _of_table(page, grouping.name, table, templates, choice, slots)


def _claims(page: Page, grouping: GroupedRows) -> tuple[str, str, str]:
    """For a group that is lower than a typical one, and for one that is higher; and its rank."""
    words, place = page.words, _("the estimate ranks {rank} of {total}")
    if are_sides(grouping.table, page.study):
        bad = _("The probability is {chance} that {name} is weaker than an average side")
        good = _("The probability is {chance} that {name} is stronger than an average side")
    # What is good for a side is bad for its opponent, and either may be this grouping.
    elif words.better and grouping.name not in words.sides:
        bad = _(
            "The probability is {chance} that {name} is worse than a typical {noun} in {measure}"
        )
        good = _(
            "The probability is {chance} that {name} is better than a typical {noun} in {measure}"
        )
    else:
        return (
            _(
                "The probability is {chance} that the {measure} is lower for {name} than for a "
                "typical {noun}"
            ),
            _(
                "The probability is {chance} that the {measure} is higher for {name} than for a "
                "typical {noun}"
            ),
            _("the estimate ranks {rank} of {total} from the lowest")
            if words.better == "lower"
            else _("the estimate ranks {rank} of {total} from the highest"),
        )
    return (good, bad, place) if words.better == "lower" else (bad, good, place)


def _like_for_like(page: Page, grouping: GroupedRows) -> Iterator[Statements]:
    table = grouping.table
    if "expected" in table.numbers and not are_sides(table, page.study):
        template = _(
            "Over its own {rows}, the {true} is about {value} ({share} range: {range}), "
            "where a typical {noun} would have {expected}."
        )
        slots = _estimates(page, table) | {"rows": page.words.rows}
        yield _of_table(page, grouping.name, table, [template], 0, slots, opens=False)


def _observed(page: Page, grouping: GroupedRows) -> Statements:
    """For a group that neither the model nor a question tells apart."""
    table, form = grouping.table, page.words.format
    places = listings.places_for(form, observed := table.numbers["observed"])
    template = _(
        "For {name}, the observed {measure} is {value}; the model has no estimate for it as a "
        "whole."
    )
    slots: Slots = {
        "measure": page.words.measure,
        "value": listings.in_format("", form, places, observed),
    }
    return _of_table(page, grouping.name, table, [template], np.isfinite(observed) - 1, slots)


def _of_answer(page: Page, stated: Stated) -> Iterator[Statements]:
    answer, listing = stated.answer, page.answer_listing(stated)
    made = listing.units, listing.ids, listing.names, stated.nouns[0]
    slots: dict[str, str | ListingColumn] = {
        "value": listing.columns[0],
        "question": stated.question,
    }
    if answer.question.fdr:
        yield _made(*made, *_on_the_list(stated, listing.columns[0]), opens=False)
    is_modelled = any(g.name == listing.units and g.is_modelled for g in page.exhibits.groupings)
    if answer.over == "rows" or is_modelled:
        return
    claim = _("For {name}, the answer to “{question}” is {value}")
    if stated.subject and answer.kind == "probability":
        claim = _("For {name}, the probability is {value} that {event}")
    elif stated.subject:
        claim = _("For {name}, {event} is about {value}")
    if answer.kind == "estimate" and not stated.is_constant:
        slots |= {"range": listing.columns[1], "share": share_text(stated.interval)}
        claim = _("{claim} ({share} range: {range})", claim=claim, **OPEN)
    if limits := limits_of(answer.question, page.words):
        claim = _("{claim}, {limits}", claim=claim, **OPEN)
    ranks = np.argsort(stated.order) + 1
    slots |= {"event": stated.subject or "", "limits": limits, "total": f"{len(ranks):,}"}
    slots |= {"rank": listings.in_format("", WHOLE, 0, ranks), "unit": stated.format.unit}
    template = _("{claim}; that ranks {rank} of {total}.", claim=claim, **OPEN)
    if stated.format.unit:
        template = template.replace("{value}", with_unit("{value}", "{unit}"))
    yield _made(*made, [template], np.isfinite(stated.columns["value"]) - 1, slots)


def _on_the_list(stated: Stated, column: ListingColumn) -> tuple[list[str], NDArray, Slots]:
    """A row that is off an `fdr` list needed the probability of the last one on it."""
    answer, rate = stated.answer, stated.answer.question.fdr or 0
    values, is_on = answer.columns["value"], np.zeros(len(answer.ids), bool)
    is_on[answer.passing] = True
    needed = values[is_on].min() if is_on.any() else 1 - rate
    templates = [
        _(
            "It is not on the list for “{question}”: its probability is {value}, and it needed "
            "{needed}."
        ),
        _("It is on the list for “{question}”, with a probability of {value}."),
        _("It just misses the list for “{question}”, which ends at a probability of {needed}."),
    ]
    codes, texts = column.parts[0].coded
    is_near = (np.array(texts) == percent(needed))[codes]
    slots: Slots = {"value": column, "question": stated.question, "needed": percent(needed)}
    return templates, np.where(is_on, 1, 2 * is_near), slots


def _no_forecast(page: Page) -> Iterator[Statements]:
    """For the groups of the first grouping that have no forecast, and for their rows."""
    later, forecast, words = page.study.forecasts, page.run.spec.forecast, page.words
    if later is None or forecast is None:
        return
    test = forecast.from_ or forecast.where
    slots = {"rows": words.rows, "test": condition_text(test, words) if test else ""}
    template = _(
        "It has no forecast, since it is not among those that the author asked to forecast."
    )
    if forecast.from_:
        template = _("It has no forecast: those are made only from {rows} where {test}.")
    elif forecast.where:
        template = _("It has no forecast: those are made only for {rows} where {test}.")
    ahead = {*zip(*later.names.values(), strict=True)}
    lacks = np.array([ids not in ahead for ids in zip(*page.rows.names.values(), strict=True)])
    groupings = [each for each in page.exhibits.groupings if each.values is None]
    for place, grouping in enumerate(groupings):
        has_one = np.isin(np.arange(len(grouping.table.labels)), grouping.forecast_members)
        lacks &= True if place else ~has_one[grouping.members].any(axis=0)
        yield _of_table(
            page, grouping.name, grouping.table, [template], -has_one.astype(int), slots, False
        )
    if forecast.from_ and not groupings:  # A forecast has another id than the row that it is from.
        template = _("Forecasts are made only from {rows} where {test}.")
    if ROWS not in page.hidden:
        yield _of_table(page, ROWS, page.rows, [template], lacks - 1, slots, opens=False)
