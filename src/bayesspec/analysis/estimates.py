"""Each row's estimate. On large data, most rows need no draws of their true values.

Given one draw of the parameters, a true value has a conjugate law with mean m and variance v. Its
posterior has mean E m and variance E v + Var m. Where the rows are many, the parameters hardly
vary, so a few draws give those moments, and the conjugate law that has them gives the quantiles.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.fit import Fit
from bayesspec.engines.budget import CURVE, Budget
from bayesspec.model.arrays import NUMPY, normal_score
from bayesspec.model.model import Model
from bayesspec.model.parameters import COEFFICIENTS, thin
from bayesspec.model.simulation import Simulation
from bayesspec.questions import summaries
from bayesspec.questions.summaries import Columns, join_columns
from bayesspec.runtime.threads import blocks, in_order

SUMMARIES = ("value", "sd", "median", "mode", "lower", "upper")
# Drawing fewer cells than this takes less time than importing SciPy's quantile functions.
MANY_CELLS = 2_000_000
MOMENT_DRAWS = 125
# Var m may be this share of the variance: the mean is then as precise as from 2,500 true values.
MOST_BETWEEN = MOMENT_DRAWS / 2_500
# If v varies by this share of itself, the ends of a 99% interval are still within 0.02 sd.
MOST_VARIATION = 0.15
LONG_TAIL, FAR_APART = 25, 2  # the largest draw over the mean, and the mean over the median
MOST_COEFFICIENTS, MOST_SKEWNESS, MOST_LINK_SD = 20, 0.25, 0.15
TRUE_DRAWS = Budget(10_000_000, 2_500, 1_000_000)


def true_value_table(fit: Fit, simulation: Simulation) -> Columns:
    """observed, curve, estimate, sd, median, mode, lower, upper and shrinkage, for each row."""
    rows, interval = simulation.rows, fit.settings.inference.interval
    table = {name: np.full(len(rows), np.nan) for name in (*SUMMARIES, "curve", "shrinkage")}
    left = np.arange(len(rows))
    is_many = len(rows) * simulation.draws > MANY_CELLS
    if simulation.is_exact or (simulation.is_conjugate and is_many):
        table, is_close = _from_moments(simulation, interval)
        left = left[~is_close]
    elif is_many and _is_linear(simulation):
        table, is_close = _from_coefficients(simulation, interval)
        left = left[~is_close]
    if left.size:
        for name, values in _from_draws(simulation, left, interval, fit.settings.rows).items():
            table[name][left] = values
    evidence = simulation.evidence
    is_known = (rows.size > 0) & (evidence.y == rows.y)  # A range has no one observed value.
    observed = np.where(is_known, fit.model.outcome.observed(rows.y, rows.size), np.nan)
    first = {"observed": observed, "curve": table.pop("curve"), "estimate": table.pop("value")}
    return first | table


def centre(draws: NDArray, model: Model) -> NDArray:
    """Each row's mean; or its median, where a rate's long tail puts the two far apart."""
    mean = draws.mean(axis=1)
    if model.outcome.is_count and not model.outcome.has_trials:
        wild = np.flatnonzero(~(draws.max(axis=1) < LONG_TAIL * mean))
        median = np.median(draws[wild], axis=1)
        mean[wild] = np.where(mean[wild] < FAR_APART * median, mean[wild], median)
    return mean


def fewer(simulation: Simulation, draws: int) -> Simulation:
    """The simulation itself if it has not many more draws, since it may have kept true values."""
    if simulation.draws < 2 * draws:
        return simulation.prepared()
    step = simulation.draws // draws
    return simulation.with_parameters(thin(simulation.parameters, -(-simulation.draws // step)))


def _from_moments(simulation: Simulation, interval: float) -> tuple[Columns, NDArray]:
    """The table, and for which rows it is close enough."""
    family, index = simulation.model.family, np.arange(len(simulation.rows))
    few, law = fewer(simulation, 1 if simulation.is_exact else MOMENT_DRAWS), family.conjugate
    assert law is not None

    def of_block(block: slice) -> Columns:
        mean, variance = law.moments(*few.conditional(index[block]))
        moments = {"mean": mean.mean(axis=1), "between": mean.var(axis=1)}
        moments |= {"within": variance.mean(axis=1), "variation": variance.std(axis=1)}
        return moments | _around(few, index[block])

    found = join_columns(list(in_order(of_block, blocks(len(index), few.draws))))
    mean, variance = found["mean"], found["within"] + found["between"]
    if simulation.is_exact:
        arguments = simulation.law(index)
    else:
        matching: Any = law.scale_for_sd  # plain arithmetic, which takes arrays too
        scale = {family.scales[0]: matching(mean, np.sqrt(variance))}
        arguments = law.around(law.link.forward(mean), scale)
    shares = {"median": 0.5, "lower": (1 - interval) / 2, "upper": (1 + interval) / 2}
    table = {name: law.quantile(share, *arguments) for name, share in shares.items()}
    table |= {"value": mean, "sd": np.sqrt(variance), "mode": law.mode(*arguments)} | found
    is_close = found["between"] <= MOST_BETWEEN * variance
    is_close &= found["variation"] <= MOST_VARIATION * found["within"]
    is_close &= table["lower"] < table["upper"]
    ordered = {name: np.array(table[name]) for name in (*SUMMARIES, "curve", "shrinkage")}
    return ordered, is_close | simulation.is_exact


def _is_linear(simulation: Simulation) -> bool:
    """Whether every true value is one sum of a few coefficients, whose noise is the same."""
    model = simulation.model
    is_plain = not (model.family.scales or model.curve.latents or model.curve.scatter)
    return is_plain and len(model.priors.coefficients) <= MOST_COEFFICIENTS


def _from_coefficients(simulation: Simulation, interval: float) -> tuple[Columns, NDArray]:
    """The table under `prior: none`, and for which rows it is close enough.

    A row's mean m, sd s and skewness γ on the link scale follow from the coefficients' moments.
    Its quantile at the normal score z is m + s (z + γ (z² − 1) / 6) (Cornish and Fisher 1938).
    """
    design, link = simulation.design, simulation.model.outcome.link
    draws, x = simulation.parameters[COEFFICIENTS], design.matrix
    centred = draws - draws.mean(axis=1, keepdims=True)
    mean = x @ draws.mean(axis=1) + design.offset
    sd = np.sqrt(np.sum(x @ (centred @ centred.T) * x, axis=1) / simulation.draws)
    third = sum(
        x[:, i] * np.sum(x @ (own * centred @ centred.T) * x, axis=1)
        for i, own in enumerate(centred)
    )
    skewness = third / simulation.draws / sd**3

    def at(z: float) -> NDArray:
        return link.inverse(NUMPY, mean + sd * (z + skewness * (z * z - 1) / 6))

    nodes, weights = np.polynomial.hermite_e.hermegauss(5)
    points, weights = np.array([*map(at, nodes)]), weights / weights.sum()
    value, median, end = weights @ points, at(0), normal_score((1 + interval) / 2)
    table = {"value": value, "sd": np.sqrt(weights @ (points - value) ** 2), "median": median}
    # Pearson's rule for the mode, which holds for slight skewness.
    table |= {"mode": 3 * median - 2 * value, "lower": at(-end), "upper": at(end)}
    table |= {"curve": value.copy(), "shrinkage": np.ones(len(value))}
    return table, (np.abs(skewness) < MOST_SKEWNESS) & ((sd < MOST_LINK_SD) | link.has_units)


def _from_draws(simulation: Simulation, index: NDArray, interval: float, rows: int) -> Columns:
    many, few = fewer(simulation, TRUE_DRAWS.draws(rows)), fewer(simulation, CURVE.draws(rows))
    law = simulation.model.family.conjugate if simulation.is_conjugate else None
    is_one_of_many = len(simulation.model.rows) < rows and not simulation.fitted
    has_scatter = bool(simulation.model.family.scales)

    def of_block(block: slice) -> Columns:
        own = index[block]
        if law and is_one_of_many and not many.is_drawn_together:
            # A stream for each row would take longer than its draws.
            true = law.draw(
                (many.stream / "table" / block.start).generator(), *many.conditional(own)
            )
        else:
            true = many.true(own) if has_scatter else many.curve(own)
        found = {"value": true.mean(axis=1)} | summaries.spread(true, interval)
        if has_scatter:
            found |= _around(few, own)
        else:
            found |= {"curve": found["value"].copy(), "shrinkage": np.ones(len(own))}
        # Without data of its own, a row keeps the prior's heavy tail, and may have no mean.
        is_wild = ~simulation.updated[own] & ~(found["sd"] <= found["upper"] - found["lower"])
        if is_wild.any():
            found["value"][is_wild], found["sd"][is_wild] = found["median"][is_wild], np.nan
            curves = np.median(few.curve(own[is_wild]), axis=1)
            found["curve"][is_wild] = curves if has_scatter else found["median"][is_wild]
        return found

    return join_columns(list(in_order(of_block, blocks(len(index), many.draws))))


def _around(simulation: Simulation, index: NDArray) -> Columns:
    curve = simulation.curve(index)
    shrinkage = simulation.shrinkage(index, curve)
    return {"curve": centre(curve, simulation.model), "shrinkage": shrinkage.mean(axis=1)}
