"""Runs at the edge of what makes sense end in a readable page, or in a clear error."""

import re

import numpy as np
import pytest
from fitting import BINOMIAL, COBB, POISSON, refusal, run

from bayesspec.analysis.exhibits import exhibit
from bayesspec.errors import SpecError
from bayesspec.runtime.threads import computing

FEW = COBB[:12].assign(team=[*"abcd"] * 3)
NEVER = "first(year, true rate > .99)"
ODD = [
    NEVER,
    f"{NEVER} > 1910",
    {"ask": NEVER, "per": "team"},
    {"ask": "max true rate", "per": "team", "where": "year < 1907"},
    "rank(true rate)",
    "shrinkage",
    {"ask": "mean(shrinkage)", "per": "team"},
    "true rate > observed",
]


def test_an_alternative_may_lack_a_column_a_term_or_a_group():
    curves = {"flat": "1", "other": "year", "groups": "(1 | team)", "levels": "(1 | age)"}
    alternatives = {name: {"curve": curve} for name, curve in curves.items()}
    result = run(FEW, prior="none", curve="age + (1 | team)", alternatives=alternatives, draws=400)
    with computing(1):
        lines = exhibit(result.run).rival_lines
    assert list(lines) == [None, "flat", "other", "groups"]
    pooled = np.full(len(lines[None].at), FEW.H.sum() / FEW.AB.sum())
    assert lines["flat"].numbers["curve"] == pytest.approx(pooled, abs=0.002)
    assert "levels" in result.to_html()


@pytest.mark.parametrize("keys", [{"curve": "age"}, {"separately": "half"}], ids=str)
def test_a_number_that_does_not_exist_is_never_written_as_nan(keys):
    data = FEW.assign(H=FEW.H * (FEW.team != "a"), AB=FEW.AB * (FEW.team != "a"))
    questions = {f"q{i}": question for i, question in enumerate(ODD)}
    result = run(data, questions=questions, alternatives={"b": {"curve": "year"}}, **keys)
    page = re.sub(r"(?s)<script>.*?</script>", "", result.to_html())
    assert not re.findall(r"(?i).{0,40}(?<![\w+/])nan(?![\w+/])", page + repr(result))


@pytest.mark.parametrize("size", [1e-200, 1e150])
@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"outcome": {"value": "v"}}, "data.value"),
        ({"outcome": {"value": "H", "se": "v"}}, "data.se"),
        ({"outcome": {"value": "H", "weight": "v"}}, "data.weight"),
        ({"outcome": {"events": "H", "exposure": "v"}}, "data.exposure"),
        ({"curve": "v"}, "v"),
    ],
)
def test_numbers_beyond_computing_are_refused_and_other_units_work(keys, name, size):
    words = refusal(FEW.assign(v=FEW.age * size), **keys)
    assert f"`{name}` is" in words and f"too {'large' if size > 1 else 'small'}" in words
    edge = 1e28 if size > 1 else 1e-30
    assert run(FEW.assign(v=FEW.age * edge), **keys).status != "failed"


@pytest.mark.parametrize("outcome", [BINOMIAL, POISSON, {"value": "H"}], ids=str)
def test_a_forecast_far_beyond_the_scatter_gets_a_caution(outcome):
    rows = [{"year": year, "AB": 10} for year in (-9000, 1910.5, 9000)]
    result = run(FEW, outcome=outcome, scatter="year", forecast={"rows": rows}, draws=400)
    assert result.forecasts.extrapolated.tolist() == [True, False, True]
    assert "extrapolated" in [finding.topic for finding in result.findings]
    assert result.to_html()


def test_a_forecast_that_overflows_names_its_rows():
    with pytest.raises(SpecError, match="rows beyond it are 9000000"):
        run(FEW, outcome=POISSON, curve="year", forecast={"rows": [{"year": 9_000_000}]})
