from html import unescape

import pandas as pd
import pytest
import yaml

import bayesspec

SHORT_FIT = {"draws": 1000, "tune": 500, "chains": 1, "random_seed": 1, "progressbar": False}


@pytest.fixture
def cobb_dict(shipped):
    spec = yaml.safe_load((shipped / "ty_cobb.yaml").read_bytes())
    spec["data"]["file"] = str(shipped / spec["data"]["file"])
    return spec | {"inference": {"draws": 4000}}


def test_the_public_names_exist():
    assert all(callable(getattr(bayesspec, name)) for name in bayesspec.__all__)
    assert set(bayesspec.__all__) <= set(dir(bayesspec))
    assert not hasattr(bayesspec, "fit")


def test_a_path_a_dict_and_a_data_frame_give_the_same_answers(cobb_result, cobb_dict):
    expected = cobb_result.to_json()["answers"]
    assert bayesspec.run(cobb_dict).to_json()["answers"] == expected
    frame = pd.read_csv(cobb_dict["data"].pop("file"))
    untouched = frame.copy()
    assert bayesspec.run(bayesspec.load(cobb_dict), data=frame).to_json()["answers"] == expected
    pd.testing.assert_frame_equal(frame, untouched)


def test_answers_estimates_and_posterior_agree(cobb_result):
    answer, estimates = cobb_result.answers["ever_400"], cobb_result.estimates
    assert answer.value == answer["value"] == pytest.approx(0.821, abs=4 * answer.mcse + 0.003)
    assert list(estimates.columns) == [
        *("year", "observed", "curve", "estimate", "sd"),
        *("median", "mode", "lower", "upper", "shrinkage"),
    ]
    true = cobb_result.posterior["posterior"]["true"]
    assert float((true.max("row") >= 0.4).mean()) == pytest.approx(answer.value)
    assert true.mean(("chain", "draw")).values == pytest.approx(estimates.estimate, abs=0.002)


def test_ask_takes_a_string_or_a_mapping(cobb_result):
    assert cobb_result.ask("peak(age)").value == cobb_result.answers["peak_age"].value
    young = cobb_result.ask({"ask": "P(true average > .3)", "where": "age < 20"})
    assert list(young.rows.year) == ["1905", "1906"]


def test_a_result_shows_as_text_and_as_its_report(cobb_result):
    assert repr(cobb_result).startswith("Was Ty Cobb ever a true .400 hitter?")
    frame = cobb_result._repr_html_()
    assert frame.count("<") == 2
    assert "Was Ty Cobb ever" in unescape(frame)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda spec: bayesspec.run(spec | {"modle": {}}), "did you mean `model`"),
        (lambda spec: bayesspec.run(spec, pd.DataFrame({"H": [1]})), "no column"),
        (lambda spec: bayesspec.run(spec, "seasons.csv"), "not a pandas DataFrame"),
        (lambda spec: bayesspec.run(spec, jobs=-1), "give 1 or more"),
        (lambda spec: bayesspec.load(bayesspec.load(spec), ["title=x"]), "no more settings"),
        (lambda spec: bayesspec.load(spec, ["model.separately=age"]).to_pymc(), "each group"),
    ],
)
def test_mistakes_are_spec_errors(cobb_dict, call, words):
    with pytest.raises(bayesspec.SpecError, match=words):
        call(cobb_dict)


def assert_is_cobbs(trace, prior, predicted):
    assert float(trace.posterior["precision"].median()) == pytest.approx(532, rel=0.15)
    assert prior.prior_predictive["successes"].shape == (1, 20, 24)
    hits = predicted.posterior_predictive["successes"].sum(axis=-1)
    assert float(hits.mean()) == pytest.approx(4189, rel=0.01)


def test_the_pymc_model_can_be_fitted_on_its_own(shipped):
    import pymc as pm

    with bayesspec.load(shipped / "ty_cobb.yaml").to_pymc():
        trace = pm.sample(nuts_sampler="pymc", **SHORT_FIT)
        predicted = pm.sample_posterior_predictive(trace, random_seed=1, progressbar=False)
        assert_is_cobbs(trace, pm.sample_prior_predictive(20), predicted)
    age, square = trace.posterior["coef"].mean(("chain", "draw")).values
    assert -age / (2 * square) == pytest.approx(29.8, abs=0.4)


def test_the_bambi_model_can_be_fitted_on_its_own(shipped):
    model = bayesspec.load(shipped / "ty_cobb.yaml").to_bambi()
    trace = model.fit(**SHORT_FIT)
    predicted = model.predict(trace, kind="response", inplace=False, random_seed=1)
    assert_is_cobbs(trace, model.prior_predictive(20), predicted)
    scored = model.compute_log_likelihood(trace, inplace=False)
    assert scored.log_likelihood["successes"].shape == (1, 1000, 24)
