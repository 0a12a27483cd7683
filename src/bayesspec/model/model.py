"""The model: rows, a family, a curve and a prior on every parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import condition
from bayesspec.data.rows import Rows
from bayesspec.errors import Mistakes, Problem, mistake, place_of
from bayesspec.language.nodes import Node, Number, Operation
from bayesspec.language.parse import parse
from bayesspec.model.extremes import refuse_extremes
from bayesspec.model.identify import refuse_unidentified
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.fixed import Fixed, read_family
from bayesspec.model.likelihood.outcomes import OUTCOMES, Outcome, data_scale
from bayesspec.model.priors.defaults import default_priors
from bayesspec.model.priors.hyperpriors import (
    Hyperpriors,
    apply_stated,
    refuse_overlap_with_joint,
    stated_terms,
    states_intercept,
)
from bayesspec.model.priors.prior import Held, Prior, read_prior
from bayesspec.model.terms.algebra import Formula, Term, Terms
from bayesspec.model.terms.columns import Unidentified, source
from bayesspec.model.terms.curve import Curve, Design, fit_curve
from bayesspec.model.terms.formula import read_formula
from bayesspec.model.terms.row_effect import RowEffect
from bayesspec.model.terms.scatter import fit_scatter, read_scatter
from bayesspec.model.traits import Traits, traits_of
from bayesspec.spec.schema import ModelSpec

WIDE_RANGE = 1_000


@dataclass(frozen=True)
class Model:
    rows: Rows  # including those with no trials or exposure
    family_name: str
    curve: Curve
    design: Design
    priors: Hyperpriors
    defaults: Hyperpriors
    is_fixed: bool  # a prior with arguments, under which each row is updated alone
    learns: NDArray | None = None  # whether each row meets `learn_from`
    learned: Curve | None = None  # if `curve` also has the groups of rows that do not

    def __getstate__(self) -> dict:
        """Without what is cached, which takes longer to send than to make again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def outcome(self) -> Outcome:
        return OUTCOMES[self.rows.outcome]

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @cached_property
    def observed(self) -> NDArray:
        """The rows with any trials or exposure."""
        return np.flatnonzero(self.rows.size > 0)

    @cached_property
    def informative(self) -> NDArray:
        """The observed rows that the prior and the curve are learned from."""
        return self.observed if self.learns is None else self.observed[self.learns[self.observed]]

    @cached_property
    def evidence(self) -> Evidence:
        """The informative rows, as engines need them."""
        return self.evidence_of(self.rows, self.design).take(self.informative)

    def evidence_of(self, rows: Rows, design: Design) -> Evidence:
        """The likelihood of any rows, such as those of a forecast."""
        return _evidence(rows, self.family, self.curve, design)

    @cached_property
    def row_effect(self) -> RowEffect | None:
        """True values less the curve, where they are normal and cannot be integrated out."""
        is_latent = self.family.is_normal_on_link and self.family.log_marginal is None
        return RowEffect.of_rows(self.evidence.design.scatter) if is_latent else None

    @cached_property
    def traits(self) -> dict[str, Traits]:
        """By each column that a latent term is grouped by."""
        groups = dict.fromkeys(name for term in self.curve.latents for name in term.by)
        return {name: traits_of(self.rows.table, name) for name in groups}

    @property
    def free_scales(self) -> dict[str, Prior]:
        return {name: p for name, p in self.priors.scales.items() if isinstance(p, Prior)}

    @property
    def held_scales(self) -> dict[str, float]:
        return {name: p.value for name, p in self.priors.scales.items() if isinstance(p, Held)}

    @property
    def has_nothing_to_learn(self) -> bool:
        held = all(isinstance(belief, Held) for belief in self.priors.coefficients)
        return held and not (self.free_scales or self.curve.latents or self.curve.scatter)

    @property
    def samples_true_values(self) -> bool:
        """Whether NUTS samples the true values themselves, rather than integrating them out."""
        return self.family.log_marginal is None or (self.is_fixed and self.informative.size > 0)

    @property
    def learning(self) -> "Model":
        """The model that an engine fits, which knows only the groups that it learns from."""
        return replace(self.with_curve(self.learned), learned=None) if self.learned else self

    def with_every_group(self) -> "Model":
        """The model in which rows outside `learn_from` have effects of their groups to update."""
        if len(self.informative) == len(self.observed) or not self.traits:
            return self
        rows = self.rows.take(self.observed)
        curve = self.curve.with_groups_of(rows.table, self.outcome.weights(rows.size))
        return replace(self.with_curve(curve), learned=self.curve)

    def with_curve(self, curve: Curve) -> "Model":
        return replace(self, curve=curve, design=curve.design(self.rows.table))

    def with_priors(self, priors: Hyperpriors) -> "Model":
        return replace(self, priors=priors)


def _evidence(rows: Rows, family: Family, curve: Curve, design: Design) -> Evidence:
    outcome, y, ends = OUTCOMES[rows.outcome], rows.y, None
    if rows.y_high is not None:
        # Starting points and default priors take a range's middle. A wide one's high end may only
        # stand for "any more", so there the middle gives way to what the rows' rate would give.
        ends = np.nan_to_num([y, rows.y_high])
        usual = outcome.pooled(ends[0], np.nan_to_num(rows.size)) * rows.size
        y = np.minimum(ends.mean(axis=0), np.maximum(y + WIDE_RANGE / 2, usual.round()))
    scattered = curve.scatter.scale if curve.scatter else None
    return Evidence(outcome, family, y, rows.size, design, ends, scattered)


@dataclass(frozen=True)
class ModelTemplate:
    """A model's spec, read once, from which a model is built for any rows."""

    spec: ModelSpec
    family_name: str
    fixed: Fixed | None
    formula: Formula
    scatter: Terms | None = None  # None for the default
    stated: tuple[Term, ...] = ()  # the terms with a prior of their own

    def build(self, rows: Rows) -> Model:
        outcome, family = OUTCOMES[rows.outcome], FAMILIES[self.family_name]
        refuse_extremes(rows, self.formula)
        learn_from = self.spec.learn_from
        learns = condition(parse(learn_from), rows.table) if learn_from else None
        informative = np.flatnonzero(rows.size > 0 if learns is None else (rows.size > 0) & learns)
        if not informative.size and not self.fixed:
            raise Unidentified(self._without_rows(rows, outcome))
        known = rows if informative.size in (0, len(rows)) else rows.take(informative)
        curve = self._curve(known, outcome, family)
        design = curve.design(rows.table)
        if self.fixed:
            eta, scale = self.fixed
            priors = Hyperpriors((Held(float(eta)),), {family.scales[0]: Held(float(scale))}, {})
            return Model(rows, self.family_name, curve, design, priors, priors, is_fixed=True)
        if data_scale(outcome, known.y, known.size) == 0:
            fact = "every row has the same value, so there is no noise to learn from"
            raise Unidentified(Problem(fact, "give each row's standard error in `data.se`"))
        defaults = default_priors(_evidence(rows, family, curve, design).take(informative), curve)
        priors = apply_stated(defaults, self.spec.hyperpriors, curve, known.table)
        refuse_overlap_with_joint(priors, family, curve, self.spec.hyperpriors)
        model = Model(rows, self.family_name, curve, design, priors, defaults, False, learns)
        refuse_unidentified(model, self.spec)
        return model.with_every_group()

    def _curve(self, rows: Rows, outcome: Outcome, family: Family) -> Curve:
        curve = fit_curve(
            self.formula,
            rows.table,
            outcome.weights(rows.size) if rows.size.any() else None,
            # Without a learned prior, how trials are divided into rows means nothing.
            merges_alike=outcome.is_count and not family.scales,
            stated=self.stated,
            states_intercept=states_intercept(self.spec.hyperpriors),
        )
        terms = self.scatter or self._default_scatter(rows, curve, outcome, family)
        if not terms or not terms.terms:
            return curve
        scale = (*family.scales, *outcome.scales)[0]
        return replace(curve, scatter=fit_scatter(terms, scale, rows.table))

    def _default_scatter(
        self, rows: Rows, curve: Curve, outcome: Outcome, family: Family
    ) -> Terms | None:
        """Each level of a lone factor has its own noise, as in Welch's test.

        A level whose values are all equal would have none, so then all share one.
        """
        terms, noise = self.formula.common, self.spec.hyperpriors.get("noise")
        is_held = noise is not None and isinstance(read_prior(parse(noise)), Held)
        if family.scales or not outcome.scales or is_held or curve.latents or len(terms.terms) != 1:
            return None
        inputs = curve.predictors.read(rows.table, map(source, terms.terms[0].ordered))
        if any(x.ndim == 1 and len(np.unique(x)) > 2 for x in inputs.values()):
            return None
        cells = np.column_stack([x if x.ndim == 1 else x.argmax(axis=1) for x in inputs.values()])
        _, first, level, count = np.unique(cells, True, True, True, axis=0)
        varies = np.bincount(level, rows.y != rows.y[first][level]) > 0
        return terms if varies.any() and varies[count > 2].all() else None

    def _without_rows(self, rows: Rows, outcome: Outcome) -> Problem:
        if self.spec.learn_from and rows.size.any():
            fact = f"no row with an outcome meets `{self.spec.learn_from}`"
            return Problem(fact, "loosen `model.learn_from`", place_of(self.spec.learn_from))
        return Problem(f"no row has any {outcome.keys[1]}", f"check `data.{outcome.keys[1]}`")


def _plus(curve: Node, term: Node) -> Node:
    return Operation("+", (curve, term), source=curve.source, start=curve.start, end=curve.end)


def _default_family(spec: ModelSpec, rows: Rows) -> str:
    """The outcome's first; but `none` for single trials, which cannot show how rows differ.

    Without a curve, labels that repeat suggest that trials were meant to be counted by them.
    """
    outcome, table = OUTCOMES[rows.outcome], rows.table
    usual = outcome.families[0]
    is_meant = spec.scatter or {*spec.hyperpriors} & {*FAMILIES[usual].scales}
    if is_meant or not (outcome.has_trials and rows.size.max() == 1):
        return usual

    def groups_trials(name: str) -> bool:
        if table.is_numeric(name) or name == table.spelling(spec.separately or ""):
            return False
        labels = table.labels(name)
        return len({*zip(labels, rows.y > 0, strict=True)}) > len({*labels}) > 1

    return usual if spec.curve.strip() == "1" and any(map(groups_trials, table.names)) else "none"


def read_template(spec: ModelSpec, rows: Rows, more: Sequence[Node] = ()) -> ModelTemplate:
    """`more` are further terms for the curve."""
    mistakes, outcome, table = Mistakes(), OUTCOMES[rows.outcome], rows.table
    with mistakes.noted():
        family_name, fixed = read_family(spec.prior or _default_family(spec, rows), outcome)
    with mistakes.noted():
        formula = read_formula(reduce(_plus, more, parse(spec.curve)), table)
    with mistakes.noted():
        scatter = read_scatter(parse(spec.scatter), table) if spec.scatter else None
    mistakes.raise_any()
    is_scattered = bool(scatter and scatter.terms)
    has_more = parse(spec.curve) != Number(1) or spec.hyperpriors or is_scattered or spec.learn_from
    if fixed and has_more:
        raise mistake(
            f"`{spec.prior}` is fixed, so it can have no curve and no hyperpriors, "
            "and no `scatter` or `learn_from`",
            f"write `prior: {family_name}` to learn it from the data, or remove those keys",
            place_of(spec.prior),
        )
    if is_scattered and not (FAMILIES[family_name].scales or outcome.scales):
        raise mistake(
            "under `prior: none` there is no precision, spread or noise for `scatter` to vary",
            f"write `prior: {outcome.families[0]}`, or remove `scatter`",
            place_of(spec.scatter),
        )
    stated = tuple(stated_terms(spec.hyperpriors, table))
    return ModelTemplate(spec, family_name, fixed, formula, scatter, stated)
