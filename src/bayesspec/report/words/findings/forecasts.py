"""Findings about whether forecasts, and their scores, can be believed."""

from collections.abc import Sequence

from bayesspec.errors import listed
from bayesspec.report.words.findings.table import MOST_NAMED, Said, Wordings
from bayesspec.report.words.numerals import counted, number
from bayesspec.report.words.vocabulary import Vocabulary

WORDINGS = Wordings()


@WORDINGS.of("filled in", "forecast")
def _filled_in(words: Vocabulary, time: str, first: str, backtest: str) -> Said:
    return (
        f"The fit has {words.rows} that come after held-out ones, from {time} {first} on. "
        "The scores are for filling in gaps, and flatter the model as a forecaster.",
        f"To score forecasts, replace `forecast` with `{backtest}`.",
    )


@WORDINGS.of("trend", "forecast")
def _trend(words: Vocabulary, time: str, term: str, rises: bool) -> Said:
    return (
        f"The values have {'risen' if rises else 'fallen'} with {time} more steadily than "
        f"`{term}` expects, and its forecasts do not carry that on.",
        f"If the trend will last, write `{time} + {term}` in the curve.",
    )


@WORDINGS.of("coverage", "forecast")
def _coverage(words: Vocabulary, inside: int, rows: int, promised: float, of: str) -> Said:
    fact = (
        f"In the {of}, {inside:,} of {rows:,} outcomes ({inside / rows:.0%}) are inside ranges "
        f"that should hold {promised:.0%}."
    )
    if inside / rows > promised:
        return (
            f"{fact} The ranges look too wide, though {words.rows} that move together can do "
            "this by chance.",
            "Read them as cautious, or let `model.scatter` follow what has changed.",
        )
    return (
        f"{fact} The forecasts are off centre, or surer than they should be.",
        "Do not rely on their ranges. Look for what the model lacks: a trend, a level that moves "
        f"(`walk` or `drift`), or a `prior` that lets {words.rows} scatter.",
    )


@WORDINGS.of("log score alone", "forecast")
def _log_score_alone(words: Vocabulary, ranges: int, rows: int, of: str) -> Said:
    return (
        f"In the {of}, {ranges:,} of {rows:,} outcomes are censored or ranges. The others are no "
        "fair sample, so there is no squared error or coverage.",
        "Compare the log scores, which count each such outcome by its probability.",
    )


@WORDINGS.of("no log score", "back-test")
def _no_log_score(words: Vocabulary, name: str) -> Said:
    return (
        f"The back-test leaves out `{name}`: a single number cannot be scored against outcomes "
        "that are censored or ranges.",
        "To score it, make it the predictor in the `curve` of an alternative.",
    )


@WORDINGS.of("unscored", "back-test")
def _unscored(
    words: Vocabulary, rows: int, of: int, unknowable: int, lacking: Sequence[str]
) -> Said:
    reasons = [f"{unknowable:,} cannot be prepared from earlier {words.rows} alone"] * bool(
        unknowable
    )
    if rows > unknowable:
        whose = listed(f"`{name}`" for name in lacking)
        reasons.append(f"{rows - unknowable:,} lack an outcome, or a forecast by {whose}")
    return (
        f"The back-test leaves out {rows:,} of {words.counted(of)}: {'; '.join(reasons)}.",
        "Every forecaster is scored on the others. `backtest.where` can say which those are.",
    )


@WORDINGS.of("not back-tested", "back-test")
def _not_back_tested(words: Vocabulary, name: str) -> Said:
    return (
        f"The alternative {name} forecasts another outcome, so the back-test leaves it out.",
        "To score it, make it the model of a spec of its own.",
    )


@WORDINGS.of("back-test newcomers", "back-test")
def _newcomers(words: Vocabulary, labels: Sequence[str]) -> Said:
    return (
        f"The back-test meets {counted(len(labels), 'group')} with no earlier {words.row}: "
        f"{listed(labels, MOST_NAMED)}.",
        "Each is first forecast as an unknown one of its kind.",
    )


@WORDINGS.of("back-test near misses", "back-test")
def _near_misses(words: Vocabulary, pairs: Sequence[tuple[str, str]]) -> Said:
    named = listed((f"{name} (like {match})" for name, match in pairs), MOST_NAMED)
    return (
        f"The back-test takes names as new that resemble earlier ones: {named}.",
        "If two are one, spell them alike. List those that are really new in `backtest.new`.",
    )


@WORDINGS.of("other units", "back-test")
def _other_units(words: Vocabulary, name: str, mean: float, low: float, high: float) -> Said:
    return (
        f"The forecasts in `{name}` average {number(mean)}, but outcomes run from {number(low)} to "
        f"{number(high)}, so its score may mean nothing.",
        "Put it in the outcome's units with `data.define`: a rate, not a count or a percentage.",
    )
