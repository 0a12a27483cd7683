"""The terms that remedies offer, spelled as a curve takes them."""

from bayesspec.data.table import Table
from bayesspec.language.quoting import quote_name
from bayesspec.model.model import Model
from bayesspec.model.terms.columns import columns_in
from bayesspec.model.terms.processes import Process

MOST_FACTOR_LEVELS = 8


def level_term(model: Model, column: str, ahead: Table | None) -> str:
    """The term that gives each of a column's values a level, and can serve the rows `ahead`."""
    table = model.rows.table
    is_new = bool(ahead and column in ahead and {*ahead.labels(column)} - {*table.labels(column)})
    # Of several ids, the first of text, or else the first, names the unit and is not a time.
    ids = sorted(
        map(table.resolve, model.rows.id_columns * model.rows.has_id), key=table.is_numeric
    )
    is_unit = len(ids) > 1 and column == ids[0]
    if column in process_times(model) or (is_new and table.is_numeric(column) and not is_unit):
        return f"walk({quote_name(column)})"
    is_many = len(table.levels(column)[1]) > MOST_FACTOR_LEVELS
    return f"(1 | {quote_name(column)})" if is_new or is_many else factor_term(table, column)


def factor_term(table: Table, column: str) -> str:
    return f"factor({quote_name(column)})" if table.is_numeric(column) else quote_name(column)


def process_times(model: Model) -> set[str]:
    """The columns along which the curve has a `walk` or a `drift`."""
    times = (term.time for term in model.curve.latents if isinstance(term, Process))
    return {name for time in times for name in columns_in(time, model.rows.table)}
