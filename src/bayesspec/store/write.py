"""The files of a results folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesspec.analysis.groups import group_columns
from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.data.dates import date_texts
from bayesspec.data.store import csv_bytes, stored
from bayesspec.errors import printable
from bayesspec.questions.answer import side_by_side
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.report.words.model import prior_lines
from bayesspec.spec.load import dump_spec
from bayesspec.spec.schema import Spec
from bayesspec.store import netcdf
from bayesspec.store.folder import write_folder
from bayesspec.store.record import json_text


def write_results(folder: Path, run: Run, record: Mapping[str, Any], page: str | None) -> None:
    study = run.study
    spec, files = stored(run.spec, run.data)
    files["spec.yaml"] = _spec_text(spec, study).encode(errors="replace")
    files["answers.json"] = json_text(record).encode()
    files["curve.csv"] = _csv(_curve_columns(study), study)
    for name, table in (("estimates.csv", study.estimates), ("forecasts.csv", study.forecasts)):
        if table:
            files[name] = _csv(table.columns, study)
    if run.backtest:
        files["backtest.csv"] = _csv(run.backtest.columns, study)
    if study.groups:
        files["groups.csv"] = _csv(group_columns(study.groups), study)
    if page is not None:
        files["report.html"] = page.encode(errors="replace")
    write_folder(folder, {**files, "posterior.nc": lambda path: netcdf.write(path, run)})


def _spec_text(spec: Spec, study: Study) -> str:
    """Default hyperpriors are comments: stated, they would bind every group and alternative."""
    model = study.model
    filled = spec.model.model_copy(
        update={"prior": spec.model.prior or model.family_name, "curve": spec.model.curve}
    )
    text = dump_spec(spec.model_copy(update={"model": filled}))
    if spec.model.separately or model.is_fixed:
        return text
    lines = [f"#   {printable(line.subject())}: {line.prior}\n" for line in prior_lines(model)]
    return f"{text}\n# The priors in force, defaults included:\n{''.join(lines)}"


def _csv(columns: Columns, study: Study) -> bytes:
    if study.is_approximate:
        rows = len(next(iter(columns.values())))
        columns = columns | {"approximation": np.full(rows, study.engine, object)}
    return csv_bytes(columns)


def _curve_columns(study: Study) -> Columns:
    """One block of rows for each predictor. A blank predictor is at its typical value."""
    predictors = [name for name in dict.fromkeys(line.predictor for line in study.curves) if name]
    group, parts = study.spec.model.separately, []
    table = study.model.rows.table
    for line in study.curves:
        names = {str(group): np.full(len(line.at), line.group, object)} if group else {}
        blank = np.full(len(line.at), "", object)
        is_date = line.predictor and table.column(line.predictor).kind == "date"
        at = np.array(date_texts(line.at), object) if is_date else line.at
        names |= {name: at if name == line.predictor else blank for name in predictors}
        parts.append(side_by_side(names, line.numbers))
    return join_columns(parts)
