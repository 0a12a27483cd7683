"""Ty Cobb's figures, computed by quadrature with flat priors on the coefficients.

The peaks come from a separate importance sampler, with a Monte Carlo error of 0.006.
"""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bayesspec

COBB = Path(__file__).parents[2] / "specs" / "ty_cobb.yaml"
# P(max ≥ .400); 1911, 1922, 1905; median K; seasons ≥ .400; peak age; 1911, 1912, 1920, 1922's part
FIGURES = {
    "pareto(1, 1.5)": (0.821, (0.3958, 0.3870, 0.2983), 532, 2.10, 29.78, (0.199, 0.135, 0.002, 0.076)),  # noqa: E501
    "log_logistic(1)": (0.739, (0.3924, 0.3849, 0.3027), 718, 1.78, 29.73, (0.161, 0.113, 0.003, 0.063)),  # noqa: E501
    "log_normal(6, 1)": (0.744, (0.3917, 0.3845, 0.3041), 798, 1.71, 29.71, (0.149, 0.113, 0.003, 0.060)),  # noqa: E501
    "log_logistic(507.5)": (0.613, (0.3876, 0.3820, 0.3084), 1183, 1.35, 29.67, (0.106, 0.083, 0.003, 0.043)),  # noqa: E501
}  # fmt: skip
# The default priors on the coefficients are weak, not flat, and move a probability by this much.
WEAK_PRIORS = 0.003


def cobb(*settings):
    return bayesspec.run(bayesspec.load(COBB, settings))


@pytest.mark.parametrize(
    ("prior", "engine"), [*((prior, "direct") for prior in FIGURES), ("pareto(1, 1.5)", "sparse")]
)
def test_every_engine_gives_the_figures_of_quadrature(prior, engine):
    ever, seasons, precision, count, peak, parts = FIGURES[prior]
    result = cobb(
        f"model.hyperpriors.precision={prior}",
        f"inference.engine={engine}",
        "inference.draws=40000",
    )
    answers, estimates = result.answers, result.estimates.set_index("year").estimate

    assert result.to_json()["engine"] == engine
    assert not result.study.fits[0].posterior.shortfalls
    assert answers["ever_400"].mcse <= 0.004
    assert answers["ever_400"].value == pytest.approx(
        ever, abs=4 * answers["ever_400"].mcse + WEAK_PRIORS
    )
    assert [*estimates[["1911", "1922", "1905"]]] == pytest.approx(seasons, abs=0.0008)
    assert answers["seasons_400"].value == pytest.approx(
        count, abs=4 * answers["seasons_400"].mcse + 0.015
    )
    assert answers["peak_age"].value == pytest.approx(peak, abs=4 * answers["peak_age"].mcse + 0.02)
    found = result.ask("precision")
    assert found.value == pytest.approx(precision, abs=4 * found.mcse + 0.005 * precision)
    shares = {c["id"]["year"]: c["value"] for c in answers["ever_400"]["contributions"]}
    assert [shares[year] for year in ("1911", "1912", "1920", "1922")] == pytest.approx(
        parts, abs=0.009
    )


def test_laplace_is_symmetric_where_the_posterior_is_skewed():
    settings = "model.hyperpriors.precision=log_logistic(1)", "inference.draws=8000"
    fits = (
        cobb(*settings, f"inference.engine={name}").study.fits[0] for name in ("laplace", "direct")
    )
    normal, exact = (stats.skew(np.log(fit.posterior.parameters["precision"])) for fit in fits)
    assert abs(normal) < 0.15
    assert exact > 0.5


def test_morris_gives_the_figures_of_his_formulas():
    result = bayesspec.run(
        bayesspec.load(COBB.with_name("cobb_morris.yaml"), ["alternatives=null"])
    )
    ever, season = result.answers["ever_400"], result.ask("true average[year == 1911]")
    assert result.to_json()["engine"] == "morris"
    assert result.to_json()["approximate"]
    assert ever.value == pytest.approx(0.860, abs=4 * ever.mcse + 0.001)
    assert (season.value, season.sd) == pytest.approx((0.3916, 0.0167), abs=0.0004)
    assert result.ask("spread").value == pytest.approx(0.0147, abs=0.0001)
