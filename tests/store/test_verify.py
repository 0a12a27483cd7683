"""Edited, doctored and damaged folders."""

import json
import os
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import bayesspec
from bayesspec.checks.agreement import compare_answers
from bayesspec.store.folder import MANIFEST, OUR_NAMES, digest, read_manifest
from bayesspec.store.read import changes_in


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.fixture(scope="module")
def original(shipped, tmp_path_factory):
    """Cobb with few draws, since most tests here fit him again."""
    spec = bayesspec.load(shipped / "ty_cobb.yaml", ["inference.draws=1000"])
    return bayesspec.run(spec).save(tmp_path_factory.mktemp("cobb") / "out", report=False)


@pytest.fixture
def cobb_folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "cobb.results")


def reseal(folder):
    """What a forger would do after an edit."""
    hashes = {name: digest(folder / name) for name in read_manifest(folder)}
    (folder / MANIFEST).write_text(json.dumps({"bayesspec_files": hashes}))


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def edit_record(folder, change):
    record = json.loads((folder / "answers.json").read_text())
    change(record)
    (folder / "answers.json").write_text(json.dumps(record))


def edit_model(folder, change):
    with h5py.File(folder / "posterior.nc", "r+") as file:
        models = json.loads(file["sampler"].attrs["models"])
        change(models[0])
        file["sampler"].attrs["models"] = json.dumps(models)
    reseal(folder)


def assert_refused(command, folder, words):
    for done in (command("ask", folder, "max true average"), command("verify", folder)):
        assert (done.code, words in done.words) == (2, True), done.words
    with pytest.raises(bayesspec.SpecError, match=words):
        _ = bayesspec.open_results(folder).posterior


def edit_cobb(**fields):
    return lambda record: record["answers"]["ever_400"].update(fields)


def test_false_alarms_are_as_rare_as_stated():
    """Two runs' figures are planted, with errors that are themselves estimated from batches."""
    rng = np.random.default_rng(1)

    def run():
        batches = rng.normal(size=(5, 10))
        values, errors = batches.mean(axis=1), batches.std(axis=1, ddof=1) / np.sqrt(10)
        answers = {str(i): {"value": values[i], "mcse": errors[i]} for i in range(5)}
        return {
            "answers": answers,
            "draws": 400,
            "batches": 10,
            "engine": "",
            "seed": 1,
            "status": "",
        }

    assert sum(not compare_answers(run(), run()).agrees for _ in range(1000)) <= 3


def test_an_honest_folder_verifies_on_another_exact_engine(command, cobb_folder):
    done = command("verify", cobb_folder, "--engine", "sparse", "--seed", 2, "--jobs", 1)
    assert (done.code, "engine sparse" in done.words) == (0, True)


def test_the_seed_is_fresh_each_time(cobb_folder):
    assert bayesspec.verify(cobb_folder).seed != bayesspec.verify(cobb_folder).seed


def test_the_smallest_edit_to_an_answer_is_seen(command, cobb_folder):
    edit_record(cobb_folder, edit_cobb(mcse=0.001))
    done = command("verify", cobb_folder)
    assert (done.code, "the answers changed" in done.words) == (1, True)


@pytest.mark.parametrize(
    "change",
    [
        edit_cobb(value=0.99),
        edit_cobb(value=0.2, mcse=1),
        edit_cobb(value=0.2, upper=1e9),
        edit_cobb(value=float("nan")),
        edit_cobb(value=None),
        edit_cobb(ask="P(max true average ≥ .450)"),
        lambda record: (edit_cobb(value=0.2)(record), record.update(draws=1, batches=2)),
        lambda record: record["answers"].pop("ever_400"),
        lambda record: record["answers"].update(invented=record["answers"]["ever_400"]),
    ],
)
def test_a_forged_answer_fails_though_the_manifest_matches(command, cobb_folder, change):
    edit_record(cobb_folder, change)
    reseal(cobb_folder)
    done = command("verify", cobb_folder, "--seed", 2)
    assert (done.code, "Not verified" in done.words) == (1, True)


@pytest.mark.parametrize("is_resealed", [False, True])
def test_edited_data_are_named_by_verify_and_ask(command, cobb_folder, is_resealed):
    replace_in(cobb_folder / "data.csv", "248", "249")
    if is_resealed:
        reseal(cobb_folder)
    verified, asked = command("verify", cobb_folder), command("ask", cobb_folder, "intercept")
    assert (verified.code, asked.code) == (1, 2)
    assert "the data changed" in verified.words
    assert "the data changed" in asked.words


def test_a_file_left_out_of_the_manifest_is_not_excused(command, cobb_folder):
    replace_in(cobb_folder / MANIFEST, "answers.json", "other.json")
    assert command("verify", cobb_folder).code == 1


def test_a_folder_may_read_no_data_but_its_own(command, cobb_folder):
    Path("outside.csv").write_bytes((cobb_folder / "data.csv").read_bytes())
    replace_in(cobb_folder / "spec.yaml", "file: data.csv", "file: ../outside.csv")
    reseal(cobb_folder)
    done = command("verify", cobb_folder)
    assert (done.code, "other than its results folder's own" in done.words) == (2, True)


def test_a_newer_format_asks_for_an_upgrade(command, cobb_folder):
    edit_record(cobb_folder, lambda record: record.update(format=99))
    assert "upgrade bayesspec" in command("ask", cobb_folder, "intercept").err


@pytest.mark.parametrize(
    "name", [MANIFEST, "answers.json", "spec.yaml", "data.csv", "posterior.nc"]
)
@pytest.mark.parametrize("damage", ["missing", "pipe", "cut", "list", "deep", "pickle", "python"])
def test_a_damaged_file_is_our_error_and_is_never_run(command, cobb_folder, name, damage):
    path, whole = cobb_folder / name, (cobb_folder / name).read_bytes()
    contents = {
        "cut": whole[: len(whole) // 8],
        "list": b"[1]",
        "deep": b"[" * 100_000,
        "pickle": pickle.dumps(Trap()),
        "python": b"!!python/object/apply:os.mkdir [sprung]",
    }
    path.unlink()
    if damage == "pipe":
        os.mkfifo(path)
    elif damage in contents:
        path.write_bytes(contents[damage])
    if name != MANIFEST:
        reseal(cobb_folder)
    asked = command("ask", cobb_folder, "intercept")
    assert (asked.code, asked.err[:7]) == (2, "error: ")
    assert command("verify", cobb_folder, "--seed", 2).code in (1, 2)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record.update(findings=[{"level": "odd"}]),
        lambda record: record.update(interval="wide"),
        lambda record: record.update(parameters=[1]),
        lambda record: record.pop("draws"),
        edit_cobb(value="high"),
        edit_cobb(rows=[3]),
    ],
)
def test_a_misshapen_record_is_our_error(command, cobb_folder, change):
    edit_record(cobb_folder, change)
    reseal(cobb_folder)
    done = command("verify", cobb_folder, "--seed", 2)
    assert (done.code, "is missing or damaged" in done.words) == (2, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda fits: fits.clear(),
        lambda fits: fits[0].update(engine="os.system"),
        lambda fits: fits[0].update(group="nobody"),
        lambda fits: fits[0].update(chains="four"),
        lambda fits: fits[0]["packed"].update(coefficients=[2, 1500]),
        lambda fits: fits[0]["packed"].update(coefficients=[10**9, 10**9]),
        lambda fits: fits[0]["packed"].pop("precision"),
    ],
)
def test_draws_that_do_not_fit_the_model_are_our_error(command, cobb_folder, change):
    with h5py.File(cobb_folder / "posterior.nc", "r+") as file:
        fits = json.loads(file["sampler"].attrs["fits"])
        change(fits)
        file["sampler"].attrs["fits"] = json.dumps(fits)
    reseal(cobb_folder)
    done = command("ask", cobb_folder, "max true average")
    assert (done.code, "posterior.nc" in done.words) == (2, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.update(group="nobody"),
        lambda model: model["columns"].reverse(),
        lambda model: model["common"].update(transform=[[1]]),
        lambda model: model["common"].update(centre=[None, 0]),
        lambda model: model["priors"]["scales"].update(precision=[1, "os.system", 1]),
        lambda model: model["priors"]["scales"].update(precision=[0, "half_normal", 1]),
        lambda model: model["priors"]["scales"].update(precision=[1, "log_logistic", -5, 1]),
        lambda model: model["priors"]["scales"].update(precision=[1, "normal", 0, 1]),
        lambda model: model["priors"]["scales"].update(precision=[1, "uniform", 9, 1]),
        lambda model: model["priors"]["scales"].update(precision=-1),
        lambda model: model["priors"]["scales"].clear(),
        lambda model: model["defaults"]["coefficients"].pop(),
        lambda model: model["defaults"]["scales"].update(precision=[1, "gamma", 1]),
        lambda model: model["priors"].update(joint=0),
        lambda model: model["predictors"]["column_means"].update(age=float("nan")),
    ],
)
def test_a_stored_model_that_makes_no_sense_is_our_error(command, cobb_folder, change):
    edit_model(cobb_folder, change)
    assert_refused(command, cobb_folder, "posterior.nc")


def test_a_stored_model_that_fails_only_in_use_is_our_error(command, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_2" / "scatter", tmp_path / "out")
    edit_model(folder, lambda model: model["scatter"].update(scale="nothing"))
    done = command("ask", folder, "curve(arm='B') - curve(arm='A')")
    assert (done.code, "posterior.nc cannot be computed" in done.words) == (2, True)


@pytest.mark.parametrize("name", ["sampler/values", "posterior/true", "prior/intercept"])
@pytest.mark.parametrize("way", ["storage", "virtual", "link", "soft link", "filter", "hollow"])
def test_draws_may_come_from_nowhere_but_their_file(command, cobb_folder, tmp_path, name, way):
    other = shutil.copy(cobb_folder / "posterior.nc", tmp_path / "other.nc")
    with h5py.File(cobb_folder / "posterior.nc", "r+") as file:
        values = file.pop(name)[:]
        if way == "storage":
            values.tofile(tmp_path / "raw")
            outside = [(tmp_path / "raw", 0, values.nbytes)]
            file.create_dataset(name, values.shape, float, external=outside)
        elif way == "virtual":
            layout = h5py.VirtualLayout(values.shape, float)
            layout[:] = h5py.VirtualSource(other, name, values.shape)
            file.create_virtual_dataset(name, layout)
        elif way == "link":
            file[name] = h5py.ExternalLink(other, name)
        elif way == "soft link":
            file["moved"], file[name] = values, h5py.SoftLink("/moved")
        elif way == "filter":
            file.create_dataset(name, data=values, compression="lzf")
        else:
            file.create_dataset(name, (10**7,), float)
    reseal(cobb_folder)
    assert_refused(command, cobb_folder, "does not hold its own data")


@pytest.mark.parametrize("name", sorted(OUR_NAMES))
def test_no_file_of_a_folder_may_be_a_link(command, cobb_folder, tmp_path, name):
    (tmp_path / ".git").mkdir()  # A spec may read what is in its work tree, and results may not.
    (cobb_folder / name).touch()
    (cobb_folder / name).symlink_to((cobb_folder / name).rename(tmp_path / name))
    assert_refused(command, cobb_folder, "is a link")


def test_the_manifest_can_name_no_other_file(cobb_folder):
    replace_in(cobb_folder / MANIFEST, '"curve.csv"', '"../outside.csv"')
    assert changes_in(cobb_folder) == []
