"""The numbers of an answer, from its draws, a block of rows at a time."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.language.context import undefined_in_draws
from bayesspec.language.nodes import Node
from bayesspec.questions import summaries
from bayesspec.questions.reading import Reading
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.questions.tails import Tail

# With fewer draws than this, a probability of 0 or 1 is not taken to have no error.
FEW_DRAWS = 1000


class Unsettled(Exception):
    """The draws show that the mean does not exist, or would not settle."""


@dataclass(frozen=True)
class Estimator:
    """Besides an answer's columns, it gives `others`: (entry, weighting)."""

    batches: NDArray | None  # None if no Monte Carlo error is wanted
    weights: NDArray  # (draw, weighting)
    interval: float | None  # None if only the value is wanted
    tail: Tail
    is_among_many: bool

    def columns(self, reading: Reading) -> Columns:
        value, condition, draws = reading.value, reading.condition, reading.scope.draws
        is_probability = reading.wording.is_probability

        def of_block(values: NDArray, block: slice) -> Columns:
            values = values.astype(float, copy=False)
            if condition is None and not value.has_blanks:
                return self._of_all(values, reading.subject)
            shape = len(values), draws
            met = np.ones((1, draws), bool)
            if condition is not None:
                met = condition.at(value.rows[block]).astype(bool)
            values = np.broadcast_to(values, shape)
            kept = met & ~np.isnan(values) if value.has_blanks else met
            found = self._of_some(values, kept, reading.subject, is_probability)
            counts, meeting = (np.broadcast_to(mask, shape).sum(axis=1) for mask in (kept, met))
            if condition is not None:
                found["given"] = meeting / draws
            if value.has_blanks:
                found["never"] = 1 - counts / np.where(meeting > 0, meeting, np.nan)
            return found | {"draws": counts.astype(float)}

        is_wide = condition is not None or value.has_blanks
        return join_columns(
            list((replace(value, data=None) if is_wide else value).in_blocks(draws, of_block))
        )

    def _of_all(self, values: NDArray, node: Node) -> Columns:
        mean, by_median = values.mean(axis=1), self.tail == Tail.HEAVY
        if np.isnan(mean).any() and np.isnan(values).any():
            raise undefined_in_draws(node)
        found, is_sorted = {"value": mean}, self.interval is not None or self.tail >= Tail.OPEN
        ordered = np.sort(values, axis=1) if is_sorted else values
        if by_median:
            found["value"] = summaries.quantile(ordered, 0.5)
        elif summaries.needs_median(ordered, mean, self.tail, self.is_among_many).any():
            raise Unsettled
        if self.batches is not None:
            found["mcse"] = summaries.error(values, self.batches, ordered if by_median else None)
        if self.interval is not None:
            found |= summaries.spread(ordered, self.interval) | {"mode": summaries.mode(ordered)}
            found["sd"] *= np.nan if by_median else 1
        elif is_sorted:
            found["median"] = summaries.quantile(ordered, 0.5)
        if not all(np.isfinite(found.get(name, 0)).all() for name in ("value", "lower", "upper")):
            raise node.mistake(
                f"`{node.text}` is infinite in some posterior draws",
                "look for a division by zero, or the log of zero; "
                "`x given y > 0` keeps only the draws in which `y` is positive",
            )
        return found | {"others": summaries.reweighted(values, self.weights, by_median)}

    def _of_some(self, values: NDArray, kept: NDArray, node: Node, is_probability: bool) -> Columns:
        """Summaries of the kept draws. Each stays in its batch, which makes the error a ratio's."""
        if len(kept) > 1:
            rows = range(len(values))
            parts = (
                self._of_some(values[i, None], kept[i, None], node, is_probability) for i in rows
            )
            return join_columns(list(parts))
        at = np.flatnonzero(kept[0])
        batches = np.unique(at.searchsorted([0] if self.batches is None else self.batches))
        weights = self.weights[at] / self.weights[at].sum(axis=0)
        met = batches[batches < len(at)]
        within = replace(self, batches=met, weights=weights)
        if not at.size:
            nothing = replace(self, batches=batches)._of_all(np.zeros((len(values), 1)), node)
            return {name: column * np.nan for name, column in nothing.items()}
        found = within._of_all(values[:, at], node)
        if is_probability and len(at) < min(FEW_DRAWS, kept.shape[1]):
            # Agresti and Coull's (1998) error, for as many independent draws as batches were met.
            share = (found["value"] * len(met) + 2) / (len(met) + 4)
            is_unsure = (found["mcse"] == 0) | (len(met) < 30)
            found["mcse"] = np.where(
                is_unsure, np.sqrt(share * (1 - share) / (len(met) + 4)), found["mcse"]
            )
        elif len(met) < 2:
            found["mcse"] = np.full(len(values), np.nan)
        return found
