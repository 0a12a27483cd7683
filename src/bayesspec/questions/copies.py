"""Questions about rows that each stand for a `count` of rows.

In a sum or a mean, a row simply counts that often. That is exact while its copies are the same in
every draw. Any other summary is asked of the table written out.
"""

from collections.abc import Sequence

import numpy as np

from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import Call, Name, Node, TrueValue
from bayesspec.questions.reading import wording_of
from bayesspec.questions.scope import RowSource
from bayesspec.spec.schema import QuestionSpec

MOST_CELLS = 1_000_000_000
BY_ORDER = {"median", "rank", "lag", "rolling", "streak"}


def needs_copies(source: RowSource, questions: Sequence[QuestionSpec]) -> bool:
    """`questions` are one, and those that it names."""
    simulation = source.simulation
    if (count := simulation.rows.count) is None:
        return False
    nodes = [node for question in questions for node in wording_of(question).node.walk()]
    calls = [node for node in nodes if isinstance(node, Call)]
    for call in (call for call in calls if is_aggregate(call) or call.function == "average"):
        _refuse_counting_twice(call, source)
    summaries, functions = [*filter(is_aggregate, calls)], {call.function for call in calls}
    is_own = functions & {"share", "quantile"} or any(isinstance(n, TrueValue) for n in nodes)
    differ = functions & {"future", "future_count"} or (is_own and simulation.model.family.scales)
    if not (summaries and (differ or functions & BY_ORDER)):
        return False
    if count.sum() * simulation.draws > MOST_CELLS:
        raise summaries[0].mistake(
            f"this needs each of the {count.sum():,.0f} rows that `count` stands for, in each of "
            f"{simulation.draws:,} draws, which is beyond the limit of {MOST_CELLS:,}",
            "ask for `average(...)` or a mean of `curve`; or lower `inference.draws`",
        )
    return True


def _refuse_counting_twice(call: Node, source: RowSource) -> None:
    table, count = source.table, source.simulation.rows.frequencies
    for node in call.walk() if np.ptp(count) else ():
        is_column = isinstance(node, Name) and node.name in table
        if is_column and np.array_equal(table.column(node.text.strip("`")).numbers, count):
            raise node.mistake(
                f"each row already counts `{node.text}` times, so this would count it twice",
                f"take `{node.text}` out of the question; `count()` is the number of rows",
            )
