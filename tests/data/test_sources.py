"""One table gives one result, whichever kind of file or frame holds it."""

import csv
import html
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.errors import SpecError
from bayesspec.spec.load import load_spec


def grid(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows(grid(columns))
    return text.getvalue().encode()


def as_xlsx(columns, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in grid(columns):
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    book.save(file)
    return file.getvalue()


def as_xls(columns):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet, as_date = book.add_sheet("a"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for at, row in enumerate(grid(columns)):
        for column, cell in enumerate(row):
            sheet.write(at, column, cell, *[as_date] * isinstance(cell, date))
    book.save(file)
    return file.getvalue()


def as_html(columns):
    rows = (
        "".join(f"<td>{html.escape(str(c if c is not None else ''))}" for c in r)
        for r in grid(columns)
    )
    return f"<html><table><tr>{'<tr>'.join(rows)}</table>".encode()


def as_arrow(columns):
    short = {"x": pa.array(columns["x"], pa.float32())} if "x" in columns else {}
    return pa.table(columns | short)


def as_parquet(columns):
    file = io.BytesIO()
    pq.write_table(as_arrow(columns), file)
    return file.getvalue()


FILES = [as_csv, as_xlsx, as_xls, as_html, as_parquet]
FRAMES = [
    pd.DataFrame,
    lambda columns: as_arrow(columns).to_pandas(date_as_object=False),
    lambda columns: as_arrow(columns).to_pandas(types_mapper=pd.ArrowDtype),
    lambda columns: pd.DataFrame(columns).convert_dtypes(),
    lambda columns: pl.from_arrow(as_arrow(columns)),
    as_arrow,
]


def result(project, source, data, **sections):
    """The rows as plain values; or, where they are refused, what the help says."""
    is_file = isinstance(source, bytes)
    if is_file:
        project.write(source, "t.xls")
    spec = load_spec({"data": {"file": project.folder / "t.xls", **data}, **sections})
    try:
        rows, _ = split_rows(spec, read_data(spec, None if is_file else source))
    except SpecError as error:
        return [problem.remedy for problem in error.problems]
    columns = {n: (c.kind, repr(c.numbers.tolist())) for n, c in rows.table.columns.items()}
    return rows.labels.tolist(), rows.y.tolist(), rows.size.tolist(), columns


ROWS = st.tuples(
    st.sampled_from(["Peña", "007", "NA", "a, b", "<b>", "髙橋", "Total", "#N/A", "true"]),
    st.dates(date(1990, 1, 1), date(2030, 1, 1)),
    st.datetimes(datetime(2020, 1, 1), datetime(2021, 1, 1)).map(
        lambda t: t.replace(microsecond=0)
    ),
    st.sampled_from([0.2, 0.1, -1.25, 3.0, 12345.6, -999.0, None]),
    st.booleans(),
    st.sampled_from([0, 1, 7, 12, -999, None]),
    st.integers(12, 5000),
)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.lists(ROWS, min_size=1, max_size=5),
    st.sampled_from(
        [{}, {"where": "x <= 0.2"}, {"where": 'day > "2005-01-01"'}, {"fill": {"y": 0}}]
    ),
)
def test_one_table_gives_one_result(project, rows, step):
    whole = ("Cobb", date(2024, 7, 1), datetime(2020, 5, 1, 9, 30), 0.2, True, 3, 41)
    names = ["name", "day", "at", "x", "flag", "y", "n"]
    columns = dict(zip(names, map(list, zip(whole, *rows, strict=True)), strict=True))
    data = {"label": "name", "successes": "y", "trials": "n", "blank": -999, "missing": "drop"}
    model = {"curve": "day + at + x + flag"}
    expected, *others = (
        result(project, make(columns), data | step, model=model) for make in FILES + FRAMES
    )
    assert others == [expected] * len(others)


COUNTS = {"successes": "y", "trials": "n"}


@pytest.mark.parametrize("cell", ["#DIV/0!", "=C2-1"])
def test_a_cell_that_a_workbook_could_not_compute_is_no_blank(project, cell):
    project.write(as_xlsx({"k": ["a", "b"], "y": [2, cell], "n": [9, 8]}), "t.xlsx")
    problem = project.problem("fill: {y: 0}", file="t.xlsx", outcome=["successes: y", "trials: n"])
    assert problem.fact.startswith("t.xlsx, row 3: `y` is `#")
    assert ("save it" in problem.remedy) == cell.startswith("=")


def test_a_last_row_of_uncomputed_formulas_does_not_vanish(project):
    book = as_xlsx({"y": [2, "=A2+1"], "n": [9, "=B2"]})
    assert "save it" in result(project, book, COUNTS)[0]


def test_a_formula_with_a_stored_value_has_that_value(project):
    source, file = (
        zipfile.ZipFile(io.BytesIO(as_xlsx({"y": [2, "=A2+1"], "n": [9, 8]}))),
        io.BytesIO(),
    )
    with zipfile.ZipFile(file, "w") as book:
        for name in source.namelist():
            computed = (
                source.read(name).replace(b"<v />", b"<v>3</v>").replace(b"<v></v>", b"<v>3</v>")
            )
            book.writestr(name, computed)
    assert result(project, file.getvalue(), COUNTS)[1] == [2, 3]


def test_a_merged_label_reaches_each_of_its_rows_and_a_merged_count_does_not(project):
    columns = {"g": ["E", None, "W"], "year": [1999, None, 2000], "y": [1, None, 4], "n": [9, 8, 7]}
    page = (
        "<table><tr><th colspan=4>Wards<tr><th>g<th>year<th>y<th>n"
        "<tr><td rowspan=2>E<td rowspan=2>1999<td rowspan=2>1<td>9<tr><td>8"
        "<tr><td>W<td>2000<td>4<td>7</table>"
    )
    for source in (as_xlsx(columns, ["A2:A3", "B2:B3", "C2:C3"]), page.encode()):
        data = COUNTS | {"where": 'g == "E" and year == 1999', "fill": {"y": 0}}
        assert result(project, source, data)[1:3] == ([1, 0], [9, 8])


def test_the_table_of_a_page_is_the_one_with_the_columns(project):
    menu = "<table><tr><td>Home<td>About</table>"
    table = "<table><thead><tr><th>y<th>n</thead><tbody><tr><td><a>{}</a><td>9</tbody></table>"
    assert result(project, f"<!doctype html>{menu}{table.format(2)}".encode(), COUNTS)[1] == [2]
    both = f"{table.format(2)}{table.format(3)}".encode()
    assert result(project, both, COUNTS) == ["name one with `sheet`: 1, 2"]
    assert result(project, both, COUNTS | {"sheet": 2})[1] == [3]


def test_unused_columns_of_odd_types_have_no_effect(project):
    odd = {
        "clock": pa.array([1, 2], pa.time64("ns")),
        "far": pa.array([2**62, 1], pa.timestamp("s")),
        "lists": [[1], [2, 3]],
        "record": [{"a": 1}, None],
        "raw": [b"\xff", b""],
        "nothing": [None, None],
    }
    columns = {"y": [Decimal(2), Decimal(3)], "n": pa.array([9, 8], pa.uint8()), **odd}
    plain = pd.DataFrame({"y": [2, 3], "n": [9, 8], "arrays": [np.ones(2), object()]})
    polars = pl.DataFrame(
        {"y": [2, 3], "n": [9, 8], "o": pl.Series([object(), 1], dtype=pl.Object)}
    )
    for source in (
        as_arrow(columns),
        as_parquet({k: columns[k] for k in columns if k != "far"}),
        plain,
        polars,
    ):
        assert result(project, source, COUNTS)[1:3] == ([2, 3], [9, 8])


def test_categories_and_zoned_times_are_their_values(project):
    times = pd.to_datetime(["2024-07-01 23:30", "2024-07-02 00:00"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"k": pd.Categorical(["a", "b"]), "at": times.as_unit("ns"), "y": [2, 3]})
    for source in (frame, pl.from_pandas(frame), pa.table(frame), frame.to_parquet()):
        labels = result(project, source, {"value": "y", "id": ["k", "at"]})[0]
        assert labels == ["a 2024-07-01 23:30:00", "b 2024-07-02"]


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        (pd.Series([1, 2], name="y"), "to_frame"),
        (pl.Series("y", [1, 2]), "to_frame"),
        (pl.LazyFrame({"y": [1]}), "collect"),
        (pa.chunked_array([[1]]), "pass a pandas, Polars or Arrow table"),
        ({"y": [1]}, "pandas.DataFrame"),
        ("t.csv", "`data.file`"),
        (pd.DataFrame({"y": [1]}, pd.MultiIndex.from_tuples([(1, 2)], names=["k", "k"])), "rename"),
    ],
)
def test_what_is_no_table_gets_our_own_error(project, given, remedy):
    assert remedy in result(project, given, {"value": "y"})[0]
