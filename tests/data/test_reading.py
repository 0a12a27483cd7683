import hashlib
import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.errors import SpecError

CLEAN = "player,age,AB,H\nPeña,24.5,1591,248\nCobb,-0.25,553,226\nRuth,26,428,167\n"
SEEN = [("Peña", 248, 1591), ("Cobb", 226, 553), ("Ruth", 167, 428)]
AGE = "model: {curve: age}"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER = "player,age,AB,H\n"

SAME_TABLE = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "points for thousands": GERMAN.replace("1591", "1.591"),
    "commas for thousands": CLEAN.replace("1591", '"1,591"'),
    "spaces for thousands": GERMAN.replace("1591", "1\u202f591"),
    "apostrophes for thousands": CLEAN.replace("1591", "1'591"),
    "quoted decimal commas": CLEAN.replace("24.5", '"24,5"').replace("-0.25", '"-0,25"'),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + GERMAN,
    "header case and spaces": CLEAN.replace(HEADER, " PLAYER , Age,ab ,h\n"),
    "padded cells": CLEAN.replace(",", " ,\u00a0"),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n , ,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "accents set apart": CLEAN.replace("ñ", "n\u0303"),
    "Unicode minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("553", "５５３"),
    "counts as floats": CLEAN.replace("553", "553.0").replace("1591", "1.591e3"),
    "title": "Batting, by player\nH\n\n" + CLEAN,
    "repeated header": CLEAN.replace("Ruth", HEADER + "Ruth"),
    "footnotes": CLEAN + "\nFrom the yearbook\nSource: Lahman,,,\n",
    "a block of notes": CLEAN + '"---"\n"Dataset: seasons"\n"Caveats:"\n"1. "Made" up."\n',
    "a note with a comma": CLEAN + "Source: Lahman, 2024 edition\n",
    "comment": CLEAN.replace("Cobb", "# checked, twice\nCobb"),
    "remarks left off": CLEAN.replace("H\n", "H,note\n").replace("226", "226,hurt"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_an_untidy_file_gives_the_clean_result(project, form):
    project.write(SAME_TABLE[form])
    assert project.seen("id: player", rest=AGE) == SEEN
    assert project.rows(rest=AGE).table.numbers("age").tolist() == [24.5, -0.25, 26]
    assert project.rows().labels.tolist() == ["1", "2", "3"]


def test_japanese_excel_export(project):
    project.write("選手,打数,安打\r\n髙橋,５００,150\r\n佐藤,400,100\r\n".encode("cp932"))
    outcome = ("successes: 安打", "trials: 打数")
    assert project.seen("id: 選手", outcome=outcome) == [("髙橋", 150, 500), ("佐藤", 100, 400)]
    assert project.data(outcome=outcome).source.encoding == "cp932"


def test_reading_options(project):
    project.write("AB H\nplayer AB H\nŁoś 10 2\nNowak 12 -\n".encode("cp1250"))
    options = ("separator: space", "header_row: 2", "encoding: cp1250", "blank: '-'")
    assert project.seen("id: player", "missing: drop", *options) == [("Łoś", 2, 10)]


def test_what_reading_left_out_is_a_step(project):
    steps = project.write("Batting\n" + CLEAN + HEADER + "Source: Lahman\n").data().steps
    assert [(step.description, step.rows_before, step.rows_after) for step in steps] == [
        ("left out what is above the header", 6, 5),
        ("left out repeats of the header", 5, 4),
        ("left out notes", 4, 3),
    ]


def test_ids_and_labels_stay_text(project):
    project.write("id,league,AB,H\n1,NA,9,1\n2,NA,9,2\n10,NO,9,3\n007,null,9,4\n7,NA,9,5\n")
    rows = project.rows("id: id", "label: league")
    assert dict(zip(rows.ids[:, 0], rows.y, strict=True)) == {
        "1": 1, "2": 2, "10": 3, "007": 4, "7": 5,
    }  # fmt: skip
    assert rows.shared_labels.tolist() == ["NA", "NA", "NO", "null", "NA"]
    assert rows.table.levels("id")[1] == ("1", "2", "007", "7", "10")


def test_ids_that_look_like_decimals_stay_as_written(project):
    project.write("id;AB;H;x\n1,10;9;1;0,5\n1,1;9;2;0,5\n1.234;9;7;0,5\n")
    assert project.rows("id: id").labels.tolist() == ["1,10", "1,1", "1.234"]


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [("1.234", ".", 1.234), ("1.234", ",", 1234), ("1,234", ".", 1234), ("1,234", ",", 1.234)],
)
def test_a_number_that_reads_two_ways_needs_decimal(project, cell, mark, value):
    project.write(f"id;x\na;7\nb;{cell}\n")
    problem = project.problem(outcome=["value: x"])
    assert problem.fact.startswith(f"t.csv, row 3: `x` is `{cell}`")
    assert f'`decimal: "{mark}"`' in problem.remedy
    assert project.rows(f'decimal: "{mark}"', outcome=["value: x"]).y.tolist() == [7, value]


def test_averages_show_their_own_decimal_mark(project):
    project.write("id\tx\na\t0.312\nb\t1.000\n")
    assert project.rows(outcome=["value: x"]).y.tolist() == [0.312, 1]


@pytest.mark.parametrize(
    ("content", "fact"),
    [
        ("", "t.csv is empty"),
        ("\n,,\n", "t.csv is empty"),
        ("AB,H\n", "t.csv has no rows of data"),
        ("AB,H,H\n9,1,2\n", "t.csv has 2 columns called `H`"),
        ("AB,H\n9,1\n1,234,5\n", "t.csv, row 3: this row has 3 cells, but the header has 2"),
        ("AB,H,R\n9,1,4\n9,4\n", "t.csv, row 3: this row has 2 cells, but the header has 3"),
        ('AB,H,n\n9,1,a\n9,1,"b\n9,1,c\n', "t.csv, row 3: a cell opens with a quote"),
        (b"PK\x03\x04 cut short", "t.csv cannot be read as a workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1 old", "t.csv cannot be read as a workbook"),
        (b"PAR1 cut short", "t.csv cannot be read as Parquet"),
        (bytes(range(256)), "t.csv is not text"),
    ],
)
def test_a_broken_file_is_explained(project, content, fact):
    assert project.write(content).problem().fact.startswith(fact)


def test_an_unused_column_may_be_repeated_or_blank(project):
    assert project.write("AB,x,H,x\n9,,1,?\n").seen() == [("1", 1, 9)]


def test_two_columns_with_one_name(project):
    assert project.write("H,AB,H\n2,9,2.0\n").seen() == [("1", 2, 9)]
    assert "`H (1)`, `H (2)`" in project.write("H,AB,H\n2,9,5\n").problem().remedy
    assert project.seen(outcome=["successes: H (2)", "trials: AB"]) == [("1", 5, 9)]
    assert project.seen(outcome=["successes: '`H (1)` + 1'", "trials: AB"]) == [("1", 3, 9)]


def test_row_names_under_an_empty_heading_are_a_column(project):
    frame = pd.DataFrame({"AB": [591, 553, 1144], "H": [248, 226, 474]}, ["Cobb", "Ruth", "All"])
    spec = project.write(frame.to_csv()).spec("id: rownames")
    frame.to_parquet(project.folder / "t.parquet")
    assert read_data(spec, frame).table.labels("rownames").tolist() == ["Cobb", "Ruth"]
    for file in ("t.csv", "t.parquet"):
        assert project.rows("id: rownames", file=file).labels.tolist() == ["Cobb", "Ruth"]


def test_a_no_break_space_is_a_space(project):
    project.write("who,AB,H\nTy\u00a0Cobb,9,1\nOtt,8,2\n")
    assert project.seen("id: who", 'where: who == "Ty Cobb"') == [("Ty Cobb", 1, 9)]


def test_a_ragged_row_can_be_skipped_as_advised(project):
    project.write("player,AB,H\nCobb,9,1\nprinted in May\nRuth,8,3\n")
    assert '`skip: player == "printed in May"`' in project.problem().remedy
    assert project.rows('skip: player == "printed in May"').y.tolist() == [1, 3]


def test_only_regular_files_are_read(project):
    project.write(CLEAN)
    assert "did you mean `t.csv`" in project.problem(file="tt.csv").remedy
    assert "is a folder" in project.problem(file=".").fact
    assert "never fetches" in project.problem(file="https://example.invalid/t.csv").fact
    if hasattr(os, "mkfifo"):
        os.mkfifo(project.folder / "endless")
        assert "a device or a pipe" in project.problem(file="endless").fact


def test_sha256_notices_an_edit(project):
    pin = f"sha256: {hashlib.sha256(CLEAN.encode()).hexdigest()}"
    assert project.write(CLEAN).seen("id: player", pin) == SEEN
    problem = project.write(CLEAN.replace("248", "249")).problem(pin)
    assert "the data changed" in problem.fact
    assert project.rows(problem.remedy.split("`")[1]).y[0] == 249


def test_all_unknown_columns_are_reported_at_their_places(project):
    project.write(CLEAN)
    problems = project.problems("id: playr", "where: agee > 1", outcome=["successes: Hits"])
    assert {(p.fact, p.place.line) for p in problems} == {
        ("t.csv has no column `Hits`", 3),
        ("t.csv has no column `playr`", 4),
        ("t.csv has no column `agee`", 5),
    }


def test_exact_letter_case_wins(project):
    assert project.write("h,H,AB\n1,2,9\n").seen() == [("1", 2, 9)]


def test_names_that_are_not_identifiers(project):
    project.write("2B,At bats\n2,9\n")
    assert project.seen(outcome=["successes: 2B", "trials: at bats"]) == [("1", 2, 9)]
    problem = project.problem(outcome=["successes: 2B", "trials: At bat"])
    assert "did you mean `At bats`" in problem.remedy


def write_workbook(project, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(project.folder / "t.xlsx")


def test_a_workbook_with_a_cover_sheet_and_a_title(project):
    rows = [[], [None, "Batting"], [], [None, "id", "AB", "H", "x"], [None, 1911, 591, 248, 1.234]]
    rows += [[None, "007", "1,000", 226.0, 2], [None, datetime(2020, 5, 1), 9, 1, 3]]
    write_workbook(project, about=[["Read me"]], empty=[], batting=rows)
    fitted = project.rows("id: id", file="t.xlsx", rest="model: {curve: x}", outcome=["value: H"])
    assert fitted.labels.tolist() == ["1911", "007", "2020-05-01"]
    assert fitted.table.numbers("x").tolist() == [1.234, 2, 3]
    assert fitted.table.where_is(0) == "t.xlsx, sheet batting, row 5"
    assert project.rows('decimal: "."', file="t.xlsx").size.tolist() == [591, 1000, 9]


def test_two_fitting_sheets_need_a_choice(project):
    write_workbook(project, AL=[["AB", "H"], [9, 1]], NL=[["AB", "H"], [9, 2]])
    assert "`sheet`: AL, NL" in project.problem(file="t.xlsx").remedy
    assert project.seen("sheet: nl", file="t.xlsx") == [("1", 2, 9)]
    assert "no sheet `FL`" in project.problem("sheet: FL", file="t.xlsx").fact


def test_parquet_and_frames_keep_a_named_index_and_long_ids(project):
    frame = pd.DataFrame(
        {"id": [2**60 + 1, 2**60 + 2], "AB": [10.0, 20.0], "H": pd.array([2, 3], dtype="Int64")}
    ).set_index("id")
    frame.to_parquet(project.folder / "t.parquet")
    expected = [(str(2**60 + 1), 2, 10), (str(2**60 + 2), 3, 20)]
    assert project.seen("id: id", file="t.parquet") == expected
    spec = project.spec("id: id", file=None)
    rows, _ = split_rows(spec, read_data(spec, frame))
    assert list(zip(rows.labels, rows.y, rows.size, strict=True)) == expected


def test_a_frame_with_booleans_categories_and_blanks(project):
    frame = pd.DataFrame({"arm": pd.Categorical(["a", "b", "a"]), "won": [True, False, True]})
    spec = project.spec("id: arm", file=None, outcome=["successes: won"])
    rows, _ = split_rows(spec, read_data(spec, frame))
    assert (rows.y.tolist(), rows.size.tolist()) == ([2, 0], [2, 1])
    with pytest.raises(SpecError, match="the DataFrame, row 2: `won` is blank"):
        read_data(spec, frame.assign(won=[1, np.nan, 0]))


def test_inline_rows_are_numbers_and_text_and_know_their_lines(project):
    rows = "rows:\n- {id: 010, x: 1e3}\n- {id: NO, x: -.5}\n- {id: c, x: .400}"
    options = {"file": None, "outcome": ["value: x"]}
    assert project.seen("id: id", rows, **options) == [
        ("010", 1000, 1), ("NO", -0.5, 1), ("c", 0.4, 1),
    ]  # fmt: skip
    problem = project.problem(rows + "\n- {id: d}", **options)
    assert problem.fact == "`data.rows`, spec line 7: `x` is blank"


def test_a_csv_is_read_without_pandas():
    check = "import sys, bayesspec.data.store; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
