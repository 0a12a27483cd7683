"""How a table's rows become the rows that are fitted: named, added up or counted."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bayesspec.data.table import quote_name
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
    group: Profile | None = None  # sets rows apart, so that it belongs in the curve
    count: int = 0  # of the ids, if there are any
    notes: tuple[str, ...] = ()
    steps: dict[str, object] = field(default_factory=dict)  # further keys of `data`

    @property
    def keys(self) -> dict[str, object]:
        found = {"id": [c.name for c in self.id], "label": [c.name for c in self.label]}
        return {key: value for key, value in (found | {"sum": [*self.summed]}).items() if value}


def lay_out(columns: list[Profile], outcome: Candidate, stated: Stated, file: Path) -> Layout:
    by_name, usable = {column.name: column for column in columns}, naming.identifiers(columns)
    given = [by_name[name] for name in stated.get("id", ()) if name in by_name]
    is_tally = "value" not in outcome.keys and not outcome.is_one_trial
    frequency = next((column for column in columns if column.is_frequency), None)
    group = None
    if outcome.is_one_trial and frequency:
        parts = given or [column for column in usable if not column.is_row_number]
    elif outcome.is_one_trial:
        parts = given or naming.groupings(usable)
        if len(parts) > 1 and not given:
            raise asking.which_grouping([part.name for part in parts], stated, file)
    elif given and not is_tally and not naming.are_unique(given):
        parts, group = naming.unique_id(usable), given[0]  # Measurements cannot be added up.
    else:
        parts = given or (is_tally and naming.id_of_stints(usable)) or naming.unique_id(usable)
    parts = given if parts is given else sorted(parts, key=columns.index)
    is_summed = is_tally and bool(parts) and not naming.are_unique(parts)
    label = [by_name[name] for name in stated.get("label", ()) if name in by_name]
    rows = Layout(
        id=tuple(parts),
        label=tuple(label or naming.label_for(parts, columns if parts else usable)),
        summed=outcome.columns if is_summed else (),
        group=group or _group(parts, usable, outcome, is_summed),
        count=naming.count_groups(parts),
    )
    rows = replace(rows, notes=tuple(_about(rows, outcome, bool(given))))
    return _tallied(rows, outcome, frequency.name) if frequency and outcome.is_one_trial else rows


def _tallied(rows: Layout, outcome: Candidate, frequency: str) -> Layout:
    """In a table of frequencies, a group's successes and its failures are on separate rows."""
    test, count = outcome.keys["successes"], quote_name(frequency)
    test = f"{quote_name(test)} == 1" if test in outcome.columns else test
    groups = [part.name for part in rows.id]
    per = f", per=[{', '.join(map(quote_name, groups))}]" if groups else ""
    steps: dict[str, object] = {
        "id": [*groups, *outcome.columns],
        **({"label": [part.name for part in rows.label] or groups} if groups else {}),
        "sum": [frequency],
        "define": {"all_trials": f"sum({count}{per})"},
        "where": f"({test}) or not any({test}{per})",
        "successes": f"{count} * ({test})",
        "trials": "all_trials",
    }
    note = f"Guessed that `{frequency}` says how many such trials a row stands for."
    return replace(rows, steps=steps, notes=(*rows.notes, note))


def _group(
    parts: list[Profile], usable: list[Profile], outcome: Candidate, is_summed: bool
) -> Profile | None:
    """Rows of different arms or measures must not be pooled as if they were alike."""
    if outcome.is_one_trial or is_summed:
        return None
    found = naming.groupings(usable)
    if list(outcome.keys) != ["value"]:
        found = [c for c in found if c.name in names.ARMS | names.MEASURES]
        found = [c for c in found if len(c.levels) <= MOST_LEVELS and (c in parts or not parts)]
    found = [c for c in found if not (c.is_time or c.name in names.TRAITS)]
    return found[0] if len(found) == 1 else None


def _about(rows: Layout, outcome: Candidate, is_stated: bool) -> list[str]:
    named = " and ".join(f"`{part.name}`" for part in rows.id)
    if outcome.is_one_trial:
        notes = [f"Trials are counted by {named}." if named else "All trials are counted together."]
    elif not named:
        notes = ["Rows are named by their number."]
    else:
        notes = [f"{'A' if is_stated else 'Guessed that a'} row is named by {named}."]
    if rows.summed:
        notes.append("Rows that share that name are added up.")
    if rows.group:
        notes.append(f"Each value of `{rows.group.name}` has its own level in the curve.")
    return notes
