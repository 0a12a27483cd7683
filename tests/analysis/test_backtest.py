import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

import bayesspec
from bayesspec.analysis.scoring import clustered_error
from bayesspec.checks.agreement import compare_answers
from bayesspec.engines import registry
from bayesspec.engines.posterior import Diagnostics
from bayesspec.errors import SpecError


def league(players=24, years=range(2019, 2025)):
    rng = np.random.default_rng(5)
    rows = pd.MultiIndex.from_product([range(players), years], names=["player", "year"])
    rows = rows.to_frame(index=False)
    talent = rng.beta(10, 30, players)[rows.player]
    rows["PA"] = rng.integers(100, 600, len(rows))
    rows["SO"], rows["BB"] = rng.binomial(rows.PA, talent), rng.binomial(rows.PA, 0.1)
    return rows.assign(player="p" + rows.player.astype(str), oracle=talent)


LEAGUE = league()
DAYS = pd.DataFrame({"date": pd.date_range("2023-11-01", "2024-04-30").strftime("%Y-%m-%d")})
DAYS["y"] = np.random.default_rng(1).normal(size=len(DAYS))


def spec(data=(), model=(), alternatives=(), **backtest):
    return {
        "data": {"id": ["player", "year"], "successes": "SO", "trials": "PA", **dict(data)},
        "model": dict(model),
        "alternatives": dict(alternatives),
        "backtest": {"along": "year", **({} if "last" in backtest else {"at": [2022, 2023]})}
        | backtest,
        "inference": {"draws": 500},
    }


def run(table=LEAGUE, **keys):
    return bayesspec.run(spec(**keys), table, jobs=1)


def messages(result):
    return " ".join(finding.message for finding in result.findings)


def of(result, name):
    return result.backtest.query("forecaster == @name").reset_index(drop=True)


@pytest.fixture(scope="module")
def scored():
    others = {"flat": {"prior": "none"}, "rate": {"value": "SO / PA"}, "walks": {"successes": "BB"}}
    return run(alternatives=others, where="PA >= 200", against="oracle")


def test_scores_and_their_paired_errors_are_those_worked_out_by_hand(scored):
    rows = LEAGUE.query("year in (2022, 2023) and PA >= 200").sort_values("year", kind="stable")
    past = [LEAGUE[LEAGUE.year < year] for year in rows.year]
    own = [each[each.player == player] for each, player in zip(past, rows.player, strict=True)]
    points = {
        "model": of(scored, "model").estimate.to_numpy(),
        "oracle": rows.oracle,
        "raw": [each.SO.sum() / each.PA.sum() for each in own],
        "pooled": [each.SO.sum() / each.PA.sum() for each in past],
    }
    errors = {name: (rows.SO / rows.PA - point) ** 2 for name, point in points.items()}
    found = scored.to_json()["backtest"]
    for name, error in errors.items():
        gaps = error - errors["model"]
        sums = (gaps - gaps.mean()).groupby(rows.player).sum()
        se = sums.std() * np.sqrt(len(sums)) / len(rows)
        expected = {"squared_error": error.mean(), "difference": gaps.mean(), "difference_se": se}
        assert {key: found[name][key] for key in expected} == pytest.approx(expected)
        assert found[name]["rows"] == len(rows)
        is_clear = abs(gaps.mean()) > stats.t(len(sums) - 1).ppf(0.975) * se
        assert (found[name].get("verdict") in ("better", "worse")) == is_clear
    assert scored.backtest_scores.squared_error["oracle"] == found["oracle"]["squared_error"]


def test_a_forecast_that_is_far_worse_is_called_so_and_a_twin_is_not():
    result = run(
        alternatives={"twin": {"prior": "beta"}},
        data={"define": {"far": "oracle + .2"}},
        against="far",
    )
    assert result.backtest_scores.verdict[["twin", "far"]].tolist() == ["chance", "worse"]


def test_only_like_is_compared_with_like(scored):
    found = scored.to_json()["backtest"]
    assert [*found] == ["model", "flat", "rate", "oracle", "raw", "pooled"]
    assert [name for name in found if "log_score" not in found[name]] == ["rate", "oracle"]
    assert "walks forecasts another outcome" in messages(scored)


def test_a_fold_is_the_forecast_that_holding_its_rows_out_gives(scored):
    held = spec() | {"backtest": None, "forecast": {"where": "year == 2023"}}
    alone = bayesspec.run(held, LEAGUE.query("year < 2023 or year == 2023 and PA >= 200"), jobs=1)
    keys = ["estimate", "observed_lower", "observed_upper", "observed"]
    assert of(scored, "model").query("at == '2023'")[keys].values == pytest.approx(
        alone.forecasts[keys].values
    )


def test_the_terminal_and_the_page_name_the_winner_and_judge_the_gap(scored):
    scores = scored.backtest_scores
    assert scores.squared_error.idxmin() == "oracle"
    is_clear = (
        -scores.difference["oracle"] > stats.t(23).ppf(0.975) * scores.difference_se["oracle"]
    )
    page = scored.to_html()
    for text in (" ".join(repr(scored).split()), page):
        assert "Best: oracle, with" in text and "clustered by player" in text
        assert ("That gap is beyond chance" if is_clear else "That gap could be chance") in text
    assert "Error through time" in page and "Calibration" in page


LEAKS = {
    "a mean": {"define": {"x": "mean(SO / PA, per=player)"}},
    "another statistic": {"define": {"r": "BB / PA", "x": "mean(r, per=player) / sd(r)"}},
    "playing time": {"define": {"x": "log(sum(PA, per=player)) + year / 10"}},
    "a lag": {"define": {"x": "lag(SO / PA, along=year, per=player)"}, "missing": "drop"},
    "survivors": {"define": {"x": "oracle"}, "where": "mean(SO / PA, per=player) < .3 and PA > 0"},
}


@pytest.mark.parametrize("name", LEAKS)
def test_later_outcomes_change_no_forecast(name):
    is_later, changed = LEAGUE.year >= 2022, LEAGUE.copy()
    changed.loc[is_later, ["SO", "BB"]] = LEAGUE[is_later][["BB", "SO"]].values[::-1] // 4
    changed.loc[is_later, "PA"] += np.arange(is_later.sum())
    keys = {
        "data": LEAKS[name],
        "model": {"curve": "spline(x, df=2)"},
        "at": [2020 + ("lag" in name), 2022],
    }
    first, second = (run(table, **keys).backtest for table in (LEAGUE, changed))
    assert first.estimate.tolist() == second.estimate.tolist()
    assert first.observed.tolist() != second.observed.tolist()


def test_a_step_gives_a_forecast_row_what_was_known_before_it():
    define = {"career": "sum(SO, per=player) / sum(PA, per=player)"}
    define["before"] = "lag(SO / PA, along=year, per=player)"
    result = run(data={"define": define}, at=[2021, 2023], against=["career", "before"])
    assert of(result, "career").estimate.tolist() == pytest.approx(
        of(result, "raw").estimate.tolist()
    )
    # Two years into a fold, the year before is not yet known.
    assert {*result.backtest.year} == {"2021", "2023"}
    assert "leaves out 48 of 96 rows" in messages(result) and result.status == "caution"


def test_an_outcome_relative_to_its_own_time_is_scored_as_it_turned_out():
    outcome = {"successes": None, "trials": None, "value": "plus"}
    result = run(data=outcome | {"define": {"plus": "SO / PA - mean(SO / PA, per=year)"}}, at=2024)
    rates = LEAGUE.query("year == 2024").eval("SO / PA")
    assert of(result, "model").observed.tolist() == pytest.approx((rates - rates.mean()).tolist())


def test_single_trials_are_counted_within_each_fold_and_clustered_by_their_id():
    trials = LEAGUE.assign(won=LEAGUE.SO % 2)
    result = run(trials, data={"id": "player", "successes": "won", "trials": None}, at=[2021, 2023])
    later = trials.query("year >= 2023").groupby("player", sort=False).won.mean()
    assert of(result, "model").query("at == '2023'").observed.tolist() == later.tolist()
    assert result.run.backtest.unit == "player"


@pytest.mark.parametrize(
    ("times", "first", "last"),
    [
        ({"at": ["2024-02-01", "2024-03-01"]}, "2024-02-01", "2024-03-31"),
        ({"at": ["2024-03-08", "2024-03-01"]}, "2024-03-01", "2024-03-14"),
        ({"at": "2024-03-08"}, "2024-03-08", "2024-03-08"),
        ({"last": 2}, "2024-04-29", "2024-04-30"),
    ],
)
def test_dates_are_times_and_the_last_gets_one_step(times, first, last):
    given = {"data": {"id": "date", "value": "y"}, "backtest": {"along": "date", **times}}
    result = bayesspec.run(given | {"inference": {"draws": 200}}, DAYS, jobs=1)
    assert of(result, "model").date.tolist() == DAYS.date[DAYS.date.between(first, last)].tolist()
    assert ("It takes more times" in " ".join(repr(result).split())) == (first == last)
    assert "Calibration" in result.to_html()


def test_groups_fitted_separately_are_scored_where_they_have_a_past():
    table = league(4).query("player != 'p0' or year >= 2023")
    result = run(table, model={"separately": "player", "prior": "none"})
    model, own = of(result, "model"), of(result, "pooled")
    assert model.player.tolist() == ["p1", "p2", "p3"] * 2
    assert model.estimate.tolist() == pytest.approx(own.estimate.tolist(), abs=0.004)
    assert "leaves out 1 of 7 rows" in messages(result)


def test_a_fit_that_fails_gives_no_verdict(monkeypatch):
    def failing(model, settings, fit=registry.fit):
        posterior = fit(model, settings)
        is_early = len(model.rows) < 80
        return replace(posterior, diagnostics=Diagnostics(converged=not is_early))

    monkeypatch.setattr(registry, "fit", failing)
    result = run()
    assert "In the back-test of `model` at 2022:" in messages(result)
    assert {*result.backtest_scores.verdict.dropna()} == {"unknown"}


def test_a_name_that_changes_its_spelling_is_a_caution_until_it_is_called_new():
    names = {"p0": "Wolverhampton", "p1": "Arsenal", "p2": "Liverpool", "p3": "Everton"}
    table = league(4).replace(names)
    table.loc[(table.player == "Arsenal") & (table.year == 2024), "player"] = "Arsneal"
    keys = {"model": {"prior": "none", "curve": "(1 | player)"}, "last": 1}
    assert "Arsneal (like Arsenal)" in messages(run(table, **keys))
    told = messages(run(table, new="Arsneal", **keys))
    assert "resemble" not in told and "1 group with no earlier row: Arsneal" in told


def test_a_column_in_other_units_is_pointed_out():
    assert "`percent` average" in messages(
        run(data={"define": {"percent": "100 * oracle"}}, against="percent")
    )


def test_clustered_errors_hold_their_level_where_rows_move_together():
    rng, clusters = np.random.default_rng(2), np.repeat(np.arange(8), 20)
    samples = rng.normal(size=(1000, 8))[:, clusters] + rng.normal(size=(1000, 160))
    scores = [x.mean() / clustered_error(x, clusters)[0] for x in samples]
    assert stats.kstest(scores, stats.t(7).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"at": []}, "names no times"),
        ({"along": None}, "needs `along`"),
        ({"agianst": "oracle"}, "`against`"),
        ({"at": [2022], "last": 2}, "both `at` and `last`"),
        ({"along": "yaer"}, "no column `yaer`"),
        ({"along": "player"}, "not a number"),
        ({"at": ["soon"]}, "`soon` is not a value of `year`"),
        ({"at": [2019]}, "no row comes before year 2019"),
        ({"last": 9}, "lower `backtest.last`"),
        ({"at": [2030]}, "no row to score at year 2030"),
        ({"last": 1, "where": "PA > 1000"}, "holds for no row"),
        ({"against": "marcel"}, "no column `marcel`"),
        ({"against": "player"}, "not a number"),
        ({"alternatives": {"raw": {"prior": "none"}}}, "two forecasts named `raw`"),
        ({"model": {"curve": "factor(year)"}}, "in the back-test at year 2022"),
        ({"data": {"skip": "SO > 3 * mean(SO)"}}, "move this condition to `data.where`"),
        ({"data": {"define": {"x": "SO - mean(SO)"}}, "model": {"curve": "x"}}, "own outcome"),
        (
            {"data": {"define": {"x": "mean(SO, per=year)"}}, "model": {"curve": "x"}},
            "not yet known",
        ),
    ],
)
def test_a_mistake_is_found_before_any_fit(keys, words):
    with pytest.raises(SpecError) as caught:
        bayesspec.load(spec(**keys)).check(LEAGUE)
    assert words in " ".join(f"{p.fact} {p.remedy}" for p in caught.value.problems)


def test_a_folder_repeats_its_back_test_and_a_forged_score_is_found(command, tmp_path):
    LEAGUE.to_csv("league.csv", index=False)
    data = {"file": "league.csv", **LEAKS["survivors"]}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(spec(data, against="oracle")))
    assert "rows to fit rows to score" in command("check", "s.yaml").words
    assert command("run", "s.yaml", "--no-report").code == 0
    assert command("run", "s.results/spec.yaml", "--no-report", "--out", "again").code == 0
    first, again = (pd.read_csv(f"{name}/backtest.csv") for name in ("s.results", "again"))
    pd.testing.assert_frame_equal(first, again)
    assert bayesspec.verify("s.results", seed=7, jobs=1).agrees
    stored = json.loads((tmp_path / "s.results" / "answers.json").read_text())
    forged = json.loads(json.dumps(stored))
    forged["backtest"]["model"]["squared_error"] *= 0.8
    (difference,) = compare_answers(forged, stored).differences
    assert difference.name == "back-test: model squared_error"


@pytest.mark.slow
def test_workers_give_the_same_forecasts(monkeypatch):
    monkeypatch.setattr("bayesspec.runtime.workers.WORTH_SECONDS", 0)
    given = spec(model={"prior": "none", "curve": "drift(year | player)"})
    one, two = (bayesspec.run(given, LEAGUE, jobs=jobs).backtest for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)
