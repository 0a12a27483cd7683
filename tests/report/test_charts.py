"""What a chart must show, or must not, as a browser draws it."""

import re

import numpy as np
import pandas as pd
import pytest

import bayesspec

BOX = "e.getBoundingClientRect().toJSON()"


def run(rows, **spec):
    return bayesspec.run(spec | {"inference": {"draws": 500}}, pd.DataFrame(rows), jobs=1)


@pytest.fixture(scope="module")
def studies(page_of):
    data = {"study": [*"abcde"], "y": [0.3, 0.5, 0.2, 0.6, 0.4], "se": [0.1] * 4 + [5]}
    words = {"columns": {"study": "trial"}, "levels": {"study": {"e": "the pilot"}}}
    return page_of(run(data, data={"id": "study", "value": "y", "se": "se"}, words=words))


def test_a_forest_marks_the_interval_that_it_cuts(tab, studies):
    cut = tab.open(studies).each(".strip:has(.arrowhead)", "e.querySelector('.name').innerText")
    assert cut == ["the pilot"]
    plot = tab.box(".strip:has(.arrowhead) .plot")
    middles = [box["x"] + box["width"] / 2 for box in tab.each(".arrowhead", BOX)]
    assert middles == pytest.approx([plot["left"], plot["right"]], abs=1)
    assert "An arrowhead marks" in tab.text("figure:has(.forest)")


def test_a_forests_dark_line_is_no_difference(tab, studies):
    assert tab.open(studies).texts("figure:has(.forest) li:has(.rule)") == ["no difference"]
    ticks = dict(tab.each(".forest .ticks b", f"[+e.textContent, {BOX}]"))
    line = tab.box(".forest .rule")
    assert line["x"] + line["width"] / 2 == pytest.approx(
        ticks[0]["x"] + ticks[0]["width"] / 2, abs=2
    )


def series(language):
    days = pd.date_range("2022-01-01", periods=800)
    counts = np.random.default_rng(0).poisson(np.linspace(50, 70, 800))
    return run(
        {"day": days, "n": counts},
        data={"id": "day", "events": "n", "exposure": 1},
        model={"prior": "none", "curve": "day"},
        forecast={"where": f'day >= "{days[-7]:%Y-%m-%d}"'},
        words={"language": language},
    )


def test_a_short_forecast_after_a_long_series_can_be_seen(visit):
    tab = visit(series("en"))
    closer = "figure:has(.plot .forecast.dots)"
    assert (
        tab.box(f"{closer} .plot .forecast.dots")["width"] > tab.box(f"{closer} .plot")["width"] / 6
    )
    assert any(text.endswith(" Mar") for text in tab.texts(f"{closer} .ticks.x b"))


def test_dates_and_saved_pictures_are_in_each_pages_own_language(visit):
    series("en").to_html()  # which leaves the same axes in the cache
    tab = visit(series("ja"))
    ticks = " ".join(tab.texts("#curve .ticks.x b"))
    assert "2023年1月" in ticks and re.search(r"3月\d+日", ticks)
    svg = tab.evaluate("traced(document.querySelector('#curve figure')).outerHTML")
    assert all(text in svg for text in ("2023年1月", "Noto Sans CJK JP", 'xml:lang="ja"'))


def test_people_are_in_no_chart_and_no_search(visit):
    rng = np.random.default_rng(0)
    people = {
        "who": 7001 + np.arange(30),
        "age": 40 + np.arange(30),
        "died": rng.integers(2, size=30),
    }
    tab = visit(run(people, data={"id": "who", "successes": "died"}, model={"curve": "age"}))
    assert tab.each("#curve .plot .line", "1")
    assert not tab.texts("#find, .plot .dots, .ticks small")
    assert tab.evaluate("data.kinds") == []
