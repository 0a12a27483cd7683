"""Small specs and tables for the tests of models, questions and checks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesspec
from bayesspec.engines.posterior import Diagnostics, Posterior, independent_batches
from bayesspec.errors import SpecError
from bayesspec.model.parameters import draw_from_prior
from bayesspec.runtime.threads import computing
from bayesspec.spec.load import load_question

SPECS = Path(__file__).parent.parent / "specs"
BINOMIAL = {"successes": "H", "trials": "AB"}
POISSON = {"events": "H", "exposure": "AB"}
KNOWN_ERROR = {"value": "H / AB", "se": "sqrt(.23 / AB)"}
WEIGHTED = {"value": "H / AB", "weight": "AB"}


def table(name):
    return pd.read_csv(SPECS / "data" / f"{name}.csv")


COBB = table("ty_cobb").assign(
    team=["DET"] * 22 + ["PHA"] * 2, era=np.repeat(["a", "b", "c"], 8), half=["x", "y"] * 12
)


def spec(outcome=BINOMIAL, id="year", draws=2000, seed=1, engine="auto", **keys):
    """Keys of `model` are given beside the spec's own sections."""
    sections = {k: keys.pop(k) for k in ("questions", "forecast", "alternatives") if k in keys}
    inference = {"draws": draws, "seed": seed, "engine": engine}
    return {"data": {**outcome, "id": id}, "model": keys, "inference": inference, **sections}


def run(data=COBB, **keys):
    return bayesspec.run(spec(**keys), data, jobs=1)


def answer(question, data=COBB, **keys):
    return run(data, questions={"q": question}, **keys).answers["q"]


def plan(data=COBB, **keys):
    return bayesspec.load(spec(**keys)).check(data)[1]


def model(data=COBB, **keys):
    return plan(data, **keys).example


def problems(data=COBB, **keys):
    with pytest.raises(SpecError) as caught:
        plan(data, **keys)
    return caught.value.problems


def refusal(data=COBB, **keys):
    """The one mistake's fact and remedy."""
    (problem,) = problems(data, **keys)
    return f"{problem.fact}; {problem.remedy}"


def planted(data=COBB, values=None, draws=4000, **keys):
    """A fit whose draws come from the prior, or are `values`, so that nothing is compiled."""
    made = plan(data, draws=draws, **keys)
    parameters = dict(draw_from_prior(made.example, np.random.default_rng(3), draws))
    for name, value in (values or {}).items():
        parameters[name] = np.asarray(value, float)[..., None] + np.zeros_like(parameters[name])
    posterior = Posterior("pymc", parameters, independent_batches(draws), Diagnostics())
    return made.cases[0].fitted(made.example, posterior)


def ask(fit, question):
    with computing(1):
        return fit.asker().answer(load_question(question))


def near(found, expected, slack=0.0):
    """Whether each of an answer's values is within Monte Carlo error of the expected one."""
    value, error = found.columns["value"], found.columns["mcse"]
    return bool(np.all(np.abs(value - expected) <= 4.5 * error + slack + 1e-12))


def agree(first, second):
    error = np.hypot(first.columns["mcse"], second.columns["mcse"])
    return bool(
        np.all(np.abs(first.columns["value"] - second.columns["value"]) <= 5 * error + 2e-3)
    )


class BetaGrid:
    """The beta model with a flat curve, by quadrature over the intercept and log precision."""

    def __init__(self, data, precision, intercept=None):
        logits, logs = np.meshgrid(np.linspace(-2.2, 0.2, 161), np.linspace(-1, 15, 321))
        self.mean, self.precision = special.expit(logits.ravel()), np.exp(logs.ravel())
        self.hits, self.trials = data.H.to_numpy()[:, None], data.AB.to_numpy()[:, None]
        self.alpha, self.beta = self.precision * self.mean, self.precision * (1 - self.mean)
        self.log_rows = stats.betabinom.logpmf(self.hits, self.trials, self.alpha, self.beta)
        self.log_prior = (intercept or stats.t(3, 0, 2.5)).logpdf(logits.ravel())
        self.log_prior += precision.logpdf(self.precision) + logs.ravel()
        self.log_joint = self.log_prior + self.log_rows.sum(axis=0)
        self.weights = special.softmax(self.log_joint)

    def true_means(self):
        return (self.alpha + self.hits) / (self.precision + self.trials) @ self.weights

    def any_above(self, threshold):
        kept = self.weights > 1e-8
        alpha, beta = self.alpha[kept] + self.hits, self.beta[kept] + self.trials - self.hits
        return 1 - special.betainc(alpha, beta, threshold).prod(axis=0) @ self.weights[kept]

    def left_out(self):
        without = special.logsumexp(self.log_joint - self.log_rows, axis=1)
        return special.logsumexp(self.log_joint) - without
