"""One quantity under two conditions, as in "about 20% higher for B than for A"."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from bayesspec.data.words import level_key
from bayesspec.messages import Message
from bayesspec.report.words.formats import PERCENT, PLAIN, UNGROUPED, Format
from bayesspec.report.words.language import _, pgettext
from bayesspec.report.words.vocabulary import Vocabulary

type Scale = Literal["difference", "ratio", "change", "reduction"]
type Subject = Literal["level", "odds", "events"]

# From this ratio on, "3.2 times as high" is clearer than "220% higher".
MANY_TIMES = 2
UNITS_OF_TIME = {"year", "season", "month", "week", "day", "hour"}
_YEAR = re.compile(r"(1[5-9]|20)\d\d\b")
_CHANCE_OF = re.compile(r"(?:risk|chance|probability) of (.+)|(.+) rate")

# Translators: {comparison} is "for B than for A", or "with one more year".
HIGHER = {
    "level": Message("{measure} is {size} higher {comparison}"),
    "odds": Message("{measure} are {size} higher {comparison}"),
    "events": Message("{measure} occur {size} more often {comparison}"),
}
LOWER = {
    "level": Message("{measure} is {size} lower {comparison}"),
    "odds": Message("{measure} are {size} lower {comparison}"),
    "events": Message("{measure} occur {size} less often {comparison}"),
}
SAME = {
    "level": Message("{measure} is about the same {comparison}"),
    "odds": Message("{measure} are about the same {comparison}"),
    "events": Message("{measure} occur about as often {comparison}"),
}
TIMES = {
    "level": Message("{measure} is {size} times as high {comparison}"),
    "odds": Message("{measure} are {size} times as high {comparison}"),
    "events": Message("{measure} occur {size} times as often {comparison}"),
}
# Translators: these are clauses, as in "the probability is 90% that ...".
IS_HIGHER = {
    "level": Message("{measure} is higher {comparison}"),
    "odds": Message("{measure} are higher {comparison}"),
    "events": Message("{measure} occur more often {comparison}"),
}
IS_LOWER = {
    "level": Message("{measure} is lower {comparison}"),
    "odds": Message("{measure} are lower {comparison}"),
    "events": Message("{measure} occur less often {comparison}"),
}


@dataclass(frozen=True)
class Condition:
    """Some rows, or a setting of the curve: "arm B", and "for arm B"."""

    name: str
    phrase: str

    @classmethod
    def named(cls, name: str) -> "Condition":
        if _YEAR.match(name):
            # Translators: for these three, a bare name lets each sentence choose its particle.
            return cls(name, pgettext("a condition", "in {name}", name=name))
        return cls(name, pgettext("a condition", "for {name}", name=name))

    @classmethod
    def of(cls, column: str, value: str, words: Vocabulary, is_point: bool = False) -> "Condition":
        """A column's value. `is_point` is for a place on a curve, such as an age."""
        name = words.level_name(column, value) or words.name_of(column, value)
        if name is None and column.casefold() in words.switches:
            own = words.column(column)
            return cls.named(
                own if level_key(value) == level_key("1") else _("not {column}", column=own)
            )
        if name is None and words.format_of(column) == UNGROUPED and _YEAR.fullmatch(value):
            name = pgettext("a year", "{name}", name=value)
        if name is None and words.format_of(column).is_date:
            return cls(value, pgettext("a condition", "on {name}", name=value))
        if name is None and is_point and not words.levels_of(column):
            name = words.condition(column, value)
            return cls(name, pgettext("a condition", "at {name}", name=name))
        return cls.named(name or words.condition(column, value))

    @classmethod
    def one_more(cls, column: str, words: Vocabulary, count: str = "1") -> "Condition":
        name = words.column(column)
        if words.format_of(column).is_date:
            step = _("one more day") if count == "1" else _("{count} more days", count=count)
        elif count != "1":
            step = _("{count} more units of {column}", count=count, column=name)
        elif name.lower() in UNITS_OF_TIME:
            step = _("one more {column}", column=name)
        else:
            step = _("one more unit of {column}", column=name)
        return cls(step, pgettext("a comparison", "with {step}", step=step))


@dataclass(frozen=True)
class Comparison:
    measure: str  # "the true success rate"
    new: Condition
    old: Condition | None  # none for a slope
    scale: Scale = "difference"
    subject: Subject = "level"

    @classmethod
    def of_effect(
        cls, new: Condition, old: Condition | None, words: Vocabulary, category: str = ""
    ) -> "Comparison":
        """What a coefficient says, on the scale that the outcome's link gives it."""
        measure, subject = _of_coefficients(words, category)
        scale: Scale = "ratio" if words.ratio else "difference"
        return cls(words.apart_from_zeros(measure), new, old, scale, subject)

    @property
    def neutral(self) -> int:
        return int(self.scale == "ratio")

    @property
    def against(self) -> str:
        """Such as "B against A"."""
        if self.old is None:
            return self.new.name
        return _("{new} against {old}", new=self.new.name, old=self.old.name)

    def clause(self, is_above: bool) -> str:
        """That the number is above the one that means no difference, or else below it."""
        templates = IS_HIGHER if is_above != (self.scale == "reduction") else IS_LOWER
        return _(templates[self.subject], measure=self.measure, comparison=self._than)

    def statement(self, ends: tuple[float, ...], form: Format, share: str) -> str:
        """Of an estimate and its range's two ends, which `form` writes if they are differences."""
        if self.scale == "difference":
            value, low, high = ends
            form = replace(form, is_signed=False)
        else:
            changes = [-x if self.scale == "reduction" else x - self.neutral for x in ends]
            value, (low, high), form = changes[0], sorted(changes[1:]), PERCENT
            if value >= MANY_TIMES - 1:
                return self._times(value + 1, low + 1, high + 1, share)
        doubt = (high - low) / 4
        places = form.places(value, doubt) if self.scale == "difference" else _places(doubt, low)
        size = _("about {value}", value=form.fixed(abs(value), places))
        templates = LOWER if value < 0 else HIGHER
        claim = _(templates[self.subject], measure=self.measure, size=size, comparison=self._than)
        if form.fixed(abs(value), places) == form.fixed(0, places):
            claim = _(SAME[self.subject], measure=self.measure, comparison=self._as)
        return with_range(claim, share, _gaps(low, high, form, places))

    def _times(self, value: float, low: float, high: float, share: str) -> str:
        size = _("about {value}", value=PLAIN.text(value, (high - low) / 4))
        claim = _(TIMES[self.subject], measure=self.measure, size=size, comparison=self._as)
        return with_range(claim, share, _("{range} times", range=PLAIN.span(low, high)))

    @property
    def _as(self) -> str:
        if self.old is None:
            return self.new.phrase
        return _("{new} as {old}", new=self.new.phrase, old=self.old.phrase)

    @property
    def _than(self) -> str:
        if self.old is None:
            return self.new.phrase
        return _("{new} than {old}", new=self.new.phrase, old=self.old.phrase)


def with_range(claim: str, share: str, ends: str) -> str:
    """A sentence about an estimate, less its full stop."""
    return _("{claim} ({share} range: {range})", claim=claim, share=share, range=ends)


def _places(doubt: float, least: float) -> int:
    """Whole percentages, unless they would hide the uncertainty, or round a fall to 100%."""
    finest = 100 * min(doubt, abs(1 + least))
    return next((places for places in range(4) if finest >= 10**-places), 4)


def _gaps(low: float, high: float, form: Format, places: int) -> str:
    if low >= 0:
        return _("{range} higher", range=form.span(low, high, places))
    if high <= 0:
        return _("{range} lower", range=form.span(-high, -low, places))
    ends = {"low": form.fixed(-low, places), "high": form.fixed(high, places)}
    return _("{low} lower to {high} higher", **ends)


def _of_coefficients(words: Vocabulary, category: str) -> tuple[str, Subject]:
    outcome = words.outcome
    if category:
        odds = _("the odds of {event}", event=words.column(category))
        if category != words.categories[0]:
            odds = _("{odds}, out of the trials left to it,", odds=odds)
        return odds, "odds"
    if outcome.levels:
        return _("the odds of a higher level"), "odds"
    if words.link == "logit":
        return odds_of(words), "odds"
    if outcome.is_count and (words.is_named(words.count_column) or not words.value):
        return words.counts, "events"
    return _("the expected {value}", value=words.measure), "level"


def odds_of(words: Vocabulary) -> str:
    if found := _CHANCE_OF.fullmatch(words.value or ""):
        return _("the odds of {event}", event=found[1] or found[2])
    return _("the odds behind the {value}", value=words.value) if words.value else _("the odds")
