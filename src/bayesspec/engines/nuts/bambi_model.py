"""A `bambi.Model` that takes new data in the spec's own columns."""

from collections.abc import Mapping
from typing import Any

import bambi
import numpy as np
import pandas as pd
from bambi.utils import get_aliased_name

from bayesspec.engines.nuts.formula import FormulaNames
from bayesspec.errors import listed, mistake


class SpecModel(bambi.Model):
    """Bambi's methods overlook trials and offsets, and know nothing of the columns that we add."""

    def __init__(
        self, *given: Any, words: FormulaNames, defaults: Mapping[str, float], **options: Any
    ) -> None:
        """`defaults` are for the columns that the grids of `interpret` lack, such as exposure."""
        super().__init__(*given, extra_namespace=words.functions, **options)
        self.extra_namespace, self.recipes = words.functions, words.recipes
        self.defaults = defaults

    def predict(
        self,
        idata: Any,
        kind: str = "response_params",
        data: pd.DataFrame | None = None,
        inplace: bool = True,
        include_group_specific: bool = True,
        sample_new_groups: bool | None = None,
        random_seed: Any = None,
    ) -> Any:
        """As Bambi's, with the columns that are missing computed, or at their defaults."""
        options = inplace, include_group_specific, sample_new_groups, random_seed
        if data is None:
            return super().predict(idata, kind, data, *options)
        data = self._with_computed_columns(data)
        data = data.assign(**{name: x for name, x in self.defaults.items() if name not in data})
        if "row" not in self.data or not include_group_specific:
            return super().predict(idata, kind, data, *options)

        # Bambi would give all new rows one effect. They borrow the first row's, and then swap it.
        labels = np.array(data.get("row", [None] * len(data)), object)
        is_new = ~pd.Index(labels).isin(self.data["row"])
        data = data.assign(row=np.where(is_new, self.data["row"].iloc[0], labels))
        found = super().predict(idata, kind, data, *options)
        if is_new.any():
            self._scatter(idata if inplace else found, kind, data, is_new, random_seed)
        return found

    def compute_log_likelihood(self, idata: Any, data: Any = None, *more: Any, **how: Any) -> Any:
        data = None if data is None else self._with_computed_columns(data)
        return super().compute_log_likelihood(idata, data, *more, **how)

    def r2_score(self, idata: Any, summary: bool = True) -> Any:
        """Successes are compared with their expected number, not with its probability."""
        parent, observed = self.family.likelihood.parent, self.response_term.data
        predicted = self.predict(idata, inplace=False)
        if observed.ndim == 2:
            predicted["posterior"][parent] = predicted["posterior"][parent] * observed[:, 1]
        return super().r2_score(predicted, summary)

    def _with_computed_columns(self, data: pd.DataFrame) -> pd.DataFrame:
        """Where a computed column and its sources disagree, the side that was changed counts."""

        def is_changed(*names: str) -> bool:
            return not all(data[name].isin(self.data[name]).all() for name in names)

        for name, (sources, function) in self.recipes.items():
            if not {*sources} <= {*data}:
                continue
            computed = function(*(data[source] for source in sources))
            if name not in data or (is_changed(*sources) and not is_changed(name)):
                data = data.assign(**{name: computed})
            elif is_changed(name) == is_changed(*sources) and not np.allclose(data[name], computed):
                fact = f"`{name}` disagrees with {listed(sources)}, from which it is computed"
                raise mistake(fact, "drop from the new data the one that you do not mean")
        return data

    def _scatter(self, tree: Any, kind: str, data: Any, is_new: np.ndarray, seed: Any) -> None:
        """In each draw, gives each new row the effect of a fitted row that is picked at random."""
        parent, rng = self.family.likelihood.parent, np.random.default_rng(seed)
        part, link, posterior = self.parameters[parent], self.family.link[parent], tree["posterior"]
        effects = posterior[get_aliased_name(part.terms["1|row"])].to_numpy()
        picks = rng.integers(effects.shape[-1], size=(*effects.shape[:-1], len(data)))
        shift = is_new * (np.take_along_axis(effects, picks, -1) - effects[..., :1])
        mean = posterior[part.alias or parent]
        posterior[mean.name] = mean.copy(data=link.linkinv(link.link(mean.to_numpy()) + shift))
        if kind == "response":
            outcomes = self.family.posterior_predictive(self, posterior, rng, data=data)
            tree["posterior_predictive"][get_aliased_name(self.response_term)] = outcomes
