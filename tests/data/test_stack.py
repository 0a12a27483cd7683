import jsonschema
import openpyxl
import pytest
import yaml

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.data.store import stored
from bayesspec.errors import SpecError
from bayesspec.spec.load import json_schema

DEATHS = ("events: deaths", "exposure: 1")
GOALS = ("events: goals", "exposure: 1")
MATCHES = "day,Host,Guest,HG,AG\n2024-08-17,Ayr,Bute,2,0\n2024-08-24,Bute,Coll,1,3\n"
SIDES = (
    "stack: {name: venue, labels: [home, away], "
    "columns: {team: [Host, Guest], opponent: [Guest, Host], goals: [HG, AG]}}"
)


def years(columns):
    return f"stack: {{name: year, columns: {{{columns}}}}}"


def cells(table, *names):
    return [*zip(*map(table.labels, names), strict=True)]


@pytest.mark.parametrize("form", ["{}", "({})", "X{}", "{}年", "deaths_{}", "{0} [YR{0}]"])
def test_a_column_for_each_year(project, form):
    first, second, third = (form.format(year) for year in (2019, 2020, 2021))
    project.write(f"area,{first},{second},{third},note\nN,4,6,9,a\nS,11,0,2,b\n")
    data = project.data(years(f"deaths: '{first}..{third}'"), "id: [area, year]", outcome=DEATHS)
    assert data.table.numbers("year").tolist() == [2019, 2020, 2021] * 2
    assert data.table.numbers("deaths").tolist() == [4, 6, 9, 11, 0, 2]
    (step,) = data.steps
    assert (step.name, step.rows_before, step.rows_after) == ("stack", 2, 6)


@pytest.mark.parametrize("months", ["Nov 2023,Dec 2023,Nov 2024", "2023-11 n,2023-12 n,2024-11 n"])
def test_dates_as_headings(project, months):
    project.write(f"shop,{months}\nA,4,6,9\n")
    first, _, last = months.split(",")
    lines = years(f"deaths: {first}..{last}"), 'where: year >= "2023-12-01"'
    assert project.rows(*lines, outcome=DEATHS).y.tolist() == [6, 9]


def test_a_row_for_each_side_and_fixtures_to_forecast(project):
    project.write(MATCHES).write("day,Host,Guest\n2024-08-31,Coll,Ayr\n", "next.csv")
    rest = "model: {curve: venue + opponent}\nforecast: {file: next.csv}"
    fitted, later = project.split(SIDES, "id: [day, team]", outcome=GOALS, rest=rest)
    assert fitted.y.tolist() == [2, 0, 1, 3]
    assert cells(fitted.table, "team", "opponent")[2:] == [("Bute", "Coll"), ("Coll", "Bute")]
    assert cells(later.table, "team", "venue") == [("Coll", "home"), ("Ayr", "away")]
    assert len(project.rows(SIDES, "id: [Host, venue]", outcome=GOALS)) == 4


def test_the_other_steps_and_a_stored_copy(project):
    project.write("area,2019,2020\nN,4,x\nS,<5,\nW,1,1\nE,7,8\n")
    project.write("area,2020,2019\nN,210,200\nS,90,80\nE,31,30\n", "people.csv")
    lines = [
        years("deaths: 2019..2020"),
        'skip: area == "W"',
        f"join: {{file: people.csv, on: [area, year], {years('people: 2020..2019')}}}",
        "define: {size: people / 10}",
        "ranges: {x: [1, 3]}",
        "missing: drop",
    ]
    spec = project.spec(*lines, outcome=("events: deaths", "exposure: size"))
    kept, files = stored(spec, read_data(spec))
    project.write(files["data.csv"], "data.csv")
    for each in (spec, kept):
        rows = split_rows(each, read_data(each))[0]
        assert rows.labels.tolist() == ["1", "2", "3", "7", "8"]
        assert (rows.y.tolist(), rows.y_high.tolist()) == ([4, 1, 0, 7, 8], [4, 3, 4, 7, 8])
        assert rows.size.tolist() == [20, 21, 8, 3, 3.1]


def test_a_total_row_is_found_by_the_stacked_columns(project):
    project.write("area,2019,2020\nN,41,60\nS,13,27\nE,70,88\nKokku,124,175\n")
    rows = project.rows(years("deaths: 2019..2020"), "totals: drop", outcome=DEATHS)
    assert rows.y.sum() == 299


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_heading_of_two_rows(project, kind):
    heading = [["Area", 2019, None, 2020, None], [None, "Deaths", "People", "Deaths", "People"]]
    grid = [["Deaths by area"], *heading, ["N", 4, 900, 6, 950], *heading, ["S", 11, 700, 0, 720]]
    project.write(
        "".join(",".join(str(c if c is not None else "") for c in r) + "\n" for r in grid)
    )
    book = openpyxl.Workbook()
    for row in grid:
        book.active.append(row)
    for span in ("A2:A3", "B2:C2", "D2:E2", "A5:A6"):
        book.active.merge_cells(span)
    book.save(project.folder / "t.xlsx")
    step = years("deaths: 2019 Deaths..2020 Deaths, people: 2019 People..2020 People")
    options = {"file": f"t.{kind}", "outcome": ("events: deaths", "exposure: people")}
    assert project.seen("header_row: [2, 3]", step, "id: [Area, year]", **options) == [
        ("N 2019", 4, 900),
        ("N 2020", 6, 950),
        ("S 2019", 11, 700),
        ("S 2020", 0, 720),
    ]


def test_era_years_and_flags(project):
    project.write("geo,平成30年,令和元年,令和2年 (p)\nN,4,6 b,9 p\nS,11,0,2 ep\n")
    data = project.data(years("deaths: 平成30年..令和2年 (p)"), "id: [geo, year]", outcome=DEATHS)
    assert data.table.numbers("year").tolist() == [2018, 2019, 2020] * 2
    assert data.table.numbers("deaths").tolist() == [4, 6, 9, 11, 0, 2]
    assert "less flags" in data.steps[0].description


@pytest.mark.parametrize(("ends", "size"), [((".1", ".2"), "thirds(IP)"), (("1/3", "⅔"), "IP")])
def test_thirds_in_a_cell_of_their_own(project, ends, size):
    project.write("name,IP,,K\na,14,{},9\nb,9,,7\nc,2,{},1\n".format(*ends))
    outcome = "events: K", f"exposure: {size}"
    assert project.rows(outcome=outcome).size == pytest.approx([43 / 3, 9, 8 / 3])
    assert "thirds beside it" in project.data(outcome=outcome).steps[0].description


def test_a_column_under_no_heading_has_a_number(project):
    project.write("place,,AB,H\nNorth,Ash,9,2\n,Elm,8,3\n")
    assert project.rows("id: column 2").labels.tolist() == ["Ash", "Elm"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([], "add `stack: {name: year, columns: {events: '2019..2021'}}`"),
        ([years("deaths: 2019..2023")], "no column `2023`"),
        ([years("deaths: 2019..2021, b: [2019, 2020]")], "has 2 columns to stack"),
        ([years("deaths: 2019..2020, b: 2020..2021")], "give `labels`"),
        ([years("deaths: [2019, 2019]")], "would repeat"),
        ([years("deaths: 2019..2021, area: 2019..2021")], "there is one already"),
        ([years("deaths: 2019..All")], "`All` is the sum"),
        ([years("deaths: 2019..2021"), "skip: year == 2019"], "with `where`"),
        (["stack: {columns: {deaths: 2019..2021}}"], "add `name:`"),
        (["stack: {name: year, columns: [2019, 2020]}"], "deaths: 2019..2023"),
        (["stack: {name: year, colums: {deaths: 2019}}"], "did you mean `columns`"),
    ],
)
def test_mistakes(project, lines, words):
    project.write("area,2019,2020,2021,All\nN,4,6,9,19\nS,1,5,2,8\nE,7,3,3,13\n")
    with pytest.raises(SpecError, match=words):
        project.rows(*lines, outcome=DEATHS)


def test_the_json_schema_takes_both_forms():
    for step in (SIDES, years("deaths: 2019..2021"), "header_row: [3, 4]", "header_row: 3"):
        jsonschema.validate({"data": yaml.safe_load(step)}, json_schema())
