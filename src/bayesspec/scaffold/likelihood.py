"""The likelihood that a column of values calls for."""

from math import lgamma, log, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from bayesspec.model.likelihood.outcomes import LIKELIHOODS
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.columns import Profile

FEWEST_VALUES = 10  # Fewer show no shape.
SKEWED = 1  # the textbook's limit for "highly skewed"
MANY_ZEROS = 0.2
SMALL_COUNT = 20  # Whole numbers that average less are too coarse for a continuous law.
_REASONS = {
    "weibull": "is a time until an event",
    "beta": "lies below 1, as a share does",
    "gamma": "is a skewed amount",
    "log-normal": "is a skewed amount",
}


def guess_likelihood(value: Profile, is_censored: bool) -> str | None:
    """None if the normal will do."""
    values = value.filled
    positive = values[values > 0]
    if not value.is_never_negative or len(np.unique(positive)) < 2:
        return None
    if is_censored:
        return "weibull"
    if len(positive) < FEWEST_VALUES or (value.is_count and positive.mean() < SMALL_COUNT):
        return None
    is_share = value.name in names.RATIOS or values.max() > 0.5
    if values.max() <= 1 and is_share and value.name not in names.MEASURED:
        return "beta" if values.max() < 1 else None
    if _is_skewed(values) or np.mean(values == 0) >= MANY_ZEROS:
        return _gamma_or_log_normal(positive)
    return None


def likelihood_keys(
    name: str, value: Profile, curve: str, is_stated: bool
) -> tuple[dict[str, object], list[str]]:
    """The keys `likelihood` and `zeros`, and sentences that say why."""
    model: dict[str, object] = {"likelihood": name}
    notes = [] if is_stated else [f"Guessed `likelihood: {name}`: `{value.name}` {_REASONS[name]}."]
    zeros = value.filled == 0
    if LIKELIHOODS[name].takes_zeros and zeros.any():
        # An arm may change how many buy, as well as how much.
        model["zeros"] = curve if curve.startswith("factor(") and zeros.mean() >= MANY_ZEROS else 1
        notes.append(
            f"`{value.name}` is 0 in {zeros.sum():,} of the rows: `zeros` allows for that."
        )
    return model, notes


def _is_skewed(values: NDArray) -> bool:
    """By its third moment, and by its deciles too, which an outlier does not move."""
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
    return bool(skewness > SKEWED and high - middle > 2 * (middle - low))


def _gamma_or_log_normal(values: NDArray) -> str:
    """The one with the higher maximum likelihood. Both omit the term -mean(log y) that they share.

    The gamma's shape k solves log k - digamma(k) = s, here by the usual closed approximation.
    """
    logs = np.log(values)
    s = max(log(values.mean()) - logs.mean(), 1e-9)
    k = (3 - s + sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
    gamma = k * (log(k) - s - 1) - lgamma(k)
    log_normal = -(log(2 * pi * logs.var()) + 1) / 2
    return "gamma" if gamma > log_normal else "log-normal"
