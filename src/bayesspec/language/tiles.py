"""A (row, draw) array that is written and read by rows or by draws, on disk if it is large."""

import tempfile
import weakref
from threading import Lock

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bayesspec.errors import mistake

BYTES_IN_MEMORY = 160_000_000
TILE_CELLS = 2_000_000


def draws_per_tile(rows: int) -> int:
    return max(1, TILE_CELLS // max(rows, 1))


class Tiles:
    """Each tile holds `width` draws of every row, so that both ways of reading are long reads."""

    def __init__(self, rows: int, draws: int, dtype: DTypeLike = float, width: int = 0) -> None:
        self.rows, self.draws, self.dtype = rows, draws, np.dtype(dtype)
        width = width or draws
        self.tiles = [slice(at, min(at + width, draws)) for at in range(0, draws, width)]
        self._array: NDArray | None = None
        if rows * draws * self.dtype.itemsize <= BYTES_IN_MEMORY:
            self._array = np.empty((rows, draws), dtype)
        else:
            self._file, self._lock = tempfile.TemporaryFile(buffering=0), Lock()  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def put_rows(self, start: int, values: NDArray) -> None:
        if self._array is not None:
            self._array[start : start + len(values)] = values
            return
        values = np.broadcast_to(values, (len(values), self.draws))
        for tile in self.tiles:
            self._write(tile, start, values[:, tile])

    def put_tile(self, tile: slice, values: NDArray) -> None:
        if self._array is None:
            self._write(tile, 0, values)
        else:
            self._array[:, tile] = values

    def tile(self, tile: slice) -> NDArray:
        return self._read(tile, 0, self.rows) if self._array is None else self._array[:, tile]

    def take(self, rows: NDArray) -> NDArray:
        if self._array is not None:
            return self._array[rows]
        distinct, places = np.unique(rows, return_inverse=True)
        runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
        found = [[self._read(tile, run[0], len(run)) for tile in self.tiles] for run in runs]
        return np.block(found)[places]

    def _seek(self, tile: slice, row: int) -> None:
        cells = tile.start * self.rows + int(row) * (tile.stop - tile.start)
        self._file.seek(cells * self.dtype.itemsize)

    def _write(self, tile: slice, start: int, values: NDArray) -> None:
        rest = memoryview(np.ascontiguousarray(values, self.dtype).tobytes())
        try:
            with self._lock:
                self._seek(tile, start)
                while rest:
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise mistake(
                f"a question's draws do not fit in the temporary folder: {error.strerror}",
                "free some space there, narrow the question with `where` or `per`, "
                "or lower `inference.draws`",
            ) from None

    def _read(self, tile: slice, start: int, count: int) -> NDArray:
        values = np.empty((count, tile.stop - tile.start), self.dtype)
        with self._lock:
            self._seek(tile, start)
            self._file.readinto(values.data)
        return values
