"""A first spec for a data file: what its names and cells settle, and else a question."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesspec.data.cleaning import clean
from bayesspec.data.expressions import column_or_expression
from bayesspec.data.names import Spellings
from bayesspec.data.reading.files import read_file
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.table import Table
from bayesspec.data.usage import names_in
from bayesspec.errors import SpecError, listed
from bayesspec.scaffold import asking, gaps, modelling
from bayesspec.scaffold.asking import Stated
from bayesspec.scaffold.candidate import Candidate
from bayesspec.scaffold.columns import Profile, profiles
from bayesspec.scaffold.layout import Layout, lay_out
from bayesspec.scaffold.outcome import candidates, completions, scoring, settled
from bayesspec.scaffold.shapes import Shape, find_shape
from bayesspec.spec.outcomes import OUTCOME_KEYS, outcome_of
from bayesspec.spec.schema import DataSpec


@dataclass(frozen=True)
class Draft:
    data: dict[str, Any]
    words: dict[str, object]
    model: dict[str, object]
    questions: dict[str, object]
    notes: list[str]
    columns: tuple[str, ...]


def draft_spec(data_file: Path, stated: Stated) -> Draft:
    reading = {key: stated[key] for key in asking.READING_KEYS if key in stated}
    section = DataSpec(file=str(data_file), **reading)
    with asking.as_options():
        sheet, source = read_file(section, Path.cwd(), Request())
    reading |= {"sheet": source.sheet} if source.sheet else {}
    reading |= {"header_row": [*sheet.header_row]} if len(sheet.header_row) > 1 else {}
    sheet = replace(sheet, table=Spellings("ask").unified(sheet.table, sheet.table.names)[0])
    shape = _shape(_well_formed(sheet), stated)
    table = _stacked(_well_formed(sheet), shape)
    stated = _resolved(stated, table)
    outcome, notes = _outcome(table, shape, stated, data_file)

    section = section.model_copy(update=outcome.keys | {"stack": shape and shape.stack})
    skip = gaps.skip_for_totals(sheet, section)
    table = _stacked(_without_totals(sheet, section.model_copy(update=skip)), shape)
    for_gaps, about_gaps = gaps.keys_for_gaps(outcome, profiles(table))
    table = table.take(~gaps.has_gap(outcome, profiles(table), for_gaps)).retyped()
    columns = [
        Profile(name, column.blanked(np.isin(column.labels, for_gaps.get("blank", []))))
        for name, column in table.columns.items()
        if name not in outcome.columns
    ]
    rows = lay_out(columns, outcome, stated, data_file) if len(table) else Layout()
    words = modelling.words_for(outcome, rows.id, rows.label)
    count = rows.count or (1 if outcome.is_one_trial else len(table))
    model, questions = modelling.model_and_questions(
        outcome, count, rows.group, words.get("better")
    )
    if shape and shape.kind != "times":
        model, questions = modelling.for_shape(shape, outcome, rows.id)
    stacking = shape.keys(sheet.table) if shape else {}
    data = reading | skip | stacking | rows.keys | for_gaps | outcome.keys | rows.steps
    notes = [*notes, *rows.notes, *about_gaps]
    return Draft(data, words, model, questions, notes, sheet.table.known)


def _shape(table: Table, stated: Stated) -> Shape | None:
    """How to stack the table, unless the outcome or the user's options are of its own columns."""
    if not (shape := find_shape(table)):
        return None
    long, made = _stacked(table, shape), shape.stack.columns
    texts = [
        *(stated.get(key) for key in OUTCOME_KEYS),
        *stated.get("id", ()),
        *stated.get("label", ()),
    ]
    if any(name in table and name not in long for name in names_in(texts, table)):
        return None
    counted = names_in([stated.get(key) for key in ("successes", "events", "value")], long)
    if not counted and shape.kind == "times" and (best := settled(candidates(profiles(long)))):
        counted = [best.columns[0]]
    return shape if not counted or any(long.spelling(name) in made for name in counted) else None


def _stacked(table: Table, shape: Shape | None) -> Table:
    return shape.stacked(table) if shape else table


def _resolved(stated: Stated, table: Table) -> Stated:
    """The user's options, with columns spelled as in the file; an unknown one is an error."""
    found = dict(stated)
    if not outcome_of(given := [key for key in OUTCOME_KEYS if key in stated]):
        raise asking.mixed_outcomes(given)
    for key in stated.keys() & OUTCOME_KEYS:
        found[key] = table.spelling(stated[key]) or stated[key]
        column_or_expression(found[key], table)
        for name in names_in([found[key]], table):
            table.resolve(name)
    for key in stated.keys() & {"id", "label"}:
        found[key] = [table.resolve(name) for name in stated[key]]
    return found


def _well_formed(sheet: Sheet) -> Table:
    return sheet.table.take(~np.isin(sheet.table.lines, list(sheet.misshapen))).retyped()


def _without_totals(sheet: Sheet, section: DataSpec) -> Table:
    try:
        return clean(sheet, section)[0]
    except SpecError:
        return _well_formed(sheet)  # Checking the finished spec asks this again, with its place.


def _outcome(
    table: Table, shape: Shape | None, stated: Stated, data_file: Path
) -> tuple[Candidate, list[str]]:
    given = {key: stated[key] for key in OUTCOME_KEYS if key in stated}
    columns = profiles(
        table.only(shape.stack.columns) if shape and shape.kind != "times" else table
    )
    found = completions(given, profiles(table)) if given else candidates(columns)
    if shape and shape.kind == "match" and len(columns) == 3 and not given:
        found = [scoring(next(column for column in columns if column.is_numeric))]
    if not (outcome := settled(found)):
        raise asking.which_outcome(table, found, stated, data_file)
    notes = [f"{'Took it' if outcome.keys == given else 'Guessed'} that {asking.meaning(outcome)}."]
    if "thirds(" in outcome.keys.get("exposure", ""):
        notes.append("Innings are read in thirds, so that 6.1 is 6⅓, and rates are for nine.")
    if others := asking.rivals(found, outcome):
        notes.append(f"It could also be {listed(others, 3)}.")
    return outcome, notes
