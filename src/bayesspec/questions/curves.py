"""The curve where a question puts it: at chosen values, averaged over rows, or at its peak."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.aggregates import as_weight, weighted_mean
from bayesspec.language.nodes import Call, Name, TrueValue
from bayesspec.language.quoting import quote_name
from bayesspec.language.values import Value, of_data
from bayesspec.model.averaging import averaged_effects, population_linear, population_mean
from bayesspec.model.population import typical_design, with_traits
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.columns import columns_in
from bayesspec.model.terms.curve import Design
from bayesspec.model.terms.processes import Process
from bayesspec.questions.scope import Scope, Unstated
from bayesspec.questions.settings import (
    WITHOUT,
    columns_of_curve,
    curve_column,
    one_value_each,
    read_setting,
    refuse_half_named_group,
    refuse_unseen_groups,
    rows_design,
)
from bayesspec.questions.summaries import refined_argmax
from bayesspec.runtime.threads import blocks

TURNING_POINT_GRID = 101
POINTS_IN_A_CYCLE, MOST_POINTS = 50, 5_000


def curve_at(call: Call, scope: Scope) -> Value:
    """`curve(age=30)`, the population's; `curve(without=hospital)`, each row's own."""
    _refuse_unnamed(call, "age=30")
    setting, simulation = read_setting(call, scope), scope.simulation
    if setting.without:
        return rows_curve(call, scope)
    chosen = one_value_each(call, setting)
    refuse_half_named_group(call, chosen, scope)
    _refuse_half_stated_term(call, chosen, scope)
    design = typical_design(simulation.model, chosen, _as_group(setting.own, scope))
    refuse_unseen_groups(call, design, scope)
    if design.outside.any():
        scope.conditions.extrapolated.append(call.text)
    _note_what_is_held(chosen, design, scope)
    linear = scope.once(lambda: simulation.linear_at(design))
    curve = scope.once(lambda: simulation.curve_at(design, linear()))
    return scope.of_true(lambda _: curve(), lambda _: linear(), is_single=True)


def average(call: Call, scope: Scope) -> Value:
    """The standardised mean, Σ w · E[true value | row, with the columns set] / Σ w: the g-formula.

    The expectation is over a row's own scatter, and over the group effects that the set columns
    would change, since those of the sampled groups are not the population's.
    """
    _refuse_unnamed(call, 'arm="B"')
    model, keywords = scope.simulation.model, dict(call.keywords)
    is_predictor = "weight" in map(str.casefold, chain(*columns_of_curve(scope)))
    given = None if is_predictor else keywords.pop("weight", None)
    call = replace(call, keywords=tuple(keywords.items()))
    changed = [scope.table.resolve(name) for name in keywords if name != WITHOUT]
    averaged = averaged_effects(model, changed, [*changed, *_alike_in(scope)])
    design = rows_design(call, scope, averaged)
    scope.conditions.averaged += [
        term.name for term, own in zip(model.curve.latents, averaged, strict=True) if own.any()
    ]

    means = scope.of_true(
        lambda rows: population_mean(scope.simulation, design.take(rows), averaged),
        lambda rows: population_linear(scope.simulation, design.take(rows), averaged),
    )
    weight = as_weight(scope, given) if given else own_weights(scope)
    return weighted_mean(scope, call, means, weight)


def own_weights(scope: Scope) -> Value:
    """The rows' trials, exposure or weight. Forecast rows need not have any."""
    weights = scope.simulation.model.outcome.weights(scope.simulation.rows.size[scope.rows])
    return of_data(weights if weights.sum() > 0 else np.ones(len(weights)), scope.everywhere)


def _alike_in(scope: Scope) -> list[str]:
    """The grouping columns that have one value in all the rows, as under `per`."""
    names = scope.simulation.model.traits
    return [name for name in names if len(set(scope.table.labels(name))) == 1]


def true_under(node: TrueValue, scope: Scope) -> Value:
    """A row's true value had some columns differed."""
    simulation, design, own = scope.simulation, rows_design(node, scope), scope.rows
    return scope.of_true(
        lambda rows: simulation.true_law(own[rows], design.take(rows)).mean,
        lambda rows: simulation.linear_under(own[rows], design.take(rows)),
    )


def rows_curve(call: Call, scope: Scope) -> Value:
    return scope.of_design(rows_design(call, scope).take)


def _refuse_unnamed(call: Call, example: str) -> None:
    if call.arguments:
        remedy = f"write it as in `{call.function}({example})`"
        remedy += "; for the mean of some values, write `mean(x)`" * (call.function == "average")
        raise call.mistake(f"`{call.function}` takes named values", remedy)


def _refuse_half_stated_term(call: Call, chosen: Collection[str], scope: Scope) -> None:
    """Text has no mean at which to hold it, inside arithmetic with a column that is stated."""
    model = scope.simulation.model
    table, settled = model.rows.table, with_traits(model, chosen)
    for piece in model.curve.predictors.ranges:
        own = columns_in(piece, table)
        if own & settled and (texts := sorted(n for n in own - settled if not table.is_numeric(n))):
            raise call.mistake(
                f"the term `{piece.name}` needs a value of `{texts[0]}` too",
                f"give it, as in `{quote_name(texts[0])}=...`, or ask for `average(...)`",
            )


def _as_group(columns: Collection[str], scope: Scope) -> str | None:
    """The one of these columns, if any, that is both a trend and a grouping."""
    grouping = {name for term in scope.simulation.model.curve.latents for name in term.by}
    return next((n for n in columns if n in grouping and n in columns_of_curve(scope)[0]), None)


def _note_what_is_held(chosen: Collection[str], design: Design, scope: Scope) -> None:
    model = scope.simulation.model
    settled, table, curve = with_traits(model, chosen), model.rows.table, model.curve
    in_terms = {name for piece in curve.formula.pieces for name in columns_in(piece, table)}
    means = curve.predictors.column_means
    for piece in (*curve.predictors.ranges, *curve.predictors.levels):
        for name in sorted(columns_in(piece, table) - settled):
            if name in in_terms or not _is_time_of_idle_process(name, design, scope):
                scope.conditions.held.append(
                    Unstated(name, means.get(name) if name in in_terms else None)
                )
    for term, loading in zip(curve.latents, design.loadings, strict=True):
        if not loading.weights.any():
            scope.conditions.typical += [name for name in term.by if name not in settled] or term.by


def _is_time_of_idle_process(column: str, design: Design, scope: Scope) -> bool:
    moving = [own.weights.any() for _, own in _processes_along(column, design, scope)]
    return bool(moving) and not any(moving)


def _processes_along(column: str, design: Design, scope: Scope) -> list:
    model = scope.simulation.model
    return [
        (term, loading)
        for term, loading in zip(model.curve.latents, design.loadings, strict=True)
        if isinstance(term, Process) and column in columns_in(term.time, model.rows.table)
    ]


def turning_column(call: Call, scope: Scope) -> str:
    if len(call.arguments) != 1:
        usage = f'write `{call.function}(age)`, or `{call.function}(age, player="cobbty01")`'
        raise call.mistake(f"`{call.function}` takes one column", usage)
    subject = call.arguments[0]
    name = subject.name if isinstance(subject, Name) else subject.text
    return curve_column(name, subject, scope, numeric=True)


def turning_point(call: Call, scope: Scope) -> Value:
    """Where the curve is highest or lowest, within the range of the rows that it is about."""
    column, simulation = turning_column(call, scope), scope.simulation
    setting = read_setting(call, scope)
    stated = one_value_each(call, setting)
    if column in stated or setting.without:
        remedy = f'name only other columns, as in `{call.function}(age, player="cobbty01")`'
        raise call.mistake(f"`{call.function}` cannot take that named value", remedy)
    refuse_half_named_group(call, stated, scope)
    own = {name: scope.table.labels(name)[:1] for name in scope.per if name != column}

    def design_at(grid: NDArray) -> Design:
        chosen = {name: cell.repeat(len(grid)) for name, cell in (own | stated).items()}
        return typical_design(simulation.model, chosen | {column: grid}, _as_group(own, scope))

    def mean_height(grid: NDArray) -> NDArray:
        means = {name: x.mean(axis=-1, keepdims=True) for name, x in simulation.parameters.items()}
        return sign * simulation.with_parameters(means).linear_at(design_at(grid))[:, 0]

    observed = _range_of_group(column, stated, scope)
    sign = 1 if call.function == "peak" else -1
    grid = np.linspace(observed.min(), observed.max(), TURNING_POINT_GRID)
    if periods := _periods_along(column, scope):
        repeating = mean_height if _only_cycles(column, scope) else None
        grid = _cyclic_grid(np.unique(observed), periods, repeating)
    design = design_at(grid)
    refuse_unseen_groups(call, design, scope)
    # A walk has no slope to follow between its times.
    if is_rough := any(own.weights.any() for _, own in _processes_along(column, design, scope)):
        design = design_at(grid := np.unique(observed))
    if not scope.per and np.ptp(grid) and _is_flat(design):
        groups = [name for term, _ in _processes_along(column, design, scope) for name in term.by]
        raise call.mistake(
            f"the population's curve does not change with `{column}`",
            f"ask with `per: {quote_name(groups[0])}`" if groups else "name a group or a level",
        )

    def compute() -> NDArray:
        parts = (simulation.some_draws(part) for part in blocks(simulation.draws, len(grid) // 4))
        height = Simulation.linear_at if simulation.model.has_plain_link else Simulation.curve_at
        heights = (sign * height(part, design).T for part in parts)
        return np.concatenate(
            [h.argmax(axis=1) if is_rough else refined_argmax(h) for h in heights]
        )

    position = scope.once(compute)
    scope.edges.append(lambda: np.isin(position(), (0, len(grid) - 1)))
    return Value(
        lambda _: np.interp(position(), np.arange(len(grid)), grid)[None],
        kind="date" if scope.table.column(column).kind == "date" else "number",
    )


def _periods_along(column: str, scope: Scope) -> list[float]:
    specs = (term.spec for term in scope.simulation.model.curve.latents)
    cycles = ((spec.along.subject, spec.period) for spec in specs if spec.along and spec.period)
    return [p for x, p in cycles if isinstance(x, Name) and scope.table.spelling(x.name) == column]


def _only_cycles(column: str, scope: Scope) -> bool:
    """Whether nothing in the curve but a `season` changes with the column."""
    formula = scope.simulation.model.curve.formula
    others = replace(formula, latents=tuple(spec for spec in formula.latents if not spec.period))
    return not any(column in columns_in(piece, scope.table) for piece in others.inputs)


def _cyclic_grid(
    times: NDArray, periods: Sequence[float], heights: Callable[[NDArray], NDArray] | None
) -> NDArray:
    """Points that follow the shortest cycle: over the range of `times`, or else one period.

    A curve that repeats comes with its `heights`. Its period is centred on the first peak, so
    that draws on either side of New Year stay together.
    """

    def between(low: float, high: float) -> NDArray:
        count = POINTS_IN_A_CYCLE * (high - low) / min(periods)
        return np.linspace(low, high, int(np.clip(count, TURNING_POINT_GRID, MOST_POINTS)))

    low, high, period = times[0], times[-1], max(periods)
    step = np.median(np.diff(times)) if len(times) > 1 else 0  # Months 1 to 12 are a whole year.
    if heights is None or high - low + 1.5 * step < period:
        return between(low, high)
    first = between(low, low + period) - step / 2
    middle = first[np.argmax(heights(first))]
    return between(middle - period / 2, middle + period / 2)


def _range_of_group(column: str, stated: dict[str, NDArray], scope: Scope) -> NDArray:
    """The column's values in the rows of a group that is named, as they would be under `per`."""
    by = {name for term in scope.simulation.model.curve.latents for name in term.by}
    is_own = np.ones(len(scope.table), bool)
    for name in by & stated.keys():
        own = scope.table.numbers if stated[name].dtype == float else scope.table.labels
        is_own &= own(name) == stated[name][0]
    return scope.table.numbers(column)[is_own if is_own.any() else slice(None)]


def _is_flat(design: Design) -> bool:
    parts = [design.matrix, design.offset, *design.formulas.values()]
    parts += [part for own in design.loadings for part in (own.index, *own.weights)]
    return all((part == part[0]).all() for part in parts)
