"""Whether NUTS diverges on twenty real careers, and whether it agrees with `direct`.

    uv run python benchmarks/studies/nuts_careers.py [CAREERS [WAY ...]]

A way is an engine, `pymc` or `bambi`; or an exported model with its sampler's defaults, `to_pymc`
or `to_bambi`, which compiles again for every fit. z is the difference from `direct`, over its
Monte Carlo error.
"""

import sys
from pathlib import Path

import arviz as az
import numpy as np
import pymc

import bayesspec

sys.path.insert(0, str(Path(__file__).parent.parent))
from lahman import long_careers

PRIORS = (None, "pareto(1, 1.5)", "log_logistic(500)")
QUESTIONS = {"precision": "log(precision)", "best": "max true average"}


def careers(count):
    """Rod Carew's, which is very steady, and others of 5,000 at-bats or more, picked at random."""
    seasons = long_careers(5000)
    others = np.random.default_rng(0).permutation(sorted({*seasons.player} - {"carewro01"}))
    return [seasons[seasons.player == name] for name in ["carewro01", *others][:count]]


def spec(prior, engine):
    return {
        "data": {"id": "year", "successes": "H", "trials": "AB"},
        "model": {"curve": "age + age^2", "hyperpriors": {"precision": prior} if prior else {}},
        "questions": QUESTIONS,
        "inference": {"engine": engine, "draws": 4000},
    }


def by_engine(engine, prior, rows):
    """Divergences, whether the checks pass, and each answer with its error."""
    result = bayesspec.run(spec(prior, engine), rows)
    posterior = result.study.fits[0].posterior
    answers = [(each.value, each.mcse) for each in result.answers.values()]
    return posterior.diagnostics.divergences, not posterior.shortfalls, answers


def by_export(way, prior, rows):
    """The same, with R-hat as the check and the first question alone."""
    model = getattr(bayesspec.load(spec(prior, "auto")), way)(rows)
    quiet = {"random_seed": 1, "progressbar": False}
    trace = model.fit(**quiet) if way == "to_bambi" else pymc.sample(model=model, **quiet)
    logs = np.log(trace["posterior"]["kappa" if way == "to_bambi" else "precision"].to_numpy())
    divergences = int(trace["sample_stats"]["diverging"].sum())
    return divergences, az.rhat(logs) < 1.01, [(logs.mean(), az.mcse(logs))]


def main(count=20, *ways):
    tables = careers(int(count))
    for prior in PRIORS:
        exact = [by_engine("direct", prior, rows)[2] for rows in tables]
        for way in ways or ("pymc", "bambi"):
            fit = by_export if way.startswith("to_") else by_engine
            divergences, passed, found = zip(*(fit(way, prior, r) for r in tables), strict=True)
            z = [
                (value - expected) / np.hypot(error, other_error)
                for pair in zip(found, exact, strict=True)
                for (value, error), (expected, other_error) in zip(*pair, strict=False)
            ]
            print(
                f"{prior or 'default':18} {way:9} passed {sum(passed)} of {len(tables)}  "
                f"divergences {sum(divergences)}  largest |z| {np.abs(z).max():.1f} of {len(z)}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
