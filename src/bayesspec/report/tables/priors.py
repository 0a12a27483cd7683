"""The table of priors."""

from bayesspec.language.quoting import as_code
from bayesspec.model.model import Model
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.language import _
from bayesspec.report.words.model import prior_lines
from bayesspec.report.words.vocabulary import Vocabulary


def prior_table(model: Model, words: Vocabulary) -> TextTable:
    rows = [
        [each.subject(as_code), each.choice(as_code), each.implies]
        for each in prior_lines(model, words)
    ]
    headings = [_("parameter"), _("prior"), _("implies, with 90% probability")]
    return TextTable(_("Priors"), headings, rows, text_columns=3, has_code=True)
