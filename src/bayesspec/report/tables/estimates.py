"""The listings of rows, forecasts, levels and groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.row_table import RowTable, share_column
from bayesspec.analysis.study import CurveLine, Study
from bayesspec.messages import Message
from bayesspec.questions.contributions import TINY
from bayesspec.questions.summaries import Columns
from bayesspec.report.tables import listings
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, ListingColumn
from bayesspec.report.words.formats import RATIO, WHOLE, Format
from bayesspec.report.words.language import _
from bayesspec.report.words.run import range_heading, words_of
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

# A listing with few entries is shown whole, and a longer one starts with its first few.
FEW_ROWS, FEW_ENTRIES, MOST_ENTRIES = 30, 20, 10
LONGEST_HEADING = 24
# Case mix matters where expected values spread over this share of the estimates' range.
CASE_MIX = 0.4
AGAINST_AVERAGE = Message("against an average side")
KEYS = {
    "successes": Message("successes"),
    "trials": Message("trials"),
    "events": Message("events"),
    "exposure": Message("exposure"),
    "se": Message("standard error"),
    "weight": Message("weight"),
    "count": Message("count"),
}


def best_first(values: NDArray, words: Vocabulary) -> NDArray:
    return np.argsort(values if words.better == "lower" else -values, kind="stable")


def value_name(study: Study, words: Vocabulary) -> str:
    """What the outcome's axis is called."""
    outcome = study.model.outcome
    stated = (getattr(study.spec.data, key) for key in outcome.keys)
    first, second = (words.column(key) if isinstance(key, str) else "" for key in stated)
    if outcome.levels and not words.value and outcome.is_total:
        return _("score per {trial}", trial=second or _("trial"))
    if outcome.levels and not words.value:
        return _("{rating} score", rating=first)
    if words.value or not outcome.is_count:
        return words.value or first
    if not second:
        return _("share with {outcome}", outcome=first)
    return " / ".join(part if " " not in part else f"({part})" for part in (first, second))


def estimate_listing(study: Study, words: Vocabulary, ranks: Columns | None = None) -> Listing:
    """Rows whose estimates are far less sure than most come last, since they lead by luck."""
    assert study.estimates is not None
    model, numbers = study.model, study.estimates.numbers
    widths, others = numbers["upper"] - numbers["lower"], {_("observed"): ["observed"]}
    if model.family.scales and np.ptp(numbers["curve"]) > np.median(widths) / 10:
        others[_("expected")] = ["curve"]
    made = _listing(_("Estimates"), ROWS, study.estimates, others, ranks, study, words)
    sizes = np.concatenate([fit.model.rows.size for fit in study.fits])
    is_thin = (TINY * sizes <= np.median(sizes)) & (widths > np.median(widths))
    is_thin = is_thin[made.order] & model.outcome.is_count
    if made.first == len(widths) or not is_thin[: made.first].any():
        return made
    note = _("{rows} with very little data come last.", rows=capitalised(words.rows))
    return replace(made, order=made.order[np.argsort(is_thin, kind="stable")], note=note)


def forecast_listing(study: Study, words: Vocabulary) -> Listing:
    assert study.forecasts is not None
    heading = _("outcome's {range}", range=range_heading(study.spec.inference.interval))
    others = {heading: ["observed_lower", "observed_upper"], _("outcome"): ["observed"]}
    made = _listing(_("Forecasts"), FORECASTS, study.forecasts, others, None, study, words)
    is_outside = study.forecasts.numbers["extrapolated"]
    flag = listings.as_levels(_("extrapolated"), is_outside, [_("no"), _("yes")])
    return replace(made, columns=[*made.columns, flag]) if is_outside.any() else made


def level_lines(study: Study) -> list[CurveLine]:
    """The curve at each level of each factor, or of each column that has only two values."""
    lines = (line for line in study.curves if line.predictor and line.group is None)
    return [line for line in lines if line.at.dtype == object or len(line.at) == 2]


def level_names(line: CurveLine, words: Vocabulary) -> NDArray:
    column, is_switch = line.predictor, line.at.tolist() == [0, 1]
    values = [at if isinstance(at, str) else words.format_of(column).exact(at) for at in line.at]
    plain = [_("no"), _("yes")] if is_switch else values
    named = (words.level_name(column, str(at)) for at in line.at)
    return np.array([name or own for name, own in zip(named, plain, strict=True)], object)


def level_listing(line: CurveLine, study: Study, words: Vocabulary) -> Listing:
    name, names = line.predictor, level_names(line, words)
    table = RowTable({name: names}, names, line.numbers | {"estimate": line.numbers["curve"]})
    title = _("By {column}", column=words.column(name))
    made = _listing(title, name, table, {}, None, study, words)
    return replace(made, nouns=(_("level"), _("levels")), name_heading=words.column(name))


def has_case_mix(groups: RowTable) -> bool:
    """Whether groups' rows differ enough in kind that only their effects are comparable."""
    numbers = groups.numbers
    return "expected" in numbers and np.ptp(numbers["expected"]) > CASE_MIX * np.ptp(
        numbers["estimate"]
    )


def are_sides(groups: RowTable, study: Study) -> bool:
    """Whether they are those of a `versus`. The outcome's name then suits only the first side."""
    latents = study.model.curve.latents
    return any(study.groups.get(t.grouping) is groups for t in latents if t.spec.has_sides)


def _group_note(groups: RowTable, study: Study, words: Vocabulary) -> str:
    group, many = words.nouns(":".join(groups.names))
    slots = {"group": group, "groups": many, "rows": words.rows}
    if "estimate" not in groups.numbers:
        return ""
    if are_sides(groups, study):
        return _(
            "Each estimate is against an average side, with nothing else to favour either, such "
            "as being at home. The data are from that side's view, in all its {rows}.",
            **slots,
        )
    if not has_case_mix(groups):
        return _("Each value is an average over that {group}'s own {rows}.", **slots)
    return _(
        "The first columns and the ranks compare {groups} like for like. The others are averages "
        "over each one's own {rows}; expected is what a typical {group} would have.",
        **slots,
    )


def effects_of(groups: RowTable, words: Vocabulary) -> tuple[str, Format, NDArray]:
    """Each group against a typical one, as it is quoted: (estimate, low, high; group)."""
    key = "ratio" if "ratio" in groups.numbers else "effect"
    ends = np.array([groups.numbers[f"{key}{end}"] for end in ("", "_lower", "_upper")])
    if key == "ratio":
        return words.ratio, RATIO, ends
    return words.format.of_difference.heading(_("difference")), words.format.of_difference, ends


def group_listing(table: RowTable, study: Study, words: Vocabulary) -> Listing:
    name, numbers, is_mixed = ":".join(table.names), table.numbers, has_case_mix(table)
    others = {_("observed"): ["observed"]} | ({_("expected"): ["expected"]} if is_mixed else {})
    nouns = words.nouns(name)
    title = _("By {column}", column=nouns[0])
    ranks = numbers if "rank" in numbers else None
    made = _listing(title, name, table, others, ranks, study, words)
    columns = list(made.columns)
    if words.rows not in (column.heading for column in columns):
        columns.append(listings.in_format(words.rows, WHOLE, 0, numbers["rows"]))
    note = _group_note(table, study, words)
    made = replace(made, nouns=nouns, name_heading=nouns[0], columns=columns, note=note)
    if are_sides(table, study):
        columns[0] = replace(columns[0], heading=words.format.heading(_(AGAINST_AVERAGE)))
        made = replace(made, columns=columns, subject=capitalised(AGAINST_AVERAGE))
    if not is_mixed:
        return made
    measure, form, ends = effects_of(table, words)
    places = listings.places_for(form, ends[0], (ends[2] - ends[1]) / 4)
    first = [
        listings.in_format(measure, form.bare, places, ends[0]),
        listings.in_format(columns[1].heading, form.bare, places, *ends[1:]),
    ]
    return replace(
        made,
        columns=[*first, columns[0], *columns[2:]],
        order=best_first(ends[0], words),
        subject=_("Against a typical {group}", group=nouns[0]),
        unit=measure,
        bars=listings.bars_of(*(numbers[f"effect{end}"] for end in ("_lower", "", "_upper"))),
    )


def _listing(
    title: str,
    units: str,
    table: RowTable,
    others: dict[str, list[str]],
    ranks: Columns | None,
    study: Study,
    words: Vocabulary,
) -> Listing:
    """True values with their ranges, then `others` on the same scale, ranks, and the data."""
    numbers, form, count = table.numbers, words.format, len(table.labels)
    lead = next((key for key in ("estimate", "observed") if key in numbers), None)
    uncertainties = (numbers["upper"] - numbers["lower"]) / 4 if "upper" in numbers else None
    places = listings.places_for(form, numbers[lead], uncertainties) if lead else 0
    wanted = {form.heading(words.true_value): ["estimate"]}
    wanted |= {range_heading(study.spec.inference.interval): ["lower", "upper"]} | others
    columns = [
        _column(heading, keys, table, study, form.bare, places)
        for heading, keys in wanted.items()
        if keys[0] in numbers
    ]
    columns += _data_columns(table, study)
    levels = study.model.outcome.levels
    for level, name in zip(levels.names if levels else (), words.outcome_levels, strict=True):
        if (shares := numbers.get(share_column(level))) is not None:
            heading = _("true share of {level}", level=name)
            columns.append(listings.as_percent(heading, shares))
    if ranks:
        ends = (rank_from_best(ranks, end, words) for end in ("_lower", "_upper"))
        heading = _("likely rank, like for like") if "effect" in numbers else _("likely rank")
        columns.append(listings.in_format(heading, WHOLE, 0, *ends))
    has_ends, ids = "estimate" in numbers, np.column_stack([*table.names.values()])
    order = best_first(numbers[lead], words) if lead else np.arange(count)
    if len(table.names) == 1 and words.format_of(*table.names).is_date:
        # What is known starts with the latest day, and what is forecast with the next.
        order = np.argsort(ids[:, 0])[:: 1 if units == FORECASTS else -1]
    subject = words.true_value
    if units == FORECASTS:
        subject = _("forecast {value}", value=subject)
    return Listing(
        title,
        units,
        ids,
        words.names_in(table),
        (words.row, words.rows),
        [column for column in columns if not column.is_blank],
        order,
        count if count <= FEW_ROWS else MOST_ENTRIES,
        capitalised(subject if has_ends else _("observed")),
        form.unit,
        bars=listings.bars_of(*(numbers[k] for k in ("lower", "estimate", "upper")))
        if has_ends
        else None,
        name_heading=words.row_heading,
        leads_a_view=True,
    )


def observed_ends(table: RowTable, study: Study) -> NDArray | None:
    """The least and the most that each observed value may be, if any is known only as a range."""
    outcome = study.model.outcome
    key, size = outcome.keys
    if f"{key}_high" not in table.data:
        return None
    ends = np.array([table.data[key], table.data[f"{key}_high"]])
    return outcome.observed(ends, np.where(table.data[size] > 0, table.data[size], np.nan))


def observed_column(table: RowTable, study: Study, form: Format, places: int) -> ListingColumn:
    return _column("", ["observed"], table, study, form, places)


def _column(
    heading: str, keys: list[str], table: RowTable, study: Study, form: Format, places: int
) -> ListingColumn:
    """A row's rating is named by its level. A ranged count is left to the column of counts."""
    outcome, parts = study.model.outcome, [table.numbers[key] for key in keys]
    if (levels := outcome.levels) and outcome.keys[0] in table.data and "observed" in keys[0]:
        codes = (np.interp(part, levels.scores, range(len(levels.names))) for part in parts)
        names = words_of(study).outcome_levels
        named = [listings.as_levels(heading, own.round(), names).parts[0] for own in codes]
        return ListingColumn(heading, named)
    if keys != ["observed"]:
        return listings.in_format(heading, form, places, *parts)
    if not outcome.is_count and (ends := observed_ends(table, study)) is not None:
        return listings.as_ranges(heading, form, max(places, 0), *ends)
    return listings.in_format(heading, form, max(places, 0), *parts)


def rank_from_best(ranks: Columns, end: str, words: Vocabulary) -> NDArray:
    """Ranks come with 1 as the highest, and are shown with 1 as the best."""
    if words.better != "lower":
        return ranks[f"rank{end}"]
    other = {"": "", "_lower": "_upper", "_upper": "_lower"}[end]
    return np.isfinite(ranks["rank"]).sum() + 1 - ranks[f"rank{other}"]


def data_heading(study: Study, key: str) -> str:
    """As readers call the data's column, unless the spec computes it."""
    written, words = str(getattr(study.spec.data, key) or ""), Vocabulary.of_words(study.spec.words)
    if key in ("trials", "exposure") and written in ("", "1"):  # So a sum of them counts rows.
        return words.rows if study.spec.words.row else _(KEYS[key])
    is_name = written.replace(" ", "").replace("_", "").isalnum() and not written[0].isdigit()
    is_shown = words.is_named(written) or (is_name and len(written) <= LONGEST_HEADING)
    return words.column(written) if is_shown else _(KEYS[key])


def _data_columns(table: RowTable, study: Study) -> Iterator[ListingColumn]:
    outcome = study.model.outcome
    for key in outcome.keys if outcome.is_count else outcome.keys[1:]:
        parts = [table.data[each] for each in (key, f"{key}_high") if each in table.data]
        # Where every size is 1, the observed value is the count.
        if parts and (len(parts) > 1 or (table.data[outcome.keys[1]] != 1).any()):
            yield listings.as_given(data_heading(study, key), *parts)
    if "count" in table.data:
        yield listings.as_given(data_heading(study, "count"), table.data["count"])
