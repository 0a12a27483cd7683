"""A spec as a `bambi.Model`: one of Bambi's own families, and a formula in the data's columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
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
from bayesspec.engines.nuts.bambi_priors import linear, stock
from bayesspec.engines.nuts.coordinates import DISTANCE, ROWS, standard
from bayesspec.engines.nuts.distributions import fixed_distances
from bayesspec.engines.nuts.formula import FormulaNames
from bayesspec.engines.nuts.obstacles import has_row_term
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.arrays import Array
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS
from bayesspec.model.priors.prior import Held
from bayesspec.model.terms.algebra import Piece, Terms
from bayesspec.model.terms.scatter import SCATTER
from bayesspec.spec.schema import DataSpec


@dataclass(frozen=True)
class BambiFamily:
    name: str
    parent: str = "mu"
    other: str = ""  # Bambi's name for our `precision` or `noise`


# By the link, and whether the family has a precision.
FAMILIES = {
    ("logit", False): BambiFamily("binomial", "p"),
    ("logit", True): BambiFamily("beta_binomial", other="kappa"),
    ("log", False): BambiFamily("poisson"),
    ("log", True): BambiFamily("negativebinomial", other="alpha"),
    ("identity", False): BambiFamily("gaussian", other="sigma"),
}
BERNOULLI = BambiFamily("bernoulli", "p")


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
        has_precision = "precision" in model.family.scales and not has_row_term(model)
        self.family = FAMILIES[model.outcome.link.name, has_precision]
        if self.family.name == "binomial" and (evidence.size == 1).all():
            self.family = BERNOULLI
        low = evidence.y if evidence.ends is None else evidence.ends[0]
        y, size = (
            self.words.column_of(values, getattr(data, key, None), key)
            for key, values in zip(model.outcome.keys, (low, evidence.size), strict=True)
        )
        has_trials = model.outcome.has_trials and self.family is not BERNOULLI
        response = f"p({y}, {size})" if has_trials else y
        terms = self.words.terms(
            curve.formula.common, curve.predictors, curve.common.centred_powers
        )
        latent = self._latent_terms() | self._row_term()
        terms += [*self._offset(size), *(_as_summand(name) for name in latent)]
        other = self._other_formula(size)
        if has_trials:  # A predictor has no default.
            named = re.findall(r"\w+", " ".join([*terms, *other]))
            self.defaults |= {name: x for name, x in ((y, 0), (size, 1)) if name not in named}
        # Bambi's centring would move a smooth's mean over the rows into the intercept.
        smooths = [own for own in evidence.design.loadings if own.index.shape[1] > 1]
        is_centred = all(np.allclose(own.weights.mean(axis=1), 0) for own in smooths)
        self.built = SpecModel(
            bambi.Formula(f"{response} ~ {_sum(terms)}", *other),
            self.words.frame(),
            family=self.family.name,
            priors=latent,
            potentials=[(response, self._ranges)] if evidence.widths.any() else None,
            auto_scale=False,
            center_predictors=is_centred,
            words=self.words,
            defaults=self.defaults,
        )
        priors: dict[str, Any] = self._common_priors(latent)
        if self.family.other:
            priors[self.family.other] = self._other_priors() if other else self._other_prior()
        self.built.set_priors(priors)
        if len(low) == 1 and has_trials:
            self.built.family.transform_backend_kwargs = _unsqueezed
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
        elif "spread" in scales:
            return {"1|row": bambi.Prior("Normal", mu=0, sigma=stock(scales["spread"]))}
        else:
            self.renamed = {"1|row": DISTANCE}
            make, precision = partial(fixed_distances, model), stock(scales["precision"])
            prior = bambi.Prior(model.family_name.title(), dist=make, precision=precision)
        prior.noncentered = False
        return {"1|row": prior}

    def _offset(self, size: str) -> list[str]:
        """One term for all that is known, since Bambi's `predict` mistakes a second."""
        curve, parts = self.model.curve, []
        for node in curve.formula.offsets:
            parts.append(self.words.piece(Piece("power", node), curve.predictors))
            self.defaults |= self.words.means(Piece("power", node))
        if self.model.outcome.link.name == "log" and (self.model.evidence.size != 1).any():
            parts.append(f"log({size})")
            self.defaults[size] = 1.0
        return [f"offset({' + '.join(parts)})"] if parts else []

    def _other_formula(self, size: str) -> list[str]:
        """For `kappa`, `alpha` or `sigma`, if it is not the same in every row."""
        model, scatter, terms = self.model, self.model.curve.scatter, ["1"]
        if scatter:
            own = Terms(True, tuple(dict.fromkeys(column.term for column in scatter.columns)))
            terms = self.words.terms(own, scatter.predictors, may_centre=False)
        if self.family.other == "sigma" and (model.evidence.size != 1).any():
            terms.append(f"offset({'-0.5 * ' * bool(model.outcome.scales)}log({size}))")
            self.defaults[size] = float(np.median(model.evidence.size))
        return [f"{self.family.other} ~ {_sum(terms)}"] if terms[1:] else []

    def _weights(self, parameter: str, design: NDArray, latent: Mapping) -> dict[str, NDArray]:
        part = self.built.parameters[parameter]
        terms = [part.intercept_term, *part.common_terms.values()]
        terms = [term.term for term in terms if term and term.term.name not in latent]
        return bambi_priors.weights_of(terms, design, self.built.center_predictors)

    def _common_priors(self, latent: Mapping) -> dict[str, bambi.Prior]:
        model, beliefs = self.model, self.model.priors.coefficients
        weights = self._weights(self.family.parent, model.evidence.design.matrix, latent)
        priors = bambi_priors.own_priors(weights, beliefs)
        self.weights = {name: weights.pop(name) for name in priors}
        self.in_basis = np.flatnonzero(sum(own.any(axis=0) for own in weights.values())).tolist()
        for name, own in weights.items():
            each = dict.fromkeys(str(beliefs[k]) for k in np.flatnonzero(own.any(axis=0)))
            basis = partial(pymc.basis, model, self.in_basis)
            priors[name] = linear(f"linear in basis ~ {', '.join(each)}", own, basis)
        return priors

    @property
    def _scale(self) -> str | None:
        """Our name for the family's other parameter; a known error has none."""
        names = self.model.outcome.scales if self.family.other == "sigma" else ("precision",)
        return names[0] if names else None

    def _other_prior(self) -> bambi.Prior | float:
        if not self._scale:
            return 1.0
        self.renamed[self.family.other] = self._scale
        belief = self.model.priors.scales[self._scale]
        return belief.value if isinstance(belief, Held) else stock(belief)

    def _other_priors(self) -> dict[str, bambi.Prior]:
        """Its coefficients, from the log of our scale and from those of `scatter`."""
        model, name, columns = (
            self.model,
            self._scale,
            self.model.evidence.design.formulas.get(
                SCATTER, np.zeros((len(self.model.informative), 0))
            ),
        )
        if not name:
            return {"Intercept": stock(Held(0.0))}

        def ours() -> Array:
            others = [pymc.coefficients_of(model, each) for each in model.curve.formulas]
            return pt.concatenate([pt.log(pymc.scale(model, name))[None], *others])

        design = np.column_stack([np.ones(len(columns)), columns])
        typical = f"log({name} ~ {model.priors.scales[name]})"
        varying = f"linear in scatter ~ {model.priors.formulas.get(SCATTER)}"
        return {
            term: linear(typical if term == "Intercept" else varying, own, ours)
            for term, own in self._weights(self.family.other, design, {}).items()
        }

    def _ranges(self, response: Array) -> Array:
        """Bambi has seen each range's low end. This swaps its probability for the range's."""
        ranges, evidence = self.model.evidence.ranges(), self.model.evidence
        assert ranges is not None
        counts = np.zeros((ranges.counts.shape[1], len(evidence.y)), int)
        counts[:, ranges.rows] = ranges.counts.T
        logs = pm.logp(response, counts, warn_rvs=False)[:, ranges.rows]
        padding = np.where(np.isfinite(ranges.log_constants.T), 0, -np.inf)
        return pt.sum(pt.logsumexp(logs + padding, axis=0) - logs[0])


def _sum(terms: list[str]) -> str:
    return " + ".join(terms[1:] if terms[0] == "1" and terms[1:] else terms)


def _as_summand(name: str) -> str:
    if "|" not in name:
        return name
    return f"({'' if name.startswith('1|') else '0 + '}{name.replace('|', ' | ')})"


def _unsqueezed(given: dict[str, Any]) -> dict[str, Any]:
    """Bambi squeezes one row of successes and trials into a vector, and then fails on it."""
    return given | {"observed": given["observed"][:1], "n": given["observed"][1:]}
