"""What a results folder holds, and that it gives back the run's answers."""

import csv

import arviz as az
import numpy as np
import pandas as pd
import pytest
import yaml

import bayesspec
from bayesspec.store import netcdf

LABELS = ["=1+1", "+SUM(A1)", "@x", "-x", "<script>x</script>", "[bold]", "$x$", 'a,"b"\nc']
LABELS += ["髙橋", "007", "NA", "a/b;c"]
SPECS = {
    "curve": ("ty_cobb", "inference.draws=2000"),
    "fixed prior": ("several_batters", "inference.draws=2000"),
    "forecast": ("efron_morris", "inference.draws=2000"),
    "approximate": ("cobb_morris", "inference.draws=2000"),
    "poisson": ("ship_damage", "inference.draws=2000"),
    "one trial a row": ("three_treatments", "inference.draws=2000"),
    "separately": (
        "true_400_hitters",
        'data.where=player in ["cobbty01", "aaronha01", "willite01"]',
        "inference.draws=2000",
    ),
}


@pytest.fixture(scope="module", params=[*SPECS, "groups by NUTS"])
def result(request, shipped, teams_spec):
    if request.param not in SPECS:
        return bayesspec.run(teams_spec)
    name, *settings = SPECS[request.param]
    return bayesspec.run(bayesspec.load(shipped / f"{name}.yaml", settings))


def saved_and_moved(result, tmp_path):
    return result.save(tmp_path / "first", report=False).rename(tmp_path / "moved")


@pytest.mark.parametrize("stored_cells", [netcdf.STORED_TRUE_CELLS, 0])
def test_ask_gives_exactly_the_runs_answers(result, tmp_path, monkeypatch, stored_cells):
    monkeypatch.setattr(netcdf, "STORED_TRUE_CELLS", stored_cells)
    folder = saved_and_moved(result, tmp_path)
    has_true = "true" in az.from_netcdf(folder / "posterior.nc").posterior
    assert has_true == bool(stored_cells and not result.spec.model.separately)
    stored = bayesspec.open_results(folder)
    for name, question in result.spec.questions.items():
        asked = stored.ask(question.model_dump(exclude_unset=True))
        assert asked.to_json() == result.answers[name].to_json() == stored.answers[name]


def test_a_moved_folder_runs_and_verifies(result, tmp_path):
    folder = saved_and_moved(result, tmp_path)
    again = bayesspec.run(folder / "spec.yaml")
    assert again.to_json()["answers"] == result.to_json()["answers"]
    # One honest rerun in a thousand disagrees by chance, and two in a row in a million.
    assert any(bayesspec.verify(folder, seed=seed).agrees for seed in (2, 3))


def test_the_posterior_opens_in_arviz(result, tmp_path):
    folder = saved_and_moved(result, tmp_path)
    tree = az.from_netcdf(folder / "posterior.nc")
    assert tree.posterior.dataset.equals(result.posterior.posterior.dataset)
    assert tree.posterior.dataset.equals(bayesspec.open_results(folder).posterior.posterior.dataset)
    assert np.isfinite(az.summary(tree, kind="stats", round_to="none")["mean"]).all()


def test_parameters_are_in_the_datas_units(cobb_folder):
    draws = az.from_netcdf(cobb_folder / "posterior.nc").posterior
    peak = -draws["coef(age)"] / (2 * draws["coef(age^2)"])
    assert float(peak.median()) == pytest.approx(29.8, abs=0.15)
    assert float(draws["true"].sel(row="1911").mean()) == pytest.approx(0.3958, abs=0.002)


def test_group_effects_keep_their_levels(teams_spec, tmp_path):
    folder = bayesspec.run(teams_spec).save(tmp_path / "out", report=False)
    summary = az.summary(az.from_netcdf(folder / "posterior.nc"))
    assert {"coef(age;y)", "sd(球団÷team)"} <= {name.replace("`", "") for name in summary.index}
    for level in ("阪神", "a/b", "c;d"):
        assert any(name.endswith(f"[{level}]") for name in summary.index)


def test_the_spec_has_its_defaults_filled_in(tmp_path):
    data = {"rows": [{"H": h, "AB": 50} for h in (9, 15, 20)], "successes": "H", "trials": "AB"}
    folder = bayesspec.run({"data": data}).save(tmp_path / "out", report=False)
    text = (folder / "spec.yaml").read_text()
    spec = yaml.safe_load(text)
    assert spec["model"] == {"prior": "beta", "curve": 1}
    assert (spec["inference"]["seed"], spec["inference"]["interval"]) == (1, 0.9)
    assert len(spec["data"]["sha256"]) == 64
    assert "precision: log_logistic(50)" in text


@pytest.mark.parametrize("how", ["--data", "--set"])
def test_no_file_holds_a_local_path_or_an_unused_column(command, shipped, tmp_path, how):
    private = tmp_path / "private-place"
    private.mkdir()
    seasons = pd.read_csv(shipped / "data/ty_cobb.csv").assign(salary="confidential")
    seasons.drop(columns="age").to_csv(private / "seasons.csv", index=False)
    seasons[["year", "age"]].to_csv(private / "ages.csv", index=False)
    seasons.assign(year=seasons.year + 100).tail(2).to_csv(private / "later.csv", index=False)
    done = command(
        *("run", shipped / "ty_cobb.yaml", "--out", "out", "--set", "inference.draws=1000"),
        *(how, ("data.file=" if how == "--set" else "") + str(private / "seasons.csv")),
        *("--set", f"data.join={{file: {private / 'ages.csv'}, on: year}}"),
        *("--set", f"forecast.file={private / 'later.csv'}", "--set", "title=null"),
    )
    assert (done.code, done.err) == (0, "")
    for path in (tmp_path / "out").iterdir():
        for secret in ("private-place", str(tmp_path), str(shipped.parent), "confidential"):
            assert secret.encode() not in path.read_bytes(), (secret, path.name)
    assert command("verify", "out", "--seed", 2).code == 0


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
