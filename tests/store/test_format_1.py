"""Folders that release 0.1 wrote. Later releases must keep opening them: never rewrite them."""

from pathlib import Path

import arviz as az
import pytest

import bayesspec
from bayesspec.spec.load import load_spec
from bayesspec.store.read import changes_in

FOLDERS = Path(__file__).parent / "format_1"
# These follow from the stored draws alone. True values are drawn anew, by NumPy's own methods.
EXACT = {"curve": ("peak_age", "at_30", "ahead"), "groups": ("at_30", "in_1911", "eras")}


@pytest.fixture(params=EXACT)
def folder(request):
    return FOLDERS / request.param


def test_its_bytes_are_as_they_were_written(folder):
    assert changes_in(folder) == []


def test_asking_again_gives_the_stored_answers(folder):
    stored = bayesspec.open_results(folder)
    for name, question in load_spec(folder / "spec.yaml").questions.items():
        pinned = stored.answers[name]
        tolerance = {"rel": 1e-6} if name in EXACT[folder.name] else {"abs": 5 * pinned["mcse"]}
        asked = stored.ask(question.model_dump(exclude_unset=True))
        assert asked.value == pytest.approx(pinned["value"], **tolerance), name


def test_its_parameters_mean_what_they_did(folder):
    written = az.from_netcdf(folder / "posterior.nc").posterior
    rebuilt = bayesspec.open_results(folder).posterior.posterior
    for name in set(written.data_vars) - {"true"}:
        assert rebuilt[name].values == pytest.approx(written[name].values), name


def test_it_verifies(command):
    assert command("verify", FOLDERS / "curve", "--seed", 2).code == 0
