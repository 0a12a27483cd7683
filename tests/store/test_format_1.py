"""Folders that release 0.1 wrote. Later releases must keep opening them: never rewrite them."""

import re
from pathlib import Path

import arviz as az
import pandas as pd
import pytest

import bayesspec
from bayesspec.store.read import changes_in
from bayesspec.store.verify import _default_priors

FOLDERS = Path(__file__).parent / "format_1"
NAMES = sorted(path.name for path in FOLDERS.iterdir())
# These need draws that no folder holds. The rest follow from the stored ones.
DRAWN_ANEW = {("groups", "ever_400"), ("one_factor", "new"), ("separately", "best")}


@pytest.fixture(scope="module", params=NAMES)
def stored(request):
    return bayesspec.open_results(FOLDERS / request.param, jobs=1)


def without_rounding_error(priors):
    return {re.sub(r"-?[\d.]+e-1\d", "0", prior) for prior in priors}


def test_its_bytes_are_as_they_were_written(stored):
    assert changes_in(stored.folder) == []


def test_asking_again_gives_the_stored_answers(stored, monkeypatch):
    monkeypatch.setattr("bayesspec.checks.sensitivity.refit", lambda *_: None)  # Saves seconds.
    for name, question in stored.spec.questions.items():
        old = stored.answers[name]
        new = stored.ask(question.model_dump(exclude_unset=True)).to_json()
        # An estimate whose mean does not settle is now headed by its median.
        figure = "value" if new.get("statistic") == old.get("statistic") else "median"
        is_drawn = (stored.folder.name, name) in DRAWN_ANEW
        for before, after in zip(old.get("rows", [old]), new.get("rows", [new]), strict=True):
            assert after.get("id") == before.get("id")
            slack = 7 * before["mcse"] + 0.02 if is_drawn else 0
            assert after[figure] == pytest.approx(before[figure], rel=1e-6, abs=slack), name


def test_its_parameters_and_true_values_mean_what_they_did(stored):
    written = az.from_netcdf(stored.folder / "posterior.nc").posterior
    rebuilt = stored.posterior.posterior
    for name, draws in written.data_vars.items():
        assert rebuilt[name].values.ravel() == pytest.approx(draws.values.ravel(), rel=1e-6), name


def test_its_curve_is_the_one_in_its_estimates(stored):
    written = pd.read_csv(stored.folder / "estimates.csv")
    written = written.dropna(subset="observed")  # A row with no trials has no answer.
    assert stored.ask("curve").columns["value"] == pytest.approx(written.curve.values)


def test_its_default_priors_are_those_that_its_spec_lists(stored):
    listed = re.findall(r"#   (.*): (.*)", (stored.folder / "spec.yaml").read_text())
    expected = [prior for name, prior in listed if name not in stored.spec.model.hyperpriors]
    if not stored.spec.model.separately:
        found = _default_priors(stored._fits[0].model).values()
        assert without_rounding_error(found) == without_rounding_error(expected)


def test_a_comparison_that_is_now_refused_is_answered_with_a_caution(command):
    lift = bayesspec.open_results(FOLDERS / "pooled_arms").answers["lift"]["ask"]
    done = command("ask", FOLDERS / "pooled_arms", lift, "--json")
    assert "ignored" in [finding["topic"] for finding in done.json["findings"]]
    assert command("run", FOLDERS / "pooled_arms/spec.yaml", "--out", "out").code == 2


def test_one_that_no_new_default_moves_verifies(command):
    assert command("verify", FOLDERS / "curve", "--seed", 2).code == 0
    assert command("verify", FOLDERS / "one_factor", "--engine", "direct", "--seed", 2).code == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("stated_prior", ["was the terms, each standardised alone", "what dose is held at"]),
        ("one_factor", ["`scatter`: was 1; is now arm"]),
    ],
)
def test_verify_names_the_default_that_changed_an_answer(command, name, words):
    done = command("verify", FOLDERS / name, "--seed", 2, "--jobs", 1)
    assert done.code == 1
    assert all(part in done.words for part in [*words, "They explain the difference"])
