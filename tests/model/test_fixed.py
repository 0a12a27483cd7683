import pandas as pd
import pytest
from fitting import BINOMIAL, KNOWN_ERROR, POISSON, SPECS, WEIGHTED, answer, model, refusal, run
from scipy import stats

import bayesspec
from bayesspec.report.words.model import fixed_arguments


@pytest.mark.parametrize(
    ("outcome", "prior", "expected"),
    [
        (BINOMIAL, "beta(2, 6)", (2, 6)),
        (BINOMIAL, "Beta(beta=6, alpha=2)", (2, 6)),
        (BINOMIAL, "beta(mean=.25, precision=8)", (2, 6)),
        (BINOMIAL, f"beta(mean=.25, sd={stats.beta(2, 6).std()})", (2, 6)),
        (BINOMIAL, "beta(1e9, 1e-9)", (1e9, 1e-9)),
        (POISSON, "gamma(2, 6)", (2, 6)),
        (POISSON, "gamma(shape=2, rate=6)", (2, 6)),
        (POISSON, "gamma(mean=1/3, precision=2)", (2, 6)),
        (POISSON, "gamma(mean=1/3, sd=sqrt(2)/6)", (2, 6)),
        (KNOWN_ERROR, "normal(-2, 6)", (-2, 6)),
        (KNOWN_ERROR, "normal(mu=-2, sd=6)", (-2, 6)),
        (KNOWN_ERROR, "normal(mean=-2, sd=6)", (-2, 6)),
        (KNOWN_ERROR, "normal(mean=-2, spread=6)", (-2, 6)),
    ],
)
def test_every_spelling_gives_the_same_law(outcome, prior, expected):
    assert fixed_arguments(model(outcome=outcome, prior=prior)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("outcome", "family", "low", "high", "prob"),
    [
        (BINOMIAL, "beta", 0.22, 0.32, 0.9),
        (BINOMIAL, "beta", 0.001, 0.999, 0.5),
        (BINOMIAL, "beta", 1e-7, 1e-3, 0.99),
        (POISSON, "gamma", 0.5, 3000, 0.8),
        (POISSON, "gamma", 1e-9, 1.1e-9, 0.95),
        (KNOWN_ERROR, "normal", -3e6, 5e6, 0.9),
    ],
)
def test_an_interval_gives_the_law_with_those_quantiles(outcome, family, low, high, prob):
    built = model(outcome=outcome, prior=f"{family}(low={low}, high={high}, prob={prob})")
    law = built.family.conjugate.frozen(*fixed_arguments(built))
    assert law.interval(prob) == pytest.approx((low, high), rel=1e-4)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"prior": "beta(0, 6)"}, "above zero"),
        ({"prior": "beta(2)"}, "needs `beta`"),
        ({"prior": "beta(mean=27, sd=3)"}, ".27 for 27%"),
        ({"prior": "beta(mean=.27, sd=.6)"}, "smaller `sd`"),
        ({"prior": "beta(low=.3, high=.2, prob=.9)"}, "`low` below `high`"),
        ({"prior": "beta(low=.2, high=.3, prob=90)"}, "such as .9"),
        ({"prior": "gamma(2, 6)"}, "beta, logit-normal, none"),
        ({"prior": "logit-normal(0, 1)"}, "use `beta(...)`"),
        ({"prior": "normal(0, 1)", "outcome": WEIGHTED}, "give each row's `se`"),
        ({"prior": "beta(2, 6)", "curve": "age"}, "write `prior: beta`"),
    ],
)
def test_an_impossible_fixed_prior_is_refused_with_a_remedy(keys, words):
    assert words in refusal(**keys)


def test_two_for_ten_is_exactly_beta_4_14():
    answers = bayesspec.run(SPECS / "one_batter.yaml").answers
    found = [getattr(answers["average"], k) for k in ("value", "sd", "median", "mode", "lower")]
    assert found == pytest.approx([0.22222, 0.09538, 0.21179, 0.1875, 0.08465], abs=5e-6)
    assert answers["average"].upper == pytest.approx(0.39564, abs=5e-6)
    found = [answers[k].value for k in ("hits_300", "likelihood_at_250", "likelihood_at_500")]
    assert found == pytest.approx([0.20191, 0.28157, 0.04395], abs=5e-6)
    assert all(found.mcse == 0 for found in answers.values())


TWO_ROWS = pd.DataFrame({"year": [1, 2], "H": [2, 9], "AB": [10, 20]})


@pytest.mark.parametrize(
    ("outcome", "prior", "law"),
    [
        (BINOMIAL, "beta(2, 6)", stats.beta([4, 11], [14, 17])),
        (POISSON, "gamma(2, 6)", stats.gamma([4, 11], scale=[1 / 16, 1 / 26])),
        ({"value": "H", "se": "1"}, "normal(0, 1)", stats.norm([1, 4.5], 0.5**0.5)),
    ],
)
def test_tails_under_a_fixed_prior_are_exact_however_they_are_asked(outcome, prior, law):
    result = run(TWO_ROWS, outcome=outcome, prior=prior)
    assert result.estimates.estimate.tolist() == pytest.approx(law.mean())
    for question, expected in {
        "P(true value > .3)": law.sf(0.3),
        "P(.3 >= true value)": law.cdf(0.3),
        "P(true value[year == 2] < .3)": law.cdf(0.3)[1:],
        "P(true value > year / 10)": law.sf([0.1, 0.2]),
        "P(true value[year == 1] > year / 10)": [law.sf(0.1)[0], law.sf(0.2)[0]],
    }.items():
        assert result.ask(question).columns["value"] == pytest.approx(expected), question


def test_with_no_trials_at_all_the_answer_is_the_prior():
    found = answer("true value", TWO_ROWS.assign(H=0, AB=0), prior="beta(2, 6)")
    assert found.columns["value"] == pytest.approx([0.25, 0.25])
