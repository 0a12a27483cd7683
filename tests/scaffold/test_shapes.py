"""Tables as publishers shape them. The fixture `start` checks each spec that `init` writes."""

from math import log
from pathlib import Path

import pytest

from bayesspec.errors import SpecError


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        pytest.param(
            "cause,1999,2000,2001,2002\nfall,,7,9,4\nfire,,3,0,5\n",
            [("fall 2000", 7, 1), ("fall 2001", 9, 1), ("fall 2002", 4, 1), ("fire 2000", 3, 1)],
            id="years",
        ),
        pytest.param(
            "shop,Jan 2024,Feb 2024,Total\nA,15,25,40\nB,31,7,38\n",
            [("A Jan 2024", 15, 1), ("A Feb 2024", 25, 1)],
            id="months-and-their-total",
        ),
        pytest.param(
            "Deaths by town\ntown,2019,,2020,\n,deaths,population,deaths,population\n"
            "Ash,4,900,6,950\nElm,11,700,0,720\n",
            [("Ash 2019", 4, 900), ("Ash 2020", 6, 950), ("Elm 2019", 11, 700)],
            id="years-over-measures",
        ),
        pytest.param(
            "Home,Away,Home score,Away score,Home shots,Away shots\nA,B,2,0,9,4\nB,C,1,3,7,8\n",
            [("A B", 2, 1), ("B A", 0, 1), ("B C", 1, 1), ("C B", 3, 1)],
            id="matches",
        ),
        pytest.param(
            "study,event.e,n.e,event.c,n.c\nP,3,40,9,41\nQ,10,95,14,90\n",
            [("P treated", 3, 40), ("P control", 9, 41), ("Q treated", 10, 95)],
            id="trials",
        ),
        pytest.param(
            "author,tpos,tneg,cpos,cneg\nP,4,119,11,128\nQ,6,300,29,274\n",
            [("P treated", 4, 123), ("P control", 11, 139)],
            id="metafor",
        ),
    ],
)
def test_a_wide_table_is_stacked(start, content, rows):
    assert start(content)[1][: len(rows)] == rows


def test_a_heading_of_two_rows(start):
    table = ",Batting,,Running\nplayer,AB,H,H\nIto,90,31,2\nRoy,80,22,5\n"
    spec, seen, _ = start(table, successes="Batting H", trials="Batting AB")
    assert spec.data.header_row == (1, 2) and seen == [("Ito", 31, 90), ("Roy", 22, 80)]


@pytest.mark.parametrize(
    ("content", "stated"),
    [
        ("home,away,home_goals,away_goals\nA,B,2,0\nB,A,1,3\n", {"value": "home_goals"}),
        ("town,born 2010,born 2020,AB,H\nAsh,4,6,90,31\nElm,7,1,80,22\n", {}),
        ("line 1,line 2,floor 1,floor 2,AB,H\nAsh,Ayr,4,6,90,31\nElm,Ely,7,1,80,22\n", {}),
    ],
)
def test_other_tables_are_not(start, content, stated):
    assert start(content, **stated)[0].data.stack is None


def test_a_row_of_data_is_never_the_header(start):
    assert start(",,AB,H\nEast,Ito,90,31\nEast,Roy,80,22\n")[1] == [
        ("Ito", 31, 90),
        ("Roy", 22, 80),
    ]
    with pytest.raises(SpecError, match=r"(?s)looks like data.*`--header-row 1`"):
        start("Ito,90,31\nRoy,80,22\nZed,70,25\n")


@pytest.mark.parametrize("amounts", [("1.200,50 TL", "980,10 TL"), ("Rp12,000", "Rp9,500")])
def test_an_amount_names_no_row(start, amounts):
    table = 'ad,paid,impressions,clicks\nx,"{}",900,31\nx,"{}",800,22\n'.format(*amounts)
    assert start(table)[0].data.id == ()


@pytest.mark.parametrize("stated", [{}, {"value": "Mean"}])
def test_a_ratio_is_weighted_by_its_interval(start, stated):
    _, rows, _ = start("study,Mean,90% lower,90% upper\nP,2,1,4\nQ,0.8,0.64,1\n", **stated)
    assert rows[0][1:] == pytest.approx((log(2), log(4) / 3.29))


def test_a_ratio_is_weighted_or_asked_about(start):
    with pytest.raises(SpecError) as raised:
        start("study,risk ratio,weight\nP,2.5,1.5\nQ,0.8,40.2\n")
    assert [c for c in raised.value.problems[0].choices if "ratio" in c] == [
        "bayesspec init t.csv --value 'risk ratio' --weight weight"
    ]
    with pytest.raises(SpecError, match="which outcome"):
        start("study,odds ratio\nP,2.5\nQ,0.8\n")
    assert not Path("t.yaml").exists()


def test_two_spellings_of_a_name_do_not_tell_rows_apart(start):
    spec, _, _ = start("team,year,AB,H\n大 洋,2020,90,31\n大洋,2021,80,22\n阪神,2020,70,25\n")
    assert spec.data.id == ("team", "year")
