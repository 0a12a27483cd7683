"""A model in words and symbols, with every prior and what it implies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from bayesspec.analysis.row_table import high_ends
from bayesspec.data.rows import Rows
from bayesspec.language.quoting import as_code
from bayesspec.messages import Message
from bayesspec.model.arrays import NUMPY, Array
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.fixed import OwnPriors
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import coefficient_names
from bayesspec.model.priors.prior import Belief, Held
from bayesspec.model.terms.scatter import COEFFICIENTS_OF
from bayesspec.report.words.findings.table import rows_out_of
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.language import _, pgettext, said, sentences, with_aside
from bayesspec.report.words.numerals import number, percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

MOST_COPIES = 10_000  # of rows with a `count`, from which a typical one is found
IMPLIED = np.array([0.05, 0.95])
PLAIN_WORDS = Vocabulary()
FAMILY_NAMES = {
    "beta": Message("beta"),
    "gamma": Message("gamma"),
    "normal": Message("normal"),
    "logit-normal": Message("logit-normal"),
    "log-normal": Message("log-normal"),
    "student-t": Message("Student-t"),
}
PARAMETER_NAMES = {
    "intercept": Message("intercept"),
    "precision": Message("precision"),
    "spread": Message("spread"),
    "noise": Message("noise"),
}
TERM_WORDS = {
    "walk": Message("{term} is change that lasts: each step starts where the last one ended."),
    "drift": Message("{term} is form that fades: half of it is gone after one half-life."),
    "season": Message("{term} is a smooth cycle, which is the same in every period."),
    "versus": Message("{term} is the first side's strength less the second's."),
}


@dataclass(frozen=True)
class PriorLine:
    parameter: str
    prior: str
    is_default: bool
    model: Model
    belief: Belief | None = None
    words: Vocabulary = PLAIN_WORDS
    is_standardised: bool = False  # the prior is on the coefficients of standardised columns

    def subject(self, mark: Callable[[str], str] = str) -> str:
        """What the prior is on. `mark` sets code apart."""
        return with_aside(mark(self.parameter), _("standardised") * self.is_standardised)

    def choice(self, mark: Callable[[str], str] = str) -> str:
        return with_aside(mark(self.prior), pgettext("a prior", "default") * self.is_default)

    @property
    def implies(self) -> str:
        """The middle 90% of the prior, as it shows on the outcome's scale."""
        if self.belief is None:
            return ""
        model, name = self.model, "" if self.is_standardised else self.parameter.split("[")[0]
        if model.rows.count is not None:
            model = model.repeated(model.rows.copies(MOST_COPIES))
        return _implication(model, name, self.belief, self.words)


def parameter_name(name: str) -> str:
    """The glossary's term for a parameter. Any other keeps the name that a spec gives it."""
    return said(PARAMETER_NAMES.get(name, name))


def in_words(model: Model, curve: str, words: Vocabulary = PLAIN_WORDS) -> str:
    noun = replace(words, outcome=model.outcome).measure
    opening = _(
        "Each {row} has a hidden true {value}, and its outcome is a noisy look at it.",
        row=words.row,
        value=noun,
    )
    opening = sentences(opening, *_outcomes_in_words(model, words))
    if model.is_fixed and model.family.conjugate:
        fixed = _(
            "Before seeing the data, each true {value} is {prior}; each {row} is updated alone.",
            value=noun,
            prior=as_code(fixed_prior(model)),
            row=words.row,
        )
        return sentences(opening, fixed)
    return sentences(
        opening, *_scatter_in_words(model, curve, words), *_extras_in_words(model, words)
    )


def _scatter_in_words(model: Model, curve: str, words: Vocabulary) -> Iterator[str]:
    subject = _("Those shares") if model.links else words.apart_from_zeros(_("The true values"))
    centre = _("one overall level") if curve == "1" else _("a curve, {curve}", curve=as_code(curve))
    if not model.family.scales:
        yield _("{values} lie exactly on {centre}.", values=subject, centre=centre)
        return
    yield _(
        "{values} scatter around {centre}, following a {family} distribution.",
        values=subject,
        centre=centre,
        family=FAMILY_NAMES[model.family_name],
    )
    if model.family.scales[0] in model.held_scales:
        yield _("How widely they scatter is stated in the spec.")
    else:
        yield _("How widely they scatter is learned from the {rows} together.", rows=words.rows)
    pulled = _("{rows} with little data are pulled further toward the rest.", rows=words.rows)
    yield capitalised(pulled)


def _outcomes_in_words(model: Model, words: Vocabulary) -> Iterator[str]:
    rows = model.rows
    yield model.outcome.in_words
    if model.has_zeros:
        yield from _zeros_in_words(model)
    if rows.y_high is not None and (is_ranged := rows.y_high > rows.y).any():
        some = rows_out_of(words, int(rows.frequencies[is_ranged].sum()), _total(rows))
        if np.isposinf(high_ends(rows)[is_ranged]).all():
            yield _(
                "For {some}, the outcome is known only to be at least its value, which is taken "
                "to say nothing more about it.",
                some=some,
            )
        else:
            yield _(
                "For {some}, the outcome is known only as a range, which is taken to say nothing "
                "more about it.",
                some=some,
            )
    if rows.count is not None:
        yield _(
            "A {row} with a count stands for that many, {total:,} in all.",
            row=words.row,
            total=_total(rows),
        )


def _zeros_in_words(model: Model) -> Iterator[str]:
    values = _("the true values") if model.family.scales else _("the outcomes")
    if model.outcome.is_count:
        yield _(
            "Some share of {values} is exactly zero, which gives more zeros than luck alone would.",
            values=values,
        )
    else:
        yield _("Some share of {values} is exactly zero.", values=values)
    for each in model.curve.formulas:
        if each.is_share:
            yield _("It varies with {formula}.", formula=as_code(str(each.formula)))
    yield _("Every estimate includes those zeros.")


def _total(rows: Rows) -> int:
    return int(rows.frequencies.sum())


def _extras_in_words(model: Model, words: Vocabulary) -> Iterator[str]:
    for term in model.curve.latents:
        if term.kind in TERM_WORDS:
            yield said(TERM_WORDS[term.kind]).format(term=as_code(term.name))
    if scatter := model.curve.scatter:
        formula = as_code(str(scatter.formula))
        yield _("The `{scale}` varies with {formula}.", scale=scatter.scale, formula=formula)
    if len(model.informative) < len(model.observed):
        yield _(
            "The prior and the curve are learned from {count:,} of the {rows}.",
            count=len(model.informative),
            rows=words.counted(len(model.observed)),
        )


def in_symbols(model: Model, curve: str) -> list[str]:
    if model.is_fixed:
        return [said(model.outcome.symbols), f"true ~ {fixed_prior(model)}"]
    *lines, left = _laws_in_symbols(model)
    lines.append(f"{left} ~ {curve}")
    for each in model.curve.formulas:
        lines.append(f"{'logit' if each.is_share else 'log'}({each.scale}) ~ {each.formula}")
    return lines


def _laws_in_symbols(model: Model) -> list[str]:
    """The last is what the curve's formula is for."""
    law, link, family = said(model.outcome.symbols), model.outcome.link, model.family.symbols
    if model.links:
        curve = _("its curve")
        own = family.replace("true", _("its true share")).replace("curve", curve)
        return [law, own, _("true = Σ score × share of all trials"), f"logit({curve})"]
    if model.outcome.levels:
        return [law, _("true = curve = Σ score × P(level)"), _("linear predictor")]
    if not model.has_zeros:
        return [law, family, "curve" if link.has_units else f"{link.name}(curve)"]
    mean, left = "curve = (1 − zeros) × rest", "rest" if link.has_units else f"{link.name}(rest)"
    if model.family.scales:
        return [law, _zero_or("true", family.replace("curve", "rest")), mean, left]
    return [_zero_or(model.outcome.keys[0], law.replace("true", "rest")), f"true = {mean}", left]


def _zero_or(symbol: str, law: str) -> str:
    return _("{symbol} = 0 with probability zeros; otherwise {law}", symbol=symbol, law=law)


def law_text(model: Model, first: float, second: float) -> str:
    """Such as "Beta(4, 14)"."""
    assert model.family.conjugate is not None
    return f"{model.family.conjugate.name}({first:.6g}, {second:.6g})"


def fixed_arguments(model: Model) -> tuple[float, float]:
    law, (centre,) = model.family.conjugate, model.priors.coefficients
    assert law is not None and isinstance(centre, Held)
    first, second = law.around(np.float64(centre.value), model.held_scales)
    return float(first), float(second)


def fixed_prior(model: Model) -> str:
    if isinstance(own := model.curve.own_priors, OwnPriors):
        return own.fixed.call.text
    return law_text(model, *fixed_arguments(model))


def prior_lines(model: Model, words: Vocabulary = PLAIN_WORDS) -> list[PriorLine]:
    return [replace(line, words=words) for line in _lines(model)]


def _lines(model: Model) -> list[PriorLine]:
    priors, lines = model.priors, []
    for category, link in model.links.items():
        lines += [replace(line, parameter=f"{line.parameter}[{category}]") for line in _lines(link)]
    if model.links:
        return lines
    if model.is_fixed:
        return [PriorLine("true", fixed_prior(model), False, model, priors.coefficients[0])]
    joined = model.family.scales[:1] if priors.joint else ()
    if priors.joint:
        subject = ", ".join(["coefficients", *(f"log {name}" for name in joined)])
        lines.append(PriorLine(subject, str(priors.joint), False, model))
    else:
        lines += _coefficient_lines(model)
    for name, belief in priors.scales.items():
        if name not in joined:
            lines.append(PriorLine(name, str(belief), name not in priors.stated, model, belief))
    for name, prior in priors.formulas.items():
        lines.append(PriorLine(name, str(prior), name not in priors.stated, model, prior))
    for name, shape in priors.correlations.items():
        lines.append(PriorLine(name, f"lkj({shape:g})", name not in priors.stated, model))
    return lines


def _coefficient_lines(model: Model) -> list[PriorLine]:
    common, stated, lines = model.curve.common, model.priors.stated, []
    named = list(
        enumerate(zip(coefficient_names(model.curve), model.priors.coefficients, strict=True))
    )
    if common.has_intercept:
        belief = named.pop(0)[1][1]
        lines.append(PriorLine("intercept", str(belief), "intercept" not in stated, model, belief))
    for (belief, is_stated), run in groupby(named, lambda item: (item[1][1], item[1][0] in stated)):
        positions = [position - common.has_intercept for position, _ in run]
        terms = ", ".join(dict.fromkeys(common.columns[i].term.name for i in positions))
        if is_stated:
            own = belief.scaled(float(common.to_own_units[positions[0], positions[0]]))
            lines.append(PriorLine(terms, str(own), False, model, belief))
        else:
            lines.append(PriorLine(terms, str(belief), True, model, belief, is_standardised=True))
    return lines


def _implication(model: Model, parameter: str, belief: Belief, words: Vocabulary) -> str:
    """Under `categories`, `model` is that of one link."""
    outcome, evidence, link = model.outcome, model.evidence, model.outcome.link
    show = (PLAIN if words.categories else words.format).text
    if model.is_fixed and (law := model.family.conjugate):
        span = _between(law.quantile(IMPLIED, *fixed_arguments(model)), show)
        if model.curve.own_priors:
            return _("a true value of {span}, for a typical {row}", span=span, row=words.row)
        return _("a true value of {span}", span=span)
    ends, typical, scales = belief.quantile(IMPLIED), evidence.pooled, {}
    if outcome.levels:
        scales = outcome.rough_scales(evidence.y, evidence.size, 1)
        typical = float(outcome.suggested(outcome.summands(model.rows).sum(axis=1), scales))

    def true(linear: Array) -> Array:
        return outcome.mean(link.inverse(NUMPY, linear), scales)

    if parameter == "intercept":
        level = _between(true(ends + evidence.design.offset.mean()), show)
        return _among(_("an overall level of {span}", span=level), words)
    if parameter == ZEROS:
        return _("a share of {span}", span=_between(ends, percent))
    if parameter == COEFFICIENTS_OF[ZEROS]:
        odds = _between(np.exp(ends))
        return _("a level, or one sd of a term, multiplies the odds of a zero by {span}", span=odds)
    if parameter in model.family.scales[:1] and not outcome.scales:
        error = outcome.relative_variance(typical, np.median(evidence.size))
        shrinkage = np.sort(error / (error + model.family.variance(typical, {parameter: ends})))
        low, high = map(percent, shrinkage.tolist())
        span = low if low == high else _("from {low} to {high}", low=low, high=high)
        return _("a typical {row}'s shrinkage is {span}", row=words.row, span=span)
    if parameter == "scatter":
        factor = _between(np.exp(ends))
        return _("a level, or one sd of a term, multiplies it by {span}", span=factor)
    if parameter.startswith("half_life"):
        return _("{span} units of time, which are days for dates", span=_between(ends))
    units = {effect.sd: effect.unit for effect in model.curve.effects}
    if parameter in model.priors.scales and parameter not in units:
        return _("a value of {span}", span=_between(ends))
    moved = true(link.forward(typical) + ends * units.get(parameter, 1))
    slots = {"start": show(outcome.mean(typical, scales)), "span": _between(moved, show)}
    if parameter in units:
        return _among(_("one sd up takes {start} to {span}", **slots), words)
    return _among(_("one sd of the term takes {start} to {span}", **slots), words)


def _among(implication: str, words: Vocabulary) -> str:
    """With the trials or the values that it holds for, where those are not all."""
    if words.categories:
        return _("{implication} of the trials left to it", implication=implication)
    if words.has_zeros and words.outcome.is_count:
        return _("{implication} apart from the extra zeros", implication=implication)
    if words.has_zeros:
        return _("{implication} apart from the zeros", implication=implication)
    return implication


def _between(ends: np.ndarray, show: Callable[[float], str] = number) -> str:
    low, high = (show(float(end)) for end in ends)
    return low if low == high else _("between {low} and {high}", low=low, high=high)
