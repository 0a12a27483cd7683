"""A first spec for a data file, guessed from its columns' names and values."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np
import yaml

from bayesspec.data.cells import fold
from bayesspec.data.cleaning import clean
from bayesspec.data.column import group_rows
from bayesspec.data.outcome import MAX_COUNT
from bayesspec.data.reading.files import read_file
from bayesspec.data.reading.sheet import Request
from bayesspec.data.table import Table, quote_name, quote_text
from bayesspec.errors import listed, mistake
from bayesspec.spec.schema import DataSpec

# Words that usually name a column with each role, the surest first.
_WORDS = {
    "successes": "successes success hits h conversions converted clicks clicked made makes wins "
    "won passed correct positive survived responded purchased yes 安打 成功 k y",
    "trials": "trials ab bats attempts visitors visits impressions views sessions users shots "
    "games total size n 打数 試行",
    "events": "events incidents cases deaths accidents claims failures goals count 件数",
    "exposure": "exposure years pyears hours minutes days months service miles population pop time",
    "value": "value effect estimate yi mean score outcome result response measurement y",
    "se": "se stderr sei error sem sigma 標準誤差",
    "weight": "weight weights n",
    "id": "id playerid player name year yearid season variant arm treatment group team school "
    "study code no 選手 名前 年度 年",
}
_SUCCESS_WORDS = ("yes", "y", "success", "win", "won", "pass", "passed", "converted", "hit", "made")
_OUTCOME_FORMS = (
    "If the guess is wrong, name the outcome in one of these ways:",
    "  successes, trials   so many out of so many",
    "  successes           a 0/1 column or a condition; rows are then counted by `id`",
    "  events, exposure    a count over an amount of time, distance or people",
    "  value, se           a measurement, with its standard error if that is known",
)
_MOST_COLUMNS = 40  # The search over pairs of columns stops at this many.


@dataclass(frozen=True)
class _Guess:
    keys: dict[str, str]
    columns: tuple[str, ...]
    meaning: str
    true_word: str = "true rate"
    is_one_trial: bool = False


def starter_spec(data_file: Path, spec_folder: Path) -> tuple[str, list[str]]:
    """The text of a spec that runs as it is, and sentences that say what was guessed."""
    section = DataSpec(file=str(data_file))
    sheet, source = read_file(section, Path.cwd(), Request())
    guess = _guess_outcome(clean(sheet, section)[0])
    table, steps = clean(sheet, section.model_copy(update=guess.keys))
    blank = np.any([table.column(name).blank for name in guess.columns], axis=0)
    ids = _guess_id(table.take(~blank), guess)
    data: dict[str, object] = {"file": Path(os.path.relpath(data_file, spec_folder)).as_posix()}
    data |= {"id": ids[0] if len(ids) == 1 else ids} if ids else {}
    data |= guess.keys | ({"missing": "drop"} if blank.any() else {})
    named = " and ".join(f"`{name}`" for name in ids)
    notes = [
        f"Guessed that {guess.meaning}.",
        f"Guessed that a row is named by {named}." if ids else "Rows are named by their number.",
        *([f"Rows with a blank outcome ({blank.sum():,}) are left out."] if blank.any() else []),
        *(f"In reading {source.name}, {step.description}." for step in steps),
    ]
    return _text(data_file.stem, data, guess, table.take(~blank), notes), notes


def _guess_outcome(table: Table) -> _Guess:
    if guess := next(_outcomes(table), None):
        return guess
    raise mistake(
        f"{table.origin} has no column of plain numbers or of yes and no to use as the outcome",
        "look for text among the numbers; or start from `bayesspec init --example ty_cobb`, "
        "and `bayesspec check` will name any cell that is in the way",
    )


def _outcomes(table: Table) -> Iterator[_Guess]:
    """Readings that the values allow, from the best supported by names to the least."""
    filled = {n: c.numbers[~c.blank] for n, c in table.columns.items() if not c.is_ambiguous}
    numeric = [n for n, values in filled.items() if len(values) and np.isfinite(values).all()]
    positive = [name for name in numeric if (filled[name] >= 0).all()]
    counts = [n for n in positive if not (filled[n] % 1).any() and filled[n].max() <= MAX_COUNT]
    measures = [n for n in numeric if not _named("id", [n]) and not _is_index(filled[n])]
    tallies = [name for name in counts if name in measures][:_MOST_COLUMNS]
    yield from _known_errors(table, _named("value", numeric) + measures, _named("se", positive))
    yield from _binomials(table, _named("successes", counts), _named("trials", counts))
    yield from _poissons(table, _named("events", counts), _named("exposure", positive))
    yield from _binomials(
        table, _named("events", counts) + tallies[::-1], _named("trials", tallies)
    )
    yield from _binomials(table, _named("successes", tallies), tallies[::-1])
    for y in _named("events", tallies):
        yield from _poissons(table, [y], _growing_with(table, y, positive))
    yield from _single_trials(table, [name for name in counts if filled[name].max() == 1])
    if len(measures) == 2:
        yield from _binomials(table, tallies, tallies)
    # A code, such as a diet's number, takes few values; a measurement takes many.
    varied = sorted(measures, key=lambda name: len(np.unique(filled[name])))
    for y in _named("value", measures) + varied[::-1] + numeric[::-1]:
        yield _Guess({"value": y}, (y,), f"`{y}` is the measurement", "true value")


def _pairs(
    table: Table, ys: list[str], sizes: list[str]
) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Two columns' names, and their numbers in the rows that have both."""
    for y, size in product(ys, sizes):
        first, second = table.columns[y].numbers, table.columns[size].numbers
        if y != size and (both := ~np.isnan(first) & ~np.isnan(second)).any():
            yield y, size, first[both], second[both]


def _growing_with(table: Table, events: str, names: list[str]) -> list[str]:
    """The columns that could be the exposure, since events rise with them; the closest first."""
    closeness = {
        size: np.nan_to_num(np.corrcoef(counts, amounts)[0, 1])
        for _, size, counts, amounts in _pairs(table, [events], names[:_MOST_COLUMNS])
        if len(counts) > 3 and np.ptp(counts) and np.ptp(amounts)
    }
    return sorted((n for n in closeness if closeness[n] > 0.7), key=lambda n: -closeness[n])


def _known_errors(table: Table, ys: list[str], sizes: list[str]) -> Iterator[_Guess]:
    for y, se, _, errors in _pairs(table, ys, sizes):
        if errors.all():
            meaning = f"`{y}` is a measurement with the standard error `{se}`"
            yield _Guess({"value": y, "se": se}, (y, se), meaning, "true value")


def _binomials(table: Table, ys: list[str], sizes: list[str]) -> Iterator[_Guess]:
    for y, size, successes, trials in _pairs(table, ys, sizes):
        if (successes <= trials).all() and trials.max() > 1:
            meaning = f"`{y}` counts successes out of `{size}` trials"
            yield _Guess({"successes": y, "trials": size}, (y, size), meaning)


def _poissons(table: Table, ys: list[str], sizes: list[str]) -> Iterator[_Guess]:
    for y, size, events, exposure in _pairs(table, ys, sizes):
        if not events[exposure == 0].any():
            meaning = f"`{y}` counts events over the exposure `{size}`"
            yield _Guess({"events": y, "exposure": size}, (y, size), meaning)


def _single_trials(table: Table, flags: list[str]) -> Iterator[_Guess]:
    for name in _named("successes", flags) + [name for name in flags if name == table.names[-1]]:
        meaning = f"each row is one trial, and `{name}` says whether it succeeded"
        yield _Guess({"successes": name}, (name,), meaning, is_one_trial=True)
    for name, column in reversed(list(table.columns.items())):
        labels = set(column.labels) - {""} if column.kind == "text" and "`" not in name else set()
        wins = [label for label in labels if fold(label) in _SUCCESS_WORDS]
        if len(labels) == 2 and len(wins) == 1:
            test = f"{quote_name(name)} == {quote_text(wins[0])}"
            meaning = f"each row is one trial, which succeeded if {test}"
            yield _Guess({"successes": test}, (name,), meaning, is_one_trial=True)


def _named(role: str, names: list[str]) -> list[str]:
    """The names that hold one of a role's words: whole names first, then the surest words."""
    words = _WORDS[role].split()
    parts = {name: re.split(r"[\W_]+", fold(name)) for name in names}
    whole = [name for word in words for name in names if fold(name) == word]
    within = [name for word in words for name in names if word in parts[name] and len(word) > 1]
    return list(dict.fromkeys(whole + within))


def _is_index(values: np.ndarray) -> bool:
    return len(values) > 3 and bool((np.diff(values) == 1).all())


def _guess_id(table: Table, guess: _Guess) -> list[str]:
    """The columns that name a row; for single trials, the column that groups them."""
    others = [n for n, c in table.columns.items() if n not in guess.columns and not c.blank.any()]
    texts = [name for name in others if not table.is_numeric(name)]
    leading = [
        n for n in others if n == table.names[0] and not (table.columns[n].numbers % 1).any()
    ]
    stints = [name for name in others if fold(name) in ("stint", "period", "date", "month")]
    candidates = list(dict.fromkeys(_named("id", others) + stints + texts + leading))[:6]

    def groups(names: tuple[str, ...]) -> int:
        return len(group_rows([table.labels(name) for name in names])[1])

    if guess.is_one_trial:
        return [name for name in candidates if 1 < groups((name,)) <= len(table) / 2][:1]
    choices = (names for size in (1, 2, 3) for names in combinations(candidates, size))
    return list(next((names for names in choices if groups(names) == len(table)), ()))


def _text(
    title: str, data: dict[str, object], guess: _Guess, table: Table, notes: list[str]
) -> str:
    has_rivals = len(table) > 1 and ("id" in data or not guess.is_one_trial)
    lies_on_curve = list(guess.keys) == ["value"]
    lines = [f"title: {_yaml(title)}", "", *(_comment(note) for note in notes), "data:"]
    lines += [f"  {key}: {_yaml(value)}" for key, value in data.items()]
    lines += [_comment(f"The columns are {listed(table.known, _MOST_COLUMNS)}.", "  ")]
    lines += [*(_comment(form, "  ") for form in _OUTCOME_FORMS), ""]
    if has_rivals or lies_on_curve:
        lines += ["# To let true values depend on a column x:", "# model:", "#   curve: x + x^2"]
    else:
        lines += ["model:", f"  prior: {_prior_for_one_row(guess)}"]
    lines += ["", "questions:"]
    if has_rivals and not lies_on_curve:
        lines += [f"  best: P(rank({guess.true_word}) == 1)  # each row's chance of being highest"]
    else:
        lines += [f"  average: mean({guess.true_word})"]
    return "\n".join(lines) + "\n"


def _prior_for_one_row(guess: _Guess) -> str:
    if "successes" in guess.keys:
        return "beta(1, 1)  # flat, as there are no other rows to learn a prior from"
    return "none  # there are no other rows to learn a prior from"


def _yaml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    # As the item of a one-line list, text is quoted wherever any context would need it.
    style = None if str(value).isprintable() else '"'
    listing = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=10**9
    )
    return listing.strip()[1:-1]


def _comment(text: str, indent: str = "") -> str:
    return f"{indent}# " + "".join(letter if letter.isprintable() else " " for letter in text)
