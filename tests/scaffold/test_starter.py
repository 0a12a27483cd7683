import os
import shlex
from pathlib import Path

import pytest

from bayesspec.errors import SpecError
from bayesspec.spec.load import load_spec

CLINICS = """Clinic Name,Clinic ID,Number of Discharges,Footnote,Number of Readmissions
North,0071,200,,30
South,0072,N/A,5,N/A
East,0073,410,,66
West,0074,N/A,1,Too Few to Report
North,0075,90,,12
"""
DISTRICTS = """"Notes"\t"District"\t"District Code"\tDeaths\tPopulation\tCrude Rate
\t"Hill"\t"01"\t12\t240000\t5.0
\t"Vale"\t"02"\tSuppressed\t31000\tSuppressed
\t"Port"\t"03"\t45\t500000\t9.0
"---"
"Source: a registry"
"1. Rates are for 100,000 people."
"""
TRADED = """Rk,Player,Team,PA,AB,H
1,Ito,AAA,610,551,150
2,Ruiz,2TM,520,467,133
2,Ruiz,BBB,330,298,81
2,Ruiz,CCC,190,169,52
3,Berg,CCC,410,377,94
4,Okoro,BBB,655,583,171
,League Average,,600,540,135
"""


@pytest.mark.parametrize(
    ("content", "first"),
    [
        pytest.param("year,age,AB,H\n1911,24,591,248\n1912,25,553,226\n", ("1911", 248, 591)),
        pytest.param("Titel\nOrt;Versuche;Treffer\nA;90;2\nB;80;31\n", ("A", 2, 90), id="german"),
        pytest.param(
            "順位,選手,打席,打数,安打\n1,林,500,440,130\n2,森,90,80,21\n", ("林", 130, 440)
        ),
        pytest.param("ship,service,incidents\nA,127.5,0\nB,63,3\n", ("A", 0, 127.5), id="exposure"),
        pytest.param("school,effect,se\nA,28,15\nB,-3,16\n", ("A", 28, 15), id="se"),
        pytest.param("study,year,yi,vi\nA,1990,-.5,.25\nB,1994,.1,.04\n", ("A", -0.5, 0.5)),
        pytest.param("lab,mean,sd,n\nA,7.5,4,16\nB,6.5,3,25\n", ("A", 7.5, 1), id="sd-and-n"),
        pytest.param("team,W,L,runs\nA,90,72,801\nB,70,92,650\n", ("A", 90, 162), id="record"),
        pytest.param("site,deaths,patients\nA,1,40\nB,0,9\nC,2,70\n", ("A", 1, 40)),
        pytest.param("arm,the result\nA,yes\nB,no\nA,no\nB,yes\n", ("A", 1, 2), id="yes-and-no"),
        pytest.param("user,arm,converted\nu,A,1\nv,B,0\nw,A,1\nx,B,0\n", ("A", 2, 2), id="flags"),
        pytest.param("bird,grams,diet\na,42,1\nb,51.5,1\nc,59,2\n", ("a", 42, 1), id="measurement"),
        pytest.param('"a: b #""x""\n{c}",[v]\np,0.5\nq,0.25\n', ("p", 0.5, 1), id="odd-names"),
        pytest.param(
            "miejsce,a,b,c,d\nP,8,50,31,16.0%\nQ,9,120,40,7.5%\nR,30,90,77,33.3%\n",
            ("P", 8, 50),
            id="a-column-of-rates-shows-the-pair",
        ),
        pytest.param(
            "playerID,nameFirst,nameLast,AB,H\nab1,Ann,Berg,9,2\nab2,Al,Bo,8,1\n",
            ("Ann Berg", 2, 9),
            id="two-part-name",
        ),
        pytest.param(
            "playerID,yearID,stint,teamID,AB,H\na,1,1,X,9,2\na,1,2,Y,7,3\na,2,1,Y,8,1\nb,1,1,X,5,1\n",
            ("a 1", 5, 16),
            id="stints-are-added-up",
        ),
        pytest.param(
            "playerID,W,L,G,IPouts,H,SO\na,9,4,30,540,150,170\nb,2,3,61,190,55,80\n",
            ("a", 170, 20),
            id="a-pitcher's-wins-are-not-out-of-his-games",
        ),
        pytest.param(
            "deck,survived,Freq\nupper,yes,30\nupper,no,10\nlower,no,25\n",
            ("upper", 30, 40),
            id="frequencies",
        ),
    ],
)
def test_the_outcome_and_the_names_are_found(start, content, first):
    _, rows, notes = start(content)
    assert (rows[0][0].replace(",", ""), *rows[0][1:]) == first
    assert len(rows) > 1 and notes.startswith("Guessed that")


def test_footnotes_and_codes_are_no_outcome_and_a_name_is_the_label(start):
    spec, rows, notes = start(CLINICS)
    assert [row[1:] for row in rows] == [(30, 200), (66, 410), (12, 90)]
    assert (spec.data.id, spec.data.label) == (("Clinic ID",), ("Clinic Name",))
    assert (spec.words.row, spec.words.better) == (("clinic",), "lower")
    assert "`N/A`" in notes and "South" in notes


def test_notes_below_are_passed_over_and_a_hidden_count_is_a_range(start):
    spec, rows, notes = start(DISTRICTS)
    assert [row[0] for row in rows] == ["Hill", "Vale", "Port"]
    assert spec.data.ranges == {"Suppressed": (0, 11)} and "smallest shown is 12" in notes
    assert spec.words.format == "per 100,000"


def test_a_traded_player_has_one_row_and_the_league_none(start):
    spec, rows, _ = start(TRADED)
    assert rows == [("Ito", 150, 551), ("Ruiz", 133, 467), ("Berg", 94, 377), ("Okoro", 171, 583)]
    assert (spec.words.value, spec.words.format) == ("batting average", ".300")


@pytest.mark.parametrize("stated", [{}, {"events": "K", "exposure": "ip"}, {"events": "K"}])
def test_innings_are_thirds(start, stated):
    _, rows, _ = start("Name,IP,K\na,4.1,5\nb,9,7\nc,0.2,1\n", **stated)
    assert [row[2] for row in rows] == pytest.approx([13 / 27, 1, 2 / 27])


def test_arms_are_not_pooled(start):
    days = (f"2024-03-{day},{arm},500,{day}" for day in (11, 12, 14) for arm in "AB")
    spec, rows, _ = start("\n".join(["date,variant,visitors,conversions", *days]))
    assert len(rows) == 6 and spec.model.curve == "factor(variant)"


def test_a_stated_id_adds_up_its_rows(start):
    table = "day,arm,n,y\n1,A,50,4\n1,B,60,9\n2,A,70,3\n2,B,45,5\n"
    assert start(table, id=["arm"])[1] == [("A", 7, 120), ("B", 14, 105)]


def test_few_rows_get_a_fixed_prior(start):
    assert start("AB,H\n10,2\n")[0].model.prior == "beta(1, 1)"


@pytest.mark.parametrize(
    ("content", "offered"),
    [
        (
            "town,population,cases,deaths\na,900,40,3\nb,700,51,1\n",
            "--events deaths --exposure pop",
        ),
        ("fish,conc,length\na,0.5,11.2\nb,1.5,9.1\nc,2,9.9\n", "--value length"),
        ("Rk,shop,visitors,revenue\n1,a,900,400\n2,b,700,510\n3,c,50,9\n", "--value revenue"),
        ("ad,Clicks,Conversions\na,90,4.5\nb,70,2.25\n", "'round(Conversions)' --trials Clicks"),
        ("name,r,avg45,n,p\na,18,.4,367,.35\nb,17,.38,426,.3\n", "--successes r --trials n"),
        ("arm,outcome\nA,stroke\nA,well\nB,well\nB,well\n", """'outcome == "stroke"'"""),
        ("sex,ward,died\nm,x,1\nf,x,0\nm,y,0\nf,y,0\nf,y,1\n", "--id ward"),
    ],
)
def test_where_it_cannot_tell_it_asks_and_every_offer_works(command, content, offered):
    Path("t.csv").write_text(content)
    asked = command("init", "t.csv")
    offers = [line.strip() for line in asked.err.splitlines() if "bayesspec init" in line]
    assert asked.code == 2 and not Path("t.yaml").exists()
    assert any(offered in offer for offer in offers)
    for offer in offers:
        assert command(*shlex.split(offer)[1:]).code == 0, offer
        assert command("check", "t.yaml").code == 0, offer
        Path("t.yaml").unlink()


@pytest.mark.parametrize(
    ("content", "stated", "words"),
    [
        ("a,b\np,q\nr,s\n", {}, "no column of numbers"),
        ("no,zip,name\n1,10115,p\n2,20095,q\n3,80331,r\n", {}, "no column of numbers"),
        ("name,AB,H\na,9,2\n", {"successes": "Hits", "trials": "AB"}, "no column `Hits`"),
        ("name,AB,H\na,9,2\n", {"id": ["nmae"]}, "did you mean `name`"),
        ("name,AB,H\na,9,2\n", {"successes": "H", "se": "AB"}, "do not go together"),
        ("name,AB,H\na,9,2\n", {"header_row": [7]}, "row 1"),
    ],
)
def test_a_mistake_writes_nothing(start, content, stated, words):
    with pytest.raises(SpecError, match=words):
        start(content, **stated)
    assert not Path("t.yaml").exists()


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("Ash,210,31\nElm,407,1O\nFir,333,52\n", "`1O`, not a number"),
        ("Ash,210,31\nTotal,700,95\nElm,407,48\nFir,333,52\n", "looks like a total"),
    ],
)
def test_a_row_that_may_be_real_is_left_to_the_user(start, rows, words):
    with pytest.raises(SpecError, match=words) as raised:
        start("school,attempts,passed\n" + rows)
    assert "t.yaml is written" in raised.value.problems[-1].fact
    assert not load_spec(Path("t.yaml")).data.skip


@pytest.mark.parametrize("is_on_another_drive", [False, True])
def test_a_file_elsewhere_gets_a_command_that_works(command, monkeypatch, is_on_another_drive):
    data = Path("my data", "t.csv").absolute()
    for folder in (data.parent, Path("work")):
        folder.mkdir()
    data.write_text("name,AB,H\na,9,2\nb,8,3\n")
    monkeypatch.chdir("work")
    with monkeypatch.context() as patch:
        if is_on_another_drive:
            patch.setattr(os.path, "relpath", lambda *_: int("no way there"))
        _, *arguments = shlex.split(command("init", data).out.split("Next: ")[1])
    assert command("check", "t.yaml").code == 2
    assert command(*arguments, "--no-report", "--json").json["rows"] == 2
