"""Read `model.prior`: a family's name, or a fixed prior in any of its spellings."""

import math
import re

import numpy as np
import scipy

from bayesspec.errors import listed, mistake, place_of, suggest
from bayesspec.language.arguments import bind, constant
from bayesspec.language.nodes import Call
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.outcomes import Link, Outcome
from bayesspec.model.priors.distributions import SIGNED_ARGUMENTS
from bayesspec.model.priors.prior import positive

type Fixed = tuple[float, float]  # the curve on the link scale, and the family's scale


def read_family(text: str, outcome: Outcome) -> tuple[str, Fixed | None]:
    written, *arguments = re.split("[(（]", text, maxsplit=1)
    name = re.sub("[ _]", "-", written.strip().lower())
    if name not in outcome.families:
        keys = " and ".join(f"`{key}`" for key in outcome.keys)
        raise mistake(
            f"`{written.strip()}` is not a prior family for {keys}",
            suggest(name, outcome.families, "families for this outcome"),
            place_of(text),
        )
    if not arguments:
        return name, None
    family = FAMILIES[name]
    if family.conjugate is None or outcome.scales:
        fixable = [other for other in outcome.families if FAMILIES[other].conjugate]
        instead = "give each row's `se`" if outcome.scales else f"use `{listed(fixable)}(...)`"
        raise mistake(
            f"`{name}` cannot be fixed with arguments here",
            f"{instead}, or write `{name}` alone and hold its parameters in `hyperpriors`",
            place_of(text),
        )
    call = parse(text)
    if not isinstance(call, Call):
        raise call.mistake(f"`{text}` is not one prior", f"write one, such as `{name}(2, 6)`")
    return name, _fixed(call, family, outcome.link)


def _fixed(call: Call, family: Family, link: Link) -> Fixed:
    law, scale = family.conjugate, family.scales[0]
    assert law is not None
    keywords = {name for name, _ in call.keywords}
    if keywords & {"low", "high", "prob"}:
        return _from_interval(call, family, link)
    if "mean" not in keywords:
        given = bind(call, law.arguments)
        return law.centred(
            *(
                constant(given[name]) if name in SIGNED_ARGUMENTS else positive(given[name], name)
                for name in law.arguments
            )
        )
    second = scale if scale in keywords else "sd"
    given = bind(call, ["mean", second])
    mean, width = (
        _within(call, "mean", constant(given["mean"]), link),
        positive(given[second], second),
    )
    value = width if second == scale else law.scale_for_sd(mean, width)
    if value <= 0:
        raise call.mistake(
            f"no {law.name} distribution with mean {mean:g} has an sd as large as {width:g}",
            "give a smaller `sd`",
        )
    return float(link.forward(mean)), value


def _within(call: Call, name: str, value: float, link: Link) -> float:
    low, high = link.support
    if not low < value < high:
        raise call.mistake(
            f"`{name}` must lie between {low:g} and {high:g}, not at {value:g}",
            "give it in the outcome's own units, such as .27 for 27%",
        )
    return value


def _from_interval(call: Call, family: Family, link: Link) -> Fixed:
    """The law whose equal-tailed interval of probability `prob` runs from `low` to `high`."""
    law, scale = family.conjugate, family.scales[0]
    assert law is not None
    given = {name: constant(node) for name, node in bind(call, ["low", "high", "prob"]).items()}
    ends = np.array([_within(call, name, given[name], link) for name in ("low", "high")])
    impossible = call.mistake(
        f"no {law.name} distribution has that interval",
        "give `low` below `high`, and `prob` between 0 and 1, such as .9",
    )
    (low, high), prob = link.forward(ends), given["prob"]
    if low >= high or not 1e-6 < prob < 1 - 1e-12:
        raise impossible
    tails = (1 + np.array([-prob, prob])) / 2
    reach = scipy.special.ndtri(tails[1])
    rough = abs(law.scale_for_sd(ends.mean(), (ends[1] - ends[0]) / (2 * reach))) or 1.0

    def candidate(point: np.ndarray) -> Fixed:
        return float(low + point[0] * (high - low)), rough * math.exp(point[1])

    def miss(point: np.ndarray) -> np.ndarray:
        eta, value = candidate(point)
        found = link.forward(law.quantile(tails, *law.around(eta, {scale: value})))
        return (np.nan_to_num(found, posinf=800, neginf=-800) - [low, high]) / (high - low)

    solution = scipy.optimize.least_squares(miss, [0.5, 0.0], bounds=(-50, 50), xtol=1e-14)
    if solution.cost > 1e-12:
        raise impossible
    return candidate(solution.x)
