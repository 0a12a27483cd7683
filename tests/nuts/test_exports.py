"""`to_bambi()` and `to_pymc()`, used as those libraries' users would.

Draws come from the prior, through PyTensor's Python linker, so that nothing is compiled.
"""

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from fitting import BINOMIAL, COBB, KNOWN_ERROR, POISSON, WEIGHTED, spec
from scipy import special
from translations import as_fitted, one_draw

import bayesspec
from bayesspec.engines.nuts import bambi
from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.model.parameters import linear_predictor

ROWS = COBB.assign(day=pd.date_range("2024-01-01", periods=24, freq="9D"), code=[2, 10, 1.5] * 8)
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def uncompiled():
    mode = pytensor.compile.Mode(linker="py", optimizer="minimum_compile")
    with pytensor.config.change_flags(mode=mode):
        yield


def experiment(**keys):
    return bayesspec.load(spec(**keys))


def test_cobb_is_a_beta_binomial_model_in_his_own_columns():
    built = experiment(curve="age + age^2 + (1 | team)").to_bambi(ROWS)
    assert built.formula.main == "p(H, AB) ~ age + I(age ** 2) + (1 | team)"
    assert (built.family.name, built.family.link["mu"].name) == ("beta_binomial", "logit")
    assert built.backend.model.coords["team__factor_dim"] == ("DET", "PHA")
    assert "Intercept ~ StudentT(nu: 3.0" in str(built)


@pytest.mark.parametrize(
    ("outcome", "keys"),
    [
        (BINOMIAL, {"curve": "year + year^2 + era*half + (1 + age || team)"}),
        (POISSON, {"curve": "smooth(day) + hinge(age, 30) + factor(code) + offset(log(age))"}),
        (KNOWN_ERROR, {"prior": "none", "curve": 'I(half == "x") + (1 + half || era:code)'}),
    ],
)
def test_predictions_for_new_rows_are_the_curve_of_the_other_engines(outcome, keys):
    model = experiment(outcome=outcome, **keys).check(ROWS)[1].example
    made, frame = bambi.Translation(model), Coordinates(model, has_rows=False)
    point = {part: np.linspace(-1, 2, n) for part, n in zip(frame.parts, frame.sizes, strict=True)}
    values = dict(
        zip(
            frame.values,
            pytensor.function(frame.parts, [*frame.values.values()])(*point.values()),
            strict=True,
        )
    )
    trace = one_draw(made.built, made.read({k: pt.as_tensor(x) for k, x in values.items()}))

    picks = [20, 3, 11]
    new = made.built.data.iloc[picks].drop(columns="exposure", errors="ignore")
    new = pd.DataFrame({name: new[name].tolist() for name in new})
    found = made.built.predict(trace, data=new, inplace=False)["posterior"]["mu"]
    columns = {name: x[..., None] for name, x in values.items()}
    eta = linear_predictor(model.curve, model.design.take(picks), columns)[:, 0]
    expected = {"logit": special.expit, "log": np.exp, "identity": np.array}
    assert found.squeeze().to_numpy() == pytest.approx(expected[model.outcome.link.name](eta))


def test_bambis_own_tools_work():
    hyperpriors = {"intercept": "normal(-0.55, 0.001)", "age": "normal(0, 1e-5)"}
    hyperpriors |= {"precision": "log_normal(6, 0.1)", "sd(era)": "half_normal(0.001)"}
    built = experiment(curve="age + (1 | era)", hyperpriors=hyperpriors).to_bambi(ROWS)
    prior = built.prior_predictive(4, random_seed=1)
    groups = {"posterior": prior["prior"].dataset, "observed_data": prior["observed_data"].dataset}
    trace = as_fitted(built, xr.DataTree.from_dict(groups))

    expected = ROWS.AB * special.expit(-0.55)
    r2 = expected.var() / (expected.var() + (ROWS.H - expected).var())
    assert built.r2_score(trace, summary=False).mean() == pytest.approx(r2, abs=0.005)
    table = bmb.interpret.predictions(built, trace, {"age": [20, 30]}).summary
    assert table.age.tolist() == [20, 30]
    assert table.estimate.to_numpy() == pytest.approx(special.expit(-0.55), abs=0.002)
    built.predict(trace, kind="response", random_seed=1)
    hits = trace["posterior_predictive"]["p(H, AB)"].sum("__obs__").mean()
    assert float(hits) == pytest.approx(expected.sum(), rel=0.05)
    built.compute_log_likelihood(trace)
    assert trace["log_likelihood"]["p(H, AB)"].shape == (1, 4, 24)


def test_new_rows_give_a_count_at_their_exposure_and_a_rate_without_one():
    outcome = {"events": "H", "exposure": "AB / 1000"}
    built = experiment(outcome=outcome, prior="none", curve="age").to_bambi(ROWS)
    trace = az.from_dict({"posterior": {"Intercept": np.log([[300]]), "age": np.zeros((1, 1))}})
    for columns, expected in (({"age": [30], "AB": [500]}, 150), ({"age": [30]}, 300)):
        found = built.predict(trace, data=pd.DataFrame(columns), inplace=False)
        assert found["posterior"]["mu"].item() == pytest.approx(expected)


def planted_ships(shipped, *settings):
    """The rate is 2 in the first period and 6 in the second, times 1/2 or 2 in alternate rows."""
    curve = "model.curve=factor(period)"
    built = bayesspec.load(shipped / "ship_damage.yaml", [curve, *settings]).to_bambi()
    rows = [*built.data.get("row", range(34))]
    values = {"Intercept": np.log(2), "C(period)": np.log([3]), "1|row": np.log([0.5, 2] * 17)}
    draws = {name: np.broadcast_to(x, (1, 2000, *np.shape(x))) for name, x in values.items()}
    return built, az.from_dict(
        {"posterior": draws, "observed_data": {"incidents": built.data.incidents.to_numpy()}},
        coords={"C(period)_dim": ["75"], "row__factor_dim": rows},
        dims={
            "C(period)": ["C(period)_dim"],
            "1|row": ["row__factor_dim"],
            "incidents": ["__obs__"],
        },
    )


def test_interpret_compares_a_factor_of_numbers_and_predicts_counts(shipped):
    built, trace = planted_ships(shipped, "model.prior=none")
    found = bmb.interpret.comparisons(built, trace, contrast="period", average_by="all").summary
    assert (found.value.item(), found.estimate.item()) == ("60_vs_75", pytest.approx(4))
    for periods in ("period", {"period": [60, 75]}):
        found = bmb.interpret.predictions(built, trace, periods, target="incidents").summary
        assert found.estimate.to_numpy() == pytest.approx([2, 6], abs=0.3)


def test_interpret_predicts_successes_in_one_trial():
    built = experiment(prior="none", curve="age").to_bambi(ROWS)
    trace = az.from_dict(
        {"posterior": {"Intercept": np.zeros((1, 999)), "age": np.zeros((1, 999))}}
    )
    found = bmb.interpret.predictions(built, trace, {"age": [30]}, target="p(H, AB)").summary
    assert found.estimate.item() == pytest.approx(0.5, abs=0.08)


def test_each_new_row_scatters_on_its_own_and_a_fitted_one_keeps_its_value(shipped):
    built, trace = planted_ships(shipped, "model.prior=log-normal")
    new = pd.DataFrame({"period": 60, "service": 1000, "row": ["x", "y", built.data.row[1]]})
    for data in (new.drop(columns="row"), new):
        found = built.predict(trace, "response", data, inplace=False, random_seed=1)
        rates = found["posterior"]["mu"].to_numpy()[0].T
        assert np.unique(rates[:2].round(6)).tolist() == [1, 4]
        assert abs(np.corrcoef(rates[:2])[0, 1]) < 0.1
        counts = found["posterior_predictive"]["incidents"][0, :, 0]
        assert float(counts.mean()) == pytest.approx(2.5, abs=0.2)
    assert rates[2] == pytest.approx(4)
    built.predict(trace, data=new, include_group_specific=False)
    assert trace["posterior"]["mu"].to_numpy() == pytest.approx(2)


def test_predictions_follow_whichever_of_exposure_and_its_source_was_changed(shipped):
    built, trace = planted_ships(shipped, "model.prior=none")
    first = built.data.head(1)
    for changed in (first.assign(service=5000), first.assign(exposure=5)):
        found = built.predict(trace, data=changed, inplace=False)
        assert found["posterior"]["mu"].to_numpy() == pytest.approx(10)
    with pytest.raises(bayesspec.SpecError, match="`exposure` disagrees with service"):
        built.predict(trace, data=first.assign(service=5000, exposure=7))


@pytest.mark.slow
def test_priors_and_names_can_be_changed_beside_a_group_term():
    built = experiment(curve="age + age^2 + (1 | team)").to_bambi(ROWS)
    narrow = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1e-6))
    built.set_priors({"age": bmb.Prior("Normal", mu=5, sigma=1e-6), "1|team": narrow})
    built.set_alias({"Intercept": "level", "I(age ** 2)": "bend", "1|team": "club", "kappa": "K"})
    built.build()
    drawn = built.prior_predictive(3, var_names=["age", "club", "level", "bend", "K"])["prior"]
    assert drawn["age"].to_numpy() == pytest.approx(5, abs=1e-4)
    assert drawn["club"].to_numpy() == pytest.approx(0, abs=1e-4)
    assert drawn["bend"].std() > 0


def test_a_formula_can_be_extended_with_any_column_that_was_read():
    built = experiment(curve="spline(age, df=2)").to_bambi(ROWS)
    wider = bmb.Model(
        f"{built.formula.main} + log(AB)",
        built.data,
        family=built.family,
        extra_namespace=built.extra_namespace,
    )
    assert [*wider.parameters["mu"].common_terms] == ["spline(age)", "log(AB)"]


def test_every_custom_prior_takes_dims():
    built = experiment(
        outcome=KNOWN_ERROR, prior="student-t", curve="smooth(age) + year^2"
    ).to_bambi(ROWS)
    for part in built.parameters.values():
        for term in filter(lambda term: getattr(term.prior, "dist", None), part.terms.values()):
            arguments = dict.fromkeys(term.prior.args, 2.0)
            with pm.Model(coords=term.coords):
                made = term.prior.dist(term.name, **arguments, dims=tuple(term.coords))
            assert made.ndim == len(term.coords)


def test_no_text_of_a_spec_or_its_data_reaches_the_formula():
    names = {"age": "print(1/0)", "team": "球団 | x", "H": "True", "AB": "mu"}
    outcome = {"successes": "`True`", "trials": "mu"}
    curve = '`print(1/0)` + I(half == "exit()") + (1 | `球団 | x`)'
    rows = ROWS.rename(columns=names).assign(half=["exit()", "y"] * 12)
    built = experiment(outcome=outcome, curve=curve).to_bambi(rows)
    assert built.formula.main == "p(True_, mu_) ~ print_1_0 + value_of(half) + (1 | 球団_x)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "keys"),
    [
        (BINOMIAL, {"curve": "age + (1 + age | era) + team + walk(year | team)"}),
        (POISSON, {"prior": "gamma(2, 6)"}),
        (WEIGHTED, {"curve": "half"}),
    ],
)
def test_the_pymc_model_names_every_dimension_and_predicts(outcome, keys):
    with experiment(outcome=outcome, **keys).to_pymc(ROWS) as built:
        prior = pm.sample_prior_predictive(3, random_seed=1)["prior"].dataset
        found = pm.sample_posterior_predictive(prior, random_seed=1, progressbar=False)
    (replicas,) = found["posterior_predictive"].data_vars.values()
    assert replicas.row.to_numpy().tolist() == ROWS.year.astype(str).tolist()
    assert np.isfinite(replicas).all()
    assert {*prior.dims} <= {"chain", "draw", *built.coords}
