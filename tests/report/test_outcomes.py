"""What a reader sees of each outcome: its words, its tables and its chart."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesspec
from bayesspec.analysis.exhibits import exhibit
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.conclusions import conclusion
from bayesspec.report.words.model import in_symbols, in_words, prior_lines
from bayesspec.report.words.remarks import remarks
from bayesspec.report.words.vocabulary import Vocabulary

WORDS = ["poor", "fair", "<b>good"]


def simulated(count=96):
    rng, rows = np.random.default_rng(5), np.arange(count)
    is_b, x, trials = rows % 2, rng.normal(size=count), rng.integers(20, 90, count)
    days = rng.weibull(1.5, count) * 100 * np.exp(0.5 * is_b)
    won = rng.binomial(trials, 0.3 + 0.2 * is_b)
    is_kept = rng.random(count) < 0.4 + 0.3 * is_b
    return pd.DataFrame(
        {
            "arm": np.where(is_b, "B", "A"),
            "x": x,
            "year": 2020 + rows // 24,
            "site": [f"s{row // 2 % 6}" for row in rows],
            "n": rng.integers(1, 4, count),
            "days": days.clip(1, 150).round(1),
            "ended": (days < 150) * 1,
            "level": [f"{day:.1f}" if day > 30 else "<30" for day in days],
            "stars": np.array(WORDS)[np.digitize(rng.logistic(is_b + x), [-0.5, 1])],
            "games": trials,
            "won": won,
            "drawn": rng.binomial(trials - won, 0.3),
            "spent": is_kept * rng.gamma(3, 10 * np.exp(0.3 * x)),
            "calls": is_kept * rng.poisson(trials / 10),
            "z": rng.normal(3 * is_kept),
            "se": 1.0,
            "part": rng.beta(4 + is_b, 4),
            "guess": rng.uniform(0.2, 0.6, count).round(2),
        }
    )


DATA = simulated()
OUTCOMES = {
    "survival": ({"value": "days", "censored": "ended == 0"}, {"likelihood": "weibull"}),
    "ranges": ({"value": "level"}, {"likelihood": "log-normal"}),
    "rating": ({"rating": "stars", "levels": WORDS, "count": "n"}, {}),
    "categories": ({"categories": {"won": 3, "drawn": 1}, "trials": "games"}, {"prior": "none"}),
    "hurdle": ({"value": "spent"}, {"likelihood": "gamma", "zeros": "arm + x"}),
    "inflated": ({"events": "calls", "exposure": "games"}, {"zeros": 1}),
    "nulls": ({"value": "z", "se": "se"}, {"zeros": 1}),
    "shares": ({"value": "part"}, {"likelihood": "beta"}),
    "outliers": ({"value": "z"}, {"likelihood": "student-t"}),
    "counted": ({"successes": "won", "trials": "games", "count": "n"}, {}),
}


def run(name, model=None, **sections):
    data, own = OUTCOMES[name]
    model = own | (model or {"curve": "arm + x"})
    if "separately" in model and "zeros" in model:
        model["zeros"] = 1
    spec = {"data": data, "model": model, **sections}
    return bayesspec.run(spec | {"inference": {"draws": 1000}}, DATA, jobs=1)


fitted = cache(run)


@cache
def exhibits(name):
    return exhibit(fitted(name).run)


def asked(name, ask, **keys):
    return fitted(name).ask({"ask": ask, **keys}).columns


def ends(columns):
    return [columns[key][0] for key in ("value", "lower", "upper")]


@pytest.mark.parametrize("name", ["survival", "rating", "categories", "hurdle"])
def test_an_effect_is_the_answer_to_its_question(name):
    arm, x = exhibits(name).effects
    mean = f"x={fitted(name).run.study.model.curve.predictors.column_means['x']}"
    slope = asked(name, f"curve({mean} + 1) - curve({mean})")
    assert x.difference == pytest.approx(ends(slope))
    assert arm.difference == pytest.approx(ends(asked(name, 'curve(arm="B") - curve(arm="A")')))
    ratios = {f'["{category}"]': own for category, own in arm.by_category.items()}
    assert len(ratios) == 2 * (name == "categories")
    for tag, ratio in (ratios or {"": arm.ratio}).items():
        assert ratio == pytest.approx(ends(asked(name, f"exp(coef(arm){tag})")))


def test_survival_curves_are_the_shares_that_last_beside_kaplan_meier():
    found, own = exhibits("survival").survival, DATA[DATA.arm == "B"]
    for at in (5, 25):
        wanted = asked("survival", f"mean(share(outcome > {found.times[at]}))", where='arm == "B"')
        drawn = {key: values[at:] for key, values in found.fitted["B"].items()}
        assert ends(drawn) == pytest.approx(ends(wanted), abs=0.012)
    times = stats.CensoredData.right_censored(own.days, own.ended == 0)
    steps = found.observed["B"]
    assert steps.survival == pytest.approx(stats.ecdf(times).sf.evaluate(steps.times))


def test_stacked_shares_count_each_row_as_often_as_it_stands_for():
    found, own = exhibits("rating").shares, DATA[DATA.arm == "A"]
    assert found.observed["A"] == pytest.approx(own.groupby("stars").n.sum()[WORDS] / own.n.sum())
    wanted = asked("rating", 'mean(share(outcome == "fair"))', where='arm == "A"')
    assert found.fitted["A"][1] == pytest.approx(wanted["value"][0])


def test_the_zeros_are_drawn_beside_the_rest():
    found, own = exhibits("hurdle").shares, DATA[DATA.arm == "B"].spent
    for position, cut in enumerate(found.cuts):
        wanted = asked("hurdle", f"mean(share(outcome <= {cut}))", where='arm == "B"')["value"][0]
        assert found.fitted["B"][: position + 1].sum() == pytest.approx(wanted, abs=0.01)
        assert found.observed["B"][: position + 1].sum() == pytest.approx((own <= cut).mean())


def test_the_table_has_each_levels_count_and_true_share():
    table = fitted("categories").run.study.estimates.columns
    assert table["count[none]"] == pytest.approx(DATA.games - DATA.won - DATA.drawn)
    wanted = asked("categories", 'share(outcome == "drawn")')["value"]
    assert table["share[drawn]"] == pytest.approx(wanted)
    ratings = fitted("rating").run.study.estimates.columns
    assert "weight" not in ratings
    assert ratings["rating"].tolist() == DATA.stars.tolist()


@pytest.mark.parametrize(
    ("name", "ask", "words"),
    [
        ("survival", "coef(x)", "is about the same with one more unit of x"),
        (
            "survival",
            "mean(share(outcome > 99))",
            "share of rows for which the outcome is above 99",
        ),
        ("survival", "max(future(1))", "highest of a new observed value"),
        ("hurdle", "exp(coef(x))", "expected value apart from the zeros is about"),
        ("hurdle", "log(curve(x=1)) - log(curve(x=0))", "The ratio is about"),
        ("hurdle", "zeros", "share of zeros is about"),
        ("rating", "coef(arm)", "times as high for arm B as for arm A"),
        ("rating", "intercept", "That is on the logit scale."),
        ("rating", "cut(poor, fair)", "cutpoint between the levels poor and fair"),
        ("categories", 'coef(x)["drawn"]', "odds of drawn, out of the trials left to it,"),
        ("categories", 'max(future_count(9, "won"))', "number of won in 9 more trials"),
    ],
)
def test_an_answer_is_called_what_it_is(name, ask, words):
    result = fitted(name)
    vocabulary = Vocabulary.of(result.spec, result.run.study.model)
    stated = Stated(result.ask(ask), vocabulary, 0.9)
    assert words in f"{conclusion(stated)} {remarks(stated)}"


def test_the_model_is_described_with_its_zeros_and_its_censoring():
    hurdle, survival = (fitted(name).run.study.model for name in ("hurdle", "survival"))
    assert in_symbols(hurdle, "x")[1:] == [
        "true = curve = (1 − zeros) × rest",
        "log(rest) ~ x",
        "logit(zeros) ~ arm + x",
    ]
    assert f"For {(DATA.ended == 0).sum()} of 96 rows" in in_words(survival, "x")
    assert "at least 150" in str(fitted("survival"))


def test_censored_events_have_no_upper_end():
    data = {"events": "min(won, 20)", "exposure": "games", "censored": "won > 20"}
    result = bayesspec.run({"data": data, "inference": {"draws": 400}}, DATA[:12], jobs=1)
    assert "at least 20" in str(result)
    assert np.isinf(result.run.study.estimates.columns["events_high"]).sum() == sum(
        DATA.won[:12] > 20
    )


def test_a_curve_with_long_tails_has_no_kink():
    data, model = OUTCOMES["survival"]
    result = bayesspec.run({"data": data, "model": model | {"curve": "x"}}, DATA[:12], jobs=1)
    (line,) = result.run.study.curves
    assert np.ptp(np.diff(np.log(line.numbers["curve"])) / np.diff(line.at)) < 0.3


def test_a_ratings_priors_imply_mean_scores():
    slope = prior_lines(fitted("rating").run.study.model)[1]
    mean = np.average(DATA.stars.map(WORDS.index) + 1, weights=DATA.n)
    assert f"takes {mean:.2f} to between 1.0" in slope.implies


def test_each_row_is_drawn_with_its_own_prior():
    spec = {"data": {"successes": "won", "trials": "games"}}
    result = bayesspec.run(spec | {"model": {"prior": "beta(mean=guess, precision=50)"}}, DATA[:4])
    for update in exhibit(result.run).updates:
        guess = DATA.guess[update.row]
        assert update.prior == pytest.approx(stats.beta.pdf(update.x, 50 * guess, 50 - 50 * guess))
    assert "beta(mean=guess, precision=50)" in in_words(result.run.study.model, "1")


def test_arviz_gets_the_table_written_out_and_the_ends_of_ranges():
    tree = fitted("rating").posterior
    scores = np.repeat(DATA.stars.map(WORDS.index) + 1, DATA.n)
    assert tree["observed_data"]["rating"].to_numpy().tolist() == scores.tolist()
    assert tree["log_likelihood"].indexes["row"].is_unique
    assert tree["posterior_predictive"]["rating"].dtype == np.int64
    high = fitted("survival").posterior["constant_data"]["value_high"]
    assert np.isinf(high.to_numpy()).tolist() == (DATA.ended == 0).tolist()


LATER = {"where": "year == 2023"}
USES = {
    "flat": {"model": {"curve": "1"}},
    "forecast": {"model": {"curve": "arm + x + (1 | site)"}, "forecast": LATER},
    "separately": {"model": {"curve": "x", "separately": "arm"}, "forecast": LATER},
    "compared": {
        "alternatives": {"plain": {"curve": "arm"}},
        "backtest": {"along": "year", "last": 2},
    },
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", OUTCOMES)
def test_every_outcome_has_a_whole_page_and_folder(name, use, visit, tmp_path):
    result = run(name, **USES[use], questions={"level": "mean(true value)"})
    result.save(tmp_path / "out")
    json.loads((tmp_path / "out/answers.json").read_text(), parse_constant=pytest.fail)
    tab = visit(result)
    assert not {"nan", "inf", "None", "Infinity"} & {*f"{tab.text('body')} {result}".split()}
    has_chart = name not in ("ranges", "shares", "outliers", "counted")
    assert len(tab.texts("#outcomes figure")) == has_chart


@pytest.mark.slow
def test_a_ratings_page_names_its_levels_as_text(visit):
    tab = visit(fitted("rating"))
    assert tab.texts("#outcomes .legend li") == WORDS
    assert tab.texts("#outcomes .name")[:2] == ["arm A, fitted", "arm A, observed"]
