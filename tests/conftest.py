import json
import shutil
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesspec
from bayesspec import cli

SPECS = Path(__file__).parents[1] / "specs"


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        """Both streams, with their wrapping undone."""
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "ending_on_interrupt", nullcontext)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayesspec", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """The installed command, for tests that need a process of its own."""
    return shutil.which("bayesspec", path=Path(sys.executable).parent)


@pytest.fixture(scope="session")
def shipped():
    return SPECS


@pytest.fixture(scope="session")
def cobb_result():
    return bayesspec.run(bayesspec.load(SPECS / "ty_cobb.yaml", ["inference.draws=4000"]))


@pytest.fixture
def cobb_folder(cobb_result, tmp_path):
    return cobb_result.save(tmp_path / "cobb.results", report=False)


@pytest.fixture(scope="session")
def teams_spec():
    """A small model with a group term and odd names. Tests share it, and so its compiled code."""
    rng = np.random.default_rng(1)
    teams = np.repeat(["阪神", "a/b", "c;d", "e", "f", "g"], 5)
    ages = np.tile([22, 25, 28, 31, 34], 6)
    rates = 0.3 + 0.004 * (ages - 28) + np.repeat(rng.normal(0, 0.04, 6), 5)
    table = pd.DataFrame({"球団/team": teams, "age;y": ages, "H": rng.binomial(300, rates)})
    return {
        "data": {
            "rows": table.assign(AB=300).to_dict("records"),
            "successes": "H",
            "trials": "AB",
        },
        "model": {
            "curve": "`age;y` + (1 | `球団/team`)",
            "hyperpriors": {"intercept": "normal(-1, 0.5)", "precision": "log_normal(5, 1)"},
        },
        "questions": {"best": "max true rate", "slope": "coef(`age;y`)"},
        "inference": {"engine": "pymc", "draws": 2000, "tune": 400},
    }


@pytest.fixture(scope="session")
def careers_spec(tmp_path_factory):
    """Enough careers, fitted `separately`, that they are worth sending to worker processes."""
    folder = tmp_path_factory.mktemp("careers")
    seasons = pd.read_csv(SPECS / "data" / "seasons.csv")
    seasons[seasons.player.isin(seasons.player.unique()[:400])].to_csv(
        folder / "seasons.csv", index=False
    )
    spec = folder / "careers.yaml"
    spec.write_text(
        "data: {file: seasons.csv, id: [player, year], successes: H, trials: AB}\n"
        "model: {curve: age, separately: player}\n"
        "questions: {best: max true average}\n"
        "inference: {engine: direct, draws: 400}\n"
    )
    return spec
