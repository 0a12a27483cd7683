"""Open a results folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.plan import make_plan
from bayesspec.analysis.study import ask_fits
from bayesspec.data.dataset import read_data
from bayesspec.errors import Problem, SpecError, mistake
from bayesspec.questions.answer import Answer
from bayesspec.results import netcdf
from bayesspec.results.folder import MANIFEST, digest, read_manifest
from bayesspec.results.record import FORMAT
from bayesspec.spec.load import load_spec
from bayesspec.threads import computing

if TYPE_CHECKING:
    from xarray import DataTree

# What new answers are computed from.
INPUTS = ("spec.yaml", "data.csv", "forecast_data.csv", "posterior.nc")
CHANGES = {
    "data.csv": "the data changed",
    "forecast_data.csv": "the forecast's data changed",
    "answers.json": "the answers changed",
    "spec.yaml": "the spec changed",
}


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Mapping[str, Any]  # answers.json

    @property
    def spec_path(self) -> Path:
        return self.folder / "spec.yaml"

    @property
    def answers(self) -> Mapping[str, Any]:
        return self.record["answers"]

    @cached_property
    def posterior(self) -> "DataTree":
        with computing():
            return netcdf.data_tree(self._fits)

    def ask(self, question: str | Mapping[str, Any]) -> Answer:
        with computing():
            return ask_fits(self._fits, question)

    @cached_property
    def _fits(self) -> list[Fit]:
        if changes := changes_in(self.folder, INPUTS):
            remedy = "restore the file, or make new results with `bayesspec run`"
            raise SpecError(*(Problem(change, remedy) for change in changes))
        spec = load_spec(self.spec_path)
        plan, posteriors = (
            make_plan(spec, read_data(spec)),
            netcdf.read(self.folder / "posterior.nc"),
        )
        return [
            case.fitted(case.model or plan.blueprint.build(case.rows), posteriors[group])
            for case in plan.cases
            if (group := case.group and case.group.value) in posteriors
        ]


def read_folder(folder: Path) -> Stored:
    _require_manifest(folder)
    try:
        record = json.loads((folder / "answers.json").read_bytes())
        is_newer = record["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        fact = f"answers.json in {folder} is missing or damaged"
        raise mistake(fact, "restore it, or make new results with `bayesspec run`") from error
    if is_newer:
        fact = f"{folder} has format {record['format']}, and this release reads up to {FORMAT}"
        raise mistake(fact, "upgrade bayesspec")
    return Stored(folder, record)


def changes_in(folder: Path, names: tuple[str, ...] | None = None) -> list[str]:
    """In words, each file that is no longer as the run wrote it."""
    changes = []
    for name, written in sorted(_require_manifest(folder).items()):
        if names and name not in names:
            continue
        if not (folder / name).is_file():
            changes.append(f"{name} is missing from {folder}")
        elif digest(folder / name) != written:
            changes.append(
                f"{CHANGES.get(name, 'a file changed')} since the run: {name} was edited"
            )
    return changes


def _require_manifest(folder: Path) -> dict[str, str]:
    if manifest := read_manifest(folder):
        return manifest
    fact = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
    raise mistake(
        f"{folder} is not a results folder: {fact}",
        "name the folder that `bayesspec run` wrote, such as ty_cobb.results",
    )
