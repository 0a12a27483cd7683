"""Findings in words, as every reader sees them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayesspec.analysis.work import LeftOut
from bayesspec.checks.findings import Finding, Level, Some
from bayesspec.errors import Problem, listed
from bayesspec.questions.answer import Answer
from bayesspec.questions.reading import with_named
from bayesspec.report.words.findings import answers, computation, fit, forecasts, outcomes, rows
from bayesspec.report.words.findings.table import Said, Wordings, some_of
from bayesspec.report.words.language import _, ngettext, sentences, speaking
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.schema import QuestionSpec

WORDINGS = Wordings(computation.WORDINGS | rows.WORDINGS | fit.WORDINGS | answers.WORDINGS)
WORDINGS |= forecasts.WORDINGS | outcomes.WORDINGS
# The topics that concern forecasts alone.
OF_FORECASTS = ("extrapolated", "shared id", "new groups", "forecast", "back-test")
PLAIN = Vocabulary()


@dataclass(frozen=True)
class Notice:
    """A finding in words, as the terminal, the report, `answers.json` and Python all show it."""

    level: Level
    topic: str
    message: str
    help: str
    answer: str | None = None  # the question that it concerns; None for all of them

    def to_json(self) -> dict[str, str]:
        return {key: str(value) for key, value in vars(self).items() if value is not None}


def notices(findings: Iterable[Finding], words: Vocabulary = PLAIN) -> tuple[Notice, ...]:
    with speaking(words.language):
        return tuple(notice(finding, words) for finding in findings)


def notice(finding: Finding, words: Vocabulary = PLAIN) -> Notice:
    topic, wording = WORDINGS[finding.kind]
    message, advice = wording(words, **finding.values)
    if finding.category:
        message = _for(words.column(finding.category), message)
    if groups := finding.groups:
        extent = _("In {some}.", some=some_of(groups, (_("group"), _("groups"))))
        message = sentences(extent, _for(groups.labels[0], message))
    return Notice(finding.level, topic, message, advice, finding.answer)


def _for(name: str, message: str) -> str:
    return _("For {name}: {message}", name=name, message=message)


def depends_on_prior(findings: Iterable[Notice]) -> bool:
    """Whether an answer's findings say that other priors move it enough to matter."""
    return any(finding.topic == "prior" for finding in findings)


def with_findings(
    answer: Answer,
    named: Mapping[str, QuestionSpec],
    of_run: Iterable[Notice],
    own: Iterable[Notice],
) -> Answer:
    """A new answer with the run's findings that concern it too, and then its own."""
    is_ahead = any(each.rows != "fitted" for each in with_named(answer.question, named))
    general = (f for f in of_run if f.answer is None and (is_ahead or f.topic not in OF_FORECASTS))
    return replace(answer, findings=(*general, *own))


def reason(left_out: LeftOut, words: Vocabulary = PLAIN) -> str:
    """Why a group under `separately` has no results."""
    cause = left_out.cause
    return cause.fact if isinstance(cause, Problem) else notice(cause, words).message


# Findings that quote another


@WORDINGS.of("groups left out", "left out")
def _groups_left_out(words: Vocabulary, groups: Some, first: LeftOut) -> Said:
    count, names = len(groups), listed(groups.labels, 8)
    if first.has_failed:
        fact = ngettext(
            "{count:,} group could not be fitted: {names}.",
            "{count:,} groups could not be fitted: {names}.",
            count,
            names=names,
        )
    else:
        fact = ngettext(
            "{count:,} group skipped as too small: {names}.",
            "{count:,} groups skipped as too small: {names}.",
            count,
            names=names,
        )
    why = reason(first, words) + "." * isinstance(first.cause, Problem)
    return (
        sentences(fact, _for(groups.labels[0], why)),
        _("`left_out` in `answers.json` lists them all, each with its reason."),
    )


@WORDINGS.of("back-test fit", "back-test")
def _backtest_fit(words: Vocabulary, name: str, at: Sequence[str], finding: Finding) -> Said:
    inner = notice(finding, words)
    message = _(
        "In the back-test of `{name}` at {times}: {message}",
        name=name,
        times=listed(at, 5),
        message=inner.message,
    )
    return message, inner.help


@WORDINGS.of("alternative")
def _alternative(words: Vocabulary, name: str, finding: Finding) -> Said:
    inner = notice(finding, words)
    message = _("In the alternative {name}: {message}", name=name, message=inner.message)
    return message, inner.help
