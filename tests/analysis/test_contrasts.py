"""Comparisons of sets of rows by a column that the curve ignores."""

import numpy as np
import pandas as pd
import pytest
from fitting import answer, run
from scipy import stats

from bayesspec.errors import SpecError

DAYS = pd.DataFrame({"year": range(40), "arm": ["old", "new"] * 20, "AB": 500})
LIFT = 'mean(true rate[arm == "new"]) / mean(true rate[arm == "old"]) - 1'


def trial(old, new):
    """Counts that scatter exactly as chance would have them."""
    shares = np.random.default_rng(0).permutation(np.arange(0.025, 1, 0.05)).repeat(2)
    return DAYS.assign(H=stats.binom.ppf(shares, 500, [old, new] * 20))


@pytest.mark.parametrize(
    "question",
    [
        LIFT,
        f"P({LIFT} > .1)",
        {"ask": "mean(true rate)", "per": "arm"},
        {"ask": "mean(true rate)", "where": 'arm == "new"'},
    ],
    ids=str,
)
def test_a_difference_that_pooling_would_shrink_is_refused(question):
    with pytest.raises(SpecError, match="add `arm` to"):
        answer(question, trial(0.05, 0.064))


def test_with_the_term_the_lift_is_that_of_the_counts():
    data = trial(0.05, 0.064)
    totals = data.groupby("arm").H.sum()
    found = answer(LIFT, data, curve="arm")
    assert found.value == pytest.approx(totals.new / totals.old - 1, abs=0.02)


def test_ask_refuses_it_too():
    result = run(trial(0.05, 0.064), id=["year", "arm"])
    with pytest.raises(SpecError, match="add `arm` to"):
        result.ask(LIFT)


def test_rows_that_pooling_hardly_moves_are_answered_without_a_word():
    data = DAYS.assign(AB=10**6, H=np.random.default_rng(1).integers(40_000, 70_000, 40))
    result = run(data, questions={"q": LIFT})
    totals = data.groupby("arm").H.sum()
    assert result.answers["q"].value == pytest.approx(totals.new / totals.old - 1, abs=1e-3)
    assert result.status == "ok"


@pytest.mark.parametrize(
    ("question", "keys"),
    [
        ("P(true rate[year == 1] > true rate[year == 0])", {}),
        ({"ask": "max true rate", "where": 'arm == "new"'}, {}),
        (LIFT, {"prior": "beta(1, 1)"}),
        (LIFT, {"curve": 'I(arm == "new")'}),
    ],
    ids=str,
)
def test_single_rows_fixed_priors_and_implied_terms_are_never_refused(question, keys):
    result = run(trial(0.05, 0.064), questions={"q": question}, **keys)
    assert "ignored" not in [finding.kind for finding in result.run.findings]


STEP = DAYS.assign(H=trial(0.05, 0.064).sort_values("arm", ascending=False).H.to_numpy())


@pytest.mark.parametrize(
    "late",
    [
        "year > median(year)",
        "not year <= 19",
        "year / 20 >= 1",
        "abs(year - 29.5) < 10",
        "rank(year) <= 20",
        "year > year[year == 19]",
        f"year in {[*range(20, 40)]}",
        "floor(year / 20) == 1",
    ],
)
@pytest.mark.parametrize(
    "shape", ["mean(true rate[{0}]) - mean(true rate)", "mean(true rate, weight={0})"]
)
def test_the_guard_holds_however_the_cut_is_written(late, shape):
    with pytest.raises(SpecError, match="pooling shrinks"):
        answer(shape.format(late), STEP)


def test_the_guard_follows_names_products_and_rows_outside_learn_from():
    for questions, keys in [
        ({"a": "true rate", "q": "mean(a[year > 19])"}, {}),
        ({"q": "sum(true rate * (year > 19)) / 20"}, {}),
        ({"q": "mean(true rate[year > 19])"}, {"learn_from": "year < 20"}),
    ]:
        with pytest.raises(SpecError, match="pooling shrinks"):
            run(STEP, questions=questions, **keys)


def test_a_comparison_of_these_rows_is_set_beside_the_populations():
    rates = stats.norm.ppf(np.arange(0.025, 1, 0.05), 0.3, 0.08).repeat(2)
    data = DAYS.assign(H=np.round(500 * (rates + 0.025 * (DAYS.arm == "new"))))
    result = run(data, curve="arm", questions={"q": f"P({LIFT} > 0)"})
    (finding,) = (each for each in result.run.findings if each.answer)
    welch = stats.ttest_ind(data.H[1::2], data.H[::2], alternative="greater")
    assert result.answers["q"].value > 0.99 and finding.kind == "these rows"
    assert finding.values["there"][0] == pytest.approx(1 - welch.pvalue, abs=0.04)
