"""The words that many charts share."""

from bayesspec.report.page.content import Page
from bayesspec.report.words.language import _, pgettext


def with_range(page: Page, what: str) -> str:
    # Translators: in a legend, as "true batting average, with its 90% range".
    return _("{what}, with its {range}", what=what, range=page.range_name)


def observed_text() -> str:
    return pgettext("legend", "observed")


def curve_text() -> str:
    # Translators: what the model expects of a row before it sees that row's own outcome.
    return pgettext("legend", "curve")


def one_text(noun: str) -> str:
    # Translators: in a legend, what each dot stands for.
    return _("one {noun}", noun=noun)


def by_column(subject: str, column: str) -> str:
    # Translators: a chart's title, as "Batting average by age".
    return _("{subject} by {column}", subject=subject, column=column)


def on_log_scale(name: str) -> str:
    return _("{name} (log scale)", name=name)
