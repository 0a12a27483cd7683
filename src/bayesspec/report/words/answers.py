"""An answer in the reader's words: the sentences that the terminal and the page share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.study import Study
from bayesspec.checks.cautions import range_under_priors
from bayesspec.errors import listed
from bayesspec.language.nodes import Node
from bayesspec.language.parse import parse
from bayesspec.questions.answer import Answer, Contributions
from bayesspec.questions.quantities import Quantity
from bayesspec.report.words.formats import DATE, PLAIN, Format
from bayesspec.report.words.numerals import FINEST_SHARE, one_digit, percent
from bayesspec.report.words.questions import paraphrase, remarks
from bayesspec.report.words.run import share_text
from bayesspec.report.words.units import effect_name, format_of, ratio_name
from bayesspec.report.words.vocabulary import Vocabulary, capitalised, in_a_sentence, plural

MOST_CONTRIBUTORS, LARGEST_LOG, LONGEST_NAME = 3, 700, 80
LONGEST_SUBJECT = 160
NOT_ASSESSED = "not assessed"
NO_ANSWER = "There is no answer: no draw has what the question is about."


@dataclass(frozen=True)
class Stated:
    asked: Answer
    words: Vocabulary
    interval: float
    name: str = ""

    @property
    def answer(self) -> Answer:
        """The one that is shown: for the log of a ratio, that ratio."""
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

    @cached_property
    def subject(self) -> str | None:
        """The event as a clause, or the quantity as a noun phrase.

        There is none where it would be very long, and the author has written the question.
        """
        if self.asked.as_ratio or self.words.link == "identity":
            effect = effect_name(parse(self.asked.question.ask), self.words)
            if effect or self.asked.as_ratio:
                return effect or f"the {ratio_name(self.node, self.words)}{self._limits}"
        plain = paraphrase(self.answer.question, self.words)
        return None if self.answer.question.text and len(plain or "") > LONGEST_SUBJECT else plain

    def name_for(self, part: Node) -> str:
        """What an axis calls a part of the question."""
        question = self.answer.question.model_copy(update={"ask": part.text, "where": None})
        plain = part.text and paraphrase(question, self.words)
        value, sort = self.words.value or "value", self.words.quantities.of(part).sort
        general = {"value": value, "difference": f"difference in {value}", "ratio": "ratio"}
        if plain and len(plain) < LONGEST_NAME:
            return plain.removeprefix("the ")
        return general.get(sort, part.text * (len(part.text) < LONGEST_NAME))

    @property
    def question(self) -> str:
        """As it is asked of one row or group, if it is asked of many."""
        asked = self.answer.question
        if asked.text or not self.subject:
            return str(asked.text or capitalised(self.name.replace("_", " ")) or asked.ask)
        opening = "How likely is it that" if self.answer.kind == "probability" else "What is"
        return f"{opening} {self.subject}?"

    @property
    def heading(self) -> str:
        if self.answer.is_single or self.answer.question.text or not self.subject:
            return self.question
        return f"For each {self.nouns[0]}, {self.question[0].lower()}{self.question[1:]}"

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
        column, *others = self.answer.id_columns or ("group",)
        noun = "group" if others else "side" if column in self.words.sides else str(column)
        return noun, plural(noun)

    @property
    def _limits(self) -> str:
        """What keeps a sentence true where the question has no plain words."""
        question = self.answer.question
        later = f" among the forecast {self.words.rows}" * (question.rows == "forecast")
        return later + (f" where {question.where}" if question.where else "")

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
            return NOT_ASSESSED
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
        return ratio_name(self.node, self.words) if self.asked.as_ratio else self.format.unit

    def range_text(self, entry: int = 0) -> str:
        return self._span(self.columns["lower"][entry], self.columns["upper"][entry], entry)

    def _span(self, low: float, high: float, entry: int) -> str:
        form = self.format
        if self.answer.kind == "probability" or (self.has_whole_ends and form.decimals is None):
            return " to ".join(dict.fromkeys(self.text(end, entry) for end in (low, high)))
        places = form.places(self.columns["value"][entry], self.columns["uncertainty"][entry])
        return form.span(low, high, places)

    def error_text(self, entry: int = 0) -> str:
        mcse, form = self.columns["mcse"][entry], self.format
        if self.is_exact[entry]:
            return "none"
        if not np.isfinite(mcse):
            return ""
        if self.answer.kind == "estimate":
            unit = " days" if form.is_date else form.of_difference.suffix
            return f"±{form.prefix}{one_digit(mcse * form.scale)}{unit}"
        size = one_digit(100 * mcse)
        return f"±{size} {'point' if size == '1' else 'points'}" if mcse else "under 0.1 points"

    @cached_property
    def under_priors(self) -> tuple[NDArray, NDArray] | None:
        """Each entry's range over the priors tried, its own included; None if none bears on it."""
        if not self.answer.sensitivity or self.is_constant:
            return None
        is_known = np.isfinite([*self.answer.sensitivity.values()]).any(axis=0)
        low, high = range_under_priors(self.answer)
        return np.where(is_known, low, np.nan), np.where(is_known, high, np.nan)

    @property
    def doubts(self) -> dict[str, str]:
        """How far a single answer could move for reasons other than the data."""
        doubts = {}
        if self.under_priors:
            (low,), (high,) = self.under_priors
            missing = sum(bool(np.isnan(values[0])) for values in self.answer.sensitivity.values())
            text = self._span(low, high, 0) + f" ({missing} {NOT_ASSESSED})" * bool(missing)
            doubts["Under other priors"] = NOT_ASSESSED if np.isnan(low) else text
        if not self.is_constant and np.isfinite(self.columns["mcse"][0]):
            doubts["Monte Carlo error"] = self.error_text()
        return doubts

    @property
    def sentence(self) -> str:
        if not self.answer.is_single:
            return self._passing if self.answer.question.fdr else self._summary
        subject, value = self.subject, self.headline()
        if np.isnan(self.columns["value"][0]):
            return NO_ANSWER
        if self.answer.kind == "probability":
            return f"The probability is {value}{f' that {subject}' if subject else self._limits}."
        if self.is_constant:
            return f"{capitalised(subject or f'the value{self._limits}')} is {value}."
        estimate = f"{subject} is about" if subject else f"the best estimate{self._limits} is"
        median = " (the median)" * (self.answer.statistic == "median")
        chance, ends = f"{share_text(self.interval)} probability", self.range_text()
        within = f"in the range {ends}" if " to " in ends else ends
        return f"{capitalised(estimate)} {value}{median}; with {chance} it is {within}."

    @property
    def remarks(self) -> list[str]:
        """What else a reader needs in order to quote the answer rightly."""
        found, columns = remarks(self.answer, self.words), self.answer.columns
        has_range = self.answer.is_single and self.answer.kind == "estimate"
        if has_range and columns.get("at_edge", [0])[0] >= (1 - self.interval) / 2:
            found.append("That range stops where the data stop: the truth may lie beyond it.")
        if self.asked.as_ratio and self.answer.is_single:
            log = self.asked
            ends = PLAIN.span(log.lower, log.upper)
            own = f"{PLAIN.text(log.value, log.uncertainties[0])} ({ends})"
            found.append(f"On the {self.words.link} scale it is {own}, which answers.json has.")
        elif self.asked.as_ratio:
            found.append("answers.json has their logarithms.")
        elif self.quantity.sort == "link" and self.answer.is_single:
            found.append(self._on_the_outcomes_scale)
        return found

    @property
    def _on_the_outcomes_scale(self) -> str:
        if self.words.outcome.levels or self.words.has_zeros:
            return f"That is on the {self.words.link} scale{self.words.apart_from_zeros('')}."
        odds = np.exp(min(self.answer.columns["value"][0], LARGEST_LOG))
        value = self.words.format.text(odds / (1 + odds) if self.words.link == "logit" else odds)
        return f"That is on the {self.words.link} scale, and stands for {value}."

    @property
    def _summary(self) -> str:
        """An answer for each row or group."""
        best, count, values = int(self.order[0]), len(self.order), self.columns["value"]
        among, value = f"Among {count:,} {self.nouns[count != 1]}", self.headline(best)
        if np.isnan(values[best]):
            return NO_ANSWER
        one, answer = slice(best, best + 1), self.answer
        (name,) = self.words.names(answer.id_columns, answer.ids[one], answer.labels[one])
        leader = in_a_sentence(name, self.nouns[0])
        if self.answer.kind == "probability":
            event = f" that {self.subject}" if self.subject else self._limits
            shown = values.clip(FINEST_SHARE, 1 - FINEST_SHARE)
            if (tied := int(np.sum(shown == shown[best]))) <= 1:
                return f"{among}, {leader} has the highest probability ({value}){event}."
            which = "every one" if tied == count else f"{tied:,} of them, led by {leader},"
            return f"{among}, for {which} the probability is {value}{event}."
        value += " (a median)" * (self.answer.statistic == "median")
        if self.quantity.sort == "rank":
            return f"{among}{self._limits}, {leader} is nearest to rank 1, at about {value}."
        opening = f"{among}, {self.subject or f'the estimate{self._limits}'} is"
        if count > 1 and (values == values[best]).all():
            return f"{opening} {value} for every one."
        end = "highest" if values[best] >= np.nanmax(values, initial=-np.inf) else "lowest"
        return f"{opening} {'earliest' if self.answer.is_date else end} for {leader}: {value}."

    @property
    def _passing(self) -> str:
        count, total = len(self.answer.passing), len(self.order)
        rate = share_text(self.answer.question.fdr or 0)
        fact = (
            f"{count:,} of {total:,} {self.nouns[total != 1]}{self._limits} "
            f"{'passes' if count == 1 else 'pass'} at a {rate} false-discovery rate"
        )
        return fact + (f": at most {rate} of that list is expected to be wrong." if count else ".")

    @property
    def contributions(self) -> Contributions | None:
        """Those of a single answer, unless there is nothing to share out."""
        answer = self.answer
        found = answer.details[0].contributions if answer.is_single and answer.details else None
        return found if found and len(found.values) > 1 and found.values.any() else None

    @property
    def sources(self) -> dict[str, str]:
        """The rows, and the parts of a `split`, that the answer comes from."""
        if not (found := self.contributions):
            return {}
        leaders = np.argsort(-found.values, kind="stable")[:MOST_CONTRIBUTORS]
        names = self.words.names(found.id_columns, found.ids[leaders], found.labels[leaders])
        pairs = zip(names, found.values[leaders], strict=True)
        shares = [f"{name} ({percent(share)})" for name, share in pairs if share]
        sources = {f"Likeliest {self.words.rows}": ", ".join(shares)}
        if parts := sorted(found.split.items(), key=lambda part: -part[1]):
            sources["By part"] = listed(f"{name} {percent(value)}" for name, value in parts)
        return sources


def state(study: Study, name: str, words: Vocabulary) -> Stated:
    return Stated(study.answers[name], words, study.spec.inference.interval, name)
