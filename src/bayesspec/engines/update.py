"""Rows outside `learn_from` update their own groups' effects, and nothing else.

The result is the cut posterior p(θ | learning rows) p(effects | θ, all rows) (Plummer 2015). In
each draw of θ, a group's effects take independence Metropolis steps from a Student-t law at their
mode (Tierney 1994). Groups that share rows, as crossed ones do, take turns for several sweeps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.model.likelihood.conditional import draw_true
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.marginal import log_marginal
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.latent import LatentTerm, group_codes
from bayesspec.runtime.progress import progress
from bayesspec.runtime.threads import blocks, in_order

# A step forgets its start with a chance above a half, and a sweep follows a start that is close.
METROPOLIS_STEPS, SWEEPS = 12, 6
MOST_NEWTON_STEPS, LONGEST_STEP, SETTLED = 50, 2.0, 0.01


@dataclass(frozen=True)
class _Effects:
    """The values of every term for groups, one after another, and their prior precision."""

    values: NDArray  # (node, draw); the parameters are views of it
    design: "scipy.sparse.csc_array"  # (observed row, node)
    pattern: NDArray  # (2, entry): the precision's upper triangle
    precision: NDArray  # (entry, draw)
    owners: NDArray  # each node's outermost group
    unit: float  # a large effect


def update_groups(model: Model, posterior: Posterior, settings: Settings) -> Posterior:
    """`posterior` is that of `model.learning`."""
    parameters = dict(posterior.parameters)
    effects = _effects(model, parameters, posterior.draws)
    simulation = Simulation.posterior(model, parameters, settings.stream / "simulate")
    is_outside = ~np.isin(model.observed, model.informative)
    owners = np.unique(effects.owners[is_outside @ abs(effects.design) > 0])
    members = [np.flatnonzero(effects.owners == owner) for owner in owners]
    sharing = sum((abs(effects.design[:, nodes]).sum(axis=1) > 0).astype(int) for nodes in members)
    sweeps = SWEEPS if np.max(sharing) > 1 else 1

    def update(sweep: int, at: int) -> None:
        rng = (settings.stream / "update" / sweep / at).generator()
        _update(simulation, effects, members[at], METROPOLIS_STEPS // sweeps, rng, sweep > 0)

    with progress("Updating groups", sweeps * len(members)) as done:
        for sweep in range(sweeps):
            each = in_order if sweeps == 1 else map
            for count, _ in enumerate(each(partial(update, sweep), range(len(members))), 1):
                done(sweep * len(members) + count)
    if LATENT in parameters:  # True values follow their group's new curve.
        parameters[LATENT] = parameters[LATENT].copy()
        for at in np.flatnonzero(np.asarray(sharing)[~is_outside]).tolist():
            rng, row = (settings.stream / "true" / at).generator(), model.informative[at : at + 1]
            evidence = simulation.evidence.take(row)
            parameters[LATENT][at] = draw_true(evidence, simulation.linear(row), parameters, rng)
    return replace(posterior, parameters=parameters)


def _effects(model: Model, parameters: dict[str, NDArray], draws: int) -> _Effects:
    """Puts the new nodes into `parameters`, at zero, beside those that were learned."""
    assert model.learned is not None
    design, learned = model.design.take(model.observed), model.learned.latents
    terms = [
        each
        for each in zip(model.curve.latents, design.loadings, learned, strict=True)
        if each[0].by
    ]
    values = np.zeros((sum(term.size * len(term.effects) for term, _, _ in terms), draws))
    start, patterns, owners = 0, [], []
    for term, _, before in terms:
        places = {label: place for place, label in enumerate(term.labels)}
        patterns.append(start + np.array(term.pattern))
        owners.append(np.tile(_owners(model, term)[term.groups], len(term.effects)))
        for effect in term.effects:
            own, start = values[start : start + term.size], start + term.size
            own[[places[label] for label in before.labels]] = parameters[effect.name]
            parameters[effect.name] = own
    return _Effects(
        values,
        scipy.sparse.hstack([loading.matrix(term.size) for term, loading, _ in terms], "csc"),
        np.hstack(patterns),
        np.vstack([term.precision(parameters)[0] for term, _, _ in terms]),
        np.concatenate(owners),
        model.evidence.unit,
    )


def _owners(model: Model, term: LatentTerm) -> NDArray:
    """For each of a term's groups, a number for the outermost group that holds all its rows.

    A school and its rooms are updated together, since the data tell only their sum.
    """
    table, latents = model.rows.table, model.curve.latents
    if not term.needs_every_column:
        first = [each.grouping for each in latents].index(term.grouping)
        return np.arange(len(term.levels)) * len(latents) + first
    inner, labels = group_codes(term.spec.by, table)
    found = np.zeros(len(labels), int)
    outers = [each for each in latents if each.by and each.needs_every_column]
    for outer in sorted(outers, key=lambda each: len(each.levels)):
        found[inner] = codes = group_codes(outer.spec.by, table)[0]
        if (found[inner] == codes).all():
            break
    by_label = dict(zip(labels, found, strict=True))
    return np.array([by_label[label] for label in term.levels]) * len(latents) + latents.index(
        outer
    )


def _update(
    simulation: Simulation,
    effects: _Effects,
    nodes: NDArray,
    steps: int,
    rng: Generator,
    is_drawn: bool,
) -> None:
    """New draws of some nodes, which have no prior link to any other. `is_drawn` keeps the old."""
    model, design = simulation.model, effects.design[:, nodes].tocsr()
    at = np.flatnonzero(abs(design).sum(axis=1))
    matrix, rows = design[at].toarray(), model.observed[at]
    rest = simulation.linear(rows) - matrix @ effects.values[nodes]
    entries = np.flatnonzero(np.isin(effects.pattern[0], nodes))
    first, second = np.searchsorted(nodes, effects.pattern[:, entries])
    evidence = replace(simulation.evidence, count=model.rows.count).take(rows)
    scales = {name: x for name, x in simulation.parameters.items() if name != LATENT}
    for some in blocks(simulation.draws, len(nodes) * max(len(nodes), len(rows)) // 8):
        given = {name: draws[..., some] for name, draws in scales.items()}
        prior = np.zeros((rest[:, some].shape[1], len(nodes), len(nodes)))
        prior[:, first, second] = prior[:, second, first] = effects.precision[entries, some].T
        target = _Target(
            partial(log_marginal, evidence, parameters=given), matrix, rest[:, some], prior
        )
        current = effects.values[nodes, some].T
        mode, curvature = target.mode(current, effects.unit)
        effects.values[nodes, some] = target.draw(mode, curvature, current, is_drawn, steps, rng).T


@dataclass(frozen=True)
class _Target:
    """log p(u) = Σ log p(y | rest + matrix u) − ½ uᵀ prior u, for u that is (draw, node)."""

    log_likelihood: Callable[[NDArray], NDArray]
    matrix: NDArray
    rest: NDArray
    prior: NDArray

    def mode(self, u: NDArray, unit: float) -> tuple[NDArray, NDArray]:
        """By Newton's method; with a positive definite stand-in for minus the curvature there."""
        for _ in range(MOST_NEWTON_STEPS):
            eta = self.rest + self.matrix @ u.T
            _, slope, second = differences(self.log_likelihood, eta, 1e-3 * unit)
            weights = np.maximum(-second, 0).T[:, None, :]
            curvature = self.prior + (self.matrix.T * weights) @ self.matrix
            pull = slope.T @ self.matrix - np.einsum("dij,dj->di", self.prior, u)
            step = np.linalg.solve(curvature, pull[..., None])[..., 0]
            reach = np.abs(step @ self.matrix.T).max(axis=1, keepdims=True)
            u = u + step / np.maximum(reach / (LONGEST_STEP * unit), 1)
            if np.sum(step * pull, axis=1).max() < SETTLED:
                break
        return u, curvature

    def draw(
        self,
        mode: NDArray,
        curvature: NDArray,
        u: NDArray,
        is_drawn: bool,
        steps: int,
        rng: Generator,
    ) -> NDArray:
        (draws, size), root = mode.shape, np.linalg.cholesky(curvature)
        freedom, colour = 4 + 4 * size, np.linalg.inv(root)

        def log_weight(u: NDArray) -> NDArray:
            squares = np.sum(np.einsum("dji,dj->di", root, u - mode) ** 2, axis=1)
            fit = self.log_likelihood(self.rest + self.matrix @ u.T).sum(axis=0)
            prior = np.einsum("di,di->d", u, np.einsum("dij,dj->di", self.prior, u)) / 2
            return fit - prior + (freedom + size) / 2 * np.log1p(squares / freedom)

        weight = log_weight(u) if is_drawn else np.full(draws, -np.inf)
        for _ in range(steps):
            z = rng.standard_normal(mode.shape) * np.sqrt(
                freedom / rng.chisquare(freedom, (draws, 1))
            )
            new = mode + np.einsum("dji,dj->di", colour, z)
            new_weight = log_weight(new)
            is_taken = new_weight + rng.standard_exponential(draws) > weight
            u, weight = np.where(is_taken[:, None], new, u), np.where(is_taken, new_weight, weight)
        return u
