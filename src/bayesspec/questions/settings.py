"""The columns that a question sets, as in `curve(age=30)`, and the designs that follow."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import SpecError, listed, suggest
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.language.quoting import quote_name, quote_text
from bayesspec.model.averaging import without_effects
from bayesspec.model.population import curve_columns, design_with, missing_partners
from bayesspec.model.terms.curve import Design
from bayesspec.questions.scope import Scope
from bayesspec.questions.separately import across_fits

WITHOUT = "without"


@dataclass(frozen=True)
class Assignment:
    values: dict[str, NDArray]  # by column: one value, or one for each of the scope's rows
    own: tuple[str, ...]  # the columns that take the group's own value, as in `team=team`
    without: tuple[str, ...]  # groupings to leave out


def columns_of_curve(scope: Scope, with_scatter: bool = False) -> tuple[list[str], list[str]]:
    model = scope.simulation.model
    return scope.source.remember(
        ("columns", with_scatter), lambda: curve_columns(model, with_scatter)
    )


def curve_column(
    name: str, node: Node, scope: Scope, numeric: bool = False, with_scatter: bool = False
) -> str:
    measured, grouped = columns_of_curve(scope, with_scatter)
    known = measured if numeric else [*measured, *grouped]
    spelling = scope.simulation.model.rows.table.spelling(name)
    if spelling is None or spelling not in known:
        raise node.mistake(
            f"the curve does not depend on {'a number called ' * numeric}`{name}`",
            f"it depends on {listed(known)}" if known else "add the column to `model.curve`",
        )
    return spelling


def names_the_group(node: Node, scope: Scope) -> bool:
    """Under `per: team`, the `team` in `curve(team=team)` is each answer's own."""
    return isinstance(node, Name) and scope.table.spelling(node.name) in scope.per


def read_setting(node: Call | TrueValue, scope: Scope) -> Assignment:
    values, own = {}, []
    without: tuple[str, ...] = ()
    for name, given in node.keywords:
        if name == WITHOUT and name not in scope.table:
            without = _groupings(given, scope)
            continue
        if name.casefold() == (scope.source.separately or "").casefold():
            raise across_fits(node, name, scope.simulation.model)
        is_of_outcomes = isinstance(node, Call) and node.function in ("share", "quantile")
        column = curve_column(name, given, scope, with_scatter=is_of_outcomes)
        values[column] = _cells(column, given, scope)
        if names_the_group(given, scope):
            values[column] = values[column][:1]
            own.append(column)
    return Assignment(values, tuple(own), without)


def _cells(column: str, node: Node, scope: Scope) -> NDArray:
    fitted = scope.simulation.model.rows.table.column(column)
    if isinstance(node, Name) and node.name not in scope.table and fitted.kind == "text":
        remedy = f"put text in quotes: {quote_text(node.name)}"
        raise node.mistake(f"there is no column `{node.name}`", remedy)
    if isinstance(node, String) or (isinstance(node, Number) and fitted.holds_dates):
        text = node.value if isinstance(node, String) else node.text
        text = scope.table.spelled(text, fitted.labels, node.place)
        value = scope.of_cells(fitted.literal(text, node.place), is_single=True)
    else:
        value = scope.known(node, as_number=False)
    if column not in columns_of_curve(scope, with_scatter=True)[0]:
        return scope.cells(value).labels
    value = scope.number(node, value)
    scope.require_defined(node, value, None)
    assert value.data is not None
    return value.data


def _groupings(node: Node, scope: Scope) -> tuple[str, ...]:
    known = list({name: None for term in scope.simulation.model.curve.latents for name in term.by})
    found = []
    is_list = isinstance(node, Operation) and node.operator == "list"
    for part in node.children if is_list else (node,):
        name = part.name if isinstance(part, Name) else getattr(part, "value", part.text)
        if (spelling := scope.table.spelling(str(name))) is None or spelling not in known:
            raise part.mistake(
                f"the curve has no group term for `{name}`",
                suggest(str(name), known, "groupings")
                if known
                else f"add `(1 | {quote_name(str(name))})` to `model.curve`",
            )
        found.append(spelling)
    return tuple(found)


def rows_design(node: Call | TrueValue, scope: Scope, averaged: Sequence[NDArray] = ()) -> Design:
    """The design of the scope's rows under the node's setting. Every other column is kept.

    A group need not have been seen if its effects are to be `averaged` over.
    """
    simulation, model = scope.simulation, scope.simulation.model
    setting = read_setting(node, scope)

    def changed(rows: NDArray | slice) -> Design:
        design = simulation.design.take(rows)
        if setting.values:
            design = design_with(model, simulation.rows.table.take(rows), setting.values)
        return model.curve.without(design, setting.without)

    is_literal = all(isinstance(v, String | Number) for k, v in node.keywords if k != WITHOUT)
    if scope.per and is_literal:  # One design then serves every group.
        design = scope.source.remember(node.keywords, lambda: changed(slice(None))).take(scope.rows)
    else:
        design = changed(scope.rows)
    refuse_unseen_groups(node, without_effects(design, averaged), scope, simulation.design)
    if (design.outside & ~simulation.design.outside[scope.rows]).any():
        scope.conditions.extrapolated.append(node.text)
    return design


def refuse_unseen_groups(
    node: Node, design: Design, scope: Scope, before: Design | None = None
) -> None:
    """A mistyped name must not pass for a new group. Forecast rows may bring their own."""

    def groups(unseen: tuple) -> list[str]:
        return [key if isinstance(key, str) else key[0] for key in unseen]

    for at, term in enumerate(scope.simulation.model.curve.latents):
        if term.by and (unseen := groups(design.loadings[at].unseen)):
            known = {*term.levels, *groups(before.loadings[at].unseen if before else ())}
            for label in (label for label in unseen if label not in known):
                raise node.mistake(
                    f"no fitted row has `{label}` as its `{' or '.join(term.by)}`",
                    suggest(label, term.levels, "values"),
                )


def refuse_half_named_group(node: Node, named: Collection[str], scope: Scope) -> None:
    for column in named:
        if partners := missing_partners(scope.simulation.model, column, named):
            remedy = f"also give {quote_name(partners[0])}, as in `{quote_name(partners[0])}=...`"
            raise half_named(node, column, partners[0], remedy)


def half_named(node: Node, column: str, partner: str, remedy: str) -> SpecError:
    return node.mistake(f"`{column}` names a group only together with `{partner}`", remedy)


def one_value_each(call: Call, setting: Assignment) -> dict[str, NDArray]:
    for column, values in setting.values.items():
        if len(values) > 1 and (values != values[0]).any():
            name = quote_name(column)
            raise call.mistake(
                f"`{call.function}` takes one value of `{column}`, and is given one for each row",
                f"for one answer at each value, write `{name}={name}` and ask with `per: {name}`",
            )
    return {column: np.asarray(values[:1]) for column, values in setting.values.items()}
