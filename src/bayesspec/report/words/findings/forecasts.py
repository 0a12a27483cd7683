"""Findings about whether forecasts, and their scores, can be believed."""

from collections.abc import Sequence

from bayesspec.errors import listed
from bayesspec.report.words.findings.rows import likenesses, spell_alike
from bayesspec.report.words.findings.table import MOST_NAMED, Said, Wordings, rows_out_of
from bayesspec.report.words.language import _, ngettext, sentences
from bayesspec.report.words.numerals import number
from bayesspec.report.words.vocabulary import Vocabulary

WORDINGS = Wordings()


def _trial(is_backtest: bool) -> str:
    return _("the back-test") if is_backtest else _("the forecast")


@WORDINGS.of("filled in", "forecast")
def _filled_in(words: Vocabulary, time: str, first: str, backtest: str) -> Said:
    message = _(
        "The fit has {rows} that come after held-out ones, from {column} {first} on. "
        "The scores are for filling in gaps, and flatter the model as a forecaster.",
        rows=words.rows,
        column=words.column(time),
        first=words.level(time, first),
    )
    return message, _("To score forecasts, replace `forecast` with `{keys}`.", keys=backtest)


@WORDINGS.of("trend", "forecast")
def _trend(words: Vocabulary, time: str, term: str, rises: bool) -> Said:
    if rises:
        message = _(
            "The values have risen with {column} more steadily than the model expects, and its "
            "forecasts do not carry that on.",
            column=words.column(time),
        )
    else:
        message = _(
            "The values have fallen with {column} more steadily than the model expects, and its "
            "forecasts do not carry that on.",
            column=words.column(time),
        )
    terms = f"{time} + {term}"
    return message, _("If the trend will last, write `{terms}` in the curve.", terms=terms)


@WORDINGS.of("coverage", "forecast")
def _coverage(
    words: Vocabulary, inside: int, rows: int, promised: float, is_backtest: bool
) -> Said:
    fact = _(
        "In {trial}, {count:,} of {total:,} outcomes ({share:.0%}) are inside ranges that should "
        "hold {promised:.0%}.",
        trial=_trial(is_backtest),
        count=inside,
        total=rows,
        share=inside / rows,
        promised=promised,
    )
    if inside / rows > promised:
        verdict = _(
            "The ranges look too wide, though {rows} that move together can do this by chance.",
            rows=words.rows,
        )
        advice = _("Read them as cautious, or let `model.scatter` follow what has changed.")
    else:
        verdict = _("The forecasts are off centre, or surer than they should be.")
        advice = _(
            "Do not rely on their ranges. Look for what the model lacks: a trend, a level that "
            "moves (`walk` or `drift`), or a `prior` that lets {rows} scatter.",
            rows=words.rows,
        )
    return sentences(fact, verdict), advice


@WORDINGS.of("log score alone", "forecast")
def _log_score_alone(words: Vocabulary, ranges: int, rows: int, is_backtest: bool) -> Said:
    message = _(
        "In {trial}, {count:,} of {total:,} outcomes are censored or ranges. The others are no "
        "fair sample, so there is no squared error or coverage.",
        trial=_trial(is_backtest),
        count=ranges,
        total=rows,
    )
    return message, _("Compare the log scores, which count each such outcome by its probability.")


@WORDINGS.of("no log score", "back-test")
def _no_log_score(words: Vocabulary, name: str) -> Said:
    message = _(
        "The back-test leaves out `{name}`: a single number cannot be scored against outcomes "
        "that are censored or ranges.",
        name=name,
    )
    return message, _("To score it, make it the predictor in the `curve` of an alternative.")


@WORDINGS.of("unscored", "back-test")
def _unscored(
    words: Vocabulary, rows: int, of: int, unknowable: int, lacking: Sequence[str]
) -> Said:
    fact = _("The back-test leaves out {some}.", some=rows_out_of(words, rows, of))
    unprepared = _(
        "{count:,} cannot be prepared from earlier {rows} alone.", count=unknowable, rows=words.rows
    )
    incomplete = _(
        "{count:,} lack an outcome, or a forecast by {names}.",
        count=rows - unknowable,
        names=listed(f"`{name}`" for name in lacking),
    )
    return (
        sentences(fact, unprepared * bool(unknowable), incomplete * (rows > unknowable)),
        _("Every forecaster is scored on the others. `backtest.where` can say which those are."),
    )


@WORDINGS.of("not back-tested", "back-test")
def _not_back_tested(words: Vocabulary, name: str) -> Said:
    message = _(
        "The alternative {name} forecasts another outcome, so the back-test leaves it out.",
        name=name,
    )
    return message, _("To score it, make it the model of a spec of its own.")


@WORDINGS.of("back-test newcomers", "back-test")
def _newcomers(words: Vocabulary, labels: Sequence[str]) -> Said:
    message = ngettext(
        "The back-test meets {count:,} group with no earlier {row}: {names}.",
        "The back-test meets {count:,} groups with no earlier {row}: {names}.",
        len(labels),
        row=words.row,
        names=listed(labels, MOST_NAMED),
    )
    return message, _("Each is first forecast as an unknown one of its kind.")


@WORDINGS.of("back-test near misses", "back-test")
def _near_misses(words: Vocabulary, pairs: Sequence[tuple[str, str]]) -> Said:
    message = _(
        "The back-test takes names as new that resemble earlier ones: {names}.",
        names=likenesses(pairs, MOST_NAMED),
    )
    return message, spell_alike("backtest")


@WORDINGS.of("other units", "back-test")
def _other_units(words: Vocabulary, name: str, mean: float, low: float, high: float) -> Said:
    message = _(
        "The forecasts in `{name}` average {mean}, but outcomes run from {low} to {high}, so its "
        "score may mean nothing.",
        name=name,
        mean=number(mean),
        low=number(low),
        high=number(high),
    )
    advice = _(
        "Put it in the outcome's units with `data.define`: a rate, not a count or a percentage."
    )
    return message, advice
