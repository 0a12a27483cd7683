"""The other priors that an answer is tried under, by what each assumes."""

from bayesspec.checks.panel import FACTOR, Variation
from bayesspec.messages import Message
from bayesspec.report.words.language import _
from bayesspec.report.words.vocabulary import SIDE, Vocabulary

CHANGES = {
    "default": Message("the default view of how much {things} differ"),
    "more alike": Message("{things} more alike"),
    "less alike": Message("{things} less alike"),
    "uniform shrinkage": Message("any pull toward the rest as likely as another"),
    "firmer": Message("a prior {factor} times as firm"),
    "looser": Message("a prior {factor} times as loose"),
    "wider": Message("room for effects {factor} times as large"),
}


def prior_name(variation: Variation, words: Vocabulary) -> str:
    things = varying(variation.parameter, words) if variation.subject == "sd" else words.rows
    change = variation.change
    if change in ("larger", "smaller"):  # A larger precision is firmer, and a larger spread looser.
        is_firmer = (change == "larger") == (variation.parameter == "precision")
        change = "firmer" if is_firmer else "looser"
    return _(CHANGES[change], things=things, factor=FACTOR)


def varying(sd: str, words: Vocabulary) -> str:
    """What an sd such as `sd(player, age)` measures the differences of."""
    inner = sd.removeprefix("sd(").removesuffix(")")
    kind, bracket, rest = inner.partition("(")
    if bracket and kind == "versus":
        return words.nouns(SIDE)[1]
    if bracket and kind in ("walk", "drift", "smooth", "season"):
        along, bar, group = rest.removesuffix(")").partition(" | ")
        column = words.column(along.partition(", ")[0])
        if not bar:
            return _("the levels along {column}", column=column)
        group = words.column(SIDE if group.startswith("versus(") else group)
        return _("a {group}'s levels along {column}", group=group, column=column)
    group, comma, slope = inner.partition(", ")
    if comma:
        return _(
            "the effects of {term} in each {group}",
            term=words.column(slope),
            group=words.column(group),
        )
    return words.nouns(group)[1]
