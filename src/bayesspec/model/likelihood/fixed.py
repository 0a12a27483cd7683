"""Read `model.prior`: a family's name, or a fixed prior in any of its spellings."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesspec.data.expressions import numbers
from bayesspec.data.table import Table
from bayesspec.errors import listed, mistake, place_of, suggest
from bayesspec.language.arguments import LARGEST_ARGUMENT, bind, constant
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.parse import parse
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.likelihood.families import FAMILIES, Conjugate
from bayesspec.model.likelihood.outcomes import LIKELIHOODS, spelled
from bayesspec.model.priors.distributions import SIGNED_ARGUMENTS


def read_family(text: str, outcome: Likelihood) -> tuple[str, "Fixed | None"]:
    written, *arguments = re.split("[(（]", text, maxsplit=1)
    name = spelled(written)
    if name not in outcome.families:
        keys = " and ".join(f"`{key}`" for key in outcome.keys)
        remedy = suggest(name, outcome.families, "families for this outcome")
        if name in LIKELIHOODS and LIKELIHOODS[name].outcome == outcome.outcome:
            remedy = f"for values of that shape, write `likelihood: {name}` in place of `prior`"
        raise mistake(
            f"`{written.strip()}` is not a prior family for "
            + (keys if len(outcome.families) > 1 else f"the likelihood `{outcome.name}`"),
            remedy,
            place_of(text),
        )
    if not arguments:
        return name, None
    family = FAMILIES[name]
    if family.conjugate is None or not outcome.has_known_error:
        fixable = [other for other in outcome.families if FAMILIES[other].conjugate]
        instead = f"use `{listed(fixable)}(...)`, or " if outcome.has_known_error else ""
        instead += "give each row's `se`, or " * outcome.has_noise
        raise mistake(
            f"`{name}` cannot be fixed with arguments here",
            f"{instead}write `{name}` alone and hold its parameters in `hyperpriors`",
            place_of(text),
        )
    call = parse(text)
    if not isinstance(call, Call):
        raise call.mistake(f"`{text}` is not one prior", f"write one, such as `{name}(2, 6)`")
    return name, Fixed(call, name)


@dataclass(frozen=True)
class Fixed:
    """A prior with arguments, which may be columns. It is a curve, and a value of the scale."""

    call: Call
    family_name: str

    @property
    def is_for_each_row(self) -> bool:
        return _has_columns(self.call)

    @property
    def law(self) -> Conjugate:
        law = FAMILIES[self.family_name].conjugate
        assert law is not None
        return law

    def of_rows(self, table: Table) -> tuple[NDArray, NDArray]:
        """The curve on the link scale, and the family's scale: each (row,), or (1,) for all."""
        law, call, scale = self.law, self.call, FAMILIES[self.family_name].scales[0]
        keywords = {name for name, _ in call.keywords}
        if keywords & {"low", "high", "prob"}:
            return self._from_intervals(table)
        if "mean" not in keywords:
            return law.centred(*self._arguments(table, law.arguments))
        second = scale if scale in keywords else "sd"
        mean, width = self._arguments(table, ("mean", second))
        value = width if second == scale else law.scale_for_sd(mean, width)
        self._refuse(
            table,
            value <= 0,
            lambda at: (
                f"no {law.name} distribution with mean {mean[at]:g} "
                f"has an sd as large as {width[at]:g}"
            ),
            "give a smaller `sd`",
        )
        return law.link.forward(mean), value

    def _arguments(self, table: Table, names: tuple[str, ...]) -> list[NDArray]:
        given = bind(self.call, names)
        return list(np.broadcast_arrays(*(self._argument(table, n, given[n]) for n in names)))

    def _argument(self, table: Table, name: str, node: Node) -> NDArray:
        x = numbers(node, table) if _has_columns(node) else np.array([constant(node)])
        if name in ("mean", "low", "high"):
            low, high = self.law.link.support
            self._refuse(
                table,
                (x <= low) | (x >= high),
                lambda at: f"`{name}` must lie between {low:g} and {high:g}, not at {x[at]:g}",
                "give it in the outcome's own units, such as .27 for 27%",
            )
        elif name not in (*SIGNED_ARGUMENTS, "prob"):
            self._refuse(
                table,
                x < 1 / LARGEST_ARGUMENT,
                lambda at: f"`{name}` must be above zero, not {x[at]:g}",
                "give a positive number",
                node,
            )
        return x

    def _refuse(
        self,
        table: Table,
        is_bad: NDArray,
        fact: Callable[[int], str],
        remedy: str,
        node: Node | None = None,
    ) -> None:
        if self.is_for_each_row and len(is_bad) == len(table):
            table.refuse(is_bad, fact, remedy, (node or self.call).place)
        elif is_bad.any():
            raise (node or self.call).mistake(fact(0), remedy)

    def _from_intervals(self, table: Table) -> tuple[NDArray, NDArray]:
        each = np.column_stack(self._arguments(table, ("low", "high", "prob")))
        distinct, which = np.unique(each, axis=0, return_inverse=True)
        eta, value = np.array([self._from_interval(own[:2], own[2]) for own in distinct])[which].T
        self._refuse(
            table,
            np.isnan(eta),
            lambda _: f"no {self.law.name} distribution has that interval",
            "give `low` below `high`, and `prob` between 0 and 1, such as .9",
        )
        return eta, value

    def _from_interval(self, ends: NDArray, prob: float) -> tuple[float, float]:
        """The law whose equal-tailed interval of probability `prob` has these ends; or NaN."""
        law, scale = self.law, FAMILIES[self.family_name].scales[0]
        low, high = law.link.forward(ends)
        if low >= high or not 1e-6 < prob < 1 - 1e-12:
            return math.nan, math.nan
        tails = (1 + np.array([-prob, prob])) / 2
        reach = scipy.special.ndtri(tails[1])
        rough = abs(law.scale_for_sd(ends.mean(), (ends[1] - ends[0]) / (2 * reach))) or 1.0

        def candidate(point: NDArray) -> tuple[float, float]:
            return float(low + point[0] * (high - low)), rough * math.exp(point[1])

        def miss(point: NDArray) -> NDArray:
            eta, value = candidate(point)
            found = law.link.forward(law.quantile(tails, *law.around(eta, {scale: value})))
            return (np.nan_to_num(found, posinf=800, neginf=-800) - [low, high]) / (high - low)

        solution = scipy.optimize.least_squares(miss, [0.5, 0.0], bounds=(-50, 50), xtol=1e-14)
        return candidate(solution.x) if solution.cost <= 1e-12 else (math.nan, math.nan)


@dataclass(frozen=True)
class OwnPriors:
    """Each row's fixed prior, as an offset and a factor on those of a typical row."""

    fixed: Fixed
    eta: float
    scale: float

    def __call__(self, table: Table) -> tuple[NDArray, NDArray]:
        eta, scale = self.fixed.of_rows(table)
        return eta - self.eta, scale / self.scale


def _has_columns(node: Node) -> bool:
    return any(isinstance(part, Name) for part in node.walk())
