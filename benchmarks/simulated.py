"""Simulated binary rows in two crossed groupings, such as batters against pitchers."""

import numpy as np
import pandas as pd
from scipy.special import expit

SDS = 0.35, 0.25


def binary_rows(rows: int, *levels: int) -> pd.DataFrame:
    """The groups' sizes are log-normal, so the largest have a hundred times the smallest's rows."""
    rng = np.random.default_rng(rows)
    table = {"x": rng.integers(0, 2, rows)}
    eta = 0.3 * table["x"] - 1
    for name, count, sd in zip("ab", levels, SDS, strict=True):
        sizes = rng.lognormal(0, 0.8, count)
        table[name] = rng.choice(count, rows, p=sizes / sizes.sum())
        eta = eta + rng.normal(0, sd, count)[table[name]]
    return pd.DataFrame(table | {"y": rng.binomial(1, expit(eta))})
