"""An outcome as Bambi's: its family, the left side of the formula, and what neither can say."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from bambi.defaults import get_builtin_family

from bayesspec.engines.nuts.density import log_probability
from bayesspec.engines.nuts.formula import FormulaNames
from bayesspec.engines.nuts.obstacles import bambi_family, censoring
from bayesspec.engines.nuts.stable import STABLE
from bayesspec.model.arrays import Array
from bayesspec.model.likelihood.evidence import Evidence
from bayesspec.model.model import Model
from bayesspec.spec.schema import DataSpec


class Response:
    """`text` is the formula's left side, in the columns `y` and `size`."""

    def __init__(self, model: Model, words: FormulaNames, data: DataSpec | None) -> None:
        evidence, outcome, declared = model.evidence, model.outcome, bambi_family(model)

        def column(key: str, values: Array) -> str:
            return words.column_of(values, getattr(data, key, None), key)

        name = declared.with_zeros if model.has_zeros else declared.name
        if not model.has_zeros and (evidence.size == 1).all():
            name = declared.of_one_trial or name
        self.has_trials = outcome.has_trials and name != declared.of_one_trial
        self.family = _family(model, name, self.has_trials)
        self.y, self.size = map(column, outcome.keys, (_known(model), evidence.size))
        self.text, count = self.y, evidence.count
        if self.has_trials:
            self.text = f"p({self.y}, {self.size})"
        elif levels := outcome.levels:
            codes = np.searchsorted(levels.scores, evidence.y)
            rated = pd.Categorical.from_codes(codes, list(levels.names), ordered=True)
            self.text = words.new_column("level", rated)
        elif evidence.widths.any() and not outcome.is_count:
            self.text = f"censored({self.y}, {words.new_column('censoring', censoring(model))})"
        elif count is not None and declared.takes_weights and not evidence.widths.any():
            self.text, count = f"weighted({self.y}, {column('count', count)})", None
        self.potentials: list[tuple[str, Callable]] = []
        if evidence.ranges():
            self.potentials.append((self.text, partial(_ranges, evidence)))
        if count is not None:
            self.potentials.append((self.text, partial(_copies, count)))


def _known(model: Model) -> Array:
    """Each outcome, or the end of its range that Bambi is shown."""
    if (ends := model.evidence.ends) is None:
        return model.evidence.y
    return ends[0] if model.outcome.is_count else np.where(censoring(model) == "left", *ends[::-1])


def _family(model: Model, name: str, has_trials: bool) -> bambi.Family:
    family = get_builtin_family(name)
    family.link = family.link | {family.likelihood.parent: model.outcome.link.name}
    family.likelihood.dist = STABLE.get(family.likelihood.name)
    if bambi_family(model).is_of_logs:
        family.transform_backend_kwargs = partial(_by_mean, pt.log)
        family.transform_kwargs = partial(_by_mean, np.log)
    if has_trials and len(model.informative) == 1:
        family.transform_backend_kwargs = _unsqueezed
    return family


def _by_mean(log: Callable, given: dict[str, Any]) -> dict[str, Any]:
    """Makes a log-normal's `mu` its mean, as it is in Bambi's gamma and Weibull."""
    return given | {"mu": log(given["mu"]) - given["sigma"] ** 2 / 2}


def _unsqueezed(given: dict[str, Any]) -> dict[str, Any]:
    """Bambi squeezes one row of successes and trials into a vector, and then fails on it."""
    return given | {"observed": given["observed"][:1], "n": given["observed"][1:]}


def _ranges(evidence: Evidence, response: Array) -> Array:
    """Bambi has seen each range's low end. This swaps its probability for the range's."""
    ranges = evidence.ranges()
    assert ranges is not None
    counts = np.zeros((ranges.counts.shape[1], len(evidence.y)), int)
    counts[:, ranges.rows] = ranges.counts.T
    logs = pm.logp(response, counts, warn_rvs=False)[:, ranges.rows]
    padding = np.where(np.isfinite(ranges.log_constants.T), 0, -np.inf)
    copies = 1 if evidence.count is None else evidence.count[ranges.rows]
    return pt.sum(copies * (pt.logsumexp(logs + padding, axis=0) - logs[0]))


def _copies(count: Array, response: Array) -> Array:
    """Bambi has seen each row once. This adds the rest of its `count`."""
    built = pm.modelcontext(None)
    return pt.sum((count - 1) * log_probability(built, response, built.rvs_to_values[response]))
