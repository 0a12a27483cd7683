"""Questions that compare the rows at hand, and may be read as if about a treatment.

The mean true rate of 16 treated litters is known far better than what treatment does to a litter.
So such a comparison is asked again of the population, and gets a caution if that is less sure.
"""

import numpy as np

from bayesspec.analysis.conclusions import aligned, is_undone
from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import Questions
from bayesspec.checks.findings import Finding, caution
from bayesspec.errors import SpecError
from bayesspec.language.functions import is_selection
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.model.model import Model
from bayesspec.model.population import common_columns
from bayesspec.questions.answer import Answer
from bayesspec.questions.comparisons import pooled_summaries
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.reading import with_named, wording_of
from bayesspec.spec.schema import QuestionSpec


def examine_population(
    fit: Fit | None, answer: Answer, named: Questions, quantities: Quantities
) -> Finding | None:
    used = with_named(answer.question, named)
    parts = [part for each in used for part in wording_of(each).node.walk()]
    sets = {part.children[1] for part in parts if is_selection(part)}
    if fit is None or len(sets | {each.where for each in used if each.where}) < 2:
        return None
    changed = [_of_population(each, fit.model, quantities) for each in used]
    if changed == used:
        return None
    theirs = {name: changed[used.index(q)] if q in used else q for name, q in named.items()}
    try:
        other = aligned(answer, [fit.asker(theirs).answer(changed[0])])
    except SpecError:
        return None  # The population has no such answer, so this one cannot be taken for it.
    neutral = quantities.of(wording_of(answer.question).halves[0]).neutral
    flagged = np.flatnonzero(is_undone(answer, other, neutral))
    if not flagged.size:
        return None
    asks = [new.ask for old, new in zip(used, changed, strict=True) if new != old][::-1]
    there = tuple(float(numbers[flagged[0]]) for numbers in other.values())
    return caution("these rows", about=answer, entries=flagged, asks=asks, there=there)


def _of_population(question: QuestionSpec, model: Model, quantities: Quantities) -> QuestionSpec:
    """The question as its author would rewrite it."""
    ask = str(question.ask)
    edits = {e for call in pooled_summaries(question, quantities) for e in _edits(call, model)}
    done = len(ask)
    for start, end, text in sorted(edits, reverse=True):
        if end <= done:
            ask, done = ask[:start] + text + ask[end:], start
    return question.model_copy(update={"ask": ask})


def _edits(call: Call, model: Model) -> list[tuple[int, int, str]]:
    """`average(...)` for a mean over one value of a predictor, and else the rows' `curve`."""
    column: Node
    match call:
        case Call(
            "mean", (Operation("select", (TrueValue(()), Operation("==", (column, value)))),)
        ):
            column, value = (value, column) if isinstance(value, Name) else (column, value)
            name = model.rows.table.spelling(column.name) if isinstance(column, Name) else None
            if isinstance(value, Number | String) and name in common_columns(model):
                return [(call.start, call.end, f"average({column.text}={value.text})")]
    own = (part for part in call.walk() if part == TrueValue() and model.family.scales)
    return [(part.start, part.end, "curve") for part in own]
