"""The career totals and the league's aging curve by hand, in Bambi with nutpie's defaults."""

import json
import os
import sys

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm


def standardised(values):
    return (values - values.mean()) / values.std(ddof=0)


job, data = sys.argv[1], pd.read_csv(sys.argv[2])
if job == "totals":
    data["x"], curve = standardised(np.log(data.AB)), "x"
else:
    data["z"] = standardised(data.age)
    data["z2"] = standardised(data.z**2)
    curve = "z + z2 + (1 + z + z2 | player) + (1 | year)"  # Bambi's group effects are independent.


def log_logistic(name, median):
    return pm.Deterministic(name, pm.math.exp(pm.Logistic(f"log_{name}", np.log(median), 1)))


priors = {
    "Intercept": bmb.Prior("StudentT", nu=3, mu=0, sigma=2.5),
    "common": bmb.Prior("StudentT", nu=3, mu=0, sigma=2.5),
    "group_specific": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1)),
    "kappa": bmb.Prior("LogLogistic", dist=log_logistic, median=float(data.AB.median())),
}
model = bmb.Model(f"p(H, AB) ~ {curve}", data, family="beta_binomial", priors=priors)
draws = model.fit(
    chains=4, cores=os.cpu_count(), inference_method="nutpie", random_seed=1, progressbar=False
).posterior
scalars = [name for name in draws.data_vars if draws[name].ndim == 2]
effective = min(float(az.ess(draws[name].values)) for name in scalars)
print(json.dumps({"effective": effective, "precision": float(np.exp(draws.log_kappa.median()))}))
