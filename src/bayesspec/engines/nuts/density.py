"""A PyMC model's log density at the sampler's coordinates, compiled by nutpie.

nutpie is given a model of one flat vector and a potential, in which the data and their sizes are
empty `pm.Data`, filled in after compiling. So no data reach PyTensor's cache on disk, and one
compilation serves any rows.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, ancestors, clone_replace, graph_replace
from pytensor.graph.traversal import toposort

from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.model.arrays import Array

POINT = "point"

# Compiling takes seconds even from the cache, and `calibrate` and `separately` fit one graph often.
_compiled: dict[Hashable, tuple[Any, Callable]] = {}


@dataclass(frozen=True)
class CompiledDensity:
    model: Any  # for `nutpie.sample`, with the one variable `POINT`
    size: int  # of a point
    parameters: Callable[[NDArray], dict[str, NDArray]]  # at a point


def log_probability(built: pm.Model, variable: Array, value: Array) -> Array:
    """`pm.logp`, which for a censored variable would copy the variables that it depends on."""
    stand_ins = {parent: parent.type() for parent in built.free_RVs if parent is not variable}
    logs = pm.logp(graph_replace(variable, stand_ins, strict=False), value, warn_rvs=False)
    return graph_replace(logs, {new: old for old, new in stand_ins.items()}, strict=False)


def log_density(built: pm.Model, values: Mapping[str, Array]) -> Array:
    """Of the model's variables themselves, untransformed, at the values with their names."""
    given = {variable: values[variable.name] for variable in built.free_RVs}
    at = given | {variable: built.rvs_to_values[variable] for variable in built.observed_RVs}
    terms = [log_probability(built, variable, value) for variable, value in at.items()]
    total = pt.add(*(term.sum() for term in (*terms, *built.potentials)), 0.0)
    return clone_replace(total, given, rebuild_strict=False)


def compile_density(
    built: pm.Model, values: Mapping[str, Array], frame: Coordinates
) -> CompiledDensity:
    """The data go into one vector, since each `pm.Data` lengthens nutpie's compilation."""
    outputs = [log_density(built, values) + frame.log_jacobian, *frame.parameters.values()]
    stated = set(ancestors([*built.basic_RVs, *map(built.rvs_to_values.get, built.observed_RVs)]))
    data = {
        leaf: leaf.get_value() if isinstance(leaf, SharedVariable) else leaf.data
        for leaf in sorted(ancestors(outputs), key=lambda x: getattr(x, "ndim", 0))
        if _is_data(leaf, leaf in stated)
    }
    inputs, sizes = [pt.dvector(POINT), pt.dvector("numbers"), pt.ivector("layout")], list[int]()

    def at_run_time(size: int) -> Array:
        sizes.append(size)
        return inputs[2][len(sizes) - 1]

    parts = {part: (size,) for part, size in zip(frame.parts, frame.sizes, strict=True)}
    pieces = _cut(inputs[0], parts, at_run_time)
    pieces |= _cut(inputs[1], {leaf: np.shape(x) for leaf, x in data.items()}, at_run_time)
    numbers = np.concatenate([*data.values()], axis=None, dtype=float)
    layout = np.array(sizes, np.int32)
    outputs = clone_replace(outputs, pieces, rebuild_strict=False)
    size, names = sum(frame.sizes), [*frame.parameters]
    if (key := (size, _structure(inputs, outputs))) not in _compiled:
        _compiled[key] = _compile(size, inputs, outputs)
    model, parameters = _compiled[key]
    return CompiledDensity(
        model.with_data(numbers=numbers, layout=layout),
        size,
        lambda point: dict(zip(names, parameters(point, numbers, layout), strict=True)),
    )


def _is_data(leaf: Array, is_stated: bool) -> bool:
    """All but the scalars in the formulas of densities, and positions in arrays."""
    if isinstance(leaf, Constant) and isinstance(leaf.type, pt.TensorType):
        return leaf.ndim > 0 or (is_stated and leaf.dtype.startswith("float"))
    return isinstance(leaf, SharedVariable)


def _cut(
    vector: Array, shapes: Mapping[Array, Sequence[int]], at_run_time: Callable[[int], Array]
) -> dict[Array, Array]:
    """Each leaf as the next piece of the vector. Scalars come first, so their places are fixed."""
    pieces, start = {}, 0
    for leaf, shape in shapes.items():
        stop = start + math.prod(shape)
        piece = vector[at_run_time(start) : at_run_time(stop)] if shape else vector[start]
        if piece.broadcastable != leaf.broadcastable:
            axes = zip(leaf.broadcastable, shape, strict=True)
            piece = piece.reshape([1 if is_one else at_run_time(n) for is_one, n in axes])
        pieces[leaf], start = piece.astype(leaf.dtype), stop
    return pieces


def _structure(inputs: Sequence[Array], outputs: Sequence[Array]) -> Hashable:
    """Equal for two graphs that compute the same function of their inputs."""
    number = {variable: position for position, variable in enumerate(inputs)}
    steps = []
    for node in toposort(outputs):
        operands = (x.signature() if isinstance(x, Constant) else number[x] for x in node.inputs)
        steps.append((node.op, *operands))
        number |= {output: len(number) + i for i, output in enumerate(node.outputs)}
    return *(variable.type for variable in inputs), *steps, *map(number.get, outputs)


def _compile(size: int, inputs: Sequence[Array], outputs: Sequence[Array]) -> tuple[Any, Callable]:
    """nutpie's model of the first output, and a function for the others.

    As deterministics, nutpie would keep those in double precision, and through warm-up too.
    """
    with pm.Model(model=None, check_bounds=False) as flat:
        point = pm.Flat(POINT, shape=pm.Data("size", np.array(size)))
        empty = [pm.Data(each.name, np.zeros(0, each.dtype)) for each in inputs[1:]]
        given = dict(zip(inputs, [point, *empty], strict=True))
        pm.Potential("density", graph_replace(outputs[0], given))
    others = pytensor.function(inputs, outputs[1:], mode="NUMBA", on_unused_input="ignore")
    return nutpie.compile_pymc_model(flat), others
