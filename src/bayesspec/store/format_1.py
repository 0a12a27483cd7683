"""Converts format 1, which stored no design and no defaults, to what release 0.1 meant by it.

Nothing here may follow a change in data/ or model/. tests/store/format_1 holds it to the
release's numbers.
"""

import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayesspec.data.cells import number_in, unescape
from bayesspec.data.column import Column
from bayesspec.data.dataset import Data
from bayesspec.data.reading.sheet import ROW_NUMBER
from bayesspec.data.record import Source
from bayesspec.data.rows import Rows
from bayesspec.data.store import DATA_FILE, FORECAST_FILE
from bayesspec.data.table import Table
from bayesspec.errors import Place
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.likelihood.outcomes import likelihood_of
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import Hyperpriors, apply_stated
from bayesspec.model.priors.prior import Belief, Prior
from bayesspec.model.template import ModelTemplate
from bayesspec.model.terms.columns import Predictors
from bayesspec.model.terms.curve import Curve, fit_curve
from bayesspec.spec.schema import FileSpec, Spec

WIDE = 2.5
# For a spec whose stated engine cannot fit the `scatter` that has since become its default.
SHARED_NOISE = "model.scatter=1"


class _PlainColumn(Column):
    """Dates, percentages and prices were text, in cells and in what a spec compares them with."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> Column:
        cells = [unescape(text) for text in texts]
        return cls(np.array([*map(number_in, cells)]), np.array(cells, dtype=object)).retyped()

    def literal(self, text: str, place: Place | None = None) -> Column:
        return self.of([text.strip()])


class _PlainTable(Table):
    def refuse_disguised(self, name: str, place: Place | None, is_ordered: bool = False) -> None:
        """Any text could be levels, and was ordered by the alphabet."""


def data_as_read(spec: Spec) -> Data:
    return read_tables(spec, lambda texts, _: _PlainColumn.of(texts), _PlainTable)


def read_tables(
    spec: Spec, column: Callable[[Sequence[str], str | None], Column], kind: type[Table]
) -> Data:
    """The folder's tables, with every step already taken. `column` takes cells and a format."""

    def table(file: str, source: FileSpec) -> Table:
        csv.field_size_limit(2**30)
        with (spec.folder / file).open(encoding="utf-8-sig", newline="") as lines:
            cells = {unescape(name): texts for name, *texts in zip(*csv.reader(lines), strict=True)}
        columns = {name: column(texts, source.dates.get(name)) for name, texts in cells.items()}
        places = np.arange(1, len(next(iter(cells.values()))) + 1)
        numbers = columns.pop(ROW_NUMBER).numbers.astype(np.intp) if ROW_NUMBER in cells else places
        return kind(columns, file, places + 1, numbers, tuple(columns))

    extra = table(FORECAST_FILE, spec.forecast) if spec.forecast and spec.forecast.file else None
    source = Source(DATA_FILE, spec.data.sha256 or "")
    return Data(table(DATA_FILE, spec.data), extra, (), source, (source,))


def model_as_built(template: ModelTemplate, rows: Rows, noise: float | None) -> Model:
    """All rows had one noise, and typical values were plain means.

    The default prior on `spread` was in units of the noise where that was learned. No prior is any
    longer, so the fit's median `noise` stands in; the stored draws do not depend on that.
    """
    if template.fixed:
        return template.build(rows)
    known = template.learning_rows(rows)[1]
    curve = fit_curve(template.formula, known.table)
    curve = replace(curve, predictors=_at_plain_means(curve.predictors))
    if any(column.term in template.stated for column in curve.common.columns):
        curve = _standardised_one_by_one(curve, known)
    defaults = _default_priors(template.family_name, curve, known, noise)
    priors = apply_stated(defaults, template.spec.hyperpriors, curve, known.table)
    design = curve.design(rows.table)
    return Model(
        rows,
        template.outcome,
        template.family_name,
        curve,
        design,
        priors,
        defaults,
        is_fixed=False,
    )


def _at_plain_means(predictors: Predictors) -> Predictors:
    """An unstated `log(x)` was at the mean of the logs."""
    within = {key: predictors.means[key].clip(*ends) for key, ends in predictors.ranges.items()}
    return replace(predictors, typical={**predictors.typical, **within})


def _standardised_one_by_one(curve: Curve, rows: Rows) -> Curve:
    """A prior on any term turned off the orthogonal basis for them all."""
    common = replace(curve.common, centred_powers=False)
    written = replace(curve, common=common).written_columns(rows.table)
    centre = written.mean(axis=0) * common.has_intercept
    scaling = np.diag(1 / np.sqrt(np.mean((written - centre) ** 2, axis=0)))
    common = replace(common, centre=centre, transform=scaling, to_own_units=scaling)
    return replace(curve, common=common)


def _default_priors(family: str, curve: Curve, rows: Rows, noise: float | None) -> Hyperpriors:
    outcome, design = likelihood_of(rows), curve.design(rows.table)
    s, median_size = _data_scale(rows), float(np.median(rows.size))
    unit = 1.0 if outcome.is_count else WIDE * s
    level = _level(rows) - float(design.offset.mean())
    if curve.common.has_intercept:
        slopes = [Prior("normal", (0.0, unit))] * len(curve.common.columns)
        coefficients = (Prior("student_t", (3.0, level, WIDE * s)), *slopes)
    else:
        shares = design.matrix.mean(axis=0).tolist()
        coefficients = tuple(Prior("normal", (level * share, WIDE * s)) for share in shares)
    scales: dict[str, Belief] = {}
    if names := FAMILIES[family].scales:
        in_units = (noise or s * math.sqrt(median_size)) if outcome.scales else 1.0
        scales[names[0]] = _uniform_shrinkage(family, rows).scaled(in_units)
    if "nu" in names:
        scales["nu"] = Prior("gamma", (2.0, 0.1))
    if outcome.scales:
        scales["noise"] = Prior("half_normal", (unit * math.sqrt(median_size),))
    scales |= {effect.sd: Prior("half_normal", (unit / effect.unit,)) for effect in curve.effects}
    correlations = {term.correlation: 2.0 for term in curve.latents if term.correlation}
    return Hyperpriors(coefficients, scales, correlations)


def _level(rows: Rows) -> float:
    if rows.outcome == "poisson":
        return math.log((rows.y.sum() + 0.5) / rows.size.sum())
    return 0.0 if rows.outcome == "binomial" else float(rows.y.mean())


def _data_scale(rows: Rows) -> float:
    if likelihood_of(rows).is_count:
        return 1.0
    spread = float(np.std(rows.y, ddof=1)) if np.ptp(rows.y) else 0.0
    error = math.sqrt(np.median(rows.size**2)) if rows.outcome == "known-error" else 0.0
    return max(spread, error)


def _uniform_shrinkage(family: str, rows: Rows) -> Prior:
    """The prior under which a row of the median size is shrunk by a uniform share."""
    outcome, median_size = likelihood_of(rows), float(np.median(rows.size))
    if family == "beta":
        return Prior("log_logistic", (median_size, 1.0))
    variance = float(outcome.relative_variance(outcome.pooled(rows.y, rows.size), median_size))
    if family == "gamma":
        return Prior("log_logistic", (1 / variance, 1.0))
    return Prior("log_logistic", (math.sqrt(variance), 2.0))
