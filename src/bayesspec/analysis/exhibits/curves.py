"""Curves to draw: the population's along a predictor, one for each level, and each row's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits.groupings import Along, along, is_time, switches
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.row_table import of_every_row
from bayesspec.analysis.run import Run
from bayesspec.analysis.study import CurveLine, Study
from bayesspec.analysis.tables import curve_line
from bayesspec.model.population import curve_columns, factors
from bayesspec.questions.summaries import Columns, join_columns

MOST_TRENDS, MOST_LEVELS, FEWEST_IN_A_SERIES = 2, 6, 5


@dataclass(frozen=True)
class Trend:
    """Rows along one column. Without `lines` they are one series, which has its own curve."""

    along: Along
    lines: Mapping[str, CurveLine]  # by level of `factor`, or one under ""
    factor: str = ""
    levels: NDArray | None = None  # each row's, as a position in `lines`
    aliases: Mapping[float, str] | None = None  # the id at each value, as an age has its year
    alias_name: str = ""


def trends(study: Study) -> Iterator[Trend]:
    fit = study.fits.only
    if fit is None or study.estimates is None:
        return
    lines = {line.predictor: line for line in study.curves if line.at.dtype != object}
    # Along a column that only groups' own terms use, the population's curve is flat.
    drawn = [n for n, line in lines.items() if len(line.at) > 2 and np.ptp(line.numbers["curve"])]
    series = _series(study, drawn)
    if series:
        yield Trend(series, {})
    others = [name for name in drawn if not series or name != series.name]
    for name in others[: MOST_TRENDS - bool(series)]:
        if column := along(study, name):
            yield _by_level(fit, column, lines[name]) or _plain(study, column, lines[name])


def _series(study: Study, predictors: Sequence[str]) -> Along | None:
    """A time at which no two rows lie, unless the curve runs along something else."""
    assert study.estimates is not None
    # Estimates with standard errors are studies, which may only happen to be named by their years.
    ids = () if "se" in study.estimates.data else study.estimates.names
    for name in predictors or ids:
        column = along(study, name)
        if column and is_time(study, column):
            count = len(column.fitted)
            if len(np.unique(column.fitted)) == count >= FEWEST_IN_A_SERIES:
                return column
    return None


def _plain(study: Study, column: Along, line: CurveLine) -> Trend:
    assert study.estimates is not None
    (name, ids), *others = study.estimates.names.items()
    own = None if others or name == column.name else along(study, name)
    if own and is_time(study, own) and len(np.unique(column.fitted)) == len(ids):
        aliases = dict(zip(column.fitted.tolist(), ids, strict=True))
        return Trend(column, {"": line}, aliases=aliases, alias_name=name)
    return Trend(column, {"": line})


def _by_level(fit: Fit, column: Along, line: CurveLine) -> Trend | None:
    """A line for each level of the first factor, or yes-or-no column, that has only a few."""
    model, table = fit.model, fit.model.rows.table
    two_valued = switches(model)
    for name in [*factors(model), *two_valued]:
        codes, levels = table.levels(name)
        if (
            len(levels) <= MOST_LEVELS
            and np.isin(range(len(levels)), codes[model.informative]).all()
        ):
            cells = table.numbers(name) if name in two_valued else table.labels(name)
            lines = {
                level: _line(fit, line, {name: cells[codes == code][:1]})
                for code, level in enumerate(levels)
            }
            return Trend(column, lines, name, codes)
    return None


def _line(fit: Fit, line: CurveLine, held: Mapping[str, NDArray]) -> CurveLine:
    """A fit's curve at the points of `line`; level, if it does not use that predictor."""
    count, is_used = len(line.at), line.predictor in curve_columns(fit.model)[0]
    chosen = {line.predictor: line.at} if is_used else {}
    found = curve_line(fit, chosen | {k: np.repeat(cell, count) for k, cell in held.items()})
    numbers = {name: np.resize(values, count) for name, values in found.items()}
    return CurveLine(None, line.predictor, line.at, numbers)


def rival_lines(run: Run, trends: Sequence[Trend]) -> dict[str | None, CurveLine]:
    """The first curve under each model that has another one. The main model's is under None."""
    first = next((trend.along.name for trend in trends), None)
    lines = [line for line in run.study.curves if line.predictor == first]
    others = run.alternatives.items() if lines else ()
    rivals = [(name, s.fits[0]) for name, s in others if _is_rival(s, run.study, str(first))]
    drawn = [(name, _line(fit, lines[0], {})) for name, fit in rivals[: MOST_LEVELS - 1]]
    return dict([(None, lines[0]), *drawn]) if drawn else {}


def _is_rival(other: Study, main: Study, column: str) -> bool:
    """Whether it has another curve for the same rows. One with levels of `column` has no line."""
    has_same_rows = other.spec.data == main.spec.data and not other.fits.column
    has_line = all(column not in curve_columns(each.model)[1] for each in (other, main))
    return has_same_rows and has_line and other.spec.model.curve != main.spec.model.curve


def bands(study: Study) -> Columns:
    """The interval of the curve at each row, group terms and all."""
    assert study.estimates is not None
    found = [study.estimates.numbers]
    if study.model.family.scales:
        found = [
            of_every_row(fit.asker(), "curve", "fitted", with_spread=True) for fit in study.fits
        ]
    return join_columns([{end: own[end] for end in ("lower", "upper")} for own in found])
