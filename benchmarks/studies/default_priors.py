"""How often the 95% interval for the mean of a few rows holds it, under candidate default priors.

    uv run python benchmarks/studies/default_priors.py [SIMULATIONS]

Posteriors come from quadrature on SciPy's densities, so no engine is involved. τ is the sd of true
values on the link scale, v a median row's error variance, and d the larger of √v and the observed
sd. A large group is a normal measurement of its effect, so group sds are the normal case.
"""

import sys

import numpy as np
from scipy import special, stats

SIZE = 2000  # trials or exposure
STEPS = np.sinh(np.linspace(-5.5, 5.5, 111))[:, None]
LOG_STEPS = np.linspace(-9, 6, 61)


def log_logistic(log_tau, median, shape):
    return stats.logistic.logpdf(log_tau, np.log(median), 1 / shape)


def half_t(log_tau, freedom, scale):
    return stats.t.logpdf(np.exp(log_tau), freedom, 0, scale) + log_tau


# Each is a density of log τ, given √v, d and the unit s: d on the identity link, and otherwise 1.
ROW_PRIORS = {
    "uniform shrinkage": lambda x, error, d, s: log_logistic(x, error, 2),
    "half_cauchy(d)": lambda x, error, d, s: half_t(x, 1, d),
    "log_logistic(d, 2)": lambda x, error, d, s: log_logistic(x, d, 2),
    "log_logistic(d)": lambda x, error, d, s: log_logistic(x, d, 1),
    "log_logistic(2.5 d)": lambda x, error, d, s: log_logistic(x, 2.5 * d, 1),
}
GROUP_PRIORS = {
    "half_normal(s)": lambda x, error, d, s: half_t(x, 1e6, s),
    "half_cauchy(s)": lambda x, error, d, s: half_t(x, 1, s),
    "half_student_t(3, 2.5 s)": lambda x, error, d, s: half_t(x, 3, 2.5 * s),
}


def normal(rng, rows, tau, has_units=True):
    """The true mean, the observed values, √v, (intercept's centre, its scale, s), likelihood."""
    y = rng.normal(-1, np.hypot(tau, 0.05), rows)
    s = max(y.std(ddof=1), 0.05)
    prior = (y.mean(), 10 * s, s) if has_units else (0, 2.5, 1)

    def likelihood(mean, tau):
        return stats.norm.logpdf(y[:, None, None], mean, np.hypot(tau, 0.05)).sum(axis=0)

    return -1, y, 0.05, prior, likelihood


def beta(rng, rows, tau, rate=0.25):
    precision = 1 / (tau**2 * rate * (1 - rate))
    y = rng.binomial(SIZE, rng.beta(precision * rate, precision * (1 - rate), rows))
    pooled, hits = (y.sum() + 0.5) / (rows * SIZE + 1), y[:, None, None]

    def likelihood(mean, tau):
        a, b = special.expit([mean, -mean]) / (tau**2 * pooled * (1 - pooled)) + 1e-200
        return (special.betaln(a + hits, b + (SIZE - hits)) - special.betaln(a, b)).sum(axis=0)

    observed, error = special.logit((y + 0.5) / (SIZE + 1)), (SIZE * pooled * (1 - pooled)) ** -0.5
    return special.logit(rate), observed, error, (0, 2.5, 1), likelihood


def gamma(rng, rows, tau, rate=0.2):
    y = rng.poisson(SIZE * rng.gamma(tau**-2, rate * tau**2, rows))
    pooled = (y.sum() + 0.5) / (rows * SIZE)

    def likelihood(mean, tau):
        chance = special.expit(-mean - np.log(SIZE * tau**2)).clip(1e-200, 1 - 1e-16)
        return stats.nbinom.logpmf(y[:, None, None], tau**-2, chance).sum(axis=0)

    observed, error = np.log((y + 0.5) / SIZE), (SIZE * pooled) ** -0.5
    return np.log(rate), observed, error, (np.log(pooled), 2.5, 1), likelihood


def logit_groups(rng, rows, tau):
    return normal(rng, rows, tau, has_units=False)


def covers(priors, truth, observed, error, intercept, likelihood):
    d, (centre, width, s) = max(observed.std(ddof=1), error), intercept
    mean, log_tau = observed.mean() + 0.2 * d * STEPS, np.log(d) + LOG_STEPS
    widths = np.gradient(mean[:, 0])[:, None]
    logs = likelihood(mean, np.exp(log_tau)) + stats.t.logpdf(mean, 3, centre, width)
    for prior in priors.values():
        mass = special.softmax(logs + np.log(widths) + prior(log_tau, error, d, s)).sum(axis=1)
        yield 0.025 < np.interp(truth, mean[:, 0], mass.cumsum() - mass / 2) < 0.975


def table(priors, worlds, taus, simulations):
    print("| rows | τ | count |", " | ".join(priors), "|")
    for world in worlds:
        for tau in taus:
            for rows in (3, 5):
                rng = np.random.default_rng(rows)
                hits = [list(covers(priors, *world(rng, rows, tau))) for _ in range(simulations)]
                shares = " | ".join(f"{share:.1%}" for share in np.mean(hits, axis=0))
                print(f"| {world.__name__} | {tau} | {rows} | {shares} |", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    table(ROW_PRIORS, (normal, beta, gamma), (0.001, 0.05, 0.4, 1.0), count)
    table(GROUP_PRIORS, (normal, logit_groups), (0.001, 0.4, 2.0), count)
