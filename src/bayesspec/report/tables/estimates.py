"""The listings of rows, forecasts, levels and groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.row_table import RowTable, share_column
from bayesspec.analysis.study import CurveLine, Study
from bayesspec.questions.summaries import Columns
from bayesspec.report.tables import listings
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing, ListingColumn
from bayesspec.report.words.formats import RATIO, WHOLE, Format
from bayesspec.report.words.run import range_heading
from bayesspec.report.words.vocabulary import Vocabulary, capitalised, plural

# A listing with few entries is shown whole, and a longer one starts with its first few.
FEW_ROWS, FEW_ENTRIES, MOST_ENTRIES = 30, 20, 10
LONGEST_HEADING = 24
# Case mix matters where expected values spread over this share of the estimates' range.
CASE_MIX = 0.4
NO_OR_YES = ("no", "yes")
AGAINST_AVERAGE = "against an average side"


def best_first(values: NDArray, words: Vocabulary) -> NDArray:
    return np.argsort(values if words.better == "lower" else -values, kind="stable")


def value_name(study: Study, words: Vocabulary) -> str:
    """What the outcome's axis is called."""
    outcome = study.model.outcome
    first, second = (getattr(study.spec.data, key) for key in outcome.keys)
    if outcome.levels and not words.value:
        return f"score per {second or 'trial'}" if outcome.is_total else f"{first} score"
    if words.value or not outcome.is_count:
        return words.value or str(first)
    if second is None:
        return f"share with {first}"
    return " / ".join(part if " " not in part else f"({part})" for part in (first, second))


def estimate_listing(study: Study, words: Vocabulary, ranks: Columns | None = None) -> Listing:
    assert study.estimates is not None
    model, numbers = study.model, study.estimates.numbers
    widths = numbers["upper"] - numbers["lower"]
    is_useful = model.family.scales and np.ptp(numbers["curve"]) > np.median(widths) / 10
    others = {"observed": ["observed"]} | ({"curve": ["curve"]} if is_useful else {})
    return _listing("Estimates", ROWS, study.estimates, others, ranks, study, words)


def forecast_listing(study: Study, words: Vocabulary) -> Listing:
    assert study.forecasts is not None
    heading = f"outcome's {range_heading(study.spec.inference.interval)}"
    others = {heading: ["observed_lower", "observed_upper"], "outcome": ["observed"]}
    made = _listing("Forecasts", FORECASTS, study.forecasts, others, None, study, words)
    is_outside = study.forecasts.numbers["extrapolated"]
    flags = [listings.as_levels("extrapolated", is_outside, NO_OR_YES)] if is_outside.any() else []
    return replace(made, columns=[*made.columns, *flags])


def level_lines(study: Study) -> list[CurveLine]:
    """The curve at each level of each factor, or of each column that has only two values."""
    lines = (line for line in study.curves if line.predictor and line.group is None)
    return [line for line in lines if line.at.dtype == object or len(line.at) == 2]


def level_names(line: CurveLine, words: Vocabulary) -> NDArray:
    names = [
        at if isinstance(at, str) else words.format_of(line.predictor).exact(at) for at in line.at
    ]
    return np.array(NO_OR_YES if line.at.tolist() == [0, 1] else names, object)


def level_listing(line: CurveLine, study: Study, words: Vocabulary) -> Listing:
    name, names = line.predictor, level_names(line, words)
    table = RowTable({name: names}, names, line.numbers | {"estimate": line.numbers["curve"]})
    made = _listing(f"By {name}", name, table, {}, None, study, words)
    return replace(made, nouns=("level", "levels"), name_heading=name)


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
    name = ":".join(groups.names)
    if "estimate" not in groups.numbers:
        return ""
    if are_sides(groups, study):
        return (
            "Each estimate is against an average side, with nothing else to favour either, such "
            f"as being at home. The data are from that side's view, in all its {words.rows}."
        )
    if not has_case_mix(groups):
        return f"Each value is an average over that {name}'s own {words.rows}."
    return (
        f"The first columns and the ranks compare {plural(name)} like for like. The others are "
        f"averages over each one's own {words.rows}; expected is what a typical {name} would have."
    )


def effects_of(groups: RowTable, words: Vocabulary) -> tuple[str, Format, NDArray]:
    """Each group against a typical one, as it is quoted: (estimate, low, high; group)."""
    key = "ratio" if "ratio" in groups.numbers else "effect"
    ends = np.array([groups.numbers[f"{key}{end}"] for end in ("", "_lower", "_upper")])
    if key == "ratio":
        return words.ratio, RATIO, ends
    return words.format.of_difference.heading("difference"), words.format.of_difference, ends


def group_listing(table: RowTable, study: Study, words: Vocabulary) -> Listing:
    name, numbers, is_mixed = ":".join(table.names), table.numbers, has_case_mix(table)
    others = {"observed": ["observed"]} | ({"expected": ["expected"]} if is_mixed else {})
    title = f"By {name}" if plural(name) == f"{name} groups" else capitalised(plural(name))
    ranks = numbers if "rank" in numbers else None
    made = _listing(title, name, table, others, ranks, study, words)
    columns = list(made.columns)
    if not np.array_equal(numbers["rows"], table.data.get("trials", [])):
        columns.append(listings.in_format(words.rows, WHOLE, 0, numbers["rows"]))
    note = _group_note(table, study, words)
    made = replace(made, nouns=(name, plural(name)), name_heading=name, columns=columns, note=note)
    if are_sides(table, study):
        columns[0] = replace(columns[0], heading=words.format.heading(AGAINST_AVERAGE))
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
        subject=f"Against a typical {name}",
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
    for level in study.model.outcome.levels.names if study.model.outcome.levels else ():
        if (shares := numbers.get(share_column(level))) is not None:
            columns.append(listings.as_percent(f"true share of {level}", shares))
    if ranks:
        ends = (rank_from_best(ranks, end, words) for end in ("_lower", "_upper"))
        heading = "likely rank" + ", like for like" * ("effect" in numbers)
        columns.append(listings.in_format(heading, WHOLE, 0, *ends))
    has_ends, ids = "estimate" in numbers, np.column_stack([*table.names.values()])
    order = best_first(numbers[lead], words) if lead else np.arange(count)
    if len(table.names) == 1 and words.format_of(*table.names).is_date:
        # What is known starts with the latest day, and what is forecast with the next.
        order = np.argsort(ids[:, 0])[:: 1 if units == FORECASTS else -1]
    return Listing(
        title,
        units,
        ids,
        words.names([*table.names], ids, table.labels),
        (words.row, words.rows),
        [column for column in columns if not column.is_blank],
        order,
        count if count <= FEW_ROWS else MOST_ENTRIES,
        capitalised(("forecast " * (units == FORECASTS)) + words.true_value)
        if has_ends
        else "Observed",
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


def _column(
    heading: str, keys: list[str], table: RowTable, study: Study, form: Format, places: int
) -> ListingColumn:
    """A row's rating is named by its level. A ranged count is left to the column of counts."""
    outcome, parts = study.model.outcome, [table.numbers[key] for key in keys]
    if (levels := outcome.levels) and outcome.keys[0] in table.data and "observed" in keys[0]:
        codes = (np.interp(part, levels.scores, range(len(levels.names))) for part in parts)
        named = [listings.as_levels(heading, own.round(), levels.names).parts[0] for own in codes]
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
    """As in the data file, unless the spec computes it."""
    written = str(getattr(study.spec.data, key) or "")
    is_name = written.replace(" ", "").replace("_", "").isalnum() and not written[0].isdigit()
    return written if is_name and len(written) <= LONGEST_HEADING else key


def _data_columns(table: RowTable, study: Study) -> Iterator[ListingColumn]:
    outcome = study.model.outcome
    for key in outcome.keys if outcome.is_count else outcome.keys[1:]:
        parts = [table.data[each] for each in (key, f"{key}_high") if each in table.data]
        # Where every size is 1, the observed value is the count.
        if parts and (len(parts) > 1 or (table.data[outcome.keys[1]] != 1).any()):
            yield listings.as_given(data_heading(study, key), *parts)
    if "count" in table.data:
        yield listings.as_given(data_heading(study, "count"), table.data["count"])
