"""`smooth(x)`: a penalised spline, whose bends are latent values with a learned sd."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesspec.data.table import Table
from bayesspec.language.arguments import bind
from bayesspec.language.nodes import Call
from bayesspec.model.terms.algebra import LatentSpec, Piece, plain
from bayesspec.model.terms.columns import Inputs, Predictors, varied
from bayesspec.model.terms.latent import Effect, Fitting, LatentTerm, Loading
from bayesspec.model.terms.splines import SmoothBasis


@dataclass(frozen=True, eq=False)
class Smooth(LatentTerm):
    kind = "smooth"

    predictor: Piece
    basis: SmoothBasis

    @classmethod
    def read(cls, node: Call, table: Table) -> list[LatentSpec]:
        return [LatentSpec(cls.kind, node, along=Piece("power", plain(bind(node, ["x"])["x"])))]

    @classmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        assert spec.along is not None
        basis = SmoothBasis.fitted_to(varied(spec.along, rows.inputs[spec.along][rows.counted], 4))
        name = f"smooth({spec.along.name})"
        effect = Effect(name, f"sd({name})", basis.mix.shape[1], 1.0)
        return cls(name, (effect,), spec, spec.along, basis)

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        bends = self.basis(inputs[self.predictor])
        return Loading(np.broadcast_to(np.arange(self.size), bends.shape), bends[None])
