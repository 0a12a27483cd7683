"""What a reader needs, besides an answer's sentence, in order to quote it rightly."""

import math
from collections.abc import Iterator

import numpy as np

from bayesspec.analysis.run import Run
from bayesspec.errors import listed
from bayesspec.questions.reading import wording_of
from bayesspec.questions.scope import Unstated
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.comparisons import with_range
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.functions import link_name
from bayesspec.report.words.language import _, all_of, from_to, said, sentences
from bayesspec.report.words.numerals import number, percent
from bayesspec.report.words.run import labelled, share_text
from bayesspec.report.words.vocabulary import Vocabulary

MOST_CONTRIBUTORS = 3
_PASS_OVER_BLANKS = {"mean()", "median()", "sd()", "rank()"}


def remarks(stated: Stated) -> str:
    return sentences(*_on_draws_left_out(stated), *_on_the_estimate(stated), *_on_the_curve(stated))


def on_the_stored_scale(stated: Stated) -> str:
    """For the spec's author, where readers see a ratio or a value in place of what was asked."""
    asked, link = stated.asked, link_name(stated.words)
    if not asked.as_ratio:
        return ""
    if not asked.is_single:
        return _("`answers.json` has them on the {link} scale.", link=link)
    slots = {"value": PLAIN.text(asked.value, asked.uncertainties[0]), "link": link}
    ends = PLAIN.span(asked.lower, asked.upper)
    return _(
        "On the {link} scale it is {value} ({range}), which `answers.json` has.",
        range=ends,
        **slots,
    )


def dissent(run: Run, stated: Stated) -> Iterator[str]:
    """For each alternative that changes the answer: what it gives, and what it assumes."""
    for name, (numbers, changed) in run.dissent(stated.name).items():
        entry, other = (
            changed[0],
            labelled(name.replace("_", " "), run.alternatives[name].is_approximate),
        )
        slots = {"model": other, "value": stated.text(numbers["value"][entry], entry)}
        if stated.answer.is_single:
            claim = _("Under the alternative “{model}”, the answer is {value}", **slots)
        else:
            claim = _(
                "Under the alternative “{model}”, the answer changes for {count:,} of {total}, "
                "and most for {name}: to {value}",
                count=len(changed),
                total=stated.total,
                name=stated.name_of(entry),
                **slots,
            )
        if "lower" in numbers:
            ends = stated.span(numbers["lower"][entry], numbers["upper"][entry], entry)
            claim = with_range(claim, share_text(stated.interval), ends)
        yield sentences(_("{claim}.", claim=claim), run.spec.alternatives[name].text or "")


def sources(stated: Stated) -> dict[str, str]:
    """The rows, and the parts of a `split`, that the answer comes from."""
    if not (found := stated.contributions):
        return {}
    leaders = np.argsort(-found.values, kind="stable")[:MOST_CONTRIBUTORS]
    names = stated.words.names(found.id_columns, found.ids[leaders], found.labels[leaders])
    shares = [
        _(
            "{name} ({share}; its own chance {own})",
            name=name,
            share=percent(share),
            own=percent(own),
        )
        for name, share, own in zip(names, found.values[leaders], found.own[leaders], strict=True)
        if share
    ]
    heading = (
        _("Likeliest to be the highest") if found.is_of_highest else _("Likeliest to be the lowest")
    )
    parts = sorted(found.split.items(), key=lambda part: -part[1])
    by_part = [_("{name} {share}", name=name, share=percent(value)) for name, value in parts]
    return {heading: said(listed(shares))} | (
        {_("By part"): said(listed(by_part))} if parts else {}
    )


def _on_draws_left_out(stated: Stated) -> Iterator[str]:
    answer, words = stated.answer, stated.words

    def chance(name: str) -> str:
        return from_to(*(percent(end(answer.columns[name])) for end in (np.nanmin, np.nanmax)))

    if "given" in answer.columns:
        yield _("The probability of the condition itself is {chance}.", chance=chance("given"))
    asked = wording_of(answer.question).words
    is_sought = asked & {"first()", "last()", *words.quantities.questions}
    if "never" in answer.columns and is_sought and asked & _PASS_OVER_BLANKS:
        yield _("It passes over the cases in which no {row} passes.", row=words.row)
    if not np.any(answer.columns.get("never", 0) > 0):
        return
    if asked & {"first()", "last()"}:
        yield _(
            "The probability that no {row} passes is {chance}.",
            row=words.row,
            chance=chance("never"),
        )
    else:
        yield _("The probability that there is none is {chance}.", chance=chance("never"))
    if answer.columns["draws"].any():
        yield _("The estimate and its range are for the other cases.")


def _on_the_estimate(stated: Stated) -> Iterator[str]:
    answer = stated.answer
    if answer.kind == "probability":
        return
    if answer.statistic == "median":
        yield _("The estimate is a median: the truth is as likely to be above it as below.")
    if (outside := np.flatnonzero(answer.mean_is_outside)).size and answer.is_single:
        yield _("The estimate is a mean that lies outside its range.")
    elif outside.size:
        names = listed(stated.names[outside], 3)
        yield _("For {names}, the estimate is a mean that lies outside its range.", names=names)
    if outside.size:
        yield _("Rare extreme outcomes weigh on it; the range shows what is usual.")
    if answer.is_single and answer.columns.get("at_edge", [0])[0] >= (1 - stated.interval) / 2:
        yield _("That range stops where the data stop: the truth may lie beyond it.")
    if stated.quantity.sort == "link":
        scale = stated.words.apart_from_zeros(_("the {link} scale", link=link_name(stated.words)))
        yield _("That is on {scale}.", scale=scale)


def _on_the_curve(stated: Stated) -> Iterator[str]:
    conditions, words = stated.answer.conditions, stated.words
    if held := dict.fromkeys(conditions.held):
        yield _("Held fixed: {columns}.", columns=[_held(each, words) for each in held])
    if typical := [*map(words.column, dict.fromkeys(conditions.typical))]:
        text = _("This is for a typical {group}, which need not be the average of them all.")
        yield text.format(group=all_of(typical))
    if averaged := [*map(words.column, dict.fromkeys(conditions.averaged))]:
        text = _(
            "This averages over every {group} that there could be, not only those in the data."
        )
        yield text.format(group=all_of(averaged))


def _held(held: Unstated, words: Vocabulary) -> str:
    column = words.column(held.column)
    if held.value is None:
        return _("{column} at its overall mix (weighted by the amount of data)", column=column)
    if math.isnan(held.value):
        return _("{column} at each group's own mean", column=column)
    is_time = held.column.casefold() in words.formats
    value = words.format_of(held.column).text(held.value) if is_time else number(held.value)
    return _("{column} at its mean ({value})", column=column, value=value)
