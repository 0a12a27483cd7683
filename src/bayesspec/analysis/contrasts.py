"""Questions that compare sets of rows by a column that the curve ignores.

Pooling takes such rows to be alike, and so shrinks the very difference that is asked about. The
model is fitted again with terms that tell the sets apart. If that changes the conclusion the
question is refused, and if it changes less the answer stands, with a caution or without. If that
model cannot be fitted, nothing vouches for the answer, and it has a caution.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.conclusions import aligned, differences
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import Fits, Questions
from bayesspec.analysis.population import examine_population
from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.sensitivity import refit
from bayesspec.checks.terms import level_term
from bayesspec.data.column import numbers_column
from bayesspec.data.expressions import Evaluator
from bayesspec.data.rows import Rows
from bayesspec.errors import Problem, SpecError, listed, place_of
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Name, Node, Operation
from bayesspec.language.parse import parse
from bayesspec.messages import Message
from bayesspec.model.identify import and_remove, spans
from bayesspec.model.population import curve_columns
from bayesspec.model.template import read_template
from bayesspec.questions.answer import Answer
from bayesspec.questions.comparisons import Division, divisions
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.scope import askable

CHANGED_SHARE = 0.1  # Among many entries a few always move by chance.
_BY_VALUE = ("==", "!=", "in")


@dataclass(frozen=True)
class Addition:
    """What a model lacks, as nodes for its curve and as its author would write it."""

    columns: tuple[str, ...] = ()
    terms: tuple[Node, ...] = ()
    written: tuple[str, ...] = ()
    cuts: tuple[Node, ...] = ()  # conditions; each is a column under the name of its own text
    defined: tuple[str, ...] = ()  # the definitions that `written` needs
    needs_all_rows: bool = False  # whether the rows that meet `learn_from` lack one of the sets

    def with_levels(self, column: str, term: str) -> "Addition":
        return self._with(column, parse(term), term)

    def with_cut(self, column: str, test: Node, suits_a_curve: bool) -> "Addition":
        name = f"I({test.text})" if suits_a_curve else f"part_{len(self.defined) + 1}"
        defined = (*self.defined, *[f"{name}: {test.text}"] * (not suits_a_curve))
        added = self._with(column, Name(test.text, quoted=True), name)
        return replace(added, cuts=(*self.cuts, test), defined=defined)

    def _with(self, column: str, term: Node, written: str) -> "Addition":
        columns = tuple(dict.fromkeys([*self.columns, column]))
        terms, texts = (*self.terms, term), (*self.written, written)
        return replace(self, columns=columns, terms=terms, written=texts)

    @property
    def text(self) -> str:
        return " + ".join(self.written)

    @property
    def remedy(self) -> str:
        """It stands in a refusal as well as in a finding."""
        remedy = Message("add `{terms}` to `model.curve`", terms=self.text)
        if self.defined:
            remedy = Message(
                "add {definitions} to `data.define`, and add `{terms}` to `model.curve`",
                definitions=[f"`{each}`" for each in self.defined],
                terms=self.text,
            )
        return and_remove(remedy, "learn_from") if self.needs_all_rows else remedy


def examine_contrasts(fits: Fits, answers: Mapping[str, Answer], named: Questions) -> list[Finding]:
    if fits.model.is_fixed:  # Each row is then updated alone, as the spec asks.
        return []
    findings, quantities = [], Quantities.of_model(fits.model, named)
    fuller: dict[tuple[int, Addition], Fit | None] = {}
    for name, answer in answers.items():
        compared = divisions(answer.question, named, quantities, fits.model.rows)
        additions = [(at, fit, _addition(fit, compared)) for at, fit in enumerate(fits)]
        lacking = [(at, fit, addition) for at, fit, addition in additions if addition]
        for at, fit, addition in lacking:
            if (at, addition) not in fuller:
                fuller[at, addition] = _refitted(fit, addition)
        if lacking:
            others = [fuller[at, addition] for at, _, addition in lacking]
            found = _judge(answer.shown, others, named, lacking[0][2])
        else:
            found = (
                examine_population(fits.only, answer.shown, named, quantities) if compared else None
            )
        findings += [replace(found, answer=name)] if found else []
    return findings


def refuse_distorted(findings: Iterable[Finding]) -> None:
    if problems := [finding.refusal for finding in findings if finding.refusal]:
        raise SpecError(*problems)


def _addition(fit: Fit, compared: Sequence[Division]) -> Addition | None:
    """The terms for the divisions that the curve neither has nor implies."""
    model, ahead = fit.model, fit.forecast_rows.table if fit.forecast_rows else None
    in_curve, found = set(chain(*curve_columns(model))), Addition()
    compared = [each for each in compared if not in_curve.issuperset(each.columns)]
    if not compared:
        return None
    table, basis = askable(model.rows).take(model.observed), model.design.matrix[model.observed]
    for division in compared:
        column, test = next(n for n in division.columns if n not in in_curve), division.condition
        codes = table.levels(column)[0]
        if test is None or (_picks_values(test) and codes.max() + 1 < len(codes)):
            added = found.with_levels(column, level_term(model, column, ahead))
        else:
            codes = (Evaluator(table).truths(test) == 1).astype(int)
            added = found.with_cut(column, test, _suits_a_curve(test, model.rows))
        if len({*added.written}) == len(added.written) and not _adds_nothing(codes, basis):
            basis = np.column_stack([basis, codes]) if codes.max() == 1 else basis
            learned = codes[np.isin(model.observed, model.informative)]
            is_lacking = len(np.unique(learned)) <= codes.max()
            found = replace(added, needs_all_rows=bool(found.needs_all_rows or is_lacking))
    return found if found.terms else None


def _picks_values(test: Node) -> bool:
    is_equality = isinstance(test, Operation) and test.operator in _BY_VALUE
    names = [part for part in test.children if isinstance(part, Name)]
    return is_equality and len(names) == 1 and not any(part.children for part in test.children)


def _adds_nothing(codes: NDArray, basis: NDArray) -> bool:
    """Whether the sets are single rows, which are rightly shrunk, or the curve parts them."""
    if np.sum(np.bincount(codes) > 1) < min(2, codes.max() + 1) or not codes.max():
        return True
    return spans(basis, codes)


def _suits_a_curve(test: Node, rows: Rows) -> bool:
    """A curve can use the data's columns, and summaries of them that are one number."""
    evaluator = Evaluator(askable(rows))
    return all(
        evaluator.value(part).is_single and not getattr(part, "keywords", ())
        for part in test.walk()
        if is_aggregate(part)
    )


def _refitted(fit: Fit, addition: Addition) -> Fit | None:
    def with_cuts(rows: Rows) -> Rows:
        lenient = Evaluator(askable(rows), aggregates_omit_blanks=True)
        marks = {cut.text: numbers_column(lenient.truths(cut) == 1) for cut in addition.cuts}
        return replace(rows, table=rows.table.with_columns(marks))

    spec = fit.spec.model_copy(update={"learn_from": None} if addition.needs_all_rows else {})
    try:
        rows, ahead = with_cuts(fit.model.rows), fit.forecast_rows and with_cuts(fit.forecast_rows)
        model = read_template(spec, rows, addition.terms).build(rows)
        if ahead:
            model.curve.design(ahead.table)
    except SpecError:
        return None
    settings = replace(fit.settings, stream=fit.settings.stream / "with" / addition.text)
    posterior = refit(model, fit.posterior, settings)
    return (
        replace(fit, model=model, posterior=posterior, forecast_rows=ahead) if posterior else None
    )


def _judge(
    answer: Answer, others: Sequence[Fit | None], named: Questions, addition: Addition
) -> Finding | None:
    """`others` has None for each fuller model that could not be fitted."""
    made = [*_answers(answer, filter(None, others), named)]
    lacking = {"columns": addition.columns, "remedy": addition.remedy}
    is_unchecked = len(others) - len(made) >= CHANGED_SHARE * len(others)
    unchecked = caution("unchecked", **lacking) if is_unchecked else None
    if not made:
        return unchecked
    interval = next(filter(None, others)).settings.inference.interval
    fuller = aligned(answer, made)
    is_changed, is_doubtful = differences(answer, fuller, interval)
    if not is_doubtful.any():
        return unchecked
    flagged = np.flatnonzero(is_changed if is_changed.any() else is_doubtful)
    values = answer.columns["value"]
    flagged = flagged[np.argsort(-np.abs(values - fuller["value"])[flagged], kind="stable")]
    first = flagged[0]
    there = tuple(float(numbers[first]) for numbers in fuller.values())
    found = caution("ignored", about=answer, entries=flagged, there=there, **lacking)
    if is_changed.mean() < CHANGED_SHARE:
        return found
    which = "" if answer.is_single else f" for {answer.labels[first]}"
    fact = (
        f"this question compares rows by `{listed(addition.columns)}`, which the curve ignores, "
        f"so pooling shrinks the difference away: the answer{which} would be "
        f"{values[first]:.3g}, and with `{addition.text}` in the curve it is {there[0]:.3g}"
    )
    return replace(found, refusal=Problem(fact, addition.remedy, place_of(answer.question.ask)))


def _answers(answer: Answer, fits: Iterable[Fit], named: Questions) -> Iterator[Answer]:
    for fit in fits:
        try:
            yield fit.in_group(
                fit.asker(named).answer(answer.question, answer.statistic == "median")
            )
        except SpecError:
            continue  # It then counts as unchecked.
