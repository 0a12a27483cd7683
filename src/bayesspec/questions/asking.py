"""Answer one question from one fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import column_or_expression, condition
from bayesspec.errors import Problem, place_of
from bayesspec.model.simulation import Simulation
from bayesspec.questions import summaries
from bayesspec.questions.answer import Answer, stack, within_group
from bayesspec.questions.contributions import detail
from bayesspec.questions.reading import Reading, read
from bayesspec.questions.scope import Scope, askable, group_label, groups_of
from bayesspec.questions.summaries import Columns
from bayesspec.questions.values import NoRows
from bayesspec.spec.schema import QuestionSpec

type GroupName = tuple[str, str]  # its value and its label


@dataclass(frozen=True)
class Asker:
    fitted: Simulation
    forecast: Simulation | None
    batches: NDArray
    interval: float
    # Importance weights that turn these draws into draws under other priors, by name.
    weightings: Mapping[str, NDArray] = field(default_factory=dict)
    is_one_of_many: bool = False  # under `separately`

    def check(self, question: QuestionSpec) -> None:
        """Raises what `answer` would raise about the question itself, computing nothing."""
        next(self._readings(question))

    def answer(self, question: QuestionSpec) -> Answer:
        parts = []
        for reading, group in self._readings(question):
            part = self._summarise(reading)
            parts.append(within_group(part, question.per, *group) if question.per else part)
        return stack(parts)

    def values(self, question: QuestionSpec) -> NDArray:
        """The answer's `value` column alone, which takes less work."""
        parts = (self._columns(reading, False) for reading, _ in self._readings(question))
        return np.concatenate([part["value"] for part in parts])

    def _readings(self, question: QuestionSpec) -> Iterator[tuple[Reading, GroupName]]:
        """The question's meaning in each group that has the rows it needs."""
        failure, found = None, False
        for scope, group in self._scopes(question):
            try:
                reading = read(question, scope, self.is_one_of_many or question.per is not None)
            except NoRows as error:
                failure = error
                continue
            found = True
            yield reading, group
        if failure and not found:
            raise failure

    def _scopes(self, question: QuestionSpec) -> Iterator[tuple[Scope, GroupName]]:
        simulation = self.forecast if question.rows == "forecast" else self.fitted
        if simulation is None:
            fact = "this question is about forecast rows, and there are none"
            raise NoRows(Problem(fact, "add a `forecast` section", place_of(question.ask)))
        rows = _considered(simulation, question.where)
        if question.per is None:
            yield Scope(simulation, rows), ("", "")
            return
        table = simulation.rows.table.take(rows)
        for members, value in groups_of(table, question.per):
            label = group_label(simulation.rows.labels[rows[members]], value)
            yield Scope(simulation, rows[members], table.resolve(question.per)), (value, label)

    def _summarise(self, reading: Reading) -> Answer:
        question, scope, value = reading.question, reading.scope, reading.value
        named, is_probability = scope.simulation.rows, reading.wording.is_probability
        columns = self._columns(reading, with_spread=not is_probability)
        under_others = columns.pop("under others", np.empty((0, 0)))
        if value.at_edge:
            columns["at_edge"] = value.at_edge().mean(keepdims=True)
        is_per_row = value.rows is not None
        return Answer(
            question,
            "probability" if is_probability else "estimate",
            "median" if reading.wording.has_no_mean else "mean",
            "rows" if is_per_row else "nothing",
            named.id_columns if is_per_row else (),
            named.ids[value.rows] if is_per_row else np.empty((1, 0), object),
            named.labels[value.rows] if is_per_row else np.array([""], object),
            columns,
            () if is_per_row else (detail(question, scope, value, is_probability),),
            dict(zip(self.weightings, under_others.T, strict=False)),
            tuple(scope.extrapolated),
            reading.has_q,
        )

    def _columns(self, reading: Reading, with_spread: bool) -> Columns:
        if exact := _closed_form(reading, self.interval):
            return exact
        reading.scope.settle()
        node, by_median = reading.wording.node, reading.wording.has_no_mean
        centre = summaries.median_and_error if by_median else summaries.mean_and_error
        weights = np.array([*self.weightings.values()]).reshape(-1, self.fitted.draws).T

        def of_block(values: NDArray) -> Columns:
            values = values.astype(float, copy=False)
            found = centre(values, self.batches)
            if not np.isfinite(found["value"]).all():
                raise node.mistake(
                    f"`{node.text}` is infinite in some posterior draws",
                    "look for a division by zero, or the log of zero",
                )
            if with_spread:
                found |= summaries.spread(values, self.interval)
                found["sd"] *= np.nan if by_median else 1
            return found | {"under others": summaries.reweighted(values, weights, by_median)}

        return summaries.join_columns(list(reading.value.in_blocks(self.fitted.draws, of_block)))


def _considered(simulation: Simulation, where: str | None) -> NDArray:
    """The rows that pass `where`. Those with no trials count only if no row has any."""
    counted = simulation.updated if simulation.updated.any() else ~simulation.updated
    rows = np.flatnonzero(counted)
    if where:
        table = askable(simulation.rows).take(rows)
        rows = rows[condition(column_or_expression(where, table), table)]
    if not rows.size:
        remedy = "check the value and its spelling"
        raise NoRows(Problem(f"no row has `{where}`", remedy, place_of(where)))
    return rows


def _closed_form(reading: Reading, interval: float) -> Columns | None:
    """Under a fixed prior, a true value and its tail probabilities need no draws."""
    simulation, value = reading.scope.simulation, reading.value
    law, test = simulation.model.family.conjugate, value.comparison
    if law is None or not simulation.is_exact:
        return None
    if value.true_of is not None:
        return summaries.closed_form(law, simulation.law(value.true_of), interval)
    if test is None or test.subject.true_of is None or test.threshold.varies:
        return None
    if not reading.wording.is_probability:
        return None
    asked = test.subject.true_of if value.rows is None else value.rows
    frozen = law.frozen(*simulation.law(test.subject.true_of if test.subject.selection else asked))
    threshold = test.threshold.at(asked)[:, 0]
    tail = frozen.sf(threshold) if test.is_above else frozen.cdf(threshold)
    return {"value": tail, "mcse": np.zeros(len(tail))}
