"""Rewords pydantic's errors in the spec's terms, each at its line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pydantic_core import ErrorDetails

from bayesspec.errors import Place, Problem, listed, place_of, suggest
from bayesspec.spec import schema
from bayesspec.spec.yaml_errors import full_width_in

_SECTIONS: dict[str, type[schema.Section]] = {
    "": schema.Spec,
    "data": schema.DataSpec,
    "model": schema.ModelSpec,
    "inference": schema.InferenceSpec,
    "questions.NAME": schema.QuestionSpec,
    "forecast": schema.ForecastSpec,
    "backtest": schema.BacktestSpec,
    "data.join": schema.JoinSpec,
    "data.stack": schema.StackSpec,
    "data.join.stack": schema.StackSpec,
    "alternatives.NAME": schema.AlternativeSpec,
    "words": schema.WordsSpec,
}
# What other tools call our keys.
_SYNONYMS = {
    "formula": "curve", "family": "prior", "priors": "hyperpriors", "path": "file", "csv": "file",
    "filter": "where", "sep": "separator", "delimiter": "separator", "samples": "draws",
    "iter": "draws", "warmup": "tune", "sampler": "engine", "backend": "engine", "name": "title",
    "adapt_delta": "target_accept", "random_seed": "seed", "question": "ask", "by": "per",
    "melt": "stack", "pivot_longer": "stack", "unpivot": "stack", "names_to": "name",
}  # fmt: skip
_EXAMPLES = {
    "data": "file: seasons.csv",
    "model": "prior: beta",
    "inference": "seed: 1",
    "questions": "best: P(rank(true value) == 1)",
    "forecast": "where: year == 1928",
    "backtest": "along: year",
    "alternatives": "flat: {curve: 1}",
    "hyperpriors": "precision: pareto(1, 1.5)",
    "define": "PA: AB + BB",
    "fill": "BB: 0",
    "set": "age: age + 1",
    "join": "{file: people.csv, on: player}",
    "stack": "name: year",
    "columns": "deaths: 2019..2023",
    "dates": 'day: "%d/%m/%Y"',
    "ranges": "Suppressed: [0, 9]",
    "words": "row: season",
    "rows": "- {H: 2, AB: 10}",
}
_BOUNDS = {
    "greater_than": "above",
    "greater_than_equal": "at least",
    "less_than": "below",
    "less_than_equal": "at most",
}


@dataclass(frozen=True)
class _Spot:
    """The deepest thing that the user wrote on the way to an error."""

    keys: tuple[str, ...]
    value: Any
    key_place: Place | None

    @property
    def name(self) -> str:
        return f"`{'.'.join(self.keys)}`" if self.keys else "the spec"

    @property
    def place(self) -> Place | None:
        return place_of(self.value) or self.key_place


def reword(error: ErrorDetails, tree: Mapping[str, Any]) -> Problem:
    spot = _locate(tree, error["loc"])
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return _unknown_key(spot)
    if error["type"] == "missing":
        return _missing_key(spot, str(error["loc"][-1]))
    if (place := place_of(spot.value)) and (problem := full_width_in(place)):
        return problem
    return Problem(*_wrong_value(error, spot), spot.place)


def meant_key(error: ErrorDetails, tree: Mapping[str, Any]) -> str | None:
    """The key that an unknown one probably stands for, and so is not also reported as missing."""
    if error["type"] != "extra_forbidden":
        return None
    *parents, key = _locate(tree, error["loc"]).keys
    known = _SECTIONS[_section_at(parents)].spec_keys()
    return key if _homes(key) and _SYNONYMS.get(key) not in known else _nearest(key, known)


def _locate(tree: Any, steps: tuple[int | str, ...]) -> _Spot:
    keys: list[str] = []
    place = None
    for step in steps:  # Steps that match nothing are pydantic's names for the arms of a union.
        if isinstance(tree, Mapping) and step in tree:
            place = place_of(next(key for key in tree if key == step)) or place
            keys.append(str(step))
            tree = tree[step]
        elif isinstance(tree, list | tuple) and isinstance(step, int):
            tree = tree[step]
            first_key = next(iter(tree), None) if isinstance(tree, Mapping) else None
            place = place_of(first_key) or place
    return _Spot(tuple(keys), tree, place)


def _section_at(keys: list[str]) -> str:
    named = len(keys) == 2 and keys[0] in ("questions", "alternatives")
    path = f"{keys[0]}.NAME" if named else ".".join(keys)
    return path if path in _SECTIONS else ""


def _homes(key: str) -> list[str]:
    return [path for path, section in _SECTIONS.items() if key in section.spec_keys()]


def _nearest(key: str, known: list[str]) -> str | None:
    if (synonym := _SYNONYMS.get(key)) in known:
        return synonym
    return next(iter(get_close_matches(key.casefold()[:100], known, n=1)), None)


def _unknown_key(spot: _Spot) -> Problem:
    *parents, key = spot.keys or ("",)
    known = _SECTIONS[_section_at(parents)].spec_keys()
    holder = f"`{'.'.join(parents)}`" if parents else "the top level"
    if not (homes := _homes(key)) or _SYNONYMS.get(key) in known:
        remedy = suggest(_nearest(key, known) or key, known, "keys")
    elif parents[:1] == ["alternatives"]:
        remedy = f"an alternative takes only these keys, directly under its name: {listed(known)}"
    else:
        remedy = _move_to(key, homes[0])
    return Problem(f"{holder} has no key `{key}`", remedy, spot.key_place)


def _move_to(key: str, home: str) -> str:
    if not home:
        return f"`{key}` belongs at the top level: start its line with no indent"
    return f"`{key}` belongs under `{home}`: move it there, indented"


def _missing_key(spot: _Spot, key: str) -> Problem:
    remedies = {
        "data": "add `data:`, and under it `file:` and an outcome such as `successes` and `trials`",
        "ask": "write the question, such as `P(true value > 0.3)`, after its name or after `ask:`",
        "along": "add `along:` with the column of times, as in `along: year`",
        "on": "add `on:` with the column that both tables share",
        "name": "add `name:` for the column that tells the new rows apart, as in `name: year`",
        "columns": "add `columns: {deaths: 2019..2023}`, with the new column and the old ones",
        "file": "add `file:` with the table to take columns from",
    }
    return Problem(f"{spot.name} needs `{key}`", remedies[key], spot.key_place)


def _wrong_value(error: ErrorDetails, spot: _Spot) -> tuple[str, str]:
    kind, context = error["type"], error.get("ctx", {})
    key = spot.keys[-1] if spot.keys else ""
    if kind in _BOUNDS:
        (bound,) = context.values()
        rule = f"{_BOUNDS[kind]} {int(bound):,}"
        fraction = "write a fraction, such as 0.9 for 90%"
        remedy = f"choose a number that is {rule}" if kind.endswith("equal") else fraction
        return f"{spot.name} must be {rule}", remedy
    if kind == "literal_error":
        choices = [choice.strip("'") for choice in re.findall(r"'.+?'|\d", context["expected"])]
        word = spot.value if isinstance(spot.value, str) else ""
        remedy = "write '.' or ','" if key == "decimal" else suggest(word, choices, "choices")
        return f"{spot.name} cannot be {f'`{word}`' if word else 'this'}", remedy
    if "a range" in error["msg"]:
        remedy = "give the lowest and the highest number that it can stand for, as in `[0, 9]`"
        return f"{spot.name} is not a range", remedy
    if "some scores" in error["msg"]:
        remedy = "list each column once, as in `[HR, SO]`; or with scores, `{wins: 3, draws: 1}`"
        return f"{spot.name} does not name columns, each with a number", remedy
    if kind == "too_long" and key == "row":
        return f"{spot.name} has more than two words", "write `season`, or `[match, matches]`"
    if kind == "too_long":
        limit = f"{context['max_length']:,}"
        return f"{spot.name} has more entries than the limit of {limit}", "split the spec in two"
    if kind == "too_short" or spot.value is None:
        return f"{spot.name} has no value", "give it one, or remove the key"
    if kind.startswith(("int_", "float_", "finite_")) or "a number" in error["msg"]:
        if key in ("fdr", "interval", "target_accept"):
            return f"{spot.name} must be a number", "write a fraction, such as 0.9 for 90%"
        return f"{spot.name} must be a whole number", "write digits alone, such as 2000"
    if kind == "value_error":
        return f"{spot.name} takes a single value here", _to_single_value(key, spot.value)
    if isinstance(spot.value, str) and re.match(r"[\w-]+:[^ ]", spot.value):
        return "this colon has no ordinary space after it", "write `key: value`"
    example = _EXAMPLES.get(key, "curve: age")
    shape = "a list of rows" if key == "rows" else "`key: value` entries"
    return f"{spot.name} must hold {shape}", f"indent lines under it, such as `{example}`"


def _to_single_value(key: str, value: Any) -> str:
    if isinstance(value, Mapping) and key in schema.Spec.spec_keys():
        return _move_to(key, "")
    return (
        f"write one value after `{key}:`, with nothing indented under it; "
        "if it starts with a bracket, put it in quotes"
    )
