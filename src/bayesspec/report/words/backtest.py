"""A back-test in words: who forecast best, and whether the gap is beyond chance."""

import math

from bayesspec.analysis.run import Run
from bayesspec.analysis.scoring import BY_FIT, MODEL, Backtest, Score
from bayesspec.errors import listed
from bayesspec.messages import Message
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.tables.scores import MAIN_MODEL, baseline_names, flagged, score_note
from bayesspec.report.words.formats import day_text
from bayesspec.report.words.language import _, from_to, pgettext, sentences
from bayesspec.report.words.numerals import MISSING, number
from bayesspec.report.words.vocabulary import Vocabulary

TITLE = Message("Back-test")


def forecaster_names(run: Run, backtest: Backtest, words: Vocabulary) -> dict[str, str]:
    """What readers call each forecaster that is shown, from the best down."""
    errors = {name: float(losses.mean()) for name, losses in backtest.losses.items()}
    names = baseline_names(run.study, errors, words)
    for name, own in backtest.forecasters.items():
        if own.kind != "baseline":
            study = run.study if name == MODEL else run.alternatives.get(name)
            text = MAIN_MODEL if name == MODEL else name if study else words.column(name)
            is_approximate = study is not None and study.is_approximate
            names[name] = flagged(text, is_approximate, own.is_trusted)
    return {name: names[name] for name in sorted(errors, key=errors.__getitem__) if name in names}


def extent_text(backtest: Backtest, words: Vocabulary) -> str:
    times, starts = backtest.names[backtest.along], [*backtest.starts]
    ends = backtest.times.argmin(), backtest.times.argmax()
    slots = {
        "scored": words.counted(len(backtest.observed)),
        "column": words.column(backtest.along),
        "span": from_to(*(day_text(str(times[end])) for end in ends)),
        "rows": words.rows,
    }
    if len(starts) == 1:
        return _(
            "Forecasts for {scored} ({column} {span}), from fits to the {rows} before {start}.",
            start=day_text(starts[0]),
            **slots,
        )
    return _(
        "Forecasts for {scored} ({column} {span}), from fits to the {rows} before each of "
        "{count:,} times.",
        count=len(starts),
        **slots,
    )


def verdict_text(run: Run, backtest: Backtest, words: Vocabulary) -> str:
    names, scores = forecaster_names(run, backtest, words), backtest.scores
    best, second = [*names][:2]
    rival, loser = (second, second) if best == MODEL else (best, MODEL)
    if not scores[rival].difference:
        return _(
            "The best forecasts are a tie between {first} and {second}.",
            first=names[best],
            second=names[second],
        )
    gap, slots = abs(scores[rival].difference), {"best": names[best], "other": names[loser]}
    if backtest.is_exact:
        share = number(100 * gap / scores[loser].squared_error, 10)
        lead = _("Best: {best}, with {gap}% less squared error than {other}.", gap=share, **slots)
    else:
        lead = _(
            "Best: {best}, with a log score {gap} higher than {other}.", gap=number(gap), **slots
        )
    parts = [lead, _chance_text(scores[rival])]
    close = [names[n] for n in names if n not in (MODEL, rival) and scores[n].verdict == "chance"]
    if close and best == MODEL:
        parts.append(_("Its lead over {others} could be chance.", others=listed(close)))
    if len(backtest.starts) > 1:
        at, errors = backtest.through_time
        wins = sum(errors[best] < errors[loser])
        record = _("It beat {other} at {wins} of {count} times.", wins=wins, count=len(at), **slots)
        parts.append(record)
    return sentences(*parts)


def _chance_text(score: Score) -> str:
    if score.verdict == "chance":
        return _("That gap could be chance.")
    if score.verdict != "unknown":
        return _("That gap is beyond chance.")
    if math.isnan(score.difference_se):
        return _("It takes more times to tell whether that is chance.")
    return _("A fit failed its checks, so this is no verdict.")


def backtest_table(run: Run, backtest: Backtest, words: Vocabulary) -> TextTable:
    verdicts = {
        "better": pgettext("a verdict", "better"),
        "worse": pgettext("a verdict", "worse"),
        "chance": pgettext("a verdict", "unclear"),
        "unknown": MISSING,
    }

    def cells(name: str, text: str) -> list[str]:
        score = backtest.scores[name]
        coverage = MISSING if math.isnan(score.coverage) else f"{score.coverage:.0%}"
        against = ["", ""] if name == MODEL else [_gap_text(score, usual), verdicts[score.verdict]]
        return [text, number(score.squared_error), *against, number(score.log_score), coverage]

    usual = backtest.scores[MODEL].squared_error
    rows = [cells(*pair) for pair in forecaster_names(run, backtest, words).items()]
    note = sentences(_gap_note(backtest, words), score_note(run.study, backtest.is_exact))
    headings = [_("forecast by"), _("squared error"), _("gap"), _("verdict")]
    return TextTable("", [*headings, _("log score"), _("coverage")], rows, note)


def _gap_note(backtest: Backtest, words: Vocabulary) -> str:
    measure = _("squared error") if backtest.is_exact else _("log score")
    if not backtest.unit:
        return _(
            "The gap is in {measure}, from this model's; ± is one standard error.", measure=measure
        )
    return _(
        "The gap is in {measure}, from this model's; ± is one standard error, clustered by "
        "{column}.",
        measure=measure,
        column=pgettext("a cluster", "fit")
        if backtest.unit == BY_FIT
        else words.column(backtest.unit),
    )


def _gap_text(score: Score, usual: float) -> str:
    """As a share of the model's squared error; where there is none, in log score."""
    if math.isnan(usual):
        return f"{number(-score.difference)} ± {number(score.difference_se)}"
    if not usual:
        return MISSING
    gap, error = (100 * x / usual for x in (score.difference, score.difference_se))
    places = 0 if error >= 10 else 2 if error < 0.1 else 1
    return f"{gap:+,.{places}f}%" + ("" if math.isnan(error) else f" ± {error:,.{places}f}")
