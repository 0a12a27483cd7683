"""Recast a PyMC model as a density of one vector, with its data held apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, ancestors, clone_replace, vectorize_graph

from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.graph import Graph
from bayesspec.engines.nuts.native import Density, Native
from bayesspec.engines.nuts.transforms import Standardised
from bayesspec.model.arrays import Array


@dataclass(frozen=True)
class Sampler:
    """In its coordinates, 0 is a good start and 1 a moderate step, whatever the data's units."""

    native: Native
    parameters: Callable[[NDArray], dict[str, NDArray]]  # (draw, coordinate) -> each (draw, ...)


def compile_sampler(built: pm.Model, graph: Graph) -> Sampler:
    variables = [built.rvs_to_values[variable] for variable in built.free_RVs]
    starts = [graph.starts[variable.name] for variable in built.free_RVs]
    sizes = [np.size(start) for start, _ in starts]
    centre = np.concatenate([np.ravel(start) for start, _ in starts], dtype=float)
    step = np.concatenate([np.broadcast_to(s, np.size(start)) for start, s in starts], dtype=float)
    rough = Native(_without_data(built.logp(), variables, sizes), Coordinates.scaled(centre, step))
    # Given the scales and correlations, which are the bounded variables, the rest is nearly normal.
    transforms = [built.rvs_to_transforms[variable] for variable in built.free_RVs]
    is_unbounded = np.repeat([t is None or isinstance(t, Standardised) for t in transforms], sizes)
    coordinates = rough.coordinates.rounded(lambda point: rough.evaluate(point)[1], is_unbounded)
    outputs = built.replace_rvs_by_values(list(graph.parameters.values()))
    evaluate = _over_draws(variables, dict(zip(graph.parameters, outputs, strict=True)))

    def parameters(points: NDArray) -> dict[str, NDArray]:
        parts = np.split(coordinates.variables(points), np.cumsum(sizes)[:-1], axis=1)
        return evaluate([p if v.ndim else p[:, 0] for p, v in zip(parts, variables, strict=True)])

    return Sampler(Native(rough.density, coordinates), parameters)


def _without_data(log_density: Array, variables: list[Array], sizes: list[int]) -> Density:
    data = {
        leaf: leaf.get_value(borrow=True) if isinstance(leaf, SharedVariable) else leaf.data
        for leaf in ancestors([log_density])
        if isinstance(leaf, SharedVariable) or _is_constant_data(leaf)
    }
    free, inputs = ([_of_any_size(leaf) for leaf in leaves] for leaves in (variables, data))
    replacements = dict(zip((*variables, *data), (*free, *inputs), strict=True))
    log_density = clone_replace(log_density, replacements, rebuild_strict=False)
    return Density(log_density, free, sizes, inputs, [*data.values()])


def _is_constant_data(leaf: Array) -> bool:
    """Bambi holds its design as constants."""
    return isinstance(leaf, Constant) and np.size(leaf.data) > 1


def _of_any_size(leaf: Array) -> Array:
    return pt.tensor(dtype=leaf.dtype, shape=tuple(1 if n == 1 else None for n in leaf.type.shape))


def _over_draws(
    variables: list[Array], parameters: Mapping[str, Array]
) -> Callable[[list[NDArray]], dict[str, NDArray]]:
    stacked = [pt.tensor(shape=(None, *variable.type.shape)) for variable in variables]
    outputs = vectorize_graph([*parameters.values()], dict(zip(variables, stacked, strict=True)))
    # These few operations on whole arrays run as fast in NumPy, with nothing to compile.
    mode = pytensor.compile.Mode(linker="py", optimizer="minimum_compile")
    function = pytensor.function(stacked, outputs, mode=mode, on_unused_input="ignore")

    def evaluate(draws: list[NDArray]) -> dict[str, NDArray]:
        return {
            name: np.broadcast_to(values, (len(draws[0]), *values.shape[values.ndim - one.ndim :]))
            for (name, one), values in zip(parameters.items(), function(*draws), strict=True)
        }

    return evaluate
