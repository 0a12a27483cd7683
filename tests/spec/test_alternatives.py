from pathlib import Path

import pytest

from bayesspec.errors import SpecError, place_of
from bayesspec.spec.alternatives import with_alternative
from bayesspec.spec.load import parse_spec

BASE = """\
data: {file: a.csv, value: y, se: s}
model: {prior: student-t, curve: age, separately: team, hyperpriors: {nu: 4, spread: 1}}
inference: {engine: pymc, seed: 7}
"""


def load(text, *settings):
    return parse_spec(text, "spec.yaml", Path("specs"), settings)


@pytest.mark.parametrize(
    ("changes", "same_as"),
    [
        ("{}", ""),
        ("{curve: year, prior: normal}", "model.curve=year model.prior=normal"),
        ("{curve: null, prior: null}", "model.curve= model.prior="),
        ("{hyperpriors: {nu: null, age: 2}}", "model.hyperpriors.nu= model.hyperpriors.age=2"),
        ("{hyperpriors: null}", "model.hyperpriors="),
        ("{engine: laplace}", "inference.engine=laplace"),
        ("{engine: null}", "inference.engine="),
        ("{value: z}", "data.value=z"),
        ("{weight: w}", "data.se= data.weight=w model.prior="),
        ("{se: null}", "data.se= model.prior="),
        ("{successes: H}", "data.value= data.se= data.successes=H model.prior="),
        ("{successes: H, prior: none}", "data.value= data.se= data.successes=H model.prior=none"),
    ],
)
def test_an_alternative_is_the_same_as_editing_the_spec(changes, same_as):
    spec = load(f"{BASE}alternatives:\n  other: {changes}")
    assert with_alternative(spec, "other") == load(BASE, *same_as.split())


def test_its_words_keep_their_places():
    model = with_alternative(load(f"{BASE}alternatives:\n  other: {{curve: year}}"), "other").model
    assert (place_of(model.prior).line, place_of(model.curve).line) == (2, 5)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(SpecError, match="did you mean `other`"):
        with_alternative(load(f"{BASE}alternatives:\n  other: {{}}"), "othr")
