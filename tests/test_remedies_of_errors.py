"""Each case provokes an error, does what its remedy says, and must then get the true answer."""

import numpy as np
import pandas as pd
import pytest
import yaml
from remedies import (
    BASE,
    COUNTS,
    EVENTS,
    IS_B,
    JOINT,
    LEVELS,
    LIFT,
    NOISE,
    ROWS,
    UNIT,
    VALUES,
    Estimate,
    K,
    X,
    add_term,
    ask,
    assert_true,
    both,
    changed,
    counts,
    fill_in,
    least_squares,
    mean_of,
    quoted,
    remove,
    share,
    spec,
    swap,
    then,
    values,
    write,
)
from scipy import stats
from scipy.special import expit, logit

import bayesspec
from bayesspec.errors import SpecError

FLAT, SLOPED, SINGLE = counts(0 * X), counts(X), counts(0 * X, 1)
LINE, GROUPS = values(X), values(X + LEVELS[UNIT])
SLOPE, WITHIN = least_squares(LINE.y, X), least_squares(GROUPS.y, X, *np.eye(12)[UNIT].T[1:])
POOLED, KNOWN = share(SINGLE.y, SINGLE.n), VALUES | {"se": "1"}
AHEAD = {"ask": "true value", "rows": "forecast"}
CHANGE = "mean(true rate[x > 0]) - mean(true rate[x <= 0])"
EXPOSED = ROWS.assign(n=5 + 40 * IS_B + K).assign(
    y=lambda rows: np.random.default_rng(2).poisson(rows.n)
)
TOTALS = EXPOSED.groupby("arm")[["y", "n"]].sum()
RATIO = Estimate(np.log(TOTALS.y / TOTALS.n).diff().B, np.sqrt(np.sum(1 / TOTALS.y)))
# Units whose rates are Beta(15, 35), so a prior worth 50 trials, and which have 60 trials each.
UNITS = counts(1 + logit(stats.beta(15, 35).ppf((UNIT + 0.5) / 12)), 10)
PER_UNIT = both(
    write("id", "data"), then("data", "`sum`", sum=["y", "n"]), write("prior"), write("curve")
)
DRAWN = ROWS.assign(y=np.arange(72) % 3 / 2)
DOUBLED = both(write("successes", "data"), write("trials", "data"))
STEPS = np.cumsum(NOISE.reshape(6, 12), axis=0).ravel() + 20 * LEVELS[UNIT]
# Each side is three times as strong as the next, and games go as expected.
GAMES = pd.DataFrame(
    ([[0, 1], [1, 2]] * 3 + [[0, 2]] * 9 + [[1, 0], [2, 1], [2, 0]]) * 9, columns=["a", "b"]
)
MANY = pd.DataFrame({"g": np.arange(1040) // 2, "y": np.random.default_rng(3).normal(size=1040)})


def curve(mention, text):
    return then("model", mention, curve=text)


def define(old, text):
    return changed(old, "data", define=yaml.safe_load(quoted(text, ": ")))


def add_defined(old, text):
    return changed(old, "model", curve=quoted(text.partition("`data.define`")[2]))


# Each has its data, its spec, how its remedy is followed, and the true answer.
FAMILY = {
    "fixed with a curve": (
        SLOPED,
        spec(COUNTS, "coef(x)", prior="beta(2, 6)", curve="x"),
        write("prior"),
        1,
    ),
    "a family that cannot be fixed": (
        FLAT[:1],
        spec(COUNTS, "true rate", prior="logit-normal(2, 6)"),
        then("model", "`beta(...)`", prior="beta(2, 6)"),
        (law := stats.beta(2 + FLAT.y[0], 206 - FLAT.y[0])) and Estimate(law.mean(), law.std()),
    ),
    "scatter under none": (
        FLAT,
        spec(COUNTS, "curve()", prior="none", scatter="arm"),
        write("prior"),
        BASE,
    ),
    "single trials": (SINGLE, spec(COUNTS, "curve()", prior="beta"), write("prior"), POOLED),
    "single trials, beside scatter": (
        SINGLE,
        spec(COUNTS, "curve()", scatter="arm"),
        both(write("prior"), remove("scatter")),
        POOLED,
    ),
    "single trials, beside a prior for the precision": (
        SINGLE,
        spec(COUNTS, "curve()", hyperpriors={"precision": "half_normal(9)"}),
        both(write("prior"), then("model", "remove `model.hyperpriors.precision`", hyperpriors={})),
        POOLED,
    ),
    "single trials, by id": (
        SINGLE,
        spec({"successes": "y"}, {"ask": "true rate", "per": "arm"}),
        then("data", "`data.id`", id="arm"),
        BASE,
    ),
    "one row": (FLAT[:1], spec(COUNTS, "true rate"), write("prior"), share(FLAT.y[0], 200)),
    "one row, fixed": (
        FLAT[:1],
        spec(COUNTS, "true rate"),
        fill_in("mean=", "mean=...", "mean=.5", "sd=...", "sd=.28", key="prior"),
        share(FLAT.y[0], 200),
    ),
    "a curve through every row": (
        FLAT[:2],
        spec(COUNTS, 'curve(arm="B")', curve="arm"),
        write("prior"),
        share(FLAT.y[0], 200),
    ),
    "equal weights": (
        LINE,
        spec(VALUES, "coef(x)", prior="normal", curve="x"),
        write("prior"),
        SLOPE,
    ),
    "no noise": (
        ROWS.assign(y=1),
        spec(VALUES, "intercept"),
        then("data", "`data.se`", se="1"),
        Estimate(1, 72**-0.5),
    ),
    "an exact curve": (
        ROWS.assign(y=X),
        spec(VALUES, "coef(x)", curve="x"),
        then("data", "`data.se`", se="1"),
        1,
    ),
    "nothing to learn from": (
        FLAT,
        spec(COUNTS, "curve()", learn_from="k > 9"),
        then("model", "`model.learn_from`", learn_from="k > 1"),
        BASE,
    ),
    "a prior below zero": (
        values(0),
        spec(VALUES, "noise", hyperpriors={"noise": "normal(0, 1)"}),
        lambda old, text: changed(
            old, "model", hyperpriors={"noise": quoted(text).replace("mu, sd", "0, 1")}
        ),
        Estimate(NOISE.std(), NOISE.std() / 12),
    ),
    "a prior for no correlation": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x + (1 + x || unit)", hyperpriors={"cor(unit)": "lkj(2)"}),
        curve("a single bar", "x + (1 + x | unit)"),
        1,
    ),
    "a joint prior on too many": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x + factor(unit)", hyperpriors={"joint": JOINT}),
        then("model", "remove `joint`", hyperpriors={}),
        WITHIN,
    ),
    "two priors for one parameter": (
        FLAT,
        spec(COUNTS, "curve()", hyperpriors={"joint": JOINT, "precision": "1e4"}),
        then("model", "keep one", hyperpriors={"precision": "1e4"}),
        share(FLAT.y, FLAT.n),
    ),
    "an engine that cannot": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x + (1 | unit)", inference={"engine": "direct"}),
        fill_in("", section="inference", key="engine"),
        WITHIN,
    ),
}
TERMS = {
    "two group terms": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x + (1 | unit) + (1 + x | unit)"),
        both(curve("merge", "x"), lambda old, text: add_term()(old, f"add {text}")),
        1,
    ),
    "factor and group": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x + factor(unit) + (1 | unit)"),
        curve("group term alone", "x + (1 | unit)"),
        WITHIN,
    ),
    "too many correlated effects": (
        LINE,
        spec(VALUES, "coef(x)", curve="x + (1 + spline(x, 8) | unit)"),
        curve("`||`", "x + (1 + spline(x, 8) || unit)"),
        1,
    ),
    "a group term in an interaction": (
        GROUPS,
        spec(VALUES, "coef(x)", curve="x * (1 | unit)"),
        curve("with `+`", "x + (1 | unit)"),
        WITHIN,
    ),
    "one group": (
        LINE,
        spec(VALUES, "coef(x)", curve="x + (1 | n)"),
        curve("remove this", "x"),
        SLOPE,
    ),
    "a group for each row": (
        LINE,
        spec(VALUES, "coef(x)", curve="x + (1 | x)"),
        curve("remove this", "x"),
        SLOPE,
    ),
    "a walk with one start": (
        ROWS.assign(y=STEPS),
        spec(VALUES | {"se": "0.3"}, "true value", prior="none", curve="walk(k | unit)"),
        add_term(),
        STEPS,
    ),
    "a walk with one time": (
        LINE,
        spec(VALUES, "coef(x)", curve="x + walk(n)"),
        curve("remove `walk(n)`", "x"),
        SLOPE,
    ),
    "exposure twice": (
        EXPOSED,
        spec(EVENTS, "coef(arm)", prior="none", curve="arm + offset(log(n))"),
        curve("remove `offset(log(n))`", "arm"),
        RATIO,
    ),
    "exposure twice, rounded and in other units": (
        EXPOSED.assign(logs=np.log(EXPOSED.n / 365).round(3)),
        spec(EVENTS, "coef(arm)", prior="none", curve="arm + offset(logs)"),
        curve("remove `offset(logs)`", "arm"),
        RATIO,
    ),
    "arithmetic": (
        LINE,
        spec(VALUES, "curve(x=1)", curve="x - 28"),
        fill_in("age - 28", "age", "x"),
        1,
    ),
    "a square of a sum": (
        values((X + K) ** 2),
        spec(VALUES, "curve(x=0, k=3)", curve="(x + k)^2"),
        fill_in("I("),
        9,
    ),
    "a comparison with a sum": (
        values(X + (UNIT > 5)),
        spec(VALUES, "curve(x=0, unit=9)", curve="x + unit > 5"),
        fill_in("+ I(", "age", "x", "year", "unit", "1920", "5"),
        1,
    ),
    "a high power": (
        LINE,
        spec(VALUES, "curve(x=0.5)", curve="x^6:x^6"),
        curve("`spline`", "spline(x)"),
        0.5,
    ),
    "a smooth in an interaction": (
        values(X * IS_B),
        spec(VALUES, 'curve(x=0.5, arm="B")', curve="arm * smooth(x)"),
        curve("a `spline` can interact", "arm * spline(x)"),
        0.5,
    ),
    "too few values": (
        values(IS_B).assign(x=IS_B),
        spec(VALUES, "coef(x)", curve="smooth(x)", scatter="1"),
        curve("a straight line", "x"),
        least_squares(IS_B + NOISE, IS_B),
    ),
    "a constant": (LINE, spec(VALUES, "coef(x)", curve="x + n"), curve("remove it", "x"), SLOPE),
    "collinear terms": (
        LINE,
        spec(VALUES, "coef(x)", curve="x + I(2 * x)"),
        curve("remove one", "x"),
        SLOPE,
    ),
    "no term at all": (
        values(0),
        spec(KNOWN, "true value", curve="0", prior="normal"),
        both(
            curve("remove the `0 +`", "1"),
            lambda old, text: changed(old, "model", hyperpriors=yaml.safe_load(quoted(text, ": "))),
        ),
        0,
    ),
    "a summary of other rows": (
        values(X),
        spec(VALUES, "curve(m=0.5)", curve="mean(x, per=k)"),
        both(
            then("data", "`data.define`", define={"m": "mean(x, per=k)"}), curve("that column", "m")
        ),
        0.5,
    ),
    "too many levels": (
        MANY,
        spec(VALUES, "intercept", curve="factor(g)"),
        fill_in("|"),
        mean_of(MANY.y),
    ),
    "a new level": (
        values(LEVELS[UNIT]),
        spec(VALUES, AHEAD, {"where": "unit == 11"}, curve="factor(unit)"),
        swap("factor(unit)", "|"),
        LEVELS[11],
    ),
    "a new time": (
        values(2 * K),
        spec(VALUES, AHEAD, {"where": "k == 5"}, curve="factor(k)"),
        swap("factor(k)", "walk"),
        10,
    ),
    "a new level of scatter": (
        values(LEVELS[UNIT]),
        spec(VALUES, AHEAD, {"where": "unit == 11"}, curve="(1 | unit)", scatter="factor(unit)"),
        write("scatter"),
        LEVELS[11],
    ),
    "an offset in scatter": (
        values(0, (K + 1) ** 0.5),
        spec(VALUES, "scatter(log(k + 1))", scatter="offset(log(k + 1))"),
        then("model", "`scatter: log(AB)`", scatter="log(k + 1)"),
        0.5,
    ),
    "the winner first": (
        GAMES,
        spec({"successes": "1"}, "curve(a=0, b=1)", curve="versus(a, b)"),
        lambda old, text: changed(old, "model", curve=f"{quoted(text)} {old['model']['curve']}"),
        0.75,
    ),
    "versus of two kinds": (
        values(LEVELS[UNIT]).assign(k=K + 20),
        spec(VALUES, "true value", curve="versus(unit, k)"),
        fill_in("|"),
        LEVELS[UNIT],
    ),
}
COUNTING = {
    "drawn games": (DRAWN.assign(n=1), spec(COUNTS, "curve()", prior="none"), DOUBLED, 0.5),
    "drawn games, with no trials": (
        DRAWN,
        spec({"successes": "y"}, "curve()", prior="none"),
        DOUBLED,
        0.5,
    ),
    "a count that was shared out": (
        FLAT.assign(y=FLAT.y + NOISE / 9),
        spec(COUNTS, "curve()", prior="none"),
        write("successes", "data"),
        share(FLAT.y, FLAT.n),
    ),
    "a rate for a count": (
        FLAT.assign(y=FLAT.y / 200),
        spec(COUNTS, "curve()", prior="none"),
        then("data", "multiplied", successes="y * n"),
        share(FLAT.y, FLAT.n),
    ),
    "counts with no trials": (
        FLAT,
        spec({"successes": "y"}, "curve()", prior="none"),
        then("data", "add `trials`", trials="n"),
        share(FLAT.y, FLAT.n),
    ),
    "words for a trial": (
        SINGLE.assign(y=np.where(SINGLE.y == SINGLE.y[0], "hit", "miss")),
        spec({"successes": "y"}, "curve()", prior="none"),
        fill_in("==", section="data", key="successes"),
        share(SINGLE.y == SINGLE.y[0], SINGLE.n),
    ),
    "two spellings": (
        SINGLE.assign(y=np.where(SINGLE.y, np.where(IS_B, "hit", "Hit"), "miss")),
        spec({"successes": 'y == "hit"'}, "curve()", prior="none"),
        fill_in(" in ", section="data", key="successes"),
        POOLED,
    ),
    "swapped columns": (
        FLAT,
        spec({"successes": "n", "trials": "y"}, "curve()"),
        then("data", "swapped", **COUNTS),
        BASE,
    ),
    "innings": (
        ROWS.assign(IP=K + 1 + UNIT % 3 / 10, y=30 * (K + 1) + 10 * (UNIT % 3)),
        spec({"events": "y", "exposure": "IP"}, "curve()", prior="none"),
        fill_in("thirds", section="data", key="exposure"),
        30,
    ),
    "a repeated id": (FLAT, spec(COUNTS | {"id": "unit"}, "true rate"), write("sum", "data"), BASE),
    "a sum with no id": (
        FLAT,
        spec(COUNTS | {"sum": ["y", "n"]}, "true rate"),
        then("data", "`data.id`", id="k"),
        BASE,
    ),
    "trials of one id that differ": (
        counts(X, 1),
        spec({"successes": "y", "id": "unit"}, "coef(x)", curve="x"),
        then("data", "add this column to `data.id`", id=["unit", "x"]),
        1,
    ),
    "every row held out": (
        values(0),
        spec(VALUES, AHEAD, {"where": "k >= 0"}),
        fill_in("where", "where: year", "k", "year", "k", section="forecast", key="where"),
        0,
    ),
}
QUESTIONS = {
    "P inside a question": (
        values(0),
        spec(VALUES, "P(intercept > 0 and noise > 0) / P(noise > 0)"),
        ask("given", "b", "noise > 0", "a", "intercept > 0"),
        stats.norm.cdf(np.divide(*mean_of(NOISE))),
    ),
    "a bare true": (FLAT, spec(COUNTS, "true"), ask(), BASE),
    "a misspelt term": (LINE, spec(VALUES, "coef(xx)", curve="x"), ask(), SLOPE),
    "a factor's coefficient": (
        values(K > 0),
        spec(VALUES, "coef(k)", curve="factor(k)", scatter="1"),
        ask(),
        1,
    ),
    "a count of a measurement": (values(3), spec(KNOWN, "future_count(1)"), ask(), 3),
    "reliability without it": (values(0, 2), spec(KNOWN, "reliable_at(.5)"), ask(), 1 / 4),
    "shrinkage under groups": (
        UNITS,
        spec(COUNTS, "shrinkage", prior="none", curve="x + (1 | unit)"),
        PER_UNIT,
        50 / 110,
    ),
    "reliability under groups": (
        UNITS,
        spec(COUNTS, "reliable_at(.5)", curve="(1 | unit)"),
        PER_UNIT,
        50,
    ),
    "shrinkage of measurements under groups": (
        GROUPS,
        spec(VALUES, "shrinkage", curve="x + (1 | unit)"),
        ask(),
        1,
    ),
    "fdr of an estimate": (
        FLAT,
        spec(COUNTS, {"ask": "true value", "fdr": 0.1}),
        then("questions", "P(", q={"ask": "P(true value > 0.4)", "fdr": 0.1}),
        0,
    ),
    "no grouping to leave out": (
        values(LEVELS[UNIT]),
        spec(VALUES, "curve(without=unit)"),
        add_term(),
        mean_of((LEVELS[UNIT] + NOISE).reshape(6, 12).mean(axis=0)),
    ),
    "no such predictor": (
        counts(-(X**2)),
        spec(COUNTS, "peak(x)"),
        curve("`model.curve`", "x + x^2"),
        0,
    ),
    "groups fitted apart": (
        values(3 * UNIT * (K % 2)).assign(odd=K % 2),
        spec(
            VALUES,
            "max true value[unit == 9] - max true value[unit == 2]",
            curve="factor(odd)",
            separately="unit",
        ),
        both(remove("separately"), add_term("|")),
        21,
    ),
    "arms that are pooled": (
        counts(0.4 * IS_B),
        spec(COUNTS, LIFT),
        add_term(),
        expit(-0.6) / BASE,
    ),
    "before and after": (
        counts(0.4 * (X > 0)),
        spec(COUNTS, CHANGE, prior="none"),
        add_term(),
        expit(-0.6) - BASE,
    ),
    "before and after, learned from before": (
        counts(0.4 * (X > 0)),
        spec(COUNTS, CHANGE, learn_from="x <= 0"),
        both(add_term(), remove("learn_from")),
        expit(-0.6) - BASE,
    ),
    "a cut that a curve cannot make": (
        counts(0.4 * (K > 2)),
        spec(
            COUNTS,
            "mean(true rate[x > median(x, per=unit)]) - mean(true rate[x <= median(x, per=unit)])",
            prior="none",
        ),
        both(define, add_defined),
        expit(-0.6) - BASE,
    ),
    "times that are pooled, and forecast": (
        counts(K / 4),
        spec(COUNTS, {"ask": "mean(true rate)", "per": "k"}, {"rows": [{"k": 6}]}, prior="none"),
        add_term("walk(k)"),
        expit(np.arange(6) / 4 - 1),
    ),
}
CASES = FAMILY | TERMS | COUNTING | QUESTIONS


def problem(data, given):
    with pytest.raises(SpecError) as caught:
        bayesspec.run(given, data, jobs=1)
    return caught.value.problems[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_following_an_errors_remedy_gives_the_true_answer(name):
    data, given, follow, truth = CASES[name]
    result = bayesspec.run(follow(given, problem(data, given).remedy), data, jobs=1)
    assert result.status != "failed"
    assert_true(result.answers["q"], truth)


@pytest.mark.parametrize("name", ["drawn games", "a rate for a count"])
def test_rounding_is_not_offered_where_it_would_move_the_total(name):
    assert "round" not in problem(*CASES[name][:2]).remedy


def test_an_offset_in_scatter_is_itself_blamed():
    assert "`offset(log(k + 1))`" in problem(*CASES["an offset in scatter"][:2]).fact
