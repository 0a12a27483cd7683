import pytest

import bayesspec
from bayesspec.data.dataset import read_data, split_rows
from bayesspec.data.store import stored

TEAMS = (
    "team,year,AB,H\n大　洋,1,90,21\nﾛｯﾃ,1,80,30\n大洋,2,70,22\nロッテ,2,60,11\n大  洋,3,50,12\n"
)
CASES = "team,year,AB,H\nAyr,1,90,21\nAYR,2,80,30\nBute,1,70,22\n"


def test_spacing_and_width_make_no_new_name_and_the_steps_say_so(project):
    data = project.write(TEAMS).data("id: [team, year]")
    assert data.table.levels("team")[1] == ("大　洋", "ﾛｯﾃ")
    (step,) = data.steps
    assert step.changed == 3 and "`大洋` as `大　洋`" in step.description
    assert project.rows("id: team", "sum: [AB, H]").y.tolist() == [55, 41]
    assert len(project.rows("id: team", "names: exact")) == 5


def test_other_differences_are_kept(project):
    assert (
        len(project.write("team,AB,H\nA 1 23,9,2\nA 12 3,8,1\nm²,7,3\nm2,7,2\n").rows("id: team"))
        == 4
    )


@pytest.mark.parametrize("line", ['where: team == "大 洋"', 'skip: team in ["ロッテ"]'])
def test_a_quoted_name_finds_every_spelling(project, line):
    assert project.write(TEAMS).rows(line).y.tolist() == [21, 22, 12]


@pytest.mark.parametrize(
    "forecast",
    ["rows: [{team: 大 洋, year: 4}]", "from: year == 3, set: {team: '\"大洋\"', year: 4}"],
)
def test_joins_and_forecasts(project, forecast):
    project.write(TEAMS).write("team,park\n大 洋,1\nロ ッ テ,2\n", "parks.csv")
    lines = "id: [team, year]", "join: {file: parks.csv, on: team}"
    fitted, later = project.split(*lines, rest=f"model: {{curve: park}}\nforecast: {{{forecast}}}")
    assert fitted.table.numbers("park").tolist() == [1, 2, 1, 2, 1]
    assert later.labels.tolist() == ["大　洋 4"]


def test_questions_now_and_from_the_results(project):
    project.write(TEAMS)
    asked = {"a": 'curve(team="大洋") - curve(team="大　洋")', "b": 'sum(H[team == "ロッテ"])'}
    data = {"file": project.folder / "t.csv", "successes": "H", "trials": "AB"}
    spec = {"data": data, "model": {"prior": "none", "curve": "team"}, "questions": asked}
    result = bayesspec.run(spec)
    assert [result.answers[name].value for name in asked] == [0, 41]
    result.save(project.folder / "out")
    assert bayesspec.open_results(project.folder / "out").ask(asked["b"]).value == 41


def test_letter_case_is_asked_about(project):
    problem = project.write(CASES).problem("id: [team, year]")
    assert problem.fact == "t.csv, row 3: `team` is `AYR`, but `Ayr` in t.csv, row 2"
    for rule, count in {"ignore-case": 2, "match-case": 3}.items():
        assert f"`names: {rule}`" in problem.remedy
        assert len(project.rows("id: team", "sum: [AB, H]", f"names: {rule}")) == count
    assert len(project.rows("label: team")) == 3


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        ('where: team == "bute"', ""),
        ("join: {file: u.csv, on: team}", ""),
        ("id: team", "forecast: {file: u.csv}"),
    ],
)
def test_letter_case_is_asked_about_across_tables(project, line, rest):
    project.write("team,AB,H\nAyr,90,21\nBute,70,22\n").write("team\nAyr\nbute\n", "u.csv")
    assert "`bute`" in project.problem(line, rest=rest).fact
    assert len(project.rows(line, "names: ignore-case", rest=rest))


def test_a_stored_spec_keeps_its_rule_for_names(project):
    project.write("team,AB,H\nAyr U,90,21\nAyrU,80,30\nAYR U,70,22\n")
    spec = project.spec("id: team", "names: exact")
    kept, files = stored(spec, read_data(spec))
    project.write(files["data.csv"], "data.csv")
    for where, found in {None: [21, 30, 22], 'team == "AyrU"': [30]}.items():
        spec = kept.model_copy(update={"data": kept.data.model_copy(update={"where": where})})
        assert split_rows(spec, read_data(spec))[0].y.tolist() == found
