import json
import os
import re
import resource
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml

from bayesspec.scaffold.starter import example_names

QUICK = ("--no-report", "--set", "inference.draws=1000")
HEAVY = {"pymc", "pytensor", "bambi", "nutpie", "numba", "arviz", "matplotlib"}


@pytest.fixture
def cobb(command):
    command("init", "--example", "ty_cobb")
    return "ty_cobb.yaml"


def process(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(arguments, env=os.environ | (env or {}), timeout=120, **options)


def imported_by(*arguments, **options):
    done = process(sys.executable, "-X", "importtime", "-m", "bayesspec", *arguments, **options)
    assert done.returncode == 0
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.decode().splitlines()}


def test_run_answers_and_writes_the_folder_beside_the_spec(command, cobb):
    done = command("run", cobb)
    assert (done.code, done.err) == (0, "")
    assert re.search(r"\b8[23]%", done.out)  # .824, with a Monte Carlo error of .002
    assert done.out.endswith(f"Results: {Path('ty_cobb.results/report.html')}\n")
    assert {path.name for path in Path("ty_cobb.results").iterdir()} == {
        *("answers.json", "curve.csv", "data.csv", "estimates.csv"),
        *("manifest.json", "posterior.nc", "report.html", "spec.yaml"),
    }


@pytest.mark.parametrize("stage", ["analysis.exhibits.exhibit", "report.page.render.render"])
def test_a_fault_in_the_page_loses_no_fit(command, cobb, cobb_result, stage, monkeypatch):
    monkeypatch.setattr(f"bayesspec.{stage}", lambda *_: 1 / 0)
    done = command("run", cobb, "--set", "inference.draws=1000", "--out", "kept", "--open")
    assert done.code == 0 and "true .400" in done.out and done.out.endswith("Results: kept\n")
    assert "but report.html, which could not be drawn (ZeroDivisionError" in done.err
    with pytest.warns(UserWarning, match="could not be drawn"):
        cobb_result.save("saved")
    assert [command("ask", name, "precision").code for name in ("kept", "saved")] == [0, 0]


def test_json_prints_the_answers_file_and_nothing_else(command, cobb):
    done = command("run", cobb, *QUICK, "--json", "--out", "deep/er")
    assert (done.out, done.err) == (Path("deep/er/answers.json").read_text(), "")
    assert not Path("deep/er/report.html").exists()


def test_a_long_results_path_stays_on_one_line(command, cobb):
    folder = " ".join(["a long name"] * 12)
    assert command("run", cobb, *QUICK, "--out", folder).out.endswith(f"Results: {folder}\n")


def test_options_change_the_spec(command, cobb):
    options = ("--engine", "laplace", "--seed", 7, "--set", "title=Other", "--jobs", 1)
    found = command("run", cobb, *QUICK, "--json", *options).json
    assert (found["engine"], found["seed"], found["title"]) == ("laplace", 7, "Other")


def test_data_replaces_a_pinned_file_or_written_rows(command, cobb, shipped):
    Path("short.csv").write_text(
        "".join(Path("data/ty_cobb.csv").read_text().splitlines(True)[:16])
    )
    command("run", cobb, *QUICK)
    for spec in ("ty_cobb.results/spec.yaml", shipped / "one_batter.yaml"):
        done = command("run", spec, *QUICK, "--json", "--data", "short.csv", "--out", "out")
        assert done.json["rows"] == 15


@pytest.mark.parametrize("has_browser", [True, False])
def test_open_shows_the_report(command, shipped, monkeypatch, has_browser):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda page: opened.append(page) or has_browser)
    done = command("run", shipped / "one_batter.yaml", "--out", "out", "--open")
    assert (done.code, opened) == (0, [Path("out/report.html").resolve().as_uri()])
    assert ("No browser" in done.err) != has_browser


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run absent.yaml", "there is no file absent.yaml"),
        ("run ty_cobb.yaml --open --no-report", "drop one of them"),
        ("run ty_cobb.yaml --engine stan", "stan"),
        ("run ty_cobb.yaml --seed -1", "seed"),
        ("run ty_cobb.yaml --jobs 0", "--jobs"),
        ("run ty_cobb.yaml --set curve", "a setting is"),
        ("run ty_cobb.yaml --set out=elsewhere", "`out`"),
        ("run ty_cobb.yaml --data absent.csv", "absent.csv"),
        (f"run ty_cobb.yaml --out {'x' * 300}", "cannot write"),
        ("check ty_cobb.yaml --set data.successes=Hits", "no column `Hits`"),
        ("calibrate ty_cobb.yaml --simulations 3", "too few"),
        ("init", "the examples are"),
        ("init absent.csv", "absent.csv"),
        ("init --example ty_cob", "did you mean `ty_cobb`"),
        ("ask data intercept", "not a results folder"),
        ("verify absent", "no such folder"),
        (f"verify {'x' * 300}", "no such folder"),
        ("fit", "No such command"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_usage_exits_2_and_writes_nothing(command, cobb, arguments, words):
    done = command(*shlex.split(arguments))
    assert (done.code, done.out) == (2, "")
    assert words in done.words
    assert sorted(path.name for path in Path().iterdir()) == ["data", cobb]


def test_an_untrusted_fit_exits_3_and_so_does_asking_it(command, cobb):
    done = command("run", cobb, *QUICK, "--engine", "sparse", "--set", "inference.draws=100")
    assert done.code == 3
    assert "cannot be trusted" in done.words
    assert json.loads(Path("ty_cobb.results/answers.json").read_text())["status"] == "failed"
    assert command("ask", "ty_cobb.results", "intercept").code == 3


def test_check_prints_every_prior_and_writes_nothing(command, cobb):
    done = command("check", cobb)
    assert done.code == 0
    assert all(prior in done.words for prior in ("pareto(1, 1.5)", "student_t("))
    assert not Path("ty_cobb.results").exists()


@pytest.mark.parametrize("name", example_names())
def test_every_example_is_copied_with_its_data(command, name):
    assert command("init", "--example", name).code == 0
    assert command("check", f"{name}.yaml").code == 0


def test_init_writes_a_spec_whose_printed_command_runs(command, shipped):
    Path("打率 1.csv").write_bytes((shipped / "data/ty_cobb.csv").read_bytes())
    done = command("init", "打率 1.csv")
    _, *arguments = shlex.split(done.out.split("Next: ")[1])
    assert command(*arguments, *QUICK, "--json").json["rows"] == 24


def test_init_takes_the_keys_of_data_as_options(command, shipped):
    options = (
        "--events",
        "H",
        "--exposure",
        "AB",
        "--id",
        "year",
        "--id",
        "age",
        "--header-row",
        1,
    )
    assert command("init", shipped / "data/ty_cobb.csv", *options).code == 0
    data = yaml.safe_load(Path("ty_cobb.yaml").read_bytes())["data"]
    assert (data["events"], data["exposure"], data["id"]) == ("H", "AB", ["year", "age"])
    assert command("init", "--example", "one_batter", "--id", "year").code == 2


def test_init_overwrites_nothing(command):
    Path("ty_cobb.yaml").write_text("mine")
    assert command("init", "--example", "ty_cobb").code == 2
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_ask_prints_one_answer(command, cobb_folder, cobb_result):
    found = command("ask", cobb_folder, "P(max true average ≥ .400)", "--json").json
    assert found["value"] == cobb_result.answers["ever_400"].value
    narrowed = command("ask", cobb_folder, "count(true average > 0)", "--where", "age < 21")
    assert narrowed.code == 0
    assert " 3" in narrowed.words
    assert command("ask", cobb_folder, "__import__('os')").code == 2


def test_calibrate_reports_coverage(command, shipped):
    arguments = ("calibrate", shipped / "one_batter.yaml", "--simulations", 40)
    assert "Calibrated" in command(*arguments).out
    found = command(*arguments, "--json").json
    assert (found["calibrated"], found["simulations"]) == (True, 40)


def test_the_schema_accepts_a_spec_and_refuses_a_typo(command, shipped):
    schema, spec = command("schema").json, yaml.safe_load((shipped / "ty_cobb.yaml").read_bytes())
    jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"modle": {}}, schema)


def test_version(command):
    assert command("--version").out == f"bayesspec {version('bayesspec')}\n"


def test_the_shell_completes_commands(program):
    asked = {
        "_BAYESSPEC_COMPLETE": "complete_bash",
        "COMP_WORDS": "bayesspec ve",
        "COMP_CWORD": "1",
    }
    assert process(program, env=asked).stdout.split() == [b"verify"]


@pytest.mark.parametrize("room", [0, 2000], ids=["for nothing", "for the first files"])
def test_init_on_a_full_disk_leaves_no_file(command, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        done = command("init", "--example", "ty_cobb")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.code, "cannot write" in done.words) == (2, True)
    assert not [path for path in Path().rglob("*") if path.is_file()]
    assert command("init", "--example", "ty_cobb").code == 0


def test_commands_import_only_what_they_need(cobb):
    plain = subprocess.check_output(
        [sys.executable, "-c", "import sys, typer; print(*sys.modules)"]
    )
    assert not imported_by("--help") & {"numpy", "pydantic", "rich"} - {*plain.decode().split()}
    reader, writer = os.pipe()
    os.close(reader)  # Nor does a reader that has seen enough lose the results.
    ill_fitting = "alternatives={pooled: {curve: age, prior: none, hyperpriors: null}}"
    run = "run", cobb, *QUICK, "--set", ill_fitting
    assert not imported_by(*run, stdout=writer) & {*HEAVY, "pandas", "xarray"}
    os.close(writer)
    assert Path("ty_cobb.results/answers.json").exists()


def test_an_ascii_locale_and_undecodable_file_names_do_no_harm(program, cobb):
    spec, data = os.fsdecode(b"\xff [b]\xe6\x89\x93.yaml"), os.fsdecode(b"\xfe\xe6\x89\x93.csv")
    Path(cobb).rename(spec)
    Path("data/ty_cobb.csv").rename(data)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    untitled = ("--set", "title=null", "--set", "inference.draws=500")
    done = process(program, "run", spec, "--data", data, *untitled, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u2265" in done.stdout


def test_a_question_typed_in_an_ascii_locale_is_understood(command, cobb_folder):
    undecoded = "P(max true average ≥ .4)".encode().decode("ascii", "surrogateescape")
    assert command("ask", cobb_folder, undecoded).code == 0


@pytest.mark.parametrize("verb", ["run", "check"])
def test_a_file_beyond_the_specs_folder_needs_allow(command, cobb, verb):
    Path("inner").mkdir()
    Path(cobb).rename("inner/spec.yaml")
    arguments = (verb, "inner/spec.yaml", "--set", "data.file=../data/ty_cobb.csv")
    arguments += QUICK if verb == "run" else ()
    refused, allowed = command(*arguments), command(*arguments, "--allow", "data")
    assert (refused.code, "--allow" in refused.err) == (2, True)
    assert (allowed.code, "ty_cobb.csv" in allowed.out) == (0, True)


def test_running_out_of_memory_is_our_error(command, cobb, monkeypatch):
    monkeypatch.setattr("bayesspec.api.carry_out", lambda *_: bytearray(2**60))
    done = command("run", cobb)
    assert (done.code, "not enough memory" in done.err) == (2, True)
