"""Recast a PyMC model as a density of one vector, with its data held apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, ancestors, clone_replace, vectorize_graph

from bayesspec.engines.graph import Graph
from bayesspec.engines.native import Density, for_nutpie
from bayesspec.model.arrays import Array


@dataclass(frozen=True)
class Sampler:
    """On its vector, 0 is a good start and 1 a moderate step, whatever the data's units."""

    compiled: Any
    parameters: Callable[[NDArray], dict[str, NDArray]]  # (draw, coordinate) -> each (draw, ...)


def compile_sampler(built: pm.Model, graph: Graph) -> Sampler:
    variables = [built.rvs_to_values[variable] for variable in built.free_RVs]
    starts = [graph.starts[variable.name] for variable in built.free_RVs]
    sizes = [np.size(start) for start, _ in starts]
    centre = np.concatenate([np.ravel(start) for start, _ in starts], dtype=float)
    step = np.concatenate([np.broadcast_to(s, np.size(start)) for start, s in starts], dtype=float)
    outputs = built.replace_rvs_by_values(list(graph.parameters.values()))
    evaluate = _over_draws(variables, dict(zip(graph.parameters, outputs, strict=True)))

    def parameters(points: NDArray) -> dict[str, NDArray]:
        parts = np.split(centre + step * points, np.cumsum(sizes)[:-1], axis=1)
        return evaluate([p if v.ndim else p[:, 0] for p, v in zip(parts, variables, strict=True)])

    density = _without_data(built.logp(), variables)
    return Sampler(for_nutpie(density, sizes, centre, step), parameters)


def _without_data(log_density: Array, variables: list[Array]) -> Density:
    data = {
        leaf: leaf.get_value(borrow=True) if isinstance(leaf, SharedVariable) else leaf.data
        for leaf in ancestors([log_density])
        if isinstance(leaf, SharedVariable) or _is_constant_data(leaf)
    }
    inputs = [_of_any_size(leaf) for leaf in (*variables, *data)]
    replacements = dict(zip((*variables, *data), inputs, strict=True))
    log_density = clone_replace(log_density, replacements, rebuild_strict=False)
    return Density(
        log_density, inputs[: len(variables)], inputs[len(variables) :], [*data.values()]
    )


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
