"""Machine code for a log density and its gradient, in the form that nutpie calls.

`nutpie.compile_pymc_model` optimises the graph and compiles a wrapper on every run, which takes
seconds even with a warm cache. Here the finished function is cached under the graph's own
fingerprint, and takes every size and number at run time, so one compilation serves any data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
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

from bayesspec.model.arrays import Array

POINT = "point"
_DOUBLES = types.CPointer(types.double)
_DENSITY = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
_STORE = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)

# Only positions in `table` and dtypes are filled in: nothing here comes from a spec.
# A positive status tells nutpie that the point is outside the density's domain.
_ENTRY = """
def entry(size, point, gradient, height, user_data):
    table = carray(user_data, {slots}, np.int64)
    centre = carray(pointer(table[0]), size, np.float64)
    step = carray(pointer(table[1]), size, np.float64)
    moved = centre + step * carray(point, size)
    try:
        value, slope = density({arguments})
    except Exception:
        return 1
    carray(height, ())[()] = value
    carray(gradient, size)[:] = slope * step
    return 0 if np.isfinite(height[0] + slope.sum()) else 4
"""

_entries: dict[str, Any] = {}


@dataclass(frozen=True)
class Density:
    """A log density of scalar and vector `variables`, given `inputs` that hold `data`."""

    log_density: Array
    variables: Sequence[Array]
    inputs: Sequence[Array]
    data: Sequence[NDArray]


def for_nutpie(density: Density, sizes: Sequence[int], centre: NDArray, step: NDArray) -> Any:
    """A nutpie model of one vector, `POINT`: the variables, end to end, are centre + step × it."""
    data = [np.require(values, requirements="C") for values in density.data]
    table = [centre.ctypes.data, step.ctypes.data, 0, *np.cumsum(sizes)]
    arguments = [
        f"moved[table[{i + 2}] : table[{i + 3}]]" + (".reshape(())" if variable.ndim == 0 else "")
        for i, variable in enumerate(density.variables)
    ]
    for values in data:
        shape = "".join(f"table[{len(table) + 1 + axis}], " for axis in range(values.ndim))
        arguments.append(f"carray(pointer(table[{len(table)}]), ({shape}), np.{values.dtype})")
        table += [values.ctypes.data, *values.shape]
    # numba cannot read a tuple of more than 30 items written in one piece.
    tuples = " + ".join(f"({', '.join(some)},)" for some in batched(arguments, 25))
    source = _ENTRY.format(slots=len(table), arguments=tuples)
    size = len(centre)
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=_entry(source, density),
        compiled_expand_func=_store(),
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        # Keeps alive the arrays that the table points to.
        shared_data={str(i): values for i, values in enumerate([centre, step, *data])},
        shared_var_keys={},
        user_data=np.array(table, np.int64),
        n_expanded=size,
        shape_info=([POINT], [slice(size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={POINT: (size,)},
        _coords={},
    )


def compilations() -> int:
    """How many densities this process has had to compile, rather than load."""
    return sum(not entry.cache_hits for entry in _entries.values())


def _entry(source: str, density: Density) -> Any:
    key = _fingerprint(source, density)
    if key not in _entries:
        names = {"np": np, "carray": numba.carray, "pointer": address_as_void_pointer}
        function = compile_numba_function_src(
            source,
            "entry",
            names | {"density": _on_demand(density), "__name__": __name__},
            cache_key=key,
        )
        # With fastmath, a cold and a warm cache give gradients that differ in their last digits.
        with pytensor.config.change_flags(numba__fastmath=False):
            _entries[key] = numba.cfunc(_DENSITY, cache=True)(function)
    return _entries[key]


def _on_demand(density: Density) -> Callable:
    """A function for numba to call, whose graph is optimised only if the cache misses."""

    def stand_in(arguments: Any) -> None: ...

    @cache
    def jitted() -> Any:
        height = rewrite_graph(
            density.log_density,
            include=["canonicalize", "local_remove_check_parameter"],
            exclude=SLOW,
        )
        slopes = pt.grad(height, list(density.variables), disconnected_inputs="ignore")
        function = pytensor.function(
            [*density.variables, *density.inputs],
            [height, pt.concatenate([slope.ravel() for slope in slopes])],
            mode=pytensor.compile.get_mode("NUMBA").excluding(*SLOW),
            on_unused_input="ignore",
        )
        import os

        if os.environ.get("DPRINT"):
            function.dprint()
        return function.vm.jit_fn

    @numba.extending.overload(stand_in)
    def _(arguments):  # type: ignore[no-untyped-def]
        compiled = jitted()
        return lambda arguments: compiled(*arguments)

    return stand_in


SLOW = ["local_greedy_distributor", "local_mul_canonizer", "local_add_canonizer"]


def _fingerprint(source: str, density: Density) -> str:
    inputs = [*density.variables, *density.inputs]
    number = {variable: i for i, variable in enumerate(inputs)}
    parts: list[Any] = [source, pytensor.__version__, [str(variable.type) for variable in inputs]]
    for node in toposort([density.log_density]):
        operands = [
            repr(np.asarray(v.data).tolist()) if isinstance(v, Constant) else number[v]
            for v in node.inputs
        ]
        operands += [str(v.type) for v in node.outputs]
        parts.append((str(node.op), str(getattr(node.op, "_props", tuple)()), operands))
        number |= {output: len(number) + i for i, output in enumerate(node.outputs)}
    return sha256(repr(parts).encode()).hexdigest()


def _copy_point(size: int, stored: int, point: Any, out: Any, user_data: Any) -> int:
    numba.carray(out, size)[:] = numba.carray(point, size)
    return 0


@cache
def _store() -> Any:
    return numba.cfunc(_STORE, cache=True)(_copy_point)
