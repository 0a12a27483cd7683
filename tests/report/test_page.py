import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, run, table

import bayesspec

EVER_400 = {"ever_400": "P(max true average >= .400)"}
LABELS = ["<script>alert(1)</script>", "=1+1", "[bold]x", "$x$", r"$\frac$", "</svg>&amp;", "髙橋"]


@pytest.fixture
def report(visit, tmp_path):
    return lambda result: visit(result.save(tmp_path / "results"))


def words(locator):
    return " ".join(locator.text_content().split())


def test_cobb_opens_with_the_answer_its_error_and_how_much_the_prior_matters(report, shipped):
    page = report(bayesspec.run(shipped / "ty_cobb.yaml"))
    card = page.locator(".card").first
    assert card.bounding_box()["y"] < 300
    assert re.search(r"probability is 8[123]% that the highest true average", words(card))
    assert "Monte Carlo error: ±0.2 points" in words(card)
    assert re.search(r"depends on the prior.* from 6[012]% to 8[123]%", words(card))
    titles = page.locator("h4").all_text_contents()
    assert "Observed and true values by age" in titles
    assert {"Where does it come from?", "What the data say about the precision"} <= {*titles}
    assert "no data: the prior alone" in words(page.locator("#why"))
    assert "pareto(1, 1.5)" in words(page.locator("#model"))
    assert re.search(r"SHA-256\s*[0-9a-f]{64}", words(page.locator("#data")))
    assert page.pdf().startswith(b"%PDF")


def test_a_fixed_prior_shows_its_update(report, shipped):
    figure = report(bayesspec.run(shipped / "one_batter.yaml")).locator("#estimates figure")
    assert "posterior, Beta(4, 14)" in words(figure)
    assert "likelihood" in words(figure)
    assert "mean 0.222, median 0.212, mode 0.188" in words(figure)


def test_a_threshold_that_every_draw_passes_or_none_gives_a_bound(report):
    asked = {"all": "P(max true average > .2)", "none": "P(max true average > .9)"}
    headlines = report(run(questions=asked)).locator(".headline").all_text_contents()
    assert headlines == ["above 99.9%", "below 0.1%"]


def test_an_answer_carried_by_one_at_bat_has_its_caution_beside_it(report):
    career = table("seasons").query("player == 'olearch01'")
    card = report(run(career, curve="age + age^2", questions=EVER_400)).locator(".card")
    assert re.search(r"leans on a row .* 1934 .* where", words(card))


def test_labels_stay_text_in_tables_and_figures(report):
    data = pd.DataFrame({"name": LABELS, "H": np.arange(7) * 5 + 20, "AB": 100})
    asked = {"q": {"ask": "P(max true rate > .4)", "text": "<b>Best</b>?"}}
    result = run(data, id="name", questions=asked)
    page = report(result)
    assert {*LABELS} <= {*page.locator("td").all_text_contents()}
    assert {*LABELS[1:]} <= {*page.locator("svg text").all_text_contents()}
    assert "<b>Best</b>?" in words(page.locator(".card h3"))
    assert all(label in repr(result) for label in LABELS)


def test_japanese_labels_are_drawn_with_a_japanese_font(report):
    if not subprocess.run(["fc-list", ":lang=ja"], capture_output=True).stdout:
        pytest.skip("no Japanese font is installed")
    data = pd.DataFrame({"選手": ["髙橋", "鈴木", "大谷"], "H": [20, 30, 40], "AB": 100})
    page = report(run(data, id="選手"))
    label = page.locator("svg text:visible", has_text="髙橋")
    label.evaluate("label => label.id = 'japanese'")
    tools = page.context.new_cdp_session(page)
    for domain in ("DOM", "CSS"):
        tools.send(f"{domain}.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    node = tools.send("DOM.querySelector", {"nodeId": root, "selector": "#japanese"})
    (font,) = tools.send("CSS.getPlatformFontsForNode", node)["fonts"]
    japanese = subprocess.run(["fc-list", ":lang=ja", "family"], capture_output=True, text=True)
    assert font["familyName"] in japanese.stdout


def test_the_predictive_check_names_a_planted_outlier_and_no_other_row(report):
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"name": [f"p{i}" for i in range(150)], "AB": 500})
    data["H"] = rng.binomial(500, rng.beta(150, 350, 150))
    assert "No row is further" in words(report(run(data, id="name")).locator("#checks"))
    data.loc[17, "H"] = 290
    assert "fits 1 row badly, beyond what chance explains: p17." in words(
        report(run(data, id="name")).locator("#checks")
    )


def test_an_alternative_that_cannot_answer_gets_a_dash(report):
    asked = {"peak": "peak(age)", "gain": "true average - curve(age=30)", **EVER_400}
    result = run(curve="age + age^2", questions=asked, alternatives={"flat": {"curve": "1"}})
    section = report(result).locator("#alternatives")
    assert section.locator("tr", has_text="flat").nth(1).locator("td").nth(1).inner_text() == "–"
    assert re.search(r"flat.*-\d+\.\d ± \d\.\d", words(section))
    assert re.search(r"flat +– +\d+%", repr(result))


def test_an_approximation_is_labelled_wherever_its_numbers_appear(report):
    page = report(run(engine="laplace", questions=EVER_400))
    for heading in (".card h3", "#estimates h2", "#why h2", "#parameters h2"):
        assert "approximate" in words(page.locator(heading))


def test_traces_follow_nuts_and_an_untrusted_fit_says_so_first(report, teams_spec):
    page = report(bayesspec.run(bayesspec.load(teams_spec, ["inference.tune=1"])))
    assert "cannot be trusted" in words(page.locator("header > :first-child"))
    assert "Each colour is one chain" in words(page.locator("#checks"))


def test_a_hundred_thousand_rows_make_a_small_page(report):
    rng, rows = np.random.default_rng(1), 100_000
    data = pd.DataFrame({"year": np.arange(rows), "AB": rng.integers(50, 600, rows)})
    data["age"] = rng.uniform(20, 40, rows)
    data["H"] = rng.binomial(data.AB, rng.beta(60, 180, rows))
    asked = {"good": {"ask": "P(true average > .3)", "fdr": 0.05}, **EVER_400}
    page = report(run(data, curve="age", questions=asked, draws=400))
    assert "of 100,000 rows pass" in words(page.locator(".card").first)
    assert page.locator("tr").count() < 1000


def test_the_same_run_gives_the_same_page():
    first, second = (run(COBB, curve="age", questions=EVER_400).to_html() for _ in range(2))
    assert first == second


def test_rows_that_draws_cannot_order_are_said_to_tie(report):
    data = pd.DataFrame({"year": range(60), "H": [400] * 40 + [200] * 20, "AB": 1000})
    asked = {"some": "P(true average > .3)", "none": "P(true average > .9)"}
    some, none = report(run(data, questions=asked)).locator(".card").all()
    assert "is greatest for 40 of them: above 99.9%" in words(some)
    assert "12 of the 40 that tie for the highest" in words(some)
    assert "is below 0.1% for every one" in words(none)


def test_only_a_false_discovery_rate_makes_a_list_that_passes(report):
    asked = {"hits": "600 * true average", "good": {"ask": "P(true average > .3)", "fdr": 0.05}}
    hits, good = report(run(questions=asked)).locator(".card").all()
    assert "passes" not in words(hits)
    assert "The list that passes" in words(good)
