"""The page's own statistics, against independent answers."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, POISSON, run
from scipy import stats

from bayesspec.analysis.exhibits import exhibit

RNG = np.random.default_rng(3)
UNITS = pd.DataFrame({"year": np.arange(30), "AB": RNG.integers(200, 5000, 30)})
UNITS["H"] = RNG.binomial(UNITS.AB, 0.1)


def exhibits(*data, **keys):
    result = run(*data, **keys)
    return result, exhibit(result.run)


def test_a_histogram_lights_exactly_the_event():
    count = "count(true average >= .400)"
    events = {"> 0": np.greater, ">= 2": np.greater_equal, "< 1": np.less, "== 2": np.equal}
    asked = {f"q{i}": f"P({count} {event})" for i, event in enumerate(events)}
    result, found = exhibits(
        curve="age + age^2", questions=asked | {"low": "P(min true average <= .3)"}
    )
    for name, (event, test) in zip(asked, events.items(), strict=True):
        bars = found.histograms[name]
        wanted = bars.shares * test(bars.edges[:-1] + 0.5, int(event[-1]))
        assert bars.lit == pytest.approx(wanted)
        assert bars.lit.sum() == pytest.approx(result.answers[name].value, abs=0.002)
    bars = found.histograms["low"]
    assert bars.lit == pytest.approx(bars.shares * (bars.edges[1:] < 0.3 + 1e-9))


def test_a_rows_own_interval_is_wilsons():
    own = exhibits(UNITS)[1].own_intervals
    for row in (0, 7):
        wilson = stats.binomtest(UNITS.H[row], UNITS.AB[row]).proportion_ci(0.9, "wilson")
        assert (own["lower"][row], own["upper"][row]) == pytest.approx(wilson)


@pytest.mark.parametrize("outcome", [{"successes": "H", "trials": "AB"}, POISSON])
def test_funnel_limits_are_the_counts_quantiles_and_catch_a_planted_unit(outcome):
    data = UNITS.assign(H=np.where(UNITS.year == 5, 0.16 * UNITS.AB, 0.1 * UNITS.AB).round())
    funnel = exhibits(data, outcome=outcome)[1].funnels[None]
    size = funnel.at[[0, 25, -1]]
    law = (
        stats.poisson(size * funnel.centre)
        if outcome is POISSON
        else stats.binom(size.round(), funnel.centre)
    )
    for share, ends in funnel.limits.items():
        counts = np.array(ends)[:, [0, 25, -1]] * size
        assert counts == pytest.approx(np.array(law.interval(share)), abs=0.7)
    assert np.flatnonzero(funnel.is_outside).tolist() == [5]


def test_ranks_of_rows_that_are_alike_cover_the_list_and_a_clear_leader_is_first():
    data = pd.DataFrame({"year": range(21), "H": [900] + [300] * 20, "AB": 1000})
    ranks = exhibits(data, prior="beta(1, 1)")[1].ranks
    assert (ranks["rank_lower"][0], ranks["rank_upper"][0]) == (1, 1)
    assert set(ranks["rank_lower"][1:]) <= {2, 3}
    assert set(ranks["rank_upper"][1:]) <= {20, 21}


def test_a_contrast_between_arms_matches_two_beta_posteriors():
    data = pd.DataFrame({"year": ["A", "B"], "H": [30, 45], "AB": 200})
    (effect,) = exhibits(data, prior="beta(1, 1)", draws=20_000)[1].contrasts
    a, b = (RNG.beta(1 + hits, 201 - hits, 400_000) for hits in data.H)
    gap, ratio = (
        [x.mean(), *np.quantile(x, [0.05, 0.95])] for x in (b - a, b / (1 - b) / a * (1 - a))
    )
    assert effect.difference == pytest.approx(gap, abs=0.003)
    assert effect.ratio == pytest.approx(ratio, rel=0.02)
    assert effect.chance_higher == pytest.approx(np.mean(b > a), abs=0.005)


def test_each_level_has_its_own_curve_and_only_whole_effects_are_quoted():
    result, found = exhibits(curve="age + age^2 + half")
    (trend,) = found.trends
    for level, line in trend.lines.items():
        asked = result.ask(f'curve(age=30, half="{level}")')
        assert line.numbers["curve"][line.at == 30] == pytest.approx(asked.value, abs=1e-3)
    assert [(each.term, each.level, each.baseline) for each in found.effects] == [
        ("half", "y", "x")
    ]


def test_a_rows_band_is_the_interval_of_its_curve():
    result, found = exhibits(COBB, curve="year + year^2")
    asked = result.ask("curve").columns
    for end in ("lower", "upper"):
        assert found.bands[end] == pytest.approx(asked[end], abs=0.003)


def test_the_pooled_row_of_a_meta_analysis_has_the_closed_form():
    data = pd.DataFrame({"year": range(5), "y": [1.0, 3, 2, 6, 4], "se": [1.0, 2, 1, 3, 1]})
    held = {"spread": "2", "intercept": "normal(0, 1000)"}
    pooled = exhibits(data, outcome={"value": "y", "se": "se"}, hyperpriors=held, draws=10_000)[
        1
    ].pooled
    weights = 1 / (data.se**2 + 4)
    mean, variance = np.average(data.y, weights=weights), 1 / weights.sum()
    for found, sd in ((pooled.level, variance**0.5), (pooled.new_row, (variance + 4) ** 0.5)):
        ends = [found["lower"][0], found["upper"][0]]
        assert ends == pytest.approx(stats.norm(mean, sd).interval(0.9), abs=0.09 * sd)


def test_a_meta_analysis_of_two_by_two_tables_has_each_studys_own_odds_ratio():
    counts = [(20, 10), (30, 12), (8, 0), (25, 24), (0, 0)]
    data = pd.DataFrame({"study": np.repeat(list("abcde"), 2), "treated": [0, 1] * 5, "AB": 200})
    keys = {
        "id": ["study", "treated"],
        "prior": "none",
        "curve": "treated + (1 + treated || study)",
    }
    result, found = exhibits(data.assign(H=np.ravel(counts)), **keys)
    own, estimates = found.trials.own, found.trials.estimates
    first = stats.contingency.odds_ratio([[10, 190], [20, 180]], kind="sample")
    assert own[:, 0] == pytest.approx([first.statistic, *first.confidence_interval(0.9)])
    assert own[0, 2] == pytest.approx((0.5 / 200.5) / (8.5 / 192.5))
    assert np.isnan(own[0, 4])
    ratio = "exp(logit(true rate[treated == 1]) - logit(true rate[treated == 0]))"
    asked = result.ask({"ask": ratio, "per": "study"}).columns
    assert estimates[0] == pytest.approx(asked["value"])
    assert found.trials.new[1] < found.trials.effect.ratio[1] < found.trials.new[2]


@pytest.mark.parametrize("arms", [["A", "B"], [0, 1]])
def test_a_factor_in_an_interaction_has_its_effect_in_each_segment(arms):
    cells = {"arm": arms * 2, "device": ["desk", "desk", "phone", "phone"], "AB": 10_000}
    data = pd.DataFrame(cells | {"year": range(4), "H": [2000, 5000, 2000, 1000]})
    result, found = exhibits(data, prior="none", curve="arm * device")
    own = {each.within: each for each in found.effects if each.term == "arm"}
    assert [*own] == [("device", "desk"), ("device", "phone")]
    assert [each.ratio[0] for each in own.values()] == pytest.approx([4, 4 / 9], rel=0.01)
    assert [each.difference[0] for each in own.values()] == pytest.approx([0.3, -0.1], abs=0.002)
    assert ", for device phone" in result.to_html()


def test_hidden_counts_do_not_raise_a_funnels_centre():
    people = np.linspace(2000, 20_000, 120).round()
    deaths = np.random.default_rng(8).poisson(3e-4 * people)
    cells = np.where(deaths < 5, "<5", deaths.astype(str))
    data = pd.DataFrame({"year": range(120), "H": cells, "AB": people})
    result, found = exhibits(data, outcome=POISSON)
    funnel, whole = found.funnels[None], deaths.sum() / people.sum()
    assert deaths[deaths >= 5].sum() / people[deaths >= 5].sum() > 1.25 * whole
    assert funnel.centre == pytest.approx(whole, rel=0.08)
    assert f"hidden count: {np.sum(deaths < 5)} more" in result.to_html()


def test_a_crowd_with_no_wild_values_is_drawn_whole():
    x = np.arange(200) % 10
    data = pd.DataFrame({"year": range(200), "x": x, "y": x + np.linspace(-20, 20, 200)})
    page = run(data, outcome={"value": "y"}, prior="none", curve="x").to_html()
    assert "observed values lie beyond the chart" not in page
