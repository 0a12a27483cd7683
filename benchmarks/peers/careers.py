"""Cobb's question for every career by hand: one PyMC model, compiled once, its data swapped."""

import json
import sys

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from scipy.special import expit, logit

with pm.Model() as model:
    basis, at_bats = pm.Data("basis", np.zeros((3, 2))), pm.Data("at_bats", np.ones(3, int))
    intercept = pm.StudentT("intercept", nu=3, sigma=2.5)
    slopes = pm.StudentT("slopes", nu=3, sigma=2.5, shape=2)
    log_k = pm.Logistic("log_k", pm.Data("log_median", 0.0), 2)
    mean, k = pm.math.invlogit(intercept + basis @ slopes), pm.math.exp(log_k)
    observed = pm.Data("hits", np.ones(3, int))
    pm.BetaBinomial("H", n=at_bats, alpha=k * mean, beta=k * (1 - mean), observed=observed)
compiled, rng, answers = nutpie.compile_pymc_model(model), np.random.default_rng(1), {}

for player, career in pd.read_csv(sys.argv[1]).groupby("player"):
    age, hits, trials = career.age - career.age.mean(), career.H.values, career.AB.values
    columns = np.linalg.qr(np.vander(age, 3, increasing=True))[0][:, 1:] * np.sqrt(len(career))
    # bayesspec's default prior: at the median K, seasons differ by 2.5 times what was observed.
    variance = hits.sum() / trials.sum() * (1 - hits.sum() / trials.sum())
    observed_sd = np.std(logit((hits + 0.5) / (trials + 1)), ddof=1)
    spread = 2.5 * max(observed_sd, np.sqrt(np.median(1 / (trials * variance))))
    own = compiled.with_data(
        basis=columns, at_bats=trials, hits=hits, log_median=-np.log(variance * spread**2)
    )
    # The fewest draws that give an error of about 0.011, in one chain for each core.
    draws = nutpie.sample(
        own, draws=1250, chains=2, seed=1, progress_bar=False, save_warmup=False
    ).posterior
    curve = expit(draws.intercept.values[..., None] + draws.slopes.values @ columns.T)
    precision = np.exp(draws.log_k.values[..., None])
    true = rng.beta(precision * curve + hits, precision * (1 - curve) + trials - hits)
    answers[player] = float(np.mean(true[..., trials >= 100].max(axis=-1) >= 0.4))
print(json.dumps(answers))
