"""Rows of draws that are made once, when they are first asked for."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from numpy.typing import NDArray

MOST_KEPT_CELLS = 100_000_000


class KeptDraws:
    """Keeps as many rows as there is room for. The others are made again, and come out the same."""

    def __init__(self, draws: int) -> None:
        self._rows: dict[int, NDArray] = {}
        self._room, self._lock = MOST_KEPT_CELLS // draws, Lock()

    def take(self, index: NDArray, make: Callable[[NDArray], NDArray]) -> NDArray:
        """A new (row, draw) array, which the caller may change."""
        wanted = index.tolist()
        new = [row for row in dict.fromkeys(wanted) if row not in self._rows]
        made = dict(zip(new, make(np.array(new, int)), strict=True)) if new else {}
        with self._lock:
            if len(self._rows) + len(made) <= self._room:
                self._rows |= made
        return np.array([made[row] if row in made else self._rows[row] for row in wanted])
