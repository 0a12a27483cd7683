"""Simulated cases with known answers, and ways to follow a remedy to the letter.

What is typed into a spec is read from the help's own words wherever it quotes them.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

RNG = np.random.default_rng(7)
X, (K, UNIT) = np.linspace(-1, 1, 72), np.divmod(np.arange(72), 12)
NOISE, LEVELS = RNG.normal(size=72), RNG.normal(size=12)
IS_B = 1 - UNIT % 2
ROWS = pd.DataFrame({"x": X, "unit": UNIT, "k": K, "n": 200, "arm": np.where(IS_B, "B", "A")})
VALUES, COUNTS = {"value": "y"}, {"successes": "y", "trials": "n"}
EVENTS = {"events": "y", "exposure": "n"}
JOINT = "multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))"
LIFT = 'mean(true rate[arm == "B"]) / mean(true rate[arm == "A"])'
BASE = expit(-1)  # the rate where `counts` is given zero


def counts(eta, n=200):
    return ROWS.assign(n=n, y=np.random.default_rng(1).binomial(np.asarray(n, int), expit(eta - 1)))


def values(signal, noise=1.0):
    return ROWS.assign(y=signal + noise * NOISE)


class Estimate(NamedTuple):
    """An independent fit, whose width the answer must have too."""

    value: float
    se: float


def least_squares(y, *columns):
    """The first column's slope."""
    design = np.column_stack([*columns, np.ones(len(y))])
    slopes, (squares,), rank, _ = np.linalg.lstsq(design, y)
    variance = squares / (len(y) - rank) * np.linalg.inv(design.T @ design)[0, 0]
    return Estimate(slopes[0], np.sqrt(variance))


def mean_of(sample):
    return Estimate(np.mean(sample), np.std(sample, ddof=1) / np.sqrt(len(sample)))


def share(successes, trials):
    rate = np.sum(successes) / np.sum(trials)
    return Estimate(rate, np.sqrt(rate * (1 - rate) / np.sum(trials)))


def assert_true(answer, truth):
    """A simulation's parameters lie in the 99% intervals, and an independent fit is matched."""
    found = answer.columns
    if isinstance(truth, Estimate):
        assert found["value"] == pytest.approx(truth.value, abs=truth.se / 2)
        assert found["sd"] == pytest.approx(truth.se, rel=0.35)
    elif answer.kind == "probability":
        assert found["value"] == pytest.approx(truth, abs=0.05 + 3 * found["mcse"].max())
    else:
        assert np.mean((found["lower"] <= truth) & (truth <= found["upper"])) > 0.9


def spec(data, q, forecast=None, inference=(), **model):
    sections = {"data": data, "model": model, "questions": {"q": q}}
    sections["inference"] = {"draws": 500, "interval": 0.99, **dict(inference)}
    return sections | ({"forecast": forecast} if forecast else {})


def changed(old, section, **keys):
    new = {key: value for key, value in (old.get(section, {}) | keys).items() if value is not None}
    return old | {section: new}


def quoted(text, mention=""):
    """The first quotation with that mention."""
    return next(part for part in re.findall(r"`([^`]+)`", text) if mention in part)


def both(*steps):
    def follow(old, text):
        for step in steps:
            old = step(old, text)
        return old

    return follow


def add_term(mention=""):
    def follow(old, text):
        assert "add" in text.lower() and "in place of `" not in text
        curve = f"{old['model'].get('curve', 1)} + {quoted(text, mention)}"
        return changed(old, "model", curve=curve)

    return follow


def swap(term, mention=""):
    """The help's term goes in place of one that the curve has."""

    def follow(old, text):
        assert "place" in text and term in old["model"]["curve"]
        curve = old["model"]["curve"].replace(term, quoted(text, mention))
        return changed(old, "model", curve=curve)

    return follow


def write(key, section="model"):
    """The help quotes `key: value`, which is read as YAML."""
    return lambda old, text: changed(old, section, **yaml.safe_load(quoted(text, f"{key}: ")))


def then(section, mention, **keys):
    """The help names a key, and leaves its value to the reader."""

    def follow(old, text):
        assert mention in text
        return changed(old, section, **keys)

    return follow


def remove(key):
    def follow(old, text):
        assert re.search(rf"remove `(model\.)?{key}`", text)
        return changed(old, "model", **{key: None})

    return follow


def fill_in(mention, *replacements, section="model", key="curve"):
    """The help quotes an example, whose names stand for the spec's own."""

    def follow(old, text):
        example = quoted(text, mention)
        for name, own in zip(replacements[::2], replacements[1::2], strict=True):
            example = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", own, example)
        return changed(old, section, **{key: example})

    return follow


def ask(mention="", *replacements):
    return fill_in(mention, *replacements, section="questions", key="q")
