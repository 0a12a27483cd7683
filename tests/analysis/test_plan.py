import pytest
from fitting import KNOWN_ERROR, POISSON, agree, answer, problems, run

from bayesspec.errors import SpecError

QUESTIONS = {"range": "P(true value > 65)", "peak": "peak(age)", "typo": "true value[yeer > 1]"}


def test_the_mistakes_of_one_stage_are_reported_together():
    in_curve = problems(curve="agee + splin(age) + (1 | teem)", questions=QUESTIONS)
    for word in ("`teem`", "`agee`", "`splin`"):
        assert sum(word in problem.fact for problem in in_curve) == 1
    out_of_range, misspelt = problems(curve="age", questions=QUESTIONS)
    assert "65" in out_of_range.fact and "`yeer`" in misspelt.fact


def test_an_alternative_is_answered_as_its_own_spec_would_be():
    question, main = "P(max true average >= .400)", {"hyperpriors": {"precision": "100"}}
    changes = {"curve": "age", "hyperpriors": {"precision": None}}
    result = run(questions={"q": question}, alternatives={"line": changes}, **main)
    assert agree(result.alternatives["line"].answers["q"], answer(question, curve="age"))


def test_an_alternative_leaves_out_the_questions_that_it_has_no_meaning_for():
    questions = {"peak": "peak(age)", "precision": "precision", "best": "max true value"}
    alternatives = {"flat": {"curve": "1"}, "pooled": {"prior": "none"}}
    result = run(curve="age + age^2", questions=questions, alternatives=alternatives)
    flat, pooled = result.to_json()["alternatives"].values()
    assert (list(flat["answers"]), list(pooled["answers"])) == (
        ["precision", "best"],
        ["peak", "best"],
    )
    assert any("cannot answer `peak`" in finding["message"] for finding in flat["findings"])


@pytest.mark.parametrize(
    ("outcome", "stated"),
    [(POISSON, {"intercept": 1e30}), (KNOWN_ERROR, {"age": "pareto(2, 1e-30)"})],
)
def test_a_curve_that_overflows_is_an_error_not_a_table_of_blanks(outcome, stated):
    with pytest.raises(SpecError, match="hyperprior"):
        run(outcome=outcome, curve="age", hyperpriors=stated, engine="direct", draws=100)


def test_a_mistake_in_an_alternative_names_it():
    (problem,) = problems(hyperpriors={"precision": "100"}, alternatives={"a": {"prior": "none"}})
    assert "alternative `a`" in problem.fact and "`null` unsets" in problem.remedy
