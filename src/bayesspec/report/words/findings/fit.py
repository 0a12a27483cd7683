"""Findings about how well the model fits."""

from collections.abc import Mapping, Sequence

from bayesspec.checks.findings import Some
from bayesspec.report.words.findings.outcomes import survival_keys
from bayesspec.report.words.findings.table import (
    Said,
    Wordings,
    add_to_curve,
    column_text,
    size_noun,
    some_rows,
)
from bayesspec.report.words.language import _, all_of, ngettext, sentences
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()


def _wider(family: str | None, is_outside: bool = False) -> str:
    if is_outside:
        return _(
            "They lie outside `model.learn_from`. To estimate them, remove `model.learn_from`, "
            "and put what sets them apart in `model.curve` or `model.scatter`."
        )
    if family is None:
        return _("Look for a mistake in the data, or for something that `model.curve` leaves out.")
    return _(
        "Write `prior: {family}` to let them differ more, "
        "or add what makes them differ to `model.curve`.",
        family=family,
    )


@WORDINGS.of("misfits", "fit")
def _misfits(
    words: Vocabulary, rows: Some, family: str | None, is_fixed: bool, is_outside: bool
) -> Said:
    some = some_rows(words, rows)
    message = _("The model fits {some} badly, beyond what chance explains.", some=some)
    if not is_fixed:
        return message, _wider(family, is_outside)
    if family:
        advice = _("Write `prior: {family}` to learn the prior from the data.", family=family)
        return message, advice
    return message, _("Check the data, or state a wider prior.")


@WORDINGS.of("scattered", "fit")
def _scattered(
    words: Vocabulary, unusual: int, rows: int, family: str | None, is_outside: bool
) -> Said:
    message = _(
        "The {rows} scatter more widely than the model expects: {count:,} of {total:,} "
        "lie outside its middle 90%, so intervals are too narrow.",
        rows=words.rows,
        count=unusual,
        total=rows,
    )
    return message, _wider(family, is_outside)


@WORDINGS.of("overdispersed", "fit")
def _overdispersed(words: Vocabulary, ratio: float, family: str | None) -> Said:
    message = _(
        "The {rows} vary {ratio:,.1f} times as much as the model allows (overdispersion), "
        "so intervals are too narrow.",
        rows=words.rows,
        ratio=ratio,
    )
    return message, _wider(family)


@WORDINGS.of("outlier", "fit")
def _outlier(words: Vocabulary, label: str, share: float) -> Said:
    message = _(
        "One {row} ({name}) lies far from the curve: it makes {share} of the noise, and pulls the "
        "curve toward itself.",
        row=words.row,
        name=words.row_name(label),
        share=percent(share),
    )
    advice = _(
        "Check it. If it is a mistake, correct it or leave it out with `data.where`. If such "
        "values do occur, write `likelihood: student-t` under `model`."
    )
    return message, advice


@WORDINGS.of("lever", "fit")
def _lever(words: Vocabulary, label: str, column: str, is_positive: bool) -> Said:
    message = _(
        "One {row} ({name}) lies so far out in {column} that it alone sets that slope.",
        row=words.row,
        name=words.row_name(label),
        column=column_text(words, column),
    )
    if is_positive:
        return message, _(
            "Check it, and write `log({column})` in its place in `model.curve`, or leave it out "
            "with `data.where`.",
            column=column,
        )
    return message, _(
        "Check it, and transform that predictor in `model.curve`, or leave it out with "
        "`data.where`."
    )


@WORDINGS.of("levels", "fit")
def _levels(words: Vocabulary, column: str, levels: int, term: str) -> Said:
    message = _(
        "Each of the {count:,} levels of {column} is estimated alone from little data, so the "
        "highest and the lowest are mostly luck.",
        count=levels,
        column=column_text(words, column),
    )
    return message, _("Write `{term}` in its place in `model.curve`, which pools them.", term=term)


@WORDINGS.of("shape", "fit")
def _shape(words: Vocabulary, distance: float) -> Said:
    message = _(
        "Outcomes do not have the shape that the model gives them, so the probability of a "
        "future one can be off by {points:.0f} points.",
        points=100 * distance,
    )
    advice = _(
        "Add what makes them differ to `model.curve`. A `value` may need another "
        "`model.likelihood`, or to be `events` if it is a count."
    )
    return message, advice


@WORDINGS.of("bend", "fit")
def _bend(words: Vocabulary, column: str, term: str, replaced: Sequence[str]) -> Said:
    message = _(
        "The curve misses a bend along {column}: {rows} lie above it in some stretches, "
        "and below it in others.",
        column=column_text(words, column),
        rows=words.rows,
    )
    if not replaced:
        return message, add_to_curve(term)
    old = all_of(f"`{each}`" for each in replaced)
    return message, _("Add `{term}` to `model.curve`, in place of {terms}.", term=term, terms=old)


@WORDINGS.of("cycle", "fit")
def _cycle(words: Vocabulary, column: str, unit: str, term: str) -> Said:
    times = {
        "year": _("the same time of every year"),
        "week": _("the same time of every week"),
        "day": _("the same time of every day"),
    }
    message = _(
        "The curve misses a cycle along {column}: {rows} lie above it at {time}.",
        column=column_text(words, column),
        rows=words.rows,
        time=times[unit],
    )
    return message, add_to_curve(term)


@WORDINGS.of("units", "fit")
def _units(words: Vocabulary, column: str, term: str) -> Said:
    message = _(
        "{rows} with the same {column} are alike, but the model takes them to be unrelated.",
        rows=words.rows,
        column=column_text(words, column),
    )
    return capitalised(message), add_to_curve(term)


@WORDINGS.of("cells", "fit")
def _cells(words: Vocabulary, outer: str, inner: str, may_nest: bool) -> Said:
    message = _(
        "{rows} with the same {outer} and {inner} are alike, beyond what each of the two explains.",
        rows=words.rows,
        outer=words.column(outer),
        inner=words.column(inner),
    )
    if not may_nest:
        return capitalised(message), add_to_curve(f"(1 | {outer}:{inner})")
    return capitalised(message), _(
        "If each {outer} has its own {inner} under a reused label, write `(1 | {outer}/{inner})` "
        "in place of their two terms. If they are crossed, add `(1 | {outer}:{inner})` to "
        "`model.curve`.",
        outer=outer,
        inner=inner,
    )


@WORDINGS.of("slopes", "fit")
def _slopes(words: Vocabulary, column: str, group: str, term: str) -> Said:
    message = _(
        "The effect of {column} differs from one {group} to another, but the model gives all the "
        "same.",
        column=column_text(words, column),
        group=column_text(words, group),
    )
    return message, add_to_curve(term)


@WORDINGS.of("runs", "fit")
def _runs(
    words: Vocabulary, column: str | None, by: Sequence[str], correlation: float, term: str | None
) -> Said:
    if column:
        along = column_text(words, column)
        rows = _("Neighbouring {rows} along {column}", rows=words.rows, column=along)
    else:
        rows = _("Neighbouring {rows} in the data", rows=words.rows)
    if by:
        rows = _("{rows} within each {group}", rows=rows, group=column_text(words, ":".join(by)))
    message = _(
        "{neighbours} miss the curve on the same side (correlation {correlation:.2f}), "
        "so intervals are too narrow.",
        neighbours=rows,
        correlation=correlation,
    )
    if term:
        return message, add_to_curve(term)
    return message, _(
        "If they share a subject, a site or a time, add a term for that column to "
        "`model.curve`, such as `(1 | subject)` or `drift(day)`."
    )


@WORDINGS.of("size", "fit")
def _size(words: Vocabulary, size: str, rises: bool, term: str) -> Said:
    slots = {"rows": words.rows, "column": column_text(words, size)}
    if rises:
        message = _(
            "Values rise with {column}, so the least precise {rows} are pulled "
            "toward a level that is not theirs.",
            **slots,
        )
    else:
        message = _(
            "Values fall with {column}, so the least precise {rows} are pulled "
            "toward a level that is not theirs.",
            **slots,
        )
    return message, add_to_curve(term)


@WORDINGS.of("unequal", "fit")
def _unequal(words: Vocabulary, column: str, term: str) -> Said:
    message = _(
        "How far {rows} scatter depends on {column}, but the model has one scatter for all, so "
        "some intervals are too narrow and others too wide.",
        rows=words.rows,
        column=column_text(words, column),
    )
    return message, _("Write `scatter: {term}` under `model`.", term=term)


@WORDINGS.of("stopped", "fit")
def _stopped(words: Vocabulary, column: str, size: str, keys: Mapping[str, str] | None) -> Said:
    message = _(
        "The counts suggest that each {row} was followed until its outcome. If so, its {size} and "
        "{column} are results of that outcome, and a curve in them distorts every other effect.",
        row=words.row,
        size=size_noun(size),
        column=column_text(words, column),
    )
    advice = _("Remove the terms in `{column}` from `model.curve`.", column=column)
    if not keys:
        return message, advice
    other = _(
        "To let the risk change with time, write `value: {value}` and `censored: {censored}` in "
        "place of `events` and `exposure`, and `likelihood: weibull` under `model`. Coefficients "
        "are then log ratios of times.",
        **survival_keys(keys),
    )
    return message, sentences(advice, other)


@WORDINGS.of("outside", "fit")
def _outside(words: Vocabulary, rows: int, is_above: bool, term: str | None) -> Said:
    if is_above:
        message = ngettext(
            "Taken together, the {rows} outside `model.learn_from` lies above the curve, so "
            "estimates there are pulled toward a level that is not theirs.",
            "Taken together, the {rows} outside `model.learn_from` lie above the curve, so "
            "estimates there are pulled toward a level that is not theirs.",
            rows,
            rows=words.counted(rows),
        )
    else:
        message = ngettext(
            "Taken together, the {rows} outside `model.learn_from` lies below the curve, so "
            "estimates there are pulled toward a level that is not theirs.",
            "Taken together, the {rows} outside `model.learn_from` lie below the curve, so "
            "estimates there are pulled toward a level that is not theirs.",
            rows,
            rows=words.counted(rows),
        )
    if term:
        advice = _("Add `{term}` to `model.curve`, and remove `model.learn_from`.", term=term)
        return message, advice
    return message, _("To estimate them, remove `model.learn_from`.")
