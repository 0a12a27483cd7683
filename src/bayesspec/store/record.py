"""The content of `answers.json`."""

import json
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from bayesspec.analysis.study import Study
from bayesspec.analysis.tables import parameter_table
from bayesspec.engines.registry import NUTS_ENGINES

if TYPE_CHECKING:
    from bayesspec.result import Result

FORMAT = 1


def record(result: "Result") -> dict[str, Any]:
    study, source = result.study, result.data.source
    found = {
        "format": FORMAT,
        "title": result.title,
        "engine": study.engine,
        "status": result.status,
        "rows": sum(len(fit.model.rows) for fit in study.fits),
        "seed": result.spec.inference.seed,
        "versions": versions(result),
        "data": {"name": source.name, "sha256": source.sha256},
    }
    found |= _study(study) | {"status": result.status}
    found["findings"] = [finding.to_json() for finding in result.findings]
    if result.alternatives:
        scores = {name: _finite(vars(loo)) for name, loo in result.loo.items()}
        found["loo"] = scores.get(None)
        found["alternatives"] = {
            name: _study(other) | {"loo": scores.get(name)}
            for name, other in result.alternatives.items()
        }
    return found


def versions(result: "Result") -> dict[str, str]:
    studies = (result.study, *result.alternatives.values())
    engines = {fit.posterior.engine for study in studies for fit in study.fits}
    names = ["bayesspec", "numpy", "scipy"]
    if engines & {*NUTS_ENGINES}:
        names += ["pymc", "pytensor", "nutpie", *engines & {"bambi"}]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def json_text(content: Mapping[str, Any]) -> str:
    """Indented, unless that would make a large file several times larger and slower to write."""
    compact = json.dumps(content, allow_nan=False)
    return (json.dumps(content, indent=2) if len(compact) < 200_000 else compact) + "\n"


def _study(study: Study) -> dict[str, Any]:
    posteriors = [fit.posterior for fit in study.fits]
    found: dict[str, Any] = {
        "engine": study.engine,
        "approximate": study.is_approximate,
        "status": study.status,
        "interval": study.spec.inference.interval,
        "draws": min(posterior.draws for posterior in posteriors),
        "batches": min(len(posterior.batches) for posterior in posteriors),
        "answers": {name: answer.to_json() for name, answer in study.answers.items()},
        "findings": [finding.to_json() for finding in study.findings],
    }
    if study.scores:
        found["scores"] = {name: _finite(scores) for name, scores in study.scores.items()}
    if study.spec.model.separately:
        found["groups"] = len(study.fits)
        found["left_out"] = [
            {
                "id": {out.group.column: out.group.value},
                "failed": out.has_failed,
                "reason": out.reason,
            }
            for out in study.left_out
        ]
        return found
    found["parameters"] = {k: _finite(row) for k, row in parameter_table(study.fits[0]).items()}
    return found | {"diagnostics": _finite(vars(posteriors[0].diagnostics))}


def _finite(numbers: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in numbers.items()
    }
