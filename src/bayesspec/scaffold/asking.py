"""What `init` says of an outcome, and what it asks when it cannot tell."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesspec.data.table import Table
from bayesspec.errors import Problem, SpecError, listed, mistake
from bayesspec.runtime.shell import command_line
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile
from bayesspec.spec.outcomes import OUTCOME_KEYS, QUALIFIERS

type Stated = Mapping[str, Any]  # keys of `data` that the user gave

READING_KEYS = ("sheet", "header_row", "separator", "decimal", "encoding")
MOST_OFFERS = 10
_FORMS = (
    "--successes with --trials, --events with --exposure, --value with or without --se or "
    "--censored, --rating with or without --levels, or --categories with --trials"
)
_MEANINGS = {
    ("successes", "trials"): "`{}` counts successes out of `{}` trials",
    ("successes",): "each row is one trial, and `{}` says whether it succeeded",
    ("events", "exposure"): "`{}` counts events over the exposure `{}`",
    ("value", "se"): "`{}` is a measurement with the standard error `{}`",
    ("value", "weight"): "`{}` is a measurement with the weight `{}`",
    ("value",): "`{}` is the measurement",
    ("rating",): "`{}` is a rating",
    ("categories",): "{} count how trials ended; a true value is the first's share",
    ("categories", "trials"): "{} count how `{}` trials ended; a true value is the first's share",
}


def meaning(outcome: Candidate) -> str:
    keys = {
        key: listed(f"`{n}`" for n in text) if isinstance(text, list) else text.replace("`", "")
        for key, text in outcome.keys.items()
    }
    main = [key for key in keys if key not in QUALIFIERS]
    text = _MEANINGS[tuple(main)].format(*map(keys.get, main))
    if "levels" in keys:
        text += f", in the order {' < '.join(outcome.keys['levels'])}"
    if "censored" in keys:
        text += f", known only to be at least that where `{keys['censored']}`"
    return text


def rivals(found: list[Candidate], chosen: Candidate) -> list[str]:
    """The other outcomes that the table speaks for."""
    others = {
        each.columns[0]: " in ".join(
            f"`{name}`" for name in each.columns[: 2 - ("value" in each.keys)]
        )
        for each in reversed(found)
        if each.evidence >= Support.NAMES and each.columns[:1] not in ((), chosen.columns[:1])
    }
    return list(others.values())[::-1]


def which_outcome(
    table: Table, found: list[Candidate], stated: Stated, data_file: Path
) -> SpecError:
    columns = f"the columns are {listed(table.known, 40)}"
    if not found:
        if given := [f"--{key}" for key in OUTCOME_KEYS if key in stated]:
            fact = f"no column of {table.origin} can go with {' and '.join(given)}"
        else:
            fact = f"{table.origin} has no column of numbers, or of yes and no, that is an outcome"
        example = """--successes 'result == "yes"'"""
        return mistake(fact, f"name it by {_FORMS}, or by a condition, as in {example}; {columns}")
    kept = {key: value for key, value in stated.items() if key not in OUTCOME_KEYS}
    best = [each for each in found if each.evidence == found[0].evidence]
    if len(best) > 1 and all("censored" in e.keys and e.columns == best[0].columns for e in best):
        return _which_rows(best, kept, data_file)
    offers = (command(data_file, kept | each.keys) for each in _varied(found))
    fact = f"the names and cells of {table.origin} do not say which outcome is meant"
    remedy = f"name it by {_FORMS}; {columns}. It may be one of these:"
    return SpecError(Problem(fact, remedy, choices=tuple(offers)))


def _which_rows(readings: list[Candidate], kept: Stated, data_file: Path) -> SpecError:
    time, flag = readings[0].columns[:2]
    fact = f"`{time}` looks like a time until an event, but `{flag}` does not say which rows had it"
    remedy = (
        "give --censored the rows whose event had not come when their time ended (in R's survival "
        "package, the lower of two codes; other sources differ):"
    )
    choices = [*(each.keys for each in readings), {"value": time, "censored": "none"}]
    offers = (command(data_file, {**kept, **keys}) for keys in choices)
    return SpecError(Problem(fact, remedy, choices=tuple(offers)))


def which_order(rating: Profile) -> SpecError:
    return mistake(
        f"`{rating.name}` holds words whose order is not known",
        f"repeat --levels for each, from the lowest; they are {listed(rating.states, 21)}",
    )


def mixed_outcomes(keys: list[str]) -> SpecError:
    fault = "do not go together" if len(keys) > 1 else "needs --rating"
    return mistake(f"{listed(f'--{key}' for key in keys)} {fault}", f"give {_FORMS}")


def which_grouping(choices: list[str], stated: Stated, data_file: Path) -> SpecError:
    offers = (command(data_file, {**stated, "id": [name]}) for name in choices[:MOST_OFFERS])
    fact = f"the trials in {data_file.name} could be counted by any of several columns"
    return SpecError(Problem(fact, "choose the one to compare:", choices=tuple(offers)))


@contextmanager
def as_options() -> Iterator[None]:
    """There is no spec yet, so a remedy that names one of its keys must name an option."""
    keys = "|".join(READING_KEYS)
    try:
        yield
    except SpecError as error:
        raise SpecError(
            *(
                replace(each, remedy=re.sub(rf"`({keys})(?::(?= )|(?=`))", _option, each.remedy))
                for each in error.problems
            )
        ) from None


def _option(key: re.Match[str]) -> str:
    return f"`--{key[1].replace('_', '-')}"


def _varied(found: list[Candidate]) -> list[Candidate]:
    """The likeliest, but no column twice while another is waiting for its turn."""
    seen: dict[tuple[str, ...], int] = {}
    turns = []
    for each in found:
        seen[each.columns[:1]] = seen.get(each.columns[:1], 0) + 1
        turns.append(0 if each.evidence >= Support.NAMES else seen[each.columns[:1]])
    return [found[at] for at in sorted(range(len(found)), key=turns.__getitem__)][:MOST_OFFERS]


def command(data_file: Path, options: Mapping[str, Any]) -> str:
    words: list[object] = ["bayesspec", "init", data_file]
    for key, value in options.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [f"--{key.replace('_', '-')}", each]
    return command_line(words)
