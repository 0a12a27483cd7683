"""The checks of how well a model fits. tests/test_remedies.py provokes each of their findings."""

import numpy as np
import pandas as pd
import pytest
from fitting import COBB, run
from scipy import special, stats

from bayesspec.checks.predictive import Predictive, chance_of_so_many
from bayesspec.checks.residuals import Pattern

HELD = {"intercept": -0.6, "precision": 300}


def kinds(result):
    return [finding.kind for finding in result.run.findings]


def test_each_rows_place_among_its_replicas_is_its_beta_binomial_mid_p():
    found = run(hyperpriors=HELD).study.predictive
    law = stats.betabinom(COBB.AB, 300 * special.expit(-0.6), 300 * special.expit(0.6))
    assert found.mid_p == pytest.approx(law.cdf(COBB.H) - law.pmf(COBB.H) / 2, abs=0.07)


def test_a_hidden_count_is_placed_by_its_range():
    data = COBB.assign(H=["<150", *COBB.H[1:]], AB=[400, *COBB.AB[1:]])
    law = stats.betabinom(400, 300 * special.expit(-0.6), 300 * special.expit(0.6))
    result = run(data, hyperpriors=HELD)
    assert result.study.predictive.mid_p[0] == pytest.approx(law.cdf(149) / 2, abs=0.04)
    assert np.isnan(result.estimates.observed[0]) and result.estimates.successes_high[0] == 149


def test_a_bad_fit_reaches_the_status_the_terminal_and_the_json():
    data = pd.DataFrame({"year": range(16), "H": [20, 90] * 8, "AB": 200})
    result = run(data, prior="none", questions={"q": "intercept"})
    (finding,) = result.to_json()["findings"]
    assert (result.status, finding["topic"]) == ("caution", "fit")
    assert "16 of 16 rows" in finding["message"] and "16 of 16 rows" in repr(result)


def test_one_wrong_row_among_many_is_named():
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"year": range(400), "H": rng.binomial(300, 0.3, 400), "AB": 300})
    data.loc[123, "H"] = 9
    assert any("(123)" in found.message for found in run(data, prior="none", draws=500).findings)


def test_a_vague_fixed_prior_is_no_misfit():
    data = pd.DataFrame({"year": range(4), "H": [3, 5, 2, 6], "AB": 100_000})
    assert "misfits" not in kinds(run(data, prior="beta(1, 1)"))


def test_right_models_seldom_raise_an_alarm():
    def is_flagged(seed):
        rng = np.random.default_rng(seed)
        true = rng.beta(20, 40, 24)
        result = run(COBB.assign(H=rng.binomial(COBB.AB, true)), curve="age", draws=500, seed=seed)
        return any(finding.topic == "fit" for finding in result.findings)

    assert sum(map(is_flagged, range(20))) <= 2


def test_uniform_tails_seldom_give_misfits():
    uniform = np.random.default_rng(1).random((4000, 50))
    flagged = [Predictive(np.arange(50), p, p).misfits.size > 0 for p in uniform]
    assert np.mean(flagged) < 0.01


@pytest.mark.parametrize(("count", "expected"), [(1, 0.001), (4, 0.3), (30, 10)])
def test_the_bound_on_rare_events_holds(count, expected):
    exact = stats.poisson.sf(count - 1, expected)
    assert exact <= chance_of_so_many(count, expected) <= 12 * exact


@pytest.mark.parametrize(("share", "terms", "rows"), [(0.4, 1, 24), (0.5, 9, 60), (0.02, 3, 900)])
def test_the_normal_score_of_an_f_test_matches_scipy(share, terms, rows):
    pattern = Pattern(share, terms, rows)
    exact = stats.norm.isf(stats.f.sf(pattern.ratio, terms, rows - 1 - terms))
    assert pattern.score == pytest.approx(exact, abs=0.15)


def test_rows_that_the_fit_does_not_learn_from_are_said():
    data = COBB.assign(H=[0, *COBB.H[1:]], AB=[0, *COBB.AB[1:]])
    messages = [finding.message for finding in run(data, learn_from="AB >= 500").findings]
    assert "1 of 24 rows (1905) has no trials." in messages
    assert any(f"{sum(COBB.AB >= 500)} of 23 rows" in message for message in messages)


@pytest.mark.parametrize(
    ("where", "is_cautioned"), [("AB > 590", True), ("AB > 200", False), ('era == "a"', False)]
)
def test_a_cut_that_leaves_out_most_rows_is_a_caution(where, is_cautioned):
    result = run(outcome={"successes": "H", "trials": "AB", "where": where}, draws=500)
    assert ("most left out" in kinds(result)) == is_cautioned


def test_groups_without_an_answer_are_listed():
    question = {"ask": "max true value", "per": "era", "where": "age < 30"}
    (note,) = [f for f in run(questions={"q": question}).findings if f.topic == "left out"]
    assert note.answer == "q" and "`where`: c." in note.message


def test_the_column_that_the_outcome_is_read_from_is_no_missing_term():
    data = pd.DataFrame({"year": range(60), "won": np.random.default_rng(0).choice(["y", "n"], 60)})
    assert run(data, outcome={"successes": 'won == "y"'}, prior="none", draws=500).status == "ok"
