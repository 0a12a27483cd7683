"""A PyMC model's log density and its gradient at the sampler's coordinates, as machine code.

Every number that comes from the data is an argument of the compiled function. So none reaches
PyTensor's cache on disk, and one compilation serves any rows and any number of groups.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, ancestors, clone_replace, graph_replace, rewrite_graph
from pytensor.graph.traversal import toposort

from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.model.arrays import Array

# These regroup sums and products, which is slow and undoes the care taken over rounding.
REGROUPING = ["local_greedy_distributor", "local_mul_canonizer", "local_add_canonizer"]

# Optimising a graph takes seconds even when its machine code is cached, and `calibrate` and
# `separately` fit the same graph many times.
_functions: dict[Hashable, Callable] = {}


@dataclass(frozen=True)
class CompiledDensity:
    function: Callable  # (*parts, *data) -> (log density, gradient, *parameters)
    sizes: Sequence[int]  # of the parts of a point
    data: Sequence[NDArray]
    names: Sequence[str]  # of the parameters

    def with_gradient(self, point: NDArray) -> tuple[float, NDArray]:
        try:
            value, gradient, *_ = self._at(point)
        except ZeroDivisionError:  # Compiled code raises it far out, where NumPy would give inf.
            return -np.inf, np.zeros(len(point))
        return float(value), gradient

    def parameters(self, point: NDArray) -> dict[str, NDArray]:
        return dict(zip(self.names, self._at(point)[2:], strict=True))

    def _at(self, point: NDArray) -> list[NDArray]:
        return self.function(*[point[part] for part in self._parts], *self.data)

    @cached_property
    def _parts(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]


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
    outputs = [log_density(built, values) + frame.log_jacobian, *frame.parameters.values()]
    stated = set(ancestors([*built.basic_RVs, *map(built.rvs_to_values.get, built.observed_RVs)]))
    data = {
        leaf: np.asarray(
            leaf.get_value() if isinstance(leaf, SharedVariable) else leaf.data, order="C"
        )
        for leaf in ancestors(outputs)
        if _is_data(leaf, leaf in stated)
    }
    arguments = {leaf: _of_any_size(leaf) for leaf in data}
    outputs = clone_replace(outputs, arguments, rebuild_strict=False)
    key = _structure([*frame.parts, *arguments.values()], outputs)
    if key not in _functions:
        _functions[key] = _compile(frame.parts, [*arguments.values()], outputs)
    return CompiledDensity(_functions[key], frame.sizes, [*data.values()], [*frame.parameters])


def _is_data(leaf: Array, is_stated: bool) -> bool:
    """All but the scalars in the formulas of densities, and positions in arrays."""
    if isinstance(leaf, Constant) and isinstance(leaf.type, pt.TensorType):
        return leaf.ndim > 0 or (is_stated and leaf.dtype.startswith("float"))
    return isinstance(leaf, SharedVariable)


def _of_any_size(leaf: Array) -> Array:
    return pt.tensor(dtype=leaf.dtype, shape=tuple(1 if n == 1 else None for n in leaf.type.shape))


def _structure(inputs: Sequence[Array], outputs: Sequence[Array]) -> Hashable:
    """Equal for two graphs that compute the same function of their inputs."""
    number = {variable: position for position, variable in enumerate(inputs)}
    steps = []
    for node in toposort(outputs):
        operands = (x.signature() if isinstance(x, Constant) else number[x] for x in node.inputs)
        steps.append((node.op, *operands))
        number |= {output: len(number) + i for i, output in enumerate(node.outputs)}
    return *(variable.type for variable in inputs), *steps, *map(number.get, outputs)


def _compile(parts: Sequence[Array], data: Sequence[Array], outputs: Sequence[Array]) -> Callable:
    # Stable forms, such as softplus for log(1 − sigmoid), must come before the gradient is taken.
    rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
    value, *parameters = rewrite_graph(outputs, include=rewrites, exclude=REGROUPING)
    gradient = pt.concatenate(pt.grad(value, list(parts)))
    return pytensor.function(
        [*parts, *data],
        [value, gradient, *parameters],
        mode=pytensor.compile.get_mode("NUMBA").excluding(*REGROUPING),
        on_unused_input="ignore",
        trust_input=True,
    )
