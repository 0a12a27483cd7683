"""The groups that ArviZ reads, as plain arrays: importing xarray would double a small run.

`posterior` and `sample_stats` hold every draw. The groups that cost rows × draws hold an evenly
spaced share of each chain, under the same draw numbers.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.fits import Fits
from bayesspec.checks.loo import log_predictive
from bayesspec.engines import budget
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.links import tagged
from bayesspec.model.parameters import (
    LATENT,
    TRUE,
    TRUE_LINEAR,
    Parameters,
    count_draws,
    draw_from_prior,
    own_units,
)
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.threads import blocks, in_order

if TYPE_CHECKING:
    from xarray import DataTree

# True values are shown up to this many rows × draws.
STORED_TRUE_CELLS = 2_000_000
# The predictive groups and the prior are made up to this many rows. Every run pays for the file's.
ROWS_IN_FILE, ROWS_IN_MEMORY = 2_000, 25_000
ROUNDING = 1e-9
LONGEST_NAME = 255  # bytes
# Independent draws are shown as this many chains, since R-hat and rank plots need several.
CHAINS = 4

type Variables = dict[str, tuple[tuple[str, ...], NDArray]]


@dataclass(frozen=True)
class ArvizLayout:
    """NetCDF groups of named arrays with their dimensions. A coordinate is named after its own."""

    groups: Mapping[str, Variables]
    attributes: Mapping[str, Any]


@dataclass(frozen=True)
class Sample:
    """Some of each chain's draws."""

    chains: int
    numbers: NDArray  # within a chain

    @classmethod
    def of(cls, chains: int, length: int, most: float = math.inf) -> "Sample":
        count = max(int(min(length, most / chains)), 1)
        return cls(chains, np.arange(count) * length // count)

    def at_most(self, draws: int) -> "Sample":
        within = Sample.of(self.chains, len(self.numbers), draws).numbers
        return Sample(self.chains, self.numbers[within])

    def taken(self, parameters: Parameters) -> Parameters:
        starts = np.arange(self.chains) * (count_draws(parameters) // self.chains)
        picks = (starts[:, None] + self.numbers).ravel()
        return {name: draws[..., picks] for name, draws in parameters.items()}

    def variables(self, named: Mapping[str, tuple[tuple[str, ...], NDArray]]) -> Variables:
        """Views of (..., draw) arrays as (chain, draw, ...), with those two coordinates."""
        found = _coordinate("chain", np.arange(self.chains)) | _coordinate("draw", self.numbers)
        for name, (dims, draws) in named.items():
            shape = (self.chains, len(self.numbers), *draws.shape[:-1])
            found[key(name)] = ("chain", "draw", *dims), draws.T.reshape(shape)
        return found


def data_tree(fits: Fits) -> "DataTree":
    import xarray

    made = layout(fits, ROWS_IN_MEMORY)
    return xarray.DataTree.from_dict(
        {name: xarray.Dataset(group, attrs=made.attributes) for name, group in made.groups.items()}
    )


def layout(fits: Fits, most_rows: int = ROWS_IN_FILE) -> ArvizLayout:
    first = fits[0].posterior
    attributes = {"inference_library": "bayesspec", "engine": first.engine}
    attributes["approximate"] = "yes" if first.is_approximate else "no"
    is_small = fits.rows <= most_rows
    sample, groups = (_of_groups if fits.column else _of_one_fit)(fits, is_small)
    # ArviZ has no weights, so it is given each row as often as its `count` says.
    is_small = sum(int(fit.model.rows.frequencies.sum()) for fit in fits) <= most_rows
    if is_small and fits.model.rows.count is not None:
        fits = Fits(replace(f, model=f.model.repeated(f.model.rows.copies())) for f in fits)
    if is_small or fits.only:
        groups["observed_data"], sizes = _data(fits)
        groups["constant_data"] = groups.get("constant_data", {}) | sizes
    if is_small and any(fit.model.informative.size for fit in fits):
        groups |= _predictive(fits, sample)
    return ArvizLayout(groups, attributes)


def key(name: str) -> str:
    """A name for NetCDF, which reads a slash as a path, ends a text at a NUL, and limits length."""
    encoded = name.replace("/", "÷").replace("\0", "").encode(errors="replace")
    if len(encoded) > LONGEST_NAME:
        ending = f"…{hashlib.sha256(encoded).hexdigest()[:8]}".encode()
        encoded = encoded[: LONGEST_NAME - len(ending)] + ending
    return encoded.decode(errors="ignore")


def _of_one_fit(fits: Fits, with_prior: bool) -> tuple[Sample, dict[str, Variables]]:
    (fit,) = fits
    model, posterior = fit.model, fit.posterior
    chains = posterior.chains if posterior.chains > 1 else math.gcd(posterior.draws, CHAINS)
    sample = Sample.of(chains, posterior.draws // chains)
    has_true = len(model.rows) * posterior.draws <= STORED_TRUE_CELLS

    scalars = own_units(model, posterior.parameters)
    # ArviZ can neither diagnose nor plot a constant, so those go with the data.
    held = {name: draws[0] for name, draws in scalars.items() if np.ptp(draws) == 0}
    if len(held) == len(scalars) and not (has_true or model.curve.effects):
        held = {}

    def unknowns(sample: Sample, simulation: Simulation) -> Variables:
        parameters = simulation.parameters
        named: Variables = {
            name: ((), draws)
            for name, draws in own_units(model, parameters).items()
            if name not in held
        }
        coordinates: Variables = {}
        for term in model.curve.latents:
            dim = key(f"{term.name}_level")
            coordinates |= _coordinate(dim, _texts(term.labels))
            names = {effect.name: None for effect in term.effects}
            for name in tagged(dict.fromkeys(model.links, names)) or names:
                named[name] = (dim,), parameters[name]
        if has_true:
            named["true"] = ("row",), simulation.true(np.arange(len(model.rows)))
            coordinates |= _coordinate("row", _row_names(fits))
        return sample.variables(named) | coordinates

    seen = {"diverging": np.zeros(posterior.draws, bool), **posterior.statistics}
    groups: dict[str, Variables] = {
        "posterior": unknowns(sample, fit.simulation),
        "sample_stats": sample.variables({name: ((), values) for name, values in seen.items()}),
        "constant_data": {key(name): ((), np.array(value)) for name, value in held.items()},
    }
    if with_prior:
        prior = Simulation.prior(model, _prior(fit), fit.settings.stream / "shown prior")
        groups["prior"] = unknowns(Sample.of(1, budget.STORED_PRIOR), prior)
    return sample, groups


def _of_groups(fits: Fits, with_prior: bool) -> tuple[Sample, dict[str, Variables]]:
    """Each parameter along the dimension `group`; NaN where a group's model lacks it."""
    shortest = min(fit.posterior.draws for fit in fits)
    chains = min(CHAINS, shortest)
    sample = Sample.of(chains, shortest // chains, budget.STORED_SEPARATELY.draws(len(fits)))
    values = _coordinate("group", _texts([fit.group.value for fit in fits if fit.group]))

    def side_by_side(sample: Sample, each: Sequence[Parameters]) -> Variables:
        shape = len(fits), sample.chains * len(sample.numbers)
        named: dict[str, NDArray] = defaultdict(lambda: np.full(shape, np.nan, np.float32))
        for position, (fit, parameters) in enumerate(zip(fits, each, strict=True)):
            for name, draws in own_units(fit.model, sample.taken(parameters)).items():
                named[name][position] = draws
        return sample.variables({name: (("group",), all_) for name, all_ in named.items()}) | values

    groups = {"posterior": side_by_side(sample, [fit.posterior.parameters for fit in fits])}
    groups["sample_stats"] = sample.variables({"diverging": ((), _diverging(fits, sample))})
    if with_prior:
        groups["prior"] = side_by_side(Sample.of(1, budget.STORED_PRIOR), [*map(_prior, fits)])
    return sample, groups


def _diverging(fits: Fits, sample: Sample) -> NDArray:
    """Whether any group diverged at a shown draw, or at those left out after it."""
    shown = sample.chains * len(sample.numbers)
    diverging = np.zeros(shown, bool)
    for fit in fits:
        at = np.flatnonzero(fit.posterior.statistics.get("diverging", ()))
        diverging[at * shown // fit.posterior.draws] = True
    return diverging


def _prior(fit: Fit) -> Parameters:
    rng = (fit.settings.stream / "shown prior").generator()
    return draw_from_prior(fit.model, rng, budget.STORED_PRIOR)


def _data(fits: Fits) -> tuple[Variables, Variables]:
    """The outcomes and the sizes of the rows that inform the model. A range shows one value."""
    outcome, rows = fits.model.outcome, _coordinate("row", _row_names(fits, True))
    each = [fit.model.evidence for fit in fits]
    y = np.concatenate([evidence.y for evidence in each])
    size = np.concatenate([evidence.size for evidence in each])
    size = size.astype(np.int64) if outcome.has_trials else size
    known = {outcome.keys[1]: size} if outcome.has_size else {}
    if any(evidence.ends is not None for evidence in each):
        low, high = np.hstack([[e.y, e.y] if e.ends is None else e.ends for e in each])
        known |= {f"{outcome.keys[0]}_low": low, f"{outcome.keys[0]}_high": high}
    if fits.model.rows.count is not None:
        known["count"] = np.concatenate(
            [f.model.rows.frequencies[f.model.informative] for f in fits]
        )
    observed: Variables = {outcome.keys[0]: (("row",), _typed(outcome, y))}
    return observed | rows, {name: (("row",), x) for name, x in known.items()} | rows


def _typed(outcome: Likelihood, y: NDArray) -> NDArray:
    """ArviZ tells counts and levels by their type."""
    has_whole_scores = outcome.levels and all(score % 1 == 0 for score in outcome.levels.scores)
    return y.astype(np.int64) if outcome.is_count or has_whole_scores else y


def _predictive(fits: Fits, shown: Sample) -> dict[str, Variables]:
    """Each row given the parameters, with its own true value integrated out."""
    sample = shown.at_most(budget.STORED_PREDICTIVE.draws(fits.rows))
    parts = [part for fit in fits for part in _scored_and_replicated(fit, sample)]
    name, rows = fits.model.outcome.keys[0], _coordinate("row", _row_names(fits, True))
    return {
        group: sample.variables({name: (("row",), np.concatenate(values))}) | rows
        for group, values in zip(
            ("log_likelihood", "posterior_predictive"), zip(*parts, strict=True), strict=True
        )
    }


def _scored_and_replicated(fit: Fit, sample: Sample) -> list[tuple[NDArray, NDArray]]:
    per_row = (LATENT, TRUE, TRUE_LINEAR)
    above = {name: x for name, x in fit.posterior.parameters.items() if name not in per_row}
    model, parameters = fit.model, sample.taken(above)
    index, stream = np.arange(len(model.informative)), fit.settings.stream / "shown replicas"
    simulation = Simulation.prior(model, parameters, stream)

    def of_block(block: slice) -> tuple[NDArray, NDArray]:
        rows, rng = model.informative[block], (stream / block.start).generator()
        replicas = _typed(model.outcome, simulation.replicas(rows, rng))
        scores = log_predictive(model, parameters, index[block])
        if np.ptp(scores, axis=1).min() == 0:  # As under a fixed prior; `arviz.loo` refuses ties.
            scores = scores + ROUNDING * rng.random(scores.shape)
        return scores, replicas

    return list(in_order(of_block, blocks(len(index), simulation.draws)))


def _row_names(fits: Fits, only_informative: bool = False) -> NDArray:
    each = (f.model.rows.ids[f.model.informative if only_informative else ...] for f in fits)
    names, seen = (
        [name for ids in each for name in map(" ".join, zip(*ids.T, strict=True))],
        Counter[str](),
    )
    for at, name in enumerate(names if len(set(names)) < len(names) else ()):
        seen[name] += 1
        names[at] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    return _texts(names)


def _coordinate(name: str, values: NDArray) -> Variables:
    return {name: ((name,), values)}


def _texts(labels: Sequence[str] | NDArray) -> NDArray:
    clean = [str(label).replace("\0", "").encode(errors="replace").decode() for label in labels]
    return np.array(clean, object)
