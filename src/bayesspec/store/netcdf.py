"""`posterior.nc`: draws for ArviZ in the group `posterior`, and what `ask` needs in `sampler`."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.posterior import Diagnostics, Posterior
from bayesspec.model.parameters import own_units

if TYPE_CHECKING:
    from xarray import DataTree

# True values are stored up to this many rows × draws.
STORED_TRUE_CELLS = 2_000_000
# Under `separately`, the group `posterior` shows this many of each group's draws.
SHOWN_DRAWS = 500
ARRAYS_AT_ONCE = 200
BATCHES = "batches"

type Variables = dict[str, tuple[tuple[str, ...], NDArray]]


@dataclass(frozen=True)
class Layout:
    """NetCDF groups of named arrays with their dimensions. A coordinate is named after its own."""

    groups: Mapping[str, Variables]
    attributes: Mapping[str, Any]


def data_tree(fits: Sequence[Fit]) -> "DataTree":
    import xarray

    layout = _public_layout(fits)
    return xarray.DataTree.from_dict(
        {
            name: xarray.Dataset(group, attrs=layout.attributes)
            for name, group in layout.groups.items()
        }
    )


def file_bytes(fits: Sequence[Fit]) -> bytes:
    """Made in memory, because HDF5 crashes the process when a write to disk fails.

    It goes through h5netcdf itself, since importing xarray would double the time of a small run.
    """
    import h5netcdf
    import h5py

    layout, (packed, index) = _public_layout(fits), _sampler_layout(fits)
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for name, variables in layout.groups.items():
            group = file.create_group(name)
            group.attrs.update(layout.attributes)
            group.dimensions = {
                dim: size
                for dims, values in variables.values()
                for dim, size in zip(dims, values.shape, strict=True)
            }
            for key, (dims, values) in variables.items():
                dtype = h5py.string_dtype() if values.dtype == object else values.dtype
                variable = group.create_variable(key, dims, dtype)
                # A slab at a time, since transposing a whole large array would double the memory.
                for part in range(len(values)) if values.ndim > 2 else [slice(None)]:
                    variable[part] = values[part]
        sampler = file.create_group("sampler")
        sampler.attrs.update({**layout.attributes, "fits": json.dumps(index)})
        sampler.dimensions = {"position": sum(part.size for part in packed)}
        variable, position = sampler.create_variable("values", ("position",), float), 0
        for parts in batched(packed, ARRAYS_AT_ONCE):
            slab = np.concatenate(parts, axis=None, dtype=float)
            variable[position : position + len(slab)] = slab
            position += len(slab)
    return content.getvalue()


def read(path: Path) -> dict[str | None, Posterior]:
    """The posterior of each fit, by its group's value; None stands for the whole data."""
    import h5netcdf

    with h5netcdf.File(path, "r") as file:
        packed, position, posteriors = file["sampler/values"][:], 0, {}
        for entry in json.loads(file["sampler"].attrs["fits"]):
            parameters = {}
            for name, shape in entry["packed"].items():
                size = int(np.prod(shape))
                parameters[name] = packed[position : position + size].reshape(shape)
                position += size
            for name, key in entry["shown"].items():
                values = file["posterior"][key][:]
                parameters[name] = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
            batches = parameters.pop(BATCHES).astype(int)
            diagnostics = Diagnostics(**entry["diagnostics"])
            posteriors[entry["group"]] = Posterior(
                entry["engine"], parameters, batches, diagnostics, entry["chains"]
            )
    if not posteriors or not all(map(_is_sound, posteriors.values())):
        raise ValueError("these are not draws that an engine made")
    return posteriors


def _is_sound(posterior: Posterior) -> bool:
    arrays, edges = posterior.parameters.values(), np.append(posterior.batches, posterior.draws)
    has_numbers = all(values.dtype.kind == "f" and not np.isnan(values).any() for values in arrays)
    is_in_batches = edges[0] == 0 and len(edges) > 1 and bool(np.all(np.diff(edges) > 0))
    is_in_chains = type(posterior.chains) is int and posterior.chains > 0
    return has_numbers and is_in_batches and is_in_chains and posterior.engine in ENGINES


def _key(name: str) -> str:
    """NetCDF reads a slash as a path, and ends a text at a NUL."""
    return name.replace("/", "÷").replace("\0", "")


def _texts(labels: Sequence[str] | NDArray) -> NDArray:
    clean = [str(label).replace("\0", "").encode(errors="replace").decode() for label in labels]
    return np.array(clean, object)


def _public_layout(fits: Sequence[Fit]) -> Layout:
    first = fits[0]
    attributes = {"inference_library": "bayesspec", "engine": first.posterior.engine}
    attributes["approximate"] = "yes" if first.posterior.is_approximate else "no"
    if first.group:
        return Layout({"posterior": _by_group(fits)}, attributes)
    rows, keys = first.model.rows, first.model.outcome.keys
    named = {"row": (("row",), _texts([" ".join(id_) for id_ in rows.ids]))}
    observed: Variables = {keys[0]: (("row",), rows.y), **named}
    constant: Variables = {keys[1]: (("row",), rows.size), **named}
    posterior = dict(_of_one_fit(first))
    posterior |= named if "true" in posterior else {}
    return Layout(
        {"posterior": posterior, "observed_data": observed, "constant_data": constant}, attributes
    )


def _of_one_fit(fit: Fit) -> Iterator[tuple[str, tuple[tuple[str, ...], NDArray]]]:
    model, posterior = fit.model, fit.posterior

    def in_chains(draws: NDArray, *dims: str) -> tuple[tuple[str, ...], NDArray]:
        return ("chain", "draw", *dims), draws.T.reshape(posterior.chains, -1, *draws.shape[:-1])

    yield "chain", (("chain",), np.arange(posterior.chains))
    yield "draw", (("draw",), np.arange(posterior.draws // posterior.chains))
    for name, draws in own_units(model, posterior.parameters).items():
        yield _key(name), in_chains(draws)
    for grouping in model.curve.groupings:
        dim = _key(f"{grouping.term.name}_level")
        yield dim, ((dim,), _texts(grouping.levels))
        for effect in grouping.effects:
            yield _key(effect.name), in_chains(posterior.parameters[effect.name], dim)
    if len(model.rows) * posterior.draws <= STORED_TRUE_CELLS:
        yield "true", in_chains(fit.simulation.true(np.arange(len(model.rows))), "row")


def _by_group(fits: Sequence[Fit]) -> Variables:
    count = min(SHOWN_DRAWS, *(fit.posterior.draws for fit in fits))
    named: dict[str, NDArray] = defaultdict(lambda: np.full((1, count, len(fits)), np.nan))
    for position, fit in enumerate(fits):
        picks = np.arange(count) * fit.posterior.draws // count
        parameters = {name: draws[..., picks] for name, draws in fit.posterior.parameters.items()}
        for name, draws in own_units(fit.model, parameters).items():
            named[name][0, :, position] = draws
    return {_key(name): (("chain", "draw", "group"), draws) for name, draws in named.items()} | {
        "chain": (("chain",), np.arange(1)),
        "draw": (("draw",), np.arange(count)),
        "group": (("group",), _texts([fit.group.value for fit in fits if fit.group])),
    }


def _sampler_layout(fits: Sequence[Fit]) -> tuple[list[NDArray], list[dict[str, Any]]]:
    """Every fit's own parameters, and an index. Group effects are not stored twice."""
    arrays, index = list[NDArray](), []
    for fit in fits:
        posterior, groupings = fit.posterior, () if fit.group else fit.model.curve.groupings
        shown = {e.name: _key(e.name) for grouping in groupings for e in grouping.effects}
        packed = {k: v for k, v in posterior.parameters.items() if k not in shown}
        packed[BATCHES] = posterior.batches
        arrays += packed.values()
        index.append(
            {
                "group": fit.group.value if fit.group else None,
                "engine": posterior.engine,
                "chains": posterior.chains,
                "diagnostics": vars(posterior.diagnostics),
                "packed": {name: values.shape for name, values in packed.items()},
                "shown": shown,
            }
        )
    return arrays, index
