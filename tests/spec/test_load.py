import os
import pickle
from pathlib import Path

import pytest

from bayesspec.errors import SpecError, place_of, printable
from bayesspec.runtime.decoding import decode
from bayesspec.spec.load import load_spec, parse_spec

DATA = "data:\n  file: cobb.csv\n  successes: H\n  trials: AB\n"


def spec_with(text, *settings):
    return parse_spec(DATA + text, "spec.yaml", Path(), settings)


def refusal(source, *settings):
    with pytest.raises(SpecError) as raised:
        load_spec(source, settings)
    return str(raised.value)


def test_values_stay_as_written():
    text = "data:\n  value: x\n  rows:\n    - {id: 010, team: NO, x: 1e3, y: -.5, z: , on: 'null'}"
    assert parse_spec(text, "spec.yaml", Path()).data.rows == (
        {"id": "010", "team": "NO", "x": "1e3", "y": "-.5", "z": None, "on": "null"},
    )


def test_numbers_are_read_as_people_write_them():
    inference = spec_with("inference: {draws: 1e3, interval: .5, seed: 010, tune: ５０}").inference
    assert (inference.draws, inference.interval, inference.seed, inference.tune) == (
        1000,
        0.5,
        10,
        50,
    )


def test_a_list_of_one_needs_no_brackets():
    data = spec_with(
        "  id: year\n  sum: [H, AB]\n  blank: [null, NA]\n  join: {file: p, on: id}"
    ).data
    assert (data.id, data.sum, data.blank) == (("year",), ("H", "AB"), ("null", "NA"))
    assert data.join[0].on == ("id",)


@pytest.mark.parametrize(
    "prior", ["beta(2, 6)", "beta(low=.22, high=.32,prob=.9)", "f(g(1, 2), 3)"]
)
def test_a_call_in_curly_brackets_is_not_split_at_its_commas(prior):
    model = spec_with(f"model: {{prior: {prior}, curve: age}}").model
    assert (model.prior, model.curve) == (prior, "age")


def test_empty_sections_and_document_marks_change_nothing():
    text = f"---\n{DATA}model:\nquestions:\nforecast:\nalternatives: {{}}\ninference: ~\n---\n"
    assert parse_spec(text, "spec.yaml", Path()) == spec_with("")


def test_merge_keys_give_way_to_a_mapping_s_own():
    text = "alternatives:\n  a: &a {curve: age, prior: none}\n  b: {curve: year, <<: *a}"
    merged = spec_with(text).alternatives["b"]
    assert (merged.curve, merged.prior) == ("year", "none")


def test_invisible_spaces_around_a_value_are_dropped():
    assert spec_with("  id: year\u3000\n  label: \u00a0name").data.id == ("year",)


def test_keys_and_values_know_their_places():
    spec = spec_with("questions:\n  打率: 'P(x > 1)'\n  long: >\n    P(y > 1)\n")
    places = [place_of(next(iter(spec.questions)))]
    places += [place_of(question.ask) for question in spec.questions.values()]
    assert [(str(place), place.width) for place in places] == [
        ("spec.yaml:6:3", 2),
        ("spec.yaml:6:8", 8),
        ("spec.yaml:8:5", 8),
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    text = f"{DATA}title: 髙橋さんの本当の打率はいくつですか\n"
    (tmp_path / "a.yaml").write_bytes(text.replace("\n", newline).encode(encoding))
    title = load_spec(tmp_path / "a.yaml").title
    assert title == "髙橋さんの本当の打率はいくつですか"
    assert str(place_of(title)) == "a.yaml:5:8"


@pytest.mark.parametrize("text", ["name,H,AB\n€,8,500\n", "name,H,AB\nИван,76,500\n×,68,500\n"])
def test_valid_utf_8_is_never_read_as_something_else(text):
    assert decode(text.encode()) == (text, "utf-8")


def test_the_folder_survives_copies_and_is_no_key(tmp_path):
    (tmp_path / "a.yaml").write_text(DATA)
    spec = load_spec(str(tmp_path / "a.yaml"))
    copied = pickle.loads(pickle.dumps(spec.model_copy(update={"title": "x"})))
    assert copied.folder == tmp_path
    assert place_of(copied.data.trials).line == 4
    assert "no key `folder`" in refusal(tmp_path / "a.yaml", "folder=elsewhere")


def test_a_mapping_may_hold_python_values():
    data = {"file": Path("a.csv"), "events": "n", "exposure": 1, "where": None}
    spec = load_spec({"data": data, "model": {"hyperpriors": {"precision": 2.5}}}, ["data.id=x"])
    assert (spec.data.file, spec.data.exposure, spec.data.id) == ("a.csv", "1", ("x",))
    assert spec.model.hyperpriors == {"precision": "2.5"}
    assert spec.folder == Path.cwd()
    assert "id" not in data


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("cob.yaml", "did you mean `cobb.yaml`"),
        (".", "is a folder"),
        ("cobb.csv", "bayesspec init"),
        ("cobb.txt", "is not a spec"),
        ("empty.yaml", "is empty"),
        ("picture.yaml", "UTF-8"),
        ("x" * 5000, "file"),
    ],
    ids=lambda words: words[:20],
)
def test_files_that_are_not_specs(tmp_path, name, said):
    (tmp_path / "cobb.yaml").write_text(DATA)
    (tmp_path / "empty.yaml").write_text("# nothing yet\n")
    (tmp_path / "picture.yaml").write_bytes(bytes(range(255)))
    for table in ("cobb.csv", "cobb.txt"):
        (tmp_path / table).write_text("year,H\n1911,248\n")
    assert said in refusal(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_endless_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    assert "not a file" in refusal(tmp_path / "pipe.yaml")


@pytest.mark.parametrize(
    ("before", "setting", "after"),
    [
        ("", "model.curve=age", "model: {curve: age}"),
        ("model: {curve: age}", "model.curve=null", ""),
        ("model: {hyperpriors: {nu: 4}}", "model.hyperpriors.nu=null", ""),
        ("", "data.id=[player, 010]", "  id: [player, 010]"),
        ("", "data.where=`at bats` >= 3", "  where: '`at bats` >= 3'"),
        ("", "model={prior: beta(2, 6)}", "model:\n  prior: beta(2, 6)"),
        ("", "model.hyperpriors.f(x, k=.5)=1", "model:\n  hyperpriors:\n    f(x, k=.5): 1"),
        ("questions: {a: x}", "questions.a.per=team", "questions: {a: {ask: x, per: team}}"),
        ("", "alternatives.a.curve=null", "alternatives: {a: {curve: null}}"),
        ("alternatives: {a: {curve: x}}", "alternatives.a=null", ""),
    ],
)
def test_a_setting_is_the_same_as_editing_the_spec(before, setting, after):
    assert spec_with(before, setting) == spec_with(after)


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("model.curv=age", "did you mean `curve`"),
        ("model.curv=null", "did you mean `curve`"),
        ("model.curve=age +", "stops short"),
        ("model.curve", "then `=`"),
        ("title=\udc80", "delete it"),
        ("data.id=[a", "close it"),
        ("data.value.x=1", "as a whole"),
        ("inference.seed=-1", "at least 0"),
    ],
)
def test_a_mistake_in_a_setting_points_at_it(setting, said):
    message = refusal({"data": {"value": "x"}}, setting)
    assert f"--> --set {printable(setting)}\n" in message
    assert said in message
