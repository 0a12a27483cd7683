"""The contract: questions that mean the same agree, and so does every table, at every size."""

import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, KNOWN_ERROR, POISSON, WEIGHTED, agree, run
from scipy import special

from bayesspec.analysis.exhibits import exhibit
from bayesspec.model.likelihood.outcomes import LIKELIHOODS
from bayesspec.runtime.threads import computing

KEYS = {"binomial": BINOMIAL, "poisson": POISSON, "known-error": KNOWN_ERROR, "weighted": WEIGHTED}
OUTCOMES = {name: LIKELIHOODS["normal" if name == "weighted" else name] for name in KEYS}
MODELS = [(name, family) for name, outcome in OUTCOMES.items() for family in outcome.families]
SAME = [
    ["P(any(true value > {t}))", "P(any(true value + 0 > {t}))", "P(max true value > {t})"],
    ["P(count(true value > {t}) >= 1)", "P(min(-true value) < -{t})", "P(max true value > {t})"],
    ["max true value", "-min(0 - true value)", "sum(true value * (rank(true value) == 1))"],
    ["count(true value > {t})", "sum(true value * 1 > {t})", "count() - count(true value <= {t})"],
    ["true value", "true value + 0", "true value(x=x)"],
    ["mean(curve, weight=AB)", "sum(curve * AB) / sum(AB)"],
    ["curve(x=1, arm='a') - curve(x=0, arm='a')", "-(curve(x=0, arm='a') - curve(x=1, arm='a'))"],
]


def simulated(rows, teams=6):
    """A few rows lie far out, as under heavy tails."""
    rng = np.random.default_rng(rows)
    data = pd.DataFrame({"year": range(rows), "x": rng.integers(0, 3, rows), "team": 0})
    data = data.assign(team=data.year % teams, arm=rng.choice(["a", "b"], rows))
    data["AB"] = rng.integers(20, 400, rows)
    eta = -1 + 0.1 * data.x + 0.2 * np.sin(data.team) + 0.1 * rng.standard_t(2, rows).clip(-9, 9)
    return data.assign(H=rng.binomial(data.AB, special.expit(eta)))


def numbers(answer):
    return np.array(
        [answer.columns[key] for key in ("value", "lower", "upper") if key in answer.columns]
    )


def assert_questions_agree(result):
    threshold = result.estimates.upper.max()
    for spellings in SAME:
        first, *others = (result.ask(text.format(t=threshold)) for text in spellings)
        for other in others:
            assert numbers(other) == pytest.approx(numbers(first), rel=1e-6), other.question.ask


def assert_tables_agree(result):
    table, true = result.estimates, result.ask("true value").rows
    for name in ("sd", "median", "mode", "lower", "upper"):
        assert table[name].tolist() == pytest.approx(true[name].tolist(), nan_ok=True)
    assert table.estimate.tolist() == pytest.approx(true.value.tolist())
    assert table.curve.tolist() == pytest.approx(result.ask("curve").rows.value.tolist())


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "family"), MODELS)
@pytest.mark.parametrize("rows", [30, 300])
def test_questions_and_tables_agree_for_every_family(outcome, family, rows):
    result = run(simulated(rows), outcome=KEYS[outcome], prior=family, curve="x + arm", draws=400)
    assert_questions_agree(result)
    assert_tables_agree(result)
    assert result.estimates.shrinkage.tolist() == pytest.approx(result.ask("shrinkage").rows.value)


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "family"), MODELS)
def test_no_limit_on_memory_changes_a_number(outcome, family, monkeypatch):
    result = run(simulated(30), outcome=KEYS[outcome], prior=family, curve="x + arm", draws=400)
    asked = [text.format(t=0.35) for spellings in SAME for text in spellings[:1]] + [SAME[2][2]]
    roomy = [numbers(result.ask(text)) for text in asked]
    monkeypatch.setattr("bayesspec.model.kept.MOST_KEPT_CELLS", 4000)
    monkeypatch.setattr("bayesspec.runtime.threads.BLOCK_CELLS", 900)
    monkeypatch.setattr("bayesspec.language.tiles.BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("bayesspec.language.tiles.TILE_CELLS", 3000)
    for name in ("simulation", "forecast"):
        vars(result.study.fits[0]).pop(name, None)
    for text, before in zip(asked, roomy, strict=True):
        assert numbers(result.ask(text)) == pytest.approx(before, rel=1e-9), text


LARGE_PATHS = {
    "bayesspec.engines.direct.interpolation.FEWEST_ROWS": 0,
    "bayesspec.engines.sparse.tuner.MANY_ROWS": 0,
    "bayesspec.engines.sparse.search.MANY_NODES": 0,
    "bayesspec.engines.sparse.trace.LARGE": 0,
}


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "family"), MODELS)
@pytest.mark.parametrize("curve", ["x", "x + (1 | team)"])
def test_the_engines_paths_for_large_data_give_the_same_answers(
    outcome, family, curve, monkeypatch
):
    questions = {"slope": "coef(x)", "rows": "true value", "any": "P(max true value > 0.42)"}
    keys = {"outcome": KEYS[outcome], "prior": family, "curve": curve, "questions": questions}
    monkeypatch.setattr("bayesspec.analysis.fit.panel", lambda *_: [])  # It saves the refits.
    small = run(simulated(40), draws=1500, **keys)
    for name, threshold in LARGE_PATHS.items():
        monkeypatch.setattr(name, threshold)
    large = run(simulated(40), draws=1500, **keys)
    assert all(agree(small.answers[name], large.answers[name]) for name in questions)


def test_tables_agree_under_separately():
    keys = {"outcome": POISSON, "curve": "x", "separately": "team", "draws": 1000}
    assert_tables_agree(run(simulated(36, teams=9), **keys))


@pytest.mark.parametrize("outcome", [BINOMIAL, POISSON])
def test_groups_curves_effects_and_parameters_are_the_answers_to_their_questions(outcome):
    link = "logit" if outcome is BINOMIAL else "log"
    questions = {
        "own": {"ask": "mean(curve, weight=AB)", "per": "team"},
        "effect": {"ask": f"{link}(curve(team=team)) - {link}(curve())", "per": "team"},
        "place": "rank(effect)",
        "log_ratio": "coef(arm)",
    }
    keys = {"outcome": outcome, "curve": "x + arm + (1 | team)", "draws": 1000}
    result = run(simulated(60), questions=questions, **keys)
    groups, answers = result.groups, result.answers
    for columns, answer in [
        (["estimate", "lower", "upper"], answers["own"]),
        (["effect", "effect_lower", "effect_upper"], answers["effect"]),
        (["ratio", "ratio_lower", "ratio_upper"], answers["effect"].shown),
        (["rank", "rank_lower", "rank_upper"], answers["place"]),
    ]:
        assert groups[columns].T.to_numpy() == pytest.approx(numbers(answer), abs=1e-9)
    line = next(line for line in result.study.curves if line.predictor == "x")
    asked = numbers(result.ask(f"curve(x={line.at[3]})"))[:, 0]
    assert [line.numbers[key][3] for key in ("curve", "lower", "upper")] == pytest.approx(asked)
    with computing(1):
        effect = next(each for each in exhibit(result.run).effects if each.term == "arm")
    ratio = numbers(result.ask("exp(coef(arm))"))[:, 0]
    assert effect.ratio == pytest.approx(ratio) == numbers(answers["log_ratio"].shown)[:, 0]
    gap = result.ask('curve(arm="b") - curve(arm="a")')
    assert effect.difference == pytest.approx(numbers(gap)[:, 0])
    for name in ("intercept", "coef(x)", "sd(team)", "precision"):
        found, asked = result.to_json()["parameters"][name], result.ask(name).to_json()
        assert found == pytest.approx({key: asked[key] for key in found})


def test_the_pages_ranks_and_the_forecasts_are_the_answers_to_their_questions():
    result = run(simulated(30), forecast={"where": "year >= 25"}, curve="x")
    with computing(1):
        ranks = exhibit(result.run).ranks
    assert np.array([*ranks.values()]) == pytest.approx(numbers(result.ask("rank(true value)")))
    true, seen = (
        result.ask({"ask": ask, "rows": "forecast"}) for ask in ("true value", "future(AB)")
    )
    assert result.forecasts[["estimate", "lower", "upper"]].T.to_numpy() == pytest.approx(
        numbers(true)
    )
    assert result.forecasts.observed_upper.tolist() == pytest.approx(seen.columns["upper"])
