"""What a question's text and keys ask for, before any draw is looked at."""

from dataclasses import dataclass
from functools import cached_property

from bayesspec.data.table import Table
from bayesspec.errors import SpecError, mistake, place_of
from bayesspec.language.nodes import Call, Name, Node, Operation
from bayesspec.language.parse import parse
from bayesspec.model.priors.hyperpriors import PARAMETER_WORDS
from bayesspec.questions.contributions import split_masks
from bayesspec.questions.evaluate import evaluate, require_truth
from bayesspec.questions.misleading import refuse_misleading
from bayesspec.questions.pieces import CALLS
from bayesspec.questions.scope import Scope
from bayesspec.questions.values import Value
from bayesspec.spec.schema import QuestionSpec


@dataclass(frozen=True)
class Wording:
    """A question's parsed text."""

    node: Node

    @property
    def is_probability(self) -> bool:
        return isinstance(self.node, Call) and self.node.function == "P"

    @cached_property
    def words(self) -> set[str]:
        """The functions and the unquoted names in it."""
        parts = list(self.node.walk())
        names = {part.name for part in parts if isinstance(part, Name) and not part.quoted}
        return names | {f"{part.function}()" for part in parts if isinstance(part, Call)}

    @property
    def needs_model(self) -> bool:
        """Whether it mentions something that only some curves or families have."""
        return bool(self.words & {*PARAMETER_WORDS, *(f"{name}()" for name in CALLS)})

    @property
    def has_no_mean(self) -> bool:
        """Under usual priors the precision has so long a tail that its mean is infinite."""
        return not self.is_probability and bool(self.words & {"precision", "reliable_at()"})


@dataclass(frozen=True)
class Reading:
    """A question's meaning within one set of rows."""

    question: QuestionSpec
    wording: Wording
    scope: Scope
    value: Value
    has_q: bool


def wording_of(question: QuestionSpec) -> Wording:
    return Wording(parse(question.ask))


def read(question: QuestionSpec, scope: Scope, is_one_of_many: bool) -> Reading:
    wording = wording_of(question)
    if "true" in map(str.lower, wording.words):
        _refuse_bare_true(wording.node, scope.table)
    value = _value(wording, scope)
    if wording.needs_model:
        refuse_misleading(question, wording.node, scope)
    is_many = is_one_of_many or value.rows is not None
    has_q = wording.is_probability and is_many and "rank()" not in wording.words
    if question.split is not None and not (wording.is_probability and value.is_passing_extreme):
        raise _misused(
            question,
            "`split` sums contributions, and this question has none",
            "ask `P(max x >= t)` or `P(min x <= t)`; for one answer in each group use `per`",
        )
    if question.fdr and not has_q:
        raise _misused(
            question,
            "`fdr` needs a probability for each row or group, and not one about rank",
            "ask something like `P(true value > 0.3)`, or remove `fdr`",
        )
    split_masks(question, scope)
    return Reading(question, wording, scope, value, has_q)


def _misused(question: QuestionSpec, fact: str, remedy: str) -> SpecError:
    return mistake(fact, remedy, place_of(question.ask))


def _value(wording: Wording, scope: Scope) -> Value:
    node = wording.node
    if not (isinstance(node, Call) and wording.is_probability):
        return evaluate(node, scope)
    if len(node.arguments) != 1 or node.keywords:
        remedy = "write it as in `P(true value > 0.3)`, and compare with `==`, not `=`"
        raise node.mistake("`P` takes one condition", remedy)
    return require_truth(evaluate(node.arguments[0], scope), node.arguments[0])


def _refuse_bare_true(node: Node, table: Table) -> None:
    """`true` alone is the opposite of `false`, so `P(true > .3)` would be certain."""
    if isinstance(node, Name) and node.name.lower() == "true" and node.name not in table:
        remedy = "write `true value`, `true rate` or `true average`"
        raise node.mistake("`true` alone is not a row's true value", remedy)
    children = node.arguments if isinstance(node, Call) else node.children
    if isinstance(node, Operation) and node.operator in ("==", "!=", "in"):
        children = (children[0], *(part for part in children[1:] if not isinstance(part, Name)))
    for child in children:
        _refuse_bare_true(child, table)
