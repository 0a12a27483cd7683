import pickle

import numpy as np
import pytest

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.errors import SpecError
from bayesspec.spec.alternatives import with_alternative

BINOMIAL, POISSON = ["successes: y", "trials: n"], ["events: y", "exposure: n"]
SEASONS = "year,age,AB,H\n1911,24,591,248\n1912,25,553,226\n1913,26,428,167\n"
AGE = "model: {curve: age}\n"
VISITS = "arm,day,converted\nB,1,yes\nA,1,no\nB,1,no\nA,2,yes\nB,2,yes\n"


@pytest.mark.parametrize(
    ("outcome", "cells", "fact"),
    [
        (BINOMIAL, "11,10", "`y` is 11 and `n` is 10, but there cannot be more successes"),
        (BINOMIAL, "-1,10", "`y` is -1, but successes cannot be negative"),
        (BINOMIAL, ".312,10", "`y` is 0.312, but successes are counted in whole numbers"),
        (BINOMIAL, "1,2e12", "`n` is 2000000000000, and the limit for a count is 1e12"),
        (BINOMIAL, "1,inf", "`n` is infinite"),
        (POISSON, "24.7,10", "`y` is 24.7, but events are counted in whole numbers"),
        (POISSON, "1,0", "`y` is 1 and `n` is 0, but there can be no events without exposure"),
        (POISSON, "1,-2", "`n` is -2, but exposure cannot be negative"),
        (["value: y", "se: n"], "1,0", "`n` is 0, but a standard error is above 0"),
        (["value: y", "weight: n"], "1,-1", "`n` is -1, but weight cannot be negative"),
        (["value: log(y)"], "0,1", "`log(y)` is not a finite number"),
        (["successes: y"], "2,1", "`y` is `2`, but one trial gives 0 or 1"),
    ],
)
def test_a_bad_outcome_names_file_row_and_column(project, outcome, cells, fact):
    problem = project.write(f"y,n\n1,10\n\n{cells}\n").problem(outcome=outcome)
    assert problem.fact.startswith(f"t.csv, row 4: {fact}")
    assert problem.place.origin == "spec.yaml"


@pytest.mark.parametrize(
    ("outcome", "name", "size"),
    [
        (BINOMIAL, "binomial", 10),
        (POISSON, "poisson", 10),
        (["value: y", "se: n"], "known-error", 10),
        (["value: y", "weight: n"], "weighted", 10),
        (["value: y"], "weighted", 1),
        (["successes: 0.07 * 100", "trials: n"], "binomial", 10),
    ],
)
def test_the_keys_choose_the_outcome(project, outcome, name, size):
    rows = project.write("y,n\n7.0,10\n").rows(outcome=outcome)
    assert (rows.outcome, rows.y[0], rows.size[0]) == (name, 7, size)
    assert (rows.has_id, rows.id_columns, rows.ids.tolist()) == (False, ("row",), [["1"]])


def test_all_mistakes_come_in_one_pass_and_many_rows_are_summarised(project):
    project.write("id,AB,H\n" + "".join(f"p{n},10,11\n" for n in range(500)) + "p0,2.5,-1\n")
    facts = [problem.fact for problem in project.problems("id: id")]
    assert len(facts) == 4
    assert any(fact.endswith("(likewise rows 3, 4, 5, 6, 7 and 494 more)") for fact in facts)


def test_an_infinite_predictor_is_refused_when_it_is_read(project):
    table = project.write(SEASONS.replace(",25,", ",inf,")).rows(rest=AGE).table
    with pytest.raises(SpecError, match=r"t\.csv, row 3: `age` is infinite"):
        table.numbers("age")


def test_levels_do_not_depend_on_row_order(project):
    project.write("team,name,AB,H\n30,b10,9,1\n4,B2,9,1\n30,a,9,1\n")
    table = project.rows(rest="model: {curve: factor(name) + (1 | team)}").table
    for order in ([0, 1, 2], [2, 1, 0]):
        codes, labels = table.take(np.array(order)).levels("team")
        assert (codes.tolist(), labels) == ([1, 0, 1], ("4", "30"))
        assert table.take(np.array(order)).levels("name")[1] == ("a", "B2", "b10")


def test_a_slice_keeps_its_type_and_pickles_small(project):
    project.write("id,AB,H\nx,9,1\n" + "".join(f"{n},9,1\n" for n in range(5000)))
    part = project.rows("id: id").take(np.array([7, 8]))
    assert not part.table.is_numeric("id")
    assert len(pickle.dumps(part)) < 2000
    assert pickle.loads(pickle.dumps(part)).table.where_is(0) == "t.csv, row 9"


def test_a_label_of_several_columns_tells_its_rows_apart(project):
    project.write(
        "key,year,first,last,AB,H\nc1,1911,Ty,Cobb,9,1\nc1,1912,Ty,Cobb,8,1\nt1,1960,Al,Tate,7,1\n"
        "t2,1994,Al,Tate,6,1\ni1,2001,,Ichiro,5,1\nx1,1871,,,4,1\n"
    )
    rows = project.rows("id: [key, year]", "label: [first, last]")
    assert rows.labels.tolist() == [
        "Ty Cobb (1911)", "Ty Cobb (1912)", "Al Tate (t1 1960)", "Al Tate (t2 1994)",
        "Ichiro", "x1 1871",
    ]  # fmt: skip
    assert rows.take(np.array([1])).shared_labels.tolist() == ["Ty Cobb"]
    assert project.rows("label: last").labels[0] == "Cobb (row 1)"


@pytest.mark.parametrize("text", ["MLB", "Major League"])
def test_text_without_quotes_is_told_how_to_be_text(project, text):
    project.write("lg,AB,H\nNPB,9,1\n")
    rest = "model: {{curve: lg}}\nforecast:\n  from: H > 0\n  set:\n    {}".format
    advice = project.problem(rest=rest(f"lg: {text}")).remedy.split("`")[1]
    assert project.split(rest=rest(advice))[1].table.labels("lg").tolist() == [text]


def test_single_trials_are_counted_by_id(project):
    outcome = ['successes: converted == "yes"']
    assert project.write(VISITS).seen("id: arm", outcome=outcome) == [("B", 2, 3), ("A", 1, 2)]
    assert project.rows(outcome=outcome).y.tolist() == [1, 0, 0, 1, 1]
    problem = project.problem("id: arm", outcome=outcome, rest="model: {curve: day}")
    assert "`day` is `2`, but `1` in row 3" in problem.fact


def test_another_spelling_is_not_counted_as_a_failure(project):
    project.write(VISITS + "A,2,Yes\n")
    problem = project.problem("id: arm", outcome=['successes: converted == "yes"'])
    assert problem.fact.startswith("t.csv, row 7: `converted` is `Yes`")
    advice = problem.remedy.split("`")[1]
    assert project.rows("id: arm", outcome=[f"successes: {advice}"]).y.tolist() == [2, 2]


def test_held_out_rows_may_lack_an_outcome(project):
    project.write(SEASONS + "1914,27,345,\n1915,28,,\n")
    fitted, forecast = project.split("id: year", rest="forecast: {where: year > 1912}")
    assert fitted.labels.tolist() == ["1911", "1912"]
    np.testing.assert_array_equal(forecast.y, [167, np.nan, np.nan])
    np.testing.assert_array_equal(forecast.size, [428, 345, np.nan])
    assert forecast.same_as.tolist() == [-1, -1, -1]


def test_held_out_trials_share_their_ids_true_value(project):
    outcome, rest = ['successes: converted == "yes"'], "forecast: {where: day == 2}"
    fitted, forecast = project.write(VISITS).split("id: arm", outcome=outcome, rest=rest)
    assert (fitted.size.tolist(), forecast.size.tolist()) == ([2, 1], [1, 1])
    assert fitted.labels[forecast.same_as].tolist() == forecast.labels.tolist() == ["A", "B"]


@pytest.mark.parametrize(("where", "fact"), [("year > 0", "every row"), ("year < 0", "no row")])
def test_holding_out_all_or_nothing_is_refused(project, where, fact):
    assert fact in project.write(SEASONS).problem(rest=f"forecast: {{where: {where}}}").fact


def test_new_rows_go_through_the_definitions_and_match_by_stated_id(project):
    project.write(SEASONS).write("year,AB\n1914,500\n1912,\n", "new.csv")
    rest = "model: {curve: season}\nforecast: {file: new.csv}"
    _, forecast = project.split("id: year", "define: {season: year - 1904}", rest=rest)
    assert forecast.table.numbers("season").tolist() == [10, 8]
    np.testing.assert_array_equal([forecast.y, forecast.size], [[np.nan] * 2, [500, np.nan]])
    assert forecast.same_as.tolist() == [-1, 1]
    assert project.split("define: {season: year}", rest=rest)[1].same_as.tolist() == [-1, -1]


def test_new_rows_are_joined_filled_and_summed(project):
    project.write("id,AB,H\na,9,2\n").write("id,born\na,1886\nb,1895\n", "people.csv")
    steps = ["id: id", "join: {file: people.csv, on: id}", "fill: {H: 0}", "sum: [AB, H]"]
    rest = "model: {curve: born}\nforecast: {rows: [{id: b, AB: 4, H: 1}, {id: b, AB: 3}]}"
    _, new = project.split(*steps, rest=rest)
    assert (new.y[0], new.size[0], new.table.numbers("born").tolist()) == (1, 7, [1895])


def test_new_rows_are_not_centred_on_their_own_mean(project):
    rest = "model: {curve: z}\nforecast: {rows: [{age: 40}]}"
    _, forecast = project.write(SEASONS).split("define: {z: age - mean(age)}", rest=rest)
    with pytest.raises(SpecError, match="has no column `z`"):
        forecast.table.numbers("z")


def test_changed_copies_get_new_ids_and_follow_definitions(project):
    rest = """
model: {curve: z}
forecast: {from: year >= 1912, set: {year: year + 1, age: age + 1}}
"""
    _, copies = project.write(SEASONS).split("id: year", "define: {z: (age - 25) / 2}", rest=rest)
    assert copies.labels.tolist() == ["1913", "1914"]
    assert copies.same_as.tolist() == [2, -1]
    assert copies.table.numbers("z").tolist() == [0.5, 1]
    assert np.isnan(copies.y).all() and copies.size.tolist() == [553, 428]


def test_copies_can_be_given_a_size(project):
    rest = AGE + "forecast: {from: year == max(year), set: {age: 40, AB: 100}}"
    assert project.write(SEASONS).split(rest=rest)[1].size.tolist() == [100]


def test_a_later_outcome_belongs_to_the_same_rows(project):
    project.write("AB,H,AB2,H2\n45,18,367,127\n45,17,426,\n")
    _, later = project.split(rest="forecast: {successes: H2, trials: AB2}")
    np.testing.assert_array_equal([later.y, later.size], [[127, np.nan], [367, 426]])
    assert later.same_as.tolist() == [0, 1]
    assert "no column `H3`" in project.problem(rest="forecast: {successes: H3, trials: AB2}").fact


def test_alternatives_share_the_data(project):
    rest = "alternatives: {normal: {value: H / AB, weight: AB}}"
    spec = project.write(SEASONS).spec(rest=rest)
    rows, _ = split_rows(with_alternative(spec, "normal"), read_data(spec))
    assert (rows.outcome, rows.y[0], rows.size[0]) == ("weighted", 248 / 591, 591)
