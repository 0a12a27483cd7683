"""Outcomes that are written as another kind: each finding's help must give the true answer."""

import numpy as np
import pandas as pd
import pytest
from remedies import (
    EVENTS,
    VALUES,
    Estimate,
    add_term,
    ask,
    assert_true,
    both,
    changed,
    mean_of,
    spec,
    then,
    write,
)
from scipy import stats

import bayesspec
from bayesspec.errors import SpecError
from bayesspec.report.words.findings import outcomes
from bayesspec.report.words.findings.notices import notice


def sample(law, count=200, seed=0):
    """A law's quantiles in a random order, so that the truth is known closely."""
    return law.ppf(np.random.default_rng(seed).permutation(count) / count + 0.5 / count)


def table(y, **columns):
    return pd.DataFrame({"y": y, "arm": np.resize(["A", "B"], len(y)), **columns})


def censored(times, end):
    ends = sample(stats.uniform(0, end), len(times), 1)
    return table(np.minimum(times, ends), state=np.where(times > ends, "going", "ended"))


def instead(*keys):
    return lambda old, text: changed(old, "data", **dict.fromkeys(keys))


def gap(first, second):
    (a, one), (b, other) = mean_of(first), mean_of(second)
    return Estimate(b - a, np.hypot(one, other))


LOG_NORMAL, WEIBULL = stats.lognorm(1), stats.weibull_min(3)
TIMES = VALUES | {"censored": 'state == "going"'}
EFFECT = 'average(arm="B") - average(arm="A")'
BUYS = np.arange(600) // 2 % 10 < np.resize([2, 5], 600)
SPENT = table(BUYS * sample(stats.lognorm(0.5), 600))
STARS = pd.DataFrame({"y": [1, 2, 3, 4] * 2, "arm": [*"AAAABBBB"]})
STARS["n"] = [40, 10, 10, 40, 6, 30, 34, 30]
RATED = STARS.loc[STARS.index.repeat(STARS.n)]
WEIGHTS = sample(stats.lognorm(0.8), 200, 2)
SURVEY = table(sample(stats.norm(50, 10)) + WEIGHTS, w=WEIGHTS)
SURVEY_MEAN = np.average(SURVEY.y, weights=WEIGHTS)
DESIGN = Estimate(SURVEY_MEAN, np.linalg.norm(WEIGHTS * (SURVEY.y - SURVEY_MEAN)) / WEIGHTS.sum())
SIZES = sample(stats.loguniform(1, 500), 200, 3).round()
MEANS = table(sample(stats.norm) + sample(stats.norm, seed=4) * 2 / SIZES**0.5, n=SIZES)
PRECISIONS = 1 / (1 + 4 / SIZES)
NULLS = table(sample(stats.norm, 300) + 4 * (np.arange(300) < 24))
AGEING = censored(sample(WEIBULL), 3).eval("n = y").assign(y=lambda t: (t.state == "ended") * 1)
AS_SURVIVAL = both(
    instead("events", "exposure"),
    write("value", "data"),
    write("censored", "data"),
    write("likelihood"),
)

# Each has its data, its spec, how its help is followed, and the true answer.
CASES = {
    "likelihood, skewed": (
        table(sample(LOG_NORMAL, 60)),
        spec(VALUES, "mean(quantile(0.1))"),
        write("likelihood"),
        LOG_NORMAL.ppf(0.1),
    ),
    "likelihood, near a bound": (
        table(sample(stats.beta(6, 0.5), 40)),
        spec(VALUES, "mean(quantile(0.9))"),
        write("likelihood"),
        stats.beta(6, 0.5).ppf(0.9),
    ),
    "likelihood, log-normal for gamma": (
        table(sample(stats.gamma(2), 1000)),
        spec(VALUES, "curve()", likelihood="log-normal"),
        write("likelihood"),
        mean_of(sample(stats.gamma(2), 1000)),
    ),
    "likelihood, gamma for log-normal": (
        table(sample(LOG_NORMAL)),
        spec(VALUES, "curve()", likelihood="gamma"),
        write("likelihood"),
        mean_of(sample(LOG_NORMAL)),
    ),
    "likelihood, outliers": (
        table(sample(stats.norm) + 12 * (np.arange(200) < 8)),
        spec(VALUES, "curve()"),
        write("likelihood"),
        0,
    ),
    "likelihood, censored times": (
        censored(sample(LOG_NORMAL, 300), 8),
        spec(TIMES, "curve()", likelihood="weibull"),
        write("likelihood"),
        LOG_NORMAL.mean(),
    ),
    "survival": (
        censored(sample(LOG_NORMAL, 1500), 60),
        spec(TIMES, "mean(share(outcome > 1))", likelihood="weibull"),
        write("likelihood"),
        0.5,
    ),
    "steady risk": (AGEING, spec(EVENTS, "mean(curve)", prior="none"), AS_SURVIVAL, WEIBULL.mean()),
    "few levels": (
        RATED,
        spec(VALUES, "mean(share(outcome >= 4))"),
        both(instead("value"), then("data", "`rating`", rating="y")),
        0.35,
    ),
    "exact zeros": (
        SPENT,
        spec(VALUES, "mean(share(outcome > 0))"),
        both(write("likelihood"), write("zeros")),
        0.35,
    ),
    "zeros": (
        table(sample(stats.nbinom(4, 0.4)) * (np.arange(200) % 5 > 0), n=1),
        spec(EVENTS, "count(future_count(1) == 0)"),
        write("zeros"),
        44,
    ),
    "zeros differ": (
        SPENT,
        spec(VALUES, EFFECT, likelihood="log-normal", zeros=1, curve="arm"),
        write("zeros"),
        gap(SPENT.y[::2], SPENT.y[1::2]),
    ),
    "zeros alike": (
        SPENT.assign(arm=np.resize([*"AABB"], 600)).sample(frac=1, random_state=0),
        spec(VALUES, EFFECT, likelihood="log-normal", zeros=1, curve="arm"),
        write("zeros"),
        gap(SPENT.y[np.arange(600) % 4 < 2], SPENT.y[np.arange(600) % 4 > 1]),
    ),
    "prior shape": (NULLS, spec(VALUES | {"se": 1}, "count(true value > 1)"), write("zeros"), 24),
    "frequencies": (
        STARS,
        spec(VALUES | {"weight": "n"}, EFFECT, curve="arm"),
        both(instead("weight"), write("count", "data")),
        gap(RATED.y[:100], RATED.y[100:]),
    ),
    "weights": (
        SURVEY,
        spec(VALUES | {"weight": "w"}, "mean(true value)"),
        both(
            then("data", "remove `data.weight`", weight=None),
            lambda old, text: add_term()(old, text.partition("`data.weight`")[2]),
            ask("mean("),
        ),
        DESIGN,
    ),
    "weights, of means that truly differ": (
        MEANS,
        spec(VALUES | {"weight": "n"}, "curve()"),
        write("prior"),
        Estimate(np.average(MEANS.y, weights=PRECISIONS), PRECISIONS.sum() ** -0.5),
    ),
    "survey": (SURVEY, spec(VALUES, "mean(true value, weight=w)"), add_term(), DESIGN),
    "odds": (
        STARS,
        spec({"rating": "y", "count": "n"}, EFFECT, curve="arm"),
        both(instead("rating"), write("define", "data"), write("categories", "data")),
        gap(RATED.y[:100], RATED.y[100:]),
    ),
}


def run(data, given, kind=None):
    result = bayesspec.run(given, data, jobs=1)
    assert result.status != "failed"
    return result.answers["q"], [f for f in result.run.findings if kind in (f.kind, None)]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_following_the_help_gives_the_true_answer(name):
    (data, given, follow, truth), kind = CASES[name], name.partition(",")[0]
    (finding,) = run(data, given, kind)[1]
    assert finding.level == ("note" if kind == "zeros alike" else "caution")
    answer, left = run(data, follow(given, notice(finding).help), kind)
    assert not left
    assert_true(answer, truth)


def test_every_kind_is_followed():
    assert {name.partition(",")[0] for name in CASES} == {*outcomes.WORDINGS}


@pytest.mark.parametrize(
    ("data", "kind"), [(table(sample(stats.gamma(6), 1000)), "likelihood"), (RATED, "few levels")]
)
def test_a_mean_of_many_values_gets_only_a_note(data, kind):
    found = run(data, spec(VALUES, "curve()"))[1]
    assert {f.level for f in found} == {"note"} and kind in {f.kind for f in found}


def test_rows_that_never_end_are_not_sent_to_another_law():
    times = np.where(np.arange(400) % 5 < 2, np.inf, sample(WEIBULL, 400))
    (finding,) = run(censored(times, 6), spec(TIMES, "curve()", likelihood="weibull"), "survival")[
        1
    ]
    assert "factor(period)" in notice(finding).help


def test_the_column_behind_censoring_is_not_offered_as_a_term():
    assert not run(censored(sample(WEIBULL), 2), spec(TIMES, "curve()", likelihood="weibull"))[1]


def test_copies_of_a_row_are_not_found_to_be_alike():
    given = spec({"rating": "y", "count": "n", "id": ["arm", "y"]}, EFFECT, curve="arm")
    assert not run(STARS.assign(n=[10, 20, 30, 40] * 2), given)[1]


def test_counts_with_zeros_are_checked_for_overdispersion():
    counts = table(sample(stats.nbinom(8, 0.55)) * (np.arange(200) % 5 > 0), n=1)
    assert run(counts, spec(EVENTS, "curve()", prior="none", zeros=1), "overdispersed")[1]


def test_half_a_win_is_offered_as_a_rating():
    games = table(np.resize([1, 0.5, 0.5, 0, 1], 100))
    given = spec({"successes": "y"}, "curve()", prior="none")
    with pytest.raises(SpecError) as error:
        run(games, given)
    follow = both(instead("successes"), write("rating", "data"), write("levels", "data"))
    assert_true(run(games, follow(given, error.value.problems[0].remedy))[0], mean_of(games.y))
