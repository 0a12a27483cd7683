"""The shape of answers, their Monte Carlo errors, and their independence of one another."""

import json

import numpy as np
import pytest
from fitting import COBB, run

QUESTIONS = {
    "ever": {"ask": "P(max true average >= .400)", "split": {"early": "year <= 1910"}},
    "peak": "peak(age)",
    "best": "P(rank(future(100)) == 1)",
    "each": "P(true average >= .400)",
    "precision": "precision",
    "season": "true average[year == 1911]",
    "always": "P(max true average > 0)",
    "never": "P(max true average >= 1)",
}
ESTIMATE = {"ask", "kind", "value", "statistic", "sd", "median", "mode", "lower", "upper", "mcse"}


def cobb(questions=QUESTIONS, **keys):
    return run(curve="age + age^2", questions=questions, **keys)


def rounded(answers):
    return json.loads(json.dumps(answers), parse_float=lambda text: f"{float(text):.9g}")


@pytest.fixture(scope="module")
def record():
    return json.loads(json.dumps(cobb().to_json()["answers"], allow_nan=False))


def test_answers_have_the_documented_fields(record):
    fields = {name: set(found) - {"sensitivity"} for name, found in record.items()}
    assert fields["ever"] == {"ask", "kind", "value", "mcse", "contributions", "split"}
    assert fields["peak"] == ESTIMATE | {"at_edge"}
    assert fields["season"] == ESTIMATE
    assert fields["best"] == fields["each"] == {"ask", "kind", "rows"}
    assert set(record["best"]["rows"][0]) == {"id", "label", "value", "mcse"}
    assert set(record["each"]["rows"][0]) == {"id", "label", "value", "mcse", "q"}
    assert record["ever"]["contributions"][6]["id"] == {"year": "1911"}
    assert set(record["ever"]["sensitivity"][0]) == {"name", "value"}
    assert (record["always"]["value"], record["never"]["value"]) == (1, 0)


def test_the_precision_is_given_by_its_median(record):
    found = record["precision"]
    assert (found["statistic"], found["sd"], found["value"]) == ("median", None, found["median"])


def test_other_questions_and_their_order_change_no_answer(record):
    moved = {"new": "mean(future(7))"} | dict(reversed(QUESTIONS.items()))
    found = cobb(moved).to_json()["answers"]
    assert {name: found[name] for name in record} == record
    assert cobb(seed=2).to_json()["answers"]["ever"] != record["ever"]


def test_true_values_made_on_demand_are_those_that_would_be_kept(record, monkeypatch):
    monkeypatch.setattr("bayesspec.model.kept.MOST_KEPT_CELLS", 0)
    # A matrix product over one row and over many can differ in its last bit.
    assert rounded(cobb().to_json()["answers"]) == rounded(record)


def test_monte_carlo_errors_match_the_scatter_over_seeds():
    questions = {name: QUESTIONS[name] for name in ("ever", "peak", "precision", "season")}
    runs = [cobb(questions, data=COBB[::2], seed=seed, draws=1000).answers for seed in range(40)]
    for name in questions:
        values, errors = np.array([(found[name].value, found[name].mcse) for found in runs]).T
        assert 0.65 < values.std(ddof=1) / np.sqrt(np.mean(errors**2)) < 1.4, name
