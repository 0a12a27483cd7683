import numpy as np
import pandas as pd
import pytest
from fitting import (
    BINOMIAL,
    COBB,
    KNOWN_ERROR,
    POISSON,
    WEIGHTED,
    ask,
    model,
    near,
    planted,
    refusal,
    run,
)
from scipy import stats

from bayesspec.report.words.model import in_words, prior_lines

JOINT = "multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))"
RATE = 4189.5 / 11436
S = (COBB.H / COBB.AB).std()


@pytest.mark.parametrize(
    ("outcome", "intercept", "unit"),
    [
        (BINOMIAL, (3, 0, 2.5), 2.5),
        (POISSON, (3, np.log(RATE), 2.5), 2.5),
        (KNOWN_ERROR, (3, (COBB.H / COBB.AB).mean(), 10 * S), 2.5 * S),
    ],
)
def test_defaults_are_those_of_the_documented_table(outcome, intercept, unit):
    priors = model(outcome=outcome, curve="age + era + (1 | half)").priors
    expected = [intercept, (3, 0, unit), *[(3, 0, unit / np.sqrt(2))] * 2]
    assert np.array([prior.arguments for prior in priors.coefficients]) == pytest.approx(
        np.array(expected)
    )
    assert {prior.distribution for prior in priors.coefficients} == {"student_t"}
    assert priors.scales["sd(half)"].arguments == pytest.approx((3, unit))


@pytest.mark.parametrize(
    ("hyperpriors", "words", "remedied"),
    [
        ({"agee": "normal(0, 1)"}, "intercept, age, precision", {"age": "normal(0, 1)"}),
        ({"precision": "normal(6, 1)"}, "log_normal", {"precision": "log_normal(6, 1)"}),
        ({"precision": "0"}, "positive", {"precision": "100"}),
        ({"spread": "1"}, "precision", {"precision": "1"}),
        ({"age": "norml(0, 1)"}, "did you mean `normal`", {"age": "normal(0, 1)"}),
        ({"age": "normal(0)"}, "normal(mu, sd)", {"age": "normal(0, 1)"}),
        ({"age": "uniform(2, 1)"}, "lower end first", {"age": "uniform(1, 2)"}),
        ({"sd(half)": "1"}, "sd(era)", {"sd(era)": "1"}),
        ({"sd(log(era))": "1"}, "sd(era)", {"sd(era, age)": "1"}),
        ({"cor(era)": "2"}, "lkj(2)", {"cor(era)": "lkj(2)"}),
        ({"joint": JOINT, "age": "0"}, "keep one", {"joint": JOINT}),
    ],
)
def test_a_faulty_hyperprior_is_refused_and_its_remedy_works(hyperpriors, words, remedied):
    curve = "age + (1 + age | era)"
    assert words in refusal(curve=curve, hyperpriors=hyperpriors)
    lines = prior_lines(model(curve=curve, hyperpriors=remedied))
    assert any(not line.is_default for line in lines)


def test_stated_priors_are_printed_as_written_with_what_they_imply():
    stated = {"intercept": "logistic(0, 1)", "age": "normal(0, 0.1)"}
    lines = {line.parameter: line for line in prior_lines(model(curve="age", hyperpriors=stated))}
    assert {name: lines[name].prior for name in stated} == stated
    assert lines["intercept"].implies.endswith("between 0.0500 and 0.950")
    assert "shrinkage is from" in lines["precision"].implies
    assert "learned" not in in_words(model(hyperpriors={"precision": "100"}), "1")


@pytest.mark.parametrize("eta", [1, 3])
def test_each_lkj_correlation_has_its_known_marginal(eta):
    fit = planted(curve="(poly(age, 3) | era)", hyperpriors={"cor(era)": f"lkj({eta})"})
    shape = eta - 1 + 4 / 2
    for draws in fit.posterior.parameters["cor(era)"]:
        assert stats.kstest(draws, stats.beta(shape, shape, -1, 2).cdf).pvalue > 1e-4


def test_the_joint_prior_has_the_variance_of_its_parts():
    parameters = planted(curve="age", hyperpriors={"joint": JOINT}).posterior.parameters
    for draws in (*parameters["coefficients"], np.log(parameters["precision"])):
        assert draws.std() == pytest.approx(np.sqrt(25 + 4), rel=0.05)


def test_group_parameters_are_asked_for_in_their_own_units():
    stated = {"sd(era, age)": "0.01", "sd(era)": "0.5"}
    values = {"cor(era)": [0.1, 0.2, 0.3]}
    fit = planted(values=values, curve="(age + AB | era)", hyperpriors=stated)
    for question, expected in {
        "sd(era)": 0.5,
        "sd(era, age)": 0.01,
        "sd(era, AB)": 0.5 / COBB.AB.std(ddof=0),
        "cor(era)": 0.1,
        "cor(era, AB)": 0.2,
        "cor(era, AB, age)": 0.3,
    }.items():
        assert near(ask(fit, question), expected), question


ONE_TRIAL_EACH = pd.DataFrame({"year": range(500), "H": [0, 1] * 250, "AB": 1})


@pytest.mark.parametrize(
    ("data", "keys", "words", "remedy"),
    [
        (COBB[:1], {}, "beta(mean=..., sd=...)", {"prior": "beta(mean=.3, sd=.03)"}),
        (COBB[:1], {"outcome": POISSON}, "`prior: none`", {"prior": "none"}),
        (COBB[:3], {"curve": "poly(age, 2)"}, "simpler curve", {"curve": "age"}),
        (ONE_TRIAL_EACH, {"prior": "beta"}, "precision is not identified", {"prior": "none"}),
        (COBB, {"outcome": {"value": "H"}, "prior": "normal"}, "equal weights", {"prior": "none"}),
        (COBB.assign(H=0), {"outcome": WEIGHTED}, "`data.se`", {"outcome": KNOWN_ERROR}),
        (COBB, {"outcome": {"value": "year"}, "curve": "age"}, "exactly", {"curve": "AB"}),
    ],
)
def test_an_unidentified_model_is_refused_and_its_remedy_works(data, keys, words, remedy):
    assert words in refusal(data, **keys)
    assert np.isfinite(run(data, **keys | remedy).estimates.estimate).all()
