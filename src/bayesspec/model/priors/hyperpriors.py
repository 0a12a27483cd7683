"""The prior on every parameter: the one that the spec states, or else the default."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, SpecError, listed, mistake, place_of, suggest
from bayesspec.language.nodes import Call, Name, Node, Operation
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.families import Family
from bayesspec.model.likelihood.outcomes import Outcome
from bayesspec.model.priors.prior import (
    Belief,
    Held,
    Prior,
    bind,
    read_lkj,
    read_positive_prior,
    read_prior,
)
from bayesspec.model.terms.curve import Curve, Design, Grouping
from bayesspec.model.terms.formula import read_terms

WIDE = 2.5
DEFAULT_LKJ = 2.0
MAX_CORRELATED = 8
PARAMETER_WORDS = ("intercept", "joint", "precision", "spread", "nu", "noise")


@dataclass(frozen=True)
class Joint:
    """One multivariate normal for the coefficients and the log of the family's scale."""

    mean: Prior
    sd: Belief
    lkj: float

    def __str__(self) -> str:
        return f"multinormal(mean={self.mean}, sd={self.sd}, cor=lkj({self.lkj:g}))"


@dataclass(frozen=True)
class Hyperpriors:
    coefficients: tuple[Belief, ...]  # one for each column of the design
    scales: Mapping[str, Belief]  # precision, spread, nu, noise and every effect's sd
    correlations: Mapping[str, float]  # LKJ shapes
    joint: Joint | None = None  # stands in for `coefficients` and the family's first scale
    stated: frozenset[str] = frozenset()

    def with_scale(self, name: str, belief: Belief) -> "Hyperpriors":
        return replace(self, scales={**self.scales, name: belief})


def names_a_term(key: str) -> bool:
    """A prior on a term is in its own units, so the design may not mix that term with others."""
    try:
        node = parse(key)
    except SpecError:
        return False  # `apply_stated` reports it, along with the other mistakes.
    match node:
        case Name(name, quoted=False):
            return name not in PARAMETER_WORDS
        case Call("sd" | "cor"):
            return False
    return True


def data_scale(outcome: Outcome, y: NDArray, size: NDArray) -> float:
    """`s`: the larger of the values' sd and their median error, or 1 on a scale without units."""
    if not outcome.link.has_units:
        return 1.0
    spread = float(np.std(y, ddof=1)) if np.ptp(y) else 0.0
    if outcome.scales:  # The error is yet to be learned.
        return spread
    return max(spread, math.sqrt(np.median(outcome.relative_variance(y, size))))


def default_priors(
    outcome: Outcome, family: Family, rows: Rows, curve: Curve, design: Design
) -> Hyperpriors:
    s = data_scale(outcome, rows.y, rows.size)
    unit = WIDE * s if outcome.link.has_units else 1.0
    centre = outcome.centre(rows.y, rows.size) - float(design.offset.mean())
    if curve.common.has_intercept:
        slopes = [Prior("normal", (0.0, unit))] * len(curve.common.columns)
        coefficients = (Prior("student_t", (3.0, centre, WIDE * s)), *slopes)
    else:  # The terms must then carry the overall level between them.
        shares = design.matrix.mean(axis=0)
        coefficients = tuple(Prior("normal", (centre * float(k), WIDE * s)) for k in shares)
    median_size = float(np.median(rows.size))
    scales: dict[str, Belief] = {}
    if family.default:
        pooled = outcome.pooled(rows.y, rows.size)
        default = family.default(pooled, outcome.relative_variance(pooled, median_size))
        scales[family.scales[0]] = replace(default, per="".join(outcome.scales))
    scales |= family.other_defaults
    for name in outcome.scales:
        scales[name] = Prior("half_normal", (unit * math.sqrt(median_size),))
    for effect in curve.effects:
        scales[effect.sd] = Prior("half_normal", (float(unit / effect.unit),))
    correlations = {g.correlation: DEFAULT_LKJ for g in curve.groupings if g.correlation}
    return Hyperpriors(coefficients, scales, correlations)


def apply_stated(
    defaults: Hyperpriors, written: Mapping[str, str], curve: Curve, table: Table
) -> Hyperpriors:
    priors, mistakes = defaults, Mistakes()
    for key, text in written.items():
        with mistakes.noted():
            priors = _apply(priors, parse(key), parse(text), curve, table)
    mistakes.raise_any()
    return priors


def in_held_units(priors: Hyperpriors, held: Hyperpriors) -> Hyperpriors:
    """A prior that is relative to a parameter becomes a plain one where that parameter is held."""
    for name, belief in priors.scales.items():
        if isinstance(belief, Prior) and isinstance(other := held.scales.get(belief.per), Held):
            priors = priors.with_scale(name, replace(belief.scaled(other.value), per=""))
    return priors


def coefficient_names(curve: Curve) -> list[str]:
    return ["intercept"] * curve.common.has_intercept + [c.name for c in curve.common.columns]


def sd_name(call: Call, curve: Curve, table: Table) -> str:
    """The name of the sd that `sd(player)`, `sd(player, age)` or `sd(smooth(age))` means."""
    known = [effect.sd for effect in curve.effects]
    match call.arguments:
        case (Call("smooth", (subject,)),):
            wanted = f"sd(smooth({term_name(subject, table)}))"
        case (group, *slopes):
            wanted = (
                f"sd({', '.join([_group_name(group), *(term_name(s, table) for s in slopes)])})"
            )
        case _:
            wanted = call.text
    for name in known:
        if name.casefold() == wanted.casefold():
            return name
    raise call.mistake(f"the curve has no `{call.text}`", suggest(wanted, known, "sds"))


def correlated_grouping(call: Call, curve: Curve) -> Grouping:
    wanted = f"cor({_group_name(call.arguments[0])})" if call.arguments else call.text
    groupings = {g.correlation: g for g in curve.groupings if g.correlation}
    if wanted not in groupings:
        raise call.mistake(
            f"the curve has no correlated group term for `{call.text}`",
            "write one with a single bar, as in `(1 + age | player)`; "
            + suggest(wanted, groupings, "correlations"),
        )
    return groupings[wanted]


def _group_name(node: Node) -> str:
    match node:
        case Name(name):
            return name
        case Call("factor", parts) | Operation(":", parts):
            return ":".join(map(_group_name, parts))
    return node.text


def term_name(node: Node, table: Table) -> str:
    """A term's name as the curve spells it. Backticks give any name as it is printed."""
    if isinstance(node, Name):
        return node.name
    first, *others = read_terms(node, table)
    if others:
        names = listed(term.name for term in (first, *others))
        raise node.mistake(f"`{node.text}` stands for several terms", f"name one of {names}")
    return first.name


def _apply(priors: Hyperpriors, key: Node, value: Node, curve: Curve, table: Table) -> Hyperpriors:
    match key:
        case Name("joint", quoted=False):
            return replace(priors, joint=_read_joint(value, priors))
        case Name("intercept", quoted=False) if curve.common.has_intercept:
            return _with_coefficients(priors, {0: read_prior(value)}, curve)
        case Name(name, quoted=False) if name in priors.scales:
            return _with_scales(priors, {name: read_positive_prior(value, name)})
        case Call("sd"):
            return _with_scales(priors, _stated_sds(key, value, priors, curve, table))
        case Call("cor"):
            name = str(correlated_grouping(key, curve).correlation)
            correlations = {**priors.correlations, name: read_lkj(value)}
            return replace(priors, correlations=correlations, stated=priors.stated | {name})
    return _with_coefficients(priors, _stated_terms(key, value, priors, curve, table), curve)


def _stated_terms(
    key: Node, value: Node, priors: Hyperpriors, curve: Curve, table: Table
) -> dict[int, Belief]:
    """The prior on each of a term's coefficients, moved from its own units to the design's."""
    first, common = curve.common.has_intercept, curve.common
    try:
        terms = read_terms(key, table)
    except SpecError:
        terms = []
    positions = [i for i, column in enumerate(common.columns) if column.term in terms]
    if not positions or not names_a_term(key.text):
        valid = ["intercept"] * first + [column.term.name for column in common.columns]
        valid += [*priors.scales, *priors.correlations, "joint"]
        raise key.mistake(
            f"this model has no parameter `{key.text}`", suggest(key.text, valid, "parameters")
        )
    belief = read_prior(value)
    return {i + first: belief.scaled(1 / float(common.to_own_units[i, i])) for i in positions}


def _stated_sds(
    key: Call, value: Node, priors: Hyperpriors, curve: Curve, table: Table
) -> dict[str, Belief]:
    """`sd(player)` also covers that group's slopes, per standard deviation of their predictors."""
    belief = read_positive_prior(value, key.text)
    group = _group_name(key.arguments[0]) if len(key.arguments) == 1 else None
    covered = {
        effect.sd: belief.scaled(float(1 / effect.unit))
        for grouping in curve.groupings
        for effect in grouping.effects
        if grouping.term.name == group and effect.sd not in priors.stated
    }
    return covered or {sd_name(key, curve, table): belief}


def _with_scales(priors: Hyperpriors, beliefs: Mapping[str, Belief]) -> Hyperpriors:
    return replace(priors, scales={**priors.scales, **beliefs}, stated=priors.stated | set(beliefs))


def _with_coefficients(
    priors: Hyperpriors, beliefs: Mapping[int, Belief], curve: Curve
) -> Hyperpriors:
    names = coefficient_names(curve)
    return replace(
        priors,
        coefficients=tuple(beliefs.get(i, old) for i, old in enumerate(priors.coefficients)),
        stated=priors.stated | {names[i] for i in beliefs},
    )


def _read_joint(node: Node, priors: Hyperpriors) -> Joint:
    example = "write `multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))`"
    if not isinstance(node, Call) or node.function != "multinormal":
        raise node.mistake(f"`{node.text}` is not a joint prior", example)
    if len(priors.coefficients) >= MAX_CORRELATED:
        raise node.mistake(
            f"`joint` takes at most {MAX_CORRELATED - 1} coefficients, "
            f"and the curve has {len(priors.coefficients)}",
            "use a simpler curve, or remove `joint`",
        )
    given = bind(node, ["mean", "sd", "cor"])
    mean = read_prior(given["mean"])
    if isinstance(mean, Held) or mean.is_bounded:
        raise given["mean"].mistake("`mean` needs a distribution over all numbers", example)
    return Joint(mean, read_positive_prior(given["sd"], "sd"), read_lkj(given["cor"]))


def refuse_overlap_with_joint(
    priors: Hyperpriors, family: Family, curve: Curve, written: Mapping[str, str]
) -> None:
    twice = priors.stated & {*coefficient_names(curve), *family.scales[:1]}
    if priors.joint and twice:
        raise mistake(
            f"`{min(twice)}` has a prior of its own and another from `joint`",
            "keep one of the two",
            place_of(written.get("joint")),
        )
