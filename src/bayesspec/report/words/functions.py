"""The language's own words and functions, as noun phrases."""

from typing import TYPE_CHECKING

import numpy as np

from bayesspec.language.nodes import Call, Name, Node, Number, Operation, TrueValue, listed_in
from bayesspec.messages import Message
from bayesspec.model.arrays import NUMPY
from bayesspec.report.words.effects import effect_name
from bayesspec.report.words.formats import DATE, UNGROUPED
from bayesspec.report.words.language import _, all_of
from bayesspec.report.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    from bayesspec.report.words.expressions import Phrases

# Translators: {value} has no article, and {noun} has its own.
SUMMARIES = {
    "max": Message("the highest {value}"),
    "min": Message("the lowest {value}"),
    "mean": Message("the mean {value}"),
    "median": Message("the median {value}"),
    "sum": Message("the sum of {noun}"),
    "sd": Message("the standard deviation of {noun}"),
    "lag": Message("the previous {row}'s {value}"),
}
OF_TIMES = {"max": Message("the latest {value}"), "min": Message("the earliest {value}")}
PLAIN_FUNCTIONS = {
    "year": Message("the year of {noun}"),
    "month": Message("the month of {noun}"),
    "weekday": Message("the weekday of {noun}"),
}
FORMULAS = {
    "log": Message("the log of {noun}"),
    "log10": Message("the base-10 log of {noun}"),
    "exp": Message("the exponential of {noun}"),
    "logistic": Message("the probability whose log odds are {noun}"),
    "logit": Message("the log odds of {noun}"),
    "sqrt": Message("the square root of {noun}"),
    "abs": Message("the absolute value of {noun}"),
    "round": Message("{noun}, rounded,"),
    "floor": Message("{noun}, rounded down,"),
    "ceil": Message("{noun}, rounded up,"),
}
SCALES = {
    "walk": Message("the usual size of the lasting change in one step of {along}"),
    "drift": Message("the usual size of the form that fades with {along}"),
    "smooth": Message("the usual size of the bends along {along}"),
    "season": Message("the usual size of the cycle in {along}"),
    "versus": Message("the usual gap between a side's strength and the average"),
}
FUTURES = {
    "trials": Message("{noun} in {amount} more {trials}"),
    "exposure": Message("{noun} over a further exposure of {amount}"),
    "ratings": Message("{noun} in {amount} more ratings"),
}


class NoPlainWords(Exception):
    """The expression is clearer as it is written."""


def bare(term: str) -> str:
    """A noun as it follows "the highest". Only English has an article to drop."""
    return f"of {term}" if term.startswith(("(", "a new ")) else term.removeprefix("the ")


def of_word(name: str, phrases: "Phrases") -> str | None:
    words = phrases.words
    slots = {"value": words.measure, "row": words.row, "rows": words.rows}
    match name:
        case "outcome" if not words.is_named(name):
            is_measured = words.value and not words.outcome.is_total
            return _("the {name}", name=words.value) if is_measured else _("the outcome")
        case "observed":
            return _("the observed {value}", **slots)
        case "curve":
            return _("the expected {value}", **slots)
        case "intercept" if words.link == "identity" and not words.has_zeros:
            return _typical(phrases)
        case "intercept":
            phrases.allow_formulas()
            return _("the typical {value} on the {link} scale", link=link_name(words), **slots)
        case "zeros" if words.quantities.has_zeros:
            is_count = words.outcome.is_count
            return _("the share of extra zeros") if is_count else _("the share of zeros")
        case "spread" if words.link == "identity":
            return _("the usual gap between one {row}'s true {value} and the expected one", **slots)
        case "spread":
            return _(
                "the variation between {rows} on the {link} scale", link=link_name(words), **slots
            )
        case "precision":
            return _("the likeness of the {rows}, where more means more alike,", **slots)
        case "noise":
            return _("the usual size of the luck in one outcome")
        case "nu":
            return _("the number of degrees of freedom")
        case "shrinkage":
            return _("the weight of the expected {value} in a {row}'s estimate", **slots)
    return None


def of_call(call: Call, phrases: "Phrases") -> str:
    return _of_outcomes(call, phrases) or _of_the_model(call, phrases) or _of_rows(call, phrases)


def intercept_clause(template: str, level: float, phrases: "Phrases") -> str:
    """The intercept against a threshold on the link's scale, with both as values."""
    words = phrases.words
    if words.has_zeros or words.outcome.levels:
        return _(template, subject=phrases.noun(Name("intercept")), value=f"{level:g}")
    value = float(words.outcome.link.inverse(NUMPY, np.float64(level)))
    return _(template, subject=_typical(phrases), value=words.format.text(value))


def ranked(argument: Node) -> tuple[Node, bool]:
    """What `rank` orders, and whether from the highest."""
    is_negated = isinstance(argument, Operation) and argument.operator == "negate"
    return argument.children[0] if is_negated else argument, not is_negated


def rank_of(call: Node, phrases: "Phrases", name: str = "") -> str:
    inner, is_highest = ranked(call.children[0])
    rank = _("the rank of {name}", name=name) if name else _("the rank")
    slots = {"rank": rank, "value": bare(phrases.term(inner))}
    if is_highest:
        return _("{rank} by {value} (1 is the highest)", **slots)
    return _("{rank} by {value} (1 is the lowest)", **slots)


def link_name(words: Vocabulary) -> str:
    return _("logit") if words.link == "logit" else _("log")


def _typical(phrases: "Phrases") -> str:
    """The intercept as a value. Where sides meet, it is what favours the first of two equals."""
    words = phrases.words
    if not words.sides:
        return _("the typical true {value}", value=words.measure)
    is_home = any(sign in words.sides[0].casefold() for sign in ("home", "ホーム", "本拠"))
    if words.is_margin and is_home:
        return _("the home advantage in {value}", value=words.measure)
    if words.is_margin:
        return _("the first side's advantage in {value}", value=words.measure)
    if is_home:
        return _("the {value} at home against an equal side", value=words.measure)
    return _("the {value} between equal sides", value=words.measure)


def _of_outcomes(call: Call, phrases: "Phrases") -> str | None:
    words, outcome = phrases.words, phrases.words.outcome
    future = FUTURES.get(outcome.keys[1] if outcome.has_size else "ratings")
    match call.function, call.arguments:
        case "share", (test,):
            cases = _trials(words) if words.categories else words.rows
            passes = phrases.clause(test)
            share = _("the true share of {cases} for which {test}", cases=cases, test=passes)
            return phrases.supposing(share, call.keywords)
        case "quantile", (Number(0.5),):
            return phrases.supposing(_("the median {value}", value=words.measure), call.keywords)
        case "quantile", (Number(level),):
            which = _(
                "the {share:g}% quantile of the {value}", share=100 * level, value=words.measure
            )
            return phrases.supposing(which, call.keywords)
        case "future", (size,) if future:
            noun = _("the observed {value}", value=words.measure)
        case "future", _:
            return _("a new observed {value}", value=words.measure)
        case "future_count", (size,) if future:
            noun = _("the total score")
            if outcome.is_count:
                noun = _("the number of {rows}", rows=words.counts)
        case "future_count", (size, level) if future:
            noun = _("the number of {rows}", rows=words.column(phrases.noun(level)))
        case "cut", (low, high):
            ends = {"low": phrases.noun(low), "high": phrases.noun(high)}
            return _("the cutpoint between the levels {low} and {high}", **ends)
        case "gap", (level,):
            name = phrases.noun(level)
            return _("the distance between the two cutpoints of the level {level}", level=name)
        case "zeros", (Name(column), level):
            slots = {"name": phrases.condition(column, level).name, "row": words.row}
            return _("the log odds ratio of a zero for {name} against a typical {row}", **slots)
        case _:
            return None
    return _(future, noun=noun, amount=phrases.term(size), trials=_trials(words))


def _trials(words: Vocabulary) -> str:
    return words.column(words.size_column) if words.is_named(words.size_column) else _("trials")


def _of_the_model(call: Call, phrases: "Phrases") -> str | None:
    words, keywords = phrases.words, call.keywords

    def expected() -> str:
        noun = _("the expected {value}", value=words.measure)
        if "without" in dict(keywords):
            return phrases.supposing(noun, keywords)
        # `team=team` is each team's own value, which goes without saying.
        stated = ((column, value) for column, value in keywords if value != Name(column))
        return phrases.under(noun, *(phrases.condition(*each, is_point=True) for each in stated))

    match call.function, call.arguments:
        case "curve", ():
            return expected()
        case "average", ():
            noun = phrases.supposing(_("the overall {value}", value=words.measure), keywords)
            is_set = any(key not in ("weight", "without") and x != Name(key) for key, x in keywords)
            return _("{noun} for every {row}", noun=noun, row=words.row) if is_set else noun
        case "peak", (column,):
            slots = {"column": phrases.noun(column), "noun": expected()}
            return _("the {column} at which {noun} is highest", **slots)
        case "trough", (column,):
            slots = {"column": phrases.noun(column), "noun": expected()}
            return _("the {column} at which {noun} is lowest", **slots)
        case "exp", (effect,) if words.ratio and (name := effect_name(effect, words)):
            return name
        case "exp" | "logistic", (Name("intercept", False) as level,) if (
            words.quantities.of(call).sort == "value" and words.quantities.of(level).sort == "link"
        ):
            return _typical(phrases)
        case "coef", _ if not words.ratio and (name := effect_name(call, words)):
            return name
        case "coef", _ if name := effect_name(call, words):
            phrases.allow_formulas()
            return _(FORMULAS["log"], noun=name)
        case "likelihood_at", (level,):
            value = phrases.like(level, TrueValue())
            return _(
                "the probability of this outcome if the {true} were {value}",
                true=words.true_value,
                value=value,
            )
        case "reliable_at", (Number(weight),):
            slots = {"row": words.row, "share": f"{100 * weight:g}%"}
            amount = _("the amount of data")
            if words.outcome.has_trials:
                amount = _("the number of {rows}", rows=_trials(words))
            return _(
                "{amount} at which a {row}'s own record has {share} of the weight",
                amount=amount,
                **slots,
            )
    return _of_terms(call, phrases)


def _of_terms(call: Call, phrases: "Phrases") -> str | None:
    words = phrases.words
    match call.function, call.arguments:
        case "sd", (Call(kind, (along, *_rest)),) if kind in SCALES:
            noun = _(SCALES[kind], along=_along(along, phrases))
        case "sd", (Name(group), slope):
            slots = {"term": words.column(slope.text), "group": words.column(group)}
            noun = _("the usual gap between one {group}'s slope on {term} and the average", **slots)
        case "sd", (Name(group),) if group.casefold() in words.quantities.groupings:
            noun = _("the usual gap between one {group} and the average", group=words.column(group))
        case "half_life", (Call(_kind, (along,)),):
            return _(
                "the half-life of the form that fades with {along}", along=_along(along, phrases)
            )
        case "cor", (Name(group), *terms):
            names = [_("the level")] * (len(terms) == 1) + [words.column(t.text) for t in terms]
            slots = {"group": words.column(group), "terms": all_of(names) or _("the first two")}
            return _("the correlation, by {group}, of the effects of {terms}", **slots)
        case _:
            return None
    if words.link == "identity":
        return noun
    return _("{noun}, on the {link} scale,", noun=noun, link=link_name(words))


def _along(node: Node, phrases: "Phrases") -> str:
    column = phrases.words.column
    if isinstance(node, Operation) and node.operator in ("|", "||"):
        along, group = (column(part.text) for part in node.operands)
        return _("{along} for each {group}", along=along, group=group)
    return column(node.text)


def _of_rows(call: Call, phrases: "Phrases") -> str:
    """With what its keywords add."""
    noun, named = _summary(call, phrases), dict(call.keywords)
    if "per" in named:
        noun = _("{noun} within the same {column}", noun=noun, column=phrases.columns(named["per"]))
    if ties := listed_in(named.get("then")):
        noun = _(
            "{noun}, with ties broken by {names},", noun=noun, names=[*map(phrases.term, ties)]
        )
    if "weight" in named:
        noun = _("{noun}, weighted by {weight},", noun=noun, weight=phrases.term(named["weight"]))
    return noun


def _summary(call: Call, phrases: "Phrases") -> str:
    words, term, clause = phrases.words, phrases.term, phrases.clause
    match call.function, call.arguments:
        case "rank", _:
            return rank_of(call, phrases)
        case "rolling", (inner, length, *_rest):
            slots = {"value": bare(term(inner)), "count": length.text, "rows": words.rows}
            return _("the mean {value} over {count} consecutive {rows}", **slots)
        case "streak", (test, *_rest):
            slots = {"rows": words.rows, "test": clause(test)}
            return _("the longest run of consecutive {rows} in which {test}", **slots)
        case "count", (test,):
            rows = phrases.counted(test)[1]
            return _("the number of {rows} for which {test}", rows=rows, test=clause(test))
        case "count", ():
            return _("the number of {rows}", rows=words.rows)
        case "first", (column, test):
            return _(
                "the first {value} at which {test}", value=bare(term(column)), test=clause(test)
            )
        case "last", (column, test):
            return _(
                "the last {value} at which {test}", value=bare(term(column)), test=clause(test)
            )
        case "mean", (Operation("select", (TrueValue(()) as true, test)),) if not call.keywords:
            slots = {"value": bare(term(true)), "rows": words.rows, "test": clause(test)}
            return _("the mean {value} (of these particular {rows}, where {test})", **slots)
        case "mean", (Call("share") as share,):
            return term(share)
        case "mean", (Call("quantile") as quantile,):
            return _("{noun}, averaged over the {rows},", noun=term(quantile), rows=words.rows)
        case "max" | "min", (Name(time),) if words.format_of(time) in (UNGROUPED, DATE):
            return _(OF_TIMES[call.function], value=words.column(time))
        case function, (inner,) if function in SUMMARIES:
            noun = term(inner)
            return _(SUMMARIES[function], noun=noun, value=bare(noun), row=words.row)
        case function, (inner,) if function in PLAIN_FUNCTIONS:
            return _(PLAIN_FUNCTIONS[function], noun=term(inner))
        case "I" | "thirds", (inner,):
            return term(inner)
    phrases.allow_formulas()
    match call.function, call.arguments:
        case "max", (first, second):
            return _(
                "the larger of {first} and {second}",
                first=term(first),
                second=phrases.like(second, first),
            )
        case "min", (first, second):
            return _(
                "the smaller of {first} and {second}",
                first=term(first),
                second=phrases.like(second, first),
            )
        case "mod", (x, divisor):
            return _(
                "the remainder of {first} divided by {second}", first=term(x), second=term(divisor)
            )
        case "if", (test, yes, no):
            return _(
                "({yes} if {test}, and otherwise {no})",
                yes=term(yes),
                test=clause(test),
                no=term(no),
            )
        case function, (inner,) if function in FORMULAS:
            return _(FORMULAS[function], noun=term(inner))
    raise NoPlainWords
