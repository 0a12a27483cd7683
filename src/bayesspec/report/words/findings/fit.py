"""Findings about how well the model fits."""

from collections.abc import Mapping, Sequence

from bayesspec.checks.findings import Some
from bayesspec.report.words.findings.outcomes import as_survival
from bayesspec.report.words.findings.table import Said, Wordings, some_of
from bayesspec.report.words.numerals import percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

WORDINGS = Wordings()


def _wider(family: str | None, is_outside: bool = False) -> str:
    if is_outside:
        return (
            "They lie outside `model.learn_from`. To estimate them, remove `model.learn_from`, "
            "and put what sets them apart in `model.curve` or `model.scatter`."
        )
    if family is None:
        return "Look for a mistake in the data, or for something that `model.curve` leaves out."
    return (
        f"Write `prior: {family}` to let them differ more, "
        "or add what makes them differ to `model.curve`."
    )


@WORDINGS.of("misfits", "fit")
def _misfits(
    words: Vocabulary, rows: Some, family: str | None, is_fixed: bool, is_outside: bool
) -> Said:
    return (
        f"The model fits {some_of(rows, words.rows)} badly, beyond what chance explains.",
        f"Write `prior: {family}` to learn the prior from the data."
        if is_fixed and family
        else "Check the data, or state a wider prior."
        if is_fixed
        else _wider(family, is_outside),
    )


@WORDINGS.of("scattered", "fit")
def _scattered(
    words: Vocabulary, unusual: int, rows: int, family: str | None, is_outside: bool
) -> Said:
    return (
        f"The {words.rows} scatter more widely than the model expects: {unusual:,} of {rows:,} "
        "lie outside its middle 90%, so intervals are too narrow.",
        _wider(family, is_outside),
    )


@WORDINGS.of("overdispersed", "fit")
def _overdispersed(words: Vocabulary, ratio: float, family: str | None) -> Said:
    return (
        f"The {words.rows} vary {ratio:,.1f} times as much as `prior: none` allows "
        "(overdispersion), so intervals are too narrow.",
        _wider(family),
    )


@WORDINGS.of("outlier", "fit")
def _outlier(words: Vocabulary, label: str, share: float) -> Said:
    return (
        f"One {words.row} ({label}) lies far from the curve: it makes {percent(share)} of the "
        "noise, and pulls the curve toward itself.",
        "Check it. If it is a mistake, correct it or leave it out with `data.where`. If such "
        "values do occur, write `likelihood: student-t` under `model`.",
    )


@WORDINGS.of("lever", "fit")
def _lever(words: Vocabulary, label: str, column: str, is_positive: bool) -> Said:
    other = f"write `log({column})` in its place" if is_positive else "transform that predictor"
    return (
        f"One {words.row} ({label}) lies so far out in `{column}` that it alone sets that slope.",
        f"Check it, and {other} in `model.curve`, or leave it out with `data.where`.",
    )


@WORDINGS.of("levels", "fit")
def _levels(words: Vocabulary, column: str, levels: int, term: str) -> Said:
    return (
        f"Each of the {levels:,} levels of `{column}` is estimated alone from little data, so the "
        "highest and the lowest are mostly luck.",
        f"Write `{term}` in its place in `model.curve`, which pools them.",
    )


@WORDINGS.of("shape", "fit")
def _shape(words: Vocabulary, distance: float) -> Said:
    return (
        "Outcomes do not have the shape that the model gives them, so the probability of a "
        f"future one can be off by {100 * distance:.0f} points.",
        "Add what makes them differ to `model.curve`. A `value` may need another "
        "`model.likelihood`, or to be `events` if it is a count.",
    )


@WORDINGS.of("bend", "fit")
def _bend(words: Vocabulary, column: str, term: str, replaced: Sequence[str]) -> Said:
    instead = f", in place of `{'` and `'.join(replaced)}`" if replaced else ""
    return (
        f"The curve misses a bend along `{column}`: {words.rows} lie above it in some stretches, "
        "and below it in others.",
        f"Add `{term}` to `model.curve`{instead}.",
    )


@WORDINGS.of("cycle", "fit")
def _cycle(words: Vocabulary, column: str, unit: str, term: str) -> Said:
    return (
        f"The curve misses a cycle along `{column}`: {words.rows} lie above it at the same time "
        f"of every {unit}.",
        f"Add `{term}` to `model.curve`.",
    )


@WORDINGS.of("units", "fit")
def _units(words: Vocabulary, column: str, term: str) -> Said:
    return (
        f"{capitalised(words.rows)} with the same `{column}` are alike, but the model takes them "
        "to be unrelated.",
        f"Add `{term}` to `model.curve`.",
    )


@WORDINGS.of("cells", "fit")
def _cells(words: Vocabulary, outer: str, inner: str, may_nest: bool) -> Said:
    advice = f"add `(1 | {outer}:{inner})` to `model.curve`."
    if may_nest:
        advice = (
            f"if each {outer} has its own {inner} under a reused label, write "
            f"`(1 | {outer}/{inner})` in place of their two terms. If they are crossed, {advice}"
        )
    return (
        f"{capitalised(words.rows)} with the same {outer} and {inner} are alike, beyond what "
        "each of the two explains.",
        capitalised(advice),
    )


@WORDINGS.of("slopes", "fit")
def _slopes(words: Vocabulary, column: str, group: str, term: str) -> Said:
    return (
        f"The effect of `{column}` differs from one `{group}` to another, but the model gives "
        "all the same.",
        f"Add `{term}` to `model.curve`.",
    )


@WORDINGS.of("runs", "fit")
def _runs(
    words: Vocabulary, column: str | None, by: Sequence[str], correlation: float, term: str | None
) -> Said:
    where = f"along `{column}`" if column else "in the data"
    where += f" within each `{':'.join(by)}`" if by else ""
    return (
        f"Neighbouring {words.rows} {where} miss the curve on the same side "
        f"(correlation {correlation:.2f}), so intervals are too narrow.",
        f"Add `{term}` to `model.curve`."
        if term
        else "If they share a subject, a site or a time, add a term for that column to "
        "`model.curve`, such as `(1 | subject)` or `drift(day)`.",
    )


@WORDINGS.of("size", "fit")
def _size(words: Vocabulary, size: str, rises: bool, term: str) -> Said:
    size = size if "`" in size else f"`{size}`"
    return (
        f"{capitalised(words.rows)} with larger {size} have {'higher' if rises else 'lower'} "
        "values, so the least precise are pulled toward a level that is not theirs.",
        f"Add `{term}` to `model.curve`.",
    )


@WORDINGS.of("unequal", "fit")
def _unequal(words: Vocabulary, column: str, term: str) -> Said:
    return (
        f"How far {words.rows} scatter depends on `{column}`, but the model has one scatter for "
        "all, so some intervals are too narrow and others too wide.",
        f"Write `scatter: {term}` under `model`.",
    )


@WORDINGS.of("stopped", "fit")
def _stopped(words: Vocabulary, column: str, size: str, keys: Mapping[str, str] | None) -> Said:
    other = f" To let the risk change with time, {as_survival(keys)}" if keys else ""
    return (
        f"The counts suggest that each {words.row} was followed until its outcome. If so, its "
        f"{size} and `{column}` are results of that outcome, and a curve in them distorts every "
        "other effect.",
        f"Remove the terms in `{column}` from `model.curve`.{other}",
    )


@WORDINGS.of("outside", "fit")
def _outside(words: Vocabulary, rows: int, is_above: bool, term: str | None) -> Said:
    return (
        f"Taken together, the {words.counted(rows)} outside `model.learn_from` "
        f"{'lies' if rows == 1 else 'lie'} {'above' if is_above else 'below'} the curve, so "
        "estimates there are pulled toward a level that is not theirs.",
        f"Add `{term}` to `model.curve`, and remove `model.learn_from`."
        if term
        else "To estimate them, remove `model.learn_from`.",
    )
