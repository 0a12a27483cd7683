"""Checks across keys, and of each expression's syntax.

They read the spec as it was written, so that they run even where its shape has other mistakes.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from bayesspec.errors import Place, Problem, SpecError, listed, place_of
from bayesspec.language.parse import parse
from bayesspec.spec.outcomes import KEYS, OUTCOME_KEYS, QUALIFIERS, changed_outcome, outcome_of

_EXPRESSIONS = (
    "data.skip", "data.define.*", "data.where", "model.curve", "model.hyperpriors.*",
    "model.scatter", "model.learn_from", "alternatives.*.scatter", "alternatives.*.learn_from",
    "model.zeros", "alternatives.*.zeros",
    "questions.*", "questions.*.ask", "questions.*.where", "questions.*.split.*",
    "forecast.where", "forecast.from", "forecast.set.*", "backtest.where",
    "alternatives.*.curve", "alternatives.*.hyperpriors.*",
)  # fmt: skip
_OUTCOMES = (
    "`successes` with `trials`, `successes` alone as a condition, `events` with `exposure`, "
    "`value` with `se`, `value` with an optional `weight`, `rating`, or `categories` with `trials`"
)
_FORECASTS = (
    "`where` to hold rows out, `file` or `rows` for new ones, `from` with `set` for changed "
    "copies, or outcome keys alone for a later outcome"
)


def broken_rules(tree: Mapping[str, Any], meant: Collection[str]) -> Iterator[Problem]:
    """`meant` are keys that were misspelt or misplaced, and so are not missing as well."""
    data = _given(tree.get("data"))
    if isinstance(tree.get("data"), Mapping):
        yield from _check_table(data)
        yield from _check_outcome(_outcome(data), "data", _place(tree, "data"), meant)
    for join in _one_or_more(data.get("join")):
        yield from _check_table(_given(join))
    if isinstance(tree.get("forecast"), Mapping):
        forecast = _given(tree["forecast"])
        yield from _check_table(forecast)
        yield from _check_forecast(forecast, _outcome(data), _place(tree, "forecast"), meant)
    if isinstance(tree.get("backtest"), Mapping) and not meant:
        yield from _check_backtest(_given(tree["backtest"]), _place(tree, "backtest"))
    yield from _check_alternatives(_given(tree.get("alternatives")), _outcome(data), meant)
    yield from _check_expressions(tree)


def _given(section: Any) -> dict[str, Any]:
    entries = section.items() if isinstance(section, Mapping) else ()
    return {key: value for key, value in entries if value is not None}


def _one_or_more(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _outcome(section: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key in OUTCOME_KEYS}


def _place(section: Mapping[str, Any], name: str) -> Place | None:
    return next(place_of(key) for key in section if key == name)


def _check_table(table: Mapping[str, Any]) -> Iterator[Problem]:
    if "file" in table and "rows" in table:
        yield Problem("`file` and `rows` are both given", "keep one", _place(table, "rows"))
    if table.get("rows") in ([], ()):
        remedy = "list the rows under it, such as `- {H: 2, AB: 10}`"
        yield Problem("`rows` is empty", remedy, _place(table, "rows"))
    for form in _given(table.get("dates")).values():
        if (
            isinstance(form, str)
            and form
            not in ("none", "serial", "serial1904", "utc", "year", "duration", "h:mm", "m:ss")
            and not re.search("%-?[YymdbBjG]", form)
        ):
            remedy = 'write %d, %m and %Y for day, month and year, in quotes, as in "%d/%m/%Y"'
            yield Problem(f"`{form}` is not a date format", remedy, place_of(form))
    digest = table.get("sha256")
    if isinstance(digest, str) and not re.fullmatch("[0-9a-fA-F]{64}", digest):
        remedy = "give all 64 hexadecimal digits, or remove the key"
        yield Problem("this is not a SHA-256 hash", remedy, place_of(digest))


def _check_outcome(
    keys: Mapping[str, Any], section: str, place: Place | None, meant: Collection[str]
) -> Iterator[Problem]:
    kind = outcome_of(keys)
    plain = outcome_of(keys.keys() - QUALIFIERS)
    if kind is None and plain:
        key = next(key for key in keys if plain not in QUALIFIERS.get(key, (plain,)))
        takers = listed(dict.fromkeys(f"`{KEYS[each][0]}`" for each in QUALIFIERS[key]))
        yield Problem(f"`{key}` goes only with {takers}", f"remove `{key}`", _place(keys, key))
    elif kind is None:
        fact = f"`{section}` mixes the keys of different outcomes: {listed(keys)}"
        yield Problem(fact, f"use one of {_OUTCOMES}", place_of(list(keys)[-1]))
    elif any(key in OUTCOME_KEYS for key in meant):
        return
    elif not keys.keys() - QUALIFIERS:
        yield Problem(f"`{section}` names no outcome", f"add {_OUTCOMES}", place)
    elif KEYS[kind][0] not in keys:
        outcome, size = KEYS[kind]
        remedy = f"add `{outcome}:` with a column or an expression"
        yield Problem(f"`{size}` needs `{outcome}`", remedy, _place(keys, size))
    elif kind == "rating" and "weight" in keys:
        remedy = "if it says how many gave that rating, write `count` in its place"
        yield Problem("a `rating` has no `weight`", remedy, _place(keys, "weight"))
    elif kind == "poisson" and "exposure" not in keys:
        remedy = "add `exposure:` with a column, or `exposure: 1` if all rows had the same"
        yield Problem("`events` needs `exposure`", remedy, _place(keys, "events"))


def _check_alternatives(
    alternatives: Mapping[str, Any], base: dict[str, Any], meant: Collection[str]
) -> Iterator[Problem]:
    for name, alternative in alternatives.items():
        if isinstance(alternative, Mapping) and (changes := _outcome(alternative)):
            outcome = changed_outcome(base, changes)
            yield from _check_outcome(outcome, f"alternatives.{name}", place_of(name), meant)


def _check_forecast(
    forecast: Mapping[str, Any],
    base: Mapping[str, Any],
    place: Place | None,
    meant: Collection[str],
) -> Iterator[Problem]:
    outcome = _outcome(forecast)
    forms = [key for key in forecast if key in ("where", "file", "rows", "from")]
    if len(forms) > 1 and set(forms) != {"file", "rows"}:
        fact = f"`forecast` has both `{forms[0]}` and `{forms[1]}`"
        yield Problem(fact, f"use one of {_FORECASTS}", place_of(forms[1]))
    elif "where" in forecast and outcome:
        fact = "rows held out by `where` have their outcome already"
        yield Problem(fact, f"remove {listed(outcome)}, or `where`", _place(forecast, "where"))
    elif outcome and base and outcome_of(base) and not outcome_of([*base, *outcome]):
        fact = "`forecast` has a different kind of outcome from `data`"
        yield Problem(fact, f"use the same keys: {listed(base)}", place_of(next(iter(outcome))))
    elif not meant:
        yield from _check_forecast_is_whole(forecast, bool(forms), base, place)


def _check_forecast_is_whole(
    forecast: Mapping[str, Any], has_rows: bool, base: Mapping[str, Any], place: Place | None
) -> Iterator[Problem]:
    if ("from" in forecast) != bool(forecast.get("set")):
        remedy = "write both, as in `from: year == 1928` and `set: {age: age + 1}`"
        yield Problem("`from` and `set` go together", remedy, place)
    elif not has_rows and not _outcome(forecast):
        yield Problem("`forecast` names no rows", f"add {_FORECASTS}", place)
    elif not has_rows and (absent := [key for key in base if key not in (*forecast, "levels")]):
        remedy = f"add `{absent[0]}:` with the column that holds the later one"
        yield Problem(f"this later outcome needs `{absent[0]}`", remedy, place)


def _check_backtest(backtest: Mapping[str, Any], place: Place | None) -> Iterator[Problem]:
    if "at" in backtest and "last" in backtest:
        yield Problem("`backtest` has both `at` and `last`", "keep one", _place(backtest, "last"))
    elif "last" not in backtest and backtest.get("at") in (None, [], ()):
        remedy = "add the times to forecast, as in `at: [2024, 2025]`, or `last: 3`"
        yield Problem("`backtest` names no times", remedy, place)


def _check_expressions(tree: Mapping[str, Any]) -> Iterator[Problem]:
    for path in _EXPRESSIONS:
        for text in _texts_at(tree, path.split(".")):
            if path == "forecast.set.*" and re.fullmatch(r"\w[\w ,:./]*", text):
                continue  # It may be a date or words, which the column to be set will tell.
            try:
                parse(text)
            except SpecError as error:
                yield from error.problems


def _texts_at(tree: Any, path: list[str]) -> Iterator[str]:
    if not path and isinstance(tree, str):
        yield tree
    elif path and isinstance(tree, Mapping):
        for value in tree.values() if path[0] == "*" else [tree.get(path[0])]:
            yield from _texts_at(value, path[1:])
