"""The prior on every parameter, and how a spec states one in place of a default."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, SpecError, listed, mistake, place_of, suggest
from bayesspec.language.arguments import bind
from bayesspec.language.nodes import Call, Name, Node, Operation, String
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.families import Family
from bayesspec.model.priors.prior import (
    Belief,
    Held,
    Prior,
    read_lkj,
    read_positive_prior,
    read_prior,
)
from bayesspec.model.terms.algebra import LatentSpec, Term, read_terms
from bayesspec.model.terms.curve import Curve
from bayesspec.model.terms.formula import read_latent
from bayesspec.model.terms.groups import MAX_CORRELATED
from bayesspec.model.terms.latent import LatentTerm

PARAMETER_WORDS = ("intercept", "joint", "precision", "spread", "nu", "noise", "scatter")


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
    scales: Mapping[str, Belief]  # precision, spread, nu, noise, every sd and every half-life
    correlations: Mapping[str, float]  # LKJ shapes
    joint: Joint | None = None  # stands in for `coefficients` and the family's first scale
    stated: frozenset[str] = frozenset()
    # On each coefficient of a parameter's formula, by the name of those coefficients.
    formulas: Mapping[str, Prior] = field(default_factory=dict)

    def with_scale(self, name: str, belief: Belief) -> "Hyperpriors":
        return replace(self, scales={**self.scales, name: belief})


def stated_terms(written: Iterable[str], table: Table) -> list[Term]:
    """The terms with a prior of their own, whose coefficients must keep their units."""
    terms = []
    for key in written:
        with suppress(SpecError):  # `apply_stated` reports it, along with the other mistakes.
            terms += [] if _is_parameter(parse(key)) else read_terms(parse(key), table)
    return terms


def states_intercept(written: Iterable[str]) -> bool:
    return any(key.strip() in ("intercept", "joint") for key in written)


def _is_parameter(key: Node) -> bool:
    return isinstance(key, Name) and not key.quoted and key.name in PARAMETER_WORDS


def apply_stated(
    defaults: Hyperpriors, written: Mapping[str, str], curve: Curve, table: Table
) -> Hyperpriors:
    priors, mistakes = defaults, Mistakes()
    for key, text in written.items():
        with mistakes.noted():
            priors = _apply(priors, parse(key), parse(text), curve, table)
    mistakes.raise_any()
    return priors


def coefficient_names(curve: Curve) -> list[str]:
    return ["intercept"] * curve.common.has_intercept + [c.name for c in curve.common.columns]


def sd_name(call: Call, curve: Curve, table: Table) -> str:
    """The parameter that `sd(player, age)`, `sd(smooth(age))` or `half_life(drift(year))` means."""
    known = [name for term in curve.latents for name in term.default_scales(1.0)]
    match call.arguments:
        case (Call() as term,) if specs := read_latent(term, table):
            names = (own.name for own in curve.latents if _is_same(own.spec, specs[-1]))
            wanted = f"{call.function}({next(names, term.text)})"
        case (group, *slopes):
            parts = [_group_name(group), *(term_name(slope, table) for slope in slopes)]
            wanted = f"{call.function}({', '.join(parts)})"
        case _:
            wanted = call.text
    for name in known:
        if name.casefold() == wanted.casefold():
            return name
    raise call.mistake(f"the curve has no `{call.text}`", suggest(wanted, known, "parameters"))


def _is_same(first: LatentSpec, second: LatentSpec) -> bool:
    return first.call.casefold() == second.call.casefold()


def correlated_grouping(call: Call, curve: Curve) -> LatentTerm:
    wanted = f"cor({_group_name(call.arguments[0])})" if call.arguments else call.text
    terms = {term.correlation: term for term in curve.latents if term.correlation}
    if wanted not in terms:
        raise call.mistake(
            f"the curve has no correlated group term for `{call.text}`",
            "write one with a single bar, as in `(1 + age | player)`; "
            + suggest(wanted, terms, "correlations"),
        )
    return terms[wanted]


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
        case Name("zeros", quoted=False) if ZEROS in priors.scales:
            return _with_scales(priors, {ZEROS: _read_share(value)})
        case Name(name, quoted=False) if name in priors.formulas:
            formulas = {**priors.formulas, name: _unbounded(value, name)}
            return replace(priors, formulas=formulas, stated=priors.stated | {name})
        case Name(name, quoted=False) if own := _scales_called(name, priors):
            return _with_scales(priors, dict.fromkeys(own, read_positive_prior(value, name)))
        case Call("gap", (level,)) if (name := f"gap({level_name(level)})") in priors.scales:
            return _with_scales(priors, {name: read_positive_prior(value, name)})
        case Call("sd" | "half_life"):
            return _with_scales(priors, _stated_sds(key, value, priors, curve, table))
        case Call("cor"):
            name = str(correlated_grouping(key, curve).correlation)
            correlations = {**priors.correlations, name: read_lkj(value)}
            return replace(priors, correlations=correlations, stated=priors.stated | {name})
    return _with_coefficients(priors, _stated_terms(key, value, priors, curve, table), curve)


def _scales_called(name: str, priors: Hyperpriors) -> list[str]:
    """`gap` alone stands for every one of a rating's."""
    return [own for own in priors.scales if name == own or (name == "gap" and own[:4] == "gap(")]


def level_name(node: Node) -> str:
    """A level as a call names it, in quotes or without."""
    return node.value if isinstance(node, String) else node.text.strip("`")


def _read_share(node: Node) -> Belief:
    belief = read_positive_prior(node, ZEROS)
    if belief.value >= 1 if isinstance(belief, Held) else belief.bounds[1] > 1:
        fact = f"`zeros` is a share below 1, but `{node.text}` allows more"
        raise node.mistake(fact, "write a prior such as `beta(9, 1)`, or a number such as .9")
    return belief


def _stated_terms(
    key: Node, value: Node, priors: Hyperpriors, curve: Curve, table: Table
) -> dict[int, Belief]:
    """The prior on each of a term's coefficients, moved from its own units to the design's."""
    first, common = curve.common.has_intercept, curve.common
    terms = stated_terms([key.source], table)
    positions = [i for i, column in enumerate(common.columns) if column.term in terms]
    if not positions:
        valid = ["intercept"] * first + [column.term.name for column in common.columns]
        valid += [
            *priors.scales,
            *priors.correlations,
            *priors.formulas,
            "joint",
        ]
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
    is_whole = key.function == "sd" and len(key.arguments) == 1
    group = _group_name(key.arguments[0]) if is_whole else None
    covered = {
        effect.sd: belief.scaled(float(1 / effect.unit))
        for term in curve.latents
        for effect in term.effects
        if term.spec.varying and term.name == group and effect.sd not in priors.stated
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


def _unbounded(node: Node, name: str) -> Prior:
    prior = read_prior(node)
    if isinstance(prior, Held) or prior.is_bounded:
        fact = f"`{name}` needs a distribution over all numbers"
        raise node.mistake(fact, "write one such as `normal(0, 1)`")
    return prior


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
    mean = _unbounded(given["mean"], "mean")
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
