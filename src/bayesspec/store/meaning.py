"""What gives a fit's draws their meaning, as plain lists and numbers, and the model they restore.

A spec says which terms there are. Everything that was then learned from the rows or left to a
default is stored: centres, the transform to the data's units, knots, levels, typical values and
every prior. So a later release may choose any of these otherwise, and a folder means what it did.
"""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.rows import Rows
from bayesspec.model.model import Model
from bayesspec.model.priors.distributions import DISTRIBUTIONS, SIGNED_ARGUMENTS
from bayesspec.model.priors.hyperpriors import Hyperpriors, Joint
from bayesspec.model.priors.prior import Belief, Held, Prior
from bayesspec.model.template import MOST_WRITTEN_OUT, ModelTemplate
from bayesspec.model.terms.algebra import Piece
from bayesspec.model.terms.columns import Predictors, columns_of
from bayesspec.model.terms.curve import Curve, fit_curve
from bayesspec.model.terms.latent import LatentTerm
from bayesspec.model.terms.scatter import COEFFICIENTS_OF, ParameterFormula, fit_parameter_formula

type Meaning = dict[str, Any]


def meaning_of(model: Model) -> Meaning:
    curve = model.learned or model.curve
    return {
        "predictors": _of_predictors(curve.predictors),
        "columns": [column.name for column in curve.common.columns],
        "centred_powers": curve.common.centred_powers,
        "common": _arrays(curve.common),
        "latents": [_of_latent(term) for term in curve.latents],
        "updated": model.learned and [_of_latent(term) for term in model.curve.latents],
        **{formula.key: _of_formula(formula) for formula in curve.formulas},
        "priors": _of_priors(model.priors),
        "defaults": _of_priors(model.defaults),
    }


def restored(template: ModelTemplate, rows: Rows, meaning: Meaning) -> Model:
    """The model that `meaning` was taken from. No default is chosen, and no model is refused."""
    learns, known = template.learning_rows(rows)
    known = known if known.count is None else known.repeated(known.copies(MOST_WRITTEN_OUT))
    curve = _curve(template, known, meaning)
    curve = template.with_fixed_prior(curve, known)[0] if template.fixed else curve
    priors, defaults = _priors(meaning["priors"]), _priors(meaning["defaults"])
    if _parameters(priors) != _parameters(defaults):
        raise ValueError("the stored priors and their defaults are of different parameters")
    design, is_fixed = curve.design(rows.table), bool(template.fixed)
    model = Model(
        rows,
        template.outcome,
        template.family_name,
        curve,
        design,
        priors,
        defaults,
        is_fixed,
        learns,
    )
    if not meaning.get("updated"):  # Before format 3, no group was.
        return model
    model = model.with_every_group()
    return model.with_curve(_with_latents(model.curve, meaning["updated"]))


def _curve(template: ModelTemplate, rows: Rows, meaning: Meaning) -> Curve:
    curve = fit_curve(template.formula, rows.table)
    predictors = _predictors(curve.predictors, meaning["predictors"])
    columns = tuple(columns_of(curve.formula.common, predictors.levels))
    if [column.name for column in columns] != meaning["columns"]:
        raise ValueError("the stored coefficients are those of other columns")
    common = replace(curve.common, columns=columns, centred_powers=meaning["centred_powers"])
    keys = [key for key in COEFFICIENTS_OF if meaning.get(key)]
    return replace(
        _with_latents(curve, meaning["latents"]),
        predictors=predictors,
        common=_with_arrays(common, meaning["common"]),
        formulas=tuple(_formula(template, rows, key, meaning[key]) for key in keys),
    )


def _arrays(part: Any) -> Meaning:
    """A dataclass's arrays, and those of any of its fields that holds nothing else."""
    found: Meaning = {}
    for field in fields(part):
        value = getattr(part, field.name)
        if isinstance(value, np.ndarray):
            found[field.name] = value.tolist()
        elif is_dataclass(value) and all(
            isinstance(getattr(value, inner.name), np.ndarray) for inner in fields(value)
        ):
            found[field.name] = _arrays(value)
    return found


def _with_arrays(part: Any, stored: Meaning) -> Any:
    def like(own: Any, values: Any) -> Any:
        return _with_arrays(own, values) if is_dataclass(own) else _like(own, values)

    return replace(part, **{name: like(getattr(part, name), x) for name, x in stored.items()})


def _like(own: NDArray, values: Any) -> NDArray:
    array = np.array(values, own.dtype).reshape(own.shape)
    if not np.isfinite(array).all():
        raise ValueError("a stored number is not finite")
    return array[()]


def _label(piece: Piece) -> str:
    return f"factor({piece.name})" if piece.kind == "levels" else piece.name


def _of_predictors(predictors: Predictors) -> Meaning:
    def named(values: Mapping[Piece, Any]) -> Meaning:
        return {_label(piece): np.asarray(own).tolist() for piece, own in values.items()}

    return {
        "levels": {_label(piece): list(own) for piece, own in predictors.levels.items()},
        "means": named(predictors.means),
        "typical": named(predictors.typical),
        "knots": named(predictors.knots),
        "column_means": dict(predictors.column_means),
    }


def _predictors(own: Predictors, stored: Meaning) -> Predictors:
    def numbers(part: str) -> dict[Piece, NDArray]:
        return {key: _like(x, stored[part][_label(key)]) for key, x in getattr(own, part).items()}

    if any(sorted(stored["levels"][_label(key)]) != sorted(x) for key, x in own.levels.items()):
        raise ValueError("the stored levels are not those of the data")
    return replace(
        own,
        levels={piece: tuple(stored["levels"][_label(piece)]) for piece in own.levels},
        means=numbers("means"),
        typical=numbers("typical"),
        knots=numbers("knots"),
        column_means={name: _finite(stored["column_means"][name]) for name in own.column_means},
    )


def _of_latent(term: LatentTerm) -> Meaning:
    units = {effect.name: effect.unit for effect in term.effects}
    return {"levels": list(term.levels), "units": units, "arrays": _arrays(term)}


def _with_latents(curve: Curve, stored: list[Meaning]) -> Curve:
    pairs = zip(curve.latents, stored, strict=True)
    return replace(curve, latents=tuple(_latent(term, own) for term, own in pairs))


def _latent(term: LatentTerm, stored: Meaning) -> LatentTerm:
    if sorted(stored["levels"]) != sorted(term.levels):
        raise ValueError(f"the stored groups of {term.name} are not those of the data")
    effects = tuple(replace(one, unit=_positive(stored["units"][one.name])) for one in term.effects)
    term = replace(term, levels=tuple(stored["levels"]), effects=effects)
    return _with_arrays(term, stored["arrays"])


def _of_formula(formula: ParameterFormula) -> Meaning:
    predictors = _of_predictors(formula.predictors)
    return {"scale": formula.scale, "predictors": predictors, "arrays": _arrays(formula)}


def _formula(template: ModelTemplate, rows: Rows, key: str, stored: Meaning) -> ParameterFormula:
    """One that the spec does not state is the curve's own terms."""
    terms = template.formulas.get(key) or template.formula.common
    formula = fit_parameter_formula(key, terms, stored["scale"], rows.table)
    formula = replace(formula, predictors=_predictors(formula.predictors, stored["predictors"]))
    return _with_arrays(formula, stored["arrays"])


def _of_priors(priors: Hyperpriors) -> Meaning:
    joint = priors.joint
    return {
        "coefficients": [*map(_of_belief, priors.coefficients)],
        "scales": {name: _of_belief(belief) for name, belief in priors.scales.items()},
        "correlations": dict(priors.correlations),
        "joint": joint and [_of_belief(joint.mean), _of_belief(joint.sd), joint.lkj],
        "stated": sorted(priors.stated),
        **{name: _of_belief(prior) for name, prior in priors.formulas.items()},
    }


def _priors(stored: Meaning) -> Hyperpriors:
    joint, names = stored["joint"], tuple(COEFFICIENTS_OF.values())
    if joint is not None:
        joint = Joint(_prior(joint[0]), _scale(joint[1]), _positive(joint[2]))
    return Hyperpriors(
        coefficients=tuple(map(_belief, stored["coefficients"])),
        scales={name: _scale(belief) for name, belief in stored["scales"].items()},
        correlations={name: _positive(shape) for name, shape in stored["correlations"].items()},
        joint=joint,
        stated=frozenset(stored["stated"]),
        formulas={name: _prior(x) for name, x in stored.items() if x and name.startswith(names)},
    )


def _parameters(priors: Hyperpriors) -> tuple[int, set[str]]:
    return len(priors.coefficients), {*priors.scales, *priors.correlations}


def _of_belief(belief: Belief) -> Any:
    """A held value; or a factor, and the distribution that it multiplies, with its arguments."""
    if isinstance(belief, Held):
        return belief.value
    return [belief.factor, belief.distribution, *belief.arguments]


def _belief(stored: Any) -> Belief:
    return _prior(stored) if isinstance(stored, list) else Held(_finite(stored))


def _scale(stored: Any) -> Belief:
    belief = _belief(stored)
    if (belief.value if isinstance(belief, Held) else belief.bounds[0]) < 0:
        raise ValueError("a stored prior lets a scale be negative")
    return belief


def _prior(stored: list[Any]) -> Prior:
    factor, distribution, *given = stored
    named = zip(DISTRIBUTIONS[distribution].arguments, given, strict=True)
    arguments = (_finite(x) if name in SIGNED_ARGUMENTS else _positive(x) for name, x in named)
    prior = Prior(distribution, tuple(arguments), _positive(factor))
    if prior.bounds[0] >= prior.bounds[1]:
        raise ValueError("a stored prior allows no value")
    return prior


def _finite(stored: float) -> float:
    if not math.isfinite(stored):
        raise ValueError("a stored number is not finite")
    return float(stored)


def _positive(stored: float) -> float:
    if _finite(stored) <= 0:
        raise ValueError("a stored number is not above zero")
    return float(stored)
