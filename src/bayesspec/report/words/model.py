"""A model in words and symbols, with every prior and what it implies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from bayesspec.analysis.row_table import high_ends
from bayesspec.data.rows import Rows
from bayesspec.model.arrays import NUMPY, Array
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.fixed import OwnPriors
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import coefficient_names
from bayesspec.model.priors.prior import Belief, Held
from bayesspec.model.terms.scatter import COEFFICIENTS_OF
from bayesspec.report.words.formats import PLAIN
from bayesspec.report.words.numerals import number, percent
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

MOST_COPIES = 10_000  # of rows with a `count`, from which a typical one is found
IMPLIED = np.array([0.05, 0.95])
PLAIN_WORDS = Vocabulary()
TERM_WORDS = {
    "walk": "{} is change that lasts: each step starts where the last one ended.",
    "drift": "{} is form that fades: half of it is gone after one half-life.",
    "season": "{} is a smooth cycle, which is the same in every period.",
    "versus": "{} is the first side's strength less the second's.",
}


@dataclass(frozen=True)
class PriorLine:
    parameter: str
    prior: str
    is_default: bool
    model: Model
    belief: Belief | None = None
    words: Vocabulary = PLAIN_WORDS

    @property
    def implies(self) -> str:
        """The middle 90% of the prior, as it shows on the outcome's scale."""
        if self.belief is None:
            return ""
        model, name, words = self.model, self.parameter.split("[")[0], self.words
        if model.rows.count is not None:
            model = model.repeated(model.rows.copies(MOST_COPIES))
        return _implication(model, name, self.belief, words)


def in_words(model: Model, curve: str, words: Vocabulary = PLAIN_WORDS) -> str:
    outcome, law, row = model.outcome, model.family.conjugate, words.row
    noun = words.value or ("rate" if outcome.is_count else "value")
    opening = f"Each {row} has a hidden true {noun}, and its outcome is a noisy look at it."
    opening = " ".join([opening, *_outcomes_in_words(model, words)])
    if model.is_fixed and law:
        return (
            f"{opening} Before seeing the data, each true {noun} is {fixed_prior(model)}; "
            f"each {row} is updated alone."
        )
    centre = "one overall level" if curve == "1" else f"a curve, {curve}"
    closing = _extras_in_words(model, words)
    subject = "Those shares" if model.links else words.apart_from_zeros("The true values")
    if not model.family.scales:
        return f"{opening} {subject} lie exactly on {centre}.{closing}"
    is_held = model.family.scales[0] in model.held_scales
    source = "stated in the spec" if is_held else f"learned from the {words.rows} together"
    return (
        f"{opening} {subject} scatter around {centre}, following a {model.family_name} "
        f"distribution. How widely they scatter is {source}. {capitalised(words.rows)} with little "
        f"data are pulled further toward the rest.{closing}"
    )


def _outcomes_in_words(model: Model, words: Vocabulary) -> Iterator[str]:
    outcome, rows = model.outcome, model.rows
    if outcome.in_words:
        yield outcome.in_words
    if model.has_zeros:
        which = "true values" if model.family.scales else "outcomes"
        extra = ", which gives more zeros than luck alone would" * outcome.is_count
        yield f"Some share of the {which} is exactly zero{extra}."
        yield from (f"It varies with {f.formula}." for f in model.curve.formulas if f.is_share)
        yield "Every estimate includes those zeros."
    if rows.y_high is not None and (is_ranged := rows.y_high > rows.y).any():
        is_open = np.isposinf(high_ends(rows)[is_ranged]).all()
        yield (
            f"For {rows.frequencies[is_ranged].sum():,.0f} of {words.counted(_total(rows))}, the "
            f"outcome is known only {'to be at least its value' if is_open else 'as a range'}, "
            "which is taken to say nothing more about it."
        )
    if rows.count is not None:
        yield f"A {words.row} with a count stands for that many, {_total(rows):,} in all."


def _total(rows: Rows) -> int:
    return int(rows.frequencies.sum())


def _extras_in_words(model: Model, words: Vocabulary) -> str:
    terms = (term for term in model.curve.latents if term.kind in TERM_WORDS)
    sentences = [TERM_WORDS[term.kind].format(term.name) for term in terms]
    if scatter := model.curve.scatter:
        sentences.append(f"The {scatter.scale} varies with {scatter.formula}.")
    if len(model.informative) < len(model.observed):
        sentences.append(
            f"The prior and the curve are learned from {len(model.informative):,} of the "
            f"{words.counted(len(model.observed))}."
        )
    return "".join(f" {sentence}" for sentence in sentences)


def in_symbols(model: Model, curve: str) -> list[str]:
    if model.is_fixed:
        return [model.outcome.symbols, f"true ~ {fixed_prior(model)}"]
    *lines, left = _laws_in_symbols(model)
    lines.append(f"{left} ~ {curve}")
    for each in model.curve.formulas:
        lines.append(f"{'logit' if each.is_share else 'log'}({each.scale}) ~ {each.formula}")
    return lines


def _laws_in_symbols(model: Model) -> list[str]:
    """The last is what the curve's formula is for."""
    outcome, link, family = model.outcome, model.outcome.link, model.family.symbols
    if model.links:
        own = family.replace("true", "its true share").replace("curve", "its curve")
        return [outcome.symbols, own, "true = Σ score × share of all trials", "logit(its curve)"]
    if outcome.levels:
        return [outcome.symbols, "true = curve = Σ score × P(level)", "linear predictor"]
    if not model.has_zeros:
        return [outcome.symbols, family, "curve" if link.has_units else f"{link.name}(curve)"]
    zero, mean = "= 0 with probability zeros; otherwise", "curve = (1 − zeros) × rest"
    left = "rest" if link.has_units else f"{link.name}(rest)"
    if model.family.scales:
        return [outcome.symbols, f"true {zero} {family.replace('curve', 'rest')}", mean, left]
    rest = outcome.symbols.replace("true", "rest")
    return [f"{outcome.keys[0]} {zero} {rest}", f"true = {mean}", left]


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
            lines.append(PriorLine(f"{terms} (standardised)", str(belief), True, model, belief))
    return lines


def _implication(model: Model, parameter: str, belief: Belief, words: Vocabulary) -> str:
    """Under `categories`, `model` is that of one link."""
    outcome, evidence, link = model.outcome, model.evidence, model.outcome.link
    show = (PLAIN if words.categories else words.format).text
    if model.is_fixed and (law := model.family.conjugate):
        ends = law.quantile(IMPLIED, *fixed_arguments(model))
        whose = f", for a typical {words.row}" * bool(model.curve.own_priors)
        return f"a true value of {_between(ends, show)}{whose}"
    ends, typical, scales = belief.quantile(IMPLIED), evidence.pooled, {}
    if outcome.levels:
        scales = outcome.rough_scales(evidence.y, evidence.size, 1)
        typical = float(outcome.suggested(outcome.summands(model.rows).sum(axis=1), scales))
    among = " of the trials left to it" if words.categories else words.apart_from_zeros("")

    def true(linear: Array) -> Array:
        return outcome.mean(link.inverse(NUMPY, linear), scales)

    if parameter == "intercept":
        level = true(ends + evidence.design.offset.mean())
        return f"an overall level of {_between(level, show)}{among}"
    if parameter == ZEROS:
        return f"a share of {_between(ends, percent)}"
    if parameter == COEFFICIENTS_OF[ZEROS]:
        odds = _between(np.exp(ends))
        return f"a level, or one sd of a term, multiplies the odds of a zero by {odds}"
    if parameter in model.family.scales[:1] and not outcome.scales:
        error = outcome.relative_variance(typical, np.median(evidence.size))
        shrinkage = np.sort(error / (error + model.family.variance(typical, {parameter: ends})))
        low, high = map(percent, shrinkage.tolist())
        span = low if low == high else f"from {low} to {high}"
        return f"a typical {words.row}'s shrinkage is {span}"
    if parameter == "scatter":
        return f"a level, or one sd of a term, multiplies it by {_between(np.exp(ends))}"
    if parameter.startswith("half_life"):
        return f"{_between(ends)} units of time, which are days for dates"
    units = {effect.sd: effect.unit for effect in model.curve.effects}
    if parameter in model.priors.scales and parameter not in units:
        return f"a value of {_between(ends)}"
    moved = true(link.forward(typical) + ends * units.get(parameter, 1))
    step = "one sd up" if parameter in units else "one sd of the term"
    return f"{step} takes {show(outcome.mean(typical, scales))} to {_between(moved, show)}{among}"


def _between(ends: np.ndarray, show: Callable[[float], str] = number) -> str:
    low, high = (show(float(end)) for end in ends)
    return low if low == high else f"between {low} and {high}"
