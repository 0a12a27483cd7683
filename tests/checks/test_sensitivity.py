from dataclasses import replace

import numpy as np
import pytest
from fitting import COBB, WEIGHTED, BetaGrid, answer, near, planted, run
from scipy import stats

from bayesspec.engines.posterior import Diagnostics, Posterior
from bayesspec.runtime.threads import computing
from bayesspec.spec.load import load_question

EVER = "P(max true average >= .400)"
DEFAULT, LARGER = "default precision prior", "precision 10× larger a priori"
SMALLER = "precision 10× smaller a priori"


def others(found):
    return {name: values[0] for name, values in found.sensitivity.items()}


def answered(fit):
    with computing(1):
        return others(fit.answer({"q": load_question(EVER)})["q"])


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        ("pareto(1, 1.5)", lambda factor: stats.pareto(1.5, scale=factor)),
        ("log_normal(6, .2)", lambda factor: stats.lognorm(0.2, scale=factor * np.exp(6))),
        ("uniform(0, 3000)", lambda factor: stats.uniform(0, factor * 3000)),
    ],
)
def test_answers_under_other_priors_match_quadrature(prior, law):
    found = others(answer(EVER, COBB[::2], hyperpriors={"precision": prior}, draws=8000))
    default = stats.fisk(1, scale=COBB.AB[::2].median())
    laws = {DEFAULT: default, LARGER: law(10), SMALLER: law(0.1)}
    expected = {name: BetaGrid(COBB[::2], law).any_above(0.4) for name, law in laws.items()}
    assert found == pytest.approx(expected, abs=0.03)


def test_cobbs_answer_under_the_default_prior_is_given_with_a_caution():
    keys = {"curve": "age + age^2", "hyperpriors": {"precision": "pareto(1, 1.5)"}}
    result = run(questions={"q": EVER}, draws=10_000, **keys)
    assert others(result.answers["q"])[DEFAULT] == pytest.approx(0.613, abs=0.02)
    assert [(f.topic, f.answer) for f in result.findings] == [("prior", "q")]


def test_a_held_precision_is_refitted():
    found = others(answer(EVER, hyperpriors={"precision": 500}))
    assert near(answer(EVER, hyperpriors={"precision": 5000}), found[LARGER], slack=0.01)


def test_a_fixed_prior_is_varied_exactly():
    found = others(answer("true value[year == 1905]", prior="beta(2, 6)"))
    assert found == pytest.approx({LARGER: 56 / 231, SMALLER: 36.2 / 151.8})


def test_the_default_spread_follows_a_held_noise():
    keys = {"data": COBB.assign(AB=COBB.AB * 100, H=COBB.H * 100), "outcome": WEIGHTED}
    keys |= {"prior": "normal", "draws": 4000}
    stated = answer("spread", hyperpriors={"noise": 5, "spread": 0.1}, **keys)
    default = answer("spread", hyperpriors={"noise": 5}, **keys)
    assert near(default, others(stated)["default spread prior"])


def test_where_no_refit_is_possible_draws_are_reweighted_or_not_assessed():
    """With a group sd near zero, the draws of the model without groups stand in for NUTS's."""

    def with_groups(prior):
        stated = {"precision": prior}
        direct = run(COBB[::2], hyperpriors=stated, draws=8000).study.fits[0].posterior
        stated |= {"sd(era)": 1e-9}
        fit = planted(COBB[::2], curve="(1 | era)", hyperpriors=stated, draws=8000)
        parameters = fit.posterior.parameters | direct.parameters
        return replace(fit, posterior=Posterior("pymc", parameters, direct.batches, Diagnostics()))

    expected = BetaGrid(COBB[::2], stats.fisk(1, scale=50)).any_above(0.4)
    assert answered(with_groups("log_logistic(500)"))[SMALLER] == pytest.approx(expected, abs=0.03)
    assert np.isnan([*answered(with_groups("log_normal(6, .1)")).values()][1:]).all()
    assert np.isnan([*answered(with_groups("500")).values()]).all()


def test_a_joint_prior_is_compared_with_the_defaults():
    joint = {"joint": "multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))"}
    found = answered(planted(curve="age + age^2", hyperpriors=joint, draws=200))
    assert found[DEFAULT] == pytest.approx(0.613, abs=0.02) and np.isnan(found[LARGER])
