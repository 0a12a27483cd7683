"""Rows whose outcome is still blank, as the forecast."""

import numpy as np
import pandas as pd
import pytest
import yaml

import bayesspec
from bayesspec.errors import SpecError

GAMES = pd.DataFrame(
    {
        "home": [*"ABCBCAAB"],
        "away": [*"BCAABCCA"],
        "day": range(8),
        "hg": [2, 0, 1, 3, 1, 1, np.nan, np.nan],
        "ag": [1, 0, 2, 0, 1, 4, np.nan, np.nan],
        "note": [""] * 6 + ["later"] * 2,
    }
)
MARGIN = {"id": "day", "value": "hg - ag"}


def split(data, where=None, table=GAMES, **sections):
    spec = {"data": data, "model": {"curve": "versus(home, away)"}, **sections}
    spec |= {"forecast": {"where": where}} if where else {}
    case = bayesspec.load(spec).check(table)[1].cases[0]
    return len(case.rows), case.forecast_rows.ids[:, 0].tolist()


@pytest.mark.parametrize("where", ['hg == ""', 'hg == "" or ag == ""', 'note != ""', "day > 5"])
@pytest.mark.parametrize("missing", [{}, {"missing": "drop"}])
def test_the_blank_rows_are_the_forecast(where, missing):
    assert split(MARGIN | missing, where) == (6, ["6", "7"])


@pytest.mark.parametrize("missing", [{}, {"missing": "drop"}])
def test_what_is_defined_from_the_outcome_may_be_blank_too(missing):
    data = {"id": "day", "define": {"lead": "hg - ag", "won": "hg > ag"}, "value": "lead"}
    questions = {"wins": "sum(won)", "goals": "sum(hg)"}
    assert split(data | missing, 'lead == ""', questions=questions) == (6, ["6", "7"])


def test_a_row_with_half_a_score_is_not_fitted_in_silence():
    with pytest.raises(SpecError, match="`ag` is blank"):
        split(MARGIN, 'hg == ""', GAMES.assign(ag=GAMES.ag.mask(GAMES.day == 2)))


def test_a_blank_that_leaves_the_condition_open_is_refused():
    with pytest.raises(SpecError, match="`week` is blank"):
        split(MARGIN, "week > 5", GAMES.assign(week=GAMES.day.mask(GAMES.day == 2)))


def test_the_error_for_blank_outcomes_offers_the_forecast():
    with pytest.raises(SpecError) as caught:
        split(MARGIN)
    offer = yaml.safe_load(caught.value.problems[0].remedy.split("`")[-2])
    assert split(MARGIN, **offer) == (6, ["6", "7"])
