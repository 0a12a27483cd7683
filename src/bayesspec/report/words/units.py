"""How each sort of quantity is written, and what an effect is called."""

from dataclasses import replace

from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String
from bayesspec.questions.quantities import Quantity
from bayesspec.report.words.formats import PERCENT, PLAIN, Format
from bayesspec.report.words.vocabulary import Vocabulary

UNITS_OF_TIME = {"year", "season", "month", "week", "day", "hour"}
DAYS = Format(suffix=" days")


def format_of(quantity: Quantity, words: Vocabulary) -> Format:
    unsigned, column = (
        replace(words.format.of_difference, is_signed=False),
        words.format_of(quantity.column),
    )
    return {
        "value": words.format,
        "difference": words.format.of_difference,
        "distance": unsigned,
        "loss": unsigned,
        "change": replace(PERCENT, is_signed=True),
        "reduction": PERCENT,
        "share": PERCENT,
        "column": column,
        "duration": DAYS if column.is_date else PLAIN,
    }.get(quantity.sort, PLAIN)


def one_more(column: str, words: Vocabulary) -> str:
    if words.format_of(column).is_date:
        return "one more day"
    if column.casefold() in words.switches:
        return f"{column} against not {column}"
    return f"one more {column if column.lower() in UNITS_OF_TIME else f'unit of {column}'}"


def change_of(coefficient: Node, words: Vocabulary) -> str | None:
    """What a coefficient is the effect of: "site B against site A"."""
    match coefficient:
        case Call("coef", (term, Number() | String() as level), ()):
            return _against(term, level.value if isinstance(level, String) else level.text, words)
        case Call("coef", (Operation("select", (term, level)),), ()):
            return _against(term, level.text.strip("\"'`"), words)
        case Call("coef", (term,), ()) if levels := words.levels_of(_column(term)):
            return _against(term, levels[-1], words)
        case Call("coef", (Name(column),), ()):
            return one_more(column, words)
        case Call("coef", (term,), ()):
            return f"one more unit of the term {term.text}"
        case Operation("*", (Number() as count, Call("coef", (Name(column),), ()))) | Operation(
            "*", (Call("coef", (Name(column),), ()), Number() as count)
        ) if words.ratio and not words.levels_of(column):
            units = "days" if words.format_of(column).is_date else f"units of {column}"
            return f"{count.text} more {units}"
    return None


def effect_name(coefficient: Node, words: Vocabulary) -> str | None:
    """Such as: the odds ratio for site B against site A."""
    measure = words.ratio or words.apart_from_zeros(f"difference in {words.value or 'true value'}")
    if found := of_category(coefficient, words):
        coefficient, category = found
        measure += f" of {category}"
        measure += ", out of the trials left to it," * (category != words.categories[0])
    change = change_of(coefficient, words)
    return change and f"the {measure} for {change}"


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
    return words.outcome.ratio if words.outcome.is_count or words.link == "logit" else "ratio"


def _column(term: Node) -> str:
    inner = term.arguments[0] if isinstance(term, Call) and term.function == "factor" else term
    return inner.name if isinstance(inner, Name) else inner.text


def _against(term: Node, level: str, words: Vocabulary) -> str:
    column, levels = _column(term), words.levels_of(_column(term))
    if levels and not words.has_intercept:
        return f"{column} {level}"
    baseline = f"{column} {levels[0]}" if levels else f"the first {column}"
    return f"{column} {level} against {baseline}"
