"""A finished back-test: every forecast, the scores, and how far chance could move them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import hypot, isqrt, nan, sqrt
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding
from bayesspec.questions.answer import side_by_side
from bayesspec.questions.summaries import Columns, join_columns

type Kind = Literal["model", "alternative", "column", "baseline"]
type Verdict = Literal["better", "worse", "chance", "unknown"]

MODEL, BASELINES = "model", ("raw", "pooled")
BY_FIT = "fit"
FALSE_ALARM_RATE = 0.05  # of calling a gap more than chance, on either side
MOST_BINS = 10


@dataclass(frozen=True)
class Forecaster:
    kind: Kind
    numbers: Columns  # each row's `point`; and any `lower`, `upper`, `coverage` and `log_score`
    mcse: float = 0.0  # of its mean loss
    is_trusted: bool = True  # whether all its fits passed their checks


@dataclass(frozen=True)
class Score:
    """NaN where a forecaster has no such score."""

    squared_error: float
    log_score: float
    coverage: float
    difference: float  # its loss less the model's
    difference_se: float
    verdict: Verdict  # on it, against the model


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """Its arrays have an entry for each scored row."""

    along: str
    starts: Mapping[str, float]  # of the folds, by their labels
    names: Columns
    folds: NDArray
    times: NDArray
    unit: str | None  # the column that errors are clustered by; in one series, BY_FIT
    clusters: NDArray
    observed: NDArray
    forecasters: Mapping[str, Forecaster]
    findings: tuple[Finding, ...]

    @cached_property
    def squared_errors(self) -> Columns:
        return {k: (f.numbers["point"] - self.observed) ** 2 for k, f in self.forecasters.items()}

    @property
    def is_exact(self) -> bool:
        """Whether no outcome is censored or a range."""
        return bool(np.isfinite(self.observed).all())

    @cached_property
    def losses(self) -> Columns:
        """What forecasters are ranked by: squared errors, or failing those, minus log scores."""
        if self.is_exact:
            return self.squared_errors
        return {name: -own.numbers["log_score"] for name, own in self.forecasters.items()}

    @cached_property
    def scores(self) -> dict[str, Score]:
        return {name: self._score(name) for name in self.forecasters}

    def _score(self, name: str) -> Score:
        own, model = self.forecasters[name], self.forecasters[MODEL]
        gaps = self.losses[name] - self.losses[MODEL]
        error, freedom = clustered_error(gaps, self.clusters)
        verdict: Verdict = "unknown"
        if freedom and own.is_trusted and model.is_trusted:
            chance = _reach(FALSE_ALARM_RATE, freedom) * hypot(error, own.mcse, model.mcse)
            verdict = (
                "chance" if abs(gaps.mean()) <= chance else "worse" if gaps.mean() > 0 else "better"
            )
        return Score(
            squared_error=float(self.squared_errors[name].mean()),
            log_score=float(np.mean(own.numbers.get("log_score", nan))),
            coverage=float(np.mean(own.numbers.get("coverage", nan))),
            difference=float(gaps.mean()),
            difference_se=error,
            verdict=verdict,
        )

    @property
    def columns(self) -> Columns:
        """A line for each forecast, under the headings of `forecasts.csv`."""
        rows, parts = len(self.observed), []
        headings = {"point": "estimate", "lower": "observed_lower", "upper": "observed_upper"}
        for name, own in self.forecasters.items():
            numbers = {"at": np.array([*self.starts], object)[self.folds]}
            numbers["forecaster"] = np.full(rows, name, object)
            for key in (*headings, "log_score"):
                numbers[headings.get(key, key)] = own.numbers.get(key, np.full(rows, nan))
            parts.append(side_by_side(self.names, numbers | {"observed": self.observed}))
        return join_columns(parts)

    @cached_property
    def through_time(self) -> tuple[NDArray, Columns]:
        """The folds' starts, or a lone fold's times; and each forecaster's mean loss there."""
        starts = np.array([*self.starts.values()])
        at, codes = np.unique(starts[self.folds] if len(starts) > 1 else self.times, False, True)
        errors = self.losses.items()
        return at, {name: np.bincount(codes, x) / np.bincount(codes) for name, x in errors}

    def calibration(self, name: str, interval: float) -> Columns:
        """The rows in bins of like forecasts: each bin's mean `forecast`, and its mean outcome.

        `lower` and `upper` bound that mean, in a bin of 3 clusters or more.
        """
        points = self.forecasters[name].numbers["point"]
        count = min(isqrt(len(points)), MOST_BINS)
        bins = np.searchsorted(np.quantile(points, np.arange(1, count) / count), points)
        lines = []
        for own in (bins == each for each in np.unique(bins)):
            error, freedom = clustered_error((self.observed - points)[own], self.clusters[own])
            mean = self.observed[own].mean()
            reach = error * _reach(1 - interval, freedom) if freedom > 1 else nan
            lines.append((points[own].mean(), mean, mean - reach, mean + reach))
        return dict(
            zip(("forecast", "observed", "lower", "upper"), np.transpose(lines), strict=True)
        )


def clustered_error(values: NDArray, clusters: NDArray) -> tuple[float, int]:
    """The standard error of a mean whose G clusters are independent, and its degrees of freedom.

    se² = G / (G − 1) · Σ_g (Σ_i∈g (x_i − x̄))² / n², to be used with Student's t on G − 1.
    """
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], values - values.mean())
    freedom = len(sums) - 1
    return sqrt(len(sums) / freedom * (sums @ sums)) / len(values) if freedom else nan, freedom


def _reach(chance: float, freedom: int) -> float:
    """How many standard errors a mean strays, either way, with that chance."""
    return float(-scipy.special.stdtrit(freedom, chance / 2))
