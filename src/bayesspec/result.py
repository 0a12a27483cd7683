"""What a run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesspec.analysis.study import RowTable, Study, ask_fits
from bayesspec.checks.findings import Finding, Status, status_of
from bayesspec.checks.loo import Loo, compare
from bayesspec.data.dataset import Data
from bayesspec.questions.answer import Answer, data_frame
from bayesspec.runtime.threads import computing
from bayesspec.spec.schema import Spec
from bayesspec.store import netcdf
from bayesspec.store.record import record
from bayesspec.store.write import write_results

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


@dataclass(frozen=True, repr=False)
class Result:
    data: Data
    study: Study
    alternatives: Mapping[str, Study]
    jobs: int | None = None

    @property
    def spec(self) -> Spec:
        return self.study.spec

    @property
    def title(self) -> str:
        return str(self.spec.title or f"Estimates from {self.data.source.name}")

    @property
    def answers(self) -> Mapping[str, Answer]:
        return self.study.answers

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those of the main model, and any that says an alternative's fit is in doubt."""
        doubts = [
            Finding("caution", "alternative", f"In the alternative {name}: {f.message}", f.help)
            for name, study in self.alternatives.items()
            for f in study.findings
            if f.level == "failed"
        ]
        return (*self.study.findings, *doubts)

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    @property
    def studies(self) -> Mapping[str | None, Study]:
        """The main model, under the key None, and then its alternatives."""
        return dict([(None, self.study), *self.alternatives.items()])

    @cached_property
    def loo(self) -> Mapping[str | None, Loo]:
        """By alternative, for those with the main model's rows and outcome. Its key is None."""
        scored = {name: study.loo for name, study in self.studies.items() if study.loo}
        return compare(self.study.loo, scored) if self.study.loo else {}

    @cached_property
    def estimates(self) -> "DataFrame":
        return _frame(self.study.estimates)

    @cached_property
    def forecasts(self) -> "DataFrame | None":
        return _frame(self.study.forecasts) if self.study.forecasts else None

    @cached_property
    def posterior(self) -> "DataTree":
        with computing(self.jobs):
            return netcdf.data_tree(self.study.fits)

    def ask(self, question: str | Mapping[str, Any]) -> Answer:
        """Answers a new question, written as in a spec, from the same draws."""
        with computing(self.jobs):
            return ask_fits(self.study.fits, question)

    def to_json(self) -> dict[str, Any]:
        """The content of `answers.json`."""
        return self._record

    @cached_property
    def _record(self) -> dict[str, Any]:
        with computing(self.jobs):
            return record(self)

    def to_html(self) -> str:
        """The content of `report.html`."""
        from bayesspec.report.page import render

        with computing(self.jobs):
            return render(self)

    def save(self, folder: str | PathLike[str], report: bool = True) -> Path:
        """Writes the results folder, whole or not at all."""
        with computing(self.jobs):
            return write_results(self, Path(folder), report)

    def __repr__(self) -> str:
        from bayesspec.report.terminal import result_text

        return result_text(self)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's, and the notebook's from the page.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'


def _frame(table: RowTable | None) -> "DataFrame":
    assert table is not None
    return data_frame(table.names, table.numbers)
