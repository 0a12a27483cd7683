"""The model against others: its alternatives, and its forecasts against what happened."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np

from bayesspec.analysis.study import Study
from bayesspec.checks.loo import Loo
from bayesspec.language.quoting import as_code
from bayesspec.report.page.blocks import Block, PageSection, Words
from bayesspec.report.page.charts.along import rivals_chart
from bayesspec.report.page.content import Page
from bayesspec.report.tables import listings
from bayesspec.report.tables.estimates import forecast_listing
from bayesspec.report.tables.listings import FORECASTS, Listing, TextTable
from bayesspec.report.tables.scores import in_each, loo_gain_text, loo_note, model_name, score_table
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.language import _, pgettext, sentences
from bayesspec.report.words.model import prior_lines
from bayesspec.report.words.numerals import MISSING

type Studies = Mapping[str | None, Study]

MOST_COMPARED, MOST_MODELS_ACROSS = 20, 5
# A difference in LOO counts if it is this many standard errors, and this many log points.
CLEAR_ERRORS, CLEAR_POINTS = 2, 4


def alternative_section(page: Page) -> PageSection:
    blocks = list(_alternative_blocks(page)) if page.run.alternatives else []
    return PageSection("alternatives", _("Alternatives"), blocks)


def _alternative_blocks(page: Page) -> Iterator[Block]:
    studies, loo, main = page.run.studies, page.run.loo, page.study
    yield _difference_table(page)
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
            _(
                "The models' predictions are not compared: that takes the same rows and outcome, "
                "and an engine that draws from a posterior."
            ),
            "aside",
        )


def _difference_table(page: Page) -> TextTable:
    others, specs = page.run.alternatives, page.run.spec.alternatives
    columns = [(_("alternative"), [model_name(*pair) for pair in others.items()])]
    if any(texts := [str(specs[name].text or "") for name in others]):
        columns.append((_("what it assumes"), texts))
    columns.append((_("what differs"), [_changes(other, page.study) for other in others.values()]))
    return replace(TextTable.of_columns("", columns), text_columns=len(columns), has_code=True)


def _settings(study: Study) -> dict[str, str]:
    """The keys in which an alternative may differ, less those that are not stated."""
    model, data, own = study.model, vars(study.spec.data), vars(study.spec.model)
    found = {key: data[key] for key in (*model.outcome.keys, "censored", "count")}
    found |= {key: own[key] for key in ("zeros", "scatter")}
    found["likelihood"] = model.outcome.has_noise and model.outcome.name
    found |= {"prior": model.family_name, "curve": study.spec.model.curve, "engine": study.engine}
    return {key: str(value) for key, value in found.items() if value}


def _stated_priors(study: Study) -> dict[str, str]:
    return {line.parameter: line.prior for line in prior_lines(study.model) if not line.is_default}


def _differing(own: Mapping[str, str], usual: Mapping[str, str]) -> dict[str, str | None]:
    return {key: own.get(key) for key in {**usual, **own} if own.get(key) != usual.get(key)}


def _changes(study: Study, main: Study) -> str:
    changes = [
        as_code(f"{key}: {value}") if value else _("no `{key}`", key=key)
        for key, value in _differing(_settings(study), _settings(main)).items()
    ]
    for name, prior in _differing(_stated_priors(study), _stated_priors(main)).items():
        shown = as_code(prior) if prior else _("not stated")
        changes.append(_("prior on {parameter}: {prior}", parameter=as_code(name), prior=shown))
    if not changes:
        return pgettext("what differs", "nothing")
    return reduce(lambda a, b: _("{first}; {second}", first=a, second=b), changes)


def _single_answers(page: Page, stated: Stated) -> TextTable:
    answer, studies = stated.answer, page.run.studies
    kind = _("probability") if answer.kind == "probability" else _("estimate")
    texts: dict[str, Callable[[Stated], str]] = {kind: Stated.headline}
    if answer.kind == "estimate":
        texts[page.range_name] = Stated.range_text
    texts[_("Monte Carlo error")] = Stated.error_text
    columns = [(_("model"), [model_name(*pair) for pair in studies.items()])]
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
    note = _("`answers.json` has the other models.") * (len(page.run.studies) > MOST_MODELS_ACROSS)
    return replace(listing, title=stated.heading, columns=columns, subject="", note=note, bars=None)


def _loo_table(studies: Studies, scores: Mapping[str | None, Loo]) -> TextTable:
    def cells(name: str | None, study: Study) -> list[str]:
        loo, label = scores.get(name), model_name(name, study)
        score = MISSING
        if loo:
            score = _("withheld") if loo.elpd is None else f"{loo.elpd:,.1f} ± {loo.se:,.1f}"
        return [label, score, loo_gain_text(name, loo)]

    note = sentences(loo_note(scores), _("± is one standard error."))
    headings = [_("model"), _("LOO score"), _("LOO gain")]
    return TextTable(
        _("Which predicts best?"), headings, [cells(*p) for p in studies.items()], note
    )


def _loo_verdict(scores: Mapping[str | None, Loo]) -> str:
    """Of the alternatives whose gain is known, and of no others."""
    gains = {
        name: (loo.difference, loo.difference_se)
        for name, loo in scores.items()
        if name is not None and loo.difference is not None and loo.difference_se is not None
    }
    if not gains:
        return _("With the scores withheld, nothing is said here about which model predicts best.")
    verdicts = [
        _("The alternative {name} predicts clearly better than this model.", name=name)
        if gain > 0
        else _("The alternative {name} predicts clearly worse than this model.", name=name)
        for name, (gain, se) in gains.items()
        if abs(gain) > max(CLEAR_ERRORS * se, CLEAR_POINTS)
    ]
    if verdicts:
        return sentences(*verdicts)
    if len(gains) < len(scores) - 1:
        return _("No alternative that has a score predicts clearly better or worse.")
    return _("No alternative predicts clearly better or worse: the data cannot choose.")


def forecast_section(page: Page) -> PageSection:
    study, blocks = page.study, list[Block]()
    if study.forecasts and FORECASTS not in page.hidden:
        listing = forecast_listing(study, page.words)
        luck = _(
            "An outcome's range is wider than its true value's, because it also allows for luck."
        )
        has_outcomes = not np.isnan(study.forecasts.numbers["observed_lower"]).all()
        if series := [trend.along for trend in page.exhibits.trends if not trend.lines]:
            listing = replace(listing, order=np.argsort(series[0].forecast, kind="stable"))
        blocks.append(replace(listing, title="", note=luck * has_outcomes))
    if study.scores:
        blocks.append(score_table(page.run, page.words))
    return PageSection("forecasts", _("Forecasts"), blocks)
