"""Findings about the draws."""

from bayesspec.checks.findings import Some
from bayesspec.engines.capabilities import ENGINES
from bayesspec.report.words.findings.table import Said, Wordings, some_of
from bayesspec.report.words.vocabulary import Vocabulary

WORDINGS = Wordings()

LONGER = "Raise `inference.draws` and `inference.tune`, or simplify the model."
OTHER_ENGINE = "Use the engine `auto` or `pymc`."


@WORDINGS.of("mode")
def _mode(words: Vocabulary, **_: object) -> Said:
    return (
        "The posterior has no clear peak, or runs beyond the numbers that can be computed.",
        "State firmer `model.hyperpriors`, and use the engine `auto`.",
    )


@WORDINGS.of("effective draws")
def _effective(
    words: Vocabulary, found: float, limit: float, draws: int, chains: int, slowest: str | None
) -> Said:
    which = f" for {slowest}" if slowest else ""
    return (
        f"The {draws:,} draws are worth only {found:,.0f} independent ones{which}; "
        f"at least {limit:,.0f} are needed.",
        LONGER if chains > 1 else OTHER_ENGINE,
    )


@WORDINGS.of("short run", "effective draws")
def _short_run(words: Vocabulary, effective: float, enough: int) -> Said:
    return (
        f"The draws are worth only {effective:,.0f} independent ones, so the ends of intervals "
        f"are rough; {enough} are usual.",
        "Raise `inference.draws`, or remove it.",
    )


@WORDINGS.of("Pareto k")
def _pareto_k(words: Vocabulary, found: float, limit: float, chains: int, **_: object) -> Said:
    message = f"A few draws carry most of the weight: Pareto k is {found:.2f}, above {limit:.2g}."
    return message, LONGER if chains > 1 else OTHER_ENGINE


@WORDINGS.of("R-hat")
def _r_hat(words: Vocabulary, found: float, limit: float, **_: object) -> Said:
    return f"The chains disagree: R-hat is {found:.3f}, above {limit}.", LONGER


@WORDINGS.of("divergences")
def _divergences(words: Vocabulary, found: float, draws: int, **_: object) -> Said:
    return (
        f"{found:,.0f} of {draws:,} draws diverged, so part of the posterior may have been missed.",
        "Raise `inference.target_accept` toward 1, or state firmer `model.hyperpriors`.",
    )


@WORDINGS.of("approximate")
def _approximate(words: Vocabulary, engine: str) -> Said:
    return (
        f"These numbers are approximate: {ENGINES[engine].approximation}.",
        "The engine `auto` gives the exact answer.",
    )


@WORDINGS.of("loo withheld", "loo")
def _loo_withheld(words: Vocabulary, name: str | None, rows: Some) -> Said:
    whose = "this model" if name is None else f"the alternative {name}"
    return (
        f"The LOO score of {whose} is withheld. For {some_of(rows, words.rows)}, the fit "
        "without the row cannot be told from the fit with it, as when a row lies far from all "
        "others or is alone in its level.",
        "Check those rows. To compare the models by refitting, hold rows out with "
        "`forecast.where`.",
    )
