"""One posterior from those of the links of `categories`, which are independent."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from bayesspec.engines.capabilities import ENGINES
from bayesspec.engines.mixing import chain_batches
from bayesspec.engines.posterior import Diagnostics, Posterior
from bayesspec.model.parameters import joined


def side_by_side(each: Mapping[str, Posterior]) -> Posterior:
    """Longer runs are thinned to the shortest, and each diagnostic is the worst link's."""
    chains = max(own.chains for own in each.values())
    length = min(own.draws for own in each.values()) // chains

    def thinned(named: Mapping[str, NDArray], draws: int) -> Mapping[str, NDArray]:
        kept = np.arange(chains * length) * draws // (chains * length)
        return {name: x if len(kept) == draws else x.take(kept, -1) for name, x in named.items()}

    parameters = joined({name: thinned(own.parameters, own.draws) for name, own in each.items()})
    diverged = [thinned(x.statistics, x.draws).get("diverging") for x in each.values()]
    diverged = [x for x in diverged if x is not None]
    statistics = {"diverging": np.any(np.array(diverged), axis=0)} if diverged else {}
    seen = _worst({name: own.diagnostics for name, own in each.items()}, chains * length)
    engine = max((own.engine for own in each.values()), key=[*ENGINES].index)
    batches = chain_batches(chains, length, seen.effective_draws or 0)
    return Posterior(engine, parameters, batches, seen, chains, statistics)


def _worst(each: Mapping[str, Diagnostics], draws: int) -> Diagnostics:
    def over[T](measure: str, pick: Callable[[list], T]) -> T | None:
        known = [x for own in each.values() if (x := getattr(own, measure)) is not None]
        return pick(known) if known else None

    category = min(each, key=lambda name: each[name].least_effective_draws or math.inf)
    return Diagnostics(
        effective_draws=over("effective_draws", lambda known: min(*known, draws)),
        tail_effective_draws=over("tail_effective_draws", lambda known: min(*known, draws)),
        pareto_k=over("pareto_k", max),
        r_hat=over("r_hat", max),
        divergences=over("divergences", sum),
        slowest=each[category].slowest and f"{each[category].slowest}[{category}]",
        converged=all(own.converged for own in each.values()),
    )
