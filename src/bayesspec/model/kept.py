"""Rows of draws that are made once, when they are first asked for."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from numpy.typing import NDArray


class KeptDraws:
    """Rows lie in the order in which they were made, so memory is paged in only for those."""

    def __init__(self, rows: int, draws: int) -> None:
        self._values, self._places = np.empty((rows, draws)), np.full(rows, -1)
        self._count, self._lock = 0, Lock()

    def take(self, index: NDArray, make: Callable[[NDArray], NDArray]) -> NDArray:
        if (new := index[self._places[index] < 0]).size:
            made = make(new)  # Two threads would only draw the same twice.
            with self._lock:
                rows, first = np.unique(new, return_index=True)
                first = first[self._places[rows] < 0]
                start, self._count = self._count, self._count + len(first)
                made.take(first, 0, self._values[start : self._count], "clip")
                self._places[new[first]] = np.arange(start, self._count)
            if len(new) == len(index):
                return made
        return self._values[self._places[index]]
