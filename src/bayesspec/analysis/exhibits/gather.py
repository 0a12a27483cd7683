"""Everything that the page shows beyond a finished run, as one plain value."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from numpy.typing import NDArray

from bayesspec.analysis.exhibits import curves, distributions, effects, outcomes, standing
from bayesspec.analysis.exhibits.effects import EffectSize
from bayesspec.analysis.exhibits.groupings import Along, GroupedRows, groupings_of, predictors
from bayesspec.analysis.exhibits.trials import Trials, trials
from bayesspec.analysis.prior_alone import PriorAlone, ask_the_prior
from bayesspec.analysis.run import Run
from bayesspec.analysis.study import CurveLine, Study
from bayesspec.questions.answer import Answer
from bayesspec.questions.summaries import Columns

# This keeps a page with hundreds of questions small.
MOST_EXPLAINED = 20
# With more, asking the prior alone would cost as much as the fit, for a very rough answer.
MOST_ROWS_UNDER_THE_PRIOR = 3000


@dataclass(frozen=True)
class Exhibits:
    histograms: Mapping[str, distributions.Histogram]  # by question
    prior_alone: PriorAlone | None
    learning: tuple[distributions.Learning, ...]
    updates: tuple[distributions.Update, ...]
    traces: tuple[distributions.ChainTraces, ...]
    replicas: distributions.Replicas | None
    groupings: tuple[GroupedRows, ...]
    predictors: Mapping[str, Along | NDArray]
    trends: tuple[curves.Trend, ...]
    rival_lines: Mapping[str | None, CurveLine]
    bands: Columns | None  # of the curve at each row
    effects: tuple[EffectSize, ...]
    contrasts: tuple[EffectSize, ...]
    survival: outcomes.Survival | None
    shares: outcomes.Shares | None
    trials: Trials | None
    own_intervals: Columns | None
    is_flat: bool
    pooled: standing.Pooled | None
    ranks: Columns | None
    spreads: Mapping[str | None, distributions.Histogram]  # of rows' (None) and groups' estimates
    funnels: Mapping[str | None, standing.Funnel]


def exhibit(run: Run) -> Exhibits:
    study = run.study
    singles = (item for item in study.answers.items() if item[1].is_single)
    explained = dict(islice(singles, MOST_EXPLAINED))
    histograms = {name: distributions.of_answer(answer) for name, answer in explained.items()}
    groupings, trends = groupings_of(study), tuple(curves.trends(study))
    needs_bands = any(g.along for g in groupings) or any(not trend.lines for trend in trends)
    tables = {None: study.estimates} | {g.name: g.table for g in groupings}
    spreads = {name: distributions.of_estimates(table) for name, table in tables.items()}
    of_terms = tuple(effects.of_terms(study))
    return Exhibits(
        histograms={name: found for name, found in histograms.items() if found},
        prior_alone=_prior_alone(study, explained),
        learning=tuple(distributions.learning(study)),
        updates=tuple(distributions.updates(study)),
        traces=tuple(distributions.traces(study)),
        replicas=distributions.replicas(study),
        groupings=groupings,
        predictors=predictors(study),
        trends=trends,
        rival_lines=curves.rival_lines(run, trends),
        bands=curves.bands(study) if needs_bands else None,
        effects=of_terms,
        survival=outcomes.survival(study),
        shares=outcomes.shares(study),
        trials=trials(study, groupings, of_terms),
        contrasts=tuple(effects.between_rows(study)),
        own_intervals=standing.own_intervals(study),
        is_flat=standing.is_flat(study),
        pooled=standing.pooled(study),
        ranks=standing.ranks(study),
        spreads={name: found for name, found in spreads.items() if found},
        funnels=standing.funnels(study, groupings),
    )


def _prior_alone(study: Study, answers: Mapping[str, Answer]) -> PriorAlone | None:
    asked = {name: a.question for name, a in answers.items() if a.kind == "probability"}
    fit = study.fits.only
    if fit is None or not fit.posterior.capabilities.uses_hyperpriors:
        return None
    is_affordable = len(fit.model.rows) <= MOST_ROWS_UNDER_THE_PRIOR
    return ask_the_prior(fit, asked, study.spec.questions) if asked and is_affordable else None
