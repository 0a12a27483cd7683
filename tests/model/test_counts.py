"""Wide ranges, against the sums of SciPy's masses."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, POISSON, model, near, refusal, run
from scipy import special, stats

from bayesspec.model.likelihood import evidence
from bayesspec.model.likelihood.conditional import draw_outcome, draw_true

TRIALS = 5000
LAWS = {
    "beta": (BINOMIAL, lambda x, k: stats.betabinom(TRIALS, *k * special.expit([x, -x]))),
    "gamma": (POISSON, lambda x, k: stats.nbinom(k, k / (k + TRIALS * np.exp(x)))),
    "logit-normal": (BINOMIAL, lambda x, k: stats.binom(TRIALS, special.expit(x))),
    "log-normal": (POISSON, lambda x, k: stats.poisson(TRIALS * np.exp(x))),
}
RANGES = [(0, 999), (1, 4999), (5, 100), (1300, 1350), (1340, 5000), (4900, 5000), (0, 5000)]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def rows_of(family, ranges):
    table = pd.DataFrame({"H": [f"{low}-{high}" for low, high in ranges], "AB": TRIALS})
    return model(
        pd.concat([table] * 2).assign(year=range(2 * len(table))),
        prior=family,
        outcome=LAWS[family][0],
    ).evidence


@pytest.mark.parametrize("family", LAWS)
@pytest.mark.parametrize("precision", [1e-12, 0.02, 0.9, 7, 300, 1e5])
@pytest.mark.parametrize("narrow", [0, TRIALS])
def test_both_ways_give_the_sum_over_a_range(family, precision, narrow, monkeypatch):
    monkeypatch.setattr(evidence, "NARROW", narrow)
    eta = np.array([-11, -6, -1.61, -1.39, -1.31, -1, 0, 0.1, 4, 12])
    scales = {"precision": precision, "spread": 1.0}
    found = rows_of(family, RANGES).log_likelihood(np.tile(eta, (2 * len(RANGES), 1)), scales)
    logs = np.array([LAWS[family][1](x, precision).logpmf(np.arange(TRIALS + 1)) for x in eta])
    expected = [special.logsumexp(logs[:, low : high + 1], axis=1) for low, high in RANGES]
    assert found[: len(RANGES)] == pytest.approx(np.array(expected), abs=5e-8, rel=1e-8)


@pytest.mark.parametrize("family", ["beta", "gamma"])
@pytest.mark.parametrize("precision", [0.3, 40, 1e4])
@pytest.mark.parametrize("ends", [(0, 999), (1300, 1400), (2500, 5000), (3, 30)], ids=str)
def test_a_count_is_drawn_from_its_law_within_the_range(family, precision, ends):
    row, rng = rows_of(family, [ends]).take(np.arange(1)), np.random.default_rng(1)
    drawn = draw_outcome(row, np.full((1, 4000), -1.0), {"precision": precision}, rng)[0]
    counts = np.arange(ends[0], ends[1] + 1)
    cdf = special.softmax(LAWS[family][1](-1.0, precision).logpmf(counts)).cumsum()
    found = np.searchsorted(np.sort(drawn), counts, "right") / len(drawn)
    assert np.abs(found - cdf).max() < stats.kstwo(len(drawn)).isf(1e-5)


@pytest.mark.parametrize("engine", ["direct", "sparse"])
def test_a_range_of_a_billion_counts_matches_quadrature(engine):
    cells = ["1210", "760", "<900", "1500-1000000000", "1040", "1500-1000000000"]
    table = pd.DataFrame({"year": range(6), "H": cells, "AB": 1000})
    priors = {"intercept": "normal(0, 1)", "precision": "9"}
    result = run(table, outcome=POISSON, hyperpriors=priors, engine=engine)
    x = np.linspace(-2, 2, 801)
    law, raised = (stats.nbinom(k, 9 / (9 + 1000 * np.exp(x))) for k in (9, 10))
    weights = stats.norm.pdf(x) * law.pmf([[1210], [760], [1040]]).prod(axis=0)
    weights *= law.cdf(899) * law.sf(1499) ** 2
    true = np.exp(x) * raised.sf(1499) / law.sf(1499)
    assert near(result.ask("intercept"), np.average(x, weights=weights))
    assert near(result.ask("true rate[year == 3]"), np.average(true, weights=weights))
    assert "one by one" in refusal(table, outcome=POISSON, engine="pymc")


@pytest.mark.parametrize("ends", [(0, 999), (1300, 5000)], ids=str)
def test_a_true_value_without_a_conjugate_law_heeds_a_wide_range(ends):
    row, x = rows_of("log-normal", [ends]).take(np.arange(1)), np.linspace(-5, 2, 20_001)
    drawn = draw_true(row, np.full((1, 3000), -1.5), {"spread": 0.5}, np.random.default_rng(1))
    law = stats.poisson(TRIALS * np.exp(x))
    cdf = np.cumsum((law.cdf(ends[1]) - law.cdf(ends[0] - 1)) * stats.norm.pdf(x, -1.5, 0.5))
    assert stats.kstest(drawn[0], lambda at: np.interp(at, x, cdf / cdf[-1])).pvalue > 1e-4


@pytest.mark.slow
def test_a_wide_range_that_no_engine_takes_is_refused_and_the_remedy_works():
    table = pd.DataFrame({"year": range(6), "H": ["<3000", *"45678"], "AB": 9000, "g": [*"ab"] * 3})
    joint = "multinormal(mean=normal(0, 5), sd=2, cor=lkj(2))"
    keys = {"curve": "(1 | g)", "hyperpriors": {"joint": joint}}
    assert "remove `joint`" in refusal(table, **keys)
    assert run(table, curve="(1 | g)", draws=400).study.engine == "sparse"
