"""Finding a name as a reader types it, in each browser."""

import numpy as np
import pandas as pd
import pytest

import bayesspec

NAMES = [
    *("Frankie Crosetti", "Pedro Severino", "John Roseboro", "Pete Rose", "Ichiro Suzuki"),
    *("Paul O'Neill", "Ronald Acuna", "Ken Griffey", "Ken Griffey Jr.", "J. D. Martinez"),
    *("Carl Yastrzemski", "Bjørn Dahl", "近本 光司", "髙橋周平", "ｻﾝﾀﾅ", "Alex Gonzalez"),
    "Alex Gonzalez",
]


@pytest.fixture(scope="module")
def page(page_of):
    seasons = [
        {"player": f"p{i}", "name": name, "year": 1980 + i + n, "team": "TOR" if i % 2 else "FLO"}
        for i, name in enumerate(NAMES)
        for n in range(3)
    ]
    data = pd.DataFrame(seasons).assign(AB=lambda rows: 2500 - rows.year, H=140)
    keys = {"id": ["player", "year", "team"], "label": "name", "successes": "H", "trials": "AB"}
    spec = {"data": keys, "words": {"row": "season"}, "inference": {"draws": 500}}
    return page_of(bayesspec.run(spec, data, jobs=1))


def found(tab, query):
    tab.fill("#find", query)
    return tab.each("#found a", "e.firstChild.data")


def test_punctuation_spacing_order_suffixes_and_forms_of_letters_do_not_matter(tab, page):
    meant = {
        "Suzuki, Ichiro": "Ichiro Suzuki",
        "ＩＣＨＩＲＯ　ｓｕｚｕｋｉ": "Ichiro Suzuki",
        "O’Neill": "Paul O'Neill",
        "oneill": "Paul O'Neill",
        "Acuña Jr.": "Ronald Acuna",
        "griffey jr": "Ken Griffey Jr.",
        "JD Martinez": "J. D. Martinez",
        "bjorn": "Bjørn Dahl",
        "近本光司": "近本 光司",
        "近本選手": "近本 光司",
        "高橋　周平": "髙橋周平",
        "さんたな": "ｻﾝﾀﾅ",
    }
    tab.open(page)
    for query, name in meant.items():
        assert (found(tab, query)[:1], tab.texts("#found .aside")) == ([name], []), query


def test_a_whole_word_comes_before_a_start_and_a_fragment(tab, page):
    expected = ["Pete Rose", "John Roseboro", "Frankie Crosetti"]
    assert [name for name in found(tab.open(page), "Rose") if "(" not in name] == expected
    tab.fill("#estimates input", "Rose")
    tab.click("#estimates input")
    names = [name.split(" (")[0] for name in tab.texts("#estimates td.name")]
    assert names == [name for name in expected for _ in range(3)]


def test_near_spellings_are_offered_as_such(tab, page):
    tab.open(page)
    for query, name in {
        "carl yastremsky": "Carl Yastrzemski",
        "Suzuik": "Ichiro Suzuki",
        "近本光二": "近本 光司",
    }.items():
        assert found(tab, query)[0] == name
        assert "spelled nearly the same" in tab.text("#found .aside")
    for query in ("Rose 1999", "qqqq", "(["):
        assert (found(tab, query), tab.text("#found")) == ([], "Nothing matches.")
    tab.fill("#estimates input", "Suzuik")
    assert len(tab.texts("#estimates td.name")) == 3
    assert "spelled nearly the same" in tab.text("#estimates [role=status]")


def test_namesakes_are_told_apart_by_their_data(tab, page):
    assert found(tab.open(page), "gonzalez")[:2] == ["Alex Gonzalez (p15)", "Alex Gonzalez (p16)"]
    assert tab.texts("#found small")[:2] == [
        "player · year: 1995 to 1997 · team: TOR · AB: 1,512",
        "player · year: 1996 to 1998 · team: FLO · AB: 1,509",
    ]


@pytest.fixture(scope="module")
def long_page(page_of):
    rng = np.random.default_rng(0)
    letters = rng.choice([*"abcdefghijklmnoprstuvwy"], (100_000, 2, 7))
    names = [" ".join(map("".join, each)).title() for each in letters.tolist()]
    data = pd.DataFrame({"name": [*names, "Pete Rose"], "H": 3, "AB": 10})
    spec = {"data": {"id": "name", "successes": "H", "trials": "AB"}, "inference": {"draws": 200}}
    return page_of(bayesspec.run(spec | {"model": {"prior": "beta(2, 6)"}}, data, jobs=1))


@pytest.mark.slow
def test_it_is_quick_among_a_hundred_thousand_names(tab, long_page):
    def seconds(query):
        start = tab.evaluate("performance.now()")
        found(tab, query)
        return (tab.evaluate("performance.now()") - start) / 1000

    tab.open(long_page)
    times = {query: seconds(query) for query in ("pete", "a", "rose pete", "pete rsoe", "abcdefgh")}
    print(times)
    assert max(times.values()) < 3  # ten times what an idle machine takes
