"""Answers that rounding, long tails, missing groups or shortcuts could make wrong."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, answer, ask, near, planted, refusal, run
from scipy import stats

from bayesspec.questions.answer import Omission
from bayesspec.questions.tails import has_long_tail
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.remarks import remarks
from bayesspec.report.words.vocabulary import Vocabulary


def arms(hits, trials, prior, draws=2000):
    data = pd.DataFrame({"k": [*"abcd"][: len(hits)], "H": hits, "AB": trials})
    return planted(data, draws=draws, id="k", prior=prior)


def said(answer):
    return remarks(Stated(answer, Vocabulary(), 0.9))


@pytest.fixture(scope="module", params=["1", "0"])
def at_a_bound(request):
    """1 − true, or true, is about Gamma(0.001): it rounds to nothing in most draws."""
    return arms([50 * int(request.param)] * 3, 50, "beta(.001, .001)")


A, B = "true rate[k == 'a']", "true rate[k == 'b']"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (f"P({A} > {B})", 1 / 2),
        (f"P({A} >= {B})", 1 / 2),
        (f"P({A} == {B})", 0),
        (f"P(100 * ({A} - {B}) > 0)", 1 / 2),
        (f"P({A} / {B} - 1 < 0)", 1 / 2),
        (f"P(1 - {A} > 1 - {B})", 1 / 2),
        (f"P((1 - {A}) / (1 - {B}) > 1)", 1 / 2),
        (f"P(logit({A}) > logit({B}))", 1 / 2),
        (f"P({A} > max(true rate[k != 'a']))", 1 / 3),
        (f"P({A} > mean(true rate[k == 'b']))", 1 / 2),
        (f"P(max({A}, {B}) > true rate[k == 'c'])", 2 / 3),
        ("P(true rate == max(true rate))", 1 / 3),
        ("P(true rate > median(true rate))", 1 / 3),
        ("P(all(0 < true rate < 1))", 1),
        ("P(rank(true rate) == 1 and true rate < max(true rate))", 0),
        ("P(rank(-true rate) == 1 and true rate > min(true rate))", 0),
    ],
)
def test_rates_that_round_to_a_bound_are_still_told_apart(at_a_bound, question, expected):
    assert near(ask(at_a_bound, question), expected)


def test_rates_near_one_are_ranked_and_share_the_maximum_by_their_laws():
    # −log(1 − true) is then exponential with rate β, so a is the higher with β₂ / (β₁ + β₂).
    fit = arms([50, 50], 50, "beta(1, .001)")
    fit.model.rows.y[1] -= 0.002
    assert near(ask(fit, "P(rank(true rate) == 1)"), [0.75, 0.25], slack=0.005)
    shares = ask(fit, "P(max true rate > .5)").details[0].contributions.values
    assert shares == pytest.approx([0.75, 0.25], abs=0.045)


@pytest.mark.parametrize(("hits", "statistic"), [(0, "median"), (1, "median"), (2, "mean")])
def test_a_lift_is_a_median_where_its_mean_would_not_settle(hits, statistic):
    found = ask(arms([hits, 4], 3000, "beta(1, 1)", draws=40_000), f"{B} / {A}")
    law = stats.betaprime(5, hits + 1)  # a ratio of gammas, as so rare rates nearly are
    assert found.statistic == statistic
    assert near(found, getattr(law, statistic)(), slack=0.01)
    assert ("median" in said(found)) == np.isnan(found.sd) == (statistic == "median")


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (stats.invgamma(1), True),
        (stats.cauchy(), True),
        (stats.lognorm(2), True),
        (stats.lognorm(0.7), False),
        (stats.t(5), False),
        (stats.expon(), False),
        (stats.norm(), False),
    ],
    ids=lambda law: getattr(getattr(law, "dist", None), "name", ""),
)
def test_long_tails_are_recognised_whatever_the_seed(law, expected):
    for draws in np.sort(law.rvs((10, 1, 4000), random_state=0)):
        assert has_long_tail(draws) == has_long_tail(-draws[:, ::-1]) == expected


@pytest.mark.parametrize(
    ("question", "statistic"),
    [
        (f"{B} / (1 * {A})", "median"),
        (f"exp(log({B}) - log({A}))", "median"),
        (f"log({B} / {A})", "mean"),
        (f"{B} / ({A} + {B})", "mean"),
        (f"1 / (1 + exp(-logit({A})))", "mean"),
        (f"min({B} / {A}, 5)", "mean"),
    ],
)
def test_only_what_inherits_a_long_tail_is_a_median(question, statistic):
    assert ask(arms([0, 0], 3000, "beta(1, 1)"), question).statistic == statistic


def test_one_groups_long_tail_makes_every_group_a_median():
    data = pd.DataFrame({"k": [*"abab"], "site": [*"xxyy"], "H": [40, 50, 0, 4], "AB": 3000})
    keys = {"id": ["site", "k"], "prior": "beta(1, 1)", "separately": "site"}
    both, sound = (answer(f"{B} / {A}", rows, **keys) for rows in (data, data[:2]))
    assert (both.statistic, sound.statistic) == ("median", "mean")
    assert both.columns["value"][0] == sound.columns["median"][0]


@pytest.mark.parametrize("loss", ["max(true rate) - true rate", "max(true rate) / true rate - 1"])
def test_an_expected_loss_stays_a_mean_and_is_explained(loss):
    found = ask(arms([300, 350], 1000, "beta(1, 1)"), loss)
    assert found.statistic == "mean" and found.mean_is_outside.tolist() == [False, True]
    assert "For b" in said(found)


def test_what_an_answer_leaves_out_is_recorded():
    data = COBB.assign(AB=COBB.AB * (COBB.year != 1907), H=COBB.H * (COBB.year != 1907))
    fit = planted(data, draws=100, questions={"q": "count(era != team)"})
    idle = Omission("no trials", 1, ("1907",))

    def left_out(question, **keys):
        return set(ask(fit, {"ask": question, **keys}).left_out)

    assert left_out("max true rate") == {idle} and left_out("intercept") == set()
    late = left_out("max true rate", per="era", where="year > 1915")
    assert late == {Omission("where", 1, ("a",), True)}
    selected = left_out("max true rate[team == 'PHA']", per="era")
    assert selected == {idle, Omission("no rows", 2, ("a", "b"), True)}
    runs = left_out("max rolling(true rate, 7, along=year)", per="era")
    assert runs == {idle, Omission("no window", 1, ("a",), True)}
    windows = left_out("rolling(true rate, 2, along=year)")
    assert windows == {idle, Omission("no window", 2, ("1905", "1908"))}


def test_a_curve_says_what_it_held_fixed():
    fit = planted(curve="age + AB + era + (1 | half)", draws=100)
    sentence, mean = said(ask(fit, "curve(age=30)")), np.average(COBB.AB, weights=COBB.AB)
    assert f"AB at its mean ({mean:.0f})" in sentence and "era at its overall mix" in sentence
    assert "typical half" in sentence and "age" not in sentence.split(".")[0]
    assert "typical" not in said(ask(fit, "curve(age=30, half='x')"))


def test_nearly_certain_rows_are_ordered_by_their_estimates():
    fit = arms([500, 700, 600, 100], 1000, "beta(1, 1)")
    for question in ("P(true rate > .3)", "P(2 * true rate > .6)"):
        assert ask(fit, question).order().tolist() == [1, 2, 0, 3]
    assert ask(fit, {"ask": "P(true rate < .9)", "fdr": 0.1})["passing_labels"] == [*"dacb"]


@pytest.mark.parametrize(
    "question",
    [
        "P(true rate[half == 'x' and year == 1905] > true rate[half == 'y' and year == 1906])",
        "true rate[year == 1905] - true rate[year == 1906]",
        "peak(age, half='x') - peak(age, half='y')",
        "P(rank(best) == 1)",
        {"ask": "P(rank(true rate) == 1)", "per": "pair"},
        "true rate - mean(true rate, per=pair)",
    ],
)
def test_comparing_groups_that_are_fitted_apart_names_the_pooled_model(question):
    questions = {"best": "max true rate", "q": question}
    words = refusal(
        COBB.assign(pair=np.arange(24) // 2), separately="half", curve="age", questions=questions
    )
    assert "fits each alone" in words and "| half)" in words


@pytest.fixture(scope="module")
def many():
    rng = np.random.default_rng(2)
    trials = rng.integers(20, 3000, 600)
    data = pd.DataFrame({"k": range(600), "AB": trials, "team": np.arange(600) // 10})
    return data.assign(H=rng.binomial(trials, rng.beta(20, 60, 600)))


def test_a_count_under_a_fixed_prior_is_exact(many):
    found = ask(planted(many, draws=500, id="k", prior="beta(20, 60)"), "count(true rate > .27)")
    law = stats.poisson_binom(stats.beta(20 + many.H, 60 + many.AB - many.H).sf(0.27))
    assert (found.value, found.sd, found.mcse) == pytest.approx((law.mean(), law.std(), 0))
    for end, share in ((found.lower, 0.05), (found.median, 0.5), (found.upper, 0.95)):
        assert law.cdf(end - 1) < share <= law.cdf(end)


def test_an_extreme_under_a_fixed_prior_is_exact_however_rare():
    fit, law = arms([10, 12], 100, "beta(1, 1)"), stats.beta([11, 13], [91, 89])
    found = ask(fit, "P(max true rate > .3)")
    assert (found.value, found.mcse) == (pytest.approx(1 - law.cdf(0.3).prod()), 0)
    assert found.details[0].contributions.values == pytest.approx(law.sf(0.3), rel=1e-3)
    assert ask(fit, "P(max true rate < .1)").value == pytest.approx(law.cdf(0.1).prod())


def test_a_constant_can_be_selected_like_a_column():
    result = run(questions={"q": "sum(2[era == 'a'])"})
    assert result.answers["q"].value == 16
    each = result.ask({"ask": "3[era == 'a']", "per": "era"}).to_json()["rows"]
    assert [row["value"] for row in each] == [3] * 8
