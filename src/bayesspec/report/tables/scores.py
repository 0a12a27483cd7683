"""Models side by side: their names, their answers and their scores."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.checks.loo import Loo
from bayesspec.errors import listed
from bayesspec.messages import Message
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.language import _, ngettext, said, sentences, with_aside
from bayesspec.report.words.numerals import MISSING, number
from bayesspec.report.words.run import labelled, share_text, words_of
from bayesspec.report.words.vocabulary import Vocabulary

MAIN_MODEL = Message("this model")


def score_table(run: Run, words: Vocabulary) -> TextTable:
    study, rivals = run.study, run.rival_scores
    assert study.scores
    scores: list[tuple[str, Mapping[str, float]]] = [(said(MAIN_MODEL), study.scores["model"])]
    scores += [(model_name(name, run.alternatives[name]), own) for name, own in rivals.items()]
    errors = {name: score["log_score"] for name, score in study.scores.items()}
    scores += [(text, study.scores[k]) for k, text in baseline_names(study, errors, words).items()]
    rows = [
        [name, number(own["squared_error"]), number(own["log_score"]), _coverage(own["coverage"])]
        for name, own in scores
    ]
    note = score_note(study, not np.isnan(study.scores["model"]["squared_error"]))
    if others := [name for name in run.alternatives if name not in rivals]:
        left_out = _(
            "Left out, as forecasts of other rows or outcomes: {names}.", names=listed(others)
        )
        note = sentences(note, left_out)
    headings = [_("forecast by"), _("squared error"), _("log score"), _("coverage")]
    return TextTable(_("How good were the forecasts?"), headings, rows, note)


def _coverage(share: float) -> str:
    return MISSING if np.isnan(share) else f"{share:.0%}"


def baseline_names(study: Study, errors: Mapping[str, float], words: Vocabulary) -> dict[str, str]:
    """Where no row has a past of its own, `raw` is `pooled` under another name."""
    names = {"raw": _("its own past alone")} if errors["raw"] != errors["pooled"] else {}
    if column := study.spec.model.separately:
        pooled = _("each {group}'s {rows} pooled", group=words.column(column), rows=words.rows)
        return names | {"pooled": pooled}
    return names | {"pooled": _("all {rows} pooled", rows=words.rows)}


def score_note(study: Study, is_exact: bool) -> str:
    if not is_exact:
        return _(
            "A higher log score is better. Some outcomes are censored or known only as ranges, "
            "so there is no squared error or coverage."
        )
    note = _(
        "A lower squared error and a higher log score are better. Coverage is the share of "
        "outcomes inside their range, and should be near {share}.",
        share=share_text(study.spec.inference.interval),
    )
    if study.model.outcome.is_count:
        return sentences(
            note, _("Small counts give more, since a range must take in whole numbers.")
        )
    if study.model.outcome.levels:
        return sentences(note, _("It can be more, since a range must take in whole levels."))
    return note


def model_name(name: str | None, study: Study) -> str:
    return flagged(name or MAIN_MODEL, study.is_approximate, study.status != "failed")


def flagged(name: str, is_approximate: bool, is_trusted: bool) -> str:
    return with_aside(labelled(name, is_approximate), _("untrusted") * (not is_trusted))


def in_each(studies: Iterable[Study], name: str, text: Callable[[Stated], str]) -> list[str]:
    """An alternative may be unable to answer a question: a straight line has no peak."""
    return [
        text(state(each, name, words_of(each))) if name in each.answers else MISSING
        for each in studies
    ]


def loo_gain_text(name: str | None, loo: Loo | None) -> str:
    if name is None:
        return ""
    if loo is None:
        return _("not comparable")
    return _("withheld") if loo.withheld else f"{loo.difference:+,.1f} ± {loo.difference_se:,.1f}"


def loo_note(scores: Mapping[str | None, Loo]) -> str:
    """What a gain means, and why any is withheld."""
    return sentences(
        _("LOO gain: how much better it predicts a row that is left out, in log points."),
        *(_withheld(name or MAIN_MODEL, loo) for name, loo in scores.items() if loo.elpd is None),
    )


def _withheld(name: str, loo: Loo) -> str:
    if not loo.unreliable_rows:
        return _("The score of {name} is withheld: its fit failed.", name=name)
    return ngettext(
        "The score of {name} is withheld: it is unreliable in {count:,} row.",
        "The score of {name} is withheld: it is unreliable in {count:,} rows.",
        loo.unreliable_rows,
        name=name,
    )
