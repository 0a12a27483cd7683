"""Percentages, money, innings, and counts that are known only as ranges."""

import re

import numpy as np
import pytest

from bayesspec.checks.findings import caution
from bayesspec.data.column import read_column
from bayesspec.errors import SpecError
from bayesspec.report.words.findings.notices import notice

POISSON = ["events: y", "exposure: n"]
BINOMIAL = ["successes: y", "trials: n"]


def ends(rows):
    return list(zip(rows.y.tolist(), rows.y_high.tolist(), strict=True))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("31%", 0.31), ("5.52 %", 0.0552), ("5,52%", 0.0552), ("-2%", -0.02), ("+.5%", 0.005),
        ("−2 %", -0.02), ("３１％", 0.31), ("%31", 0.31), ("(4%)", -0.04), ("7‰", 0.007),
        ("$5", 5), ("-$5.50", -5.5), ("$-5", -5), ("($1,200.50)", -1200.5), ("$ (3)", -3),
        ("¥500", 500), ("500円", 500), ("1.200,50 €", 1200.5), ("£1,200,000", 1.2e6),
        ("R$ 7,5", 7.5), ("$ -", 0), ("USD 12", 12), ("12,5 kr.", 12.5), ("1 200,5 zł", 1200.5),
    ],
)  # fmt: skip
def test_a_percentage_or_money_is_a_number(project, cell, value):
    assert project.write(f"k\tx\na\t{cell}\n").rows(outcome=["value: x"]).y.tolist() == [value]


def test_percentages_are_compared_as_numbers(project):
    project.write("cut,AB,H\n5%,9,1\n20%,8,2\n100%,7,4\n")
    for test in ('cut > "10%"', "cut > 0.1", 'cut in ["20%", "100%"]'):
        assert project.rows(f"where: {test}").y.tolist() == [2, 4]
    assert project.rows(rest="model: {curve: cut}").table.is_numeric("cut")


@pytest.mark.parametrize("cells", [("5%", "20"), ("$5", "€5"), ("$5", "5%")])
def test_a_column_in_two_units_is_refused(project, cells):
    problem = project.write("k,x\na,{}\nb,{}\n".format(*cells)).problem(outcome=["value: x"])
    assert "one unit" in problem.remedy


def test_innings_are_not_taken_for_tenths(project):
    project.write("who,IP,y\na,0.2,2\nb,7.1,6\nb,3.2,1\nb,1.2,2\n")
    problem = project.problem(outcome=["events: y", "exposure: IP / 9"])
    assert "innings" in problem.fact and "`thirds(IP)`" in problem.remedy
    thirds = ["events: y", "exposure: thirds(IP) * 3"]
    assert project.rows(outcome=thirds).size == pytest.approx([2, 22, 11, 5])
    assert project.rows("id: who", "sum: [IP, y]", outcome=thirds).size == pytest.approx([2, 38])
    assert project.rows(outcome=["events: y", "exposure: I(IP)"]).size[0] == 0.2
    assert "innings" in project.problem("define: {n: IP / 9}", outcome=POISSON).fact


def test_a_count_that_was_shared_out_can_be_rounded_as_advised(project):
    problem = project.write("n,y\n300,12.4\n200,7.75\n").problem(outcome=BINOMIAL)
    advice = re.search("`(successes: .*?)`", problem.remedy)[1]
    assert project.rows(outcome=[advice, "trials: n"]).y.tolist() == [12, 8]


@pytest.mark.parametrize(
    ("cell", "low", "high"),
    [("<5", 0, 4), ("< 11", 0, 10), ("≤5", 0, 5), ("1-4", 1, 4), ("<100", 0, 30), (">27", 28, 30)],
)
def test_a_cell_that_spells_a_range_needs_no_key(project, cell, low, high):
    rows = project.write(f"n,y\n30,{cell}\n40,12\n").rows(outcome=BINOMIAL)
    assert ends(rows) == [(low, high), (12, 12)]


@pytest.mark.parametrize("word", ["Suppressed", "*", "Too Few to Report"])
@pytest.mark.parametrize("blank", [False, True])
def test_help_for_a_hidden_count_fits_it(project, word, blank):
    project.write(f"n,y\n30,{word}\n40,12\n20,<3\n")
    lines = [f'blank: ["{word}"]'] * blank
    problem = project.problem(*lines, outcome=POISSON)
    assert not re.search("drop|skip|leave", problem.remedy)
    advice = re.search("`(ranges: .*?)`", problem.remedy)[1]
    assert ends(project.rows(*lines, advice, outcome=POISSON)) == [(0, 9), (12, 12), (0, 2)]


@pytest.mark.parametrize("step", ["missing: drop", "fill: {y: 0}"])
def test_a_hidden_count_read_as_a_blank_is_a_loss(project, step):
    project.write("n,y\n30,Withheld\n" + "40,12\n" * 20)
    (loss,) = project.data("blank: Withheld", step, outcome=POISSON).losses
    assert (loss.kind, loss.rows, loss.texts) == ("hidden-counts", 1, ("Withheld",))


def test_ranges_go_through_sums_and_arithmetic(project):
    project.write("k,n,a,b\nx,50,<5,7\nx,60,-1,1\ny,70,3,<3\n")
    lines = ["id: k", "ranges: {-1: [1, 9]}", "sum: [n, a, b]", "define: {y: n - a - b}"]
    assert ends(project.rows(*lines, outcome=BINOMIAL)) == [(89, 101), (65, 67)]


def test_a_blank_can_be_a_range_as_advised(project):
    project.write("n,y\n30,\n40,12\n")
    (loss,) = project.data("missing: drop", outcome=BINOMIAL).losses
    advice = re.search("`(ranges: .*?)`", notice(caution("loss", loss=loss)).help)[1]
    assert ends(project.rows(advice, outcome=BINOMIAL)) == [(0, 9), (12, 12)]


def test_only_the_count_can_be_a_range(project):
    project.write("n,y\n<11,<5\n40,12\n")
    assert "`n` is `<11`" in project.problem(outcome=BINOMIAL).fact
    assert "highest" in project.write("n,y\n1,>5\n").problem(outcome=POISSON).remedy
    assert project.write("n,y\n9,0-0\n").rows(outcome=POISSON).y_high is None


@pytest.mark.parametrize("odd", ["1,5", "1,500", "-0", "007", "1e3", "1_0", "1.", "", "٣", "1\n2"])
@pytest.mark.parametrize("decimal", [".", ",", None])
def test_a_column_of_bare_numbers_is_read_as_one_with_padding(odd, decimal):
    given = ["12", "-1.5", "1.234", odd]
    bare, padded = (read_column(cells, (), decimal) for cells in (given, [f" {c}" for c in given]))
    np.testing.assert_array_equal(bare.numbers, padded.numbers)
    assert (bare.labels.tolist(), bare.doubt) == (padded.labels.tolist(), padded.doubt)


@pytest.mark.parametrize(
    ("cell", "value"),
    [("▲1.5", -1.5), ("△ 12", -12), ("▲１，２００．５", -1200.5), ("▲3%", -0.03), ("▲500円", -500)],
)
def test_a_triangle_is_a_minus(project, cell, value):
    assert project.write(f"k\tx\na\t{cell}\n").rows(outcome=["value: x"]).y.tolist() == [value]


def test_both_triangles_in_one_column_are_asked_about(project):
    assert "minus" in project.write("k,x\na,▲1\nb,△2\n").problem(outcome=["value: x"]).remedy


@pytest.mark.parametrize("exposure", ["thirds(IP) * 3", "IP * 3"])
def test_innings_can_have_fractions(project, exposure):
    cells = ["143 1/3", "98⅔", "2/3", "⅓", "６１ １/３", "5 0/3", "7 ⅓", "45"]
    project.write("who,IP,y\n" + "".join(f"a,{cell},1\n" for cell in cells))
    outcome, outs = ["events: y", f"exposure: {exposure}"], [430, 296, 2, 1, 184, 15, 22, 135]
    assert project.rows(outcome=outcome).size == pytest.approx(outs)
    for rows in range(2, len(cells) + 1):
        project.write("who,IP,y\n" + "".join(f"a,{cell},1\n" for cell in cells[:rows]))
        summed = project.rows("id: who", "sum: [IP, y]", "skip: none", outcome=outcome)
        assert summed.size == pytest.approx([sum(outs[:rows])])


@pytest.mark.parametrize(
    "cell", ["▼2", "3-", "(4)", "trace", "1.5*", "12²%", "3/10", "-inf", "x" * 80]
)
@pytest.mark.parametrize("outcome", [["value: y"], POISSON])
def test_no_advice_drops_a_cell_that_it_cannot_read(project, cell, outcome):
    remedy = project.write(f"n,y\n30,{cell}\n40,12\n20,7\n").problem(outcome=outcome).remedy
    assert not re.search("drop|skip|leave|blank|…", remedy)


def test_a_dash_can_be_zero_as_advised(project):
    problem = project.write("n,y\n30,-\n40,12\n").problem(outcome=POISSON)
    advice = re.findall("`((?:blank|fill): .*?)`", problem.remedy)
    assert project.rows(*advice, outcome=POISSON).y.tolist() == [0, 12]


def test_a_long_skip_is_offered_whole(project):
    notes = [f"printed on day {day} " + "and more " * 15 + "besides" for day in range(12)]
    project.write("who,AB,H\na,9,1\n" + "\n".join(notes) + "\nb,8,3\n")
    with pytest.raises(SpecError) as caught:
        project.rows()
    assert project.rows(re.search("`(skip: .*?)`", str(caught.value))[1]).y.tolist() == [1, 3]
