"""The columns and levels to which a spec's `words` gives names."""

from contextlib import suppress

from bayesspec.data.table import Table, fold
from bayesspec.errors import mistake, place_of, suggest
from bayesspec.spec.schema import Spec, WordsSpec

_TRUTHS = {"true": "1", "false": "0"}


def level_key(level: str) -> str:
    """What `1`, `1.0` and `true` have in common, as do `Home` and `home`."""
    key = _TRUTHS.get(fold(level), fold(level))
    with suppress(ValueError):
        return repr(float(key))
    return key


def refuse_unknown_names(spec: Spec, table: Table) -> None:
    """A level may be absent where a step has left rows out, or where only a forecast has it."""
    known = [*table.known, *table.names, *spec.questions]
    for name in (*spec.words.columns, *spec.words.levels):
        if fold(name) not in map(fold, known):
            fact = f"`words` names the column `{name}`, which the data do not have"
            raise mistake(fact, suggest(name, dict.fromkeys(known), "columns"), place_of(name))
    data = spec.data
    if data.where or data.skip or data.missing == "drop" or spec.forecast:
        return
    for name, named in spec.words.levels.items():
        levels = table.levels(name)[1] if name in table else ()
        keys = {*map(level_key, levels)}
        for level in (level for level in named if keys and level_key(level) not in keys):
            fact = f"`words.levels` names `{level}`, which no row has in `{name}`"
            raise mistake(fact, suggest(level, levels, "values"), place_of(level))


def words_within(spec: Spec, table: Table) -> WordsSpec:
    """The spec's words, less those for columns that the table has not kept."""
    kept = {*map(fold, [*table.names, *spec.data.define, *spec.questions])}
    columns = {name: own for name, own in spec.words.columns.items() if fold(name) in kept}
    levels = {name: own for name, own in spec.words.levels.items() if fold(name) in kept}
    return spec.words.model_copy(update={"columns": columns, "levels": levels})
