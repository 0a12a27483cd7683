"""`words.columns` and `words.levels`, and the glossary."""

import html
import re

import pandas as pd
import pytest

import bayesspec
from bayesspec.errors import SpecError

TABLE = pd.DataFrame({"trt": [0, 1] * 6, "prd": ["p1"] * 6 + ["p2"] * 6, "N": 400})
TABLE = TABLE.assign(y=[40, 22, 44, 25, 37, 19, 60, 31, 55, 35, 63, 28], site=[*"abcdefghijkl"])
WORDS = {
    "columns": {"trt": "catheter", "prd": "period of service", "y": "infections"},
    "levels": {"trt": {0: "usual", 1: "coated"}, "prd": {"p1": "early years", "p2": "late years"}},
}


def run(words):
    spec = {
        "data": {"id": "site", "successes": "y", "trials": "N"},
        "model": {"curve": "trt + prd"},
        "questions": {"helps": "P(coef(trt) < 0)", "by": {"ask": "mean(true rate)", "per": "prd"}},
        "inference": {"draws": 1000},
    }
    return bayesspec.run(spec | {"words": words}, TABLE, jobs=1)


def readable(markup):
    markup = re.sub(r"(?s)<(script|style).*?</\1>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def sections(result):
    parts = re.split(r'<section[^>]* id="(\w+)"[^>]*>', result.to_html())
    return {name: readable(text) for name, text in zip(parts[1::2], parts[2::2], strict=True)}


@pytest.fixture(scope="module")
def named():
    return run(WORDS)


def test_the_datas_own_names_and_the_models_words_stay_under_model(named):
    found = sections(named)
    for name in found.keys() - {"model", "data", "glossary"}:
        assert not re.findall(r"\b(?:trt|prd|p1|p2|intercept|precision|coef)\b", found[name]), name
    assert "lower for coated than for usual" in found["answers"]
    assert "late years" in found["answers"] and "P(coef(trt) < 0)" in found["model"]


def test_words_change_no_number_and_no_identifier(named):
    assert named.to_json()["answers"] == run({}).to_json()["answers"]


def test_a_results_folder_keeps_them(named, command):
    named.save("results", report=False)
    assert "for coated than for usual" in command("ask", "results", "coef(trt)").words


@pytest.mark.parametrize(
    ("words", "fact", "remedy"),
    [
        ({"columns": {"trtt": "catheter"}}, "`trtt`, which the data do not have", "trt"),
        ({"levels": {"prd": {"p3": "later"}}}, "`p3`, which no row has in `prd`", "p1"),
    ],
)
def test_a_name_for_nothing_is_an_error(words, fact, remedy):
    with pytest.raises(SpecError) as raised:
        run(words)
    assert remedy in str(raised.value).partition(fact)[2]


def test_the_glossary_has_the_terms_on_the_page_and_no_others(named):
    glossary = sections(named)["glossary"]
    assert all(term in glossary for term in ("Odds ratio", "Intercept", "Precision", "Logit"))
    assert not any(term in glossary for term in ("Kaplan-Meier", "Half-life", "Rate ratio"))
