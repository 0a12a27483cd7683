"""Findings about the draws."""

from bayesspec.checks.findings import Some
from bayesspec.engines.capabilities import ENGINES
from bayesspec.report.words.findings.table import Said, Wordings, name_text, some_rows
from bayesspec.report.words.language import _, sentences
from bayesspec.report.words.vocabulary import Vocabulary

WORDINGS = Wordings()


def _more_draws(chains: int) -> str:
    if chains > 1:
        return _("Raise `inference.draws` and `inference.tune`, or simplify the model.")
    return _("Use the engine `auto` or `pymc`.")


@WORDINGS.of("mode")
def _mode(words: Vocabulary, **others: object) -> Said:
    return (
        _("The posterior has no clear peak, or runs beyond the numbers that can be computed."),
        _("State firmer `model.hyperpriors`, and use the engine `auto`."),
    )


@WORDINGS.of("effective draws")
def _effective(
    words: Vocabulary, found: float, limit: float, draws: int, chains: int, slowest: str | None
) -> Said:
    slots = {"draws": draws, "found": found, "limit": limit}
    if slowest:
        message = _(
            "The {draws:,} draws are worth only {found:,.0f} independent ones for {parameter}; "
            "at least {limit:,.0f} are needed.",
            parameter=name_text(slowest),
            **slots,
        )
    else:
        message = _(
            "The {draws:,} draws are worth only {found:,.0f} independent ones; "
            "at least {limit:,.0f} are needed.",
            **slots,
        )
    return message, _more_draws(chains)


@WORDINGS.of("short run", "effective draws")
def _short_run(words: Vocabulary, effective: float, enough: int) -> Said:
    message = _(
        "The draws are worth only {effective:,.0f} independent ones, so the ends of intervals "
        "are rough; {enough} are usual.",
        effective=effective,
        enough=enough,
    )
    return message, _("Raise `inference.draws`, or remove it.")


@WORDINGS.of("Pareto k")
def _pareto_k(words: Vocabulary, found: float, limit: float, chains: int, **others: object) -> Said:
    message = _(
        "A few draws carry most of the weight: Pareto k is {found:.2f}, above {limit:.2g}.",
        found=found,
        limit=limit,
    )
    return message, _more_draws(chains)


@WORDINGS.of("R-hat")
def _r_hat(words: Vocabulary, found: float, limit: float, **others: object) -> Said:
    return (
        _("The chains disagree: R-hat is {found:.3f}, above {limit}.", found=found, limit=limit),
        _("Raise `inference.draws` and `inference.tune`, or simplify the model."),
    )


@WORDINGS.of("divergences")
def _divergences(words: Vocabulary, found: float, draws: int, **others: object) -> Said:
    message = _(
        "{found:,.0f} of {draws:,} draws diverged, so part of the posterior may have been missed.",
        found=found,
        draws=draws,
    )
    advice = _("Raise `inference.target_accept` toward 1, or state firmer `model.hyperpriors`.")
    return message, advice


@WORDINGS.of("approximate")
def _approximate(words: Vocabulary, engine: str) -> Said:
    return (
        _("These numbers are approximate: {reason}.", reason=ENGINES[engine].approximation),
        _("The engine `auto` gives the exact answer."),
    )


@WORDINGS.of("loo withheld", "loo")
def _loo_withheld(words: Vocabulary, name: str | None, rows: Some) -> Said:
    fact = (
        _("The LOO score of this model is withheld.")
        if name is None
        else _("The LOO score of the alternative {name} is withheld.", name=name)
    )
    reason = _(
        "For {some}, the fit without the row cannot be told from the fit with it, as when a row "
        "lies far from all others or is alone in its level.",
        some=some_rows(words, rows),
    )
    advice = _(
        "Check those rows. To compare the models by refitting, hold rows out with `forecast.where`."
    )
    return sentences(fact, reason), advice
