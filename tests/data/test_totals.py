import re

import numpy as np
import pytest

from bayesspec.errors import SpecError

HEADER = "player,AB,H\n"
FIRST = "Cobb,591,248\nRuth,553,226\n"
SECOND = "Aaron,428,167\nMays,345,127\n"
PLAYERS = ["Cobb", "Ruth", "Aaron", "Mays"]


def advice(problem):
    return re.search("`(skip: .*?)` under", problem.remedy)[1]


def players_after_any_advice(project):
    """Totals are left out with a step that says so, or refused with advice that works."""
    try:
        steps = project.data("id: player").steps
    except SpecError:
        return project.rows("id: player", advice(project.problem("id: player"))).labels.tolist()
    assert "a total" in steps[0].description
    return project.rows("id: player").labels.tolist()


@pytest.mark.parametrize("word", ["Total", "合計", "Σύνολο", "Jumla", ""])
@pytest.mark.parametrize(
    "layout",
    [
        FIRST + SECOND + "{0},1917,768\n",
        "{0},1917,768\n" + FIRST + SECOND,
        FIRST + "{0} 1,1144,474\n" + SECOND + "{0} 2,773,294\n",
        FIRST + "{0} 1,1144,474\n" + SECOND + "{0} 2,773,294\n{0},1917,768\n",
    ],
    ids=["last", "first", "subtotals", "both"],
)
def test_a_total_is_never_fitted(project, word, layout):
    project.write(HEADER + layout.format(word))
    assert players_after_any_advice(project) == PLAYERS


def test_a_total_sorted_into_the_middle_is_never_fitted(project):
    project.write(HEADER + FIRST + "Jumla,1917,768\n" + SECOND)
    assert players_after_any_advice(project) == PLAYERS


def test_the_step_names_the_row(project):
    (step,) = project.write(HEADER + FIRST + SECOND + "Total,1917,768\n").data().steps
    assert step.description == "left out row 6: a total of other rows"
    assert (step.rows_before, step.rows_after, step.changed) == (5, 4, 1)


def test_a_total_leaves_its_column_numeric(project):
    project.write("year,AB,H\n1911,591,248\n1912,553,226\n2 Yrs,1144,474\n")
    assert project.data("id: year").table.numbers("year").tolist() == [1911, 1912]


def test_summaries_below_a_total_are_refused(project):
    seasons = "1911,591,248\n1912,553,226\n1913,428,167\n"
    project.write(f"year,AB,H\n{seasons}3 Yrs,1572,641\n162 Game Avg.,611,224\n")
    problem = project.problem("id: year")
    assert problem.fact.startswith("t.csv, row 6: this looks like a total")
    assert project.rows("id: year", advice(problem)).labels.tolist() == ["1911", "1912", "1913"]


def test_a_total_is_found_although_skip_removes_some_of_its_parts(project):
    project.write(HEADER + FIRST + SECOND + "Total,1917,768\n")
    assert project.rows("id: player", "skip: AB < 500").labels.tolist() == ["Cobb", "Ruth"]


def test_a_stale_total_and_an_average_are_refused(project):
    assert "row 4" in project.write(HEADER + FIRST + "Total,1917,768\n").problem().fact
    project.write("school,x,se\nA,28,15\nB,8,10\nC,-3,16\nAverage,11,13.7\n")
    assert "row 5" in project.problem(outcome=["value: x", "se: se"]).fact


def test_a_total_shown_only_by_an_unused_column(project):
    project.write("school,x,se,n\nA,28,15,31\nB,8,10,47\nC,-3,16,52\nD,7,11,18\nJumla,9,6,148\n")
    assert "row 6" in project.problem(outcome=["value: x", "se: se"]).fact


@pytest.mark.parametrize(
    "body",
    [
        "a,100,10\nb,200,20\nc,300,30\n",
        "a,10,2\nb,10,3\nc,20,5\n",
        "a,500,150\nb,500,150\n",
        "".join(f"s{n},500,150\n" for n in range(10)),
        "".join(f"s{n},50,0\n" for n in range(20)),
        "a,0,0\nb,0,0\nc,0,0\n",
        "Shell,591,248\nBP,553,226\nTotal,428,167\n",
    ],
)
def test_an_honest_table_keeps_every_row(project, body):
    assert len(project.write(HEADER + body).rows("id: player")) == body.count("\n")


@pytest.mark.parametrize("most", [1, 3])
def test_a_category_called_average_is_not_a_total(project, most):
    rng = np.random.default_rng(1)
    ratings, hits = rng.choice(["good", "average", "poor"], 300), rng.integers(0, most + 1, 300)
    body = "".join(f"{rating},{most},{h}\n" for rating, h in zip(ratings, hits, strict=True))
    assert len(project.write(HEADER + body).rows()) == 300


def test_a_seasons_total_is_not_summed_with_its_stints(project):
    stints = "1912,2TM,553,226\n1912,DET,21,9\n1912,PHA,532,217\n"
    project.write(f"year,team,AB,H\n1911,DET,591,248\n{stints}1913,PHA,428,167\n")
    lines = ["id: year", "sum: [AB, H]"]
    assert project.rows(*lines, advice(project.problem(*lines))).y.tolist() == [248, 226, 167]


def test_totals_can_be_fitted_instead_of_their_parts(project):
    project.write(HEADER + FIRST + "All,1144,474\n" + SECOND + "All,773,294\n")
    assert "`skip: none`" in project.problem('where: player == "All"').remedy
    assert project.rows('where: player == "All"', "skip: none").y.tolist() == [474, 294]


def test_a_sum_that_can_be_chance_is_mentioned(project):
    (step,) = project.write(HEADER + "a,10,2\nb,10,3\nc,20,5\n").data().steps
    assert step.description.startswith("kept row 4: equal to the sum of other rows")


def test_a_real_row_that_looks_like_a_total_can_be_kept_as_advised(project):
    project.write(HEADER + "a,41,12\nb,52,17\nc,93,29\n")
    assert "`skip: none`" in project.problem().remedy
    assert project.rows("skip: none").y.tolist() == [12, 17, 29]
