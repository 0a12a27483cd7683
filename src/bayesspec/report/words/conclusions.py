"""What an answer means, in a sentence that a reader could quote."""

import numpy as np

from bayesspec.language.nodes import Call, Number, Operation
from bayesspec.questions.quantities import falls_short
from bayesspec.report.words import contrasts
from bayesspec.report.words.answers import Stated
from bayesspec.report.words.comparisons import with_range
from bayesspec.report.words.expressions import Phrases
from bayesspec.report.words.functions import bare, ranked
from bayesspec.report.words.language import _, pgettext, sentences
from bayesspec.report.words.numerals import FINEST_SHARE
from bayesspec.report.words.questions import subject_of
from bayesspec.report.words.run import share_text
from bayesspec.report.words.vocabulary import capitalised


def conclusion(stated: Stated) -> str:
    """Its first sentence stands alone. An answer for many rows may have a second."""
    answer = stated.answer
    if np.isnan(stated.columns["value"][stated.order[0]]):
        return _("There is no answer: what the question is about never occurs in the simulation.")
    if answer.is_single:
        claim, more = _single(stated), []
    elif answer.question.fdr:
        claim, *more = _passing(stated)
    else:
        claim, *more = _likeliest(stated) if answer.kind == "probability" else _extremes(stated)
    if limits := stated.limits:
        claim = _("{claim}, {limits}", claim=claim, limits=limits)
    return sentences(_("{claim}.", claim=claim), *more)


def _single(stated: Stated) -> str:
    subject, value, share = stated.subject, stated.headline(), share_text(stated.interval)
    if stated.answer.kind == "probability":
        if subject is None:
            return _("The probability is {chance}", chance=value)
        return _("The probability is {chance} that {event}", chance=value, event=subject)
    if stated.is_constant:
        return capitalised(_("{noun} is {value}", noun=subject or _("the answer"), value=value))
    if subject and (found := contrasts.comparison_in(stated.node, Phrases(stated.words))):
        ends = tuple(stated.columns[key][0] for key in ("value", "lower", "upper"))
        return capitalised(found.statement(ends, stated.format, share))
    slots = {"noun": subject or _("the answer"), "value": value}
    claim = _("{noun} is about {value}", **slots)
    if stated.format.is_date:
        claim = pgettext("a date", "{noun} is about {value}", **slots)
    if stated.range_text() == value:
        return capitalised(claim)
    return with_range(capitalised(claim), share, stated.range_text())


def _likeliest(stated: Stated) -> list[str]:
    best, *others = stated.order[:2]
    values, event = stated.columns["value"], stated.subject
    slots = {"total": stated.total, "name": stated.name_of(best), "chance": stated.headline(best)}
    shown = values.clip(FINEST_SHARE, 1 - FINEST_SHARE)
    if (tied := int(np.sum(shown == shown[best]))) > 1:
        which = (
            _("every one")
            if tied == len(values)
            else _("{count:,} of them, led by {name},", count=tied, **slots)
        )
        chance = (
            _("the probability is {chance} that {event}", event=event, **slots)
            if event
            else _("the probability is {chance}", **slots)
        )
        claim = _("Of {total}, for {which} {claim}", which=which, claim=chance, **slots)
    elif others and (claim := _first_place(stated, slots)):
        slots |= {"next": stated.name_of(others[0]), "its": stated.headline(others[0])}
        claim = _(
            "{claim}: the probability is {chance}, against {its} for {next}", claim=claim, **slots
        )
        return [claim, _("The data do not settle it.") * bool(values[best] < 0.5)]
    elif event:
        claim = _(
            "Of {total}, {name} has the highest probability ({chance}) that {event}",
            event=event,
            **slots,
        )
    else:
        claim = _("Of {total}, {name} has the highest probability ({chance})", **slots)
    likely = int(np.sum(values > 0.5))
    if likely in (tied, len(values)) or not likely:
        return [claim]
    return [claim, _("It is more likely than not for {count:,} of them.", count=likely)]


def _first_place(stated: Stated, slots: dict[str, str]) -> str:
    """For `P(rank(x) == 1)`, who is likeliest to be first."""
    match stated.node:
        case Call(
            "P", (Operation("==" | "<=", (Call("rank", (argument,), keywords), Number(1))),)
        ) if "per" not in dict(keywords):
            inner, is_highest = ranked(argument)
        case _:
            return ""
    words = stated.words
    if (noun := subject_of(inner, words, is_strict=True)) is None:
        return _("Of {total}, {name} is the likeliest", **slots)
    first = pgettext("first place", "the lowest {value}", value=bare(noun))
    if is_highest:
        first = pgettext("first place", "the highest {value}", value=bare(noun))
    if words.quantities.of(inner).sort != "value" or words.better is None:
        return _("Of {total}, {name} is the likeliest to have {first}", first=first, **slots)
    if is_highest == (words.better == "higher"):
        return _(
            "Of {total}, {name} is the likeliest to be the best, with {first}", first=first, **slots
        )
    return _(
        "Of {total}, {name} is the likeliest to be the worst, with {first}", first=first, **slots
    )


def _extremes(stated: Stated) -> list[str]:
    values, order = stated.columns["value"], stated.order
    best, worst = order[0], order[np.isfinite(values[order])][-1]
    slots = {
        "total": stated.total,
        "noun": stated.subject or _("the answer"),
        "name": stated.name_of(best),
        "value": stated.headline(best),
        "last": stated.name_of(worst),
        "its": stated.headline(worst),
    }
    extreme = falls_short(stated.node)
    if len(values) == 1:
        claim = _("For {name}, {noun} is about {value}", **slots)
        return [with_range(claim, share_text(stated.interval), stated.range_text(best))]
    if slots["value"] == slots["its"]:
        return [_("Of {total}, {noun} is {value} for every one", **slots)]
    if stated.quantity.sort == "rank":
        return [
            _(
                "Of {total}, {name} ranks first, and with {share} probability its true rank is "
                "{range}",
                share=share_text(stated.interval),
                range=stated.range_text(best),
                **slots,
            )
        ]
    if extreme and contrasts.is_cost(extreme, Phrases(stated.words)):
        claim = _(
            "Of {total}, {name} is the safest choice: on average it is {value} worse in {measure} "
            "than whichever is truly best, against {its} for {last}",
            measure=stated.words.measure,
            **slots,
        )
        return [claim]
    if stated.answer.is_date:
        claim = _(
            "Of {total}, {noun} is earliest for {name} ({value}) and latest for {last} ({its})",
            **slots,
        )
    elif values[best] > values[worst]:
        claim = _(
            "Of {total}, {noun} is highest for {name} ({value}) and lowest for {last} ({its})",
            **slots,
        )
    else:
        claim = _(
            "Of {total}, {noun} is lowest for {name} ({value}) and highest for {last} ({its})",
            **slots,
        )
    return [claim, _clear_of_chance(stated)]


def _clear_of_chance(stated: Stated) -> str:
    """How many ranges leave out the value that means no difference."""
    if (neutral := stated.quantity.neutral) is None or stated.is_constant:
        return ""
    count = int(np.sum((stated.columns["lower"] > neutral) | (stated.columns["upper"] < neutral)))
    if not count:
        return _("Chance alone could explain every one's gap from {value}.", value=neutral)
    return _(
        "For {count:,} of them, chance alone is unlikely to explain the gap from {value}.",
        count=count,
        value=neutral,
    )


def _passing(stated: Stated) -> list[str]:
    count, rate = len(stated.answer.passing), share_text(stated.answer.question.fdr or 0)
    slots = {"count": count, "total": stated.total, "event": stated.subject, "rate": rate}
    claim = _("The data single out {count:,} of {total}", **slots)
    if stated.subject:
        claim = _("The data single out {count:,} of {total} as those for which {event}", **slots)
    if not count:
        return [claim, _("None is sure enough for a false-discovery rate of {rate}.", **slots)]
    wrong = _("At most {rate} of that list is expected to be wrong (the false-discovery rate).")
    return [claim, wrong.format(rate=rate)]
