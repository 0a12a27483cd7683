"""Named random streams, so that adding a question or a worker changes no other draw."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from numpy.random import SFC64, Generator


@lru_cache(maxsize=64)
def _number(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest())


@dataclass(frozen=True)
class Stream:
    path: tuple[int, ...]

    @classmethod
    def seeded(cls, seed: int) -> "Stream":
        return cls((seed,))

    def __truediv__(self, name: str | int) -> "Stream":
        return Stream((*self.path, _number(name) if isinstance(name, str) else int(name) + 1))

    def generator(self) -> Generator:
        return Generator(SFC64(self.path))
