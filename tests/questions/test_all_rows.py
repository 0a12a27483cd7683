"""Questions about fitted and forecast rows together, steps that are not shown, and tie-breaks."""

import numpy as np
import pandas as pd
import pytest
from fitting import agree, near, run
from scipy import stats

import bayesspec

PLAYED = pd.DataFrame({"game": range(4), "team": [*"AABC"], "goals": [2, 1, 3, 3], "n": 1})
TO_COME = pd.DataFrame({"game": [4, 5], "team": [*"AB"], "n": 1})
QUESTIONS = {
    "scored": {"ask": 'if(goals == "", future_count(1), goals)', "rows": "all", "show": False},
    "total": {"ask": "sum(scored)", "per": "team"},
    "games": {"ask": "count()", "per": "team", "rows": "all"},
    "top": "P(rank(total, then=-games) == 1)",
    "to_come": {"ask": "sum(future_count(1))", "rows": "forecast"},
}
KEYS = {"outcome": {"events": "goals", "exposure": "n"}, "id": "game", "draws": 4000}
FORECASTS = {
    "blanks": (pd.concat([PLAYED, TO_COME]), {"where": 'goals == ""'}),
    "rows": (PLAYED, {"rows": TO_COME.to_dict("records")}),
}


@pytest.fixture(scope="module", params=FORECASTS)
def league(request):
    data, forecast = FORECASTS[request.param]
    return run(data, prior="gamma(2, 2)", forecast=forecast, questions=QUESTIONS, **KEYS)


def test_a_total_adds_what_is_known_to_what_is_drawn(league):
    assert near(league.answers["total"], [4, 4, 3])
    assert league.ask("sum(total) - to_come").value == pytest.approx(9)
    assert league.ask("sum(total) - to_come").sd == pytest.approx(0)


def test_a_tie_goes_by_the_second_value_and_then_by_lot(league):
    """All have 3 goals. C has the fewest games, and so wins if neither other scores again."""
    goals = stats.nbinom.pmf(np.arange(60), 2, 2 / 3)
    a = np.tril(np.outer(goals, goals), -1).sum()
    assert near(league.answers["top"], [a, 1 - a - goals[0] ** 2, goals[0] ** 2])
    by_lot = league.ask("P(rank(total, then=0 * games)[team == 'C'] == 1)")
    assert near(by_lot, goals[0] ** 2 / 3)


def test_fitted_rows_keep_their_true_values(league):
    both = league.ask({"ask": "true rate", "rows": "all", "where": "game < 4"})
    assert agree(both, league.ask("true rate"))


def test_a_step_is_not_shown_and_a_stored_run_can_still_use_it(league, tmp_path):
    assert "scored" not in league.answers
    league.save(tmp_path / "results")
    stored = bayesspec.open_results(tmp_path / "results")
    assert near(stored.ask("sum(scored)"), 11)


def test_data_that_tie_throughout_share_a_rank():
    table = pd.DataFrame({"a": [1, 2, 2, 2, 0], "b": [9, 1, 3, 3, 9], "c": [0, 0, 0, 1, 0]})
    define = {"two": "rank(a, then=b)", "three": "rank(a, then=[b, c])"}
    spec = {"data": {"define": define, "value": "two", "weight": "three"}}
    rows = bayesspec.load(spec).check(table)[1].rows
    assert rows.y.tolist() == [4, 3, 1, 1, 5] and rows.size.tolist() == [4, 3, 2, 1, 5]
