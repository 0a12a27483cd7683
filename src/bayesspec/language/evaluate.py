"""Entry points that have moved to `data.expressions`."""

from bayesspec.data.expressions import (  # noqa: F401
    Evaluator,
    column_or_expression,
    condition,
    evaluate,
    is_aggregate,
    numbers,
    refuse_undefined,
)
