"""Refuse a question that reads as if about one group, but would get the population's answer."""

from itertools import chain

from bayesspec.data.usage import names_in
from bayesspec.language.nodes import Call, Node
from bayesspec.language.quoting import quote_name
from bayesspec.model.population import curve_columns, missing_partners, shaping_columns, with_traits
from bayesspec.questions.curves import turning_column
from bayesspec.questions.evaluate import QuestionEvaluator
from bayesspec.questions.scope import Scope
from bayesspec.questions.settings import half_named
from bayesspec.spec.schema import QuestionSpec


def refuse_misleading(question: QuestionSpec, node: Node, scope: QuestionEvaluator) -> None:
    if not (question.where or scope.per):
        return
    for call in (part for part in node.walk() if isinstance(part, Call)):
        if call.function == "curve" and not scope.quantities.of(node).is_of_rows:
            _refuse_idle_limits(question, call, scope)
        elif call.function in ("peak", "trough"):
            _refuse_borrowed_turning_point(question, call, scope)


def _in_where(question: QuestionSpec, scope: Scope) -> set[str]:
    names = names_in([question.where], scope.table)
    return {spelling for name in names if (spelling := scope.table.spelling(name))}


def _keywords(call: Call, scope: Scope) -> list[str]:
    return [scope.table.resolve(name) for name, _ in call.keywords]


def _singled_out(columns: set[str], scope: Scope) -> set[str]:
    """Those of `columns` that a limit on another stands in for, as `name` does for `player`."""
    tables = scope.table, scope.simulation.rows.table
    own, every = ({name: table.labels(name) for name in columns} for table in tables)
    alone = {n for n in columns if (own[n] == own[n][0]).all() and (every[n] != own[n][0]).any()}
    # Under `per` every group must be judged alike, since only the first is checked before the fit.
    return alone or (columns if scope.per else set())


def _refuse_idle_limits(question: QuestionSpec, call: Call, scope: Scope) -> None:
    model = scope.simulation.model
    left_open = set(chain(*curve_columns(model))) - with_traits(model, _keywords(call, scope))
    named = left_open & {*_in_where(question, scope), *scope.per}
    for column in sorted(named or _singled_out(left_open, scope)):
        name = quote_name(column)
        key = "where" if question.where and column not in scope.per else "per"
        raise call.mistake(
            f"`{call.text}` is the population's curve, so `{key}` changes nothing",
            f"for the curve of one {name}, add `{name}={name}` to it"
            + f", and ask with `per: {name}`" * (column not in scope.per),
        )


def _refuse_borrowed_turning_point(question: QuestionSpec, call: Call, scope: Scope) -> None:
    model, per = scope.simulation.model, [*scope.per, *_keywords(call, scope)]
    shaping = shaping_columns(model, turning_column(call, scope))
    for column in shaping.intersection(scope.per):
        for partner in missing_partners(model, column, per):
            remedy = f"ask with `per: [{quote_name(partner)}, {quote_name(column)}]`"
            raise half_named(call, column, partner, remedy)
    left_open = shaping - with_traits(model, per)
    limited = left_open & _in_where(question, scope)
    if not limited and set(per).isdisjoint(chain(*curve_columns(model))):
        limited = _singled_out(left_open, scope)
    for name in map(quote_name, sorted(limited)):
        raise call.mistake(
            f"`{call.text}` would be the population's here, though it differs by {name}",
            f"for each {name}'s own, ask with `per: {name}`",
        )
