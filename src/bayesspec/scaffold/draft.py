"""A first spec for a data file: what its names and cells settle, and else a question."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesspec.data.cleaning import clean
from bayesspec.data.expressions import Evaluator, column_or_expression
from bayesspec.data.names import Spellings
from bayesspec.data.reading.files import read_file
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.table import Table
from bayesspec.data.usage import names_in
from bayesspec.errors import SpecError, listed, mistake, suggest
from bayesspec.model.likelihood.outcomes import LIKELIHOODS, spelled
from bayesspec.scaffold import asking, gaps, modelling
from bayesspec.scaffold.asking import Stated
from bayesspec.scaffold.candidate import Candidate, Support
from bayesspec.scaffold.columns import Profile, profiles
from bayesspec.scaffold.layout import Layout, lay_out
from bayesspec.scaffold.likelihood import guess_likelihood, likelihood_keys
from bayesspec.scaffold.outcome import candidates, completions, scoring, settled, texts_of
from bayesspec.scaffold.shapes import Shape, find_shape, opponents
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
    if shape and shape.kind == "stars":
        stated = {"count": next(iter(shape.stack.columns)), **stated}
    outcome, notes = _outcome(table, shape, stated, data_file)

    section = DataSpec(file=str(data_file), **reading, **outcome.keys)
    section = section.model_copy(update={"stack": shape and shape.stack})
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
    model, questions, about_model = _model(table, shape, outcome, rows, stated, words.get("better"))
    stacking = shape.keys(sheet.table) if shape else {}
    data = reading | skip | stacking | rows.keys | for_gaps | outcome.keys
    notes = [*notes, *rows.notes, *about_gaps, *about_model]
    return Draft(data, words, model, questions, notes, sheet.table.known)


def _model(
    table: Table,
    shape: Shape | None,
    outcome: Candidate,
    rows: Layout,
    stated: Stated,
    better: object,
) -> tuple[dict[str, object], dict[str, object], list[str]]:
    own = None
    if outcome.is_plain:
        text = outcome.keys.get("value") or outcome.keys["rating"]
        evaluator = Evaluator(table, words_are_blank=True)
        cells = table.columns.get(text) or evaluator.column(column_or_expression(text, table))
        own = Profile(text, cells)
    if shape and shape.has_sides:
        model, questions = modelling.for_shape(shape, outcome, rows.id)
    elif "rating" in outcome.keys and (sides := opponents(profiles(table))):
        note = f"Guessed that the rating is how `{sides[0].name}` did against `{sides[1].name}`."
        return *modelling.for_results(sides), [note]
    else:
        count = rows.count or (1 if outcome.is_one_trial else len(table))
        model, questions = modelling.model_and_questions(outcome, count, rows.groups, better, own)
    name, is_censored = stated.get("likelihood"), "censored" in outcome.keys
    # The rows of a table of frequencies do not show its shape.
    if own and not name and "value" in outcome.keys and (is_censored or not rows.frequency):
        name = guess_likelihood(own, is_censored)
    if not (own and name):
        return model, questions, []
    keys, notes = likelihood_keys(name, own, str(model.get("curve")), "likelihood" in stated)
    return keys | model, questions, notes


def _shape(table: Table, stated: Stated) -> Shape | None:
    """How to stack the table, unless the outcome or the user's options are of its own columns."""
    if not (shape := find_shape(table)):
        return None
    long, made = _stacked(table, shape), {*shape.stack.columns}
    made |= {shape.stack.name} if shape.kind == "stars" else set()
    texts = [
        *texts_of(stated),
        stated.get("count"),
        *stated.get("id", ()),
        *stated.get("label", ()),
    ]
    if any(name in table and name not in long for name in names_in(texts, table)):
        return None
    counts = [stated.get(key) for key in ("successes", "events", "value", "rating")]
    counted = names_in([*counts, *stated.get("categories", ())], long)
    if not counted and shape.kind == "times" and (best := settled(candidates(profiles(long)))):
        counted = [best.columns[0]]
    return shape if not counted or any(long.spelling(name) in made for name in counted) else None


def _stacked(table: Table, shape: Shape | None) -> Table:
    return shape.stacked(table) if shape else table


def _resolved(stated: Stated, table: Table) -> Stated:
    """The user's options, with columns spelled as in the file; an unknown one is an error."""
    found = dict(stated)
    given = [key for key in OUTCOME_KEYS if key in stated]
    has_stray = "levels" in given if "rating" not in given else "weight" in given
    if has_stray or not outcome_of(given):
        raise asking.mixed_outcomes(given)
    if "likelihood" in stated:
        found["likelihood"] = name = spelled(stated["likelihood"])
        known = [key for key, each in LIKELIHOODS.items() if each.outcome == "weighted"]
        if name not in known:
            fact = f"there is no likelihood `{name}` for a value"
            raise mistake(fact, suggest(name, known, "likelihoods"))
        if {*given} - {"value", "weight", "censored"}:
            raise asking.mixed_outcomes([*given, "likelihood"])
    for key in stated.keys() & {*OUTCOME_KEYS, "count"} - {"levels", "categories"}:
        if (key, stated[key]) == ("censored", "none"):
            continue
        found[key] = table.spelling(stated[key]) or stated[key]
        column_or_expression(found[key], table)
        for name in names_in([found[key]], table):
            table.resolve(name)
    for key in stated.keys() & {"id", "label", "categories"}:
        found[key] = list(dict.fromkeys(table.resolve(name) for name in stated[key]))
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
    given = {key: stated[key] for key in ("categories", *OUTCOME_KEYS) if key in stated}
    columns = profiles(table.only(shape.stack.columns) if shape and shape.has_sides else table)
    columns = [column for column in columns if column.name != stated.get("count")]
    found = completions(given, profiles(table)) if given else candidates(columns)
    if shape and shape.kind == "stars" and not given:
        found = [Candidate({"rating": shape.stack.name}, (shape.stack.name,), Support.NAMES)]
    if shape and shape.kind == "match" and len(columns) == 3 and not given:
        found = [scoring(next(column for column in columns if column.is_numeric))]
    if "likelihood" in stated:
        found = [each for each in found if each.is_plain and "value" in each.keys]
    if not (outcome := settled(found)):
        raise asking.which_outcome(table, found, stated, data_file)
    notes = [f"{'Took it' if outcome.keys == given else 'Guessed'} that {asking.meaning(outcome)}."]
    if "thirds(" in outcome.keys.get("exposure", ""):
        notes.append("Innings are read in thirds, so that 6.1 is 6⅓, and rates are for nine.")
    if others := asking.rivals(found, outcome):
        notes.append(f"It could also be {listed(others, 3)}.")
    for line in (each for each in found if "categories" in each.keys and each is not outcome):
        notes.append(f"For walks, strikeouts and home runs: {asking.command(data_file, line.keys)}")
    return outcome, notes
