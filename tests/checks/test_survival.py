import numpy as np
import pytest
from scipy import stats

from bayesspec.checks.survival import kaplan_meier


def test_kaplan_meier_matches_scipy_with_ties_and_counts():
    rng = np.random.default_rng(0)
    times, counts = rng.integers(1, 15, 40).astype(float), rng.integers(1, 4, 40)
    is_censored = (rng.random(40) < 0.3) | (times == times.max())
    written_out = stats.CensoredData.right_censored(
        *(x.repeat(counts) for x in (times, is_censored))
    )
    expected, found = stats.ecdf(written_out).sf, kaplan_meier(times, is_censored, counts)
    assert found.times == pytest.approx(expected.quantiles)
    assert found.survival == pytest.approx(expected.probabilities)
    low = expected.confidence_interval(0.5).low.probabilities
    assert found.survival - stats.norm.ppf(0.75) * found.error == pytest.approx(low)


def test_a_curve_that_reaches_zero_has_no_error_there():
    found = kaplan_meier(np.array([2.0, 1.0]), np.array([False, False]))
    assert (found.survival.tolist(), found.error[-1]) == ([0.5, 0], 0)
