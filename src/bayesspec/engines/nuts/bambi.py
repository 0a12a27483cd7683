"""A spec as a `bambi.Model`: one of Bambi's own families, and a formula in the data's columns."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayesspec.engines.nuts import bambi_priors, engine, pymc
from bayesspec.engines.nuts.bambi_model import SpecModel
from bayesspec.engines.nuts.bambi_priors import Described, linear, stock
from bayesspec.engines.nuts.bambi_response import Response
from bayesspec.engines.nuts.coordinates import DISTANCE, ROWS, standard
from bayesspec.engines.nuts.distributions import LINKS, fixed_distances
from bayesspec.engines.nuts.formula import FormulaNames
from bayesspec.engines.nuts.obstacles import bambi_family, has_row_term
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.arrays import Array
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.levels import Rating
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS
from bayesspec.model.priors.prior import Held
from bayesspec.model.terms.algebra import Piece, Terms
from bayesspec.model.terms.scatter import ParameterFormula
from bayesspec.spec.schema import DataSpec

# Bambi's `fit` keeps no variable that has a parameter's name and follows from others.
THRESHOLD_ALIAS = "cutpoint"


def fit(model: Model, settings: Settings) -> Posterior:
    return engine.sample("bambi", target, model, settings)


def build(model: Model, data: DataSpec | None = None) -> bambi.Model:
    """`data` has the names of the outcome's columns."""
    return Translation(model, data).built


def target(model: Model) -> engine.Target:
    made = Translation(model)
    return engine.Target(made.built.backend.model, made.read, has_row_term(model))


class Translation:
    """The Bambi model, and how its variables follow from those of the other engines."""

    def __init__(self, model: Model, data: DataSpec | None = None) -> None:
        self.model, evidence, curve = model, model.evidence, model.curve
        self.words = FormulaNames(model.rows.table.take(model.informative))
        self.renamed: dict[str, str] = {}  # Bambi's name for each of the sampler's values
        self.weights: dict[str, NDArray] = {}  # of the common terms with priors of their own
        self.in_basis: list[int] = []
        self.defaults: dict[str, float] = {}
        self.family, response = bambi_family(model), Response(model, self.words, data)
        y, size = response.y, response.size
        terms = self.words.terms(
            curve.formula.common, curve.predictors, curve.common.centred_powers
        )
        latent = self._latent_terms() | self._row_term()
        terms += [*self._offset(size), *(_as_summand(name) for name in latent)]
        if model.outcome.levels:  # The thresholds stand for an intercept.
            terms[0] = "0"
        others = self._other_formula(size) | self._psi_formula()
        if response.has_trials:  # A predictor has no default.
            named = re.findall(r"\w+", " ".join([*terms, *others.values()]))
            self.defaults |= {name: x for name, x in ((y, 0), (size, 1)) if name not in named}
        # Bambi's centring would move a smooth's mean over the rows into the intercept.
        smooths = [own for own in evidence.design.loadings if own.index.shape[1] > 1]
        is_centred = all(np.allclose(own.weights.mean(axis=1), 0) for own in smooths)
        self.built = SpecModel(
            bambi.Formula(
                f"{response.text} ~ {_sum(terms)}", *(f"{k} ~ {x}" for k, x in others.items())
            ),
            self.words.frame(),
            family=response.family,
            priors=latent,
            potentials=response.potentials or None,
            auto_scale=False,
            center_predictors=is_centred and not model.outcome.levels,
            words=self.words,
            defaults=self.defaults,
        )
        self.built.set_priors(self._common_priors(latent) | self._other_priors(others))
        if model.outcome.levels:
            self.built.set_alias({"threshold": THRESHOLD_ALIAS})
        self.built.build()

    def read(self, values: Mapping[str, Array]) -> dict[str, Array]:
        found = pymc.named(self.model, values, self.in_basis)
        found |= {name: values[ours] for name, ours in self.renamed.items()}
        for name, weights in self.weights.items():
            own = weights @ values[COEFFICIENTS]
            found[name] = own if self.built.backend.model[name].ndim else own[0]
        return found

    def _latent_terms(self) -> dict[str, bambi.Prior]:
        priors, curve = {}, self.model.curve
        for term in curve.latents:
            for position, effect in enumerate(term.effects):
                name = self.words.effect(term, position, curve.predictors)
                sd = self.model.priors.scales[effect.sd]
                if term.by:
                    name = f"{name}|{self.words.groups(term)}"
                    priors[name] = bambi.Prior("Normal", mu=0, sigma=stock(sd))
                else:
                    priors[name] = bambi_priors.bends(sd)
                self.renamed |= {
                    f"{name}_sigma": effect.sd,
                    f"{name}_offset": standard(effect.name),
                }
        return priors

    def _row_term(self) -> dict[str, bambi.Prior]:
        """Each row's true value, less its curve."""
        model, scales = self.model, self.model.priors.scales
        if not has_row_term(model):
            return {}
        names = [" ".join(id_) for id_ in model.rows.ids[model.informative]]
        self.words.columns["row"] = pd.Categorical(names, names, ordered=True)
        self.renamed |= {"1|row_sigma": "spread", "1|row_offset": standard(ROWS)}
        if "nu" in scales:
            self.renamed["1|row_nu"] = "nu"
            given = {"nu": stock(scales["nu"]), "sigma": stock(scales["spread"])}
            prior = bambi.Prior("StudentT", dist=bambi_priors.noncentred_student_t, **given)
        elif "spread" in scales and not model.is_fixed:
            return {"1|row": bambi.Prior("Normal", mu=0, sigma=stock(scales["spread"]))}
        else:
            self.renamed, name = {"1|row": DISTANCE}, model.family.scales[0]
            make = partial(fixed_distances, model)
            prior = bambi.Prior(model.family_name.title(), dist=make, **{name: stock(scales[name])})
        prior.noncentered = False
        return {"1|row": prior}

    def _offset(self, size: str) -> list[str]:
        """One term for all that is known, since Bambi's `predict` mistakes a second."""
        curve, parts = self.model.curve, []
        for node in curve.formula.offsets:
            parts.append(self.words.piece(Piece("power", node), curve.predictors))
            self.defaults |= self.words.means(Piece("power", node))
        if curve.own_priors:
            parts.append(self.words.new_column("prior_offset", self.model.evidence.design.offset))
        outcome, sizes = self.model.outcome, self.model.evidence.size
        if outcome.is_count and not outcome.has_trials and (sizes != 1).any():
            parts.append(f"log({size})")
            self.defaults[size] = 1.0
        return [f"offset({' + '.join(parts)})"] if parts else []

    def _terms_of(self, formula: ParameterFormula | None) -> list[str]:
        if not formula:
            return ["1"]
        own = Terms(True, tuple(dict.fromkeys(column.term for column in formula.columns)))
        return self.words.terms(own, formula.predictors, may_centre=False)

    def _other_formula(self, size: str) -> dict[str, str]:
        """For `kappa`, `alpha` or `sigma`, unless it is our own scale and the same in every row."""
        model, terms = self.model, self._terms_of(self.model.curve.scatter)
        if not model.outcome.is_discrete and (model.evidence.size != 1).any():
            factor = f"{-self.family.power / 2:g} * " * model.outcome.has_noise
            terms.append(f"offset({factor}log({size}))")
            self.defaults[size] = float(np.median(model.evidence.size))
        return {self.family.other: _sum(terms)} if terms[1:] or self.family.power != 1 else {}

    def _psi_formula(self) -> dict[str, str]:
        return {"psi": _sum(self._terms_of(self._formula(ZEROS)))} if self.model.has_zeros else {}

    def _formula(self, scale: str) -> ParameterFormula | None:
        return next((each for each in self.model.curve.formulas if each.scale == scale), None)

    def _weights(self, parameter: str, design: NDArray, latent: Mapping) -> dict[str, NDArray]:
        part = self.built.parameters[parameter]
        has_intercept = part.intercept_term or self.model.outcome.levels
        columns = {"Intercept": np.ones(len(design))} if has_intercept else {}
        terms = (term.term for term in part.common_terms.values())
        columns |= {term.name: term.data for term in terms if term.name not in latent}
        return bambi_priors.weights_of(columns, design, self.built.center_predictors)

    def _common_priors(self, latent: Mapping) -> dict[str, bambi.Prior]:
        model, beliefs = self.model, self.model.priors.coefficients
        weights = self._weights(self.family.parent, model.evidence.design.matrix, latent)
        priors = bambi_priors.own_priors(weights, beliefs)
        if model.outcome.levels:
            priors.pop("Intercept", None)
        self.weights = {name: weights.pop(name) for name in priors}
        self.in_basis = np.flatnonzero(sum(own.any(axis=0) for own in weights.values())).tolist()
        basis = partial(pymc.basis, model, self.in_basis)
        if model.outcome.levels:
            priors["threshold"] = self._thresholds(weights.pop("Intercept")[0], basis)
        for name, own in weights.items():
            each = dict.fromkeys(str(beliefs[k]) for k in np.flatnonzero(own.any(axis=0)))
            priors[name] = linear(f"linear in basis ~ {', '.join(each)}", own, basis)
        return priors

    def _thresholds(self, intercept: NDArray, basis: Callable[[], Array]) -> bambi.Prior:
        """Our cutpoints, whose mean is zero, less the curve where every predictor is zero."""
        model, outcome = self.model, self.model.outcome
        assert isinstance(outcome, Rating)

        def make(label: str, dims: Any = None) -> Array:
            cuts = outcome.cuts({name: pymc.scale(model, name) for name in outcome.scales})
            return pm.Deterministic(label, pt.stack(cuts) - pt.sum(intercept * basis()), dims=dims)

        gaps = dict.fromkeys(str(model.priors.scales[name]) for name in outcome.scales)
        return Described(", ".join(["linear in basis", *(f"gap ~ {x}" for x in gaps)]), dist=make)

    def _other_priors(self, formulas: Collection[str]) -> dict[str, Any]:
        """Of the family's parameters beside its parent."""
        model, other, priors = self.model, self.family.other, dict[str, Any]()
        ours = model.family.scales if model.outcome.is_discrete else model.outcome.scales
        if other and not ours:  # a known error
            return {other: {"Intercept": stock(Held(0.0))} if other in formulas else 1.0}
        # Any further parameter, such as `nu`, has our name.
        for theirs, name in zip((other, *ours[1:]), ours, strict=True) if other else ():
            if theirs in formulas:
                priors[theirs] = self._formula_priors(theirs, name, "log", self.family.power)
            else:
                self.renamed[theirs], belief = name, model.priors.scales[name]
                priors[theirs] = belief.value if isinstance(belief, Held) else stock(belief)
        if model.has_zeros:
            priors["psi"] = self._formula_priors("psi", ZEROS, "logit", -1)
        return priors

    def _formula_priors(
        self, parameter: str, scale: str, link: str, factor: float
    ) -> dict[str, bambi.Prior]:
        """On its link, the parameter is `factor` times our scale, with any formula of that."""
        model, formula = self.model, self._formula(scale)

        def ours() -> Array:
            typical = LINKS[link](pymc.scale(model, scale))[None]
            rest = [pymc.coefficients_of(model, formula)] if formula else []
            return pt.concatenate([typical, *rest])

        columns = [model.evidence.design.formulas[formula.name]] if formula else []
        design = factor * np.column_stack([np.ones(len(model.informative)), *columns])
        typical = f"{factor:g} " * (factor != 1) + f"{link}({scale} ~ {model.priors.scales[scale]})"
        varying = formula and f"linear in {formula.name} ~ {model.priors.formulas[formula.name]}"
        return {
            term: linear(varying if varying and term != "Intercept" else typical, own, ours)
            for term, own in self._weights(parameter, design, {}).items()
        }


def _sum(terms: list[str]) -> str:
    return " + ".join(terms[1:] if terms[0] == "1" and terms[1:] else terms)


def _as_summand(name: str) -> str:
    if "|" not in name:
        return name
    return f"({'' if name.startswith('1|') else '0 + '}{name.replace('|', ' | ')})"
