"""The model: rows, a family, a curve and a prior on every parameter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.errors import Mistakes, Problem, mistake, place_of
from bayesspec.language.nodes import Number
from bayesspec.language.parse import parse
from bayesspec.model.identify import refuse_unidentified
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.fixed import Fixed, read_family
from bayesspec.model.likelihood.outcomes import OUTCOMES, Outcome
from bayesspec.model.priors.hyperpriors import (
    Hyperpriors,
    apply_stated,
    data_scale,
    default_priors,
    in_held_units,
    names_a_term,
    refuse_overlap_with_joint,
)
from bayesspec.model.priors.prior import Held, Prior
from bayesspec.model.terms.columns import Unidentified
from bayesspec.model.terms.curve import Curve, Design, fit_curve
from bayesspec.model.terms.formula import Formula, read_formula
from bayesspec.model.traits import Traits, traits_of
from bayesspec.spec.schema import ModelSpec


@dataclass(frozen=True)
class Model:
    rows: Rows  # including those with no trials or exposure
    family_name: str
    curve: Curve
    design: Design
    priors: Hyperpriors
    defaults: Hyperpriors
    is_fixed: bool  # a prior with arguments, under which each row is updated alone

    @property
    def outcome(self) -> Outcome:
        return OUTCOMES[self.rows.outcome]

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @cached_property
    def informative(self) -> NDArray:
        return np.flatnonzero(self.rows.size > 0)

    @cached_property
    def evidence(self) -> "Evidence":
        rows = self.informative
        return Evidence(self.rows.y[rows], self.rows.size[rows], self.design.take(rows))

    @cached_property
    def traits(self) -> dict[str, Traits]:
        """By each column that a group term is grouped by."""
        table = self.rows.table
        groups = (name for g in self.curve.groupings for name in g.term.columns(table))
        return {name: traits_of(table, name) for name in dict.fromkeys(groups)}

    @property
    def free_scales(self) -> dict[str, Prior]:
        return {name: p for name, p in self.priors.scales.items() if isinstance(p, Prior)}

    @property
    def held_scales(self) -> dict[str, float]:
        return {name: p.value for name, p in self.priors.scales.items() if isinstance(p, Held)}

    @property
    def has_nothing_to_learn(self) -> bool:
        held = all(isinstance(belief, Held) for belief in self.priors.coefficients)
        return held and not self.free_scales

    @property
    def samples_true_values(self) -> bool:
        """Whether NUTS samples the true values themselves, rather than integrating them out."""
        return self.family.log_marginal is None or (self.is_fixed and self.informative.size > 0)

    def with_priors(self, priors: Hyperpriors) -> "Model":
        return replace(self, priors=priors)


@dataclass(frozen=True)
class Evidence:
    """The rows that say something, as engines need them."""

    y: NDArray
    size: NDArray
    design: Design


@dataclass(frozen=True)
class Blueprint:
    """A model's spec, read once, from which a model is built for any rows."""

    spec: ModelSpec
    family_name: str
    fixed: Fixed | None
    formula: Formula

    def build(self, rows: Rows) -> Model:
        outcome, family = OUTCOMES[rows.outcome], FAMILIES[self.family_name]
        informative = np.flatnonzero(rows.size > 0)
        if not informative.size and not self.fixed:
            fact = f"no row has any {outcome.keys[1]}"
            raise Unidentified(Problem(fact, f"check `data.{outcome.keys[1]}`"))
        known = rows if informative.size in (0, len(rows)) else rows.take(informative)
        written = self.spec.hyperpriors
        curve = fit_curve(self.formula, known.table, not any(map(names_a_term, written)))
        design = curve.design(rows.table)
        if self.fixed:
            eta, scale = self.fixed
            priors = Hyperpriors((Held(float(eta)),), {family.scales[0]: Held(float(scale))}, {})
            return Model(rows, self.family_name, curve, design, priors, priors, is_fixed=True)
        if data_scale(outcome, known.y, known.size) == 0:
            fact = "every row has the same value, so there is no noise to learn from"
            raise Unidentified(Problem(fact, "give each row's standard error in `data.se`"))
        defaults = default_priors(outcome, family, known, curve, design.take(informative))
        priors = apply_stated(defaults, written, curve, known.table)
        priors, defaults = in_held_units(priors, priors), in_held_units(defaults, priors)
        refuse_overlap_with_joint(priors, family, curve, written)
        model = Model(rows, self.family_name, curve, design, priors, defaults, is_fixed=False)
        refuse_unidentified(model, self.spec)
        return model


def read_blueprint(spec: ModelSpec, rows: Rows) -> Blueprint:
    mistakes = Mistakes()
    with mistakes.noted():
        family_name, fixed = read_family(spec.prior, OUTCOMES[rows.outcome])
    with mistakes.noted():
        formula = read_formula(parse(spec.curve), rows.table)
    mistakes.raise_any()
    if fixed and (parse(spec.curve) != Number(1) or spec.hyperpriors):
        raise mistake(
            f"`{spec.prior}` is fixed, so it can have no curve and no hyperpriors",
            f"write `prior: {family_name}` to learn it from the data, or remove those keys",
            place_of(spec.prior),
        )
    return Blueprint(spec, family_name, fixed, formula)
