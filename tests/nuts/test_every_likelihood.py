"""Every likelihood in PyMC and in Bambi: its density, its gradient and its draws."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from fitting import BINOMIAL, KNOWN_ERROR, POISSON, model, spec
from translations import HIDDEN, ROWS, discrepancies, evaluator, one_draw

import bayesspec
from bayesspec.engines.nuts import bambi, pymc
from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.density import compile_density, log_density
from bayesspec.engines.nuts.obstacles import bambi_obstacle, has_row_term
from bayesspec.model.likelihood.law import Law
from bayesspec.model.likelihood.outcomes import LIKELIHOODS
from bayesspec.model.parameters import LATENT, linear_predictor

VALUES = [name for name, each in LIKELIHOODS.items() if each.outcome == "weighted"]
AMOUNTS = [name for name in VALUES if LIKELIHOODS[name].takes_zeros]
RATING, COUNTED = {"rating": "stars", "levels": [1, 2, 3, 4, 5]}, {"count": "n"}
ZERO_EVENTS, ZERO_SUCCESSES = {**POISSON, "events": "some"}, {**BINOMIAL, "successes": "some"}
OWN = "(mean=age / 90, sd=1 / age)"


def of_values(title, data, families, names=VALUES, **keys):
    return {
        f"{name}, {title}": (data, {"likelihood": name, "curve": "age", **keys}, family)
        for name, family in zip(names, families, strict=True)
    }


# Each has Bambi's family, or words from the reason why there is none.
PLAIN = ["gaussian", "t", "lognormal", "gamma", "weibull", "beta"]
HURDLES = ["hurdle_lognormal", "hurdle_gamma", "zeros to its `weibull`", "zeros to its `beta`"]
OUTCOMES = {
    **of_values("weights", {"value": "share", "weight": "AB / 500"}, PLAIN, scatter="half"),
    **of_values("count", {"value": "share", **COUNTED}, PLAIN),
    **of_values("censored", {"value": "sided", **COUNTED}, PLAIN),
    **of_values("ranges", {"value": "ranged"}, ["one side only"] * 6),
    **of_values("zeros", {"value": "some / AB"}, HURDLES, AMOUNTS, zeros="half", scatter="era"),
    **of_values("counted zeros", {"value": "some / AB", **COUNTED}, HURDLES, AMOUNTS, zeros=1),
    "censored hurdle": (
        {"value": "some", "censored": "some > 200"}, {"likelihood": "gamma", "zeros": 1},
        "cannot censor",
    ),
    "censored estimates": ({**KNOWN_ERROR, "censored": "age > 38"}, {}, "gaussian"),
    "spike and slab": (KNOWN_ERROR, {"zeros": 1}, "zeros to its `gaussian`"),
    "counted estimates": (KNOWN_ERROR | COUNTED, {}, "one true value"),
    "rating": (RATING, {"curve": "age + half + (1 | era)"}, "cumulative"),
    "rating alone": (RATING | COUNTED, {}, "cumulative"),
    "rating by cell": (RATING, {"curve": "0 + era", "hyperpriors": {"gap(3)": 1}}, "cumulative"),
    "two levels": ({"rating": "half", "levels": ["y", "x"]}, {"curve": "age"}, "cumulative"),
    "counted successes": (BINOMIAL | COUNTED, {}, "beta_binomial"),
    "counted trials": (
        {"successes": "age > 30", "trials": "1", **COUNTED}, {"prior": "none"}, "bernoulli"
    ),
    "counted events": (POISSON | COUNTED, {}, "negativebinomial"),
    "counted ranges": (
        POISSON | {"events": "hidden"} | HIDDEN | COUNTED, {}, "negativebinomial"
    ),
    "censored successes": ({**BINOMIAL, "censored": "age > 38"}, {}, "beta_binomial"),
    "zero events": (ZERO_EVENTS | COUNTED, {"prior": "none", "zeros": 1}, "zero_inflated_poisson"),
    "zero events, gamma": (
        ZERO_EVENTS | COUNTED, {"zeros": "age", "scatter": "half"},
        "zero_inflated_negativebinomial",
    ),
    "zeros in ranges": (
        {**POISSON, "events": "hidden", "ranges": {"few": [0, 125]}}, {"zeros": 1},
        "zero_inflated_negativebinomial",
    ),
    "zero successes": (
        ZERO_SUCCESSES, {"prior": "logit-normal", "zeros": 1}, "zero_inflated_binomial"
    ),
    "zero successes, beta": (ZERO_SUCCESSES, {"zeros": 1}, "zeros to its `beta_binomial`"),
    "own betas": (BINOMIAL, {"prior": f"beta{OWN}"}, "binomial"),
    "own gammas": (POISSON, {"prior": f"gamma{OWN}"}, "poisson"),
    "own normals": (KNOWN_ERROR, {"prior": f"normal{OWN}"}, "gaussian"),
}  # fmt: skip
CATEGORIES = {"trials": "AB", "categories": ["H", "age", "n"]}


@pytest.fixture
def uncompiled():
    with pytensor.config.change_flags(mode=pytensor.Mode("py", "minimum_compile")):
        yield


def built_model(case):
    outcome, keys, _ = OUTCOMES[case]
    return model(ROWS, outcome=outcome, **keys)


def somewhere(made, has_rows):
    """The sampler's values at one point."""
    frame = Coordinates(made, has_rows)
    found = evaluator(frame.parts, [*frame.values.values()])(
        *(np.linspace(-0.5, 1, size) for size in frame.sizes)
    )
    return {name: pt.as_tensor(x) for name, x in zip(frame.values, found, strict=True)}


def is_drawn_from_our_law(draws, made, values):
    """Each row's mean, zeros and quartiles, against our own draws'. `draws` is (draw, row)."""
    rng, evidence, count = np.random.default_rng(0), made.evidence, len(draws)
    columns = {name: x.data[..., None] for name, x in values.items()}
    scales = evidence.scales(columns)
    eta = linear_predictor(made.curve, evidence.design, columns) + np.zeros(count)
    if "true_distance" in columns:
        true = columns.get(LATENT, eta + columns["true_distance"]) + np.zeros(count)
        mu = made.outcome.link.inverse(np, true)
    else:
        mu = made.family.draw(rng, eta, scales, made.outcome.link)
    ours = Law(made.outcome, mu, scales).draw(rng, evidence.size[:, None]).T
    statistics = [lambda y: y, lambda y: y == 0]
    statistics += [lambda y, q=q: y <= q for q in np.quantile(ours, [0.25, 0.75], axis=0)]
    return all(
        (abs(a.mean(0) - b.mean(0)) <= 4.5 * np.sqrt((a.var(0) + b.var(0)) / count)).all()
        for a, b in ((each(draws), each(ours)) for each in statistics)
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", OUTCOMES)
def test_every_outcome_has_our_posterior_in_pymc_and_in_bambis_family(case):
    made, family = built_model(case), OUTCOMES[case][2]
    obstacle = bambi_obstacle(made)
    assert family in obstacle if obstacle else bambi.build(made).family.name == family
    for builder in [pymc] if obstacle else [pymc, bambi]:
        first, second = discrepancies(made, builder.target(made))
        assert first == pytest.approx(second, abs=1e-4), builder.__name__


def test_the_table_has_every_likelihood():
    assert {built_model(case).outcome.name for case in OUTCOMES} == {*LIKELIHOODS} - {"categories"}


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", OUTCOMES)
def test_the_pymc_model_draws_from_our_law(case, uncompiled):
    made = built_model(case)
    target = pymc.target(made)
    values, built = somewhere(made, target.has_rows), target.built
    (observed,) = built.observed_RVs
    prior = pm.sample_prior_predictive(3, built, random_seed=1)["prior_predictive"]
    assert prior[observed.name].shape == (1, 3, len(ROWS))
    point = pymc.named(made, values, range(len(made.priors.coefficients)))
    held = pm.do(built, {each.name: point[each.name].eval() for each in built.free_RVs})
    draws = pm.draw(held[observed.name], 1000, random_seed=1)
    assert is_drawn_from_our_law(draws, made, values)


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", [k for k, (*_, family) in OUTCOMES.items() if " " not in family])
def test_the_bambi_model_predicts_from_our_law(case, uncompiled):
    made = built_model(case)
    if case == "rating alone":
        pytest.skip("Bambi's `predict` fails on any cumulative model that has no terms")
    translation, values = bambi.Translation(made), somewhere(made, has_row_term(made))
    built = translation.built
    assert built.prior_predictive(3, random_seed=1)["prior_predictive"].sizes["draw"] == 3
    trace = one_draw(built, translation.read(values))
    trace["posterior"] = (
        trace["posterior"].dataset.isel(draw=[0] * 1000).assign_coords(draw=range(1000))
    )
    for data in (None, built.data):
        found = built.predict(trace, "response", data, inplace=False, random_seed=1)
        draws = found["posterior_predictive"][built.response_term.name].to_numpy()[0]
        draws = made.outcome.scores[draws] if made.outcome.levels else draws
        assert is_drawn_from_our_law(draws, made, values)


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", [f"{name}, ranges" for name in VALUES])
def test_a_range_has_a_gradient(case):
    made = built_model(case)
    target, frame = pymc.target(made), Coordinates(made, has_rows=False)
    compiled = compile_density(target.built, target.read(frame.values), frame).model
    at = compiled.logp_func
    for variable in at.get_shared():  # `with_data` leaves these empty.
        variable.set_value(compiled.shared_data[compiled.shared_var_keys[variable]])
    point = np.linspace(-1, 1, sum(frame.sizes))
    slopes = [(at(point + h)[0] - at(point - h)[0]) / 2e-5 for h in 1e-5 * np.eye(len(point))]
    assert at(point)[1] == pytest.approx(slopes, abs=1e-5)


def test_categories_are_named_parts_of_one_pymc_model():
    rows = ROWS.assign(AB=[ROWS.H[0], *ROWS.AB[1:]], age=[0, *ROWS.age[1:]], n=[0, *ROWS.n[1:]])
    experiment = bayesspec.load(spec(CATEGORIES, curve="year + (1 | era)"))
    whole, values, parts = experiment.to_pymc(rows), {}, []
    for category, link in experiment.check(rows)[1].example.links.items():
        target = pymc.target(link)
        own = target.read(somewhere(link, has_rows=False))
        values |= {f"{category}::{name}": x for name, x in own.items()}
        parts.append(log_density(target.built, own))
    together, apart = evaluator([], [log_density(whole, values), sum(parts)])()
    assert together == pytest.approx(apart)
    assert [len(whole.coords[f"{name}::row"]) for name in ("H", "age", "n")] == [12, 11, 11]


def test_each_category_is_a_bambi_model_of_the_trials_that_are_left():
    experiment = bayesspec.load(spec(CATEGORIES, curve="year"))
    built = experiment.to_bambi(ROWS, category="age")
    assert built.response_term.data.T.tolist() == [[*ROWS.age], [*(ROWS.AB - ROWS.H)]]
    with pytest.raises(bayesspec.SpecError, match="one of H, age, n as `category`"):
        experiment.to_bambi(ROWS)
    with pytest.raises(bayesspec.SpecError, match="has no `categories`"):
        bayesspec.load(spec()).to_bambi(ROWS, category="H")
