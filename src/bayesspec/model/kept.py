"""Rows of draws that are made once, when they are first asked for."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock

import numpy as np
from numpy.typing import NDArray

MOST_KEPT_CELLS = 100_000_000


class RecentDraws:
    """Keeps the draws that were last used. The others are made again, and come out the same."""

    def __init__(self) -> None:
        self._draws: OrderedDict[Hashable, NDArray] = OrderedDict()
        self._room, self._lock = MOST_KEPT_CELLS // 8, Lock()

    def take(self, key: Hashable, make: Callable[..., NDArray], *arguments: object) -> NDArray:
        with self._lock:
            if key in self._draws:
                self._draws.move_to_end(key)
                return self._draws[key]
        made = make(*arguments)
        with self._lock:
            self._room -= made.size * (key not in self._draws)
            self._draws[key] = made
            while self._room < 0:
                self._room += self._draws.popitem(last=False)[1].size
        return made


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
