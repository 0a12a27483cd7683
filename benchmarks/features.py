"""Time each command and feature on simulated rows, from the shell and from Python.

    uv run python benchmarks/features.py [ROWS ...]

A cell has the whole process's seconds, then those of the same call in a warm Python process.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit
from timing import BAYESSPEC, timed

import bayesspec

SIZES = (30, 3_000, 30_000)
MOST_SLOW_ROWS = 3_000
SIMULATIONS = 50
BINOMIAL = {"successes": "hits", "trials": "tries"}
POISSON = {"events": "hits", "exposure": "tries"}
NORMAL = {"value": "score", "se": "error"}
QUESTION = "P(max true rate > .4)"

type Job = tuple[str, tuple[object, ...], Callable[[], object]]


def simulated(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    x, tries = rng.uniform(20, 40, rows), rng.integers(20, 600, rows)
    curve = expit(-1 - ((x - 29) / 15) ** 2)
    true, error = rng.beta(150 * curve, 150 * (1 - curve)), 0.45 / np.sqrt(tries)
    outcomes = {"hits": rng.binomial(tries, true), "score": rng.normal(true, error)}
    team = rng.integers(0, max(rows // 20, 5), rows)
    return pd.DataFrame({"x": x, "team": team, "tries": tries, "error": error} | outcomes)


def spec(outcome: dict = BINOMIAL, file: str = "rows.csv", **model: str) -> dict:
    return {
        "data": {"file": file, **outcome},
        "model": {"curve": "x + x^2"} | model,
        "questions": {"best": QUESTION},
    }


QUICK_SPECS = {
    "`beta`": spec(),
    "`gamma`": spec(POISSON),
    "`normal`": spec(NORMAL),
    "`none`": spec(prior="none"),
    "a fixed prior": spec(prior="beta(30, 90)", curve="1"),
    "from xlsx": spec(file="rows.xlsx"),
    "from Parquet": spec(file="rows.parquet"),
    "with a forecast": spec() | {"forecast": {"where": "x > 38"}},
    "with two alternatives": spec()
    | {"alternatives": {"line": {"curve": "x"}, "spline": {"curve": "spline(x, df=4)"}}},
}
NUTS_SPECS = {
    "`logit-normal`": spec(prior="logit-normal"),
    "`log-normal`": spec(POISSON, prior="log-normal"),
    "`student-t`": spec(NORMAL, prior="student-t"),
    "with a group term": spec(curve="x + x^2 + (1 | team)"),
    "with `smooth`": spec(curve="smooth(x)"),
}


def run_job(name: str, content: dict, report: bool = False) -> Job:
    Path("spec.yaml").write_text(yaml.safe_dump(content))
    arguments = ("run", "spec.yaml", "--out", "results", *["--no-report"] * (not report))
    return f"`run`, {name}", arguments, lambda: bayesspec.run("spec.yaml").save("results", report)


def jobs(rows: int) -> Iterator[Job]:
    yield run_job("`beta`, with the report", spec(), report=True)
    yield "`check`", ("check", "spec.yaml"), lambda: bayesspec.load("spec.yaml").check()
    stored = partial(bayesspec.open_results, "results")
    yield "`ask`", ("ask", "results", QUESTION), lambda: stored().ask(QUESTION)
    yield "`verify`", ("verify", "results"), partial(bayesspec.verify, "results")
    if rows <= MOST_SLOW_ROWS:
        yield (
            f"`calibrate`, {SIMULATIONS} simulations",
            ("calibrate", "spec.yaml", "--simulations", SIMULATIONS),
            partial(bayesspec.calibrate, "spec.yaml", simulations=SIMULATIONS),
        )
    for name, content in (QUICK_SPECS | (NUTS_SPECS if rows <= MOST_SLOW_ROWS else {})).items():
        yield run_job(name, content)


def timings(rows: int) -> Iterator[tuple[str, str]]:
    table = simulated(rows)
    table.to_csv("rows.csv", index=False)
    table.to_excel("rows.xlsx", index=False)
    table.to_parquet("rows.parquet")
    for name, arguments, call in jobs(rows):
        if rows == SIZES[0]:
            call()  # Imports and compiles.
        start = time.perf_counter()
        call()
        in_python = time.perf_counter() - start
        cell = f"{timed(BAYESSPEC, *arguments).seconds:.1f}; {in_python:.2f}"
        print(f"{rows:,} rows, {name}: {cell}", file=sys.stderr)
        yield name, cell


if __name__ == "__main__":
    sizes = sorted({SIZES[0], *map(int, sys.argv[1:])}) if sys.argv[1:] else SIZES
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        columns = [dict(timings(rows)) for rows in sizes]
    print(f"| job | {' | '.join(f'{rows:,} rows' for rows in sizes)} |")
    print("|---" * (len(sizes) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column.get(name, '') for column in columns)} |")
