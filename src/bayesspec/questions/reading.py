"""What a question's text and keys ask for, before any draw is looked at."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from bayesspec.data.table import Table
from bayesspec.errors import Place, SpecError, mistake, place_of
from bayesspec.language.grouped import no_window
from bayesspec.language.nodes import Call, Name, Node, Operation, TrueValue
from bayesspec.language.parse import parse
from bayesspec.language.values import Value, common_span
from bayesspec.questions.contributions import passing_extreme, split_masks
from bayesspec.questions.evaluate import QuestionEvaluator
from bayesspec.questions.misleading import refuse_misleading
from bayesspec.questions.scope import Entries
from bayesspec.spec.schema import QuestionSpec

_ONE_ENTRY = Entries("nothing", (), np.empty((1, 0), object), np.array([""], object))


@dataclass(frozen=True)
class Wording:
    """A question's parsed text."""

    node: Node

    @property
    def is_probability(self) -> bool:
        return isinstance(self.node, Call) and self.node.function == "P"

    @cached_property
    def halves(self) -> tuple[Node, Node | None]:
        """The event or the quantity, and what follows `given`."""
        node = self.node
        if isinstance(node, Call) and self.is_probability:
            if len(node.arguments) != 1 or node.keywords:
                remedy = "write it as in `P(true value > 0.3)`, and compare with `==`, not `=`"
                raise node.mistake("`P` takes one condition", remedy)
            node = node.arguments[0]
        if isinstance(node, Operation) and node.operator == "given":
            return node.operands[0], node.operands[1]
        return node, None

    @cached_property
    def words(self) -> set[str]:
        """The functions and the unquoted names in it."""
        parts = list(self.node.walk())
        names = {part.name for part in parts if isinstance(part, Name) and not part.quoted}
        return names | {f"{part.function}()" for part in parts if isinstance(part, Call)}

    @property
    def needs_rows(self) -> bool:
        """Whether it asks the model about the question's rows."""
        own = {"curve", "observed", "shrinkage", "average()", "future()", "future_count()"}
        own |= {"share()", "quantile()"}
        return bool(self.words & own) or any(isinstance(p, TrueValue) for p in self.node.walk())


@dataclass(frozen=True)
class Reading:
    """A question's meaning within one set of rows."""

    question: QuestionSpec
    wording: Wording
    scope: QuestionEvaluator
    value: Value
    condition: Value | None  # what follows `given`
    has_q: bool

    @property
    def subject(self) -> Node:
        return self.wording.halves[0]

    @cached_property
    def entries(self) -> Entries:
        value = self.value
        return _ONE_ENTRY if value.is_single else self.scope.entries(value, value.rows)


def wording_of(question: QuestionSpec) -> Wording:
    return _wording(question.ask, place_of(question.ask))


@lru_cache(maxsize=256)
def _wording(text: str, _: Place | None) -> Wording:
    """Remembered, since every group of a run asks again. Equal texts may differ in place."""
    return Wording(parse(text))


def with_named(question: QuestionSpec, named: Mapping[str, QuestionSpec]) -> list[QuestionSpec]:
    """The question, and those that it uses by name, directly or through others."""
    found, words = [question], set(wording_of(question).words)
    for name in reversed([*named]):
        if name in words and named[name] != question:
            with suppress(SpecError):  # Its own check reports it.
                words |= wording_of(named[name]).words
                found.append(named[name])
    return found


def read(question: QuestionSpec, wording: Wording, scope: QuestionEvaluator) -> Reading:
    if "true" in map(str.lower, wording.words):
        _refuse_bare_true(wording.node, scope.table)
    value, condition = _values(wording, scope)
    if not value.rows.size:
        raise no_window(wording.halves[0])
    if {"curve()", "peak()", "trough()"} & wording.words:
        refuse_misleading(question, wording.node, scope)
    is_one_of_many = bool(scope.per or scope.source.separately)
    is_many = is_one_of_many or not value.is_single
    has_q = wording.is_probability and is_many and "rank()" not in wording.words
    passing = passing_extreme(wording.halves[0], scope) if wording.is_probability else None
    if question.split is not None and not passing:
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
    return Reading(question, wording, scope, value, condition, has_q)


def _misused(question: QuestionSpec, fact: str, remedy: str) -> SpecError:
    return mistake(fact, remedy, place_of(question.ask))


def _values(wording: Wording, scope: QuestionEvaluator) -> tuple[Value, Value | None]:
    subject, given = wording.halves
    value = scope.truth(subject) if wording.is_probability else scope.number(subject)
    scope.require_defined(subject, value, value.span)
    if given is None:
        return value, None
    condition = scope.truth(given)
    span = common_span(wording.node, [value, condition])
    scope.require_defined(given, condition, span)
    if not condition.varies:
        raise given.mistake(
            f"`{given.text}` is about the data alone, so it is the same in every draw",
            "choose rows with the question's `where`; `given` is for true values and parameters",
        )
    is_single = value.is_single and condition.is_single
    return replace(value, span=span, is_single=is_single, data=None, cells=None), condition


def _refuse_bare_true(node: Node, table: Table) -> None:
    """`true` alone is the opposite of `false`, so `P(true > .3)` would be certain."""
    if isinstance(node, Name) and node.name.lower() == "true" and node.name not in table:
        remedy = "write `true value`, `true rate` or `true average`"
        raise node.mistake("`true` alone is not a row's true value", remedy)
    children = node.children
    if isinstance(node, Call | TrueValue):
        children = getattr(node, "arguments", ())
        if getattr(node, "function", "") in ("if", "streak", "first", "last"):
            children = tuple(part for part in children if not isinstance(part, Name))
    if isinstance(node, Operation) and node.operator in ("==", "!=", "in"):
        children = (children[0], *(part for part in children[1:] if not isinstance(part, Name)))
    for child in children:
        _refuse_bare_true(child, table)
