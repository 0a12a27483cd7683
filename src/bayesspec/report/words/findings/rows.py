"""Findings about the fitted rows and the forecast ones."""

from collections.abc import Sequence

from bayesspec.checks.findings import Some
from bayesspec.data.record import Loss
from bayesspec.errors import listed
from bayesspec.report.words.findings.table import MOST_NAMED, Said, Wordings, some_of
from bayesspec.report.words.inputs import loss_text
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()
MOST_NEW = 12


@WORDINGS.of("rare events")
def _rare_events(
    words: Vocabulary, counted_as: str, expected: float | None, fewest: int, remedy: str | None
) -> Said:
    fact = (
        f"all rows together have fewer than {fewest}"
        if expected is None
        else f"a typical row is expected to have only {expected:.2g}"
    )
    advice = "state a prior that you can defend"
    if expected:  # Where all rows together have too few, adding them up changes nothing.
        advice = f"add up rows that are alike, with `data.id` and `data.sum`, or {advice}"
    return (
        f"{counted_as.capitalize()} are very rare: {fact}. The prior, more than the data, "
        "decides the estimates.",
        f"{capitalised(remedy or advice)}.",
    )


@WORDINGS.of("unconnected")
def _unconnected(words: Vocabulary, sets: Sequence[Sequence[str]]) -> Said:
    named = listed((f"({listed(sides, MOST_NAMED)})" for sides in sets), MOST_NAMED)
    return (
        f"The sides fall into {len(sets):,} unconnected sets, which never meet: {named}. "
        "Answers and ranks across sets assume that the sets are equally strong.",
        "Compare sides within one set only, or add games between the sets.",
    )


@WORDINGS.of("loss", "left out")
def _loss(words: Vocabulary, loss: Loss) -> Said:
    message, advice = loss_text(loss)
    return f"{capitalised(message)}.", f"{capitalised(advice)}."


@WORDINGS.of("most left out", "left out")
def _most_left_out(words: Vocabulary, step: str, rows: int, of: int) -> Said:
    return (
        f"`data.{step}` leaves out {rows:,} of {words.counted(of)} ({rows / of:.0%}), "
        "so the answers are about the others alone.",
        "If that is meant, say so where you quote them. To fit them all and ask about some, "
        "move the condition to the question's `where`.",
    )


@WORDINGS.of("no outcome", "left out")
def _no_outcome(words: Vocabulary, rows: Some, key: str) -> Said:
    return (
        f"{some_of(rows, words.rows)} {'has' if len(rows) == 1 else 'have'} no {key}.",
        "Their estimates come from the curve alone. Questions leave them out, unless a stated "
        "weight, as in `mean(true value, weight=N)`, counts them.",
    )


@WORDINGS.of("learn from", "left out")
def _learn_from(words: Vocabulary, rows: int, of: int) -> Said:
    return (
        f"The prior and the curve are learned from the {rows:,} of {words.counted(of)} "
        "that meet `model.learn_from`.",
        "The others are updated by their own outcomes, as if they were like those.",
    )


@WORDINGS.of("no mean")
def _no_mean(words: Vocabulary, rows: Some) -> Said:
    return (
        f"For {some_of(rows, f'forecast {words.rows}')}, the tail is so long that the mean "
        "does not settle.",
        "Their `estimate` is the median, and they have no `sd`.",
    )


@WORDINGS.of("no forecast")
def _no_forecast(words: Vocabulary, groups: Some) -> Said:
    return (
        f"Groups with no fitted rows get no forecast: {listed(groups.labels, 8)}.",
        "To forecast new groups, use a group term in place of `separately`.",
    )


@WORDINGS.of("new groups")
def _new_groups(words: Vocabulary, groupings: Sequence[str], groups: Some) -> Said:
    return (
        f"No fitted row has {len(groups):,} of the forecast's {groups.total:,} values of "
        f"{' and '.join(groupings)}: {listed(groups.labels, MOST_NEW)}.",
        "Each is forecast as an unknown one of its kind."
        + " `new_groups` in answers.json lists them all." * (len(groups) > MOST_NEW),
    )


@WORDINGS.of("new ids", "new groups")
def _new_ids(words: Vocabulary, rows: Some) -> Said:
    return (
        f"No fitted row has the id of {len(rows):,} of {rows.total:,} forecast rows: "
        f"{listed(rows.labels, MOST_NEW)}.",
        "Each is a new draw around the curve."
        + " `new_groups` in answers.json lists them all." * (len(rows) > MOST_NEW),
    )


@WORDINGS.of("near misses", "new groups")
def _near_misses(words: Vocabulary, pairs: Sequence[tuple[str, str]]) -> Said:
    named = listed((f"{name} (like {match})" for name, match in pairs), MOST_NEW)
    return (
        f"Names in the forecast are taken as new, but resemble fitted ones: {named}.",
        "If two are one, spell them alike. List those that are really new in `forecast.new`.",
    )


@WORDINGS.of("forecast extrapolated", "extrapolated")
def _forecast_extrapolated(words: Vocabulary, rows: Some) -> Said:
    return (
        f"{len(rows):,} of {rows.total:,} forecast rows lie beyond the fitted range, "
        f"where the curve is a guess: {listed(map(words.row_name, rows.labels), MOST_NAMED)}.",
        "forecasts.csv marks them as `extrapolated`.",
    )


@WORDINGS.of("shared id")
def _shared_id(words: Vocabulary, rows: Some) -> Said:
    return (
        "Forecast rows have other predictors than the fitted rows with the same id, but keep "
        f"those rows' true values: {listed(rows.labels, MOST_NAMED)}.",
        "To let the curve move them, add a column that changes, such as a year, to `data.id`.",
    )
