"""A back-test in words: who forecast best, and whether the gap is beyond chance."""

import math

from bayesspec.analysis.run import Run
from bayesspec.analysis.scoring import MODEL, Backtest, Score
from bayesspec.errors import listed
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.tables.scores import MAIN_MODEL, baseline_names, score_note
from bayesspec.report.words.numerals import MISSING, counted, number
from bayesspec.report.words.run import labelled
from bayesspec.report.words.vocabulary import Vocabulary

TITLE = "Back-test"
VERDICTS = {"better": "better", "worse": "worse", "chance": "unclear", "unknown": MISSING}


def forecaster_names(run: Run, backtest: Backtest, words: Vocabulary) -> dict[str, str]:
    """What readers call each forecaster that is shown, from the best down."""
    errors = {name: float(losses.mean()) for name, losses in backtest.losses.items()}
    names = baseline_names(run.study, errors, words)
    for name, own in backtest.forecasters.items():
        if own.kind != "baseline":
            study = run.study if name == MODEL else run.alternatives.get(name)
            text = MAIN_MODEL if name == MODEL else name
            is_approximate = study is not None and study.is_approximate
            names[name] = labelled(text, is_approximate) + " (untrusted)" * (not own.is_trusted)
    return {name: names[name] for name in sorted(errors, key=errors.__getitem__) if name in names}


def extent_text(backtest: Backtest, words: Vocabulary) -> str:
    times, starts = backtest.names[backtest.along], [*backtest.starts]
    first, last = times[backtest.times.argmin()], times[backtest.times.argmax()]
    span = f"{backtest.along} {first}" + f" to {last}" * (first != last)
    before = starts[0] if len(starts) == 1 else f"each of {counted(len(starts), 'time')}"
    return (
        f"Forecasts for {words.counted(len(backtest.observed))} ({span}), "
        f"from fits to the {words.rows} before {before}."
    )


def verdict_text(run: Run, backtest: Backtest, words: Vocabulary) -> str:
    names, scores = forecaster_names(run, backtest, words), backtest.scores
    best, second, *_ = names
    rival, loser = (second, second) if best == MODEL else (best, MODEL)
    if not scores[rival].difference:
        return f"The best forecasts are a tie between {names[best]} and {names[second]}."
    gap = abs(scores[rival].difference)
    lead = f"a log score {number(gap)} higher"
    if backtest.is_exact:
        lead = f"{number(100 * gap / scores[loser].squared_error, 10)}% less squared error"
    text = f"Best: {names[best]}, with {lead} than "
    text += f"{names[loser]}. "
    if scores[rival].verdict == "chance":
        text += "That gap could be chance."
    elif scores[rival].verdict != "unknown":
        text += "That gap is beyond chance."
    elif math.isnan(scores[rival].difference_se):
        text += "It takes more times to tell whether that is chance."
    else:
        text += "A fit failed its checks, so this is no verdict."
    close = [names[n] for n in names if n not in (MODEL, rival) and scores[n].verdict == "chance"]
    if close and best == MODEL:
        text += f" Its lead over {listed(close)} could be chance."
    at, errors = backtest.through_time
    if len(backtest.starts) > 1:
        text += (
            f" It beat {names[loser]} at {sum(errors[best] < errors[loser])} of {len(at)} times."
        )
    return text


def backtest_table(run: Run, backtest: Backtest, words: Vocabulary) -> TextTable:
    def cells(name: str, text: str) -> list[str]:
        score = backtest.scores[name]
        coverage = MISSING if math.isnan(score.coverage) else f"{score.coverage:.0%}"
        against = ["", ""] if name == MODEL else [_gap_text(score, usual), VERDICTS[score.verdict]]
        return [text, number(score.squared_error), *against, number(score.log_score), coverage]

    usual = backtest.scores[MODEL].squared_error
    rows = [cells(*pair) for pair in forecaster_names(run, backtest, words).items()]
    clustered = f", clustered by {backtest.unit}" if backtest.unit else ""
    measure = "squared error" if backtest.is_exact else "log score"
    note = (
        f"The gap is in {measure}, from this model's; ± is one standard error{clustered}. "
        f"{score_note(run.study, backtest.is_exact)}"
    )
    headings = ["forecast by", "squared error", "gap", "verdict", "log score", "coverage"]
    return TextTable("", headings, rows, note)


def _gap_text(score: Score, usual: float) -> str:
    """As a share of the model's squared error; where there is none, in log score."""
    if math.isnan(usual):
        return f"{number(-score.difference)} ± {number(score.difference_se)}"
    if not usual:
        return MISSING
    gap, error = (100 * x / usual for x in (score.difference, score.difference_se))
    places = 0 if error >= 10 else 2 if error < 0.1 else 1
    return f"{gap:+,.{places}f}%" + ("" if math.isnan(error) else f" ± {error:,.{places}f}")
