"""Which files a spec may read, and how what it read and left out is said."""

import hashlib
import json
from pathlib import Path

import pytest

from bayesspec.checks.findings import caution
from bayesspec.data.dataset import read_data
from bayesspec.data.reading.access import is_within_reach
from bayesspec.errors import SpecError
from bayesspec.report.words.findings.notices import notice
from bayesspec.report.words.inputs import input_lines, step_rows
from bayesspec.spec.load import load_spec

TABLE = "name,AB,H\nCobb,591,248\nRuth,553,226\n"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "t.csv").write_text(TABLE)
    (tmp_path / "theirs").mkdir()
    return tmp_path / "mine" / "t.csv"


def their_spec(tmp_path, text):
    (tmp_path / "theirs" / "spec.yaml").write_text(text)
    return load_spec(tmp_path / "theirs" / "spec.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "data: {{file: '{}', value: H}}",
        "data: {{rows: [{{name: Cobb}}], join: {{file: '{}', on: name}}, value: H}}",
        "data: {{rows: [{{H: 1}}], value: H}}\nforecast: {{file: '{}'}}",
    ],
)
@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_a_file_outside_needs_leave(tmp_path, outside, text, way):
    if way == "link":
        (tmp_path / "theirs" / "t.csv").symlink_to(outside)
    path = {"relative": "../mine/t.csv", "absolute": outside, "link": "t.csv"}[way]
    spec = their_spec(tmp_path, text.format(path))
    with pytest.raises(SpecError, match="--allow"):
        read_data(spec)
    with pytest.raises(SpecError, match="--allow"):
        read_data(spec.allowing([tmp_path / "min"]))
    for allowed in (outside, outside.parent):
        assert [source.name for source in read_data(spec.allowing([allowed])).inputs] == ["t.csv"]


def test_a_refusal_does_not_tell_which_files_exist(tmp_path, outside):
    with pytest.raises(SpecError, match="outside") as refusal:
        read_data(their_spec(tmp_path, "data: {file: ../mine/u.csv, value: H}"))
    assert "t.csv" not in str(refusal.value)


def test_a_git_work_tree_came_with_its_specs_but_gits_own_files_did_not(tmp_path, outside):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "t.csv").write_text(TABLE)
    assert len(read_data(their_spec(tmp_path, "data: {file: ../mine/t.csv, value: H}")).table) == 2
    with pytest.raises(SpecError, match="--allow"):
        read_data(their_spec(tmp_path, "data: {file: ../.git/t.csv, value: H}"))


@pytest.mark.parametrize("home", [".", "mine"])
def test_neither_home_nor_a_folder_above_it_is_a_work_tree(tmp_path, outside, monkeypatch, home):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / home)
    (tmp_path / ".git").mkdir()
    spec = their_spec(tmp_path, "data: {file: ../mine/t.csv, value: H}")
    with pytest.raises(SpecError, match="--allow"):
        read_data(spec)
    assert is_within_reach(tmp_path / "theirs" / "a" / "t.csv", tmp_path / "theirs")


@pytest.mark.parametrize(
    ("name", "may"),
    [("t.csv", True), ("data/t.csv", True), ("mine/t.csv", False), (".netrc", False)],
)
def test_a_spec_saved_in_home_reads_only_what_lies_beside_it(tmp_path, monkeypatch, name, may):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    assert is_within_reach(tmp_path / name, tmp_path) == may


def test_a_mapping_has_no_limit(outside):
    assert len(read_data(load_spec({"data": {"file": outside, "value": "H"}})).table) == 2


def test_every_file_and_every_row_left_out_is_said(project):
    project.write(f"Batting\n{TABLE}Ott,12,\nMays,5,1\nTotal,1161,475\n")
    project.write("name,born\nCobb,1886\nRuth,1895\nOtt,1909\nSource: a book\n", "people.csv")
    lines = ["id: name", "join: {file: people.csv, on: name}", "where: AB > 9", "missing: drop"]
    data = project.data(*lines)
    assert input_lines(data) == [
        "read t.csv",
        "read people.csv",
        "left out what is above the header (6 → 5 rows; row 1)",
        "left out totals of other rows (5 → 4 rows; row 7 (Total))",
        "join: added no column from `people.csv` by name; 1 had no match "
        "(3 of 4 rows; no match for row 6 (Mays))",
        "where: kept the rows where `AB > 9` (4 → 3 rows; not row 6 (Mays))",
        "missing: left out the rows with a blank in H (3 → 2 rows; row 5 (Ott))",
        "left out notes of `people.csv` (4 → 3 rows; row 5)",
    ]
    record = json.loads(json.dumps(data.to_json()))
    digest = hashlib.sha256((project.folder / "people.csv").read_bytes()).hexdigest()
    assert (record["inputs"][1]["name"], record["inputs"][1]["sha256"]) == ("people.csv", digest)
    assert str(project.folder) not in str(record)
    assert len(record["steps"]) == len(step_rows(data)) == 6


@pytest.mark.parametrize(("blanks", "is_large"), [(1, False), (4, True)])
def test_leaving_out_a_large_share_for_blanks_is_a_loss(project, blanks, is_large):
    project.write("AB,H\n" + "10,\n" * blanks + "10,3\n" * 6 + "1,1\n" * 30)
    losses = project.data("where: AB > 5", "missing: drop").losses
    messages = [notice(caution("loss", loss=loss)).message for loss in losses]
    assert [message[:18] for message in messages] == ["4 of 10 rows (40%)"] * is_large


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Åsa", "cp1252"), ("Wałęsa", "cp1250"), ("Москва", "cp1251"), ("北京", "gbk")],
)
def test_a_guessed_encoding_is_said_with_a_word_as_it_was_read(project, name, encoding):
    project.write(TABLE.replace("Cobb", name).encode(encoding))
    (line,) = input_lines(project.data("id: name"))
    read = project.rows("id: name").labels[0]
    assert f"`{read}`" in line and "`encoding`" in line
    assert (read == name) == (encoding == "cp1252")
    assert project.rows("id: name", f"encoding: {encoding}").labels[0] == name
    assert input_lines(project.data(f"encoding: {encoding}")) == ["read t.csv"]


def test_a_run_says_it_all_and_its_folder_reads_back(command, project):
    project.write(
        "day,AB,H\n13/1/2025,40,<5\n2/2/2025,50,20\n3/2/2025,,\n4/3/2025,60,30\nTotal,150,53\n"
    )
    project.write(
        "data: {file: t.csv, id: day, successes: H, trials: AB, missing: drop,\n"
        "  skip: day == 'Total'}\n"
        "model: {prior: 'beta(1, 1)'}\n"
        "questions:\n  later: count(day > '1/2/2025')\n",
        "s.yaml",
    )
    ran = command("run", str(project.folder / "s.yaml"), "--no-report")
    assert "read t.csv" in ran.words.lower() and "row 4 (2025-02-03)" in ran.words
    record = json.loads((project.folder / "s.results" / "answers.json").read_text())
    assert [step["step"] for step in record["steps"]] == ["skip", "read", "missing", "read"]
    assert (record["status"], record["answers"]["later"]["value"]) == ("caution", 2)
    asked = command("ask", str(project.folder / "s.results"), "count(day < '3/2/2025')", "--json")
    assert asked.json["value"] == 2
