"""Answer one question from one fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.errors import Problem, mistake, place_of
from bayesspec.expressions.evaluate import column_or_expression, condition
from bayesspec.expressions.nodes import Call, Name, Node
from bayesspec.expressions.parse import parse
from bayesspec.model.simulation import Simulation
from bayesspec.questions import summaries
from bayesspec.questions.answer import Answer, Detail, stack, within_group
from bayesspec.questions.contributions import carrier, contributions, shares_of_extreme, split_masks
from bayesspec.questions.evaluate import evaluate, require_truth
from bayesspec.questions.scope import Scope, askable
from bayesspec.questions.summaries import Columns
from bayesspec.questions.values import NoRows, Value
from bayesspec.spec.schema import QuestionSpec


@dataclass(frozen=True)
class Asker:
    fitted: Simulation
    forecast: Simulation | None
    batches: NDArray
    interval: float
    # Importance weights that turn these draws into draws under other priors, by name.
    weightings: Mapping[str, NDArray] = field(default_factory=dict)

    def check(self, question: QuestionSpec) -> None:
        """Raises what `answer` would raise about the question itself, computing nothing."""
        next(self._readings(question))

    def answer(self, question: QuestionSpec) -> Answer:
        parts = []
        for scope, value, group in self._readings(question):
            part = self._summarise(question, scope, value)
            parts.append(within_group(part, question.per, *group) if question.per else part)
        return stack(parts)

    def values(self, question: QuestionSpec) -> NDArray:
        """The answer's `value` column alone, which takes less work."""
        node = _parsed(question)
        readings = self._readings(question)
        return np.concatenate([self._columns(node, s, v, False)["value"] for s, v, _ in readings])

    def _readings(self, question: QuestionSpec) -> Iterator[tuple[Scope, Value, tuple[str, str]]]:
        """The question's meaning in each group that has the rows it needs."""
        failure, found = None, False
        for scope, group in self._scopes(question):
            try:
                value = _read(question, scope)
            except NoRows as error:
                failure = error
                continue
            found = True
            yield scope, value, group
        if failure and not found:
            raise failure

    def _scopes(self, question: QuestionSpec) -> Iterator[tuple[Scope, tuple[str, str]]]:
        simulation = self.forecast if question.rows == "forecast" else self.fitted
        if simulation is None:
            fact = "this question is about forecast rows, and there are none"
            raise NoRows(Problem(fact, "add a `forecast` section", place_of(question.ask)))
        counted = simulation.updated if simulation.updated.any() else np.ones(len(simulation.rows))
        rows = np.flatnonzero(counted)
        if question.where:
            table = askable(simulation.rows).take(rows)
            rows = rows[condition(column_or_expression(question.where, table), table)]
            if not rows.size:
                fact, place = f"no row has `{question.where}`", place_of(question.where)
                raise NoRows(Problem(fact, "check the value and its spelling", place))
        if question.per is None:
            yield Scope(simulation, rows), ("", "")
            return
        table = simulation.rows.table.take(rows)
        for members, value in groups_of(table, question.per):
            label = group_label(simulation.rows.labels[rows[members]], value)
            yield Scope(simulation, rows[members], table.resolve(question.per)), (value, label)

    def _summarise(self, question: QuestionSpec, scope: Scope, value: Value) -> Answer:
        node, named = _parsed(question), scope.simulation.rows
        columns = self._columns(node, scope, value, with_spread=not _is_probability(node))
        if value.rows is None:
            scope.settle()
        other = columns.pop("other", np.empty((0, 0)))
        if value.at_edge:
            columns["at_edge"] = np.array([value.at_edge()])
        is_per_row = value.rows is not None
        return Answer(
            question,
            "probability" if _is_probability(node) else "estimate",
            "median" if _has_no_mean(node) else "mean",
            "rows" if is_per_row else "nothing",
            named.id_columns if is_per_row else (),
            named.ids[value.rows] if is_per_row else np.empty((1, 0), object),
            named.labels[value.rows] if is_per_row else np.array([""], object),
            columns,
            () if is_per_row else (_detail(question, scope, value),),
            dict(zip(self.weightings, other.T, strict=False)),
            tuple(scope.extrapolated),
            has_q=_has_q(question, node, value),
        )

    def _exact(self, value: Value, scope: Scope, is_probability: bool) -> Columns | None:
        """Under a fixed prior, a true value and its tail probabilities have closed forms."""
        simulation, law, test = (
            scope.simulation,
            scope.simulation.model.family.conjugate,
            value.comparison,
        )
        if not simulation.is_exact or law is None:
            return None
        if value.true_of is not None:
            return summaries.closed_form(law, simulation.law(value.true_of), self.interval)
        if (
            not (is_probability and test and test.subject.true_of is not None)
            or test.threshold.varies
        ):
            return None
        rows = test.subject.true_of if test.subject.rows is None else value.rows
        assert rows is not None
        frozen, threshold = law.frozen(*simulation.law(rows)), test.threshold.at(value.rows)[:, 0]  # type: ignore[arg-type]
        tail = frozen.sf(threshold) if test.is_above else frozen.cdf(threshold)
        return {"value": tail, "mcse": np.zeros(len(tail))}

    def _columns(self, node: Node, scope: Scope, value: Value, with_spread: bool) -> Columns:
        if exact := self._exact(value, scope, _is_probability(node)):
            return exact
        scope.settle()
        by_median = _has_no_mean(node)
        weights = np.array([*self.weightings.values()]).reshape(-1, self.fitted.draws).T

        def of_block(values: NDArray) -> Columns:
            values = values.astype(float, copy=False)
            centre = summaries.median_and_error if by_median else summaries.mean_and_error
            found = centre(values, self.batches)
            if not np.isfinite(found["value"]).all():
                raise node.mistake(
                    f"`{node.text}` is infinite in some posterior draws",
                    "look for a division by zero, or the log of zero",
                )
            if with_spread:
                found |= summaries.spread(values, self.interval)
                found["sd"] *= np.nan if by_median else 1
            return found | {"other": summaries.reweighted(values, weights, by_median)}

        return summaries.join_columns(list(value.in_blocks(self.fitted.draws, of_block)))


def groups_of(table: Table, column: str) -> Iterator[tuple[NDArray, str]]:
    """The rows that have each of a column's values, in the values' natural order."""
    codes, values = table.levels(column)
    order = np.argsort(codes, kind="stable")
    return zip(np.split(order, np.cumsum(np.bincount(codes))[:-1]), values, strict=True)


def group_label(labels: NDArray, value: str) -> str:
    """A group takes its rows' label if they all have the same one, as a player's seasons do."""
    return labels[0] if len(labels) > 1 and (labels == labels[0]).all() else value


@lru_cache(maxsize=2000)
def _parsed_once(ask: str, place: object) -> Node:
    return parse(ask)


def _parsed(question: QuestionSpec) -> Node:
    return _parsed_once(question.ask, place_of(question.ask))


def _is_probability(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "P"


def _has_no_mean(node: Node) -> bool:
    """Under usual priors the precision's posterior has so long a tail that its mean is infinite."""
    return not _is_probability(node) and any(
        part == Name("precision") or (isinstance(part, Call) and part.function == "reliable_at")
        for part in node.walk()
    )


def _has_q(question: QuestionSpec, node: Node, value: Value) -> bool:
    is_about_rank = any(isinstance(part, Call) and part.function == "rank" for part in node.walk())
    is_many = value.rows is not None or question.per is not None or bool(question.fdr)
    return _is_probability(node) and is_many and not is_about_rank


def _read(question: QuestionSpec, scope: Scope) -> Value:
    node = _parsed(question)
    if isinstance(node, Call) and _is_probability(node):
        if len(node.arguments) != 1 or node.keywords:
            remedy = "write it as in `P(true value > 0.3)`, and compare with `==`, not `=`"
            raise node.mistake("`P` takes one condition", remedy)
        value = require_truth(evaluate(node.arguments[0], scope), node.arguments[0])
    else:
        value = evaluate(node, scope)
    if question.split is not None and not (_is_probability(node) and _is_passing_extreme(value)):
        raise mistake(
            "`split` sums contributions, and this question has none",
            "ask `P(max x >= t)` or `P(min x <= t)`; for one answer in each group use `per`",
            place_of(question.ask),
        )
    if question.fdr and not _has_q(question, node, value):
        raise mistake(
            "`fdr` needs a probability for each row, and not one about rank",
            "ask something like `P(true value > 0.3)`",
            place_of(question.ask),
        )
    split_masks(question, scope)
    return value


def _is_passing_extreme(value: Value) -> bool:
    test = value.comparison
    extreme = test.subject.extreme if test else None
    return bool(test and extreme and extreme.is_max == test.is_above and value.rows is None)


def _detail(question: QuestionSpec, scope: Scope, value: Value) -> Detail:
    simulation, test = scope.simulation, value.comparison
    subject = test.subject if test and not test.threshold.varies else value
    threshold = float(test.threshold.single()[0]) if test and subject is not value else None
    draws = subject.single() if subject.kind != "truth" and subject.varies else None
    extreme = test.subject if test and _is_passing_extreme(value) else value
    if extreme.extreme is None or not extreme.varies:
        return Detail(threshold=threshold, draws=draws)
    rows = extreme.extreme.over.rows
    assert rows is not None
    passes = value.single() if test else np.ones(1)
    shares = shares_of_extreme(extreme, passes, simulation.draws)
    listed = (
        contributions(question, scope, rows, shares) if _is_probability(_parsed(question)) else None
    )
    return Detail(listed, carrier(simulation, rows, shares), threshold, draws)
