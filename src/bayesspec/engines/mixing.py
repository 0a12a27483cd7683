"""How well Markov chains have mixed: R-hat, and the bulk and tail effective sizes.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as in ArviZ,
whose import would take longer than a small fit. Series are (series, chain, draw).
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.posterior import Diagnostics
from bayesspec.messages import Message
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, Parameters, own_units

# Every scalar parameter is watched, and this many values of each longer one.
WATCHED_VALUES = 30
TAILS = (0.05, 0.95)
LOG_ODDS = 9  # Chance alone passes its allowance in `disagreement` less than once in e⁹ times.


def diagnose(
    model: Model,
    parameters: Parameters,
    chains: int,
    divergences: int | None = None,
    joined_from: int | None = None,
) -> Diagnostics:
    """The worst of each measure over the parameters that people read.

    `joined_from` counts the real chains, if they were joined end to end into these `chains`. Latent
    values are then judged by `disagreement` alone, since of so many the worst R-hat is chance.
    """
    series = list(own_units(model, parameters).items())
    long = {effect.name: effect.name for effect in model.curve.effects}
    long[LATENT] = Message("true values")
    for name in (name for name in long if name in parameters):
        step = math.ceil(len(parameters[name]) / WATCHED_VALUES) or 1
        series += [(long[name], values) for values in parameters[name][::step]]
    series = [(name, values) for name, values in series if np.ptp(values) != 0]
    if not series or not all(np.isfinite(values).all() for _, values in series):
        return Diagnostics(0, r_hat=math.inf, divergences=divergences)
    draws = np.array([values for _, values in series], float).reshape(len(series), chains, -1)
    r_hat, bulk, tail = measure(draws)
    if joined_from:
        r_hat[[name in long.values() for name, _ in series]] = 1
        r_hat = np.fmax(r_hat, disagreement(draws.reshape(len(series), joined_from, -1)))
    return Diagnostics(
        float(bulk.min()),
        r_hat=float(r_hat.max()),
        divergences=divergences,
        slowest=series[int(np.minimum(bulk, tail).argmin())][0],
        tail_effective_draws=float(tail.min()),
    )


def measure(series: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each series' rank-normalised split R-hat, bulk effective size and tail effective size."""
    halves = _split(series)
    scores = _scores(halves[0].size)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat, bulk, tail = np.array([_measure_one(one, scores) for one in halves]).T
    return np.nan_to_num(r_hat, nan=math.inf, posinf=math.inf), *np.nan_to_num([bulk, tail])


def disagreement(series: NDArray) -> NDArray:
    """R-hat among half chains, or among quarters of the time, less what chance gives.

    Joining short chains averages their differences away, and their own R-hat is high by chance.
    Among k + 1 stationary groups of n draws with the autocorrelation time τ, the variance between
    over that within is about (τ / n) χ²ₖ / k. The allowance is the bound that χ²ₖ / k passes with
    a probability below e⁻ˣ: 1 + 2 √(x / k) + 2 x / k (Laurent and Massart 2000).
    """
    excess, quarter = np.zeros(len(series)), series.shape[-1] // 4
    if quarter < 2:
        return 1 + excess
    series = series[..., -4 * quarter :]
    scores = _scores(series[0].size)
    for i, chains in enumerate(series):
        normal = _normal_scores(chains, scores)[0]
        halves, quarters = _split(normal), np.reshape(np.split(normal, 4, axis=1), (4, -1))
        # Around each half's own mean, so that chains which differ do not excuse themselves. That
        # hides up to half of τ in the shortest chains, so it is doubled.
        centred = halves - halves.mean(axis=1, keepdims=True)
        memory = 2 * normal.size / effective_size(centred[None])[0]
        for groups in (halves, quarters):
            x = LOG_ODDS / (len(groups) - 1)
            chance = (memory * (1 + 2 * math.sqrt(x) + 2 * x) - 1) / groups.shape[1]
            excess[i] = max(excess[i], _r_hat(groups) ** 2 - 1 - np.nan_to_num(chance))
    return np.sqrt(1 + excess)


def _split(series: NDArray) -> NDArray:
    half = series.shape[-1] // 2
    return np.concatenate([series[..., :half], series[..., series.shape[-1] - half :]], axis=-2)


def _scores(count: int) -> NDArray:
    """The normal score of each rank among an even number of draws."""
    inverse = NormalDist().inv_cdf
    lower = [inverse((rank + 0.625) / (count + 0.25)) for rank in range(count // 2)]
    return np.concatenate([lower, np.negative(lower[::-1])])


def _measure_one(chains: NDArray, scores: NDArray) -> tuple[float, float, float]:
    normal, ordered = _normal_scores(chains, scores)
    low, median, high = (ordered[int(p * len(ordered))] for p in (TAILS[0], 0.5, TAILS[1]))
    folded = _normal_scores(np.abs(chains - median), scores)[0]
    bulk, *tails = effective_size(np.array([normal, chains <= low, chains < high]))
    return np.fmax(_r_hat(normal), _r_hat(folded)), bulk, min(tails)


def _normal_scores(chains: NDArray, scores: NDArray) -> tuple[NDArray, NDArray]:
    """Each draw's score by its rank, the same for equal draws; and the draws in order."""
    order = np.argsort(chains, axis=None)
    ordered = chains.ravel()[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    ties = np.diff(starts, append=len(order))
    normal = np.empty(len(order))
    normal[order] = np.repeat(scores[starts + ties // 2], ties)
    return normal.reshape(chains.shape), ordered


def _r_hat(chains: NDArray) -> float:
    """√(pooled variance / variance within a chain)."""
    length, within = chains.shape[1], chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt((length - 1) / length + chains.mean(axis=1).var(ddof=1) / within))


def effective_size(series: NDArray) -> NDArray:
    """draws / (1 + 2 Σ autocorrelations), summed by Geyer's (1992) initial monotone sequence."""
    _, chains, length = series.shape
    means = series.mean(axis=2, keepdims=True)
    padded = 1 << math.ceil(math.log2(1.5 * length))
    spectrum = np.fft.rfft(series - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    lags = max(min(length, padded - length) // 2 * 2, 2)  # Later ones would wrap around.
    covariance = np.fft.irfft(power, padded)[:, :lags] / length
    within = covariance[:, :1] * length / (length - 1)
    pooled = covariance[:, :1] + (means.var(axis=1, ddof=1) if chains > 1 else 0)
    correlation = 1 - (within - covariance) / pooled
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    memory = 2 * np.maximum(pairs, 0).sum(axis=1) - 1
    return chains * length / np.maximum(memory, 1 / math.log10(chains * length))


def chain_batches(chains: int, length: int, effective_draws: float) -> NDArray:
    """Where runs start within each chain, each much longer than the slowest parameter's memory."""
    run = max(20 * chains * length / (effective_draws or chains * length), 40)
    count = min(max(int(length / run), 4), length)
    return (np.arange(chains)[:, None] * length + np.arange(count) * length // count).ravel()
