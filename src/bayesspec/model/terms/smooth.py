"""`smooth(x)` and `season(t, period)`: penalised curves, whose bends have a learned sd.

After a bar, as in `smooth(age | sex)`, the groups share one such curve, and each departs from it
by one of its own (model GS of Pedersen, Miller, Simpson and Ross 2019).
"""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.language.arguments import bind, constant
from bayesspec.language.nodes import Call, Node
from bayesspec.model.kept import RecentDraws
from bayesspec.model.terms.algebra import LatentSpec, Piece, groupings, split_at_bar
from bayesspec.model.terms.columns import Inputs, Predictors, columns_in, unidentified, varied
from bayesspec.model.terms.latent import (
    Effect,
    Fitting,
    LatentTerm,
    Loading,
    Values,
    group_codes,
    positions_among,
)
from bayesspec.model.terms.splines import CyclicBasis, SmoothBasis
from bayesspec.runtime.randomness import Stream


@dataclass(frozen=True, eq=False)
class Penalised(LatentTerm):
    """A node for each group and basis function. Unseen ones are (group's label, function)."""

    predictor: Piece
    basis: SmoothBasis | CyclicBasis

    @classmethod
    def _specs(
        cls, node: Call, subject: Node, table: Table, period: float | None = None
    ) -> list[LatentSpec]:
        along, by = split_at_bar(subject, table)
        owners = [(), *(groupings(by) if by else ())]
        return [LatentSpec(cls.kind, node, own, along=along, period=period) for own in owners]

    @classmethod
    @abstractmethod
    def _basis(cls, spec: LatentSpec, x: NDArray) -> SmoothBasis | CyclicBasis: ...

    @classmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        assert spec.along is not None
        basis = cls._basis(spec, rows.inputs[spec.along][rows.counted])
        effect = Effect(spec.call, f"sd({spec.call})", basis.width, 1.0)
        by = tuple(spec.columns(rows.table))
        return cls(spec.call, (effect,), spec, spec.along, basis, by=by).with_nodes_for(rows)

    def with_nodes_for(self, rows: Fitting) -> Self:
        levels = group_codes(self.spec.by, rows.table)[1]
        effect = replace(self.effects[0], size=len(levels) * self.basis.width)
        return replace(self, effects=(effect,), levels=levels * bool(self.by))

    @property
    def groups(self) -> NDArray:
        return np.arange(self.size) // self.basis.width

    @property
    def labels(self) -> tuple[str, ...]:
        names = [f"{label} " for label in self.levels] or [""]
        return tuple(f"{name}{k + 1}" for name in names for k in range(self.basis.width))

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        if stated is not None and not {*self.by} <= {*stated}:
            return Loading.nothing(1, len(table))
        bends, functions = self.basis(inputs[self.predictor]), np.arange(self.basis.width)
        if not self.by:
            return Loading(np.broadcast_to(functions, bends.shape), bends[None])
        codes, labels = group_codes(self.spec.by, table)
        known = {label: i for i, label in enumerate(self.levels)}
        index = positions_among(known, labels)[codes, None] * len(functions) + functions
        unseen = ((label, k) for label in [*known][len(self.levels) :] for k in functions.tolist())
        return Loading(index, bends[None], tuple(unseen))

    def extend(
        self,
        unseen: Sequence[Any],
        wanted: NDArray,
        parameters: Values,
        stream: Stream,
        kept: RecentDraws,
    ) -> NDArray:
        names = [repr(unseen[at]) for at in wanted]
        return super().extend(names, np.arange(len(names)), parameters, stream, kept)


@dataclass(frozen=True, eq=False)
class Smooth(Penalised):
    """The shared line is a common term. A group's own slope is one of its penalised functions."""

    kind = "smooth"

    @classmethod
    def read(cls, node: Call, table: Table) -> list[LatentSpec]:
        return cls._specs(node, bind(node, ["x"])["x"], table)

    @classmethod
    def _basis(cls, spec: LatentSpec, x: NDArray) -> SmoothBasis:
        assert spec.along is not None
        bends = SmoothBasis.fitted_to(varied(spec.along, x, 4))
        return bends.with_slope(x) if spec.by else bends


@dataclass(frozen=True, eq=False)
class Season(Penalised):
    """A time that is not stated is averaged over, as its mean would be an arbitrary phase."""

    kind = "season"

    @classmethod
    def read(cls, node: Call, table: Table) -> list[LatentSpec]:
        usage = "write `season(day, 365.25)` for a year of dates, or `season(month, 12)`"
        given = bind(node, ["time", "period"], usage=usage)
        if (period := constant(given["period"])) <= 0:
            raise given["period"].mistake(f"the period is {period:g}", usage)
        return cls._specs(node, given["time"], table, period)

    @classmethod
    def _basis(cls, spec: LatentSpec, x: NDArray) -> CyclicBasis:
        assert spec.along is not None and spec.period is not None
        time, units = spec.along.subject.text, "give the period in its units, and in days for dates"
        if (span := np.ptp(x)) < spec.period / 2:
            fact = f"`{time}` spans {span:g}, which is under half of the period {spec.period:g}"
            raise unidentified(fact, f"{units}; or write `smooth({time})`", spec.written)
        if not (basis := CyclicBasis.fitted_to(x, spec.period)):
            fact = f"every `{time}` is at the same point of a cycle of {spec.period:g}"
            raise unidentified(fact, f"{units}; or remove this term", spec.written)
        return basis

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        if stated is not None and columns_in(self.predictor, table).isdisjoint(stated):
            return Loading.nothing(1, len(table))
        return super().load(predictors, inputs, table, stated)
