"""How a table's rows become the rows that are fitted: named, added up or counted."""

from dataclasses import dataclass, replace
from pathlib import Path

from bayesspec.scaffold import asking, naming
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.asking import Stated
from bayesspec.scaffold.candidate import Candidate
from bayesspec.scaffold.columns import Profile

MOST_LEVELS = 12  # of a column that goes into the curve as a factor


@dataclass(frozen=True)
class Layout:
    """How rows are named and merged."""

    id: tuple[Profile, ...] = ()
    label: tuple[Profile, ...] = ()
    summed: tuple[str, ...] = ()
    groups: tuple[Profile, ...] = ()  # set rows apart, so that they belong in the curve
    count: int = 0  # of the ids, if there are any
    notes: tuple[str, ...] = ()
    frequency: str | None = None  # says how many rows each stands for

    @property
    def keys(self) -> dict[str, object]:
        found = {"id": [c.name for c in self.id], "label": [c.name for c in self.label]}
        more = {"sum": [*self.summed], "count": self.frequency}
        return {key: value for key, value in (found | more).items() if value}


def lay_out(columns: list[Profile], outcome: Candidate, stated: Stated, file: Path) -> Layout:
    frequency = stated.get("count") or _frequency(columns, outcome)
    columns = [column for column in columns if column.name != frequency]
    by_name, usable = {column.name: column for column in columns}, naming.identifiers(columns)
    given = [by_name[name] for name in stated.get("id", ()) if name in by_name]
    is_tally = outcome.is_tally and not frequency
    groups = []
    if outcome.is_one_trial and frequency:
        parts = given or [column for column in usable if not column.is_row_number]
    elif outcome.is_one_trial:
        parts = given or naming.groupings(usable)
        if len(parts) > 1 and not given:
            raise asking.which_grouping([part.name for part in parts], stated, file)
    elif given and not is_tally and not naming.are_unique(given):
        parts, groups = naming.unique_id(usable), given  # Measurements cannot be added up.
    else:
        parts = given or (is_tally and naming.id_of_stints(usable)) or naming.unique_id(usable)
    parts = given if parts is given else sorted(parts, key=columns.index)
    is_summed = is_tally and bool(parts) and not naming.are_unique(parts)
    label = [by_name[name] for name in stated.get("label", ()) if name in by_name]
    rows = Layout(
        id=tuple(parts),
        label=tuple(label or naming.label_for(parts, columns if parts else usable)),
        summed=outcome.columns if is_summed else (),
        groups=() if is_summed else tuple(groups or _groups(parts, columns, outcome, frequency)),
        frequency=frequency,
        count=naming.count_groups(parts),
    )
    unused = [
        f"`{c.name}` is not used. If a row stands for that many, add `count: {c.name}` to `data`."
        for c in columns
        if c.is_frequency and not (frequency or _has_size(outcome))
    ]
    return replace(rows, notes=(*_about(rows, outcome, stated), *unused))


def _frequency(columns: list[Profile], outcome: Candidate) -> str | None:
    """The column that says how often a row occurred. An `n` may also be what a mean is over."""
    found = next((column.name for column in columns if column.is_frequency), None)
    if outcome.is_one_trial or not found:
        return found
    others = [c for c in columns if c.name != found and not c.is_row_number]
    if _has_size(outcome) or (others and naming.are_unique(others)):
        return None
    is_bare = found.lower() != "n" and not any(column.is_quantity for column in others)
    return found if is_bare or outcome.keys.keys() & {"rating", "censored"} else None


def _has_size(outcome: Candidate) -> bool:
    is_sized = bool(outcome.keys.keys() & {"trials", "weight", "se", "categories"})
    is_mean = any(name in names.DERIVED for name in outcome.columns)
    return is_sized or is_mean or outcome.keys.get("exposure", "1") != "1"


def _groups(
    parts: list[Profile], columns: list[Profile], outcome: Candidate, frequency: str | None
) -> list[Profile]:
    """Rows of different arms or measures must not be pooled as if they were alike."""
    if outcome.is_one_trial:
        return []
    usable = naming.identifiers(columns)
    # A table of frequencies is made to compare its columns, even those that hold numbers.
    coded = [c for c in columns if frequency and c.is_whole and c.is_quantity]
    found = naming.groupings([*usable, *(c for c in coded if len(c.levels) > 1)])
    if frequency and found:  # Of nested columns, such as a code and its name, one is enough.
        finest = max(found, key=lambda column: len(column.levels))
        return [finest] if naming.count_groups(found) == len(finest.levels) else found
    if not outcome.is_plain or "weight" in outcome.keys:
        found = [c for c in found if c.name in names.ARMS | names.MEASURES]
        found = [c for c in found if len(c.levels) <= MOST_LEVELS and (c in parts or not parts)]
    found = [c for c in found if not (c.is_time or c.name in names.TRAITS)]
    return found if len(found) == 1 else []


def _about(rows: Layout, outcome: Candidate, stated: Stated) -> list[str]:
    named = " and ".join(f"`{part.name}`" for part in rows.id)
    if outcome.is_one_trial:
        notes = [f"Trials are counted by {named}." if named else "All trials are counted together."]
    elif not named:
        notes = ["Rows are named by their number."]
    else:
        notes = [f"{'A' if 'id' in stated else 'Guessed that a'} row is named by {named}."]
    if rows.summed:
        notes.append("Rows that share that name are added up.")
    if rows.frequency and "count" not in stated:
        notes.append(f"Guessed that `{rows.frequency}` says how many such rows a row stands for.")
    if grouped := " and ".join(f"`{group.name}`" for group in rows.groups):
        notes.append(f"Each value of {grouped} has its own level in the curve.")
    return notes
