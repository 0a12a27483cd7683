"""Models side by side: their names, their answers and their scores."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.checks.loo import Loo
from bayesspec.errors import listed
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.numerals import MISSING, counted, number
from bayesspec.report.words.run import labelled, share_text, words_of
from bayesspec.report.words.vocabulary import Vocabulary

MAIN_MODEL = "this model"
LOO_MEANING = "LOO gain: how much better it predicts a row that is left out, in log points."


def score_table(run: Run, words: Vocabulary) -> TextTable:
    study, rivals = run.study, run.rival_scores
    assert study.scores
    scores: list[tuple[str, Mapping[str, float]]] = [(MAIN_MODEL, study.scores["model"])]
    scores += [(model_name(name, run.alternatives[name]), own) for name, own in rivals.items()]
    errors = {name: score["log_score"] for name, score in study.scores.items()}
    scores += [(text, study.scores[k]) for k, text in baseline_names(study, errors, words).items()]
    rows = [
        [name, number(own["squared_error"]), number(own["log_score"]), _coverage(own["coverage"])]
        for name, own in scores
    ]
    note = score_note(study, not np.isnan(study.scores["model"]["squared_error"]))
    if others := [name for name in run.alternatives if name not in rivals]:
        note += f" Left out, as forecasts of other rows or outcomes: {listed(others)}."
    headings = ["forecast by", "squared error", "log score", "coverage"]
    return TextTable("How good were the forecasts?", headings, rows, note)


def _coverage(share: float) -> str:
    return MISSING if np.isnan(share) else f"{share:.0%}"


def baseline_names(study: Study, errors: Mapping[str, float], words: Vocabulary) -> dict[str, str]:
    """Where no row has a past of its own, `raw` is `pooled` under another name."""
    whose = f"each {column}'s" if (column := study.spec.model.separately) else "all"
    names = {"raw": "its own past alone"} if errors["raw"] != errors["pooled"] else {}
    return names | {"pooled": f"{whose} {words.rows} pooled"}


def score_note(study: Study, is_exact: bool) -> str:
    if not is_exact:
        return (
            "A higher log score is better. Some outcomes are censored or known only as ranges, "
            "so there is no squared error or coverage."
        )
    note = (
        "A lower squared error and a higher log score are better. Coverage is the share of "
        "outcomes inside their range, and should be near "
        f"{share_text(study.spec.inference.interval)}."
    )
    if study.model.outcome.is_count:
        note += " Small counts give more, since a range must take in whole numbers."
    elif study.model.outcome.levels:
        note += " It can be more, since a range must take in whole levels."
    return note


def model_name(name: str | None, study: Study) -> str:
    untrusted = " (untrusted)" * (study.status == "failed")
    return labelled(name or MAIN_MODEL, study.is_approximate) + untrusted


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
        return "not comparable"
    return "withheld" if loo.withheld else f"{loo.difference:+,.1f} ± {loo.difference_se:,.1f}"


def loo_note(scores: Mapping[str | None, Loo]) -> str:
    """What a gain means, and why any is withheld."""
    reasons = [
        f"The score of {'this model' if name is None else name} is withheld: "
        + (
            f"it is unreliable in {counted(loo.unreliable_rows, 'row')}."
            if loo.unreliable_rows
            else "its fit failed."
        )
        for name, loo in scores.items()
        if loo.elpd is None
    ]
    return " ".join([LOO_MEANING, *reasons])
