"""Whether two runs' answers agree within their Monte Carlo error."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import scipy

FALSE_ALARM_RATE = 0.001
# Modes are found to about this share of an interval, which differs between machines.
ROUNDING = 1e-4
# A stored error is believed up to this many times the new one, or it could excuse any answer.
SAME_ENGINE_RATIO, OTHER_ENGINE_RATIO = 5, 25
FEWEST_BATCHES = 8
WORDING = ("ask", "text")


@dataclass(frozen=True)
class Figure:
    value: float
    mcse: float
    is_probability: bool
    width: float
    draws: int
    batches: int
    median: float | None
    is_median: bool  # whether the value is


@dataclass(frozen=True)
class Difference:
    name: str
    stored: float | None
    fresh: float | None
    allowed: float


@dataclass(frozen=True)
class ChangedDefault:
    """Something that a spec leaves open, and that this release settles otherwise than a run did."""

    subject: str
    then: str
    now: str


@dataclass(frozen=True)
class Verdict:
    changes: tuple[str, ...] = ()  # files that are not as the run wrote them
    differences: tuple[Difference, ...] = ()
    compared: int = 0
    engine: str = ""
    seed: int = 0
    is_trusted: bool = True  # whether the new fit passed its own checks
    other_release: str | None = None  # the one that wrote the results, unless it is this one
    # Where figures differ: the defaults that do too, and whether they explain the difference.
    changed_defaults: tuple[ChangedDefault, ...] = ()
    agrees_under_stored_defaults: bool = False

    @property
    def agrees(self) -> bool:
        return not (self.changes or self.differences)


def compare_answers(stored: Mapping[str, Any], fresh: Mapping[str, Any]) -> Verdict:
    """Of two records in the shape of `answers.json`."""
    is_same_engine = stored["engine"] == fresh["engine"]
    old, new = dict(_figures(stored, "")), dict(_figures(fresh, ""))
    for name, other in fresh.get("alternatives", {}).items():
        old |= _figures(stored.get("alternatives", {}).get(name, {}), f"{name}: ")
        new |= _figures(other, f"{name}: ")
    scored = fresh.get("backtest", {})
    old |= _backtest_figures(stored, scored)
    new |= _backtest_figures(fresh, scored)
    names, ratio = list(old | new), SAME_ENGINE_RATIO if is_same_engine else OTHER_ENGINE_RATIO
    gaps = (_gap(name, old.get(name), new.get(name), len(names), ratio) for name in names)
    return Verdict(
        changes=tuple(_reworded(stored["answers"], fresh["answers"])),
        differences=tuple(filter(None, gaps)),
        compared=len(names),
        engine=fresh["engine"],
        seed=fresh["seed"],
        is_trusted=fresh["status"] != "failed",
        other_release=_release(stored) if _release(stored) != _release(fresh) else None,
    )


def _release(record: Mapping[str, Any]) -> str:
    return str(record.get("versions", {}).get("bayesspec"))


def _reworded(stored: Mapping[str, Any], fresh: Mapping[str, Any]) -> Iterator[str]:
    for name in fresh:
        if name in stored and any(stored[name].get(k) != fresh[name].get(k) for k in WORDING):
            yield f"the question `{name}` in answers.json is not the one in spec.yaml"


def _figures(study: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Figure]]:
    answers = study.get("answers", {})
    # A question may have the name of a parameter, and must not hide it.
    parameters = {
        f"parameter {name}" if name in answers else name: row
        for name, row in study.get("parameters", {}).items()
    }
    for name, answer in (parameters | answers).items():
        # An answer for a single row gives its value twice.
        for entry in [answer, *answer.get("rows", ())]:
            if entry.get("value") is not None:
                where = f" [{', '.join(entry['id'].values())}]" if "id" in entry else ""
                yield prefix + name + where, _figure(entry, answer, study)


def _backtest_figures(run: Mapping[str, Any], names: Iterable[str]) -> Iterator[tuple[str, Figure]]:
    scores = run.get("backtest", {})
    for name in (name for name in names if name in scores):
        own, model = scores[name], scores["model"]
        errors = {"squared_error": own["mcse"], "difference": own["mcse"] + model["mcse"]}
        if own["squared_error"] is None:  # A baseline's log score has no Monte Carlo error stated.
            errors = {} if own["kind"] == "baseline" else {"log_score": own["mcse"]}
        for key, mcse in errors.items():
            yield f"back-test: {name} {key}", _figure({"value": own[key], "mcse": mcse}, {}, run)


def _figure(
    entry: Mapping[str, Any], answer: Mapping[str, Any], study: Mapping[str, Any]
) -> Figure:
    return Figure(
        value=float(entry["value"]),
        mcse=float(entry["mcse"] or 0),
        is_probability=answer.get("kind") == "probability",
        width=(entry.get("upper") or 0) - (entry.get("lower") or 0),
        draws=study["draws"],
        batches=study["batches"],
        median=entry.get("median", entry["value"]),
        is_median=answer.get("statistic") != "mean",
    )


def _gap(
    name: str, old: Figure | None, new: Figure | None, comparisons: int, ratio: float
) -> Difference | None:
    if not (old and new):
        return Difference(name, old.value if old else None, new.value if new else None, 0.0)
    if old.is_median != new.is_median:
        # Near the limit either can lead. A mean's error is then no guide to the median's.
        known = old if old.is_median else new
        error = known.mcse * math.sqrt(known.draws)
        old, new = (
            replace(one, value=float(one.median or 0), mcse=error / math.sqrt(one.draws))
            for one in (old, new)
        )
    allowed = _allowed(old, new, comparisons, ratio)
    is_close = abs(old.value - new.value) <= allowed
    return None if is_close else Difference(name, old.value, new.value, allowed)


def _allowed(old: Figure, new: Figure, comparisons: int, ratio: float) -> float:
    """t · √(error₁² + error₂²), with the false-alarm rate split between the comparisons.

    The split is Bonferroni's. The errors are estimated from batches, hence Student's t.
    """
    # A rare event can be missed by every draw, which would make its error look like zero.
    pooled = (old.value + new.value) / 2
    variance = max(pooled * (1 - pooled), 0) if new.is_probability else 0
    old_error, new_error = (max(one.mcse, math.sqrt(variance / one.draws)) for one in (old, new))
    old_error = min(old_error, ratio * (new_error or 1 / new.draws))
    freedom = max(min(old.batches, new.batches), FEWEST_BATCHES) - 1
    reach = -scipy.special.stdtrit(freedom, FALSE_ALARM_RATE / comparisons / 2)
    rounding = ROUNDING * (new.width or abs(new.value))
    return float(reach * math.hypot(old_error, new_error) + rounding)
