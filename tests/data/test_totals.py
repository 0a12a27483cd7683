import re

import numpy as np
import pytest

from bayesspec.errors import SpecError

HEADER = "player,AB,H\n"
FIRST = "Cobb,591,248\nRuth,553,226\n"
SECOND = "Aaron,428,167\nMays,345,127\n"
PLAYERS = ["Cobb", "Ruth", "Aaron", "Mays"]
TRADED = (
    "Rk,Name,Age,Tm,AB,H\n"
    "1,Ito,31,BOS,571,160\n2,Luis Gil,24,{0},410,121\n3,Luis Gil,24,SEA,300,91\n"
    "4,Luis Gil,24,MIA,110,30\n5,Roy,27,NYM,533,178\n6,Luis Gil,35,TEX,42,9\n7,Zed,22,CHC,301,71\n"
)


def advice(problem):
    return re.search("`(skip: .*?)` under", problem.remedy)[1]


def after_any_advice(project, *lines, **options):
    """The fitted rows, once totals are left out with a step that says so, or skipped as advised."""
    try:
        steps = project.data(*lines, **options).steps
    except SpecError as error:
        if "`totals: drop`" in str(error):
            return project.rows(*lines, "totals: drop", **options)
        rest = [line for line in lines if not line.startswith("skip:")]
        return project.rows(*rest, advice(project.problem(*lines, **options)), **options)
    assert any("totals" in step.description for step in steps)
    return project.rows(*lines, **options)


@pytest.mark.parametrize("word", ["Total", "合計", "Σύνολο", "Jumla", ""])
@pytest.mark.parametrize(
    "layout",
    [
        FIRST + SECOND + "{0},1917,768\n",
        "{0},1917,768\n" + FIRST + SECOND,
        FIRST + "{0},1917,768\n" + SECOND,
        FIRST + "{0} 1,1144,474\n" + SECOND + "{0} 2,773,294\n",
        FIRST + "{0} 1,1144,474\n" + SECOND + "{0} 2,773,294\n{0},1917,768\n",
    ],
    ids=["last", "first", "sorted", "subtotals", "both"],
)
def test_a_total_is_never_fitted(project, word, layout):
    project.write(HEADER + layout.format(word))
    assert after_any_advice(project, "id: player").labels.tolist() == PLAYERS


def test_the_step_names_the_row(project):
    (step,) = project.write(HEADER + FIRST + SECOND + "Total,1917,768\n").data().steps
    assert (step.rows_before, step.rows_after) == (5, 4)
    assert step.to_json()["first_rows"] == [{"row": 6, "label": "Total"}]


@pytest.mark.parametrize("word", ["Total", "All", "All wards", "Nationwide"])
@pytest.mark.parametrize("ids", ["id: [ward, year]", ""])
def test_a_total_for_each_year(project, word, ids):
    wards = "N,1,311,41\nN,2,207,18\nS,1,96,7\nS,2,155,23\n"
    project.write(f"ward,year,AB,H\n{wards}{word},1,407,48\n{word},2,362,41\n")
    assert after_any_advice(project, ids).y.tolist() == [41, 18, 7, 23]


def test_the_margins_of_a_table_with_two_ways(project):
    cells = {("M", "old"): (50, 7), ("M", "young"): (61, 3), ("F", "old"): (44, 9)}
    cells["F", "young"] = (70, 2)
    rows = [
        (sex, age, *np.sum([v for k, v in cells.items() if {sex, age} <= {*k, "All"}], axis=0))
        for sex in ("M", "F", "All")
        for age in ("old", "young", "All")
    ]
    project.write("sex,age,AB,H\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    assert project.rows("id: [sex, age]").y.tolist() == [7, 3, 9, 2]
    assert project.rows("id: [sex, age]", 'where: age == "old"').y.tolist() == [7, 9]


@pytest.mark.parametrize("ids", ["id: Ad group", ""])
def test_the_totals_of_an_advertising_export(project, ids):
    project.write(
        'State,Ad group,Network,AB,H\nOn,Tents,Search,"9,120",301\nOn,Ropes,Search,450,12\n'
        "Paused,Maps,Video,770,4\nTotal: Ad groups, --, --,10340,317\n"
        "Total: Search,,Search,9570,313\n"
        "Total: Video,,Video,770,4\nTotal: Shopping,,Shopping,0,0\n"
    )
    assert project.rows(ids).y.tolist() == [301, 12, 4]


@pytest.mark.parametrize("label", ["Total", "Overall", "Grand total", "East total", "Average"])
def test_a_label_that_says_total_is_asked_about_whatever_its_sums(project, label):
    project.write(f"{HEADER}{FIRST}{SECOND}{label},1900,770\n")
    problem = project.problem("id: player")
    assert problem.fact.startswith("t.csv, row 6: this looks like a total")
    assert project.rows("id: player", advice(problem)).labels.tolist() == PLAYERS
    assert "`skip: none`" in problem.remedy
    assert len(project.rows("id: player", "skip: none")) == 5


def test_the_pooled_row_of_a_meta_analysis_is_asked_about(project):
    project.write("study,x,se\nA,0.28,0.15\nB,0.08,0.1\nC,-0.03,0.16\nOverall,0.1,0.07\n")
    outcome = ["value: x", "se: se"]
    assert len(after_any_advice(project, outcome=outcome)) == 3


def test_a_total_shown_only_by_an_unused_column(project):
    project.write("school,x,se,n\nA,28,15,31\nB,8,10,47\nC,-3,16,52\nD,7,11,18\nJumla,9,6,148\n")
    assert "row 6" in project.problem(outcome=["value: x", "se: se"]).fact


def test_a_total_leaves_its_column_numeric(project):
    project.write("year,AB,H\n1911,591,248\n1912,553,226\n2 Yrs,1144,474\n")
    assert project.data("id: year").table.numbers("year").tolist() == [1911, 1912]


def test_summaries_below_a_total_are_refused(project):
    seasons = "1911,591,248\n1912,553,226\n1913,428,167\n"
    project.write(f"year,AB,H\n{seasons}3 Yrs,1572,641\n162 Game Avg.,611,224\n")
    assert project.problem("id: year").fact.startswith("t.csv, row 6: this looks like a total")
    assert after_any_advice(project, "id: year").labels.tolist() == ["1911", "1912", "1913"]


def test_advice_keeps_the_specs_own_skip(project):
    project.write(HEADER + FIRST + SECOND + "Total,1917,768\n")
    assert project.rows("id: player", "skip: AB < 500").labels.tolist() == ["Cobb", "Ruth"]
    project.write(HEADER + FIRST + SECOND + "Total,2000,768\n")
    assert after_any_advice(project, "skip: AB < 500").y.tolist() == [248, 226]
    assert "`totals: keep`" in project.problem("skip: AB < 500").remedy
    assert project.rows("skip: AB < 500", "totals: keep").y.tolist() == [248, 226, 768]


def test_a_doubtful_row_that_where_leaves_out_needs_no_answer(project):
    project.write(HEADER + FIRST + "Total,2000,768\n")
    assert len(project.rows('where: player != "Total"')) == 2
    assert len(project.rows("where: AB < 1000 and AB > mean(AB) / 100")) == 2


@pytest.mark.parametrize(
    "body",
    [
        "a,100,10\nb,200,20\nc,300,30\n",
        "control,60,5\n5,30,2\n50,30,3\n",
        "poor,20,1\naverage,40,4\ngood,20,3\n",
        "1,20,1\n2,20,3\n3+,40,4\n",
        "a,500,150\nb,500,150\n",
        "".join(f"s{n},500,150\n" for n in range(10)),
        "".join(f"s{n},50,0\n" for n in range(20)),
        "a,0,0\nb,0,0\nc,0,0\n",
        "Homer Summa,591,248\nAll Saints,553,226\nOtt,428,167\nSumma Health,9,1\n",
        "ARS,38,26\nTOT,38,20\nWHU,38,14\n",
    ],
)
def test_an_honest_table_keeps_every_row(project, body):
    assert len(project.write(HEADER + body).rows("id: player")) == body.count("\n")


def test_a_sum_that_can_be_chance_is_mentioned(project):
    (step,) = project.write(HEADER + "a,10,2\nb,10,3\nc,20,5\n").data("id: player").steps
    assert (step.rows_after, step.first_rows[0].label) == (3, "c")


def test_a_real_row_that_is_a_part_of_the_total_is_kept(project):
    project.write(HEADER + "Partial knee,212,9\nTotal knee,640,31\nHip,388,17\nTotal,1240,57\n")
    assert project.rows().y.tolist() == [9, 31, 17]


@pytest.mark.parametrize("most", [1, 3])
def test_a_category_called_average_is_not_a_total(project, most):
    rng = np.random.default_rng(1)
    ratings, hits = rng.choice(["good", "average", "poor"], 300), rng.integers(0, most + 1, 300)
    body = "".join(f"{rating},{most},{h}\n" for rating, h in zip(ratings, hits, strict=True))
    assert len(project.write(HEADER + body).rows()) == 300


def test_a_column_that_always_says_all_marks_no_row(project):
    project.write("ages,AB,H\nAll ages,591,248\nAll ages,553,226\nAll ages,428,167\n")
    assert len(project.rows()) == 3


@pytest.mark.parametrize("word", ["TOT", "2TM", "Total"])
@pytest.mark.parametrize("ids", ["id: Rk", "id: [Name, Age]", ""])
def test_a_traded_player_becomes_one_row_and_his_namesake_stays(project, word, ids):
    project.write(TRADED.format(word))
    assert after_any_advice(project, ids).y.tolist() == [160, 121, 178, 9, 71]


def test_a_traded_player_is_found_in_a_large_table(project):
    others = "".join(f"{n},P{n},25,BOS,{100 + n},{n % 37}\n" for n in range(8, 1500))
    project.write(TRADED.format("2TM") + others)
    assert "row 3: this looks like a total (`2TM`)" in project.problem("id: Rk").fact


def test_a_total_beside_only_some_of_its_stints_is_kept(project):
    project.write(TRADED.format("TOT").replace("4,Luis Gil,24,MIA,110,30\n", ""))
    assert after_any_advice(project, "id: Rk").y.tolist() == [160, 121, 178, 9, 71]


@pytest.mark.parametrize("skip", ["", 'skip: Tm == "TOT"'])
@pytest.mark.parametrize("word", ["TOT", "Both"])
def test_a_seasons_total_is_not_summed_with_its_stints(project, skip, word):
    empty = f"8,Ott,30,{word},367,103\n9,Ott,30,SEA,0,0\n10,Ott,30,MIA,367,103\n"
    project.write(TRADED.format(word) + empty * (word == "TOT"))
    lines = ["id: [Name, Age]", "sum: [AB, H]"]
    rows = project.rows(*lines, skip.replace("TOT", word)) if skip else None
    found = (rows or after_any_advice(project, *lines)).y.tolist()
    assert found == [160, 121, 178, 9, 71] + [103] * (word == "TOT")


def test_totals_can_be_fitted_instead_of_their_parts(project):
    project.write(HEADER + FIRST + "All,1144,474\n" + SECOND + "All,773,294\n")
    assert project.rows('where: player == "All"').y.tolist() == [474, 294]
    assert project.rows("where: AB > 700").y.tolist() == [474, 294]


def test_a_real_row_that_looks_like_a_total_can_be_kept_as_advised(project):
    project.write(HEADER + "a,41,12\nb,52,17\nc,93,29\n")
    assert "`skip: none`" in project.problem().remedy
    assert project.rows("skip: none").y.tolist() == [12, 17, 29]


def test_a_forecast_files_total_is_left_out_too(project):
    project.write(HEADER + FIRST).write(HEADER + SECOND + "Total,773,294\n", "new.csv")
    assert project.split("id: player", rest="forecast: {file: new.csv}")[1].y.tolist() == [167, 127]


def test_overall_is_a_surname_among_many_rows_unless_it_adds_up_or_ends_the_table(project):
    rows = [f"p{i},{400 + i},{100 + i % 37}\n" for i in range(400)]
    project.write(HEADER + "".join([*rows[:90], "Orval Overall,94,20\n", *rows[90:]]))
    assert len(project.rows("id: player")) == 401
    project.write(HEADER + "".join([*rows[:2], "East overall,801,201\n", *rows[2:]]))
    assert len(project.rows("id: player")) == 400
    project.write(HEADER + "".join([*rows, "League overall,94,20\n"]))
    assert "League overall" in project.problem("id: player").fact


def nested(rng, name, branches, scale, are_first=True):
    """(name, parent, is a leaf, trials, successes) for a tree's rows, in a publisher's order."""
    if not branches:
        trials = int(rng.integers(scale, 9 * scale))
        return [[name, name[:-1], True, trials, int(rng.binomial(trials, 0.2))]]
    count = rng.choice(branches[0])
    below = [
        r
        for n in "abcdefghi"[:count]
        for r in nested(rng, name + n, branches[1:], scale, are_first)
    ]
    own = [name, name[:-1], False, *np.sum([r[3:] for r in below if r[2]], axis=0)]
    return [own, *below] if are_first else [*below, own]


def lines(rows, *columns):
    return "".join(",".join(str(row[at]) for at in columns) + "\n" for row in rows)


def leaves(rows):
    return [row[4] for row in rows if row[2]]


@pytest.mark.parametrize("are_first", [True, False])
@pytest.mark.parametrize("scale", [30, 100_000])
@pytest.mark.parametrize("seed", range(3))
def test_totals_at_three_levels_need_no_label(project, are_first, scale, seed):
    rows = nested(np.random.default_rng(seed), "Ω", [[3], [2, 4], [1, 3, 5, 6]], scale, are_first)
    project.write(HEADER + lines(rows, 0, 3, 4))
    assert after_any_advice(project, "id: player").y.tolist() == leaves(rows)
    assert project.rows("totals: drop").y.tolist() == leaves(rows)


def test_totals_are_found_within_each_year_and_sex(project):
    rng, rows = np.random.default_rng(1), []
    for year in (2020, 2021, 2022):
        men, women = (nested(rng, "K", [[3], [4]], 500) for _ in "mf")
        both = [[*m[:2], False, m[3] + f[3], m[4] + f[4]] for m, f in zip(men, women, strict=True)]
        for sex, own in {"Laki": men, "Perempuan": women, "Semua": both}.items():
            rows += [[*row, year, sex] for row in own]
    rows.sort(key=lambda row: (row[6], row[0]))
    project.write("area,year,sex,AB,H\n" + lines(rows, 0, 5, 6, 3, 4))
    assert after_any_advice(project, "id: [area, year, sex]").y.tolist() == leaves(rows)


@pytest.mark.parametrize("layout", ["by level", "by parent", "restated below"])
def test_totals_that_stand_apart_from_their_parts(project, layout):
    rng = np.random.default_rng(2)
    rows = sorted(nested(rng, "E", [[4], [3, 6]], 2000), key=lambda row: len(row[0]))
    if layout == "by parent":
        rows = [rows[at] for at in rng.permutation(len(rows))]
        project.write("player,parent,AB,H\n" + lines(rows, 0, 1, 3, 4))
    else:
        rows = rows if layout == "by level" else [*rows[5:], *rows[:5]]
        project.write(HEADER + lines(rows, 0, 3, 4))
    assert after_any_advice(project).y.tolist() == leaves(rows)


def test_totals_of_rounded_and_hidden_counts(project):
    rows = nested(np.random.default_rng(3), "R", [[4], [5]], 40_000)
    shown = [[*row[:3], round(row[3], -2), row[4]] for row in rows]
    shown[3][4] = "x"
    project.write(HEADER + lines(shown, 0, 3, 4))
    assert len(after_any_advice(project, "ranges: {x: [0, 99999]}")) == 20


def test_one_level_can_be_chosen_and_two_are_asked_about(project):
    rows = nested(np.random.default_rng(4), "N", [[3], [4]], 900)
    project.write("player,level,AB,H\n" + lines([[*r, len(r[0])] for r in rows], 0, 5, 3, 4))
    assert len(project.rows("where: level == 2")) == 3
    assert "row 2: this looks like a total" in project.problem("where: level < 3").fact


def test_a_labelled_subtotal_need_not_reach_the_one_before(project):
    project.write(f"{HEADER}{FIRST}計,1144,474\nOtt,77,20\n{SECOND}計,773,294\n合計,1994,788\n")
    assert project.rows().y.tolist() == [248, 226, 20, 167, 127]


def test_too_many_totals_to_list_are_dropped_as_advised(project):
    rows = nested(np.random.default_rng(5), "W", [[9], [9], [3]], 5000)
    project.write(HEADER + lines(rows, 0, 3, 4))
    assert "`totals: drop`" in project.problem().remedy
    assert project.rows("totals: drop").y.tolist() == leaves(rows)


def test_a_lone_sum_among_ordinary_rows_is_kept_and_mentioned(project):
    project.write(f"{HEADER}{FIRST}Ott,211,52\nBell,302,85\nFoxx,513,137\n{SECOND}Kell,90,21\n")
    (step,) = project.data("id: player").steps
    assert (step.rows_after, step.first_rows[0].label) == (8, "Foxx")


@pytest.mark.parametrize("rows", [12, 200, 30_000])
@pytest.mark.parametrize("scale", [3, 40, 5000])
def test_random_tables_have_no_totals(project, rows, scale):
    rng = np.random.default_rng(rows + scale)
    trials = (scale * rng.lognormal(0, 1.5, rows)).astype(int)
    columns = (
        *rng.integers(0, [[2], [5], [rows // 3]], (3, rows)),
        trials,
        rng.binomial(trials, 0.3),
    )
    project.write("a,b,c,AB,H\n" + lines(zip(*columns, strict=True), *range(5)))
    assert len(project.rows(rest="model: {curve: a + b + c}")) == rows


def test_two_namesakes_do_not_make_a_total_of_a_stranger(project):
    rows = [f"{n % 40},{n // 40},{n + 7},{n % 91 // 13}\n" for n in range(800)]
    project.write("".join(["a,b,AB,H\n", *rows, "0,30,311,80\n0,30,208,41\n1,30,519,121\n"]))
    assert len(project.rows(rest="model: {curve: a + b}")) == 803


def test_a_category_that_every_kept_row_shares_is_no_total(project):
    body = "N,All ages,1,900,31\nS,All ages,1,700,22\nN,0-4,1,80,2\n"
    project.write(f"area,age,year,AB,H\n{body}N,All ages,2,910,35\nS,All ages,2,720,19\n")
    assert project.rows("where: year == max(year)").y.tolist() == [35, 19]
    assert '`where: age == "All ages"`' in project.problem().remedy
    assert after_any_advice(project, "where: AB > 0").y.tolist() == [31, 22, 35, 19]


def test_a_shared_label_does_not_excuse_the_same_word_in_another_column(project):
    project.write("area,sex,AB,H\nN,All,90,9\nS,All,71,4\nAll,All,161,13\nN,F,40,5\n")
    assert project.rows('where: sex == "All"').y.tolist() == [9, 4]
