import pytest

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.data.usage import outcome_texts
from bayesspec.errors import SpecError
from bayesspec.scaffold.guess import starter_spec
from bayesspec.spec.load import parse_spec

HOSTILE = 'a: b #"x"\n{c}'


def start(project, content):
    text, notes = starter_spec(project.write(content).folder / "t.csv", project.folder)
    spec = parse_spec(text, "spec.yaml", project.folder)
    return spec, split_rows(spec, read_data(spec))[0], notes


@pytest.mark.parametrize(
    ("content", "ids", "outcome"),
    [
        (
            "year,age,AB,H\n1911,24,591,248\n1912,25,553,226\n",
            ("year",),
            {"successes": "H", "trials": "AB"},
        ),
        (
            "player,year,At bats,Hits\na,1911,9,2\na,1912,9,3\nb,1911,8,1\n",
            ("player", "year"),
            {"successes": "Hits", "trials": "At bats"},
        ),
        (
            "Titel\nOrt;Versuche;Treffer\nA;90;2\nB;80;31\n",
            ("Ort",),
            {"successes": "Treffer", "trials": "Versuche"},
        ),
        (
            "ship,service,incidents\nA,127.5,0\nB,63,3\n",
            ("ship",),
            {"events": "incidents", "exposure": "service"},
        ),
        ("school,effect,se\nA,28,15\nB,-3,16\n", ("school",), {"value": "effect", "se": "se"}),
        (
            "arm,the result\nA,yes\nB,no\nA,no\nB,yes\n",
            ("arm",),
            {"successes": '`the result` == "yes"'},
        ),
        ("user,arm,converted\nu,A,1\nv,B,0\nw,A,0\nx,B,0\n", ("arm",), {"successes": "converted"}),
        (
            "area,holders,claims\nA,197,38\nB,2640,350\nC,24,2\nD,900,110\n",
            ("area",),
            {"events": "claims", "exposure": "holders"},
        ),
        ("bird,grams,diet\na,42,1\nb,51.5,1\nc,59,2\n", ("bird",), {"value": "grams"}),
        ("height\n1.5\n1.75\n", (), {"value": "height"}),
        ('"a: b #""x""\n{c}",[v]\np,0.5\nq,0.25\n', (HOSTILE,), {"value": "[v]"}),
    ],
)
def test_the_starter_runs_as_it_is(project, content, ids, outcome):
    spec, rows, notes = start(project, content)
    assert (spec.data.file, spec.data.id, outcome_texts(spec.data)) == ("t.csv", ids, outcome)
    assert len(rows) > 1 and spec.questions and notes[0].startswith("Guessed that")


def test_blanks_and_totals_are_left_out_and_mentioned(project):
    _, rows, notes = start(project, "name,AB,H\na,591,248\nb,553,226\nc,,\nTotal,1144,474\n")
    assert rows.labels.tolist() == ["a", "b"]
    assert "blank outcome" in notes[2] and "a total" in notes[3]


def test_one_row_gets_a_fixed_prior(project):
    assert start(project, "AB,H\n10,2\n")[0].model.prior == "beta(1, 1)"


def test_a_table_of_text_has_no_starter(project):
    with pytest.raises(SpecError, match="no column of plain numbers"):
        start(project, "a,b\np,q\nr,s\n")
