"""The checks of how well a model fits. The tests of remedies provoke each of their findings."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, COBB, POISSON, model, refusal, run
from scipy import special, stats

from bayesspec.checks.patterns import Pattern
from bayesspec.checks.predictive import Predictive, chance_of_so_many
from bayesspec.checks.serial import serial_correlation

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


@pytest.mark.parametrize(("length", "is_sloped"), [(3, False), (8, False), (8, True)])
def test_serial_correlation_within_groups_is_unbiased_and_has_its_stated_error(length, is_sloped):
    members, time = np.divmod(np.arange(30 * length), length)
    noise = np.random.default_rng(2).normal(size=(1000, len(time))) + members * (
        1 + is_sloped * time
    )
    found, error = np.transpose([serial_correlation(e, members, time * is_sloped) for e in noise])
    assert found.mean() == pytest.approx(0, abs=4 * error[0] / 1000**0.5)
    assert found.std() == pytest.approx(error[0], rel=0.3)


@pytest.mark.parametrize("counted", ["events", "successes", "failures"])
def test_rows_that_were_watched_until_their_outcome_have_uniform_residuals(counted):
    rng, data = np.random.default_rng(3), pd.DataFrame({"year": range(600)})
    if counted == "events":
        wait = rng.exponential(size=600)
        data, outcome = data.assign(H=(wait < 2) * 1, AB=wait.clip(max=2)), POISSON
    else:
        trials = 3 + rng.negative_binomial(3, 0.3, 600)
        data = data.assign(H=3 if counted == "successes" else trials - 3, AB=trials)
        outcome = BINOMIAL
    result = run(data, outcome=outcome, prior="none", draws=500)
    assert stats.kstest(result.study.predictive.position, "uniform").pvalue > 0.001
    assert result.status == "ok" and "size" not in kinds(run(data, outcome=outcome, draws=500))


@pytest.mark.parametrize(("errors", "is_cautioned"), [(2, False), (5, True)])
def test_rows_outside_learn_from_are_judged_with_the_curves_own_error(errors, is_cautioned):
    """Four rows give the curve an error of 0.5, beside which that of the other 400 is nothing."""
    noise = np.random.default_rng(4).normal(size=400)
    data = pd.DataFrame({"year": range(404), "y": [-1, 1, -1, 1, *(noise + errors / 2)]})
    result = run(data, outcome={"value": "y", "se": "1"}, prior="none", learn_from="year < 4")
    assert ("outside" in kinds(result)) == is_cautioned
    assert len(result.study.predictive.rows) == 404


def test_a_curve_with_no_level_has_no_rare_failures():
    games = COBB.assign(winner=[*"abc"] * 8, loser=[*"bcacab"] * 4, won=1)
    result = run(games, outcome={"successes": "won"}, curve="0 + versus(winner, loser)", draws=500)
    assert result.status == "ok"


@pytest.mark.parametrize(
    "outcome", [{"successes": "H > 200"}, {"successes": "H > 200", "trials": "1"}]
)
def test_single_trials_have_no_prior_family_by_default(outcome):
    assert model(outcome=outcome, curve="age").family_name == "none"
    assert model(COBB[["year", "H"]], outcome=outcome).family_name == "none"


@pytest.mark.parametrize("level", ["era", "(1 + age | era)", "(1 | era:half)", "drift(year | era)"])
def test_any_term_that_gives_each_group_a_level_serves_its_walk(level):
    assert model(curve=f"{level} + walk(year | era)")
    assert "`(1 | era)`" in refusal(curve="half + (0 + age | era) + walk(year | era)")
