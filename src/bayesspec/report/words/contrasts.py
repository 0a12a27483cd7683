"""Finds the comparison that an expression makes: a difference, a lift, an effect or a loss."""

from dataclasses import replace
from typing import TYPE_CHECKING

from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.messages import Message
from bayesspec.report.words.comparisons import Comparison, Condition, Scale, odds_of
from bayesspec.report.words.effects import of_coefficient
from bayesspec.report.words.functions import bare
from bayesspec.report.words.language import _

if TYPE_CHECKING:
    from bayesspec.report.words.expressions import Phrases

NAMES = {
    "difference": Message("the difference in {value} for {change}"),
    "ratio": Message("the ratio of {value} for {change}"),
    "change": Message("the relative change in {value} for {change}"),
    "reduction": Message("the relative fall in {value} for {change}"),
}
_SUMMARIES = ("mean", "median", "sum", "max", "min")
_SET_BY_KEYWORDS = ("average", "curve", "share", "quantile")


def comparison_in(node: Node, phrases: "Phrases") -> Comparison | None:
    node, words = phrases.meaning(node), phrases.words
    match node:
        case Call("exp", (Operation("-", (Call("logit", (new,)), Call("logit", (old,)))),)):
            found = between(new, old, phrases, "ratio")
            return found and replace(found, measure=odds_of(words), subject="odds")
        case Call("exp", (coefficient,)):
            return of_coefficient(coefficient, words) if words.ratio else None
        case Operation("-", (ratio, Number(1))):
            return _rescaled(comparison_in(ratio, phrases), "change")
        case Operation("-", (Number(1), ratio)):
            return _rescaled(comparison_in(ratio, phrases), "reduction")
        case Operation("/", (Operation("-", (new, old)), base)) if base == old:
            return between(new, old, phrases, "change")
        case Operation("-" | "/" as operator, (new, old)):
            return between(new, old, phrases, "difference" if operator == "-" else "ratio")
        case Call("mean", (inner,), ()):  # A mean of differences is a difference of means.
            found = comparison_in(inner, phrases)
            return found if found and found.scale == "difference" else None
    return of_coefficient(node, words)


def between(
    new: Node, old: Node, phrases: "Phrases", scale: Scale = "difference"
) -> Comparison | None:
    """None unless the two are one quantity, under conditions that differ in one column."""
    (quantity, first), (other, second) = (_parted(phrases.meaning(each)) for each in (new, old))
    differing = [column for column in first if first[column] != second.get(column)]
    if quantity != other or first.keys() != second.keys() or len(differing) != 1:
        return None
    is_point = getattr(quantity, "function", "") == "curve"
    own, others = (
        {column: phrases.condition(column, x, is_point) for column, x in settings.items()}
        for settings in (first, second)
    )
    changed = own.pop(differing[0])
    measure = phrases.noun(quantity)
    if quantity == Call("mean", (TrueValue(),)):
        measure = _("{noun} of these particular {rows}", noun=measure, rows=phrases.words.rows)
    return Comparison(phrases.under(measure, *own.values()), changed, others[differing[0]], scale)


def name_of(node: Node, phrases: "Phrases") -> str | None:
    """A comparison as a noun phrase. A coefficient has names of its own."""
    match node:
        case Call("max", (gap, Number(0))) if found := comparison_in(gap, phrases):
            return _regret(found, phrases)
    is_of_coefficient = any(getattr(part, "function", "") == "coef" for part in node.walk())
    if is_of_coefficient or isinstance(node, Name) or not (found := comparison_in(node, phrases)):
        return None
    if found.subject == "odds":
        return _("the odds ratio for {change}", change=found.against)
    return _(NAMES[found.scale], value=bare(found.measure), change=found.against)


def is_cost(best: Call, phrases: "Phrases") -> bool:
    """Whether the extreme that a loss is measured from is the end that readers prefer."""
    return phrases.words.better != ("lower" if best.function == "max" else "higher")


def shortfall(loss: Node, best: Call, phrases: "Phrases") -> str:
    """`max(x) - x`: the cost of a wrong choice."""
    words, (chosen,) = phrases.words, (part for part in loss.children if part is not best)
    picked = _conditions(chosen, best, phrases)
    if not is_cost(best, phrases):
        return phrases.under(_("the gap to {best}", best=phrases.noun(best)), *picked)
    other = _("the best {row}", row=phrases.counted(best)[0])
    return _cost(words.measure, picked[0].name if picked else _("it"), other)


def _cost(value: str, chosen: str, other: str) -> str:
    return _(
        "the cost in {value} of choosing {name} over {other}", value=value, name=chosen, other=other
    )


def _conditions(chosen: Node, best: Call, phrases: "Phrases") -> list[Condition]:
    """What picks out the chosen row from those that the extreme is over."""
    if chosen == best.arguments[0]:
        return []
    match chosen.children[1]:
        case Operation("==", (Name(column), Number() | String() as value)):
            return [phrases.condition(column, value)]
    test = phrases.clause(chosen.children[1])
    return [Condition.named(_("the {row} where {test}", row=phrases.words.row, test=test))]


def _regret(found: Comparison, phrases: "Phrases") -> str | None:
    """`max(a - b, 0)`: what choosing one of two costs, which is nothing if it is the better."""
    if found.scale != "difference" or found.old is None:
        return None
    names = found.old.name, found.new.name
    return _cost(bare(found.measure), *names[:: -1 if phrases.words.better == "lower" else 1])


def _rescaled(ratio: Comparison | None, scale: Scale) -> Comparison | None:
    return replace(ratio, scale=scale) if ratio and ratio.scale == "ratio" else None


def _parted(node: Node) -> tuple[Node, dict[str, Node]]:
    """A quantity without the columns that it sets or selects by, and their values."""
    match node:
        case Operation("select", (subject, test)) if settings := _equalities(test):
            inner, more = _parted(subject)
            return inner, more | settings
        case Call(function, (subject,), ()) if function in _SUMMARIES:
            inner, settings = _parted(subject)
            return replace(node, arguments=(inner,)), settings
        case TrueValue() | Call() if getattr(node, "function", "curve") in _SET_BY_KEYWORDS:
            stated = {k: x for k, x in node.keywords if isinstance(x, Number | String)}
            rest = tuple(pair for pair in node.keywords if pair[0] not in stated)
            return replace(node, keywords=rest), dict(stated)
    return node, {}


def _equalities(test: Node) -> dict[str, Node]:
    """Empty unless the test is nothing but columns that equal stated values."""
    match test:
        case Operation("==", (Name(column), Number() | String() as value)):
            return {column: value}
        case Operation("and", parts) if all(each := [*map(_equalities, parts)]):
            return {column: value for own in each for column, value in own.items()}
    return {}
