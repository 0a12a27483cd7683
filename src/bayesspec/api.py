"""The Python API, which the command line also uses."""

import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesspec.analysis.backtest import Round, plan_backtest
from bayesspec.analysis.contrasts import refuse_distorted
from bayesspec.analysis.groups import group_columns
from bayesspec.analysis.plan import Plan, make_plans
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.run import Run, carry_out
from bayesspec.analysis.study import Study, ask_and_examine
from bayesspec.checks.findings import Status
from bayesspec.checks.loo import Loo
from bayesspec.data.dataset import Data, read_data
from bayesspec.data.words import refuse_unknown_names
from bayesspec.engines import registry
from bayesspec.errors import SpecError, listed, mistake
from bayesspec.model.model import Model
from bayesspec.questions.answer import Answer, data_frame
from bayesspec.report.words.findings.notices import Notice, with_findings
from bayesspec.runtime.threads import computing
from bayesspec.runtime.workers import Workers
from bayesspec.spec.load import load_spec
from bayesspec.spec.schema import Spec
from bayesspec.store.inference_data import data_tree
from bayesspec.store.record import notices_of, record
from bayesspec.store.write import write_results

if TYPE_CHECKING:
    import bambi
    import pymc
    from pandas import DataFrame
    from xarray import DataTree

    from bayesspec.checks.agreement import Verdict
    from bayesspec.checks.calibration import Calibration
    from bayesspec.store.read import Stored

__all__ = [
    "Experiment",
    "Result",
    "SpecError",
    "calibrate",
    "load",
    "open_results",
    "run",
    "verify",
]

type Folder = str | PathLike[str]
type Paths = Folder | Iterable[Folder]
type Frame = Any  # a pandas or Polars DataFrame, or an Arrow table
type SpecLike = str | PathLike[str] | Mapping[str, Any] | Experiment


@dataclass(frozen=True)
class Experiment:
    """A valid spec. Its data are read when they are needed."""

    spec: Spec

    def with_data_file(self, path: str | PathLike[str]) -> "Experiment":
        """The same spec, reading another file. A relative path starts from the working folder."""
        source = {"file": str(Path(path).absolute()), "rows": (), "sha256": None}
        data = self.spec.data.model_copy(update=source)
        return Experiment(self.spec.model_copy(update={"data": data}).allowing([path]))

    def check(
        self, data: Frame | None = None
    ) -> tuple[Data, Plan, dict[str, Plan], tuple[Round, ...]]:
        """Reads the data and checks the models, the questions and any back-test; fits nothing."""
        with computing():
            table = read_data(self.spec, data)
            refuse_unknown_names(self.spec, table.table)
            main, alternatives = make_plans(self.spec, table)
            return table, main, alternatives, plan_backtest(main, table)

    def to_pymc(self, data: Frame | None = None) -> "pymc.Model":
        model = self._model("pymc", data)  # A mistake need not wait for PyMC to load.
        from bayesspec.engines.nuts.pymc import build

        return build(model)

    def to_bambi(self, data: Frame | None = None, category: str | None = None) -> "bambi.Model":
        """Under `categories`, each `category` is a model: its count in the trials that are left."""
        model = self._model("bambi", data)
        if model.links and category not in model.links:
            raise mistake(
                "in Bambi, each of the `categories` that has parameters is a model of its own",
                f"pass one of {listed(model.links)} as `category`, or use `to_pymc()` for all",
            )
        if category is not None and not model.links:
            raise mistake("this spec has no `categories`", "leave out `category`")
        from bayesspec.engines.nuts.bambi import build

        return build(model, self.spec.data) if category is None else build(model.links[category])

    def _model(self, engine: str, data: Frame | None) -> Model:
        if self.spec.model.separately:
            raise mistake(
                "with `separately` there is one model for each group",
                "remove `model.separately`, and pass one group's rows as `data`",
            )
        model = self.check(data)[1].example.learning
        registry.choose(model, engine)
        return model


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. Nothing is written until `save`."""

    run: Run
    jobs: int | None = None

    @property
    def spec(self) -> Spec:
        return self.run.spec

    @property
    def title(self) -> str:
        return self.run.title

    @property
    def data(self) -> Data:
        return self.run.data

    @property
    def study(self) -> Study:
        return self.run.study

    @property
    def alternatives(self) -> Mapping[str, Study]:
        return self.run.alternatives

    @property
    def answers(self) -> Mapping[str, Answer]:
        return self.run.answers

    @property
    def status(self) -> Status:
        return self.run.status

    @cached_property
    def findings(self) -> tuple[Notice, ...]:
        return notices_of(self.study, self.run.findings)

    @property
    def loo(self) -> Mapping[str | None, Loo]:
        """By alternative, for those with the main model's rows and outcome. Its key is None."""
        return self.run.loo

    @cached_property
    def estimates(self) -> "DataFrame":
        assert self.study.estimates is not None
        return _frame(self.study.estimates)

    @cached_property
    def forecasts(self) -> "DataFrame | None":
        return _frame(self.study.forecasts) if self.study.forecasts else None

    @cached_property
    def backtest(self) -> "DataFrame | None":
        """Every forecast of the back-test, as in `backtest.csv`."""
        return data_frame({}, self.run.backtest.columns) if self.run.backtest else None

    @cached_property
    def backtest_scores(self) -> "DataFrame | None":
        """A line for each forecaster, under its name."""
        from pandas import DataFrame

        scores = self._record.get("backtest")
        return DataFrame.from_dict(scores, orient="index") if scores else None

    @cached_property
    def groups(self) -> "DataFrame | None":
        return data_frame({}, group_columns(self.study.groups)) if self.study.groups else None

    @cached_property
    def posterior(self) -> "DataTree":
        with computing(self.jobs):
            return data_tree(self.study.fits)

    def ask(self, question: str | Mapping[str, Any]) -> Answer:
        """Answers a new question, written as in a spec, from the same draws. It has `findings`."""
        named, table = self.spec.questions, self.data.table
        with computing(self.jobs):
            answer, own = ask_and_examine(self.study.fits, question, named, table)
        refuse_distorted(own)
        return with_findings(answer, named, self.findings, notices_of(self.study, own))

    def to_json(self) -> dict[str, Any]:
        """The content of `answers.json`."""
        return self._record

    def to_text(self, verbose: bool = False) -> str:
        """What `bayesspec run` prints."""
        from bayesspec.report.terminal.result import result_text

        return result_text(self.run, verbose)

    def to_html(self) -> str:
        """The content of `report.html`."""
        from bayesspec.analysis.exhibits import exhibit
        from bayesspec.report.page.render import render

        with computing(self.jobs):
            return render(self.run, exhibit(self.run))

    def save(self, folder: Folder, report: bool = True) -> Path:
        """Writes the results folder, whole or not at all.

        A fault in drawing the page must not cost the fit, so it gives a warning and no page.
        """
        path, page, fault = Path(folder), None, ""
        try:
            page = self.to_html() if report else None
        except SpecError as error:
            fault = error.problems[0].fact
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
        with computing(self.jobs):
            write_results(path, self.run, self._record, page)
        if fault:
            warnings.warn(
                f"{path} has every result but report.html, which could not be drawn ({fault}). "
                "That is a fault in bayesspec: please report it, with the spec",
                stacklevel=2,
            )
        return path

    @cached_property
    def _record(self) -> dict[str, Any]:
        with computing(self.jobs):
            return record(self.run)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's, and the notebook's from the page.
        sandbox, style = "allow-scripts allow-downloads", "width: 100%; height: 720px; border: 0"
        page = escape(self.to_html())
        return f'<iframe sandbox="{sandbox}" style="{style}" srcdoc="{page}"></iframe>'


def _frame(table: RowTable) -> "DataFrame":
    return data_frame({}, table.columns)


def load(spec: SpecLike, settings: Sequence[str] = (), *, allow: Paths = ()) -> Experiment:
    """Validates a spec's file or mapping. Settings are as for `--set`: `model.curve=age`.

    A spec's file reads only what came with it, and the files and folders in `allow`.
    """
    if not isinstance(spec, Experiment):
        spec = Experiment(load_spec(spec if isinstance(spec, Mapping) else Path(spec), settings))
    elif settings:
        raise mistake("a loaded spec takes no more settings", "pass them to the first `load`")
    paths = [allow] if isinstance(allow, str | PathLike) else list(allow)
    return Experiment(spec.spec.allowing(paths)) if paths else spec


def run(
    spec: SpecLike,
    data: Frame | None = None,
    *,
    allow: Paths = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Fits a spec and answers its questions. `data` replaces the spec's file or rows."""
    workers, checked = Workers(jobs, scheduler), load(spec, allow=allow).check(data)
    with computing(jobs):
        return Result(carry_out(*checked, workers), jobs)


def open_results(folder: Folder, *, jobs: int | None = None) -> "Stored":
    """A stored run: its `.answers` as saved, `.posterior`, and `.ask(...)` for new questions."""
    from bayesspec.store.read import read_folder

    return read_folder(Path(folder), Workers(jobs))


def verify(
    folder: Folder,
    engine: str | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "Verdict":
    """Checks that a results folder is unedited, and that a fit with a fresh seed agrees with it."""
    from bayesspec.store.verify import verify_folder

    settings = [f"inference.seed={secrets.randbelow(2**31) if seed is None else seed}"]
    if engine:  # It may be unable to fit the alternatives.
        settings += [f"inference.engine={engine}", "alternatives=null"]
    with computing(jobs):
        return verify_folder(Path(folder), settings, Workers(jobs, scheduler))


def calibrate(
    spec: SpecLike,
    data: Frame | None = None,
    *,
    allow: Paths = (),
    simulations: int = 200,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "Calibration":
    """Simulates data from the spec's model, refits, and sees whether the truth is recovered."""
    from bayesspec.checks.calibration import simulate_and_refit

    workers, plan = Workers(jobs, scheduler), load(spec, allow=allow).check(data)[1]
    with computing(jobs):
        return simulate_and_refit(plan.example.learning, plan.spec.inference, simulations, workers)
