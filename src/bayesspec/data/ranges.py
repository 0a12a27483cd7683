"""Numbers that a publisher hid or an instrument missed, and that are known only as a range."""

import math
import re
from collections.abc import Callable, Mapping

from bayesspec.data.cells import fold

type Range = tuple[float, float]  # ends included
type Ranges = Mapping[str, Range]  # `data.ranges`: a cell's text -> what it stands for

_WHOLE = r"(\d{1,3}(?:,\d{3})+|\d+)"
_MEASURED = r"(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|-?\d*[.,]?\d+(?:e-?\d+)?)"
# N stands for a number. Each gives the ends from the step between values, and from the numbers.
_SPELLINGS: dict[str, Callable[..., Range]] = {
    r"(?:<|less than|fewer than|under|below) ?N": lambda step, n: (-math.inf, n - step),
    r"N ?未満": lambda step, n: (-math.inf, n - step),
    r"(?:<=|=<|≤|≦|at most|up to) ?N": lambda _, n: (-math.inf, n),
    r"N ?(?:or (?:less|fewer)|以下)": lambda _, n: (-math.inf, n),
    r"(?:>|more than|over|above) ?N": lambda step, n: (n + step, math.inf),
    r"(?:>=|≥|≧|at least) ?N": lambda _, n: (n, math.inf),
    r"N ?(?:\+|or more|以上)": lambda _, n: (n, math.inf),
    r"N ?(?:-|–|~|〜|to) ?N": lambda _, low, high: (low, high),
}
_HIDING = re.compile(
    r"suppress|withh[eo]ld|masked|redact|censored|confiden|too (?:few|small)|disclos|hidden|秘匿"
    r"|^(?:\*+|\^|~|[(\[]?(?:[xcsd]|ds|supp?\.?)[)\]]?)$"
)


def range_in(text: str, stated: Ranges | None = None, is_count: bool = True) -> Range | None:
    """The numbers that a cell allows: those that the spec states for it, or that it spells."""
    folded = fold(text)
    for word, ends in (stated or {}).items():
        if fold(word) == folded:
            return ends
    for pattern, ends_of in _SPELLINGS.items():
        if match := re.fullmatch(pattern.replace("N", _WHOLE if is_count else _MEASURED), folded):
            low, high = ends_of(int(is_count), *map(_number, match.groups()))
            low = max(low, 0) if is_count else low
            return (low, high) if low <= high else None
    return None


def _number(text: str) -> float:
    has_thousands = re.match(r"-?[1-9]\d{0,2},\d{3}(?!\d)", text)
    return float(text.replace(",", "" if has_thousands else "."))


def hides_a_count(text: str) -> bool:
    """Whether a cell says that there is a count, and that it was withheld."""
    return _HIDING.search(fold(text)) is not None or range_in(text) is not None
