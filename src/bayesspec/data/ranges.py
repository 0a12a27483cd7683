"""Counts that a publisher hid, and that are known only to lie in a range."""

import math
import re
from collections.abc import Callable, Mapping

from bayesspec.data.cells import fold

type Range = tuple[float, float]  # ends included
type Ranges = Mapping[str, Range]  # `data.ranges`: a cell's text -> what it stands for

_N = r"(\d{1,3}(?:,\d{3})+|\d+)"
_SPELLINGS: dict[str, Callable[..., Range]] = {
    rf"(?:<|less than|fewer than|under|below) ?{_N}": lambda n: (0, n - 1),
    rf"{_N} ?未満": lambda n: (0, n - 1),
    rf"(?:<=|=<|≤|≦|at most|up to) ?{_N}": lambda n: (0, n),
    rf"{_N} ?(?:or (?:less|fewer)|以下)": lambda n: (0, n),
    rf"(?:>|more than|over|above) ?{_N}": lambda n: (n + 1, math.inf),
    rf"(?:>=|≥|≧|at least) ?{_N}": lambda n: (n, math.inf),
    rf"{_N} ?(?:\+|or more|以上)": lambda n: (n, math.inf),
    rf"{_N} ?(?:-|–|~|〜|to) ?{_N}": lambda low, high: (low, high),
}
_HIDING = re.compile(
    r"suppress|withh[eo]ld|masked|redact|censored|confiden|too (?:few|small)|disclos|hidden|秘匿"
    r"|^(?:\*+|\^|~|[(\[]?(?:[xcsd]|ds|supp?\.?)[)\]]?)$"
)


def range_in(text: str, stated: Ranges | None = None) -> Range | None:
    """The counts that a cell allows: those that the spec states for it, or that it spells."""
    folded = fold(text)
    for word, ends in (stated or {}).items():
        if fold(word) == folded:
            return ends
    for pattern, ends_of in _SPELLINGS.items():
        if match := re.fullmatch(pattern, folded):
            low, high = ends_of(*(float(n.replace(",", "")) for n in match.groups()))
            return (low, high) if low <= high else None
    return None


def hides_a_count(text: str) -> bool:
    """Whether a cell says that there is a count, and that it was withheld."""
    return _HIDING.search(fold(text)) is not None or range_in(text) is not None
