"""A model in words and symbols, with every prior and what it implies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import coefficient_names
from bayesspec.model.priors.prior import Belief, Held
from bayesspec.report.numerals import number, percent
from bayesspec.report.vocabulary import Vocabulary, capitalised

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
        return _implication(self.model, self.parameter.split("[")[0], self.belief, self.words)


def in_words(model: Model, curve: str, words: Vocabulary = PLAIN_WORDS) -> str:
    outcome, law, row = model.outcome, model.family.conjugate, words.row
    noun = words.value or ("rate" if outcome.is_count else "value")
    opening = f"Each {row} has a hidden true {noun}, and its outcome is a noisy look at it."
    if model.is_fixed and law:
        return (
            f"{opening} Before seeing the data, each true {noun} is {fixed_prior(model)}; "
            f"each {row} is updated alone."
        )
    centre = "one overall level" if curve == "1" else f"a curve, {curve}"
    closing = _extras_in_words(model, words)
    if not model.family.scales:
        return f"{opening} The true values lie exactly on {centre}.{closing}"
    is_held = model.family.scales[0] in model.held_scales
    source = "stated in the spec" if is_held else f"learned from the {words.rows} together"
    return (
        f"{opening} The true values scatter around {centre}, following a {model.family_name} "
        f"distribution. How widely they scatter is {source}. {capitalised(words.rows)} with little "
        f"data are pulled further toward the rest.{closing}"
    )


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
    link = model.outcome.link
    left = "curve" if link.has_units else f"{link.name}(curve)"
    lines = [model.outcome.symbols, model.family.symbols, f"{left} ~ {curve}"]
    scatter = model.curve.scatter
    return [*lines, f"log({scatter.scale}) ~ {scatter.formula}"] if scatter else lines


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
    show = words.format.text
    outcome, evidence, link = model.outcome, model.evidence, model.outcome.link
    if model.is_fixed and (law := model.family.conjugate):
        return f"a true value of {_between(law.quantile(IMPLIED, *fixed_arguments(model)), show)}"
    ends, typical = belief.quantile(IMPLIED), outcome.pooled(evidence.y, evidence.size)
    if parameter == "intercept":
        level = link.inverse(NUMPY, ends + evidence.design.offset.mean())
        return f"an overall level of {_between(level, show)}"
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
    moved = link.inverse(NUMPY, link.forward(typical) + ends * units.get(parameter, 1))
    step = "one sd up" if parameter in units else "one sd of the term"
    return f"{step} takes {show(typical)} to {_between(moved, show)}"


def _between(ends: np.ndarray, show: Callable[[float], str] = number) -> str:
    low, high = (show(float(end)) for end in ends)
    return low if low == high else f"between {low} and {high}"
