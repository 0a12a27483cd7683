"""The content of `answers.json`."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from bayesspec.analysis.run import Run
from bayesspec.analysis.scoring import MODEL, Backtest
from bayesspec.analysis.study import Study
from bayesspec.checks.findings import Finding
from bayesspec.checks.new_groups import new_groups
from bayesspec.report.words.findings.notices import Notice, notices, reason
from bayesspec.report.words.vocabulary import Vocabulary

FORMAT = 3


def record(run: Run) -> dict[str, Any]:
    study, source = run.study, run.data.source
    found = {
        "format": FORMAT,
        "title": run.title,
        "engine": study.engine,
        "status": run.status,
        "rows": study.fits.rows,
        "seed": run.spec.inference.seed,
        "versions": run.versions,
        "data": {"name": source.name, "sha256": source.sha256},
    }
    found |= run.data.to_json() | _study(study, run.findings) | {"status": run.status}
    if run.alternatives:
        scores = {name: _finite(vars(loo)) for name, loo in run.loo.items()}
        found["loo"] = scores.get(None)
        found["alternatives"] = {
            name: _study(other, other.findings) | {"loo": scores.get(name)}
            for name, other in run.alternatives.items()
        }
    if run.backtest:
        found["backtest"] = {name: _scores(run.backtest, name) for name in run.backtest.scores}
    return found


def _scores(backtest: Backtest, name: str) -> dict[str, Any]:
    forecaster, score = backtest.forecasters[name], vars(backtest.scores[name])
    absent = {"log_score", "coverage"} - forecaster.numbers.keys()
    absent |= {"verdict"} if name == MODEL else set()
    found = {"kind": forecaster.kind, "rows": len(backtest.observed), **score}
    found["mcse"] = float(forecaster.mcse)
    return _finite({key: value for key, value in found.items() if key not in absent})


def notices_of(study: Study, findings: Iterable[Finding]) -> tuple[Notice, ...]:
    return notices(findings, Vocabulary.of(study.spec, study.model))


def json_text(content: Mapping[str, Any]) -> str:
    """Indented, unless that would make a large file several times larger and slower to write."""
    compact = json.dumps(content, allow_nan=False)
    return (json.dumps(content, indent=2) if len(compact) < 200_000 else compact) + "\n"


def _study(study: Study, findings: Iterable[Finding]) -> dict[str, Any]:
    posteriors = [fit.posterior for fit in study.fits]
    found: dict[str, Any] = {
        "engine": study.engine,
        "approximate": study.is_approximate,
        "status": study.status,
        "interval": study.spec.inference.interval,
        "draws": min(posterior.draws for posterior in posteriors),
        "batches": min(len(posterior.batches) for posterior in posteriors),
        "answers": {name: answer.to_json() for name, answer in study.answers.items()},
        "findings": [notice.to_json() for notice in notices_of(study, findings)],
    }
    if study.forecasts:
        found["new_groups"] = new_groups(study.findings)
    if study.scores:
        found["scores"] = {name: _finite(scores) for name, scores in study.scores.items()}
    if study.spec.model.separately:
        found["groups"] = len(study.fits)
        found["left_out"] = [
            {
                "id": {out.group.column: out.group.value},
                "failed": out.has_failed,
                "reason": reason(out),
            }
            for out in study.left_out
        ]
        return found
    found["parameters"] = {k: _finite(row) for k, row in study.parameters.items()}
    (posterior,) = posteriors
    seen = vars(posterior.diagnostics) | {"converged": posterior.is_trusted}
    return found | {"diagnostics": _finite(seen)}


def _finite(numbers: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in numbers.items()
    }
