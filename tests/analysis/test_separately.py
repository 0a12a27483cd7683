from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fitting import agree, refusal, run, table

from bayesspec.engines import registry
from bayesspec.engines.posterior import Diagnostics
from bayesspec.errors import FitError, Problem

PLAYERS = ["cobbty01", "gwynnto01", "hornsro01"]
SEASONS = table("seasons").query("player in @PLAYERS")
SHORT = pd.DataFrame({"player": "short", "year": [1, 2], "age": [20, 21], "AB": 100, "H": 30})
KEYS = {"id": ["player", "year"], "curve": "age + age^2"}
QUESTIONS = {
    "ever": {"ask": "P(max true average >= .400)", "fdr": 0.45},
    "each": "true average",
    "in_1911": "true average[year == 1911]",
    "per": {"ask": "peak(age)", "per": "player"},
    "next": {"ask": "true average", "rows": "forecast"},
}
NEXT = {"rows": [{"player": name, "year": 0, "age": 30} for name in ("gwynnto01", "nobody")]}


@pytest.fixture(scope="module")
def careers():
    data = pd.concat([SHORT, SEASONS])
    return run(data, separately="player", questions=QUESTIONS, forecast=NEXT, **KEYS)


@pytest.mark.parametrize("player", PLAYERS)
def test_a_group_is_answered_as_if_it_were_alone(careers, player):
    alone = run(SEASONS[SEASONS.player == player], **KEYS)
    for name in ("ever", "each", "per"):
        found = careers.answers[name]
        own = {key: values[found.ids[:, 0] == player] for key, values in found.columns.items()}
        assert agree(replace(found, columns=own), alone.ask(found.question.ask)), name


def test_answers_name_their_groups(careers):
    record = careers.to_json()["answers"]
    for name in ("ever", "per"):
        assert [row["id"] for row in record[name]["rows"]] == [{"player": p} for p in PLAYERS]
    assert careers.answers["per"].id_columns == ("player",)
    assert record["ever"]["passing"][0] == {"player": "hornsro01"}
    assert [row["id"] for row in record["in_1911"]["rows"]] == [{"player": "cobbty01"}]
    assert [row["id"] for row in record["next"]["rows"]] == [{"player": "gwynnto01", "year": "0"}]


def test_small_and_unseen_groups_are_listed(careers):
    (skipped,) = careers.to_json()["left_out"]
    assert (skipped["id"], skipped["failed"]) == ({"player": "short"}, False)
    assert any(f.topic == "no forecast" and "nobody" in f.message for f in careers.findings)


def test_if_every_group_is_too_small_the_spec_is_refused():
    assert "no group can be fitted" in refusal(SHORT, separately="player", **KEYS)


def test_one_groups_failure_does_not_lose_the_others(monkeypatch):
    fit_with = registry._fit_with

    def failing(name, model, settings):
        if model.rows.ids[0, 0] == "gwynnto01":
            raise FitError(Problem("it broke", "try again"))
        return fit_with(name, model, settings)

    monkeypatch.setattr(registry, "_fit_with", failing)
    result = run(SEASONS, separately="player", **KEYS)
    assert set(result.estimates.player) == {"cobbty01", "hornsro01"}
    assert result.status == "failed" and "it broke" in result.findings[0].message


def test_a_group_on_which_direct_fails_its_checks_goes_on_to_the_next_engine(monkeypatch):
    fit_with = registry._fit_with

    def doubting(name, model, settings):
        posterior = replace(fit_with("direct", model, settings), engine=name)
        is_poor = name == "direct" and model.rows.ids[0, 0] == "gwynnto01"
        return replace(posterior, diagnostics=Diagnostics(pareto_k=np.inf if is_poor else None))

    monkeypatch.setattr(registry, "_fit_with", doubting)
    fits = run(SEASONS, separately="player", **KEYS).study.fits
    assert [fit.posterior.engine for fit in fits] == ["direct", "sparse", "direct"]


def test_each_group_has_a_line_in_the_table_of_groups(careers):
    table, totals = (
        careers.study.groups["player"].columns,
        SEASONS.groupby("player")[["H", "AB"]].sum(),
    )
    assert table["player"].tolist() == PLAYERS
    assert table["observed"] == pytest.approx((totals.H / totals.AB).tolist())
    assert table["estimate"] == pytest.approx(table["observed"], abs=0.005)


def test_a_groups_estimates_are_those_of_its_true_values(careers):
    asked = careers.answers["each"].columns
    errors = (careers.estimates.estimate - asked["value"]) / asked["mcse"]
    assert errors.abs().max() < 6
