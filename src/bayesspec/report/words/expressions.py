"""An expression in English: a condition as a clause, and a quantity as a noun phrase."""

from dataclasses import dataclass

from bayesspec.language.nodes import (
    Call,
    Name,
    Node,
    Number,
    Operation,
    String,
    TrueValue,
    listed_in,
)
from bayesspec.questions.reading import Wording
from bayesspec.report.words.formats import PLAIN, UNGROUPED
from bayesspec.report.words.units import change_of, effect_name, of_category
from bayesspec.report.words.vocabulary import Vocabulary

COMPARISONS = {
    ">=": "at least ",
    ">": "above ",
    "<=": "at most ",
    "<": "below ",
    "==": "",
    "!=": "not ",
}
OF_DATES = COMPARISONS | {
    ">=": "on or after ",
    ">": "after ",
    "<=": "on or before ",
    "<": "before ",
}
OF_COUNTS = COMPARISONS | {">": "more than ", "<": "fewer than ", "==": "exactly "}
MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}
ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "^": "to the power"}
SUMMARIES = {
    "max": "the highest {bare}",
    "min": "the lowest {bare}",
    "mean": "the mean {bare}",
    "median": "the median {bare}",
    "sum": "the sum of {noun}",
    "sd": "the standard deviation of {noun}",
    "rank": "the rank of {noun} (1 is the highest)",
    "lag": "the previous {row}'s {bare}",
}
FUNCTIONS = {
    "log": "the log of {}",
    "log10": "the base-10 log of {}",
    "exp": "the exponential of {}",
    "logistic": "the probability whose log odds are {}",
    "logit": "the log odds of {}",
    "sqrt": "the square root of {}",
    "abs": "the absolute value of {}",
    "round": "{}, rounded,",
    "floor": "{}, rounded down,",
    "ceil": "{}, rounded up,",
    "year": "the year of {}",
    "month": "the month of {}",
    "weekday": "the weekday of {}",
    "thirds": "{}",
    "I": "{}",
    "likelihood_at": "the probability of this outcome if the true value were {}",
    "reliable_at": "the amount of data at which a row's own outcome has a weight of {}",
}
NAMES = {
    "intercept": "the intercept",
    "precision": "the precision",
    "spread": "the spread of true values",
    "noise": "the noise",
    "nu": "the number of degrees of freedom",
    "shrinkage": "the curve's weight in the estimate",
}
SCALES = {
    "walk": "the sd of the lasting change in one step of {}",
    "drift": "the sd of the form that fades with {}",
    "smooth": "the sd of the bends along {}",
    "season": "the sd of the cycle in {}",
    "versus": "the sd of the strengths",
}
FUTURES = {"trials": "in {} more trials", "exposure": "over a further exposure of {}"}


class NoPlainWords(Exception):
    """The expression is clearer as it is written."""


@dataclass(frozen=True)
class Phrases:
    words: Vocabulary

    def clause(self, node: Node) -> str:
        match node:
            case Operation("given", (event, condition)):
                return f"{self.clause(event)}, given that {self.clause(condition)}"
            case Operation("and" | "or" as joint, parts):
                return f" {joint} ".join(self._joined(part, joint) for part in parts)
            case Operation("not", (Operation("in", (subject, *choices)),)):
                return f"{self.noun(subject)} is not {self._choices(subject, choices)}"
            case Operation("not", (inner,)):
                return f"it is not so that {self._joined(inner, 'not')}"
            case Operation("in", (subject, *choices)):
                return f"{self.noun(subject)} is {self._choices(subject, choices)}"
            case Operation(operator, (Number() as left, right)) if operator in COMPARISONS:
                return self._comparison(MIRRORED[operator], right, left)
            case Operation(operator, (left, right)) if operator in COMPARISONS:
                return self._comparison(operator, left, right)
            case Call("any" | "all" as which, (test,), ()):
                each = "at least one" if which == "any" else "every"
                return f"{self.clause(test)} in {each} {self._counted(test)[0]}"
            case Name():
                return f"{self.noun(node)} holds"
        raise NoPlainWords

    def noun(self, node: Node) -> str:
        value = self.words.value or "value"
        match node:
            case Number():
                return node.text
            case String(text):
                return text
            case TrueValue(keywords):
                name = self.words.value or node.text.split("(")[0].split()[1].lower()
                return f"the true {name}{self._supposing(keywords)}"
            case Name("observed", False):
                return f"the observed {value}"
            case Name("curve", False):
                return self._curve
            case Name("zeros", False) if self.words.quantities.has_zeros:
                return f"the share of {'extra ' * self.words.outcome.is_count}zeros"
            case Name(name, quoted):
                return name if quoted else NAMES.get(name, name)
            case Operation("given", (subject, condition)):
                return f"{self.noun(subject)}, given that {self.clause(condition)},"
            case Operation() if found := of_category(node, self.words):
                return f"{self.noun(found[0])} for {found[1]}"
            case Operation("select", (subject, test)):
                return f"{self._term(subject)} {self._selecting(test)}"
            case Operation("-", (Operation("/", (new, old)), Number(1))):
                return f"the relative change from {self._term(old)} to {self._term(new)}"
            case Operation("negate", (inner,)):
                return f"minus {self._term(inner)}"
            case Operation(operator, (left, right)) if operator in ARITHMETIC:
                return f"{self._term(left)} {ARITHMETIC[operator]} {self._term(right)}"
            case Call():
                return self._of_outcomes(node) or self._of_the_model(node) or self._of_rows(node)
        raise NoPlainWords

    @property
    def _curve(self) -> str:
        return f"the expected {self.words.value}" if self.words.value else "the curve"

    def _of_outcomes(self, call: Call) -> str | None:
        value, outcome = self.words.value or "value", self.words.outcome
        amount = FUTURES.get(outcome.keys[1]) if outcome.has_size else "in {} more ratings"
        match call.function, call.arguments:
            case "share", (test,):
                cases = "trials" if self.words.categories else "cases"
                passing = f"{cases} in which the {self.clause(test).removeprefix('the ')}"
                return f"the true share of {passing}{self._supposing(call.keywords)}"
            case "quantile", (Number(share),):
                which = f"{100 * share:g}% quantile of a {self.words.row}'s outcomes"
                return f"the {which}{self._supposing(call.keywords)}"
            case "future", (size,) if amount:
                return f"the observed {value} {amount.format(self._term(size))}"
            case "future", _:
                return f"a new observed {value}"
            case "future_count", (size,) if amount:
                what = f"number of {outcome.keys[0]}" if outcome.is_count else "total score"
                return f"the {what} {amount.format(self._term(size))}"
            case "future_count", (size, level) if amount:
                what = f"number that are {self.noun(level)}"
                return f"the {what} {amount.format(self._term(size))}"
            case "cut", (low, high):
                return f"the cutpoint between the levels {self.noun(low)} and {self.noun(high)}"
            case "gap", (level,):
                return f"the distance between the two cutpoints of the level {self.noun(level)}"
            case "zeros", (Name(column), level):
                against = f"{column} {self.noun(level)} against a typical {self.words.row}"
                return f"the log odds ratio of a zero for {against}"
        return None

    def _of_the_model(self, call: Call) -> str | None:
        value = self.words.value or "value"
        match call.function, call.arguments:
            case "curve", () if "without" in dict(call.keywords):
                return f"{self._curve}{self._supposing(call.keywords)}"
            case "curve", ():
                return f"{self._curve}{self._at(call.keywords)}"
            case "average", ():
                everyone = f" for every {self.words.row}" * bool(call.keywords)
                return f"the overall {value}{self._supposing(call.keywords)}{everyone}"
            case "peak" | "trough", (column,):
                end = "highest" if call.function == "peak" else "lowest"
                return f"the {column.text} at which the curve{self._at(call.keywords)} is {end}"
            case "exp", (effect,) if self.words.ratio and (name := effect_name(effect, self.words)):
                return name
            case "exp", (Operation("-", (Call("logit", (new,)), Call("logit", (old,)))),):
                return f"the odds ratio of {self._term(new)} against {self._term(old)}"
            case "coef", (Name(column),) if not self.words.levels_of(column):
                return f"the coefficient of {column}"
            case "coef", _ if change := change_of(call, self.words):
                return f"the effect of {change}"
            case "sd", (Call(kind, (along, *_)),) if kind in SCALES:
                return SCALES[kind].format(self._along(along))
            case "half_life", (Call(_, (along,)),):
                return f"the half-life of the form that fades with {self._along(along)}"
            case "cor", (Name(group), *terms):
                pair = " and ".join(term.text for term in terms) or "the first two"
                pair = "the level and " * (len(terms) == 1) + pair
                return f"the correlation, by {group}, of the effects of {pair}"
            case "sd", (Name(group), slope):
                return f"the sd of the slope on {slope.text} from one {group} to another"
            case "sd", (Name(group),) if group.casefold() in self.words.quantities.groupings:
                return f"the sd from one {group} to another"
        return None

    def _of_rows(self, call: Call) -> str:
        named, rows = dict(call.keywords), self.words.rows
        within = f" within the same {self._columns(named['per'])}" if "per" in named else ""
        if ties := listed_in(named.get("then")):
            within += f", with ties broken by {' and then '.join(map(self._term, ties))}"
        match call.function, call.arguments:
            case "max" | "min", (first, second):
                end = "larger" if call.function == "max" else "smaller"
                return f"the {end} of {self._term(first)} and {self._like(second, first)}"
            case "rank", (Operation("negate", (inner,)),):
                return f"the rank of {self._term(inner)} (1 is the lowest){within}"
            case "rolling", (inner, length, *_):
                bare = _bare(self._term(inner))
                return f"the mean {bare} over {length.text} consecutive {rows}{within}"
            case "streak", (test, *_):
                return f"the longest run of consecutive {rows}{within} in which {self.clause(test)}"
            case "count", (test,):
                return (
                    f"the number of {self._counted(test)[1]}{within} in which {self.clause(test)}"
                )
            case "count", ():
                return f"the number of {rows}{within}"
            case "first" | "last", (column, test):
                bare = _bare(self._term(column))
                return f"the {call.function} {bare}{within} at which {self.clause(test)}"
            case "mod", (x, divisor):
                return f"the remainder of {self._term(x)} divided by {self._term(divisor)}"
            case "if", (test, yes, no):
                return f"({self._term(yes)} if {self.clause(test)}, and otherwise {self._term(no)})"
            case "mean", (Operation("select", (TrueValue(()) as true, test)),) if not named:
                own = f"these particular {rows}, where {self.clause(test)}"
                return f"the mean {_bare(self.noun(true))} (of {own})"
            case function, (inner,) if function in SUMMARIES:
                weight = (
                    f", weighted by {self._term(named['weight'])}," if "weight" in named else ""
                )
                noun = self._term(inner)
                parts = {"noun": noun, "bare": _bare(noun), "row": self.words.row}
                return SUMMARIES[function].format(**parts) + within + weight
            case function, (inner,) if function in FUNCTIONS:
                return FUNCTIONS[function].format(self._term(inner))
        raise NoPlainWords

    def _comparison(self, operator: str, left: Node, right: Node) -> str:
        match left, operator, right:
            case Call("rank", (inner,), ()), "==" | "<=", Number(place) if (
                place == 1 or operator == "<="
            ):
                is_lowest = isinstance(inner, Operation) and inner.operator == "negate"
                subject = self._term(inner.children[0] if is_lowest else inner)
                end = "lowest" if is_lowest else "highest"
                among = f"the {end} of all" if place == 1 else f"among the {right.text} {end}"
                return f"{subject} is {among}"
            case Call("streak", (test, *_)), ">=" | ">", Number() if "per" not in dict(
                left.keywords
            ):
                many = f"{OF_COUNTS[operator]}{right.text} {self.words.rows}"
                return f"{self.clause(test)} in {many} in a row"
            case Call("count", (test,), ()), _, Number(count) if operator != "!=":
                many = f"{OF_COUNTS[operator]}{right.text} {self._counted(test)[count != 1]}"
                return f"{self.clause(test)} in {many}"
            case Call("coef") | Operation("select"), _, Number(0) if effect := effect_name(
                left, self.words
            ):
                return f"{effect} is {COMPARISONS[operator]}{int(bool(self.words.ratio))}"
            case _, "==" | "!=", String(""):
                return f"{self.noun(left)} is {COMPARISONS[operator]}blank"
        is_date = isinstance(right, String) and any(
            isinstance(part, Name) and self.words.format_of(part.name).is_date
            for part in left.walk()
        )
        relation = (OF_DATES if is_date else COMPARISONS)[operator]
        return f"{self.noun(left)} is {relation}{self._like(right, left)}"

    def _like(self, node: Node, beside: Node) -> str:
        """A value that stands beside another; a threshold is written as the reader writes it."""
        if isinstance(node, Number) and self._is_value(beside) and self.words.format != PLAIN:
            return self.words.format.exact(node.value)
        if isinstance(node, Number | String) and isinstance(beside, Name):
            return self.words.name_of(beside.name, self.noun(node)) or self.noun(node)
        return self.noun(node)

    def _choices(self, subject: Node, choices: list[Node]) -> str:
        *others, last = (self._like(choice, subject) for choice in choices)
        return f"{', '.join(others)} or {last}" if others else last

    def _selecting(self, test: Node) -> str:
        match test:
            case Operation("==", (Name(column), Number() | String() as value)):
                return self._for(column, value)
        return f"(where {self.clause(test)})"

    def _for(self, column: str, value: Node) -> str:
        if value == Name(column):
            return f"for that {column}"
        text = self._term(value)
        if name := self.words.name_of(column, text):
            return f"for {name}"
        is_year = self.words.format_of(column) == UNGROUPED and "year" in column.casefold()
        return f"in {text}" if is_year else f"for {column} {text}"

    def _at(self, keywords: tuple[tuple[str, Node], ...]) -> str:
        parts = [
            f"at {column} {value.text}"
            if isinstance(value, Number) and not self.words.name_of(column, value.text)
            else self._for(column, value)
            for column, value in keywords
        ]
        return f" {' and '.join(parts)}" if parts else ""

    def _supposing(self, keywords: tuple[tuple[str, Node], ...]) -> str:
        changes = [f"{k} were {self._like(v, Name(k))}" for k, v in keywords if k != "without"]
        dropped = [self._columns(value) for key, value in keywords if key == "without"]
        without = "".join(f" without the effect of {name}" for name in dropped)
        return without + (f" if {' and '.join(changes)}" if changes else "")

    def _columns(self, node: Node) -> str:
        is_list = isinstance(node, Operation) and node.operator == "list"
        return " and ".join(map(self.noun, node.children if is_list else (node,)))

    def _along(self, node: Node) -> str:
        if isinstance(node, Operation) and node.operator in ("|", "||"):
            return f"{node.operands[0].text} for each {node.operands[1].text}"
        return node.text

    def _counted(self, test: Node) -> tuple[str, str]:
        """What a condition is counted over. An earlier answer may be for groups, or for rows."""
        names = {part.name for part in test.walk() if isinstance(part, Name)}
        is_of_rows = names.isdisjoint(self.words.quantities.questions)
        is_of_rows |= Wording(test).needs_rows
        return (self.words.row, self.words.rows) if is_of_rows else ("case", "cases")

    def _is_value(self, node: Node) -> bool:
        return self.words.quantities.of(node).sort == "value"

    def _joined(self, part: Node, joint: str) -> str:
        is_other = isinstance(part, Operation) and part.operator in {"and", "or"} - {joint}
        return f"({self.clause(part)})" if is_other else self.clause(part)

    def _term(self, node: Node) -> str:
        """A noun inside another, in brackets if it is itself a sum or a product."""
        is_compound = isinstance(node, Operation) and node.operator in ARITHMETIC
        return f"({self.noun(node)})" if is_compound else self.noun(node)


def _bare(term: str) -> str:
    """A noun as it follows "the highest"."""
    return f"of {term}" if term.startswith(("(", "a new ")) else term.removeprefix("the ")
