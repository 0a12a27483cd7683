"""Each function of questions, against plain NumPy on the same draws."""

import numpy as np
import pandas as pd
import pytest
from fitting import planted
from scipy.special import expit, logit

from bayesspec.errors import SpecError
from bayesspec.language import sequences, tiles
from bayesspec.model.kept import KeptDraws
from bayesspec.runtime import threads
from bayesspec.spec.load import load_question

PLAYERS, YEARS, DRAWS = 4, 6, 300
RNG = np.random.default_rng(5)
DATA = pd.DataFrame(
    {
        "player": np.repeat([*"abcd"], YEARS),
        "hand": np.repeat([*"LLRR"], YEARS),
        "year": np.tile(2000 + np.arange(YEARS), PLAYERS),
        "league": RNG.permutation(["AL", "NL"] * 12),
        "AB": RNG.integers(100, 500, 24),
    }
).assign(
    H=lambda rows: RNG.binomial(rows.AB, 0.3), day=lambda rows: rows.year.map("{}-07-01".format)
)
SHUFFLE = RNG.permutation(24)
AB, YEAR = (DATA[name].to_numpy().reshape(PLAYERS, YEARS, 1) for name in ("AB", "year"))
NAMED = {
    "smr": {"ask": "sum(true rate) / sum(curve(without=player))", "per": "player"},
    "size": {"ask": "sum(AB)", "per": "player"},
    "top": "max(true rate)",
    "gap": "top - true rate",
    "place": {"ask": "rank(true rate)", "per": "year"},
    "hot": "P(true rate > .3)",
    "breakout": {"ask": "first(year, true rate > .33)", "per": "player"},
    "conditional": "P(top > .4 given top > .3)",
    "mentions": "count(hand == 'L' and league == 'AL' and year(day) > 0)",
}
NAMED = {name: load_question(question) for name, question in NAMED.items()}


def fit_of(data):
    held = {"intercept": "normal(-.85, .05)", "league": "normal(0, .1)", "precision": 300}
    held |= {"sd(player)": 0.1}
    questions = {"uses": NAMED["mentions"].ask}
    curve = "league + (1 | player)"
    keys = {"curve": curve, "hyperpriors": held, "questions": questions}
    return planted(data, draws=DRAWS, id=["player", "year"], **keys)


@pytest.fixture(scope="module")
def fit():
    return fit_of(DATA.iloc[SHUFFLE])


def ask(fit, question, cores=1):
    with threads.computing(cores):
        return fit.asker(NAMED).answer(load_question(question))


@pytest.fixture(scope="module")
def draws(fit):
    """Each (player, year, draw), and what follows from them."""
    rows, shape = np.argsort(SHUFFLE), (PLAYERS, YEARS, DRAWS)
    true, eta = (f(rows).reshape(shape) for f in (fit.simulation.true, fit.simulation.linear))
    is_nl = (DATA.league == "NL").to_numpy().reshape(PLAYERS, YEARS, 1)
    shift = ask(fit, "coef(league, 'NL')").details[0].draws
    own = fit.posterior.parameters["1|player"][:, None]
    smr = true.sum(1) / expit(eta - own).sum(1)
    return {
        "t": true,
        "all": true.reshape(-1, DRAWS),
        "nl": eta + shift * ~is_nl,
        "al": eta - shift * is_nl,
        "moved": expit(logit(true) + shift * ~is_nl),
        "smr": smr,
        "hits": fit.simulation.future_count(rows, np.full(24, 162.0)).reshape(shape),
    }


def longest(passes):
    run = best = np.zeros(passes[:, 0].shape)
    for year in range(passes.shape[1]):
        run = (run + 1) * passes[:, year]
        best = np.maximum(best, run)
    return best


def ranks(values, axis=0):
    return np.argsort(np.argsort(-values, axis), axis) + 1


def windows(true, size):
    return np.lib.stride_tricks.sliding_window_view(true, size, axis=1).mean(-1)


def first_year(true, level):
    return np.where((true > level).any(1), 2000 + (true > level).argmax(1), np.nan)


def overall(linear):
    return (expit(linear) * AB).sum((0, 1)) / AB.sum()


def per(ask, column="player", **keys):
    return {"ask": ask, "per": column, **keys}


def each_row(values):
    return np.broadcast_to(values, (PLAYERS, YEARS, DRAWS))


RUN, EACH = "streak(true rate > .3, along=year", "along=year, per=player"
CASES = [
    ("median(true rate)", lambda d: np.median(d["all"], 0)),
    ("sd(true rate)", lambda d: d["all"].std(0, ddof=1)),
    ("mean(true rate, weight=AB)", lambda d: (d["t"] * AB).sum((0, 1)) / AB.sum()),
    ("true rate - mean(true rate, per=year)", lambda d: d["t"] - d["t"].mean(0)),
    ("median(true rate, per=player)", lambda d: each_row(np.median(d["t"], 1, keepdims=True))),
    ("max(true rate, per=[hand, year])", lambda d: d["t"].reshape(2, 2, 6, -1).max(1).repeat(2, 0)),
    ("rank(true rate, per=year)", lambda d: ranks(d["t"])),
    (per("mean(true rate)", ["hand", "year"]), lambda d: d["t"].reshape(2, 2, 6, -1).mean(1)),
    ("if(AB > 300, logit(true rate), 0)", lambda d: np.where(AB > 300, logit(d["t"]), 0)),
    (
        "sum(if(true rate > .3, log(true rate - .3), 0))",
        lambda d: np.log(np.where(d["all"] > 0.3, d["all"] - 0.3, 1)).sum(0),
    ),
    ("sum(round(1000 * true rate))", lambda d: np.round(1000 * d["all"]).sum(0)),
    (f"true rate - lag(true rate, {EACH})", lambda d: np.diff(d["t"], axis=1)),
    (f"rolling(true rate, 3, {EACH})", lambda d: windows(d["t"], 3)),
    (per("max(rolling(true rate, 5, along=year))"), lambda d: windows(d["t"], 5).max(1)),
    (per(f"P({RUN}) >= 3)"), lambda d: longest(d["t"] > 0.3) >= 3),
    (f"max({RUN}, per=player))", lambda d: longest(d["t"] > 0.3).max(0)),
    (per(f"{RUN})", where="year != 2002"), lambda d: longest((d["t"] > 0.3) & (YEAR != 2002))),
    (
        per("streak(true rate > lag(true rate, along=year), along=year)"),
        lambda d: longest(np.diff(d["t"], axis=1) > 0),
    ),
    (per("first(year, true rate > .33)"), lambda d: first_year(d["t"], 0.33)),
    (per("P(first(year, true rate > .33) < 2003)"), lambda d: first_year(d["t"], 0.33) < 2003),
    (per("last(year, true rate > .33)"), lambda d: 4005 - first_year(d["t"][:, ::-1], 0.33)),
    ("future_count(162)", lambda d: d["hits"]),
    ("P(162 * future(162) == 49)", lambda d: d["hits"] == 49),
    ("P(sum(162 * future(162)) > 1170)", lambda d: d["hits"].sum((0, 1)) > 1170),
    ("P(future(162) - 7 / 162 >= 42 / 162)", lambda d: d["hits"] >= 49),
    ("average(league='NL') / average(league='AL')", lambda d: overall(d["nl"]) / overall(d["al"])),
    (per("average(league='NL')"), lambda d: (expit(d["nl"]) * AB).sum(1) / AB.sum(1)),
    ("true rate(league='NL')", lambda d: d["moved"]),
    ("smr", lambda d: d["smr"]),
    ("P(rank(smr) == 1)", lambda d: ranks(d["smr"]) == 1),
    ("count(smr > 1 and hand == 'R')", lambda d: (d["smr"][2:] > 1).sum(0)),
    ("P(smr[player == 'a'] > smr[player == 'c'])", lambda d: d["smr"][0] > d["smr"][2]),
    ("mean(smr, weight=size)", lambda d: (d["smr"] * AB.sum(1)).sum(0) / AB.sum()),
    ({"ask": "rank(smr)", "where": "hand == 'L'"}, lambda d: ranks(d["smr"][:2])),
    (per("median(smr)", "hand"), lambda d: d["smr"].reshape(2, 2, -1).mean(1)),
    ("true rate / smr", lambda d: d["t"] / d["smr"][:, None]),
    ("mean(gap)", lambda d: d["all"].max(0) - d["all"].mean(0)),
    (per("count(place == 1)"), lambda d: (ranks(d["t"]) == 1).sum(1)),
    ("count(hot)", lambda d: (d["all"] > 0.3).sum(0)),
    ("count(breakout <= 2002)", lambda d: (first_year(d["t"], 0.33) <= 2002).sum(0)),
    (
        "P(true rate > .31 given true rate > .25)",
        lambda d: np.where(d["t"] > 0.25, d["t"] > 0.31, np.nan),
    ),
    ("true rate given top > .35", lambda d: np.where(d["all"].max(0) > 0.35, d["t"], np.nan)),
]


def in_order_of_ids(answer):
    names = sorted(set(answer.id_columns) & {"player", "year"}) if answer.over == "rows" else []
    return (answer.rows.sort_values(names) if names else answer.rows).value.to_numpy()


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("is_large", [False, True], ids=["in memory", "on disk, in threads"])
@pytest.mark.parametrize(("question", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_a_question_matches_numpy(fit, draws, question, expected, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(threads, "BLOCK_CELLS", 3 * DRAWS)
        monkeypatch.setattr(tiles, "BYTES_IN_MEMORY", 0)
        monkeypatch.setattr(tiles, "TILE_CELLS", 2000)
        monkeypatch.setattr(threads, "FEWEST_TO_SHARE", 2)
        monkeypatch.setattr(sequences, "SHORT_WINDOW", 1)
    found = in_order_of_ids(ask(fit, question, cores=1 + is_large))
    wanted = np.nanmean(expected(draws), axis=-1, dtype=float).ravel()
    assert found == pytest.approx(wanted, nan_ok=True, abs=1e-9)


def test_groups_that_are_computed_side_by_side_give_the_same_answers(monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_CELLS", PLAYERS * DRAWS)
    monkeypatch.setattr(threads, "FEWEST_TO_SHARE", 2)
    question = {"ask": "max(true rate) / top", "per": "year"}
    alone, shared = (ask(fit_of(DATA), question, cores).to_json() for cores in (1, 2))
    assert shared == alone


def test_kept_draws_are_made_once_and_cannot_be_spoiled():
    kept, made = KeptDraws(2), []

    def make(rows):
        made.extend(rows.tolist())
        return rows[:, None] + np.array([0.0, 0.5])

    for index in ([3, 1], [1, 4, 4, 0], [4, 3, 2, 1, 0]):
        found = kept.take(np.array(index), make)
        assert found.tolist() == [[row, row + 0.5] for row in index]
        found[:] = np.nan
    assert made == [3, 1, 4, 0, 2]


def test_a_first_carries_the_chance_that_there_is_none(fit, draws):
    found, years = ask(fit, "breakout"), first_year(draws["t"], 0.33)
    assert found.rows.never.tolist() == pytest.approx(np.isnan(years).mean(1))
    none = ask(fit, "first(year, true rate > .9)").to_json()
    assert (none["never"], none["value"], none["lower"]) == (1, None, None)


def test_a_conditional_probability_has_the_error_of_the_draws_that_meet_it(fit, draws):
    top = draws["all"].max(0)
    middle, high = np.quantile(top, [0.6, 0.8])
    found = ask(fit, f"P(max true rate > {high} given top > {middle})")
    assert (found.value, found.given, found.draws) == pytest.approx((0.5, 0.4, 0.4 * DRAWS))
    assert found.mcse == pytest.approx(np.sqrt(0.25 / found.draws), rel=0.25)
    assert sum(row["value"] for row in found["contributions"]) == pytest.approx(0.5)
    assert found.details[0].passes.mean() == pytest.approx(0.5)
    rare = ask(fit, f"P(top > 0 given top > {np.sort(top)[-4]})")
    assert rare.value == 1 and rare.mcse > 0.1


def test_an_answer_that_is_a_date_is_given_as_one(fit):
    found = ask(fit, "last(day, true rate > 0)")
    assert found.is_date and found["dates"]["value"] == "2005-07-01"
    named = fit.asker({"end": found.question})
    assert named.answer(load_question("P(end >= '2005-07-01')")).value == 1
    assert ask(fit, "P(first(day, true rate > 0) < '2000-07-02')").value == 1


def test_groups_that_are_ranked_keep_their_names(fit):
    found = ask(fit, "P(rank(smr) == 1)")
    assert (found.over, found.id_columns, [*found.labels]) == ("groups", ("player",), [*"abcd"])
    shares = ask(fit, "P(max(smr) > 0)")["contributions"]
    assert [row["value"] for row in shares] == pytest.approx(found.columns["value"])


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (per("rank(smr)"), "remove `per`"),
        ("conditional", "has a `given`"),
        ("P(top > .3 given AB > 100)", "`where`"),
        ("P((top > .3 given top > .2) and top > 0)", "`given` has no place"),
        ("streak(true rate > .3, along=year)", "per=player"),
        ("average(player='z')", "values are a, b, c, d"),
        ("average(league=NL)", 'quotes: "NL"'),
        ("true rate(AB=100)", "does not depend on `AB`"),
        ("curve(without=league)", "no group term for `league`"),
        ("curve(league=league)", "per: league"),
        ("smrr", "did you mean `smr`"),
        ({"ask": "smr", "where": "size > 9"}, "`size` is a question"),
        ("coef(league, 'FL')", 'coef(league, "NL")'),
        ("sd(year)", "sd(I(year))"),
        ("P(future(162) > 50)", "future_count(162)"),
    ],
    ids=str,
)
def test_a_faulty_question_names_its_remedy(fit, question, words):
    with pytest.raises(SpecError) as caught:
        ask(fit, question)
    assert words in str(caught.value)


def test_a_question_cannot_use_itself_or_a_later_one(fit):
    questions = {"a": load_question("b + 1"), "b": load_question("a + 1")}
    with pytest.raises(SpecError, match="does not come before"):
        fit.asker(questions).answer(questions["b"])


@pytest.mark.parametrize("spelling", ["coef(league)", "coef(league[NL])", 'coef(league["NL"])'])
def test_a_coefficient_can_be_named_as_it_is_printed(fit, spelling):
    assert ask(fit, spelling).value == ask(fit, "coef(league, 'NL')").value


def test_an_answer_for_forecast_rows_brings_its_rows_with_it():
    ahead = {"from": "year == 2005", "set": {"year": "year + 1"}}
    fit = planted(DATA, draws=DRAWS, id=["player", "year"], forecast=ahead)
    questions = {"next": load_question({"ask": "true rate", "rows": "forecast"})}
    with threads.computing(1):
        found = fit.asker(questions).answer(load_question("rank(next)"))
    assert found.columns["value"] == pytest.approx(
        ranks(fit.forecast.true_linear(np.arange(4))).mean(1)
    )
    with pytest.raises(SpecError, match="no value for any of this question's rows"):
        fit.asker(questions).answer(load_question("next - true rate"))


def test_a_chain_of_names_is_limited_like_any_expression(fit):
    chain = {"q0": "top"} | {f"q{link + 1}": f"q{link} + q{link}" for link in range(30)}
    asker = fit.asker(NAMED | {name: load_question(text) for name, text in chain.items()})
    assert asker.answer(load_question("q8")).value == pytest.approx(256 * ask(fit, "top").value)
    with pytest.raises(SpecError, match="too involved"):
        asker.answer(load_question("q30"))
