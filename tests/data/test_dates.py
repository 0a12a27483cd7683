import csv
import io
import re
from datetime import date, datetime, timedelta

import pytest

from bayesspec.errors import SpecError

DAYS = [date(2023, 12, 31), date(2024, 2, 29), date(2024, 7, 1), date(2024, 11, 5)]
CURVE = "model: {curve: day}"


def days_of(*dates):
    return [(day - date(1970, 1, 1)).days for day in dates]


def write(project, cells, name="t.csv"):
    text = io.StringIO()
    rows = [[cell, 100 + 7 * at, at] for at, cell in enumerate(cells)]
    csv.writer(text).writerows([["day", "AB", "H"], *rows])
    return project.write(text.getvalue(), name)


@pytest.mark.parametrize(
    "spelling",
    [
        "{0:%Y-%m-%d}", "{0.year}/{0.month}/{0.day}", "{0:%Y.%m.%d}", "{0:%Y%m%d}",
        "{0.month}/{0.day}/{0.year}", "{0:%d/%m/%Y}", "{0.day}.{0.month}.{0.year}", "{0:%d-%m-%Y}",
        "{0:%m/%d/%y}", "{0.day} {0:%b %Y}", "{0:%d-%b-%y}", "{0:%d%b%Y}",
        "{0:%B} {0.day}, {0.year}", "{0:%a %b %d} 00:00:00 {0.year}",
        "{0:%a, %b %d, %Y}", "{0:%A} {0.day}th of {0:%B %Y}", "{0:%b. %d, %Y}",
        "{0.year}年{0.month}月{0.day}日", "{0.year}年{0.month}月{0.day}日(月)",
        "{0.year}년 {0.month}월 {0.day}일", "{0:%Y-%m-%d}T00:00:00Z",
        "{0:%Y-%m-%d} 00:00:00.000+09:00",
        "{0:%m/%d/%Y} 12:00:00 AM", "{0:%d/%m/%Y} 0:00", "{0:%Y-%m-%d} 00:00:00 UTC",
    ],
)  # fmt: skip
def test_a_usual_spelling_is_a_date(project, spelling):
    table = write(project, [spelling.format(day) for day in DAYS]).rows(rest=CURVE).table
    assert table.numbers("day").tolist() == days_of(*DAYS)
    assert table.labels("day").tolist() == [day.isoformat() for day in DAYS]


@pytest.mark.parametrize(
    ("cell", "label", "start"),
    [
        ("1. März 2024", "2024-03-01", datetime(2024, 3, 1)),
        ("1er août 2024", "2024-08-01", datetime(2024, 8, 1)),
        ("5 de enero de 2024", "2024-01-05", datetime(2024, 1, 5)),
        ("令和6年7月1日", "2024-07-01", datetime(2024, 7, 1)),
        ("２０２４／７／１", "2024-07-01", datetime(2024, 7, 1)),
        ("7/13/55", "1955-07-13", datetime(1955, 7, 13)),
        ("7/13/2024 6:30 pm", "2024-07-13 18:30:00", datetime(2024, 7, 13, 18, 30)),
        ("45474.5", "2024-07-01 12:00:00", datetime(2024, 7, 1, 12)),
        ("2024-07", "2024-07", datetime(2024, 7, 1)),
        ("July 2024", "2024-07", datetime(2024, 7, 1)),
        ("07/2024", "2024-07", datetime(2024, 7, 1)),
        ("2024M07", "2024-07", datetime(2024, 7, 1)),
        ("Q3 2024", "2024-Q3", datetime(2024, 7, 1)),
        ("2024-W27", "2024-W27", datetime(2024, 7, 1)),
    ],
)
def test_other_calendars_and_periods(project, cell, label, start):
    table = write(project, [cell]).rows(rest=CURVE).table
    assert table.labels("day").tolist() == [label]
    assert table.numbers("day")[0] == (start - datetime(1970, 1, 1)) / timedelta(days=1)


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["3/1/2025", "4/1/2025", "10/1/2025"], {"2025-03-01", "2025-01-03"}),
        (["13.02.24", "14.02.24"], {"2024-02-13", "2013-02-24"}),
        (["Jul-24", "Aug-24"], {"2024-07", "2000-07-24"}),
    ],
)
def test_cells_that_allow_two_readings_ask_for_dates(project, cells, readings):
    problem = write(project, cells).problem('where: day >= "1990-01-01"')
    offered = re.findall("`(dates: .*?)`", problem.remedy)
    assert {project.rows(line, rest=CURVE).table.cell("day", 0) for line in offered} == readings
    assert project.rows("id: day").labels.tolist() == cells


def test_dates_that_a_spreadsheet_has_half_swapped_are_asked_about(project):
    problem = write(project, ["2024-11-07", "2024-12-07", "13/7/2024"]).problem(
        "where: year(day) > 0"
    )
    assert "swapped" in problem.fact
    assert len(project.rows(problem.remedy.split("`")[1], "where: year(day) > 0")) == 3


def test_a_quoted_date_is_read_in_its_columns_order(project):
    write(project, ["3/1/2025", "9/1/2025", "10/1/2025", "12/1/2025"])
    stated = 'dates: {day: "%m/%d/%Y"}'
    for cut in ("10/1/2025", "2025-10-01", "1 Oct 2025"):
        assert project.rows(stated, f'where: day >= "{cut}"').y.tolist() == [2, 3]
    assert project.rows(stated, 'where: day == "2025-09-01"').y.tolist() == [1]
    write(project, ["2025-03-01", "2025-10-01"])
    assert "not plainly one date" in project.problem('where: day >= "10/1/2025"').fact


def test_the_whole_file_decides_the_order_and_a_step_says_so(project):
    data = write(project, ["1/2/2024", "25/2/2024"]).data("where: H == 0", rest=CURVE)
    assert data.table.labels("day").tolist() == ["2024-02-01"]
    assert data.steps[0].description == "read day as dates in the form `%d/%m/%Y`"


@pytest.mark.parametrize(
    "cells", [["2024-02-01", "2024-02-30", "2024-03-01"], ["13/1/2024", "1/14/2024", "15/1/2024"]]
)
def test_a_cell_that_is_no_date_is_named(project, cells):
    table = write(project, cells).rows(rest=CURVE).table
    with pytest.raises(SpecError, match=f"row 3: `day` is `{cells[1]}`, not a date"):
        table.refuse_disguised("day", None)


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34"],
        ["B3", "A1.5"],
        ["2001-02", "2001-03", "2001-14"],
        ["May", "June"],
        ["1.2.3", "1.2.40.1"],
    ],
)
def test_what_only_resembles_dates_is_text(project, cells):
    table = write(project, cells).rows(rest=CURVE).table
    assert not table.is_numeric("day") and table.labels("day").tolist() == cells


def test_a_word_that_is_a_month_abroad_is_a_level(project):
    table = write(project, ["Set 1", "Set 2", "Gen 10"]).rows(rest=CURVE).table
    table.refuse_disguised("day", None)
    assert table.levels("day")[1] == ("Gen 10", "Set 1", "Set 2")


def test_a_number_that_resembles_a_date_can_stay_one(project):
    table = write(project, ["20240701"]).rows("dates: {day: none}", rest=CURVE).table
    assert table.numbers("day").tolist() == [20240701]


def test_dates_subtract_to_days_and_match_however_they_are_spelled(project):
    write(project, ["7/13/2024", "7/20/2024"])
    project.write("day,opened\n2024-07-13,1 Jul 2024\n2024-07-20,2 Jul 2024\n", "more.csv")
    lines = ["id: day", "join: {file: more.csv, on: day}"]
    rows = project.rows(*lines, outcome=["events: H", "exposure: day - opened"])
    assert rows.size.tolist() == [12, 18]


@pytest.mark.parametrize(
    "forecast",
    [
        "{rows: [{day: 8/1/2024}]}",
        "{rows: [{day: 2024-08-01}]}",
        "{from: H == 1, set: {day: 2024-08-01}}",
        "{from: H == 1, set: {day: day + 12}}",
    ],
)
def test_a_forecast_takes_dates(project, forecast):
    write(project, ["7/13/2024", "7/20/2024"])
    later = project.split("id: day", rest=f"{CURVE}\nforecast: {forecast}")[1]
    assert later.labels.tolist() == ["2024-08-01"]
    assert later.table.numbers("day").tolist() == days_of(date(2024, 8, 1))


@pytest.mark.parametrize(
    "cells",
    [
        ["12:30", "9:05"],
        ["(8.5)", "(2)"],
        ["1", "n/a", "-"],
        ["7/1", "7/2"],
        ["Jan 1 - Jan 7, 2024"],
    ],
)
def test_text_that_stands_for_numbers_is_no_factor_unasked(project, cells):
    with pytest.raises(SpecError):
        write(project, cells).rows(rest=CURVE).table.refuse_disguised("day", None)


@pytest.mark.parametrize("cells", [["5 mg", "20 mg"], ["March", "April"]])
def test_text_with_an_order_of_its_own_is_not_ordered_alphabetically(project, cells):
    assert "not alphabetical" in write(project, cells).problem(f'where: day > "{cells[0]}"').fact
