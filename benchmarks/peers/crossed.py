"""GPBoost's point estimate of crossed intercepts, with its default settings.

    uv run --with gpboost python benchmarks/peers/crossed.py DATA.csv LIKELIHOOD Y X GROUP ...

It prints one line of JSON: the package, and the sd of the last grouping.
"""

import json
import sys

import gpboost
import numpy as np
import pandas as pd

file, likelihood, outcome, predictor, *groupings = sys.argv[1:]
table = pd.read_csv(file)
model = gpboost.GPModel(group_data=table[groupings], likelihood=likelihood)
model.fit(y=table[outcome], X=np.column_stack([np.ones(len(table)), table[predictor]]))
variance = np.asarray(model.get_cov_pars(format_pandas=False)).reshape(-1)[-1]
print(json.dumps({"package": "GPBoost", "sd": variance**0.5}))
