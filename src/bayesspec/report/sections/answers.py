"""Each question with its answer, and then what lies behind each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.study import Study
from bayesspec.checks.prior_alone import PriorAlone, ask_the_prior
from bayesspec.language.nodes import Call, Number, Operation
from bayesspec.language.parse import parse
from bayesspec.questions.answer import Answer, Contributions
from bayesspec.report import tables, wording
from bayesspec.report.blocks import Block, Card, Chart, Columns, Section, Table, Words
from bayesspec.report.charts import draws
from bayesspec.report.numerals import FINEST_SHARE, percent

# These keep a page with hundreds of questions small.
MOST_EXPLAINED, ENTRIES_IN_ALL, FEWEST_ENTRIES = 20, 1500, 3
MOST_PASSING, MOST_CONTRIBUTIONS, MOST_PARTS = 300, 8, 12


def answer_section(study: Study) -> Section:
    cards = [_card(study, name, position) for position, name in enumerate(study.answers)]
    return Section("answers", "Answers", cards)


def _card(study: Study, name: str, position: int) -> Card:
    answer, interval = study.answers[name], study.spec.inference.interval
    findings = [finding for finding in study.findings if finding.answer == name]
    text, expression = answer.question.text or "", wording.expression_of(answer)
    if answer.is_single:
        headline, sentence = wording.headline(answer), wording.sentence(answer, interval)
        doubts = wording.doubts_of(answer)
        return Card(text, expression, headline, sentence, doubts, findings, (), bool(findings))
    is_listing = bool(answer.question.fdr)
    sentence = wording.passing_text(answer) if is_listing else wording.summary_of_entries(answer)
    most = max(ENTRIES_IN_ALL // len(study.answers), FEWEST_ENTRIES)
    blocks = list(_entry_tables(answer, interval, most, position < MOST_EXPLAINED))
    return Card(text, expression, "", sentence, {}, findings, blocks, is_wide=True)


def _entry_tables(answer: Answer, interval: float, most: int, in_full: bool) -> Iterator[Table]:
    most = min(most, tables.MOST_ENTRIES if len(answer.ids) > tables.MOST_ROWS else most)
    yield tables.entry_table(answer, _ranked(answer)[:most], interval)
    if in_full and len(passing := answer.passing):
        listed = tables.entry_table(answer, passing[:MOST_PASSING], interval)
        rest = f"The first {MOST_PASSING}; answers.json has all." * (len(passing) > MOST_PASSING)
        title = f"The list that passes ({len(passing):,})"
        yield replace(listed, title=title, note=rest, is_folded=len(passing) > most)


def _ranked(answer: Answer) -> NDArray:
    return np.argsort(-answer.columns["value"], kind="stable")


def explanation_section(study: Study) -> Section:
    singles = (
        (name, answer)
        for name, answer in study.answers.items()
        if answer.is_single and not wording.is_constant(answer)
    )
    answers, blocks = dict(islice(singles, MOST_EXPLAINED)), list[Block]()
    alone = _prior_alone(study, answers)
    for name, answer in answers.items():
        parts = [
            _distribution(answer, study.spec.inference.interval),
            _under_priors(name, answer, alone),
            *_contribution_tables(wording.contributions_of(answer)),
        ]
        if present := [part for part in parts if part]:
            blocks += [Words(wording.wording_of(answer), "heading"), Columns(present)]
    return Section("why", "Behind the answers", blocks)


def _prior_alone(study: Study, answers: dict[str, Answer]) -> PriorAlone | None:
    asked = {name: a.question for name, a in answers.items() if a.kind == "probability"}
    fit = study.fits[0]
    return ask_the_prior(fit, asked) if asked and not fit.group else None


def _distribution(answer: Answer, interval: float) -> Chart | None:
    detail = answer.details[0] if answer.details else None
    if detail is None or detail.draws is None:
        return None
    if answer.kind == "estimate":
        lit, meaning = (answer.lower, answer.upper), f"the {tables.range_heading(interval)}"
        return draws.distribution(answer.question.ask, detail.draws, lit, meaning, None)
    match parse(answer.question.ask), detail.threshold:
        case Call("P", (Operation(">" | ">=" | "<" | "<=") as test,)), float(threshold):
            subject, is_above = _subject_of(test)
            lit = (threshold, np.inf) if is_above else (-np.inf, threshold)
            meaning = f"beyond the threshold: {wording.headline(answer)}"
            return draws.distribution(subject, detail.draws, lit, meaning, threshold)
    return None


def _subject_of(test: Operation) -> tuple[str, bool]:
    """The side of a comparison that varies, and whether it passes above the other."""
    left, right = test.operands
    is_above = test.operator.startswith(">")
    if all(isinstance(node, Number | Operation) for node in left.walk()):
        return right.text, not is_above
    return left.text, is_above


def _under_priors(name: str, answer: Answer, alone: PriorAlone | None) -> Table | None:
    values = {"the prior in the spec": answer.value}
    values |= {label: float(other[0]) for label, other in answer.sensitivity.items()}
    cells = {label: wording.shown(answer, value) for label, value in values.items()}
    note = ""
    if alone and name in alone.values:
        label = "no data: the prior alone"
        values[label] = float(alone.values[name][0])
        # With no such draw among n, a probability is very likely under 3 / n.
        cells[label] = percent(values[label], max(3 / alone.draws, FINEST_SHARE))
        note = "The last line is what the model would have said before seeing any outcome."
        note += f" It is rough: only {alone.draws} draws." * (alone.draws < 1000)
    if len(values) == 1:
        return None
    bars = np.nan_to_num([*values.values()]).tolist() if answer.kind == "probability" else []
    title = "How much does the prior matter?"
    return Table(title, ["with", answer.kind], list(cells.items()), note, bars=bars)


def _contribution_tables(found: Contributions | None) -> Iterator[Table]:
    if found is None:
        return
    order = np.argsort(-found.values, kind="stable")[: np.count_nonzero(found.values)]
    leaders, others = order[:MOST_CONTRIBUTIONS], order[MOST_CONTRIBUTIONS:]
    names = wording.row_names(found.id_columns, found.ids[leaders], found.labels[leaders])
    shares = list(zip(names, found.values[leaders].tolist(), strict=True))
    if others.size:
        shares.append((f"{len(others):,} more, together", float(found.values[others].sum())))
    note = "The probability that this row is the extreme and passes. These add up to the answer."
    yield _share_table("Where does it come from?", " ".join(found.id_columns), shares, note)
    if found.split:
        parts = sorted(found.split.items(), key=lambda part: -part[1])
        note = f"The largest {MOST_PARTS} of {len(parts):,} parts." * (len(parts) > MOST_PARTS)
        yield _share_table("The same, by part", "part", parts[:MOST_PARTS], note)


def _share_table(title: str, heading: str, shares: list[tuple[str, float]], note: str) -> Table:
    largest = max(value for _, value in shares) or 1
    rows = [[name, percent(value)] for name, value in shares]
    bars = [value / largest for _, value in shares]
    return Table(title, [heading, "contribution"], rows, note, bars=bars)
