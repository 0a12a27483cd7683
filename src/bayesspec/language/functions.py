"""The names of the functions that data steps, curves and questions share."""

from typing import TypeGuard

from bayesspec.language.nodes import Call, Node, Operation
from bayesspec.language.operators import DATE_FUNCTIONS, FUNCTIONS

ROW_WISE = (*FUNCTIONS, *DATE_FUNCTIONS, "mod", "if")
OVER_ROWS = (
    *("max", "min", "mean", "sum", "count", "any", "all", "median", "sd", "first", "last"),
    *("rank", "lag", "rolling", "streak"),
)
QUESTION_FUNCTIONS = (
    *("P", "curve", "average", "future", "future_count", "peak", "trough", "reliable_at"),
    *("likelihood_at", "coef", "scatter", "cor", "half_life"),
    *("share", "quantile", "zeros", "gap", "cut"),
)


def is_aggregate(node: Node) -> bool:
    """Whether a node's value at one row depends on other rows. `max(a, b)` is row by row."""
    if isinstance(node, Call):
        is_pairwise = node.function in ("max", "min") and len(node.arguments) > 1
        return node.function in OVER_ROWS and not is_pairwise
    return is_selection(node)


def is_selection(node: Node) -> TypeGuard[Operation]:
    return isinstance(node, Operation) and node.operator == "select"
