"""Leave-one-out comparison of models. A row's score comes from the first way that is reliable:

1. reweighting the posterior's draws, with the row's true value integrated out;
2. the same with the latent values and coefficients integrated out too (`cavity.py`);
3. fitting the model again without the row, if few rows need that.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, Some, note
from bayesspec.checks.sensitivity import refit
from bayesspec.engines.budget import INTEGRATED_LOO, LOO, LOO_REFITS
from bayesspec.engines.pareto import pareto_smoothed
from bayesspec.engines.posterior import Posterior, Settings, pareto_k_limit, standard_error
from bayesspec.engines.weights import HARMLESS_WEIGHT
from bayesspec.errors import FitError
from bayesspec.model.arrays import log_sum_exp
from bayesspec.model.likelihood.derivatives import differences
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.likelihood.marginal import log_marginal
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters, by_link, count_draws, thin
from bayesspec.model.simulation import Simulation
from bayesspec.runtime.randomness import Stream
from bayesspec.runtime.threads import blocks, in_order
from bayesspec.spec.outcomes import KEYS

# For a normal row, the Pareto k of its weights is its leverage. Below a third they have a third
# moment, and their mean converges as fast as the central limit theorem says.
HIGH_LEVERAGE = 1 / 3
# Beside a latent term many rows may have this much, and their small biases add up.
SOME_LEVERAGE = 0.1
FULL_LEVERAGE = 0.9  # Beyond it, an estimate of k that passes is luck.
FEW_DRAWS = 8
ROUGHEST_REFIT = 0.5  # log points of Monte Carlo error; near 1, a single draw decides the score

type Withheld = Literal["failed fit", "unreliable rows", "main model"]


@dataclass(frozen=True)
class Pointwise:
    """Each fitted row's outcome, how well the others predict it, and whether that is sure."""

    outcome: NDArray  # (row, part): what must be the same for two models' scores to compare
    labels: NDArray
    count: NDArray  # of the rows that each stands for, of which one is left out
    log_score: NDArray
    is_reliable: NDArray


@dataclass(frozen=True)
class Loo:
    """A number that cannot be trusted is None, and `withheld` says why."""

    elpd: float | None = None
    se: float | None = None
    difference: float | None = None  # from the main model; above 0 is better
    difference_se: float | None = None
    unreliable_rows: int = 0
    withheld: Withheld | None = None


def pointwise(model: Model, posterior: Posterior, settings: Settings) -> Pointwise:
    rows = model.rows.take(model.informative)
    # A zero's probability under a hurdle is not its density under another likelihood.
    kind = [*KEYS].index(rows.outcome) + len(KEYS) * (model.evidence.is_hurdle & (rows.y == 0))
    outcome = np.column_stack(
        [rows.y, rows.y if rows.y_high is None else rows.y_high, rows.size, kind]
    )
    return Pointwise(outcome, rows.labels, rows.frequencies, *_scores(model, posterior, settings))


def _scores(model: Model, posterior: Posterior, settings: Settings) -> tuple[NDArray, NDArray]:
    """Each row's, and whether it is reliable. The links of `categories` are independent."""
    index = np.arange(len(model.informative))
    if model.links:
        score, reliable = np.zeros(len(index)), np.ones(len(index), bool)
        for name, parameters in by_link(model, posterior.parameters).items():
            link, own = model.links[name], replace(posterior, parameters=parameters)
            linked, at = (
                _scores(link, own, settings.of_link(name)),
                np.isin(model.informative, link.informative),
            )
            score[at], reliable[at] = score[at] + linked[0], reliable[at] & linked[1]
        return score, reliable
    parameters = thin(posterior.parameters, LOO.draws(settings.rows))
    parts = in_order(
        lambda block: _reweighted(model, parameters, index[block]),
        blocks(len(index), count_draws(parameters)),
    )
    score, reliable, leverage = (np.concatenate(part) for part in zip(*parts, strict=True))
    is_needed = model.curve.latents or (~reliable | (leverage > HIGH_LEVERAGE)).any()
    if is_needed and posterior.is_trusted:
        fewer = thin(posterior.parameters, INTEGRATED_LOO.draws(settings.rows))
        is_alone = model.rows.frequencies[model.informative] == 1  # Else its copies stay in.
        doubtful = index[is_alone & (~reliable | (leverage > SOME_LEVERAGE))]
        for rows, logs in _integrated(model, fewer, doubtful):
            score[rows], reliable[rows] = _leave_out(logs)
        for row, found in _refitted(
            model.learning, posterior, settings, index[is_alone & ~reliable]
        ):
            score[row], reliable[row] = found, True
    return score, reliable


def compare[K](scored: Mapping[K, Pointwise], main: K, failed: Collection[K]) -> dict[K, Loo]:
    """Scores for the models that have the same rows and outcome as the `main` one."""

    def total(values: NDArray) -> tuple[float, float]:
        count = scored[main].count
        whole = float(values @ count)
        return whole, float(np.sqrt((values - whole / count.sum()) ** 2 @ count))

    def loo(name: K, own: Pointwise) -> Loo:
        if name in failed:
            return Loo(withheld="failed fit")
        if unreliable := int(np.sum(~own.is_reliable)):
            return Loo(unreliable_rows=unreliable, withheld="unreliable rows")
        if main in failed or not scored[main].is_reliable.all():
            return Loo(*total(own.log_score), withheld="main model")
        return Loo(*total(own.log_score), *total(own.log_score - scored[main].log_score))

    return {
        name: loo(name, own)
        for name, own in scored.items()
        if main in scored and np.array_equal(own.outcome, scored[main].outcome)
    }


def examine_loo(
    scores: Mapping[str | None, Loo], scored: Mapping[str | None, Pointwise]
) -> Iterator[Finding]:
    """Why each withheld score is. A failed fit has a finding of its own."""
    for name, loo in scores.items():
        if loo.unreliable_rows:
            own = scored[name]
            rows = Some.of(own.labels[~own.is_reliable], len(own.labels))
            yield note("loo withheld", name=name, rows=rows)


def log_predictive(model: Model, parameters: Parameters, index: NDArray) -> NDArray:
    """The log probability of informative rows' outcomes given the parameters: (row, draw)."""
    if model.links:
        total, wanted = np.zeros((len(index), count_draws(parameters))), model.informative[index]
        for name, own in by_link(model, parameters).items():
            link = model.links[name]
            at = np.flatnonzero(np.isin(link.informative, wanted))
            total[np.isin(wanted, link.informative)] += log_predictive(link, own, at)
        return total
    rows, eta = _rows_and_curve(model, parameters, index)
    return log_marginal(rows, eta, parameters) + rows.log_constant[:, None]


def _rows_and_curve(
    model: Model, parameters: Parameters, index: NDArray
) -> tuple[Evidence, NDArray]:
    rows = replace(model.evidence.take(index), count=None)
    return rows, Simulation.posterior(model, parameters, Stream.seeded(0)).linear_at(rows.design)


def _reweighted(model: Model, parameters: Parameters, index: NDArray) -> tuple[NDArray, ...]:
    """These rows' scores, whether each is reliable, and their leverages."""
    rows, eta = _rows_and_curve(model, parameters, index)
    score, reliable = _leave_out(log_marginal(rows, eta, parameters))
    leverage = _leverage(rows, eta, parameters)
    return score + rows.log_constant, reliable & (leverage < FULL_LEVERAGE), leverage


def _leverage(rows: Evidence, eta: NDArray, parameters: Parameters) -> NDArray:
    """The share of what is known of a row's curve that comes from the row: −E f″(η) · Var η."""
    few = thin(parameters, FEW_DRAWS)
    mean = np.repeat(eta.mean(axis=1, keepdims=True), count_draws(few), axis=1)
    sd = eta.std(axis=1, keepdims=True)
    _, _, curvature = differences(
        lambda points: np.array([log_marginal(rows, mean + sd * z, few) for z in points]),
        np.zeros(1),
        np.sqrt(3),
    )
    return -curvature.mean(axis=1)


def _integrated(
    model: Model, parameters: Parameters, wanted: NDArray
) -> Iterator[tuple[NDArray, NDArray]]:
    """Blocks of rows, with log p(y | other rows, θ). A joint hyperprior cannot be made sites."""
    if not wanted.size or model.priors.joint or model.has_nothing_to_learn:
        return
    from bayesspec.checks.cavity import integrated  # It imports SciPy's sparse matrices.

    with suppress(FitError, np.linalg.LinAlgError):  # The field is too dense, or singular.
        rows, logs = integrated(model, parameters, wanted)
        yield from ((rows[block], logs[block]) for block in blocks(*logs.shape))


def _refitted(
    model: Model, posterior: Posterior, settings: Settings, wanted: NDArray
) -> Iterator[tuple[int, float]]:
    """Rows and their reliable scores. One that is not withholds the total, and so ends the work."""
    for row in wanted.tolist() if len(wanted) <= LOO_REFITS.draws(settings.rows) else ():
        learns = np.isin(np.arange(len(model.rows)), np.delete(model.informative, row))
        own = replace(settings, stream=settings.stream / "left out" / row)
        if not (learns.any() and (without := refit(replace(model, learns=learns), posterior, own))):
            return
        logs = log_predictive(model, without.parameters, np.array([row]))[0]
        score = float(log_sum_exp(logs, axis=0) - np.log(len(logs)))
        if not standard_error(np.exp(logs - score), without.batches) < ROUGHEST_REFIT:
            return
        yield row, score


def _leave_out(log_likelihood: NDArray) -> tuple[NDArray, NDArray]:
    """p(y | other rows) = 1 / E[1 / p(y | θ)], with weights Pareto-smoothed where they have a tail.

    Vehtari, Gelman and Gabry (2017).
    """
    logs = log_likelihood.min(axis=1, keepdims=True) - log_likelihood
    total = np.exp(logs).sum(axis=1)
    reliable = total * HARMLESS_WEIGHT >= logs.shape[1]
    if (wild := np.flatnonzero(~reliable)).size:
        logs[wild], k = pareto_smoothed(logs[wild])
        total[wild] = np.exp(logs[wild]).sum(axis=1)
        reliable[wild] = k < pareto_k_limit(logs.shape[1])
    return log_sum_exp(logs + log_likelihood, axis=1) - np.log(total), reliable
