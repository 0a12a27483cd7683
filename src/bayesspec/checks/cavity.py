"""A row's probability given the other rows, with the latent values and coefficients integrated out.

Given the scales θ, each row's likelihood is replaced by a normal site. A row's marginal without its
own site, the cavity, is then what the other rows say about its curve η, and

    p(y | other rows, θ) = ∫ p(y | η, θ) cavity(η) dη

(Rue, Martino and Chopin 2009, section 6.3). Sites are fitted by expectation propagation, which is
closer to refitting than Laplace's method (Vehtari, Mononen, Tolvanen, Sivula and Winther 2016).
It is poor for heavy tails, so no score is given where a cavity rests on sites that have them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.skew import Partners
from bayesspec.engines.sparse.field import Field
from bayesspec.engines.sparse.normal import NormalField, Site
from bayesspec.engines.sparse.surrogate import coefficient_sites
from bayesspec.model.arrays import log_sum_exp
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.marginal import log_marginal
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, LATENT, Parameters, count_draws, thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order

MOST_SWEEPS, UNDAMPED_SWEEPS = 20, 3
SETTLED = 0.02  # log points, by which a row's score may still move in a sweep
FEW_DRAWS = 8
# A likelihood has a heavy tail if, within these sds of its row's mean, its log is this convex.
PROBES, CONVEX = np.linspace(-4, 4, 9), 0.02
# A cavity rests on some sites if halving their weights multiplies its variance by this.
WIDER = 1.25


def _normal_rule(steps: NDArray) -> tuple[NDArray, NDArray]:
    """Nodes z = sinh t, which reach long tails, and log weights for ∫ f(z) dz.

    Both are scaled so that a standard normal density has exactly its mass and variance.
    """
    nodes = np.sinh(steps)
    shares = np.cosh(steps) * np.exp(-(nodes**2) / 2)
    shares /= shares.sum()
    nodes /= np.sqrt(shares @ nodes**2)
    return nodes, np.log(shares * np.sqrt(2 * np.pi)) + nodes**2 / 2


NODES, LOG_WEIGHTS = _normal_rule(np.linspace(-2.4, 2.4, 13))


def integrated(model: Model, parameters: Parameters, wanted: NDArray) -> tuple[NDArray, NDArray]:
    """Those of the `wanted` rows that it suits, and their log p(y | other rows, θ): (row, draw)."""
    if model.row_effect:
        eta = parameters[LATENT]
    else:
        eta = Simulation.posterior(model, parameters, Stream.seeded(0)).linear(model.informative)
    propagation = Propagation.of(model, parameters, eta)
    wanted = wanted[propagation.suits(thin(parameters, FEW_DRAWS))[wanted]]
    if not wanted.size:
        return wanted, np.empty((0, 0))

    def of_block(block: slice) -> tuple[NDArray, NDArray]:
        found = propagation.settled({k: x[..., block] for k, x in parameters.items()}, wanted)
        return found.scores, found.moves

    parts = in_order(of_block, blocks(count_draws(parameters), propagation.field.cells))
    scores, moves = (np.hstack(part) for part in zip(*parts, strict=True))
    scores += model.evidence.log_constant[wanted, None]
    if (partners := Partners.of(propagation.field, eta, wanted)).rows.size:
        scores += propagation.skew(thin(parameters, 2 * FEW_DRAWS), wanted, partners)[:, None]
    is_sound = (moves.mean(axis=1) < SETTLED) & np.isfinite(scores).all(axis=1)
    return wanted[is_sound], scores[is_sound]


@dataclass(frozen=True)
class Sweep:
    sites: NDArray  # every row's weight and pull
    mean: NDArray  # of every row's marginal under those
    variance: NDArray
    scores: NDArray  # of the wanted rows
    moves: NDArray  # of those scores since the sweep before


@dataclass(frozen=True)
class Propagation:
    """Arrays are (row, draw), and η is less the field's offset.

    Where the field has an effect for each row, η is the row's true value.
    """

    field: Field
    mean: NDArray  # of η over the posterior, where sites start
    sd: NDArray
    coefficients: Site

    @classmethod
    def of(cls, model: Model, parameters: Parameters, eta: NDArray) -> Self:
        field = Field(model)
        free = parameters[COEFFICIENTS][field.coefficients.is_free]
        priors = coefficient_sites(field, free.mean(axis=1), free.std(axis=1))[0]
        mean, sd = eta.mean(axis=1) - field.offset, eta.std(axis=1)
        sites = priors.weights, priors.weights * priors.responses
        return cls(field, mean[:, None], sd[:, None], sites)

    def settled(self, parameters: Parameters, wanted: NDArray) -> Sweep:
        """The last sweep over the sites."""
        normal = NormalField(self.field, parameters, count_draws(parameters))
        sites = self._local_sites(parameters, self.mean, self.sd)
        scores = np.array(np.inf)
        for sweep in range(MOST_SWEEPS):
            mean, variance = self._marginals(normal, sites, self.coefficients)
            before = scores
            scores, matched = self._tilted(
                parameters, wanted, mean[wanted], variance[wanted], sites[:, wanted]
            )
            moves = np.abs(scores - before)
            if sweep == MOST_SWEEPS - 1 or not (moves.mean(axis=1) > SETTLED / 2).any():
                break
            new = self._local_sites(parameters, mean, np.sqrt(variance))
            new[:, wanted] = matched
            sites += (new - sites) * (1 if sweep < UNDAMPED_SWEEPS else 0.5)
        return Sweep(sites, mean, variance, scores, moves)

    def skew(self, parameters: Parameters, wanted: NDArray, partners: Partners) -> NDArray:
        """What the factor F of `skew.py` adds to each score: log E_tilted[F] − log E_cavity[F]."""
        last, evidence = self.settled(parameters, wanted), self.field.model.evidence
        (weights, pulls), sd = last.sites, np.sqrt(last.variance)

        def log_ratio(rows: NDArray, z: NDArray) -> NDArray:
            eta, offset = last.mean[rows] + sd[rows] * z, self.field.offset[rows, None]
            site = sd[rows] * z * (pulls[rows] - weights[rows] * (eta + last.mean[rows]) / 2)
            return self._log_likelihood(evidence.take(rows), eta + offset, parameters) - site

        def log_mean_factor(z: NDArray, logs: NDArray) -> NDArray:
            logs = logs + (LOG_WEIGHTS - NODES**2 / 2)[:, None, None]
            with_factor = logs + partners.log_factor(z, log_ratio)
            return log_sum_exp(with_factor, axis=0) - log_sum_exp(logs, axis=0)

        precision, centre = (x[wanted] for x in _cavity(last.mean, last.variance, last.sites))
        z = NODES[:, None, None] + np.zeros_like(centre)
        tilted = log_mean_factor(z, log_ratio(wanted, z))
        return np.mean(tilted - log_mean_factor(centre + z / np.sqrt(precision), 0 * z), axis=1)

    def suits(self, parameters: Parameters) -> NDArray:
        """Whether each row has light tails, and a cavity that does not rest on any heavy ones.

        A coefficient's prior counts as heavy unless it is normal.
        """
        draws, field = count_draws(parameters), self.field
        probes = self.mean + field.offset[:, None] + self.sd * PROBES[:, None, None]
        logs = self._log_likelihood(field.model.evidence, probes.repeat(draws, axis=2), parameters)
        is_heavy = np.diff(logs, 2, axis=0).max(axis=0).mean(axis=1) > CONVEX
        is_normal = [prior.distribution == "normal" for prior in field.coefficients.priors]
        normal, (weights, pulls) = NormalField(field, parameters, draws), self.coefficients

        def cavity_precision(sites: NDArray, weights: NDArray) -> NDArray:
            return 1 / self._marginals(normal, sites, (weights, pulls))[1] - sites[0]

        sites = self._local_sites(parameters, self.mean, self.sd)
        halved = sites / (1 + is_heavy[:, None]), np.where(is_normal, weights, weights / 2)
        widening = cavity_precision(sites, weights) / cavity_precision(*halved)
        return ~is_heavy & (widening.mean(axis=1) < WIDER)

    def _marginals(
        self, normal: NormalField, sites: NDArray, coefficients: Site
    ) -> tuple[NDArray, NDArray]:
        mean, variance = normal.marginals((sites[0].T, sites[1].T), coefficients)
        # A row that no node reaches has no variance, and its site then changes nothing.
        return mean.T, np.where(variance == 0, (1e-6 * self.field.unit) ** 2, variance).T

    def _local_sites(self, parameters: Parameters, mean: NDArray, sd: NDArray) -> NDArray:
        """Weights and pulls from the likelihood's mean slope and curvature over each marginal.

        For a row of little leverage, these are what matching moments would give.
        """
        evidence, offset = self.field.model.evidence, self.field.offset[:, None]
        step = np.sqrt(3) * np.maximum(sd, 1e-6 * self.field.unit)
        mean = np.broadcast_to(mean, (len(mean), count_draws(parameters)))
        _, slope, curvature = differences(
            lambda eta: self._log_likelihood(evidence, eta + offset, parameters), mean, step
        )
        # Where a heavy tail has the wrong curvature, its slope tells how wide it is.
        weights = np.where(curvature < 0, -curvature, slope**2 / 4)
        return np.array([weights, slope + weights * mean])

    def _tilted(
        self,
        parameters: Parameters,
        wanted: NDArray,
        mean: NDArray,
        variance: NDArray,
        sites: NDArray,
    ) -> tuple[NDArray, NDArray]:
        """Of cavity × likelihood in the wanted rows: its log mass, and sites with its moments."""
        rows, offset = self.field.model.evidence.take(wanted), self.field.offset[wanted]
        sd, (precision, centre) = np.sqrt(variance), _cavity(mean, variance, sites)
        z = NODES[:, None, None]
        logs = self._log_likelihood(rows, mean + offset[:, None] + sd * z, parameters)
        logs = logs + LOG_WEIGHTS[:, None, None] - precision * (z - centre) ** 2 / 2
        mass = log_sum_exp(logs, axis=0)
        shares = np.exp(logs - mass)
        shift = np.tensordot(NODES, shares, 1)
        # Mass that lies between two nodes looks like a point; the next sweep sees it closer.
        spread = np.maximum(np.tensordot(NODES**2, shares, 1) - shift**2, 0.1)
        # A weight falls by at most half in a sweep, so that a heavy tail cannot make it negative.
        weights = np.maximum(1 / spread - precision, (1 - precision) / 2)
        pulls = (weights + precision) * shift - precision * centre
        matched = np.array([weights / variance, pulls / sd + weights / variance * mean])
        return mass + np.log(precision / (2 * np.pi)) / 2, matched

    def _log_likelihood(self, rows: Evidence, eta: NDArray, parameters: Parameters) -> NDArray:
        if self.field.model.row_effect:
            return rows.log_likelihood(eta, parameters, given_true=True)
        return np.array([log_marginal(rows, own, parameters) for own in eta])


def _cavity(mean: NDArray, variance: NDArray, sites: NDArray) -> tuple[NDArray, NDArray]:
    """The precision and the centre of a marginal without its site, in z = (η − mean) / sd."""
    precision = 1 - sites[0] * variance
    return precision, (sites[0] * mean - sites[1]) * np.sqrt(variance) / precision
