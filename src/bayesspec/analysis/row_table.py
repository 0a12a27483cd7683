"""A table with a line for each row or group: its names, its numbers, and the data behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.data.outcome import MAX_COUNT
from bayesspec.data.rows import Rows
from bayesspec.model.likelihood.outcomes import likelihood_of
from bayesspec.model.simulation import Simulation
from bayesspec.questions.answer import side_by_side
from bayesspec.questions.asking import Asker
from bayesspec.questions.scope import observed_values
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import blocks, in_order
from bayesspec.spec.schema import QuestionSpec


@dataclass(frozen=True)
class RowTable:
    names: Columns  # the id columns, after any that names the group under `separately`
    labels: NDArray
    numbers: Columns
    data: Columns = field(default_factory=dict)  # the outcome, under the spec's keys

    @property
    def columns(self) -> Columns:
        """Everything, as a CSV file or a DataFrame holds it. Labels that are ids are left out."""
        joined = np.array([*map(" ".join, zip(*self.names.values(), strict=True))], object)
        is_named = not any(
            np.array_equal(self.labels, ids) for ids in (joined, *self.names.values())
        )
        label = {"label": self.labels} if is_named else {}
        return side_by_side(self.names, label | self.numbers | self.data)


def true_value_table(fit: Fit, rows: Literal["fitted", "forecast"]) -> Columns:
    """Each row's answers to `true value`, `curve` and `shrinkage`, beside its outcome."""
    asker, model = fit.asker(), fit.model
    true = of_every_row(asker, "true value", rows, with_spread=True)
    curve = of_every_row(asker, "curve", rows) if model.family.scales else true
    shrinkage = np.full(len(true["value"]), np.nan if model.traits or model.links else 1.0)
    if model.family.scales and not (model.traits or model.links):
        shrinkage = of_every_row(asker, "shrinkage", rows)["value"]
    simulation = fit.forecast if fit.forecast and rows == "forecast" else fit.simulation
    table = {"observed": observed_values(simulation.rows), "has data": simulation.updated}
    table |= {"curve": curve["value"].copy(), "estimate": true["value"]}
    table |= {name: true[name] for name in ("sd", "median", "mode", "lower", "upper")}
    table |= {"shrinkage": shrinkage, "curve median": curve.get("median", curve["value"])}
    table |= {"curve is median": curve["is_median"], "estimate is median": true["is_median"]}
    return table | _true_shares(simulation)


def _true_shares(simulation: Simulation) -> Columns:
    """Each row's answers to `share(outcome == level)`, for all levels from one pass."""
    if not (levels := simulation.model.outcome.levels):
        return {}
    rows = np.arange(len(simulation.rows))
    parts = in_order(
        lambda block: simulation.true_law(rows[block]).shares().mean(axis=-1),
        blocks(len(rows), simulation.draws),
    )
    return dict(zip(map(share_column, levels.names), np.hstack([*parts]), strict=True))


def share_column(level: str) -> str:
    return f"share[{level}]"


def of_every_row(
    asker: Asker, ask: str, rows: Literal["fitted", "forecast"], with_spread: bool = False
) -> Columns:
    """Rows with no data, which a question leaves out, are asked about apart from the others."""
    question = QuestionSpec.model_construct(ask=ask, rows=rows)
    simulation = asker.forecast if asker.forecast and rows == "forecast" else asker.fitted
    updated, found = simulation.updated, dict[str, NDArray]()
    for among in filter(np.any, (updated, ~updated)):
        numbers = asker.numbers(question, with_spread=with_spread, among=among)
        for name in numbers.keys() - {"others"}:
            found.setdefault(name, np.zeros(len(among), numbers[name].dtype))[among] = numbers[name]
    return found


def _with_one_statistic(table: Columns) -> Columns:
    """As in an answer, all groups get medians if one needs them."""
    has_data, medians = table.pop("has data"), table.pop("curve median")
    for name, median in (("curve", medians), ("estimate", table["median"])):
        is_median = table.pop(f"{name} is median")
        for among in (among for among in (has_data, ~has_data) if is_median[among].any()):
            table[name][among] = median[among]
            table["sd"][among] *= np.nan if name == "estimate" else 1
    return table


def row_table(
    parts: Sequence[tuple[Fit, Rows, Columns]], without: Sequence[str] = ()
) -> RowTable | None:
    """The numbers of each fit's rows, one fit after another."""
    if not parts:
        return None
    has_ranges = any(rows.y_high is not None for _, rows, _ in parts)
    outcome = parts[0][0].model.outcome
    without = [*without, *outcome.keys[1:] * (not outcome.has_size)]
    numbers = _with_one_statistic(join_columns([numbers for _, _, numbers in parts]))
    return RowTable(
        join_columns([_names(fit, rows) for fit, rows, _ in parts]),
        np.concatenate([rows.labels for _, rows, _ in parts]),
        {name: column for name, column in numbers.items() if name not in without},
        join_columns([_data(rows, has_ranges) for _, rows, _ in parts]),
    )


def _names(fit: Fit, rows: Rows) -> Columns:
    ids = dict(zip(map(str, rows.id_columns), rows.ids.T, strict=True))
    if fit.group is None or fit.group.column.casefold() in map(str.casefold, ids):
        return ids
    return {fit.group.column: np.full(len(rows), fit.group.value, object)} | ids


def high_ends(rows: Rows) -> NDArray:
    """The most that each outcome may be. Events with no limit are read as up to `MAX_COUNT`."""
    if rows.y_high is None:
        return rows.y
    is_open = likelihood_of(rows).is_count & (rows.y_high >= MAX_COUNT)
    return np.where(is_open, np.inf, rows.y_high)


def category_counts(rows: Rows) -> NDArray:
    """(row, level), of which the last has the trials that are left; NaN where unknown."""
    counts = likelihood_of(rows).observations(rows)
    return np.vstack([counts, rows.size - counts.sum(axis=0)]).T


def _data(rows: Rows, has_ranges: bool) -> Columns:
    outcome, levels = likelihood_of(rows), rows.levels
    y_key, size_key = outcome.keys
    data: Columns = {y_key: rows.y}
    if levels and outcome.is_total:
        counts = zip(levels.names, category_counts(rows).T, strict=True)
        data = {f"count[{name}]": own for name, own in counts}
    elif levels:  # An unknown score sorts last.
        data = {
            y_key: np.array([*levels.names, ""], object)[np.searchsorted(levels.scores, rows.y)]
        }
    if has_ranges:
        data[f"{y_key}_high"] = high_ends(rows)
    if outcome.has_size:
        data[size_key] = rows.size
    return data if rows.count is None else data | {"count": rows.count}
