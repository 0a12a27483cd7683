"""How each sort of quantity is written."""

from dataclasses import replace

from bayesspec.questions.quantities import Quantity
from bayesspec.report.words.formats import PERCENT, PLAIN, Format
from bayesspec.report.words.language import _
from bayesspec.report.words.vocabulary import Vocabulary


def format_of(quantity: Quantity, words: Vocabulary) -> Format:
    column, difference = words.format_of(quantity.column), words.format.of_difference
    return {
        "value": words.format,
        "difference": difference,
        "distance": replace(difference, is_signed=False),
        "loss": replace(difference, is_signed=False),
        "change": replace(PERCENT, is_signed=True),
        "reduction": PERCENT,
        "share": PERCENT,
        "difference of shares": PERCENT.of_difference,
        "column": column,
        "duration": days() if column.is_date else PLAIN,
    }.get(quantity.sort, PLAIN)


def days() -> Format:
    return Format(suffix=f" {_('days')}")
