"""What a piece of a question stands for: one value, or one for each row, in every draw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.errors import SpecError
from bayesspec.runtime.threads import blocks, in_order


class NoRows(SpecError):
    """A selection is empty. Under `per` or `separately`, that group then has no answer."""


@dataclass(frozen=True)
class Value:
    """`at` takes row positions and gives (row, draw); either axis may have length 1.

    Nothing is computed until `at` is called, so a question can be checked before the fit.
    """

    at: Callable[[NDArray], NDArray]
    rows: NDArray | None = None  # None for a single value
    kind: Literal["number", "outcome", "truth"] = "number"
    varies: bool = True  # from draw to draw
    true_of: NDArray | None = None  # the rows whose true values these are, unchanged
    extreme: "Extreme | None" = None
    comparison: "Comparison | None" = None
    at_edge: Callable[[], NDArray] | None = None  # in which draws a turning point is only an end
    selection: "Value | None" = None  # for one selected row, the same as a value over rows

    @property
    def is_passing_extreme(self) -> bool:
        """Whether this is `max x >= t` or `min x <= t`, which rows contribute to."""
        test = self.comparison
        if test is None or test.subject.extreme is None or self.rows is not None:
            return False
        return test.subject.extreme.is_max == test.is_above

    def single(self) -> NDArray:
        return self.at(np.zeros(1, int))[0]

    def in_blocks[R](self, draws: int, use: Callable[[NDArray], R]) -> Iterator[R]:
        """Applies `use` to the values of a few rows at a time, in order."""
        rows = np.zeros(1, int) if self.rows is None else self.rows

        def of_block(block: slice) -> R:
            values = self.at(rows[block])
            return use(np.broadcast_to(values, (len(rows[block]), values.shape[1])))

        return in_order(of_block, blocks(len(rows), draws if self.varies else 1))


@dataclass(frozen=True)
class Extreme:
    is_max: bool
    over: Value


@dataclass(frozen=True)
class Comparison:
    """`subject` is at or beyond `threshold`: above it, or else below."""

    subject: Value
    threshold: Value
    is_above: bool


def fixed_number(number: float | NDArray) -> Value:
    return Value(lambda rows: np.reshape(number, (1, 1)), varies=False)
