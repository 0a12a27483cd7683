from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from bayesspec.spec.load import dump_spec, json_schema, load_spec, parse_spec

TIDY = """\
title: Was 髙橋 ever a true .400 hitter?

data:
  file: cobb.csv
  id: [player, year]
  join:
    - file: people.csv
      'on': player
    - file: teams.xlsx
      header_row: 2
      'on': [team, year]
  fill:
    BB: 0
  successes: H
  trials: AB

model:
  prior: beta
  curve: age + age^2
  hyperpriors:
    precision: pareto(1, 1.5)

questions:
  ever_400: P(max true average ≥ .400)
  regulars:
    ask: P(true average > .3)
    where: '`at bats` >= 300'
    split:
      early: year <= 1910
    fdr: 0.05

forecast:
  rows:
    - {player: '010', team: 'NO', age: 30, H: null}

alternatives:
  flat:
    curve: null
    hyperpriors:
      precision: null
    engine: laplace

inference:
  engine: auto
  chains: 4
  seed: 1
  interval: 0.9
"""
TERSE = """\
data: {successes: H, id: year, blank: [null], join: {file: a.csv, 'on': id}}
model:
questions:
forecast: {from: year == 1928, set: {age: age + 1}}
inference: {draws: 1e4}
"""


def load(text):
    return parse_spec(text, "spec.yaml", Path())


def test_a_tidy_spec_is_written_as_it_was():
    assert dump_spec(load(TIDY)) == TIDY


def test_a_terse_spec_loads_back_with_its_seed_stated():
    written = dump_spec(load(TERSE))
    assert load(written) == load(TERSE)
    assert "seed: 1" in written


AWKWARD = ["null", "~", "<<", "a #1", "f(1", "010", "1e3", " a", "a\n\nb\n", "　a", "a\x85", "1\n"]
WORDS = st.text() | st.sampled_from(AWKWARD)


@settings(derandomize=True, database=None, deadline=None)
@given(WORDS, st.dictionaries(WORDS, WORDS | st.none(), max_size=3))
def test_any_words_load_back(words, row):
    spec = load_spec({"title": words, "data": {"value": words, "id": [words, "b"], "rows": [row]}})
    assert load(dump_spec(spec)) == spec.in_folder(spec.folder)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (TIDY, True),
        (TERSE, True),
        ("title: no data", False),
        ("data: {sucesses: H}", False),
        ("data: {value: x}\nfolder: here", False),
        ("data: {value: x}\ninference: {draws: 5}", False),
        ("data: {value: x}\nquestions: {a: {text: no ask}}", False),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_the_json_schema_agrees_with_the_loader(text, is_valid):
    Draft202012Validator.check_schema(json_schema())
    assert Draft202012Validator(json_schema()).is_valid(yaml.safe_load(text)) == is_valid


def test_every_key_is_described():
    schema = json_schema()
    for section in [schema, *schema["$defs"].values()]:
        assert all(key["description"] for key in section["properties"].values())
