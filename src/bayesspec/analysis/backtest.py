"""A back-test: the spec's plans, made again for the rows before each of some times."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.forecast import are_same_outcomes, log_scores, shares_units
from bayesspec.analysis.plan import Plan, make_plans
from bayesspec.analysis.scoring import BASELINES, BY_FIT, MODEL, Backtest, Forecaster
from bayesspec.analysis.study import seconds_of, tasks_of
from bayesspec.analysis.work import Part, Task, perform
from bayesspec.checks.coverage import examine_coverage
from bayesspec.checks.findings import Finding, Level, caution, note
from bayesspec.checks.times import time_columns
from bayesspec.data.column import group_rows
from bayesspec.data.dataset import Data
from bayesspec.data.folds import Fold, make_folds, refuse_outcome_as_predictor
from bayesspec.data.record import LARGE_SHARE
from bayesspec.data.table import Table
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import SpecError, listed, mistake, place_of
from bayesspec.questions import summaries
from bayesspec.questions.scope import observed_values
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import blocks
from bayesspec.runtime.workers import Workers
from bayesspec.spec.schema import BacktestSpec, ForecastSpec

MEASURES = ("point", "lower", "upper", "log_score", "coverage")
SECONDS_PER_CHAINS, SECONDS_PER_FIT = 1.0, 0.1


@dataclass(frozen=True)
class Round:
    """One fold, with the plans of the model, under `MODEL`, and of its alternatives."""

    fold: Fold
    plans: Mapping[str, Plan]

    @property
    def rows(self) -> int:
        """Those to score. Single trials that share an id are one."""
        ids, table = self.plans[MODEL].spec.data.id, self.fold.ahead
        return len(group_rows([*map(table.labels, ids)])[1]) if ids else len(table)


@dataclass(frozen=True)
class _Forecasts:
    """All that is kept of one fit."""

    measures: Columns  # of the rows with outcomes, whose `row` is their number in the data
    error: float  # the Monte Carlo error of their summed losses
    findings: tuple[Finding, ...]


def plan_backtest(main: Plan, data: Data) -> tuple[Round, ...]:
    spec = main.spec
    if spec.backtest is None:
        return ()
    _refuse_shared_names([*spec.alternatives, *spec.backtest.against])
    refuse_outcome_as_predictor(spec, main.example.outcome.keys, data.table)
    forecast = ForecastSpec(new=spec.backtest.new)
    forecasting = spec.model_copy(update={"questions": {}, "forecast": forecast})
    rounds = []
    for fold in make_folds(spec, spec.backtest, data):
        try:
            own, others = make_plans(forecasting, replace(data, table=fold.past, extra=fold.ahead))
        except SpecError as error:
            when = f"in the back-test at {spec.backtest.along} {fold.label}"
            raise SpecError(
                *(replace(p, fact=f"{when}, {p.fact}") for p in error.problems)
            ) from None
        rounds.append(Round(fold, {MODEL: own, **others}))
    return tuple(rounds)


def _refuse_shared_names(names: Sequence[str]) -> None:
    for position, name in enumerate(names):
        if name in (MODEL, *BASELINES, *names[:position]):
            raise mistake(
                f"the back-test would have two forecasts named `{name}`",
                "rename the alternative, or copy the column to a new name with `data.define`",
                place_of(name),
            )


def run_backtest(main: Plan, rounds: Sequence[Round], workers: Workers) -> Backtest | None:
    if main.spec.backtest is None:
        return None
    plans = [plan for each in rounds for plan in each.plans.values()]
    tasks = [tasks_of(plan, with_details=False, with_loo=False) for plan in plans]
    done = iter(workers.map(_forecast, [*chain(*tasks)], "Back-testing", sum(map(_seconds, plans))))
    results = ([*chain(*islice(done, len(own)))] for own in tasks)
    found = [{name: next(results) for name in each.plans} for each in rounds]
    return _assemble(main, main.spec.backtest, rounds, found)


def _seconds(plan: Plan) -> float:
    return seconds_of(plan) or (
        SECONDS_PER_CHAINS if ENGINES[plan.engine].is_mcmc else SECONDS_PER_FIT
    )


def _forecast(task: Task) -> list[_Forecasts]:
    """This is what a worker runs. The draws stay there."""
    found = []
    for part in perform(replace(task, cases=[case for case in task.cases if case.forecast_rows])):
        if isinstance(part, Part) and part.forecasts and (rows := part.fit.forecast_rows):
            measures = part.forecasts[1]
            numbered = measures | {"row": rows.table.row_numbers[measures["row"]]}
            found.append(_Forecasts(numbered, _error(part.fit, measures), part.findings))
    return found


def _error(fit: Fit, measures: Columns) -> float:
    """By the delta method: Σ (p − y)² moves as the mean over draws of Σ 2 (p − y) θ does.

    Where log scores are the loss, Σ log p̄ moves as the mean of Σ p / p̄ does.
    """
    assert fit.forecast
    slopes, rows = 2 * (measures["model point"] - measures["observed"]), measures["row"]
    total = np.zeros(fit.forecast.draws)
    for block in blocks(len(rows), len(total)):
        if np.isfinite(slopes).all():
            total += slopes[block] @ fit.forecast.true(rows[block])
        else:
            logs = log_scores(fit.forecast.true_law(rows[block]), fit.forecast.rows, rows[block])
            total += np.exp(logs - measures["model log_score"][block, None]).sum(axis=0)
    return float(summaries.error(total[None], fit.posterior.batches)[0])


def _assemble(
    main: Plan,
    spec: BacktestSpec,
    rounds: Sequence[Round],
    found: Sequence[Mapping[str, list[_Forecasts]]],
) -> Backtest:
    """Every forecaster is scored on the rows for which all have a forecast."""
    tables, plans = [each.fold.ahead for each in rounds], rounds[0].plans
    fits = {name: [own[name] for own in found] for name in plans}
    measured = {name: _by_row(tables, own) for name, own in fits.items()}
    observed = measured[MODEL]["observed"]
    unlike = [name for name, own in measured.items() if not _is_comparable(observed, own)]
    columns = {str(name): _stacked(tables, name, "numbers") for name in spec.against}
    if (np.isnan(observed) & np.isfinite(measured[MODEL]["model point"])).any():
        # Only log scores can judge outcomes that are censored or ranges.
        unlike = [n for n in plans if n in unlike or not shares_units(main.spec, plans[n].spec)]
        unjudged, columns = [*columns], {}
    else:
        unjudged = []
    models = [name for name in plans if name not in unlike]
    points = {name: measured[name]["model point"] for name in models} | columns
    is_scored = reduce(np.logical_and, map(np.isfinite, points.values()))
    lacking = [name for name, own in points.items() if not np.isfinite(own).all()]
    if not is_scored.any():
        fact = f"the back-test has no row to score, since all lack a forecast by {listed(lacking)}"
        raise mistake(
            fact, "choose later times, or remove what has no forecasts", place_of(spec.along)
        )

    scored = np.repeat(np.flatnonzero(is_scored), measured[MODEL]["copies"][is_scored])

    def numbers(name: str, predictor: str) -> Columns:
        own = {key: measured[name][f"{predictor} {key}"][scored] for key in MEASURES}
        is_alike = shares_units(main.spec, plans[name].spec)
        return own if is_alike else {key: x for key, x in own.items() if key != "log_score"}

    forecasters = {
        name: Forecaster(
            "model" if name == MODEL else "alternative",
            numbers(name, "model"),
            # Folds share a seed, so their errors may add up; those of groups are independent.
            mcse=sum(np.hypot.reduce([0, *(f.error for f in own)]) for own in fits[name])
            / len(scored),
            is_trusted=all(f.level != "failed" for fit in chain(*fits[name]) for f in fit.findings),
        )
        for name in models
    }
    forecasters |= {name: Forecaster("column", {"point": x[scored]}) for name, x in columns.items()}
    forecasters |= {name: Forecaster("baseline", numbers(MODEL, name)) for name in BASELINES}
    folds = np.repeat(np.arange(len(rounds)), [*map(len, tables)])[scored]
    times, unit = (
        _stacked(tables, spec.along, "numbers")[scored],
        _unit(main, spec.along, tables),
    )
    is_series = len(np.unique(times)) == len(times)
    clusters = folds if is_series else np.arange(len(folds))
    findings = [
        *_unscored(rounds, is_scored, lacking),
        *(note("not back-tested", name=name) for name in unlike),
        *(caution("no log score", name=name) for name in unjudged),
        *chain(*(_doubts(name, rounds, fits[name]) for name in models)),
        *_newcomers(rounds),
        *_other_units(main, {name: x[scored] for name, x in columns.items()}),
        *examine_coverage(
            forecasters[MODEL].numbers["coverage"],
            measured[MODEL]["promised"][scored],
            is_backtest=True,
        ),
    ]
    return Backtest(
        along=tables[0].resolve(spec.along),
        starts={each.fold.label: each.fold.start for each in rounds},
        names={name: x[scored] for name, x in _names(main, spec.along, tables).items()},
        folds=folds,
        times=times,
        unit=unit or (BY_FIT if is_series else None),
        clusters=_stacked(tables, unit, "labels")[scored] if unit else clusters,
        observed=observed[scored],
        forecasters=forecasters,
        findings=tuple(findings),
    )


def _stacked(tables: Sequence[Table], name: str, part: str) -> NDArray:
    return np.concatenate([getattr(table.column(name), part) for table in tables])


def _by_row(tables: Sequence[Table], folds: Sequence[list[_Forecasts]]) -> Mapping[str, NDArray]:
    """Each measure for every row of the tables; NaN where there is no forecast or no outcome."""
    numbers = np.concatenate([table.row_numbers for table in tables])
    found: dict[str, NDArray] = defaultdict(lambda: np.full(len(numbers), np.nan))
    if parts := [fit.measures for fit in chain(*folds)]:
        measures, order = join_columns(parts), np.argsort(numbers)
        places = order[np.searchsorted(numbers, measures["row"], sorter=order)]
        for name, values in measures.items():
            found[name][places] = values
        found["copies"] = np.bincount(places, minlength=len(numbers))  # by `data.count`
    return found


def _is_comparable(observed: NDArray, other: Mapping[str, NDArray]) -> bool:
    both = np.isfinite(observed + other["observed"])
    return are_same_outcomes(observed[both], other["observed"][both])


def _names(main: Plan, along: str, tables: Sequence[Table]) -> Columns:
    data, apart = main.spec.data, main.spec.model.separately
    shown = [name for name in (apart, *data.id, along, *data.label) if name and name in tables[0]]
    numbered = {} if data.id else {"row": np.concatenate([table.row_numbers for table in tables])}
    return numbered | {tables[0].resolve(name): _stacked(tables, name, "labels") for name in shown}


def _unit(main: Plan, along: str, tables: Sequence[Table]) -> str | None:
    """The finest grouping whose rows' errors go together: of the curve, or else of the id."""
    whole, model = main.rows.table, main.example
    times = {whole.spelling(along), *time_columns(model)}
    grouped = [
        main.spec.model.separately,
        *(name for term in model.curve.latents for name in term.by),
    ]
    for names in (grouped, main.spec.data.id):
        usable = [
            whole.resolve(name) for name in names if name and whole.spelling(name) not in times
        ]
        sizes = {name: len({*_stacked(tables, name, "labels")}) for name in usable}
        is_row = {n: sizes[n] == sum(map(len, tables)) and _is_unique(whole, n) for n in usable}
        if groups := [name for name in usable if sizes[name] > 1 and not is_row[name]]:
            return max(groups, key=sizes.__getitem__)
    return None


def _is_unique(table: Table, name: str) -> bool:
    return len({*table.labels(name)}) == len(table)


def _unscored(rounds: Sequence[Round], is_scored: NDArray, lacking: list[str]) -> Iterator[Finding]:
    unknowable = sum(each.fold.unknowable for each in rounds)
    total = unknowable + sum(each.rows for each in rounds)
    if lost := total - int(is_scored.sum()):
        level: Level = "caution" if lost >= LARGE_SHARE * total else "note"
        values = {"rows": lost, "of": total, "unknowable": unknowable, "lacking": lacking}
        yield Finding(level, "unscored", values)


def _doubts(
    name: str, rounds: Sequence[Round], folds: Sequence[list[_Forecasts]]
) -> Iterator[Finding]:
    """The first finding of each kind: a failure of any fit, or a caution about the model's."""
    levels = ("failed", "caution") if name == MODEL else ("failed",)
    alike: dict[str, dict[str, Finding]] = defaultdict(dict)
    for each, fits in zip(rounds, folds, strict=True):
        for finding in (f for fit in fits for f in fit.findings if f.level in levels):
            alike[finding.kind].setdefault(each.fold.label, finding)
    for found in alike.values():
        first = next(iter(found.values()))
        yield caution("back-test fit", name=name, at=[*found], finding=first)


def _newcomers(rounds: Sequence[Round]) -> Iterator[Finding]:
    """The groups that were new when they were forecast, and any that look like a slip."""
    found = [finding for each in rounds for finding in each.plans[MODEL].findings]
    of_groups = (finding.values["groups"] for finding in found if finding.kind == "new groups")
    if labels := [*dict.fromkeys(label for groups in of_groups for label in groups.labels)]:
        yield note("back-test newcomers", labels=labels)
    misses = (f for f in found if f.kind == "near misses" and f.level == "caution")
    if pairs := [pair for finding in misses for pair in finding.values["pairs"]]:
        yield caution("back-test near misses", pairs=pairs)


def _other_units(main: Plan, columns: Columns) -> Iterator[Finding]:
    """A column of counts, or of percentages, would lose to any forecast of rates."""
    outcomes = observed_values(main.rows)
    low, high = np.nanmin(outcomes), np.nanmax(outcomes)
    for name, values in columns.items():
        if not low <= values.mean() <= high:
            yield caution("other units", name=name, mean=values.mean(), low=low, high=high)
