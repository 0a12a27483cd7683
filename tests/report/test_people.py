"""Rows that are people stay off the page, its script's data included, unless they are asked for."""

import base64
import re
import zlib

import numpy as np
import pandas as pd
import pytest

import bayesspec

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"who": [f"person{n}q" for n in range(90)], "age": RNG.uniform(20, 80, 90)})
PEOPLE = PEOPLE.assign(ward=RNG.integers(8, size=90), died=RNG.integers(2, size=90))
PEOPLE = PEOPLE.assign(days=RNG.weibull(2, 90) * 50, stars=RNG.integers(1, 5, 90))
OUTCOMES = {
    "trial": ({"successes": "died"}, {}),
    "rating": ({"rating": "stars"}, {}),
    "survival": ({"value": "days", "censored": "died == 0"}, {"likelihood": "weibull"}),
}


def names_on_page(kind, data=(), **sections):
    outcome, model = OUTCOMES[kind]
    spec = {"data": outcome | {"id": "who"} | dict(data), "inference": {"draws": 500}}
    spec |= {"model": model | {"curve": "age + (1 | ward)"}, **sections}
    result = bayesspec.run(spec, PEOPLE, jobs=1)
    page = result.to_html()
    payload = max(re.findall(r"[A-Za-z0-9+/=]{200,}", page), key=len)
    page += zlib.decompress(base64.b64decode(payload)).decode(errors="replace")
    return {*re.findall(r"person\d+q", page)}, str(result.findings)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_people_are_not_listed(kind):
    questions = {"top": "P(max(true value) > 1.5 * mean(true value))"}
    names, findings = names_on_page(kind, questions=questions, forecast={"where": "age > 70"})
    assert all(name in findings for name in names) and len(names) < 10


@pytest.mark.parametrize(
    "asking", [{"data": {"label": "who"}}, {"questions": {"own": "true value"}}]
)
def test_a_label_or_a_question_of_each_lists_them(asking):
    assert len(names_on_page("trial", **asking)[0]) == len(PEOPLE)
