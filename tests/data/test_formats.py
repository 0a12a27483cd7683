"""JSON, archives, the files of statistics programs, and those that we only name."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import rdata

from bayesspec.data.reading import contents

RECORDS = [{"who": "Peña", "AB": 9, "H": 2}, {"who": "007", "AB": 1591, "H": 3}]
SEEN = [("Peña", 2, 9), ("007", 3, 1591)]
FRAME = pd.DataFrame(RECORDS)
CSV = FRAME.to_csv(index=False).encode()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def table(project, *columns, **options):
    data = project.data(f"label: [{', '.join(columns)}]", **options)
    return {name: data.table.labels(name).tolist() for name in columns}


SAME_TABLE = {
    "records": json.dumps(RECORDS, indent=2),
    "records under keys": json.dumps({"tags": ["a"], "by": [{"who": "me"}], "r": {"s": RECORDS}}),
    "records after a heading": json.dumps([{"page": 1}, RECORDS]),
    "lines": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "records with a comment": f"// exported today\n{json.dumps(RECORDS)}\n",
    "a code fence": f"```csv\n{CSV.decode()}```\n",
    "rows under a header": json.dumps([[*FRAME], *FRAME.astype(str).values.tolist()]),
    "columns": json.dumps(FRAME.to_dict("list")),
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "zip": zipped({"d/": "", "d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "README.txt": "Hello"}),
    "zip of a workbook": zipped({"t.xlsx": saved(FRAME.to_excel)}),
    "old Stata": saved(lambda file: FRAME.to_stata(file, version=114)),
    "Stata": saved(lambda file: FRAME.to_stata(file, version=118)),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_file_is_known_by_its_bytes(project, form):
    assert project.write(SAME_TABLE[form]).seen("id: who") == SEEN


@pytest.mark.parametrize(
    "write",
    [
        pyreadstat.write_sav,
        pyreadstat.write_xport,
        lambda frame, path: rdata.write_rds(path, frame.astype({"who": object})),
    ],
)
def test_a_statistics_program_gives_the_same(project, write):
    write(FRAME, str(project.folder / "t.csv"))
    assert project.seen("id: who") == SEEN


def test_json_keeps_its_types_and_nested_fields(project):
    project.write(
        '{"id": 12345678901234567891, "s": {"x": 1.234, "won": true}, "tags": [1]}\n'
        '{"id": 12345678901234567892, "s": {"x": null}}'
    )
    read = table(project, "id", "s.won", outcome=["value: s.x", "fill: {s.x: 0}", "decimal: ','"])
    assert read == {"id": ["12345678901234567891", "12345678901234567892"], "s.won": ["true", ""]}
    assert project.rows("missing: drop", "decimal: ','", outcome=["value: s.x"]).y == [1.234]
    assert project.problem(outcome=["value: s.x"]).fact == "t.csv, record 2: `s.x` is blank"


@pytest.mark.parametrize(
    "content",
    [json.dumps({"a": RECORDS[:1], "b": RECORDS}), zipped({"a.csv": "AB,H\n1,1", "b.csv": CSV})],
)
def test_sheet_chooses_among_a_files_tables(project, content):
    choice = project.write(content).problem().remedy.split(", ")[-1]
    assert project.seen("id: who", f"sheet: {choice}") == SEEN


@pytest.mark.parametrize(
    ("content", "fact"),
    [
        ('[{"AB": 9, "H": 1},\n{"AB": 9 "H": 1}]', "as JSON: Expecting ',' delimiter: line 2"),
        ('[{"AB": 9, "H": 1, "H": 2}]', "has `H` twice"),
        ('[["AB", "H"], [9]]', "cannot be read as JSON"),
        (FRAME.to_json(), "is JSON with no list of records"),
        ("[" * 10**5, "cannot be read as JSON"),
        (gzip.compress(CSV)[:-9], "cannot be read as gzip"),
        (gzip.compress(gzip.compress(gzip.compress(CSV))), "packed too many times"),
        (SAME_TABLE["Stata"][:300], "cannot be read as Stata"),
        (b"RDX3\nX\n\0\0", "cannot be read as R"),
        (pickle.dumps(FRAME), "is a Python pickle"),
        (b"%PDF-1.7\nAB,H\n", "is a PDF"),
        (zipped({"word/document.xml": "<a/>"}), "is a Word document"),
        (saved(FRAME.to_feather), "is an Arrow or Feather file"),
        (gzip.compress(tarfile.TarInfo("t.csv").tobuf()), "is a tar archive"),
        ('<?xml version="1.0"?><rows><row AB="9"/></rows>', "is XML"),
        ("<!DOCTYPE html><p>Please sign in", "is a web page with no table"),
    ],
    # Packed bytes hold the time, and workers must agree on the names of tests.
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(project, content, fact):
    assert fact in project.write(content).problem().fact


LONG = pd.DataFrame({"AB": [9] * 5000, "H": 2})


@pytest.mark.parametrize(
    "pack",
    [
        lambda: gzip.compress(LONG.to_csv().encode()),
        lambda: zipped({"t.csv": LONG.to_csv()}),
        lambda: zipped({"xl/workbook.xml": " " * 20_000}),
        LONG.to_parquet,
    ],
)
def test_the_size_limit_holds_after_unpacking(project, monkeypatch, pack):
    monkeypatch.setattr(contents, "MAX_BYTES", 15_000)
    assert "once it is unpacked" in project.write(pack()).problem().fact


def test_value_labels_and_missing_values(project):
    frame = pd.DataFrame({"sex": [1, 2, 9], "died": [1, 1, 0], "age": [30, 90, 41]})
    labels = {"sex": {1: "m", 2: "f", 9: "?"}, "died": {0: "no", 1: "yes"}, "age": {90: "90+"}}
    options = {"variable_value_labels": labels, "missing_ranges": {"sex": [9]}}
    pyreadstat.write_sav(frame, project.folder / "t.csv", **options)
    died = {"outcome": ["successes: died"]}
    assert table(project, "sex", "sex_code", "age", "died", **died) == {
        "sex": ["m", "f", ""], "sex_code": ["1", "2", ""],
        "age": ["30", "90", "41"], "died": ["1", "1", "0"],
    }  # fmt: skip
    assert {step.description for step in project.data("label: [sex, age]", **died).steps} == {
        "read sex as labels, whose codes are sex_code",
        "read died as codes, of which 0 is no, 1 is yes",
        "read age as codes, of which 90 is 90+",
    }
    assert project.rows(outcome=['successes: died == "yes"']).y.tolist() == [1, 1, 0]


def test_statas_dates_and_periods(project):
    days = pd.to_datetime([date(2024, 7, 1), date(1955, 1, 1), None])
    forms = {name: name for name in ("td", "tm", "tq", "th", "tw")}
    frame = pd.DataFrame({"AB": 9, "H": 2} | dict.fromkeys(forms, days))
    frame.to_stata(project.folder / "t.csv", convert_dates=forms)
    assert table(project, *forms) == {
        "td": ["2024-07-01", "1955-01-01", ""], "tm": ["2024-07", "1955-01", ""],
        "tq": ["2024-Q3", "1955-Q1", ""], "th": ["2024-07", "1955-01", ""],
        "tw": ["2024-07-01", "1955-01-01", ""],
    }  # fmt: skip


def test_spss_times_are_durations(project):
    frame, forms = pd.DataFrame({"t": [5400.0, 129_600.0], "H": 1}), {"t": "TIME8"}
    pyreadstat.write_sav(frame, project.folder / "t.csv", variable_format=forms)
    assert project.rows(outcome=["events: H", "exposure: t * 24"]).size.tolist() == [1.5, 36]


@pytest.mark.filterwarnings("error")
def test_rs_classes(project):
    project.write((Path(__file__).parent / "files" / "wards.rda").read_bytes())
    columns = {
        "rownames": ["a", "b", "c"],
        "ward": ["Peña", "髙橋", ""],
        "y": ["2", "3", ""],
        "open": ["true", "", "false"],
        "arm": ["new", "", "old"],
        "day": ["2024-07-01", "", "1955-01-31"],
        "at": ["2024-07-01 23:30:00", "2024-07-02 08:00:00", ""],
        "sex": ["male", "female", ""],
    }
    assert table(project, *columns, outcome=["value: n"]) == columns
    assert project.rows("missing: drop", outcome=["value: stay"]).y.tolist() == [0.25, 1.5]
    assert project.rows(outcome=["value: price"]).y.tolist() == [2, 3, 5, 8]


def test_pandas_periods_and_bytes_in_parquet(project):
    months = pd.PeriodIndex(["2024-07", None], freq="M")
    frame = FRAME.assign(who=[b"ab", "é".encode()], m=months, q=months.asfreq("Q-MAR"))
    frame.to_parquet(project.folder / "t.csv")
    expected = {"who": ["ab", "é"], "m": ["2024-07", ""], "q": ["2024-07-01", ""]}
    assert table(project, *expected) == expected
    # Here pandas has told Arrow of its types, which in a new process it has not.
    code = (
        "from bayesspec.data.dataset import read_data; from bayesspec.spec.load import load_spec;"
        "spec = load_spec({'data': {'file': 't.csv', 'value': 'H', 'label': 'm'}});"
        "assert read_data(spec).table.cell('m', 0) == '2024-07'"
    )
    subprocess.run([sys.executable, "-c", code], cwd=project.folder, check=True)
