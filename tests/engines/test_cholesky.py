"""The sparse factorisation against dense algebra."""

import numpy as np
import pytest
from scipy import sparse

from bayesspec.engines.sparse import ordering
from bayesspec.engines.sparse.cholesky import Cholesky
from bayesspec.errors import FitError

LANES = 3


def crossed(rng, rows, *levels):
    columns = [np.eye(count)[rng.integers(count, size=rows)] for count in levels]
    return np.hstack([np.zeros((rows, 0)), *columns]), np.repeat(np.arange(len(levels)), levels)


def chain(rng, nodes):
    return np.eye(nodes) - 0.9 * np.eye(nodes, k=1), np.zeros(nodes, int)


def factorised(design, kinds, border, rng, spoiled=None):
    """The solver, the factor, and each chain's matrix in the order of elimination."""
    size = design.shape[1]
    order = ordering.order_nodes(sparse.csr_array(design.T @ design != 0), kinds, border)
    whole = np.hstack([design, rng.normal(size=(len(design), border))])[:, order.order]
    weights = rng.uniform(0.5, 2, (LANES, 1, len(design)))
    matrices = (whole.T * weights) @ whole + np.eye(size + border)
    if spoiled is not None:
        matrices[spoiled, -1, -1] = -1
    rows, columns = np.nonzero(np.tril(matrices[0, :size, :size]))
    values = np.zeros((LANES, order.entries))
    values[:, order.entry(rows, columns)] = matrices[:, rows, columns]
    solver = Cholesky(order, LANES)
    beside, among = matrices[:, :size, size:].copy(), matrices[:, size:, size:]
    return solver, solver.factorise(values, beside, among), matrices


@pytest.mark.parametrize(
    ("make", "shape", "border"),
    [
        (crossed, (900, 300, 12), 3),
        (crossed, (2000, 200, 90, 5), 0),
        (crossed, (30,), 4),
        (chain, (400,), 2),
    ],
)
def test_it_agrees_with_dense_algebra(make, shape, border):
    rng = np.random.default_rng(0)
    solver, factor, matrices = factorised(*make(rng, *shape), border, rng)
    dense, b = np.linalg.cholesky(matrices), rng.normal(size=matrices.shape[:2])
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])
    assert np.matvec(dense, solver.forward(factor, b.copy())) == pytest.approx(b)
    assert np.matvec(dense.mT, solver.backward(factor, b.copy())) == pytest.approx(b)
    assert solver.times_transposed(factor, b) == pytest.approx(np.matvec(dense.mT, b))


def test_a_chain_that_is_not_positive_definite_spoils_no_other():
    rng = np.random.default_rng(0)
    _, factor, matrices = factorised(*crossed(rng, 200, 80), 2, rng, spoiled=1)
    assert np.isnan(factor.log_determinant[1])
    assert factor.log_determinant[::2] == pytest.approx(np.linalg.slogdet(matrices[::2])[1] / 2)


def test_a_long_chain_takes_few_levels():
    links = sparse.csr_array(sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(4096, 4096)))
    order = ordering.order_nodes(links, np.zeros(4096, int), 0)
    assert len(order.levels) <= 12
    assert order.corner_size < 200


def test_a_factor_too_dense_to_afford_is_refused_before_it_is_made(monkeypatch):
    monkeypatch.setattr(ordering, "LARGEST_CORNER", 100)
    rng, levels, rows = np.random.default_rng(0), 200, 5_000
    pairs = rng.integers(levels, size=rows), levels + rng.integers(levels, size=rows)
    links = sparse.csr_array((np.ones(rows, bool), pairs), shape=(2 * levels, 2 * levels))
    with pytest.raises(FitError, match="cannot afford"):
        ordering.order_nodes(links + links.T, np.repeat([0, 1], levels), 1)
