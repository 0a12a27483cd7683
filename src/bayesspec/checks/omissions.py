"""Findings about rows that the fit does not learn from."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, caution, note
from bayesspec.data.dataset import Data
from bayesspec.data.record import Step
from bayesspec.language.nodes import Operation
from bayesspec.language.parse import parse
from bayesspec.model.model import Model
from bayesspec.spec.schema import DataSpec

MOST = 0.5
CUTS = {"<", "<=", ">", ">="}


def examine_steps(data: Data, spec: DataSpec) -> Iterator[Finding]:
    """Every step is listed anyway. These left out enough rows to bias the answers."""
    yield from (caution("loss", loss=loss) for loss in data.losses)
    for step in data.steps:
        left_out = step.rows_before - step.rows_after - step.blanks
        if left_out > MOST * step.rows_before and _is_a_cut(step, spec):
            yield caution("most left out", step=step.name, rows=left_out, of=step.rows_before)


def _is_a_cut(step: Step, spec: DataSpec) -> bool:
    """A `where` that names what it keeps, such as a player or a year, loses nothing meant."""
    if step.name != "where" or spec.where is None:
        return step.name == "skip"
    nodes = parse(spec.where).walk() if any(cut in spec.where for cut in "<>≤≥") else ()
    operators = {node.operator for node in nodes if isinstance(node, Operation)}
    return bool(operators & CUTS) and not operators & {"==", "in"}


def examine_rows(models: list[Model], labels: NDArray) -> Iterator[Finding]:
    """`labels` are those of all the models' rows."""
    sizes = np.concatenate([model.rows.size for model in models])
    observed, key = int(np.sum(sizes > 0)), models[0].outcome.keys[1]
    if 0 < observed < len(sizes):
        yield note("no outcome", rows=Some.of(labels[~(sizes > 0)], len(sizes)), key=key)
    if (informative := sum(len(model.informative) for model in models)) < observed:
        yield note("learn from", rows=informative, of=observed)
