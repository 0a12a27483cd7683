"""The words and functions through which a question reaches the model."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import SpecError, suggest
from bayesspec.language.arguments import bind, constant
from bayesspec.language.functions import is_selection
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, TrueValue
from bayesspec.language.operators import whole_if_near
from bayesspec.language.quoting import quote_name, quote_text
from bayesspec.language.values import Value, of_data
from bayesspec.model.arrays import NUMPY
from bayesspec.model.links import untagged
from bayesspec.model.parameters import correlation_names, own_units
from bayesspec.model.population import typical_design
from bayesspec.model.priors.hyperpriors import correlated_grouping, level_name, sd_name, term_name
from bayesspec.model.terms.formula import LATENT_TERMS
from bayesspec.questions import curves, shares
from bayesspec.questions.scope import Scope, observed_values


def word(node: TrueValue | Name, scope: Scope) -> Value:
    simulation, own = scope.simulation, scope.rows
    if isinstance(node, TrueValue):
        if node.keywords:
            return curves.true_under(node, scope)
        return scope.of_true(
            lambda rows: simulation.true(own[rows]), lambda rows: simulation.true_linear(own[rows])
        )
    match node.name:
        case "curve":
            return scope.of_design(lambda rows: simulation.design.take(own[rows]))
        case "shrinkage":
            _refuse_groups(node, scope)
            return scope.of_rows(simulation.shrinkage)
        case "observed":
            return of_data(_observed(node, scope), scope.everywhere, "outcome")
    return _parameter(node.name, node, scope)


def _refuse_groups(node: Node, scope: Scope) -> None:
    """A group's own effect is part of the curve, so the curve's weight is not the population's."""
    model = scope.simulation.model
    if model.links:
        remedy = f"ask it of one category, with `successes: {quote_name(next(iter(model.links)))}`"
        raise node.mistake(f"each of the `categories` has its own `{node.text}`", remedy)
    if term := next((term for term in model.curve.latents if term.by), None):
        remedy = f"ask for `{_as_typed(term.effects[0].sd)}`, which says how far they differ"
        if model.outcome.is_count and term.needs_every_column:  # Only counts can be added up.
            remedy = (
                f"ask it of a model with one row for each: `id: [{', '.join(term.by)}]` with `sum` "
                f"under `data`, and `prior: {model.outcome.families[0]}` with `curve: 1`"
            )
        raise node.mistake(
            f"`{node.text}` is about rows that are pooled one by one, and this curve has a term "
            f"for each `{':'.join(term.by)}`, which their own data move",
            remedy,
        )


def _observed(node: Node, scope: Scope) -> NDArray:
    every = scope.source.remember("observed", lambda: observed_values(scope.simulation.rows))
    if np.isnan(observed := every[scope.rows]).any():
        is_ranged = scope.simulation.rows.y_high is not None
        raise node.mistake(
            f"`{node.text}` needs outcomes, and some of these rows have "
            + ("only a range" if is_ranged else "none"),
            "ask about `true value` or `future(...)`, or leave those rows out with "
            '`where: observed != ""`',
        )
    return observed


def _parameters(scope: Scope) -> dict[str, NDArray]:
    model, parameters = scope.simulation.model, scope.simulation.parameters
    named = scope.source.remember("parameters", lambda: own_units(model, parameters))
    return untagged(named, scope.category or next(iter(model.links))) if model.links else named


def _parameter(name: str, node: Node, scope: Scope) -> Value:
    named = _parameters(scope)
    found = [key for key in named if key == name] or [
        key for key in named if key.casefold() == name.casefold()
    ]
    if not found:
        hint = f"; for the column, write `` `{name}` ``" if name in scope.table else ""
        remedy = suggest(_as_typed(name), map(_as_typed, named), "parameters") + hint
        raise node.mistake(f"this model has no `{node.text}`", remedy)
    if (links := scope.simulation.model.links) and scope.category is None:
        raise node.mistake(
            f"each of the `categories` has its own `{node.text}`",
            f"name one, as in `{node.text}[{quote_text(next(iter(links)))}]`",
        )
    return Value(lambda _: named[found[0]][None])


def _of_levels(call: Call, scope: Scope) -> Value:
    """A rating's `gap(3)` and `cut(3, 4)`."""
    return _parameter(f"{call.function}({', '.join(map(level_name, call.arguments))})", call, scope)


def _as_typed(name: str) -> str:
    """A parameter's printed name as a question spells it, whatever its levels' labels hold."""
    function, _, inner = name.removesuffix(")").partition("(")
    if "[" not in inner or function not in ("coef", "scatter", "zeros"):
        return name
    column, _, level = inner.removesuffix("]").partition("[")
    is_plain = column.isidentifier() and inner.endswith("]") and "[" not in level
    return f"{function}({column}, {quote_text(level)})" if is_plain else f"{function}(`{inner}`)"


def _coefficient(call: Call, scope: Scope) -> Value:
    """`coef(age)`, `coef(league, "NL")`, or as it is printed, `coef(league[NL])`; so `scatter`.

    A factor with two levels has one coefficient, which its name alone stands for.
    """
    kind = call.function
    if not call.arguments or call.keywords:
        raise call.mistake(f"`{kind}` takes a term of the model", f"write it as in `{kind}(age)`")
    term, *levels = call.arguments
    if any(map(is_selection, term.walk())):
        return _parameter(f"{kind}({re.sub('["`]', '', term.text)})", call, scope)
    labels = [*map(level_name, levels)]
    name = f"{kind}({term_name(term, scope.table)}"
    own = [key for key in _parameters(scope) if key.casefold().startswith(f"{name}[".casefold())]
    own = [key for key in own if key.endswith("])")]
    if not labels and len(own) == 1:
        return _parameter(own[0], call, scope)
    return _parameter(name + (f"[{', '.join(labels)}])" if labels else ")"), call, scope)


def names_a_scale(call: Call, whole: Node, scope: Scope) -> bool:
    """Whether `sd(...)` means a parameter, as in `sd(player)`, and not values' spread over rows."""
    if call.keywords or not call.arguments:
        return False
    match call.arguments:
        case (Call(function),):
            return function in LATENT_TERMS or function == "factor"
        case (Name(name) as column,) if spelling := scope.table.spelling(name):
            if any(spelling in term.by for term in scope.simulation.model.curve.latents):
                return True
            # The spread of a code is never meant, as where an alternative lacks its group term.
            is_id = spelling.casefold() in map(str.casefold, scope.simulation.rows.id_columns)
            is_alone = sum(part == column for part in whole.walk()) == 1
            return (is_id and is_alone) or not scope.table.is_numeric(name)
        case (Operation(":", _),) | (_, _, *_):
            return True
    return False


def _scale(call: Call, scope: Scope) -> Value:
    try:
        name = sd_name(call, scope.simulation.model.curve, scope.table)
    except SpecError as error:
        match call.arguments:
            case (Name(column),) if column in scope.table and scope.table.is_numeric(column):
                hint = f"; for the spread of the column itself, `sd(I({quote_name(column)}))`"
                problem = error.problems[0]
                raise SpecError(replace(problem, remedy=problem.remedy + hint)) from None
        raise
    return _parameter(name, call, scope)


def _correlation(call: Call, scope: Scope) -> Value:
    """`cor(player, age, age^2)`; `cor(player, age)` with the level; `cor(player)`, the first."""
    grouping = correlated_grouping(call, scope.simulation.model.curve)
    terms = ["1" if n == Number(1) else term_name(n, scope.table) for n in call.arguments[1:]]
    terms = ["1", *terms] if len(terms) == 1 else terms
    names = correlation_names(grouping)
    wanted = [f"cor({', '.join([grouping.name, *order])})" for order in (terms, terms[::-1])]
    chosen = [name for name in names if name in wanted] if terms else names
    return _parameter(chosen[0] if chosen else wanted[0], call, scope)


def _for_each_row(node: Node, scope: Scope) -> NDArray:
    value = scope.known(node)
    scope.require_defined(node, value, None)
    return scope.spread_out(value)


def _future(call: Call, scope: Scope) -> Value:
    outcome, simulation, own = scope.simulation.model.outcome, scope.simulation, scope.rows
    noun, is_count = outcome.keys[1], call.function == "future_count"
    names = [noun, "level"] if is_count and outcome.levels else [noun]
    bound = bind(call, names, len(names) - 1)
    given, named = bound[noun], bound.get("level")
    level = shares.level_position(named, outcome) if named else None
    if is_count and not (outcome.is_total or named):
        remedy = f"write `future({given.text})` for the value that would be observed"
        if outcome.levels:
            highest = quote_text(outcome.levels.names[-1])
            remedy += f", or name a level, as in `future_count({given.text}, {highest})`"
        raise call.mistake("`future_count` needs successes, events or a level to count", remedy)
    size = whole_if_near(_for_each_row(given, scope))
    is_whole = not (outcome.has_trials or outcome.levels) or (size == np.rint(size)).all()
    # A count of no more trials is 0, but their rate is nothing.
    if not ((size >= 0) & ((size > 0) | is_count) & (size <= 1e12)).all() or not is_whole:
        raise given.mistake(
            f"`{given.text}` is not a possible amount of {noun}",
            "give a positive number up to 1e12"
            + f", and a whole one, such as `ceil({given.text})`" * (not is_whole),
        )
    draw = partial(simulation.future_count, level=level) if is_count else simulation.future
    return Value(
        lambda rows: draw(own[rows], size[rows]),
        scope.everywhere,
        "number" if is_count else "outcome",
        is_single=False,
        is_discrete=outcome.is_discrete,
    )


def _reliable_at(call: Call, scope: Scope) -> Value:
    simulation, given = scope.simulation, bind(call, ["weight"])["weight"]
    model, weight = simulation.model, constant(given)
    _refuse_groups(call, scope)
    if model.family.reliable_size is None or model.curve.scatter or model.curve.own_priors:
        raise call.mistake(
            "`reliable_at` needs the beta or gamma family, with one precision for all rows",
            "ask for `shrinkage` instead: a row's own data carry 1 − shrinkage",
        )
    if not 0 < weight < 1:
        raise given.mistake(f"{weight:g} is not a weight", "give one between 0 and 1, such as 0.7")
    curve = model.outcome.link.inverse(NUMPY, simulation.linear_at(typical_design(model, {})))
    size = model.family.reliable_size(curve, simulation.parameters) * weight / (1 - weight)
    return Value(lambda _: size)


def _likelihood_at(call: Call, scope: Scope) -> Value:
    simulation, given = scope.simulation, bind(call, ["value"])["value"]
    outcome, true = simulation.model.outcome, _for_each_row(given, scope)
    if outcome.levels:
        remedy = "ask for a `share`, as in `share(outcome == observed)`"
        raise call.mistake("one value does not settle the shares of several levels", remedy)
    low, high = outcome.support
    if not ((true >= low) & (true <= high)).all():
        raise given.mistake(
            f"`{given.text}` is outside the range of a rate, {low:g} to {high:g}",
            "write it as a share, such as .25",
        )
    _observed(call, scope)
    with np.errstate(divide="ignore"):
        x = np.nan_to_num(outcome.link.forward(true), posinf=700, neginf=-700)

    def at(rows: NDArray) -> NDArray:
        own = scope.rows[rows]
        y, size = simulation.rows.y[own, None], simulation.rows.size[own, None]
        scales = simulation.scales(own) if outcome.scales else {}
        return np.exp(outcome.log_likelihood(y, size, x[rows, None], scales))

    if outcome.scales:
        return Value(at, scope.everywhere, is_single=False)
    return of_data(at(scope.everywhere.rows)[:, 0], scope.everywhere)


CALLS: Mapping[str, Callable[[Call, Scope], Value]] = {
    "curve": curves.curve_at,
    "average": curves.average,
    "peak": curves.turning_point,
    "trough": curves.turning_point,
    "future": _future,
    "future_count": _future,
    "reliable_at": _reliable_at,
    "likelihood_at": _likelihood_at,
    "coef": _coefficient,
    "scatter": _coefficient,
    "zeros": _coefficient,
    "gap": _of_levels,
    "cut": _of_levels,
    "share": shares.share,
    "quantile": shares.quantile,
    "sd": _scale,
    "half_life": _scale,
    "cor": _correlation,
}
