"""Open a results folder. It may be a stranger's, so nothing in it is taken on trust."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

from bayesspec.analysis.contrasts import refuse_distorted
from bayesspec.analysis.fits import Fits
from bayesspec.analysis.plan import Case
from bayesspec.analysis.study import ask_and_examine
from bayesspec.checks.findings import Status
from bayesspec.data.dataset import Data, read_data
from bayesspec.data.store import DATA_FILE, FORECAST_FILE
from bayesspec.data.table import UnknownColumn
from bayesspec.engines.posterior import Posterior
from bayesspec.errors import Problem, SpecError, mistake
from bayesspec.questions.answer import Answer
from bayesspec.report.words.findings.notices import Notice, notices, with_findings
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.runtime.threads import computing
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_spec
from bayesspec.spec.schema import FileSpec, Fraction, Spec
from bayesspec.store import earlier_questions, format_1, format_2, netcdf
from bayesspec.store.fits import StoredFits, fitted
from bayesspec.store.folder import ALWAYS_WRITTEN, MANIFEST, OUR_NAMES, is_as_written, read_manifest
from bayesspec.store.inference_data import data_tree
from bayesspec.store.record import FORMAT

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
RESTORE = "restore the file, or make new results with `bayesspec run`"
ONLY_USED = (
    "Results keep only the columns that their spec uses: for another of your file's, "
    "put the question in the spec and run it again"
)
EARLIER_TABLES = {1: format_1.data_as_read, 2: format_2.data_as_read}


class Summary(BaseModel):
    """The parts of `answers.json` that a new answer is shown with."""

    model_config = ConfigDict(defer_build=True)

    format: Literal[1, 2, 3]
    status: Status
    approximate: bool
    interval: Fraction
    findings: list[Notice]
    answers: dict[str, dict[str, Any]]


@dataclass(frozen=True, repr=False)
class Stored:
    folder: Path
    record: Mapping[str, Any]  # answers.json
    summary: Summary
    workers: Workers

    @property
    def answers(self) -> Mapping[str, Any]:
        return self.summary.answers

    @cached_property
    def posterior(self) -> "DataTree":
        with self._computing():
            return data_tree(self._fits)

    def ask(self, question: str | Mapping[str, Any]) -> Answer:
        named, table = self.spec.questions, self.data.table
        with self._computing(), _explaining_lost_columns():
            answer, own = ask_and_examine(self._fits, question, named, table)
            if self.summary.format <= 2:
                own = earlier_questions.findings_as_judged(answer, own, self._fits.model)
            refuse_distorted(own)
            return with_findings(answer, named, self.summary.findings, notices(own, self.words))

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.spec, self._fits.model)

    @cached_property
    def spec(self) -> Spec:
        if changes := changes_in(self.folder, INPUTS):
            raise SpecError(*(Problem(change, RESTORE) for change in changes))
        return self.spec_with(())

    def spec_with(self, settings: Sequence[str]) -> Spec:
        return load_spec(self.folder / "spec.yaml", settings)

    @cached_property
    def data(self) -> Data:
        spec = self.spec
        with reading(self.folder, DATA_FILE):
            return EARLIER_TABLES.get(self.summary.format, read_data)(spec)

    @cached_property
    def stored_fits(self) -> StoredFits:
        with reading(self.folder, "posterior.nc"):
            return StoredFits(self.summary.format, netcdf.read(self.folder / "posterior.nc"))

    def require_draws(self) -> None:
        """Refuses a `posterior.nc` that is damaged, or that is not of this spec's model."""
        _ = self._cases

    def __repr__(self) -> str:
        return f"<Stored results in {self.folder}>"

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """Stored numbers can each be possible, and together be no model that a run could fit."""
        try:
            with computing(self.workers.jobs):
                yield
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            fact = f"the model in {self.folder / 'posterior.nc'} cannot be computed ({error!r})"
            raise mistake(fact, f"if it was edited, {RESTORE}") from error

    @cached_property
    def _cases(self) -> list[tuple[Case, Posterior | None]]:
        spec, data = self.spec, self.data
        with reading(self.folder, "posterior.nc"):
            return self.stored_fits.cases(spec, data)

    @cached_property
    def _fits(self) -> Fits:
        return fitted(self._cases, self.workers)


@contextmanager
def _explaining_lost_columns() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        problems = (
            replace(each, remedy=f"{each.remedy}. {ONLY_USED}")
            if isinstance(each, UnknownColumn)
            else each
            for each in error.problems
        )
        raise type(error)(*problems) from error


@contextmanager
def reading(folder: Path, name: str) -> Iterator[None]:
    """Parsers fail on a damaged file in more ways than can be listed."""
    try:
        yield
    except (SpecError, MemoryError):
        raise
    except Exception as error:
        raise mistake(f"{name} in {folder} is missing or damaged", RESTORE) from error


def read_folder(folder: Path, workers: Workers) -> Stored:
    _require_manifest(folder)
    path = folder / "answers.json"
    with reading(folder, path.name):
        record = json.loads(path.read_bytes() if path.is_file() else "")
        if record["format"] > FORMAT:
            fact = f"{folder} has format {record['format']}, and this release reads up to {FORMAT}"
            raise mistake(fact, "upgrade bayesspec")
        return Stored(folder, record, Summary.model_validate(record), workers)


def changes_in(folder: Path, names: tuple[str, ...] | None = None) -> list[str]:
    """In words, each file that is no longer as the run wrote it."""
    manifest = _require_manifest(folder)
    written = [name for name in sorted({*manifest, *ALWAYS_WRITTEN}) if not names or name in names]
    changed = [name for name in written if not is_as_written(folder / name, manifest.get(name))]
    if "spec.yaml" not in changed:
        pinned = _pinned_data(load_spec(folder / "spec.yaml"))
        changed += [name for name, sha256 in pinned.items() if manifest.get(name) != sha256]
    return [
        f"{CHANGES.get(name, 'a file changed')} since the run: {name} was edited"
        if (folder / name).is_file()
        else f"{name} is missing from {folder}"
        for name in dict.fromkeys(changed)
    ]


def _pinned_data(spec: Spec) -> dict[str, str | None]:
    """The hashes that the spec states. It may read no file from outside its folder."""
    files: dict[str, FileSpec] = {DATA_FILE: spec.data}
    if spec.forecast and spec.forecast.file:
        files[FORECAST_FILE] = spec.forecast
    if spec.data.join or any(source.file != name for name, source in files.items()):
        raise mistake("spec.yaml names data other than its results folder's own", RESTORE)
    return {name: source.sha256 for name, source in files.items()}


def _require_manifest(folder: Path) -> dict[str, str]:
    for name in sorted(OUR_NAMES):
        if os.path.islink(folder / name):  # noqa: PTH114 (as below)
            raise mistake(
                f"{name} in {folder} is a link, and results may read no file but their own",
                "if you trust what it points to, put a copy of that in its place",
            )
    if manifest := read_manifest(folder):
        return manifest
    is_folder = os.path.isdir(folder)  # noqa: PTH112 (pathlib raises on a name that is too long)
    fact = f"it has no valid {MANIFEST}" if is_folder else "there is no such folder"
    raise mistake(
        f"{folder} is not a results folder: {fact}",
        "name the folder that `bayesspec run` wrote, such as ty_cobb.results",
    )
