"""The model against others: its alternatives, and its forecasts against what happened."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from bayesspec.analysis.study import Study
from bayesspec.checks.loo import Loo
from bayesspec.questions.answer import Answer
from bayesspec.report import tables, wording
from bayesspec.report.blocks import Block, Section, Table, Words
from bayesspec.report.describe import prior_lines
from bayesspec.report.numerals import counted

if TYPE_CHECKING:
    from bayesspec.result import Result

type Studies = Mapping[str | None, Study]

MOST_COMPARED, MOST_MODELS_ACROSS, MOST_ENTRIES_DOWN, MOST_FORECASTS = 20, 5, 8, 20
# A difference in LOO counts if it is this many standard errors, and this many log points.
CLEAR_ERRORS, CLEAR_POINTS = 2, 4


def alternative_section(result: "Result") -> Section:
    blocks = list(_alternative_blocks(result.studies, result.loo)) if result.alternatives else []
    return Section("alternatives", "Alternatives", blocks)


def _alternative_blocks(studies: Studies, loo: Mapping[str | None, Loo]) -> Iterator[Block]:
    main = studies[None]
    rows = [[tables.model_name(n, s), _changes(s, main) if n else ""] for n, s in studies.items()]
    yield Table("", ["alternative", "what differs"], rows[1:], text_columns=2)
    for question, answer in islice(main.answers.items(), MOST_COMPARED):
        compare = _single_answers if answer.is_single else _entry_answers
        yield compare(question, answer, studies)
    if len(loo) > 1:
        yield _loo_table(studies, loo)
        yield Words(_loo_verdict(studies, loo))
    else:
        yield Words(
            "The models' predictions are not compared: that takes the same rows and outcome, "
            "and an engine other than empirical-bayes.",
            "aside",
        )


def _settings(study: Study) -> dict[str, str]:
    model = study.fits[0].model
    outcome = {key: str(getattr(study.spec.data, key)) for key in model.outcome.keys}
    stated = {f"prior on {p.parameter}": p.prior for p in prior_lines(model) if not p.is_default}
    chosen = {"prior": model.family_name, "curve": study.spec.model.curve, "engine": study.engine}
    return outcome | chosen | stated


def _changes(study: Study, main: Study) -> str:
    own, usual = _settings(study), _settings(main)
    unset = {key: "not stated" for key in usual if key.startswith("prior on")}
    changed = [f"{key}: {value}" for key, value in (unset | own).items() if usual.get(key) != value]
    return "; ".join(changed) or "nothing"


def _single_answers(question: str, answer: Answer, studies: Studies) -> Table:
    own = [study.answers.get(question) for study in studies.values()]
    texts: dict[str, Callable[[Answer], str]] = {answer.kind: wording.headline}
    if answer.kind == "estimate":
        texts[tables.range_heading(studies[None].spec.inference.interval)] = wording.interval_text
    texts["Monte Carlo error"] = wording.error_text
    columns = [("model", [tables.model_name(*pair) for pair in studies.items()])]
    columns += [(name, [tables.cell(text, each) for each in own]) for name, text in texts.items()]
    bars = [each.value if each else 0 for each in own] if answer.kind == "probability" else []
    return replace(Table.of_columns(wording.wording_of(answer), columns), bars=bars)


def _entry_answers(question: str, answer: Answer, studies: Studies) -> Table:
    entries = wording.leading_entries(answer, MOST_ENTRIES_DOWN)
    ids = [tuple(answer.ids[entry]) for entry in entries]
    columns = [(" ".join(answer.id_columns), wording.entry_names(answer, entries))]
    for name, study in islice(studies.items(), MOST_MODELS_ACROSS):
        if (other := study.answers.get(question)) is None:
            continue
        at = {tuple(id_): entry for entry, id_ in enumerate(other.ids.tolist())}
        cells = [wording.headline(other, at[id_]) if id_ in at else tables.NO_ANSWER for id_ in ids]
        columns.append((tables.model_name(name, study), cells))
    is_partial = len(entries) < len(answer.ids) or len(studies) > MOST_MODELS_ACROSS
    table = Table.of_columns(wording.wording_of(answer), columns)
    return replace(table, note="answers.json has the rest." * is_partial)


def _loo_table(studies: Studies, scores: Mapping[str | None, Loo]) -> Table:
    def cells(name: str | None, study: Study) -> list[str]:
        loo, label = scores.get(name), tables.model_name(name, study)
        score = f"{loo.elpd:,.1f} ± {loo.se:,.1f}" if loo else "–"
        unreliable = f"{loo.unreliable_rows:,}" if loo else "–"
        return [label, score, tables.loo_gain_text(name, loo), unreliable]

    note = (
        f"{tables.LOO_MEANING} ± is one standard error. For an unreliable row, leaving it out "
        "changes the fit too much for the score to be sure."
    )
    headings = ["model", "LOO score", "LOO gain", "unreliable rows"]
    return Table("Which predicts best?", headings, [cells(*p) for p in studies.items()], note)


def _loo_verdict(studies: Studies, scores: Mapping[str | None, Loo]) -> str:
    verdicts = [
        f"{name} predicts clearly {'better' if loo.difference > 0 else 'worse'} than this model"
        for name, loo in scores.items()
        if abs(loo.difference) > max(CLEAR_ERRORS * loo.difference_se, CLEAR_POINTS)
        and studies[name].status != "failed"
    ]
    text = f"The alternative {'; '.join(verdicts)}." if verdicts else ""
    text = text or "No alternative predicts clearly better or worse: the data cannot choose."
    if unreliable := max(loo.unreliable_rows for loo in scores.values()):
        text += f" Take this as rough, with up to {counted(unreliable, 'unreliable row')}."
    return text


def forecast_section(study: Study) -> Section:
    blocks: list[Block] = []
    if study.scores:
        blocks.append(tables.score_table(study.scores, study.spec.inference.interval))
    if study.forecasts:
        table = tables.forecast_table(study, study.forecasts, MOST_FORECASTS)
        luck = "An outcome's range is wider than its true value's, because it also allows for luck."
        has_outcomes = any(heading.startswith("outcome") for heading in table.headings)
        note = f"{luck * has_outcomes} {table.note}".strip()
        blocks.append(replace(table, title="Rows that the fit did not see", note=note))
    return Section("forecasts", "Forecasts", blocks)
