"""What pages say and show, read in Chromium."""

import re
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, KNOWN_ERROR, run, table

import bayesspec
from bayesspec.analysis.exhibits import exhibit
from bayesspec.report.page.render import render

EVER_400 = {"ever_400": "P(max true average >= .400)"}
# The boxes of a row of labels, and of numbers that have wrapped within themselves or been cut.
LABEL_BOXES = """[...e.querySelectorAll('b')].filter(b => b.checkVisibility())
    .map(b => b.getBoundingClientRect().toJSON())"""
IS_CUT = "e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth"


def test_cobbs_first_screen_has_the_answer_the_prior_and_the_likeliest_seasons(visit, cobb_result):
    page = visit(cobb_result)
    card = page.texts(".card")[0]
    assert re.search(r"probability is 8\d% that the highest true batting average .* \.400", card)
    assert re.search(r"Under other priors: \d+% to \d+%", card)
    assert re.search(r"How much does the prior matter\?.*no data: the prior alone", card)
    assert page.texts(".card .listing td.name")[:2] == ["1911", "1912"]
    assert max(page.each(".card:first-of-type table", "e.getBoundingClientRect().bottom")) < 800
    assert "25 1912" in page.text("#estimates .ticks.x")
    assert "pareto(1, 1.5)" in page.text("#model")
    assert re.search(r"ty_cobb.csv [0-9a-f]{64}", page.text("#data"))
    assert {"Prior", "Likelihood", "Posterior"} <= {*page.texts("#glossary dt")}
    page.resize(375)
    assert page.box(".card .doubts")["bottom"] < 667


def test_a_dot_opens_its_row(visit, cobb_result):
    page = visit(cobb_result)
    page.evaluate("document.querySelector('#estimates .plot').scrollIntoView()")
    box, (path,) = (
        page.box("#estimates .plot"),
        page.each("#estimates .plot .dots.estimate", "e.getAttribute('d')"),
    )
    x, y = np.array(re.findall(r"M(\d+) (\d+)", path)[6], float) / 1000
    page.click_at(box["left"] + x * box["width"], box["bottom"] - y * box["height"])
    page.wait_for("#view")
    assert page.text("#view-name") == "1911"


def test_a_fixed_prior_shows_its_update(visit, shipped):
    figure = visit(bayesspec.run(shipped / "one_batter.yaml")).text("#estimates figure")
    assert "posterior, Beta(4, 14)" in figure
    assert "likelihood" in figure
    assert re.search(r"mean 0?\.222, median 0?\.212, mode 0?\.188", figure)


def test_a_threshold_that_every_draw_passes_or_none_gives_a_bound(visit):
    asked = {"all": "P(max true average > .2)", "none": "P(max true average > .9)"}
    assert visit(run(questions=asked)).texts(".headline") == ["above 99.9%", "below 0.1%"]


def test_an_answer_carried_by_one_at_bat_has_its_caution_beside_it(visit):
    career = table("seasons").query("player == 'olearch01'")
    page = visit(run(career, curve="age + age^2", questions=EVER_400))
    assert re.search(r"leans on one row .* 1934 .* where", page.text(".card .notice"))


def test_a_verdict_agrees_with_the_table_under_it(visit):
    assert "Yes, it passed every check" in visit(run()).text("#checks")
    assert "passed every check" not in visit(run(draws=100)).text("#checks")


def test_a_planted_outlier_is_named_in_the_checks(visit):
    data = pd.DataFrame({"name": [f"p{i}" for i in range(150)], "AB": 500})
    data["H"] = np.where(data.name == "p17", 290, 150 + np.arange(150) % 31 - 15)
    page = visit(run(data, id="name"))
    assert page.texts("#checks td.name")[0] == "p17"
    assert "No row is further" not in page.text("#checks")


def test_a_meta_analysis_has_a_forest_plot_with_its_pooled_row(visit):
    page = visit(run(COBB[:8], outcome=KNOWN_ERROR))
    assert page.texts("#estimates .strip.summary .name") == ["All rows, pooled", "A new row"]
    assert len(page.each("#estimates .strip .segments.observed", "1")) == 8


def test_a_factor_has_a_labelled_curve_for_each_level_and_a_contrast(visit):
    page = visit(run(curve="age + half"))
    assert page.texts("#curve .legend li")[:2] == ["half: x", "half: y"]
    assert len({*page.each("#curve .plot .line", "getComputedStyle(e).stroke")}) == 2
    assert re.search(r"odds ratio .* half y against half x", page.text("#curve table"))
    assert "The difference that half makes" in page.texts("#curve h4")


def test_a_series_runs_through_its_dates_into_its_forecast(visit):
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "H": 50, "AB": 500})
    page = visit(
        run(data, id="day", prior="none", curve="day", forecast={"where": 'day > "2024-06-30"'})
    )
    assert "Mar 2024" in page.texts("#curve .ticks.x b")
    fitted, ahead = page.each("#curve .plot .line", "e.getBoundingClientRect().toJSON()")[:2]
    assert fitted["right"] <= ahead["left"] + 2


@pytest.mark.parametrize(
    "keys", [{"value": "H * 20000", "se": "50000"}, {"successes": "H", "trials": "AB * 1000000"}]
)
def test_long_names_millions_and_tiny_rates_are_whole_on_a_small_phone(visit, keys):
    names = [f"University Teaching Hospital of the Northern District, Ward {i}" for i in range(24)]
    page = visit(
        run(COBB.assign(name=names), outcome=keys, id="name", questions={"top": "max true value"})
    )
    page.resize(320)
    assert {*page.texts(".forest a")} == {*names}
    assert not any(page.each("td, .headline, .reading, .name", IS_CUT))
    for boxes in page.each(".ticks.x", LABEL_BOXES):
        assert all(left["right"] < right["left"] for left, right in pairwise(boxes))


@pytest.mark.parametrize(("hits", "matters"), [([20, 800], True), ([299, 301], False)])
def test_a_phone_lists_other_priors_where_they_matter(visit, hits, matters):
    data = pd.DataFrame({"year": [1, 2], "H": hits, "AB": 1000})
    page = visit(run(data, prior="beta(30, 70)", questions={"each": "true rate"}))
    shown = "e.checkVisibility() && e.textContent == 'under other priors'"
    assert any(page.each(".card th", shown))
    page.resize(375)
    assert any(page.each(".card th", shown)) == matters


def test_a_long_list_that_passes_is_there_to_its_end(visit):
    data = pd.DataFrame({"year": range(500), "H": [300] * 420 + [100] * 80, "AB": 400})
    page = visit(
        run(data, questions={"good": {"ask": "P(true rate > .5)", "fdr": 0.001}}, draws=1000)
    )
    assert "single out 420 of 500 rows" in page.text(".sentence")
    page.click(".card button", "Show all")
    assert len(page.texts(".card > .listing tbody tr")) == 420
    assert page.text(".card summary") == "Off the list: 80 rows"


def test_an_alternative_that_cannot_answer_gets_a_dash(visit):
    asked = {"peak": "peak(age)", "gain": "true average - curve(age=30)", **EVER_400}
    result = run(curve="age + age^2", questions=asked, alternatives={"flat": {"curve": "1"}})
    page = visit(result)
    assert page.texts("#alternatives .legend li") == ["this model", "flat"]
    bent, flat = page.each("#alternatives .plot .line", "e.getBBox().height")
    assert bent > 300 > flat == 0
    lines = page.texts("#alternatives tr")
    assert "flat – – –" in lines
    assert any(re.match(r"flat .*-\d+\.\d ± \d\.\d", line) for line in lines)
    assert re.search(r"flat +– +\d+%", result.to_text(verbose=True))


def test_an_approximation_is_labelled_wherever_its_numbers_appear(visit):
    page = visit(run(engine="laplace", questions=EVER_400))
    page.click("#estimates td a")
    page.wait_for("#view")
    for heading in (".card h3", "#estimates h2", "#model h2", "#view h2"):
        assert "approximate" in page.text(heading)


def test_an_untrusted_fit_says_so_first_and_chains_are_drawn(visit):
    fitted = run(curve="(1 | era)", questions=EVER_400, engine="sparse", draws=100).run
    failed = [replace(finding, level="failed") for finding in fitted.study.findings]
    fitted = replace(fitted, study=replace(fitted.study, findings=tuple(failed)))
    page = visit(SimpleNamespace(to_html=lambda: render(fitted, exhibit(fitted))))
    assert "cannot be trusted" in page.text("header > :first-child")
    assert "untrusted" in page.text(".card h3")
    page.click("#model summary", "The chains")
    assert len(page.each("#model details figure:first-of-type .trace", "1")) > 1


@pytest.mark.slow
def test_twenty_five_thousand_rows_make_a_small_page_with_all_of_them(visit):
    rng, rows = np.random.default_rng(1), 25_000
    data = pd.DataFrame({"player": np.arange(rows) // 8, "year": 1900 + np.arange(rows) % 104})
    data["AB"] = rng.integers(50, 600, rows)
    data["H"] = rng.binomial(data.AB, rng.beta(60, 180, rows))
    asked = {"good": {"ask": "P(true average > .3)", "fdr": 0.05}}
    page = visit(
        run(data, id=["player", "year"], prior="beta(60, 180)", questions=asked, draws=400)
    )
    assert page.evaluate("document.documentElement.outerHTML.length") < 5e6
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    page.click("#find")
    page.press(*"3124 1939")
    assert page.each("#found a", "e.firstChild.data") == ["player 3124 year 1939"]


def test_the_same_run_gives_the_same_page():
    first, second = (run(COBB, curve="age", questions=EVER_400).to_html() for _ in range(2))
    assert first == second
