"""Whether two runs' answers agree within their Monte Carlo error."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import scipy

FALSE_ALARM_RATE = 0.001
# Modes are found to about this share of an interval, which differs between machines.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Figure:
    value: float
    mcse: float
    is_probability: bool
    width: float
    draws: int
    batches: int


@dataclass(frozen=True)
class Difference:
    name: str
    stored: float | None
    fresh: float | None
    allowed: float


@dataclass(frozen=True)
class Verdict:
    changes: tuple[str, ...] = ()  # files that are not as the run wrote them
    differences: tuple[Difference, ...] = ()
    compared: int = 0
    engine: str = ""
    seed: int = 0
    is_trusted: bool = True  # whether the new fit passed its own checks

    @property
    def agrees(self) -> bool:
        return not (self.changes or self.differences)


def compare_answers(stored: Mapping[str, Any], fresh: Mapping[str, Any]) -> Verdict:
    old, new = dict(_figures(stored, "")), dict(_figures(fresh, ""))
    for name, other in fresh.get("alternatives", {}).items():
        old |= _figures(stored.get("alternatives", {}).get(name, {}), f"{name}: ")
        new |= _figures(other, f"{name}: ")
    names, differences = list(old | new), []
    for name in names:
        first, second = old.get(name), new.get(name)
        allowed = _allowed(first, second, len(names)) if first and second else 0.0
        if not (first and second and abs(first.value - second.value) <= allowed):
            differences.append(
                Difference(name, first and first.value, second and second.value, allowed)
            )
    is_trusted = fresh["status"] != "failed"
    return Verdict((), tuple(differences), len(names), fresh["engine"], fresh["seed"], is_trusted)


def _figures(study: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Figure]]:
    for name, answer in {**study.get("parameters", {}), **study.get("answers", {})}.items():
        for entry in answer.get("rows", [answer]):
            where = f" [{' '.join(entry['id'].values())}]" if "id" in entry else ""
            width = (entry.get("upper") or 0) - (entry.get("lower") or 0)
            is_probability = answer.get("kind") == "probability"
            figure = Figure(
                entry["value"],
                entry["mcse"],
                is_probability,
                width,
                study["draws"],
                study["batches"],
            )
            yield prefix + name + where, figure


def _allowed(first: Figure, second: Figure, comparisons: int) -> float:
    """The false-alarm rate is split between the comparisons. Errors are estimates, hence the t."""
    errors = [first.mcse, second.mcse]
    if first.is_probability:
        # A rare event can be missed by every draw, which would make its error look like zero.
        pooled = (first.value + second.value) / 2
        errors = [
            max(one.mcse, math.sqrt(max(pooled * (1 - pooled), 0) / one.draws))
            for one in (first, second)
        ]
    freedom = min(first.batches, second.batches) - 1
    reach = -scipy.special.stdtrit(freedom, FALSE_ALARM_RATE / comparisons / 2)
    rounding = ROUNDING * (first.width or abs(first.value))
    return float(reach * math.hypot(*errors) + rounding)
