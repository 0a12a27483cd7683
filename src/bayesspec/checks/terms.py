"""The terms that remedies offer, spelled as a curve takes them."""

from bayesspec.data.table import Table
from bayesspec.language.quoting import quote_name

MOST_FACTOR_LEVELS = 8


def level_term(table: Table, column: str) -> str:
    """The term that gives each of a column's values a level of its own."""
    is_many = len(table.levels(column)[1]) > MOST_FACTOR_LEVELS
    return f"(1 | {quote_name(column)})" if is_many else factor_term(table, column)


def factor_term(table: Table, column: str) -> str:
    return f"factor({quote_name(column)})" if table.is_numeric(column) else quote_name(column)
