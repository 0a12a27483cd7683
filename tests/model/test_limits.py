"""Past a limit, the refusal comes before the memory is asked for."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, resource, sys
import numpy as np, pandas as pd
import bayesspec

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
row = np.arange(120_000)
columns = {f"x{i}": (row * (i + 2) ** 3) % 997 for i in range(9)}
data = pd.DataFrame({"H": row % 7, "AB": 20, "g": row % 490, "many": row % 5000} | columns)
for name, (rows, sections) in json.loads(sys.argv[1]).items():
    spec = {"data": {"successes": "H", "trials": "AB"}} | sections
    try:
        bayesspec.run(spec, data[:rows], jobs=1)
    except bayesspec.SpecError as error:
        print(json.dumps([name, error.problems[0].fact]))
"""
MILLION = {"inference": {"draws": 1_000_000}}
CASES = {
    "more than 200 terms": (100, {"model": {"curve": "*".join(f"x{i}" for i in range(9))}}),
    "more than 500 coefficients": (1000, {"model": {"curve": "spline(x0, 30):spline(x1, 30)"}}),
    "too many for a factor": (10_000, {"model": {"curve": "factor(many)"}}),
    "490 columns × the 120,000 rows": (120_000, {"model": {"curve": "factor(g)"}}),
    "`rank` of 1,000 rows": (1000, {"questions": {"q": "rank(true value)"}} | MILLION),
    "20,000 rows × 1,000,000 draws": (20_000, MILLION),
    "parameters × ": (6000, {"model": {"curve": "(1 | many)"}} | MILLION),
    "forecast rows × ": (20_000, {"forecast": {"where": "many > 5"}} | MILLION),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_each_limit_is_refused_within_a_gigabyte():
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(CASES)],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    refusals = [json.loads(line) for line in ran.stdout.splitlines()]
    assert [name for name, _ in refusals] == list(CASES), ran.stderr
    for name, fact in refusals:
        assert name in fact
