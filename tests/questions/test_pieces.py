"""Each piece of a question, against a closed form."""

import numpy as np
import pandas as pd
import pytest
from fitting import (
    BINOMIAL,
    COBB,
    KNOWN_ERROR,
    POISSON,
    WEIGHTED,
    answer,
    ask,
    near,
    planted,
    refusal,
    run,
)
from scipy import integrate, special, stats

from bayesspec.errors import SpecError

BATTERS = pd.DataFrame(
    {"name": [*"ABCDE"], "H": [2, 9, 30, 12, 0], "AB": [10, 20, 100, 50, 0], "team": [*"xxyyy"]}
)
ALPHA, BETA = 2 + BATTERS.H[:4].to_numpy(), 6 + (BATTERS.AB - BATTERS.H)[:4].to_numpy()
LAW, X = stats.beta(ALPHA, BETA), np.linspace(1e-9, 1 - 1e-9, 4001)
BELOW, DENSITY = LAW.cdf(X[:, None]), LAW.pdf(X[:, None])
HIGHEST = DENSITY * BELOW.prod(axis=1, keepdims=True) / BELOW
LOWEST = DENSITY * np.array([np.delete(1 - BELOW, i, 1).prod(axis=1) for i in range(4)]).T


def area(heights, within=slice(None)):
    return integrate.trapezoid(heights[within], X[within], axis=0)


@pytest.fixture(scope="module")
def batters():
    keep = {"by_team": {"ask": "mean(true value)", "per": "team"}}
    return run(BATTERS, id="name", prior="beta(2, 6)", draws=10_000, questions=keep)


MEAN_OF_MAX = area(X * HIGHEST.sum(axis=1))
EXPECTED = {
    "P(max true average >= .4)": 1 - LAW.cdf(0.4).prod(),
    "P(.4 ≤ max(true rate))": 1 - LAW.cdf(0.4).prod(),
    "P(any(true value > .4))": 1 - LAW.cdf(0.4).prod(),
    "P(min true value <= .2)": 1 - LAW.sf(0.2).prod(),
    "P(all(true value > .2))": LAW.sf(0.2).prod(),
    "P(.2 < true value < .3)": LAW.cdf(0.3) - LAW.cdf(0.2),
    "P(not (true value < .2 or true value > .3))": LAW.cdf(0.3) - LAW.cdf(0.2),
    "P(true value > .3 and team == 'x')": LAW.sf(0.3) * [1, 1, 0, 0],
    "P(true value[name == 'A'] > true value[name == 'C'])": area(DENSITY[:, 0] * BELOW[:, 2]),
    "P(true value > observed)": LAW.sf([0.2, 0.45, 0.3, 0.24]),
    "P(rank(true value) == 1)": area(HIGHEST),
    "P(rank(true value)[name == 'B'] in [1])": area(HIGHEST)[1],
    "P(rank(-true value) == 1)": area(LOWEST),
    "P(rank(AB > 15) == 1)": [0, 1, 1, 1],
    "count(true value > .3)": LAW.sf(0.3).sum(),
    "sum(true value * AB) / sum(AB)": np.average(LAW.mean(), weights=BATTERS.AB[:4]),
    "mean(true value[team == 'y'])": LAW.mean()[2:].mean(),
    "max true value": MEAN_OF_MAX,
    "max(true rate) - true rate": MEAN_OF_MAX - LAW.mean(),
    "max(true value, .3)": area(np.maximum(X, 0.3)[:, None] * DENSITY),
    "log(true value)": special.digamma(ALPHA) - special.digamma(ALPHA + BETA),
    "abs(-sqrt(true value))^4": LAW.moment(2),
    "future(50)": LAW.mean(),
    "P(future(10) >= .4)": stats.betabinom(10, ALPHA, BETA).sf(3),
    "P(future(AB) > observed)": stats.betabinom(BATTERS.AB[:4], ALPHA, BETA).sf(BATTERS.H[:4]),
    "shrinkage": 8 / (8 + BATTERS.AB[:4]),
    "curve": [0.25] * 4,
    "precision": 8,
    "reliable_at(.75)": 24,
    "likelihood_at(observed)": stats.binom.pmf(
        [2, 9, 30, 12], BATTERS.AB[:4], [0.2, 0.45, 0.3, 0.24]
    ),
    "likelihood_at(0)": [0] * 4,
    "count(AB >= 0)": 4,
}


@pytest.mark.parametrize(("question", "expected"), EXPECTED.items(), ids=list(EXPECTED))
def test_a_question_matches_its_closed_form(batters, question, expected):
    found = batters.ask(question)
    assert len(found.ids) == np.size(expected) and near(found, np.array(expected), slack=2e-4)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(max true value >= .4)", area(HIGHEST, X >= 0.4)),
        ("P(.2 > min true value)", area(LOWEST, X <= 0.2)),
        ("P(max observed > .4)", [0, 1, 0, 0]),
        ("P(max true value[name == 'B'] > .4)", LAW.sf(0.4)[1:2]),
    ],
)
def test_contributions_match_quadrature_and_add_up(batters, question, expected):
    found = batters.ask(question)
    shares = [row["value"] for row in found["contributions"]]
    assert shares == pytest.approx(expected, abs=0.02)
    assert sum(shares) == pytest.approx(found.value)


def test_tied_rows_share_their_contribution(batters):
    found = batters.ask("P(max future(2) >= .5)")
    assert sum(row["value"] for row in found["contributions"]) == pytest.approx(found.value)


def test_split_sums_contributions_by_column_or_by_overlapping_conditions(batters):
    question = {"ask": "P(max true value >= .3)", "where": "AB > 10"}
    b, c, d = (row["value"] for row in batters.ask(question)["contributions"])
    assert batters.ask(question | {"split": "team"})["split"] == pytest.approx({"x": b, "y": c + d})
    named = batters.ask(question | {"split": {"small": "AB <= 50", "y": "team == 'y'"}})
    assert named["split"] == pytest.approx({"small": b + d, "y": c + d})
    assert near(named, 1 - LAW.cdf(0.3)[1:].prod())


def test_per_answers_within_each_group(batters):
    found = batters.ask({"ask": "P(max true value >= .3)", "per": "team"})
    assert near(found, 1 - LAW.cdf(0.3).reshape(2, 2).prod(axis=1))
    assert [row["id"] for row in found["rows"]] == [{"team": "x"}, {"team": "y"}]
    ranks = batters.ask({"ask": "P(rank(true value) == 1)", "per": "team"}).rows
    assert ranks.groupby("team").value.sum().tolist() == pytest.approx([1, 1])
    some = batters.ask({"ask": "true value[AB > 50]", "per": "team"})
    assert some.rows.team.tolist() == ["y"]


def test_q_is_the_mean_doubt_of_the_rows_at_least_as_probable(batters):
    found = batters.ask({"ask": "P(true value > .22)", "fdr": 0.1})
    doubt = LAW.cdf(0.22)
    assert found.rows.q.tolist() == pytest.approx([doubt[doubt <= own].mean() for own in doubt])
    assert found["passing"] == [{"name": "B"}, {"name": "C"}]
    assert "q" not in batters.ask("P(rank(true value) == 1)").rows


def test_a_row_with_no_trials_has_the_priors_estimate(batters):
    last = batters.estimates.iloc[-1]
    assert (last.estimate, last.shrinkage) == pytest.approx((0.25, 1)) and np.isnan(last.observed)


def test_summaries_of_draws_match_the_law(batters):
    found, sd = batters.ask("true value + 0").columns, LAW.std()
    expected = {"sd": sd, "median": LAW.median(), "lower": LAW.ppf(0.05), "upper": LAW.ppf(0.95)}
    for name, values in expected.items():
        assert np.all(np.abs(found[name] - values) < 0.1 * sd), name
    assert np.all(np.abs(found["mode"] - (ALPHA - 1) / (ALPHA + BETA - 2)) < 0.25 * sd)
    counts = stats.poisson_binom(LAW.sf(0.3)).pmf(range(5))
    assert batters.ask("count(true value > .3)").mode == counts.argmax()


def test_a_mode_can_lie_at_a_bound():
    found = answer("true value + 0", BATTERS[:1].assign(H=0), id="name", prior="beta(1, 1)")
    assert found.mode < 0.25 * found.sd


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("P(true average > 65)", "such as 0.65"),
        ("P(max true average >= 400)", "such as 0.4"),
        ("P(future(500) > 150)", "as a share"),
        ("P(true > .3)", "write `true value`"),
        ("P(max true >= .4)", "write `true value`"),
        ("P(true value)", "compare it"),
        ("1 - P(true value > .3)", "whole question"),
        ("true value[year == 1800]", "no row has"),
        ("true value[true value > .3]", "only the data's columns"),
        ("true value[year < 1910] - true value[year > 1920]", "different rows"),
        ("rank(true value[year == 1911])", "rank first"),
        ("mediam(true value)", "did you mean `median`"),
        ("__import__(age)", "no function"),
        ("spread", "precision"),
        ("coef(age*AB)", "name one of age, AB"),
        ("coef(AB)", "coef(age)"),
        ("peak(AB)", "it depends on age"),
        ("curve(30)", "curve(age=30)"),
        ("future(2.5)", "whole"),
        ("reliable_at(70)", "such as 0.7"),
        ("likelihood_at(25)", "such as .25"),
        ({"ask": "max true value", "split": "era"}, "use `per`"),
        ({"ask": "P(max true value > .4)", "fdr": 0.1}, "for each row or group"),
        ({"ask": "P(rank(true value) == 1)", "fdr": 0.1}, "not one about rank"),
        ({"ask": "true value", "where": "AB > 1000"}, "no row has"),
        ({"ask": "true value", "per": "eraa"}, "did you mean `era`"),
        ({"ask": "true value", "rows": "forecast"}, "add a `forecast`"),
    ],
    ids=str,
)
def test_a_faulty_question_is_refused_before_the_fit(question, words):
    assert words in refusal(curve="age", questions={"q": question})


@pytest.mark.parametrize("question", ["log(true value - .3)", "1 / count(true value > .4)"])
def test_a_value_that_some_draws_lack_is_a_mistake(batters, question):
    with pytest.raises(SpecError, match="in some posterior draws"):
        batters.ask(question)


def test_true_can_still_be_compared_with_a_flag():
    found = answer("count(late == true)", COBB.assign(late=COBB.year > 1920), prior="none")
    assert found.value == 8


def test_a_later_question_about_an_unused_column_says_why_it_is_gone():
    with pytest.raises(SpecError, match="the spec does not use it"):
        run(prior="none").ask("true value[age == 30]")


@pytest.mark.parametrize(
    ("outcome", "held", "shrinkage", "future_variance"),
    [
        (POISSON, {"precision": 50}, lambda n: 50 / (50 + n * np.e**-1), lambda m: m / 100),
        (KNOWN_ERROR, {"spread": 0.02}, lambda n: 0.23 / (0.23 + n * 4e-4), lambda m: 100**2),
        (WEIGHTED, {"spread": 0.02, "noise": 2}, lambda n: 4 / (4 + n * 4e-4), lambda m: 0.04),
    ],
)
def test_shrinkage_and_future_on_other_outcomes(outcome, held, shrinkage, future_variance):
    prior = "gamma" if outcome is POISSON else "normal"
    result = run(outcome=outcome, prior=prior, hyperpriors=held | {"intercept": -1}, draws=4000)
    weight, curve = shrinkage(COBB.AB.to_numpy()), result.estimates.curve[0]
    true, future = result.ask("true value"), result.ask("future(100)")
    assert near(result.ask("shrinkage"), weight)
    assert near(true, weight * curve + (1 - weight) * (COBB.H / COBB.AB).to_numpy())
    expected = np.sqrt(true.columns["sd"] ** 2 + future_variance(true.columns["value"]))
    assert future.columns["sd"] == pytest.approx(expected, rel=0.06)


def test_reliable_at_for_gamma_is_an_exposure():
    held = {"precision": 50, "intercept": "log(.25)"}
    assert near(answer("reliable_at(.75)", outcome=POISSON, hyperpriors=held), 3 * 50 / 0.25)


@pytest.mark.parametrize(
    ("outcome", "law"),
    [
        (POISSON, stats.poisson(0.3 * 151).pmf(36)),
        (KNOWN_ERROR, stats.norm(0.3, (0.23 / 151) ** 0.5).pdf(36 / 151)),
    ],
)
def test_likelihood_at_on_other_outcomes(outcome, law):
    assert answer("likelihood_at(.3)[year == 1905]", outcome=outcome).value == pytest.approx(law)


@pytest.fixture(scope="module")
def cobb():
    return run(curve="age + age^2 + log(AB)")


def test_peak_and_curve_follow_from_the_coefficients(cobb):
    slope, bend = (cobb.ask(f"coef({term})").details[0].draws for term in ("age", "age^2"))
    ages = np.linspace(18, 41, 2301)[:, None]
    highest = ages[np.argmax(slope * ages + bend * ages**2, axis=0)]
    assert cobb.ask("peak(age)").value == pytest.approx(highest.mean(), abs=1e-3)
    shift = f"coef(age) * (30 - {COBB.age.mean()}) + coef(age^2) * (900 - {(COBB.age**2).mean()})"
    shift += " + coef(log(AB)) * (log(mean(AB, weight=AB)) - mean(log(AB)))"
    by_hand = cobb.ask(f"1 / (1 + exp(-intercept - ({shift})))")
    assert cobb.ask("curve(age=30)").value == pytest.approx(by_hand.value)
    at_row = cobb.ask("curve[year == 1911]").value
    assert cobb.ask("curve(age=24, AB=591)").value == pytest.approx(at_row)


def test_a_turning_point_says_when_it_is_only_an_end(cobb):
    assert cobb.ask("peak(age)").at_edge < 0.1
    assert cobb.ask("trough(age)").at_edge > 0.9
    assert cobb.ask("P(trough(age) < 30)").at_edge > 0.9
    assert cobb.ask({"ask": "peak(age)", "where": "age == 30"}).at_edge == 1
    assert cobb.ask("curve(age=60)").conditions.extrapolated == ["curve(age=60)"]


def test_the_populations_curve_has_no_group_effect_and_a_groups_curve_has_its_own():
    held = {"intercept": -1, "age": 0.12, "age^2": -0.002}
    effects = {"1|half": [0.3, -0.3], "age|half": [0.008, -0.02]}
    fit = planted(values=effects, curve="age + age^2 + (age | half)", hyperpriors=held, draws=100)
    level = -1 + 0.12 * (30 - COBB.age.mean()) - 0.002 * (900 - (COBB.age**2).mean())
    assert near(ask(fit, "curve(age=30)"), special.expit(level))
    assert near(ask(fit, "curve(age=30, half='x')"), special.expit(level + 0.3 + 0.008 * 0.5))
    assert near(ask(fit, "curve[age == 30]"), special.expit(level + 0.3 + 0.008 * 0.5))
    assert near(ask(fit, "peak(age)"), 30, slack=1e-6)
    assert near(ask(fit, {"ask": "peak(age)", "per": "half"}), [32, 25], slack=1e-6)
    with pytest.raises(SpecError, match="values are x, y"):
        ask(fit, "curve(age=30, half='z')")
    each = ask(fit, {"ask": "curve(age=30, half=half)", "per": "half"})
    assert near(each, special.expit(level + np.array([0.3 + 0.008 * 0.5, -0.3 - 0.02 * 0.5])))


@pytest.mark.parametrize("limit", [{"per": "era"}, {"where": 'era == "a"'}])
def test_the_populations_curve_is_not_passed_off_as_a_groups(limit):
    result = run(prior="none", curve="age + era")
    with pytest.raises(SpecError, match="add `era=era`"):
        result.ask({"ask": "100 * curve(age=22)", **limit})
    each = result.ask({"ask": "curve(age=22, era=era)", "per": "era", **limit}).columns["value"]
    assert each[0] == pytest.approx(result.estimates.curve[4])
    assert result.ask({"ask": "mean(curve) - curve(age=22)", **limit}).columns["value"].any()


def test_the_curve_can_be_asked_for_at_each_value_of_a_number():
    result = run(prior="none", curve="age")
    each = result.ask({"ask": "curve(age=age)", "per": "age"}).columns["value"]
    assert each == pytest.approx(result.estimates.curve)


def test_a_column_that_is_both_a_trend_and_a_group_is_asked_about_as_the_trend():
    data, held = COBB.assign(block=[1, 2, 3] * 8), {"intercept": 0, "block": 0.1}
    fit = planted(data, {"1|block": [5, 9, 0]}, curve="block + (1 | block)", hyperpriors=held)
    assert near(ask(fit, "curve(block=2)"), 0.5) and near(ask(fit, "peak(block)"), 3)


@pytest.mark.parametrize("curve", ["late", "factor(late)"])
def test_the_curve_can_be_asked_for_at_a_flag(curve):
    result = run(COBB.assign(late=COBB.year > 1920), prior="none", curve=curve)
    assert result.ask("curve(late=true)").value == pytest.approx(result.estimates.curve[23])


def test_a_factors_levels_can_be_named():
    result = run(outcome=BINOMIAL, prior="none", curve="era")
    odds = "log(curve(era='{0}') / (1 - curve(era='{0}')))"
    by_hand = result.ask(f"{odds.format('c')} - {odds.format('a')}")
    assert result.ask("coef(era, 'c')").value == pytest.approx(by_hand.value)
