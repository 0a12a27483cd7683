"""What the games behind a `versus` term cannot show."""

from collections.abc import Iterator

import numpy as np
import scipy

from bayesspec.checks.findings import Finding, caution
from bayesspec.model.model import Model
from bayesspec.model.terms.groups import Versus


def examine_sides(model: Model) -> Iterator[Finding]:
    """Sets of sides that no chain of games connects, and so only the prior compares (Ford 1957)."""
    for term, loading in zip(model.curve.latents, model.evidence.design.loadings, strict=True):
        if isinstance(term, Versus):
            met = np.ones(len(loading.index)), tuple(loading.index.T)
            games = scipy.sparse.coo_array(met, (term.size, term.size))
            count, sets = scipy.sparse.csgraph.connected_components(games, directed=False)
            if count > 1:
                by_size, sides = (
                    np.argsort(-np.bincount(sets), kind="stable"),
                    np.array(term.levels),
                )
                yield caution("unconnected", sets=[sides[sets == i].tolist() for i in by_size])
