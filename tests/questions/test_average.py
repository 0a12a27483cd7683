"""`average` is the population's mean, and what a question leaves unstated is as it says."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, POISSON, ask, near, planted, refusal, run
from scipy import integrate, special, stats

from bayesspec.model.likelihood.links import LOGIT

RNG = np.random.default_rng(5)
CELLS = pd.DataFrame({"year": range(48), "g": np.arange(48) // 8, "arm": ["A", "B"] * 24})
CELLS = CELLS.assign(x=RNG.uniform(1, 30, 48), AB=50, H=RNG.binomial(50, 0.3, 48))


def logistic_mean(mean, sd):
    return integrate.quad(lambda z: special.expit(mean + sd * z) * stats.norm.pdf(z), -12, 12)[0]


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (-1, 0.1), (2, 3), (-12, 2), (-3, 10), (9, 0.5)])
def test_the_mean_of_a_logistic_normal_matches_quadrature(mean, sd):
    found = LOGIT.of_normal_mean(np.array([mean], float), np.array([sd**2]))
    assert found == pytest.approx(special.logit(logistic_mean(mean, sd)), abs=1e-4)


@pytest.mark.parametrize(
    ("outcome", "prior", "expected"),
    [(BINOMIAL, "logit-normal", logistic_mean(-2, 1.5)), (POISSON, "log-normal", np.exp(-0.875))],
)
def test_the_rows_scatter_is_averaged_over(outcome, prior, expected):
    held = {"intercept": -2, "spread": 1.5}
    fit = planted(CELLS, outcome=outcome, prior=prior, hyperpriors=held, draws=100)
    assert ask(fit, "average()").value == pytest.approx(expected, rel=1e-4)


def test_correlated_slopes_are_averaged_over_their_joint_law():
    held = {"intercept": -1, "x": 0, "sd(g)": 0.8, "sd(g, x)": 0.1}
    keys = {"prior": "none", "curve": "x + (1 + x | g)", "hyperpriors": held, "draws": 100}
    fit = planted(CELLS, {"cor(g)": [-0.5]}, **keys)
    step = 25 - CELLS.x.mean()
    sd = np.sqrt(0.8**2 + (0.1 * step) ** 2 - 0.8 * 0.1 * step)
    assert ask(fit, "average(x=25)").value == pytest.approx(logistic_mean(-1, sd), rel=1e-4)


@pytest.fixture(scope="module")
def split_plot():
    rng = np.random.default_rng(1)
    effects = rng.normal(0, 3, 6)[CELLS.g] + rng.normal(0, 2, 12)[2 * CELLS.g + CELLS.year % 2]
    data = CELLS.assign(y=effects + 4 * (CELLS.arm == "B") + rng.normal(0, 0.5, 48))
    return data, run(data, outcome={"value": "y"}, curve="arm + (1 | g) + (1 | g:arm)", draws=4000)


def test_an_effect_is_as_unsure_as_the_paired_t_test_says(split_plot):
    data, result = split_plot
    gaps = data.pivot_table("y", "g", "arm").eval("B - A")
    found = result.ask('average(arm="B") - average(arm="A")')
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    assert near(found, gaps.mean(), slack=0.1)
    assert found.upper - found.lower == pytest.approx(high - low, rel=0.3)


def test_one_group_keeps_its_own_effects(split_plot):
    data, result = split_plot
    gaps = data.pivot_table("y", "g", "arm").eval("B - A")
    gap = 'average(arm="B") - average(arm="A")'
    each = result.ask({"ask": gap, "per": "g"}).columns["value"]
    assert each == pytest.approx(gaps.to_numpy(), abs=0.2)
    assert result.ask({"ask": gap, "where": "g == 2"}).value == pytest.approx(each[2])
    assert result.ask(gap.replace('")', '", g=2)')).value == pytest.approx(each[2])


@pytest.mark.parametrize(
    "spelling",
    [
        "mean(true rate, weight=N)",
        "sum(true rate * N) / sum(N)",
        "total / sum(N)",
        "average(weight=N)",
    ],
)
def test_rows_without_trials_take_part_where_they_have_a_weight(spelling):
    data = CELLS.assign(N=RNG.integers(1, 99, 48))
    data.loc[data.x > 20, ["H", "AB"]] = 0
    result = run(data, prior="none", curve="x", questions={"total": "sum(N * true rate)"})
    found = result.ask(spelling)
    assert found.value == pytest.approx(np.average(result.estimates.estimate, weights=data.N))
    assert not found.left_out and result.ask("mean(true rate, weight=AB)").left_out


@pytest.mark.parametrize(
    "term", ["log(x)", "I(1 / x)", "I(x > 10)", "smooth(sqrt(x))", "offset(log(x))", "arm:log(x)"]
)
def test_an_unstated_column_is_at_its_mean_whatever_term_it_enters(term):
    fit = planted(CELLS, curve=f"arm + {term}", draws=100)
    stated = ask(fit, f'curve(arm="B", x={CELLS.x.mean():.17g})')
    assert ask(fit, 'curve(arm="B")').value == pytest.approx(stated.value)


def test_text_in_a_stated_term_must_be_stated_too():
    keys = {"curve": 'I(x * (arm == "B"))', "questions": {"q": "curve(x=3)"}}
    assert "needs a value of `arm`" in refusal(CELLS, **keys)


def test_a_new_answer_has_the_findings_that_a_specs_would():
    result = run(CELLS, curve="x", questions={"far": "curve(x=500)"})
    asked = result.ask("curve(x=500)")
    assert [f.message for f in asked.findings] == [f.message for f in result.findings]
    assert "beyond the fitted range" in repr(asked) and asked.to_json()["findings"]


@pytest.mark.parametrize(
    ("question", "statistic"),
    [
        ("1 / (1 + precision)", "mean"),
        ("1 / sqrt(precision + 1)", "mean"),
        ("mean(AB / (AB + precision))", "mean"),
        ("2 * precision + 1", "median"),
    ],
)
def test_a_bounded_quantity_has_a_mean(question, statistic):
    assert run(CELLS).ask(question).statistic == statistic


@pytest.mark.parametrize("question", ["exp(coef(arm))", "coef(arm)", 'exp(coef(arm, "B"))'])
def test_an_effect_of_a_level_names_both(question):
    said = " ".join(repr(run(CELLS, curve="arm", questions={"q": question})).split())
    assert "The odds are about 13% higher for arm B than for arm A" in said
