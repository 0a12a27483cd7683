"""Folders that release 0.2 wrote. Later releases must keep opening them: never rewrite them.

Their draws are too few to trust, and enough to hold what each stored number means.
"""

from pathlib import Path

import arviz as az
import pandas as pd
import pytest

import bayesspec
from bayesspec.store.read import changes_in


@pytest.mark.parametrize(
    "folder", sorted((Path(__file__).parent / "format_2").iterdir()), ids=lambda p: p.name
)
def test_its_draws_mean_what_they_did(folder):
    assert changes_in(folder) == []
    stored = bayesspec.open_results(folder, jobs=1)
    for name, draws in az.from_netcdf(folder / "posterior.nc").posterior.data_vars.items():
        assert stored.posterior.posterior[name].values == pytest.approx(draws.values), name
    written = pd.read_csv(folder / "estimates.csv").dropna(subset="observed")
    assert stored.ask("curve").columns["value"] == pytest.approx(written.curve.values)


def test_what_was_text_or_a_plain_number_stays_so(command):
    """Today its seasons, triangles and fractions are numbers, and its weeks and months dates."""
    folder = Path(__file__).parent / "format_2" / "text_columns"
    stored = bayesspec.open_results(folder, jobs=1)
    for name, question in stored.spec.questions.items():
        assert stored.ask(question.ask).value == pytest.approx(stored.answers[name]["value"]), name
    assert command("verify", folder, "--seed", 2, "--jobs", 1).code == 0


def test_questions_mean_what_they_did_and_say_so(command):
    """Since then `average`, weights, held columns and rows outside `learn_from` have changed."""
    folder = Path(__file__).parent / "format_2" / "earlier_words"
    stored = bayesspec.open_results(folder, jobs=1)
    for name, question in stored.spec.questions.items():
        answer = stored.ask(question.ask)
        assert answer.value == pytest.approx(stored.answers[name]["value"]), name
        assert ("earlier meaning" in [f.topic for f in answer.findings]) == (name == "effect")
    assert command("verify", folder, "--seed", 2, "--jobs", 1).code == 0


def test_a_model_that_is_now_refused_still_opens_and_verify_says_why_it_cannot_refit(command):
    folder = Path(__file__).parent / "format_2" / "refused_model"
    stored = bayesspec.open_results(folder, jobs=1)
    assert stored.ask("coef(arm)").value == pytest.approx(stored.answers["effect"]["value"])
    said = command("verify", folder, "--jobs", 1).err
    assert "counts it twice" in said and "the folder is unedited" in said
