"""An expression in words: a condition as a clause, and a quantity as a noun phrase."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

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
from bayesspec.language.parse import parse
from bayesspec.messages import Message
from bayesspec.questions.quantities import Quantity, falls_short
from bayesspec.questions.reading import Wording
from bayesspec.report.words import contrasts, functions
from bayesspec.report.words.comparisons import Comparison, Condition
from bayesspec.report.words.effects import of_category
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.functions import NoPlainWords
from bayesspec.report.words.language import _, all_of, pgettext
from bayesspec.report.words.units import format_of
from bayesspec.report.words.vocabulary import Vocabulary

MOST_PARTS = 40
# Translators: a clause stands inside a sentence, as in "the probability is 90% that ...".
COMPARISONS = {
    ">=": Message("{subject} is at least {value}"),
    ">": Message("{subject} is above {value}"),
    "<=": Message("{subject} is at most {value}"),
    "<": Message("{subject} is below {value}"),
    "==": Message("{subject} is {value}"),
    "!=": Message("{subject} is not {value}"),
}
OF_DATES = COMPARISONS | {
    ">=": Message("{subject} is on or after {value}"),
    ">": Message("{subject} is after {value}"),
    "<=": Message("{subject} is on or before {value}"),
    "<": Message("{subject} is before {value}"),
}
OF_COUNTS = {
    ">=": Message("{test} in at least {count} {rows}"),
    ">": Message("{test} in more than {count} {rows}"),
    "<=": Message("{test} in at most {count} {rows}"),
    "<": Message("{test} in fewer than {count} {rows}"),
    "==": Message("{test} in exactly {count} {rows}"),
}
OF_STREAKS = {
    ">=": Message("{test} in at least {count} {rows} in a row"),
    ">": Message("{test} in more than {count} {rows} in a row"),
}
MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}
ARITHMETIC = {
    "+": Message("{first} plus {second}"),
    "-": Message("{first} minus {second}"),
    "*": Message("{first} times {second}"),
    "/": Message("{first} divided by {second}"),
    "^": Message("{first} to the power {second}"),
}
JOINTS = {"and": Message("{test} and {other}"), "or": Message("{test} or {other}")}
TRUE_NAMES = {"average": Message("average"), "rate": Message("rate"), "value": Message("value")}
# The sorts of quantity whose thresholds are written in the quantity's own format.
HAS_UNITS = {"value", "difference", "loss", "change", "reduction", "share", "difference of shares"}


@dataclass(frozen=True)
class Phrases:
    """With `is_strict`, what would only read the formula aloud has no plain words."""

    words: Vocabulary
    is_strict: bool = False

    def clause(self, node: Node) -> str:
        match node:
            case Operation("given", (event, condition)):
                parts = {"event": self.clause(event), "test": self.clause(condition)}
                return _("{event}, given that {test}", **parts)
            case Operation("and" | "or" as joint, operands):
                tests = (self._joined(part, joint) for part in operands)
                return reduce(lambda a, b: _(JOINTS[joint], test=a, other=b), tests)
            case Operation("not", (Operation("in", (subject, *choices)),)):
                return self._among("!=", subject, choices)
            case Operation("not", (inner,)):
                return _("it is not so that {test}", test=self._joined(inner, "not"))
            case Operation("in", (subject, *choices)):
                return self._among("==", subject, choices)
            case Operation(operator, (Number() as left, right)) if operator in COMPARISONS:
                return self._comparison(MIRRORED[operator], right, left)
            case Operation(operator, (left, right)) if operator in COMPARISONS:
                return self._comparison(operator, left, right)
            case Call("any", (test,), ()):
                row = self.counted(test)[0]
                return _("{test} in at least one {row}", test=self.clause(test), row=row)
            case Call("all", (test,), ()):
                return _("{test} in every {row}", test=self.clause(test), row=self.counted(test)[0])
            case Name():
                return _("{subject} holds", subject=self.noun(node))
        raise NoPlainWords

    def noun(self, node: Node) -> str:
        if name := contrasts.name_of(node, self):
            return name
        if best := falls_short(node):
            return contrasts.shortfall(node, best, self)
        match node:
            case Number():
                return node.text
            case String(text):
                return text
            case TrueValue(keywords):
                name = self.words.value or _(TRUE_NAMES[node.text.split("(")[0].split()[1].lower()])
                return self.supposing(_("the true {value}", value=name), keywords)
            case Name(name, quoted):
                return (not quoted and functions.of_word(name, self)) or self._name(name)
            case Operation("given", (subject, condition)):
                parts = {"noun": self.noun(subject), "test": self.clause(condition)}
                return _("{noun}, given that {test},", **parts)
            case Operation() if found := of_category(node, self.words):
                return self.under(self.noun(found[0]), Condition.named(self.words.column(found[1])))
            case Operation("select", (subject, test)):
                return self._selection(subject, test)
            case Call():
                return functions.of_call(node, self)
            case Operation("-", (Number(1), Name("shrinkage", False))):
                return _("the weight of a {row}'s own data in its estimate", row=self.words.row)
            case Operation("negate", (Number(),)):
                return node.text
        self.allow_formulas()
        match node:
            case Operation("negate", (inner,)):
                return _("minus {noun}", noun=self.term(inner))
            case Operation(operator, (left, right)) if operator in ARITHMETIC:
                return _(ARITHMETIC[operator], first=self.term(left), second=self.term(right))
        raise NoPlainWords

    def allow_formulas(self) -> None:
        if self.is_strict:
            raise NoPlainWords

    def term(self, node: Node) -> str:
        """A noun inside another, in brackets if it is itself a sum or a product."""
        is_compound = isinstance(node, Operation) and node.operator in ARITHMETIC
        if is_compound and not self.is_plain(node):
            return _("({text})", text=self.noun(node))
        return self.noun(node)

    def is_plain(self, node: Node) -> bool:
        try:
            return bool(replace(self, is_strict=True).noun(node))
        except NoPlainWords:
            return False

    def meaning(self, node: Node) -> Node:
        """What the name of an earlier question stands for, if that is short and has no limits."""
        asked = self.words.quantities.questions.get(node.name) if isinstance(node, Name) else None
        if asked is None or asked.where or self.words.is_named(node.text):
            return node
        is_word = functions.of_word(node.text, Phrases(self.words))
        return node if is_word or not self.is_short(node) else self.meaning(parse(asked.ask))

    def is_short(self, node: Node) -> bool:
        """With earlier questions written out. One that seems to name itself never ends."""
        questions, waiting = self.words.quantities.questions, [node]
        for _part in range(MOST_PARTS):
            part = waiting.pop()
            asked = questions.get(part.name) if isinstance(part, Name) else None
            waiting += [parse(asked.ask)] if asked else part.children
            if not waiting:
                return True
        return False

    def like(self, node: Node, beside: Node) -> str:
        """A value that stands beside another; a threshold is written as the reader writes it."""
        quantity, outcome = self.words.quantities.of(beside), self.words.outcome
        if beside == Name("outcome") and not (outcome.is_total or outcome.levels):
            quantity = Quantity("value")
        if isinstance(node, Number) and quantity.sort in HAS_UNITS:
            form = format_of(quantity, self.words)
            return node.text if form == PLAIN else form.exact(node.value)
        if isinstance(node, Number | String) and isinstance(beside, Name):
            text = self.noun(node)
            return self.words.name_of(beside.name, text) or self.words.level(beside.name, text)
        return self.noun(node)

    def condition(self, column: str, value: Node, is_point: bool = False) -> Condition:
        if isinstance(value, Number | String):
            is_point &= isinstance(value, Number)
            return Condition.of(column, self.noun(value), self.words, is_point)
        self.allow_formulas()
        return Condition.named(self.words.condition(column, self.term(value)))

    def under(self, noun: str, *conditions: Condition) -> str:
        phrase = all_of([each.phrase for each in conditions])
        return _("{noun} {condition}", noun=noun, condition=phrase) if conditions else noun

    def supposing(self, noun: str, keywords: tuple[tuple[str, Node], ...]) -> str:
        changes = []
        for key, value in keywords:
            if key == "without":
                dropped = self.columns(value)
                noun = _("{noun} without the effect of {column}", noun=noun, column=dropped)
            elif key == "weight":
                noun = _("{noun}, weighted by {weight},", noun=noun, weight=self.term(value))
            elif value != Name(key):  # Each one's own value goes without saying.
                column, level = self.words.column(key), self.like(value, Name(key))
                changes.append(_("{column} were {value}", column=column, value=level))
        return _("{noun} if {changes}", noun=noun, changes=all_of(changes)) if changes else noun

    def columns(self, node: Node) -> str:
        return all_of([*map(self.noun, listed_in(node))])

    def counted(self, test: Node) -> tuple[str, str]:
        """What a condition is counted over. An earlier answer may be for groups, or for rows."""
        words, names = self.words, (part.name for part in test.walk() if isinstance(part, Name))
        earlier = [words.quantities.questions[n] for n in names if n in words.quantities.questions]
        if not earlier or Wording(test).needs_rows:
            return words.row, words.rows
        per = {question.per for question in earlier}
        return (
            words.nouns(":".join(*per)) if len(per) == 1 and all(per) else (_("case"), _("cases"))
        )

    def _name(self, name: str) -> str:
        """A column; or an earlier question, by its own words if they are plain."""
        if name in (self.words.count_column, self.words.size_column) and self.words.is_named(name):
            return pgettext("a column", "the number of {rows}", rows=self.words.column(name))
        if name not in self.words.quantities.questions:
            return self.words.column(name)
        if self.words.is_named(name):
            return _("the {name}", name=self.words.column(name))
        meant = self.meaning(Name(name))
        if meant != Name(name):
            with suppress(NoPlainWords):
                return replace(self, is_strict=True).noun(meant)
        self.allow_formulas()
        return name.replace("_", " ")

    def _selection(self, subject: Node, test: Node) -> str:
        match subject, test:
            case Call("rank"), Operation("==", (Name(column), Number() | String() as value)):
                return functions.rank_of(subject, self, self.condition(column, value).name)
            case _, Operation("==", (Name(column), Number() | String() as value)):
                return self.under(self.term(subject), self.condition(column, value))
        return _("{noun} (where {test})", noun=self.term(subject), test=self.clause(test))

    def _comparison(self, operator: str, left: Node, right: Node) -> str:
        if operator in ("<", "<=", ">", ">=") and (found := self._ordered(left, right)):
            return found.clause(is_above=">" in operator)
        match left, operator, right:
            case Call("rank", (inner,), ()), "==" | "<=", Number(place) if (
                place == 1 or operator == "<="
            ):
                return self._among_the_first(inner, right)
            case Call("streak", (test, *_rest), keywords), ">=" | ">", Number() if (
                "per" not in dict(keywords)
            ):
                rows = self.words.rows
                return _(OF_STREAKS[operator], test=self.clause(test), count=right.text, rows=rows)
            case Call("count", (test,), ()), _, Number(count) if operator != "!=":
                rows = self.counted(test)[count != 1]
                return _(OF_COUNTS[operator], test=self.clause(test), count=right.text, rows=rows)
            case _, "==" | "!=", String(""):
                return _(COMPARISONS[operator], subject=self.noun(left), value=_("blank"))
            case Name("intercept", False), _, Number(level) if self.words.link != "identity":
                return functions.intercept_clause(COMPARISONS[operator], level, self)
        is_date = isinstance(right, String) and any(
            isinstance(part, Name) and self.words.format_of(part.name).is_date
            for part in left.walk()
        )
        template = (OF_DATES if is_date else COMPARISONS)[operator]
        return _(template, subject=self.noun(left), value=self.like(right, left))

    def _ordered(self, left: Node, right: Node) -> Comparison | None:
        """Where `left > right` asks whether a quantity is higher under one condition."""
        if not isinstance(right, Number):
            return contrasts.between(left, right, self)
        found, quantity = contrasts.comparison_in(left, self), self.words.quantities.of(left)
        return found if right.value == quantity.neutral else None

    def _among_the_first(self, ranked: Node, place: Number) -> str:
        inner, is_highest = functions.ranked(ranked)
        if place.value == 1:
            first = _("{subject} is the highest of all"), _("{subject} is the lowest of all")
        else:
            first = (
                _("{subject} is among the {count} highest"),
                _("{subject} is among the {count} lowest"),
            )
        return first[not is_highest].format(subject=self.term(inner), count=place.text)

    def _among(self, operator: str, subject: Node, choices: list[Node]) -> str:
        *others, last = (self.like(choice, subject) for choice in choices)
        value = _("{names} or {last}", names=others, last=last) if others else last
        return _(COMPARISONS[operator], subject=self.noun(subject), value=value)

    def _joined(self, part: Node, joint: str) -> str:
        is_other = isinstance(part, Operation) and part.operator in {"and", "or"} - {joint}
        return _("({text})", text=self.clause(part)) if is_other else self.clause(part)
