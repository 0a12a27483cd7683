"""The model against others: its alternatives, and its forecasts against what happened."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from bayesspec.analysis.study import Study
from bayesspec.checks.loo import Loo
from bayesspec.report.page.blocks import Block, PageSection, Words
from bayesspec.report.page.charts.along import rivals_chart
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import forecast_listing
from bayesspec.report.tables.listings import FORECASTS, Listing, TextTable
from bayesspec.report.tables.scores import in_each, loo_gain_text, loo_note, model_name, score_table
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.model import prior_lines

type Studies = Mapping[str | None, Study]

UNSTATED = "not stated"
MOST_COMPARED, MOST_MODELS_ACROSS = 20, 5
# A difference in LOO counts if it is this many standard errors, and this many log points.
CLEAR_ERRORS, CLEAR_POINTS = 2, 4


def alternative_section(page: Page) -> PageSection:
    blocks = list(_alternative_blocks(page)) if page.run.alternatives else []
    return PageSection("alternatives", "Alternatives", blocks)


def _alternative_blocks(page: Page) -> Iterator[Block]:
    studies, loo, main = page.run.studies, page.run.loo, page.study
    rows = [[model_name(n, s), _changes(s, main) if n else ""] for n, s in studies.items()]
    yield TextTable("", ["alternative", "what differs"], rows[1:], text_columns=2)
    if lines := page.exhibits.rival_lines:
        named = {model_name(name, studies[name]): line for name, line in lines.items()}
        yield rivals_chart(page, named)
    for name, answer in islice(main.answers.items(), MOST_COMPARED):
        compare = _single_answers if answer.is_single else _entry_answers
        if answer.is_single or any(
            name in other.answers for other in page.run.alternatives.values()
        ):
            yield compare(page, state(main, name, page.words))
    if len(loo) > 1:
        yield _loo_table(studies, loo)
        yield Words(_loo_verdict(loo))
    else:
        yield Words(
            "The models' predictions are not compared: that takes the same rows and outcome, "
            "and an engine that draws from a posterior.",
            "aside",
        )


def _settings(study: Study) -> dict[str, str]:
    model = study.model
    data, own = vars(study.spec.data), vars(study.spec.model)
    outcome = {
        key: str(data[key] or UNSTATED) for key in (*model.outcome.keys, "censored", "count")
    }
    outcome |= {key: str(own[key] or UNSTATED) for key in ("zeros", "scatter")}
    outcome["likelihood"] = model.outcome.name if model.outcome.has_noise else UNSTATED
    stated = {f"prior on {p.parameter}": p.prior for p in prior_lines(model) if not p.is_default}
    chosen = {"prior": model.family_name, "curve": study.spec.model.curve, "engine": study.engine}
    return outcome | chosen | stated


def _changes(study: Study, main: Study) -> str:
    own, usual = _settings(study), _settings(main)
    unset = {key: UNSTATED for key in usual if key.startswith("prior on")}
    changed = [f"{k}: {x}" for k, x in (unset | own).items() if usual.get(k, UNSTATED) != x]
    return "; ".join(changed) or "nothing"


def _single_answers(page: Page, stated: Stated) -> TextTable:
    answer, studies = stated.answer, page.run.studies
    texts: dict[str, Callable[[Stated], str]] = {answer.kind: Stated.headline}
    if answer.kind == "estimate":
        texts[page.range_name] = Stated.range_text
    texts["Monte Carlo error"] = Stated.error_text
    columns = [("model", [model_name(*pair) for pair in studies.items()])]
    for heading, text in texts.items():
        columns.append((heading, in_each(studies.values(), stated.name, text)))
    own = [study.answers.get(stated.name) for study in studies.values()]
    shares = listings.bars_of(np.array([each.value if each else 0 for each in own]), reach=(0, 1))
    bars = shares.T.tolist() if answer.kind == "probability" else []
    return replace(TextTable.of_columns(stated.heading, columns), bars=bars)


def _entry_answers(page: Page, stated: Stated) -> Listing:
    """The main model's listing, with each alternative's values beside its own."""
    listing, ids, columns = page.answer_listing(stated), stated.answer.ids.tolist(), []
    (wording,) = listing.columns[0].parts
    for name, study in islice(page.run.studies.items(), MOST_MODELS_ACROSS):
        if stated.name in study.answers:
            other = state(study, stated.name, page.words)
            known = dict(
                zip(map(tuple, other.answer.ids.tolist()), other.columns["value"], strict=True)
            )
            values = np.array([known.get(tuple(each), np.nan) for each in ids])
            heading = model_name(name, study)
            columns.append(listings.ListingColumn(heading, [replace(wording, values=values)]))
    note = "answers.json has the other models." * (len(page.run.studies) > MOST_MODELS_ACROSS)
    return replace(listing, title=stated.heading, columns=columns, subject="", note=note, bars=None)


def _loo_table(studies: Studies, scores: Mapping[str | None, Loo]) -> TextTable:
    def cells(name: str | None, study: Study) -> list[str]:
        loo, label = scores.get(name), model_name(name, study)
        score = "–"
        if loo:
            score = "withheld" if loo.elpd is None else f"{loo.elpd:,.1f} ± {loo.se:,.1f}"
        return [label, score, loo_gain_text(name, loo)]

    note = f"{loo_note(scores)} ± is one standard error."
    headings = ["model", "LOO score", "LOO gain"]
    return TextTable("Which predicts best?", headings, [cells(*p) for p in studies.items()], note)


def _loo_verdict(scores: Mapping[str | None, Loo]) -> str:
    """Of the alternatives whose gain is known, and of no others."""
    gains = {
        name: (loo.difference, loo.difference_se)
        for name, loo in scores.items()
        if name is not None and loo.difference is not None and loo.difference_se is not None
    }
    if not gains:
        return "With the scores withheld, nothing is said here about which model predicts best."
    verdicts = [
        f"{name} predicts clearly {'better' if gain > 0 else 'worse'} than this model"
        for name, (gain, se) in gains.items()
        if abs(gain) > max(CLEAR_ERRORS * se, CLEAR_POINTS)
    ]
    if verdicts:
        return f"The alternative {'; '.join(verdicts)}."
    if len(gains) < len(scores) - 1:
        return "No alternative that has a score predicts clearly better or worse."
    return "No alternative predicts clearly better or worse: the data cannot choose."


def forecast_section(page: Page) -> PageSection:
    study, blocks = page.study, list[Block]()
    if study.forecasts and FORECASTS not in page.hidden:
        listing = forecast_listing(study, page.words)
        luck = "An outcome's range is wider than its true value's, because it also allows for luck."
        has_outcomes = any(heading.startswith("outcome's") for heading in listing.headings)
        if series := [trend.along for trend in page.exhibits.trends if not trend.lines]:
            listing = replace(listing, order=np.argsort(series[0].forecast, kind="stable"))
        blocks.append(replace(listing, title="", note=luck * has_outcomes))
    if study.scores:
        blocks.append(score_table(page.run, page.words))
    return PageSection("forecasts", "Forecasts", blocks)
