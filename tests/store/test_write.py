"""What a results folder holds, and that it gives back the run's answers."""

import csv
from functools import cache

import arviz as az
import numpy as np
import pandas as pd
import pytest
import yaml

import bayesspec
from bayesspec.model.priors import defaults
from bayesspec.model.template import ModelTemplate
from bayesspec.model.terms import columns, splines
from bayesspec.runtime.randomness import Stream
from bayesspec.store import inference_data, netcdf

LABELS = ["=1+1", "+SUM(A1)", "@x", "-x", "<script>x</script>", "[bold]", "$x$", 'a,"b"\nc']
LABELS += ["髙橋", "007", "NA", "a/b;c"]
DAYS = pd.date_range("2024-01-03", periods=24, freq="5D")
RNG = np.random.default_rng(2)
GAMES = pd.DataFrame(
    {
        "day": DAYS.strftime("%d/%m/%Y"),
        "home": ["阪神", "a/b", "c;d"] * 8,
        "away": ["a/b", "c;d", "阪神", "c;d", "阪神", "a/b"] * 4,
        "off": ["5%", "20%", "30%", "10%"] * 6,
        "arm": ["A", "B"] * 12,
        "n": [50, 400, 90] * 8,
        "y": RNG.binomial([50, 400, 90] * 8, 0.3),
        "v": RNG.normal(10, [1, 3] * 12).round(2),
    }
)
COUNTS, BEST = {"successes": "y", "trials": "n"}, "max true rate"
SPECS = {
    "curve and forecast": {
        "data": COUNTS,
        "model": {"curve": "spline(day, 3) + off + arm", "hyperpriors": {"off": "normal(0, 2)"}},
        "forecast": {"where": 'day > "20/04/2024"'},
        "alternatives": {"flat": {"curve": 1, "hyperpriors": None}},
        "questions": {
            "best": BEST,
            "at": "curve(off=0.1)",
            "next": {"ask": BEST, "rows": "forecast"},
        },
    },
    "fixed prior": {"data": COUNTS, "model": {"prior": "beta(2, 5)"}, "questions": {"best": BEST}},
    "approximate": {
        "data": {"value": "v", "se": "1"},
        "questions": {"best": "max true value"},
        "inference": {"engine": "morris"},
    },
    "ranges": {
        "data": {"events": "hidden", "exposure": "n"},
        "model": {"learn_from": "n > 50"},
        "questions": {"best": BEST},
    },
    "default scatter": {
        "data": {"value": "v"},
        "model": {"curve": "arm"},
        "questions": {"gap": 'curve(arm="B") - curve(arm="A")'},
    },
    "latent terms": {
        "data": COUNTS,
        "model": {
            "prior": "none",
            "curve": "smooth(off) + walk(day) + versus(home, away) + (1 | home)",
        },
        "questions": {"best": BEST, "later": 'curve(day="2024-06-01", home="a/b")'},
    },
    "separately": {
        "data": COUNTS,
        "model": {"curve": "off", "separately": "home"},
        "questions": {"best": BEST, "slope": "coef(off)"},
    },
}


@cache
def fitted(name):
    inference = {"draws": 1000} | SPECS[name].get("inference", {})
    hidden = GAMES.assign(hidden=GAMES.y.astype(str).where(GAMES.y > 14, "<15"))
    return bayesspec.run(SPECS[name] | {"inference": inference}, hidden, jobs=1)


@pytest.fixture(params=SPECS)
def result(request):
    return fitted(request.param)


def asked_again(folder, result):
    stored = bayesspec.open_results(folder, jobs=1)
    for name, question in result.spec.questions.items():
        yield stored.ask(question.model_dump(exclude_unset=True)), result.answers[name]


def saved_and_moved(result, tmp_path):
    return result.save(tmp_path / "first", report=False).rename(tmp_path / "moved")


def test_ask_gives_the_runs_answers_whatever_the_defaults_become(result, tmp_path, monkeypatch):
    folder = saved_and_moved(result, tmp_path)
    monkeypatch.setattr(defaults, "WIDE", 0.01)
    monkeypatch.setattr(ModelTemplate, "build", lambda *_: pytest.fail("a model was chosen anew"))
    for module in (splines, columns):
        monkeypatch.setattr(
            module, "place_knots", lambda x, k: np.linspace(x.min() - 1, x.max(), k)
        )
    for new, old in asked_again(folder, result):
        assert new.columns["value"] == pytest.approx(old.columns["value"], rel=1e-9)
    stored = bayesspec.open_results(folder)
    assert stored.answers == result.to_json()["answers"]
    assert [fit.model.priors for fit in stored._fits] == [f.model.priors for f in result.study.fits]
    shown = az.from_netcdf(folder / "posterior.nc").posterior.dataset
    assert shown.equals(result.posterior.posterior.dataset)
    assert shown.equals(stored.posterior.posterior.dataset)


def test_ask_uses_the_stored_true_values_though_numpys_streams_change(cobb_folder, monkeypatch):
    monkeypatch.setattr(Stream, "generator", lambda _: np.random.default_rng(5))
    stored = bayesspec.open_results(cobb_folder)
    assert stored.ask("P(max true average >= .4)").value == stored.answers["ever_400"]["value"]


def test_stored_rates_that_round_to_one_are_still_told_apart(tmp_path):
    table = pd.DataFrame({"arm": ["a", "b"], "y": 20, "n": 20})
    question = 'P(true rate[arm == "a"] > true rate[arm == "b"])'
    spec = {
        "data": COUNTS | {"id": "arm"},
        "model": {"prior": "beta(1, 0.01)"},
        "inference": {"draws": 2000},
    }
    folder = bayesspec.run(spec, table).save(tmp_path / "out", report=False)
    assert bayesspec.open_results(folder).ask(question).value == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("curve and forecast", [(inference_data, "STORED_TRUE_CELLS")]),
        ("separately", [(netcdf, "MOST_GROUP_CELLS")]),
        ("latent terms", [(netcdf, "MOST_DOUBLE_CELLS"), (netcdf, "SLAB_CELLS")]),
    ],
)
def test_a_large_run_stores_less_and_answers_the_same(name, limits, tmp_path, monkeypatch):
    whole = fitted(name).save(tmp_path / "whole", report=False)
    for module, limit in limits:
        monkeypatch.setattr(module, limit, 2000)
    folder = saved_and_moved(fitted(name), tmp_path)
    assert (folder / "posterior.nc").stat().st_size < (whole / "posterior.nc").stat().st_size
    for new, old in asked_again(folder, fitted(name)):
        assert new.columns["value"] == pytest.approx(old.columns["value"], rel=1e-5)


@pytest.mark.parametrize("name", ["curve and forecast", "ranges", "separately"])
def test_a_moved_folders_spec_gives_the_same_answers(name, tmp_path):
    again = bayesspec.run(saved_and_moved(fitted(name), tmp_path) / "spec.yaml", jobs=1)
    assert again.to_json()["answers"] == fitted(name).to_json()["answers"]


@pytest.mark.parametrize("name", ["curve and forecast", "default scatter", "separately"])
def test_a_moved_folder_verifies(name, tmp_path):
    folder = saved_and_moved(fitted(name), tmp_path)
    # One honest rerun in a thousand disagrees by chance, and two in a row in a million.
    assert any(bayesspec.verify(folder, seed=seed, jobs=1).agrees for seed in (2, 3))


def test_verify_names_a_default_that_a_later_release_changes(tmp_path, monkeypatch):
    folder = saved_and_moved(fitted("separately"), tmp_path)
    monkeypatch.setattr(defaults, "WIDE", 0.01)
    verdict = bayesspec.verify(folder, seed=2, jobs=1)
    assert (verdict.agrees, verdict.agrees_under_stored_defaults) == (False, True)
    assert any(change.subject.startswith("the prior on") for change in verdict.changed_defaults)


def test_parameters_are_in_the_datas_units(cobb_folder):
    draws = az.from_netcdf(cobb_folder / "posterior.nc").posterior
    peak = -draws["coef(age)"] / (2 * draws["coef(age^2)"])
    assert float(peak.median()) == pytest.approx(29.8, abs=0.15)
    assert float(draws["true"].sel(row="1911").mean()) == pytest.approx(0.3958, abs=0.002)


def test_group_effects_keep_their_levels(tmp_path):
    folder = saved_and_moved(fitted("latent terms"), tmp_path)
    effects = az.from_netcdf(folder / "posterior.nc").posterior["1|home"]
    assert set(effects[effects.dims[-1]].values) == set(GAMES.home)


def test_long_names_are_cut_to_netcdfs_limit_and_stay_apart(tmp_path):
    long = "球" * 90
    table = GAMES.assign(**{long: GAMES.home, "arm": [long + end for end in "abcd"] * 6})
    model = {"prior": "none", "curve": f"arm + (1 | {long})"}
    spec = {"data": COUNTS, "model": model, "questions": {"best": BEST}}
    result = bayesspec.run(spec | {"inference": {"draws": 400}}, table, jobs=1)
    folder = saved_and_moved(result, tmp_path)
    shown = az.from_netcdf(folder / "posterior.nc").posterior
    assert max(len(name.encode()) for name in shown.variables) < 256
    assert sum(name.startswith("coef(arm") for name in shown.variables) == 3
    for new, old in asked_again(folder, result):
        assert new.value == pytest.approx(old.value)


def test_the_tables_show_dates_as_dates_and_list_the_groups(tmp_path):
    folder = saved_and_moved(fitted("latent terms"), tmp_path)
    days = pd.read_csv(folder / "curve.csv").day.dropna()
    assert (days.min(), days.max()) == ("2024-01-03", "2024-04-27")
    groups = pd.read_csv(folder / "groups.csv")
    assert groups[groups.grouping == "home"].trials.sum() == GAMES.n.sum()
    assert list(groups.id) == list(fitted("latent terms").groups.id)


def test_ask_reaches_the_forecast_rows(command, tmp_path):
    result = fitted("curve and forecast")
    asked = command("ask", saved_and_moved(result, tmp_path), BEST, "--rows", "forecast", "--json")
    assert asked.json["value"] == pytest.approx(result.answers["next"].value)


def test_the_spec_has_its_defaults_filled_in(tmp_path):
    data = {"rows": [{"H": h, "AB": 50} for h in (9, 15, 20)], "successes": "H", "trials": "AB"}
    folder = bayesspec.run({"data": data}).save(tmp_path / "out", report=False)
    text = (folder / "spec.yaml").read_text()
    spec = yaml.safe_load(text)
    assert spec["model"] == {"prior": "beta", "curve": 1}
    assert (spec["inference"]["seed"], spec["inference"]["interval"]) == (1, 0.9)
    assert len(spec["data"]["sha256"]) == 64
    assert "#   precision: log_logistic(" in text


def test_no_file_holds_a_local_path_or_an_unused_column(command, shipped, tmp_path):
    private = tmp_path / "private-place"
    private.mkdir()
    seasons = pd.read_csv(shipped / "data/ty_cobb.csv").assign(salary="confidential")
    seasons.drop(columns="age").to_csv(private / "seasons.csv", index=False)
    seasons[["year", "age"]].to_csv(private / "ages.csv", index=False)
    seasons.assign(year=seasons.year + 100).tail(2).to_csv(private / "later.csv", index=False)
    done = command(
        *("run", shipped / "ty_cobb.yaml", "--out", "out", "--set", "inference.draws=1000"),
        *("--allow", private),
        *("--data", private / "seasons.csv"),
        *("--set", f"data.join={{file: {private / 'ages.csv'}, on: year}}"),
        *("--set", f"forecast.file={private / 'later.csv'}", "--set", "title=null"),
    )
    assert (done.code, done.err) == (0, "")
    for path in (tmp_path / "out").iterdir():
        for secret in ("private-place", str(tmp_path), str(shipped.parent), "confidential"):
            assert secret.encode() not in path.read_bytes(), (secret, path.name)
    assert command("ask", "out", "intercept").code == 0


def test_hostile_labels_are_plain_text_and_read_back_unchanged(tmp_path):
    table = pd.DataFrame({"=name": LABELS, "H": 10 + np.arange(len(LABELS)), "AB": 60})
    spec = {"data": {"id": "=name", "successes": "H", "trials": "AB"}, "inference": {"draws": 1000}}
    folder = bayesspec.run(spec, table).save(tmp_path / "out", report=False)
    for name in ("data.csv", "estimates.csv"):
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert list(bayesspec.run(folder / "spec.yaml").estimates["=name"]) == LABELS
    assert list(az.from_netcdf(folder / "posterior.nc").posterior["row"].values) == LABELS


def test_ask_explains_a_lost_column_and_keeps_forecast_cautions_to_forecasts(tmp_path):
    table = pd.DataFrame({"year": range(8), "y": 20 + np.arange(8), "n": 200, "region": "east"})
    spec = {
        "data": COUNTS | {"id": "year"},
        "model": {"prior": "none", "curve": "year"},
        "forecast": {"where": "year > 5"},
        "questions": {"later": {"ask": "mean(true rate)", "rows": "forecast"}},
    }
    stored = bayesspec.open_results(bayesspec.run(spec, table).save(tmp_path / "r", report=False))
    for question in ({"ask": "mean(curve)", "per": "region"}, 'mean(curve[region == "east"])'):
        with pytest.raises(bayesspec.SpecError, match="put the question in the spec"):
            stored.ask(question)
    questions = ["mean(curve)", {"ask": "mean(curve)", "rows": "forecast"}, "2 * later"]
    topics = [{each.topic for each in stored.ask(q).findings} for q in questions]
    assert ["extrapolated" in each for each in topics] == [False, True, True]
