"""Findings about the fitted rows and the forecast ones."""

import math
from collections.abc import Sequence

from bayesspec.checks.findings import Some
from bayesspec.data.ranges import range_in
from bayesspec.data.record import Loss
from bayesspec.data.table import yaml_key
from bayesspec.errors import listed
from bayesspec.report.words.findings.table import (
    MOST_NAMED,
    Said,
    Wordings,
    as_sentence,
    column_text,
    row_names,
    rows_out_of,
    size_noun,
    some_rows,
)
from bayesspec.report.words.language import _, all_of, ngettext, pgettext, sentences
from bayesspec.report.words.vocabulary import SIDE, Vocabulary

WORDINGS = Wordings()
MOST_NEW = 12
USUALLY_HIDDEN = (0, 9)  # the counts that a publisher withholds


def likenesses(pairs: Sequence[tuple[str, str]], most: int) -> str:
    return listed((_("{name} (like {match})", name=a, match=b) for a, b in pairs), most)


@WORDINGS.of("rare events")
def _rare_events(
    words: Vocabulary, counted_as: str, expected: float | None, fewest: int, remedy: str | None
) -> Said:
    outcomes = {
        "successes": pgettext("what is rare", "Successes"),
        "failures": pgettext("what is rare", "Failures"),
        "events": pgettext("what is rare", "Events"),
    }[counted_as]
    if expected is None:
        fact = _(
            "{outcomes} are very rare: all {rows} together have fewer than {count}.",
            outcomes=outcomes,
            rows=words.rows,
            count=fewest,
        )
    else:
        fact = _(
            "{outcomes} are very rare: a typical {row} is expected to have only {count:.2g}.",
            outcomes=outcomes,
            row=words.row,
            count=expected,
        )
    message = sentences(fact, _("The prior, more than the data, decides the estimates."))
    if remedy:
        return message, as_sentence(remedy)
    if not expected:  # Where all rows together have too few, adding them up changes nothing.
        return message, _("State a prior that you can defend.")
    return message, _(
        "Add up rows that are alike, with `data.id` and `data.sum`, or state a prior that you "
        "can defend."
    )


@WORDINGS.of("unconnected")
def _unconnected(words: Vocabulary, sets: Sequence[Sequence[str]]) -> Said:
    named = ([words.level(SIDE, side) for side in sides] for sides in sets)
    bracketed = (_("({names})", names=listed(sides, MOST_NAMED)) for sides in named)
    message = _(
        "The sides fall into {count:,} unconnected sets, which never meet: {sets}. "
        "Answers and ranks across sets assume that the sets are equally strong.",
        count=len(sets),
        sets=listed(bracketed, MOST_NAMED),
    )
    return message, _("Compare sides within one set only, or add games between the sets.")


@WORDINGS.of("loss", "left out")
def _loss(words: Vocabulary, loss: Loss) -> Said:
    some = rows_out_of(words, loss.rows, loss.of)
    columns = listed(column_text(words, name) for name in loss.columns)
    if loss.kind == "blanks":
        message = _(
            "{some} ({share:.0%}) were left out for a blank in {columns}; the answers are about "
            "the others, which may differ from them.",
            some=some,
            share=loss.rows / loss.of,
            columns=columns,
        )
        return message, _(
            "Under `data`, say what a blank stands for with `fill`, or if it is a hidden count, "
            "with `ranges: {ranges}`; if the rows are not wanted, leave them out with `skip`.",
            ranges='{"": [0, 9]}',
        )
    stated = ", ".join(f"{yaml_key(text)}: {_limits(text)}" for text in loss.texts)
    message = _(
        "The count in {columns} is hidden in {some}, and was read as a blank; hidden counts are "
        "usually the low ones, so the answers are likely to be biased.",
        columns=columns,
        some=some,
    )
    return message, _(
        "Fit them as ranges, with the publisher's limits: `ranges: {ranges}` under `data`.",
        ranges=f"{{{stated}}}",
    )


def _limits(text: str) -> list[int]:
    low, high = range_in(text) or USUALLY_HIDDEN
    return [int(low), int(10 * low + 9 if math.isinf(high) else high)]


@WORDINGS.of("most left out", "left out")
def _most_left_out(words: Vocabulary, step: str, rows: int, of: int) -> Said:
    message = _(
        "`data.{step}` leaves out {some} ({share:.0%}), so the answers are about the others alone.",
        step=step,
        some=rows_out_of(words, rows, of),
        share=rows / of,
    )
    advice = _(
        "If that is meant, say so where you quote them. To fit them all and ask about some, "
        "move the condition to the question's `where`."
    )
    return message, advice


@WORDINGS.of("no outcome", "left out")
def _no_outcome(words: Vocabulary, rows: Some, key: str) -> Said:
    message = ngettext(
        "{some} has no {size}.",
        "{some} have no {size}.",
        len(rows),
        some=some_rows(words, rows),
        size=size_noun(key),
    )
    advice = _(
        "Their estimates come from the curve alone. Questions leave them out, unless a stated "
        "weight, as in `mean(true value, weight=N)`, counts them."
    )
    return message, advice


@WORDINGS.of("learn from", "left out")
def _learn_from(words: Vocabulary, rows: int, of: int) -> Said:
    message = _(
        "The prior and the curve are learned from the {some} that meet `model.learn_from`.",
        some=rows_out_of(words, rows, of),
    )
    return message, _("The others are updated by their own outcomes, as if they were like those.")


@WORDINGS.of("no mean")
def _no_mean(words: Vocabulary, rows: Some) -> Said:
    message = _(
        "For {count:,} of {total:,} forecast {rows} ({names}), the tail is so long that the mean "
        "does not settle.",
        **_of_forecast(words, rows),
    )
    return message, _("Their `estimate` is the median, and they have no `sd`.")


def _of_forecast(words: Vocabulary, rows: Some, most: int = MOST_NAMED) -> dict[str, object]:
    names = row_names(words, rows.labels, most)
    return {"count": len(rows), "total": rows.total, "rows": words.rows, "names": names}


@WORDINGS.of("no forecast")
def _no_forecast(words: Vocabulary, groups: Some) -> Said:
    message = _(
        "Groups with no fitted {rows} get no forecast: {names}.",
        rows=words.rows,
        names=listed(groups.labels, 8),
    )
    return message, _("To forecast new groups, use a group term in place of `separately`.")


def _where_all_are(new: Some) -> str:
    return _("`new_groups` in `answers.json` lists them all.") * (len(new) > MOST_NEW)


@WORDINGS.of("new groups")
def _new_groups(words: Vocabulary, groupings: Sequence[str], groups: Some) -> Said:
    message = _(
        "No fitted {row} has {count:,} of the forecast's {total:,} values of {columns}: {names}.",
        row=words.row,
        count=len(groups),
        total=groups.total,
        columns=all_of(map(words.column, groupings)),
        names=listed((words.level(groupings[0], name) for name in groups.labels), MOST_NEW),
    )
    advice = _("Each is forecast as an unknown one of its kind.")
    return message, sentences(advice, _where_all_are(groups))


@WORDINGS.of("new ids", "new groups")
def _new_ids(words: Vocabulary, rows: Some) -> Said:
    message = _(
        "No fitted {row} has the id of {count:,} of {total:,} forecast {rows}: {names}.",
        row=words.row,
        **_of_forecast(words, rows, MOST_NEW),
    )
    return message, sentences(_("Each is a new draw around the curve."), _where_all_are(rows))


@WORDINGS.of("near misses", "new groups")
def _near_misses(words: Vocabulary, pairs: Sequence[tuple[str, str]]) -> Said:
    message = _(
        "Names in the forecast are taken as new, but resemble fitted ones: {names}.",
        names=likenesses(pairs, MOST_NEW),
    )
    return message, spell_alike("forecast")


def spell_alike(section: str) -> str:
    return _(
        "If two are one, spell them alike. List those that are really new in `{section}.new`.",
        section=section,
    )


@WORDINGS.of("forecast extrapolated", "extrapolated")
def _forecast_extrapolated(words: Vocabulary, rows: Some) -> Said:
    message = _(
        "{count:,} of {total:,} forecast {rows} lie beyond the fitted range, where the curve is a "
        "guess: {names}.",
        **_of_forecast(words, rows),
    )
    return message, _("`forecasts.csv` marks them as `extrapolated`.")


@WORDINGS.of("shared id")
def _shared_id(words: Vocabulary, rows: Some) -> Said:
    message = _(
        "Forecast {rows} have other predictors than the fitted ones with the same id, but keep "
        "their true values: {names}.",
        rows=words.rows,
        names=row_names(words, rows.labels),
    )
    advice = _(
        "To let the curve move them, add a column that changes, such as a year, to `data.id`."
    )
    return message, advice
