"""What the games behind a `versus` term cannot show."""

from collections.abc import Iterator

import numpy as np
import scipy

from bayesspec.checks.findings import Finding, caution
from bayesspec.model.model import Model
from bayesspec.model.terms.latent import memberships


def examine_sides(model: Model) -> Iterator[Finding]:
    """Sets of sides that no chain of games connects, and so only the prior compares (Ford 1957)."""
    for term in {term.by: term for term in model.curve.latents if term.spec.has_sides}.values():
        known: dict[str, int] = {}
        met = memberships(term.spec, model.rows.table.take(model.informative), known)[0]
        games = scipy.sparse.coo_array((np.ones(met.shape[1]), tuple(met)), (len(known),) * 2)
        count, sets = scipy.sparse.csgraph.connected_components(games, directed=False)
        if count > 1:
            by_size, sides = np.argsort(-np.bincount(sets), kind="stable"), np.array([*known])
            yield caution("unconnected", sets=[sides[sets == i].tolist() for i in by_size])
