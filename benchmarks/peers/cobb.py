"""Cobb's answer by hand: Bambi and nutpie, then true averages from their conditional."""

import json
import os
import sys

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
from scipy.special import expit

data = pd.read_csv(sys.argv[1])
age = data.age - data.age.mean()
basis = np.linalg.qr(np.vander(age, 3, increasing=True))[0] * np.sqrt(len(data))
data["linear"], data["square"] = basis[:, 1], basis[:, 2]
priors = {
    "Intercept": bmb.Prior("StudentT", nu=3, mu=0, sigma=2.5),
    "common": bmb.Prior("StudentT", nu=3, mu=0, sigma=2.5),
    "kappa": bmb.Prior("Pareto", alpha=1.5, m=1),
}
model = bmb.Model("p(H, AB) ~ linear + square", data, family="beta_binomial", priors=priors)
draws = model.fit(
    5000,
    chains=4,
    cores=os.cpu_count(),
    inference_method="nutpie",
    random_seed=1,
    progressbar=False,
).posterior

intercept, linear, square, kappa = (
    draws[name].values[..., None] for name in ("Intercept", "linear", "square", "kappa")
)
curve = expit(intercept + linear * basis[:, 1] + square * basis[:, 2])
hits, outs = data.H.values, (data.AB - data.H).values
true = np.random.default_rng(1).beta(kappa * curve + hits, kappa * (1 - curve) + outs)
ever = (true.max(axis=-1) >= 0.4).astype(float)
print(json.dumps({"value": ever.mean(), "mcse": float(az.mcse(ever))}))
