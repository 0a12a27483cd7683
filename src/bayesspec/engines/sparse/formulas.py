"""The coefficients γ of the formulas for `scatter` and `zeros`, as one vector."""

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.arrays import NUMPY
from bayesspec.model.model import Model


def widths(model: Model) -> list[int]:
    return [len(formula.columns) for formula in model.curve.formulas]


def named(model: Model, gamma: NDArray) -> dict[str, NDArray]:
    """As parameters, from (chain, coefficient). An empty γ gives none."""
    parts = np.split(gamma.T, np.cumsum(widths(model))[:-1]) if gamma.size else ()
    return {formula.name: part for formula, part in zip(model.curve.formulas, parts, strict=False)}


def log_priors(model: Model, gamma: NDArray) -> NDArray:
    """Of each one: (..., coefficient)."""
    priors = model.priors.formulas
    logs = [priors[name].log_density(NUMPY, x) for name, x in named(model, gamma).items()]
    return np.concatenate(logs).T
