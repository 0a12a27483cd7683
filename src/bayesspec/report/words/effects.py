"""What a coefficient, or an effect on the page, compares."""

from bayesspec.analysis.exhibits.effects import EffectSize
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String
from bayesspec.report.words.comparisons import Comparison, Condition
from bayesspec.report.words.language import _, said
from bayesspec.report.words.vocabulary import Vocabulary

type Conditions = tuple[Condition, Condition | None]


def of_coefficient(node: Node, words: Vocabulary) -> Comparison | None:
    """None for anything else, and for a level that has no baseline."""
    coefficient, category = of_category(node, words) or (node, "")
    conditions = _conditions(coefficient, words)
    return conditions and Comparison.of_effect(*conditions, words, category)


def effect_name(node: Node, words: Vocabulary) -> str | None:
    """Such as: the odds ratio for site B against site A."""
    if (comparison := of_coefficient(node, words)) is None:
        return None
    measure = words.ratio or words.apart_from_zeros(
        _("difference in {value}", value=words.value or words.true_value)
    )
    if found := of_category(node, words):
        measure = _("{ratio} of {category}", ratio=measure, category=words.column(found[1]))
        if found[1] != words.categories[0]:
            measure = _("{odds}, out of the trials left to it,", odds=measure)
    return _("the {measure} for {change}", measure=measure, change=comparison.against)


def of_category(node: Node, words: Vocabulary) -> tuple[Node, str] | None:
    """The parameter and the category in `precision["HR"]`."""
    match node:
        case Operation("select", (parameter, String(name) | Name(name))):
            own = [each for each in words.categories if each.casefold() == name.casefold()]
            if own and not words.quantities.of(parameter).is_of_rows:
                return parameter, own[0]
    return None


def ratio_name(log_ratio: Node, words: Vocabulary) -> str:
    """Only a coefficient leaves out the zeros, or is sure to be about means."""
    if any(isinstance(part, Call) and part.function == "coef" for part in log_ratio.walk()):
        return words.ratio
    is_named = words.outcome.is_count or words.link == "logit"
    return said(words.outcome.ratio) if is_named else _("ratio")


def conditions_of(effect: EffectSize, words: Vocabulary) -> Conditions:
    column = effect.term
    if effect.level is None or effect.baseline is None:
        return Condition.one_more(column, words), None
    if not column:  # The rows themselves are the arms.
        ids = ":".join(words.id_columns)
        new, old = (Condition.named(words.level(ids, x)) for x in (effect.level, effect.baseline))
        return new, old
    return Condition.of(column, effect.level, words), Condition.of(column, effect.baseline, words)


def against(effect: EffectSize, words: Vocabulary) -> str:
    """Such as: site B against site A, for device phone."""
    change = Comparison("", *conditions_of(effect, words)).against
    if effect.within is None:
        return change
    within = Condition.of(*effect.within, words).phrase
    return _("{change}, {condition}", change=change, condition=within)


def _conditions(coefficient: Node, words: Vocabulary) -> Conditions | None:
    match coefficient:
        case Call("coef", (term, Number() | String() as level), ()):
            return _of_level(term, level.value if isinstance(level, String) else level.text, words)
        case Call("coef", (Operation("select", (term, level)),), ()):
            return _of_level(term, level.text.strip("\"'`"), words)
        case Call("coef", (term,), ()) if levels := words.levels_of(_column(term)):
            return _of_level(term, levels[-1], words)
        case Call("coef", (Name(column),), ()) if column.casefold() in words.switches:
            return Condition.of(column, "1", words), Condition.of(column, "0", words)
        case Call("coef", (term,), ()):
            return Condition.one_more(_column(term), words), None
        case Operation("*", (Number() as count, Call("coef", (Name(column),), ()))) | Operation(
            "*", (Call("coef", (Name(column),), ()), Number() as count)
        ) if not words.levels_of(column):
            return Condition.one_more(column, words, count.text), None
    return None


def _of_level(term: Node, level: str, words: Vocabulary) -> Conditions | None:
    column, levels = _column(term), words.levels_of(_column(term))
    if not (levels and words.has_intercept):
        return None
    return Condition.of(column, level, words), Condition.of(column, levels[0], words)


def _column(term: Node) -> str:
    inner = term.arguments[0] if isinstance(term, Call) and term.function == "factor" else term
    return inner.name if isinstance(inner, Name) else inner.text
