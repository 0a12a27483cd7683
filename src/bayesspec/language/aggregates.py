"""Functions that sum rows up. With `per=`, each row gets the result of its own group."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.arguments import bind
from bayesspec.language.context import Context
from bayesspec.language.grouped import Grouped, with_draws
from bayesspec.language.nodes import Call, Node
from bayesspec.language.operators import whole_if_near
from bayesspec.language.rounding import refined
from bayesspec.language.values import At, Kind, Value, of_data, of_number


def arguments_of(call: Call, names: list[str], *named: str) -> Mapping[str, Node]:
    """`names` must be given; `named` and `per` may be, and only by name."""
    shown = ", ".join("along=column" if name == "along" else name for name in names)
    name = call.function
    usage = f"write `{name}({shown})`, or `{name}({shown}, per=column)` within each group"
    if len(call.arguments) > len(names):
        count = ("one value", "two values", "three values")[len(names) - 1]
        raise call.mistake(f"`{name}` takes {count}", usage)
    return bind(call, [*names, *named, "per"], len(named) + 1, usage)


def omits_blanks(context: Context, over: Value) -> bool:
    is_lenient = context.aggregates_omit_blanks or context.words_are_blank
    return over.has_blanks or (is_lenient and not over.varies)


def kind_kept(over: Value) -> Kind:
    return over.kind if over.kind in ("outcome", "date") else "number"


def total(context: Context, call: Call) -> Value:
    given = arguments_of(call, ["x"])
    over = context.number(given["x"])
    return _sum(Grouped.of(context, call, over, given.get("per")), over)


def count(context: Context, call: Call) -> Value:
    """The rows that pass a condition, or that have a value; `count()` is all the rows."""
    given = arguments_of(call, ["condition"]) if call.arguments else arguments_of(call, [])
    over = context.value(given["condition"]) if call.arguments else of_number(1)
    grouped = Grouped.of(context, call, over, given.get("per"))
    if over.kind != "truth":
        cells = over.cells
        has_value = (lambda _: ~cells.blank) if cells else (lambda x: ~np.isnan(x))
        over = context.combine(call, has_value, [over], "truth", has_blanks=False)
    return _sum(grouped, over)


def any_or_all(context: Context, call: Call) -> Value:
    given, is_any = arguments_of(call, ["condition"]), call.function == "any"
    over = context.truth(given["condition"])
    grouped = Grouped.of(context, call, over, given.get("per"))
    if over.varies:
        compute = grouped.fold(np.logical_or if is_any else np.logical_and, over, bool)
    else:
        compute = grouped.fold(
            np.maximum if is_any else np.minimum, _filled(grouped, over, not is_any)
        )
    return grouped.for_groups(compute, over, "truth", of_nothing=float(not is_any))


def extreme(context: Context, call: Call) -> Value:
    given, is_max = arguments_of(call, ["x"]), call.function == "max"
    over = context.number(given["x"])
    grouped = Grouped.of(context, call, over, given.get("per"))
    picks = (np.fmin, np.fmax) if omits_blanks(context, over) else (np.minimum, np.maximum)

    best = grouped.for_groups(grouped.fold(picks[is_max], over), over, kind_kept(over))
    if (residual := over.residual) is None or not best.varies:
        return best

    def of_best(rows: NDArray) -> NDArray:
        return np.where(over.at(rows) == best.at(rows), residual(rows), np.nan)

    pick = np.fmax if is_max else np.fmin
    return replace(best, residual=_on_demand(grouped, pick, with_draws(over, of_best)))


def mean(context: Context, call: Call) -> Value:
    given = arguments_of(call, ["x"], "weight")
    over = context.number(given["x"])
    if "weight" not in given:
        return _mean(Grouped.of(context, call, over, given.get("per")), over)
    return weighted_mean(context, call, over, as_weight(context, given["weight"]), given.get("per"))


def as_weight(context: Context, node: Node) -> Value:
    weight = context.number(node)
    if not weight.varies:
        context.table.refuse(
            context.spread_out(weight) < 0,
            lambda row: f"the weight `{node.text}` is negative",
            "give weights of zero or more",
            node.place,
        )
    return weight


def weighted_mean(
    context: Context, call: Call, over: Value, weight: Value, per: Node | None = None
) -> Value:
    # A row without weight has no say, even if its value is 0 / 0.
    weighted = context.combine(call, lambda x, w: np.where(w == 0, 0.0, x * w), [over, weight])
    weighted = refined("*", weighted, [over, weight]) if over.residual else weighted
    grouped = Grouped.of(context, call, weighted, per)
    if omits_blanks(context, weighted):
        weight = context.combine(
            call, lambda xw, w: np.where(np.isnan(xw), 0.0, w), [weighted, weight]
        )
    found = _ratio(grouped, _sum(grouped, weighted), _sum(grouped, weight), kind_kept(over))
    # With a condition as the weight, there may be draws in which no row passes.
    return replace(found, has_blanks=over.has_blanks or (weight.varies and weight.kind == "truth"))


def standard_deviation(context: Context, call: Call) -> Value:
    """√(Σ(x − mean)² / (n − 1)), as R, pandas and spreadsheets have it."""
    given = arguments_of(call, ["x"])
    over = replace(context.number(given["x"]), residual=None, is_discrete=False)
    grouped = Grouped.of(context, call, over, given.get("per"))
    squares = context.combine(call, lambda x, m: (x - m) ** 2, [over, _mean(grouped, over)])
    parts = [_sum(grouped, squares), _size(grouped, over)]
    found = context.combine(call, lambda s, n: np.sqrt(s / np.where(n > 1, n - 1, np.nan)), parts)
    if not found.is_single and found.span and parts[1].data is not None:
        return replace(found, span=found.span.without(parts[1].data < 2))
    if len(grouped.rows) == 1 and over.varies:
        raise grouped.too_few("two rows or more")
    return found


def first_or_last(context: Context, call: Call) -> Value:
    """The smallest or largest `x` among the rows that pass; blank if none does."""
    given, is_last = arguments_of(call, ["x", "condition"]), call.function == "last"
    subject, test = context.number(given["x"]), context.truth(given["condition"])
    never = -np.inf if is_last else np.inf

    def among_passing(x: NDArray, passes: NDArray) -> NDArray:
        return np.where(passes == 1, x, never)

    if not test.varies and not omits_blanks(context, test):
        context.require_defined(given["condition"], test, test.span)
    over = context.combine(call, among_passing, [subject, test])
    grouped = Grouped.of(context, call, over, given.get("per"))
    pick = np.fmax if is_last else np.fmin
    found = grouped.for_groups(grouped.fold(pick, over), over, "number", of_nothing=never)
    return context.combine(
        call,
        lambda x: np.where(x == never, np.nan, x),
        [found],
        kind_kept(subject),
        has_blanks=True,
    )


def _filled(grouped: Grouped, over: Value, filler: float) -> Value:
    """The value with `filler` for each blank that a summary passes over."""
    if not omits_blanks(grouped.context, over):
        return over
    return grouped.context.combine(
        grouped.call, lambda x: np.where(np.isnan(x), filler, x), [over], has_blanks=False
    )


def _sum(grouped: Grouped, over: Value) -> Value:
    filled, context = _filled(grouped, over, 0), grouped.context
    if context.frequencies is not None and not (grouped.span and grouped.span.groups):
        times = of_data(context.frequencies, context.everywhere)
        filled = context.combine(grouped.call, np.multiply, [filled, times])
    found = grouped.for_groups(grouped.fold(np.add, filled), filled, "number", of_nothing=0)
    if over.is_discrete:
        return grouped.context.combine(grouped.call, whole_if_near, [found])
    if over.residual and found.varies:
        return replace(found, residual=_on_demand(grouped, np.add, with_draws(over, over.residual)))
    return found


def _size(grouped: Grouped, over: Value) -> Value:
    if not omits_blanks(grouped.context, over):
        return _sum(grouped, of_number(1))
    known = grouped.context.combine(grouped.call, lambda x: ~np.isnan(x), [over], has_blanks=False)
    return _sum(grouped, known)


def _mean(grouped: Grouped, over: Value) -> Value:
    found = _ratio(grouped, _sum(grouped, over), _size(grouped, over), kind_kept(over))
    return replace(found, has_blanks=over.has_blanks)


def _ratio(grouped: Grouped, above: Value, below: Value, kind: Kind) -> Value:
    """A mean from its two sums. A group with no rows, or no weight, has none."""
    if not grouped.rows.size and grouped.codes is None and len(grouped.context.table):
        raise grouped.too_few()
    found = grouped.context.combine(grouped.call, np.divide, [above, below], kind)
    if below.data is not None and not found.is_single and found.span:
        found = replace(found, span=found.span.without(below.data == 0))
    return refined("/", found, [above, below])


def _on_demand(grouped: Grouped, ufunc: np.ufunc, over: Value) -> At:
    """A fold that is computed only if some draws tie."""
    idle = replace(grouped, is_eager=False)
    return idle.for_groups(grouped.fold(ufunc, over), over, "number", of_nothing=0).at
