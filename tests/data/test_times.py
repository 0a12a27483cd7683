"""Weeks, months, seasons, eras, zones and durations."""

import re
from datetime import date, timedelta

import pandas as pd
import pytest

from bayesspec.data.dataset import read_data
from bayesspec.data.store import stored
from bayesspec.errors import SpecError
from bayesspec.spec.load import dump_spec, parse_spec


def write(project, cells, name="t"):
    rows = (f"{cell}\t{100 + 7 * at}\t{at}\n" for at, cell in enumerate(cells))
    return project.write(f"{name}\tAB\tH\n{''.join(rows)}")


def read(project, cells, *lines, name="t"):
    """The column as a curve has it, which a results folder must give back."""
    spec = write(project, cells, name).spec(*lines, rest=f"model: {{curve: {name}}}")
    kept, files = stored(spec, data := read_data(spec))
    project.write(files["data.csv"], "data.csv")
    again = read_data(parse_spec(dump_spec(kept), "spec.yaml", project.folder)).table.column(name)
    column = data.table.column(name)
    assert (again.kind, repr(again.numbers)) == (column.kind, repr(column.numbers))
    return column


def days(column):
    return [str(date(1970, 1, 1) + timedelta(days=n)) for n in column.numbers]


@pytest.mark.parametrize(
    ("name", "form", "cells", "starts"),
    [
        ("t", "%Y-%W", ["2021-01", "2021-27"], ["2021-01-04", "2021-07-05"]),
        ("t", "%Y-%U", ["2021-01", "2021-27"], ["2021-01-03", "2021-07-04"]),
        ("t", "%G-%V", ["2020-53", "2025-01"], ["2020-12-28", "2024-12-30"]),
        ("t", "%Y/%V", ["2020/53", "2025/1"], ["2020-12-28", "2024-12-30"]),
        ("t", "", ["2024-W27-3", "2024-W27-7"], ["2024-07-03", "2024-07-07"]),
        ("t", "", ["Week 27 2024", "2024年第28週"], ["2024-07-01", "2024-07-08"]),
        ("t", "", ["2024-07-01/2024-07-07"], ["2024-07-01"]),
        ("week", "", ["2024-01", "2024-02"], ["2024-01-01", "2024-01-08"]),
        ("yearweek", "", ["202352", "202401"], ["2023-12-25", "2024-01-01"]),
        ("t", "", ["202312", "202401"], ["2023-12-01", "2024-01-01"]),
        ("t", "", ["H31.4.30", "R1.5.1", "S64/1/7"], ["2019-04-30", "2019-05-01", "1989-01-07"]),
        (
            "t",
            "",
            ["大正12年9月1日", "令和元年5月", "㍻2年1月"],
            ["1923-09-01", "2019-05-01", "1990-01-01"],
        ),
        ("t", "", ["2011-12", "2012-01"], ["2011-12-01", "2012-01-01"]),
    ],
)
def test_a_period_is_its_first_day(project, name, form, cells, starts):
    stated = f'dates: {{{name}: "{form}"}}' if form else ""
    assert days(read(project, cells, stated, name=name)) == starts


def test_a_week_that_the_year_lacks_is_named(project):
    problem = write(project, ["2024-52", "2024-53"], "week").problem("where: year(week) > 0")
    assert "`2024-53`, not a date" in problem.fact


def test_a_format_that_reads_no_cell_is_an_error(project):
    problem = write(project, ["2024|27"]).problem('dates: {t: "%G-%V"}')
    assert "no cell of `t`" in problem.fact and problem.place.line == 5


@pytest.mark.parametrize(
    ("name", "cells", "years"),
    [
        ("t", ["1999/00", "2011-12", "2019–2020"], [1999, 2011, 2019]),
        ("t", ["2018", "2019", "2020/21"], [2018, 2019, 2020]),
        ("t", ["平成３０年度", "令和元年度", "令和 2年", "昭和64年"], [2018, 2019, 2020, 1989]),
        ("t", ["FY19", "2020年度", "2021(令和3)年"], [2019, 2020, 2021]),
        ("年度", ["H30", "R元", "R2"], [2018, 2019, 2020]),
        ("season", ["99/00", "11/12"], [1999, 2011]),
    ],
)
def test_a_season_or_an_eras_year_is_the_year_in_which_it_starts(project, name, cells, years):
    column = read(project, cells, name=name)
    assert (column.kind, column.numbers.tolist()) == ("number", years)
    assert column.labels.tolist() == cells
    assert read(project, cells, f"dates: {{{name}: none}}", name=name).words.any()


@pytest.mark.parametrize(
    "cells", [["R1", "R2"], ["11/12", "19/20"], ["2001-05", "2006-20"], ["7 days", "1.5h"], ["P1M"]]
)
def test_a_code_is_no_year_or_duration(project, cells):
    assert read(project, cells).kind == "text"


@pytest.mark.parametrize("later", ["{rows: [{t: 2011-12}]}", "{from: H == 1, set: {t: 2011-12}}"])
def test_seasons_are_compared_and_forecast_as_written(project, later):
    write(project, ["2009-10", "2010-11"])
    for test in ('t >= "2010/11"', "t > 2009", 't == "2010-11"'):
        assert project.rows(f"where: {test}").y.tolist() == [1]
    rows = project.split("id: t", rest=f"model: {{curve: t}}\nforecast: {later}")[1]
    assert (rows.labels.tolist(), rows.table.numbers("t").tolist()) == (["2011-12"], [2011])


def test_a_year_without_its_era_is_asked_about(project):
    table = write(project, ["平成28年", "29", "30"]).rows(rest="model: {curve: t}").table
    with pytest.raises(SpecError, match="is `29`, not a number"):
        table.refuse_disguised("t", None)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (
            ["2024-03-01T08:00+05:30", "2024-02-29 22:00 -0330"],
            ["2024-03-01 02:30:00", "2024-03-01 01:30:00"],
        ),
        (
            ["7/13/2024 6:30 pm EDT", "7/13/2024 23:00Z"],
            ["2024-07-13 22:30:00", "2024-07-13 23:00:00"],
        ),
        (
            ["2024-03-01 08:00+09:00", "2024-03-01 09:00 JST"],
            ["2024-03-01 08:00:00", "2024-03-01 09:00:00"],
        ),
        (["2024-03-31 00:00+01:00", "2024-04-01 00:00+02:00"], ["2024-03-31", "2024-04-01"]),
    ],
)
def test_times_in_several_zones_are_in_utc(project, cells, labels):
    assert read(project, cells).labels.tolist() == labels


def test_zones_differ_between_columns_and_across_a_change_of_clocks(project):
    project.write("off,on,H\n2024-07-02 09:00+09:00,2024-07-01 23:00-05:00,1\n")
    assert project.rows(outcome=["events: H", "exposure: on - off"]).size == pytest.approx([4 / 24])
    hours = pd.date_range("2024-03-31", periods=4, freq="h", tz="Europe/Berlin")
    spec = project.spec("define: {d: 24 * (t - min(t))}", file=None, outcome=["value: d"])
    table = read_data(spec, pd.DataFrame({"t": hours})).table
    assert table.numbers("d") == pytest.approx([0, 1, 2, 3])


def test_a_quoted_time_has_its_zone_and_an_unknown_zone_is_named(project):
    write(project, ["2024-03-01 08:00+09:00", "2024-03-01 01:00Z"])
    assert project.rows('where: t > "2024-03-01 09:30+09:00"').y.tolist() == [1]
    write(project, ["2024-03-01 08:00+09:00", "2024-03-01 01:00 IST"])
    assert "offset" in project.problem("where: year(t) > 0").remedy


HOURS = ["events: H", "exposure: t * 24"]


def test_a_duration_is_an_exposure_in_days(project):
    frame = pd.DataFrame({"t": pd.to_timedelta(["90min", "36h", "48h"]), "H": [1, 2, 4]})
    frame.to_parquet(project.folder / "t.parquet")
    project.write(frame.to_csv(), "pandas.csv").write("t,H\n1:30:00,1\n36:00:00,2\n48:00:00,4\n")
    for file in ("t.parquet", "pandas.csv", "t.csv"):
        assert project.rows(file=file, outcome=HOURS).size == pytest.approx([1.5, 36, 48])
    assert project.data(outcome=HOURS).steps[0].description == "read t as durations, in days"
    assert read(project, ["-1 day, 18:00:00", "-6:00:00"]).numbers.tolist() == [-0.25, -0.25]
    spelled = ["1h 30m", "P0DT1H30M0S", "PT90M", "1時間30分", "90 min"]
    assert read(project, spelled).numbers.tolist() == [1.5 / 24] * 5


def test_a_letter_that_is_taken_for_an_era_is_said(project):
    steps = write(project, ["S2-1-3"]).data(rest="model: {curve: t}").steps
    assert steps[0].description == "read t as dates in Japanese eras"


def test_a_duration_of_two_fields_is_asked_about(project):
    offers = re.findall("`(dates: .*?)`", write(project, ["34:30"]).problem(outcome=HOURS).remedy)
    sizes = [project.rows(offer, outcome=HOURS).size[0] for offer in offers]
    assert sizes == pytest.approx([34.5, 34.5 / 60])
