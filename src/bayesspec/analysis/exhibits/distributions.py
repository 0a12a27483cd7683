"""Draws as shapes: an answer's histogram, priors against posteriors, traces and replicas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.analysis.prior_alone import prior_draws_of
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.study import Study
from bayesspec.model.arrays import normal_score
from bayesspec.model.parameters import own_units
from bayesspec.questions.answer import Answer

FEWEST_BINS, BINS = 16, 44
SHOWN_SHARES, LONG_TAILED_SHARES = (0.001, 0.999), (0.01, 0.99)
# Values are shown on a log scale if their top is this many times their median.
SKEWED = 8
MOST_LEARNED, MOST_UPDATES, MOST_TRACES, MOST_CHAINS, MOST_TRACE_POINTS = 2, 6, 6, 4, 250
FEWEST_FOR_A_HISTOGRAM, MOST_REPLICA_DOTS, POSITION_BINS = 60, 200, 10
REPLICA_PERCENTILES = (0.1, 5, 50, 95, 99.9)


@dataclass(frozen=True)
class Histogram:
    edges: NDArray
    shares: NDArray  # of all values, in each bin
    lit: NDArray  # the part of each share that is in the event, or in the interval
    is_discrete: bool  # each bin is one whole number
    is_log: bool


@dataclass(frozen=True)
class Learning:
    """A scale's prior and posterior, each as (values, heights) with a peak of 1."""

    name: str
    prior: tuple[NDArray, NDArray]
    posterior: tuple[NDArray, NDArray]


@dataclass(frozen=True)
class Update:
    """One row under a fixed prior. The likelihood encloses the same area as the densities."""

    row: int
    x: NDArray
    prior: NDArray
    likelihood: NDArray | None
    posterior: NDArray
    tallest: float  # the height to show, since a density can be infinite at a bound
    prior_arguments: tuple[float, float]
    arguments: tuple[float, float]  # of the posterior


@dataclass(frozen=True)
class ChainTraces:
    name: str
    at: NDArray
    chains: NDArray  # (chain, draw)


@dataclass(frozen=True)
class Replicas:
    """Where outcomes fall among their replicas: as normal scores if few, else as a histogram."""

    scores: NDArray | None
    percentiles: dict[float, float]  # by normal score
    shares: NDArray


def of_answer(answer: Answer) -> Histogram | None:
    answer = answer.shown
    detail = answer.details[0] if answer.details else None
    if detail is None or detail.draws is None:
        return None
    draws = np.asarray(detail.draws, float)
    if answer.kind == "estimate":
        lit = (draws >= answer.lower) & (draws <= answer.upper)
        return histogram(draws, lit, [answer.lower, answer.upper])
    if detail.passes is None:
        return None
    return histogram(draws, detail.passes, [] if detail.threshold is None else [detail.threshold])


def of_estimates(table: RowTable | None) -> Histogram | None:
    values = table.numbers.get("estimate", ()) if table else ()
    if len(values) < FEWEST_FOR_A_HISTOGRAM:
        return None
    return histogram(np.asarray(values), np.zeros(len(values), bool), [])


def histogram(values: NDArray, is_lit: NDArray, cuts: Sequence[float]) -> Histogram | None:
    """Bins end at the `cuts`, so that none is partly lit. None if the values hardly vary."""
    is_finite = np.isfinite(values)
    finite = values[is_finite]
    if not finite.size or np.ptp(finite) <= 1e-12 * np.abs(finite).max():
        return None
    is_whole = np.array_equal(finite, finite.round())
    top, middle = np.quantile(finite, [SHOWN_SHARES[1], 0.5])
    is_log = bool(not is_whole and finite.min() > 0 and top > SKEWED * middle)
    if is_whole:
        edges = _whole_edges(finite)
    elif is_log:
        edges = np.exp(_edges(np.log(finite), [np.log(cut) for cut in cuts if cut > 0]))
    else:
        edges = _edges(finite, cuts)
    lit = finite[is_lit[is_finite]]
    shares, lit_shares = (np.histogram(part, edges)[0] / len(finite) for part in (finite, lit))
    # No bar reaches beyond a bound of 0 or 1. A bar that is cut keeps its area, within reason.
    kept = edges.clip(0 if finite.min() >= 0 else None, 1 if finite.max() <= 1 else np.inf)
    if not (is_whole or is_log):
        stretch = (np.diff(edges) / np.diff(kept).clip(np.diff(edges) / 3)).round(9)
        edges, shares, lit_shares = kept, shares * stretch, lit_shares * stretch
    return Histogram(edges, shares, lit_shares, is_whole and edges[1] - edges[0] == 1, is_log)


def _shown_range(values: NDArray) -> tuple[float, float]:
    """Nearly all of the values, or fewer where a long tail would squash the rest."""
    wide, narrow = np.quantile(values, [SHOWN_SHARES, LONG_TAILED_SHARES], method="nearest")
    low, high = narrow if np.ptp(wide) > 3 * np.ptp(narrow) > 0 else wide
    return (low, high) if low < high else (values.min(), values.max())


def _whole_edges(values: NDArray) -> NDArray:
    low, high = _shown_range(values)
    step = np.ceil((high - low + 1) / BINS)
    return np.arange(low - 0.5, high + step, step)


def _edges(values: NDArray, cuts: Sequence[float]) -> NDArray:
    """Even bins. One has an edge at the first cut, and their width divides the gap to the last."""
    low, high = _shown_range(values)
    bins = np.clip(np.sqrt(len(values)) / 1.5, FEWEST_BINS, BINS)
    width, inside = (high - low) / bins, [cut for cut in cuts if low <= cut <= high] or [low]
    if (gap := inside[-1] - inside[0]) > width:
        width = gap / round(gap / width)
    first, last = np.floor((low - inside[0]) / width), np.ceil((high - inside[0]) / width)
    return inside[0] + width * np.arange(first, last + 1)


def learning(study: Study) -> Iterator[Learning]:
    if (fit := study.fits.only) is None:
        return
    for name in study.varied[:MOST_LEARNED]:
        draws = fit.posterior.parameters.get(name) if name in fit.model.priors.scales else None
        if draws is not None and np.ptp(draws) > 0:
            both = (prior_draws_of(fit, name), draws)
            before, after = (np.log(each.clip(1e-100, 1e100)) for each in both)
            x, heights = _density(after, (0.002, 0.995))
            wider, prior = _density(before, (0.05, 0.95), covering=x)
            yield Learning(name, (np.exp(wider), prior), (np.exp(x), heights))


def _density(
    values: NDArray, shares: tuple[float, float], covering: Sequence[float] | NDArray = ()
) -> tuple[NDArray, NDArray]:
    """A lightly smoothed histogram, scaled so that its peak is 1."""
    ends = np.r_[np.quantile(values, shares), covering]
    margin = 0.06 * np.ptp(ends) or 0.1
    counts, edges = np.histogram(values, 90, (ends.min() - margin, ends.max() + margin))
    kernel = np.hanning(9 if len(values) > 2000 else 17)
    heights = np.convolve(counts, kernel, "same") / np.convolve(np.ones(90), kernel, "same")
    return (edges[1:] + edges[:-1]) / 2, heights / heights.max()


def updates(study: Study) -> Iterator[Update]:
    if (fit := study.fits.only) and fit.model.is_fixed and study.estimates:
        sign = 1 if study.spec.words.better == "lower" else -1
        leaders = np.argsort(sign * study.estimates.numbers["estimate"], kind="stable")
        # The posterior of a row that is known as a range is a mixture, with no closed form.
        exact = leaders[fit.simulation.evidence.widths[leaders] == 0]
        yield from (_update(fit, int(row)) for row in exact[:MOST_UPDATES])


def _update(fit: Fit, row: int) -> Update:
    model, law, simulation = fit.model, fit.model.family.conjugate, fit.simulation
    assert law is not None
    first, second = (float(part[0]) for part in simulation.conjugate_arguments(np.array([row])))
    one, index = simulation.some_draws(slice(1)), np.array([row])
    a, b = (np.asarray(part).item() for part in law.around(one.linear(index), one.scales(index)))
    prior, posterior = law.frozen(a, b), law.frozen(first, second)
    spans = np.array([prior.interval(0.998), posterior.interval(0.9998)])
    left, right = spans[1]
    x = np.union1d(np.linspace(spans.min(), spans.max(), 160), np.linspace(left, right, 120))
    low, high = model.outcome.link.support
    x = x[(x > low) & (x < high)]
    middles = np.linspace(0.1, 0.9, 17)
    tallest = max(each.pdf(each.ppf(middles)).max() for each in (prior, posterior))
    likelihood, rows = None, model.rows
    if rows.size[row] > 0 and x.size > 1:
        on_link = model.outcome.link.forward(x)
        logs = model.outcome.log_likelihood(rows.y[row], rows.size[row], on_link, {})
        heights = np.exp(logs - logs.max())
        likelihood = heights / np.trapezoid(heights, x)
        tallest = max(tallest, min(likelihood.max(), 2 * tallest))
    return Update(
        row, x, prior.pdf(x), likelihood, posterior.pdf(x), tallest, (a, b), (first, second)
    )


def traces(study: Study) -> Iterator[ChainTraces]:
    """The slowest parameter's first, and then the scales'."""
    model, posterior = study.model, study.fits[0].posterior
    if len(study.fits) > 1 or posterior.chains == 1:
        return
    named = {k: v for k, v in own_units(model, posterior.parameters).items() if np.ptp(v) > 0}
    slowest, length = posterior.diagnostics.slowest, posterior.draws // posterior.chains
    at = np.arange(0, length, -(-length // MOST_TRACE_POINTS))
    for name in sorted(named, key=lambda n: (n != slowest, n not in model.priors.scales))[
        :MOST_TRACES
    ]:
        starts = length * np.arange(min(posterior.chains, MOST_CHAINS))
        yield ChainTraces(name, at, named[name][starts[:, None] + at])


def replicas(study: Study) -> Replicas | None:
    found = study.predictive
    if found is None or len(found.rows) < 2:
        return None
    is_few = len(found.rows) <= MOST_REPLICA_DOTS
    return Replicas(
        normal_score(found.mid_p.clip(1e-9, 1 - 1e-9)) if is_few else None,
        {float(normal_score(percentile / 100)): percentile for percentile in REPLICA_PERCENTILES},
        np.histogram(found.position, POSITION_BINS, (0, 1))[0] / len(found.rows),
    )
