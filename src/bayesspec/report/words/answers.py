"""One answer as readers see it: what is asked, and how its numbers are written."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.study import Study
from bayesspec.checks.cautions import range_under_priors
from bayesspec.engines.posterior import ENOUGH_EFFECTIVE
from bayesspec.language.nodes import Node
from bayesspec.language.parse import parse
from bayesspec.messages import Message
from bayesspec.questions.answer import Answer, Contributions
from bayesspec.questions.quantities import Quantity
from bayesspec.report.words.effects import ratio_name
from bayesspec.report.words.formats import DATE, Format
from bayesspec.report.words.functions import bare
from bayesspec.report.words.language import _, from_to, ngettext, pgettext, with_aside
from bayesspec.report.words.numerals import one_digit, percent
from bayesspec.report.words.questions import limits_of, subject_of
from bayesspec.report.words.units import days, format_of
from bayesspec.report.words.vocabulary import (
    SIDE,
    Vocabulary,
    capitalised,
    how_many,
    naming_template,
)

LONGEST_NAME, LONGEST_SUBJECT = 100, 160
NOT_ASSESSED = Message("not assessed")


@dataclass(frozen=True)
class Stated:
    asked: Answer
    words: Vocabulary
    interval: float
    name: str = ""

    @property
    def answer(self) -> Answer:
        """The one that is shown: a ratio or a value, if the question is on the link's scale."""
        return self.asked.shown

    @cached_property
    def node(self) -> Node:
        return parse(self.answer.question.ask)

    @cached_property
    def quantity(self) -> Quantity:
        return Quantity("column") if self.answer.is_date else self.words.quantities.of(self.node)

    @cached_property
    def format(self) -> Format:
        return DATE if self.answer.is_date else format_of(self.quantity, self.words)

    @property
    def is_ratio(self) -> bool:
        """Whether it is a ratio whose log was asked for."""
        return bool(self.asked.as_ratio) and self.quantity.sort == "ratio"

    @cached_property
    def subject(self) -> str | None:
        """The event as a clause, or the quantity as a noun phrase.

        Beside the author's own question there is none, unless it is plain and short.
        """
        has_text, words = bool(self.answer.question.text), self.words
        if self.answer.kind == "estimate" and words.is_named(self.name):
            return _("the {name}", name=words.column(self.name))
        plain = subject_of(self.node, words, is_strict=has_text or self.is_ratio)
        if self.is_ratio and not plain:
            return _("the {name}", name=ratio_name(self.node, words))
        return None if has_text and len(plain or "") > LONGEST_SUBJECT else plain

    def name_for(self, part: Node) -> str:
        """What an axis calls a part of the question."""
        words = self.words
        plain = self.subject if part == self.node else subject_of(part, words, is_strict=True)
        if plain and len(plain) < LONGEST_NAME:
            return bare(plain).rstrip(",")
        general = {"value": words.measure, "ratio": _("ratio")}
        general["difference"] = _("difference in {value}", value=words.measure)
        return general.get(words.quantities.of(part).sort, "")

    @property
    def question(self) -> str:
        """As it is asked of one row or group, if it is asked of many."""
        asked = self.answer.question
        if asked.text or not self.subject:
            return str(asked.text or capitalised(self.name.replace("_", " ")) or asked.ask)
        if self.answer.kind == "probability":
            return _("How likely is it that {event}?", event=self._limited)
        return _("What is {noun}?", noun=self._limited)

    @property
    def heading(self) -> str:
        if self.answer.is_single or self.answer.question.text or not self.subject:
            return self.question
        slots = {"row": self.nouns[0], "event": self._limited, "noun": self._limited}
        if self.answer.kind == "probability":
            return _("For each {row}, how likely is it that {event}?", **slots)
        return _("For each {row}, what is {noun}?", **slots)

    @property
    def _limited(self) -> str:
        subject = (self.subject or "").rstrip(",")
        limits = limits_of(self.answer.question, self.words)
        return _("{subject} ({limits})", subject=subject, limits=limits) if limits else subject

    @property
    def code(self) -> str:
        question = self.asked.question
        per = ", ".join(question.per)
        limits = [f"where {question.where}"] * bool(question.where) + [f"per {per}"] * bool(per)
        limits += [f"{question.rows} rows"] * (question.rows != "fitted")
        return question.ask + (f" ({'; '.join(limits)})" if limits else "")

    @property
    def nouns(self) -> tuple[str, str]:
        if self.answer.over == "rows":
            return self.words.row, self.words.rows
        column, *others = self.answer.id_columns or ("",)
        if others or not column:
            return _("group"), _("groups")
        is_side = column in self.words.sides and not self.words.is_named(column)
        return self.words.nouns(SIDE if is_side else column)

    @property
    def total(self) -> str:
        """How many rows or groups it is for."""
        count = len(self.answer.ids)
        if self._is_of_forecasts:
            return _("{count:,} forecast {noun}", count=count, noun=self.nouns[count != 1])
        return how_many(count, self.nouns)

    @property
    def limits(self) -> str:
        """Which rows it is about, where `total` does not say."""
        question = self.answer.question
        is_said = self._is_of_forecasts and not question.where
        return "" if is_said else limits_of(question, self.words)

    @property
    def _is_of_forecasts(self) -> bool:
        answer = self.answer
        return answer.over == "rows" and not answer.is_single and answer.question.rows == "forecast"

    @cached_property
    def names(self) -> NDArray:
        return self.words.names(self.answer.id_columns, self.answer.ids, self.answer.labels)

    def name_of(self, entry: int) -> str:
        """As it stands in a sentence."""
        return naming_template(self.names).format(noun=self.nouns[0], name=self.names[entry])

    @cached_property
    def columns(self) -> Mapping[str, NDArray]:
        """The answer's, and for an estimate its `uncertainty`."""
        is_estimate = self.answer.kind == "estimate"
        return self.answer.columns | (
            {"uncertainty": self.answer.uncertainties} if is_estimate else {}
        )

    @cached_property
    def order(self) -> NDArray:
        sort = self.quantity.sort
        is_neutral = self.answer.kind == "probability" or sort == "column"
        is_rising = sort in ("rank", "loss") or self.answer.is_date
        better = "lower" if is_rising else None if is_neutral else self.words.better
        return self.answer.order(better)

    @property
    def is_constant(self) -> bool:
        """Whether it follows from the data alone, as a likelihood does."""
        answer, columns = self.answer, self.answer.columns
        return (
            answer.kind == "estimate"
            and bool(np.all(columns["mcse"] <= np.spacing(np.abs(columns["value"]))))
            and np.array_equal(columns["lower"], columns["upper"])
            and all(detail.draws is None for detail in answer.details)
        )

    @cached_property
    def is_exact(self) -> NDArray:
        """Closed forms have no error; a sampled 0 or 1 has none either, but is only a bound."""
        value, is_estimate = self.columns["value"], self.answer.kind == "estimate"
        return (self.columns["mcse"] == 0) & (is_estimate | ((value > 0) & (value < 1)))

    @cached_property
    def has_whole_ends(self) -> bool:
        ends = np.r_[self.columns["lower"], self.columns["upper"]]
        ends = ends[np.isfinite(ends)]
        return self.format.scale == 1 and bool((ends == ends.round()).all())

    def text(self, value: float, entry: int = 0, form: Format | None = None) -> str:
        """One of the entry's values as shown, to as many digits as mean something."""
        if np.isnan(value):
            return _(NOT_ASSESSED)
        if self.answer.kind == "probability":
            return percent(value)
        form = form or self.format
        if self.has_whole_ends and float(value).is_integer() and form.decimals is None:
            return form.fixed(value, 0)
        return form.text(value, self.columns["uncertainty"][entry])

    def headline(self, entry: int = 0, form: Format | None = None) -> str:
        return self.text(self.columns["value"][entry], entry, form)

    @property
    def unit(self) -> str:
        """The words beside a headline."""
        if self.answer.kind == "probability":
            return ""
        return ratio_name(self.node, self.words) if self.is_ratio else self.format.unit

    def range_text(self, entry: int = 0) -> str:
        return self.span(self.columns["lower"][entry], self.columns["upper"][entry], entry)

    def span(self, low: float, high: float, entry: int) -> str:
        form = self.format
        if self.answer.kind == "probability" or (self.has_whole_ends and form.decimals is None):
            return from_to(self.text(low, entry), self.text(high, entry))
        places = form.places(self.columns["value"][entry], self.columns["uncertainty"][entry])
        return form.span(low, high, places)

    def error_text(self, entry: int = 0) -> str:
        mcse, form = self.columns["mcse"][entry], self.format
        if self.is_exact[entry]:
            return pgettext("an error", "none")
        if not np.isfinite(mcse):
            return ""
        if self.answer.kind == "estimate":
            gap = days() if form.is_date else form.of_difference
            return gap.with_suffix(f"±{form.prefix}{one_digit(mcse * form.scale)}")
        size = one_digit(100 * mcse)
        if not mcse:
            return _("under 0.1 points")
        return ngettext("±{size} point", "±{size} points", 1 if size == "1" else 2, size=size)

    @property
    def is_rough(self) -> bool:
        """Whether an entry's Monte Carlo error is that of fewer effective draws than are usual.

        An error of under half a point does not show in a percentage.
        """
        value, mcse = self.columns["value"], self.columns["mcse"]
        if self.answer.kind == "estimate":
            least = self.columns["uncertainty"] / np.sqrt(ENOUGH_EFFECTIVE)
        else:
            least = np.sqrt((value * (1 - value)).clip(0) / ENOUGH_EFFECTIVE).clip(0.005)
        return not self.is_constant and bool(np.any(mcse > least))

    @cached_property
    def under_priors(self) -> tuple[NDArray, NDArray] | None:
        """Each entry's range over the priors tried, its own included; None if none bears on it."""
        if not self.answer.sensitivity or self.is_constant:
            return None
        is_known = np.isfinite([*self.answer.sensitivity.values()]).any(axis=0)
        low, high = range_under_priors(self.answer)
        return np.where(is_known, low, np.nan), np.where(is_known, high, np.nan)

    @property
    def prior_range(self) -> dict[str, str]:
        """For a single answer: a heading and its text, if any other prior bears on it."""
        if not self.under_priors:
            return {}
        (low,), (high,) = self.under_priors
        missing = sum(bool(np.isnan(values[0])) for values in self.answer.sensitivity.values())
        text = with_aside(
            self.span(low, high, 0), _("{count} not assessed", count=missing) * bool(missing)
        )
        return {_("Under other priors"): _(NOT_ASSESSED) if np.isnan(low) else text}

    @property
    def error(self) -> dict[str, str]:
        """The same for its Monte Carlo error."""
        is_known = not self.is_constant and np.isfinite(self.columns["mcse"][0])
        return {_("Monte Carlo error"): self.error_text()} if is_known else {}

    @property
    def contributions(self) -> Contributions | None:
        """Those of a single answer, unless there is nothing to share out."""
        answer = self.answer
        found = answer.details[0].contributions if answer.is_single and answer.details else None
        return found if found and len(found.values) > 1 and found.values.any() else None


def state(study: Study, name: str, words: Vocabulary) -> Stated:
    return Stated(study.answers[name], words, study.spec.inference.interval, name)
