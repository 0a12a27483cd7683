"""The model: rows, a family, a curve and a prior on every parameter."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.model.likelihood.base import ZEROS, Likelihood
from bayesspec.model.likelihood.discrete import Binomial
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.families import FAMILIES, Family
from bayesspec.model.likelihood.levels import Categories
from bayesspec.model.links import of_link
from bayesspec.model.priors.hyperpriors import (
    Hyperpriors,
)
from bayesspec.model.priors.prior import Held, Prior
from bayesspec.model.terms.curve import Curve, Design
from bayesspec.model.terms.row_effect import RowEffect
from bayesspec.model.terms.scatter import SCATTER
from bayesspec.model.traits import Traits, traits_of


@dataclass(frozen=True)
class Model:
    rows: Rows  # including those with no trials or exposure
    outcome: Likelihood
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
        every = replace(self.evidence_of(self.rows, self.design), count=self.rows.count)
        return every.take(self.informative)

    def evidence_of(self, rows: Rows, design: Design) -> Evidence:
        """The likelihood of any rows, such as those of a forecast, each taken once."""
        y, ends = rows.y, None
        if rows.y_high is not None:
            ends = np.where(np.isnan(y), 0, [y, rows.y_high])
            y = np.where(ends[1] > y, self.outcome.within(ends[0], ends[1], rows.size), y)
        parts = y, rows.size, design, ends, self.curve.formulas, self.has_zeros
        return Evidence(self.outcome, self.family, *parts)

    @property
    def has_zeros(self) -> bool:
        return ZEROS in self.priors.scales

    @property
    def has_plain_link(self) -> bool:
        """Whether a true value is just the inverse link of its linear predictor."""
        return not (self.has_zeros or self.outcome.levels)

    @cached_property
    def links(self) -> dict[str, "Model"]:
        """Under `categories`, the binomial model of each, out of the trials left by those before.

        They share the curve's columns, and have parameters of their own.
        """
        if not isinstance(outcome := self.outcome, Categories):
            return {}
        y, found = outcome.observations(self.rows), {}
        for position, size in enumerate(outcome.left(y, self.rows.size)):
            rows = replace(self.rows, outcome="binomial", y=y[position], size=size)
            found[outcome.names[position]] = replace(
                self,
                rows=replace(rows, levels=None, tallies=None),
                outcome=Binomial(),
                priors=of_link(self.priors, outcome.names[:-1], position),
                defaults=of_link(self.defaults, outcome.names[:-1], position),
            )
        return found

    @property
    def parts(self) -> list["Model"]:
        """What engines fit: the links, or else the model itself."""
        return [*self.links.values()] or [self]

    def weights(self, rows: Rows) -> NDArray:
        """How much of the population each row is."""
        return np.where(rows.size > 0, self.outcome.weights(rows.size), 0) * rows.frequencies

    def repeated(self, copies: NDArray) -> "Model":
        """The same model of these rows, each of which now stands for itself alone."""
        rows, learns = replace(self.rows.take(copies), count=None), self.learns
        learns = None if learns is None else learns[copies]
        return replace(self, rows=rows, design=self.design.take(copies), learns=learns)

    @cached_property
    def row_effect(self) -> RowEffect | None:
        """True values less the curve, where they are normal and cannot be integrated out."""
        is_latent = self.family.is_normal_on_link and self.family.log_marginal is None
        scatter = self.evidence.design.formulas.get(SCATTER)
        return RowEffect.of_rows(len(self.informative), scatter) if is_latent else None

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
        return held and not (self.free_scales or self.curve.latents or self.curve.formulas)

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
        curve = self.curve.with_groups_of(rows.table, self.weights(rows))
        return replace(self.with_curve(curve), learned=self.curve)

    def with_curve(self, curve: Curve) -> "Model":
        return replace(self, curve=curve, design=curve.design(self.rows.table))

    def with_priors(self, priors: Hyperpriors) -> "Model":
        return replace(self, priors=priors)
