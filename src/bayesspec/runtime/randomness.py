"""Named random streams, so that adding a question or a worker changes no other draw."""

from dataclasses import dataclass
from hashlib import shake_128
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray


@dataclass(frozen=True)
class Stream(ISeedSequence):
    """Its own seed sequence: NumPy's takes five times as long, and every row needs one."""

    path: tuple[int | str, ...]

    @classmethod
    def seeded(cls, seed: int) -> "Stream":
        return cls((seed,))

    def __truediv__(self, name: str | int) -> "Stream":
        return Stream((*self.path, str(name) if isinstance(name, str) else int(name)))

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray:
        digest = shake_128(ascii(self.path).encode()).digest(n_words * np.dtype(dtype).itemsize)
        return np.frombuffer(digest, dtype)

    def generator(self) -> Generator:
        return Generator(SFC64(self))  # type: ignore[arg-type]
