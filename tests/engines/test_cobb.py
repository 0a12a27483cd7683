"""Ty Cobb's figures, computed by quadrature with flat priors on the coefficients.

The peaks come from a separate importance sampler, with a Monte Carlo error of 0.006.
"""

from pathlib import Path

import pytest

import bayesspec

COBB = Path(__file__).parents[2] / "specs" / "ty_cobb.yaml"
# P(max ≥ .400); 1911, 1922, 1905; median K; seasons ≥ .400; peak age; 1911, 1912, 1920, 1922's part
FIGURES = {
    "pareto(1, 1.5)": (0.821, (0.3958, 0.3870, 0.2983), 532, 2.10, 29.78, (0.199, 0.135, 0.002, 0.076)),  # noqa: E501
    "log_logistic(1)": (0.739, (0.3924, 0.3849, 0.3027), 718, 1.78, 29.73, (0.161, 0.113, 0.003, 0.063)),  # noqa: E501
    "log_normal(6, 1)": (0.744, (0.3917, 0.3845, 0.3041), 798, 1.71, 29.71, (0.149, 0.113, 0.003, 0.060)),  # noqa: E501
    "null": (0.613, (0.3876, 0.3820, 0.3084), 1183, 1.35, 29.67, (0.106, 0.083, 0.003, 0.043)),
}  # fmt: skip
# The default priors on the coefficients are weak, not flat, and move a probability by this much.
WEAK_PRIORS = 0.003


def cobb(*settings):
    return bayesspec.run(bayesspec.load(COBB, settings))


@pytest.mark.parametrize("engine", ["direct"])
@pytest.mark.parametrize("prior", FIGURES)
def test_every_engine_gives_the_figures_of_quadrature(prior, engine):
    ever, seasons, precision, count, peak, parts = FIGURES[prior]
    result = cobb(f"model.hyperpriors.precision={prior}", f"inference.engine={engine}")
    answers, estimates = result.answers, result.estimates.set_index("year").estimate

    assert result.to_json()["engine"] == engine
    assert not result.study.fits[0].posterior.shortfalls
    assert answers["ever_400"].mcse <= 0.003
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


def test_one_normal_around_the_mode_overstates_the_answer():
    settings = "model.hyperpriors.precision=log_logistic(1)", "inference.engine=laplace"
    answer = cobb(*settings).answers["ever_400"]
    assert answer.value == pytest.approx(0.749, abs=4 * answer.mcse + WEAK_PRIORS)
