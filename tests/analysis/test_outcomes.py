"""Every outcome with every feature; its answers against quadrature; and its mistakes."""

import numpy as np
import pandas as pd
import pytest
from fitting import agree, near
from scipy import special, stats

import bayesspec
from bayesspec.errors import SpecError


def simulated(rows=96):
    rng, place = np.random.default_rng(5), np.arange(rows)
    x, unit = rng.normal(size=rows), place % 12
    eta = 0.5 * x + rng.normal(0, 0.3, 12)[unit]
    amount, mean = rng.gamma(3, np.exp(eta) / 3), special.expit(eta)
    time = np.exp(1 + eta) * rng.weibull(1.5, rows)
    tallies = rng.multinomial(40, np.c_[mean / 3, 0.2 + 0 * x, 0.8 - mean / 3])
    return pd.DataFrame(
        {
            "x": x,
            "unit": unit,
            "year": place // 12,
            "side": unit % 2,
            "n": 1 + place % 3,
            "amount": amount,
            "spent": amount * (rng.random(rows) < 0.7),
            "time": time.clip(max=5),
            "part": rng.beta(8 * mean, 8 * (1 - mean)),
            "wild": eta + 0.3 * rng.standard_t(3, rows),
            "stars": 1 + np.digitize(eta + rng.logistic(size=rows), [-1, 0, 1.2]),
            "visits": rng.poisson(4 * np.exp(eta)) * (rng.random(rows) < 0.7),
            "z": rng.normal(rng.normal(3, 1, rows) * (rng.random(rows) < 0.4)),
            "a": tallies[:, 0],
            "b": tallies[:, 1],
            "tries": 40,
            "guess": mean / 3,
        }
    )


TABLE = simulated()
OUTCOMES = {
    "gamma": ({"value": "amount"}, {"likelihood": "gamma"}),
    "hurdle": ({"value": "spent"}, {"likelihood": "log-normal", "zeros": "side"}),
    "survival": ({"value": "time", "censored": "time >= 5"}, {"likelihood": "weibull"}),
    "beta": ({"value": "part"}, {"likelihood": "beta"}),
    "student-t": ({"value": "wild"}, {"likelihood": "student-t"}),
    "rating": ({"rating": "stars", "levels": [1, 2, 3, 4]}, {}),
    "inflated": ({"events": "visits", "exposure": "1"}, {"zeros": 1}),
    "spike": ({"value": "z", "se": "1"}, {"zeros": 1}),
    "categories": ({"trials": "tries", "categories": {"a": 1, "b": 2}}, {}),
}
every_outcome = pytest.mark.parametrize("name", OUTCOMES)


def spec_of(name, data=None, model=None, **sections):
    keys, law = OUTCOMES[name]
    return {
        "data": keys | (data or {}),
        "model": {"curve": "x"} | law | (model or {}),
        "questions": {"lift": "average(x=1) - average(x=0)", "mean": "mean(true value)"},
        "inference": {"draws": 1000},
    } | sections


def run(spec, table=TABLE):
    return bayesspec.run(spec, table, jobs=1)


@every_outcome
def test_a_count_is_the_table_written_out(name):
    counted = run(spec_of(name, {"count": "n"}))
    whole = run(spec_of(name), TABLE.loc[TABLE.index.repeat(TABLE.n)].reset_index(drop=True))
    for question, found in counted.answers.items():
        assert agree(found, whole.answers[question])
        assert found.sd == pytest.approx(whole.answers[question].sd, rel=0.15)


def test_a_backtest_scores_each_copy():
    backtest = {"along": "year", "at": [6, 7]}
    counted = run(spec_of("gamma", {"count": "n"}, backtest=backtest)).backtest_scores
    written = TABLE.loc[TABLE.index.repeat(TABLE.n)].reset_index(drop=True)
    whole = run(spec_of("gamma", backtest=backtest), written).backtest_scores
    assert counted.rows.tolist() == whole.rows.tolist() == [48] * 3
    assert counted.squared_error.tolist() == pytest.approx(whole.squared_error.tolist(), rel=0.02)


@pytest.mark.slow
@every_outcome
def test_a_folder_with_forecasts_and_alternatives_answers_and_verifies(name, tmp_path):
    spec = spec_of(
        name,
        {"id": ["unit", "year"]},
        {"curve": "x + (1 | unit)"},
        forecast={"where": "year == 7"},
        alternatives={"flat": {"curve": "1"}},
        backtest={"along": "year", "at": [6]},
    )
    result = run(spec)
    assert result.status != "failed"
    stored = bayesspec.open_results(result.save(tmp_path / "results"))
    assert stored.ask("mean(true value)").value == pytest.approx(result.answers["mean"].value)
    assert len(result.forecasts) == 12
    assert (tmp_path / "results" / "report.html").exists()
    assert bayesspec.verify(tmp_path / "results", seed=2, jobs=1).agrees


@pytest.mark.slow
@every_outcome
def test_separately_and_learn_from_agree_with_a_fit_of_those_rows(name):
    model = {"zeros": 1} if name == "hurdle" else {}
    alone = run(spec_of(name, {"where": "side == 0"}, model)).answers["mean"]
    apart = run(spec_of(name, model=model | {"separately": "side"})).answers["mean"]
    assert near(alone, apart.columns["value"][0], slack=4 * apart.columns["mcse"][0])
    learned = run(spec_of(name, model=model | {"learn_from": "side == 0"}, questions={}))
    assert agree(alone, learned.ask({"ask": "mean(true value)", "where": "side == 0"}))


@pytest.mark.exhaustive
@every_outcome
@pytest.mark.parametrize(
    "term",
    ["smooth(x)", "(1 + x | unit)", "walk(year)", "drift(year | unit)", "season(year, 4)"],
)
def test_every_term_finds_the_same_mean(name, term):
    plain = run(spec_of(name)).answers["mean"]
    result = run(spec_of(name, model={"curve": term if "smooth" in term else f"x + {term}"}))
    assert result.status != "failed"
    assert result.answers["mean"].value == pytest.approx(plain.value, abs=1.5 * plain.sd)


@pytest.mark.exhaustive
@every_outcome
def test_calibrate_finds_it_calibrated(name):
    assert bayesspec.calibrate(spec_of(name), TABLE.head(40), simulations=100).is_calibrated


def test_censored_times_match_quadrature():
    rows = TABLE.head(15).assign(time=TABLE.time.clip(upper=3))
    priors = {"intercept": "normal(1, 1)", "noise": "half_normal(1)"}
    spec = spec_of("survival", {"censored": "time >= 3"}, {"curve": "1", "hyperpriors": priors})
    result = run(spec | {"questions": {}, "inference": {"draws": 4000}}, rows)
    level, noise = np.meshgrid(np.linspace(-1, 5, 200), np.linspace(0.1, 3, 200))
    law = stats.weibull_min(1 / noise, scale=np.exp(level) / special.gamma(1 + noise))
    logs = sum(law.logpdf(t) if t < 3 else law.logsf(t) for t in rows.time)
    mass = special.softmax(logs + stats.norm.logpdf(level, 1) + stats.norm.logpdf(noise))
    assert near(result.ask("mean(share(outcome > 2))"), np.sum(mass * law.sf(2)))
    assert near(result.ask("mean(quantile(0.5))"), np.sum(mass * law.median()))


@pytest.mark.slow
def test_a_spike_and_slab_matches_quadrature():
    priors = {"intercept": "normal(0, 3)", "spread": "half_normal(2)"}
    spec = spec_of("spike", model={"curve": "1", "hyperpriors": priors}, questions={})
    result = run(spec | {"inference": {"draws": 4000}})
    axes = np.linspace(0.5, 5, 60), np.linspace(0.02, 3, 60), np.linspace(0.2, 0.9, 50)
    (mean, spread, zeros), z = np.meshgrid(*axes), TABLE.z.to_numpy()[:, None, None, None]
    null = zeros * stats.norm.pdf(z)
    both = null + (1 - zeros) * stats.norm.pdf(z, mean, np.hypot(spread, 1))
    logs = np.log(both).sum(axis=0) + stats.norm.logpdf(mean, 0, 3) + stats.norm.logpdf(spread / 2)
    mass = special.softmax(logs)
    assert near(result.ask("zeros"), np.sum(mass * zeros), slack=1e-3)
    assert near(result.ask("count(true value == 0)"), np.sum(mass * null / both), slack=0.1)


def test_a_prior_for_each_row_is_updated_in_closed_form():
    data, prior = {"successes": "a", "trials": "tries"}, "beta(mean=guess, sd=0.02)"
    found = run({"data": data, "model": {"prior": prior}}).ask("true value")
    weight = TABLE.guess * (1 - TABLE.guess) / 0.02**2 - 1
    assert near(found, ((weight * TABLE.guess + TABLE.a) / (weight + 40)).to_numpy())


def test_a_category_is_a_binomial_of_what_is_left():
    both = run(spec_of("categories"))
    alone = run(spec_of("categories") | {"data": {"successes": "b", "trials": "tries - a"}})
    assert agree(both.ask('coef(x)["b"]'), alone.ask("coef(x)"))
    shares = 'mean(share(outcome == "a") + 2 * share(outcome == "b"))'
    assert both.ask(shares).value == pytest.approx(both.answers["mean"].value)
    assert both.ask('P(max(future_count(5, "a") + future_count(5, "b")) > 5)').value == 0


@pytest.mark.parametrize(
    ("name", "column", "cell", "words"),
    [
        ("gamma", "amount", -2.0, "is -2, but under `likelihood: gamma` a value is above 0"),
        ("gamma", "amount", 0.0, "add `zeros: 1`"),
        ("beta", "part", 1.0, "above 0 and below 1"),
        ("beta", "part", 0.0, "add `zeros: 1`"),
        ("rating", "stars", 7, "not one of its levels"),
        ("categories", "a", 41, "one category at most"),
    ],
)
def test_an_impossible_outcome_is_refused_with_its_row(name, column, cell, words):
    table = TABLE.copy()
    table.loc[4, column] = cell
    with pytest.raises(SpecError, match=words) as caught:
        run(spec_of(name), table)
    assert "row 5" in str(caught.value)


@pytest.mark.parametrize(
    ("name", "data", "model", "words"),
    [
        ("survival", {"censored": "time > 0"}, {}, "censored"),
        ("rating", {}, {"likelihood": "gamma"}, "remove `likelihood`"),
        ("rating", {}, {"zeros": 1}, "zeros"),
        ("gamma", {}, {"likelihood": "gama"}, "gamma"),
        ("gamma", {"count": "n / 2"}, {}, "whole"),
    ],
)
def test_a_combination_without_sense_is_refused(name, data, model, words):
    with pytest.raises(SpecError, match=words):
        run(spec_of(name, data, model))


def test_a_backtest_refuses_a_prior_that_holds_the_outcome():
    data = {"successes": "a", "trials": "tries", "define": {"hint": "(a + 1) / 50"}}
    spec = {"data": data, "model": {"prior": "beta(mean=hint, sd=0.02)"}}
    with pytest.raises(SpecError, match="outcome"):
        run(spec | {"backtest": {"along": "year", "at": [7]}})
