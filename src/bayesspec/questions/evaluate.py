"""The language's evaluator, with the model's words and the names of earlier questions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from bayesspec.errors import Problem, suggest
from bayesspec.language.functions import is_aggregate, is_selection
from bayesspec.language.nodes import QUESTION_WORDS, Call, Name, Node, Operation, String, TrueValue
from bayesspec.language.values import NoRows, Span, Value
from bayesspec.model.priors.hyperpriors import level_name
from bayesspec.questions.pieces import CALLS, names_a_scale, word
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.scope import Scope
from bayesspec.questions.separately import across_fits

ORDERINGS = {"<": False, "<=": False, ">": True, ">=": True}


@dataclass(frozen=True)
class Inequality:
    """`subject` is at or beyond `threshold`: above it, or else below."""

    subject: Node
    threshold: Node
    is_above: bool


@dataclass(eq=False, kw_only=True)
class QuestionEvaluator(Scope):
    whole: Node  # the question
    quantities: Quantities
    earlier: Callable[[Name, Scope], Value | None]  # an earlier question's answer, by name
    names: set[str] = field(default_factory=set)  # those that it has used

    def functions(self) -> Iterable[str]:
        return "P", *CALLS, *super().functions()

    def meaning(self, node: Node) -> Value:
        match node:
            case TrueValue():
                return word(node, self)
            case Name(name, False) if name in QUESTION_WORDS:
                return word(node, self)
            case Operation("select", (subject, String() | Name() as category)) if (
                self.simulation.model.links and not self.quantities.of(subject).is_of_rows
            ):
                return self._of_category(subject, category)
            case Name("zeros", False) if self.quantities.has_zeros:
                return word(node, self)
            case Name(name) if name not in self.table and (value := self.earlier(node, self)):
                self.names.add(name)
                return value
            case Call("P"):
                raise node.mistake(
                    "`P(...)` must be the whole question",
                    "put everything inside it, as in `P(not a)`, `P(a and b)` or `P(a given b)`",
                )
            case Call(function) if function in CALLS and (
                function != "sd" or names_a_scale(node, self.whole, self)
            ):
                return CALLS[function](node, self)
            case Operation(operator) if operator in ORDERINGS:
                self._refuse_impossible_threshold(node)
        if is_aggregate(node) and node.children:
            self._refuse_comparing_one_group(node)
        return super().meaning(node)

    def _of_category(self, subject: Node, category: Node) -> Value:
        """One link's parameter, as in `coef(age)["HR"]`."""
        links, name = self.simulation.model.links, level_name(category)
        if name not in links:
            fact = f"`{name}` is not a category with parameters of its own"
            raise category.mistake(fact, suggest(name, links, "categories"))
        if getattr(subject, "function", "") == "curve":
            remedy = f'for one category, write `share(outcome == "{name}")`'
            raise subject.mistake("the curve is the mean score of all categories", remedy)
        return replace(self, category=name).value(subject)

    def inequality(self, node: Node) -> Inequality | None:
        """A comparison by size, with its extreme, or else what varies, as the subject."""
        if not (isinstance(node, Operation) and node.operator in ORDERINGS):
            return None
        (left, right), is_above = node.operands, ORDERINGS[node.operator]
        if not self.extreme(left) and (self.extreme(right) or not self.value(left).varies):
            return Inequality(right, left, not is_above)
        return Inequality(left, right, is_above)

    def extreme(self, node: Node) -> Call | None:
        """The node, if it is the one highest or lowest of some rows."""
        match node:
            case Call("max" | "min", (over,), ()) if self.value(over).span:
                return node
        return None

    def no_rows(self, subject: Node, test: Node, span: Span) -> NoRows:
        (problem,) = super().no_rows(subject, test, span).problems
        hint = "; rows without trials or exposure do not count" * (not span.selected.any())
        return NoRows(Problem(problem.fact, problem.remedy + hint, problem.place))

    def _refuse_impossible_threshold(self, node: Operation) -> None:
        for subject, threshold in (node.operands, node.operands[::-1]):
            is_literal = not any(
                isinstance(part, Name | TrueValue | Call | String) for part in threshold.walk()
            )
            if is_literal and self.value(subject).kind == "outcome":
                self._require_possible(float(self.value(threshold).single()[0]), threshold, subject)

    def _require_possible(self, threshold: float, node: Node, subject: Node) -> None:
        outcome = self.simulation.model.outcome
        low, high = outcome.support
        if low <= threshold <= high:
            return
        if outcome.levels and not (low == 0 and threshold > 1):
            fact = f"{threshold:g} is outside the range of the scores, {low:g} to {high:g}"
            raise node.mistake(fact, "use a value in that range")
        scaled = threshold / (100 if threshold <= 100 else 1000)
        remedy = f"write it as a share, such as {scaled:g}"
        if isinstance(subject, Call) and subject.function == "future":
            remedy += f", or count them with `{subject.text.replace('future', 'future_count', 1)}`"
        raise node.mistake(
            f"{threshold:g} is outside the range of a {'rate' if outcome.is_total else 'value'}, "
            f"{low:g} to {high:g}",
            remedy if 0 < scaled <= 1 else "use a value in that range",
        )

    def _refuse_comparing_one_group(self, node: Node) -> None:
        """An answer for each group cannot be ranked or counted from inside one of the groups."""
        subject = node.children[0]
        names = {p.name for p in subject.walk() if isinstance(p, Name) and p.name not in self.table}
        if not names - QUESTION_WORDS:
            return
        value = self.value(subject)
        if names.isdisjoint(self.names):
            return
        if value.is_single and not value.span and (column := self.source.separately):
            raise across_fits(node, column, self.simulation.model)
        if value.span and value.span.groups and {*value.span.groups.columns} <= {*self.per}:
            raise node.mistake(
                f"under this `per`, `{node.text}` would see only one group at a time",
                f"remove `per`: `{subject.text}` already has one value for each group",
            )


def is_true_value(node: Node) -> bool:
    """Whether it is some rows' true values, unchanged."""
    if is_selection(node):
        return is_true_value(node.operands[0])
    return node == TrueValue()
