import numpy as np
import pytest
from fitting import COBB, agree, answer, model, near, planted, refusal, run
from scipy import integrate, stats
from scipy.interpolate import CubicSpline

from bayesspec.model.parameters import own_units
from bayesspec.model.terms.splines import SmoothBasis, natural_basis

AGE, AB = COBB.age.to_numpy(float), COBB.AB.to_numpy(float)
B, C, Y = (COBB.era == "b") * 1.0, (COBB.era == "c") * 1.0, (COBB.half == "y") * 1.0
A = 1 - B - C
ONE = np.ones(24)
VALUES = {"value": "H / AB", "se": "0.02"}

LEAST_SQUARES = {
    "age + age^2": {"age": AGE, "age^2": AGE**2},
    "age + age**2": {"age": AGE, "age^2": AGE**2},
    "age + I(age^2)": {"age": AGE, "age^2": AGE**2},
    "age + age*age": {"age": AGE, "age^2": AGE**2},
    "age + age:age": {"age": AGE, "age^2": AGE**2},
    "poly(age, 3)": {"age": AGE, "age^2": AGE**2, "age^3": AGE**3},
    "age^2": {"age^2": AGE**2},
    "age + hinge(age, 27)": {"age": AGE, "hinge(age, 27)": np.maximum(AGE - 27, 0)},
    "log(AB) + I(age > 30)": {"log(AB)": np.log(AB), "(age > 30)": AGE > 30},
    "I(-age**2)": {"(-age**2)": -(AGE**2)},
    "factor(era)": {"era[b]": B, "era[c]": C},
    "age*AB": {"age": AGE, "AB": AB, "AB:age": AGE * AB},
    "age*half": {"age": AGE, "half[y]": Y, "age:half[y]": AGE * Y},
    "age:half": {"age:half[x]": AGE * (1 - Y), "age:half[y]": AGE * Y},
    "age:half + age:team": {
        "age:half[x]": AGE * (1 - Y),
        "age:half[y]": AGE * Y,
        "age:team[PHA]": AGE * (COBB.team == "PHA"),
    },
    "era:half": {
        "era:half[a, y]": A * Y,
        "era:half[b, x]": B * (1 - Y),
        "era:half[b, y]": B * Y,
        "era:half[c, x]": C * (1 - Y),
        "era:half[c, y]": C * Y,
    },
    "0 + era": {"era[a]": A, "era[b]": B, "era[c]": C},
    "0 + era + half": {"era[a]": A, "era[b]": B, "era[c]": C, "half[y]": Y},
    "age + age^2 - 1": {"age": AGE, "age^2": AGE**2},
}


@pytest.mark.parametrize(("curve", "columns"), LEAST_SQUARES.items(), ids=list(LEAST_SQUARES))
def test_coefficients_in_their_own_units_are_those_of_least_squares(curve, columns):
    built, y = model(outcome=VALUES, prior="none", curve=curve), COBB.H / COBB.AB
    raw = np.column_stack([*columns.values(), *[ONE] * built.curve.common.has_intercept])
    solution = np.linalg.lstsq(built.design.matrix, y)[0]
    found = own_units(built, {"coefficients": solution[:, None]})
    expected = dict(zip(columns, np.linalg.lstsq(raw.astype(float), y)[0], strict=False))
    expected = {f"coef({name})": value for name, value in expected.items()}
    if built.curve.common.has_intercept:
        expected["intercept"] = y.mean()
    assert {name: draws[0] for name, draws in found.items()} == pytest.approx(expected, rel=1e-6)


def test_a_spline_spans_scipys_natural_cubic_splines_and_is_straight_beyond_them():
    knots, x = np.array([18.0, 21, 27, 35, 41]), np.linspace(18, 41, 50)
    reference = CubicSpline(knots, np.eye(5), bc_type="natural")
    basis = np.column_stack([np.ones(50), natural_basis(x, knots)])
    weights = np.linalg.lstsq(basis, reference(x))[0]
    assert basis @ weights == pytest.approx(reference(x), abs=1e-9)
    beyond = np.column_stack([[1], natural_basis(np.array([50.0]), knots)]) @ weights
    assert beyond[0] == pytest.approx(reference(41) + 9 * reference(41, 1), abs=1e-8)


def test_equal_weights_on_a_smooth_penalise_its_squared_second_derivative():
    smooth, x = SmoothBasis.fitted_to(AGE**2), np.linspace(18**2, 41**2, 20_001)
    bends = CubicSpline(smooth.knots, smooth(smooth.knots), bc_type="natural")(x, 2)
    penalty = integrate.trapezoid(bends[:, :, None] * bends[:, None], x, axis=0)
    assert penalty / penalty[0, 0] == pytest.approx(np.eye(8), abs=1e-4)
    fitted = smooth(AGE**2)
    assert np.array([ONE, AGE**2]) @ fitted == pytest.approx(0, abs=1e-6)
    assert fitted.var(axis=0).sum() == pytest.approx(1)


@pytest.mark.parametrize("curve", ["X + X^2", "poly(X, 3)", "spline(X, df=4)", "X*half"])
def test_age_season_number_and_calendar_year_give_the_same_answers(curve):
    data, question = COBB.assign(season=range(1, 25)), "P(max true average >= .400)"
    found = [answer(question, data, curve=curve.replace("X", x)) for x in ("age", "season", "year")]
    assert agree(found[0], found[1]) and agree(found[0], found[2])


@pytest.mark.parametrize("curve", ["poly(X, 6)", "spline(X, 5)", "smooth(X)", "(1 + X | era)"])
def test_the_prior_on_the_curve_does_not_depend_on_units_or_origin(curve):
    data = COBB.assign(days=COBB.year * 365.25)
    fits = [planted(data, curve=curve.replace("X", x), draws=100) for x in ("age", "days")]
    first, second = (fit.simulation.linear(np.arange(24)) for fit in fits)
    assert first == pytest.approx(second, abs=1e-6)


def normal_posterior(columns, means, sds, y):
    """Conjugate regression with an error sd of 0.02."""
    precision = columns.T @ columns / 0.02**2 + np.diag(1 / np.square(sds))
    covariance = np.linalg.inv(precision)
    mean = covariance @ (columns.T @ y / 0.02**2 + means / np.square(sds))
    return mean, np.sqrt(np.diag(covariance))


@pytest.mark.parametrize("name", ["age", "year"])
def test_a_stated_prior_is_in_the_terms_own_units(name):
    priors = {"intercept": "normal(.3, .01)", name: "normal(.02, .005)"}
    priors[f"{name}^2"] = "normal(0, .0001)"
    curve, x = f"{name} + {name}^2", COBB[name].to_numpy(float)
    result = run(outcome=VALUES, prior="none", curve=curve, hyperpriors=priors)
    columns = np.column_stack([ONE, x - x.mean(), x**2 - (x**2).mean()])
    means, sds = normal_posterior(columns, [0.3, 0.02, 0], [0.01, 0.005, 1e-4], COBB.H / COBB.AB)
    questions = ["intercept", f"coef({name})", f"coef({name}^2)"]
    for question, mean, sd in zip(questions, means, sds, strict=True):
        found = result.ask(question)
        assert near(found, mean) and found.sd == pytest.approx(sd, rel=0.1)


def test_a_held_coefficient_is_an_offset():
    keys = {"outcome": VALUES, "prior": "none"}
    held = run(curve="age", hyperpriors={"age": "0.002"}, **keys)
    offset = run(curve="offset(0.002 * age)", **keys)
    assert held.ask("coef(age)").value == pytest.approx(0.002)
    assert agree(held.ask("curve"), offset.ask("curve"))
    level = (COBB.H / COBB.AB).mean()
    assert near(held.ask("intercept"), level)
    assert near(offset.ask("intercept"), level - 0.002 * AGE.mean())


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        ("uniform(.001, .002)", stats.uniform(0.001, 0.001)),
        ("half_normal(.0003)", stats.halfnorm(0, 0.0003)),
        ("exponential(1000)", stats.expon(0, 0.001)),
    ],
)
def test_a_bounded_prior_on_a_coefficient_matches_quadrature(prior, law):
    keys = {"outcome": VALUES, "prior": "none", "curve": "age", "engine": "direct"}
    found = answer("coef(age)", hyperpriors={"age": prior}, draws=10_000, **keys)
    slopes, x = np.linspace(0, 0.005, 20_001), AGE - AGE.mean()
    likelihood = stats.norm(x @ (COBB.H / COBB.AB) / (x @ x), 0.02 / np.sqrt(x @ x))
    assert near(found, np.average(slopes, weights=law.pdf(slopes) * likelihood.pdf(slopes)))


def test_a_summary_in_a_curve_keeps_its_fitted_value():
    keys = {"forecast": {"rows": [{"year": 1, "age": 40}]}}
    held = run(curve="I(age - mean(age))", **keys)
    plain = run(curve="age", **keys)
    assert held.ask("curve(age=40)").value == pytest.approx(plain.ask("curve(age=40)").value)
    assert held.forecasts.curve[0] == pytest.approx(plain.forecasts.curve[0])


def test_a_smooth_takes_any_expression():
    assert [effect.size for effect in model(curve="smooth(age^2)").curve.effects] == [8]


def test_codes_are_levels_in_factors_and_groups():
    data = COBB.assign(code=[1, 2, 30] * 8)
    assert model(data, curve="factor(code)").design.matrix.shape == (24, 3)
    assert model(data, curve="(1 | code)").curve.latents[0].levels == ("1", "2", "30")


@pytest.mark.parametrize(
    ("curve", "words", "remedied"),
    [
        ("age + 1|era", "(", "age + (1|era)"),
        ("age year", "+", "age + AB"),
        ("age + I(2 * age)", "remove one of them", "age"),
        ("age + year", "remove one of them", "year"),
        ("age + year > 1920", "I(year > 1920)", "age + I(year > 1920)"),
        ("(age + AB)^2", "`a*b`", "age*AB"),
        ("age - 28", "I(age - 28)", "I(age - 28)"),
        ("agee", "did you mean `age`", "age"),
        ("log(ABB)", "did you mean `AB`", "log(AB)"),
        ("splines(age)", "did you mean `spline`", "spline(age)"),
        ("__import__(age)", "no function", "age"),
        ("spline(age, 30)", "simpler curve", "spline(age, 3)"),
        ("spline(age):spline(age)", "higher `df`", "spline(age, 8)"),
        ("poly(age, 11)", "1 to 10", "poly(age, 10)"),
        ("hinge(age, 50)", "remove it", "1"),
        ("smooth(age):half", "a `spline` can interact", "spline(age)*half"),
        ("rank(AB)", "data.define", "AB"),
        ("I(AB - mean(AB, per=era))", "data.define", "AB"),
        ("0 + offset(age)", "remove the `0 +`", "offset(age)"),
        ("era + (1 | era)", "keep the group term alone", "(1 | era)"),
        ("(1 | year)", "remove this group term", "1"),
        ("(1 | era) + (1 + age | era)", "merge them", "(1 + age | era)"),
        ("(poly(age, 8) | era)", "`||`", "(poly(age, 8) || era)"),
        ("factor(year)", "simpler curve", "age"),
    ],
)
def test_a_faulty_curve_is_refused_and_its_remedy_works(curve, words, remedied):
    assert words in refusal(curve=curve)
    assert np.isfinite(model(curve=remedied).design.matrix).all()
