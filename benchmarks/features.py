"""Time each command and feature on simulated rows, from the shell and from Python.

    uv run python benchmarks/features.py [JOB ...] [--rows N ...] [--only shell|python]

A job is one of the table's names, or a set of them: commands, families, outcomes, inputs, terms,
questions.
A cell has the whole process's seconds, then those of the same call in a warm Python process.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit, logit
from timing import BAYESSPEC, timed

import bayesspec

SIZES = (30, 3_000, 30_000)
MOST_SLOW_ROWS = 3_000
SIMULATIONS = 50
SEASONS = 10
BINOMIAL = {"successes": "hits", "trials": "tries"}
POISSON = {"events": "hits", "exposure": "tries"}
NORMAL = {"value": "score", "se": "error"}
QUESTION = "P(max true rate > .4)"
RATED = {"questions": {"best": "P(max true value > 3)"}}
CURVE = "x + x^2"


def simulated(rows: int) -> pd.DataFrame:
    """Rows that follow the curve alone, so that every further term has an sd near zero."""
    rng = np.random.default_rng(rows)
    x, tries = rng.uniform(20, 40, rows), rng.integers(20, 600, rows)
    curve = expit(-1 - ((x - 29) / 15) ** 2)
    true, error = rng.beta(150 * curve, 150 * (1 - curve)), 0.45 / np.sqrt(tries)
    outcomes = {"hits": rng.binomial(tries, true), "score": rng.normal(true, error)}
    teams = max(rows // 20, 5)
    team = rng.integers(0, teams, rows)
    player, season = np.divmod(np.arange(rows), SEASONS)
    groups = {"team": team, "rival": (team + rng.integers(1, teams, rows)) % teams}
    groups |= {"player": player, "year": 2000 + season, "arm": rng.choice(["A", "B"], rows)}
    hidden = np.where(outcomes["hits"] < 20, "<20", outcomes["hits"].astype(str))
    sizes = {"x": x, "tries": tries, "error": error, "hidden": hidden}
    amount = rng.gamma(2, 50 * curve)
    outcomes |= {"amount": amount, "spent": amount * (rng.random(rows) < 0.3), "part": true}
    outcomes["stars"] = 1 + np.digitize(logit(curve) + rng.logistic(size=rows), [-3, -2, -1, 0])
    outcomes["walks"] = rng.binomial(tries - outcomes["hits"], 0.1)
    outcomes["sightings"] = outcomes["hits"] * (rng.random(rows) < 0.7)
    outcomes |= {"copies": rng.integers(1, 50, rows), "guess": curve}
    return pd.DataFrame(sizes | groups | outcomes)


def spec(outcome: dict = BINOMIAL, file: str = "rows.csv", **model: str) -> dict:
    return {
        "data": {"file": file, **outcome},
        "model": {"curve": CURVE} | model,
        "questions": {"best": QUESTION},
    }


def asking(curve: str = CURVE, **questions: str | dict) -> dict:
    return spec(curve=curve) | {"questions": questions}


def run(report: bool = False) -> None:
    bayesspec.run("spec.yaml").save("results", report)


@dataclass(frozen=True)
class Job:
    spec: dict = field(default_factory=spec)
    arguments: tuple[object, ...] = ("run", "spec.yaml", "--out", "results", "--no-report")
    call: Callable[[], object] = run
    needs_results: bool = False
    is_slow: bool = False


def reported(content: dict) -> Job:
    return Job(content, ("run", "spec.yaml", "--out", "results"), lambda: run(report=True))


GROUPED = f"{CURVE} + (1 | team)"
SETS = {
    "commands": {
        "report": reported(spec()),
        "report-groups": reported(spec(curve=GROUPED)),
        "check": Job(spec(), ("check", "spec.yaml"), lambda: bayesspec.load("spec.yaml").check()),
        "ask": Job(
            arguments=("ask", "results", QUESTION),
            call=lambda: bayesspec.open_results("results").ask(QUESTION),
            needs_results=True,
        ),
        "verify": Job(
            arguments=("verify", "results"),
            call=lambda: bayesspec.verify("results"),
            needs_results=True,
        ),
        "calibrate": Job(
            arguments=("calibrate", "spec.yaml", "--simulations", SIMULATIONS),
            call=lambda: bayesspec.calibrate("spec.yaml", simulations=SIMULATIONS),
            is_slow=True,
        ),
    },
    "families": {
        "beta": Job(),
        "gamma": Job(spec(POISSON)),
        "normal": Job(spec(NORMAL)),
        "none": Job(spec(prior="none")),
        "fixed": Job(spec(prior="beta(30, 90)", curve="1")),
        "logit-normal": Job(spec(prior="logit-normal")),
        "log-normal": Job(spec(POISSON, prior="log-normal")),
        "student-t": Job(spec(NORMAL, prior="student-t")),
    },
    "outcomes": {
        "robust": Job(spec({"value": "score"}, likelihood="student-t")),
        "amounts": Job(spec({"value": "amount"}, likelihood="gamma")),
        "shares": Job(spec({"value": "part"}, likelihood="beta")),
        "survival": Job(
            spec({"value": "min(amount, 30)", "censored": "amount > 30"}, likelihood="weibull")
        ),
        "hurdle": Job(spec({"value": "spent"}, likelihood="log-normal", zeros="1")),
        "inflated": Job(spec(POISSON | {"events": "sightings"}, zeros="1")),
        "nulls": Job(spec(NORMAL | {"value": "score - .24 * (spent == 0)"}, zeros="1")),
        "rating": Job(spec({"rating": "stars"}) | RATED),
        "count": Job(spec({"rating": "stars", "count": "copies"}) | RATED),
        "categories": Job(spec({"categories": ["hits", "walks"], "trials": "tries"})),
        "own-priors": Job(spec(prior="beta(mean=guess, sd=.03)", curve="1")),
    },
    "inputs": {
        "xlsx": Job(spec(file="rows.xlsx")),
        "parquet": Job(spec(file="rows.parquet")),
        "ranges": Job(spec(BINOMIAL | {"successes": "hidden"})),
        "forecast": Job(spec() | {"forecast": {"where": "x > 38"}}),
        "backtest": Job(spec() | {"backtest": {"along": "year", "at": [2007, 2008, 2009]}}),
        "alternatives": Job(
            spec()
            | {"alternatives": {"line": {"curve": "x"}, "spline": {"curve": "spline(x, df=4)"}}}
        ),
    },
    "terms": {
        "group": Job(spec(curve=GROUPED)),
        "slopes": Job(spec(curve=f"{CURVE} + (1 + x | team)")),
        "smooth": Job(spec(curve="smooth(x)")),
        "smooths": Job(spec(curve="smooth(x | arm)")),
        "season": Job(spec(curve=f"{CURVE} + season(x, 5)")),
        "walk": Job(spec(curve=f"{CURVE} + (1 | player) + walk(year | player)")),
        "drift": Job(spec(curve=f"{CURVE} + drift(year | player)")),
        "versus": Job(spec(curve=f"{CURVE} + versus(team, rival)")),
        "form": Job(spec(curve=f"{CURVE} + drift(year | versus(team, rival))")),
        "scatter": Job(spec(scatter="arm")),
        "learn_from": Job(spec(learn_from="tries >= 200")),
    },
    "questions": {
        "rank": Job(asking(best="P(rank(true rate) == 1)")),
        "streak": Job(
            asking(run={"ask": "P(streak(true rate > .25, along=year) >= 3)", "per": "player"})
        ),
        "rolling": Job(asking(best="max(rolling(true rate, 5, along=year, per=player))")),
        "first": Job(asking(when={"ask": "first(year, true rate > .25)", "per": "player"})),
        "given": Job(asking(both="P(max(true rate) > .35 given mean(true rate) > .2)")),
        "share": Job(asking(often="mean(share(outcome > 100))")),
        "quantile": Job(asking(usual="mean(quantile(0.5))")),
        "future_count": Job(asking(hits="future_count(500)")),
        "average": Job(asking(f"{CURVE} + arm", lift='average(arm="B") / average(arm="A") - 1')),
        "translation": Job(asking(f"{CURVE} + arm", moved='true average(arm="B")')),
        "ranked-groups": Job(
            asking(
                GROUPED,
                ratio={"ask": "sum(true rate) / sum(curve(without=team))", "per": "team"},
                worst="P(rank(ratio) == 1)",
            )
        ),
    },
}
JOBS = {name: job for jobs in SETS.values() for name, job in jobs.items()}


def write_rows(rows: int, names: list[str]) -> None:
    table = simulated(rows)
    table.to_csv("rows.csv", index=False)
    plain = table[["x", "team", "tries", "error", "hits", "score"]]
    if "xlsx" in names:
        plain.to_excel("rows.xlsx", index=False)
    if "parquet" in names:
        plain.to_parquet("rows.parquet")


def prepare(job: Job) -> None:
    Path("spec.yaml").write_text(yaml.safe_dump(job.spec, sort_keys=False))
    if job.needs_results:
        run()


def cell(job: Job, only: str | None) -> str:
    prepare(job)
    seconds = []
    if only != "python":
        seconds.append(f"{timed(BAYESSPEC, *job.arguments).seconds:.1f}")
    if only != "shell":
        start = time.perf_counter()
        job.call()
        seconds.append(f"{time.perf_counter() - start:.2f}")
    return "; ".join(seconds)


def main(names: list[str], sizes: list[int], only: str | None) -> None:
    write_rows(SIZES[0], names)
    for name in names:  # So that no timing pays for an import.
        prepare(JOBS[name])
        JOBS[name].call()
    cells = {}
    for rows in sizes:
        write_rows(rows, names)
        for name in names:
            if rows <= MOST_SLOW_ROWS or not JOBS[name].is_slow:
                cells[name, rows] = cell(JOBS[name], only)
                print(f"{rows:,} rows, {name}: {cells[name, rows]}", file=sys.stderr, flush=True)
    print(f"| job | {' | '.join(f'{rows:,} rows' for rows in sizes)} |")
    print("|---" * (len(sizes) + 1) + "|")
    for name in names:
        print(f"| `{name}` | {' | '.join(cells.get((name, rows), '') for rows in sizes)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join([*SETS, *JOBS]))
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES, metavar="N")
    parser.add_argument("--only", choices=("shell", "python"))
    options = parser.parse_args()
    chosen = [name for word in options.jobs or SETS for name in SETS.get(word, [word])]
    if unknown := [name for name in chosen if name not in JOBS]:
        parser.error(f"there is no job {', '.join(unknown)}; see --help")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(list(dict.fromkeys(chosen)), options.rows, options.only)
