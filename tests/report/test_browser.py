"""What a reader does with the page, in each browser."""

import re
from html import escape

import numpy as np
import pandas as pd
import pytest
from report.browsers import ChromiumTab

import bayesspec

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</noscript></table><b>x",
    "a/b #c%20&amp;",
    "${alert(1)} {{ 7*7 }}",
    "髙橋 Acuña",
]
PLAYERS, SEASONS = 40, 6


@pytest.fixture(scope="module")
def league():
    rng, count = np.random.default_rng(2), PLAYERS * SEASONS
    names = [*HOSTILE, *(f"Batter {i}" for i in range(len(HOSTILE), PLAYERS))]
    data = pd.DataFrame(
        {
            "player": np.repeat(
                [*HOSTILE, *(f"b{i}" for i in range(len(HOSTILE), PLAYERS))], SEASONS
            ),
            "name": np.repeat(names, SEASONS),
            "year": np.tile(np.arange(SEASONS), PLAYERS)
            + np.repeat(1990 + np.arange(PLAYERS), SEASONS),
            "AB": rng.integers(300, 1200, count),
        }
    )
    data["H"] = rng.binomial(data.AB, np.repeat(np.linspace(0.32, 0.22, PLAYERS), SEASONS))
    spec = {
        "title": "<i>League</i>",
        "data": {"id": ["player", "year"], "label": "name", "successes": "H", "trials": "AB"},
        "words": {"row": "season", "value": "average", "format": ".300"},
        "model": {"curve": "1 + (1 | player)"},
        "questions": {
            "ever": {"text": "Ever .300?", "ask": "P(max true average >= .300)", "per": "player"}
        },
        "forecast": {"from": "year == max(year, per=player)", "set": {"year": "year + 1"}},
        "inference": {"draws": 1000},
    }
    return bayesspec.run(spec, data, jobs=1)


@pytest.fixture(scope="module")
def page(league, page_of):
    return page_of(league)


def names_in(tab, section):
    return tab.texts(f"{section} .listing tbody td.name")


def like_300(value):
    return f"{value:.3f}".removeprefix("0")


@pytest.mark.slow
def test_a_row_far_from_the_top_is_found_in_its_table(tab, page, league):
    tab.open(page)
    assert "Batter 37 (2029)" not in names_in(tab, "#estimates")
    tab.click("#estimates input")
    tab.press(*"2029 batter 37")
    row = league.estimates.query("player == 'b37' and year == '2029'").iloc[0]
    (line,) = tab.texts("#estimates tbody tr")
    assert line.startswith(f"Batter 37 (2029) {like_300(row.estimate)} {like_300(row.lower)} to")
    assert f" {row.successes:,.0f} {row.trials:,.0f}" in line
    assert tab.text("#estimates [role=status]") == "1 season matches."


def test_a_group_has_its_own_view_with_its_chart_answers_rows_and_link(tab, page, league):
    tab.open(page).click("#find")
    tab.press(*"batter 21")
    tab.click("#found a", "player")
    tab.wait_for("#view")
    assert tab.evaluate("location.hash") == "#/player/b21"
    tab.open(page, "#/player/b21")
    assert tab.text("#view-name") == "Batter 21"
    assert "Ever .300?" in tab.text("#view .own")
    assert {f"Batter 21 ({year})" for year in range(2011, 2017)} <= {*names_in(tab, "#view")}
    assert all(name.startswith("Batter 21") for name in names_in(tab, "#view"))

    # Read back from the axis, the dots are where the estimates say.
    chart = "#view figure:first-of-type"
    ticks = np.array(
        tab.each(f"{chart} .ticks.y span", "[+e.style.getPropertyValue('--at'), +e.textContent]")
    )
    dots = {
        style: np.array(re.findall(r"M(\d+) (\d+)", path), float)
        for style in ("estimate", "forecast")
        for path in tab.each(f"{chart} .plot .dots.{style}", "e.getAttribute('d')")
    }
    for style, table in (("estimate", league.estimates), ("forecast", league.forecasts)):
        drawn = np.polyval(np.polyfit(*ticks.T, 1), dots[style][:, 1])
        assert drawn == pytest.approx(table.query("player == 'b21'").estimate, abs=5e-4)
    assert dots["forecast"][0, 0] > dots["estimate"][:, 0].max()


def test_a_bad_address_says_so_and_a_good_one_does_not(tab, page):
    assert "#/player/nobody" in tab.open(page, "#/player/nobody").text("#unknown")
    assert not tab.texts("#view")
    for fragment in ("#/player/%E9", "#nothing", "#/<b>x"):
        tab.evaluate(f"location.hash = {fragment!r}")
        tab.wait_until(f"document.getElementById('unknown').innerText.includes({fragment!r})")
    tab.click("nav a", "Model")
    tab.wait_for("#unknown", present=False)


def close(tab):
    tab.click("#close")
    tab.wait_until("!location.hash.startsWith('#/')")


def test_close_leaves_nothing_in_the_history_and_returns_the_focus(tab, page):
    tab.open(page, "#answers").click("nav a", "Seasons")
    for _ in range(2):
        tab.click("#groups td a", "Batter 7")
        top = tab.evaluate("scrollY")
        tab.click("#view td a", "1998")
        assert tab.text("#view-name") == "Batter 7 (1998)"
        close(tab)
        tab.wait_until("document.activeElement.matches('#groups td a[href$=b7]')")
        assert tab.evaluate("[location.hash, scrollY]") == ["", pytest.approx(top, abs=1)]
    tab.evaluate("history.back()")
    tab.wait_until("location.hash === '#answers'")


def test_back_and_forward_close_and_open_a_view(tab, page):
    tab.open(page).click("#groups td a", "Batter 7")
    tab.evaluate("history.back()")
    tab.wait_for("#view", present=False)
    tab.evaluate("history.forward()")
    tab.wait_for("#view")


def test_a_view_that_was_reached_by_its_link_closes_onto_the_page(tab, page):
    tab.open(page, "#/player/b21").click("#view td a", "2012")
    close(tab)
    assert (tab.evaluate("location.href"), tab.texts("#view")) == (page.as_uri(), [])


def test_tables_sort_by_number_and_by_name(tab, page, league):
    tab.open(page).click("#estimates th button", "AB")
    trials = sorted(league.estimates.trials)
    assert tab.texts("#estimates td[data-heading=AB]") == [f"{n:,.0f}" for n in trials[:-11:-1]]
    tab.click("#estimates th button", "AB")
    assert tab.texts("#estimates td[data-heading=AB]") == [f"{n:,.0f}" for n in trials[:10]]
    assert tab.each("#estimates th[aria-sort]", "e.getAttribute('aria-sort')") == ["ascending"]
    tab.click("#groups th button", "player")
    tab.click("#groups button", "Show all")
    batters = [name for name in names_in(tab, "#groups") if name.startswith("Batter")]
    assert batters == [f"Batter {i}" for i in range(len(HOSTILE), PLAYERS)]


def test_the_keyboard_alone_finds_opens_closes_and_sorts(tab, page):
    def tab_to(test):
        for _ in range(40):
            tab.press("Tab")
            if tab.evaluate(f"document.activeElement.matches({test!r})"):
                return
        pytest.fail(f"Tab does not reach {test}")

    tab.open(page)
    tab_to("#find")
    tab.press(*"batter 12", "ArrowDown", "Enter")
    tab.wait_for("#view")
    assert tab.text("#view-name") == "Batter 12"
    assert tab.evaluate("document.activeElement.id") == "close"
    tab.press("Escape")
    tab.wait_for("#view", present=False)
    assert tab.evaluate("document.activeElement.id") == "find"
    tab_to("#answers th.first button")
    for order in ("descending", "ascending"):
        tab.press("Enter")
        tab.wait_for(f"#answers th.first[aria-sort={order}]")
    assert tab.texts("#answers td.first")[0] == "below 0.1%"


def test_hostile_labels_stay_text_everywhere(tab, page):
    tab.open(page)
    assert tab.text("h1") == "<i>League</i>"
    assert {*HOSTILE} <= {*tab.texts(".forest .name")}
    tab.click("#groups button", "Show all")
    assert {*HOSTILE} <= {*names_in(tab, "#groups")}
    links = dict(tab.each("#groups td a", "[e.textContent, e.getAttribute('href')]"))
    for label in HOSTILE:
        tab.evaluate(f"location.hash = {links[label]!r}")
        tab.wait_for("#view")
        assert tab.text("#view-name") == label
        assert tab.texts("#view figure h4")[0].startswith(label)
        close(tab)
    tab.click("#find")
    tab.press(*"acuna")
    assert tab.texts("#found a")[0].startswith("髙橋 Acuña")
    assert tab.evaluate("document.querySelectorAll('img, h1 i, td b, script').length") == 2


def hold_back(tab, kind):
    """Keeps such events from the page until `release()`, as a busy browser does."""
    tab.evaluate(
        f"""(() => {{
          const held = [], hold = (e) => (e.stopImmediatePropagation(), held.push(e.target));
          addEventListener({kind!r}, hold, true);
          window.countHeld = () => held.length;
          window.release = () => {{
            removeEventListener({kind!r}, hold, true);
            held.forEach((target) => target.dispatchEvent(new Event({kind!r})));
          }};
        }})()"""
    )


@pytest.mark.parametrize("then", ["b21", pytest.param("b22", marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", ["button", "key"])
def test_a_late_close_event_does_not_undo_the_next_link(tab, page, way, then):
    tab.open(page).click("#find")
    tab.press(*"batter 21", "Enter")
    tab.wait_for("#view")
    hold_back(tab, "close")
    tab.click("#close") if way == "button" else tab.press("Escape")
    tab.wait_until("countHeld() && !location.hash")
    tab.evaluate(f"(location.hash = '#/player/{then}', release())")
    tab.wait_for("#view")
    assert tab.text("#view-name") == f"Batter {then[1:]}"


def test_a_view_that_opens_while_the_last_is_still_closing_stays_open(tab, page):
    tab.open(page).click("#groups td a", "Batter 7")
    both = "[...document.querySelectorAll('#close, #groups td a[href$=b8]')].reverse()"
    tab.evaluate(f"{both}.forEach(e => e.click())")
    tab.wait_until("location.hash === '#/player/b8'")
    assert tab.text("#view-name") == "Batter 8"
    close(tab)


def test_no_script_runs_but_the_pages_own(tab, page, tmp_path):
    edited = tmp_path / "edited.html"
    planted = "<script>document.title = 'ran'</script><main>"
    edited.write_text(page.read_text("utf-8").replace("<main>", planted), "utf-8")
    tab.go(edited.as_uri())
    assert tab.evaluate("document.title") == "<i>League</i>"
    tab.go("about:blank")
    tab.problems.clear()


def test_without_scripts_it_has_its_charts_and_every_row_and_no_dead_control(
    tab_without_scripts, page
):
    tab = tab_without_scripts.open(page)
    assert not tab.evaluate("document.documentElement.className")
    assert not tab.texts("button, input")
    assert len(tab.each("#groups .forest .dots", "e.getAttribute('d')")) == PLAYERS
    tab.click("#estimates noscript summary")
    names = tab.texts("#estimates tbody td:first-child")
    assert len({*names}) == PLAYERS * SEASONS
    assert f"{HOSTILE[2]} (1992)" in names
    assert not tab.problems


@pytest.mark.slow
def test_it_prints_whole_tables_and_no_controls_and_one_groups_view(tab, page):
    paper = tab.open(page).printed()
    assert all(part in paper for part in ("Ever .300?", "Batter 39 (2034)", "Likelihood"))
    assert not any(control in paper for control in ("Show all", "Find any", "Save"))
    assert len(names_in(tab, "#estimates")) == 10
    paper = tab.open(page, "#/player/b21").printed()
    assert "Batter 21 (2016)" in paper
    assert "Batter 39" not in paper


def test_the_theme_can_be_changed_and_survives_a_reload(tab, page):
    def lightness():
        colour = tab.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765

    tab.open(page)
    assert lightness() == 1
    tab.click("#theme")
    assert lightness() < 0.2
    tab.reload()
    assert (lightness() < 0.2, tab.text("#theme")) == (True, "Light theme")
    tab.evaluate("localStorage.clear()")


def test_a_chart_is_saved_as_svg_and_png_in_the_light_theme(chromium_tab, page):
    tab = chromium_tab.open(page, "#/player/b21")
    tab.evaluate("document.documentElement.dataset.theme = 'dark'")
    saved = {}
    for kind in ("SVG", "PNG"):
        tab.click("#view .save summary")
        with tab.page.expect_download() as download:
            tab.click("#view .save button", kind)
        assert download.value.suggested_filename == f"batter-21-average-by-year.{kind.lower()}"
        saved[kind] = download.value.path().read_bytes()
    assert saved["PNG"].startswith(b"\x89PNG")
    svg = saved["SVG"].decode()
    assert all(text in svg for text in ("Batter 21: average by year", "2014", escape("<i>League")))
    assert 'stroke="rgb(31, 95, 168)"' in svg


def test_it_works_in_a_notebooks_frame(chromium_tab, league):
    chromium_tab.problems.clear()
    chromium_tab.go("about:blank")
    chromium_tab.page.set_content(league._repr_html_())
    frame = chromium_tab.page.frame_locator("iframe")
    frame.locator("html.is-ready #groups td a").first.click()
    assert frame.locator("#view[open] #view-name").inner_text() in HOSTILE
    frame.locator("#close").click()
    frame.locator("#theme").click()  # The sandbox refuses storage.
    assert frame.locator("html[data-theme=dark] #view:not([open])").count() == 1
    assert not chromium_tab.problems


# How many pixels of a line through the control's middle a finger would hit it at, each way.
REACH = """(e.scrollIntoView({block: 'center'}), [0, 1].map((down) => {
  const { x, y, width, height } = e.getClientRects()[0];
  const steps = Array.from({ length: 91 }, (_, i) => i - 45);
  const at = (step) => [x + width / 2 + step * !down, y + height / 2 + step * down];
  return steps.filter((step) => e.contains(document.elementFromPoint(...at(step)))).length;
}))"""


@pytest.mark.slow
def test_every_control_suits_a_finger(chromium, page):
    tab = ChromiumTab(chromium, has_scripts=True, has_touch=True, is_mobile=True)
    for fragment, root in (("", "body"), ("#/row/b21/2012", "#view")):
        tab.open(page, fragment, width=360)
        controls = f"{root} :is(a[href], button, input, summary)"
        later = ":is(tbody tr, .strip):nth-child(n+3) *"
        sizes = tab.each(f"{controls}:not({later})", f"[e.textContent, {REACH}]")
        assert len(sizes) > 3
        assert [each for each in sizes if min(each[1]) < 43] == []
