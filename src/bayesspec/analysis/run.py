"""The finished value of a run, which the report formats and the store writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from math import nan
from platform import python_version

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis import study
from bayesspec.analysis.backtest import Round, run_backtest
from bayesspec.analysis.conclusions import aligned, differences
from bayesspec.analysis.forecast import are_same_outcomes, shares_units
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.scoring import Backtest
from bayesspec.analysis.study import Study
from bayesspec.checks.findings import Finding, Status, caution, status_of
from bayesspec.checks.loo import Loo, Pointwise, compare, examine_loo
from bayesspec.checks.omissions import examine_steps
from bayesspec.data.dataset import Data
from bayesspec.messages import Message
from bayesspec.questions.answer import Answer
from bayesspec.questions.summaries import Columns
from bayesspec.runtime.workers import Workers
from bayesspec.spec.schema import Spec


@dataclass(frozen=True, repr=False)
class Run:
    data: Data
    study: Study
    alternatives: Mapping[str, Study]
    backtest: Backtest | None = None

    @property
    def spec(self) -> Spec:
        return self.study.spec

    @property
    def title(self) -> str:
        return str(self.spec.title or "") or Message(
            "Estimates from {file}", file=self.data.source.name
        )

    @property
    def answers(self) -> Mapping[str, Answer]:
        return self.study.answers

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those of the data and the main model, and any failure of an alternative."""
        doubts = [
            caution("alternative", name=name, finding=finding)
            for name, other in self.alternatives.items()
            for finding in other.findings
            if finding.level == "failed"
        ]
        doubts += self.backtest.findings if self.backtest else ()
        doubts += examine_loo(self.loo, self._scored)
        return (*examine_steps(self.data, self.spec.data), *self.study.findings, *doubts)

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    @property
    def studies(self) -> Mapping[str | None, Study]:
        """The main model, under the key None, and then its alternatives."""
        return dict([(None, self.study), *self.alternatives.items()])

    def dissent(self, question: str) -> dict[str, tuple[Columns, NDArray]]:
        """The trusted alternatives that would put a reader's conclusion in doubt.

        Each has its numbers for the answer's entries, and the entries that change, the most first.
        """
        answer = self.answers[question].shown
        found: dict[str, tuple[Columns, NDArray]] = {}
        for name, other in self.alternatives.items():
            if question in other.answers and other.status != "failed":
                own = aligned(answer, [other.answers[question].shown])
                changed = np.flatnonzero(differences(answer, own, self.spec.inference.interval)[1])
                shift = np.abs(own["value"] - answer.columns["value"])[changed]
                found |= {name: (own, changed[np.argsort(-shift)])} if changed.size else {}
        return found

    @cached_property
    def loo(self) -> Mapping[str | None, Loo]:
        """By alternative, for those with the main model's rows and outcome. Its key is None."""
        failed = [name for name, each in self.studies.items() if each.status == "failed"]
        return compare(self._scored, None, failed)

    @property
    def _scored(self) -> dict[str | None, Pointwise]:
        return {name: each.loo for name, each in self.studies.items() if each.loo}

    @cached_property
    def rival_scores(self) -> Mapping[str, Mapping[str, float]]:
        """The held-out scores of the alternatives that forecast the main model's outcomes."""
        main, found = self.study, {}
        for name, other in self.alternatives.items():
            if other.scores and main.forecasts and other.forecasts:
                outcomes = (each.numbers["observed"] for each in (main.forecasts, other.forecasts))
                if are_same_outcomes(*outcomes):
                    withheld = {} if shares_units(main.spec, other.spec) else {"log_score": nan}
                    found[name] = other.scores["model"] | withheld
        return found

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of Python, and of the packages that the draws depend on."""
        fits = (fit for each in self.studies.values() for fit in each.fits)
        used = (name for fit in fits for name in fit.posterior.capabilities.packages)
        names = dict.fromkeys(["bayesspec", "numpy", "scipy", *used])
        return {"python": python_version()} | {name: version(name) for name in names}


def carry_out(
    data: Data,
    main: Plan,
    alternatives: Mapping[str, Plan],
    rounds: Sequence[Round],
    workers: Workers,
    with_tables: bool = True,
) -> Run:
    first, *others = study.carry_out([main, *alternatives.values()], workers, with_tables)
    backtest = run_backtest(main, rounds, workers)
    return Run(data, first, dict(zip(alternatives, others, strict=True)), backtest)
