"""The table of priors."""

from bayesspec.model.model import Model
from bayesspec.report.tables.listings import TextTable
from bayesspec.report.words.model import prior_lines
from bayesspec.report.words.vocabulary import Vocabulary


def prior_table(model: Model, words: Vocabulary | None = None) -> TextTable:
    rows = [
        [each.parameter, each.prior + " (default)" * each.is_default, each.implies]
        for each in prior_lines(model, words or Vocabulary())
    ]
    headings = ["parameter", "prior", "implies, with 90% probability"]
    return TextTable("Priors", headings, rows, text_columns=3)
