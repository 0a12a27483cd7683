from html import unescape

import pandas as pd
import polars
import pytest
import yaml

import bayesspec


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


def test_polars_and_arrow_tables_are_data_too(cobb_result, cobb_dict):
    table = polars.read_csv(cobb_dict["data"].pop("file"))
    for data in (table, table.to_arrow()):
        assert (
            bayesspec.run(cobb_dict, data).to_json()["answers"] == cobb_result.to_json()["answers"]
        )


def test_allow_takes_a_path_or_several(shipped, tmp_path):
    data = shipped / "data/ty_cobb.csv"
    (tmp_path / "spec.yaml").write_text(f"data: {{file: {data}, successes: H, trials: AB}}")
    with pytest.raises(bayesspec.SpecError, match="allow"):
        bayesspec.run(tmp_path / "spec.yaml")
    for allow in (str(data), [tmp_path, shipped]):
        assert len(bayesspec.load(tmp_path / "spec.yaml", allow=allow).check()[0].table) == 24


def test_answers_estimates_and_posterior_agree(cobb_result):
    answer, estimates = cobb_result.answers["ever_400"], cobb_result.estimates
    assert answer.value == answer["value"] == pytest.approx(0.821, abs=4 * answer.mcse + 0.003)
    assert list(estimates.columns) == [
        *("year", "observed", "curve", "estimate", "sd"),
        *("median", "mode", "lower", "upper", "shrinkage", "successes", "trials"),
    ]
    true = cobb_result.posterior["posterior"]["true"]
    assert float((true.max("row") >= 0.4).mean()) == pytest.approx(answer.value)
    assert true.mean(("chain", "draw")).values == pytest.approx(estimates.estimate, abs=0.002)


def test_ask_takes_a_string_or_a_mapping(cobb_result):
    assert cobb_result.ask("peak(age)").value == cobb_result.answers["peak_age"].value
    young = cobb_result.ask({"ask": "P(true average > .3)", "where": "age < 20"})
    assert list(young.rows.year) == ["1905", "1906"]


@pytest.mark.filterwarnings("error")
def test_no_warning_of_numpys_reaches_the_user(tmp_path):
    table = pd.DataFrame({"y": [0, 0, 9, 0], "n": [5, 0, 9, 7], "x": [1, 2, 3, 4]})
    spec = {"data": {"successes": "y", "trials": "n"}, "model": {"curve": "x"}}
    result = bayesspec.run(spec | {"inference": {"draws": 1000, "engine": "direct"}}, table)
    stored = bayesspec.open_results(result.save(tmp_path / "out"))
    assert stored.ask("max true rate").value == result.ask("max true rate").value
    assert result.title in repr(result)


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
        (lambda spec: bayesspec.run(spec, "seasons.csv"), "not a DataFrame"),
        (lambda spec: bayesspec.run(spec, jobs=-1), "give 1 or more"),
        (lambda spec: bayesspec.load(bayesspec.load(spec), ["title=x"]), "no more settings"),
        (lambda spec: bayesspec.load(spec, ["model.separately=age"]).to_pymc(), "each group"),
    ],
)
def test_mistakes_are_spec_errors(cobb_dict, call, words):
    with pytest.raises(bayesspec.SpecError, match=words):
        call(cobb_dict)
