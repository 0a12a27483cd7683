from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, BetaGrid, answer, near, planted, run
from scipy import special, stats

from bayesspec.engines import registry
from bayesspec.runtime.threads import computing
from bayesspec.spec.load import load_question

EVER = "P(max true average >= .400)"
DEFAULT, WIDER = "default precision prior", "coefficients: 10× wider"


def others(found):
    return {name: values[0] for name, values in found.sensitivity.items()}


def law_of(prior):
    median, shape = prior.arguments
    return stats.fisk(shape, scale=median)


@pytest.mark.parametrize("prior", ["pareto(1, 1.5)", "log_normal(6, .2)", "uniform(0, 3000)"])
def test_answers_under_other_priors_match_quadrature(prior):
    result = run(COBB[::2], questions={"q": EVER}, hyperpriors={"precision": prior}, draws=8000)
    found, panel = others(result.answers["q"]), result.study.fits[0].panel
    laws = {v.label: law_of(v.priors.scales["precision"]) for v in panel if v.subject == "rows"}
    expected = {label: BetaGrid(COBB[::2], law).any_above(0.4) for label, law in laws.items()}
    assert {label: found[label] for label in laws} == pytest.approx(expected, abs=0.04)
    assert np.ptp([*expected.values()]) > 0.2


def test_cobbs_answer_is_given_with_its_range_and_a_caution():
    keys = {"curve": "age + age^2", "hyperpriors": {"precision": "pareto(1, 1.5)"}}
    result = run(questions={"q": EVER}, draws=10_000, **keys)
    found = others(result.answers["q"])
    assert found["precision: uniform shrinkage"] == pytest.approx(0.613, abs=0.025)
    assert found[WIDER] == pytest.approx(0.821, abs=0.02)
    assert [(f.topic, f.answer) for f in result.findings] == [("prior", "q")]


def test_a_steep_slope_under_a_wider_prior_matches_quadrature():
    doses = pd.DataFrame({"year": [-1.0, -0.4, 0.1, 0.8], "H": [0, 1, 4, 6], "AB": 6})
    result = run(doses, prior="none", curve="year", questions={"q": "coef(year)"}, draws=8000)
    x = (doses.year - doses.year.mean()).to_numpy()
    level, slope = np.meshgrid(np.linspace(-15, 25, 400), np.linspace(-5, 80, 600))
    rates = special.expit(level[..., None] + slope[..., None] * x)
    logs = stats.binom.logpmf(doses.H, 6, rates).sum(axis=-1)
    logs += stats.t(3, 0, 25).logpdf(level) + stats.t(3, 0, 25).logpdf(slope * x.std())
    expected = np.sum(special.softmax(logs) * slope)
    assert others(result.answers["q"])[WIDER] == pytest.approx(expected, rel=0.05)
    (finding,) = result.findings
    assert finding.topic == "prior" and "the curve" in finding.help


def test_a_tight_stated_prior_is_not_mistaken_for_the_data():
    found = answer("coef(age)", curve="age", prior="none", hyperpriors={"age": "normal(.1, .001)"})
    assert others(found)[WIDER] == pytest.approx(
        answer("coef(age)", curve="age", prior="none").value, abs=3e-4
    )


def test_ample_data_give_no_caution():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"year": range(80), "AB": 400, "H": rng.binomial(400, rng.beta(9, 21, 80))})
    assert run(data, questions={"q": "max true value", "p": "P(intercept < -.8)"}).status == "ok"


def test_a_held_precision_is_refitted():
    found = others(answer(EVER, hyperpriors={"precision": 500}))
    larger = answer(EVER, hyperpriors={"precision": 5000})
    assert near(larger, found["precision 10× larger"], slack=0.03)


def test_a_fixed_prior_is_varied_exactly():
    found = others(answer("true value[year == 1905]", prior="beta(2, 6)"))
    assert [*found.values()] == pytest.approx([56 / 231, 36.2 / 151.8])


def test_a_weakly_informed_group_sd_is_varied_as_by_quadrature():
    y = np.array([0.3, -0.5, 0.9, 0.1, -0.8])
    data = pd.DataFrame({"year": range(10), "g": np.repeat([*"abcde"], 2), "y": y.repeat(2)})
    keys = {"outcome": {"value": "y", "se": "0.7"}, "prior": "none", "curve": "(1 | g)"}
    result = run(data, questions={"q": "P(sd(g) > .4)"}, hyperpriors={"intercept": 0}, **keys)
    sd = np.geomspace(1e-4, 100, 3000)
    logs = stats.norm.logpdf(y[:, None], 0, np.sqrt(sd**2 + 0.49 / 2)).sum(axis=0) + np.log(sd)
    expected = {
        v.label: special.softmax(logs + law_of(v.priors.scales["sd(g)"]).logpdf(sd)) @ (sd > 0.4)
        for v in result.study.fits[0].panel
    }
    assert result.study.engine == "sparse" and len(expected) == 2
    assert others(result.answers["q"]) == pytest.approx(expected, abs=0.07)
    assert "how much g groups differ" in next(f.help for f in result.findings if f.topic == "prior")


def answered(fit):
    with computing(1):
        return others(fit.answer({"q": load_question(EVER)}, {})["q"])


def test_without_a_refit_draws_are_reweighted_or_not_assessed(monkeypatch):
    monkeypatch.setattr(registry, "refit_engine", lambda *_: None)
    narrow = run(hyperpriors={"precision": "log_normal(6, .05)"}).study.fits[0]
    found = answered(replace(narrow))
    assert np.isnan(found[DEFAULT]) and np.isfinite(found[WIDER])


def test_a_joint_prior_is_compared_with_the_defaults():
    joint = {"joint": "multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))"}
    found = answered(planted(curve="age + age^2", hyperpriors=joint, draws=4000))
    assert found["precision: uniform shrinkage"] == pytest.approx(0.613, abs=0.04)
