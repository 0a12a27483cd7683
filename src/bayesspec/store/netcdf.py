"""`posterior.nc`: the groups that ArviZ reads, and what `ask` needs in the group `sampler`.

`sampler/values` has every fit's arrays one after another, and the attribute `fits` is their index.
The attribute `models` has what they mean, for the alternatives too.
"""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.run import Run
from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.posterior import Diagnostics, Posterior
from bayesspec.errors import mistake
from bayesspec.model.parameters import TRUE, TRUE_LINEAR
from bayesspec.runtime.interrupts import held
from bayesspec.store.inference_data import ArvizLayout, Variables, key, layout
from bayesspec.store.meaning import Meaning, meaning_of

# Under `separately`, more draws than this are not kept if their engine needs only milliseconds to
# make a group's again.
MOST_GROUP_CELLS = 1_000_000
# Larger arrays are stored in single precision, whose rounding is far below any Monte Carlo error.
MOST_DOUBLE_CELLS = 20_000_000
# Large arrays are moved a slab at a time, since transposing one whole would double the memory.
SLAB_CELLS = 2_000_000
# A rate this near 0 or 1 no longer says precisely where it is on the link scale.
NEAR_ZERO, NEAR_ONE = 1e-100, 1 - 1e-6
BATCHES = "batches"

type ModelKey = tuple[str | None, str | None]  # the alternative's name and the group's value


@dataclass(frozen=True)
class StoredDraws:
    posteriors: dict[str | None, Posterior | None]  # by group; None where draws were not kept
    meanings: dict[ModelKey, Meaning]  # empty in format 1


def write(path: Path, run: Run) -> None:
    """Through h5netcdf, since xarray would double the time of a small run."""
    import h5netcdf

    public = layout(run.study.fits)
    index, packed = _sampler(run.study.fits, public)
    models = [
        {"alternative": name, "group": fit.group and fit.group.value, **meaning_of(fit.model)}
        for name, study in run.studies.items()
        for fit in study.fits
    ]
    with _shielded(path) as target, h5netcdf.File(target, "w") as file:
        for name, variables in public.groups.items():
            _write_group(file.create_group(name), variables, public.attributes)
        sampler = file.create_group("sampler")
        sampler.attrs.update({**public.attributes, "fits": _text(index), "models": _text(models)})
        size, position = sum(part.size for part in packed), 0
        sampler.dimensions["position"] = size
        variable = sampler.create_variable("values", ("position",), float)
        for slab in _joined(packed):
            variable[position : position + len(slab)] = slab
            position += len(slab)


def read(path: Path) -> StoredDraws:
    import h5py

    with h5py.File(path, "r") as file:
        _require_self_contained(file, path)
        sampler, shown = file["sampler"], file["posterior"]
        values = _Unpacker(sampler["values"][:])
        posteriors = {
            entry["group"]: _posterior(entry, values, shown) if "packed" in entry else None
            for entry in json.loads(sampler.attrs["fits"])
        }
        models = json.loads(sampler.attrs.get("models", "[]"))
    if not posteriors or not all(map(_is_sound, filter(None, posteriors.values()))):
        raise ValueError("these are not draws that an engine made")
    return StoredDraws(posteriors, {(one["alternative"], one["group"]): one for one in models})


def _require_self_contained(file: Any, path: Path) -> None:
    """HDF5 can take an array from any file on the reader's disk, or through a plugin's code.

    All of it is checked, and not only what `ask` reads, so that `verify` speaks for ArviZ too.
    """
    import h5py

    size = path.stat().st_size

    def foreign(name: str, link: Any) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        if not isinstance(array := file[name], h5py.Dataset):
            return None
        is_elsewhere = array.is_virtual or array.external
        has_filters = array.id.get_create_plist().get_nfilters()
        return name if is_elsewhere or has_filters or array.size > size else None

    if name := file.visititems_links(foreign):
        raise mistake(
            f"{path} does not hold its own data: `{name}` is a link, or is stored elsewhere or "
            "through a filter. bayesspec never writes that, and it could read your other files",
            "do not open it in another program; make new results with `bayesspec run`",
        )


class _Shield:
    """Keeps a failure to write from HDF5, which would crash the process on one.

    HDF5 reads back what it wrote, so after a failure the file goes on in memory.
    """

    def __init__(self, file: io.FileIO) -> None:
        self.file: io.FileIO | io.BytesIO = file
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)

    def write(self, content: Any) -> int:
        whole = rest = memoryview(content).cast("B")
        while rest:
            rest = rest[self._surely(methodcaller("write", rest)) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        return self._surely(methodcaller("truncate", size))

    def _surely(self, change: Callable[[Any], int]) -> int:
        try:
            return change(self.file)
        except OSError as error:
            position, self.failure = self.file.tell(), error
            self.file.seek(0)
            self.file = io.BytesIO(self.file.read())
            self.file.seek(position)
            return change(self.file)


@contextmanager
def _shielded(path: Path) -> Iterator[_Shield]:
    """A file for HDF5 to write, which sees neither a full disk nor Ctrl-C until it is done."""
    with held(), io.FileIO(path, "w+") as file:
        shield = _Shield(file)
        try:
            yield shield
        finally:
            if shield.failure:
                raise shield.failure


def _write_group(group: Any, variables: Variables, attributes: Mapping[str, Any]) -> None:
    group.attrs.update(attributes)
    for dims, values in variables.values():
        for dim, size in zip(dims, values.shape, strict=True):
            if dim not in group.dimensions:
                group.dimensions[dim] = size
    for name, (dims, values) in variables.items():
        _write_array(partial(group.create_variable, name, dims), values)


def _write_array(create: Callable[..., Any], values: NDArray) -> None:
    import h5py

    if values.dtype == bool:  # NetCDF has no truths, and this is how xarray marks them.
        create(data=values.astype(np.int8)).attrs["dtype"] = "bool"
    elif values.dtype == object:
        create(data=values, dtype=h5py.string_dtype())
    elif values.size <= SLAB_CELLS or values.ndim < 3:
        create(data=values)
    else:
        dtype = np.float32 if values.size > MOST_DOUBLE_CELLS else values.dtype
        variable = create(dtype=dtype)
        for slab in _slabs(values.shape):
            variable[slab] = values[slab].astype(dtype)


def _slabs(shape: Sequence[int]) -> Iterator[tuple[int, slice]]:
    """Runs of draws of an array that is (chain, draw, ...)."""
    chains, draws, *rest = shape
    step = max(SLAB_CELLS // math.prod(rest), 1)
    for chain in range(chains):
        yield from ((chain, slice(at, min(at + step, draws))) for at in range(0, draws, step))


def _joined(arrays: Sequence[NDArray]) -> Iterator[NDArray]:
    """The arrays' values in a row, in slabs: a write has a cost, however little it writes."""
    waiting, cells = [], 0
    for array in arrays:
        for part in array if array.size > SLAB_CELLS and array.ndim > 1 else [array]:
            waiting.append(part)
            cells += part.size
            if cells >= SLAB_CELLS:
                yield np.concatenate(waiting, axis=None, dtype=float)
                waiting, cells = [], 0
    if cells:
        yield np.concatenate(waiting, axis=None, dtype=float)


def _text(content: Any) -> str:
    return to_json(content, fallback=lambda number: number.item()).decode()


def _sampler(
    fits: Sequence[Fit], public: ArvizLayout
) -> tuple[list[dict[str, Any]], list[NDArray]]:
    """An index, and the arrays that it lists. What ArviZ is shown whole is not stored twice."""
    cells = sum(draws.size for fit in fits for draws in fit.posterior.parameters.values())
    index, arrays = list[dict[str, Any]](), list[NDArray]()
    for fit in fits:
        posterior, entry = fit.posterior, dict[str, Any](group=fit.group and fit.group.value)
        if fit.group and cells > MOST_GROUP_CELLS and not posterior.capabilities.is_mcmc:
            index.append(entry)
            continue
        variables = {} if fit.group else public.groups["posterior"]
        effects = (effect.name for effect in fit.model.curve.effects)
        shown = {name: key(name) for name in effects if key(name) in variables}
        packed = {name: x for name, x in posterior.parameters.items() if name not in shown}
        packed[BATCHES] = posterior.batches
        if TRUE in variables and _has_rounded(fit, variables[TRUE][1]):
            packed[TRUE_LINEAR] = fit.simulation.true_linear(np.arange(len(fit.model.rows)))
        arrays += [*packed.values(), *posterior.statistics.values()]
        index.append(
            entry
            | {
                "engine": posterior.engine,
                "chains": posterior.chains,
                "diagnostics": vars(posterior.diagnostics),
                "packed": {name: values.shape for name, values in packed.items()},
                "statistics": {name: x.dtype.name for name, x in posterior.statistics.items()},
                "shown": shown,
            }
        )
    return index, arrays


def _has_rounded(fit: Fit, true: NDArray) -> bool:
    outcome = fit.model.outcome
    is_near_one = outcome.has_trials and true.max() > NEAR_ONE
    return (
        outcome.is_count
        and fit.model.has_plain_link
        and bool(is_near_one or true.min() < NEAR_ZERO)
    )


@dataclass
class _Unpacker:
    rest: NDArray

    def take(self, shape: Sequence[int]) -> NDArray:
        taken, self.rest = np.split(self.rest, [math.prod(shape)])
        return taken.reshape(shape)


def _posterior(entry: Mapping[str, Any], values: _Unpacker, shown: Any) -> Posterior:
    parameters = {name: values.take(shape) for name, shape in entry["packed"].items()}
    batches, draws = parameters.pop(BATCHES).astype(int), next(iter(parameters.values())).shape[-1]
    statistics = {
        name: values.take([draws]).astype(dtype)
        for name, dtype in entry.get("statistics", {}).items()
    }
    names = entry["shown"] | ({TRUE: TRUE} if TRUE in shown else {})
    parameters |= {name: _draws_last(shown[stored]) for name, stored in names.items()}
    diagnostics = Diagnostics(**entry["diagnostics"])
    return Posterior(entry["engine"], parameters, batches, diagnostics, entry["chains"], statistics)


def _draws_last(variable: Any) -> NDArray:
    """(chain, draw, node) -> (node, draw), chain after chain."""
    chains, draws, nodes = variable.shape
    values = np.empty((nodes, chains, draws))
    for chain, part in _slabs(variable.shape):
        values[:, chain, part] = variable[chain, part].T
    return values.reshape(nodes, -1)


def _is_sound(posterior: Posterior) -> bool:
    arrays, edges = posterior.parameters.values(), np.append(posterior.batches, posterior.draws)
    has_numbers = not any(np.isnan(values.max(initial=0)) for values in arrays)
    is_in_batches = edges[0] == 0 and len(edges) > 1 and bool(np.all(np.diff(edges) > 0))
    is_in_chains = type(posterior.chains) is int and posterior.chains > 0
    return has_numbers and is_in_batches and is_in_chains and posterior.engine in ENGINES
