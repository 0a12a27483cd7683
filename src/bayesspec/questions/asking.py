"""Answer one question from one fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import batched, islice, takewhile
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.forecast import with_fitted
from bayesspec.data.usage import names_in
from bayesspec.errors import Problem, mistake, place_of, suggest
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import TRUTHS
from bayesspec.language.values import NoRows, NoWindow, Value
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer, Omission, merged, stack
from bayesspec.questions.copies import needs_copies
from bayesspec.questions.details import detail, margins
from bayesspec.questions.estimator import Estimator, Unsettled
from bayesspec.questions.evaluate import QuestionEvaluator
from bayesspec.questions.exact import closed_form
from bayesspec.questions.named import Named, refuse_too_involved
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.reading import Reading, read, with_named, wording_of
from bayesspec.questions.rows import (
    PerGroup,
    absent_rows,
    row_sets,
    rows_without_trials,
    stated_weights,
    taking_part,
)
from bayesspec.questions.scope import Entries, RowSource, Scope
from bayesspec.questions.summaries import Columns
from bayesspec.questions.tails import Tail
from bayesspec.runtime.threads import in_order, suits_one_thread
from bayesspec.spec.schema import QuestionSpec

GROUPS_AT_ONCE = 32


@dataclass(eq=False, kw_only=True)
class Asker:
    fitted: Simulation
    forecast: Simulation | None
    batches: NDArray
    interval: float
    # Importance weights that turn these draws into draws under other priors, by name.
    weightings: Mapping[str, NDArray] = field(default_factory=dict)
    # The spec's questions in order. Each can use those before it, and a new one can use them all.
    questions: Mapping[str, QuestionSpec] = field(default_factory=dict)
    separately: str | None = None

    evaluator: ClassVar[type[QuestionEvaluator]] = QuestionEvaluator

    def __post_init__(self) -> None:
        both = {"fitted": self.fitted, "forecast": self.forecast}
        self._sources = {key: RowSource(own, self.separately) for key, own in both.items() if own}
        self._weights = np.array([*self.weightings.values()]).reshape(-1, self.fitted.draws).T
        self._named: dict[str, Named] = {}
        self._rows: dict[str, str] = {}

    def check(self, question: QuestionSpec) -> None:
        """Raises what `answer` would raise about the question itself, computing nothing."""
        next(self._readings(question, []))

    def answer(self, question: QuestionSpec, by_median: bool = False) -> Answer:
        """If one row or group needs a median, all get one."""
        try:
            return self._answer(question, by_median)
        except Unsettled:
            return self._answer(question, by_median=True)

    def numbers(
        self,
        question: QuestionSpec,
        *,
        by_median: bool | None = None,
        with_spread: bool = False,
        among: NDArray | None = None,
    ) -> Columns:
        """An answer's numbers, less their errors, with `is_median` and the reweighted `others`.

        `by_median` imposes a statistic, and `among` the rows that take part.
        """
        parts, interval = [], self.interval if with_spread else None
        try:
            for reading, _ in self._readings(question, [], among):
                tail = _tail(reading, by_median)
                found = self._columns(reading, tail, interval, None)
                is_median = np.full(len(found["value"]), tail == Tail.HEAVY)
                parts.append(found | {"is_median": is_median})
                reading.scope.release()
        except Unsettled:
            return self.numbers(question, by_median=True, with_spread=with_spread, among=among)
        return {name: np.concatenate([part[name] for part in parts]) for name in _shared(parts)}

    def _answer(self, question: QuestionSpec, by_median: bool) -> Answer:
        parts: list[Answer] = []
        omitted: list[Omission] = []
        for reading, group in _settled_ahead(self._readings(question, omitted)):
            tail = _tail(reading, by_median or None)
            parts.append(self._summarise(reading, _entries(reading, group), tail))
            omitted += absent_rows(reading)
            if len(parts) == 1:
                omitted += rows_without_trials(
                    reading, self.taking_part(question, reading.scope.source)
                )
            reading.scope.release()
        return replace(stack(parts), left_out=merged(omitted))

    def _summarise(self, reading: Reading, entries: Entries, tail: Tail) -> Answer:
        scope, value, is_probability = reading.scope, reading.value, reading.wording.is_probability
        columns = self._columns(
            reading, tail, None if is_probability else self.interval, self.batches
        )
        others, margin = columns.pop("others", np.empty((0, 0))), columns.pop("margin", None)
        is_listed = scope.per or self.separately or len(value.rows) > 1
        if margin is None and is_probability and is_listed:
            margin = margins(reading, columns["value"])
        if scope.edges:
            at_edge = np.any([edge() for edge in scope.edges], axis=0).mean()
            columns["at_edge"] = np.full(len(value.rows), at_edge)
        return Answer(
            **vars(entries),
            question=reading.question,
            kind="probability" if is_probability else "estimate",
            statistic="median" if tail == Tail.HEAVY else "mean",
            columns=columns,
            details=(detail(reading, columns["value"][0]),) if value.is_single else (),
            sensitivity=dict(zip(self.weightings, others.T, strict=False)),
            conditions=scope.conditions,
            has_q=reading.has_q,
            is_date=value.kind == "date",
            margins=margin,
        )

    def _columns(
        self, reading: Reading, tail: Tail, interval: float | None, batches: NDArray | None
    ) -> Columns:
        if exact := closed_form(reading, self.interval):
            return exact
        reading.scope.settle()
        is_among_many = len(reading.value.rows) > 1
        return Estimator(batches, self._weights, interval, tail, is_among_many).columns(reading)

    def source(self, question: QuestionSpec) -> RowSource:
        """The fitted rows, the forecast ones or both, whichever it is about."""
        if (rows := self._rows_of(question)) == "all":
            return self._all_rows
        if (source := self._sources.get(rows)) is None:
            fact = "this question is about forecast rows, and there are none"
            raise NoRows(Problem(fact, "add a `forecast` section", place_of(question.ask)))
        return source

    @cached_property
    def _all_rows(self) -> RowSource:
        """Forecast rows come first, and so have the same draws as they do alone."""
        if self.forecast is None:
            return self._sources["fitted"]
        rows = with_fitted(self.forecast.rows, self.fitted.rows)
        return RowSource(self.fitted.forecast(rows), self.separately)

    def _quantities(self, source: RowSource, has_data: bool) -> Quantities:
        make = partial(Quantities.of_model, self.fitted.model, self.questions, has_data)
        return source.remember(("quantities", has_data), make)

    def taking_part(self, question: QuestionSpec, source: RowSource) -> NDArray:
        nodes = (wording_of(each).node for each in with_named(question, self.questions))
        return taking_part(source, stated_weights(nodes, self._quantities(source, False)))

    def _readings(
        self, question: QuestionSpec, omitted: list[Omission], among: NDArray | None = None
    ) -> Iterator[tuple[Reading, PerGroup | None]]:
        """The question's meaning in each group that has the rows it needs. Others are `omitted`."""
        wording, failure, found = wording_of(question), None, False
        if among is None and needs_copies(
            self.source(question), with_named(question, self.questions)
        ):
            yield from self._written_out._readings(question, omitted)
            return
        if any(isinstance(p, Name) and p.name in self.questions for p in wording.node.walk()):
            refuse_too_involved(wording.node, self._before(question))
        source = self.source(question)
        self._refuse_names_in_where(question, source)
        among = self.taking_part(question, source) if among is None else among
        quantities = self._quantities(source, bool(source.simulation.updated[among].all()))
        count = source.simulation.rows.count
        for rows, group in row_sets(question, source, among, omitted):
            scope = self.evaluator(
                source.table if len(rows) == len(source.table) else source.table.take(rows),
                draws=source.simulation.draws,
                source=source,
                frequencies=None if count is None else count[rows],
                rows=rows,
                per=group[0] if group else (),
                whole=wording.node,
                quantities=quantities,
                earlier=partial(self._earlier, question),
            )
            try:
                reading = read(question, wording, scope)
            except NoRows as error:
                failure = error
                is_short = isinstance(error, NoWindow)
                labels = (group[2],) if group else ()
                omitted.append(Omission("no window" if is_short else "no rows", 1, labels, True))
                continue
            found = True
            yield reading, group
        if failure and not found:
            raise failure

    @cached_property
    def _written_out(self) -> "Asker":
        forecast = self.forecast and self.forecast.written_out()
        fitted = forecast.fitted if forecast else None
        return replace(self, fitted=fitted or self.fitted.written_out(), forecast=forecast)

    def _refuse_names_in_where(self, question: QuestionSpec, source: RowSource) -> None:
        for name in names_in([question.where], source.table):
            if name in self.questions and name not in source.table:
                raise mistake(
                    f"`where` can use only the data's columns, and `{name}` is a question",
                    f"put the condition in the question itself, as in `count({name} > 1)`; "
                    "`where: sum(n, per=team) >= 100` keeps groups by their size",
                    place_of(name),
                )

    def _before(self, question: QuestionSpec) -> dict[str, QuestionSpec]:
        return dict(takewhile(lambda pair: pair[1] != question, self.questions.items()))

    def _rows_of(self, question: QuestionSpec) -> str:
        """A question about nothing but answers for forecast rows, or all, is about those too."""
        if self.forecast is None or question.rows != "fitted":
            return question.rows
        wording, table = wording_of(question), self.fitted.rows.table
        before = self._before(question)
        used = [name for name in wording.words & before.keys() if name not in table]
        for name in used:
            if name not in self._rows:
                self._rows[name] = self._rows_of(before[name])
        kinds = {self._rows[name] for name in used}
        return kinds.pop() if len(kinds) == 1 and not wording.needs_rows else "fitted"

    def _earlier(self, asking: QuestionSpec, node: Name, scope: Scope) -> Value | None:
        name = node.name
        if name not in self.questions:
            earlier = [*self._before(asking)]
            if name.lower() not in TRUTHS and get_close_matches(name.lower(), earlier, cutoff=0.75):
                remedy = suggest(name, [*earlier, *scope.table.names], "questions and columns")
                raise node.mistake(f"there is no column or earlier question `{name}`", remedy)
            return None
        if name not in self._before(asking):
            raise node.mistake(
                f"the question `{name}` does not come before this one",
                "a question can use only those above it; move it up",
            )
        if name not in self._named:
            self._named[name] = Named.of(node, partial(self._parts, self.questions[name]))
        return self._named[name].value_in(node, scope)

    def _parts(self, question: QuestionSpec) -> Iterator[tuple[Reading, Entries]]:
        for reading, group in self._readings(question, []):
            yield reading, _entries(reading, group)


def _tail(reading: Reading, by_median: bool | None) -> Tail:
    """What the expression says of its tail, unless a statistic is imposed."""
    if reading.value.kind in ("truth", "date") or by_median is False:
        return Tail.LIGHT
    return Tail.HEAVY if by_median else reading.scope.quantities.of(reading.subject).tail


def _shared(parts: list[Columns]) -> list[str]:
    return [name for name in parts[0] if all(name in part for part in parts)]


def _settled_ahead[G](readings: Iterator[tuple[Reading, G]]) -> Iterator[tuple[Reading, G]]:
    """Groups that are each too small to share among threads are computed side by side.

    The first goes alone, so that what all of them use is made on every core.
    """
    yield from islice(readings, 1)
    for some in batched(readings, GROUPS_AT_ONCE):
        scopes = [reading.scope for reading, _ in some if not reading.scope.simulation.is_exact]
        small = [own for own in scopes if suits_one_thread(len(own.rows) * own.draws)]
        list(in_order(Scope.settle, small))
        yield from some


def _entries(reading: Reading, group: PerGroup | None) -> Entries:
    return reading.entries.within(*group) if group else reading.entries
