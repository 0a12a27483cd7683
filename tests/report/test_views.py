"""A view, a picture and a printed page each say enough to stand alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesspec

TITLE, WARDS, MONTHS = "Which wards are worse?", 8, 70


def wards(**sections):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"ward": np.repeat([*"ABCDEFGH"], MONTHS), "beds": 400})
    data["month"] = np.tile(np.arange(MONTHS), WARDS) + 1
    data["falls"] = rng.binomial(400, np.repeat(np.linspace(0.1, 0.3, WARDS), MONTHS))
    spec = {
        "title": TITLE,
        "data": {"id": ["ward", "month"], "successes": "falls", "trials": "beds"},
        "words": {"row": "month", "value": "fall rate", "better": "lower"},
        "model": {"prior": "none", "curve": "1 + (1 | ward)"},
        "questions": {
            "worst": {"text": "Is any above 25%?", "ask": "P(max true value > .25)"},
            "high": {"text": "Above 11%?", "ask": "P(true value > .11)", "fdr": 0.0001},
        },
        "alternatives": {"alike": {"curve": "1", "text": "Takes all wards to be alike."}},
        "forecast": {"from": 'month == 70 and ward == "A"', "set": {"month": "month + 1"}},
        "inference": {"draws": 1000},
    }
    return bayesspec.run(spec | sections, data, jobs=1)


@pytest.fixture(scope="module")
def result():
    return wards()


@pytest.fixture(scope="module")
def page(result, page_of):
    return page_of(result)


def picture(tab, figure):
    """The text of the saved picture, without its line breaks."""
    lines = f"[...traced(document.querySelector({figure!r})).querySelectorAll('text')]"
    return "".join(tab.evaluate(f"{lines}.map(e => e.textContent)"))


def test_each_view_opens_with_one_sentence_and_then_says_what_it_lacks(tab, page):
    def sentences(fragment):
        tab.evaluate(f"location.hash = {fragment!r}")
        tab.wait_until(f"routed === {fragment!r}")
        assert tab.each("#view .opening", "e.matches('#view-body > :first-child')") == [True]
        return tab.texts("#view-body > .sentence")

    tab.open(page)
    opening, *others = sentences("#/ward/H")
    assert "H is worse than a typical ward" in opening and "8 of 8" in opening
    assert "no forecast" in others[-1]
    assert not any("no forecast" in text for text in sentences("#/ward/A"))
    opening, listed = sentences("#/row/A/3")
    assert "fall rate is about" in opening
    assert "not on the list" in listed and "needed" in listed
    assert "forecast to be" in sentences("#/forecast/A/71")[0]


def test_a_view_and_its_picture_carry_the_title_the_answer_and_its_caution(tab, page):
    tab.open(page)
    dissent = tab.texts(".card .notice.dissent")
    sentence = tab.texts(".card .sentence")[0]
    assert len(dissent) == 2 and "Takes all wards to be alike." in dissent[0]
    for figure in (".card figure", "#groups figure"):
        assert all(text in picture(tab, figure) for text in (TITLE, sentence, dissent[0]))
    tab.open(page, "#/row/A/3")
    assert tab.text("#view-report") == TITLE
    assert dissent[1] in tab.text("#view .own")
    assert all(text in tab.text("#view .leading") for text in (sentence, dissent[0]))
    carried = TITLE, tab.text("#view .opening"), dissent[1]
    assert all(text in picture(tab, "#view figure") for text in carried)


def test_they_carry_the_doubts_about_the_whole_fit(chromium_tab, page_of):
    data = pd.DataFrame({"shop": [*"abcdefgh"], "sold": [5, 90] * 4, "seen": 100})
    spec = {"data": {"id": "shop", "successes": "sold", "trials": "seen"}}
    rough = bayesspec.run(
        spec | {"model": {"prior": "none"}, "inference": {"engine": "laplace"}}, data, jobs=1
    )
    findings = tuple(replace(each, level="failed") for each in rough.study.findings)
    failed = replace(rough.run, study=replace(rough.study, findings=findings))
    tab = chromium_tab.open(page_of(replace(rough, run=failed)))
    doubts = [tab.text("header .alarm"), "approximate", rough.findings[0].message[:30]]
    tab.click("#estimates td a")
    for text in (tab.text("#view"), picture(tab, "#view figure"), picture(tab, "main figure")):
        assert all(doubt and doubt in text for doubt in doubts)


@pytest.mark.slow
def test_a_printed_view_is_whole_and_alone(tab, page):
    tab.open(page, "#/ward/C")
    last = tab.texts("#view .leading .sentence")[0]
    paper = tab.printed()
    assert paper.count(TITLE) == 1 and last[:30] in paper
    assert all(f"C {month} " in paper for month in range(1, MONTHS + 1))
    assert "D 1 " not in paper


@pytest.fixture(scope="module")
def long_list(page_of):
    data = pd.DataFrame({"gene": [f"g{i}x" for i in range(520)], "H": [90] * 510 + [10] * 10})
    spec = {
        "data": {"id": "gene", "successes": "H", "trials": 100},
        "model": {"prior": "beta(1, 1)"},
        "questions": {"high": {"ask": "P(true value > .5)", "fdr": 0.001}},
        "inference": {"draws": 200},
    }
    return page_of(bayesspec.run(spec, data, jobs=1))


@pytest.mark.slow
def test_a_long_list_prints_whole(tab, tab_without_scripts, long_list):
    for each in (tab, tab_without_scripts):
        paper = each.open(long_list).printed()
        assert all(f"g{i}x" in paper for i in range(510))
