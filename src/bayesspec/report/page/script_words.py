"""All that the page's script says, with the slots left open for it to fill."""

from bayesspec.report.words.language import _


def script_words() -> dict[str, str]:
    return {
        "howMany": _("{count:,} {noun}"),
        "fromTo": _("{low} to {high}"),
        "nounAndName": _("{noun} {name}"),
        # Translators: a label, which a value or a link follows.
        "label": _("{name}: "),
        "labelled": _("{name}: {value}"),
        "showMore": _("Show more"),
        "showAll": _("Show all"),
        # Translators: here and in the next four, the total has its noun, as in "240 seasons".
        "search": _("Search {total}"),
        "first": _("The first {count:,} of {total}."),
        # Translators: as "The first 10 of 240 seasons that match."
        "firstMatches": _("The first {count:,} of {total} that match."),
        # Translators: as "1 season matches."
        "oneMatch": _("{total} matches."),
        # Translators: as "6 seasons match."
        "matches": _("{total} match."),
        # Translators: ends a list of what a search found.
        "more": _("and {count:,} more"),
        "nothing": _("Nothing matches."),
        "near": _("Nothing matches. These are spelled nearly the same."),
        "unknown": _("This report has nothing at the address {address}."),
        "copyLink": _("Copy link"),
        "copied": _("Copied"),
        # Translators: said of the link, when the browser refuses to copy it.
        "notCopied": _("It is in the address bar"),
        "save": _("Save"),
        "saveChart": _("Save the chart: {title}"),
        "darkTheme": _("Dark theme"),
        "lightTheme": _("Light theme"),
    }
