"""Answer one question from one fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import batched, chain, islice, takewhile

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.usage import names_in
from bayesspec.errors import Problem, mistake, place_of, suggest
from bayesspec.language.nodes import Name
from bayesspec.language.quoting import TRUTHS
from bayesspec.language.values import NoRows, NoWindow, Value
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import Answer, Omission, merged, stack
from bayesspec.questions.details import detail, margins
from bayesspec.questions.estimator import Estimator, Unsettled
from bayesspec.questions.evaluate import QuestionEvaluator
from bayesspec.questions.exact import closed_form
from bayesspec.questions.named import Named, refuse_too_involved
from bayesspec.questions.reading import Reading, compared_columns, read, wording_of
from bayesspec.questions.rows import Group, absent_rows, row_sets, rows_without_trials
from bayesspec.questions.scope import Entries, Scope, Source
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.questions.tails import LIMITS, Tail, tail_of
from bayesspec.runtime.threads import in_order, suits_one_thread
from bayesspec.spec.schema import QuestionSpec

GROUPS_AT_ONCE = 32


@dataclass(frozen=True)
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
    _named: dict[str, Named] = field(default_factory=dict, init=False)
    _rows: dict[str, str] = field(default_factory=dict, init=False)

    def check(self, question: QuestionSpec) -> None:
        """Raises what `answer` would raise about the question itself, computing nothing."""
        next(self._readings(question, []))

    def answer(self, question: QuestionSpec) -> Answer:
        try:
            return self._answer(question, by_median=False)
        except Unsettled:
            return self._answer(question, by_median=True)

    def values(self, question: QuestionSpec, like: Answer | None = None) -> NDArray:
        """The `value` column alone, which takes less work; means or medians, as `like` has."""
        return self._bare(question, like)["value"]

    def reweighted(self, question: QuestionSpec, like: Answer) -> dict[str, NDArray]:
        """Those values under each of the weightings."""
        others = self._bare(question, like).get("others", np.empty((0, 0)))
        return dict(zip(self.weightings, others.T, strict=False))

    def _answer(self, question: QuestionSpec, by_median: bool) -> Answer:
        parts: list[Answer] = []
        omitted: list[Omission] = []
        for reading, group in _settled_ahead(self._readings(question, omitted)):
            part = self._summarise(reading, _entries(reading, group), by_median)
            if part.statistic == "median" and not by_median and parts:
                raise Unsettled
            by_median = part.statistic == "median"
            parts.append(part)
            omitted += absent_rows(reading)
            if len(parts) == 1:
                parts[0] = replace(parts[0], compared_by=self._compared_by(reading))
                omitted += rows_without_trials(reading)
            reading.scope.release()
        return replace(stack(parts), left_out=merged(omitted))

    def _summarise(self, reading: Reading, entries: Entries, by_median: bool) -> Answer:
        scope, value, is_probability = reading.scope, reading.value, reading.wording.is_probability
        estimator = self._estimator(reading, by_median, None if is_probability else self.interval)
        columns = self._columns(reading, estimator)
        others = columns.pop("others", np.empty((0, 0)))
        margin, median_errors = columns.pop("margin", None), columns.pop("median_error", None)
        if (
            margin is None
            and is_probability
            and (scope.per or self.separately or len(value.rows) > 1)
        ):
            margin = margins(reading, columns["value"])
        if scope.edges:
            at_edge = np.any([edge() for edge in scope.edges], axis=0).mean()
            columns["at_edge"] = np.full(len(value.rows), at_edge)
        return Answer(
            reading.question,
            "probability" if is_probability else "estimate",
            "median" if estimator.by_median else "mean",
            entries.over,
            entries.id_columns,
            entries.ids,
            entries.labels,
            columns,
            (detail(reading, columns["value"][0]),) if value.is_single else (),
            dict(zip(self.weightings, others.T, strict=False)),
            tuple(scope.extrapolated),
            reading.has_q,
            is_date=value.kind == "date",
            held=tuple(dict.fromkeys(scope.held)),
            typical=tuple(dict.fromkeys(scope.typical)),
            margins=margin,
            median_errors=median_errors,
        )

    def _bare(self, question: QuestionSpec, like: Answer | None) -> Columns:
        def columns(by_median: bool) -> Iterator[Columns]:
            for reading, _ in self._readings(question, []):
                reading.scope.needs_winners = False
                estimator = Estimator(self.batches, self._weights, None, by_median)
                if like is None:
                    estimator = self._estimator(reading, by_median, None)
                found = self._columns(reading, estimator)
                yield {name: found[name] for name in ("value", "others") if name in found}
                reading.scope.release()

        try:
            return join_columns(list(columns(like is not None and like.statistic == "median")))
        except Unsettled:
            return join_columns(list(columns(by_median=True)))

    def _estimator(self, reading: Reading, by_median: bool, interval: float | None) -> Estimator:
        tail = Tail.HEAVY if by_median else self._tail(reading)
        to_check = tail if tail in LIMITS else None
        # Under `separately`, another group's draws may yet call for medians.
        is_unsure = bool(self.separately) and to_check is not None and interval is not None
        return Estimator(
            self.batches, self._weights, interval, tail == Tail.HEAVY, to_check, is_unsure
        )

    def _compared_by(self, reading: Reading) -> tuple[str, ...]:
        named = (self._named[name].compared_by for name in sorted(reading.scope.names))
        return tuple(dict.fromkeys(chain(compared_columns(reading), *named)))

    def _tail(self, reading: Reading, is_fitted: bool = True) -> Tail:
        named = {name: self._named[name].tail for name in reading.scope.names}
        return tail_of(reading.subject, reading.scope, named, is_fitted)

    def _columns(self, reading: Reading, estimator: Estimator) -> Columns:
        if exact := closed_form(reading, self.interval):
            return exact
        reading.scope.settle()
        return estimator.columns(reading)

    @cached_property
    def _weights(self) -> NDArray:
        return np.array([*self.weightings.values()]).reshape(-1, self.fitted.draws).T

    @cached_property
    def _sources(self) -> dict[str, Source]:
        both = {"fitted": self.fitted, "forecast": self.forecast}
        return {k: Source(own.prepared(), self.separately) for k, own in both.items() if own}

    def _readings(
        self, question: QuestionSpec, omitted: list[Omission]
    ) -> Iterator[tuple[Reading, Group | None]]:
        """The question's meaning in each group that has the rows it needs. Others are `omitted`."""
        wording, failure, found = wording_of(question), None, False
        if any(isinstance(p, Name) and p.name in self.questions for p in wording.node.walk()):
            refuse_too_involved(wording.node, self._before(question))
        if (source := self._sources.get(self._rows_of(question))) is None:
            fact = "this question is about forecast rows, and there are none"
            raise NoRows(Problem(fact, "add a `forecast` section", place_of(question.ask)))
        self._refuse_names_in_where(question, source)
        earlier = partial(self._earlier, question)
        for rows, group in row_sets(question, source, omitted):
            scope = QuestionEvaluator(
                source.table if len(rows) == len(source.table) else source.table.take(rows),
                draws=source.simulation.draws,
                source=source,
                rows=rows,
                per=group[0] if group else (),
                whole=wording.node,
                earlier=earlier,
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

    def _refuse_names_in_where(self, question: QuestionSpec, source: Source) -> None:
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
        """A question about nothing but answers for forecast rows is about those rows too."""
        if self.forecast is None or question.rows == "forecast":
            return question.rows
        wording, table = wording_of(question), self.fitted.rows.table
        before = self._before(question)
        used = [name for name in wording.words & before.keys() if name not in table]
        for name in used:
            if name not in self._rows:
                self._rows[name] = self._rows_of(before[name])
        is_ahead = {self._rows[name] for name in used} == {"forecast"}
        return "forecast" if is_ahead and not wording.needs_rows else "fitted"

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
            named = Named.of(node, partial(self._parts, self.questions[name]))
            first, _ = next(self._readings(self.questions[name], []))
            self._named[name] = replace(named, compared_by=self._compared_by(first))
        return self._named[name].value_in(node, scope)

    def _parts(self, question: QuestionSpec) -> Iterator[tuple[Reading, Entries, Tail]]:
        for reading, group in self._readings(question, []):
            yield reading, _entries(reading, group), self._tail(reading, is_fitted=False)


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


def _entries(reading: Reading, group: Group | None) -> Entries:
    return reading.entries.within(*group) if group else reading.entries
