"""Our priors as Bambi's: stock ones wherever a term's prior is its own.

Default priors are independent on orthogonal columns, so on the columns as written they tie terms
together, which Bambi cannot state. Such a term is then a linear function of the variable `basis`.
Each `dist` here takes `dims`, and knows nothing but the PyMC model that Bambi has open.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import bambi
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayesspec.engines.nuts.distributions import NOT_IN_PYMC, in_pymc
from bayesspec.errors import mistake
from bayesspec.model.arrays import Array
from bayesspec.model.priors.prior import Belief, Held, Prior

# Columns of unit size agree to within this, and a weight on one is zero below it.
TOLERANCE = 1e-7


class Described(bambi.Prior):
    """A prior that `dist` makes without arguments. Its name says what it is."""

    def __str__(self) -> str:
        return self.name


def stock(belief: Belief | Sequence[Prior]) -> bambi.Prior:
    if isinstance(belief, Held):
        return linear(f"held at {belief}", np.array([[belief.value]]), lambda: pt.ones(1))
    name, arguments = in_pymc(belief)
    return bambi.Prior(name, dist=NOT_IN_PYMC.get(name), **arguments)


def linear(description: str, weights: NDArray, variable: Callable[[], Array]) -> bambi.Prior:
    """The term is weights · the variable, which is found or made in the open model."""

    def make(label: str, dims: Any = None) -> Array:
        return pm.Deterministic(label, (weights if dims else weights[0]) @ variable(), dims=dims)

    return Described(description, dist=make)


def bends(sd: Belief) -> bambi.Prior:
    """Bambi gives a common term no hyperprior, so this makes its own."""

    def make(label: str, dims: Any = None) -> Array:
        prior = stock(sd)
        sigma = (prior.dist or getattr(pm, prior.name))(f"{label}_sigma", **prior.args)
        return pm.Deterministic(label, sigma * pm.Normal(f"{label}_offset", dims=dims), dims=dims)

    return Described(f"Normal(mu: 0, sigma: {stock(sd)})", dist=make)


def noncentred_student_t(label: str, nu: Array, sigma: Array, dims: Any = None) -> Array:
    return pm.Deterministic(label, sigma * pm.StudentT(f"{label}_offset", nu, dims=dims), dims=dims)


def weights_of(terms: Mapping[str, NDArray], design: NDArray, centred: bool) -> dict[str, NDArray]:
    """For each of Bambi's terms, W such that its coefficients are W · those of our `design`."""
    data = {name: np.reshape(x, (len(design), -1)).astype(float) for name, x in terms.items()}
    if not data:
        return {}
    matrix = np.hstack([*data.values()])
    if centred and "Intercept" in data:
        matrix[:, 1:] -= matrix[:, 1:].mean(axis=0)
    sizes = np.sqrt(np.mean(matrix**2, axis=0))
    weights = np.linalg.lstsq(matrix / sizes, design)[0]
    if np.abs(matrix / sizes @ weights - design).max() > 100 * TOLERANCE:
        raise mistake(
            "Bambi cannot hold this curve in the data's own units without losing its digits",
            "shift its predictors toward zero with `data.define`, or use `pymc`",
        )
    weights = np.where(np.abs(weights) > TOLERANCE, weights, 0) / sizes[:, None]
    ends = np.cumsum([columns.shape[1] for columns in data.values()])
    return dict(zip(data, np.split(weights, ends[:-1]), strict=True))


def own_priors(weights: Mapping[str, NDArray], beliefs: Sequence[Belief]) -> dict[str, bambi.Prior]:
    """The priors of the terms whose coefficients are ours, rescaled, and no other term's."""
    uses = np.sum([np.count_nonzero(own, axis=0) for own in weights.values()], axis=0)
    found = {}
    for name, own in weights.items():
        rows, positions = np.nonzero(own)
        factors = own[rows, positions]
        if len(rows) > len(own) or (uses[positions] > 1).any() or (factors < 0).any():
            continue
        scaled: list[Any] = [beliefs[k].scaled(f) for k, f in zip(positions, factors, strict=True)]
        if len(scaled) == 1:
            found[name] = stock(scaled[0])
        elif len({getattr(belief, "distribution", id(belief)) for belief in scaled}) == 1:
            found[name] = stock(scaled)
    return found
