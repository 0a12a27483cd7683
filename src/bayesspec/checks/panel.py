"""The other priors under which every answer is also given.

They differ from the prior in use in shape, since rescaling a Pareto or a uniform prior changes
nothing. All have heavy tails, so none contradicts data that speak clearly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayesspec.model.arrays import median
from bayesspec.model.links import of_links
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters, by_link
from bayesspec.model.priors.hyperpriors import Hyperpriors
from bayesspec.model.priors.prior import Belief, Held, Prior

FACTOR = 10
COEFFICIENT_TAILS = 3.0
# An sd is weakly informed if its logarithm's posterior sd is above this, as with about 12 groups.
WEAKLY_INFORMED = 0.2
MOST_WEAK_SDS = 3

type Subject = Literal["coefficients", "rows", "sd", "fixed"]


# By what each changes. `answers.json` has these, and they seed each prior's refit.
LABELS = {
    "default": "default {name} prior",
    "larger": "{name} {factor}× larger",
    "smaller": "{name} {factor}× smaller",
    "more alike": "{name}: more alike",
    "less alike": "{name}: less alike",
    "uniform shrinkage": "{name}: uniform shrinkage",
    "wider": "{name}: {factor}× wider",
}


@dataclass(frozen=True)
class Variation:
    change: str
    subject: Subject  # whose prior changes: that of how much rows differ, or of another sd
    parameter: str
    priors: Hyperpriors

    @property
    def label(self) -> str:
        return LABELS[self.change].format(name=self.parameter, factor=FACTOR)


def panel(model: Model, parameters: Parameters | None = None) -> list[Variation]:
    """Without `parameters`, every sd counts as weakly informed."""
    if model.links:
        return _of_links(model, parameters)
    # A joint prior has no part that could be changed alone.
    base = model.defaults if model.priors.joint else model.priors
    variations = [*_of_rows(model, base)]
    for name in _weak_sds(model, parameters):
        variations += _of_sd(model, base, name)
    wider = tuple(map(_wider, base.coefficients, model.defaults.coefficients))
    if wider != base.coefficients:
        priors = replace(base, coefficients=wider)
        variations.append(Variation("wider", "coefficients", "coefficients", priors))
    return variations


def _of_links(model: Model, parameters: Parameters | None) -> list[Variation]:
    """Each other prior is tried in all of the categories that have it, at once."""
    draws = by_link(model, parameters) if parameters else {}
    each = {
        name: {variation.label: variation for variation in panel(link, draws.get(name))}
        for name, link in model.links.items()
    }
    return [
        replace(
            variation,
            priors=of_links(
                {k: each[k].get(label, link).priors for k, link in model.links.items()}
            ),
        )
        for label, variation in {k: v for own in each.values() for k, v in own.items()}.items()
    ]


def _of_rows(model: Model, base: Hyperpriors) -> Iterator[Variation]:
    """Other priors on the family's scale, which decides how much rows are shrunk."""
    for name in model.family.scales[:1]:
        used, default, others = base.scales[name], model.defaults.scales[name], {}
        if model.priors.joint or used != default:
            others["default"] = default
        if isinstance(used, Held):
            others |= {"larger": used.scaled(FACTOR), "smaller": used.scaled(1 / FACTOR)}
        else:
            others |= _shapes(default, model.family.power) | _uniform_shrinkage(model)
        for change, other in others.items():
            yield Variation(
                change, "fixed" if model.is_fixed else "rows", name, base.with_scale(name, other)
            )


def _of_sd(model: Model, base: Hyperpriors, name: str) -> Iterator[Variation]:
    default = model.defaults.scales[name]
    others = {"default": default} if base.scales[name] != default else {}
    for change, other in (others | _shapes(default, 1)).items():
        yield Variation(change, "sd", name, base.with_scale(name, other))


def _shapes(default: Belief, power: float) -> dict[str, Belief]:
    """Two log-logistic priors on an sd τ, which goes as the parameter to that `power`.

    With m the default's median, one has the density 1 / (1 + 10 τ / m)², which crowds zero. The
    other has τ / (1 + τ² / m²)², which shuns it.
    """
    middle = float(default.quantile(0.5))
    return {
        change: Prior("log_logistic", (middle * unit ** (1 / power), shape * abs(power)))
        for change, unit, shape in (("more alike", 1 / FACTOR, 1), ("less alike", 1, 2))
    }


def _uniform_shrinkage(model: Model) -> dict[str, Belief]:
    """The prior under which a row of median size is as likely to be shrunk by any share."""
    outcome, family, evidence = model.outcome, model.family, model.evidence
    if not outcome.has_known_error:  # The rows' error is itself unknown.
        return {}
    pooled = evidence.pooled
    error = np.sqrt(outcome.relative_variance(pooled, median(evidence.size)))
    arguments = family.scale_giving(error, pooled), 2 * abs(family.power)
    return {"uniform shrinkage": Prior("log_logistic", arguments)}


def _weak_sds(model: Model, parameters: Parameters | None) -> list[str]:
    names = [effect.sd for effect in model.curve.effects]
    names = [name for name in dict.fromkeys(names) if name in model.free_scales]
    if parameters is None:
        return names[:MOST_WEAK_SDS]
    width = {name: float(np.log(parameters[name]).std()) for name in names}
    weakest = sorted(names, key=width.__getitem__)[-MOST_WEAK_SDS:]
    return [name for name in names if name in weakest and width[name] > WEAKLY_INFORMED]


def _wider(used: Belief, default: Belief) -> Belief:
    """A Student-t around the same centre. A held value or a bound is kept: it is no guess."""
    if isinstance(used, Held) or isinstance(default, Held):
        return used
    if used.is_bounded:
        return used.scaled(FACTOR) if used.bounds == (0, np.inf) else used
    # Every distribution over all numbers ends with its location and its scale.
    centre, scale = (used.factor * argument for argument in used.arguments[-2:])
    scale = max(scale, default.factor * default.arguments[-1])
    return Prior("student_t", (COEFFICIENT_TAILS, centre, FACTOR * scale))
