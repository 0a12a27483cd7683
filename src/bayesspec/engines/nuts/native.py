"""Machine code for a log density and its gradient, in the form that nutpie calls.

`nutpie.compile_pymc_model` optimises the graph and compiles a wrapper on every run, which takes
seconds even with a warm cache. Here the finished function is cached under the graph's own
fingerprint, and takes every size and number at run time, so one compilation serves any data.
"""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from itertools import batched
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import types
from numpy.typing import NDArray
from nutpie.compile_pymc import CompiledPyMCModel, address_as_void_pointer
from pytensor.graph import Constant, rewrite_graph
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import compile_numba_function_src

from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.model.arrays import Array

POINT = "point"
_DOUBLES = types.CPointer(types.double)
_DENSITY = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
_STORE = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)
# These regroup sums and products, which is slow and undoes the care taken over rounding.
_REGROUPING = ["local_greedy_distributor", "local_mul_canonizer", "local_add_canonizer"]

# Only positions in `table` and dtypes are filled in: nothing here comes from a spec.
# A positive status tells nutpie that the point is outside the density's domain.
_ENTRY = """
def entry(size, point, gradient, height, user_data):
    table = carray(user_data, {slots}, np.int64)
    centre, step, axes, gains = {coordinates}
    moved = centre + step * (carray(point, size) + (axes @ carray(point, size) * gains) @ axes)
    try:
        value, slope = density({arguments})
    except Exception:
        return 1
    slope = slope * step
    carray(height, ())[()] = value
    carray(gradient, size)[:] = slope + (axes @ slope * gains) @ axes
    return 0 if np.isfinite(height[0] + slope.sum()) else 4
"""

_entries: dict[str, Any] = {}


@dataclass(frozen=True)
class Density:
    """A log density of scalar and vector `variables`, given `inputs` that hold `data`."""

    log_density: Array
    variables: Sequence[Array]
    sizes: Sequence[int]
    inputs: Sequence[Array]
    data: Sequence[NDArray]


@dataclass(frozen=True)
class Native:
    """The density as a function of a point in `coordinates`."""

    density: Density
    coordinates: Coordinates

    def evaluate(self, point: NDArray) -> tuple[float, NDArray]:
        """The log density and its gradient."""
        gradient, height = np.full(len(point), np.nan), np.full(1, np.nan)
        entry, table, _ = self._bound
        arrays = (np.ascontiguousarray(point, float), gradient, height)
        pointers = (array.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for array in arrays)
        entry.ctypes(len(point), *pointers, table.ctypes.data)
        return float(height[0]), gradient

    def for_nutpie(self) -> Any:
        entry, table, arrays = self._bound
        size = len(self.coordinates.centre)
        return CompiledPyMCModel(
            dims={},
            compiled_logp_func=entry,
            compiled_expand_func=_store(),
            initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
            shared_data=dict(enumerate(arrays)),  # Keeps alive what the table points to.
            shared_var_keys={},
            user_data=table,
            n_expanded=size,
            shape_info=([POINT], [slice(size)], [(size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=size,
            _shapes={POINT: (size,)},
            _coords={},
        )

    @cached_property
    def _bound(self) -> tuple[Any, NDArray, list[NDArray]]:
        """The compiled function, the table of sizes and addresses that it reads, and the arrays."""
        density, frame = self.density, self.coordinates
        given = (frame.centre, frame.step, frame.axes, frame.gains, *density.data)
        arrays = [np.require(values, requirements="C") for values in given]
        table, readers = [0, *np.cumsum(density.sizes)], []
        for values in arrays:
            shape = "".join(f"table[{len(table) + 1 + axis}], " for axis in range(values.ndim))
            readers.append(f"carray(pointer(table[{len(table)}]), ({shape}), np.{values.dtype})")
            table += [values.ctypes.data, *values.shape]
        arguments = [
            f"moved[table[{i}] : table[{i + 1}]]" + ".reshape(())" * (variable.ndim == 0)
            for i, variable in enumerate(density.variables)
        ]
        # numba cannot read a tuple of more than 30 items written in one piece.
        tuples = " + ".join(f"({', '.join(few)},)" for few in batched(arguments + readers[4:], 25))
        source = _ENTRY.format(
            slots=len(table), coordinates=", ".join(readers[:4]), arguments=tuples
        )
        return _entry(source, density), np.array(table, np.int64), arrays


def _entry(source: str, density: Density) -> Any:
    key = _fingerprint(source, density)
    if key not in _entries:
        names = {"np": np, "carray": numba.carray, "pointer": address_as_void_pointer}
        names |= {"density": _on_demand(density), "__name__": __name__}
        function = compile_numba_function_src(source, "entry", names, cache_key=key)
        # With fastmath, a cold and a warm cache give gradients that differ in their last digits.
        with pytensor.config.change_flags(numba__fastmath=False):
            _entries[key] = numba.cfunc(_DENSITY, cache=True)(function)
    return _entries[key]


def _on_demand(density: Density) -> Callable:
    """A function for numba to call, whose graph is optimised only if the cache misses."""
    optimised = cache(lambda: _with_gradient(density))

    def stand_in(arguments: Any) -> None: ...

    @numba.extending.overload(stand_in)
    def _(arguments):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature.
        compiled = optimised()
        return lambda arguments: compiled(*arguments)

    return stand_in


def _with_gradient(density: Density) -> Any:
    rewrites = ["canonicalize", "local_remove_check_parameter"]
    height = rewrite_graph(density.log_density, include=rewrites, exclude=_REGROUPING)
    slopes = pt.grad(height, list(density.variables), disconnected_inputs="ignore")
    function = pytensor.function(
        [*density.variables, *density.inputs],
        [height, pt.concatenate([slope.ravel() for slope in slopes])],
        mode=pytensor.compile.get_mode("NUMBA").excluding(*_REGROUPING),
        on_unused_input="ignore",
    )
    return function.vm.jit_fn


def _fingerprint(source: str, density: Density) -> str:
    inputs = [*density.variables, *density.inputs]
    number = {variable: i for i, variable in enumerate(inputs)}
    parts: list[Any] = [source, pytensor.__version__, [str(variable.type) for variable in inputs]]
    for node in toposort([density.log_density]):
        operands = [
            repr(np.asarray(v.data).tolist()) if isinstance(v, Constant) else number[v]
            for v in node.inputs
        ]
        properties = str(getattr(node.op, "_props", tuple)())
        parts.append((str(node.op), properties, operands, [str(v.type) for v in node.outputs]))
        number |= {output: len(number) + i for i, output in enumerate(node.outputs)}
    return sha256(repr(parts).encode()).hexdigest()


def _copy_point(size: int, stored: int, point: Any, out: Any, user_data: Any) -> int:
    numba.carray(out, size)[:] = numba.carray(point, size)
    return 0


@cache
def _store() -> Any:
    return numba.cfunc(_STORE, cache=True)(_copy_point)
