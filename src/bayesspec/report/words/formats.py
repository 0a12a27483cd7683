"""How the values of one quantity are written: .400, 31%, 5.1 per 100,000, or as dates."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from bayesspec.report.words.language import _, from_to, pgettext, spoken, with_aside, with_unit
from bayesspec.report.words.numerals import MISSING, decimals_for, magnitude, number

EPOCH, DAYS_IN_CALENDAR = datetime(1970, 1, 1), (-719_000, 2_932_000)
MOST_DECIMALS, SMALLEST_WRITTEN_OUT, LARGEST_WRITTEN_OUT = 12, 1e-9, 1e15
ROUNDED_FROM = 300  # With this much uncertainty, the last whole digits are noise.
FAR_APART = 100
NAMED_SIZES = {"hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
NAMED_SIZES |= {"百万": 1e6, "百": 100, "千": 1e3, "万": 1e4, "億": 1e8}

_SAMPLE = re.compile(r"(?P<prefix>[^\d.]*?)[-+]?(?P<digits>\d[\d,]*\.?\d*|\.\d+)(?P<suffix>.*)")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_FULL_WIDTH = re.compile("[０-９．，％]")
_PER = re.compile(rf"\bper\s+(\d[\d,]*)?\s*({'|'.join(NAMED_SIZES)})?\b", re.IGNORECASE)
# "人口10万人あたり" and "人口千対", with any sample of a value before or after.
_PER_IN_JAPANESE = re.compile(
    rf"(?P<unit>(?:人口)?(?P<count>\d[\d,]*)?(?P<name>{'|'.join(NAMED_SIZES)})?"
    r"(?(count)|(?<=[百千万億]))[^\d\s(/]*?)(?:あたり|当た?り|対|につき)"
)


@dataclass(frozen=True)
class Format:
    """A value is multiplied by `scale`, and written between `prefix` and `suffix`."""

    scale: float = 1
    prefix: str = ""
    suffix: str = ""
    decimals: int | None = None  # the fewest; a precise estimate gets more
    drops_zero: bool = False
    is_signed: bool = False
    is_grouped: bool = True  # 12,000, but the year 1911
    is_date: bool = False  # the value counts days from 1970

    @classmethod
    def like(cls, sample: str) -> "Format":
        """The format of which `sample` is an example. Words without a number are a unit."""
        sample = _FULL_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), sample)
        if per := _PER_IN_JAPANESE.search(sample):
            rest = cls.like(re.sub(r"[(（]\s*[)）]", "", sample.replace(per[0], "")))
            suffix = f" {rest.suffix.strip()}/{per['unit']}"
            return replace(rest, scale=_size(per["count"], per["name"]), suffix=suffix)
        sample = re.sub(r"(?i)\s*(\bper ?cent(age)?|パーセント)$", "%", sample.strip())
        found = None if _PER.match(sample) else _SAMPLE.fullmatch(sample)
        if found is None:
            suffix = sample if sample in ("", "%", "‰") else f" {sample}"
            return cls(_scale_of(suffix), suffix=suffix)
        prefix, digits, suffix = found.groups()
        decimals = len(digits.partition(".")[2])
        return cls(_scale_of(suffix), prefix, suffix, decimals, digits.startswith("."))

    @property
    def unit(self) -> str:
        """A suffix of words, which a table or an axis gives once, in its heading."""
        return self.suffix.strip() if self.suffix.startswith(" ") else ""

    @property
    def bare(self) -> "Format":
        return replace(self, suffix="") if self.unit else self

    @property
    def of_difference(self) -> "Format":
        """A difference between two percentages is in points."""
        suffix = (
            f" {pgettext('of percentages', 'points')}"
            if self.suffix.strip() == "%"
            else self.suffix
        )
        return replace(self, suffix=suffix, is_signed=True)

    def heading(self, name: str) -> str:
        return with_aside(name, self.unit * (self.unit not in name))

    def places(self, typical: float, uncertainty: float | None = None) -> int:
        """The decimals that suit a value of this size and uncertainty; -2 rounds to hundreds."""
        size, uncertainty = typical * self.scale, uncertainty and uncertainty * self.scale
        if (
            uncertainty
            and ROUNDED_FROM <= min(uncertainty, abs(size)) < math.inf
            and self.is_grouped
        ):
            return 1 - magnitude(min(uncertainty, abs(size)))
        if self.decimals is None:
            return min(decimals_for(size, uncertainty), MOST_DECIMALS)
        # The usual decimals are kept while they show the uncertainty, and two digits of the value.
        uncertainty = uncertainty if uncertainty and math.isfinite(uncertainty) else 0
        finest = [
            each
            for each in (2 * uncertainty, max(abs(size), uncertainty) / 10)
            if 0 < each < math.inf
        ]
        needed = -magnitude(min(finest)) if finest else 0
        return min(max(self.decimals, needed), MOST_DECIMALS)

    def text(self, value: float, uncertainty: float | None = None) -> str:
        return self.fixed(value, self.places(value, uncertainty))

    def span(self, low: float, high: float, places: int | None = None) -> str:
        """Both ends to the same decimals, unless those would turn the low end into nothing."""
        if places is None:
            places = self.places(max(abs(low), abs(high)), (high - low) / 4)
        own = [places, places]
        if 0 < FAR_APART * low < high and not self.is_date:
            own = [self.places(end, end / 3) for end in (low, high)]
        if self.bare.fixed(low, own[0]) == self.bare.fixed(high, own[1]):
            return self.fixed(high, own[1])
        return from_to(self.bare.fixed(low, own[0]), self.fixed(high, own[1]))

    def exact(self, value: float) -> str:
        """A number that was stated, such as a threshold, with all its digits."""
        digits = f"{value * self.scale:.{MOST_DECIMALS}f}".rstrip("0").partition(".")[2]
        significant = 9 - magnitude(value * self.scale) if value and math.isfinite(value) else 0
        return self.fixed(value, max(min(len(digits), significant), self.decimals or 0))

    def fixed(self, value: float, places: int) -> str:
        if not math.isfinite(value):
            return MISSING
        if self.is_date:
            return date_text(value)
        size = abs(value) * self.scale
        digits = f"{round(size, places):{',' * self.is_grouped}.{max(places, 0)}f}"
        if size >= LARGEST_WRITTEN_OUT or (places == MOST_DECIMALS and size < SMALLEST_WRITTEN_OUT):
            digits = number(size)
        return self._dressed(digits, value if digits.strip("0.,") else 0)

    def tick(self, value: float, step: float, largest: float) -> str:
        """A label on an axis, on which millions are abbreviated."""
        step, largest = step * self.scale, largest * self.scale
        for size, letter in spoken().large_units:
            if value and largest >= max(size, 1e4) and step >= size / 100 and self.is_grouped:
                places = max(-magnitude(1.001 * step / size), 0)
                digits = f"{abs(value) * self.scale / size:,.{places}f}{letter}"
                return self.bare._dressed(digits, value)
        usual = self.decimals if self.drops_zero else 0
        places = max(-magnitude(step * 1.001), usual or 0, 0)
        return self.bare.fixed(value, min(places, MOST_DECIMALS))

    def with_suffix(self, number: str) -> str:
        return with_unit(number, self.unit) if self.unit else number + self.suffix

    def _dressed(self, digits: str, value: float) -> str:
        if self.drops_zero and digits.startswith("0."):
            digits = digits[1:]
        sign = "-" if value < 0 else "+" if self.is_signed and value > 0 else ""
        return self.with_suffix(f"{sign}{self.prefix}{digits}")


PLAIN, DATE = Format(), Format(is_date=True)
WHOLE, UNGROUPED = Format(decimals=0), Format(is_grouped=False)
PERCENT, RATIO = Format(100, suffix="%"), Format(decimals=2)


def moment(days: float) -> datetime:
    return EPOCH + timedelta(days=min(max(days, DAYS_IN_CALENDAR[0]), DAYS_IN_CALENDAR[1]))


def date_text(days: float) -> str:
    return _("{date.day} {date:%b} {date.year}", date=moment(round(days)))


def day_text(cell: str) -> str:
    """A cell such as 2009-04-01 as the reader writes it in a table. Any other is left alone."""
    if _ISO_DAY.fullmatch(cell):
        with suppress(ValueError):
            return pgettext("a cell", "{date}", date=date.fromisoformat(cell))
    return cell


def _scale_of(suffix: str) -> float:
    if (per := _PER.search(suffix)) and any(per.groups()):
        return _size(*per.groups())
    return 100 if "%" in suffix else 1000 if "‰" in suffix else 1


def _size(count: str | None, name: str | None) -> float:
    return float((count or "1").replace(",", "")) * NAMED_SIZES.get((name or "").lower(), 1)
