"""The `bambi` engine, which builds a real `bambi.Model`.

Bambi's formulas run Python, so it sees only our own design columns, under names that we choose.
"""

from collections.abc import Callable
from typing import Any

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from xarray import DataArray, DataTree

from bayesspec.engines.nuts import engine as nuts
from bayesspec.engines.nuts.graph import Graph, plain_name
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import mistake
from bayesspec.model.arrays import Array
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS
from bayesspec.model.priors.hyperpriors import coefficient_names
from bayesspec.model.priors.prior import Belief
from bayesspec.model.terms.curve import Effect


def fit(model: Model, settings: Settings) -> Posterior:
    return nuts.sample("bambi", lambda graph: build(graph).backend.model, model, settings)


def build(graph: Graph) -> bambi.Model:
    model, formula = graph.model, _Formula(graph)
    formula.add_common_terms()
    formula.add_smooths()
    formula.add_group_terms()
    scales = (*model.family.scales, *model.outcome.scales)
    priors = formula.priors | {name: _scale_prior(graph, name) for name in scales}

    def observe(name: str, eta: Array, dims: Any, **given: Array) -> Array:
        rows = np.zeros(len(model.evidence.y))
        return graph.observe(name, eta + rows, {key: given[key] for key in scales}, dims=dims)

    likelihood = bambi.Likelihood(model.family_name, ["eta", *scales], "eta", dist=observe)
    built = bambi.Model(
        f"{model.outcome.keys[0]} ~ {' + '.join(formula.terms)}",
        pd.DataFrame({model.outcome.keys[0]: model.evidence.y} | formula.columns),
        # The likelihood takes the linear predictor itself, which keeps its digits near 0 and 1.
        family=_Family(model.family_name, likelihood, "identity"),
        priors=priors,
        auto_scale=False,
        noncentered=False,
        center_predictors=False,
        extra_namespace=formula.matrices,
    )
    built.build()
    graph.parameters[COEFFICIENTS] = pt.stack(list(formula.coefficients.values()))
    return built


class _Family(bambi.Family):
    """Bambi's own methods need a stock distribution, so these ask the PyMC model instead."""

    def posterior_predictive(
        self, model: Any, posterior: Any, random_seed: Any, **given: Any
    ) -> Any:
        how = _on_fitted_rows(model, given.get("data"))
        free = [variable.name for variable in model.backend.model.free_RVs]
        drawn = pm.sample_posterior_predictive(
            posterior.dataset, freeze_vars=free, random_seed=random_seed, **how
        )
        return drawn["posterior_predictive"][model.response_term.name]

    def log_likelihood(self, model: Any, posterior: Any, data: Any, **_: Any) -> DataArray:
        tree = DataTree.from_dict({"posterior": posterior.dataset})
        tree = pm.compute_log_likelihood(tree, **_on_fitted_rows(model, data))
        return tree["log_likelihood"][model.response_term.name]


def _on_fitted_rows(model: bambi.Model, data: Any) -> dict[str, Any]:
    if data is not None:
        raise mistake("this model predicts only its fitted rows", "use the spec's `forecast`")
    return {"model": model.backend.model, "progressbar": False}


def _prior(belief: Belief | str, make: Callable[..., Array], **hyperpriors: Any) -> bambi.Prior:
    """Bambi prints the name, and calls `make` with the variable's label to build the model."""
    return bambi.Prior(str(belief), dist=make, **hyperpriors)


def _scale_prior(graph: Graph, parameter: str) -> bambi.Prior:
    belief = graph.model.priors.scales[parameter]
    return _prior(belief, lambda label, **_: graph.scale(label, parameter))


class _Formula:
    """Collects Bambi's terms, with their columns and priors."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.curve, self.design = graph, graph.model.curve, graph.model.evidence.design
        self.terms = ["1" if self.curve.common.has_intercept else "0"]
        self.columns: dict[str, Any] = {}
        self.matrices: dict[str, Any] = {}
        self.priors: dict[str, bambi.Prior] = {}
        self.coefficients: dict[int, Array] = {}
        self.labels: dict[Effect, str] = {}

    def _column(self, kind: str, name: str, values: Any) -> str:
        column = plain_name(f"{kind} {name}", self.columns)
        self.columns[column] = values
        return column

    def add_common_terms(self) -> None:
        for position, name in enumerate(coefficient_names(self.curve)):
            term = "Intercept"
            if position or not self.curve.common.has_intercept:
                term = self._column("basis", name, self.design.matrix[:, position])
                self.terms.append(term)
            self.priors[term] = self._coefficient_prior(position)
        if self.curve.formula.offsets:
            self.terms.append(f"offset({self._column('known', 'part', self.design.offset)})")

    def _coefficient_prior(self, position: int) -> bambi.Prior:
        def make(label: str) -> Array:
            if label == "Intercept":
                sds = {effect: self._sd(effect) for effect in self.curve.group_intercepts}
                self.coefficients[position] = self.graph.intercept(label, sds)
            else:
                self.coefficients[position] = self.graph.coefficients(label, position)
            return self.coefficients[position]

        return _prior(self.graph.model.priors.coefficients[position], make)

    def add_smooths(self) -> None:
        for smooth, basis in zip(self.curve.smooths, self.design.smooths, strict=True):
            name = plain_name(smooth.effect.name, self.matrices)
            self.matrices[name] = basis
            self.terms.append(f"I({name})")
            self.priors[f"I({name})"] = _prior(
                f"normal(0, {self.graph.model.priors.scales[smooth.effect.sd]})",
                lambda label, effect=smooth.effect, **_: self.graph.smooth(label, effect),
            )

    def add_group_terms(self) -> None:
        for grouping, members in zip(self.curve.groupings, self.design.groups, strict=True):
            group = self._column("group", grouping.term.name, pd.Categorical(members.index))
            effects = {}
            for position, effect in enumerate(grouping.effects):
                if position == 0 and grouping.term.varying.has_intercept:
                    varying, term = "1", "1"
                else:
                    varying = self._column("slope", effect.name, members.values[:, position])
                    term = f"0 + {varying}"
                self.terms.append(f"({term} | {group})")
                effects[f"{varying}|{group}"] = effect
                self.labels[effect] = f"{varying}|{group}"
            self.priors |= {label: self._effect_prior(label, effects) for label in effects}

    def _sd(self, effect: Effect) -> Array:
        """Under the name by which Bambi will ask for it."""
        return self.graph.scale(f"{self.labels[effect]}_sigma", effect.sd)

    def _effect_prior(self, own: str, effects: dict[str, Effect]) -> bambi.Prior:
        """A group's effects are made together, when Bambi asks for the first of them."""

        def make(label: str, sigma: Array, dims: Any) -> Array:
            if label not in (made := pm.modelcontext(None).named_vars):
                sds = [self._sd(effect) for effect in effects.values()]
                self.graph.independent_effects([*effects], [*effects.values()], sds, dims=dims)
            return made[label]

        return _prior("Normal", make, sigma=_scale_prior(self.graph, effects[own].sd))
