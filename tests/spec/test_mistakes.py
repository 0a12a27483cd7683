import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesspec.data.dataset import read_data
from bayesspec.errors import SpecError
from bayesspec.spec.load import MAX_PROBLEMS, parse_spec
from bayesspec.spec.reader import MAX_VALUES
from bayesspec.spec.schema import MAX_ALTERNATIVES, MAX_QUESTIONS, Spec
from bayesspec.spec.source import MAX_SPEC_SIZE

DATA = "data:\n  file: cobb.csv\n  successes: H\n  trials: AB\n"


def load(text):
    return parse_spec(text, "spec.yaml", Path())


def problems_with(text):
    with pytest.raises(SpecError) as raised:
        load(text)
    return raised.value.problems


def marked(problem):
    return problem.place.excerpt[problem.place.column - 1 :][: problem.place.width]


# What is added to DATA; what the caret marks; what the message says; the edit that it advises.
MISTAKES = [
    ("model:\n  questions:\n    a: x", "questions", "top level", ("  questions", "questions")),
    ("curve: age", "curve", "under `model`", ("curve", "model:\n  curve")),
    ("model:\n  curv: age", "curv", "did you mean `curve`", ("curv", "curve")),
    ("model:\n  formula: age", "formula", "did you mean `curve`", ("formula", "curve")),
    ("Title:", "Title", "did you mean `title`", ("Title", "title")),
    ("  trials: PA", "trials", "first on line 4", ("  trials: PA", "")),
    ("model:\n\tprior: beta", "\t", "spaces", ("\t", "  ")),
    ("model:\n　prior: beta", "　", "ordinary spaces", ("　", "  ")),
    ("model:\n  prior: beta\n\xa0\xa0curve: x", "\xa0\xa0", "ordinary spaces", ("\xa0", " ")),
    ("  id:year\n  label: a", ":y", "`key: value`", ("id:", "id: ")),
    ("model:\n  prior:beta", "prior:beta", "no ordinary space", (":beta", ": beta")),
    ("  id：year", "：", "full-width", ("：", ": ")),
    ("  id: [選手名、年度]", "、", "`、` is a Japanese comma", ("、", ", ")),
    ("  id: [選手名、年度]", "、", "in quotes", ("選手名、年度", "'選手名、年度'")),
    ("  blank: [なし，不明]", "，", "full-width comma", ("，", ", ")),
    ("  ranges: {x: [0、9]}", "、", "Japanese comma", ("、", ", ")),
    ("  ranges:\n    x: ［0, 9]", "［", "full-width left square bracket", ("［", "[")),
    ("  id: [a, b］", "］", "type `]`", ("］", "]")),
    ("model: {prior: beta、curve: x}", "、", "Japanese comma", ("、", ", ")),
    ("model: {prior：beta}", "：", "full-width colon", ("：", ": ")),
    ("title = Cobb", "=", "colon", (" =", ":")),
    ("   id: year", "id: year", "line up", ("   id", "  id")),
    ("  where: `a b` > 1", "`a b` > 1", "'`a b` > 1'", ("`a b` > 1", "'`a b` > 1'")),
    ('  where: "a" == b', '"a" == b', "'\"a\" == b'", ('"a" == b', "'\"a\" == b'")),
    ("title: It's: so", "It's: so", "'It''s: so'", ("It's: so", "'It''s: so'")),
    ("title: [new] Cobb", "[new] Cobb", "'[new] Cobb'", ("[new] Cobb", "'[new] Cobb'")),
    ("title: Is he #1?", " #1?", "'Is he #1?'", ("Is he #1?", "'Is he #1?'")),
    ('  where: a == "b #c"', ' #c"', "in quotes", ('a == "b #c"', "'a == \"b #c\"'")),
    ("title: 'Cobb", "'", "same quote", ("Cobb", "Cobb'")),
    ('  label: "a\\d"', "\\", "single quotes", ('"', "'")),
    ("  separator: |", "|", "'|'", ("|", "'|'")),
    ("questions: {a: x[y > 1]}", "{", "quotes", ("x[y > 1]", "'x[y > 1]'")),
    ("title: !!python/name:os.sep a", "!!python/name:os.sep a", "remove", ("!!", "")),
    ("  fill: {AB: 1,234}", "234", "put quotes around", ("1,234", "'1,234'")),
    ("```", "```", "delete the lines", ("```", "")),
    ("title: *Cobb", "*Cobb", "in quotes", ("*Cobb", "'*Cobb'")),
    ("model: &m {hyperpriors: *m}", "*m", "alias", ("*m", "")),
    ("model: {<<: x}", "<<", "*name", ("<<: x", "")),
    ("---\ntitle: a", "---", "remove this", ("---", "")),
    ("title: a\x1b", "\x1b", "delete it", ("\x1b", "")),
    ("questions:\n  - P(x)", "questions", "best: P(", ("- ", "best: ")),
    ("questions:\n  a: {text: b}", "a", "`ask:`", ("text", "ask")),
    ("questions:\n  a: {ask: x, split: [b]}", "split", "one value", ("[b]", "b")),
    ("  define:\n    a:", "a", "give it one", ("    a:", "    a: 1")),
    ("  join: {file: b.csv}", "join", "add `on:`", ("}", ", on: id}")),
    ("  rows: [{H: 1}]", "rows", "keep one", ("  file: cobb.csv\n", "")),
    ("  sha256: abc", "abc", "64", ("abc", "ab" * 32)),
    ("  missing: dorp", "dorp", "did you mean `drop`", ("dorp", "drop")),
    ("version: 2", "2", "1", ("2", "1")),
    ("inference: {interval: 90}", "90", "0.9", ("90", "0.9")),
    ("inference: {interval: nan}", "nan", "0.9", ("nan", "0.9")),
    ("inference: {draws: 1e12}", "1e12", "10,000,000", ("1e12", "1e7")),
    ("inference: {seed: 1.5}", "1.5", "whole number", ("1.5", "15")),
    ("  events: HR", "events", "`events` with `exposure`", ("  events: HR", "")),
    ("forecast: {}", "forecast", "`where`", ("{}", "{where: a}")),
    ("forecast: {where: a, file: b}", "file", "use one of", (", file: b", "")),
    ("forecast: {from: a}", "forecast", "`set", ("from: a", "from: a, set: {b: 1}")),
    ("forecast: {from: a, set: {}}", "forecast", "write both", ("{}", "{b: 1}")),
    ("forecast: {from_: a}", "from_", "`from`", ("from_: a", "from: a, set: {b: 1}")),
    ("forecast: {where: a, trials: n}", "where", "remove trials", (", trials: n", "")),
    ("forecast: {successes: h}", "forecast", "add `trials:`", (": h", ": h, trials: n")),
    ("forecast: {file: a, value: b}", "value", "same keys", ("value", "successes")),
    ("alternatives: {a: {separately: b}}", "separately", "only these", ("separately", "curve")),
    ("alternatives: {a: {events: b}}", "events", "`exposure: 1`", (": b}", ": b, exposure: 1}")),
]  # fmt: skip


@pytest.mark.parametrize(("added", "caret", "said", "edit"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_a_mistake_is_pointed_at_and_its_remedy_works(added, caret, said, edit):
    text = f"{DATA}{added}\n"
    (problem,) = problems_with(text)
    assert marked(problem) == caret
    assert said in f"{problem.fact} {problem.remedy}"
    assert isinstance(load(text.replace(*edit)), Spec)


@pytest.mark.parametrize("written", ["選手名、年度", "[H, 選手名、年度]", "【選手名、年度】"])
def test_what_may_be_one_name_is_blamed_only_if_no_column_has_it(written):
    text = "data:\n  rows: [{{H: 1, {}: 2}}]\n  value: H\n  id: " + written
    with pytest.raises(SpecError, match="`、` is a Japanese comma"):
        read_data(load(text.format("選手名: a, 年度")))
    assert read_data(load(text.format(written.removeprefix("[H, ").removesuffix("]"))))


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("title: a", "the spec needs `data`"),
        ("dta: {value: x}", "the top level has no key `dta`"),
        ("data: {file: a.csv}", "`data` names no outcome"),
        ("data: {trials: AB}", "`trials` needs `successes`"),
        ("data: {sucesses: H, trials: AB}", "`data` has no key `sucesses`"),
        ("data: {se: s}", "`se` needs `value`"),
        ("data: {events: n}", "`events` needs `exposure`"),
        ("data: {value: x, se: s, weight: w}", "`data` mixes the keys of different outcomes"),
        ("data: {value: x, rows: []}", "`rows` is empty"),
    ],
)
def test_a_wrong_outcome_is_one_mistake(text, fact):
    (problem,) = problems_with(text)
    assert problem.fact.startswith(fact)


def test_all_mistakes_come_in_one_pass_in_reading_order():
    text = """\
data:
  successes: Hits (all)
  skip: a = 1
  define: {x: 2B}
  where: a & b
  lable: name
model:
  prior: logit-normal
  curve: y ~ x
  hyperpriors: {nu: 4%}
  prior: none
questions:
  a: P(x
  b: {ask: x y, per: team name, split: league name}
  c: {ask: x, where: 1 +}
  d: {ask: x, split: {early: <}}
forecast:
  from: a = 1
  set: {age: age +}
alternatives:
  a: {curve: a b}
  b: {hyperpriors: {nu: )}}
inference: {chains: 1}
"""
    lines = [problem.place.line for problem in problems_with(text)]
    assert lines == [3, 4, 5, 6, 9, 10, 11, 13, 14, 15, 16, 18, 19, 21, 22, 23]


def test_a_flood_of_mistakes_is_cut_short():
    problems = problems_with(DATA + "".join(f"key{n}: 1\n" for n in range(5000)))
    assert len(problems) == MAX_PROBLEMS + 1


def test_thousands_of_inline_rows_are_within_the_limits():
    rows = "".join(f"    - {{id: p{n}, age: 30, H: 150, AB: 500}}\n" for n in range(5000))
    assert len(load(f"data:\n  successes: H\n  trials: AB\n  rows:\n{rows}").data.rows) == 5000


PAST_A_LIMIT = {
    "size": lambda: "#" * MAX_SPEC_SIZE,
    "brackets": lambda: "title: " + "[\n " * 500_000,
    "dashes": lambda: "title:\n" + "- " * 500_000,
    "values": lambda: "title: [" + "a," * MAX_VALUES + "]",
    "aliases": lambda: (
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    ),
    "long aliases": lambda: f"title: &a {'x' * 100_000}\ndescription: [{'*a,' * 100_000}]",
    "questions": lambda: "questions:\n" + "".join(f" q{n}: x\n" for n in range(MAX_QUESTIONS + 1)),
    "alternatives": lambda: (
        "alternatives:\n" + "".join(f" a{n}: {{}}\n" for n in range(MAX_ALTERNATIVES + 1))
    ),
    "expression": lambda: "model:\n  curve: " + "(" * 1_000_000,
}
LOAD_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from bayesspec.errors import SpecError
from bayesspec.spec.load import load_spec
for path in sys.argv[1:]:
    try:
        load_spec(path)
    except SpecError as error:
        print(error.problems[0].fact)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_past_a_limit_the_refusal_is_bounded_in_time_and_memory(tmp_path):
    for kind, text in PAST_A_LIMIT.items():
        (tmp_path / kind).write_text(DATA + text())
    command = [sys.executable, "-c", LOAD_UNDER_A_CAP, *PAST_A_LIMIT]
    facts = subprocess.check_output(command, text=True, cwd=tmp_path).splitlines()
    assert ["limit" in fact for fact in facts] == [True] * len(PAST_A_LIMIT)


PIECES = [
    *("\n", "\n  ", "\n    ", "- ", ": ", ", ", " #", "&a ", "*a", "<<", "---", "null", "f(1", "x"),
    *"{}[]'\"`|>?!\t　)",
    *("model", "questions", "forecast", "alternatives", "rows", "join", "ask", "curve", "value"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=15).map("".join))
def test_any_text_gives_a_spec_or_our_error(text):
    with suppress(SpecError):
        assert load(text).data
    with suppress(SpecError):
        assert load(DATA + text).data.trials.startswith("AB")
