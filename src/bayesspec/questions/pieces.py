"""The words and functions through which a question reaches the model."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data import expressions as on_data
from bayesspec.data.cells import TRUTHS
from bayesspec.errors import listed, suggest
from bayesspec.language.nodes import Call, Name, Node, Number, String, TrueValue
from bayesspec.model.arrays import NUMPY
from bayesspec.model.parameters import correlation_names, own_units
from bayesspec.model.population import curve_columns, typical_design
from bayesspec.model.priors.hyperpriors import correlated_grouping, sd_name, term_name
from bayesspec.model.priors.prior import bind, constant
from bayesspec.model.terms.curve import Curve, Design
from bayesspec.questions.scope import Scope
from bayesspec.questions.summaries import refined_argmax
from bayesspec.questions.values import Value
from bayesspec.runtime.threads import blocks

TURNING_POINT_GRID = 101


def word(node: TrueValue | Name, scope: Scope) -> Value:
    simulation = scope.simulation
    if isinstance(node, TrueValue):
        scope.once(simulation.prepared)
        return Value(simulation.true, scope.rows, "outcome", true_of=scope.rows)
    match node.name:
        case "curve":
            return Value(simulation.curve, scope.rows, "outcome")
        case "shrinkage":
            return Value(simulation.shrinkage, scope.rows)
        case "observed":
            return replace(scope.of_data(_observed(node, scope)), kind="outcome")
    return _parameter(node.name, node, scope)


def _observed(node: Node, scope: Scope) -> NDArray:
    rows, outcome = scope.simulation.rows, scope.simulation.model.outcome
    observed = outcome.observed(rows.y[scope.rows], rows.size[scope.rows])
    if np.isnan(observed).any():
        raise node.mistake(
            f"`{node.text}` needs outcomes, and some of these rows have none",
            "ask about `true value` or `future(...)`, or leave those rows out with `where`",
        )
    return observed


def _parameter(name: str, node: Node, scope: Scope) -> Value:
    named = own_units(scope.simulation.model, scope.simulation.parameters)
    found = [key for key in named if key == name] or [
        key for key in named if key.casefold() == name.casefold()
    ]
    if not found:
        hint = f"; for the column, write `` `{name}` ``" if name in scope.table else ""
        remedy = suggest(name, named, "parameters") + hint
        raise node.mistake(f"this model has no `{node.text}`", remedy)
    return Value(lambda _: named[found[0]][None])


def _coefficient(call: Call, scope: Scope) -> Value:
    """`coef(age)`, `coef(age^2)`, or for a factor `coef(league, "NL")`."""
    if not call.arguments or call.keywords:
        raise call.mistake("`coef` takes a term of the curve", "write it as in `coef(age)`")
    term, *levels = call.arguments
    labels = [
        level.value if isinstance(level, String) else level.text.strip("`") for level in levels
    ]
    name = term_name(term, scope.table) + (f"[{', '.join(labels)}]" if labels else "")
    return _parameter(f"coef({name})", call, scope)


def _sd(call: Call, scope: Scope) -> Value:
    return _parameter(sd_name(call, scope.simulation.model.curve, scope.table), call, scope)


def _correlation(call: Call, scope: Scope) -> Value:
    """`cor(player, age, age^2)`; `cor(player, age)` with the level; `cor(player)`, the first."""
    grouping = correlated_grouping(call, scope.simulation.model.curve)
    terms = ["1" if n == Number(1) else term_name(n, scope.table) for n in call.arguments[1:]]
    terms = ["1", *terms] if len(terms) == 1 else terms
    names = correlation_names(grouping)
    wanted = [f"cor({', '.join([grouping.term.name, *order])})" for order in (terms, terms[::-1])]
    chosen = [name for name in names if name in wanted] if terms else names
    return _parameter(chosen[0] if chosen else wanted[0], call, scope)


def _curve_at(call: Call, scope: Scope) -> Value:
    simulation = scope.simulation
    if call.arguments:
        raise call.mistake("`curve` takes named values", "write it as in `curve(age=30)`")
    chosen = {
        _curve_column(name, value, scope, numeric=False): np.array([_cell(value, scope)])
        for name, value in call.keywords
    }
    is_own = any(names_the_group(value, scope) for _, value in call.keywords)
    design = typical_design(simulation.model, chosen, scope.per if is_own else None)
    _refuse_unseen_groups(call, design, simulation.model.curve)
    if design.outside.any():
        scope.extrapolated.append(call.text)
    link = simulation.model.outcome.link
    result = scope.once(lambda: link.inverse(NUMPY, simulation.linear_at(design)))
    return Value(lambda _: result(), kind="outcome")


def names_the_group(node: Node, scope: Scope) -> bool:
    """Under `per: team`, the `team` in `curve(team=team)` is each answer's own."""
    return isinstance(node, Name) and scope.table.spelling(node.name) == (scope.per or "")


def _cell(node: Node, scope: Scope) -> str | float:
    if scope.per and names_the_group(node, scope):
        is_measured = scope.per in curve_columns(scope.simulation.model)[0]
        return (scope.table.numbers if is_measured else scope.table.labels)(scope.per)[0]
    if isinstance(node, Name) and node.name.lower() in TRUTHS:
        return node.name.lower()
    return node.value if isinstance(node, String) else constant(node)


def _refuse_unseen_groups(call: Call, design: Design, curve: Curve) -> None:
    for grouping, members in zip(curve.groupings, design.groups, strict=True):
        if members.unseen:
            raise call.mistake(
                f"no fitted row has `{members.unseen[0]}` as its `{grouping.term.name}`",
                suggest(members.unseen[0], grouping.levels, "values"),
            )


def _curve_column(name: str, node: Node, scope: Scope, numeric: bool) -> str:
    model = scope.simulation.model
    measured, grouped = curve_columns(model)
    known = measured if numeric else [*measured, *grouped]
    spelling = model.rows.table.spelling(name)
    if spelling is None or spelling not in known:
        raise node.mistake(
            f"the curve does not depend on {'a number called ' * numeric}`{name}`",
            f"it depends on {listed(known)}" if known else "add the column to `model.curve`",
        )
    return spelling


def turning_column(call: Call, scope: Scope) -> str:
    subject = bind(call, ["column"])["column"]
    name = subject.name if isinstance(subject, Name) else subject.text
    return _curve_column(name, subject, scope, numeric=True)


def _turning_point(call: Call, scope: Scope) -> Value:
    column, simulation = turning_column(call, scope), scope.simulation
    observed = scope.table.numbers(column)
    grid = np.linspace(observed.min(), observed.max(), TURNING_POINT_GRID)
    chosen: dict[str, NDArray] = {column: grid}
    if scope.per and scope.per != column:
        chosen[scope.per] = scope.table.labels(scope.per)[:1].repeat(len(grid))
    design = typical_design(simulation.model, chosen, scope.per)
    sign = 1 if call.function == "peak" else -1

    def compute() -> NDArray:
        parts = (simulation.some_draws(part) for part in blocks(simulation.draws, len(grid) // 4))
        return np.concatenate([refined_argmax(sign * p.linear_at(design).T) for p in parts])

    position = scope.once(compute)
    return Value(
        lambda _: np.interp(position(), np.arange(len(grid)), grid)[None],
        at_edge=lambda: np.isin(position(), (0, len(grid) - 1)),
    )


def _future(call: Call, scope: Scope) -> Value:
    outcome, simulation = scope.simulation.model.outcome, scope.simulation
    noun = outcome.keys[1]
    given = bind(call, [noun])[noun]
    size = on_data.numbers(given, scope.table)
    is_whole = not outcome.has_trials or (size == np.rint(size)).all()
    if not ((size > 0) & (size <= 1e12)).all() or not is_whole:
        raise given.mistake(
            f"`{given.text}` is not a possible amount of {noun}",
            "give a positive number up to 1e12, and a whole one for trials",
        )
    scope.once(simulation.prepared)
    return Value(
        lambda rows: simulation.future(rows, size[scope.positions(rows)]), scope.rows, "outcome"
    )


def _reliable_at(call: Call, scope: Scope) -> Value:
    simulation, given = scope.simulation, bind(call, ["weight"])["weight"]
    model, weight = simulation.model, constant(given)
    if model.family.reliable_size is None or model.curve.groupings:
        raise call.mistake(
            "`reliable_at` needs the beta or gamma family, and no group terms",
            "ask for `shrinkage` instead: a row's own data carry 1 − shrinkage",
        )
    if not 0 < weight < 1:
        raise given.mistake(f"{weight:g} is not a weight", "give one between 0 and 1, such as 0.7")
    curve = model.outcome.link.inverse(NUMPY, simulation.linear_at(typical_design(model, {})))
    size = model.family.reliable_size(curve, simulation.parameters) * weight / (1 - weight)
    return Value(lambda _: size)


def _likelihood_at(call: Call, scope: Scope) -> Value:
    simulation, given = scope.simulation, bind(call, ["value"])["value"]
    outcome, true = simulation.model.outcome, on_data.numbers(given, scope.table)
    low, high = outcome.link.support
    if not ((true >= low) & (true <= high)).all():
        raise given.mistake(
            f"`{given.text}` is outside the range of a rate, {low:g} to {high:g}",
            "write it as a share, such as .25",
        )
    _observed(call, scope)
    x = np.nan_to_num(outcome.link.forward(true), posinf=700, neginf=-700)

    def at(rows: NDArray) -> NDArray:
        y, size = simulation.rows.y[rows, None], simulation.rows.size[rows, None]
        where = x[scope.positions(rows), None]
        return np.exp(outcome.log_likelihood(y, size, where, simulation.parameters))

    return Value(at, scope.rows, varies=bool(outcome.scales))


CALLS: Mapping[str, Callable[[Call, Scope], Value]] = {
    "curve": _curve_at,
    "future": _future,
    "peak": _turning_point,
    "trough": _turning_point,
    "reliable_at": _reliable_at,
    "likelihood_at": _likelihood_at,
    "coef": _coefficient,
    "sd": _sd,
    "cor": _correlation,
}
