import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from fitting import BINOMIAL, COBB, KNOWN_ERROR, POISSON, BetaGrid, planted, run, spec
from scipy import integrate, sparse, special, stats

from bayesspec.checks.cavity import integrated
from bayesspec.checks.loo import Loo, Pointwise, compare, log_predictive, pointwise
from bayesspec.model.parameters import draw_from_prior
from bayesspec.model.priors.prior import Prior
from bayesspec.runtime.threads import computing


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


def test_a_row_that_decides_the_fit_has_the_score_that_quadrature_gives():
    data = COBB.assign(H=COBB.H.where(COBB.year != 1911, 590))
    held = {"intercept": "normal(0, 1)"}
    result = run(data, prior="none", hyperpriors=held, alternatives={"a": {"curve": "1"}})
    x = np.linspace(-1, 0, 2001)
    rows = stats.binom.logpmf(data[["H"]], data[["AB"]], special.expit(x))
    joint = stats.norm.logpdf(x) + rows.sum(axis=0)
    exact = special.logsumexp(joint) - special.logsumexp(joint - rows, axis=1)
    assert result.loo[None].elpd == pytest.approx(exact.sum(), abs=0.3)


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


def league(rows=120):
    rng = np.random.default_rng(5)
    team, year = np.divmod(np.arange(rows), 4)
    rival = (team + rng.integers(1, rows // 4, rows)) % (rows // 4)
    columns = {"team": team, "year": year, "rival": rival, "x": rng.normal(size=rows)}
    return pd.DataFrame(columns | {"y": rng.normal(size=rows), "se": rng.uniform(0.1, 0.4, rows)})


@pytest.mark.parametrize(
    "curve",
    [
        "x + (1 + x | team)",
        "versus(team, rival) + (1 | team:year)",
        "smooth(x) + drift(year | team)",
        "smooth(x | year) + season(team, 7) + drift(year | versus(team, rival))",
        "factor(team) + walk(year | team)",
    ],
)
def test_integrating_the_latent_values_out_matches_dense_algebra(curve):
    data, keys = (
        league(600 if "drift(year | team)" in curve else 120),
        {"prior": "none", "curve": curve},
    )
    fit = planted(data, outcome={"value": "y", "se": "se"}, id=["team", "year"], draws=100, **keys)
    count = len(fit.model.priors.coefficients)
    priors = replace(fit.model.priors, coefficients=(Prior("normal", (0.0, 2.0)),) * count)
    model, rng = fit.model.with_priors(priors), np.random.default_rng(0)
    parameters = draw_from_prior(model, rng, 3)
    covariance = 4 * model.design.matrix @ model.design.matrix.T + np.diag(data.se**2)
    for term, loading in zip(model.curve.latents, model.design.loadings, strict=True):
        upper = sparse.coo_array((term.precision(parameters)[0][:, 1], term.pattern)).toarray()
        design = loading.matrix(term.size).toarray()
        covariance += design @ np.linalg.solve(upper + np.triu(upper, 1).T, design.T)
    precision = np.linalg.inv(covariance)
    diagonal = np.diag(precision)
    expected = stats.norm.logpdf(precision @ data.y / diagonal, 0, diagonal**-0.5)
    with computing(1):
        rows, logs = integrated(model, parameters, np.arange(len(data)))
    assert len(rows) == len(data)
    assert logs[:, 1] == pytest.approx(expected, abs=0.002, rel=1e-4)


def test_counts_in_pairs_match_leaving_each_out_by_quadrature():
    rng = np.random.default_rng(2)
    y = rng.poisson(np.exp(rng.normal(2, 1.5, (20, 1))), (20, 2))
    data = pd.DataFrame({"y": y.ravel(), "pair": np.arange(40) // 2, "row": range(40)})
    held = {"intercept": 2, "sd(pair)": "log_normal(0, .5)"}
    keys = {"prior": "none", "curve": "(1 | pair)", "hyperpriors": held, "id": "row"}
    outcome, other = {"events": "y", "exposure": 1}, {"a": {"prior": "none"}}
    result = run(data, outcome=outcome, alternatives=other, **keys)
    x, log_sd = np.linspace(-12, 10, 2201), np.linspace(-1, 1.5, 60)
    law = stats.norm.pdf(x[:, None], 2, np.exp(log_sd)) * 0.01
    each = stats.poisson.pmf(y[..., None], np.exp(x))
    both, partner = each.prod(axis=1) @ law, each[:, ::-1] @ law
    weights = special.softmax(np.log(both).sum(axis=0) + stats.norm.logpdf(log_sd, 0, 0.5))
    exact = -np.log(partner / both[:, None] @ weights).ravel()
    assert result.study.loo.log_score == pytest.approx(exact, abs=0.1)
    assert result.loo[None].elpd == pytest.approx(exact.sum(), abs=0.4)


def test_many_small_counts_gather_no_bias():
    rng, x = np.random.default_rng(1), np.linspace(-13, 9, 1101)
    y = rng.poisson(np.exp(rng.normal(-1, 2, (200, 1))), (200, 2))
    data = pd.DataFrame({"y": y.ravel(), "pair": np.arange(400) // 2, "row": range(400)})
    keys = {"outcome": {"events": "y", "exposure": 1}, "prior": "none", "curve": "(1 | pair)"}
    fit = run(data, id="row", hyperpriors={"intercept": -1, "sd(pair)": 2}, **keys).study.fits[0]
    each, law = stats.poisson.pmf(y[..., None], np.exp(x)), stats.norm.pdf(x, -1, 2)
    exact = np.log(each.prod(axis=1, keepdims=True) @ law / (each[:, ::-1] @ law))
    with computing(1):
        found = pointwise(fit.model, fit.posterior, fit.settings)
    assert found.log_score.sum() == pytest.approx(exact.sum(), abs=1)


def test_a_row_that_only_the_prior_predicts_is_refitted():
    data = pd.DataFrame({"H": [300, 310, 400], "AB": 1000, "year": [1, 2, 3], "x": [0.0, 0, 1]})
    held = {"intercept": "normal(0, 100)", "x": "student_t(1, 0, .05)"}
    keys = {"outcome": KNOWN_ERROR, "prior": "none", "curve": "x", "hyperpriors": held}
    result = run(data, alternatives={"a": {"prior": "none"}}, draws=8000, **keys)
    exact = special.voigt_profile(0.4 - 0.305, (1.5 * 0.00023) ** 0.5, 0.05)  # Cauchy plus normal
    assert result.study.loo.is_reliable.all()
    assert result.study.loo.log_score[2] == pytest.approx(np.log(exact), abs=0.2)


@pytest.mark.parametrize("is_main", [True, False])
def test_a_score_that_cannot_be_trusted_is_withheld_everywhere(command, tmp_path, is_main):
    curves = ["factor(year)", "1"][:: 1 if is_main else -1]
    given = spec(prior="none", curve=curves[0], alternatives={"other": {"curve": curves[1]}})
    COBB[:12].to_csv(tmp_path / "d.csv", index=False)
    given["data"]["file"] = "d.csv"
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(given))
    printed = command("run", str(tmp_path / "s.yaml")).words
    record = json.loads((tmp_path / "s.results" / "answers.json").read_text())
    page = (tmp_path / "s.results" / "report.html").read_text()
    both = record["loo"], record["alternatives"]["other"]["loo"]
    doubted, sound = both[:: 1 if is_main else -1]
    assert (doubted["elpd"], doubted["withheld"]) == (None, "unreliable rows")
    assert sound["elpd"] < 0
    assert both[1]["difference"] is None
    reason = f"of {'this model' if is_main else 'the alternative other'} is withheld. For 12 of"
    assert all(reason in text for text in (printed, page, str(record["findings"])))
    assert "nothing is said here about which model predicts best" in page


def test_a_failed_fit_has_no_score_and_gives_no_gain():
    sure = Pointwise(
        np.zeros((2, 3)), np.array(["a", "b"]), np.ones(2), np.array([-1.0, -3]), np.ones(2, bool)
    )
    found = compare({None: sure, "a": sure}, None, failed=[None])
    assert found == {None: Loo(withheld="failed fit"), "a": Loo(-4, 2**0.5, withheld="main model")}
