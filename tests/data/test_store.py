import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.data.store import csv_bytes, stored
from bayesspec.errors import SpecError
from bayesspec.spec.load import dump_spec, load_spec, parse_spec

QUICK = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
AWKWARD = [
    "Total", "NA", "1,234", "1.234", "1,5", "=1+1", "'=1", "-", "@x", "髙橋", "a\nb", "a\rb",
    '"', "007", "１２", "# note", "sep=;", "name", "true", "-0", "1e5", "\ufeffx",
    "Source: x", "\0", "5%", "$1,200", "7/1/2024", "13/1/2024", "2024-07-01", "Jul 2024", "<5",
]  # fmt: skip


def facts(rows):
    if rows is None:
        return None
    table = rows.table
    columns = {
        name: (table.labels(name).tolist(), column.kind, repr(column.numbers.tolist()))
        for name, column in table.columns.items()
    }
    arrays = (rows.y, rows.size, rows.ids, rows.labels, rows.same_as, np.array(rows.y_high))
    return [repr(array.tolist()) for array in arrays], rows.id_columns, columns


def assert_survives_storing(project, spec, data):
    kept, files = stored(spec, data)
    for name, content in files.items():
        project.write(content, name)
    reloaded = parse_spec(dump_spec(kept), "spec.yaml", project.folder)
    before, after = split_rows(spec, data), split_rows(reloaded, read_data(reloaded))
    assert list(map(facts, after)) == list(map(facts, before))
    assert stored(reloaded, read_data(reloaded))[1] == files
    return files


@QUICK
@given(
    st.lists(
        st.tuples(
            st.sampled_from(AWKWARD) | st.text(st.characters(exclude_categories=["Cs"])),
            st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 4).map(float),
        ),
        max_size=8,
    ),
    st.sampled_from([{}, {"label": "name"}, {"id": ["name", "n"]}, {"where": "n != 1"}]),
)
def test_any_table_survives_storing(project, cells, keys):
    frame = pd.DataFrame([*cells, ("last", 0.1)], columns=["name", "x"], dtype=object)
    frame["n"] = range(len(frame))
    spec = load_spec({"data": {"value": "x", "skip": "none", "missing": "drop", **keys}})
    assert_survives_storing(project, spec, read_data(spec, frame))


@pytest.mark.parametrize(
    "forecast",
    [
        "{where: year == 1913}",
        "{file: new.csv}",
        "{rows: [{year: 1920, dose: 2.5}]}",
        "{from: year == 1913, set: {year: 1914, dose: dose + 1}}",
        "{successes: R, trials: AB}",
    ],
)
@pytest.mark.parametrize("id_line", ["id: year", ""])
def test_steps_and_forecasts_survive_storing(project, forecast, id_line):
    project.write(
        "Seasons\nyear;dose;AB;H;R;secret\n1910;0,5;9;1;1;s\n1911;0,1;1.591;248;147;s\n"
        "1912;1,234;553;226;;s\n1913;2;428;167;70;s\n"
    )
    project.write("year\tdose\tsecret\n1914\t0.5\ts\n", "new.csv")
    steps = ["skip: year == 1910", "define: {z: dose / 3, late: year > 1911}", "where: AB > 0"]
    spec = project.spec(id_line, *steps, rest=f"model: {{curve: z + late}}\nforecast: {forecast}")
    files = assert_survives_storing(project, spec, read_data(spec))
    assert not any(b"secret" in content for content in files.values())
    assert (b"_row" in files["data.csv"]) == (not id_line)


@pytest.mark.parametrize("ids", ["id: day", "id: [k, month]\nlabel: [k, cut]"])
@pytest.mark.parametrize("curve", ["1", "day + cut + month + later + code"])
def test_dates_amounts_and_ranges_survive_storing(project, ids, curve):
    project.write(
        "k,day,month,code,cut,AB,H\na,1/2/2024 9:30,Oct 2009,20240701,5%,50,<5\n"
        "a,3/2/2024,Nov 2010,20240702,5%,60,Hidden\nb,25/2/2024,May 2024,1,7.5%,70,9\n"
    )
    steps = ["ranges: {Hidden: [1, 9]}", "define: {later: day + 1.5}", 'where: k == "a"']
    rest = (
        f"model: {{curve: {curve}}}\nforecast: {{rows: [{{k: c, day: 4/3/2024, month: 2025-01}}]}}"
    )
    spec = project.spec(ids, *steps, rest=rest)
    assert_survives_storing(project, spec, read_data(spec))


def test_a_stored_spec_reads_its_quoted_dates_as_before(project):
    project.write("day,AB,H\n13/1/2024,9,1\n2/3/2024,8,2\n5/3/2024,7,4\n")
    spec = project.spec(rest="forecast:\n  where: day > '3/3/2024'")
    assert b"2024-03-02" in assert_survives_storing(project, spec, read_data(spec))["data.csv"]


def test_a_spec_that_uses_no_column_survives_storing(project):
    spec = project.write("x\na\nb\n").spec(outcome=["successes: 2", "trials: 10"])
    assert assert_survives_storing(project, spec, read_data(spec)) == {
        "data.csv": b"_row\r\n1\r\n2\r\n"
    }


def test_formulas_are_plain_text_and_read_back_unchanged(project):
    labels = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "'=quoted", "-5", "<script>", "髙橋"]
    content = csv_bytes({"=name": labels, "x": np.array([0.1, -2, 1e-300, 3, 5, 8, 13, 1 / 3])})
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    assert content.startswith(b"\xef\xbb\xbf") and header == ["'=name", "x"]
    assert [row[0] for row in rows[:6]] == [*(f"'{label}" for label in labels[:5]), "-5"]
    read = project.write(content).rows("id: =name", outcome=["value: x"])
    assert read.labels.tolist() == labels
    assert read.y.tolist() == [0.1, -2, 1e-300, 3, 5, 8, 13, 1 / 3]


def test_unknown_numbers_are_blank():
    assert csv_bytes({"a": [1, None], "b": np.array([np.nan, 2.0])}) == b"a,b\r\n1,\r\n,2\r\n"


PIECES = [
    "AB", "H", "name", "gap", "1", "0", "-2.5", '"a"', '""', "true", "true rate", "+", "-", "*",
    "/", "^", "==", "<", "and", "or", "not", "in [", "[", "]", "(", ")", ",", ":", "|", "max(",
    "sum(", "count(", "any(", "rank(", "log(", "P(", "per=", "`",
]  # fmt: skip
ATOMS = st.sampled_from(PIECES[:11])
FORMS = [
    "({} + {})", "({} / {})", "({} ^ {})", "({} == {})", "({} < {})", "({} and {})",
    "(not {} or {})", "({} in [{}])", "({})[{}]", "max({}, {})", "sum({}, per={})",
    "rank({}, per={})", "all({}, per={})", "(count({}) > log({}))", "mean(({})[{}])",
]  # fmt: skip
EXPRESSIONS = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=5
)


@settings(QUICK, max_examples=200)
@given(
    EXPRESSIONS | st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join) | st.text(max_size=9),
    st.sampled_from(["where", "skip", "define", "value"]),
)
@pytest.mark.filterwarnings("error")
def test_any_expression_gives_rows_or_our_error(project, text, key):
    project.write("name,gap,AB,H\na,,10,2\nb,1,0,0\na,2,7,7\n")
    keys = {"define": {"z": text}, "value": "z"} if key == "define" else {"value": "H", key: text}
    with suppress(SpecError):
        spec = load_spec({"data": {"file": project.folder / "t.csv", **keys}})
        rows, _ = split_rows(spec, read_data(spec))
        assert len(rows) and np.isfinite(rows.y).all()
