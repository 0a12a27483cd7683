"""What must hold for any data, and for any text."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache

import fitting
import numpy as np
import pandas as pd
import pytest
from fitting import BINOMIAL, KNOWN_ERROR, POISSON, WEIGHTED, agree, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayesspec.errors import SpecError
from bayesspec.model.priors.distributions import DISTRIBUTIONS
from bayesspec.report.words.model import prior_lines
from bayesspec.runtime.threads import computing

LINE = {"curve": "age", "engine": "direct"}


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def careers(draw):
    pairs = draw(
        st.lists(st.tuples(st.integers(30, 600), st.floats(0.1, 0.6)), min_size=5, max_size=9)
    )
    trials, rates = np.array(pairs).T
    years = np.arange(len(pairs))
    return pd.DataFrame(
        {"year": years, "age": years + 20, "AB": trials, "H": np.rint(trials * rates)}
    )


def in_year_order(found, factor=1.0):
    order = np.argsort(found.ids[:, 0])
    return replace(found, columns={k: v[order] / factor for k, v in found.columns.items()})


@quick(8)
@given(careers(), st.sampled_from([BINOMIAL, POISSON, KNOWN_ERROR]), st.randoms())
def test_row_order_changes_no_answer(data, outcome, random):
    shuffled = data.sample(frac=1, random_state=random.randrange(100))
    first, second = (run(rows, outcome=outcome, **LINE) for rows in (data, shuffled))
    assert agree(in_year_order(first.ask("true value")), in_year_order(second.ask("true value")))


IN_UNITS = [
    lambda k: {"events": "H", "exposure": f"AB / {k}"},
    lambda k: {"value": f"{k} * H / AB", "se": f"{k} * sqrt(.23 / AB)"},
    lambda k: {"value": f"{k} * (H / AB + year^2 / 1000)", "weight": f"AB * {k}"},
]


@quick(12)
@given(careers(), st.sampled_from(IN_UNITS), st.sampled_from([1e-9, 1e-3, 1e4, 1e9]))
def test_units_change_no_answer(data, outcome, factor):
    plain = fitting.answer("true value", data, outcome=outcome(1), **LINE)
    data = data.assign(age=(data.age + 1900) * factor)
    scaled = fitting.answer("true value", data, outcome=outcome(factor), **LINE)
    assert agree(in_year_order(plain), in_year_order(scaled, factor))


@quick(10)
@given(careers(), st.lists(st.floats(0, 1), min_size=3, max_size=3), st.booleans())
def test_contributions_add_up_and_fall_as_the_threshold_rises(data, thresholds, with_ties):
    result, subject = run(data, draws=500, **LINE), "future(10)" if with_ties else "true value"
    answers = [result.ask(f"P(max {subject} >= {t})") for t in sorted(thresholds)]
    shares = np.array([[row["value"] for row in found["contributions"]] for found in answers])
    assert shares.sum(axis=1) == pytest.approx([found.value for found in answers])
    assert (np.diff(shares, axis=0) <= 1e-12).all()


def one_of(words):
    return st.sampled_from(words.split(";"))


def expressions(atoms, functions, operators):
    def grown(parts):
        named = st.builds("{}={}".format, one_of("age;era;df;per;mean;sd;low;high;prob"), parts)
        arguments = st.lists(parts | named, max_size=3).map(", ".join)
        return st.one_of(
            st.builds("{}({})".format, functions, parts),
            st.builds("{}({})".format, functions, arguments),
            st.builds("{} {} {}".format, parts, operators, parts),
            st.builds("({} {} {})".format, parts, operators, parts),
            st.builds("{}[{}]".format, parts, CONDITIONS),
            st.builds("{} in [{}]".format, parts, arguments),
            parts.map("-{}".format),
        )

    return st.recursive(atoms, grown, max_leaves=5)


NUMBERS = one_of("0;1;2;.3;.9;-1;30;1e-30;1e30;1e308")
COLUMNS = one_of("age;AB;year;era;half;`age`;AGE;nothing;'a';true")
CONDITIONS = one_of("year == 1911;era == 'a';AB > 9999;observed > .35;age;true")
FORMULAS = st.lists(
    expressions(
        NUMBERS | COLUMNS | one_of("age;(1 | era);(age || half);smooth(age);poly(age, 2)"),
        one_of("poly;spline;smooth;hinge;factor;offset;I;log;exp;mean;max;rank;count;P"),
        one_of("+;-;*;:;/;^;|;||;>;==;and"),
    ),
    min_size=1,
    max_size=2,
).map(" + ".join)
PIECES = one_of(
    "true value;true rate;curve;observed;shrinkage;precision;noise;intercept;peak(age);"
    "future(9);coef(age);curve(age=30);sd(era);cor(era);max true value;likelihood_at(.3)"
)
VALUES = expressions(
    st.one_of(PIECES, PIECES, NUMBERS, COLUMNS),
    one_of(
        "max;min;mean;sum;count;any;all;rank;peak;trough;future;curve;coef;sd;cor;"
        "reliable_at;likelihood_at;log;exp;sqrt;P;I"
    ),
    one_of("+;-;*;/;^;<;>=;==;!=;and;or;:"),
)
QUESTIONS = st.fixed_dictionaries(
    {"ask": VALUES | st.builds("P({} > {})".format, VALUES, NUMBERS | VALUES) | st.text(max_size=9)}
).flatmap(
    lambda asked: st.dictionaries(st.just("where"), CONDITIONS).flatmap(
        lambda where: st.sampled_from(
            [
                {},
                {},
                {"per": "era"},
                {"per": "age"},
                {"split": "era"},
                {"fdr": 0.1},
                {"rows": "forecast"},
            ]
        ).map(lambda key: asked | where | key)
    )
)


def calls(functions):
    named = st.builds("{}={}".format, one_of("mean;sd;precision;low;high;prob;mu"), NUMBERS)
    arguments = st.lists(NUMBERS, max_size=3) | st.lists(named, max_size=3)
    return st.builds("{}({})".format, functions, arguments.map(", ".join))


PARAMETERS = one_of("precision;spread;noise;intercept;age;joint;sd(era);cor(era)") | FORMULAS
BELIEFS = calls(st.sampled_from([*DISTRIBUTIONS, "lkj", "multinormal"])) | NUMBERS | FORMULAS
PRIORS = calls(one_of("beta;gamma;normal;none")) | st.text(max_size=9)
OUTCOMES = st.sampled_from([BINOMIAL, POISSON, KNOWN_ERROR, WEIGHTED])


def try_model(**keys):
    """Describes the model, and fits it if that needs no compiling."""
    keys |= {"draws": 100, "forecast": {"where": "year == 1911"}}
    with suppress(SpecError):
        made = fitting.plan(**keys)
        with computing(1):
            assert all("nan" not in line.implies for line in prior_lines(made.example))
        if made.engine == "direct":
            result = run(engine="direct", questions={"q": "P(max true value > .4)"}, **keys)
            json.dumps(result.to_json(), allow_nan=False)


@quick(100)
@given(FORMULAS | st.text(max_size=9), OUTCOMES)
def test_any_formula_gives_a_result_or_our_own_error(curve, outcome):
    try_model(curve=curve, outcome=outcome)


@quick(60)
@given(PARAMETERS, BELIEFS, OUTCOMES)
def test_any_hyperprior_gives_a_result_or_our_own_error(parameter, belief, outcome):
    try_model(curve="age", hyperpriors={parameter: belief}, outcome=outcome)


@quick(60)
@given(PRIORS, OUTCOMES)
def test_any_prior_gives_a_result_or_our_own_error(prior, outcome):
    try_model(prior=prior, outcome=outcome)


@cache
def fits():
    used = {"q": "count(age > 0 and era != half)"}
    keys = {"questions": used, "draws": 100, "forecast": {"where": "year > 1925"}}
    return [
        run(curve="age + age^2 + half", **keys).study.fits[0],
        run(prior="beta(2, 6)", **keys).study.fits[0],
        run(outcome=WEIGHTED, curve="age", **keys).study.fits[0],
        fitting.planted(outcome=POISSON, curve="smooth(age) + (age | era)", **keys),
    ]


@quick(250)
@given(QUESTIONS, st.integers(0, 3))
def test_any_question_gives_an_answer_or_our_own_error(question, fit):
    with suppress(SpecError):
        json.dumps(fitting.ask(fits()[fit], question).to_json(), allow_nan=False)
