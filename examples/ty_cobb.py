"""Ty Cobb's question from Python. Run it with `python examples/ty_cobb.py`."""

from pathlib import Path

import pandas as pd

import bayesspec

SPECS = Path(__file__).parents[1] / "specs"

result = bayesspec.run(SPECS / "ty_cobb.yaml")
print(f"Ever a true .400 hitter: {result.answers['ever_400'].value:.0%}")
print(result.estimates.nlargest(3, "estimate")[["year", "observed", "estimate"]])

# A new question needs no new fit.
better = result.ask("P(true average[year == 1911] > true average[year == 1922])")
print(f"Better in 1911 than in 1922: {better.value:.0%}")

# A spec can be a dict, and its data a DataFrame.
seasons = pd.read_csv(SPECS / "data" / "ty_cobb.csv")
spec = {
    "data": {"id": "year", "successes": "H", "trials": "AB"},
    "questions": {"best": "max true average"},
}
late = bayesspec.run(spec, data=seasons[seasons.age >= 35]).answers["best"]
print(f"His best from 35 on: {late.value:.3f} ({late.lower:.3f} to {late.upper:.3f})")

print(f"Saved to {result.save('ty_cobb.results')}")
