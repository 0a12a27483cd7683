"""One contract for every latent term, against covariances written out by hand."""

import numpy as np
import pandas as pd
import pytest
from fitting import ask, model, near, planted, refusal
from scipy.interpolate import CubicSpline

from bayesspec.model.arrays import NUMPY
from bayesspec.model.parameters import linear_predictor

ROWS = pd.DataFrame(
    {
        "year": range(14),
        "t": [0, 1, 1, 2.5, 6, 7, 8, 12, 2, 3, 7, 9, 10, 4],
        "g": [*"aaaaaaaabbbbbc"],
        "foe": [*"bcbcbbcbacacaa"],
        "H": [20, 31, 25, 40, 28, 33, 30, 22, 27, 35, 31, 29, 24, 38],
        "AB": [100, 120, 90, 130, 100, 110, 100, 80, 100, 120, 100, 110, 90, 130],
    }
)
NEW = pd.DataFrame(
    {
        "year": range(100, 109),
        "t": [13, 15, 4, 5, 0, 1, 7, 3, 6],
        "g": [*"aaaabbbzz"],
        "foe": [*"bzcbaazab"],
    }
)
SD, HALF_LIFE = 0.7, 3.0


def same(rows, column):
    return rows[column].to_numpy()[:, None] == rows[column].to_numpy()


def opposed(rows, process):
    """The covariance of x(first side, t) − x(second side, t)."""
    sides = pd.concat([rows, rows.assign(g=rows.foe)], ignore_index=True)
    difference = np.hstack([np.eye(len(rows)), -np.eye(len(rows))])
    return difference @ process(sides, "g") @ difference.T


def cycle(rows, keys):
    """Σ cos(2πk Δ / 5) / k⁴ over the 3 harmonics of 6 phases, centred on the rows that count."""
    counted, k = ROWS.drop_duplicates(keys), np.arange(1, 4)
    t = np.r_[rows.t, counted.t]
    kernel = np.cos(2 * np.pi * (t[:, None] - t)[..., None] * k / 5) @ k**-4.0 / np.sum(k**-4.0)
    centring = np.hstack([np.eye(len(rows)), np.full((len(rows), len(counted)), -1 / len(counted))])
    return centring @ kernel @ centring.T


def bends(rows):
    """A group's line and bends. The bends' covariance is the inverse of ∫ f″², less any line."""
    x = ROWS.drop_duplicates(["t", "g"]).t.to_numpy()
    knots, fine = np.quantile(x, np.linspace(0, 1, 10)), np.linspace(x.min(), x.max(), 200_001)
    spline = CubicSpline(knots, np.eye(10), bc_type="natural")

    def straight_beyond(t):
        inside = t.clip(x.min(), x.max())
        return spline(inside) + (t - inside)[:, None] * spline(inside, 1)

    kernel = np.linalg.pinv(spline(fine, 2).T @ spline(fine, 2), rtol=1e-9)
    lines = np.polyfit(x, spline(x), 1)
    own, at = (straight_beyond(t) - np.vander(t, 2) @ lines for t in (x, rows.t.to_numpy()))
    z = (rows.t.to_numpy() - x.mean()) / x.std()
    bent = at @ kernel @ at.T / np.mean(np.diag(own @ kernel @ own.T))
    return same(rows, "g") * (np.outer(z, z) + bent) / 2


def walk(rows, group):
    """Zero at a group's first fitted time, with independent steps away from it on either side."""
    starts = rows[rows.year < 100].groupby(group).t.min().combine_first(rows.groupby(group).t.min())
    t = (rows.t - rows[group].map(starts)).to_numpy()
    return same(rows, group) * (np.outer(t, t) > 0) * np.minimum(abs(t[:, None]), abs(t))


def drift(rows, group):
    t = rows.t.to_numpy()
    return same(rows, group) * 0.5 ** (abs(t[:, None] - t) / HALF_LIFE)


def versus(rows):
    sides = np.array([1.0 * (rows.g == team) - (rows.foe == team) for team in "abcz"])
    return sides.T @ sides


def sloped(rows):
    t = (rows.t - ROWS.drop_duplicates(["t", "g"]).t.mean()).to_numpy()
    return same(rows, "g") * (1 + 0.4 * (t[:, None] + t) + np.outer(t, t))


COVARIANCES = {
    "(1 | g)": lambda rows: 1.0 * same(rows, "g"),
    "(1 + t | g)": sloped,
    "versus(g, foe)": versus,
    "walk(t)": lambda rows: walk(rows.assign(all=0), "all"),
    "walk(t | g)": lambda rows: walk(rows, "g"),
    "drift(t)": lambda rows: drift(rows.assign(all=0), "all"),
    "drift(t | g)": lambda rows: drift(rows, "g"),
    "walk(t | versus(g, foe))": lambda rows: opposed(rows, walk),
    "drift(t | versus(g, foe))": lambda rows: opposed(rows, drift),
    "season(t, 5)": lambda rows: cycle(rows, ["t"]),
    "season(t | g, 5)": lambda rows: same(rows, "g") * cycle(rows, ["t", "g"]),
    "smooth(t | g)": bends,
}


def written(built, curve):
    """The term as it is written, among those that it brings along, and its position."""
    latents = built.curve.latents
    at = next((at for at, term in enumerate(latents) if term.name == curve), 0)
    return latents[at], at


def held(term):
    names = term.default_scales(1)
    values = {name: np.array([SD if name.startswith("sd") else HALF_LIFE]) for name in names}
    return values | {term.correlation: np.array([[0.4]])}


@pytest.mark.parametrize("curve", COVARIANCES)
def test_precision_and_colouring_give_the_terms_covariance(curve):
    built = model(ROWS, curve=curve, prior="none", hyperpriors={"intercept": "0"})
    term, at = written(built, curve)
    loading = built.design.loadings[at]
    size, parameters = term.size * len(term.effects), held(term)
    entries, log_det = term.precision(parameters)
    precision = np.zeros((size, size))
    precision[term.pattern] = precision[term.pattern[::-1]] = entries[:, 0]
    design, expected = loading.matrix(term.size).toarray(), SD**2 * COVARIANCES[curve](ROWS)
    assert design @ np.linalg.solve(precision, design.T) == pytest.approx(expected, abs=1e-8)
    assert log_det[0] == pytest.approx(np.linalg.slogdet(precision)[1])
    z = np.split(np.eye(size), len(term.effects))
    root = loading.times(term.colour(NUMPY, z, parameters, term.cholesky(parameters)))
    assert root @ root.T == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("curve", COVARIANCES)
def test_unseen_groups_and_times_continue_the_same_process(curve):
    """Fitted and new rows together must have the prior's covariance, asked for in any blocks."""
    built = model(ROWS, curve=curve, prior="none", hyperpriors={"intercept": "0"})
    names = written(built, curve)[0].default_scales(1)
    stated = {name: str(SD if name.startswith("sd") else HALF_LIFE) for name in names}
    keys = {"prior": "none", "forecast": {"rows": NEW.to_dict("records")}, "draws": 10_000}
    stated |= {"cor(g)": "lkj(1)"} if "+" in curve else {}
    fit = planted(ROWS, curve=curve, hyperpriors=stated | {"intercept": "0"}, **keys)
    parameters, term = fit.posterior.parameters, written(fit.model, curve)[0]
    own = {*names, term.correlation, *(effect.name for effect in term.effects)}
    for name in parameters.keys() - own:
        parameters[name][:] = 0
    if term.correlation:
        parameters[term.correlation][:] = 0.4
        drawn = term.draw(parameters, np.random.default_rng(1))
        parameters |= zip((effect.name for effect in term.effects), drawn, strict=True)
    new = [fit.forecast.linear(np.array([row])) for row in range(len(NEW))]
    found = np.cov(np.vstack([fit.simulation.linear(np.arange(len(ROWS))), *new]))
    expected = SD**2 * COVARIANCES[curve](pd.concat([ROWS, NEW], ignore_index=True))
    error = np.sqrt((np.outer(np.diag(expected), np.diag(expected)) + expected**2) / 10_000)
    assert (np.abs(found - expected) <= 5 * error + 1e-12).all()
    assert np.vstack(new) == pytest.approx(fit.forecast.linear(np.arange(len(NEW))))


def test_a_time_that_is_not_stated_is_averaged_over_the_groups_trials():
    fit = planted(ROWS, curve="drift(t | g)", prior="none", hyperpriors={"intercept": "0"})
    eta = linear_predictor(fit.model.curve, fit.model.design, fit.posterior.parameters)
    own = np.average(eta, axis=0, weights=ROWS.AB * (ROWS.g == "b"))
    assert near(ask(fit, 'curve(g="b")'), np.mean(1 / (1 + np.exp(-own))))
    assert ask(fit, 'curve(g="b")').sd == pytest.approx(np.std(1 / (1 + np.exp(-own))), rel=1e-3)


@pytest.mark.parametrize(
    ("curve", "words", "remedied"),
    [
        ("walk(t | year)", "remove `walk(t | year)`", "1"),
        ("walk(tt)", "did you mean `t`", "walk(t)"),
        ("t:drift(t)", "add it to the curve with `+`", "t + drift(t)"),
        ("versus(g, g)", "versus(home, away)", "versus(g, foe)"),
        ("walk(t | versus(g, t))", "(1 | g) + (1 | t)", "(1 | g) + (1 | t)"),
        ("drift(t | versus(g))", "versus(first, second)", "drift(t | versus(g, foe))"),
        ("season(t)", "season(month, 12)", "season(t, 12)"),
        ("season(t, -1)", "season(month, 12)", "season(t, 12)"),
        ("season(t, 365)", "smooth(t)", "smooth(t)"),
        ("season(year, 1)", "remove this term", "1"),
        ("g:season(t, 5)", "add it to the curve with `+`", "g + season(t, 5)"),
        ("smooth(t | gg)", "did you mean `g`", "smooth(t | g)"),
        ("versus(g, t)", "(1 | g) + (1 | t)", "(1 | g) + (1 | t)"),
    ],
)
def test_a_faulty_term_is_refused_and_its_remedy_works(curve, words, remedied):
    assert words in refusal(ROWS, curve=curve)
    assert np.isfinite(model(ROWS, curve=remedied).design.matrix).all()
