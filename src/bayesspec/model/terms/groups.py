"""Latent terms with a node for each group: `(1 + x | group)` and `versus(home, away)`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.table import Table
from bayesspec.errors import Mistakes
from bayesspec.language.arguments import bind
from bayesspec.language.nodes import Call, Operation
from bayesspec.model.terms.algebra import (
    LatentSpec,
    groupings,
    require_columns,
    sum_of_terms,
    summands,
)
from bayesspec.model.terms.columns import (
    DesignColumn,
    Inputs,
    Predictors,
    column_sizes,
    columns_in,
    columns_of,
    with_ones,
)
from bayesspec.model.terms.latent import (
    Effect,
    Fitting,
    LatentTerm,
    Loading,
    as_column,
    group_codes,
    memberships,
    positions_among,
)

MAX_CORRELATED = 8


@dataclass(frozen=True, eq=False)
class Grouping(LatentTerm):
    """Each group's own intercept, and its own slopes on centred predictors."""

    kind = "group"

    slopes: tuple[DesignColumn, ...]
    centre: NDArray

    @property
    def correlation(self) -> str | None:
        return f"cor({self.name})" if self.spec.correlated and len(self.effects) > 1 else None

    @property
    def has_intercept(self) -> bool:
        return len(self.effects) > len(self.slopes)

    @classmethod
    def read(cls, node: Operation, table: Table) -> list[LatentSpec]:
        (varying, by), mistakes = node.operands, Mistakes()
        terms = sum_of_terms(summands(varying), table, mistakes)
        with mistakes.noted():
            columns = groupings(by)
            require_columns(by, table)
        mistakes.raise_any()
        if not (terms.has_intercept or terms.terms):
            raise node.mistake("nothing varies in this group term", "write `(1 | group)`")
        correlated = node.operator == "|"
        return [LatentSpec(cls.kind, node, names, terms, None, correlated) for names in columns]

    @classmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        assert spec.varying is not None
        table, name, has_intercept = rows.table, spec.name, spec.varying.has_intercept
        levels = group_codes(spec.by, table)[1]
        slopes = tuple(columns_of(spec.varying, rows.predictors.levels))
        raw = rows.predictors.values(slopes, rows.inputs, len(table), centred=True)[rows.counted]
        is_numeric = np.array([not column.levels for column in slopes], bool)
        centre = raw.mean(axis=0) * (is_numeric | has_intercept)
        effects = [Effect(f"1|{name}", f"sd({name})", len(levels), 1.0)] * has_intercept + [
            Effect(f"{column.name}|{name}", f"sd({name}, {column.name})", len(levels), float(unit))
            for column, unit in zip(slopes, column_sizes(raw, centre, slopes), strict=True)
        ]
        if spec.correlated and len(effects) > MAX_CORRELATED:
            raise spec.written.mistake(
                f"a group term can correlate at most {MAX_CORRELATED} effects, "
                f"and this has {len(effects)}",
                "use fewer terms, or `||` for independent effects",
            )
        by = tuple(spec.columns(table))
        return cls(name, tuple(effects), spec, slopes, centre, by=by, levels=levels)

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        if stated is not None and not {*self.by} <= {*stated}:
            return Loading.nothing(len(self.effects), len(table))
        codes, labels = group_codes(self.spec.by, table)
        known = {label: i for i, label in enumerate(self.levels)}
        index = positions_among(known, labels)[codes]
        slopes = predictors.values(self.slopes, inputs, len(table), centred=True)
        weights = with_ones(slopes - self.centre, self.has_intercept).T
        return Loading(index[:, None], weights[:, :, None], tuple(known)[self.size :])

    def with_nodes_for(self, rows: Fitting) -> Self:
        return replace(self.fit(self.spec, rows), centre=self.centre)

    def depending_on(self, columns: Collection[str], table: Table) -> NDArray:
        """Slopes on them, with any effects that are correlated; or all, if they name the group."""
        read = ({n for p in s.term.pieces for n in columns_in(p, table)} for s in self.slopes)
        found = [False] * self.has_intercept + [not own.isdisjoint(columns) for own in read]
        is_whole = not {*self.by}.isdisjoint(columns) or bool(self.correlation and any(found))
        return np.array(found) | is_whole

    def refusal(self, is_scattered: bool, rows: int) -> tuple[str, str] | None:
        if self.size < 2:
            fact = f"`{self.name}` has one value, so its sd is not identified"
            return fact, "remove this group term"
        if self.has_intercept and self.size == rows and is_scattered:
            return (
                f"each `{self.name}` has one row, so its sd cannot be told from the rows' own "
                "scatter",
                "remove this group term: the prior already lets each row differ",
            )
        return None


@dataclass(frozen=True, eq=False)
class Versus(LatentTerm):
    """The first side's strength less the second's (Bradley and Terry 1952), pooled around zero.

    A side that a question does not state is an average one.
    """

    kind = "versus"

    @classmethod
    def read(cls, node: Call, table: Table) -> list[LatentSpec]:
        given = bind(node, ["first", "second"])
        sides = tuple(as_column(given[side], "versus(home, away)") for side in ("first", "second"))
        if len({table.resolve(side.name, side.place) for side in sides}) < 2:
            fact = "`versus` is given the same column twice"
            raise node.mistake(fact, "name one for each side, as in `versus(home, away)`")
        return [LatentSpec(cls.kind, node, sides, has_sides=True)]

    @classmethod
    def fit(cls, spec: LatentSpec, rows: Fitting) -> Self:
        refuse_unlike_sides(spec, rows.table)
        by, known = tuple(spec.columns(rows.table)), dict[str, int]()
        memberships(spec, rows.table, known)
        levels, name = tuple(known), f"versus({', '.join(by)})"
        effect = Effect(name, f"sd({name})", len(levels), 1.0)
        return cls(name, (effect,), spec, by=by, levels=levels)

    def load(
        self, predictors: Predictors, inputs: Inputs, table: Table, stated: Collection[str] | None
    ) -> Loading:
        known = {label: i for i, label in enumerate(self.levels)}
        sides, signs = memberships(self.spec, table, known, stated)
        if not signs.size:
            return Loading.nothing(1, len(table))
        return Loading(sides.T, np.tile(signs, (1, len(table), 1)), tuple(known)[self.size :])


def refuse_unlike_sides(spec: LatentSpec, table: Table) -> None:
    by = spec.columns(table)
    first, second = (table.levels(column)[1] for column in by)
    if not {*first} & {*second} and min(len(first), len(second)) > 1:
        raise spec.written.mistake(
            f"no value of `{by[0]}`, such as `{first[0]}`, is also in `{by[1]}`, "
            f"which has `{second[0]}`",
            "spell each side alike in both columns; for two kinds of side, such as batters "
            f"and pitchers, write `(1 | {spec.by[0].text}) + (1 | {spec.by[1].text})`",
        )
