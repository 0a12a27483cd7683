"""A spec's `model`, read once; and the model that it gives for any rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.expressions import condition
from bayesspec.data.rows import Rows
from bayesspec.errors import Mistakes, Problem, SpecError, place_of
from bayesspec.language.nodes import Node, Number, Operation
from bayesspec.language.parse import parse
from bayesspec.model.arrays import median
from bayesspec.model.extremes import refuse_extremes
from bayesspec.model.identify import refuse_unidentified, refuse_uninformative
from bayesspec.model.likelihood.base import ZEROS, Likelihood
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.fixed import Fixed, OwnPriors, read_family
from bayesspec.model.likelihood.outcomes import likelihood_of
from bayesspec.model.links import of_links
from bayesspec.model.model import Model
from bayesspec.model.priors.defaults import default_priors
from bayesspec.model.priors.hyperpriors import (
    Hyperpriors,
    apply_stated,
    refuse_overlap_with_joint,
    stated_terms,
    states_intercept,
)
from bayesspec.model.priors.prior import Held, read_prior
from bayesspec.model.terms.algebra import Formula, Term, Terms
from bayesspec.model.terms.columns import Unidentified, source
from bayesspec.model.terms.curve import Curve, fit_curve
from bayesspec.model.terms.formula import read_formula
from bayesspec.model.terms.scatter import fit_parameter_formula, read_parameter_formula
from bayesspec.spec.schema import ModelSpec

# Centres, knots and default priors are those of the table written out in full. Beyond this many
# rows, one with nearly the same shares stands in for it.
MOST_WRITTEN_OUT = 100_000


@dataclass(frozen=True)
class ModelTemplate:
    spec: ModelSpec
    outcome: Likelihood
    family_name: str
    fixed: Fixed | None
    formula: Formula
    formulas: Mapping[str, Terms]  # those of `scatter` and `zeros` that the spec states
    stated: tuple[Term, ...] = ()  # the terms with a prior of their own

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    def learning_rows(self, rows: Rows) -> tuple[NDArray | None, Rows]:
        """Whether each row meets `learn_from`, and the rows to which the curve is fitted."""
        learn_from = self.spec.learn_from
        learns = condition(parse(learn_from), rows.table) if learn_from else None
        index = np.flatnonzero((rows.size > 0) & (True if learns is None else learns))
        return learns, rows if index.size in (0, len(rows)) else rows.take(index)

    def build(self, rows: Rows) -> Model:
        refuse_extremes(rows, self.formula)
        if rows.count is None:
            return self._built(rows).with_every_group()
        model = self._built(rows.repeated(rows.copies(MOST_WRITTEN_OUT)))
        design, learns = model.curve.design(rows.table), self.learning_rows(rows)[0]
        return replace(model, rows=rows, design=design, learns=learns).with_every_group()

    def _built(self, rows: Rows) -> Model:
        learns, known = self.learning_rows(rows)
        if not (self.fixed or (rows.size[slice(None) if learns is None else learns] > 0).any()):
            raise Unidentified(self._without_rows(rows))
        curve = self._curve(known)
        # Only whether there are `zeros` matters to the rows' evidence, which sets the defaults.
        priors = Hyperpriors((), {ZEROS: Held(0.5)} if ZEROS in self.formulas else {}, {})
        if self.fixed:
            curve, priors = self.with_fixed_prior(curve, known)
        parts = rows, self.outcome, self.family_name, curve, curve.design(rows.table)
        model = Model(*parts, priors, priors, bool(self.fixed), learns)
        if self.fixed:
            return model
        if not model.links:
            return self._with_priors(model, known)
        links = {name: self._with_priors(link, known) for name, link in model.links.items()}
        priors = of_links({name: link.priors for name, link in links.items()})
        defaults = of_links({name: link.defaults for name, link in links.items()})
        return replace(model, priors=priors, defaults=defaults)

    def _with_priors(self, model: Model, known: Rows) -> Model:
        refuse_uninformative(model)
        defaults = default_priors(model.evidence, model.curve)
        priors = apply_stated(defaults, self.spec.hyperpriors, model.curve, known.table)
        refuse_overlap_with_joint(priors, self.family, model.curve, self.spec.hyperpriors)
        model = replace(model, priors=priors, defaults=defaults)
        refuse_unidentified(model, self.spec)
        return model

    def with_fixed_prior(self, curve: Curve, rows: Rows) -> tuple[Curve, Hyperpriors]:
        """Where each row has its own, `intercept` and the scale are those of the median row."""
        assert self.fixed is not None
        eta, scale = map(median, self.fixed.of_rows(rows.table))
        if self.fixed.is_for_each_row:
            curve = replace(curve, own_priors=OwnPriors(self.fixed, eta, scale))
        return curve, Hyperpriors((Held(eta),), {self.family.scales[0]: Held(scale)}, {})

    def _curve(self, rows: Rows) -> Curve:
        outcome, family = self.outcome, self.family
        curve = fit_curve(
            self.formula,
            rows.table,
            outcome.weights(rows.size) * rows.frequencies if rows.size.any() else None,
            # Without a learned prior, how trials are divided into rows means nothing.
            merges_alike=outcome.is_total and not family.scales,
            stated=self.stated,
            states_intercept=states_intercept(self.spec.hyperpriors),
        )
        scales = {"scatter": "".join((*family.scales, *outcome.scales)[:1]), ZEROS: ZEROS}
        stated = {"scatter": self.formulas.get("scatter") or self._default_scatter(rows, curve)}
        formulas = (
            fit_parameter_formula(key, terms, scales[key], rows.table)
            for key, terms in {**stated, **self.formulas}.items()
            if terms and terms.terms
        )
        return replace(curve, formulas=tuple(formulas))

    def _default_scatter(self, rows: Rows, curve: Curve) -> Terms | None:
        """Each level of a lone factor has its own noise, as in Welch's test.

        A level whose values are all equal would have none, so then all share one.
        """
        terms, noise = self.formula.common, self.spec.hyperpriors.get("noise")
        is_held = noise is not None and isinstance(read_prior(parse(noise)), Held)
        is_plain = self.outcome.has_noise and self.outcome.link.has_units and rows.y_high is None
        if self.family.scales or not is_plain or is_held or curve.latents or len(terms.terms) != 1:
            return None
        inputs = curve.predictors.read(rows.table, map(source, terms.terms[0].ordered))
        if any(x.ndim == 1 and len(np.unique(x)) > 2 for x in inputs.values()):
            return None
        cells = np.column_stack([x if x.ndim == 1 else x.argmax(axis=1) for x in inputs.values()])
        _, first, level, count = np.unique(cells, True, True, True, axis=0)
        varies = np.bincount(level, rows.y != rows.y[first][level]) > 0
        return terms if varies.any() and varies[count > 2].all() else None

    def _without_rows(self, rows: Rows) -> Problem:
        outcome = self.outcome
        if self.spec.learn_from and rows.size.any():
            fact = f"no row with an outcome meets `{self.spec.learn_from}`"
            return Problem(fact, "loosen `model.learn_from`", place_of(self.spec.learn_from))
        return Problem(f"no row has any {outcome.keys[1]}", f"check `data.{outcome.keys[1]}`")


def _plus(curve: Node, term: Node) -> Node:
    return Operation("+", (curve, term), source=curve.source, start=curve.start, end=curve.end)


def _default_family(spec: ModelSpec, rows: Rows, outcome: Likelihood) -> str:
    """The outcome's first; but `none` for single trials, which cannot show how rows differ.

    Without a curve, labels that repeat suggest that trials were meant to be counted by them.
    """
    table, usual = rows.table, outcome.families[0]
    is_meant = spec.scatter or {*spec.hyperpriors} & {*FAMILIES[usual].scales}
    if is_meant or not (outcome.keys[1] == "trials" and rows.size.max() == 1):
        return usual

    def groups_trials(name: str) -> bool:
        if table.is_numeric(name) or name == table.spelling(spec.separately or ""):
            return False
        labels = table.labels(name)
        return len({*zip(labels, rows.y > 0, strict=True)}) > len({*labels}) > 1

    return usual if spec.curve.strip() == "1" and any(map(groups_trials, table.names)) else "none"


def read_template(spec: ModelSpec, rows: Rows, more: Sequence[Node] = ()) -> ModelTemplate:
    """`more` are further terms for the curve."""
    mistakes, outcome, table = Mistakes(), likelihood_of(rows, spec.likelihood), rows.table
    with mistakes.noted():
        family_name, fixed = read_family(
            spec.prior or _default_family(spec, rows, outcome), outcome
        )
    with mistakes.noted():
        formula = read_formula(reduce(_plus, more, parse(spec.curve)), table)
    formulas: dict[str, Terms] = {}
    for key, text in (("scatter", spec.scatter), (ZEROS, spec.zeros)):
        with mistakes.noted():
            formulas |= {key: read_parameter_formula(key, parse(text), table)} if text else {}
    mistakes.raise_any()
    stated = tuple(stated_terms(spec.hyperpriors, table))
    template = ModelTemplate(spec, outcome, family_name, fixed, formula, formulas, stated)
    for problem in _mismatches(template, rows):
        raise SpecError(problem)
    return template


def _mismatches(template: ModelTemplate, rows: Rows) -> Iterator[Problem]:
    """Keys that make no sense together."""
    spec, outcome, family = template.spec, template.outcome, template.family
    is_scattered = "scatter" in template.formulas and bool(template.formulas["scatter"].terms)
    has_more = parse(spec.curve) != Number(1) or spec.hyperpriors or is_scattered
    if template.fixed and (has_more or spec.learn_from or spec.zeros):
        yield Problem(
            f"`{spec.prior}` is fixed, so it can have no curve and no hyperpriors, "
            "and no `scatter`, `zeros` or `learn_from`",
            f"write `prior: {template.family_name}` to learn it, or remove those keys",
            place_of(spec.prior),
        )
    if is_scattered and not (family.scales or outcome.has_noise):
        yield Problem(
            "this model has no precision, spread or noise for `scatter` to vary",
            f"write `prior: {outcome.families[0]}`, or " * (len(outcome.families) > 1)
            + "remove `scatter`",
            place_of(spec.scatter),
        )
    if spec.zeros and not outcome.takes_zeros:
        remedy = "for amounts that are often zero, add `likelihood: gamma` or `log-normal`; for "
        remedy += "effects that are often null, give `data.se`"
        fact = f"the likelihood `{outcome.name}` cannot have `zeros`"
        yield Problem(fact, remedy if outcome.has_noise else "remove it", place_of(spec.zeros))
    if spec.zeros and outcome.is_gaussian and not family.scales:
        fact = "`zeros` says that some true values are null, so the others need a prior"
        yield Problem(fact, f"write `prior: {outcome.families[0]}`", place_of(spec.prior))
    if rows.count is not None and family.log_marginal is None:
        yield Problem(
            f"under `{template.family_name}` each row's true value is sampled, so no row can "
            "stand for several",
            f"write `prior: {outcome.families[0]}`, or list the rows one by one without `count`",
            place_of(spec.prior),
        )
    if outcome.is_total and outcome.levels and "joint" in spec.hyperpriors:
        fact = "each of the `categories` has parameters of its own, which `joint` cannot tie"
        yield Problem(fact, "remove `joint`", place_of(spec.hyperpriors["joint"]))
