"""Questions that compare sets of rows by a column that the curve ignores.

Pooling takes such rows to be alike, and so shrinks the very difference that is asked about. The
model is fitted again with a term for the column. If that changes the conclusion the question is
refused, and if it changes less the answer stands, with a caution or without. If that model cannot
be fitted, nothing vouches for the answer, and it has a caution.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.residuals import level_term
from bayesspec.checks.sensitivity import refit
from bayesspec.errors import Mistakes, SpecError, mistake, place_of
from bayesspec.language.nodes import Name, Operation
from bayesspec.language.parse import parse
from bayesspec.model.arrays import normal_score
from bayesspec.model.model import Model, read_blueprint
from bayesspec.model.population import curve_columns
from bayesspec.questions.answer import Answer
from bayesspec.spec.schema import QuestionSpec

ORDERINGS = ("<", "<=", ">", ">=")
# How far an estimate moves, in sds under the fuller model; and how much its interval widens.
CHANGED_SDS, DOUBTFUL_SDS, DOUBTFUL_WIDENING = 1.5, 1.0, 1.5
# How far a probability moves. One that is decisive under only one model needs to move less.
CHANGED_PROBABILITY, DOUBTFUL_PROBABILITY, DECISIVE = 0.25, 0.1, 0.975
# Among many entries a few always move by chance.
CHANGED_SHARE = 0.1


def examine_contrasts(
    fits: Sequence[Fit],
    answers: Mapping[str, Answer],
    questions: Mapping[str, QuestionSpec],
    refuses: bool = True,
) -> list[Finding]:
    """Raises where the conclusion changes, if it `refuses`. Answers may name `questions`."""
    findings, mistakes = [], Mistakes()
    fuller: dict[tuple[int, str], Fit | None] = {}
    for name, answer in answers.items():
        with mistakes.noted():
            for column in _ignored(fits[0].model, answer):
                term, others = "", list[Fit | None]()
                for position, fit in enumerate(fits):
                    own, model = _with_column(fit, column, answer.question)
                    if model and (position, own) not in fuller:
                        fuller[position, own] = _refitted(fit, model, own)
                    if model:
                        term, others = term or own, [*others, fuller[position, own]]
                if others and (found := _judge(answer, others, questions, column, term, refuses)):
                    findings.append(replace(found, answer=name))
    mistakes.raise_any()
    return findings


def _ignored(model: Model, answer: Answer) -> list[str]:
    if model.is_fixed:  # Each row is then updated alone, as the spec asks.
        return []
    table, (numeric, others) = model.rows.table, curve_columns(model)
    columns = (table.spelling(name) for name in answer.compared_by)
    return [name for name in columns if name and name not in (*numeric, *others)]


def _with_column(fit: Fit, column: str, question: QuestionSpec) -> tuple[str, Model | None]:
    """The terms for that column, and the model with them; none if the curve implies them."""
    terms, model = list[str](), None
    for term in _cuts(fit.model, column, question) or [level_term(fit.model.rows.table, column)]:
        spec = fit.spec.model_copy(update={"curve": " + ".join([fit.spec.curve, *terms, term])})
        with suppress(SpecError):
            model = read_blueprint(spec, fit.model.rows).build(fit.model.rows)
            terms.append(term)
    return " + ".join(terms), model


def _cuts(model: Model, column: str, question: QuestionSpec) -> list[str]:
    """The conditions that cut the column's range, such as `(day > 30)`, which are terms too."""
    table, cuts = model.rows.table, []
    for text in filter(None, (question.ask, question.where)):
        for node in parse(text).walk() if text not in table else ():
            if isinstance(node, Operation) and node.operator in ORDERINGS:
                names = {table.spelling(n.name) for n in node.walk() if isinstance(n, Name)}
                is_of_data = not any(getattr(n, "operator", "") == "select" for n in node.walk())
                if column in names and None not in names and is_of_data:
                    cuts.append(node.text if node.text.endswith(")") else f"({node.text})")
    return cuts


def _refitted(fit: Fit, model: Model, term: str) -> Fit | None:
    settings = replace(fit.settings, stream=fit.settings.stream / "with" / term)
    posterior = refit(model, fit.posterior, settings)
    return replace(fit, model=model, posterior=posterior) if posterior else None


def _judge(
    answer: Answer,
    others: Sequence[Fit | None],
    questions: Mapping[str, QuestionSpec],
    column: str,
    term: str,
    refuses: bool,
) -> Finding | None:
    """`others` has None for each fuller model that could not be fitted."""
    made = [other for other in others if other]
    is_unchecked = len(others) - len(made) >= CHANGED_SHARE * len(others)
    unchecked = caution("unchecked", column=column, term=term) if is_unchecked else None
    if not made:
        return unchecked
    fuller = _aligned(answer, made, questions)
    is_changed, is_doubtful = _differences(answer, fuller, made[0].settings.inference.interval)
    if not is_doubtful.any():
        return unchecked
    flagged = np.flatnonzero(is_changed if is_changed.any() else is_doubtful)
    values = answer.columns["value"]
    flagged = flagged[np.argsort(-np.abs(values - fuller["value"])[flagged], kind="stable")]
    first = flagged[0]
    if refuses and is_changed.mean() >= CHANGED_SHARE:
        which = "" if answer.is_single else f" for {answer.labels[first]}"
        raise mistake(
            f"this question compares rows by `{column}`, which the curve ignores, so pooling "
            f"shrinks the difference away: the answer{which} would be {values[first]:.3g}, "
            f"and with `{term}` in the curve it is {fuller['value'][first]:.3g}",
            f"add `{term}` to `model.curve`",
            place_of(answer.question.ask),
        )
    there = tuple(float(numbers[first]) for numbers in fuller.values())
    return caution("ignored", about=answer, entries=flagged, column=column, term=term, there=there)


def _aligned(
    answer: Answer, others: Sequence[Fit], questions: Mapping[str, QuestionSpec]
) -> dict[str, NDArray]:
    """The fuller models' value, and any interval, for each entry of the answer; NaN if none."""
    keys = ["value"] if answer.kind == "probability" else ["value", "lower", "upper"]
    places = {tuple(id_): place for place, id_ in enumerate(answer.ids)}
    found = {key: np.full(len(places), np.nan) for key in keys}
    for fit in others:
        with suppress(SpecError):
            other = fit.in_group(fit.asker(questions).answer(answer.question))
            for entry, id_ in enumerate(map(tuple, other.ids)):
                for key in keys if id_ in places else ():
                    found[key][places[id_]] = other.columns[key][entry]
    return found


def _differences(
    answer: Answer, fuller: Mapping[str, NDArray], interval: float
) -> tuple[NDArray, NDArray]:
    """For each entry, whether the conclusion changes, and whether it is at least in doubt."""
    here, there = answer.columns["value"], fuller["value"]
    shift = np.abs(there - here)
    if answer.kind == "probability":
        is_decisive = [np.abs(p - 0.5) > DECISIVE - 0.5 for p in (here, there)]
        is_doubtful = shift > DOUBTFUL_PROBABILITY
        is_changed = (shift > CHANGED_PROBABILITY) | (is_doubtful & np.not_equal(*is_decisive))
        return is_changed, is_doubtful
    width = fuller["upper"] - fuller["lower"]
    sd = width / (2 * normal_score((1 + interval) / 2))
    is_wider = width > DOUBTFUL_WIDENING * (answer.columns["upper"] - answer.columns["lower"])
    is_moved = (shift > DOUBTFUL_SDS * sd) & (sd > 0)
    return is_moved & (shift > CHANGED_SDS * sd), is_moved | is_wider
