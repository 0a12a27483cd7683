import numpy as np
import pytest
from fitting import BINOMIAL, COBB, KNOWN_ERROR, POISSON, BetaGrid, planted, run
from scipy import integrate, special, stats

from bayesspec.checks.loo import log_predictive


def test_loo_matches_leaving_each_row_out_by_quadrature():
    alternatives = {"tight": {"hyperpriors": {"precision": "log_normal(8, .5)"}}}
    result = run(
        alternatives=alternatives, hyperpriors={"precision": "log_logistic(507.5)"}, draws=4000
    )
    main = BetaGrid(COBB, stats.fisk(1, scale=507.5)).left_out()
    tight = BetaGrid(COBB, stats.lognorm(0.5, scale=np.exp(8))).left_out()
    assert result.study.loo.log_score == pytest.approx(main, abs=0.15)
    found = result.loo["tight"]
    assert found.elpd == pytest.approx(tight.sum(), abs=0.25)
    assert found.difference == pytest.approx(np.sum(tight - main), abs=0.3)
    assert found.difference_se == pytest.approx(np.std(tight - main) * 24**0.5, rel=0.15)


def test_a_row_that_decides_the_fit_is_counted_as_unreliable():
    data = COBB.assign(H=COBB.H.where(COBB.year != 1911, 590))
    assert run(data, prior="none", alternatives={"a": {"curve": "1"}}).loo["a"].unreliable_rows


def test_only_alternatives_with_the_same_outcome_are_compared():
    alternatives = {"poisson": POISSON, "normal": KNOWN_ERROR, "line": {"curve": "age"}}
    assert set(run(alternatives=alternatives, draws=200).loo) == {None, "line"}


ROWS = COBB[:4].assign(H=[0, 1, 40, 5000], AB=[30, 1, 100, 10_000])
HITS, TRIALS = ROWS.H.to_numpy()[:, None], ROWS.AB.to_numpy()[:, None]


@pytest.mark.parametrize("spread", [0.005, 0.05, 0.3, 3])
@pytest.mark.parametrize(
    ("outcome", "prior", "likelihood"),
    [
        (BINOMIAL, "logit-normal", lambda x: stats.binom.pmf(HITS, TRIALS, special.expit(x))),
        (POISSON, "log-normal", lambda x: stats.poisson.pmf(HITS, TRIALS * np.exp(x))),
        (
            KNOWN_ERROR,
            "student-t",
            lambda x: stats.norm.pdf(HITS / TRIALS, x, (0.23 / TRIALS) ** 0.5),
        ),
    ],
)
def test_true_values_without_a_closed_form_are_integrated_out(outcome, prior, likelihood, spread):
    held = {"intercept": -0.5, "spread": spread} | ({"nu": 3} if prior == "student-t" else {})
    fit = planted(ROWS, outcome=outcome, prior=prior, hyperpriors=held, draws=100)
    law = stats.t(3, -0.5, spread) if "nu" in held else stats.norm(-0.5, spread)
    x = np.linspace(-20, 20, 40_001)
    expected = np.log(integrate.trapezoid(likelihood(x) * law.pdf(x), x))
    found = log_predictive(fit.model, fit.posterior.parameters, np.arange(4))[:, 0]
    has_two_modes = prior == "student-t" and spread < 0.01  # The lesser one is a narrow spike.
    assert found == pytest.approx(expected, abs=0.05 if has_two_modes else 0.002)


def test_loo_and_forecast_scores_under_a_walk_match_dense_algebra():
    held = {"intercept": 0.36, "sd(walk(year))": 0.008}
    keys = {"outcome": KNOWN_ERROR, "prior": "none", "curve": "walk(year)", "hyperpriors": held}
    result = run(
        forecast={"where": "year == 1928"}, alternatives={"same": {"prior": "none"}}, **keys
    )
    steps, y = np.arange(24), (COBB.H / COBB.AB).to_numpy() - 0.36
    covariance = 0.008**2 * np.minimum.outer(steps, steps) + np.diag(0.23 / COBB.AB)

    def left_out(rows):
        precision = np.linalg.inv(covariance[:rows, :rows])
        diagonal = np.diag(precision)
        return stats.norm.logpdf(precision @ y[:rows] / diagonal, 0, diagonal**-0.5)

    assert result.study.engine == "sparse"
    assert result.study.loo.log_score == pytest.approx(left_out(23), abs=0.25)
    assert result.study.scores["model"]["log_score"] == pytest.approx(left_out(24)[-1], abs=0.1)
