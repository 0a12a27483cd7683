"""What every latent term is: a sparse design times Gaussian values with a sparse precision.

A term has k effects, each with a value at m nodes: groups, times or basis functions. At node j,

    x_j = φ_j · x_parent(j) + s_j · R z_j,    z_j ~ Normal(0, I_k),

where R Rᵀ is the covariance of the effects. So z = (R⁻¹ ⊗ B) x with B bidiagonal, the precision is
Q = (R Rᵀ)⁻¹ ⊗ BᵀB, and log det Q = −2 m log det R − 2 k Σ log s_j (Rue and Held 2005, chapter 2).
Without a chain, φ = 0 and s = 1. Arrays of values and parameters end in an axis of draws.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import combinations
from operator import iadd
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.language.nodes import Name, Node
from bayesspec.model.arrays import NUMPY, Array, Arrays
from bayesspec.model.kept import RecentDraws
from bayesspec.model.priors.prior import Prior
from bayesspec.model.terms.algebra import LatentSpec
from bayesspec.model.terms.columns import Inputs, Predictors
from bayesspec.model.terms.correlation import Triangle, correlate
from bayesspec.runtime.randomness import Stream

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Values = Mapping[str, Array]  # parameters by name

# Keeps a correlation matrix positive definite when a draw has rounded to ±1.
OFF_SINGULAR = 1 - 1e-12


@dataclass(frozen=True)
class Effect:
    """Many coefficients that share one learned sd, such as the intercepts of a group term."""

    name: str
    sd: str
    size: int
    unit: float  # how far an sd of 1 typically moves the curve


@dataclass(frozen=True)
class Loading:
    """Row i of a term is Σ_effect Σ_slot weights[effect, i, slot] · x[effect][index[i, slot]]."""

    index: NDArray  # (row, slot); nodes that the fit did not see come after those that it did
    weights: NDArray  # (effect, row, slot)
    unseen: tuple[Hashable, ...] = ()  # what each of those nodes is

    @classmethod
    def nothing(cls, effects: int, rows: int) -> Self:
        return cls(np.zeros((rows, 1), int), np.zeros((effects, rows, 1)))

    def take(self, rows: NDArray | slice) -> "Loading":
        return Loading(self.index[rows], self.weights[:, rows], self.unseen)

    def matrix(self, size: int) -> "csr_array":
        """The design of rows with fitted nodes: (row, effect × node), one effect after another."""
        from scipy.sparse import csr_array

        effect, row, slot = np.nonzero(self.weights)
        where = row, effect * size + self.index[row, slot]
        shape = len(self.index), len(self.weights) * size
        return csr_array((self.weights[effect, row, slot], where), shape)

    def times(self, values: Sequence[NDArray]) -> NDArray:
        """The term in each row, given each effect's (node, draw) values: (row, draw)."""
        rows, slots = self.index.shape
        pairs = zip(self.weights, values, strict=True)
        if slots > 2 and rows and (self.index == self.index[0]).all():
            return reduce(iadd, (weights @ x[self.index[0]] for weights, x in pairs))
        if self.weights.shape[::2] == (1, 1) and (self.weights == 1).all():
            return values[0][self.index[:, 0]]
        parts = (w[:, s, None] * x[self.index[:, s]] for w, x in pairs for s in range(slots))
        return reduce(iadd, parts)


@dataclass(frozen=True, eq=False)
class Fitting:
    """What a term may learn from the fitted rows."""

    table: Table
    predictors: Predictors
    inputs: Inputs
    counted: NDArray  # the rows that set centres, scales and knots
    weights: NDArray  # each row's share in a typical value


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The prior of a term's values. This is all that an engine needs, beside the loadings."""

    name: str
    effects: tuple[Effect, ...]

    @property
    def size(self) -> int:
        return self.effects[0].size

    @property
    def correlation(self) -> str | None:
        """The parameter with the correlation of each of `pairs`, if there is one."""
        return None

    @property
    def pairs(self) -> list[tuple[Effect, Effect]]:
        return list(combinations(self.effects, 2))

    @property
    def parents(self) -> NDArray | None:
        """If nodes form chains: the earlier node that each follows, or itself where φ = 0."""
        return None

    def transition(self, xp: Arrays, parameters: Values) -> tuple[Array, Array]:
        """φ and s, which broadcast to (node, draw)."""
        return 0.0, 1.0

    def cholesky(self, parameters: Values) -> Triangle | None:
        """The lower Cholesky factor of the effects' correlations, with entries over draws."""
        if not self.correlation:
            return None
        pairs, size = parameters[self.correlation], len(self.effects)
        matrices = np.tile(np.eye(size), (pairs.shape[-1], 1, 1))
        rows, columns = np.triu_indices(size, 1)
        matrices[:, columns, rows] = pairs.T * OFF_SINGULAR
        factor = np.linalg.cholesky(matrices).transpose(1, 2, 0)
        return [list(row[: i + 1]) for i, row in enumerate(factor)]

    def colour(
        self,
        xp: Arrays,
        z: Sequence[Array],
        parameters: Values,
        cholesky: Triangle | None,
    ) -> list[Array]:
        """Each effect's values from standard normal ones, each (node, draw)."""
        phi, step = self.transition(xp, parameters)
        mixed = correlate(cholesky, z) if cholesky else z
        values = [parameters[e.sd] * step * own for e, own in zip(self.effects, mixed, strict=True)]
        return [self.accumulate(phi, x) for x in values]

    def variance(self, weights: NDArray, parameters: Values) -> NDArray:
        """Of Σ weight · effect at a new node with no parent: (effect, row) -> (row, draw)."""
        pairs = zip(weights, self.effects, strict=True)
        parts = [weight[:, None] * parameters[effect.sd] for weight, effect in pairs]
        if factor := self.cholesky(parameters):
            ends = range(len(parts))
            parts = [sum(parts[i] * factor[i][j] for i in ends[j:]) for j in ends]
        return np.sum(np.square(parts), axis=0)

    def accumulate(self, phi: Array, innovations: Array) -> Array:
        """x_j = φ_j · x_parent(j) + innovation_j, by doubling (Hillis and Steele 1986)."""
        for ancestor in self._ancestors:
            innovations, phi = innovations + phi * innovations[ancestor], phi * phi[ancestor]
        return innovations

    def draw(self, parameters: Values, rng: np.random.Generator, size: int = 0) -> list[NDArray]:
        """Each effect's values from their prior, at its own nodes or at `size` unrelated ones."""
        shape = len(self.effects), size or self.size, len(parameters[self.effects[0].sd])
        z = list(rng.standard_normal(shape))
        return self.colour(NUMPY, z, parameters, self.cholesky(parameters))

    @cached_property
    def pattern(self) -> tuple[NDArray, NDArray]:
        """The rows and columns of the precision's upper triangle, in the order of `precision`."""
        nodes = np.arange(self.size)
        within = [(i * self.size + nodes, j * self.size + nodes) for i, j in self._linked_effects]
        if self.parents is not None:
            within.append((self.parents[self._children], self._children))
        rows, columns = zip(*within, strict=True)
        return np.concatenate(rows), np.concatenate(columns)

    def precision(self, parameters: Values) -> tuple[NDArray, NDArray]:
        """The entries at `pattern`, (entry, draw), and the log determinant, (draw,)."""
        sds = np.array([parameters[effect.sd] for effect in self.effects], float)
        size, draws = sds.shape
        root = np.tile(np.eye(size), (draws, 1, 1))
        for i, row in enumerate(self.cholesky(parameters) or ()):
            root[:, i, : i + 1] = np.transpose(row)
        inverse = (np.linalg.inv(root) if self.correlation else root) / sds.T[:, None, :]
        among = inverse.swapaxes(1, 2) @ inverse
        phi, step = self.transition(NUMPY, parameters)
        diagonal = np.broadcast_to(np.asarray(step, float) ** -2, (self.size, draws)).copy()
        log_det = 2 * self.size * np.log(np.einsum("dii->di", inverse)).sum(axis=1)
        log_det += size * np.log(diagonal).sum(axis=0) if np.ndim(step) else 0
        links = []
        if self.parents is not None:  # A chain has one effect, and a node at most one child.
            pull = (phi * diagonal)[self._children]
            diagonal[self.parents[self._children]] += phi[self._children] * pull
            links = [-pull * among[:, 0, 0]]
        entries = [diagonal * among[:, i, j] for i, j in self._linked_effects]
        return np.concatenate([*entries, *links]), log_det

    @property
    def _linked_effects(self) -> list[tuple[int, int]]:
        effects = range(len(self.effects))
        return [(i, i) for i in effects] + (
            list(combinations(effects, 2)) if self.correlation else []
        )

    @cached_property
    def _children(self) -> NDArray:
        return np.flatnonzero(self.parents != np.arange(self.size))

    @cached_property
    def _ancestors(self) -> list[NDArray]:
        """Each node's parent, its grandparent, its fourth ancestor and so on, while any is new."""
        ancestors = [] if self.parents is None else [self.parents]
        while ancestors and ((further := ancestors[-1][ancestors[-1]]) != ancestors[-1]).any():
            ancestors.append(further)
        return [*ancestors, *ancestors[-1:]]


@dataclass(frozen=True, eq=False)
class LatentTerm(Gaussian, ABC):
    """A term of the curve. Each kind is one row of `formula.LATENT_TERMS`."""

    kind: ClassVar[str]

    spec: LatentSpec
    by: tuple[str, ...] = field(default=(), kw_only=True)  # its grouping columns, as spelled
    levels: tuple[str, ...] = field(default=(), kw_only=True)  # its groups

    @classmethod
    @abstractmethod
    def read(cls, node: Any, table: Table) -> list[LatentSpec]:
        """The terms that a summand of this kind stands for."""

    @classmethod
    @abstractmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        """The term with its nodes, which then apply to any other rows."""

    @abstractmethod
    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        """The design for any rows. Only the `stated` columns count, if they are given."""

    @property
    def needs_every_column(self) -> bool:
        """Of `by`, before it has any effect. One side has a strength without the other."""
        return not self.spec.has_sides

    @property
    def grouping(self) -> str:
        """The name of its groups, which other terms may share: `league:team`, `versus(a, b)`."""
        return f"versus({', '.join(self.by)})" if self.spec.has_sides else ":".join(self.by)

    @property
    def of_each_group(self) -> Loading:
        """Each group's value of a term with one effect, averaged over that group's rows."""
        return Loading(np.arange(self.size)[:, None], np.ones((1, self.size, 1)))

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each node."""
        return self.levels or tuple(str(node + 1) for node in range(self.size))

    @property
    def groups(self) -> NDArray:
        """Each node's position in `levels`."""
        return np.arange(self.size)

    def with_nodes_for(self, rows: Fitting) -> Self:
        """The same term, with the groups and times of more rows."""
        return self.fit(self.spec, rows)

    def depending_on(self, columns: Collection[str], table: Table) -> NDArray:
        """Which effects are drawn anew for each group, and differ as these columns do."""
        return np.zeros(len(self.effects), bool)

    def default_scales(self, unit: float) -> dict[str, Prior]:
        """Its positive parameters with their default priors; `unit` is a large effect."""
        return {e.sd: Prior("half_student_t", (3.0, float(unit / e.unit))) for e in self.effects}

    def refusal(self, is_scattered: bool, rows: int) -> tuple[str, str] | None:
        """A fact and a remedy, if these rows cannot identify its sds.

        `is_scattered` says that single rows already stray from the curve by a learned amount.
        """
        return None

    def extend(
        self,
        unseen: Sequence[Any],
        wanted: NDArray,
        parameters: Values,
        stream: Stream,
        kept: RecentDraws,
    ) -> NDArray:
        """Values at the `wanted` positions among `unseen` nodes: (effect, wanted, draw).

        A node has the same values whichever others are wanted with it.
        """

        def draw(own: Stream) -> NDArray:
            return np.array(self.draw(parameters, own.generator(), 1))

        streams = (stream / unseen[at] for at in wanted)
        return np.concatenate([kept.take(own, draw, own) for own in streams], axis=1)


def group_codes(by: Sequence[Name], table: Table) -> tuple[NDArray, tuple[str, ...]]:
    """Each row's group and the groups' labels. Without columns, all rows are one group."""
    if not by:
        return np.zeros(len(table), int), ("",)
    codes, labels = table.levels(by[0].name, by[0].place)
    for column in by[1:]:
        inner, names = table.levels(column.name, column.place)
        pairs, codes = np.unique(codes * len(names) + inner, return_inverse=True)
        labels = tuple(f"{labels[pair // len(names)]}:{names[pair % len(names)]}" for pair in pairs)
    return codes, labels


def memberships(
    spec: LatentSpec, table: Table, known: dict[str, int], stated: Collection[str] | None = None
) -> tuple[NDArray, NDArray]:
    """The groups in each row, (slot, row), and the sign with which each slot enters.

    A row has one group, or two sides; those that are not `stated` have no slot. Groups are
    positions in `known`, to whose end new ones are added.
    """
    roles = [(spec.by[:1], 1.0), (spec.by[1:], -1.0)] if spec.has_sides else [(spec.by, 1.0)]
    groups, signs = [], []
    for by, sign in roles:
        if stated is None or all(table.resolve(column.name) in stated for column in by):
            codes, labels = group_codes(by, table)
            groups.append(positions_among(known, labels)[codes])
            signs.append(sign)
    return np.array(groups, int).reshape(len(signs), len(table)), np.array(signs)


def positions_among(known: dict[Any, int], keys: Sequence[Hashable]) -> NDArray:
    """Each key's position in `known`, to whose end new keys are added."""
    return np.array([known.setdefault(key, len(known)) for key in keys], int)


def as_column(node: Node, example: str) -> Name:
    if not isinstance(node, Name):
        remedy = f"write a column, as in `{example}`; `data.define` can make one"
        raise node.mistake(f"`{node.text}` is not a column", remedy)
    return replace(node, quoted=False)
